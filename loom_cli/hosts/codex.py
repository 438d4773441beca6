"""Codex."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence

from loom_cli.hosts.host import PLAIN_ENDING, Event, Host, Json, folder_in, text_at


class Codex(Host):
    name = "codex"
    title = "Codex"
    hooks_file = ".codex/hooks.json"
    mcp_file = ".codex/config.toml"
    servers_key = "mcp_servers"
    own_folder = ".codex"
    rules_file = "rules/loom.rules"
    hook_ending = PLAIN_ENDING  # Hooks run in the user's own shell, which may be fish.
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
    has_sandbox = True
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
            from loom_cli.hosts.patches import read_patch

            read_patch(text_at(payload.get("tool_input"), "command"), event)

    def read_ending(self, payload: Json, event: Event) -> None:
        """Codex sends the output but no exit status."""
        event.output = text_at(payload, "tool_response")
        if not isinstance(payload.get("tool_response"), str):
            event.lacks_ending()

    def rules_text(self, loom: list[str], commands: Sequence[str], tools: Sequence[str]) -> str:
        """The tools need no rule: Codex asks only before those that can destroy something."""
        pattern = json.dumps([*loom, commands], ensure_ascii=False)
        return (
            "# Codex runs these unasked and outside its sandbox, which may not let them write the notebook.\n"
            f'prefix_rule(pattern = {pattern}, decision = "allow")\n'
        )
