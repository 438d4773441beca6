"""Turns a note into an item of a brief: all of it, its answer, or one line."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from loom_cli.brief import wording
from loom_cli.brief.answer import ANSWER_CHARS, Answer, answer_in
from loom_cli.brief.budget import Item
from loom_cli.errors import LoomError
from loom_cli.hints import Surface
from loom_cli.notes.model import ListedNote, NoteFile
from loom_cli.search.candidate import Clues
from loom_cli.search.tasks import Match

# In a strict brief, a note after the first gets more than a line only with this share of the best
# score, and only while all stay within so many characters.
_NEARLY_BEST = 0.85
_STRICT_CHARS = 1200


class Items:
    def __init__(self, load: Callable[[str], NoteFile], surface: Surface, max_chars: int) -> None:
        self._load = load
        self._surface = surface
        self._max_chars = max_chars

    def whole(self, note: ListedNote) -> Item:
        """Its file is read only if there is room for it."""

        def load() -> str:
            return wording.quoted(self._body(note).lstrip()[: self._max_chars * 2])

        return Item(wording.head(note, self._surface), cache(load), self._read_on(note), note)

    def answer(self, note: ListedNote, clues: Clues | None = None) -> Item:
        return self._quoting(note, answer_in(self._body(note), note.title, clues))

    def best_in_full(self, matches: Sequence[Match]) -> list[Item]:
        """The best match with its answer, and a weaker one as a line."""
        items: list[Item] = []
        room = _STRICT_CHARS
        for note, clues, share, *_ in matches:
            answer = answer_in(self._body(note), note.title, clues)
            item = self._quoting(note, answer)
            if items and (share < _NEARLY_BEST or len(item.head + item.load()) > room):
                item = Item(wording.line(note, answer.text), note=note)
            room -= len(item.head + item.load())
            items.append(item)
        return items

    def _quoting(self, note: ListedNote, answer: Answer) -> Item:
        text = partial(wording.quoted, _cut_at_a_pause(answer.text, ANSWER_CHARS))
        return Item(
            wording.head(note, self._surface), text, self._read_on(note), note, is_excerpt=not answer.is_whole
        )

    def _read_on(self, note: ListedNote) -> str:
        return wording.read_on(self._surface, "read", note.slug, "SLUG")

    def _body(self, note: ListedNote) -> str:
        with suppress(LoomError):
            loaded = self._load(note.slug)
            if loaded.prose == loaded.body:
                return loaded.body
            return re.sub(r"(\r?\n){3,}", "\n\n", loaded.prose)  # Data that was taken out left empty lines.
        return note.lede


def _cut_at_a_pause(text: str, length: int) -> str:
    """After a paragraph, an item or a sentence, and not after a line that only leads to what is cut."""
    if len(text) <= length:
        return text
    text, earliest = text[:length], length * 2 // 3
    for pause in (r"\n\s*\n", r"\n *(?:[-*]|\d+\.) ", r"(?<=\D[.!?])\s|(?<=\u3002)", r"\s"):
        places = [found.start() for found in re.compile(pause).finditer(text, earliest)]
        if places:
            text = text[: places[-1]]
            break
    return re.sub(r"\n\s*\n(?:#.*|.*:)\s*\Z", "", text)
