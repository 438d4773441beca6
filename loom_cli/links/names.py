"""Chooses among files of one name as editors do, and finds the files that are not notes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import SUFFIXES
from loom_cli.notes.store import NoteStore
from loom_cli.workspace import paths


class Endings:
    """Looks up paths by their last segments, ignoring case. It is built from (path, value) pairs."""

    def __init__(self, named: Iterable[tuple[str, str]]) -> None:
        self._by_ending: dict[str, list[tuple[str, str]]] = {}
        self._nearest: dict[str, dict[str, list[tuple[str, str]]]] = {}
        for path, value in named:
            segments = label_key(path).split("/")
            for first in range(len(segments)):
                self._by_ending.setdefault("/".join(segments[first:]), []).append((path, value))

    def nearest(self, ending: str, source: str) -> list[str]:
        """The values of the paths that best match `ending` for a link in the note `source`.

        A match of the whole path wins. Otherwise the nearest does: the fewest folders up from `source`, and
        then the fewest down. A tie gives two values, with the editor's choice first.
        """
        key = label_key(ending)
        if key not in self._by_ending:
            return []
        if key not in self._nearest:
            self._nearest[key] = self._shallowest_below(key)
        below = self._nearest[key]
        is_whole = below[""][0][0].count("/") == key.count("/")
        best = below[""] if is_whole else next(below[up] for up in paths.folders_above(source) if up in below)
        return [value for _, value in best[:2]]

    def _shallowest_below(self, key: str) -> dict[str, list[tuple[str, str]]]:
        """For each folder, the least deeply nested paths below it that end in `key`."""
        below: dict[str, list[tuple[str, str]]] = {}
        for named in sorted(self._by_ending[key], key=lambda one: (one[0].count("/"), len(one[0]), one)):
            for folder in paths.folders_above(named[0]):
                best = below.setdefault(folder, [])
                if not best or best[0][0].count("/") == named[0].count("/"):
                    best.append(named)
        return below


class Attachments:
    """The files that are not notes. They are listed only when a link needs them."""

    def __init__(self, store: NoteStore) -> None:
        self._store = store

    @cached_property
    def endings(self) -> Endings:
        walk = self._store.backend.walk("", lambda folder: not _is_hidden(paths.split(folder)[1]), [])
        return Endings(
            (paths.join(folder, name),) * 2
            for folder, entries in walk
            for name, kind in entries.items()
            if kind != "folder" and not name.endswith(SUFFIXES)
        )


def _is_hidden(folder: str) -> bool:
    return folder.startswith(".") or folder == "node_modules" or paths.is_private(folder)
