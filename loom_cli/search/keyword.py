"""Keyword scores. FTS5 picks the candidates, and they are scored again here.

FTS5's own BM25 gives no weight to a word that is in half of the notes, as most are in a small
notebook, and it cannot see that the words of a query stand close together.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from loom_cli.search.candidate import Candidate, Taught
from loom_cli.search.request import Explanation

K1 = 1.2
B = 0.75
# A long note shares many words with any long query, so there its length counts in full.
LONG_QUERY_B = 1.0
TITLE_WEIGHT = 2.5
# An identifier's parts are terms too, so the whole adds only this much more.
IDENTIFIER_WEIGHT = 0.5
PASSAGE_K1 = 0.8
PASSAGE_WEIGHT = 0.8
# About 30 terms.
PASSAGE_CHARS = 170
# A learned word is in no passage of the body, so it gets this weight instead of a passage score.
LEARNED_WEIGHT = 1.5


def saturate(count: float, k1: float, length_factor: float = 1) -> float:
    """BM25's worth of a term that occurs `count` times."""
    return count * (k1 + 1) / (count + k1 * length_factor)


def term_weight(term: str, holders: float, notes: float) -> float:
    rarity = math.log(1 + (notes - holders + 0.5) / (holders + 0.5))
    return rarity if term.isalnum() else rarity * IDENTIFIER_WEIGHT


def score_words(one: Candidate, taught: Taught, weights: Mapping[str, float]) -> Explanation:
    own = sum(weights[term] * saturate(count, K1, one.length_factor) for term, count in one.counts.items())
    learned = sum(weights[term] * _gain(one, term, added) for term, added in taught.terms.items())
    # Rounding keeps the order of additions from telling equal notes apart.
    return Explanation(
        note=round(own, 9),
        passage=round(PASSAGE_WEIGHT * _best_window(one, weights), 9),
        learned=round(learned, 9),
        boost=taught.boost,
        terms=[term for term in weights if term in one.counts or term in taught.terms],
    )


def _gain(one: Candidate, term: str, added: float) -> float:
    """A learned word joins the note's own, so it adds most where the note lacks it."""
    own = one.counts.get(term, 0) / one.length_factor
    return LEARNED_WEIGHT * (saturate(own + added, K1) - saturate(own, K1))


def _best_window(one: Candidate, weights: Mapping[str, float]) -> float:
    """The BM25 of the title with the best stretch of the body."""
    counts, places = dict(one.named), one.places

    def step(term: str, by: int) -> float:
        counts[term] += by
        return weights[term] * (saturate(counts[term], PASSAGE_K1) - saturate(counts[term] - by, PASSAGE_K1))

    best = score = sum(weights[term] * saturate(count, PASSAGE_K1) for term, count in counts.items())
    first = 0
    for position, term in places:
        score += step(term, 1)
        while places[first][0] <= position - PASSAGE_CHARS:
            score += step(places[first][1], -1)
            first += 1
        best = max(best, score)
    return best
