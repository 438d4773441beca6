"""One section of a note, or some of its lines."""

from __future__ import annotations

import re
from collections.abc import Callable

from loom_cli.errors import InvalidInputError, LoomError, NotFoundError
from loom_cli.hints import Option, hint
from loom_cli.notes.model import NoteFile

Lines = str | int | tuple[int, int]

_MOST_SPLITS = 8


def find_with_heading(name: str, find: Callable[[str], str]) -> tuple[str, str | None]:
    """Split `NOTE#Heading` into slug and heading. If several splits name a note, the longest name wins."""
    try:
        return find(name), None
    except LoomError as error:
        if not isinstance(error, NotFoundError | PermissionError):
            raise
        name = str(name)
        # The name may be a whole wikilink, copied from a property or a body.
        if link := re.fullmatch(r"!?\[\[([^\[\]|]++)(?:\|[^\[\]]*+)?\]\]", name):
            return find_with_heading(link[1], find)
        failure = error
    for at in reversed([sign.start() for sign in re.finditer("#", name)][:_MOST_SPLITS]):
        try:
            if name[:at].strip():
                return find(name[:at].rstrip()), name[at + 1 :].lstrip("# ") or None
        except NotFoundError as error:
            failure = error
    raise failure


def part_of(note: NoteFile, heading: str | None, lines: Lines | None) -> str:
    if heading is not None and lines is not None:
        raise InvalidInputError(hint("Give a heading or {}, not both.", Option("lines")))
    if lines is not None:
        return _lines(note, lines)
    return _section(note, heading) if heading else note.body


def _section(note: NoteFile, heading: str) -> str:
    from loom_cli.markdown.sections import find_block, find_section, sections

    among = sections(note.body)
    found = find_block(note.body, heading[1:]) if heading.startswith("^") else find_section(among, heading)
    if found is None and "%" in heading:  # Markdown links percent-encode headings.
        from urllib.parse import unquote

        found = find_section(among, unquote(heading))
    if found is None:
        from difflib import get_close_matches

        titles = list(dict.fromkeys(one.title[:80] for one in among))
        shown = titles if len(titles) <= 12 else get_close_matches(heading[:80], titles[:2000], 12, 0)
        advice = f"It has: {'; '.join(shown)}." if titles else "It has no headings: read it whole."
        near = [f"{note.slug}#{title}" for title in get_close_matches(heading[:80], shown)]
        raise NotFoundError(f"'{note.slug}' has no section '{heading[:200]}'. " + advice, near)
    return note.body[found.start : found.end]


def _lines(note: NoteFile, lines: Lines) -> str:
    """Some lines of the file. Line numbers include the header, as in search and grep."""
    written = "-".join(map(str, lines)) if isinstance(lines, tuple | list) else str(lines)
    span = re.fullmatch(r"([0-9]{0,15})(?:(-|:|\.\.|,)([0-9]{0,15}))?", written.replace(" ", ""))
    text, newline = note.file.text[: note.body_start] + note.body, note.file.newline[-1]
    if span and (span[1] or span[3]):
        first, count = int(span[1] or 1), len(note.file.lines())
        last = int(span[3] or max(count, first)) if span[2] else first
        if first > count:
            raise InvalidInputError(f"'{note.slug}' has no line {first:,}. Give lines from 1 to {count:,}.")
        if 0 < first <= last:
            pieces = text.split(newline)
            return newline.join(pieces[first - 1 : last]) + newline * (last < len(pieces))
    raise InvalidInputError(
        hint("{} cannot use '{}'.", Option("lines"), written[:80])
        + " Give FIRST-LAST, from 1, such as 10-25."
    )
