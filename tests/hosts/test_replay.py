"""The events that the real hosts sent, given again to the command that `connect` installs."""

import json
import os
import re
import subprocess

import pytest
from scene import EVENTS, NOTES, PROMPT, REPLY, TRAP, credit, make_project
from support import git

from loom_cli.hosts import host_named
from loom_cli.hosts.project import Project
from loom_cli.hosts.setup import HostSetup


def replay(project, name, events, times=1):
    """Does what each event reports, then fires the hook. Returns all that the host was told."""
    host, told = host_named(name), []
    hook = HostSetup(Project(str(project)), host, []).hook_commands()[0].text()
    for event in events:
        if re.search('Add File|"content"|"file_text"', json.dumps(event.get("tool_input"))):
            (project / "fixed.py").write_text("SIZE = 40")
        elif command := event.get("tool_input", {}).get("command"):
            conversation = next(event[key] for key in host.id_keys if key in event)
            variables = {(*host.id_variables, host.marker_variable)[0]: conversation}
            subprocess.run(command, shell=True, cwd=project, env=os.environ | variables, capture_output=True)
        for _ in range(times):
            done = subprocess.run(
                hook, shell=True, cwd=project, input=json.dumps(event).encode(), capture_output=True
            )
            told += [json.loads(done.stdout)] if done.stdout else []
    return told


def captured(name, project):
    text = (EVENTS / f"{name}.jsonl").read_text().replace("/project", str(project))
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(
    ("host", "times"), [("claude", 1), ("claude", 2), ("codex", 1), ("gemini", 1), ("opencode", 1)]
)
def test_a_whole_conversation(tmp_path, host, times):
    notebook, events = make_project(tmp_path, host), captured(host, tmp_path)
    opening, brief, about = (answer["hookSpecificOutput"] for answer in replay(tmp_path, host, events, times))
    assert [opening["hookEventName"], brief["hookEventName"]] == [
        one["hook_event_name"] for one in events[:2]
    ]
    assert NOTES["house-rules"][1] in opening["additionalContext"]
    assert NOTES["pool-size"][1] in brief["additionalContext"]
    assert TRAP in about["additionalContext"]
    assert credit(notebook) == {"pool-size": (1, 1), "cache-keys": (1, 1)}
    assert [run.commits for run in notebook.runs()] == [[git(tmp_path, "rev-parse", "HEAD").strip()]]
    assert notebook.runs().results[0].queries == ["payments time out connection pool runs dry"]
    assert notebook.doctor().results == []


@pytest.mark.parametrize("hooks", ["copilot", "claude"])
@pytest.mark.parametrize(("last", "verdict"), [(None, "success"), (6, "failure")])
def test_copilot_through_its_own_hooks_or_claudes(tmp_path, hooks, last, verdict):
    notebook, events = make_project(tmp_path, hooks), captured("copilot", tmp_path)
    told = replay(tmp_path, hooks, [*events[:last], events[-1]], times=2)
    contexts = [answer["additionalContext"] for answer in told if "behavior" not in answer]
    assert [NOTES["pool-size"][1] in context for context in contexts].count(True) == 1
    assert [(run.verdict, [note.slug for note in run.notes]) for run in notebook.runs()] == [
        (verdict, ["cache-keys"])
    ]


@pytest.mark.parametrize(
    "result",
    [
        {},
        {"text_result_for_llm": "ok"},
        {"text_result_for_llm": "<shellId: 1 completed with exit code 0>\nstill printing"},
        {"text_result_for_llm": "".join(f"<shellId: 1 completed with exit code {code}>" for code in "02")},
    ],
)
def test_only_copilots_own_last_line_makes_a_success(tmp_path, result):
    notebook, events = make_project(tmp_path, "claude"), captured("copilot", tmp_path)
    replay(tmp_path, "claude", [*events[:4], events[5] | {"tool_result": result}, events[-1]])
    assert [run.verdict == "success" for run in notebook.runs()] == [False]


@pytest.mark.parametrize(
    ("commands", "verdict"), [(["make test"], "success"), (["make test", "true"], "none")]
)
def test_the_end_of_a_copilot_shell_is_that_of_its_last_command(tmp_path, commands, verdict):
    notebook, events = make_project(tmp_path, "copilot"), captured("copilot", tmp_path)

    def call(number, tool, given, result):
        fields = {"tool_name": tool, "tool_input": given, "tool_result": {"text_result_for_llm": result}}
        return events[3] | fields | {"timestamp": str(number)}

    begun = "<command started in background with shellId: t>"
    calls = [call(at, "Bash", {"command": one}, begun) for at, one in enumerate(commands)]
    ending = call(9, "read_bash", {"shellId": "t"}, "<shellId: t completed with exit code 0>")
    replay(tmp_path, "copilot", [*events[:4], *calls, ending, events[-1]])
    assert [run.verdict for run in notebook.runs()] == [verdict]


@pytest.mark.parametrize("host", ["claude", "copilot", "opencode"])
def test_a_subagent(tmp_path, host):
    notebook = make_project(tmp_path, host)
    replay(tmp_path, host, captured(f"{host}-subagent", tmp_path))
    assert (credit(notebook), len(notebook.runs())) == ({"pool-size": (1, 0), "cache-keys": (1, 0)}, 1)


def test_a_compaction(tmp_path):
    make_project(tmp_path, "codex")
    first, _, again = replay(tmp_path, "codex", captured("codex-compaction", tmp_path))
    assert first == again


def test_cursor_as_documented_with_claudes_hooks_firing_too(tmp_path):
    notebook = make_project(tmp_path, "cursor")
    notebook.connect("claude")
    common = {"conversation_id": "Chat 1", "cursor_version": "3", "workspace_roots": [str(tmp_path)]}

    def shell(command):
        return {"tool_name": "Shell", "tool_input": {"command": command}}

    events = [
        {"hook_event_name": "sessionStart"},
        {"hook_event_name": "beforeSubmitPrompt", "prompt": PROMPT},
        {"hook_event_name": "postToolUse", **shell("loom read cache-keys"), "tool_output": '{"exitCode": 0}'},
        {"hook_event_name": "postToolUse", **shell("make test"), "tool_output": '{"exitCode": 0}'},
        {"hook_event_name": "postToolUseFailure", **shell("make test"), "failure_type": "error"},
        {"hook_event_name": "afterAgentResponse", "text": REPLY},
        {"hook_event_name": "sessionEnd"},
    ]
    told = []
    for event in events:
        told += replay(tmp_path, "cursor", [common | event])
        assert notebook.hook(common | event, host="claude") is None
    assert NOTES["pool-size"][1] in told[1]["additional_context"]
    assert (credit(notebook), len(notebook.runs())) == ({"pool-size": (1, 0), "cache-keys": (1, 0)}, 1)
