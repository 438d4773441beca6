"""Compares a query with all vectors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from loom_cli.embedding.packing import packed_width, unpack
from loom_cli.workspace.cache import from_blob, to_blob

_FEW_PASSAGES = 20


class Similarities:
    """The cosine of a query with the closest passage of each note."""

    def __init__(
        self, query: Any, rows: Iterator[tuple[bytes, str, bytes]], digests: Mapping[bytes, str], least: float
    ) -> None:
        """A row counts if it is undamaged, and its slug has the same digest in `digests`.

        Any other row is outdated, or is for a note that the search has filtered out.
        """
        self.query = query
        self._least = least
        self._slugs: list[bytes] = []
        counts = [np.zeros(1, int)]
        cosines = [np.empty(0, np.float32)]
        current = ((slug, data) for slug, digest, data in rows if digests.get(slug) == digest)
        for part in unpack(current, packed_width(query)):
            cosines.append(
                np.where(part.is_blank, -np.inf, np.einsum("ij,j->i", part.numbers, query) * part.scales)
            )
            self._slugs += part.keys
            counts.append(part.counts)
        self._cosines = np.concatenate(cosines)
        self._measured = self._cosines[self._cosines > -np.inf]
        self._starts = np.cumsum(np.concatenate(counts))
        self._best = np.maximum.reduceat(self._cosines, self._starts[:-1]) if self._slugs else self._cosines
        self._position = {slug: position for position, slug in enumerate(self._slugs)}

    def lacking(self, digests: Mapping[bytes, str]) -> list[str]:
        """The notes that had no current vectors."""
        if len(digests) == len(self._position):
            return []
        return [from_blob(slug) for slug in digests if slug not in self._position]

    def best(self, count: int) -> list[str]:
        order = np.argsort(-self._best, kind="stable")[:count]
        return [from_blob(self._slugs[at]) for at in order if self._best[at] > self._least]

    def cosine(self, slug: str) -> float | None:
        at = self._position.get(to_blob(slug))
        return None if at is None or self._best[at] == -np.inf else float(self._best[at])

    def cosines(self) -> dict[bytes, float]:
        return dict(zip(self._slugs, self._best.tolist(), strict=True))

    def spread(self) -> tuple[float, float]:
        """The lowest cosine of any passage, and how far the highest is above it."""
        if not len(self._measured):
            return 0.0, 1.0
        low, high = float(self._measured.min()), float(self._measured.max())
        if len(self._measured) < _FEW_PASSAGES or high - low < 1e-6:
            low = min(low, 0.0)  # Among few passages, even the least similar may be a good match.
        return low, max(high - low, 1e-6)

    @cached_property
    def baseline(self) -> float:
        """The cosine of a passage that has nothing to do with the query. Models differ widely in this."""
        return self._least if len(self._measured) < _FEW_PASSAGES else float(np.median(self._measured))

    def closest_passage(self, slug: str) -> int | None:
        at = self._position.get(to_blob(slug))
        return None if at is None else int(self._cosines[self._starts[at] : self._starts[at + 1]].argmax())
