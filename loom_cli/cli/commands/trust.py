"""Near copies, secrets and the trash."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Unpack

from loom_cli.cli import params
from loom_cli.cli.body import given_text
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session

if TYPE_CHECKING:
    from loom_cli.index.filters import Filters

TRASH = """See and undo what was deleted in the last 30 days.

The trash holds what rm, prune, files rm and memory delete took. It stays in this clone, out of
git, and each user has their own.

Examples:
  loom trash list
  loom trash restore old-deploy-plan
"""

MemoryScope = Annotated[str | None, option("--scope", "SCOPE", "The scope of the memory that is meant.")]


def _text_or_stdin(value: str | None) -> str | None:
    return given_text(None, "-") if value == "-" else value


def similar(
    session: Session,
    note: Annotated[str | None, argument("NOTE", "The note to compare the others with.")] = None,
    text: Annotated[str | None, option("--text", "TEXT", "Compare with this text, or with - stdin.")] = None,
    limit: Annotated[
        int | None, option("--limit", "N", "At most this many: 10 notes, or all groups.")
    ] = None,
    **filters: Unpack[Filters],
) -> None:
    """Find the nearest notes, or the groups of near copies.

    These are candidates to judge: a real duplicate is often worded quite differently. A pipe gets
    slug, score and title, separated by tabs; with no note or text, the slugs of a group to a line.

    Examples:
      loom similar api-rate-limits --limit 3
      loom similar --text "Payments time out when the pool is full"
      loom similar
    """
    session.out.progress.expect_wait("Comparing")
    notebook = session.open_notebook(or_stand_in=True)
    if note is None and text is None:
        groups = notebook.similar(limit=limit, **filters)
        slugs = ([one.slug for one in group.notes] for group in groups)
        session.out.emit(groups, lambda: plain.rows(slugs), lambda views: views.trust.groups(groups))
        return
    if note is None:
        notes = notebook.similar(text=_text_or_stdin(text) or "", limit=limit, **filters)
    else:
        notes = notebook.similar(note, text=text, limit=limit, **filters)
    session.out.emit(notes, lambda: plain.similar(notes), lambda views: views.trust.similar(notes))


def redact(
    session: Session,
    note: Annotated[
        str | None,
        argument("NOTE", "The note. Without one, records are cleaned and pulled redactions repeated."),
    ] = None,
    text: Annotated[
        str | None, option("--text", "TEXT", "Replace this text instead. With - it is read from stdin.")
    ] = None,
    force: params.Force = False,
) -> None:
    """Take secrets out of a note and all its revisions, for good.

    Each becomes REDACTED there, and in records, caches and the trash. git's history may still
    hold it, so replace the key too. A pipe gets the paths of the files that changed.

    Examples:
      loom redact deploy-steps
      loom redact deploy-steps --text "correct horse"
    """
    result = session.open_notebook().redact(note, text=_text_or_stdin(text), force=force)
    summary = f"Redacted {count(len(result.changed), 'file')}."
    only_records = note is None and text is None
    if only_records:
        summary += (
            " Only records were checked: name a note to redact it. `loom doctor` lists those that need it."
        )
    elif not result.changed and not result.skipped:
        no_secret = "No secret was found. Name one that loom does not know with --text."
        summary = no_secret if text is None else "That text was not found."
    session.out.emit(
        result, lambda: plain.line(summary) if session.out.at_terminal() else plain.rows(zip(result.changed))
    )
    if (only_records or not result.changed) and session.out.is_plain():
        session.out.tell(summary)
    for warning in result.warnings:
        session.out.warn(warning)


def trash_list(session: Session) -> None:
    """List what can be restored, the last deleted first.

    A pipe gets name, type, time and id, separated by tabs.

    Examples:
      loom trash list
    """
    items = session.open_notebook().trash.list()
    rows = ((item.name, item.type, item.deleted_at, item.id) for item in items)
    session.out.emit(items, lambda: plain.rows(rows), lambda views: views.trust.trash(items))


def trash_restore(
    session: Session,
    name: Annotated[str, argument("DELETED", "A note's slug or title, a path, a memory's key, or an id.")],
    to: Annotated[str | None, option("--to", "SLUG", "Another slug or path, if its own is taken.")] = None,
    scope: MemoryScope = None,
) -> None:
    """Bring back a note with its history and counts, or a file or memory.

    Nothing is overwritten. Of several with one name, the last deleted comes back.

    Examples:
      loom trash restore old-deploy-plan
      loom trash restore todo.txt --to todo-old.txt
    """
    item = session.open_notebook().trash.restore(name, to=to, scope=session.scope(scope))
    what = f"{count(item.revisions, 'revision')} of " if item.type == "revisions" else ""
    session.out.done(item, item.name, f"Restored {what}{item.name}")


def trash_empty(
    session: Session,
    name: Annotated[str | None, argument("DELETED", "Only this. Default: everything.")] = None,
    scope: MemoryScope = None,
    yes: Annotated[bool, flag("--yes", "Do not ask first.", "-y")] = False,
) -> None:
    """Delete what is in the trash, for good.

    It asks first only at a terminal. A pipe gets the number of items.

    Examples:
      loom trash empty --yes
    """
    trash = session.open_notebook().trash
    waiting = len(trash.list()) if name is None and session.out.can_ask() and not yes else 0
    if waiting and not session.out.confirm(f"Delete {count(waiting, 'item')} for good?"):
        session.out.done({"deleted": 0}, 0, "Nothing was deleted.")
        return
    result = trash.empty(name, scope=session.scope(scope))
    session.out.done(result, result.deleted, f"Deleted {count(result.deleted, 'item')} for good.")
