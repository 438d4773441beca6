"""Whether the code that notes are about has changed since anyone last said that they hold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from loom_cli.code.ties import Tie, parse_ties
from loom_cli.errors import LoomError
from loom_cli.learning.tally_view import TallyView
from loom_cli.notes.about import About
from loom_cli.notes.counts import note_keys
from loom_cli.notes.model import CodeChange, NoteFile, NoteInfo
from loom_cli.notes.store import NoteStore

# Branches differ, so a note holds for each of the last few states that it was checked against.
_MARKS_HEEDED = 10


class Staleness:
    """It reads each file of code once, so it serves one operation."""

    def __init__(self, tally: TallyView, store: NoteStore) -> None:
        self._tally = tally
        self._store = store
        self.about = About(store.backend.root)

    def add_to(self, notes: Iterable[NoteInfo]) -> None:
        """Say where each note's code now is, and what has happened to it."""
        tied = [note for note in notes if note.about]
        marks = self._tally.confirmations(key for note in tied for key in note_keys(note.id, note.slug))
        for note in tied:
            with suppress(LoomError):
                confirmed = _confirmed(marks, note.id, note.slug)
                states = self.about.tie_states(self._store.load(note.slug), confirmed)
                note.about = [tie.name for tie, _ in states]
                note.stale_because = [CodeChange(tie.name, change) for tie, change in states if change]
                note.stale = bool(note.stale_because)

    def _confirmed_for(self, note: NoteFile) -> list[tuple[str, Tie]]:
        return _confirmed(self._tally.confirmations(note_keys(note.id, note.slug)), note.id, note.slug)

    def changed_ties(self, note: NoteFile) -> list[tuple[Tie, list[Tie]]]:
        """Each tie whose code has changed, with the states that the note held for, the latest first."""
        confirmed = self._confirmed_for(note)
        return [
            (now, [*(later for key, later in confirmed if key == tie.key), tie])
            for tie, (now, change) in zip(note.ties, self.about.tie_states(note, confirmed), strict=True)
            if change
        ]

    def confirmation_of(self, note: NoteFile) -> list[str]:
        """For a mark of `current`: each tie's key, a space, and a tie to the code as it is now."""
        checker = self.about.checker
        if checker is None:
            return []
        states = zip(note.ties, self.about.tie_states(note, self._confirmed_for(note)), strict=True)
        return [f"{tie.key} {checker.renewed(now)._replace(body=None).stored}" for tie, (now, _) in states]


def _confirmed(
    marks: dict[str, list[Sequence[str]]], note_id: str | None, slug: str
) -> list[tuple[str, Tie]]:
    latest = [one for key in note_keys(note_id, slug) for one in marks.get(key, ())][:_MARKS_HEEDED]
    pairs = (entry.partition(" ") for entries in latest for entry in entries)
    return [(key, tie) for key, _, stored in pairs for tie in parse_ties(stored)]
