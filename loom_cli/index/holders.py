"""Finds the notes that hold a word. The index knows only stems, so the word is looked up in the note."""

from __future__ import annotations

import json
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice

from loom_cli.errors import LoomError
from loom_cli.notes.store import NoteStore
from loom_cli.text.analyser import Searchable, forms_in, fts_any
from loom_cli.workspace.cache import Database, from_blob
from loom_cli.workspace.snapshot import Reading

# A word that none of this many notes with its stem holds counts as held by none.
_MOST_READ = 30


class Holders:
    """Serves one operation. A `term` and a `word` are a key of `query_words`, and one of its values."""

    def __init__(self, store: NoteStore, index: Reading) -> None:
        self._store = store
        self._index = index
        self._texts: dict[str, Searchable] = {}

    def any_has_stem(self, term: str, word: str, among: Container[str]) -> bool:
        """Whether one of the notes with these slugs holds the word in some form."""
        return self._index.read(lambda db: any(slug in among for slug in _with_stem(db, term, word)))

    def any_has_word(self, term: str, word: str, without: Container[str] = ()) -> bool:
        """Whether a note, other than those with these slugs, holds that very word."""

        def candidates(db: Database) -> list[str]:
            return list(islice((one for one in _with_stem(db, term, word) if one not in without), _MOST_READ))

        if any(text.holds(word) for slug, text in self._texts.items() if slug not in without):
            return True
        unread = (slug for slug in self._index.read(candidates) if slug not in self._texts)
        return any(self._read(slug).holds(word) for slug in unread)

    def _read(self, slug: str) -> Searchable:
        text = ""
        with suppress(LoomError):
            text = f"{slug} {self._store.load(slug).file.text}"
        self._texts[slug] = Searchable(text)
        return self._texts[slug]


def _with_stem(db: Database, term: str, word: str) -> Iterator[str]:
    languages = json.loads(db.execute("SELECT languages FROM totals").fetchone()[0])
    forms = {form for language in languages for form in forms_in({term: [word]}, language)[term]}
    sql = "SELECT slug FROM words JOIN notes ON notes.rowid = words.rowid WHERE words MATCH ?"
    return (from_blob(slug) for (slug,) in (db.execute(sql, (fts_any(forms),)) if forms else ()))
