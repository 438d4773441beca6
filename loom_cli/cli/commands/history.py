"""Revisions, and archiving."""

from __future__ import annotations

from collections import Counter
from typing import Annotated

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session


def versions(session: Session, note: params.Note) -> None:
    """List a note's earlier revisions, oldest first.

    After a merge two may share a number, and are told apart as N-HASH. A pipe gets version,
    time and the start of the body, separated by tabs.

    Examples:
      loom versions api-rate-limits
    """
    listing = session.open_notebook().versions(note)
    numbers = Counter(one.version for one in listing)
    rows = [
        (one.name if numbers[one.version] > 1 else one.version, one.created_at, one.body_preview)
        for one in listing
    ]
    session.out.emit(listing, lambda: plain.rows(rows), lambda views: views.versions(rows))


def diff(
    session: Session,
    note: params.Note,
    a: Annotated[str | None, argument("A", "The older version. Default: the last revision.")] = None,
    b: Annotated[str | None, argument("B", "The newer version. Default: the present note.")] = None,
    code: Annotated[bool, flag("--code", "Show the change in the code that made the note stale.")] = False,
) -> None:
    """Show what changed between two versions of a note.

    After an edit by hand it shows that edit, if git or a revision has the text before it.

    Examples:
      loom diff api-rate-limits
      loom diff api-rate-limits 1 3
      loom diff api-rate-limits --code
    """
    result = session.open_notebook().diff(note, a, b, code=code)
    for warning in result.warnings:
        session.out.warn(warning)
    session.out.emit(result, lambda: plain.exact(result.diff), lambda views: views.diff(result))


def restore(
    session: Session, note: params.Note, version: Annotated[str, argument("N", "The version: N, or N-HASH.")]
) -> None:
    """Bring back an earlier body, title, tags and properties.

    This is an update, so the present state becomes a revision and nothing is lost.
    A property that was added since stays.

    Examples:
      loom restore api-rate-limits 2
    """
    restored = session.open_notebook().restore(note, version)
    session.out.done(restored, restored.slug, f"Restored version {version} of {restored.slug}")


def archive(session: Session, note: params.Note, force: params.Force = False) -> None:
    """Take a note out of listings and search.

    It can still be read, and listed with --include-archived.

    Examples:
      loom archive old-deploy-plan
    """
    changed = session.open_notebook().archive(note, force=force)
    session.out.done(changed, changed.slug, f"Archived {changed.slug}")


def unarchive(session: Session, note: params.Note, force: params.Force = False) -> None:
    """Bring back an archived or superseded note.

    Examples:
      loom unarchive old-deploy-plan
    """
    changed = session.open_notebook().unarchive(note, force=force)
    session.out.done(changed, changed.slug, f"Unarchived {changed.slug}")
