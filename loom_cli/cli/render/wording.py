"""How the command line names the options and commands in the library's messages."""

from __future__ import annotations

from loom_cli.hints import Command, Option, Surface


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


class _CommandLine(Surface):
    def option(self, option: Option) -> str:
        return option.cli or " ".join(filter(None, [_flag(option.keyword), option.value]))

    def command(self, command: Command) -> str:
        switch = f" {_flag(command.switch)}" if command.switch else ""
        return f"`loom {command.words}{switch}`"


WORDING = _CommandLine()
