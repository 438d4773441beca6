"""A tool that any agent framework can call: a name, a description, a JSON schema and a callable."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from loom_cli.agents.arguments import Argument, Json, arguments_of, input_schema, read_arguments
from loom_cli.errors import LoomError, NotFoundError
from loom_cli.hints import Command, Option, Surface, hint
from loom_cli.notebook import Notebook
from loom_cli.results import as_data
from loom_cli.secrets.guard import collect_warnings
from loom_cli.workspace.user_folders import PERSONAL, is_stand_in

if TYPE_CHECKING:
    from loom_cli.memory.store import Memory

Scope = str | Callable[[Any], str]


@dataclass(frozen=True)
class Tool:
    """Call it with the model's arguments. A failure comes back as `{"error": {"code", "message"}}`."""

    name: str
    description: str
    input_schema: Json
    read_only: bool
    destructive: bool
    _handler: Callable[[object, Any], Json]

    def __call__(self, arguments: Mapping[str, Any] | str | None = None, context: Any = None) -> Json:
        """`arguments` is an object or its JSON text. `context` goes to a `memory_scope` function."""
        return self._handler(arguments, context)

    async def acall(self, arguments: Mapping[str, Any] | str | None = None, context: Any = None) -> Json:
        """Call the tool on a worker thread, within the calling task's run."""
        import asyncio

        from loom_cli.embedding.awaiting import on_this_loop

        with on_this_loop():
            return await asyncio.to_thread(self, arguments, context)


class Call(NamedTuple):
    """The parts of a call that the model cannot choose. A tool's function takes this first."""

    nb: Notebook
    scope: Scope | None
    context: Any
    #: The user's own notebook, if the tools may write to it.
    personal: Notebook | None = None

    def for_new_note(self, is_personal: bool) -> Notebook:
        if is_personal and self.personal:
            return self.personal
        if self.nb.root and is_stand_in(self.nb.root):
            raise NotFoundError(
                "This project has no notebook. Ask the user to make one."
                + hint(" If the note holds in every project, set {}.", Option("personal"))
            )
        return self.nb

    def holding(self, note: str) -> tuple[Notebook, str]:
        """The notebook in which a note can be changed, and its name there."""
        slug = self.nb._partition.find(note) if self.personal else note
        is_personal = slug.startswith(f"{PERSONAL}:")
        return (self.personal, slug) if self.personal and is_personal else (self.nb, note)

    @property
    def memory(self) -> Memory:
        return self.nb.memory(self.scope(self.context) if callable(self.scope) else self.scope)


class Declared(NamedTuple):
    """A tool that has no notebook yet."""

    function: Callable[..., Json]
    arguments: Mapping[str, Argument]
    command: str | None
    read_only: bool
    destructive: bool
    with_personal: str


def tool(
    command: str | None = None,
    *,
    read_only: bool = False,
    destructive: bool = False,
    without_filters: Collection[str] = (),
    with_personal: str = "",
) -> Callable[[Callable[..., Json]], Declared]:
    """Declare a tool by its function's name, docstring and signature.

    `command` is the matching command. A hint that names that command will name this tool instead.
    `with_personal` ends the description if the tool can reach the personal notebook.
    """
    return lambda function: Declared(
        function, arguments_of(function, without_filters), command, read_only, destructive, with_personal
    )


class _ForAModel(Surface):
    """Wording whose hints name only the called tool's arguments, and the tools that are offered."""

    def __init__(self, called: Declared, offered: Sequence[Declared]) -> None:
        self._arguments = called.arguments
        self._by_command = {one.command: one for one in offered}

    def option(self, option: Option) -> str | None:
        return super().option(option) if option.keyword in self._arguments else None

    def command(self, command: Command) -> str | None:
        found = self._by_command.get(command.words)
        if found is None or command.switch not in (None, *found.arguments):
            return None
        return found.function.__name__ + (f" with `{command.switch}`" if command.switch else "")


def offer(
    offered: Sequence[Declared], notebook: Notebook, scope: Scope | None, personal: Notebook | None = None
) -> list[Tool]:
    """Bind tools to a notebook. Their hints assume that the model has these tools and no others.

    Only with a `personal` notebook do they have the argument of that name.
    """
    notebook = notebook.acting_as(agent=notebook.agent or "tools")
    personal = personal and personal.acting_as(agent=notebook.agent)
    if personal is None:
        offered = [
            one._replace(arguments={key: value for key, value in one.arguments.items() if key != "personal"})
            for one in offered
        ]
    if isinstance(scope, str):
        notebook.memory(scope)  # A bad scope is the caller's mistake, so raise now and not in a call.

    def bound(one: Declared) -> Tool:
        name, wording = one.function.__name__, _ForAModel(one, offered)

        def handle(sent: object, context: Any) -> Json:
            try:
                keywords = read_arguments(name, one.arguments, sent)
                with collect_warnings() as warnings:
                    output = one.function(Call(notebook, scope, context, personal), **keywords)
                if warnings:
                    output["warnings"] = [*output.get("warnings", ()), *warnings]
                return dict(as_data(output, wording))
            except LoomError as error:
                return {"error": {"code": error.code, "message": wording.word(str(error))[:2000]}}

        about = " ".join(f"{one.function.__doc__ or ''} {one.with_personal if personal else ''}".split())
        return Tool(name, about, input_schema(one.arguments), one.read_only, one.destructive, handle)

    return [bound(one) for one in offered]
