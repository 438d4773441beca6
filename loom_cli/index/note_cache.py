"""Keeps a cache that is made from notes in step with their files."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from loom_cli.errors import LoomError, NotFoundError, PathAccessError, StorageError
from loom_cli.index.commit_dates import CommitDates
from loom_cli.index.comparing import any_compares
from loom_cli.notes.editors import Templates
from loom_cli.notes.layout import SUFFIX, SUFFIXES, path_of, slug_at, slug_of
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore
from loom_cli.results import Reporter, Skipped
from loom_cli.workspace import snapshot
from loom_cli.workspace.cache import Cache, Database, from_blob, to_blob, transaction

if TYPE_CHECKING:
    from loom_cli.sources.mounted import Sources
    from loom_cli.sources.scanning import Tree

# The notes that are not `.md` files. Each one's slug depends on the files beside it.
_SCHEMA = "CREATE TABLE other_suffixes (path BLOB PRIMARY KEY, slug BLOB);"
# The notes that each file of a source holds. It may be cut into several.
_SCHEMA += "CREATE TABLE in_sources (path BLOB, slug BLOB, PRIMARY KEY (path, slug)) WITHOUT ROWID;"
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
    #: For a source's file, the slug and content of each of its notes.
    parts: Sequence[tuple[str, object]] = ()


class _Loader(NamedTuple):
    store: NoteStore
    dates: CommitDates | None
    prepare: Callable[[NoteFile], object] | None
    on_load: Callable[[NoteFile], None] | None
    tree: Tree | None

    def _load_from_source(self, tree: Tree, path: str) -> _Loaded:
        try:
            notes = tree.notes_in(path)
        except NotFoundError:
            return _Loaded(None, None, None)
        except LoomError as error:
            return _Loaded(None, None, str(error), isinstance(error, StorageError))
        problem = next((error.reason for note in notes for error in note.errors), None)
        parts = [(note.slug, self.prepare(note) if self.prepare else note) for note in notes]
        return _Loaded(None, None, problem, parts=parts)

    def load(self, path: str) -> _Loaded:
        if self.tree and _is_in_source(path):
            return self._load_from_source(self.tree, path)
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

            store = self.store.without_followers()
            tree = self.tree and self.tree.beside(store)
            return mapped(self._replace(store=store, tree=tree).load, files)
        return (self.load(path) for path in files)


def _is_in_source(path: str) -> bool:
    return path.startswith("/")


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

    def reading(
        self, on_load: Callable[[NoteFile], None] | None = None, sources: Sources | None = None
    ) -> snapshot.Reading:
        """Access for one operation. Its `skipped` names the files with errors.

        `on_load` sees each note that has to be read for it.
        """
        return snapshot.Reading(self._cache, partial(self._refresh, on_load, sources))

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

    def _refresh(
        self, on_load: Callable[[NoteFile], None] | None, sources: Sources | None, db: Database
    ) -> list[Skipped]:
        backend, layout, tree = self._store.backend, self._store.layout, None
        watch = snapshot.Watch("", layout.holds_notes, self._store.note_names, layout.state)
        if sources and sources.by_name:
            from loom_cli.sources.scanning import Tree

            tree = Tree(self._store, sources.by_name)
            watch = tree.watch
        skipped = snapshot.refresh(db, tree or backend, watch, partial(self._apply, on_load, tree, db))
        own = Templates(backend).without_excused([one for one in skipped if not _is_in_source(one.path)])
        others = [tree.as_shown(one) for one in skipped if _is_in_source(one.path)] if tree else []
        return own + others + (sources.unusable if sources else [])

    def _forget(self, db: Database, changes: snapshot.Changes) -> list[str]:
        """Drop the removed notes, and those whose slug may have changed. Returns the files to read."""
        others = {
            from_blob(path): from_blob(slug) for path, slug in db.execute("SELECT * FROM other_suffixes")
        }
        stems = set(map(slug_of, changes.changed + changes.removed)) if others else ()
        unsure = [path for path in others if slug_of(path) in stems or path in stems]
        for path in dict.fromkeys(unsure + changes.removed):
            if _is_in_source(path):
                self._put_parts(db, path, ())
            else:
                self._put(db, path, others.get(path) or (slug_of(path) if path.endswith(SUFFIX) else None))
        return list(dict.fromkeys(changes.changed + sorted(set(unsure) - set(changes.removed))))

    def _apply(
        self,
        on_load: Callable[[NoteFile], None] | None,
        tree: Tree | None,
        db: Database,
        changes: snapshot.Changes,
    ) -> None:
        waiting = self._forget(db, changes)
        is_built = bool(waiting and db.execute("SELECT 1 FROM stamps LIMIT 1").fetchall())
        own = [path for path in waiting if not _is_in_source(path)]
        dates = CommitDates(self._store.backend, own, after_edit=is_built) if self._tables.is_dated else None
        loader = _Loader(self._store, dates, self._tables.prepare, on_load, tree)
        with closing(loader.each(waiting, is_first=not is_built or not own)) as loaded:
            for path, one in zip(self._reporter.track("Indexing", waiting), loaded, strict=True):
                if one.should_retry:
                    changes.retry_later(path)
                if _is_in_source(path):
                    self._put_parts(db, path, one.parts, one.problem)
                else:
                    self._put(db, path, one.slug, one.content, one.problem)
        if changes.changed or changes.removed:
            self._tables.finish(db)

    def _put_parts(
        self, db: Database, path: str, parts: Sequence[tuple[str, object]], problem: str | None = None
    ) -> None:
        key, contents = to_blob(path), {to_blob(slug): content for slug, content in parts}
        before = [slug for (slug,) in db.execute("SELECT slug FROM in_sources WHERE path = ?", (key,))]
        db.execute("DELETE FROM in_sources WHERE path = ?", (key,))
        db.executemany("INSERT INTO in_sources VALUES (?, ?)", [(key, slug) for slug in contents])
        for slug, content in (dict.fromkeys(before) | contents).items():
            self._tables.put(db, slug, content)
        self._put(db, path, None, None, problem)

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
