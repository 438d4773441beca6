"""How often people use a word when they talk to a coding agent, whatever the project.

"Commit" and "again" are rare in most notebooks and common in prompts, so a notebook alone cannot say
which of a prompt's words name its subject.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache

from loom_cli.text.languages import ENGLISH

#: The name of the one table for all words that are not in Latin letters.
OTHER_SCRIPTS = "other-scripts"
#: Added to every frequency. It is all that a word has which the table lacks.
RARE = 2.5e-5
# Chinese and Japanese are matched by pairs of characters. The table lacks the pairs that span two
# words, which are not rare, and those of two hiragana, which are mostly grammar.
_PAIR, _HIRAGANA_PAIR = 1e-4, 2e-3
_EVERYDAY = 4e-4


def is_latin(term: str) -> bool:
    return term[0] < "\u0370" or "\u1e00" <= term[0] < "\u1f00"


def frequency(term: str, languages: Iterable[str]) -> float:
    """A term's share of all words. Of English and these languages, the one that uses it most counts."""
    tables = {ENGLISH, *languages} if is_latin(term) else {OTHER_SCRIPTS}
    listed = max(_listed(term, table) for table in tables)
    if all("\u3041" <= char <= "\u3096" for char in term):
        return listed + _HIRAGANA_PAIR
    return listed + (_PAIR if "\u3041" <= term[0] <= "\ud7af" else RARE)


def is_everyday(term: str) -> bool:
    """Whether a term is among the 500 or so that people use most in English."""
    return is_latin(term) and frequency(term, ()) > _EVERYDAY


def _listed(term: str, language: str) -> float:
    """Searching the text for a prompt's few words is quicker than making a dictionary of it."""
    table = _table(language)
    place = table.find(f" {term} ".encode())
    if place < 0:
        return 0
    line_start = table.rfind(b"\n", 0, place)
    per_million = table[line_start : table.find(b":", line_start)].split()[1]
    return int(per_million) / 1e6


@cache
def _table(language: str) -> bytes:
    """A language's lines, each after a newline. They stand together in the file."""
    tables, start = _file(), f"\n{language} ".encode()
    if start not in tables:
        return b""
    return tables[tables.find(start) : tables.find(b"\n", tables.rfind(start) + 1)]


@cache
def _file() -> bytes:
    with open(os.path.join(os.path.dirname(__file__), "word_frequencies.txt"), "rb") as file:
        return file.read()
