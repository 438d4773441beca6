"""What runs and marks teach about a note. A run's verdict is only weak evidence about each note in it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from loom_cli.learning.records import MARKED, NAMED, OPENED, Citation
from loom_cli.text.analyser import query_terms

# Of the notes that one search led to, the better match is the likelier cause, and so is the one
# after which the agent stopped looking.
MATCH_SHARPNESS = 7.0
LAST_OPENED = 7.0
HALF_LIFE_DAYS = 180
# Each new unit of evidence multiplies the older ones by this: for the track record, and for the queries.
RECORD_KEPT = 0.85
QUERIES_KEPT = 0.98
# The most that one author's marks add to a note's track record, to one word, and to its credit.
AUTHOR_SUCCESSES = 2.0
AUTHOR_TERM = 3.0
AUTHOR_CREDIT = 12.0

_QUERIES_PER_USE = 3
# A query with more terms, such as a pasted log, shares this many terms' worth of credit among them.
_TERMS_PER_QUERY = 12
_MOST_TERMS = 300
_MOST_QUERIES = 50


class Evidence(NamedTuple):
    at: str
    weight: float
    is_good: bool
    queries: list[str]
    version: str
    #: Who gave it, if it is a mark.
    marked_by: str | None = None


class Lesson:
    """All that was learned about one version of a note, weighed as at the time of its newest evidence."""

    def __init__(self) -> None:
        self.good = self.bad = 0.0
        self.terms: dict[str, float] = defaultdict(float)
        self.queries: dict[str, float] = defaultdict(float)


def shares(notes: Mapping[str, Citation]) -> dict[str, float]:
    """Each note's share of a run's credit. The shares add up to 1 at most. A note only shown has none."""
    if any(note.use == MARKED for note in notes.values()):
        return {}  # The agent has marked the note that helped, and that mark gets the credit.
    named = {key: note for key, note in notes.items() if note.use == NAMED}
    rivals: dict[str, dict[str, Citation]] = {}
    for key, note in (named or notes).items():
        if note.use in (NAMED, OPENED, None):
            rivals.setdefault(note.queries[-1] if note.queries else "", {})[key] = note
    parts: dict[str, float] = {}
    for group in rivals.values():
        last = max(note.order or 0 for note in group.values())
        odds = {
            key: math.exp(MATCH_SHARPNESS * (note.match or 0))
            * (LAST_OPENED if note.order == last and not named else 1)
            for key, note in group.items()
        }
        # The more notes a run opened, the less sure it is that any one of them helped.
        parts |= {key: odd / sum(odds.values()) / len(group) / len(rivals) for key, odd in odds.items()}
    return parts


def faded(then: str, now: datetime) -> float:
    """What is left of evidence from an earlier time."""
    days = (now - datetime.fromisoformat(then)).total_seconds() / 86400
    return float(0.5 ** (max(days, 0) / HALF_LIFE_DAYS))


def lessons_from(newest_first: Iterable[Evidence], newest: datetime) -> dict[str, Lesson]:
    """One note's lessons, by the version of its text."""
    lessons: dict[str, Lesson] = defaultdict(Lesson)
    spent: dict[tuple[str, ...], float] = defaultdict(float)
    record_left = queries_left = 1.0

    def allowed(wanted: float, most: float, by: str | None, *purpose: str) -> float:
        if by is None:
            return wanted
        given = min(wanted, most - spent[(by, *purpose)])
        spent[(by, *purpose)] += given
        return given

    for at, weight, is_good, queries, version, by in newest_first:
        lesson, fade = lessons[version], faded(at, newest)
        counted = allowed(weight, AUTHOR_SUCCESSES, by, "record")
        lesson.good += is_good * counted * fade * record_left
        lesson.bad += (not is_good) * counted * fade * record_left
        record_left *= RECORD_KEPT**counted
        for query in queries[-_QUERIES_PER_USE:] if is_good else ():
            terms = query_terms(query)
            part = allowed(weight / min(len(queries), _QUERIES_PER_USE), 1, by, "query", *sorted(terms))
            part = allowed(part, AUTHOR_CREDIT, by, "credit") if terms else 0
            if part:
                lesson.queries[query] += part * fade * queries_left
                each = part * min(_TERMS_PER_QUERY / len(terms), 1)
                for term in terms:
                    lesson.terms[term] += allowed(each, AUTHOR_TERM, by, "term", term) * fade * queries_left
                queries_left *= QUERIES_KEPT**part
    for lesson in lessons.values():
        lesson.terms = dict(Counter(lesson.terms).most_common(_MOST_TERMS))
        lesson.queries = dict(Counter(lesson.queries).most_common(_MOST_QUERIES))
    return lessons
