"""What hosts have in common. Each adapter says only how its host differs."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Json = dict[str, Any]

#: A part of a file: its first and last line, from 1, or its text.
Place = tuple[int, int] | str

_TO_THE_END = 999_999_999


def text_at(value: object, *keys: str) -> str:
    """The text under the first of these keys that has any. An event may be of any shape."""
    found = (value.get(key) for key in keys) if isinstance(value, dict) else ()
    return next((text for text in found if text and isinstance(text, str)), "")


def value_at(value: object, *keys: str) -> object:
    """What stands at the end of a path of keys, if anything."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number_at(value: object, *keys: str) -> int | None:
    """The line number or count under the first of these keys that has one. Models also send "40"."""
    texts = (str(value_at(value, key)).removesuffix(".0") for key in keys)
    return next((int(text) for text in texts if text.isdecimal() and len(text) < 10), None)


def changed_lines(first: int, hunk: list[str]) -> list[Place]:
    """The lines that a hunk of a diff adds, or after which it removes some. It starts at line `first`."""
    changed, number = [], first
    for line in hunk:
        changed += [number] if line.startswith(("+", "-")) else []
        number += not line.startswith(("-", "\\"))
    return [(changed[0], changed[-1])] if changed else []


class Event:
    """What a host reported, in loom's terms."""

    #: start, prompt, tool, reply, compaction or end. Empty for an event that loom has no use for.
    kind = ""
    conversation = ""
    #: A subagent's id. It shares its parent's run, but has not seen what its parent has.
    agent = ""
    folder = ""
    #: The prompt, the reply, or why the conversation starts.
    text = ""
    command = ""
    output = ""
    #: The command's exit status, if the host tells it.
    status: int | None = None
    #: False for a command that was stopped, or goes on in the background.
    is_finished = True
    opened: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    #: For those of these files that were read or changed only in part, the parts.
    places: Mapping[str, list[Place]] = {}
    #: Whether the host passes an answer to this event on to the model.
    takes_context = True


class Host:
    name: str
    title: str
    hooks_file: str
    mcp_file: str
    skills_folder = ".agents/skills"
    #: The kind of each event that loom asks for.
    events: Mapping[str, str]
    shell_tools: tuple[str, ...]
    read_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...]
    #: What the user must still do before the host runs the hooks.
    trust: str
    tells_status = True
    #: Keys that its file of hooks must have.
    preamble: tuple[tuple[str, object], ...] = ()

    def read(self, payload: Json) -> Event:
        event = Event()
        event.kind = self.kind_of(payload)
        event.conversation = text_at(payload, "conversation_id", "session_id")
        event.agent = text_at(payload, "agent_id")
        event.folder = text_at(payload, "cwd")
        if event.kind == "reply":
            event.text = text_at(payload, "last_assistant_message", "prompt_response", "text")
        elif event.kind == "tool":
            self.read_tool(payload, event)
        else:
            event.text = text_at(payload, "prompt", "source")
        return event

    def kind_of(self, payload: Json) -> str:
        return self.events.get(text_at(payload, "hook_event_name"), "")

    def read_tool(self, payload: Json, event: Event) -> None:
        tool, given = text_at(payload, "tool_name"), payload.get("tool_input")
        path = text_at(given, "file_path", "notebook_path", "absolute_path", "path")
        if tool in self.shell_tools:
            event.command = text_at(given, "command")
            self.read_ending(payload, event)
        elif path and tool in self.read_tools:
            event.opened = (path,)
            event.places = {path: places} if (places := self.places_read(payload)) else {}
        elif path and tool in self.edit_tools:
            event.edited = (path,)
            event.places = {path: places} if (places := self.places_edited(payload)) else {}

    def places_read(self, payload: Json) -> list[Place]:
        """Empty for all of the file."""
        given = payload.get("tool_input")
        first, last = number_at(given, "offset", "start_line"), number_at(given, "end_line")
        count = number_at(given, "limit")
        if not (first or last or count):
            return []
        first = first or 1
        return [(first, last or min(first + (count or _TO_THE_END) - 1, _TO_THE_END))]

    def places_edited(self, payload: Json) -> list[Place]:
        """Empty for all of the file."""
        given = payload.get("tool_input")
        edits = value_at(given, "edits")
        texts = (value_at(edit, "new_string") for edit in (edits if isinstance(edits, list) else [given]))
        return [text for text in texts if isinstance(text, str)]

    def read_ending(self, payload: Json, event: Event) -> None:
        """Fill in how a shell command ended."""
        raise NotImplementedError

    def answer(self, payload: Json, context: str) -> Json:
        name = payload["hook_event_name"]
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}

    def hook_entry(self, event: str, command: str) -> Json:
        """What goes in the list of an event's hooks."""
        matcher = {"matcher": pattern} if (pattern := self.matcher(event)) else {}
        return matcher | {"hooks": [{"type": "command", "command": command, "timeout": self.timeout(event)}]}

    def matcher(self, event: str) -> str | None:
        tools = (*self.shell_tools, *self.read_tools, *self.edit_tools)
        return "|".join(tools) if self.events[event] == "tool" else None

    def timeout(self, event: str) -> int:
        """A hook ends itself sooner. Codex allows no more than 3 seconds at the end."""
        return 3 if self.events[event] == "end" else 5

    def server_entry(self, arguments: list[str]) -> Json:
        return {"command": "loom", "args": arguments}
