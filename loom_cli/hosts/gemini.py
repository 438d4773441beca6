"""Gemini CLI."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence

from loom_cli.hosts.host import Event, Host, Json, Place, changed_lines, folder_in, text_at, value_at

_ESCAPES = (
    "(Above, &lt; and &gt; stand for the less-than and greater-than signs. Type the signs themselves.)\n"
)


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    hooks_file = mcp_file = ".gemini/settings.json"
    own_folder = ".gemini"
    signs = ("GEMINI.md",)
    looks_upward = False
    events = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterTool": "tool",
        "AfterAgent": "reply",
        "PreCompress": "compaction",
        "SessionEnd": "end",
    }
    shell_tools = ("run_shell_command",)
    read_tools = ("read_file",)
    edit_tools = ("replace", "write_file")
    trust = "Start Gemini CLI at the top of the project, and trust it."
    user_trust = "Start Gemini CLI again."
    reply_keys = ("prompt_response",)
    loads_itself = ("GEMINI.md", ".gemini/GEMINI.md")
    follows_imports = True
    project_variable = "GEMINI_PROJECT_DIR"
    marker_variable = "GEMINI_CLI"

    def user_files(self) -> tuple[str, str, str]:
        home = folder_in("GEMINI_CLI_HOME")  # It stands for the home folder, and not for `.gemini`.
        return self._below(home) if home else super().user_files()

    def for_user(self) -> Host:
        """It loads no project's policies. Naming a command in `tools.allowed` would forbid all others."""
        host = super().for_user()
        host.rules_file = "policies/loom.toml"
        return host

    def rules_text(self, loom: list[str], commands: Sequence[str], tools: Sequence[str]) -> str:
        prefixes = [" ".join([*loom, command]) for command in commands]
        # With the lowest priority, any rule of the user's wins. Plan mode stays read-only.
        allow = 'decision = "allow"\npriority = 0\nmodes = ["default", "autoEdit"]\n'
        return (
            f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {json.dumps(prefixes)}\n{allow}\n'
            f'[[rule]]\nmcpName = "loom"\ntoolName = {json.dumps(tools)}\n{allow}\n'
        )

    def advice_on_approvals(self) -> str | None:
        from loom_cli.hints import hint
        from loom_cli.hosts.advice import ALLOW, GLOBAL

        if self.rules_file or os.path.exists(self.for_user().rules_path() or ""):
            return None
        return "Gemini CLI asks before each `loom` command, and takes no permissions from a project." + hint(
            " To allow them in your own settings, connect it with {} and {}.", GLOBAL, ALLOW
        )

    def recognises(self, payload: Json) -> bool:
        return "timestamp" in payload or self.event_name(payload).startswith(
            ("Before", "After", "PreCompress")
        )

    def read(self, payload: Json) -> Event:
        event = super().read(payload)
        # With -p, Gemini CLI puts the start hook's answer in front of the first prompt.
        if event.kind == "prompt" and event.text.startswith("<hook_context>"):
            event.text = event.text.partition("</hook_context>")[2].lstrip()
        return event

    def kind_of(self, payload: Json) -> str:
        # An automatic PreCompress comes before every request to the model, compressed or not.
        return "" if payload.get("trigger") == "auto" else super().kind_of(payload)

    def places_read(self, payload: Json) -> list[Place]:
        """Prefer the result to the request, because the tool cuts a long file short by itself."""
        start = text_at(payload.get("tool_response"), "llmContent")[:500]
        shown = re.search(r"Status: Showing lines (\d{1,9})-(\d{1,9}) of", start)
        return [(int(shown[1]), int(shown[2]))] if shown else super().places_read(payload)

    def places_edited(self, payload: Json) -> list[Place]:
        diff = text_at(value_at(payload, "tool_response", "returnDisplay"), "fileDiff")
        _, *hunks = re.split(r"(?m)^@@ \S+ \+(\d{1,9})\S* @@.*\n", diff)
        pairs = zip(hunks[::2], hunks[1::2], strict=True) if payload.get("tool_name") == "replace" else ()
        places = [place for first, hunk in pairs for place in changed_lines(int(first), hunk.split("\n"))]
        return places or super().places_edited(payload)

    def read_ending(self, payload: Json, event: Event) -> None:
        response = payload.get("tool_response")
        content = text_at(response, "llmContent")
        event.output = content.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        # Lines such as `Exit Code: 1` follow the output. An exit code of 0 is left out.
        facts: dict[str, str] = {}
        for line in reversed(event.output[-1000:].strip().split("\n")):
            fact = re.match(r"(Exit Code|Signal|Background PIDs|Process Group PGID): (.*)", line)
            if not fact:
                break
            facts.setdefault(fact[1], fact[2])
        status = facts.get("Exit Code", "0")
        has_run = event.output.startswith("Output") or "Exit Code" in facts
        event.is_finished = has_run and "Signal" not in facts and status.isdecimal()
        event.status = int(status) if event.is_finished else None
        if not content:
            event.lacks_ending()

    def answer(self, payload: Json, context: str) -> Json:
        """Gemini CLI escapes `<` and `>` in it, and an agent would copy `2&gt;&1` as it stands."""
        context = re.sub(r"(?m)^>", "|", context)  # The marks of a quotation.
        if "<" in context or ">" in context:
            context += _ESCAPES
        return super().answer(payload, context)

    def matcher(self, event: str) -> str | None:
        return "manual" if event == "PreCompress" else super().matcher(event)

    def timeout(self, event: str) -> int:
        """In milliseconds."""
        return 1000 * super().timeout(event)
