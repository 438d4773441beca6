"""The record of a redaction. It says where the secret stood in git's history, and nothing of what it was."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from operator import index
from typing import Any, NamedTuple

from loom_cli import times
from loom_cli.errors import InvalidInputError
from loom_cli.notes.model import NoteFile
from loom_cli.removal.scrubbing import Scrubber
from loom_cli.secrets.rules import MASK
from loom_cli.workspace import paths
from loom_cli.workspace.jsonfile import dump_object, parse_object


class Place(NamedTuple):
    """A stretch of one state of a note, told only by what stands around it."""

    updated_at: str | None
    chars_before: int
    chars_after: int
    #: How many lines stand before it, in it and after it, and how much of its own lines does on either side.
    layout: list[int]

    @classmethod
    def of(cls, note: NoteFile, start: int, end: int) -> Place:
        text = _with_lf(note)
        before, after = text[:start], text[end:]
        lines = [part.count("\n") for part in (before, text[start:end], after)]
        layout = [*lines, len(before.rpartition("\n")[2]), len(after.partition("\n")[0])]
        return cls(note.times["updated_at"], len(before), len(after), layout)

    def text_in(self, note: NoteFile) -> str | None:
        """What stands at this place, if the note has such a place."""
        text = _with_lf(note)
        start, end = self.chars_before, len(text) - self.chars_after
        fits = 0 <= start < end and Place.of(note, start, end) == self
        return text[start:end] if fits and MASK not in text[start:end] else None


def _with_lf(note: NoteFile) -> str:
    return note.file.text.replace("\r\n", "\n")


def places_of(scrubber: Scrubber, states: Iterable[NoteFile]) -> list[list[Place]]:
    """For each text that would be replaced, its place in the first and in the last state that holds it."""
    places: dict[str, list[Place]] = {}
    for note in states:
        for found, span in scrubber.first_spans(_with_lf(note)).items():
            places.setdefault(found, [])[1:] = [Place.of(note, *span)]
    return list(places.values())


class RedactionRecord(NamedTuple):
    """Without a slug, only records were redacted."""

    at: str
    note_id: str | None
    slug: str | None
    places: list[list[Place]]
    #: Whether loom found the secret by itself, and so may replace it in other notes too.
    detected: bool
    #: Whether it was reported, and left, in some other file.
    left: bool = False

    def to_json(self) -> bytes:
        return dump_object(self._asdict())


def parse_redaction(data: bytes) -> RedactionRecord | None:
    """None if it is no such record."""
    with suppress(InvalidInputError, TypeError):
        stored = parse_object(data)
        at, note_id, slug = times.normal_time(stored.get("at")), stored.get("note_id"), stored.get("slug")
        places = [list(map(_place, one)) for one in stored.get("places", ())]
        is_slug = slug is None or (isinstance(slug, str) and paths.is_plain(slug))
        if at and isinstance(note_id, str | None) and is_slug:
            switches = stored.get("detected") is True, stored.get("left") is True
            return RedactionRecord(at, note_id, slug, places, *switches)
    return None


def _place(stored: Any) -> Place:
    place = Place(*stored)
    return place._replace(chars_before=index(place.chars_before), chars_after=index(place.chars_after))
