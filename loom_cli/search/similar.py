"""The notes that are nearest to a text, by the cosine of their TF-IDF vectors.

A search ranks by the few words that a query has. Here every word of both sides counts, so a long
note does not win by holding a little of everything.
"""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable
from heapq import nlargest
from itertools import pairwise

from loom_cli.index.catalogue import listed
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.text.analyser import STOP_WORDS, UNPAIRED, analyse, as_indexed, fts_any
from loom_cli.text.languages import SAMPLE_CHARS, language_of
from loom_cli.workspace.cache import Database, to_blob
from loom_cli.workspace.snapshot import Reading

#: Two notes are near copies when they share this much of their pairs of neighbouring words.
NEAR_COPY = 0.6
#: Only so much of a note's terms is compared.
COMPARED_CHARS = 50_000

_TITLE_WEIGHT = 3
_PROBES = 40
_CANDIDATES = 100
_FEW = 12
_MOST_TERMS = 2000
_SHORTEST_BODY = 8
_IMAGINED_NOTES = 50


class SimilarNote(ListedNote):
    """`score` runs from 0 to 1. It only orders the notes: a real duplicate often scores low."""

    score: float
    near_copy: bool


def is_short(body: str) -> bool:
    return len(body.split(maxsplit=_SHORTEST_BODY)) < _SHORTEST_BODY


def wording(title: str, body: str) -> list[str]:
    """The terms that are compared to find copies. Titles may differ, so only a short note's title counts."""
    return (title.split() if is_short(body) else []) + body.split()


def overlap(one: list[str], other: list[str]) -> float:
    pairs, others = (set(pairwise(terms)) or {(term, "") for term in terms} for terms in (one, other))
    return len(pairs & others) / (len(pairs | others) or 1)


def nearest(
    db: Database,
    title: str,
    body: str,
    condition: Condition,
    limit: int,
    without: str | None,
    question: str | None,
) -> list[SimilarNote]:
    """`without` is the slug of the note that has this text, and `question` that of the one it answers."""
    known = json.loads(db.execute("SELECT languages FROM totals").fetchone()[0])
    language = known[0] if len(known) == 1 else language_of(f"{title} {body[:SAMPLE_CHARS]}")
    language = as_indexed(language.removesuffix(UNPAIRED), body)
    title, body = analyse(title, language), analyse(body[: 2 * COMPARED_CHARS], language)[:COMPARED_CHARS]
    rarity = _Rarity(db)
    asked = rarity.vector(title, body)
    # A term that only the note itself holds leads to no other.
    shared = [term for term in asked if rarity.holders[term] > (without is not None)]
    probes = nlargest(_PROBES, shared, key=asked.__getitem__)
    if not probes:
        return []
    best = (
        f"SELECT rowid FROM words WHERE words MATCH ? AND {condition.on_rowid} ORDER BY bm25(words) LIMIT ?"
    )
    texts = f"SELECT summary, title, substr(body, 1, {COMPARED_CHARS}) FROM notes, words"
    scored = []
    for row in db.execute(
        best, (fts_any(probes), *condition.values, min(limit, 2**31) + _CANDIDATES)
    ).fetchall():
        summary, *own = db.execute(f"{texts} WHERE notes.rowid = ? AND words.rowid = ?", row * 2).fetchone()
        vector = rarity.vector(*own)
        score = round(sum(weight * asked.get(term, 0) for term, weight in vector.items()), 6)
        note = listed(summary)
        if score and note.slug != without:
            scored.append((score, note, own))
    scored.sort(key=lambda one: (-one[0], one[1].slug))

    def is_copy(note: ListedNote, own: list[str]) -> bool:
        # A short answer has little but the title that it shares with its question and the other answers.
        if (note.parent_slug and is_short(own[1])) or (question and is_short(body)):
            return False
        return overlap(wording(title, body), wording(*own)) >= NEAR_COPY

    return [
        SimilarNote(**vars(note), score=score, near_copy=is_copy(note, own))
        for score, note, own in scored[:limit]
    ]


def near_copy_of(index: Reading, slug: str) -> ListedNote | None:
    """A note of the notebook that this one nearly repeats. It is much quicker than `nearest`.

    A near copy has most of the note's runs of words, so looking up a few of them finds it.
    """
    texts = f"SELECT summary, title, substr(body, 1, {COMPARED_CHARS}) FROM notes, words"
    texts += " WHERE notes.rowid = ?1 AND words.rowid = ?1"
    others = f"SELECT rowid FROM words WHERE words MATCH ? AND rowid != ? ORDER BY bm25(words) LIMIT {_FEW}"

    def find(db: Database) -> ListedNote | None:
        row = db.execute("SELECT rowid FROM notes WHERE slug = ?", (to_blob(slug),)).fetchone()
        summary, title, body = db.execute(texts, row).fetchone() if row else ("", "", "")
        terms = wording(title, body)
        if not terms or (is_short(body) and listed(summary).parent_slug):
            return None
        for other in db.execute(others, (_some_pairs(terms), *row)).fetchall():
            summary, *own = db.execute(texts, other).fetchone()
            note = listed(summary)
            is_compared = not (note.source or note.archived_at or (note.parent_slug and is_short(own[1])))
            if is_compared and overlap(terms, wording(*own)) >= NEAR_COPY:
                return note
        return None

    return index.read(find)


def _some_pairs(terms: list[str]) -> str:
    """A query for the longest pairs of neighbouring terms, since long words are rare and quick to look up."""
    pairs = list(dict.fromkeys(pairwise(terms))) or [(terms[0], "")]
    longest = nlargest(_FEW, pairs, key=lambda pair: min(map(len, pair)))
    return fts_any([" ".join(pair) for pair in longest])


class _Rarity:
    def __init__(self, db: Database) -> None:
        self._db = db
        (self._notes,) = db.execute("SELECT notes FROM totals").fetchone()
        self._stop_terms = set(analyse(" ".join(STOP_WORDS)).split())
        self.holders: dict[str, int] = {}

    def _count(self, terms: Iterable[str]) -> None:
        for term in terms:
            if term not in self.holders:
                row = self._db.execute("SELECT doc FROM vocabulary WHERE term = ?", (term,)).fetchone()
                self.holders[term] = row[0] if row else 0

    def _of(self, term: str) -> float:
        """Among a few notes every shared word looks common, so we add imaginary notes of only stop words."""
        holders = self.holders[term] + _IMAGINED_NOTES * (term in self._stop_terms)
        return math.log((self._notes + _IMAGINED_NOTES + 1) / (holders + 0.5))

    def vector(self, title: str, body: str) -> dict[str, float]:
        """A text's TF-IDF vector, scaled to length 1."""
        counts = dict(Counter(title.split() * _TITLE_WEIGHT + body.split()).most_common(_MOST_TERMS))
        self._count(counts)
        weights = {term: (1 + math.log(count)) * self._of(term) for term, count in counts.items()}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}
