"""The trash: deleted files stay here, ignored by git, until they are restored or expire.

Each deletion first writes a list of its items into the folder for that day, and then moves their files
next to the list. An item counts as in the trash once one of its files has arrived.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from loom_cli import limits, times
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import short_slug, slug_of, title_words
from loom_cli.results import Skipped
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.jsonfile import dump_object, parse_object
from loom_cli.workspace.locks import turns

KEPT_DAYS = 30
SORTS = NOTE, FILE, MEMORY, REVISIONS = "note", "file", "memory", "revisions"

_FILES_AT_ONCE = 100


class TrashItem(NamedTuple):
    """One thing that was deleted."""

    sort: str
    path: str
    #: The paths of a note's revisions.
    revisions: Sequence[str] = ()
    at: str = ""
    #: The path of its file in the trash. Its revisions are next to that file.
    place: str = ""

    def revision_places(self) -> dict[str, str]:
        """Maps the old path of each revision to its path in the trash."""
        return {path: f"{self.place}.{at}" for at, path in enumerate(self.revisions)}


class Portion(NamedTuple):
    """A batch of the files in one day's folder, small enough to delete without holding the lock long."""

    day: str
    names: list[str]


class Trash:
    """The trash of one partition. Callers hold the write lock for every change."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def expect(self, items: Sequence[TrashItem]) -> tuple[str, list[TrashItem]]:
        """Write the list for items about to be deleted. Returns its path, and the items with `place` set."""
        at = times.format_time(times.now())
        stem = f"{dot_loom.TRASH}/{at[:10]}/{os.urandom(5).hex()}"
        self._backend.write({stem + ".json": dump_object({"at": at, "items": [one[:3] for one in items]})})
        return stem + ".json", [one._replace(at=at, place=f"{stem}-{n}") for n, one in enumerate(items)]

    def take(self, sort: str, files: Sequence[str]) -> None:
        """Delete files that have no history."""
        self.expire()
        _, items = self.expect([TrashItem(sort, path) for path in files])
        self._backend.rename({item.path: item.place for item in items})

    def take_revisions(self, by_path: Mapping[str, Sequence[str]]) -> None:
        """Delete some revisions of the notes at these paths. The notes stay."""
        _, items = self.expect([TrashItem(REVISIONS, *pair) for pair in by_path.items()])
        self._move_revisions(items)

    def finish(self, list_path: str) -> None:
        """Move to the trash the revisions of those notes in a list that are already there."""
        with suppress(InvalidInputError):
            if self._backend.kind(list_path) == "file":
                items = self._read(list_path)
                self._move_revisions(one for one in items if one.revisions and self._backend.kind(one.place))

    def _move_revisions(self, items: Iterable[TrashItem]) -> None:
        moves = (pair for item in items for pair in item.revision_places().items())
        self._backend.rename({path: place for path, place in moves if self._backend.kind(path) == "file"})

    def items(self, skipped: list[Skipped]) -> list[TrashItem]:
        """Everything that can be restored, most recently deleted first."""
        found: list[TrashItem] = []
        for folder, entries in self._backend.walk(dot_loom.TRASH, lambda day: not _is_old(day), skipped):
            present = {f"{folder}/{name}" for name, kind in entries.items() if kind == "file"}
            for path in sorted(path for path in present if path.endswith(".json")):
                try:
                    found += [item for item in self._read(path) if not present.isdisjoint(_own_files(item))]
                except LoomError as error:
                    skipped.append(Skipped(path, str(error)))
        return sorted(found, key=lambda item: item.at, reverse=True)

    def holds_note(self, name: str) -> bool:
        """Whether the trash has a note with this slug or path, or with a slug made from this title."""
        slugs = [slug_of(item.path) for item in self.items([]) if item.sort == NOTE]
        return slug_of(name) in slugs or title_words(name) in (short_slug(slug, name) for slug in slugs)

    def _read(self, path: str) -> list[TrashItem]:
        stored = parse_object(self._backend.read(path))
        at, listed = times.normal_time(stored.get("at")), stored.get("items")
        if not (at and isinstance(listed, list) and all(map(_is_valid, listed))):
            raise InvalidInputError("not a list of deleted files")
        stem = path.removesuffix(".json")
        return [TrashItem(one[0], one[1], one[2], at, f"{stem}-{n}") for n, one in enumerate(listed)]

    def discard(self, items: Iterable[TrashItem]) -> None:
        """Delete items for good."""
        self._backend.remove(place for one in items for place in (one.place, *one.revision_places().values()))

    def expire(self) -> None:
        """Delete expired files for at most TURN_SECONDS. Errors are ignored, so as not to stop a write."""
        with suppress(LoomError):
            if old := list(filter(_is_old, self._days())):
                for portion in next(turns(self._portions(old)), ()):
                    self.clear(portion)

    def portions(self) -> list[Portion]:
        """All files in batches. Clear them in this order. The lock may be released between batches."""
        return list(self._portions(self._days()))

    def clear(self, portion: Portion) -> None:
        self._backend.remove(f"{portion.day}/{name}" for name in portion.names)
        self._backend.remove_empty(portion.day)

    def _days(self) -> list[str]:
        entries = self._backend.entries(dot_loom.TRASH)
        return [f"{dot_loom.TRASH}/{name}" for name, kind in entries.items() if kind == "folder"]

    def _portions(self, days: Iterable[str]) -> Iterator[Portion]:
        for day in days:
            # Delete the lists first, so that no note can be restored with only part of its history.
            names = sorted(self._backend.entries(day), key=lambda name: not name.endswith(".json"))
            for start in range(0, len(names) or 1, _FILES_AT_ONCE):
                yield Portion(day, names[start : start + _FILES_AT_ONCE])

    def restored(self) -> dict[str, str]:
        """When each note was last restored, by its key. `prune` counts a restore as a use."""
        with suppress(LoomError):
            stored = parse_object(self._backend.read(dot_loom.RESTORED, limits.NOTE_BYTES))
            return {key: at for key, at in stored.items() if isinstance(at, str)}
        return {}

    def note_restoring(self, key: str) -> None:
        self._backend.write(
            {dot_loom.RESTORED: dump_object(self.restored() | {key: times.format_time(times.now())})}
        )


def _own_files(item: TrashItem) -> Iterator[str]:
    """The files whose presence shows that the item is in the trash."""
    yield from item.revision_places().values() if item.sort == REVISIONS else [item.place]


def _is_old(day: str) -> bool:
    return paths.split(day)[1] < times.format_time(times.now() - timedelta(days=KEPT_DAYS))[:10]


def _is_valid(listed: Any) -> bool:
    """Check an item of a list, which may come from a stranger's repository and name a forbidden path."""
    if not isinstance(listed, list) or list(map(type, listed)) != [str, str, list]:
        return False
    sort, path, revisions = listed
    return (
        sort in SORTS
        and all(isinstance(one, str) and paths.is_plain(one) for one in (path, *revisions))
        and not paths.in_history(path)
        and (sort == MEMORY) == paths.is_memory_entry(path)
        and all(paths.in_history(one) and parse_revision(one) for one in revisions)
    )
