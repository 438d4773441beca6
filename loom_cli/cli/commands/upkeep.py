"""Pinning, superseding and moving notes, their links, and checking the notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session
from loom_cli.workspace.discovery import NoNotebookError, is_notebook
from loom_cli.workspace.user_folders import personal_root

if TYPE_CHECKING:
    from loom_cli.notebook import Notebook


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
    slug: Annotated[
        str, argument("SLUG", "The new slug, or a folder ending in /. me: is your personal notebook.")
    ],
    force: params.Force = False,
) -> None:
    """Give a note a new slug.

    Its history and counts go with it, links in the notes you may change are mended, and the
    old slug still resolves.

    With me: it moves between the project's notebook and your personal one. `me:` alone, or `.`,
    keeps the slug. Links are then not mended, and the original goes to the trash.

    Examples:
      loom mv use-postgres decisions/database
      loom mv office-proxy me:
      loom mv me:flaky-tests .
    """
    result = session.open_notebook().mv(note, slug, force=force)
    has_crossed = (":" in result.slug) != (":" in result.old_slug)
    mended = "" if has_crossed else f", and mended links in {count(len(result.mended), 'note')}"
    session.out.done(result, result.slug, f"Moved {result.old_slug} to {result.slug}{mended}")


def rm(session: Session, note: params.Note, force: params.Force = False) -> None:
    """Move a note to the trash, with its history.

    `loom trash restore` brings it back within 30 days. To keep it readable, `archive` it instead.

    Examples:
      loom rm old-deploy-plan
    """
    removed = session.open_notebook().rm(note, force=force)
    session.out.done(
        removed, removed.slug, f"{removed.slug} is in the trash. To undo: loom trash restore {removed.slug}"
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
    result = _notebook_to_check(session).doctor(fix=fix, all_users=all_users)
    session.out.emit(result, lambda: plain.problems(result), lambda views: views.upkeep.problems(result))
    for one in result.hosts:
        if one.last_fired_at and session.out.is_plain():
            session.out.tell(f"{one.host} last fired at {one.last_fired_at}.")
    return int(result.has_errors)


def _notebook_to_check(session: Session) -> Notebook:
    """Hooks in the user's settings also run where there is no notebook, and show the personal one there."""
    try:
        return session.open_notebook()
    except NoNotebookError as error:
        from loom_cli.hosts.user_files import globally_connected

        if session.setting("root") or not globally_connected():
            raise
        if not is_notebook(personal_root()):
            raise NoNotebookError(
                str(error) + " Your own settings have loom's hooks, which do nothing here until you have "
                "this or a personal notebook. Make that with `loom init --personal`."
            ) from None
    session.out.tell("There is no notebook here, so this checks your personal one, and your own hooks.")
    session.is_personal = True
    return session.open_notebook()
