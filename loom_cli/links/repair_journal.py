"""The link repairs that a move has yet to make.

They are stored because they can be worked out only before the move.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from loom_cli.errors import LoomError
from loom_cli.links.repairs import Repair
from loom_cli.notes.layout import Layout, path_of
from loom_cli.notes.links import Link
from loom_cli.notes.moves import Moves
from loom_cli.workspace import dot_loom
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.jsonfile import dump_object, parse_object


class Mending(NamedTuple):
    """A move, and its repairs by the slug of the linking note."""

    at: str
    old: str
    new: str
    author: str
    plan: dict[str, dict[Link, Repair]]


def save(backend: Backend, mending: Mending) -> None:
    """Call this just before the move, while holding the write lock."""
    rows = [[slug, *link, *repair] for slug, own in mending.plan.items() for link, repair in own.items()]
    if rows:
        backend.write({dot_loom.LINK_REPAIRS: dump_object(mending._asdict() | {"plan": rows})})
    else:
        clear(backend)


def clear(backend: Backend) -> None:
    with suppress(LoomError):  # A journal that stays is harmless: replaying it changes nothing.
        backend.remove([dot_loom.LINK_REPAIRS])


def load(backend: Backend) -> Mending | None:
    """The outstanding repairs, if their move took place.

    The file is checked, since it could have come with a stranger's repository.
    """
    with suppress(LoomError, TypeError, LookupError):
        stored = parse_object(backend.read(dot_loom.LINK_REPAIRS))
        mending = Mending(stored["at"], stored["old"], stored["new"], str(stored["author"]), {})
        for row in filter(_is_valid, stored["plan"]):
            mending.plan.setdefault(row[0], {})[Link(*row[1:4])] = Repair(*row[4:])
        since = ((move.old, move.new) for move in Moves(backend).all if move.at >= mending.at)
        return mending if (mending.old, mending.new) in since else None
    return None


def _is_valid(row: Any) -> bool:
    return list(map(type, row)) == [*[str] * 5, bool, bool] and Layout(()).is_note(path_of(row[0]))
