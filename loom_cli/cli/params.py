"""How commands declare their arguments and options, and the ones that several commands share.

A metavar, such as NOTE or TAG, also tells the shells what to complete.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, TypeVar, get_type_hints

import typer

Function = TypeVar("Function", bound=Callable[..., Any])


def argument(metavar: str, about: str) -> Any:
    return typer.Argument(metavar=metavar, help=about)


def option(name: str, metavar: str, about: str, *short: str) -> Any:
    return typer.Option(name, *short, metavar=metavar, help=about)


def flag(name: str, about: str, *short: str) -> Any:
    return typer.Option(name, *short, help=about)


def without_filters(*names: str) -> Callable[[Function], Function]:
    """Leave these filters out of a command's options, because the command sets them itself."""

    def mark(function: Function) -> Function:
        vars(function)["without_filters"] = names
        return function

    return mark


def for_typer(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a command's function in one whose signature Typer can read.

    The function takes the `Session` first. If it takes `**filters`, each filter becomes an option.
    """

    def call(ctx: typer.Context, **arguments: Any) -> Any:
        return function(ctx.obj, **arguments)

    _session, *own = signature(function).parameters.values()
    # Command modules import `Filters` only for type checking, so the name needs a stand-in here.
    types = get_type_hints(function, localns={"Filters": Any}, include_extras=True)
    parameters = [_parameter("ctx", typer.Context, Parameter.empty)]
    for one in own:
        if one.kind is Parameter.VAR_KEYWORD:
            parameters += _filter_options(getattr(function, "without_filters", ()))
        else:
            parameters.append(_parameter(one.name, types[one.name], one.default))
    call.__doc__ = function.__doc__
    call.__annotations__ = {one.name: one.annotation for one in parameters}
    call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return call


def _parameter(name: str, annotation: Any, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _filter_options(without: tuple[str, ...]) -> Iterator[Parameter]:
    from loom_cli.index.filters import FILTERS

    for name, one in FILTERS.items():
        if one.cli is not None and name not in without:
            spelling = "--" + name.replace("_", "-")
            declared = typer.Option(spelling, metavar=one.metavar, help=one.about, rich_help_panel="Filters")
            kind, default = (bool, False) if one.cli is bool else (one.cli | None, None)
            yield _parameter(name, Annotated[kind, declared], default)


Note = Annotated[
    str,
    argument("NOTE", "A slug or path, a whole title, a slug without its ending, a file name or an alias."),
]
Body = Annotated[str | None, option("--body", "TEXT", "The text itself.")]
File = Annotated[str | None, option("--file", "FILE", "Read the text from a file, or with - from stdin.")]
NewTags = Annotated[list[str] | None, option("--tag", "TAG", "Add a tag. Repeat it, or use commas.")]
NewNamespace = Annotated[str | None, option("--namespace", "NAMESPACE", "A label for the project or area.")]
Scope = Annotated[
    str | None, option("--scope", "SCOPE", "The memory scope, such as user:42 (LOOM_MEMORY_SCOPE).")
]
DryRun = Annotated[bool, flag("--dry-run", "Say what would happen, and change nothing.")]
AllUsers = Annotated[bool, flag("--all-users", "Every user's partition too.")]
About = Annotated[
    list[str] | None,
    option(
        "--about",
        "FILE",
        "Tie it to PATH, PATH:FIRST-LAST, a folder or a glob. Repeatable. A changed file makes it stale.",
    ),
]
Force = Annotated[
    bool, flag("--force", "For a maintainer: even if the note is another's. It records who did.")
]
