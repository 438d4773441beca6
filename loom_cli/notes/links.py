"""The links of a note: those in its body, and the wikilinks and slugs in its header."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from loom_cli.markdown import links as markdown
from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import SUFFIXES
from loom_cli.notes.model import NoteFile

#: The header keys that name another note, and what such a link is called.
HEADER_LINKS = {
    "parent_slug": "question",
    "answered_by": "answer",
    "superseded_by": "successor",
    "corrects": "corrected",
}


class Link(NamedTuple):
    """A link without its position. Equal links in one note lead to the same place."""

    type: str
    target: str
    after_bar: str = ""

    @property
    def is_address(self) -> bool:
        return self.type in ("markdown", "html")

    @property
    def path(self) -> str:
        return markdown.address_to_path(self.target, self.type) if self.is_address else self.target


def name_key(name: str) -> str:
    """The look-up key that a link shares with every slug, path or title that it could mean."""
    key = label_key(name).rstrip("/.").rpartition("/")[2].strip()
    end = len(key)
    # "topic.markdown" may be a file, or the slug of "topic.markdown.md".
    while key.endswith(SUFFIXES, 0, end):
        end = key.rindex(".", 0, end)
    return key[:end]


def placed_links(note: NoteFile) -> Iterator[tuple[Link, markdown.WrittenLink, int]]:
    """The links in the note's text, each with its position and the offset that the position is from."""
    header = note.file.text[: note.body_start]
    for found, offset in (markdown.plain_links(header), 0), (markdown.links(note.body), note.body_start):
        for place in found:
            yield Link(place.type, place.target, place.after_bar), place, offset


def header_links(note: NoteFile) -> dict[str, Link]:
    """The links that loom's own keys make, by key."""
    links = {}
    for key, kind in HEADER_LINKS.items():
        if slug := note.header.text(key):
            links[key] = Link(kind, slug)
    return links


def find_links(note: NoteFile) -> Iterator[tuple[Link, int]]:
    """Every link of a note, with its line."""
    keyed = (
        (link, note.header_start + note.header.named(key)[-1].value_start)
        for key, link in header_links(note).items()
    )
    written = ((link, offset + place.start) for link, place, offset in placed_links(note))
    text, newline, line, counted = note.file.text, note.file.newline[-1], 1, 0
    for link, start in chain(keyed, written):
        # The links are not in text order, so the line number may also go down.
        line += text.count(newline, counted, start) - text.count(newline, start, counted)
        counted = start
        yield link, line
