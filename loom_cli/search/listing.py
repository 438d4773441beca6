"""Listing notes, with their counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from sqlite3 import SQLITE_LIMIT_VARIABLE_NUMBER

from loom_cli.index.catalogue import all_listed
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.results import Listing, Skipped
from loom_cli.search.corpus import Corpus
from loom_cli.search.narrowing import narrowed
from loom_cli.workspace.cache import Database

_NOTES_AT_A_TIME = 2500


class NoteStream:
    """Notes in a fixed order, read from the index in batches as the caller iterates.

    No lock is held between batches, so a note that is deleted meanwhile is left out.
    """

    def __init__(self, corpus: Corpus, slugs: list[bytes], with_counts: bool) -> None:
        self._corpus = corpus
        self._slugs = slugs
        self._with_counts = with_counts

    def __len__(self) -> int:
        return len(self._slugs)

    def __iter__(self) -> Iterator[ListedNote]:
        return (note for _, note in self.by_slug())

    def by_slug(self) -> Iterator[tuple[bytes, ListedNote]]:
        """Each note with this stream's own copy of its slug, which a caller can keep at no cost in memory."""
        done = 0
        while done < len(self._slugs):
            count, slugs, notes = self._corpus.index.read(partial(self._batch, done))
            if self._with_counts:
                self._corpus.add_counts(notes)
            self._corpus.add_staleness(notes)
            yield from zip(slugs, notes, strict=True)
            done += count
            notes.clear()

    def _batch(self, start: int, db: Database) -> tuple[int, list[bytes], list[ListedNote]]:
        slugs = self._slugs[start : start + min(_NOTES_AT_A_TIME, db.getlimit(SQLITE_LIMIT_VARIABLE_NUMBER))]
        # By rowid, each page of the table is read once.
        rowids = f"SELECT rowid FROM notes WHERE slug IN (?{', ?' * (len(slugs) - 1)})"
        summaries = dict(db.execute(f"SELECT slug, summary FROM notes WHERE rowid IN ({rowids})", slugs))
        present = [slug for slug in slugs if slug in summaries]
        return len(slugs), present, all_listed(summaries[slug] for slug in present)

    @property
    def skipped(self) -> list[Skipped]:
        """The files that had to be passed over. The list is complete only after iterating."""
        return self._corpus.skipped

    def whole(self) -> Listing[ListedNote]:
        return Listing(list(self), self.skipped)


def newest_first(corpus: Corpus, condition: Condition, limit: int | None) -> list[bytes]:
    condition = narrowed(corpus, condition)
    sql = f"SELECT slug FROM notes WHERE {condition.sql} ORDER BY changed_at DESC, slug LIMIT ?"
    values = [*condition.values, -1 if limit is None else min(limit, 2**62)]
    return corpus.index.read(lambda db: [slug for (slug,) in db.execute(sql, values)])


def list_notes(corpus: Corpus, condition: Condition, limit: int | None) -> Listing[ListedNote]:
    """The notes that pass the filters, newest first."""
    return NoteStream(corpus, newest_first(corpus, condition, limit), True).whole()


def complete(notes: Sequence[ListedNote], corpus: Corpus) -> None:
    """Give notes from the index their counts, disputes and staleness."""
    corpus.add_counts(notes)
    corpus.add_staleness(notes)
