"""Puts the scored notes in order, and cuts them to the limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from loom_cli.search.candidate import Scored
from loom_cli.search.query import Query
from loom_cli.search.terms import Terms

# A stale note is often still mostly right, so it loses less than a disputed one.
STALE = 0.8

#: By the id and slug of each note that a search gave, its score as a share of the best.
Matches = dict[tuple[str | None, str], float]


def best_of(scored: Sequence[Scored], query: Query, terms: Terms, mode: str, limit: int) -> list[Scored]:
    """The best notes, with a stale one below an equal fresh one.

    Checking a note's code is slow, so only the leaders are checked. One that drops makes room for
    another, which is then checked in its turn.
    """
    checked: set[str] = set()
    while True:
        leaders = in_order(scored, query, terms, mode)[:limit]
        unchecked = [one for one in leaders if one.note.about and one.note.slug not in checked]
        for corpus in {one.candidate.corpus for one in unchecked}:
            corpus.add_staleness([one.note for one in unchecked if one.candidate.corpus == corpus])
        checked.update(one.note.slug for one in unchecked)
        stale = {one.note.slug for one in unchecked if one.note.stale}
        if not stale:
            return leaders
        scored = [_as_stale(one) if one.note.slug in stale else one for one in scored]


def _as_stale(one: Scored) -> Scored:
    return one._replace(parts=replace(one.parts, boost=one.parts.boost * STALE))


def in_order(scored: Sequence[Scored], query: Query, terms: Terms, mode: str) -> list[Scored]:
    """The best first, without those that scored nothing."""
    # What has helped with these words is better evidence than merely holding all of them.
    is_taught = any(one.taught.terms for one in scored)
    lifts_full = mode == "bm25" and query.is_terse and not is_taught

    def tier(one: Scored) -> tuple[int, bool, bool]:
        counts = one.candidate.counts
        is_full = lifts_full and len(counts) == len(terms.weights) and not one.note.disputes
        only_guessed = mode == "bm25" and not one.taught.terms and counts.keys() <= terms.guesses.keys()
        return 0 if mode == "semantic" else one.candidate.exact, not only_guessed, is_full

    # A higher tier is lifted by the best score below it, so that scores and order agree.
    lift = 0.0
    ranked: list[Scored] = []
    for _, group in groupby(sorted((one for one in scored if one.parts.score > 0), key=tier), tier):
        members = [one._replace(parts=replace(one.parts, lift=lift)) if lift else one for one in group]
        lift = max(one.parts.score for one in members)
        ranked += members
    return sorted(ranked, key=lambda one: (one.parts.score, one.note.changed_at, one.note.slug), reverse=True)


def matches_of(hits: Sequence[Scored]) -> Matches:
    scores = {(one.note.id, one.note.slug): one.parts.score - one.parts.lift for one in hits}
    best = max(scores.values(), default=0)
    return {note: round(score / best, 3) if best > 0 else 1.0 for note, score in scores.items()}
