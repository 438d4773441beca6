"""BM25 over the entries of a scope. A BM25 library would count every term of every entry at each search."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain

from loom_cli.memory.folder import Row
from loom_cli.text.analyser import forms_in, query_words, telling_stems
from loom_cli.text.languages import ENGLISH, UNKNOWN, stem

_K1 = 1.5
_B = 0.75


def rank(query: str, rows: Sequence[Row], limit: int) -> list[tuple[Row, float]]:
    """The rows that match best with their scores, full matches before partial."""
    words = query_words(query)

    @cache
    def asked_as(language: str) -> dict[str, str]:
        if language == UNKNOWN:
            return _in_terse_entries(words, rows) | asked_as(ENGLISH)
        own = {} if language == ENGLISH else forms_in(words, language)
        return {term: term for term in words} | {form: term for term, forms in own.items() for form in forms}

    matches: list[tuple[Row, tuple[str, ...], int]] = []
    total_length = 0
    for row in rows:
        total_length += len(terms := row.terms.split())
        if found := tuple(filter(None, map(asked_as(row.language).get, terms))):
            matches.append((row, found, len(terms)))
    holders = Counter(chain.from_iterable(set(found) for _, found, _ in matches))
    # Okapi's own weights are zero or negative for a word in half of the entries.
    weights = {
        term: math.log(1 + (len(rows) - count + 0.5) / (count + 0.5)) for term, count in holders.items()
    }

    @cache
    def judge(found: tuple[str, ...], length: int) -> tuple[float, bool]:
        damping, counts = _K1 * (1 - _B + _B * length / (total_length / len(rows))), Counter(found)
        parts = (weights[term] * (count * (_K1 + 1) / (count + damping)) for term, count in counts.items())
        return math.fsum(parts), len(counts) == len(words)

    judged = [(row, *judge(found, length)) for row, found, length in matches]
    lift = max((score for _, score, is_full in judged if not is_full), default=0)
    lifted = ((row, score + lift * is_full) for row, score, is_full in judged)
    return heapq.nlargest(limit, lifted, key=lambda item: item[1])


def _in_terse_entries(words: dict[str, list[str]], rows: Sequence[Row]) -> dict[str, str]:
    """The terms of entries in no clear language that are words of the query in one that others have."""
    stems = telling_stems(words, {row.language for row in rows})
    held = {term for row in rows if row.language == UNKNOWN for term in row.terms.split()} if stems else ()
    return {
        one: term
        for term, form, language in stems
        for one in held
        if one.startswith(form) and stem(one, language) == form
    }
