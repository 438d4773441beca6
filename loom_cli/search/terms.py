"""What to look for in the index for each of a query's terms, and what each is worth."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from loom_cli.learning.tally_view import LessonName
from loom_cli.search import spelling
from loom_cli.search.keyword import saturate, term_weight
from loom_cli.search.query import Query
from loom_cli.search.request import SearchRequest
from loom_cli.text.analyser import foreign_stems, forms_in, fts_any
from loom_cli.text.languages import ENGLISH, UNKNOWN, stem
from loom_cli.workspace.cache import Database

# A note that has only learned a word counts as this much of a note that holds it.
LEARNED_HOLDER = 0.5
# What a near spelling is worth beside the word itself.
GUESSED = 0.6
# A long text repeats what it is about. This is BM25's k3.
REPEATS = 20.0

_MOST_TERMS = 100

#: By the language of a note, what stands in the index for each term.
Forms = dict[str, dict[str, list[str]]]


class Terms(NamedTuple):
    """A query's terms as one index sees them."""

    forms: Forms
    #: The near spellings that stand for terms which no note has.
    guesses: Mapping[str, list[str]]
    #: How many notes hold each term, or have learned it.
    holders: Mapping[str, float]
    #: The inverse document frequency of the terms that count. Of a long query, those are the rarest.
    weights: Mapping[str, float]
    #: Those of them that some note holds.
    held: list[str]
    note_count: int
    average_length: float

    def forms_of(self, terms: Iterable[str]) -> list[str]:
        """In any language."""
        return _in_any_language(self.forms, terms)


def weigh_terms(
    db: Database, request: SearchRequest, taught: Mapping[str, Mapping[LessonName, float]]
) -> Terms:
    query = request.query
    note_count, total_length, languages = db.execute("SELECT * FROM totals").fetchone()
    forms = _forms(db, query, json.loads(languages))
    held = {term: _count(db, forms, term) for term in query.terms}
    guesses = {}
    if query.is_short and not request.is_strict:  # A long query has words to spare.
        lacking = [term for term in query.terms if not held[term] and not taught.get(term)]
        guesses = spelling.guess(db, query, lacking, {one or ENGLISH for one in forms})
    for term, spellings in guesses.items():
        for in_language in forms.values():
            in_language[term] = spellings
        held[term] = _count(db, forms, term)
    holders, weights = {}, {}
    for term, words in query.words.items():
        learners = sum(min(weight, 1) for weight in taught.get(term, {}).values())
        holders[term] = min(held[term] + LEARNED_HOLDER * learners, note_count)
        weights[term] = (
            term_weight(term, holders[term], note_count)
            * (1 if query.is_short else saturate(len(words), REPEATS))
            * (GUESSED if term in guesses else 1)
        )
    rarest = set(
        sorted(weights, key=lambda term: -weights[term] if holders[term] else math.inf)[:_MOST_TERMS]
    )
    weights = {term: weight for term, weight in weights.items() if term in rarest}
    average_length = total_length / note_count if total_length else 1
    return Terms(
        forms, guesses, holders, weights, [term for term in weights if held[term]], note_count, average_length
    )


def _forms(db: Database, query: Query, languages: list[str]) -> Forms:
    forms = {language: forms_in(query.words, language) for language in {ENGLISH, *languages}}
    # A form of several terms is only for notes without pairs.
    forms[UNKNOWN] = {
        term: [form for form in _in_any_language(forms, [term]) if " " not in form] for term in query.terms
    }
    if query.is_terse and UNKNOWN in languages:
        for term, form, language in foreign_stems(query.words, languages):
            longer = (one for one in spelling.starting_with(db, form) if stem(one, language) == form)
            forms[UNKNOWN][term] = sorted({*forms[UNKNOWN][term], *longer})
    return forms


def _in_any_language(forms: Forms, terms: Iterable[str]) -> list[str]:
    return sorted({form for term in terms for in_language in forms.values() for form in in_language[term]})


def _count(db: Database, forms: Forms, term: str) -> int:
    """How many notes hold a term. One language's stem may be another word in the next."""
    sharing: dict[str, list[str]] = {}
    for language, in_language in forms.items():
        sharing.setdefault(fts_any(sorted(in_language[term])), []).append(language)
    sql = "SELECT count(*) FROM words WHERE words MATCH ?"
    if len(sharing) == 1:
        return int(db.execute(sql, list(sharing)).fetchone()[0])
    sql += (
        " AND (SELECT language FROM languages WHERE note = words.rowid) IN (SELECT value FROM json_each(?))"
    )
    return sum(db.execute(sql, (match, json.dumps(names))).fetchone()[0] for match, names in sharing.items())
