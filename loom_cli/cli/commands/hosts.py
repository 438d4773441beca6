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

_HOST_CHOICES = f"{', '.join(NAMES[:-1])} or {NAMES[-1]}. Default: those in use."


def connect(
    session: Session,
    host: Annotated[str | None, argument("HOST", _HOST_CHOICES)] = None,
    check: Annotated[
        list[str] | None,
        option("--check", "COMMAND", "The command that shows whether work succeeded. Repeatable."),
    ] = None,
    mcp: Annotated[bool, flag("--mcp", "Also add the MCP server.")] = False,
    allow: Annotated[
        bool, flag("--allow", "Let the agent search, read, write and mark without asking each time.")
    ] = False,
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

    Without a host, it connects those that the project's files or the PATH show to be in use.
    With --global the hooks run in every project. Where there is no notebook, they show your personal one.

    Examples:
      loom connect --check "make test" --allow
      loom connect claude --global
      loom connect codex --remove
    """
    from loom_cli.hosts.connect import Request, for_no_project
    from loom_cli.hosts.connect_globally import connect_globally

    user, author = session.given.get("user"), session.given.get("author")
    if global_ and "root" in session.given:
        raise InvalidInputError("With --global the hooks find each project's notebook. Leave out --root.")
    if session.is_personal and not global_:
        raise for_no_project()
    notebook = None if global_ else session.open_notebook()

    def run(allow: bool) -> Connection:
        if notebook is None:
            request = Request(host, check or (), mcp, remove, None, user, author, allow)
            return connect_globally(request, dry_run, session.out.warn)
        return notebook.connect(
            host,
            check=check or (),
            mcp=mcp,
            dry_run=dry_run,
            remove=remove,
            project=".",
            author=author,
            allow=allow,
        )

    result = run(allow)
    session.out.emit(result, lambda: _plain(session, result), lambda _: _view(result, remove, global_))
    if remove or dry_run:
        return
    if notebook is not None:
        session.offer_sources(notebook)
    may_ask = result.still_asking and session.out.can_ask() and not session.out.as_json
    if may_ask and session.out.confirm("Let the agent search, read, write and mark notes without asking?"):
        allowed = run(allow=True)
        session.out.tell(f"Allowed in {', '.join(file.path for file in allowed.files)}.")
        for step in allowed.next_steps:
            if step not in result.next_steps:
                session.out.tell(step)


def _view(result: Connection, is_removal: bool, is_global: bool) -> None:
    from loom_cli.cli.render.host_views import connection

    connection(result, is_removal, "for every project" if is_global else f"in {result.project}")


def _plain(session: Session, result: Connection) -> None:
    plain.rows((file.action, file.path) for file in result.files)
    if result.signs:
        session.out.tell(f"In use: {', '.join(f'{name} ({sign})' for name, sign in result.signs.items())}.")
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
