"""What hooks ask of the agent: a note when it has got past something, and repair of a stale one."""

import subprocess

import pytest
from chat import Chat, commit, set_config
from support import git

ERROR = """E   ModuleNotFoundError: No module named 'ledgerlib'
FAILED tests/test_pay.py::test_total
1 failed in 0.1s"""
PASSED = "1 passed in 0.1s"


@pytest.fixture
def chat(disk, tmp_path):
    git(tmp_path, "init")
    for name in ("pay.py", "test_pay.py", "other.py"):
        commit(tmp_path, name)
    chat = Chat(disk)
    chat.start()
    chat.prompt("Mend the build")
    return chat


def edit(chat, name, text="changed", **fields):
    with open(f"{chat.project}/{name}", "a") as file:
        file.write(text)
    return chat.file("Edit", f"{chat.project}/{name}", **fields)


def struggle(chat, error=ERROR, command="pytest"):
    chat.shell("pytest tests/test_pay.py -x", 1, error)
    edit(chat, "test_pay.py")
    chat.shell("pytest tests/test_pay.py | tail", 0, "E   TypeError: a later slip\n1 failed in 0.1s")
    edit(chat, "pay.py")
    return chat.shell(command, 0, PASSED)


def run_the_request(chat, loom, request):
    command = request.splitlines()[-1]
    subprocess.run(command, shell=True, cwd=chat.project, env=loom.environment(), check=True)
    (note,) = chat.notebook.list()
    return chat.notebook.read(note.slug)


def test_the_request_is_ready_to_run_and_the_next_failure_finds_the_note(chat, disk, loom):
    request = struggle(chat)
    assert all(word in request for word in ("symptom", "cause", "cure", "nothing is fine"))
    note = run_the_request(chat, loom, request)
    assert (note.about, "No module named 'ledgerlib'" in note.body) == (["pay.py"], True)
    assert f"[{note.slug}]" in Chat(disk, "later").shell("pytest", 1, ERROR)


def test_the_error_stays_text_and_loses_secrets_and_folders(chat, loom, tmp_path):
    token = "ghp_" + "aB3dE6gH9" * 4
    error = (
        f"Error: --quota $(touch owned) `touch owned` it's <gone> in {tmp_path}/pay.py, with {token}\x1b[2J"
    )
    note = run_the_request(chat, loom, struggle(chat, error))
    assert "$(touch owned) `touch owned` it's gone in pay.py" in note.body
    assert (token in note.body, (tmp_path / "owned").exists()) == (False, False)


@pytest.mark.parametrize(
    ("command", "is_asked"),
    [
        ("uv run pytest tests/test_pay.py -q 2>&1 | tail -3", True),
        ("ruff check . && pytest", True),
        ("pytest tests/test_other.py", False),
        ("pytest | grep passed", False),
        ("ruff check .", False),
    ],
)
def test_only_a_pass_of_what_failed_counts(chat, command, is_asked):
    assert ("loom write" in struggle(chat, command=command)) == is_asked


@pytest.mark.parametrize("between", ["", "edit", "read edit", "install", "fail fail fail", "twice"])
def test_a_slip_or_a_lucky_try_is_no_lesson(chat, between):
    chat.shell("pytest", 1, ERROR)
    actions = {
        "edit": lambda: edit(chat, "pay.py"),
        "read": lambda: chat.file("Read", "pay.py"),
        "install": lambda: chat.shell("pip install ledgerlib"),
        "fail": lambda: chat.shell("pytest", 1, ERROR),
        "twice": lambda: [edit(chat, "pay.py", tool_use_id="one call") for _ in range(2)],
    }
    for action in between.split():
        actions[action]()
    assert chat.shell("pytest", 0, PASSED) == ""


def test_a_change_in_the_same_line_as_the_attempt_counts(chat):
    chat.shell("pytest", 1, ERROR)
    chat.shell("pip install ledger && pytest", 1, ERROR)
    assert "loom write" in chat.shell("pip install ledgerlib && pytest", 0, PASSED)


def test_it_asks_once_even_if_resumed(chat):
    assert "loom write" in struggle(chat)
    assert struggle(chat) == ""
    chat.end()
    chat.start("resume")
    assert struggle(chat) == ""


@pytest.mark.parametrize("reason", ["ask_to_write = false", "holdout = 1", "wrote", "wrote elsewhere"])
def test_when_it_does_not_ask(chat, disk, root, reason):
    if "=" in reason:
        set_config(root, reason)
    chat = Chat(disk, "second")
    chat.start()
    if reason == "wrote":
        with disk.run(chat.name):
            disk.write("Something else")
    elif reason == "wrote elsewhere":
        chat.shell("loom --personal write Title --body Text")
    assert struggle(chat) == ""


@pytest.mark.parametrize("is_own", [True, False])
def test_a_note_that_has_the_error_is_to_be_marked(chat, disk, is_own):
    author = disk if is_own else disk.acting_as(author="bob")
    author.write("Old environment", "For `No module named 'ledgerlib'`, run make venv.", slug="venv")
    request = struggle(chat)
    assert ("loom mark venv helpful" in request, "loom write" in request) == (True, False)
    assert ("loom update venv --append" in request) == is_own


@pytest.fixture
def tied(chat, disk, tmp_path):
    (tmp_path / "pay.py").write_text("TRIES = 3\n" + "pass\n" * 20)
    disk.write("Retries", "Three tries.", slug="retries", about=f"{tmp_path}/pay.py:1")
    chat.prompt("go on")
    return tmp_path / "pay.py"


def change(chat, tied, tries):
    tied.write_text(f"TRIES = {tries}\n")
    return chat.file("Write", tied)


def test_the_agent_is_told_once_that_its_edit_made_a_note_stale(chat, tied):
    assert "stale" not in edit(chat, "pay.py", "more\n") + edit(chat, "other.py")
    told = change(chat, tied, 5)
    assert all(part in told for part in ("[retries]", "loom mark retries current", "loom update retries"))
    assert change(chat, tied, 3) == change(chat, tied, 6) == ""


@pytest.mark.parametrize(
    ("line", "is_told"),
    [("sed -i s/3/5/ pay.py", True), ("rm pay.py", True), ("git checkout -q pay.py", False)],
)
def test_so_it_is_if_a_command_made_the_edit(chat, tied, line, is_told):
    subprocess.run(line, shell=True, cwd=chat.project, check=True)
    assert ("mark retries current" in chat.shell(line)) == is_told


def test_what_someone_else_made_stale_is_not_its_doing(chat, disk, tied):
    tied.write_text("TRIES = 4\n")
    chat.prompt("yes")
    assert "Your change" not in chat.shell("make") + change(chat, tied, 5)
    disk.mark("retries", "current")
    (later := Chat(disk, "later")).prompt("Raise it")
    assert "Your change" in change(later, tied, 6)


def test_anothers_note_is_to_be_corrected(chat, disk, tied):
    told = change(Chat(disk.acting_as(author="bob"), "bobs"), tied, 5)
    assert ("--corrects retries" in told, "loom update" in told) == (True, False)


@pytest.mark.parametrize(
    ("output", "symptom"),
    [
        ("ok  \tshop/cart\t(cached)\nFAIL\tshop/ledger\t0.5s\nFAIL", "..."),
        (
            "--- FAIL: TestLedgerRounding (0.1s)\n    pay_test.go:7: Phase 1: ledger is seeded quietly\n"
            "    pay_test.go:9: ledger rounding gave 3 cents, want 4\nFAIL",
            "ledger rounding gave 3 cents, want 4",
        ),
    ],
)
def test_a_line_that_any_failure_prints_is_no_symptom(chat, output, symptom):
    assert f"Symptom: {symptom} |" in struggle(chat, output)


def test_a_later_reader_is_told_how_to_see_what_changed(chat, disk, loom, tied):
    git(chat.project, "commit", "-am", "Three tries")
    tied.write_text("TRIES = 5\n")
    assert "`loom diff retries --code`" in Chat(disk, "later").file("Read", tied)
    assert b"`loom diff --code`" in loom("read", "retries").stderr
    assert b"-TRIES = 3\n+TRIES = 5\n" in loom("diff", "retries", "--code").stdout


def test_an_agent_hears_of_a_near_copy_in_a_pipe_too(chat, disk, loom):
    text, session = (
        "The pool runs dry at peak, so raise its size to forty.",
        {"CLAUDE_CODE_SESSION_ID": chat.name},
    )
    disk.write("Pool", text, slug="pool")
    done = loom("write", "Again", "--slug", "again", "--body", text, env=session)
    assert (done.stdout, b"near copy of pool" in done.stderr) == (b"again\n", True)
    assert sorted(loom.json("write", "More", "--body", text, env=session)["near_copies"]) == ["again", "pool"]
