"""Lets one index scan a notebook and its sources as a single tree. So their scores are on one scale.

A source's folders appear in that tree under `/NAME`, which no path in a notebook starts with.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from loom_cli.errors import InvalidInputError
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore
from loom_cli.results import Skipped
from loom_cli.sources.source import UNTRACKED, Source
from loom_cli.workspace.backend import Backend, Kind
from loom_cli.workspace.snapshot import Watch

# Ends the name of a file that git does not track. Once git does, the name changes and the file is read.
_UNTRACKED_MARK = "\1"
_ANY_STAMP = 1


class Tree:
    def __init__(self, store: NoteStore, sources: Mapping[str, Source]) -> None:
        self._store = store
        self._sources = {source.name: source for source in sources.values()}

    def beside(self, store: NoteStore) -> Tree:
        return Tree(store, self._sources)

    @property
    def watch(self) -> Watch:
        tops = tuple(f"/{name}" for name in self._sources)
        return Watch("", self._enters, self._names, self._state, also=tops)

    def _split(self, path: str) -> tuple[Source | None, str]:
        name, _, inside = path[1:].partition("/")
        return (self._sources.get(name), inside) if path.startswith("/") else (None, path)

    def _files(self, folder: str) -> tuple[Backend, str]:
        source, inside = self._split(folder)
        return source.files if source else self._store.backend, inside

    def entries(self, folder: str) -> dict[str, Kind]:
        files, inside = self._files(folder)
        return files.entries(inside)

    def folder_stamp(self, folder: str) -> int:
        files, inside = self._files(folder)
        return files.folder_stamp(inside)

    def stamps(self, folder: str, names: Sequence[str]) -> list[int]:
        files, inside = self._files(folder)
        if _UNTRACKED_MARK not in "".join(names):
            return files.stamps(inside, names)
        stamps = iter(files.stamps(inside, [name for name in names if name[-1] != _UNTRACKED_MARK]))
        return [_ANY_STAMP if name[-1] == _UNTRACKED_MARK else next(stamps) for name in names]

    def _enters(self, folder: str) -> bool:
        source, inside = self._split(folder)
        return source.enters(inside) if source else self._store.layout.holds_notes(inside)

    def _state(self, folder: str) -> int:
        source, inside = self._split(folder)
        return source.state(inside) if source else self._store.layout.state(inside)

    def _names(self, folder: str, entries: Mapping[str, Kind]) -> list[str]:
        source, inside = self._split(folder)
        if source is None:
            return self._store.note_names(inside, entries)
        names, left_out = source.choose(inside, entries)
        # Only what the user can put right is reported at every search. `sources` names the rest.
        return names + [name + _UNTRACKED_MARK for name, reason in left_out.items() if reason == UNTRACKED]

    def notes_in(self, path: str) -> Sequence[NoteFile]:
        """What a source's file holds, by its path in this tree. Raises LoomError."""
        source, inside = self._split(path)
        if source is None:
            return []
        if inside.endswith(_UNTRACKED_MARK):
            raise InvalidInputError(UNTRACKED)
        notes = source.notes_in(inside)
        for note in notes:
            if note.stated_time is None:
                note.modified = source.changed_at(inside, note.modified)
        return notes

    def as_shown(self, skipped: Skipped) -> Skipped:
        source, inside = self._split(skipped.path)
        path = source.shown_path(inside.removesuffix(_UNTRACKED_MARK)) if source else skipped.path
        return Skipped(path, skipped.reason)
