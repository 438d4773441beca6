"""A snapshot of a scope's entries, which can be listed and searched."""

from __future__ import annotations

from collections.abc import Sequence

from loom_cli.memory.entry import MemoryEntry, MemoryHit
from loom_cli.memory.folder import Folder, Row
from loom_cli.results import Listing, Skipped
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.cache import from_blob


class Contents:
    """The entries of a scope at one moment. `skipped` names the files that could not be read."""

    def __init__(self, backend: Backend, folders: Sequence[str], languages: Sequence[str]) -> None:
        by_key: dict[bytes, Row] = {}
        for folder in folders:
            for row in sorted(Folder(backend, folder, languages).rows()):
                by_key.setdefault(row.key, row)
        rows = sorted(by_key.values())
        self._rows = [row for row in rows if not row.problem]
        self.skipped = [Skipped(from_blob(row.path), from_blob(row.problem)) for row in rows if row.problem]

    def __len__(self) -> int:
        return len(self._rows)

    def listing(self, limit: int | None = None) -> Listing[MemoryEntry]:
        """The entries, sorted by key."""
        return Listing([row.entry() for row in self._rows[:limit]], self.skipped)

    def search(self, query: str, limit: int = 10) -> Listing[MemoryHit]:
        from loom_cli.memory.ranking import rank

        hits = [MemoryHit(**vars(row.entry()), score=score) for row, score in rank(query, self._rows, limit)]
        return Listing(hits, self.skipped)
