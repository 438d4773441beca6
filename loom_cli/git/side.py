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

#: Identifies a note across partitions: its partition's path prefix, and the key that citations use for it.
CitationKey = tuple[str, str]


class RepoPaths:
    """Interprets the repository's paths for the notebook, whose folder in the repository is `prefix`."""

    def __init__(self, prefix: str, layout: Layout) -> None:
        self.prefix = prefix
        self._layout = layout

    def split(self, path: str) -> tuple[str, str]:
        """Split a path into its partition's prefix and the rest. The rest is empty outside the notebook."""
        if not path.startswith(self.prefix):
            return path, ""
        rest = paths.split_partition(path[len(self.prefix) :])[1]
        return path[: len(path) - len(rest)], rest

    def is_note(self, path: str) -> bool:
        return self._layout.is_note(self.split(path)[1])

    def is_looms(self, path: str) -> bool:
        """Whether loom has rules of its own for merging a file. git merges all other files."""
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

    def keys(self, path: str, note_id: str | None) -> set[CitationKey]:
        partition, rest = self.split(path)
        return {(partition, key) for key in note_keys(note_id, slug_of(rest))}


class Side:
    """One side of a merge. `in_use` holds the notes that its open runs have read, and may yet cite."""

    def __init__(
        self, objects: Objects, repo_paths: RepoPaths, base: Tree, tree: Tree, in_use: set[CitationKey]
    ) -> None:
        self._objects = objects
        self._repo_paths = repo_paths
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
        blob = tree[path]
        if (path, blob) not in known:
            known[path, blob] = NoteFile(path, self._objects.read(path, blob)).id
        return known[path, blob]

    def read_ahead(self) -> None:
        """Fill the caches of `Objects` with what `departures` reads, so that a later merge is quick."""
        _ = self.departures

    def _files_in(
        self, folders: tuple[str, ...], candidates: list[str], tree: Tree
    ) -> Iterator[tuple[str, str, bytes]]:
        """The partition, path and content of the candidates that are in one of these folders."""
        starts = tuple(f"{folder}/" for folder in folders)
        found = [path for path in candidates if self._repo_paths.split(path)[1].startswith(starts)]
        self._objects.fetch((path, tree[path]) for path in found)
        return (
            (self._repo_paths.split(path)[0], path, self._objects.read(path, tree[path])) for path in found
        )

    @cached_property
    def used(self) -> set[CitationKey]:
        """The notes that new records cite or open runs have read. Repacked records are not new."""

        def records(candidates: list[str], tree: Tree) -> dict[str, list[CitationKey]]:
            found = {}
            for partition, path, data in self._files_in(FOLDERS, candidates, tree):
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
        for partition, _, data in self._files_in((dot_loom.MOVES,), self._changed, self.tree):
            with suppress(InvalidInputError):
                move = parse_move(data)
                old, new = partition + move.old, partition + move.new
                # A record holds slugs, and a move keeps the file's suffix.
                known = (one for one in SUFFIXES if old + one in self._base or new + one in self.tree)
                suffix = next(known, SUFFIX)
                moves.append((move.at, old + suffix, new + suffix))
        return [(old, new) for _, old, new in sorted(moves)]

    @cached_property
    def _changed_ids(self) -> dict[str, str | None]:
        notes = list(filter(self._repo_paths.is_note, self._changed))
        self._objects.fetch(
            (path, tree[path]) for path in notes for tree in (self.tree, self._base) if path in tree
        )
        return {path: self._id(path, self.tree) for path in notes}

    @cached_property
    def _by_id(self) -> dict[tuple[str, str | None], str]:
        return {
            (self._repo_paths.split(path)[0], note_id): path for path, note_id in self._changed_ids.items()
        }

    @cached_property
    def arrivals(self) -> dict[CitationKey, str]:
        """The path of each note that the common ancestor may lack, by the key it is cited by."""
        known = {self._id(path, self._base) for path in self.departures} - {None}
        return {
            (self._repo_paths.split(path)[0], note_key(note_id, path)): path
            for path, note_id in self._changed_ids.items()
            if path not in self._base and note_id not in known
        }

    def former_paths(self, path: str) -> list[str]:
        """This path, and those from which this side moved a note to it."""
        found = [path]
        for old, new in reversed(self._moves):
            if new == found[-1]:
                found.append(old)
        return found

    @cached_property
    def _new_by_blob(self) -> dict[Blob, str]:
        return {self.tree[path]: path for path in self._changed_ids if path not in self._base}

    @cached_property
    def departures(self) -> dict[str, str | None]:
        """Maps each path that a note has left to its new path, or to None if the note was deleted.

        Another note may have taken the old path since.
        """
        deleted = list(filter(self._repo_paths.is_note, self._deleted))
        self._objects.fetch((path, self._base[path]) for path in deleted)
        candidates = deleted + [path for path in self._changed_ids if path in self._base]
        current = {path: self._current_path(path) for path in candidates}
        return {old: new for old, new in current.items() if new != old}

    def _current_path(self, path: str) -> str | None:
        """Follow the ancestor's note by its id, or without one by recorded moves and then by content."""
        if note_id := self._id(path, self._base):
            if self._changed_ids.get(path) == note_id:
                return path
            # A header that was damaged by hand has no id, and is still the same note.
            damaged = path if path in self.tree and self._changed_ids[path] is None else None
            return self._by_id.get((self._repo_paths.split(path)[0], note_id), damaged)
        place = path
        for old, new in self._moves:
            if old == place:
                place = new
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
