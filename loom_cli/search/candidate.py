"""What the steps of a search know of one note."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loom_cli.notes.model import ListedNote
from loom_cli.search.request import Explanation
from loom_cli.search.source import Source


class Candidate(NamedTuple):
    """A note that may be a hit, with where it holds the query's terms."""

    source: Source
    note: ListedNote
    #: Of its title and prose.
    digest: str
    language: str
    #: The number of its terms, and what BM25 makes of that.
    length: int
    length_factor: float
    #: How often it holds each term, a title's counting more.
    counts: Mapping[str, float]
    #: How often each of those is in its title and labels.
    named: Mapping[str, int]
    #: The offset and term of each one in its body, in order.
    places: Sequence[tuple[int, str]]
    #: How many of the query's phrases and identifiers it holds as they stand.
    exact: int


class Taught(NamedTuple):
    """What earlier runs and marks say of a candidate."""

    #: What they add to its count of each term, and to the cosine of its closest passage.
    terms: Mapping[str, float] = {}
    cosine: float = 0
    #: The factor for its track record.
    boost: float = 1.0


class Scored(NamedTuple):
    candidate: Candidate
    taught: Taught
    parts: Explanation

    @property
    def note(self) -> ListedNote:
        return self.candidate.note


class Clues(NamedTuple):
    """What finds the passage of a note that matched."""

    #: The query's terms, as the note's language stems them.
    weights: Mapping[str, float]
    #: The number of the passage that is closest in meaning.
    closest: int | None
    language: str
