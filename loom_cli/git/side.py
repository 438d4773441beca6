"""What one side of a merge did to the notebook since the common ancestor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from loom_cli.errors import InvalidInputError
from loom_cli.git.trees import Blob, Objects, Tree
from loom_cli.learning.records import FOLDERS, AnyRecord, Mark, Record, parse_records
from loom_cli.notes.counts import note_key, note_keys
from loom_cli.notes.git_state import GIT_SETTINGS
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import SUFFIX, SUFFIXES, Layout, history_folder, slug_of
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import parse_move
from loom_cli.workspace import dot_loom, paths

#: A partition, as a prefix of paths, and the key by which a note in it is cited.
Key = tuple[str, str]


class Places:
    """Tells what a path of the repository is to the notebook, whose folder is `prefix`."""

    def __init__(self, prefix: str, layout: Layout) -> None:
        self.prefix = prefix
        self._layout = layout

    def split(self, path: str) -> tuple[str, str]:
        """A path's partition, as a prefix of it, and the rest. Outside the notebook there is no rest."""
        if not path.startswith(self.prefix):
            return path, ""
        rest = paths.split_partition(path[len(self.prefix) :])[1]
        return path[: len(path) - len(rest)], rest

    def is_note(self, path: str) -> bool:
        return self._layout.is_note(self.split(path)[1])

    def is_looms(self, path: str) -> bool:
        """Whether loom has rules of its own for merging a file. All others are git's to merge."""
        inside = self.split(path)[1]
        return bool(inside) and (
            self._layout.is_note(inside)
            or inside.startswith(dot_loom.FOLDER + "/")
            or paths.in_history(inside)
            or paths.is_memory_entry(inside)
            or inside in GIT_SETTINGS
        )

    def slug(self, path: str) -> str:
        """A note's slug, after its user's folder if it has one."""
        return slug_of(path[len(self.prefix) :])

    def folder(self, partition: str) -> str:
        """A partition's folder in the notebook, from its prefix in the repository."""
        return partition[len(self.prefix) :].rstrip("/")

    def keys(self, path: str, note_id: str | None) -> set[Key]:
        partition, rest = self.split(path)
        return {(partition, key) for key in note_keys(note_id, slug_of(rest))}


class Side:
    """`in_use` holds the notes that this side's open runs have read, and may yet cite."""

    def __init__(self, objects: Objects, places: Places, base: Tree, tree: Tree, in_use: set[Key]) -> None:
        self._objects = objects
        self._places = places
        self._base = base
        self._in_use = in_use
        self.tree = tree
        self._changed = [path for path, blob in tree.items() if blob != base.get(path)]
        self._deleted = [path for path in base if path not in tree]

    def note(self, path: str) -> NoteFile:
        return NoteFile(path, self._objects.read(path, self.tree.get(path)))

    def base_note(self, path: str) -> NoteFile:
        return NoteFile(path, self._objects.read(path, self._base.get(path)))

    def _id(self, path: str, tree: Tree) -> str | None:
        known = self._objects.note_ids
        if (path, blob := tree[path]) not in known:
            known[path, blob] = NoteFile(path, self._objects.read(path, blob)).id
        return known[path, blob]

    def read_ahead(self) -> None:
        """Leave in the objects all that `departures` has to read."""
        _ = self.departures

    def _below(
        self, folders: tuple[str, ...], candidates: list[str], tree: Tree
    ) -> Iterator[tuple[str, str, bytes]]:
        """The partition, path and content of the candidates that are in one of loom's folders."""
        starts = tuple(f"{folder}/" for folder in folders)
        found = [path for path in candidates if self._places.split(path)[1].startswith(starts)]
        self._objects.fetch((path, tree[path]) for path in found)
        return ((self._places.split(path)[0], path, self._objects.read(path, tree[path])) for path in found)

    @cached_property
    def used(self) -> set[Key]:
        """The notes that new records cite or open runs have read. Repacked records are not new."""

        def records(candidates: list[str], tree: Tree) -> dict[str, list[Key]]:
            found = {}
            for partition, path, data in self._below(FOLDERS, candidates, tree):
                with suppress(InvalidInputError):
                    for record in parse_records(path.removeprefix(partition), data):
                        found[record.id] = [(partition, key) for key in _keys_used_by(record)]
            return found

        old, new = records(self._deleted, self._base), records(self._changed, self.tree)
        return self._in_use.union(*(keys for record_id, keys in new.items() if record_id not in old))

    @cached_property
    def _moves(self) -> list[tuple[str, str]]:
        """The paths between which `loom mv` moved notes, in order."""
        moves = []
        for partition, _, data in self._below((dot_loom.MOVES,), self._changed, self.tree):
            with suppress(InvalidInputError):
                move = parse_move(data)
                old, new = partition + move.old, partition + move.new
                # A record holds slugs, and a move keeps the file's suffix.
                known = (one for one in SUFFIXES if old + one in self._base or new + one in self.tree)
                moves.append((move.at, old + (suffix := next(known, SUFFIX)), new + suffix))
        return [(old, new) for _, old, new in sorted(moves)]

    @cached_property
    def _changed_ids(self) -> dict[str, str | None]:
        notes = list(filter(self._places.is_note, self._changed))
        self._objects.fetch(
            (path, tree[path]) for path in notes for tree in (self.tree, self._base) if path in tree
        )
        return {path: self._id(path, self.tree) for path in notes}

    @cached_property
    def _by_id(self) -> dict[tuple[str, str | None], str]:
        return {(self._places.split(path)[0], note_id): path for path, note_id in self._changed_ids.items()}

    @cached_property
    def arrivals(self) -> dict[Key, str]:
        """The path of each note that the common ancestor may lack, by the key it is cited by."""
        known = {self._id(path, self._base) for path in self.departures} - {None}
        return {
            (self._places.split(path)[0], note_key(note_id, path)): path
            for path, note_id in self._changed_ids.items()
            if path not in self._base and note_id not in known
        }

    def former_paths(self, path: str) -> list[str]:
        """This path, and those from which this side moved a note to it."""
        found = [path]
        for old, new in reversed(self._moves):
            found += [old] if new == found[-1] else []
        return found

    @cached_property
    def _new_by_blob(self) -> dict[Blob, str]:
        return {self.tree[path]: path for path in self._changed_ids if path not in self._base}

    @cached_property
    def departures(self) -> dict[str, str | None]:
        """Where each note that left its path now is, or None. Another note may have taken the path."""
        deleted = list(filter(self._places.is_note, self._deleted))
        self._objects.fetch((path, self._base[path]) for path in deleted)
        candidates = deleted + [path for path in self._changed_ids if path in self._base]
        return {path: place for path in candidates if (place := self._find(path)) != path}

    def _find(self, path: str) -> str | None:
        if note_id := self._id(path, self._base):
            if self._changed_ids.get(path) == note_id:
                return path
            # A header that was damaged by hand has no id, and is still the same note.
            damaged = path if path in self.tree and self._changed_ids[path] is None else None
            return self._by_id.get((self._places.split(path)[0], note_id), damaged)
        place = path
        for old, new in self._moves:
            place = new if old == place else place
        return place if place in self.tree else self._new_by_blob.get(self._base[path])

    @cached_property
    def _history(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self.tree:
            if f"/{paths.HISTORY}/" in f"/{path}":
                folders.setdefault(paths.split(path)[0], []).append(path)
        return folders

    def revisions(self, path: str) -> list[str]:
        return self._history.get(history_folder(slug_of(path)), [])

    def highest_revision(self, path: str) -> int:
        return max((one.number for one in map(parse_revision, self.revisions(path)) if one), default=0)


def _keys_used_by(record: AnyRecord) -> list[str]:
    if isinstance(record, Mark):
        return [note_key(record.note_id, record.slug)] if record.is_use else []
    return [note_key(note.id, note.slug) for note in record.notes] if isinstance(record, Record) else []
