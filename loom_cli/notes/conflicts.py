"""Conflict markers: writing them, and telling real ones from examples in a note."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

#: How the last marker of loom's own merge begins.
OWN_END = ">>>>>>> the other clone"
_MARKER = r"(?<![^\r\n])(<{7}|={7}|>{7})(?![^ \r\n])([^\r\n]*)"
# Each context costs a search of the whole text. With more than this, assume a real conflict.
_MOST_CONTEXTS = 400


class Conflict(NamedTuple):
    offset: int
    #: The markers are in a code block, and nothing shows that a merge put them there.
    is_quoted: bool


def conflict_block(ours: str, theirs: str, label: str) -> str:
    """`label` names the file, so that a copy of the block in another note is recognised as an example."""
    return f"<<<<<<< this clone\n{ours}=======\n{theirs}{OWN_END} ({label})\n"


def find_conflict(text: str, label: str, body_start: int) -> Conflict | None:
    """The first set of markers that a merge left, else the first that is quoted."""
    if "<<<<<<<" not in text:
        return None
    from loom_cli.markdown import blocks

    code = [(block.start, block.end) for block in blocks(text[body_start:]) if block.kind == "code"]
    quoted, start, is_divided, in_code = None, None, False, False
    for found in re.finditer(_MARKER, text):
        marker, rest = found.groups()
        if marker[0] == "<":
            start, is_divided = found.start(), False
            before = bisect_left(code, (start - body_start, 0))
            in_code = before > 0 and start - body_start < code[before - 1][1]
        elif marker[0] == "=":
            is_divided = True
        elif start is not None and is_divided:
            if not in_code or rest.rstrip().endswith(f"({label})"):
                return Conflict(start, is_quoted=False)
            quoted, start = quoted or Conflict(start, is_quoted=True), None
    return quoted


def took_the_place_of_a_side(text: str, before: str) -> bool:
    """Whether new markers stand where the text `before` had one of their sides.

    That shows a real conflict. An example that someone adds replaces no text.
    """
    lines, old_lines = (["", "", *one.splitlines(), "", ""] for one in (text, before))
    new, old = "\n".join(lines), "\n".join(old_lines)
    known = {tuple(old_lines[markers[0] : markers[-1] + 1]) for markers in _marker_lines(old_lines)}
    contexts: set[str] = set()
    for markers in _marker_lines(lines):
        if tuple(lines[markers[0] : markers[-1] + 1]) not in known:
            above, below = lines[markers[0] - 1], lines[markers[-1] + 1]
            for side in (lines[start + 1 : end] for start, end in pairwise(markers)):
                places = ([above, *side], [*side, below]) if side else ([above, below],)
                contexts.update("\n".join(["", *place, ""]) for place in places)
                if len(contexts) > _MOST_CONTEXTS:
                    return True
    return any(old.count(one) > new.count(one) for one in contexts)


def _marker_lines(lines: list[str]) -> Iterator[list[int]]:
    """The numbers of the lines of each whole set of markers."""
    markers: list[int] = []
    for number, line in enumerate(lines):
        if line.startswith("<<<<<<<"):
            markers = [number]
        elif markers and re.match(r"(\|{7}|={7}|>{7})(?!\S)", line):
            markers.append(number)
            if line[0] == ">":
                if len(markers) > 2:
                    yield markers
                markers = []
