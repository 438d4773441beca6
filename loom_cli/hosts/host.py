"""The base of every host's adapter, and the event that an adapter turns its host's payloads into."""

from __future__ import annotations

import os
from collections.abc import Mapping

Json = dict[str, object]
#: A part of a file: its first and last line, from 1, or its text.
Place = tuple[int, int] | str

_TO_THE_END = 999_999_999


def text_at(value: object, *keys: str) -> str:
    """The first non-empty string under one of these keys. A payload may have any shape, so none fails."""
    found = (value.get(key) for key in keys) if isinstance(value, dict) else ()
    return next((text for text in found if text and isinstance(text, str)), "")


def value_at(value: object, *keys: str) -> object:
    """The value at a path of nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number_at(value: object, *keys: str) -> int | None:
    """The first line number or count under one of these keys. Models also send numbers as strings."""
    texts = (str(value_at(value, key)).removesuffix(".0") for key in keys)
    return next((int(text) for text in texts if text.isdecimal() and len(text) < 10), None)


def folder_in(variable: str) -> str:
    """The folder that an environment variable names, or the empty string."""
    return os.path.expanduser(os.environ.get(variable, ""))


def changed_lines(first: int, hunk: list[str]) -> list[Place]:
    """The range of lines that a diff's hunk changes, in the new file. The hunk starts at line `first`."""
    changed, number = [], first
    for line in hunk:
        if line.startswith(("+", "-")):
            changed.append(number)
        if not line.startswith(("-", "\\")):
            number += 1
    return [(changed[0], changed[-1])] if changed else []


class Event:
    """What a host reported, in loom's terms."""

    #: start, prompt, tool, reply, compaction, end, or task for the end of a command in the background.
    #: Empty for an event that loom has no use for.
    kind = ""
    conversation = ""
    #: A subagent's id. A subagent shares its parent's run, but has not seen the same notes.
    agent = ""
    folder = ""
    #: The prompt, the reply, or why the conversation starts.
    text = ""
    #: The same for two reports of one tool call, and for no others. Empty if the host gives no such thing.
    call = ""
    command = ""
    output = ""
    #: The command's exit status, if the host tells it.
    status: int | None = None
    #: False for a command that was stopped, or goes on in the background.
    is_finished = True
    #: False if `output` is only the start of a long one. The host may then name a file with all of it.
    has_end = True
    output_file = ""
    #: The host's ids for a command that goes on in the background. Its end has at least one of them.
    task_ids: tuple[str, ...] = ()
    #: What the payload lacks, if the adapter could not make sense of it.
    lacks = ""
    opened: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    #: By path, the parts that were read or edited. A file that is not listed was touched as a whole.
    places: Mapping[str, list[Place]] = {}
    #: Whether the host passes an answer to this event on to the model.
    takes_context = True

    def lacks_ending(self) -> None:
        """A command whose result is not where the adapter looks for it has neither passed nor failed."""
        self.lacks, self.status, self.is_finished = "the command's result", None, False


class Host:
    """All that loom knows about one host. The defaults are what most hosts do."""

    name: str
    title: str

    # Its events.
    #: The kind of each event that loom installs a hook for, by the host's name for the event.
    events: Mapping[str, str]
    shell_tools: tuple[str, ...]
    read_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...]
    #: The keys of a payload that may hold the conversation's id, and the text of the agent's reply.
    id_keys: tuple[str, ...] = ("session_id",)
    reply_keys: tuple[str, ...] = ("last_assistant_message",)
    #: Whether it reports a shell command's exit status.
    tells_status = True
    #: Whether it also runs the hooks in another host's settings. Its payloads then overrule `--host`.
    runs_other_hosts_hooks = False

    #: The files and folders that it gives its model unasked, from the top of a project or the user's home.
    loads_itself: tuple[str, ...] = ()
    #: Whether a line such as `@AGENTS.md` in one of those files loads that file too.
    follows_imports = False

    # What it tells the programs that it starts.
    #: The variable that gives a hook the project's folder.
    project_variable: str | None = None
    #: The variables that give a shell command its conversation's id.
    id_variables: tuple[str, ...] = ()
    #: A variable that only says that the command runs in this host.
    marker_variable: str | None = None
    #: The keys in an MCP call's metadata that may hold the conversation's id.
    call_id_keys: tuple[str, ...] = ()

    # Its settings. Paths are from the top of the project.
    hooks_file: str
    #: The key of the object that has a list of entries for each event.
    hooks_key = "hooks"
    #: If each entry is a group of hooks, the key of the group's list.
    hook_group_key: str | None = "hooks"
    #: The keys that the file of hooks must have, with their values.
    required_settings: Mapping[str, object] = {}
    #: JSON, or TOML if the name ends in `.toml`.
    mcp_file: str
    #: The key of the table of MCP servers.
    servers_key = "mcpServers"
    skills_folder = ".agents/skills"
    #: What the user must still do before the host runs the hooks, and before it starts the MCP server.
    trust: str
    server_trust: str | None = None
    #: What is left to do when the hooks are in the user's own settings.
    user_trust: str

    def user_files(self) -> tuple[str, str, str]:
        """The user's own `hooks_file`, `mcp_file` and `skills_folder`, which hold in every project."""
        return self._below(os.path.expanduser("~"))

    def _below(self, home: str) -> tuple[str, str, str]:
        join = os.path.join
        return join(home, self.hooks_file), join(home, self.mcp_file), join(home, self.skills_folder)

    def for_user(self) -> Host:
        """An adapter whose settings are the user's own, with absolute paths."""
        host = type(self)()
        host.hooks_file, host.mcp_file, host.skills_folder = map(os.path.abspath, self.user_files())
        host.trust, host.server_trust = self.user_trust, None
        return host

    def recognises(self, payload: Json) -> bool:
        """Whether a payload has some feature that only this host's payloads have."""
        return False

    def project_folder(self) -> str:
        """The project's folder as the host gave it to this hook, or the empty string."""
        return os.environ.get(self.project_variable, "") if self.project_variable else ""

    def ids_in_environment(self) -> list[str]:
        return [os.environ[variable] for variable in self.id_variables if os.environ.get(variable)]

    def is_present_without_id(self) -> bool:
        """Whether this process runs in the host, and was not told in which conversation."""
        is_present = self.marker_variable is not None and bool(os.environ.get(self.marker_variable))
        return is_present and not self.ids_in_environment()

    def read(self, payload: Json) -> Event:
        event = Event()
        event.kind = self.kind_of(payload)
        event.conversation = text_at(payload, *self.id_keys)
        event.agent = text_at(payload, "agent_id")
        event.folder = text_at(payload, "cwd")
        if not self.knows(self.event_name(payload)):
            event.lacks = "the name of an event that loom knows"
        elif event.kind == "reply":
            event.text = text_at(payload, *self.reply_keys)
        elif event.kind == "tool":
            event.call = text_at(payload, "tool_use_id", "timestamp")[:100]
            self.read_tool(payload, event)
        else:
            event.text = text_at(payload, "prompt", "source")
        return event

    def event_name(self, payload: Json) -> str:
        """The host's own name for the event."""
        return text_at(payload, "hook_event_name")

    def label(self, payload: Json) -> str:
        """The host and the event, on one short line, for the hooks' log."""
        return f"{self.name} {' '.join(self.event_name(payload)[:40].split())}"

    def knows(self, event_name: str) -> bool:
        return event_name in self.events

    def kind_of(self, payload: Json) -> str:
        return self.events.get(self.event_name(payload), "")

    def read_tool(self, payload: Json, event: Event) -> None:
        tool, given = text_at(payload, "tool_name"), payload.get("tool_input")
        path = text_at(given, "file_path", "notebook_path", "absolute_path", "path")
        if tool in self.shell_tools:
            event.command = text_at(given, "command")
            self.read_ending(payload, event)
            event.lacks = event.lacks if event.command else "the command"
        elif path and tool in self.read_tools:
            event.opened = (path,)
            if places := self.places_read(payload):
                event.places = {path: places}
        elif path and tool in self.edit_tools:
            event.edited = (path,)
            if places := self.places_edited(payload):
                event.places = {path: places}
        elif tool in self.read_tools or not tool:
            event.lacks = "the tool's name or its file"

    def places_read(self, payload: Json) -> list[Place]:
        """The parts of the file that a tool read. Empty if it read the whole file."""
        given = payload.get("tool_input")
        first, last = number_at(given, "offset", "start_line"), number_at(given, "end_line")
        count = number_at(given, "limit")
        if not (first or last or count):
            return []
        first = first or 1
        return [(first, last or min(first + (count or _TO_THE_END) - 1, _TO_THE_END))]

    def places_edited(self, payload: Json) -> list[Place]:
        """The parts of the file that a tool changed. Empty if it wrote the whole file."""
        given = payload.get("tool_input")
        edits = value_at(given, "edits")
        texts = (value_at(edit, "new_string") for edit in (edits if isinstance(edits, list) else [given]))
        return [text for text in texts if isinstance(text, str)]

    def read_ending(self, payload: Json, event: Event) -> None:
        """Fill in how a shell command ended."""
        raise NotImplementedError

    def answer(self, payload: Json, context: str) -> Json:
        """The hook's output that makes the host show `context` to the agent."""
        name = self.event_name(payload)
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}

    def hook_entry(self, event: str, command: str) -> Json:
        """The entry to add to an event's list in the settings."""
        hook: Json = {"type": "command", "command": command, "timeout": self.timeout(event)}
        entry: Json = {self.hook_group_key: [hook]} if self.hook_group_key else hook
        pattern = self.matcher(event)
        return {"matcher": pattern, **entry} if pattern else entry

    def matcher(self, event: str) -> str | None:
        """The pattern that limits when the host runs the hook, if any."""
        tools = (*self.shell_tools, *self.read_tools, *self.edit_tools)
        return "|".join(tools) if self.events[event] == "tool" else None

    def timeout(self, event: str) -> int:
        """In seconds. A hook ends itself sooner. The strictest host allows only 3 at a conversation's end."""
        return 3 if self.events[event] == "end" else 5

    def server_entry(self, arguments: list[str]) -> Json:
        return {"command": "loom", "args": arguments}
