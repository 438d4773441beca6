"""The real hosts' permissions, sandboxes and starting folders. Only `make hosts` runs this."""

import pytest
from drivers import DRIVERS, Claude, Codex, Copilot, Gemini
from model_server import Step
from real_setup import CHECKS, as_user, notebook_of
from scene import NOTES, PROMPT
from support import git

from loom_cli import Notebook


def use_the_notebook(host):
    """Searches, reads, writes and marks, each with the command that the agent is taught."""
    lines = [
        'loom search "cache tenant" --boost-relevance',
        "loom read cache-keys",
        'loom write "Warm-up" --body "The cache needs a minute (or two); wait."',
        "loom mark cache-keys helpful",
    ]
    return [*map(host.shell, lines), host.mcp("mark_note", note="retry-policy", verdict="helpful")]


def what_was_done(notebook):
    helpful = sorted(note.slug for note in notebook.list() if note.helpful_count)
    return helpful, [note.title for note in notebook.list() if note.title == "Warm-up"]


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("place", ["subfolder", "worktree", "notes on their own branch"])
def test_it_works_wherever_the_host_is_started(start, tmp_path, driver, place):
    host = start(driver)
    top = host.project
    if place == "subfolder":
        (top / "src").mkdir()
        host.subfolder = "src"
        if driver in (Claude, Gemini):  # As `connect` advises.
            as_user(host, "connect", host.name, "--global", "--mcp", "--allow")
    elif place == "worktree":
        git(top, "worktree", "add", tmp_path / "tree")
        host.project, host.trusted = tmp_path / "tree", [top, tmp_path / "tree"]
    else:
        (top / "notebook").rename(tmp_path / "notes")
        (top / "notebook").symlink_to(tmp_path / "notes")
    check = CHECKS.get(host.name, "make test")
    check = f"cd .. && {check}" if place == "subfolder" else check
    options = ["--add-dir", str(top)] if driver in (Claude, Copilot) else []  # They ask before that `cd`.
    requests = host.converse(PROMPT, [*use_the_notebook(host), host.shell(check), Step("It fails.")], options)
    assert NOTES["pool-size"][1] in requests[0]
    assert "not logged" not in requests[-1]
    assert what_was_done(Notebook.open(host.project / "notebook")) == (
        ["cache-keys", "retry-policy"],
        ["Warm-up"],
    )
    (run,) = Notebook.open(top / "notebook").runs()
    assert (run.verdict, "cache tenant" in run.queries) == ("failure", True)
    assert "cache-keys" in [note.slug for note in run.notes]


@pytest.mark.parametrize("driver", [Claude, Gemini, Copilot])
@pytest.mark.parametrize("is_taken_back", [False, True])
def test_without_permission_the_commands_are_refused(start, driver, is_taken_back):
    host = start(driver, allow=is_taken_back)
    if is_taken_back:
        as_user(host, "connect", "--global", "--remove")
        Notebook.open(host.project / "notebook").connect(remove=True)
        Notebook.open(host.project / "notebook").connect(host.name, mcp=True)
    requests = host.converse(PROMPT, [*use_the_notebook(host), Step("So.")])
    assert NOTES["pool-size"][1] in requests[0]
    assert what_was_done(notebook_of(host)) == ([], [])


@pytest.mark.parametrize("driver", [Claude, Codex, Gemini, Copilot])
def test_no_other_command_is_allowed(start, driver):
    host = start(driver)
    notebook = Notebook.open(host.project / "notebook")
    if driver is Codex:  # It asks nothing about what its sandbox can reach.
        (host.project / "src").mkdir()
        host.subfolder = "src"
    rm = "loom rm deploy-days --force"
    lines = [
        f"loom run -- {rm}",
        "loom sync",
        "loom update deploy-days --force --body Any",
        "loom review --accept --all",
        f"loom read cache-keys; {rm}",
        f"loom read cache-keys\n{rm}",
        f'loom search "$({rm})"',
    ]
    notebook.write("Not yet shared", "sync would commit this.")
    before = git(host.project, "rev-parse", "HEAD")
    host.converse("Hello", [*map(host.shell, lines), Step("So.")])
    assert notebook.read("deploy-days").body == NOTES["deploy-days"][1]
    assert git(host.project, "rev-parse", "HEAD") == before


def test_in_a_sandbox_reads_count_and_a_write_asks_for_access(start):
    host = start(Codex, allow=False)
    (host.project / "src").mkdir()
    host.subfolder = "src"
    requests = host.converse("Hello", [*use_the_notebook(host)[1:3], Step("So.")])
    assert NOTES["cache-keys"][1] in requests[1]
    assert ("ask for write access" in requests[2], "copy of" in requests[2]) == (True, False)
    assert [[note.slug for note in run.notes] for run in notebook_of(host).runs()] == [["cache-keys"]]


def test_gemini_is_told_what_its_escapes_stand_for(start):
    host = start(Gemini)
    Notebook.open(host.project / "notebook").write(
        "Logs", "Run make 2>&1 here.", about=str(host.project / "pool.py")
    )
    last = host.converse("Hello", [host.read("pool.py"), Step("So.")])[-1]
    assert "| Run make 2&gt;&amp;1 here." in last.replace("&gt;&1", "&gt;&amp;1")
    assert "&lt; and &gt; stand for" in last
