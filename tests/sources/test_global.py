"""`connect --global`, and the MCP server with the personal notebook."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters

import loom_cli as lc

PLACES = {
    "claude": (".claude/settings.json", ".claude.json", ".claude/skills"),
    "codex": (".codex/hooks.json", ".codex/config.toml", ".agents/skills"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", ".agents/skills"),
    "cursor": (".cursor/hooks.json", ".cursor/mcp.json", ".agents/skills"),
    "copilot": (".copilot/hooks/loom.json", ".copilot/mcp-config.json", ".agents/skills"),
}


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def empty(project, root):
    shutil.rmtree(root)
    return project


@pytest.mark.parametrize("host", PLACES)
def test_only_the_users_files_change(empty, home, host, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    monkeypatch.delenv("CODEX_HOME")
    monkeypatch.setenv("LOOM_PERSONAL", str(home / "personal"))
    before = files_in(empty.top)
    connect = "connect", host, "--global", "--mcp", "--allow", "--check", "make test"
    planned = empty.json(*connect, "--dry-run")
    assert empty.json("connect", host, "--global", "--remove")["files"] == []
    assert files_in(home) == {}
    done = empty.json(*connect)
    assert (done["files"], done["checks"]) == (planned["files"], ["make test"])
    hooks, servers, skills = PLACES[host]
    written = files_in(home)
    assert f'"loom hook --host {host}'.encode() in written[hooks]
    assert b"--with-personal" in written[servers]
    assert {f"{skills}/loom/SKILL.md", "personal/.loom/config.toml"} <= written.keys()
    assert empty.json(*connect)["files"] == []
    assert "`make test" in empty.fire("SessionStart", host="claude", source="startup")
    assert empty.json("connect", host, "--global", "--remove")["checks"] == []
    assert all(path.startswith("personal/") for path in files_in(home))
    assert "make test" not in empty.fire("SessionStart", talk="talk-2", source="startup")
    assert files_in(empty.top) == before


@pytest.mark.parametrize(
    ("host", "variable", "names"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", {"settings.json", ".claude.json", "skills/loom/SKILL.md"}),
        ("codex", "CODEX_HOME", {"hooks.json", "config.toml"}),
        ("copilot", "COPILOT_HOME", {"hooks/loom.json", "mcp-config.json"}),
        ("gemini", "GEMINI_CLI_HOME", {".gemini/settings.json", ".agents/skills/loom/SKILL.md"}),
    ],
)
def test_a_variable_moves_them(disk, home, monkeypatch, host, variable, names):
    monkeypatch.setenv(variable, str(home / "moved"))
    disk.connect(host, global_=True, mcp=True)
    assert files_in(home / "moved").keys() == names


@pytest.mark.parametrize("text", ["{}\n", '{\n  // Mine.\n  "hooks": {"Stop": [{"command": "say"}]}\n}\n'])
def test_links_into_dotfiles_stay_and_removal_restores_the_rest(disk, home, tmp_path, text):
    (dotfiles := tmp_path / "dotfiles").mkdir()
    (home / ".claude").mkdir()
    state = json.dumps({"projects": "x" * 1_100_000})
    for name, content in (("settings.json", text), (".claude.json", state)):
        (dotfiles / name).write_text(content)
        (dotfiles / name).chmod(0o600)
        (home / ".claude" / name).symlink_to(dotfiles / name)
    before = files_in(dotfiles)
    disk.connect("claude", global_=True, mcp=True)
    assert [b"loom" in data for data in files_in(dotfiles).values()] == [True, True]
    assert (dotfiles / ".claude.json").stat().st_mode & 0o777 == 0o600
    disk.connect("claude", global_=True, remove=True)
    assert files_in(dotfiles) == files_in(home / ".claude") == before


def test_a_shared_skill_stays_for_the_other_host(disk, home):
    for host in ("codex", "cursor"):
        disk.connect(host, global_=True)
    disk.connect("codex", global_=True, remove=True)
    assert (home / ".agents/skills/loom/SKILL.md").exists()


def test_what_is_refused_changes_nothing(project, home, monkeypatch):
    monkeypatch.setenv("LOOM_PERSONAL", str(home / "personal"))
    assert b"give --global" in project.loom("connect", "claude", "--personal", status=2).stderr
    project.loom("connect", "claude", "--global", "--root", "notebook", status=2)
    project.loom("connect", "claude", "--global", "--user", "bob", status=2)
    (home / ".claude").mkdir()
    (home / ".claude/.claude.json").write_text("{oops")
    assert b"nothing was changed" in project.loom("connect", "claude", "--global", "--mcp", status=2).stderr
    assert list(files_in(home)) == [".claude/.claude.json"]


@pytest.mark.parametrize("where", ["project", "empty"])
def test_doctor_knows_of_global_hooks(request, where):
    place = request.getfixturevalue(where)
    place.loom("connect", "claude", "--global")
    (silent,) = place.json("doctor")["results"]
    assert "has never fired" in silent["message"]
    place.prompt("Anything at all")
    diagnosis = place.json("doctor")
    assert (diagnosis["results"], [one["host"] for one in diagnosis["hosts"]]) == ([], ["claude"])


def test_with_the_projects_hooks_too_each_event_counts_once(project, root):
    (project.top / "docs").mkdir()
    root.rename(project.top / "docs/notes")
    notebook = lc.Notebook.open(project.top / "docs/notes")
    project.put("src/pay.py", "pass\n")
    notebook.write(
        "Kafka rebalancing storms", "Raise the session timeout for kafka rebalancing.", slug="kafka"
    )
    notebook.write("Payments", "Retry thrice.", slug="pay", about=str(project.top / "src/pay.py"))
    project.loom("connect", "claude", "--root", "docs/notes", "--check", "make test")
    project.loom("connect", "claude", "--global")

    def both(event, **fields):
        with ThreadPoolExecutor() as pool:
            hooks = [(), ("--root", "docs/notes")]
            return "".join(pool.map(lambda options: project.fire(event, options=options, **fields), hooks))

    read = {"tool_name": "Read", "tool_input": {"file_path": str(project.top / "src/pay.py")}}
    check = {"tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_response": {"stdout": "ok"}}
    told = both("SessionStart", source="startup")
    told += both("UserPromptSubmit", prompt="Why are there kafka rebalancing storms?")
    told += both("PostToolUse", **read) + both("PostToolUse", **check)
    both("Stop", last_assistant_message="See kafka-like [[kafka]] and `kafka`.")
    both("SessionEnd")
    assert [told.count(text) for text in ("has a shared notebook", "[kafka]", "[pay]")] == [1, 1, 1]
    (run,) = notebook.runs()
    assert (run.verdict, sorted(run.shown)) == ("success", ["kafka", "pay"])
    assert notebook.read("kafka").cited_count == 1
    assert list(notebook.doctor()) == []


def serve(project, loom, options, *calls):
    """The tools by name, and the result of each call."""

    async def main():
        variables = loom.environment(LOOM_ROOT="")
        server = StdioServerParameters(command="loom", args=["mcp", *options], env=variables, cwd=project.top)
        async with Client(server) as client:
            tools = {one.name: one for one in (await client.list_tools()).tools}
            return tools, *[(await client.call_tool(*call)).structured_content for call in calls]

    return asyncio.run(main())


def test_the_server_writes_to_either_notebook_only_if_started_so(project, loom, disk):
    mine = lc.Notebook.open(personal=True, author="alice")
    mine.write("Tabs", "Two.", slug="tabs")
    write = "write_note", {"title": "Proxy", "body": "Export it.", "personal": True}
    update = "update_note", {"note": "me:tabs", "body": "Four."}
    tools, unknown, refused = serve(project, loom, [], write, update)
    assert "personal" not in "".join(
        f"{one.description} {list(one.input_schema['properties'])}" for one in tools.values()
    )
    assert "no argument `personal`" in unknown["error"]["message"]
    assert "`personal`" not in refused["error"]["message"]
    shared = "write_note", {"title": "Ours", "body": "Shared."}
    old = "read_note", {"note": "Tabs", "version": 1}
    tools, written, updated, _, first = serve(project, loom, ["--with-personal"], write, update, shared, old)
    assert "in every project" in tools["write_note"].description
    assert (mine.read(written["slug"]).title, written["slug"][:3]) == ("Proxy", "me:")
    assert (updated["slug"], mine.read("tabs").body, first["body"]) == ("me:tabs", "Four.", "Two.")
    assert [note.title for note in disk.list()] == ["Ours"]
    serve(project, loom, ["--personal"], shared)
    assert len(mine.list()) == 3


def test_the_server_starts_in_a_project_without_a_notebook(empty, loom):
    note = {"title": "Office proxy", "body": "Export it."}
    calls = (
        ("write_note", note),
        ("write_note", note | {"personal": True}),
        ("search_notes", {"query": "proxy"}),
    )
    tools, refused, written, found = serve(
        empty, loom, ["--host", "claude", "--with-personal", "--files"], *calls
    )
    assert "set `personal`" in refused["error"]["message"]
    assert [hit["slug"] for hit in found["results"]] == [written["slug"]]
    assert not [name for name in tools if "file" in name]
    _, refused = serve(empty, loom, [], calls[0])
    assert refused["error"]["message"].endswith("to make one.")
