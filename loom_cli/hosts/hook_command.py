"""The shell command that runs loom's hook: how `connect` writes it, and finds it again after an edit."""

from __future__ import annotations

import json
import re
import shlex
from contextlib import suppress
from typing import NamedTuple

#: What earlier releases wrote. PowerShell cannot run it.
OLD_ENDING = " 2>/dev/null || true"
_LONGEST = 4096
_VALUE = r"""(?:\$\([^)]*+\)|`[^`]*+`|"[^"]*+"|'[^']*+'|\\.|[^\s;&|<>()"'\\])++"""
_OPTION = rf"[ \t]++--(host|root|user|author|run)(?:=|[ \t]++)({_VALUE})"
_PROGRAM = r"""(?<![\w.-])loom(?:[-_]cli)?(?:\.exe|(?:@|==)[\w.]++)?["']?"""
_COMMAND = rf"{_PROGRAM}(?P<arguments>(?:{_OPTION})*[ \t]++hook(?:{_OPTION})*)"


class HookCommand(NamedTuple):
    """A command in three parts. The user may have changed `program` and `ending`, so both are kept."""

    #: All that comes before loom's arguments, such as `loom`, `uv run loom` or `/opt/bin/loom`.
    program: str = "loom"
    #: The values by name, still quoted for the shell.
    options: tuple[tuple[str, str], ...] = ()
    ending: str = ""

    def option(self, name: str) -> str | None:
        quoted = dict(self.options).get(name)
        return None if quoted is None else "".join(shlex.split(quoted))

    def is_computed(self, name: str) -> bool:
        """Whether the shell expands the option's value, as it does `"$HOME/notes"`."""
        quoted = dict(self.options).get(name, "")
        return any(mark in quoted for mark in "$`~") and quoted != shlex.quote(self.option(name) or "")

    def with_option(self, name: str, value: str | None) -> HookCommand:
        """The command with an option set, or with None removed. A computed value is the user's, and stays."""
        if value == self.option(name) or self.is_computed(name):
            return self
        options = dict(self.options)
        if value is None:
            del options[name]
        else:
            options[name] = shlex.quote(value)
        return self._replace(options=tuple(options.items()))

    def text(self) -> str:
        options = "".join(f" --{name} {value}" for name, value in self.options)
        return f"{self.program} hook{options}{self.ending}"


def parse_hook_command(text: str) -> HookCommand | None:
    """None unless the text runs `loom hook --host`. A hook without `--host` is one that the user set up."""
    found = re.search(_COMMAND, text) if len(text) <= _LONGEST else None
    if found is None:
        return None
    options = dict(re.findall(_OPTION, found["arguments"]))
    try:
        for quoted in options.values():
            shlex.split(quoted)
    except ValueError:
        return None
    if "host" not in options:
        return None
    return HookCommand(text[: found.start("arguments")], tuple(options.items()), text[found.end() :])


def first_hook_command(settings: str) -> HookCommand | None:
    """The first of loom's hooks in the text of a host's plugin or JSON settings, which may hold comments."""
    for string in re.findall(r'"(?:\\.|[^"\\\n])*+"', settings):
        with suppress(ValueError):
            if " hook" in string and (command := parse_hook_command(json.loads(string))):
                return command
    return None
