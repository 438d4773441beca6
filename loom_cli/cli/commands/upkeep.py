"""Pinning, superseding and moving notes, their links, and checking the notebook."""

from __future__ import annotations

from typing import Annotated

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session


def pin(session: Session, note: params.Note) -> None:
    """Put a note in every brief, and keep it from prune.

    Examples:
      loom pin coding-conventions
    """
    changed = session.open_notebook().pin(note)
    session.out.done(changed, changed.slug, f"Pinned {changed.slug}")


def unpin(session: Session, note: params.Note, force: params.Force = False) -> None:
    """Undo pin.

    Examples:
      loom unpin coding-conventions
    """
    changed = session.open_notebook().unpin(note, force=force)
    session.out.done(changed, changed.slug, f"Unpinned {changed.slug}")


def supersede(
    session: Session,
    old: Annotated[str, argument("OLD_NOTE", "Your outdated note.")],
    new: Annotated[str, argument("NEW_NOTE", "The note that replaces it.")],
    force: params.Force = False,
) -> None:
    """Archive a note, and point its readers to a newer one.

    Examples:
      loom supersede use-mysql use-postgres
    """
    changed = session.open_notebook().supersede(old, new, force=force)
    session.out.done(
        changed, changed.slug, f"Archived {changed.slug}, which now points to {changed.superseded_by}"
    )


def links(session: Session, note: params.Note) -> None:
    """Show the links from a note, and those to it.

    These are wikilinks, Markdown links, questions with their answers, and successors. A pipe
    gets "link", "broken" or "backlink", the slug, the type and the line, separated by tabs.

    Examples:
      loom links use-postgres
    """
    result = session.open_notebook().links(note)
    session.out.emit(result, lambda: plain.links(result), lambda views: views.upkeep.links(result))


def mv(
    session: Session,
    note: params.Note,
    slug: Annotated[str, argument("SLUG", "The new slug, or a folder ending in /.")],
    force: params.Force = False,
) -> None:
    """Give a note a new slug.

    Its history and counts go with it, links in the notes you may change are mended, and the
    old slug still resolves.

    Examples:
      loom mv use-postgres decisions/database
    """
    result = session.open_notebook().mv(note, slug, force=force)
    mended = count(len(result.mended), "note")
    session.out.done(
        result, result.slug, f"Moved {result.old_slug} to {result.slug}, and mended links in {mended}"
    )


def doctor(
    session: Session,
    fix: Annotated[bool, flag("--fix", "Make the repairs that lose nothing.")] = False,
    all_users: params.AllUsers = False,
) -> int:
    """Check the notebook's files for problems.

    It exits 1 if there are errors, and 0 if there are only warnings. It also says whether the
    hooks of connected hosts have fired, and what trouble they met.

    Examples:
      loom doctor
      loom doctor --fix --all-users
    """
    result = session.open_notebook().doctor(fix=fix, all_users=all_users)
    session.out.emit(result, lambda: plain.problems(result), lambda views: views.upkeep.problems(result))
    for one in result.hosts:
        if one.last_fired_at and session.out.is_plain():
            session.out.tell(f"{one.host} last fired at {one.last_fired_at}.")
    return int(result.has_errors)
