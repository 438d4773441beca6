"""Ranks the entries of a scope for a query, with rank-bm25. Importing this module loads numpy."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence

import numpy as np
from rank_bm25 import BM25Okapi

from loom_cli.memory.folder import Row
from loom_cli.text.analyser import foreign_stems, forms_in, query_words
from loom_cli.text.languages import ENGLISH, UNKNOWN, stem


class _BM25(BM25Okapi):  # type: ignore[misc]
    """Okapi BM25 with Lucene's term weights, for documents from which all but the query's terms are removed.

    The library counts every term that it is given, so the other terms would only cost time. They still
    count towards a document's length, which is why `lengths` is given apart.
    """

    def __init__(self, documents: list[list[str]], lengths: list[int]) -> None:
        super().__init__(documents)
        self.doc_len = np.array(lengths)
        self.avgdl = sum(lengths) / len(lengths)

    def _calc_idf(self, document_counts: dict[str, int]) -> None:
        # The library's weight is zero for a term in half of the documents, and can be negative above that.
        for term, count in document_counts.items():
            self.idf[term] = math.log(1 + (self.corpus_size - count + 0.5) / (count + 0.5))

    def scores_by_term(self) -> dict[int, list[float]]:
        """For the position of each document that matches, one score for each query term that it has."""
        positions_of: dict[str, list[int]] = {}
        for position, frequencies in enumerate(self.doc_freqs):
            for term in frequencies:
                positions_of.setdefault(term, []).append(position)
        # `get_scores` would visit every document for every term, which takes seconds for a long query.
        scores: dict[int, list[float]] = {}
        for term, positions in positions_of.items():
            for position, score in zip(positions, self.get_batch_scores([term], positions), strict=True):
                scores.setdefault(position, []).append(score)
        return scores


def rank(query: str, rows: Sequence[Row], limit: int) -> list[tuple[Row, float]]:
    """The best matching rows, with their scores. Rows with all of the query's terms come first."""
    words = query_words(query)
    languages = {row.language for row in rows}
    query_terms = {language: _query_terms_by_form(words, language, rows) for language in languages}
    documents, lengths = [], []
    for row in rows:
        terms = row.terms.split()
        as_query_terms = map(query_terms[row.language].get, terms)
        documents.append(list(filter(None, as_query_terms)))
        lengths.append(len(terms))
    if not any(documents):
        return []

    by_term = _BM25(documents, lengths).scores_by_term()
    # `fsum` does not depend on the order of the terms, so equally good rows tie and stay in key order.
    scores = {position: math.fsum(by_term[position]) for position in sorted(by_term)}
    full_matches = {position for position in scores if len(by_term[position]) == len(words)}
    best_partial = max((scores[position] for position in scores.keys() - full_matches), default=0)
    for position in full_matches:
        scores[position] += best_partial
    best = heapq.nlargest(limit, scores, key=scores.__getitem__)
    return [(rows[position], scores[position]) for position in best]


def _query_terms_by_form(words: dict[str, list[str]], language: str, rows: Sequence[Row]) -> dict[str, str]:
    """Maps each term that matches in an entry of this language to the query term that it matches."""
    as_typed = {term: term for term in words}
    if language == ENGLISH:
        return as_typed
    if language == UNKNOWN:
        return _forms_in_unknown_language(words, rows) | as_typed
    return as_typed | {form: term for term, forms in forms_in(words, language).items() for form in forms}


def _forms_in_unknown_language(words: dict[str, list[str]], rows: Sequence[Row]) -> dict[str, str]:
    """An entry can be too short to show its language. Try its terms in each language that the scope uses."""
    stems = foreign_stems(words, {row.language for row in rows})
    if not stems:
        return {}
    entry_terms = {term for row in rows if row.language == UNKNOWN for term in row.terms.split()}
    return {
        entry_term: query_term
        for query_term, form, language in stems
        for entry_term in entry_terms
        if entry_term.startswith(form) and stem(entry_term, language) == form
    }
