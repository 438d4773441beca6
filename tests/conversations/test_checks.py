"""A verdict is about this project's code, as it was when the check ran."""

import json
import subprocess

import pytest
from chat import Chat, commit
from support import git

PASSED = "....\n4 passed in 0.12s\n"
FAILED = "...F\n1 failed, 3 passed in 0.12s\n"


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def root(project):
    return project / "notebook"


@pytest.fixture
def chat(disk, project):
    disk.write("Payments time out", "The connection pool runs dry at peak.", slug="pool-size")
    for name in ("Makefile", "app.py", "README.md", "tests/test_a.py", "tests/unit/test_b.py"):
        put(project / name, "one\n")
    put(project / ".gitignore", "/build\n")
    git(project, "init")
    disk.connect("claude", check=["make test", "pytest"])
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    chat = Chat(disk)
    chat.start()
    chat.prompt()
    return chat


def really(chat, line):
    done = subprocess.run(line, shell=True, cwd=chat.project, capture_output=True, text=True, check=True)
    return chat.shell(line, output=done.stdout)


def verdict(chat):
    chat.end()
    (run,) = chat.notebook.runs()
    return run.verdict


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("app.py", "none"),
        ("new/config.yaml", "none"),
        ("requirements-dev.txt", "none"),
        ("README.md", "success"),
        ("docs/guide.rst", "success"),
        ("notebook/sample.py", "success"),
        ("../scratch.py", "success"),
    ],
)
def test_an_edit_to_code_voids_a_pass(chat, project, path, expected):
    chat.shell("make test")
    chat.file("Write", put(project / path, "two\n"))
    assert verdict(chat) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("python -c \"open('app.py', 'a').write('two')\"", "none"),
        ("echo two > new.py", "none"),
        ("rm tests/test_a.py", "none"),
        ("git mv app.py main.py && git commit -m Rename", "none"),
        ("git checkout draft.py", "none"),
        ("git add -A && git commit -m Done && git switch -c topic", "success"),
        ("git stash -u && git stash pop", "success"),
        ("touch app.py draft.py", "success"),
        ("echo two >> README.md; mkdir build; echo two > build/app.js", "success"),
        ("loom write Lesson --body Text", "success"),
    ],
)
def test_so_does_one_that_a_command_makes(chat, project, line, expected):
    commit(project, "draft.py")
    put(project / "draft.py", "changed before the check")
    put(project / "untracked.py", "made before the check")
    chat.shell("make test")
    really(chat, line)
    assert verdict(chat) == expected


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("is_edited", [True, False])
def test_so_does_one_that_no_event_reports(disk, project, has_git, is_edited):
    disk.connect("claude", check="pytest")
    put(project / "app.py", "one")
    if has_git:
        git(project, "init")
    chat = Chat(disk)
    chat.prompt()
    chat.shell("pytest")
    put(project / "app.py", "two" if is_edited else "one")
    chat.end()
    assert [run.verdict for run in disk.runs()] == ([] if is_edited else ["success"])


def test_so_does_one_later_in_the_checks_own_line(chat, project):
    put(project / "app.py", "two")
    chat.shell("make test && echo two > app.py")
    assert verdict(chat) == "none"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [("mv app.py core.py", "none"), ("git rm -q app.py", "none"), ("git switch -c topic", "success")],
)
def test_so_does_a_move_or_a_deletion_there(chat, project, rest, expected):
    subprocess.run(rest, shell=True, cwd=project, check=True)
    chat.shell(f"make test && {rest}")
    assert verdict(chat) == expected


@pytest.mark.parametrize(("has_work", "expected"), [(False, "failure"), (True, "success")])
def test_a_pass_of_the_old_code_in_a_spare_worktree_mends_nothing(chat, project, has_work, expected):
    put(project / "app.py", "broken")
    chat.shell("pytest", 1)
    really(chat, "git worktree add --detach ../base")
    if has_work:
        commit(project.parent / "base", "fix.py")
    chat.shell("(cd ../base && pytest)")
    assert verdict(chat) == expected


def test_what_others_edit_after_hours_of_silence_does_not(chat, disk, project):
    chat.shell("make test")
    chat.reply("Done.")
    chat.fall_silent(7)
    put(project / "app.py", "two")
    Chat(disk, "next-day").start()
    assert verdict(chat) == "success"


@pytest.mark.parametrize(
    ("line", "expected"),
    [("pytest tests/test_a.py", "none"), ("make test", "none"), ("pytest", "success")],
)
def test_after_a_failure_and_an_edit_only_the_same_check_tells(chat, project, line, expected):
    chat.shell("pytest", 1)
    chat.file("Edit", project / "app.py")
    chat.shell(line)
    assert verdict(chat) == expected


@pytest.mark.parametrize(
    ("line", "other_file", "counts"),
    [
        ("pytest tests/ -q", "web/app.test.js", True),
        ("pytest .", "src/test_c.py", True),
        ("pytest tests src", "src/test_c.py", True),
        ("pytest tests", "src/test_c.py", False),
        ("pytest tests/unit", "a", False),
        ("cd tests && pytest", "a", True),
        ("cd tests/unit && pytest", "a", False),
        ("cd libs/core && pytest", "libs/core/pyproject.toml", False),
        ('cd "$(git rev-parse --show-toplevel)" && pytest', "a", True),
        ("cd lib && make test", "lib/Makefile", False),
        ("cd vendor/x && pytest", "vendor/x/.git", False),
        ("cd ../other && make test", "../other/Makefile", False),
        ("(cd ../other && ls); make test", "../other/Makefile", True),
    ],
)
def test_only_all_of_this_projects_tests_count(chat, project, line, other_file, counts):
    put(project / other_file)
    chat.shell("make test" if "make" in line else "pytest", 1)
    chat.shell(line)
    assert verdict(chat) == ("success" if counts else "failure")


def test_one_package_among_several_counts_if_the_check_names_it(chat, disk, project):
    for name in ("api", "jobs"):
        put(project / name / "pyproject.toml")
    disk.connect("claude", check="cd api && pytest")
    chat.shell("cd api && pytest", 1)
    chat.shell("cd jobs && pytest")
    chat.shell("pytest")
    assert verdict(chat) == "failure"


def test_a_host_may_name_the_folder_in_which_a_line_ended(chat, project):
    put(project / "lib/Makefile")
    chat.project = str(project / "lib")
    chat.shell("cd lib")
    chat.shell("make test", 2)
    chat.project = str(project)
    chat.shell("cd .. && make test")
    assert verdict(chat) == "success"


def test_the_agent_is_told_once_when_a_pipe_hides_the_result(chat):
    assert chat.shell("make test | tail", output=PASSED) == ""
    assert "pipefail" in chat.shell("make test | tail -1", output="Done")
    assert chat.shell("make test | tail -1", output="Done") == ""
    assert verdict(chat) == "none"


@pytest.mark.parametrize(("end", "expected"), [(None, "none"), (PASSED, "success"), (FAILED, "failure")])
def test_the_start_of_a_long_output_proves_nothing(chat, tmp_path, end, expected):
    start = PASSED + "log\n" * 9000
    whole = {"persistedOutputPath": str(put(tmp_path / "output", start * 3 + end))} if end else {}
    chat.shell("make test | tee log", output=start, **whole)
    assert verdict(chat) == expected


def notify(chat, summary, status="completed", call="toolu_1", file=""):
    fields = {"tool-use-id": call, "output-file": file, "status": status, "summary": summary}
    tags = "".join(f"<{key}>{value}</{key}>\n" for key, value in fields.items())
    return chat.prompt(f"<task-notification>\n{tags}</task-notification>")


def send_to_background(chat, command):
    tool = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "toolu_1"}
    assert chat.send("PostToolUse", tool_response={"stdout": "", "backgroundTaskId": "b1"}, **tool) == ""


@pytest.mark.parametrize(
    ("summary", "status", "call", "expected"),
    [
        ('Background command "x" completed (exit code 0)', "completed", "toolu_1", "success"),
        ('Background command "exit code 0" failed with exit code 2', "failed", "toolu_1", "failure"),
        ('Background command "x" was stopped', "killed", "toolu_1", "none"),
        ('Background command "x" completed (exit code 0)', "completed", "toolu_2", "none"),
    ],
)
def test_a_check_in_the_background_reports_later(chat, summary, status, call, expected):
    send_to_background(chat, "make test")
    assert notify(chat, summary, status, call) == ""
    assert verdict(chat) == expected


def test_its_output_tells_if_it_was_piped(chat, tmp_path):
    send_to_background(chat, "make test 2>&1 | tail")
    notify(chat, "completed (exit code 0)", file=put(tmp_path / "b1.output", FAILED))
    assert verdict(chat) == "failure"


def test_an_edit_while_it_runs_voids_it(chat, project):
    send_to_background(chat, "make test")
    really(chat, "echo two > app.py")
    notify(chat, "completed (exit code 0)")
    assert verdict(chat) == "none"


@pytest.mark.parametrize(
    "result",
    [
        {"tool_result": {"text": "<shellId: 2 completed with exit code 2>"}, "timestamp": "1"},
        {"tool_response": "Done"},
        {"tool_response": {"output": "Done"}},
    ],
)
def test_a_result_that_is_not_understood_is_no_success(chat, loom, result):
    chat.shell("make test")
    event = chat.event("PostToolUse", tool_name="Bash", tool_input={"command": "make test"}, **result)
    loom("hook", "--host", "claude", stdin=json.dumps(event).encode())
    assert verdict(chat) == "none"
    assert b"lacks the command's result" in loom("doctor").stdout
