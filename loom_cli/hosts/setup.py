"""Plans the changes to one host's files: its hooks, skill, MCP server and permissions."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress

from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.hints import Option, hint
from loom_cli.hosts import granted, rule_sets, skill
from loom_cli.hosts.entries import Entries
from loom_cli.hosts.hook_command import OLD_ENDING, HookCommand
from loom_cli.hosts.host import Host
from loom_cli.hosts.plugin import Plugin
from loom_cli.hosts.project import Project
from loom_cli.hosts.seals import is_outdated, put_sealed
from loom_cli.workspace.discovery import nearest_notebook


class HostSetup:
    """`remembered` is what `Entries` needs to restore the files. `steps` gathers advice for the user."""

    def __init__(self, project: Project, host: Host, remembered: list[list[str]]) -> None:
        self.host = host
        self.remembered = remembered
        self.steps: list[str] = []
        self._project = project
        self._rules_path = host.rules_path()
        self._entries = Entries(project, host, remembered)
        self._hooks = Plugin(project, host, host.plugin) if host.plugin else self._entries

    def hook_commands(self) -> list[HookCommand]:
        return self._hooks.hook_commands()

    def add_hooks(self, options: dict[str, str | None]) -> None:
        """`options` are the --root and --user that reach the notebook."""
        host = self.host

        def updated(command: HookCommand) -> HookCommand:
            for name, value in {"host": host.name, **options}.items():
                command = command.with_option(name, value)
            return command._replace(ending=host.hook_ending) if command.ending == OLD_ENDING else command

        self._tell_if_kept(host.hooks_file, self._hooks.add_hooks(updated))
        self.steps += filter(None, [host.advice_on_approvals()])

    def add_skill(self, loom: list[str]) -> None:
        """`loom` is the command that reaches the notebook."""
        self._put(self._skill_path, skill.skill_text(shlex.join(loom)))

    def add_server(self, arguments: list[str]) -> None:
        if not self._entries.set_server(["mcp", "--host", self.host.name, *arguments]):
            self.steps.append(f"{self.host.mcp_file} already has a server named loom, which was kept.")
        elif self.host.server_trust:
            self.steps.append(self.host.server_trust)

    def allow(self, loom: list[str]) -> None:
        """`loom` is the command that reaches the notebook, as the agent is taught it."""
        host = self.host
        if re.search(r"[*()\\\n]", "".join(loom)):
            raise InvalidInputError(
                "A host's rule cannot name a notebook or user with *, ( ) or \\ in it. Rename it."
                + hint(" Or leave out {}.", Option("allow"))
            )
        if host.rules_keys:
            self._entries.change_rules(*self._rule_changes(loom))
        elif self._rules_path:
            self._put(self._rules_path, self._rules_text(loom))
        elif host.permission_event:
            self._entries.add_hooks(lambda command: command, also_at=host.permission_event)
            self.steps.append(f"{host.title} takes this permission even over a rule that denies loom.")

    def can_allow_more(self, loom: list[str]) -> bool:
        """Whether the host would ask about a command that `allow` can spare it."""
        host = self.host
        if host.rules_keys:
            return not set(self._rule_changes(loom)[0]) <= set(self._entries.rules())
        if self._rules_path:
            return is_outdated(self._project, self._rules_path, self._rules_text(loom))
        return bool(host.permission_event) and host.permission_event not in self._entries.hooked_events()

    def remove(self, is_skill_in_use: Callable[[], bool]) -> None:
        """Another host may share the skill's file, which then stays."""
        if self.host.rules_keys:
            self._entries.change_rules(*self._rule_changes(None))
        self._tell_if_kept(self.host.hooks_file, self._hooks.remove_hooks())
        self._entries.set_server(None)
        if self._rules_path:
            self._put(self._rules_path, None)
        if not is_skill_in_use():
            self._put(self._skill_path, None)

    def has_anything_to_remove(self) -> bool:
        has_rules_file = bool(self._rules_path and self._project.read(self._rules_path))
        return bool(self.hook_commands() or has_rules_file or self._rule_changes(None)[1])

    def _rule_changes(self, loom: list[str] | None) -> tuple[list[str], list[str]]:
        """The rules to add and to remove, so that those for this command are left. With None, none are."""
        wanted = (
            rule_sets.wanted_sets(self.host, loom, with_server=self._entries.has_server()) if loom else []
        )
        return rule_sets.changes(self.host, self._entries.rules(), wanted)

    def _rules_text(self, loom: list[str]) -> str:
        return self.host.rules_text(loom, granted.COMMANDS, granted.SERVER_TOOLS)

    @property
    def _skill_path(self) -> str:
        return f"{self.host.skills_folder}/loom/SKILL.md"

    def _put(self, path: str, text: str | None) -> None:
        self._tell_if_kept(path, put_sealed(self._project, path, text))

    def _tell_if_kept(self, path: str, is_looms: bool) -> None:
        if not is_looms:
            self.steps.append(f"{path} holds text that loom did not write, so it was kept.")


def command_words(options: dict[str, str | None]) -> list[str]:
    return ["loom", *(word for name, value in options.items() if value for word in (f"--{name}", value))]


def is_connected(project: Project, host: Host, root: str | None = None) -> bool:
    """Whether the project has loom's hooks for the host, and with a `root`, for that notebook."""
    with suppress(LoomError, ValueError):
        commands = HostSetup(project, host, []).hook_commands()
        return any(root is None or _may_reach(command, project, root) for command in commands)
    return False


def _may_reach(command: HookCommand, project: Project, root: str) -> bool:
    """Whether a hook's command leads to this notebook. A path that the shell computes is assumed to."""
    if command.is_computed("root"):
        return True
    found = nearest_notebook(project.folder, command.option("root"))
    return found is not None and os.path.realpath(found) == root
