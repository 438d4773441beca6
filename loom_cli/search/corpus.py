"""A corpus: the notes that a search or a listing reads, with all that it needs to know of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from loom_cli.learning.note_counts import add_counts
from loom_cli.learning.tally_view import TallyView
from loom_cli.notes.model import ListedNote
from loom_cli.notes.store import NoteStore
from loom_cli.results import Skipped
from loom_cli.workspace.snapshot import Reading

if TYPE_CHECKING:
    from loom_cli.embedding.semantic import Semantic


class Corpus:
    """It serves one operation, for which its caches are refreshed once."""

    def __init__(
        self,
        store: NoteStore,
        index: Reading,
        tally: TallyView,
        semantic: Callable[[], Semantic | None],
        warn: Callable[[str], None],
        add_personal_counts: Callable[[Sequence[ListedNote]], None],
    ) -> None:
        self.store = store
        self.index = index
        self.tally = tally
        self._semantic = semantic
        self._add_personal_counts = add_personal_counts
        #: One operation may go through the same notes several times.
        self.warn_once = cache(lambda message: warn(message))

    @property
    def semantic(self) -> Semantic | None:
        """None without an embedder. Its modules are loaded only for a search that asks."""
        return self._semantic()

    @property
    def skipped(self) -> list[Skipped]:
        """The notes and records that could not be read."""
        return self.index.skipped + self.tally.skipped

    def add_counts(self, notes: Sequence[ListedNote]) -> None:
        add_counts(notes, self.tally, self.store)
        self._add_personal_counts(notes)

    def add_staleness(self, notes: Sequence[ListedNote]) -> None:
        if any(note.about for note in notes):
            from loom_cli.learning.staleness import Staleness

            Staleness(self.tally, self.store).add_to(notes)
