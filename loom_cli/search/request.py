"""What a search is asked, and the parts of a score."""

from __future__ import annotations

from dataclasses import field
from typing import NamedTuple

from loom_cli.index.filters import Condition
from loom_cli.results import Result
from loom_cli.search.query import Query

MODES = ("auto", "bm25", "semantic", "hybrid")


class SearchRequest(NamedTuple):
    query: Query
    condition: Condition
    mode: str = "auto"
    limit: int = 10
    boost: bool = False
    explain: bool = False
    #: For a strict brief, which wants only plain matches: no near spellings, and few candidates.
    is_strict: bool = False

    @property
    def depth(self) -> int:
        """How many notes each way of finding them puts forward. Their order is not the final one."""
        return min(self.limit, 2**31) + (15 if self.is_strict else 50)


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
