"""The patterns and types that the quick scanners and the parser share."""

from __future__ import annotations

from typing import Literal, NamedTuple

# Brackets before an address, as in `[[1]](https://example.org)`, are the text of a Markdown link.
WIKILINK = r"\[\[(?P<wikilink>[^\[\]\n]{1,500}+)\]\](?!\([^\s()\[:/.#]*+[:/.#][^\s()\[]*+\))"
# As in Obsidian: letters, digits, emoji, `_`, `-` and `/`, but not digits alone.
TAG = r"(?<!\S)#(?!\d++(?![\w/-]))(?P<tag>(?:[\w/-]|[^\x00-\xbf\s\u2000-\u206f\u3000-\u303f\uff00-\uff20])++)"

# About two seconds of the parser at its slowest, and more than a book needs.
_MOST_WORK = 100_000

SpanKind = Literal["wikilink", "markdown", "html", "tag", "code"]
#: A kind, a start and an end. It covers a wikilink's inside, an address, a tag's name, or code.
Span = tuple[SpanKind, int, int]


class Block(NamedTuple):
    """Whole lines outside any list or quote. `code` is a fenced block; `text` may be many paragraphs."""

    kind: Literal["heading", "code", "comment", "text"]
    start: int
    end: int
    level: int = 0
    title: str = ""


class Allowance:
    """A budget for the parser's work on one body. Once it is spent, the quick scan's result is used."""

    def __init__(self) -> None:
        self._left = _MOST_WORK

    def covers(self, text: str, start: int, end: int) -> bool:
        """Whether the budget allows parsing this range. If so, the cost is deducted."""
        work = (end - start) // 40
        if work <= self._left:
            work += sum(text.count(char, start, end) for char in "\n[]<>`$\\#!*+-.)")
        if work > self._left:
            return False
        self._left -= work
        return True


def normalise(text: str) -> str:
    """The text with the line ends that the parser expects. Offsets do not change."""
    return text.replace("\r\n", " \n").replace("\r", "\n").replace("\0", "\ufffd")


def end_of_text(text: str, start: int, end: int) -> int:
    """The end of the last non-blank line in a range of whole lines."""
    found = text.find("\n", start + len(text[start:end].rstrip(" \t\n")), end)
    return end if found < 0 else found


def heading(start: int, end: int, level: int, title: str) -> Block:
    return Block("heading", start, end, level, " ".join(line.strip() for line in title.strip().split("\n")))
