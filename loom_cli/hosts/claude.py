"""Claude Code."""

from __future__ import annotations

import re

from loom_cli.hosts.host import Event, Host, Place, changed_lines, number_at, text_at, value_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.hosts.host import Json


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    hooks_file = ".claude/settings.json"
    mcp_file = ".mcp.json"
    skills_folder = ".claude/skills"
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PostToolUse": "tool",
        "PostToolUseFailure": "tool",
        "Stop": "reply",
        "SubagentStop": "reply",
        "SessionEnd": "end",
    }
    shell_tools = ("Bash",)
    read_tools = ("Read",)
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    trust = "Start Claude Code in this folder and trust it. Allow `loom` commands when it asks."

    def kind_of(self, payload: Json) -> str:
        # A subagent without a type writes the summary for a compaction, which may name any note.
        if payload.get("hook_event_name") == "SubagentStop" and payload.get("agent_type") == "":
            return ""
        # The host itself says that a background task has ended, in the form of a prompt.
        if text_at(payload, "prompt").startswith("<task-notification>"):
            return ""
        return super().kind_of(payload)

    def places_read(self, payload: Json) -> list[Place]:
        """The result tells best, since a long file is cut short unasked."""
        file = value_at(payload, "tool_response", "file")
        first, count = number_at(file, "startLine"), number_at(file, "numLines")
        return [(first, first + count - 1)] if first and count else super().places_read(payload)

    def places_edited(self, payload: Json) -> list[Place]:
        hunks = value_at(payload, "tool_response", "structuredPatch")
        places: list[Place] = []
        for hunk in hunks if isinstance(hunks, list) and payload.get("tool_name") != "Write" else ():
            first, lines = number_at(hunk, "newStart"), value_at(hunk, "lines")
            if first:
                changed = changed_lines(first, list(map(str, lines))) if isinstance(lines, list) else []
                places += changed or [(first, first + (number_at(hunk, "newLines") or 1) - 1)]
        return places or super().places_edited(payload)

    def read_ending(self, payload: Json, event: Event) -> None:
        if payload["hook_event_name"] == "PostToolUseFailure":
            event.output = text_at(payload, "error")
            status = None if payload.get("is_interrupt") else re.match(r"Exit code (\d{1,3})", event.output)
            event.status, event.is_finished = int(status[1]) if status else None, bool(status)
            return
        response = response if isinstance(response := payload.get("tool_response"), dict) else {}
        event.output = text_at(response, "stdout")
        event.is_finished = not (response.get("interrupted") or response.get("backgroundTaskId"))
        # Status 1 from grep or diff arrives as a success, with a word on what it means.
        event.status = 1 if response.get("returnCodeInterpretation") else 0
