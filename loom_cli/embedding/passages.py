"""Splits a note's body into passages along its Markdown structure."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from loom_cli.markdown import blocks
from loom_cli.notes.model import NoteFile

# About 70 words of English. Characters, because not every script has spaces.
TARGET_CHARS = 450
# About 900 kB of text. The rest of a longer note is found by keyword only.
MOST_PASSAGES = 2000

_LINE = re.compile(r"[^\r\n]+")
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])"


class Passage(NamedTuple):
    """A stretch of a body, with the heading it stands under."""

    start: int
    end: int
    heading: str


def split_passages(body: str) -> list[Passage]:
    """Passages that cover all text. Each section starts a new one.

    So does each paragraph, unless the passage before it is very short. This keeps an edit from
    shifting the boundaries in the rest of the note, which would change all their vectors.
    """
    passages: list[Passage] = []
    heading, only_heading = "", False
    for block in blocks(body, exact=False):
        is_heading = block.kind == "heading"
        if is_heading:
            heading = block.title[:200]
        for line in _LINE.finditer(body, block.start, block.end):
            if line.group().isspace():
                continue
            in_code = block.kind == "code" and line.start() > block.start
            for start, end in _pieces(body, *line.span()):
                last = None if not passages or (is_heading and start == block.start) else passages[-1]
                if last and (only_heading or _continues(body, last, start, end, in_code)):
                    passages[-1] = last._replace(end=end)
                else:
                    passages.append(Passage(start, end, heading))
                only_heading = is_heading and passages[-1].end - passages[-1].start <= TARGET_CHARS
    return passages


def _continues(body: str, passage: Passage, start: int, end: int, in_code: bool) -> bool:
    new_paragraph = not in_code and body.count("\n", passage.end, start) > 1
    if new_paragraph and passage.end - passage.start > TARGET_CHARS // 3:
        return False
    return (start + end) // 2 - passage.start <= TARGET_CHARS


def _pieces(body: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A line whole if it fits a passage, else its sentences, else runs of its words."""
    if end - start <= TARGET_CHARS:
        yield start, end
        return
    breaks = [found.span() for found in re.compile(_SENTENCE_END).finditer(body, start, end)]
    for stop, following in [*breaks, (end, end)]:
        while stop - start > TARGET_CHARS * 3 // 2:
            space = body.rfind(" ", start + TARGET_CHARS // 2, start + TARGET_CHARS)
            cut = space if space > 0 else start + TARGET_CHARS
            yield start, cut
            start = cut
        if start < stop:
            yield start, stop
        start = following


def passage_texts(note: NoteFile) -> list[str]:
    """What is embedded: each passage, after the title and heading that say what it is about."""
    title = note.title[:200]
    texts = []
    for start, end, heading in split_passages(note.prose)[:MOST_PASSAGES]:
        text = note.prose[start:end].replace("\r\n", "\n").strip()
        repeats = not heading or heading == title or text.startswith("#")
        texts.append(f"{title}\n{text}" if repeats else f"{title}\n{heading}\n{text}")
    return texts or [title]
