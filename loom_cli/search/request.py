"""What a search is asked, and what it gives."""

from __future__ import annotations

from dataclasses import field
from typing import Any, NamedTuple

from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.results import Listing, Result
from loom_cli.search.query import Query

MODES = ("auto", "bm25", "semantic", "hybrid")


class SearchRequest(NamedTuple):
    query: Query
    condition: Condition
    mode: str = "auto"
    limit: int = 10
    boost: bool = False
    explain: bool = False
    #: Whether a word that no note has may stand for a near spelling.
    may_guess: bool = True
    #: How many notes beyond the limit are scored, since FTS5's order is not the final one.
    spare: int = 50

    @property
    def depth(self) -> int:
        """How many notes each way of finding them puts forward."""
        return min(self.limit, 2**31) + self.spare


class Explanation(Result):
    """The parts of a score: `(note + passage + learned + semantic) * boost + lift`."""

    note: float = 0.0
    passage: float = 0.0
    learned: float = 0.0
    semantic: float = 0.0
    boost: float = 1.0
    lift: float = 0.0
    terms: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        return (self.note + self.passage + self.learned + self.semantic) * self.boost + self.lift

    def __str__(self) -> str:
        parts = " + ".join(
            f"{name} {getattr(self, name):.3f}" for name in ("note", "passage", "learned", "semantic")
        )
        return f"({parts}) x boost {self.boost:.3f} + lift {self.lift:.3f}; terms: {' '.join(self.terms)}"


class Hit(ListedNote):
    """A note that was found. `line` is a line of its file, and `passage` the text around it."""

    score: float
    line: int
    snippet: str
    passage: str
    explain: Explanation | None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "explain" or value}


class SearchResults(Listing[Hit]):
    """Hits, best first. `mode` is the one that was used, and `warnings` say why if it is lesser.

    `searched_instead` holds, for each word that no note has, the word that was found in its place.
    """

    mode: str = "bm25"
    warnings: list[str] = field(default_factory=list)
    searched_instead: dict[str, str] = field(default_factory=dict)
