"""OpenCode. It has no hooks, so a plugin (opencode_plugin.js) makes events for `loom hook`."""

from __future__ import annotations

import os

from loom_cli.hosts.host import Event, Host, Json, Place, folder_in, number_at, text_at, value_at


class Opencode(Host):
    name = "opencode"
    title = "OpenCode"
    hooks_file = ".opencode/plugins/loom.js"
    plugin = "opencode_plugin.js"
    mcp_file = "opencode.json"
    servers_key = "mcp"
    arguments_key = "command"
    own_folder = ".opencode"
    signs = ("opencode.json", "opencode.jsonc", ".config/opencode")
    events = {
        "session.created": "start",
        "chat.message": "prompt",
        "tool.execute.after": "tool",
        "text.complete": "reply",
        "session.compacted": "compaction",
        "dispose": "end",
    }
    shell_tools = ("bash",)
    read_tools = ("read",)
    edit_tools = ("edit", "write")
    trust = "Start OpenCode in this project."
    user_trust = "Start OpenCode again."
    # It takes CLAUDE.md too, but only where there is no AGENTS.md.
    loads_itself = ("AGENTS.md", ".config/opencode/AGENTS.md")
    id_variables = ("OPENCODE_SESSION_ID",)  # The plugin sets it.
    marker_variable = "OPENCODE"
    hook_ending = ""  # The plugin takes no notice of a failure.

    def user_files(self) -> tuple[str, str, str]:
        folder = os.path.join(folder_in("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")
        *_, skills = super().user_files()
        return os.path.join(folder, "plugins", "loom.js"), os.path.join(folder, "opencode.json"), skills

    def recognises(self, payload: Json) -> bool:
        return self.knows(self.event_name(payload))

    def read_tool(self, payload: Json, event: Event) -> None:
        if patch := text_at(payload.get("tool_input"), "patchText"):
            from loom_cli.hosts.patches import read_patch

            read_patch(patch, event)
        else:
            super().read_tool(payload, event)
        if folder := text_at(payload.get("tool_input"), "workdir"):
            event.folder = os.path.join(event.folder, folder)

    def places_read(self, payload: Json) -> list[Place]:
        """Prefer the result to the request, because the tool cuts a long file short by itself."""
        shown = value_at(payload, "tool_response", "metadata", "display")
        first, last = number_at(shown, "lineStart"), number_at(shown, "lineEnd")
        return [(first, last)] if first and last else super().places_read(payload)

    def read_ending(self, payload: Json, event: Event) -> None:
        facts = value_at(payload, "tool_response", "metadata")
        if not isinstance(facts, dict) or "exit" not in facts:
            event.lacks_ending()
            return
        event.output = text_at(payload.get("tool_response"), "output")
        event.status = number_at(facts, "exit")  # It is null after a timeout.
        event.is_finished = event.status is not None

    def server_entry(self, arguments: list[str]) -> Json:
        return {"type": "local", "command": ["loom", *arguments]}
