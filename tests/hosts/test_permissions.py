"""`connect --allow`. That each host obeys these rules is shown in real_defaults.py."""

import json
import tomllib

import pytest
from support import tracked_files

from loom_cli import InvalidInputError, Notebook, make_tools
from loom_cli.hosts import NAMES

COMMANDS = ["search", "read", "write", "mark"]


def claudes_rules(project):
    return json.loads((project / ".claude/settings.json").read_text()).get("permissions", {}).get("allow", [])


def set_claudes_rules(project, rules):
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": rules}}, indent=2))


def test_only_four_commands_are_allowed_and_only_when_asked(disk, tmp_path):
    assert (disk.connect("claude").still_asking, claudes_rules(tmp_path)) == (["claude"], [])
    assert disk.connect("claude", allow=True).still_asking == []
    assert claudes_rules(tmp_path) == [
        f"{shell}(loom {command} *)" for shell in ("Bash", "PowerShell") for command in COMMANDS
    ]
    again = disk.connect("claude")
    assert (again.files, again.still_asking) == ([], [])


@pytest.mark.parametrize("command", COMMANDS)
def test_none_of_them_has_a_force(loom, command):
    assert b"--force" not in loom(command, "--help").stdout


def test_of_the_servers_tools_none_that_can_destroy_is_allowed(disk, tmp_path):
    disk.connect("claude", mcp=True, allow=True)
    allowed = {rule.removeprefix("mcp__loom__") for rule in claudes_rules(tmp_path) if "mcp" in rule}
    harmless = {tool.name for tool in make_tools(disk) if not tool.destructive} | {"get_context"}
    assert {"search_notes", "read_note", "write_note", "mark_note"} <= allowed <= harmless


@pytest.mark.parametrize("name", NAMES)
def test_removing_takes_it_back_also_in_a_clone_that_did_not_add_it(disk, tmp_path, name):
    before = tracked_files(tmp_path)
    disk.connect(name, mcp=True, allow=True)
    assert disk.connect(name, mcp=True, allow=True).files == []
    for memory in (tmp_path / "notebook/.loom/local").glob("connect-*"):
        memory.unlink()
    disk.connect(name, remove=True)
    assert tracked_files(tmp_path) == before


@pytest.mark.parametrize(
    "rules",
    [
        ["Bash(make *)", "Bash(loom read *)", "Bash(loom sync *)", "mcp__loom__read_note"],
        [f"Bash(loom {command} *)" for command in COMMANDS],
    ],
)
@pytest.mark.parametrize("steps", [[], [False], [True], [False, True, True]])
def test_the_users_own_rules_stay_whichever_clone_disconnects(disk, tmp_path, rules, steps):
    set_claudes_rules(tmp_path, rules)
    before = tracked_files(tmp_path)
    for allow in steps:
        disk.connect("claude", allow=allow, mcp=True)
    assert len(claudes_rules(tmp_path)) == len(rules) + (15 if True in steps else 0)
    for memory in (tmp_path / "notebook/.loom/local").glob("connect-*"):
        memory.unlink()
    disk.connect("claude", remove=True)
    assert tracked_files(tmp_path) == before


def test_what_is_left_of_a_grant_is_taken_back(disk, tmp_path):
    for host in ("claude", "codex"):
        disk.connect(host, allow=True)
    (tmp_path / ".codex/hooks.json").unlink()
    left = [rule for rule in claudes_rules(tmp_path) if "write" not in rule]
    (tmp_path / ".claude/settings.json").write_text(json.dumps({"permissions": {"allow": left}}))
    assert disk.connect(remove=True).hosts == ["claude", "codex"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notebook"]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_grant_for_other_options_is_no_grant(disk, host):
    disk.acting_as(user="ann").connect(host, allow=True)
    assert disk.connect(host).still_asking == [host]


def test_rules_name_the_notebook_as_the_agent_is_taught_to(tmp_path):
    notebook = Notebook.init(tmp_path / "team notes")
    (tmp_path / ".git").mkdir()
    for host in ("claude", "codex"):
        notebook.acting_as(user="ann").connect(host, allow=True)
        notebook.connect(host, allow=True)
    assert claudes_rules(tmp_path)[0] == "Bash(loom --root 'team notes' search *)"
    assert len(claudes_rules(tmp_path)) == 8
    rules = (tmp_path / ".codex/rules/loom.rules").read_text()
    assert json.dumps(["loom", "--root", "team notes", COMMANDS]) in rules


def test_a_broken_file_of_servers_is_not_in_the_way(disk, tmp_path):
    (tmp_path / ".mcp.json").write_text("{")
    disk.connect("claude", allow=True)
    assert len(claudes_rules(tmp_path)) == 8


def test_a_name_that_would_widen_a_rule_is_refused(disk, tmp_path):
    with pytest.raises(InvalidInputError, match="cannot name"):
        disk.acting_as(user="*").connect("claude", allow=True)
    assert not (tmp_path / ".claude").exists()


def test_gemini_is_allowed_only_in_the_users_own_settings(disk, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home := tmp_path / "home"))
    assert any(
        "no permissions from a project" in one for one in disk.connect("gemini", allow=True).next_steps
    )
    assert list(json.loads((tmp_path / ".gemini/settings.json").read_text())) == ["hooks"]
    disk.connect("gemini", allow=True, global_=True)
    shell, _ = tomllib.loads((policy := home / ".gemini/policies/loom.toml").read_text())["rule"]
    assert shell["commandPrefix"] == [f"loom {command}" for command in COMMANDS]
    assert not any("permissions" in step for step in disk.connect("gemini").next_steps)
    disk.connect("gemini", remove=True, global_=True)
    assert not policy.exists()


def copilot_may(notebook, command, tool="bash"):
    event = {
        "hookName": "permissionRequest",
        "sessionId": "s",
        "toolName": tool,
        "toolInput": {"command": command},
    }
    answer = notebook.hook(event, host="copilot")
    assert answer in (None, {"behavior": "allow"})
    return answer is not None


@pytest.mark.parametrize(
    "command",
    [
        'loom search "why; and (when)?" --boost-relevance',
        "loom read 'guides/setup#Ports' --lines 3-9 2>&1",
        "loom write 'Costs $5' --body 'Two\nlines, with `code`.' --about src/pay.py:40-62",
        'loom mark café wrong --why "It isn\'t so."',
    ],
)
def test_copilots_hook_approves_a_plain_command(disk, command):
    assert copilot_may(disk, command)


@pytest.mark.parametrize(
    "command",
    [
        "loom run -- make",
        "loom sync",
        "loom review --accept --all",
        "loom update a --force",
        "loom reader x",
        "./loom read a",
        "PATH=. loom read a",
        *(f"loom read a{joint}touch b" for joint in (";", " && ", " | ", " & ", "\n", "\r", " > ", " < ")),
        *(f"loom read {word}" for word in ("$(ls)", '"$(ls)"', "`ls`", '"`ls`"', "<(ls)", "$X", "*", "(ls)")),
        "loom read a #'\ntouch b #'",
        "loom read \\'; touch b; \\'",
        'loom read "a\\" "; touch b; "\\" "',
        "loom search --% 'a\ntouch b #'",
        "loom read 'open",
    ],
)
@pytest.mark.parametrize("tool", ["bash", "powershell"])
def test_copilots_hook_leaves_all_else_to_the_user(disk, command, tool):
    assert not copilot_may(disk, command, tool)


def test_copilots_hook_knows_powershells_quotes_and_the_servers_tools(disk):
    line = "loom read 'a\u2019; touch b; \u2018c'"
    assert (copilot_may(disk, line), copilot_may(disk, line, "powershell")) == (True, False)
    assert [copilot_may(disk, "", tool) for tool in ("loom/read_note", "loom/archive_note", "edit")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(("answer", "count"), [("y", 8), ("", 0)])
def test_a_terminal_is_asked(loom, tmp_path, answer, count):
    terminal = loom.at_terminal("connect", "claude", cwd=tmp_path)
    terminal.wait_for("without asking? [y/N]")
    terminal.type(f"{answer}\n")
    terminal.finish()
    assert len(claudes_rules(tmp_path)) == count


def test_a_pipe_is_told_of_the_option(loom, tmp_path):
    assert b"connect with --allow" in loom("connect", "claude", cwd=tmp_path).stderr
    assert b"sandbox" in loom("connect", "codex", cwd=tmp_path).stderr
    assert b"--allow" not in loom("connect", "codex", "--allow", cwd=tmp_path).stderr
    loom("connect", "claude", "--remove", "--allow", cwd=tmp_path, status=2)
