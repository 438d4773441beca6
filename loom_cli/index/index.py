"""The SQLite index of a partition's notes and its sources', refreshed from the files at each use."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from loom_cli.index.note_cache import NoteCache, Tables
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore
from loom_cli.results import Reporter
from loom_cli.text.analyser import FTS_TOKENIZER
from loom_cli.workspace import dot_loom
from loom_cli.workspace.cache import Database, version_with
from loom_cli.workspace.snapshot import Reading

if TYPE_CHECKING:
    from loom_cli.index.entry import Entry
    from loom_cli.sources.mounted import Sources

# Raise this when the tables, the analyser or the reading of notes change.
_VERSION = 13
_SCHEMA = f"""
CREATE TABLE notes (
    slug BLOB UNIQUE, key BLOB, short_slug BLOB, title_key TEXT, digest TEXT, length INTEGER,
    archived INTEGER, source TEXT, cited INTEGER, successes INTEGER, changed_at TEXT, facets BLOB,
    summary TEXT, heading_key TEXT, names BLOB, review_key BLOB, review_facts TEXT
);
CREATE INDEX notes_by_key ON notes (key);
CREATE INDEX notes_by_length ON notes (length);
CREATE INDEX archived_notes ON notes (archived) WHERE archived;
CREATE INDEX notes_of_sources ON notes (source) WHERE source IS NOT NULL;
CREATE VIRTUAL TABLE words USING fts5 (title, labels, body, tokenize = "{FTS_TOKENIZER}");
INSERT INTO words (words, rank) VALUES ('hashsize', 16000000);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row);
CREATE TABLE languages (note INTEGER PRIMARY KEY, language TEXT);
CREATE TABLE totals (notes INTEGER, length INTEGER, languages TEXT);
INSERT INTO totals VALUES (0, 0, '[]')
"""


class Index:
    def __init__(self, store: NoteStore, reporter: Reporter, languages: Sequence[str] = ()) -> None:
        self._store = store
        self._reporter = reporter
        version = version_with(_VERSION, languages)
        tables = Tables(
            dot_loom.INDEX, version, _SCHEMA, _put, _sum_lengths, True, partial(_entry, languages)
        )
        self._cache = NoteCache(store, reporter, tables)

    @cached_property
    def links(self) -> NoteCache:
        """Links have a file of their own, so that a search never waits for them to be parsed."""
        from loom_cli.index.links import TABLES

        return NoteCache(self._store, self._reporter, TABLES)

    def reading(self, sources: Sources | None) -> Reading:
        return self._cache.reading(sources=sources)

    def drop(self, slugs: Sequence[str]) -> None:
        self._cache.drop(slugs)
        self.links.drop(slugs)


def _entry(languages: Sequence[str], note: NoteFile) -> Entry:
    from loom_cli.index.entry import Entry

    return Entry(languages, note)


def _sum_lengths(db: Database) -> None:
    db.execute("UPDATE totals SET (notes, length) = (SELECT count(*), total(length) FROM notes)")
    db.execute("UPDATE totals SET languages = (SELECT json_group_array(DISTINCT language) FROM languages)")


def _put(db: Database, slug: bytes, entry: Entry | None) -> None:
    old = db.execute("SELECT rowid, summary FROM notes WHERE slug = ?", (slug,)).fetchone()
    if entry and old and old[1] == entry.summary:
        return
    if old:
        db.execute("DELETE FROM notes WHERE rowid = ?", old[:1])
        db.execute("DELETE FROM words WHERE rowid = ?", old[:1])
        db.execute("DELETE FROM languages WHERE note = ?", old[:1])
    if entry is None:
        return
    row, texts, language = entry.rows
    rowid = db.execute(f"INSERT INTO notes VALUES (?{', ?' * len(row)})", (slug, *row)).lastrowid
    db.execute("INSERT INTO words (rowid, title, labels, body) VALUES (?, ?, ?, ?)", (rowid, *texts))
    db.execute("INSERT INTO languages VALUES (?, ?)", (rowid, language))
