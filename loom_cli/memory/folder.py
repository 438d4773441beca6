"""Reads the entries of one folder. A large folder has a cache, which is checked against the files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from loom_cli import limits
from loom_cli.errors import LoomError, NotFoundError, PathAccessError, StorageError
from loom_cli.memory.entry import MemoryEntry, entry_names, key_named, parse_entry
from loom_cli.notes.document import content_hash
from loom_cli.results import Skipped
from loom_cli.text.analyser import analyse
from loom_cli.text.languages import language_of
from loom_cli.workspace import dot_loom, paths, snapshot
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.cache import Cache, Database, to_blob, version_with

# Raise this when the rows, the analyser or the reading of entries change.
_VERSION = 2
_SCHEMA = """
CREATE TABLE entries (key BLOB, path BLOB PRIMARY KEY, problem BLOB, fields TEXT, language TEXT, terms TEXT)
"""
# A folder with fewer entries gets no cache. It is read as quickly from its files, and a notebook may have
# a small scope for each of many users.
CACHED_FROM = 200


class Row(NamedTuple):
    """The cached form of one file: its entry and search terms, or the reason why it cannot be read."""

    key: bytes
    path: bytes
    problem: bytes | None = None
    #: The entry's fields as JSON, which is decoded only for the entries that are shown.
    fields: str = ""
    language: str = ""
    terms: str = ""

    def entry(self) -> MemoryEntry:
        return MemoryEntry(*json.loads(self.fields))


class Folder:
    def __init__(self, backend: Backend, path: str, languages: Sequence[str]) -> None:
        self._backend = backend
        self._path = path
        self._languages = languages
        file = dot_loom.named(dot_loom.MEMORY_INDEX, content_hash(to_blob(path)))
        self._cache = Cache(backend, file, version_with(_VERSION, languages), snapshot.SCHEMA + _SCHEMA)

    def rows(self) -> list[Row]:
        if not self._has_cache():
            names = entry_names(self._backend.entries(self._path))
            if len(names) < CACHED_FROM:
                rows = (self._read(f"{self._path}/{name}") for name in names)
                return [row for row in rows if row]
        return snapshot.Reading(self._cache, self._refresh).read(_stored_rows)

    def drop_deleted(self) -> None:
        """Remove deleted entries from the cache, so that their text remains only in the trash."""
        if self._has_cache():
            self._cache.use(self._refresh)

    def _has_cache(self) -> bool:
        # `Cache.exists` creates `.loom/local`, which reading a small scope should not do.
        return self._backend.kind(dot_loom.LOCAL) is not None and self._cache.exists()

    def _refresh(self, db: Database) -> list[Skipped]:
        watch = snapshot.Watch(self._path, lambda _: False, lambda _, listed: entry_names(listed))
        skipped = snapshot.refresh(db, self._backend, watch, partial(self._apply, db))
        if skipped:
            # List the folder again to raise its error. An unreadable folder must not look like an empty one.
            self._backend.entries(self._path)
        return skipped

    def _apply(self, db: Database, changes: snapshot.Changes) -> None:
        for path in changes.removed + changes.changed:
            db.execute("DELETE FROM entries WHERE path = ?", (to_blob(path),))
        for path in changes.changed:
            if row := self._read(path, changes):
                db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", row)

    def _read(self, path: str, changes: snapshot.Changes | None = None) -> Row | None:
        place = to_blob(key_named(paths.split(path)[1])), to_blob(path)
        try:
            entry = parse_entry(path, self._backend.read(path, limits.MEMORY_BYTES))
        except NotFoundError:
            return None
        except LoomError as error:
            if changes and isinstance(error, StorageError | PathAccessError):
                changes.retry_later(path)
            return Row(*place, to_blob(str(error)))
        text = f"{entry.key} {entry.title} {entry.content}"
        # Detect the language without the key: a key such as `k` or `de` would look like a foreign word.
        sample = entry.content if entry.title == entry.key else f"{entry.title} {entry.content}"
        language = language_of(sample, self._languages)
        return Row(*place, None, json.dumps([*vars(entry).values()]), language, analyse(text, language))


def _stored_rows(db: Database) -> list[Row]:
    return list(map(Row._make, db.execute("SELECT * FROM entries")))
