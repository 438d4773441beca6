"""Which note a correction replaces. If the note that it names has been superseded, that is the successor."""

from __future__ import annotations

from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore


def succession(store: NoteStore, named: str | None) -> dict[str, NoteFile]:
    """By slug, the named note and then each that superseded the one before, as far as they still exist."""
    notes: dict[str, NoteFile] = {}
    slug = named and store.present_slug(named)
    while slug and slug not in notes:
        note = notes[slug] = store.load(slug)
        named = note.header.text("superseded_by") if note.is_archived else None
        slug = named and store.present_slug(named)
    return notes


def still_to_correct(store: NoteStore, named: str | None, correction: str | None = None) -> NoteFile | None:
    """None if the note is gone, is archived without a successor, or has given way to this correction."""
    notes = succession(store, named)
    return None if correction in notes else next((one for one in notes.values() if not one.is_archived), None)


def replaced_by(store: NoteStore, correction: NoteFile) -> str | None:
    """The slug of the note whose place a correction has taken."""
    slugs = list(succession(store, correction.header.text("corrects")))
    return slugs[slugs.index(correction.slug) - 1] if correction.slug in slugs[1:] else None
