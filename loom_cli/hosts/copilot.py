"""GitHub Copilot CLI. Hooks that are named as Claude Code names them get payloads much like Claude Code's."""

from __future__ import annotations

import os
import re

from loom_cli.hosts.host import Event, Host, Json, Place, folder_in, text_at, value_at

# The last line of a command's result.
_ENDED = r"<shellId: ([^\s>]+) completed with exit code (-?\d{1,10})>\s*\Z"
_STILL_RUNNING = r"<command (?:started in background )?with shellId: ([^\s>]+)[^\n]*\s*\Z"
_SAVED = r"Output too large[^\n]*? Saved to: ([^\n]+)"
_OWN_KEYS = ("tool_result", "initial_prompt", "parent_agent_id", "hookName")


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    hooks_file = ".github/hooks/loom.json"
    mcp_file = ".github/mcp.json"
    own_folder = None
    signs = (".github/copilot-instructions.md", ".github/instructions", ".github/hooks", ".copilot")
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PostToolUse": "tool",
        "Stop": "reply",
        "SubagentStop": "reply",
        "PreCompact": "compaction",
        "SessionEnd": "end",
    }
    permission_event = "PermissionRequest"
    shell_tools = ("Bash",)
    read_tools = ("Read",)
    edit_tools = ("Edit", "Write")
    trust = "Start Copilot CLI in this project and trust it."
    user_trust = "Start Copilot CLI again."
    hook_group_key = None
    required_settings = {"version": 1}
    id_keys = ("parent_agent_id", "session_id", "sessionId")
    runs_hooks_of = "claude"
    loads_itself = (
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        ".github/copilot-instructions.md",
        ".github/instructions",
        ".claude/rules",
    )
    project_variable = "COPILOT_PROJECT_DIR"
    id_variables = ("COPILOT_AGENT_SESSION_ID",)
    marker_variable = "COPILOT_CLI"

    def user_files(self) -> tuple[str, str, str]:
        folder, join = folder_in("COPILOT_HOME") or os.path.expanduser("~/.copilot"), os.path.join
        *_, skills = super().user_files()
        return join(folder, "hooks", "loom.json"), join(folder, "mcp-config.json"), skills

    def recognises(self, payload: Json) -> bool:
        # Only its hooks get the project's folder, so a host that its agent started is not taken for it.
        if (
            self.project_folder()
            or payload.get("source") == "new"
            or any(key in payload for key in _OWN_KEYS)
        ):
            return True
        is_prompt = self.event_name(payload) == "UserPromptSubmit"
        return is_prompt and "timestamp" in payload and "transcript_path" not in payload

    def is_present_without_id(self) -> bool:
        """A subagent's shell has an id that no event names."""
        return self.is_present()

    def event_name(self, payload: Json) -> str:
        is_request = payload.get("hookName") == "permissionRequest"
        return "PermissionRequest" if is_request else super().event_name(payload)

    def knows(self, event_name: str) -> bool:
        # This comes through Claude Code's hooks, for a tool that could not run.
        return super().knows(event_name) or event_name == "PostToolUseFailure"

    def read(self, payload: Json) -> Event:
        event = super().read(payload)
        tool = text_at(payload, "toolName", "tool_name")
        if event.kind == "start" and event.text == "resume":
            event.text = "clear"  # It does not save the start hook's answer, so the opening is due again.
        elif event.kind == "permission":
            event.is_powershell = tool == "powershell"
            if tool in ("bash", "powershell"):
                event.command = text_at(payload.get("toolInput"), "command")
            else:
                event.text = tool
        elif event.kind == "tool" and tool in ("read_bash", "read_powershell"):
            self.read_ending(payload, event)
            event.kind = "task" if event.is_finished else ""
            event.task_ids = (f"shell-{text_at(payload.get('tool_input'), 'shellId')}",)
        return event

    def read_tool(self, payload: Json, event: Event) -> None:
        given = payload.get("tool_input")
        patch = given if isinstance(given, str) else text_at(given, "input", "patch")
        if patch.startswith("*** Begin Patch"):
            from loom_cli.hosts.patches import read_patch

            read_patch(patch, event)
        else:
            super().read_tool(payload, event)

    def places_read(self, payload: Json) -> list[Place]:
        lines = value_at(payload, "tool_input", "view_range")
        if not (isinstance(lines, list) and len(lines) == 2):
            return []
        return super().places_read({"tool_input": {"start_line": lines[0], "end_line": lines[1]}})

    def read_ending(self, payload: Json, event: Event) -> None:
        result = text_at(payload.get("tool_result"), "text_result_for_llm")
        if not result:
            event.lacks_ending()
            return
        head, line_break, last_line = result.rstrip().rpartition("\n")
        ended, running = re.search(_ENDED, last_line[-300:]), re.match(_STILL_RUNNING, last_line)
        event.output = head + line_break + last_line.rpartition("<shellId: ")[0] if ended else result
        event.status, event.is_finished = int(ended[2]) if ended else None, bool(ended)
        event.task_ids = (f"shell-{running[1]}",) if running else ()
        event.reused_id = (
            f"shell-{found[1]}" if (found := ended or running) else ""
        )  # The agent may choose it.
        if saved := re.match(_SAVED, result[:1000]):
            event.output_file, event.has_end = saved[1].strip(), False

    def answer(self, payload: Json, context: str) -> Json:
        # VS Code's agent runs the same hooks, and takes Claude Code's form of answer.
        return {"additionalContext": context, **super().answer(payload, context)}

    def approval(self) -> Json:
        return {"behavior": "allow"}

    def server_tool(self, name: str) -> str:
        return f"loom/{name}"

    def hook_entry(self, event: str, command: str) -> Json:
        return {"type": "command", "command": command, "timeoutSec": self.timeout(event)}

    def server_entry(self, arguments: list[str]) -> Json:
        return {"type": "local", **super().server_entry(arguments), "tools": ["*"]}
