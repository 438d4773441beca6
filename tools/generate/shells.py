"""The completion scripts. They list commands and options, and get live values from `loom complete`."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import Any

from loom_cli.cli.app import Group
from loom_cli.cli.help import is_option, manual
from tools.generate.tree import NOTICE, Commands

# Which values complete a parameter, by its metavar. The shell supplies the last three, and loom the others.
_SORTS = {
    **dict.fromkeys(("NOTE", "OLD_NOTE", "NEW_NOTE", "ANSWER", "PATH_OR_NOTE"), "note"),
    **{
        name: name.lower()
        for name in (
            "QUESTION",
            "TAG",
            "KIND",
            "NAMESPACE",
            "AUTHOR",
            "KEY",
            "PATH",
            "MODE",
            "MARK",
            "VERDICT",
            "HOST",
        )
    },
    "FILE": "file",
    "DIR": "folder",
    "COMMAND": "command",
}


def _common(shell: str) -> str:
    """The part of a script that does not depend on the commands."""
    return "\n" + Path(__file__).with_name(f"common.{shell}").read_text("utf-8")


def _sort(param: Any) -> str:
    return _SORTS.get(param.metavar, "none")


def _options(command: Any) -> list[Any]:
    return [param for param in command.params if is_option(param)]


def _arguments(command: Any) -> list[Any]:
    return [param for param in command.params if not is_option(param)]


def _subcommands(name: str, commands: Commands) -> dict[str, str]:
    """The summary of each command directly below this one."""
    words = commands[name].list_commands(None) if isinstance(commands[name], Group) else ()
    return {word: manual(commands[f"{name} {word}"]).paragraphs[0] for word in words}


def bash(commands: Commands) -> str:
    lines = [f"# bash completion for loom. {NOTICE}", "", "_loom_describe() {", "    case $1 in"]
    for name, command in commands.items():
        options = [
            f"{opt}={_sort(one)}" if not one.is_flag else opt for one in _options(command) for opt in one.opts
        ]
        arguments = [*map(_sort, _arguments(command)), *["none"] * (name != "loom run")]
        lines += [
            f"        '{name}')",
            f"            commands='{' '.join(_subcommands(name, commands))}'",
            f"            options='{' '.join(options)} --help'",
            f"            arguments=({' '.join(arguments)}) ;;",
        ]
    return "\n".join([*lines, "    esac", "}", _common("bash")])


def _zsh_action(param: Any) -> str:
    own = {"none": "()", "file": "_files", "folder": "_files -/", "command": "_normal"}
    return f"{param.metavar.lower()}:{own.get(_sort(param), f'{{_loom_live {_sort(param)}}}')}"


def zsh(commands: Commands) -> str:
    lines = ["#compdef loom", f"# {NOTICE}"]
    for name, command in commands.items():
        specs = ["--help[Show help.]"]
        for one in _options(command):
            about = re.sub(r"[\[\]:\\]", r"\\\g<0>", one.help)
            for opt in one.opts:
                joint = "" if one.is_flag else "=" if opt.startswith("--") else "+"
                specs.append(
                    f"{'*' * one.multiple}{opt}{joint}[{about}]"
                    + ("" if one.is_flag else f":{_zsh_action(one)}")
                )
        for one in _arguments(command):
            specs.append(
                ("*:::" if _sort(one) == "command" else "*:" if one.nargs == -1 else ":") + _zsh_action(one)
            )
        function = "_loom_" + name.replace(" ", "_")
        lines += ["", function + "() {"]
        if below := _subcommands(name, commands):
            described = " ".join(shlex.quote(f"{word}:{about}") for word, about in below.items())
            lines += [
                "    local context state state_descr line",
                "    local -A opt_args",
                f"    local -a below=({described})",
            ]
            specs += ["(-):command:{_describe command below}", "(-)*:: :->below"]
        lines.append(" \\\n        ".join(["    _arguments -S", *map(shlex.quote, specs)]))
        if below:
            lines[-1] += " && return"
            lines.append(f"    [[ $state == below ]] && _call_function - {function}_$words[1]")
        lines.append("}")
    return "\n".join([*lines, _common("zsh")])


def _fish_quoted(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _fish_values(param: Any) -> str:
    own = {
        "none": "-f",
        "file": "-F",
        "folder": "-f -a '(__fish_complete_directories)'",
        "command": "-f -a '(__fish_complete_command)'",
    }
    return own.get(_sort(param), f"-f -a '(__loom_live {_sort(param)})'")


def fish(commands: Commands) -> str:
    valued = {
        opt
        for command in commands.values()
        for one in _options(command)
        if not one.is_flag
        for opt in one.opts
    }
    lines = [
        f"# fish completion for loom. {NOTICE}",
        "",
        f"set -g __loom_valued {' '.join(sorted(valued))}",
        _common("fish"),
    ]
    lines.append("complete -c loom -l help -d 'Show help.'")
    for name, command in commands.items():
        below = _subcommands(name, commands)
        at = f"complete -c loom -n '__loom_at %s{name.removeprefix('loom')}'"
        lines += [f"{at % 0} -a {word} -d {_fish_quoted(about)}" for word, about in below.items()]
        lines += [f"{at % position} {_fish_values(one)}" for position, one in enumerate(_arguments(command))]
        for one in _options(command):
            names = " ".join(f"-{'l' if opt.startswith('--') else 's'} {opt.lstrip('-')}" for opt in one.opts)
            values = "" if one.is_flag else f" -r {_fish_values(one)}"
            lines.append(f"{at % (0 if below else 'any')} {names}{values} -d {_fish_quoted(one.help)}")
    return "\n".join(lines) + "\n"
