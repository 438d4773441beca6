"""Adds, finds and removes loom's plugin, for a host that has plugins in the place of hooks."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from importlib.resources import files

from loom_cli.hosts.hook_command import HookCommand, first_hook_command
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.hosts.seals import COMMAND_LINE, put_sealed


class Plugin:
    """It stands in for `Entries`. A change gives False if the user has edited the file, which then stays."""

    def __init__(self, project: Project, host: Host, template: str) -> None:
        self._project = project
        self._host = host
        self._template = template

    def hook_commands(self) -> list[HookCommand]:
        command = first_hook_command(self._command_line())
        return [command] if command else []

    def _command_line(self) -> str:
        file = self._project.read(self._host.hooks_file)
        found = re.search(COMMAND_LINE, file.text) if file else None
        return found[0] if found else ""

    def add_hooks(self, update: Callable[[HookCommand], HookCommand]) -> bool:
        line = self._command_line().rstrip()
        present = first_hook_command(line)
        if (command := update(present or HookCommand())) != present:
            line = f"const COMMAND = {json.dumps(command.text())};"
        template = files("loom_cli.hosts").joinpath(self._template).read_text(encoding="utf-8")
        text = re.sub(COMMAND_LINE, lambda _: line, template)
        return put_sealed(self._project, self._host.hooks_file, text)

    def remove_hooks(self) -> bool:
        return put_sealed(self._project, self._host.hooks_file, None)
