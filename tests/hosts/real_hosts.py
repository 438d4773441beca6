"""loom inside the real hosts. Only `make hosts` runs this; with UPDATE=1 it rewrites `events/`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from drivers import DRIVERS, Claude, Codex, Copilot, Gemini, Opencode
from model_server import ModelServer, Step
from real_setup import CHECKS, as_user, keep_events, named, notebook_of
from scene import NOTES, PROMPT, REPLY, TRAP, credit
from support import git, need

from loom_cli import Notebook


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
        ("Get-Item absent; if ($?) { make test }", "none"),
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
@pytest.mark.parametrize("tokens", [10, 2_000_000], ids=["whole", "compacted"])
def test_a_resumed_conversation_has_the_opening_once(start, driver, tokens):
    host = start(driver)
    host.server.summary = REPLY
    host.converse(PROMPT, [host.shell("true")._replace(tokens=tokens), Step("So.")])
    request = host.converse("And now?", [Step("So.")], ["--continue"])[0]
    assert request.count(NOTES["house-rules"][1]) == 1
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
