"""Keeps a cache that is made from notes in step with their files."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from loom_cli.errors import LoomError, PathAccessError, StorageError
from loom_cli.index.commit_dates import CommitDates
from loom_cli.index.comparing import any_compares
from loom_cli.notes.editors import Templates
from loom_cli.notes.layout import SUFFIX, SUFFIXES, path_of, slug_at, slug_of
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore
from loom_cli.results import Reporter, Skipped
from loom_cli.workspace import snapshot
from loom_cli.workspace.cache import Cache, Database, from_blob, to_blob, transaction

# The notes that are not `.md` files. Each one's slug depends on the files beside it.
_SCHEMA = "CREATE TABLE other_suffixes (path BLOB PRIMARY KEY, slug BLOB);"
# With fewer files than this, starting worker processes takes longer than they save.
_SHARED_FROM = 1500


class Tables(NamedTuple):
    """What one cache holds."""

    file: str
    version: int
    schema: str
    #: Replaces the rows of a slug. Without a note it only deletes them.
    put: Callable[[Database, bytes, Any], None]
    #: Called once after a batch of `put`s.
    finish: Callable[[Database], None] = lambda _: None
    #: Whether its rows say when each note was changed.
    is_dated: bool = False
    #: Turns a note into what `put` gets. The first build of a large index calls it in worker processes.
    prepare: Callable[[NoteFile], object] | None = None


class _Loaded(NamedTuple):
    slug: str | None
    content: object
    problem: str | None
    should_retry: bool = False


class _Loader(NamedTuple):
    store: NoteStore
    dates: CommitDates | None
    prepare: Callable[[NoteFile], object] | None
    on_load: Callable[[NoteFile], None] | None

    def load(self, path: str) -> _Loaded:
        slug = slug_at(self.store.backend, path)
        try:
            note = self.store.load_listed(path)
        except LoomError as error:
            may_pass = isinstance(error, StorageError | PathAccessError)
            return _Loaded(slug if path.endswith(SUFFIX) else None, None, str(error), may_pass)
        if note is None:
            return _Loaded(slug, None, None)
        if self.dates:
            self.dates.date(note)
        if self.on_load:
            self.on_load(note)
        problem = next((error.reason for error in note.errors), None)
        return _Loaded(slug, self.prepare(note) if self.prepare else note, problem)

    def each(self, files: list[str], *, is_first: bool) -> Generator[_Loaded, None, None]:
        can_be_shared = self.store.backend.root and self.prepare and not self.on_load
        if can_be_shared and is_first and len(files) >= _SHARED_FROM:
            from loom_cli.workspace.workers import mapped

            return mapped(self._replace(store=self.store.without_followers()).load, files)
        return (self.load(path) for path in files)


class NoteCache:
    def __init__(self, store: NoteStore, reporter: Reporter, tables: Tables) -> None:
        self._store = store
        self._reporter = reporter
        self._tables = tables
        self._cache = Cache(
            store.backend,
            tables.file,
            tables.version,
            snapshot.SCHEMA + _SCHEMA + tables.schema,
            functions=[any_compares],
        )

    def reading(self, on_load: Callable[[NoteFile], None] | None = None) -> snapshot.Reading:
        """Access for one operation. Its `skipped` names the files with errors.

        `on_load` sees each note that has to be read for it.
        """
        return snapshot.Reading(self._cache, partial(self._refresh, on_load))

    def drop(self, slugs: Sequence[str]) -> None:
        """Drop the text of deleted notes now. Every other change is found at the next reading."""

        def delete(db: Database) -> None:
            with transaction(db):
                gone = [slug for slug in slugs if not self._store.exists(slug)]
                for slug in gone:
                    self._put(db, path_of(slug), slug)
                # On Windows, a note that is renamed back has its old stamp.
                snapshot.unsettle(db, (slug + suffix for slug in gone for suffix in ("", *SUFFIXES)))
                self._tables.finish(db)

        if self._cache.exists():
            self._cache.use(delete)

    def _refresh(self, on_load: Callable[[NoteFile], None] | None, db: Database) -> list[Skipped]:
        layout = self._store.layout
        watch = snapshot.Watch("", layout.holds_notes, self._store.note_names, layout.state)
        skipped = snapshot.refresh(db, self._store.backend, watch, partial(self._apply, on_load, db))
        return Templates(self._store.backend).without_excused(skipped)

    def _forget(self, db: Database, changes: snapshot.Changes) -> list[str]:
        """Drop the removed notes, and those whose slug may have changed. Returns the files to read."""
        others = {
            from_blob(path): from_blob(slug) for path, slug in db.execute("SELECT * FROM other_suffixes")
        }
        stems = set(map(slug_of, changes.changed + changes.removed)) if others else ()
        unsure = [path for path in others if slug_of(path) in stems or path in stems]
        for path in dict.fromkeys(unsure + changes.removed):
            self._put(db, path, others.get(path) or (slug_of(path) if path.endswith(SUFFIX) else None))
        return list(dict.fromkeys(changes.changed + sorted(set(unsure) - set(changes.removed))))

    def _apply(
        self, on_load: Callable[[NoteFile], None] | None, db: Database, changes: snapshot.Changes
    ) -> None:
        waiting = self._forget(db, changes)
        is_built = bool(waiting and db.execute("SELECT 1 FROM stamps LIMIT 1").fetchall())
        dates = (
            CommitDates(self._store.backend, waiting, after_edit=is_built) if self._tables.is_dated else None
        )
        loader = _Loader(self._store, dates, self._tables.prepare, on_load)
        with closing(loader.each(waiting, is_first=not is_built)) as loaded:
            for path, one in zip(self._reporter.track("Indexing", waiting), loaded, strict=True):
                if one.should_retry:
                    changes.retry_later(path)
                self._put(db, path, one.slug, one.content, one.problem)
        if changes.changed or changes.removed:
            self._tables.finish(db)

    def _put(
        self,
        db: Database,
        path: str,
        slug: str | None,
        content: object = None,
        problem: str | None = None,
    ) -> None:
        db.execute("DELETE FROM problems WHERE path = ?", (to_blob(path),))
        if problem:
            db.execute("INSERT INTO problems VALUES (?, ?)", (to_blob(path), to_blob(problem)))
        if not path.endswith(SUFFIX):
            db.execute("DELETE FROM other_suffixes WHERE path = ?", (to_blob(path),))
            if content and slug:
                db.execute("INSERT INTO other_suffixes VALUES (?, ?)", (to_blob(path), to_blob(slug)))
        if slug is not None:
            self._tables.put(db, to_blob(slug), content)
