"""The commands that connect loom to a host, and take its events."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session
from loom_cli.hosts import NAMES

if TYPE_CHECKING:
    from loom_cli.hosts.connect import Connection

_HOST_CHOICES = f"{', '.join(NAMES[:-1])} or {NAMES[-1]}."


def connect(
    session: Session,
    host: Annotated[str, argument("HOST", _HOST_CHOICES)],
    check: Annotated[
        list[str] | None,
        option("--check", "COMMAND", "The command that shows whether work succeeded. Repeatable."),
    ] = None,
    mcp: Annotated[bool, flag("--mcp", "Also add the MCP server.")] = False,
    dry_run: params.DryRun = False,
    remove: Annotated[bool, flag("--remove", "Take out what this added.")] = False,
) -> None:
    """Have a coding agent use the notebook by itself.

    This adds hooks and a short skill to the project's files for the host, and keeps all else in
    them. The hooks show the agent the notes that fit, and record what came of it. loom never runs
    the check: it sees the exit status when the agent does. Without a check, it suggests one
    from the project's files. Safe to repeat.

    Examples:
      loom connect claude --check "make test"
      loom connect codex --remove
    """
    notebook = session.open_notebook()
    result = notebook.connect(
        host,
        check=check or (),
        mcp=mcp,
        dry_run=dry_run,
        remove=remove,
        project=".",
        author=session.given.get("author"),
    )
    session.out.emit(result, lambda: _plain(session, result), lambda _: _view(result, remove))
    if not (remove or dry_run):
        session.offer_sources(notebook)


def _view(result: Connection, is_removal: bool) -> None:
    from loom_cli.cli.render.host_views import connection

    connection(result, is_removal)


def _plain(session: Session, result: Connection) -> None:
    plain.rows((file.action, file.path) for file in result.files)
    if result.dry_run or not result.files:
        session.out.tell("This was a dry run: nothing was changed." if result.files else "Nothing to change.")
    for step in result.next_steps:
        session.out.tell(step)


def hook(
    session: Session,
    host: Annotated[
        str | None, option("--host", "HOST", "Which host sends the event. Default: judged by its form.")
    ] = None,
) -> None:
    """Take one event from a host on stdin. `loom connect` sets this up.

    It prints what the host is to tell the agent, if anything. It always exits 0, within two
    seconds. `loom doctor` shows what went wrong.

    Examples:
      loom hook --host claude
    """
    from loom_cli.cli.hook import HookProcess

    options = dict(session.given)
    if host is not None:
        options["host"] = host
    HookProcess(options).run()
