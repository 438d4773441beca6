"""The Typer application. A command is imported and built only when it is asked for."""

from __future__ import annotations

import os
from collections.abc import Mapping
from copy import copy
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from loom_cli import __version__
from loom_cli.cli.params import for_typer
from loom_cli.cli.render import plain
from loom_cli.cli.sections import DEFAULTS, GROUPS, HIDDEN, OTHER_WORDS, SECTIONS, SHARED
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError

_ABOUT = """A notebook that agents and people share: Markdown files, with search that learns what helped.

Examples:
  loom init
  loom connect claude --check "make test"
  loom write "API rate limits" --body "100 requests a minute for each key."
  loom search "rate limit"
"""
# Users often give these options' text as a bare argument, so the error for an extra argument names them.
_TEXT_OPTIONS = {"--body": "the body", "--why": "the reason"}
# These options only shape the output. The last value wins, so that a shell alias can be overridden.
_OVERRIDABLE = ("--limit", "--max-chars", "--context", "--mode", "--sort")


class Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        from loom_cli.cli.help import write_help

        write_help(self, ctx, formatter, all_commands=ctx.meta.get("all_commands", False))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, list(args))
        given = _option_values(self, ctx, args)
        _refuse_contradictions(ctx, given)
        can_filter = any("--by" in param.opts for param in self.params)
        if can_filter and "--author" in given and "--by" not in given:
            name = given["--author"][0]
            ctx.obj.out.warn(f"--author says who you are. To pick the notes by {name}, the filter is --by.")
        return rest


class Group(TyperGroup):
    """`loom` itself, or a command with subcommands. `modules` maps each subcommand to its module."""

    format_help = Command.format_help

    def __init__(self, name: str, about: str | None, modules: Mapping[str, str]) -> None:
        super().__init__(name=name or "loom", help=about, params=_shared_options(), rich_markup_mode=None)
        self._prefix = f"{name}_" if name else ""
        self._listed = list(modules)
        self._modules = {**modules, **HIDDEN.get(name, {})}

    def list_commands(self, ctx: Any) -> list[str]:
        return self._listed

    def _declared(self, cmd_name: str) -> Any:
        """A command's function, or a group's help."""
        module = import_module(f"loom_cli.cli.commands.{self._modules[cmd_name]}")
        name = self._prefix + cmd_name.replace("-", "_")
        # The functions for `list` and `import` end in "_", since Python has those names.
        return getattr(module, name.upper() if name in GROUPS else name, None) or getattr(module, name + "_")

    def summary(self, cmd_name: str) -> str:
        """The first paragraph of a command's help, without the cost of building the command."""
        declared = self._declared(cmd_name)
        text = declared if isinstance(declared, str) else declared.__doc__
        return " ".join(text.split("\n\n")[0].split())

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self._modules:
            return None
        declared = self._declared(cmd_name)
        if isinstance(declared, str):
            return Group(cmd_name, declared, dict.fromkeys(GROUPS[cmd_name].split(), self._modules[cmd_name]))
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        settings = {"allow_interspersed_args": cmd_name != "run"}
        app.command(cmd_name, cls=Command, context_settings=settings)(for_typer(declared))
        command = typer.main.get_command(app)
        command.params += _shared_options()
        return command

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        if "--all" in args and set(args) <= {"--all", "--help", "-h"}:
            ctx.meta["all_commands"] = True
            args = ["--help"]
        if self.name in DEFAULTS and not self.make_parser(ctx).parse_args(list(args))[1]:
            args = [*args, DEFAULTS[self.name]]
        rest = super().parse_args(ctx, list(args) or ["--help"])
        _refuse_contradictions(ctx, _option_values(self, ctx, args))
        return rest

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self._modules:
            from difflib import get_close_matches

            meant = (name for name, words in OTHER_WORDS.items() if args[0] in words.split())
            near = [name for name in meant if name.split()[0] in self._modules]
            near = near or get_close_matches(args[0], self._listed, 2)
            ctx.fail(
                f"There is no command '{args[0]}'." + (f" Did you mean {' or '.join(near)}?" if near else "")
            )
        return super().resolve_command(ctx, args)


def _option_values(command: Any, ctx: Any, args: list[str]) -> dict[str, list[str]]:
    """Every value in `args` of each option that takes one value. Typer's own parse keeps only the last."""
    collecting = copy(command)
    collecting.params = [copy(param) for param in command.params]
    single = [
        param
        for param in collecting.params
        if isinstance(param, TyperOption) and not (param.is_flag or param.multiple)
    ]
    for option in single:
        option.multiple = True
    values, _, _ = collecting.make_parser(ctx).parse_args(list(args))
    return {option.opts[0]: values[option.name] for option in single if values.get(option.name)}


def _refuse_contradictions(ctx: Any, given: dict[str, list[str]]) -> None:
    """Fail if an option has two different values, whether before or after the command's name."""
    first_values = ctx.meta.setdefault("first_values", {})
    for option, values in given.items():
        if option in _OVERRIDABLE:
            continue
        first = first_values.setdefault(option, values[0])
        for value in values:
            is_same_folder = option == "--root" and os.path.realpath(value) == os.path.realpath(first)
            if value != first and not is_same_folder:
                ctx.fail(f"{option} is given twice, with different values. Give it once.")


def _shared_options() -> list[Any]:
    def remember(ctx: Any, param: Any, value: Any) -> None:
        if param.name == "json":
            ctx.obj.out.as_json |= bool(value)
        elif param.name == "personal":
            ctx.obj.is_personal |= bool(value)
        elif value is not None:
            ctx.obj.given[param.name] = value

    options = (
        ("--root", "DIR", "The notebook's folder (LOOM_ROOT). Default: the nearest one."),
        ("--personal", None, "Work in your own notebook, which every project sees."),
        ("--author", "NAME", "Who is writing (LOOM_AUTHOR). Default: the login name."),
        ("--user", "ID", "Work in this user's own partition (LOOM_USER)."),
        ("--run", "ID", "Log reads to this run (LOOM_RUN)."),
        ("--json", None, "Print one JSON object."),
    )
    shared: dict[str, Any] = {"callback": remember, "expose_value": False, "rich_help_panel": SHARED}
    return [
        TyperOption(param_decls=[name], metavar=metavar, is_flag=metavar is None, help=about, **shared)
        for name, metavar, about in options
    ]


def _print_version(_ctx: Any, _param: Any, value: bool) -> None:
    if value:
        plain.line(f"loom {__version__}")
        raise typer.Exit


def build() -> Group:
    root = Group("", _ABOUT, {name: module for _, module, names in SECTIONS for name in names.split()})
    version: dict[str, Any] = {
        "is_flag": True,
        "is_eager": True,
        "expose_value": False,
        "callback": _print_version,
    }
    root.params.append(TyperOption(param_decls=["--version"], help="Print loom's version.", **version))
    return root


def invoke(session: Session, arguments: list[str]) -> int:
    """Run a command line, and return its exit code. Bad usage is an InvalidInputError."""
    root = build()
    try:
        with root.make_context(
            "loom", list(arguments), obj=session, help_option_names=["-h", "--help"]
        ) as ctx:
            return int(root.invoke(ctx) or 0)
    except typer.Exit as stop:
        return stop.exit_code
    except typer.TyperException as error:
        options = arguments[: arguments.index("--")] if "--" in arguments else arguments
        session.out.as_json = "--json" in options
        raise _usage_error(error) from None


def _usage_error(error: Any) -> InvalidInputError:
    from difflib import get_close_matches

    ctx = getattr(error, "ctx", None)
    options = [name for param in (ctx.command.params if ctx else ()) for name in param.opts]
    cause = " ".join(error.format_message().split())
    cause += "" if cause.endswith((".", "?")) else "."
    if cause.startswith("No such option"):
        # Typer's own suggestions are too loose: the leading dashes make any two options look similar.
        near = get_close_matches(error.option_name, options, 1, 0.8)
        advice = f"Did you mean {near[0]}?" if near else "An argument that starts with '-' goes after '--'."
        cause = f"No such option: {error.option_name}. {advice}"
    elif "extra argument" in cause:
        places = [f", and {what} after {name}" for name, what in _TEXT_OPTIONS.items() if name in options]
        cause += f" Put text with spaces in quotes{''.join(places)}."
    return InvalidInputError(f"{cause} See `{ctx.command_path if ctx else 'loom'} --help`.")
