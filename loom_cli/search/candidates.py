"""Retrieves the notes to score: FTS5's best, and those that the vectors or past runs put forward."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice

from loom_cli.index.catalogue import listed
from loom_cli.search.candidate import Candidate, NearMiss
from loom_cli.search.corpus import Corpus
from loom_cli.search.keyword import LONG_QUERY_B, TITLE_WEIGHT, B
from loom_cli.search.request import SearchRequest
from loom_cli.search.terms import Terms
from loom_cli.text.analyser import fts_any
from loom_cli.workspace.cache import Database, from_blob, to_blob

_MOST_POSITIONS = 2000
_MOST_REPEATS = 3
_NEAR_MISSES = 2000
_LEAST_PROBES, _MOST_PROBES, _MOST_STRICT_HOLDERS = 4, 40, 2500
# The boost is bounded, so a note with less than this share of the last hit's score stays out.
_WITHIN_REACH = 0.85


def best_by_text(db: Database, request: SearchRequest, terms: Terms) -> tuple[set[int], list[NearMiss]]:
    """The rows that FTS5 ranks best, and the near misses that the boost could still bring in."""
    query, condition, depth = request.query, request.condition, request.depth
    if not terms.held:
        return set(), []

    def best(expression: str, count: int = depth) -> dict[int, float]:
        sql = (
            f"SELECT rowid, -bm25(words, {TITLE_WEIGHT}) FROM words "
            f"WHERE words MATCH ? AND {condition.on_rowid} ORDER BY 2 DESC LIMIT ?"
        )
        return dict(db.execute(sql, (expression, *condition.values, count)))

    def repeats(term: str) -> int:
        """FTS5 knows no weights, but a term that is given twice counts twice."""
        return 1 if query.is_short else min(len(query.words[term]), _MOST_REPEATS)

    probes = _rarest(terms) if request.is_strict else terms.held
    any_term = fts_any(form for term in probes for form in terms.forms_of([term]) * repeats(term))
    if request.is_strict:
        return set(best(any_term)), []
    scores = best(any_term, depth + (_NEAR_MISSES if request.boost else 0))
    rowids = set(islice(scores, depth))
    if len(rowids) < depth:
        return rowids, []
    # The list was cut, so it may lack notes that will rank high for other reasons than BM25.
    if query.is_terse and len(terms.held) == len(query.terms) > 1:
        rowids.update(best(" AND ".join(f"({fts_any(terms.forms_of([term]))})" for term in terms.held)))
    not_guessed = [term for term in terms.held if term not in terms.guesses]
    if terms.guesses and not_guessed:
        rowids.update(best(fts_any(terms.forms_of(not_guessed))))
    exact = sorted({run for language in terms.forms for run in query.exact(language)})
    if exact:
        rowids.update(best(f"({fts_any(exact)}) AND ({any_term})"))
    if not request.boost:
        return rowids, []
    reach = list(scores.values())[request.limit - 1] * _WITHIN_REACH
    near = [rowid for rowid in islice(scores, depth, None) if scores[rowid] >= reach]
    sql = "SELECT rowid, key, cited, successes FROM notes WHERE rowid IN (SELECT value FROM json_each(?))"
    rows = db.execute(sql, (json.dumps(near),))
    return rowids, [NearMiss(from_blob(key), scores[rowid], *counts) for rowid, key, *counts in rows]


def _rarest(terms: Terms) -> list[str]:
    """FTS5 scores every note that has any of the terms, and a common one makes no note fit by itself."""
    by_rarity = sorted(terms.held, key=terms.holders.__getitem__)
    totals = accumulate(terms.holders[term] for term in by_rarity)
    affordable = sum(total <= _MOST_STRICT_HOLDERS for total in totals)
    return by_rarity[: min(max(affordable, _LEAST_PROBES), _MOST_PROBES)]


def rows_named(db: Database, request: SearchRequest, slugs: Iterable[str], keys: Iterable[str]) -> set[int]:
    """The rows of those of these notes that pass the filters."""
    rowids: set[int] = set()
    for column, names in (("slug", slugs), ("key", keys)):
        sql = f"SELECT rowid FROM notes WHERE {column} = ? AND {request.condition.sql}"
        for name in names:
            rowids.update(rowid for (rowid,) in db.execute(sql, (to_blob(name), *request.condition.values)))
    return rowids


def load_candidates(
    db: Database, corpus: Corpus, request: SearchRequest, terms: Terms, rowids: Iterable[int]
) -> list[Candidate]:
    sql = (
        "SELECT summary, digest, length, language, title, labels, body FROM notes, languages, words "
        "WHERE notes.rowid = ? AND note = notes.rowid AND words.rowid = ?"
    )
    b = B if request.query.is_short else LONG_QUERY_B
    exact = {language: request.query.exact(language) for language in terms.forms}
    found = []
    for rowid in sorted(rowids):
        summary, digest, length, language, *texts = db.execute(sql, (rowid, rowid)).fetchone()
        texts = [f" {text} " for text in texts]
        forms = {term: terms.forms[language][term] for term in terms.held}
        counts, named, places = _locate_terms(texts, forms)
        found.append(
            Candidate(
                corpus=corpus,
                note=listed(summary),
                digest=digest,
                language=language,
                length=length,
                length_factor=1 - b + b * length / terms.average_length,
                counts=counts,
                named=named,
                places=places,
                exact=sum(any(f" {run} " in text for text in texts) for run in exact[language]),
            )
        )
    return found


def _locate_terms(
    texts: Sequence[str], forms: Mapping[str, list[str]]
) -> tuple[dict[str, float], dict[str, int], list[tuple[int, str]]]:
    """The `counts`, `named` and `places` of a candidate, from its title, labels and body."""
    counts, named, places = {}, {}, []
    for term, its_forms in forms.items():
        in_title, in_labels, in_body = [_positions(text, its_forms) for text in texts]
        if in_title or in_labels or in_body:
            counts[term] = TITLE_WEIGHT * len(in_title) + len(in_labels) + len(in_body)
            named[term] = len(in_title) + bool(in_labels)
            places += [(position, term) for position in in_body]
    return counts, named, sorted(places)


def _positions(text: str, forms: list[str]) -> list[int]:
    """Where the commonest of a term's forms is. A word with accents may stand there in two."""
    most: list[int] = []
    for form in forms:
        needle = f" {form} "
        positions: list[int] = []
        at = text.find(needle)
        while at >= 0 and len(positions) < _MOST_POSITIONS:
            positions.append(at)
            at = text.find(needle, at + 1)
        most = positions if len(positions) > len(most) else most
    return most
