"""The part of the index that holds each note's links, and the names by which links can reach it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loom_cli.index.note_cache import Tables
from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import title_words
from loom_cli.notes.links import Link, find_links, name_key
from loom_cli.notes.model import NoteFile
from loom_cli.workspace import dot_loom
from loom_cli.workspace.cache import Database, from_blob, to_blob

# Raise this when the tables, or the reading of links or titles, change.
_VERSION = 6
# A link's target depends on other notes, so it is not stored. For a name, `keys` gives the notes that
# are called so, and with `is_link` the notes that link to that name.
_SCHEMA = """
CREATE TABLE pages (slug BLOB UNIQUE, names TEXT, links TEXT);
CREATE TABLE keys (key BLOB, is_link INTEGER, page INTEGER, PRIMARY KEY (key, is_link, page)) WITHOUT ROWID
"""


class Names(NamedTuple):
    """What a note is called. `short` is its slug without the random ending."""

    slug: str
    id: str | None
    title: str
    aliases: list[str]
    short: str | None

    @classmethod
    def of(cls, note: NoteFile) -> Names:
        return cls(note.slug, note.id, note.title, note.aliases, note.short_slug)

    @property
    def titles(self) -> dict[str, set[str]]:
        """Its title and aliases, by their keys."""
        titles: dict[str, set[str]] = {}
        for name in self.title, *self.aliases:
            titles.setdefault(name_key(name), set()).add(label_key(name))
        return titles

    @property
    def keys(self) -> set[str]:
        names = filter(None, [self.short, self.title, *self.aliases])
        return {name_key(f"{self.slug}.md"), name_key(self.slug), *map(name_key, names)}


class LinkingNote(NamedTuple):
    """A note's links, with their lines."""

    slug: str
    is_dendrons: bool
    links: list[tuple[Link, int]]

    @property
    def keys(self) -> set[str]:
        distinct = {link for link, _ in self.links}
        names = {name for link in distinct for name in (link.path, link.after_bar) if name}
        # A title also leads to the note whose slug was made from it.
        return {*map(name_key, names), *map(title_words, names)}


def _source(slug: bytes, stored: str) -> LinkingNote:
    dendrons, links = json.loads(stored)
    return LinkingNote(from_blob(slug), dendrons, [(Link(*link), line) for link, line in links])


def _key_rows(
    page: int | None, names: Names, source: LinkingNote | None
) -> list[tuple[bytes, int, int | None]]:
    both = enumerate((names.keys, source.keys if source else ()))
    return [(to_blob(key), is_link, page) for is_link, keys in both for key in keys]


def _put(db: Database, slug: bytes, note: NoteFile | None) -> None:
    old = db.execute("SELECT rowid, names, links FROM pages WHERE slug = ?", (slug,)).fetchone()
    if old:
        rows = _key_rows(old[0], Names(*json.loads(old[1])), old[2] and _source(slug, old[2]))
        db.executemany("DELETE FROM keys WHERE key = ? AND is_link = ? AND page = ?", rows)
        db.execute("DELETE FROM pages WHERE rowid = ?", old[:1])
    if note is None:
        return
    names = Names.of(note)
    links = list(find_links(note))
    source = LinkingNote(note.slug, note.is_dendrons, links) if links else None
    row = slug, json.dumps(names), json.dumps(source[1:]) if source else None
    page = db.execute("INSERT INTO pages VALUES (?, ?, ?)", row).lastrowid
    db.executemany("INSERT INTO keys VALUES (?, ?, ?)", _key_rows(page, names, source))


TABLES = Tables(dot_loom.LINK_INDEX, _VERSION, _SCHEMA, _put)


class LinkTable:
    """Look-ups within one reading of the index."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # A note may be asked for by each of thousands of aliases.
        self._names: dict[int, Names] = {}

    def names_of(self, slug: str) -> Names | None:
        row = self._db.execute("SELECT names FROM pages WHERE slug = ?", (to_blob(slug),)).fetchone()
        return Names(*json.loads(row[0])) if row else None

    def called(self, key: str) -> list[Names]:
        """The notes with a name that has this key."""
        sql = "SELECT page FROM keys WHERE key = ? AND is_link = 0"
        return [self._names_at(page) for (page,) in self._db.execute(sql, (to_blob(key),))]

    def _names_at(self, page: int) -> Names:
        if page not in self._names:
            (names,) = self._db.execute("SELECT names FROM pages WHERE rowid = ?", (page,)).fetchone()
            self._names[page] = Names(*json.loads(names))
        return self._names[page]

    def source(self, slug: str) -> LinkingNote:
        row = self._db.execute("SELECT slug, links FROM pages WHERE slug = ?", (to_blob(slug),)).fetchone()
        return _source(*row) if row and row[1] else LinkingNote(slug, False, [])

    def sources(self) -> Iterator[LinkingNote]:
        """Every note that has links."""
        return (
            _source(*row) for row in self._db.execute("SELECT slug, links FROM pages WHERE links NOT NULL")
        )

    def linking_to(self, keys: Iterable[str]) -> Iterator[LinkingNote]:
        """The notes with a link that has one of these keys, by slug."""
        sql = "SELECT page FROM keys WHERE key = ? AND is_link = 1"
        pages = {page for key in keys for page in self._db.execute(sql, (to_blob(key),))}
        sql = "SELECT slug, links FROM pages WHERE rowid = ?"
        found = dict(self._db.execute(sql, page).fetchone() for page in pages)
        return (_source(slug, found[slug]) for slug in sorted(found))
