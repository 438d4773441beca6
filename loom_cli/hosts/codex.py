"""Codex."""

from __future__ import annotations

import os
import re

from loom_cli.hosts.host import Event, Host, Json, Place, folder_in, text_at


class Codex(Host):
    name = "codex"
    title = "Codex"
    hooks_file = ".codex/hooks.json"
    mcp_file = ".codex/config.toml"
    servers_key = "mcp_servers"
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PostToolUse": "tool",
        "Stop": "reply",
        "SubagentStop": "reply",
        "SessionEnd": "end",
    }
    shell_tools = ("Bash",)
    edit_tools = ("apply_patch",)
    trust = "Start Codex in this folder, trust it, and approve loom's hooks in /hooks. Until then none runs."
    user_trust = "Start Codex again, and approve loom's hooks in /hooks. Until then none runs."
    loads_itself = ("AGENTS.md", ".codex/AGENTS.md")
    tells_status = False
    # A subagent has a thread id of its own, and its parent's session id.
    id_variables = ("CODEX_SESSION_ID", "CODEX_THREAD_ID")
    call_id_keys = ("sessionId", "threadId")

    def user_files(self) -> tuple[str, str, str]:
        folder = folder_in("CODEX_HOME") or os.path.expanduser("~/.codex")
        *_, skills = super().user_files()
        return os.path.join(folder, "hooks.json"), os.path.join(folder, "config.toml"), skills

    def recognises(self, payload: Json) -> bool:
        return "turn_id" in payload

    def read_tool(self, payload: Json, event: Event) -> None:
        super().read_tool(payload, event)
        if payload.get("tool_name") in self.edit_tools:
            patch = text_at(payload.get("tool_input"), "command")
            _, *parts = re.split(r"(?m)^\*\*\* (?:\w+ File|Move to): (.*\S)", patch)
            paths, patches = parts[::2], parts[1::2]
            event.edited = tuple(paths)
            event.places = dict(zip(paths, map(_new_texts, patches), strict=True))

    def read_ending(self, payload: Json, event: Event) -> None:
        """Codex sends the output but no exit status."""
        event.output = text_at(payload, "tool_response")
        if not isinstance(payload.get("tool_response"), str):
            event.lacks_ending()


def _new_texts(patch: str) -> list[Place]:
    """The text that each hunk leaves in the file. Codex's patches have no line numbers."""
    hunks = (hunk.split("\n") for hunk in re.split(r"(?m)^@@.*", patch))
    return ["\n".join(line[1:] for line in hunk if line.startswith((" ", "+"))) for hunk in hunks]
