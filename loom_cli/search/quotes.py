"""Finds the notes that quote an error's message.

The words must stand together and in order. One other name in them makes it another error, while the
folders, line numbers and ids that change from run to run are passed over.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loom_cli.index.catalogue import listed
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.search.background import frequency
from loom_cli.text.analyser import STOP_WORDS, analyse, query_terms, split_word
from loom_cli.text.languages import ENGLISH
from loom_cli.workspace.cache import Database

# How unlikely a message's words must be, as a logarithm: about three ordinary words, or two rare ones.
LEAST_SURPRISE = 19
# An error that more notes than this quote does not say which of them applies.
MOST_NOTES = 5

_MOST_MESSAGES = 30
# A note often quotes only the start of a long message.
_MOST_WORDS = 12
# What stands before a colon is a message by itself only with this many words.
_LONG_CLAUSE = 6
# How many terms may stand in a note for each part that was passed over.
_GAP_TERMS = 15
_OF_ANY_FAILURE = """error err exception fail failure fatal panic assert assertion assertionerror test
    expected received actual got want true false none null nil equal exit code status"""
# A number without a letter, a duration, a hash or an address.
_CHANGING = r"\W*+(?:[\d.:,T/+-]++(?:[mnu]?s|Z)?|(?:0x)?(?=[a-f-]*\d)[\da-f-]{7,}+)\W*+"
# These numbers do name an error: a port, and an HTTP status.
_TELLING_NUMBER = r"(?:(?:\d\.\d++|localhost|:|\]):|^\W*+(?=[45]\d\d\W*+$))(\d{2,5})\W*+$"
# The file's name in a path. A package such as @shop/ui/button is no path.
_PATH = r"(?!\W*@)[^/\\]*+[/\\].*[/\\]([^/\\]++)"
_PLACE_IN_FILE = r"(?<=\.)([a-z]{1,4})(?::\d++|\(\d++,\d++\))++"


class Quote(NamedTuple):
    note: ListedNote
    language: str
    message: str


def quoting(db: Database, messages: Sequence[str], condition: Condition) -> list[Quote]:
    """Each note once, with the most telling message that it holds. Those come first."""
    forms = {form: _pieces(form) for message in messages for form in _forms_of(message)}
    surprises = {form: _surprise(pieces) for form, pieces in forms.items()}
    telling = sorted(forms, key=surprises.__getitem__, reverse=True)[:_MOST_MESSAGES]
    languages = {ENGLISH, *json.loads(db.execute("SELECT languages FROM totals").fetchone()[0])}
    best = f"SELECT rowid FROM words WHERE words MATCH ? AND {condition.on_rowid} ORDER BY rank LIMIT ?"
    about = "SELECT summary, language FROM notes, languages WHERE notes.rowid = ? AND note = notes.rowid"
    found: dict[int, Quote] = {}
    for form in (form for form in telling if surprises[form] >= LEAST_SURPRISE):
        expression = " OR ".join({_expression(forms[form], language) for language in languages})
        rows = db.execute(best, (expression, *condition.values, MOST_NOTES + 1)).fetchall()
        for (rowid,) in rows if len(rows) <= MOST_NOTES else ():
            summary, language = db.execute(about, (rowid,)).fetchone()
            found.setdefault(rowid, Quote(listed(summary), language, form))
    return list(found.values())


def most_telling(messages: Sequence[str]) -> str:
    """The message that a note should quote, or none if no note could be found by any of them.

    One that says what went wrong is better than the name of a test.
    """
    telling = [
        one for one in messages if any(_surprise(_pieces(form)) >= LEAST_SURPRISE for form in _forms_of(one))
    ]
    return min(telling, key=lambda message: bool(re.match(r"[Tt]est\w+", message)), default="")


def _forms_of(message: str) -> Iterator[str]:
    """What a note may quote of it: all, its start, the cause after a colon, or a long clause."""
    yield from re.findall(r"^[Tt]est\w+", message)  # The name of a test that failed.
    clauses = re.split(r": +| - ", message)[:6]
    for first, clause in enumerate(clauses):
        rest = ": ".join(clauses[first:])
        yield rest
        yield re.split(r"(?<=\S)[.;?] +| \((?=\S*[/\\])", rest)[0]
        if up_to_last_name := re.match(r".*\S['\"`](?= )", rest):
            yield up_to_last_name[0]
        if len(clause.split()) >= _LONG_CLAUSE:
            yield clause


def _pieces(message: str) -> list[str]:
    """The runs of words that are the same in every occurrence of an error."""
    runs: list[list[str]] = [[]]
    for word in message.split()[:_MOST_WORDS]:
        plain = re.sub(_PLACE_IN_FILE, r"\1", word)
        if part := re.search(_TELLING_NUMBER, plain) or re.fullmatch(_PATH, plain):
            runs += [[part[1]], []]
        elif re.fullmatch(_CHANGING, word):
            runs.append([])
        elif plain != word:
            runs += [[plain], []]
        else:
            runs[-1].append(word)
    return [piece for piece in map(" ".join, runs) if analyse(piece)]


def _surprise(pieces: Sequence[str]) -> float:
    generic = query_terms(_OF_ANY_FAILURE)
    text = " ".join(pieces)
    terms = [term for term in query_terms(text) if term.isalnum() and term not in STOP_WORDS]
    terms = [term for term in terms if term not in generic]
    if re.fullmatch(r"\S*(?:Error|Exception)\W*", text):  # That is a kind of error, and not one error.
        return 0
    return sum(-math.log(frequency(term, ())) for term in terms)


def _expression(pieces: Sequence[str], language: str) -> str:
    """For FTS5. No term holds a quote, so none can be read as syntax."""
    phrases = " ".join(f'"{_phrase(piece, language)}"' for piece in pieces)
    return f"NEAR({phrases}, {_GAP_TERMS * len(pieces) + len(phrases.split())})"


def _phrase(piece: str, language: str) -> str:
    """The index has an identifier before its parts, and in a note a first word may end a longer one."""
    return " ".join(analyse(piece, language).split()[len(split_word(piece.split()[0])[0]) :])
