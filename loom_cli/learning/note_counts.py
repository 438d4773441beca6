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
                marks = standing_disputes(wrong, store.load(note.slug), store)
                standing = {one.correction or one.id: one for one in marks}
                note.disputes += [_as_dispute(one) for one in standing.values()]


def _as_dispute(mark: Mark) -> Dispute:
    why = corrected_in(mark.correction) if mark.correction else mark.why
    return Dispute(mark.by, mark.at, why, correction=mark.correction)


def corrected_in(slug: str) -> str:
    return f"corrected in {slug}"


def standing_disputes(wrong: Sequence[Mark], note: NoteFile, store: NoteStore) -> list[Mark]:
    """Those of the marks that are about the note's present wording, or whose correction is still open."""
    from loom_cli.notes.earlier import was_only_formatted

    corrected = (mark._replace(correction=_open_correction(mark, note, store)) for mark in wrong)
    return [mark for mark in corrected if mark.correction] + [
        mark
        for mark in wrong
        if not mark.correction
        and (
            note.has_body(mark.body_digest, mark.wording_digest)
            or (not mark.wording_digest and was_only_formatted(store.backend, note, mark.body_digest))
        )
    ]


def _open_correction(mark: Mark, note: NoteFile, store: NoteStore) -> str | None:
    """The correction's slug now. Accepting it archives the old note, and rejecting it deletes the new one.

    A source's note cannot be archived, so it points to its correction until someone edits it.
    """
    is_edited = note.source and not note.has_body(mark.body_digest, mark.wording_digest)
    if not mark.correction or note.is_archived or is_edited:
        return None
    slug = store.present_slug(mark.correction)
    correction = store.load(slug) if slug else None
    return slug if correction and correction.header.text("corrects") and not correction.is_archived else None
