"""What agents use: a brief, and the MCP server."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Unpack

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError
from loom_cli.workspace.discovery import find_root

if TYPE_CHECKING:
    from types import ModuleType

    from loom_cli.index.filters import Filters


def context(
    session: Session,
    task: Annotated[list[str] | None, argument("TASK", "What the agent is about to do.")] = None,
    max_chars: Annotated[int, option("--max-chars", "N", "The brief is never longer than this.")] = 8000,
    scope: params.Scope = None,
    strict: Annotated[
        bool, flag("--strict", "Only what the prompt hook would show: at most 3 notes, and often none.")
    ] = False,
    limit: Annotated[int | None, option("--limit", "N", "At most this many notes for the task.")] = None,
    file: Annotated[
        list[str] | None, option("--file", "FILE", "Bring up the notes about this file. Repeatable.")
    ] = None,
    explain: Annotated[
        bool, flag("--explain", "Also say why each note that came near the task was shown or not.")
    ] = False,
    **filters: Unpack[Filters],
) -> None:
    """Print what an agent should know before it starts.

    The brief holds pinned notes, the answers that best fit the task (without one, decisions and
    proven notes), open questions and memories. In a run, the notes for the task count as cited,
    and teach the ranking only if they are then opened or marked.

    Examples:
      loom context "add retries to the payment client" --max-chars 4000
      loom context "why do payments time out" --strict --explain
      loom context --file src/pay.py
    """
    session.out.progress.expect_wait("Gathering")
    with session.in_run(or_stand_in=True) as notebook:
        brief = notebook.context(
            " ".join(task) if task else None,
            max_chars=max_chars,
            scope=session.scope(scope),
            strict=strict,
            file=file or (),
            limit=limit,
            explain=explain,
            **filters,
        )
    for warning in brief.warnings:
        session.out.warn(warning)
    empty = "No note fits this task." if task else "Nothing to tell yet. Pin a note with `loom pin`."

    def view(views: ModuleType) -> None:
        if brief.text or not strict:
            views.markdown(brief.text or empty)
        if brief.explain:
            views.learning.weighings(brief.explain)

    session.out.emit(brief, lambda: plain.brief(brief), view)
    if explain and not brief.explain:
        session.out.tell("No note was weighed: the task names no subject, or no note shares a word with it.")


def mcp(
    session: Session,
    questions: Annotated[bool, flag("--questions", "Offer the tools for questions.")] = False,
    files: Annotated[bool, flag("--files", "Offer the tools for raw files.")] = False,
    scope: Annotated[
        str | None,
        option("--scope", "SCOPE", "Offer the tools for memory, in this scope (LOOM_MEMORY_SCOPE)."),
    ] = None,
    read_only: Annotated[bool, flag("--read-only", "Offer no tool that changes anything.")] = False,
    host: Annotated[
        str | None, option("--host", "HOST", "The host that `loom connect` set this server up for.")
    ] = None,
    with_personal: Annotated[
        bool, flag("--with-personal", "Let the tools also write to your personal notebook.")
    ] = False,
) -> None:
    """Serve the notebook to an MCP client on stdio.

    Reads are logged to LOOM_RUN if that is set. Otherwise they join the conversation of a
    connected host, or a run of the server's own, which stays pending unless the agent calls
    report_outcome. Clients pass on few variables, so give --root and --user as flags.

    Examples:
      loom mcp --root ~/project/notebook --author agent --questions
      loom mcp --with-personal
    """
    from loom_cli.agents.server import serve

    if host is not None:
        from loom_cli.hosts import host_named

        host_named(host)  # Refuses an unknown host.
        if "root" in session.given:
            # `connect` wrote this path relative to the project, and the host may start in any folder.
            session.given["root"] = find_root(".", session.given["root"])
    personal = None
    if with_personal and not session.is_personal:
        if session.setting("user") is not None:
            raise InvalidInputError("A user's partition sees no personal notes. Leave out --with-personal.")
        personal = session.open_personal()
    notebook, run_id = session.open_notebook(or_stand_in=True), session.setting("run")
    if session.out.can_ask():
        session.out.tell("Waiting for an MCP client on stdin. Ctrl-D stops the server.")
    serve(
        notebook,
        run_id=run_id,
        questions=questions,
        files=files,
        scope=session.scope(scope),
        read_only=read_only,
        host=host,
        personal=personal,
    )
