"""Gives note objects their counts and disputes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from loom_cli.errors import LoomError
from loom_cli.learning.records import Mark
from loom_cli.learning.tally_view import TallyView
from loom_cli.notes.counts import Counts, note_keys
from loom_cli.notes.model import Dispute, ListedNote, NoteFile, ReadNote
from loom_cli.notes.store import NoteStore


def add_counts(notes: Sequence[ListedNote | ReadNote], tally: TallyView, store: NoteStore) -> None:
    """Add what the records say to the counts that the notes have from their headers."""
    by_key = tally.totals([key for note in notes for key in note_keys(note.id, note.slug)])
    if not by_key:
        return
    for note in notes:
        recorded = [by_key[key] for key in note_keys(note.id, note.slug) if key in by_key]
        for one in recorded:
            counts = Counts(note.cited_count, note.success_count, note.last_cited_at).plus(one.counts)
            note.cited_count, note.success_count, note.last_cited_at = counts
            note.helpful_count += one.helpful
        wrong = [mark for one in recorded for mark in one.wrong]
        if wrong:
            with suppress(LoomError):
                standing = {one.id: one for one in standing_disputes(wrong, store.load(note.slug), store)}
                note.disputes += [Dispute(one.by, one.at, one.why) for one in standing.values()]


def standing_disputes(wrong: Sequence[Mark], note: NoteFile, store: NoteStore) -> list[Mark]:
    """Those of the marks that are about the note's present wording."""
    from loom_cli.notes.earlier import was_only_formatted

    return [
        mark
        for mark in wrong
        if note.has_body(mark.body_digest, mark.wording_digest)
        or (not mark.wording_digest and was_only_formatted(store.backend, note, mark.body_digest))
    ]
