"""Which conversations leave a record, and where, as hooks in real processes see them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat import POOL, Chat, commit
from support import git

from loom_cli import Notebook
from loom_cli.workspace.locks import file_lock

JOKE = "tell me a joke about otters"
USUAL_TIME = {"LOOM_HOOK_SECONDS": ""}


class HostedChat(Chat):
    """Runs the hook as Claude Code does: the project's folder stays, while the agent's may change."""

    def __init__(self, loom, notebook, name="chat-1"):
        super().__init__(notebook, name)
        self.loom = loom
        self.env = {"LOOM_ROOT": "", "CLAUDE_PROJECT_DIR": self.project, "CLAUDE_CODE_SESSION_ID": name}

    def send(self, name, **fields):
        return self.command("hook", "--host", "claude", stdin=json.dumps(self.event(name, **fields)).encode())

    def command(self, *arguments, **options):
        return self.loom(*arguments, env=self.env, cwd=self.project, **options).stdout.decode()


@pytest.fixture
def project(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def root(project):
    return project / "notebook"


@pytest.fixture
def chat(disk, loom, project):
    disk.write("Payments time out", "The connection pool runs dry at peak.", slug="pool-size")
    disk.write("Cache keys", "Keys carry the tenant.", slug="cache")
    disk.pin(disk.write("House rules", "Write the test first.").slug)
    git(project, "init")
    disk.connect("claude", check="make test")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    return HostedChat(loom, disk)


def used(run):
    return sorted(note.slug for note in run.notes)


def trouble(disk):
    return " ".join(problem.message for problem in disk.doctor())


def test_one_with_nothing_to_tell_leaves_no_file(chat, project):
    assert "test first" in chat.start()
    chat.prompt(JOKE)
    chat.shell("ls")
    chat.end()
    assert git(project, "status", "--porcelain") == ""


def test_a_verdict_without_notes_is_kept_to_compare_with(chat, disk):
    chat.start()
    chat.prompt(JOKE)
    chat.shell("make test")
    chat.end()
    assert (disk.stats().without_notes.runs, trouble(disk)) == (1, "")


@pytest.mark.parametrize("place", ["project/.claude/worktrees/fix", "beside"])
@pytest.mark.parametrize("is_removed_first", [True, False])
def test_entering_a_worktree_keeps_one_run(chat, disk, project, tmp_path, place, is_removed_first):
    chat.start()
    chat.prompt(JOKE)
    git(project, "worktree", "add", tree := tmp_path / place)
    chat.project = str(tree)
    chat.command("read", "cache")
    chat.file("Read", tree / "notebook/pool-size.md")
    made, printed = commit(tree, "fix.py")
    chat.shell("git commit -m Fix", output=printed)
    chat.shell("make test")
    if is_removed_first:
        git(project, "worktree", "remove", tree)
        chat.project = str(project)
    chat.end()
    if not is_removed_first:
        git(project, "worktree", "remove", tree)
    (run,) = disk.runs()
    assert (used(run), run.commits, run.verdict) == (["cache", "pool-size"], [made], "success")


@pytest.mark.parametrize("is_bare", [True, False])
def test_one_that_starts_in_a_worktree_gets_its_notes_and_outlives_it(chat, loom, project, tmp_path, is_bare):
    repository = project
    if is_bare:
        git(tmp_path, "clone", "--bare", project, repository := tmp_path / "bare.git")
        git(repository, "worktree", "add", project := tmp_path / "main", "main")
    git(repository, "worktree", "add", tree := tmp_path / "topic")
    there = Notebook.open(tree / "notebook")
    there.write("Otters", "Tell no joke about otters here.", slug="only-here")
    git(tree, "add", ".")
    git(tree, "commit", "-m", "A note")
    chat = HostedChat(loom, there)
    chat.start()
    assert "[only-here]" in chat.prompt(JOKE)
    chat.command("read", "only-here")
    by_hand, _ = commit(tree, "fix.py")
    assert "never fired" not in trouble(there)
    chat.end()
    git(repository, "worktree", "remove", tree)
    (run,) = Notebook.open(project / "notebook").runs()
    assert (used(run), run.commits) == (["only-here"], [by_hand])


def test_a_note_is_read_in_whichever_worktree_has_its_file(chat, disk, project, tmp_path):
    git(project, "worktree", "add", tmp_path / "topic")
    chat.prompt(JOKE)
    chat.shell("cat ../topic/notebook/cache.md")
    chat.end()
    assert [used(run) for run in disk.runs()] == [["cache"]]


def test_the_code_is_that_of_the_agents_worktree_wherever_the_hook_starts(chat, disk, project, tmp_path):
    commit(project, "pay.py")
    disk.write("Retries", "Three tries.", slug="retries", about=str(project / "pay.py"))
    git(project, "add", ".")
    git(project, "commit", "-m", "A note")
    git(project, "worktree", "add", tree := tmp_path / "topic")
    (tree / "pay.py").write_text("changed")
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(tree / "pay.py")}, "cwd": str(tree)}
    assert "mark retries current" in chat.send("PostToolUse", **edit)


def test_the_agents_own_verdict_in_a_worktree_is_recorded_at_home(chat, disk, project, tmp_path):
    chat.prompt(JOKE)
    git(project, "worktree", "add", tree := tmp_path / "topic")
    chat.project = str(tree)
    chat.command("read", "cache")
    chat.command("attribute", "--failure")
    chat.end()
    git(project, "worktree", "remove", tree)
    assert [(used(run), run.verdict) for run in disk.runs()] == [(["cache"], "failure")]


def test_a_command_that_makes_no_commit_claims_none(chat, disk, project):
    other = Chat(disk, "other")
    for one in (chat, other):
        one.prompt(POOL)
    other.file("Write", project / "theirs.py")
    made, _ = commit(project, "theirs.py")
    chat.shell("git log --grep merge")
    chat.shell("git commit -m Fix", 1, "nothing to commit")
    chat.end()
    other.end()
    assert {run.name: run.commits for run in disk.runs()} == {chat.name: [], "other": [made]}


@pytest.mark.parametrize("lost", ["all", "log"])
def test_a_lost_log_is_no_run_without_notes(chat, disk, project, root, lost):
    chat.start()
    chat.command("read", "cache")
    if lost == "all":
        git(project, "clean", "-fdx")
    else:
        shutil.rmtree(root / ".loom/local/runs")
    chat.prompt(JOKE)
    chat.shell("make test")
    chat.end()
    assert list(disk.runs()) == []
    assert "left out of the runs" in trouble(disk)
    assert ("git clean" in trouble(disk)) == (lost == "all")


def test_nor_is_one_whose_hook_ran_out_of_time(chat, disk, root):
    chat.start()
    chat.env |= USUAL_TIME
    with file_lock(str(root / f".loom/local/hooks/{chat.name}.lock")):
        assert chat.prompt(POOL) == ""
    del chat.env["LOOM_HOOK_SECONDS"]
    chat.shell("make test")
    chat.end()
    assert list(disk.runs()) == []
    assert "left out of the runs" in trouble(disk)


def test_a_read_that_cannot_be_logged_in_time_is_logged_later(chat, disk, root):
    chat.start()
    chat.env |= USUAL_TIME
    with file_lock(str(root / ".loom/local/runs.lock")):
        chat.file("Read", root / "pool-size.md")
    del chat.env["LOOM_HOOK_SECONDS"]
    chat.shell("loom read 'Cache keys' | head")  # As from a sandbox, in which the command can log nothing.
    chat.end()
    assert [used(run) for run in disk.runs()] == [["cache", "pool-size"]]


@pytest.mark.parametrize("line", ["loom read cache --lines 1-9", "loom read --version 1 cache --json"])
def test_a_read_with_options_counts_from_a_sandbox_too(chat, disk, line):
    chat.start()
    chat.shell(line)
    chat.end()
    assert [used(run) for run in disk.runs()] == [["cache"]]


def test_twelve_at_once_lose_no_read(chat, loom, disk, root):
    def converse(number):
        one = HostedChat(loom, disk, f"chat-{number}")
        one.env |= USUAL_TIME
        one.start()
        one.file("Read", root / "pool-size.md")
        one.end()

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(converse, range(12)))
    Chat(disk, "later").start()
    assert [used(run) for run in disk.runs()] == [["pool-size"]] * 12
