"""Claude Code."""

from __future__ import annotations

import os
import re

from loom_cli.hosts.host import (
    Event,
    Host,
    Json,
    Place,
    changed_lines,
    folder_in,
    number_at,
    text_at,
    value_at,
)

_FIELD = r"(?s)<(task-id|tool-use-id|output-file|status|summary)>(.*?)</\1>"
_RESULT_KEYS = {"stdout", "stderr", "interrupted", "backgroundTaskId"}
_NOTIFICATION_CHARS = 10_000
# An event holds no more than this of a command's output, and drops the end.
_OUTPUT_CHARS = 30_000


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    hooks_file = ".claude/settings.json"
    mcp_file = ".mcp.json"
    skills_folder = ".claude/skills"
    own_folder = ".claude"
    signs = ("CLAUDE.md",)
    looks_upward = False
    rules_keys = ("permissions", "allow")
    rule_forms = ("Bash({} *)", "PowerShell({} *)")
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PostToolUse": "tool",
        "PostToolUseFailure": "tool",
        "Stop": "reply",
        "SubagentStop": "reply",
        "SessionEnd": "end",
    }
    shell_tools = ("Bash", "PowerShell")
    has_powershell = False  # On Windows, too, its Bash tool runs bash.
    read_tools = ("Read",)
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    old_matchers = ("Bash|Read|Edit|MultiEdit|Write|NotebookEdit",)
    trust = "Start Claude Code at the top of the project, and trust it."
    server_trust = "Approve the MCP server when Claude Code asks."
    user_trust = "Start Claude Code again."
    loads_itself = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules")
    follows_imports = True
    project_variable = "CLAUDE_PROJECT_DIR"
    id_variables = ("CLAUDE_CODE_SESSION_ID",)

    def user_files(self) -> tuple[str, str, str]:
        named, home = folder_in("CLAUDE_CONFIG_DIR"), os.path.expanduser("~")
        folder = named or os.path.join(home, ".claude")
        servers = os.path.join(named or home, ".claude.json")
        return os.path.join(folder, "settings.json"), servers, os.path.join(folder, "skills")

    def kind_of(self, payload: Json) -> str:
        # A subagent without a type writes the summary for a compaction, which may name any note.
        if payload.get("hook_event_name") == "SubagentStop" and payload.get("agent_type") == "":
            return ""
        # Claude Code reports the end of a background task as if the user had sent a prompt.
        if text_at(payload, "prompt").lstrip().startswith("<task-notification>"):
            return "task"
        return super().kind_of(payload)

    def read(self, payload: Json) -> Event:
        event = super().read(payload)
        if event.kind == "task":
            # The first of each, since the command's description and a subagent's result come later.
            fields = dict(reversed(re.findall(_FIELD, event.text[:_NOTIFICATION_CHARS])))
            event.task_ids = tuple(fields[key] for key in ("task-id", "tool-use-id") if fields.get(key))
            event.output_file = fields.get("output-file", "")
            status = re.search(r"exit code (\d{1,3})\)?\s*$", fields.get("summary", ""))
            event.status = int(status[1]) if status else None
            event.is_finished = fields.get("status", "completed") in ("completed", "failed") and bool(status)
        return event

    def places_read(self, payload: Json) -> list[Place]:
        """Prefer the result to the request, because the tool cuts a long file short by itself."""
        file = value_at(payload, "tool_response", "file")
        first, count = number_at(file, "startLine"), number_at(file, "numLines")
        return [(first, first + count - 1)] if first and count else super().places_read(payload)

    def places_edited(self, payload: Json) -> list[Place]:
        hunks = value_at(payload, "tool_response", "structuredPatch")
        places: list[Place] = []
        if not isinstance(hunks, list) or payload.get("tool_name") == "Write":
            hunks = []
        for hunk in hunks:
            first, lines = number_at(hunk, "newStart"), value_at(hunk, "lines")
            if first:
                changed = changed_lines(first, list(map(str, lines))) if isinstance(lines, list) else []
                count = number_at(hunk, "newLines") or 1
                places += changed or [(first, first + count - 1)]
        return places or super().places_edited(payload)

    def read_ending(self, payload: Json, event: Event) -> None:
        if payload["hook_event_name"] == "PostToolUseFailure":
            event.output = text_at(payload, "error")
            status = None if payload.get("is_interrupt") else re.match(r"Exit code (\d{1,3})", event.output)
            event.status = int(status[1]) if status else None
            event.is_finished = status is not None
            return
        response = payload.get("tool_response")
        task = text_at(response, "backgroundTaskId")
        if not isinstance(response, dict) or (response and _RESULT_KEYS.isdisjoint(response)):
            event.lacks_ending()
            return
        event.output = "\n".join(filter(None, [text_at(response, "stdout"), text_at(response, "stderr")]))
        event.output_file = text_at(response, "persistedOutputPath")
        event.has_end = not event.output_file and len(event.output.encode(errors="replace")) < _OUTPUT_CHARS
        event.task_ids = tuple(filter(None, [task, text_at(payload, "tool_use_id")])) if task else ()
        event.is_finished = not (value_at(response, "interrupted") or task)
        # Status 1 from grep or diff arrives as a success, with an explanation under this key.
        event.status = 1 if value_at(response, "returnCodeInterpretation") else 0
