import json
import os
import subprocess
import tomllib

import pytest
from support import git, tracked_files

from loom_cli import InvalidInputError, Notebook, NotFoundError, PathAccessError
from loom_cli.hosts import NAMES, host_named

OWN_HOOK = {"hooks": [{"type": "command", "command": "loom hook # mine"}]}
SETTINGS = (
    '// ours\n{\n\t"theme": "dark", /* keep */\n\t"hooks": {\n\t\t"SessionEnd": [\n'
    f'\t\t\t{json.dumps(OWN_HOOK)},\n\t\t],\n\t\t"SessionStart": []\n\t}},\n\t"mcpServers": {{}}\n}}'
)
TOML = '# ours\nmodel = "x"  # keep\n\n[mcp_servers.other]\ncommand = "other"\n\n[features]\nhooks = true\n'


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def hook_command(project, host):
    entry = next(iter(json.loads((project / host_named(host).hooks_file).read_text())["hooks"].values()))[0]
    return entry.get("hooks", [entry])[0]["command"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "save",
    [
        None,
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: b"{}\n" if "{" in text else b"",
    ],
)
def test_it_is_safe_to_repeat_and_removing_restores_every_byte(disk, tmp_path, name, save):
    host = host_named(name)
    for path in {host.hooks_file, host.mcp_file} - {host.plugin and host.hooks_file} if save else ():
        put(tmp_path / path, save(TOML if path.endswith(".toml") else SETTINGS))
    before, folders = tracked_files(tmp_path), set(tmp_path.iterdir())
    plan = disk.connect(name, check="make test", mcp=True, allow=True, dry_run=True)
    assert tracked_files(tmp_path) == before
    assert disk.connect(name, check="make test", mcp=True, allow=True).files == plan.files
    after = tracked_files(tmp_path)
    assert {file.path for file in plan.files} == {path for path in after if after[path] != before.get(path)}
    for path, data in before.items():
        rest = iter(after[path])
        assert all(byte in rest for byte in data)
    assert disk.connect(name, check="make test", mcp=True).files == disk.connect(name).files == []
    disk.connect(name, remove=True)
    assert (tracked_files(tmp_path), set(tmp_path.iterdir())) == (before, folders)
    assert disk.connect(name, remove=True).files == []


@pytest.mark.parametrize(
    "text", [TOML, 'mcp_servers = {a = {command = "a"}}\n', 'mcp_servers.a.command = "a"\nb = 1\n', "b = 1"]
)
def test_a_server_joins_any_form_of_toml(disk, tmp_path, text):
    put(file := tmp_path / ".codex/config.toml", text.encode())
    disk.connect("codex", mcp=True)
    settings = tomllib.loads(file.read_text())
    assert settings["mcp_servers"].pop("loom")["args"][0] == "mcp"
    assert settings == {"mcp_servers": {}} | tomllib.loads(text)
    disk.connect("codex", remove=True)
    assert file.read_text().rstrip() == text.rstrip()


@pytest.mark.parametrize(
    ("name", "path", "text"),
    [
        ("claude", ".claude/settings.json", '{"a": '),
        ("claude", ".claude/settings.json", '{"hooks": []}'),
        ("claude", ".mcp.json", '{"mcpServers": null}'),
        ("gemini", ".gemini/settings.json", '{"hooks": {"AfterTool": {}}}'),
        ("codex", ".codex/config.toml", "[a"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_everything(disk, tmp_path, name, path, text):
    put(tmp_path / path, text.encode())
    before = tracked_files(tmp_path)
    with pytest.raises(InvalidInputError, match=f"Cannot change {path}"):
        disk.connect(name, check="make test", mcp=True)
    assert tracked_files(tmp_path) == before


def test_what_the_user_made_or_changed_stays(disk, tmp_path):
    put(tmp_path / ".mcp.json", own := b'{"mcpServers": {"loom": {"command": "loom", "args": ["mcp"]}}}')
    assert any("was kept" in step for step in disk.connect("claude", mcp=True).next_steps)
    settings = json.loads((file := tmp_path / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"][0]["hooks"].append(OWN_HOOK["hooks"][0])
    file.write_text(json.dumps(settings))
    (skill := tmp_path / ".claude/skills/loom/SKILL.md").write_text(edited := skill.read_text() + "Mine.\n")
    assert disk.connect("claude").files == []
    disk.connect("claude", remove=True)
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [OWN_HOOK]}}
    assert (skill.read_text(), (tmp_path / ".mcp.json").read_bytes()) == (edited, own)


def test_hosts_share_a_skill_and_their_checks(disk, tmp_path):
    disk.connect("codex", check=["make tset"])
    disk.connect("codex", check=["make test"])
    assert disk.connect("gemini", check=["pytest -k 'a \"b\"'"]).checks == [
        "make test",
        "pytest -k 'a \"b\"'",
    ]
    disk.connect("gemini", remove=True)
    assert disk.connect("codex").to_dict()["files"] == []
    assert disk.connect("codex").checks == ["make test"]


def test_links_are_followed_only_inside_the_project(disk, tmp_path, tmp_path_factory):
    put(tmp_path / "shared.json", b"{}")
    (tmp_path / "shared.json").chmod(0o600)
    (tmp_path / ".claude").mkdir()
    (link := tmp_path / ".claude/settings.json").symlink_to("../shared.json")
    disk.connect("claude")
    assert (link.is_symlink(), link.stat().st_mode & 0o777, "hooks" in link.read_text()) == (
        True,
        0o600,
        True,
    )
    (tmp_path / ".gemini").symlink_to(outside := tmp_path_factory.mktemp("outside"))
    with pytest.raises(PathAccessError):
        disk.connect("gemini")
    assert list(outside.iterdir()) == []


def test_a_teammates_clone_works_from_any_folder(tmp_path):
    (project := tmp_path / "one").mkdir()
    git(project, "init")
    notebook = Notebook.init(project / "team's $notes").acting_as(user="ann")
    notebook.write("Connection pool", "The pool holds forty connections.", slug="pool")
    notebook.connect("gemini", mcp=True)
    assert not any(str(tmp_path).encode() in data for data in tracked_files(project).values())
    git(project, "add", ".")
    git(project, "commit", "-m", "Connect")
    git(tmp_path, "clone", "one", "two")
    (folder := tmp_path / "two/src").mkdir()
    event = {
        "hook_event_name": "BeforeAgent",
        "session_id": "s",
        "cwd": str(folder),
        "prompt": "connection pool",
    }
    command = hook_command(tmp_path / "two", "gemini")
    done = subprocess.run(
        command, shell=True, cwd=folder, input=json.dumps(event), capture_output=True, text=True
    )
    assert "forty connections" in done.stdout
    server = json.loads((project / ".gemini/settings.json").read_text())["mcpServers"]["loom"]
    assert "--user ann" in " ".join(server["args"])


@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho no such command >&2; exit 2"])
def test_the_installed_command_is_silent_without_a_loom_that_has_hooks(disk, tmp_path, program):
    disk.connect("claude")
    if program:
        put(tmp_path / "bin/loom", program.encode())
        (tmp_path / "bin/loom").chmod(0o755)
    command = ["/bin/sh", "-c", hook_command(tmp_path, "claude")]
    done = subprocess.run(command, env={"PATH": str(tmp_path / "bin")}, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_command_says_what_it_did_and_what_is_left(loom, tmp_path):
    (folder := tmp_path / "src").mkdir()
    done = loom("connect", "codex", cwd=folder)
    assert done.stdout == b"created\t.codex/hooks.json\ncreated\t.agents/skills/loom/SKILL.md\n"
    assert b"/hooks" in done.stderr
    assert b'--check "make test"' in done.stderr
    assert b'secrets = "refuse"' in done.stderr
    assert os.listdir(folder) == []
    assert "Disconnected" in loom.at_terminal("connect", "codex", "--remove", cwd=folder).finish().text
    for arguments in (["vim"], ["claude", "--check", " "], ["claude", "--remove", "--mcp"]):
        loom("connect", *arguments, cwd=folder, status=2)


def test_it_needs_a_notebook_on_disk(tmp_path):
    for notebook in (Notebook.in_memory(), Notebook.open(tmp_path)):
        with pytest.raises(NotFoundError, match="init"):
            notebook.connect("claude")


def test_a_skill_that_two_hosts_share_through_a_link_stays_for_the_other(disk, tmp_path):
    put(tmp_path / ".agents/skills/own/SKILL.md", b"Mine.")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/skills").symlink_to("../.agents/skills")
    for host in ("claude", "codex"):
        disk.connect(host)
    for host, stays in (("claude", True), ("codex", False)):
        disk.connect(host, remove=True)
        assert (tmp_path / ".agents/skills/loom/SKILL.md").exists() == stays


def test_it_names_the_files_that_would_not_reach_a_teammate(disk, tmp_path):
    git(tmp_path, "init")
    put(tmp_path / ".gitignore", b".claude/\n")
    assert "git ignores .claude/settings.json, .claude/skills/" in disk.connect("claude").next_steps[-1]
    assert disk.connect("codex").next_steps[-1].startswith("Commit these files")
