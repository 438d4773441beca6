"""The record of moved and retitled notes, by which an old slug or title still leads to its note."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from loom_cli import limits, times
from loom_cli.errors import InvalidInputError, LoomError, NotFoundError
from loom_cli.notes.unfinished import stranded_files
from loom_cli.results import Skipped
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.dot_loom import MOVES, private_twin
from loom_cli.workspace.jsonfile import dump_object, parse_object

#: The prefix of the path of each record of a title change.
RETITLES = f"{MOVES}/title-"
_ALL_RETITLES = RETITLES, private_twin(RETITLES)


class Move(NamedTuple):
    at: str
    old: str
    new: str
    note_id: str | None
    #: For a change of title, the old title. The slug does not change, so `old` equals `new`.
    title: str | None = None

    def to_json(self) -> bytes:
        record = {"at": self.at, "from": self.old, "to": self.new, "id": self.note_id}
        return dump_object(record if self.title is None else record | {"title": self.title})


def parse_move(data: bytes) -> Move:
    record = parse_object(data)
    at = times.normal_time(record.get("at"))
    old, new, note_id = record.get("from"), record.get("to"), record.get("id")
    if not (at and isinstance(old, str) and isinstance(new, str) and isinstance(note_id, str | None)):
        raise InvalidInputError("not a record of a move: it needs `at`, `from` and `to`")
    title = record.get("title")
    return Move(at, old, new, note_id, title if isinstance(title, str) else None)


class Moves:
    """All moves of a partition, oldest first."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.skipped: list[Skipped] = []
        self._records = {
            f"{folder}/{name}"
            for top in (MOVES, private_twin(MOVES))
            for folder, entries in backend.walk(top, lambda _: False, self.skipped)
            for name in entries
            if name.endswith(".json")
        }
        # A record is written before its move. Skip those whose move a crash prevented.
        self._records -= set(stranded_files(backend) if self._records else ())
        self.all = self._read(path for path in self._records if not path.startswith(_ALL_RETITLES))
        self._from: dict[str, list[Move]] = {}
        for move in self.all:
            self._from.setdefault(move.old, []).append(move)

    @cached_property
    def retitles(self) -> list[Move]:
        """The changes of title, oldest first. Only links need them."""
        return self._read(path for path in self._records if path.startswith(_ALL_RETITLES))

    def _read(self, records: Iterable[str]) -> list[Move]:
        moves = []
        for path in sorted(records):
            try:
                moves.append(parse_move(self._backend.read(path, limits.MIB)))
            except NotFoundError:
                continue
            except LoomError as error:
                self.skipped.append(Skipped(path, str(error)))
        return sorted(moves, key=lambda move: move[:3])

    def follow(self, slug: str, since: str) -> str:
        """Where the note that had `slug` at the time `since` is now."""
        while move := next((move for move in self._from.get(slug, ()) if move.at > since), None):
            slug, since = move.new, move.at
        return slug

    def destination(self, slug: str) -> str | None:
        """Where the last note that left `slug` is now."""
        moves = self._from.get(slug)
        return self.follow(moves[-1].new, moves[-1].at) if moves else None
