"""The commands that connect loom to a host, and take its events."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError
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
    global_: Annotated[
        bool, flag("--global", "Change your own settings for the host, which hold in every project.")
    ] = False,
) -> None:
    """Have a coding agent use the notebook by itself.

    This adds hooks and a short skill to the project's files for the host, and keeps all else in
    them. The hooks show the agent the notes that fit, and record what came of it. loom never runs
    the check: it sees the exit status when the agent does. Without a check, it suggests one
    from the project's files. Safe to repeat.

    With --global the hooks run in every project. Where there is no notebook, they show your personal one.

    Examples:
      loom connect claude --check "make test"
      loom connect claude --global
      loom connect codex --remove
    """
    from loom_cli.hosts.connect import Request, for_no_project
    from loom_cli.hosts.connect_globally import connect_globally

    if global_:
        if "root" in session.given:
            raise InvalidInputError("With --global the hooks find each project's notebook. Leave out --root.")
        user, author = session.given.get("user"), session.given.get("author")
        request = Request(host, check or (), mcp, remove, None, user, author)
        done = connect_globally(request, dry_run, session.out.warn)
        session.out.emit(
            done, lambda: _plain(session, done), lambda _: _view(done, remove, "for every project")
        )
        return
    if session.is_personal:
        raise for_no_project()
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


def _view(result: Connection, is_removal: bool, where: str | None = None) -> None:
    from loom_cli.cli.render.host_views import connection

    connection(result, is_removal, where or f"in {result.project}")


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
    seconds, or four on an overloaded machine. `loom doctor` shows what went wrong.

    Examples:
      loom hook --host claude
    """
    from loom_cli.cli.hook import HookProcess

    options = dict(session.given)
    if host is not None:
        options["host"] = host
    HookProcess(options).run()
