"""The base of every host's adapter, and the event that an adapter turns its host's payloads into."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence

Json = dict[str, object]
#: A part of a file: its first and last line, from 1, or its text.
Place = tuple[int, int] | str

#: Hosts block the prompt on exit status 2, which is what a loom too old to have `hook` gives.
PLAIN_ENDING = "; exit 0"
#: This also hides the complaint that loom is missing. sh gives the unset variable its default, /dev/null. To
#: PowerShell all in the braces names an unset variable, and so it redirects to $null. fish rejects it.
QUIET_ENDING = " 2>${null:=/dev/null}" + PLAIN_ENDING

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

    #: start, prompt, tool, reply, compaction, end, permission, or task for the end of a command in the
    #: background. Empty for an event that loom has no use for.
    kind = ""
    conversation = ""
    #: A subagent's id. A subagent shares its parent's run, but has not seen the same notes.
    agent = ""
    folder = ""
    #: The prompt, the reply, why the conversation starts, or the tool that needs permission.
    text = ""
    #: The same for two reports of one tool call, and for no others. Empty if the host gives no such thing.
    call = ""
    #: In a tool's event it has the words of a POSIX shell, even if it ran in PowerShell.
    command = ""
    is_powershell = False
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
    #: An id that an earlier command may have had, and that now names this one.
    reused_id = ""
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
    #: Other names of its program.
    aliases: tuple[str, ...] = ()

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
    #: Whether its shell tool runs PowerShell.
    has_powershell = sys.platform == "win32"
    #: Another host whose hooks it also runs. Its payloads then overrule `--host`.
    runs_hooks_of: str | None = None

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
    #: If `hooks_file` is a plugin and no JSON, the file in this package that it is made from.
    plugin: str | None = None
    #: What follows loom's arguments in a hook's command.
    hook_ending = QUIET_ENDING
    #: Whether it takes the project's settings when it is started in a subfolder.
    looks_upward = True
    #: The folder that holds nothing but its settings.
    own_folder: str | None
    #: Other paths, in a project or the user's home, that show it to be in use.
    signs: tuple[str, ...] = ()
    #: The key of the object that has a list of entries for each event.
    hooks_key = "hooks"
    #: If each entry is a group of hooks, the key of the group's list.
    hook_group_key: str | None = "hooks"
    #: The matchers that earlier releases wrote for tools.
    old_matchers: tuple[str, ...] = ()
    #: The keys that the file of hooks must have, with their values.
    required_settings: Mapping[str, object] = {}
    #: JSON, or TOML if the name ends in `.toml`.
    mcp_file: str
    #: The key of the table of MCP servers.
    servers_key = "mcpServers"
    #: The key of a server's list of arguments.
    arguments_key = "args"
    skills_folder = ".agents/skills"
    #: What the user must still do before the host runs the hooks, and before it starts the MCP server.
    trust: str
    server_trust: str | None = None
    #: What is left to do when the hooks are in the user's own settings.
    user_trust: str

    # How it lets the agent run a command unasked. A host has at most one of these ways.
    #: The path to a list of rules in `hooks_file`, and the rules for a command that starts with `{}`.
    rules_keys: tuple[str, ...] = ()
    rule_forms: tuple[str, ...] = ()
    #: A file of rules that is all loom's, from the folder of `hooks_file`. `rules_text` is its text.
    rules_file: str | None = None
    #: The event at which a hook may give its `approval`.
    permission_event: str | None = None
    #: Whether a command may by default write only below the folder in which the host was started.
    has_sandbox = False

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

    def sign_of_use(self, folder: str) -> str | None:
        """What shows that it is in use in a project or a home folder: a path there, or its program."""
        from shutil import which

        paths = (path for path in (self.own_folder, *self.signs) if path)
        found = next((path for path in paths if os.path.exists(os.path.join(folder, path))), None)
        return found or next((f"{one} on the PATH" for one in (self.name, *self.aliases) if which(one)), None)

    def recognises(self, payload: Json) -> bool:
        """Whether a payload has some feature that only this host's payloads have."""
        return False

    def project_folder(self) -> str:
        """The project's folder as the host gave it to this hook, or the empty string."""
        return os.environ.get(self.project_variable, "") if self.project_variable else ""

    def ids_in_environment(self) -> list[str]:
        return [os.environ[variable] for variable in self.id_variables if os.environ.get(variable)]

    def is_present(self) -> bool:
        return self.marker_variable is not None and bool(os.environ.get(self.marker_variable))

    def is_present_without_id(self) -> bool:
        """Whether this process runs in the host, and was not told in which conversation."""
        return self.is_present() and not self.ids_in_environment()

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
        return event_name in self.events or event_name == self.permission_event

    def kind_of(self, payload: Json) -> str:
        name = self.event_name(payload)
        return "permission" if name == self.permission_event else self.events.get(name, "")

    def read_tool(self, payload: Json, event: Event) -> None:
        tool, given = text_at(payload, "tool_name"), payload.get("tool_input")
        path = text_at(given, "file_path", "notebook_path", "absolute_path", "path", "filePath")
        if tool in self.shell_tools:
            event.command = text_at(given, "command")
            event.is_powershell = self.has_powershell or tool == "PowerShell"
            if event.is_powershell:
                from loom_cli.hosts.powershell import as_posix

                event.command = as_posix(event.command)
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
        texts = (
            value_at(edit, key)
            for edit in (edits if isinstance(edits, list) else [given])
            for key in ("new_string", "new_str", "newString")
        )
        return [text for text in texts if isinstance(text, str)]

    def read_ending(self, payload: Json, event: Event) -> None:
        """Fill in how a shell command ended."""
        raise NotImplementedError

    def answer(self, payload: Json, context: str) -> Json:
        """The hook's output that makes the host show `context` to the agent."""
        name = self.event_name(payload)
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}

    def approval(self) -> Json:
        """The hook's output that lets a tool run, for a host with a `permission_event`."""
        raise NotImplementedError

    def rules_path(self) -> str | None:
        return self.rules_file and f"{os.path.dirname(self.hooks_file)}/{self.rules_file}"

    def rules_text(self, loom: list[str], commands: Sequence[str], tools: Sequence[str]) -> str:
        """A `rules_file` that allows these commands after the words `loom`, and these tools of the server."""
        raise NotImplementedError

    def advice_on_approvals(self) -> str | None:
        """What the user can do, if it asks before loom's commands and loom has no way to allow them."""
        return None

    def server_tool(self, name: str) -> str:
        """What its permissions call a tool of loom's MCP server."""
        return f"mcp__loom__{name}"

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
        return 3 if self.events.get(event) == "end" else 5

    def server_entry(self, arguments: list[str]) -> Json:
        return {"command": "loom", "args": arguments}
