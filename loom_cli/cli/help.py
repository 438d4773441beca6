"""Lays out `--help`. The man pages and the command reference are made from the same parts."""

from __future__ import annotations

import inspect
import sys
from typing import Any, NamedTuple

from typer.core import TyperGroup

from loom_cli.cli.render.text import styled
from loom_cli.cli.sections import EVERYDAY, SECTIONS, SHARED


class Manual(NamedTuple):
    """A command's documentation. Each table holds terms with their descriptions."""

    usage: str
    paragraphs: list[str]
    examples: list[str]
    tables: dict[str, list[tuple[str, str]]]


def is_option(param: Any) -> bool:
    return bool(param.param_type_name == "option")


def _is_group(command: Any) -> bool:
    return isinstance(command, TyperGroup)


def _term(param: Any) -> str:
    if not is_option(param):
        return str(param.metavar)
    names = ", ".join(sorted(param.opts, key=len))
    return names if param.is_flag else f"{names} {param.metavar}"


def _description(param: Any) -> str:
    has_default = is_option(param) and not param.is_flag and param.default is not None
    return f"{param.help} Default: {param.default}." if has_default else str(param.help)


def manual(command: Any) -> Manual:
    text, _, examples = inspect.cleandoc(command.help).partition("Examples:")
    tables: dict[str, list[tuple[str, str]]] = {}
    usage = ["[OPTIONS]"]
    if _is_group(command):
        usage.append("COMMAND")
        headings = {name: heading for heading, _, names in SECTIONS for name in names.split()}
        for name in command.list_commands(None):
            heading = headings[name] if command.name == "loom" else "Commands"
            tables.setdefault(heading, []).append((name, command.summary(name)))
    ordered = sorted(command.params, key=lambda param: (is_option(param), param.rich_help_panel == SHARED))
    for param in ordered:
        heading = param.rich_help_panel or ("Options" if is_option(param) else "Arguments")
        tables.setdefault(heading, []).append((_term(param), _description(param)))
        if not is_option(param):
            name = _term(param) + ("..." if param.nargs == -1 else "")
            usage.append(name if param.required else f"[{name}]")
    paragraphs = [" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n")]
    return Manual(
        " ".join(usage), paragraphs, [line.strip() for line in examples.strip().splitlines()], tables
    )


def write_help(command: Any, ctx: Any, formatter: Any, *, all_commands: bool) -> None:
    """Write a command's help. For `loom` itself it fits 40 lines, unless `all_commands` is set."""

    def bold(text: str) -> str:
        return styled(text, "1", sys.stdout)

    def write_table(heading: str, entries: list[tuple[str, str]]) -> None:
        width = 9 if _is_group(command) else 0
        with formatter.section(bold(heading)):
            formatter.write_dl(
                [(styled(term.ljust(width), "36", sys.stdout), about) for term, about in entries]
            )

    usage, paragraphs, examples, tables = manual(command)
    is_root = command.name == "loom"
    formatter.write(f"{bold('Usage:')} {ctx.command_path} {usage}\n")
    for paragraph in paragraphs:
        formatter.write_paragraph()
        formatter.write_text(paragraph)
    if is_root:
        write_table("Everyday commands", [(name, command.summary(name)) for name in EVERYDAY])
    with formatter.section(bold("Examples")):
        formatter.write("".join(f"  {example}\n" for example in examples))
    if is_root and not all_commands:
        others = [name for name in command.list_commands(ctx) if name not in EVERYDAY]
        with formatter.section(bold("Other commands")):
            formatter.write_text(", ".join(sorted(others)))
        write_table("Options", tables[SHARED] + tables["Options"])
        formatter.write("\nRun `loom help --all` for every command, and `loom COMMAND --help` for one.\n")
        return
    for heading, entries in tables.items():
        write_table(heading, entries)
    if _is_group(command):
        formatter.write(f"\nRun `{ctx.command_path} COMMAND --help` for more on a command.\n")
