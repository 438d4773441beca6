"""What a query asks for. Any string is a valid one."""

from __future__ import annotations

import re
from typing import NamedTuple

from loom_cli import limits
from loom_cli.text.analyser import analyse, query_words, split_word
from loom_cli.workspace.text import clean_text

# A query with more words than this describes a problem, and its identifiers get no special weight.
SHORT_WORDS = 24
TERSE_TERMS = 4

# Signs of code in a word. A hyphen or slash alone is also found in prose: "long-term", "and/or".
_LOOKS_LIKE_CODE = r"^--[a-z]|[_#]|\+\+|::|\d\.\d+\.\d|[a-z]{2}\.[a-z]{2}|[a-z]-?\d{3}|/.*/"
# Camel case of three parts or more. Two parts are as often a name in prose: "GitHub", "iPhone".
_CAMEL_CASE = r"[a-z]{2}[A-Z][a-z]+[A-Z][a-z]"
_QUOTES = dict.fromkeys(map(ord, "\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d\u300e\u300f\uff02"), '"')
_MOST_EXACT = 20


class Query(NamedTuple):
    text: str
    terms: list[str]
    #: For each term, the words that asked for it, as often as they did.
    words: dict[str, list[str]]
    #: What should match exactly: quoted phrases and words that look like code, and identifiers.
    phrases: list[str]
    identifiers: list[str]
    is_short: bool

    @property
    def is_terse(self) -> bool:
        """Whether it is a few keywords, all of which matter. A question has words that do not."""
        return len(self.terms) <= TERSE_TERMS

    def exact(self, language: str) -> list[str]:
        """The phrases and identifiers as sequences of terms, for a note in this language."""
        runs = [analyse(phrase, language) for phrase in self.phrases] + self.identifiers
        return list(dict.fromkeys(filter(None, runs)))[:_MOST_EXACT]


def parse_query(text: str) -> Query:
    text = clean_text(text, "query")
    limits.check_length("The query", text, limits.QUERY_CHARS)
    words, chunks = query_words(text), text.split()
    phrases = re.findall('"([^"]+)"', text.translate(_QUOTES))
    names: list[str] = []
    # A long quotation counts as one word, and so does not make the query a description.
    if len(chunks) - max((len(phrase.split()) for phrase in phrases), default=0) > SHORT_WORDS:
        return Query(text, list(words), words, [], [], is_short=False)
    for chunk in chunks:
        identifiers, parts = split_word(chunk, for_query=True)
        whole = identifiers[0] if identifiers else parts[0] if parts else ""
        stands_alone = len(chunks) == 1 and (identifiers or re.search(r"\d|[a-z][A-Z]", chunk))
        if stands_alone or re.search(_LOOKS_LIKE_CODE, whole) or re.search(_CAMEL_CASE, chunk):
            (names if identifiers else phrases).append(whole)
    return Query(text, list(words), words, phrases, names, is_short=True)
