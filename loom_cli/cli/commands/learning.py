"""Runs, verdicts and marks, and the statistics and pruning that rest on them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated, Unpack

import loom_cli
from loom_cli.cli import params
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError

if TYPE_CHECKING:
    from loom_cli.index.filters import Filters
    from loom_cli.prune.prune import PruneResult
    from loom_cli.runs.current import Attribution

_Since = Annotated[str | None, option("--since", "WHEN", "Only runs since a date, or an age like 7d.")]


def run(
    session: Session,
    command: Annotated[list[str], argument("COMMAND", "The program and its arguments, after --.")],
) -> int:
    """Run a command, and credit the notes it read with its verdict.

    The command gets a fresh LOOM_RUN, and exit status 0 is a success. loom exits with the
    command's status. An interrupted run is not attributed.

    Examples:
      loom run -- ./agent.sh "fix the flaky test"
    """
    from loom_cli.cli.child import run_child
    from loom_cli.runs.current import new_run_id

    notebook = session.open_notebook()
    with notebook.run(new_run_id()) as current:
        current.begin()
        settings = {
            "RUN": current.id,
            "ROOT": notebook.root,
            "AUTHOR": session.setting("author"),
            "USER": notebook.user,
        }
        status, success = run_child(
            session.out, command, {f"LOOM_{name}": value for name, value in settings.items() if value}
        )
        current.finish(success)
    return status


def attribute(
    session: Session,
    success: Annotated[bool, flag("--success", "The run succeeded.")] = False,
    failure: Annotated[bool, flag("--failure", "The run failed.")] = False,
    note: Annotated[list[str] | None, option("--note", "NOTE", "Also cite this note. Repeatable.")] = None,
    pending: Annotated[
        bool, flag("--pending", "End the run without a verdict, and record its commits.")
    ] = False,
    commit: Annotated[
        list[str] | None,
        option("--commit", "REV", "Judge the pending runs that made this commit or range. Repeatable."),
    ] = None,
) -> None:
    """Give a run its verdict, and credit the notes that it read.

    Each note gains one citation, and one success if the run succeeded. The run's log is then emptied.
    A pending run gets its verdict later, when CI judges one of its commits in any clone.

    Examples:
      loom --run job-17 attribute --success
      loom attribute --failure --note api-rate-limits
      loom --run job-17 attribute --pending
      loom attribute --success --commit origin/main..HEAD
    """
    if success + failure + pending != 1:
        raise InvalidInputError("The outcome is not clear. Give one of --success, --failure and --pending.")
    with session.in_run(begin=False, or_stand_in=True) as notebook:
        verdict = None if pending else success
        result = notebook.attribute(verdict, note or (), pending=pending, commit=commit or None)
    session.out.emit(result, lambda: plain.rows(zip(result.notes)))
    if session.out.at_terminal():
        session.out.tell(_attributed(result, success))


def _attributed(result: Attribution, success: bool) -> str:
    notes = count(len(result.notes), "note")
    outcome = "successful" if success else "failed"
    if isinstance(result, loom_cli.Judgement):
        commits, here = count(len(result.commits), "commit"), count(len(result.runs), "run")
        return f"Judged {commits} as {outcome}: {here} here, and any that a sync brings later."
    if isinstance(result, loom_cli.Deferred):
        return f"The run waits for a verdict, with {notes} and {count(len(result.commits), 'commit')}."
    return f"Cited {notes} in a {outcome} run."


def mark(
    session: Session,
    note: params.Note,
    verdict: Annotated[str, argument("MARK", "helpful, wrong or current.")],
    why: Annotated[str | None, option("--why", "TEXT", "The reason, which a dispute shows.")] = None,
    query: Annotated[
        str | None,
        option("--for", "QUERY", "The search it is about. In a run, the one that showed the note."),
    ] = None,
) -> None:
    """Say that anyone's note is helpful, wrong, or still current.

    A mark never changes the note. One marked wrong is disputed: it shows the reason and ranks
    lower, until its body changes or you mark it otherwise.

    Examples:
      loom mark api-rate-limits helpful --for "why do we get 429"
      loom mark api-rate-limits wrong --why "The limit has been 200 since March."
    """
    with session.in_run(or_stand_in=True) as notebook:
        marked = notebook.mark(note, verdict, why=why, query=query)
    session.out.done(marked, marked.slug, f"Marked {marked.slug} as {verdict.strip().lower()}")


def runs(
    session: Session,
    run_id: Annotated[
        str | None, argument("ID", "A run's id, or the one that it had while it was open.")
    ] = None,
    verdict: Annotated[
        str | None,
        option(
            "--verdict", "VERDICT", "success, failure or none. With ID it sets the verdict, else it filters."
        ),
    ] = None,
    limit: Annotated[int, option("--limit", "N", "At most this many.")] = 50,
    since: _Since = None,
) -> None:
    """List the runs that have ended, show one, or correct its verdict.

    A pipe gets id, verdict, time, number of notes and name, separated by tabs.

    Examples:
      loom runs --verdict none
      loom runs job-17
      loom runs job-17 --verdict failure
    """
    notebook = session.open_notebook()
    if run_id is None:
        listing = notebook.runs(verdict=verdict, limit=limit, since=since)
        session.out.emit(listing, lambda: plain.runs(listing), lambda views: views.learning.runs(listing))
    else:
        found = notebook.runs(run_id) if verdict is None else notebook.set_verdict(run_id, verdict)
        session.out.emit(found, lambda: plain.run(found), lambda views: views.learning.run(found))


def stats(
    session: Session,
    limit: Annotated[int, option("--limit", "N", "At most this many notes in each list.")] = 10,
    since: _Since = None,
) -> None:
    """Show whether the notebook helps, which notes do, and which are missing.

    It also gives how much text hooks add to a conversation.

    Examples:
      loom stats
      loom stats --since 30d
    """
    session.out.progress.expect_wait("Counting")
    result = session.open_notebook().stats(limit=limit, since=since)
    session.out.emit(result, lambda: plain.stats(result), lambda views: views.learning.stats(result))


@params.without_filters("include_archived")
def prune(
    session: Session,
    older_than: Annotated[
        str | None,
        option("--older-than", "AGE", "Unused for this long, such as 30d. Without it no note goes."),
    ] = None,
    min_cited_count: Annotated[int, option("--min-cited-count", "N", "Keep notes cited this often.")] = 1,
    min_success_count: Annotated[
        int, option("--min-success-count", "N", "Citations keep a note only if it helped this often.")
    ] = 0,
    keep_kind: Annotated[
        list[str] | None, option("--keep-kind", "KIND", "Keep this kind. Repeatable.")
    ] = None,
    keep_last_versions: Annotated[
        int | None,
        option("--keep-last-versions", "N", "Trim the history of the notes that stay to N revisions."),
    ] = None,
    dry_run: params.DryRun = False,
    all_users: params.AllUsers = False,
    include_unmanaged: Annotated[
        bool, flag("--include-unmanaged", "Notes that loom did not write too.")
    ] = False,
    yes: Annotated[bool, flag("--yes", "Do not ask first.", "-y")] = False,
    archive: Annotated[bool, flag("--archive", "Archive the notes instead.")] = False,
    **filters: Unpack[Filters],
) -> None:
    """Move old notes that never helped to the trash.

    A note goes, with its history, only if it is old, seldom cited, not of a kept kind, not
    pinned or linked from a pinned note, not the answer to a kept question, not shown by a hook
    lately, and not read in an open run. --dry-run gives the reason for each note. It asks first
    only at a terminal.

    Examples:
      loom prune --older-than 30d --keep-kind decision --dry-run
      loom prune --older-than 90d --min-success-count 1 --tag scratch --archive
      loom prune --keep-last-versions 20
    """
    result = session.open_notebook().prune(
        older_than=older_than,
        min_cited_count=min_cited_count,
        keep_kinds=keep_kind or (),
        keep_last_versions=keep_last_versions,
        dry_run=dry_run,
        all_users=all_users,
        include_unmanaged=include_unmanaged,
        confirm=partial(_confirm_prune, session) if session.out.can_ask() and not yes else None,
        min_success_count=min_success_count,
        archive=archive,
        **filters,
    )
    session.out.emit(
        result,
        lambda: plain.pruned(result),
        lambda views: views.upkeep.pruned(result, dry_run, older_than is not None, archive),
    )
    if dry_run and session.out.is_plain():
        session.out.tell("This was a dry run: nothing was deleted.")


def _confirm_prune(session: Session, plan: PruneResult) -> bool:
    taken = plan.deleted + plan.archived
    for slug in taken[:20]:
        session.out.tell(f"  {slug}")
    if len(taken) > 20:
        session.out.tell(f"  and {len(taken) - 20:,} more, which --dry-run lists")
    notes, revisions = count(len(taken), "note"), count(plan.versions_deleted, "revision")
    return session.out.confirm(f"{'Archive' if plan.archived else 'Delete'} {notes}, and trim {revisions}?")
