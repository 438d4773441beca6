"""The values that pass between the steps of a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loom_cli.learning.tally_view import LessonName
from loom_cli.notes.model import ListedNote
from loom_cli.search.corpus import Corpus
from loom_cli.search.request import Explanation


class Candidate(NamedTuple):
    """A note that may be a hit, with where it holds the query's terms."""

    corpus: Corpus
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


class Recalled(NamedTuple):
    """The lessons whose queries were like the one at hand."""

    #: For each of the query's terms, the weight with which each lesson holds it.
    terms: Mapping[str, Mapping[LessonName, float]] = {}
    #: The cosine of the query with each lesson's queries.
    cosines: Mapping[LessonName, float] = {}
    #: The keys of the notes that learned most, and the slugs of their successors.
    keys: Sequence[str] = ()
    successors: Sequence[str] = ()
    #: By slug, the keys of the notes that it superseded. It inherits their queries.
    predecessors: Mapping[str, list[str]] = {}


class NearMiss(NamedTuple):
    """A note just below FTS5's best, with its score there and the counts in its header."""

    key: str
    score: float
    cited: int
    successes: int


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
