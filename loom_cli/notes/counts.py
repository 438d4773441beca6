"""How often a note was cited, and the keys by which records name it."""

from __future__ import annotations

from typing import NamedTuple

from loom_cli.notes.model import NoteFile


class Counts(NamedTuple):
    cited_count: int = 0
    success_count: int = 0
    last_cited_at: str | None = None

    def plus(self, other: Counts) -> Counts:
        latest = max(self.last_cited_at or "", other.last_cited_at or "") or None
        return Counts(self.cited_count + other.cited_count, self.success_count + other.success_count, latest)


def note_key(note_id: str | None, slug: str) -> str:
    """The key that citations are matched by: the note's id, or its slug if it has no id."""
    return f"id:{note_id}" if note_id else f"slug:{slug}"


def note_keys(note_id: str | None, slug: str) -> list[str]:
    """Every key that counts for a note. It may have been cited by slug before it had an id."""
    return [note_key(note_id, slug), note_key(None, slug)] if note_id else [note_key(None, slug)]


def header_counts(note: NoteFile) -> Counts:
    """The counts in a note's header, where notes imported from loomflow keep them."""
    cited, successes = note.number("cited_count") or 0, note.number("success_count") or 0
    return Counts(cited, successes, note.times["last_cited_at"])
