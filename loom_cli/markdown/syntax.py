"""What the quick readers and the parser share."""

from __future__ import annotations

from typing import Literal, NamedTuple

# Brackets before an address, as in `[[1]](https://example.org)`, are the text of a Markdown link.
WIKILINK = r"\[\[(?P<wikilink>[^\[\]\n]{1,500}+)\]\](?!\([^\s()\[:/.#]*+[:/.#][^\s()\[]*+\))"
# As in Obsidian: letters, digits, emoji, `_`, `-` and `/`, but not digits alone.
TAG = r"(?<!\S)#(?!\d++(?![\w/-]))(?P<tag>(?:[\w/-]|[^\x00-\xbf\s\u2000-\u206f\u3000-\u303f\uff00-\uff20])++)"

# About two seconds of the parser at its slowest, and more than a book needs.
_MOST_WORK = 100_000

SpanKind = Literal["wikilink", "markdown", "html", "tag", "code"]
#: A kind, a start and an end: of a wikilink's inside, an address, a tag's name, or code.
Span = tuple[SpanKind, int, int]


class Block(NamedTuple):
    """Whole lines that no list or quote holds. `code` is fenced, and `text` may be several blocks."""

    kind: Literal["heading", "code", "comment", "text"]
    start: int
    end: int
    level: int = 0
    title: str = ""


class Allowance:
    """How much more of one body the parser may read. Beyond that, the quick reading stands."""

    def __init__(self) -> None:
        self._left = _MOST_WORK

    def covers(self, text: str, start: int, end: int) -> bool:
        """Whether this stretch may be parsed, in which case it is counted."""
        work = (end - start) // 40
        if work <= self._left:
            work += sum(text.count(char, start, end) for char in "\n[]<>`$\\#!*+-.)")
        if work > self._left:
            return False
        self._left -= work
        return True


def normalise(text: str) -> str:
    """The text with the line ends that the parser expects, and with every offset as it was."""
    return text.replace("\r\n", " \n").replace("\r", "\n").replace("\0", "\ufffd")


def end_of_text(text: str, start: int, end: int) -> int:
    """Where the last line that holds anything ends, in a stretch of whole lines."""
    found = text.find("\n", start + len(text[start:end].rstrip(" \t\n")), end)
    return end if found < 0 else found


def heading(start: int, end: int, level: int, title: str) -> Block:
    return Block("heading", start, end, level, " ".join(line.strip() for line in title.strip().split("\n")))
