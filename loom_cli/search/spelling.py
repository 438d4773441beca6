"""Near spellings for a word that no note has: the terms that it begins, or is a typo of."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator

from loom_cli.search.query import Query
from loom_cli.text.analyser import STOP_WORDS, analyse, forms_of, query_terms
from loom_cli.text.languages import ENGLISH, alphabet_of
from loom_cli.workspace.cache import Database

# A shorter word is one typo away from too many others.
SHORTEST = 4
_LONGEST = 30
_MOST_WORDS = 4
_MOST_COMPLETIONS = 5
# A stem of this length, with up to this many letters after it, is the same word.
_LONG_STEM, _ENDING = 6, 3


def guess(
    db: Database, query: Query, lacking: Collection[str], languages: Collection[str]
) -> dict[str, list[str]]:
    """For each of the `lacking` terms that has near spellings, the terms to look for instead."""
    as_they_stand = set(query_terms(" ".join(query.phrases + query.identifiers))) if lacking else set()
    words = {term: query.words[term][0] for term in lacking if term not in as_they_stand}
    unsure = [term for term, word in words.items() if word.isalpha() and SHORTEST <= len(word) <= _LONGEST]
    guesses = {}
    for term in unsure[:_MOST_WORDS]:
        # Nobody stops half-way through a word in a sentence.
        completions = starting_with(db, words[term])[:_MOST_COMPLETIONS] if query.is_terse else []
        guesses[term] = list(dict.fromkeys(completions + _nearest(db, words[term], languages)))
    return {term: found for term, found in guesses.items() if found}


def as_written(terms: list[str], text: str, language: str) -> str:
    """The first word of a text that has one of these terms."""
    words = (found.group() for found in re.finditer(r"\w+", text))
    return next((word for word in words if set(analyse(word, language).split()) & set(terms)), terms[0])


def _nearest(db: Database, word: str, languages: Collection[str]) -> list[str]:
    """The commonest term that is one typo away, if there is any."""
    slips = set(_one_slip_from(word))
    terms = {
        form
        for slip in slips
        for language in languages
        for form in forms_of(slip, language)
        # Some stemmers cut a long misspelling down to another language's function word.
        if len(form) > 2 or language == ENGLISH
    }
    terms |= {word[:end] for end in range(max(len(word) - _ENDING, _LONG_STEM), len(word))}
    sql = "SELECT doc, term FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))"
    held = [row for row in db.execute(sql, (json.dumps(list(terms)),)) if row[1] not in STOP_WORDS]
    return [term for _, term in sorted(held)[-1:]]


def starting_with(db: Database, start: str) -> list[str]:
    """The longer words of the index that begin so, the commonest first."""
    # With `>`, FTS5 would first count the word itself, which may be common.
    sql = "SELECT term FROM vocabulary WHERE term >= ? AND term < ? ORDER BY doc DESC, term"
    terms = (term for (term,) in db.execute(sql, (start + "a", start + "\U0010ffff")).fetchall())
    return [term for term in terms if term.isalpha()]


def _one_slip_from(word: str) -> Iterator[str]:
    """With a letter left out, added or changed, or two letters swapped."""
    letters = alphabet_of(word)
    for at in range(len(word) + 1):
        before, after = word[:at], word[at:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in letters:
            yield before + letter + after
            yield before + letter + after[1:]
