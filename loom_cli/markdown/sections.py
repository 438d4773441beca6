"""Finds the part of a body that a link's `#Heading` or `#^block` names."""

from __future__ import annotations

import re
from typing import NamedTuple

from loom_cli.markdown.outline import blocks
from loom_cli.markdown.syntax import normalise
from loom_cli.text.normal_forms import normal_form

_IN_ITEM = re.compile(r"(?m)^([ \t]*+)- #{1,6} +(.+)")
_LINE = re.compile(r"(?m)^([ \t]*+)\S")


class Section(NamedTuple):
    """A heading and everything under it, in whole lines."""

    title: str
    start: int
    end: int


def sections(text: str) -> list[Section]:
    """Every section, in order. In an outline, as Logseq writes it, a heading may be a list item."""
    text, found = normalise(text), list[Section]()
    open_levels: list[tuple[int, int]] = []
    for block in blocks(text):
        if block.kind == "heading":
            while open_levels and open_levels[-1][0] >= block.level:
                place = open_levels.pop()[1]
                found[place] = found[place]._replace(end=block.start)
            open_levels.append((block.level, len(found)))
            found.append(Section(block.title, block.start, len(text)))
        elif block.kind == "text":
            found += _in_outline(text, block.start, block.end)
    return found


def _in_outline(text: str, start: int, end: int) -> list[Section]:
    """The sections whose heading is a list item. Each ends at the next line that is indented no deeper."""
    found: list[Section] = []
    open_indents: list[tuple[int, int]] = []
    for line in _LINE.finditer(text, start) if _IN_ITEM.search(text, start, end) else ():
        while open_indents and open_indents[-1][0] >= len(line[1]):
            place = open_indents.pop()[1]
            found[place] = found[place]._replace(end=line.start())
        if item := _IN_ITEM.match(text, line.start(), end):
            open_indents.append((len(line[1]), len(found)))
            found.append(Section(item[2].strip(), item.start(), len(text)))
        elif line.start() >= end and not open_indents:
            break
    return found


def _plain(title: str) -> str:
    return " ".join(normal_form("NFKC", title).casefold().split())


def _letters(title: str) -> str:
    """Only the letters and digits of a heading, without markup. Every editor's anchor keeps these."""
    shown = re.sub(r"\]\([^()]*+\)|\[\[[^\[\]|]*+\|| \^[\w-]++$| \{#[^{}]*+\}$", "", title)
    return "".join(filter(str.isalnum, _plain(shown)))


def find_section(among: list[Section], name: str) -> Section | None:
    """The first section with this heading or anchor. `A#B` is the B under A, and `b-1` the second B."""
    for key in (str.strip, _plain, _letters):
        wanted = key(name)
        found = next((one for one in among if key(one.title) == wanted), None) if wanted else None
        if found:
            return found
    outer, _, inner = name.partition("#")
    parent = find_section(among, outer) if inner else None
    if parent:
        return find_section([one for one in among if parent.start < one.start < parent.end], inner)
    if numbered := re.fullmatch(r"(.+)-([0-9]{1,4})", name):
        wanted = _letters(numbered[1])
        alike = [one for one in among if _letters(one.title) == wanted]
        return next(iter(alike[int(numbered[2]) :]), None)
    return None


def find_block(text: str, name: str) -> Section | None:
    """The paragraph or list item that ends in `^name`. A `^name` on its own line names the block before."""
    text = normalise(text)
    anchor = re.search(rf"(?<!\S)\^{re.escape(name)}[ \t]*+(?:\n|\Z)", text)
    if anchor is None:
        return None
    before = text[: anchor.start()].rstrip()
    start = max((gap.end() for gap in re.finditer(r"\n[ \t]*+(?=\n)", before)), default=-1) + 1
    if "\n" not in text[len(before) : anchor.start()]:
        items = re.compile(r"(?m)^[ \t]*+(?:[-+*]|[0-9]++[.)]|#++) ").finditer(text, start, anchor.start())
        start = max((item.start() for item in items), default=start)
    return Section(name, start, anchor.end())
