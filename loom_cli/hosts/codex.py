"""Codex."""

from __future__ import annotations

import re

from loom_cli.hosts.host import Event, Host, Place, text_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.hosts.host import Json


class Codex(Host):
    name = "codex"
    title = "Codex"
    hooks_file = ".codex/hooks.json"
    mcp_file = ".codex/config.toml"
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
    tells_status = False

    def read_tool(self, payload: Json, event: Event) -> None:
        super().read_tool(payload, event)
        if payload.get("tool_name") in self.edit_tools:
            patch = text_at(payload.get("tool_input"), "command")
            _, *parts = re.split(r"(?m)^\*\*\* (?:\w+ File|Move to): (.*\S)", patch)
            event.edited = tuple(parts[::2])
            event.places = dict(zip(parts[::2], map(_texts_left, parts[1::2]), strict=True))

    def read_ending(self, payload: Json, event: Event) -> None:
        """Only the output arrives, so a failure looks like a success."""
        event.output = text_at(payload, "tool_response")


def _texts_left(patch: str) -> list[Place]:
    """What each hunk leaves in the file. Its patches have no line numbers."""
    hunks = (hunk.split("\n") for hunk in re.split(r"(?m)^@@.*", patch))
    return ["\n".join(line[1:] for line in hunk if line.startswith((" ", "+"))) for hunk in hunks]
