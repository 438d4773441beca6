"""The folders and files that are searched beside the notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session

if TYPE_CHECKING:
    from loom_cli.sources.source_list import SourceInfo

SOURCES = """Search what your team already wrote down, where it lies.

A source is a folder or file, such as decision records or another agent's rules. loom shows its
notes beside the notebook's, and never changes it. Without a subcommand this lists the sources.

Examples:
  loom sources
  loom sources add --found
"""


def _row(source: SourceInfo) -> tuple[object, ...]:
    return source.name, source.path, source.kind, source.notes, "private" if source.private else "shared"


def sources_list(session: Session) -> None:
    """List the sources in use, and those that were found and are not.

    A pipe gets name, path, kind, number of notes, shared or private, and used or found, separated
    by tabs. Each file that a source leaves out is named on stderr.

    Examples:
      loom sources list
    """
    result = session.open_notebook().sources.list()
    rows = [*((*_row(one), "used") for one in result), *((*_row(one), "found") for one in result.found)]
    session.out.emit(result, lambda: plain.rows(rows), lambda views: views.sources.listed(result), whole=True)
    if result.found and session.out.is_plain():
        session.out.tell("To use those that were found, run `loom sources add --found`.")


def sources_add(
    session: Session,
    path: Annotated[str | None, argument("PATH", "A folder, or one Markdown file.")] = None,
    name: Annotated[
        str | None, option("--name", "NAME", "What its notes' slugs start with. Default: the path's end.")
    ] = None,
    found: Annotated[bool, flag("--found", "Add all the sources that loom has found.")] = False,
) -> None:
    """Add a source.

    What git tracks is named in the notebook's settings, for the whole team. Anything else is
    named in your own, and is private. With --personal it is a source in all your projects.

    Examples:
      loom sources add docs/adr
      loom sources add ~/notes/postgres --name pg
      loom sources add --found
    """
    added = session.open_notebook().sources.add(path, name=name, found=found)
    session.out.emit(
        added, lambda: plain.rows(map(_row, added)), lambda views: views.sources.added(added), whole=True
    )
    if not added and session.out.is_plain():
        session.out.tell("No source was found that is not in use.")


def sources_remove(session: Session, name: Annotated[str, argument("NAME", "The source's name.")]) -> None:
    """Stop using a source. Its files stay as they are.

    Examples:
      loom sources remove adr
    """
    removed = session.open_notebook().sources.remove(name)
    session.out.done(removed, removed.name, f"{removed.path} is no longer a source.")
