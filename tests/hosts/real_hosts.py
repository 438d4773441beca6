"""loom inside the real hosts. Only `make hosts` runs this; with UPDATE=1 it rewrites `events/`."""

import json
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from drivers import DRIVERS, Claude, Codex, Copilot, Gemini, Opencode
from model_server import ModelServer, Step
from scene import EVENTS, NOTES, PROMPT, REPLY, TRAP, credit, make_project
from support import git, need

from loom_cli import Notebook


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives a host on a connected project. A `loom` that comes first on the PATH copies each event."""
    (spy := tmp_path / "bin/loom").parent.mkdir()
    real, copy = shlex.quote(shutil.which("loom")), shlex.quote(str(tmp_path / "events"))
    spy.write_text(
        f'#!/bin/sh\n[ "$1" = hook ] || exec {real} "$@"\n(cat; echo) | tee -a {copy} | {real} "$@"\n'
    )
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    server = ModelServer()

    def start(driver, allow=True):
        make_project(tmp_path / "project", driver.name, allow)
        host = driver(tmp_path / "project", tmp_path / "home", server)
        if allow and driver is Gemini:
            as_user(host, "connect", "gemini", "--global", "--allow")
        return host

    yield start
    server.shutdown()


def as_user(host, *arguments):
    """Runs loom with the host's home folder."""
    variables = {"PATH": os.environ["PATH"], "HOME": str(host.home)}
    subprocess.run(["loom", *arguments], env=variables, cwd=host.home, check=True, capture_output=True)


def named(host, *others):
    """The notes that count as used, with the one that the reply names. Copilot's hooks get no reply."""
    return [*others] if host.name == "copilot" else ["pool-size", *others]


def notebook_of(host):
    notebook = Notebook.open(host.project / "notebook")
    assert [problem.message for problem in notebook.doctor()] == []
    return notebook


def keep_events(host, name):
    if os.environ.get("UPDATE"):
        text = host.project.with_name("events").read_text().replace(str(host.project), "/project")
        events = [json.loads(line) for line in text.splitlines() if line.strip()]
        for event in events:
            event |= {key: "/transcript" for key in event if key.endswith("transcript_path")}
        lines = "".join(json.dumps(event) + "\n" for event in events)
        assert not re.search(rf"{host.home.parent}|/tmp\b", lines)
        EVENTS.mkdir(exist_ok=True)
        (EVENTS / f"{name}.jsonl").write_text(lines)


CHECKS = {"codex": 'make test; echo "exit status $?"'}


@pytest.mark.parametrize("driver", DRIVERS)
def test_notes_reach_the_model_and_the_outcome_reaches_the_notebook(start, driver):
    host = start(driver)
    check = CHECKS.get(host.name, "make test")
    script = [
        host.shell("loom read cache-keys"),
        host.shell(check),
        host.read("pool.py"),
        host.write("fixed.py", "SIZE = 40"),
        host.shell(check),
        host.shell("git add fixed.py && git commit -qm 'Raise the pool'"),
        host.mcp("read_note", note="retry-policy", version=""),
        Step(REPLY),
    ]
    requests = host.converse(PROMPT, script)
    for text in (NOTES["pool-size"][1], NOTES["house-rules"][1], "Why is CI slow?", json.dumps(check)[1:-1]):
        assert text in requests[0]
    assert [request.count(TRAP) for request in (requests[2], requests[3], requests[-1])] == [0, 1, 1]
    assert NOTES["retry-policy"][1] in requests[-1]
    assert NOTES["deploy-days"][1] not in requests[-1]
    assert requests[-1].count(NOTES["pool-size"][1]) == 1
    notebook = notebook_of(host)
    assert credit(notebook) == dict.fromkeys(named(host, "cache-keys", "retry-policy"), (1, 1))
    assert [run.commits for run in notebook.runs()] == [[git(host.project, "rev-parse", "HEAD").strip()]]
    keep_events(host, host.name)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_check_that_fails_last_is_a_failure(start, driver):
    host = start(driver)
    host.converse(PROMPT, [host.shell(CHECKS.get(host.name, "make test")), Step(REPLY)])
    notebook = notebook_of(host)
    assert credit(notebook) == dict.fromkeys(named(host), (1, 0))
    assert [run.verdict for run in notebook.runs()] == ["failure"]


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_note_comes_at_its_error_and_at_its_lines(start, driver):
    host = start(driver)
    (core := host.project / "core.py").write_text("".join(f"v{number} = 0\n" for number in range(1, 401)))
    notebook = Notebook.open(host.project / "notebook")
    notebook.write("Old environment", "For `No module named 'ledgerlib'`, run make venv.")
    notebook.write("Order", "Never sort these.", about=f"{core}:100-110")
    notebook.write("Units", "These are cents.", about=f"{core}:200-210")
    script = [
        host.shell("python3 -c 'import ledgerlib'"),
        host.read_lines("core.py", 300),
        host.edit("core.py", "v305 = 0", "v305 = 1"),
        host.read_lines("core.py", 95),
        host.edit("core.py", "v205 = 0", "v205 = 1"),
        Step("Done."),
    ]
    requests = host.converse("Hello", script)
    texts = "run make venv", "Never sort these.", "These are cents."
    assert [next(at for at, one in enumerate(requests) if text in one) for text in texts] == [1, 4, 5]


@pytest.mark.parametrize("driver", [Claude, Copilot, Opencode])
def test_a_subagent_works_in_its_parents_run(start, driver):
    host = start(driver)
    subagent = [host.shell("loom read cache-keys"), Step(REPLY)]
    host.converse(PROMPT, [host.delegate(), *subagent, host.shell("make test"), Step("It fails.")])
    notebook = notebook_of(host)
    assert (credit(notebook), len(notebook.runs())) == ({"pool-size": (1, 0), "cache-keys": (1, 0)}, 1)
    keep_events(host, f"{host.name}-subagent")


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_summary_tells_when_a_pipe_hides_the_status(start, driver):
    host = start(driver)
    (host.project / "Makefile").write_text("test:\n\tpytest -q -p no:cacheprovider\n")
    (host.project / "test_pool.py").write_text("def test_pool():\n    pass\n")
    check = host.shell("make test 2>&1 | tail -3")
    host.converse(PROMPT, [check, Step(REPLY)])
    host.converse(PROMPT, [check, host.shell("sed -i s/4/5/ pool.py"), Step(REPLY)])
    assert [run.verdict for run in notebook_of(host).runs()] == ["none", "success"]


@pytest.mark.parametrize("driver", [Claude, Copilot, Opencode])
def test_the_end_of_a_long_output_is_read(start, driver):
    host = start(driver)
    (host.project / "Makefile").write_text("test:\n\tseq 100000; pytest -q -p no:cacheprovider\n")
    (host.project / "test_pool.py").write_text("def test_pool():\n    pass\n")
    host.converse(PROMPT, [host.shell("make test 2>&1 | cat"), Step(REPLY)])
    assert [run.verdict for run in notebook_of(host).runs()] == ["success"]


@pytest.mark.parametrize(("command", "verdict"), [("make test", "success"), ("make test | tail", "failure")])
def test_a_slow_check_reports_from_the_background(start, command, verdict):
    host = start(Claude)
    ending = "true" if verdict == "success" else "false"
    (host.project / "Makefile").write_text(f"test:\n\tpython3 -c 'import time; time.sleep(3)'; {ending}\n")
    slow = Step(tool="Bash", arguments={"command": command, "timeout": 1000})
    wait = host.shell("python3 -c 'import time; time.sleep(5)'")
    host.converse(PROMPT, [slow, wait, Step(REPLY)])
    assert [run.verdict for run in notebook_of(host).runs()] == [verdict]


@pytest.mark.parametrize(("ending", "verdict"), [("true", "success"), ("false", "failure")])
def test_copilot_tells_of_a_slow_check_when_the_agent_looks_again(start, ending, verdict):
    host = start(Copilot)
    (host.project / "Makefile").write_text(f"test:\n\tsleep 4; {ending}\n")
    slow = host.shell("make test", mode="async", shellId="tests")
    looks = [Step(tool="read_bash", arguments={"shellId": "tests", "delay": delay}) for delay in (0, 30)]
    host.converse(PROMPT, [slow, *looks, Step(REPLY)])
    assert [run.verdict for run in notebook_of(host).runs()] == [verdict]


@pytest.mark.parametrize("connected", [["claude"], ["claude", "copilot"]])
def test_copilot_runs_claudes_hooks_too_and_each_event_counts_once(start, connected):
    host = start(Copilot)
    notebook = Notebook.open(host.project / "notebook")
    notebook.connect("claude", check="make test", mcp=True)
    if "copilot" not in connected:
        notebook.connect("copilot", remove=True)
    reads = [host.shell("loom read cache-keys"), host.mcp("read_note", note="retry-policy")]
    script = [*reads, host.read("pool.py"), host.shell("make test"), Step(REPLY)]
    last = host.converse(PROMPT, script, ["--allow-tool=shell(loom:*)", "--allow-tool=loom"])[-1]
    assert [last.count(text) for text in (NOTES["house-rules"][1], NOTES["pool-size"][1], TRAP)] == [1, 1, 1]
    assert credit(notebook) == dict.fromkeys(["cache-keys", "retry-policy"], (1, 0))
    assert [run.verdict for run in notebook.runs()] == ["failure"]
    assert [problem.message for problem in notebook.doctor() if "never fired" not in problem.message] == []
    assert {state.host: state.last_fired_at for state in notebook.doctor().hosts}["claude"] is None


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("make test", "failure"),
        ("touch fixed.py; if ($?) { make test }", "success"),
        ('make test; echo "exit status $LASTEXITCODE"', "failure"),
    ],
)
def test_claudes_powershell_tool_is_a_shell(start, line, verdict):
    need("pwsh")
    host = start(Claude)
    lines = ["loom read cache-keys", "Get-Content .\\pool.py", line]
    script = [Step(tool="PowerShell", arguments={"command": one}) for one in lines]
    options = ["--allowedTools", "PowerShell"] if "$" in line else []
    last = host.converse("Hello", [*script, Step("So.")], options)[-1]
    assert (NOTES["cache-keys"][1] in last, TRAP in last) == (True, True)
    assert [run.verdict for run in notebook_of(host).runs()] == [verdict]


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
    options = ["--add-dir", str(top)] if driver is Copilot else []  # It would ask before that `cd`.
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


def test_worktrees_keep_one_run(start):
    host = start(Claude)
    script = [
        host.delegate(isolation="worktree"),
        host.shell("loom read deploy-days"),
        Step("Not today."),
        Step(tool="EnterWorktree", arguments={"name": "fix"}),
        host.shell("loom read cache-keys"),
        host.mcp("read_note", note="retry-policy", version=""),
        host.shell("touch fixed.py && git add fixed.py && git commit -qm Fix"),
        host.shell("make test"),
        Step("Done."),
    ]
    host.converse("Hello", script, ["--allowedTools", "EnterWorktree"])
    tree = host.project / ".claude/worktrees/fix"
    made = git(tree, "rev-parse", "HEAD").strip()
    git(host.project, "worktree", "unlock", tree, check=False)
    git(host.project, "worktree", "remove", tree)
    notebook = notebook_of(host)
    assert credit(notebook) == dict.fromkeys(["deploy-days", "cache-keys", "retry-policy"], (1, 1))
    assert [run.commits for run in notebook.runs()] == [[made]]


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_host_gets_every_hosts_instructions_once(start, driver):
    host = start(driver)
    rules = {
        "AGENTS.md": "Alembic migrations need a downgrade step.",
        "CLAUDE.md": "Alembic migrations need a reviewer.",
        "GEMINI.md": "Alembic migrations need a backup.",
        ".claude/rules/pool.md": "Pools are sized in pairs.",
        ".cursor/rules/pool.mdc": "Pools are never resized at night.",
    }
    for path, text in rules.items():
        (host.project / path).parent.mkdir(parents=True, exist_ok=True)
        header = "---\npaths: ['*.py']\n---\n" if "rules" in path else ""
        (host.project / path).write_text(f"{header}{text}\n")
    git(host.project, "add", ".")
    Notebook.open(host.project / "notebook").sources.add(found=True)
    last = host.converse("What do alembic migrations need?", [host.read("pool.py"), Step("So.")])[-1]
    assert {path: last.count(text) for path, text in rules.items()} == dict.fromkeys(rules, 1)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_failure_becomes_a_note_that_helps_in_another_clone(start, tmp_path, driver):
    host, error = start(driver), "the ledger sandbox refused the connection"
    (host.project / "Makefile").write_text(
        f'test:\n\t@test -f local.env || (echo "error: {error}"; exit 1)\n'
    )
    (host.project / ".gitignore").write_text("local.env\n")
    check = host.shell(CHECKS.get(host.name, "make test"))
    note = (
        f"loom write 'Ledger setup' --about example.env --body 'If {error}, copy example.env to local.env.'"
    )
    cure = [host.write("example.env", "PORT=5433"), host.shell("cp example.env local.env")]
    requests = host.converse("Hello", [check, *cure, check, host.shell(note), Step("Done.")])
    assert [f"Symptom: {error}" in request for request in requests[3:5]] == [False, True]
    assert "--about example.env" in requests[4]
    notebook = notebook_of(host)
    (waiting,) = notebook.status().unreviewed
    assert notebook.read(waiting.slug).agent == host.name
    notebook.review(waiting.slug, accept=True)
    git(host.project, "add", "-A")
    git(host.project, "commit", "-m", "The ledger")
    git(tmp_path, "clone", host.project, "clone")
    teammate = driver(tmp_path / "clone", tmp_path / "other-home", host.server)
    requests = teammate.converse("Hello", [check, Step("I see.")])
    assert ["copy example.env to local.env" in request for request in requests[:2]] == [False, True]
    assert notebook_of(teammate).status().unreviewed == []


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_users_own_hooks_work_everywhere_and_count_once(start, tmp_path, driver):
    host, advice = start(driver), "Export HTTPS_PROXY for zscaler, or pip install hangs."
    as_user(host, "connect", host.name, "--global")
    as_user(host, "write", "--personal", "pip install hangs", "--body", advice)
    top, notebook = host.project, Notebook.open(host.project / "notebook")
    (top / "src").mkdir()
    git(tmp_path, "init", "no-notebook")
    for folder in (top, top / "src", tmp_path / "no-notebook"):
        host.project, host.trusted = folder, {top, folder}
        request = host.converse("Why does pip install hang?", [Step("So.")])[0]
        assert (request.count(advice), request.count("--boost-relevance")) == (1, 1)
    assert len(notebook.runs()) == 2


def test_the_opening_comes_again_after_compaction(start):
    host = start(Codex)
    requests = host.converse(
        PROMPT, [host.shell("true")._replace(tokens=900_000), Step("Summary."), Step("So.")]
    )
    assert NOTES["house-rules"][1] in requests[-1].partition("Summary.")[2]
    keep_events(host, "codex-compaction")


@pytest.mark.parametrize("driver", [Copilot, Opencode])
def test_the_next_prompt_brings_it_again_after_compaction(start, driver):
    host = start(driver)
    host.server.summary = REPLY
    host.converse(PROMPT, [host.shell("true")._replace(tokens=2_000_000), Step("First answer.")])
    request = host.converse("And now?", [Step("So.")], ["--continue"])[0]
    assert NOTES["house-rules"][1] in request.partition("First answer.")[2]
    assert [note for run in notebook_of(host).runs() for note in run.notes] == []  # A summary is no reply.


def test_claude_code_gets_it_again_after_compact(start):
    host = start(Claude)
    host.converse(PROMPT, [Step("So.")])
    host.converse("/compact", [Step("Summary.")], ["--continue"])
    requests = host.converse("The connection pool runs dry again", [Step(REPLY)], ["--continue"])
    assert all(
        NOTES[slug][1] in requests[0].partition("Summary.")[2] for slug in ("house-rules", "pool-size")
    )


def test_two_conversations_of_gemini_keep_their_reads_apart(start, tmp_path):
    """Its shell is given no id."""
    one = start(Gemini)
    other = Gemini(one.project, tmp_path / "other-home", ModelServer())
    as_user(other, "connect", "gemini", "--global", "--allow")
    (one.project / "Makefile").write_text(
        "meet:\n\ttouch $(OWN); until test -f $(AWAITED); do sleep 0.1; done\n"
    )

    def read(host, slug, own, awaited):
        meet = [host.shell(f"make meet OWN={own}{time} AWAITED={awaited}{time}") for time in "12"]
        host.converse("Hello", [meet[0], host.shell(f"loom read {slug}"), meet[1]])

    with ThreadPoolExecutor() as pool:
        list(pool.map(read, (one, other), ("cache-keys", "deploy-days"), "ab", "ba"))
    other.server.shutdown()
    used = sorted([note.slug for note in run.notes] for run in notebook_of(one).runs())
    assert used == [["cache-keys"], ["deploy-days"]]


def test_gemini_passes_on_every_tool_with_plain_types(start):
    host = start(Gemini)
    request = json.loads(
        host.converse("Hello", [], ["--yolo"])[0]
    )  # Otherwise it omits those that need approval.
    ours = [one for one in request["tools"][0]["functionDeclarations"] if one["name"].startswith("mcp_loom")]
    assert len(ours) >= 10
    for one in ours:
        assert all("type" in argument for argument in one["parametersJsonSchema"]["properties"].values())
    assert "anyOf" not in json.dumps(ours)


@pytest.mark.parametrize("driver", DRIVERS)
def test_the_host_goes_on_without_loom(start, tmp_path, driver):
    host = start(driver)
    # This is how a loom from before hooks answers. It is the one status at which hosts block a prompt.
    (tmp_path / "bin/loom").write_text("#!/bin/sh\necho 'No such command.' >&2\nexit 2\n")
    requests = host.converse(PROMPT, [host.shell("true"), Step("All is well.")])
    assert "All is well." in host.done.stdout
    assert NOTES["pool-size"][1] not in requests[-1]
