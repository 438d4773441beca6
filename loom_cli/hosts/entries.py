"""Adds, finds and removes loom's hooks, MCP server and permission rules in a host's settings files."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.hosts.hook_command import HookCommand, parse_hook_command
from loom_cli.hosts.host import Host, Json
from loom_cli.hosts.json_settings import JsonSettings, Keys
from loom_cli.hosts.project import Project
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.toml_settings import edited_toml, settings_in


class _InstalledHook(NamedTuple):
    event: str
    #: The path to the hook in the settings, and to the group that holds it, if it is in one.
    keys: Keys
    group: Keys | None
    command: HookCommand


def _server_prefix(server: object, key: str) -> list[object] | None:
    """The arguments that come before loom's own, such as `run loom` when the command is `uv`.

    None for a server that `connect` did not add. The user's own has no `--host`.
    """
    arguments = server.get(key) if isinstance(server, dict) else None
    if isinstance(arguments, list):
        for at in range(len(arguments)):
            if arguments[at : at + 2] == ["mcp", "--host"]:
                return arguments[:at]
    return None


@contextmanager
def _naming_file_in_errors(path: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        cause = str(error).rstrip(".")
        raise InvalidInputError(f"Cannot change {path}: {cause}. Mend it; nothing was changed.") from None


class Entries:
    """Removing loom's entries also removes the files, objects and lists that this leaves empty.

    `remembered` lets removal restore a file exactly. `[path, *keys]` stands for a file or value that
    was empty before, and so must stay. `["added", path, key]` is a required key that loom added.
    """

    def __init__(self, project: Project, host: Host, remembered: list[list[str]]) -> None:
        self._project = project
        self._host = host
        self.remembered = remembered

    def hook_commands(self) -> list[HookCommand]:
        return [hook.command for hook in self._installed_hooks(self._settings(self._host.hooks_file))]

    def hooked_events(self) -> set[str]:
        return {hook.event for hook in self._installed_hooks(self._settings(self._host.hooks_file))}

    def add_hooks(self, update: Callable[[HookCommand], HookCommand], also_at: str | None = None) -> bool:
        """Add the hooks that are missing. `update` gives a command the options for this notebook.

        In an existing hook only those options change, and what is still as an earlier release wrote it,
        because the user may have tuned the rest. A missing hook gets the same command as an existing one.
        """
        host, path = self._host, self._host.hooks_file
        with self._editing_json(path) as settings:
            installed = self._installed_hooks(settings)
            for hook in installed:
                updated = update(hook.command)
                if updated != hook.command:
                    settings.replace([*hook.keys, "command"], updated.text())
                self._update_matcher(settings, hook)
            self._add_required_keys(settings)
            command = update(installed[0].command if installed else HookCommand(ending=host.hook_ending))
            self._ensure(path, settings, [host.hooks_key], {})
            for event in filter(None, [*host.events, also_at]):
                if not any(hook.event == event for hook in installed):
                    self._ensure(path, settings, [host.hooks_key, event], [])
                    settings.add([host.hooks_key, event], None, host.hook_entry(event, command.text()))
        return True

    def _update_matcher(self, settings: JsonSettings, hook: _InstalledHook) -> None:
        if hook.group and len(settings.get(hook.keys[:-1])) == 1:
            keys = [*hook.group, "matcher"]
            if settings.get(keys) in self._host.old_matchers and self._host.events.get(hook.event) == "tool":
                settings.replace(keys, self._host.matcher(hook.event))

    def remove_hooks(self) -> bool:
        host, path = self._host, self._host.hooks_file
        with self._editing_json(path) as settings:
            # From the last to the first, so that the positions of the others stay valid.
            for hook in reversed(self._installed_hooks(settings)):
                if hook.group and len(settings.get(hook.keys[:-1])) == 1:
                    settings.remove(hook.group)
                else:
                    settings.remove(hook.keys)
                self._drop_if_empty(path, settings, [host.hooks_key, hook.event])
                self._drop_if_empty(path, settings, [host.hooks_key])
            for key in host.required_settings:
                if ["added", path, key] in self.remembered and key in settings.value:
                    settings.remove([key])
        return True

    def rules(self) -> list[str]:
        keys = self._host.rules_keys
        listed = self._settings(self._host.hooks_file).get(keys) if keys else None
        return [rule for rule in listed if isinstance(rule, str)] if isinstance(listed, list) else []

    def change_rules(self, added: list[str], removed: list[str]) -> None:
        """Of a rule that is there twice, the later one is removed."""
        path, keys = self._host.hooks_file, list(self._host.rules_keys)
        with self._editing_json(path) as settings:
            if added:
                self._ensure(path, settings, keys[:-1], {})
                self._ensure(path, settings, keys, [])
            for rule in added:
                settings.add(keys, None, rule)
            for rule in removed:
                settings.remove([item for item in settings.items_of(keys) if settings.get(item) == rule][-1])
                self._drop_if_empty(path, settings, keys)
                self._drop_if_empty(path, settings, keys[:-1])

    def has_server(self) -> bool:
        """For a host whose `mcp_file` is JSON. One that cannot be read matters only to `set_server`."""
        with suppress(LoomError):
            server = self._settings(self._host.mcp_file).get([self._host.servers_key, "loom"])
            return _server_prefix(server, self._host.arguments_key) is not None
        return False

    def set_server(self, arguments: list[str] | None) -> bool:
        """Add loom's MCP server, or with None remove it. False if the user has their own of that name."""
        path = self._host.mcp_file
        if path.endswith(".toml"):
            return self._set_toml_server(path, arguments)
        servers = [self._host.servers_key]
        keys, key = [*servers, "loom"], self._host.arguments_key
        with self._editing_json(path) as settings:
            present = settings.get(keys)
            if present is None:
                if arguments:
                    self._ensure(path, settings, servers, {})
                    settings.add(servers, "loom", self._host.server_entry(arguments))
                return True
            prefix = _server_prefix(present, key)
            if prefix is None:
                return False
            if not arguments:
                settings.remove(keys)
                self._drop_if_empty(path, settings, servers)
            elif present[key] != [*prefix, *arguments]:
                settings.replace([*keys, key], [*prefix, *arguments])
        return True

    def _set_toml_server(self, path: str, arguments: list[str] | None) -> bool:
        key, file = self._host.servers_key, self._project.read(path)
        text = file.raw if file else ""
        with _naming_file_in_errors(path):
            servers = settings_in(text).get(key, {})
            if not isinstance(servers, dict):
                raise InvalidInputError(f"`{key}` is not a table")
            present = servers.get("loom")
            prefix = [] if present is None else _server_prefix(present, "args")
            if prefix is None:
                return False
            entry: Json | None = self._host.server_entry(arguments) if arguments else present
            if entry is None:
                return True

            def change(document: Any) -> None:
                if arguments:
                    server = document.setdefault(key, {}).setdefault("loom", entry)
                    server["args"] = [*prefix, *arguments]
                else:
                    del document[key]["loom"]

            if file and not text.strip():
                self.remembered.append([path])
            text = edited_toml(file or TextFile(b""), change, {key: {"loom": entry}})
            self._project.put(path, text if text.strip() or [path] in self.remembered else None)
        return True

    def _installed_hooks(self, settings: JsonSettings) -> list[_InstalledHook]:
        """loom's hooks, in the order of the file."""
        hooks_key, group_key = self._host.hooks_key, self._host.hook_group_key
        events = settings.get([hooks_key])
        found = []
        for event in events if isinstance(events, dict) else ():
            for entry in settings.items_of([hooks_key, event]):
                members = settings.items_of([*entry, group_key]) if group_key else []
                for keys in (entry, *members):
                    text = settings.get([*keys, "command"])
                    command = parse_hook_command(text) if isinstance(text, str) else None
                    if command:
                        found.append(_InstalledHook(event, keys, None if keys is entry else entry, command))
        return found

    def _add_required_keys(self, settings: JsonSettings) -> None:
        path = self._host.hooks_file
        for key, value in self._host.required_settings.items():
            if key not in settings.value:
                settings.add([], key, value)
                if self._project.read(path) is not None:
                    self.remembered.append(["added", path, key])

    def _settings(self, path: str) -> JsonSettings:
        file = self._project.read(path)
        with _naming_file_in_errors(path):
            return JsonSettings(file.raw, file.newline) if file else JsonSettings("")

    @contextmanager
    def _editing_json(self, path: str) -> Iterator[JsonSettings]:
        file, settings = self._project.read(path), self._settings(path)
        with _naming_file_in_errors(path):
            before, was_bare = settings.text, self._is_bare(settings)
            yield settings
            if settings.text != before:
                if file and was_bare:
                    self.remembered.append([path])
                is_unneeded = self._is_bare(settings) and [path] not in self.remembered
                self._project.put(path, None if is_unneeded else settings.text)

    def _is_bare(self, settings: JsonSettings) -> bool:
        """Whether a file holds no comment, and no setting but those that the host requires."""
        return settings.value in ({}, self._host.required_settings) and "/" not in settings.text

    def _ensure(self, path: str, settings: JsonSettings, keys: list[str], empty: object) -> None:
        """Make sure that there is an object or a list, like `empty`, at these keys."""
        if keys[-1] not in settings.get(keys[:-1]):
            settings.add(keys[:-1], keys[-1], empty)
        elif type(settings.get(keys)) is not type(empty):
            raise InvalidInputError(f"`{'.'.join(keys)}` is not {'a list' if empty == [] else 'an object'}")
        elif not settings.get(keys):
            self.remembered.append([path, *keys])

    def _drop_if_empty(self, path: str, settings: JsonSettings, keys: list[str]) -> None:
        if settings.get(keys) in ([], {}) and [path, *keys] not in self.remembered:
            settings.remove(keys)
