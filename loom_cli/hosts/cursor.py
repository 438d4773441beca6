"""Cursor, as its documentation describes it."""

from __future__ import annotations

import json

from loom_cli.hosts.claude import Claude
from loom_cli.hosts.host import PLAIN_ENDING, Event, Host, Json, text_at


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    aliases = ("cursor-agent",)
    hooks_file = ".cursor/hooks.json"
    mcp_file = ".cursor/mcp.json"
    own_folder = ".cursor"
    signs = (".cursorrules",)
    hook_ending = PLAIN_ENDING  # Hooks may run in the user's own shell, and that may be fish.
    events = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "postToolUse": "tool",
        "postToolUseFailure": "tool",
        "afterAgentResponse": "reply",
        "preCompact": "compaction",
        "sessionEnd": "end",
    }
    shell_tools = ("Shell", "Bash")
    read_tools = ("Read",)
    edit_tools = ("Write", "Edit", "StrReplace")
    trust = "Open this folder in Cursor as a trusted workspace, and start a new chat."
    user_trust = "Start a new chat in Cursor."
    hook_group_key = None
    required_settings = {"version": 1}
    id_keys = ("conversation_id", "session_id")
    reply_keys = ("last_assistant_message", "text")
    runs_hooks_of = "claude"
    loads_itself = ("AGENTS.md", ".cursor/rules")
    project_variable = "CURSOR_PROJECT_DIR"
    id_variables = ("CURSOR_CONVERSATION_ID",)
    marker_variable = "CURSOR_AGENT"

    def recognises(self, payload: Json) -> bool:
        return "cursor_version" in payload or "conversation_id" in payload

    def read(self, payload: Json) -> Event:
        event = super().read(payload)
        roots = payload.get("workspace_roots")
        if not event.folder and isinstance(roots, list):
            event.folder = next((root for root in roots if isinstance(root, str)), "")
        event.takes_context = not _has_failed(payload)
        return event

    def knows(self, event_name: str) -> bool:
        return event_name in self.events or event_name in Claude.events

    def kind_of(self, payload: Json) -> str:
        return super().kind_of(payload) or Claude().kind_of(payload)

    def read_ending(self, payload: Json, event: Event) -> None:
        result = payload.get("tool_output")
        try:
            result = json.loads(result) if isinstance(result, str) else result
        except ValueError:
            result = None
        event.output = text_at(result, "stdout", "output") or text_at(payload, "error_message")
        if isinstance(result, dict) and type(result.get("exitCode")) is int:
            event.status = result["exitCode"]
        elif _has_failed(payload):
            # The other types of failure are a timeout and a refusal, in which the command did not finish.
            event.is_finished = payload.get("failure_type") == "error" and not payload.get("is_interrupt")
            event.status = 1
        elif not event.output:
            event.lacks_ending()

    def answer(self, payload: Json, context: str) -> Json:
        goes_on = {"continue": True} if self.kind_of(payload) == "prompt" else {}
        return {**goes_on, "additional_context": context}

    def advice_on_approvals(self) -> str | None:
        return (
            "If Cursor asks before loom's search, read, write and mark, add those to its command allowlist."
        )

    def hook_entry(self, event: str, command: str) -> Json:
        return {"command": command, "timeout": self.timeout(event)}

    def server_entry(self, arguments: list[str]) -> Json:
        return {"type": "stdio", **super().server_entry(arguments)}


def _has_failed(payload: Json) -> bool:
    return text_at(payload, "hook_event_name").endswith("ToolUseFailure")
