"""A note's counts and standing disputes, as every note object shows them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from loom_cli.errors import LoomError
from loom_cli.learning.tally_view import TallyView
from loom_cli.notes.counts import Counts, note_keys
from loom_cli.notes.document import body_digest
from loom_cli.notes.model import Dispute, ListedNote, ReadNote
from loom_cli.notes.store import NoteStore


def add_counts(notes: Sequence[ListedNote | ReadNote], tally: TallyView, store: NoteStore) -> None:
    """Add what the records say to the counts that the notes have from their headers."""
    totals = tally.totals([key for note in notes for key in note_keys(note.id, note.slug)])
    for note in notes if totals else ():
        if own := [totals[key] for key in note_keys(note.id, note.slug) if key in totals]:
            counts = Counts(note.cited_count, note.success_count, note.last_cited_at)
            for standing in own:
                counts = counts.plus(standing.counts)
                note.helpful_count += standing.helpful
            note.cited_count, note.success_count, note.last_cited_at = counts
            if wrong := [mark for standing in own for mark in standing.wrong]:
                with suppress(LoomError):
                    digest = body_digest(store.load(note.slug).body)
                    note.disputes = [
                        Dispute(one.by, one.at, one.why) for one in wrong if one.body_digest == digest
                    ]
