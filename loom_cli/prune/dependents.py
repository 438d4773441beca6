"""The notes that a prune keeps for the sake of others that it keeps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from loom_cli.index.links import LinkTable
from loom_cli.links.targets import Targets
from loom_cli.notes.links import find_links
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.partition import Partition
from loom_cli.workspace.cache import Database


class Needs:
    """A question needs its answers, a superseded note its successor, and a pinned note what it links to."""

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        #: A note, another that it depends on, and why. Either may be named by a former slug.
        self._pairs: list[tuple[str, str, str]] = []
        self._pinned: list[str] = []

    def look_at(self, note: NoteFile) -> None:
        if question := note.header.text("parent_slug"):
            self._pairs.append((question, note.slug, "it answers '{}', which is kept"))
        if answer := note.header.text("answered_by"):
            self._pairs.append((note.slug, answer, "it answers '{}', which is kept"))
        if successor := note.header.text("superseded_by"):
            self._pairs.append((note.slug, successor, "it supersedes '{}', which is kept"))
        if note.is_pinned and any(find_links(note)):
            self._pinned.append(note.slug)

    def among(
        self, doomed: Collection[str], everyone: Collection[str], stays_after_all: Callable[[str], bool]
    ) -> dict[str, str]:
        """Those of the doomed notes that are needed, each with the reason."""
        if not doomed or not (self._pairs or self._pinned):
            return {}
        moves = Moves(self._partition.backend)
        needs: dict[str, list[tuple[str, str]]] = {}
        for *names, why in [*self._pairs, *self._pinned_links(moves)]:
            needer, needed = (name if name in everyone else moves.destination(name) or "" for name in names)
            if needer in everyone and needed in doomed:
                needs.setdefault(needer, []).append((needed, why.format(needer)))
        kept: dict[str, str] = {}
        waiting = [slug for slug in needs if slug not in doomed or stays_after_all(slug)]
        while waiting:
            for needed, why in needs.pop(waiting.pop(), ()):
                kept.setdefault(needed, why)
                waiting.append(needed)
        return kept

    def _pinned_links(self, moves: Moves) -> list[tuple[str, str, str]]:
        def links(db: Database) -> Iterator[tuple[str, str, str]]:
            table = LinkTable(db)
            targets = Targets(table, self._partition.store, moves)
            for slug in self._pinned:
                for _, _, target in targets.outgoing(table.source(slug)):
                    for linked in filter(None, (target.slug, target.rival) if target else ()):
                        yield slug, linked, "the pinned note '{}' links to it"

        return self._partition.index.links.reading().read(lambda db: list(links(db))) if self._pinned else []
