"""The user has changed the command that `connect` installed."""

import json
import tomllib

import pytest
from support import git

from loom_cli import Notebook
from loom_cli.hosts import NAMES, host_named

ENDING = host_named("claude").hook_ending


def change(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, json.dumps(new)[1:-1]))


def commands(file):
    entries = [entry for listed in json.loads(file.read_text())["hooks"].values() for entry in listed]
    return [hook["command"] for entry in entries for hook in entry.get("hooks", [entry])]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("program", "ending"),
    [
        ("uv run loom", ENDING),
        ("uv run loom", ""),
        ("/opt/tools/bin/loom", ENDING),
        ('"$HOME/my tools/loom"', " 2>>hooks.log"),
        ("uvx loom-cli@1.1", ENDING),
        ("python3 -m loom_cli", ENDING),
        ("LOOM_HOOK_SECONDS=4 loom --author bot", ENDING),
        ("sh -c 'cd app && poetry run loom", "'"),
    ],
)
def test_connect_doctor_and_remove_know_it(disk, tmp_path, name, program, ending):
    disk.connect(name)
    file = tmp_path / host_named(name).hooks_file
    change(
        file,
        f"loom hook --host {name}{host_named(name).hook_ending}",
        f"{program} hook --host {name}{ending}",
    )
    assert disk.connect(name).files == []
    assert [state.host for state in disk.doctor().hosts] == [name]
    disk.connect(name, remove=True)
    assert not file.exists()


def test_new_options_and_missing_hooks_keep_the_users_program(disk, tmp_path):
    disk.connect("claude")
    file = tmp_path / ".claude/settings.json"
    change(file, "loom hook", "uv run loom hook")
    settings = json.loads(file.read_text())
    del settings["hooks"]["Stop"]
    file.write_text(json.dumps(settings))
    steps = disk.acting_as(user="ann").connect("claude").next_steps
    assert commands(file) == [f"uv run loom hook --host claude --user ann{ENDING}"] * 7
    assert not any("PATH" in step or "virtual environment" in step for step in steps)


@pytest.mark.parametrize("path", ['"$CLAUDE_PROJECT_DIR/notes"', "$(git rev-parse --show-toplevel)/notes"])
def test_a_root_that_the_shell_computes_stays(tmp_path, path):
    git(tmp_path, "init")
    notebook = Notebook.init(tmp_path / "notes")
    notebook.connect("claude")
    change(tmp_path / ".claude/settings.json", "--root notes", f"--root {path}")
    assert notebook.connect("claude").files == []
    assert [state.host for state in notebook.doctor().hosts] == ["claude"]


@pytest.mark.parametrize("command", ["heirloom hook --host claude", "loom hook", "loom list --host claude"])
def test_other_commands_are_the_users(disk, tmp_path, command):
    file = tmp_path / ".claude/settings.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}))
    disk.connect("claude")
    disk.connect("claude", remove=True)
    assert commands(file) == [command]


@pytest.mark.parametrize(("name", "parse"), [("claude", json.loads), ("codex", tomllib.loads)])
def test_a_server_that_another_program_starts_is_known_too(disk, tmp_path, name, parse):
    host = host_named(name)
    disk.connect(name, mcp=True)
    file = tmp_path / host.mcp_file
    text = file.read_text().replace('command": "loom', 'command": "uv').replace('= "loom"', '= "uv"')
    file.write_text(text.replace('"mcp",', '"run", "loom", "mcp",'))
    assert disk.connect(name, mcp=True).files == []
    disk.connect(name, mcp=True, author="bot")
    server = parse(file.read_text())[host.servers_key]["loom"]
    assert [server["command"], *server["args"][:3]] == ["uv", "run", "loom", "mcp"]
    assert "bot" in server["args"]
    disk.connect(name, remove=True)
    assert not file.exists()


def test_doctor_names_the_path_as_a_cause_of_silence(disk):
    disk.connect("claude")
    (problem,) = disk.doctor()
    assert "never fired" in problem.message
    assert "PATH" in problem.message
