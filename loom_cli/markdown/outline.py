"""The top level of a body: its headings, fenced code and comments, and the text between them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from loom_cli.markdown.syntax import Allowance, Block, end_of_text, heading, normalise

_LINE = re.compile(r"(?m)^([ \t]*+)([^\n]+)")
_OPENER = re.compile(
    r"(?P<heading>#{1,6})(?![^ \t])|(?P<fence>`{3,}+(?!.*`)|~{3,})|(?P<comment><!--)"
    r"|(?P<raw><(?:[?!]|(?i:script|pre|style|textarea)))|(?P<opaque><|\$\$)"
    r"|(?P<rule>([-*_])[ \t]*+(?:\7[ \t]*+){2,}+$)|(?P<item>[-+*]|[0-9]{1,9}[.)])(?![^ \t])|(?P<quote>>)"
)
_CLOSING_FENCE = r"\n {0,3}(`{3,}+|~{3,}+)[ \t]*+(?![^\n])"
_TABLE_RULE = r"\n[ \t]*+[|:-][|: \t-]++(?![^\n])"
_PICTURE = (
    r"\[?!\[[^\[\]]*+\](?:\([^()]*+\)|\[[^\[\]]*+\])(?:\]\([^()]*+\))?|!\[\[[^\[\]]*+\]\]|<img\s[^<>]*+>"
)
_LEADING_PICTURES = rf"\A(?:\s*+(?:{_PICTURE}))++"
_PICTURE_OR_TAG = _PICTURE + r"|<[^<>]*+>|#[^\s#]++"
# Logseq's properties, and the `%%` of an Obsidian comment whose end was cut off.
_UNSHOWN = r"(?m)^[ \t]*+(?:- )?[^\s:]++:: .*+|^%%$"
_MDX_CODE = (
    r"""(?m)^(?:import (?:(?:[\w*, ]|\{[\w\s,]{0,500}+\}){1,100}? from )?["']"""
    r"|export (?:const \w++ =|default )).*+(?:\n.++)*+"
)
_UNKNOWN = -1
# Only this much is searched for a title, so that a huge note is as quick to name as a small one.
_OPENING_CHARS = 100_000


def blocks(text: str, *, exact: bool = True) -> Iterator[Block]:
    """The blocks that cover the text, in order. The text is scanned lazily.

    With `exact=False` the parser is never loaded, so a heading or fence next to raw HTML may be taken for
    plain text.
    """
    return _Scan(normalise(text)).blocks(exact)


def headings(text: str) -> Iterator[Block]:
    """The headings that divide the text. One inside a list or a quote does not."""
    return (block for block in blocks(text) if block.kind == "heading")


def first_heading(text: str) -> str | None:
    """The first heading of any level, with or without prose before it."""
    return next((block.title for block in headings(text[:_OPENING_CHARS])), None)


def opening_title(text: str) -> str | None:
    """The first heading, if it is of the first level and no prose stands before it."""
    for block, source in _shown(text[:_OPENING_CHARS]):
        if block.kind == "heading":
            return block.title if block.level == 1 else None
        if block.kind == "text" and _has_words(source):
            break
    return None


def _shown(text: str) -> Iterator[tuple[Block, str]]:
    """Each block with its visible text: without Obsidian's `%%` comments and MDX imports."""
    hidden_until = 0
    for block in blocks(text):
        at, source = max(block.start, hidden_until), ""
        while block.kind == "text":
            start = text.find("%%", at, block.end)
            if start < 0:
                break
            # Inside a block, `%%` may be code such as `%%time`, so it cannot hide later blocks.
            end = text.find("%%", start + 2, None if start == block.start else block.end)
            if end < 0:
                break
            source += text[at:start]
            at = hidden_until = end + 2
        source = normalise(source + text[at : block.end])
        if source.startswith(("import ", "export ")):
            source = re.sub(_MDX_CODE, "", source)
        if source.strip():
            yield block, source


def _has_words(text: str) -> bool:
    return text[0].isalpha() or any(map(str.isalnum, re.sub(_PICTURE_OR_TAG, "", text)))


def first_prose(text: str) -> str:
    """The first paragraph with words. Failing that the first of any kind, else code, else a heading."""
    other = code = title = ""
    for block, source in _shown(text):
        for paragraph in re.split(r"\n\s*\n", source.strip()) if block.kind == "text" else ():
            if "%%" in paragraph or "::" in paragraph:
                paragraph = re.sub(_UNSHOWN, "", paragraph).strip()
            if paragraph and _has_words(paragraph):
                return re.sub(_LEADING_PICTURES, "", paragraph) if paragraph[0] in "![<" else paragraph
            other = other or paragraph
        if block.kind == "code":
            code = code or source.partition("\n")[2].rstrip().rstrip("`~").strip()
        title = title or block.title
    return other or code or title


class _Scan:
    """Scans the top level line by line. At the first ambiguous line, the parser takes over the rest."""

    def __init__(self, text: str) -> None:
        self._text = text
        #: What the last line left open: nothing, a paragraph of the top level, or something else.
        self._open: Literal["nothing", "paragraph", "other"] = "nothing"
        self._paragraph_start = 0
        #: The indent of the open list item's content, or 0 without one.
        self._item = 0
        #: An HTML or maths block may have begun. It would include every line up to the next blank one.
        self._is_opaque = False
        self._in_doubt = False

    def blocks(self, may_parse: bool) -> Iterator[Block]:
        text, start, end = self._text, None, 0
        while line := _LINE.search(text, end):
            if line.start() > end + 1:
                self._open, self._is_opaque = "nothing", False
                if not line[1]:
                    self._item = 0
                    if start is not None:
                        yield Block("text", start, end)
                    start = None
            start = line.start() if start is None else start
            block = self._read(line)
            if self._in_doubt and may_parse:
                may_parse = Allowance().covers(text, start, len(text))
            if self._in_doubt and may_parse:
                from loom_cli.markdown.parser import parse_outline

                parsed = parse_outline(text, start)
                if parsed is not None:
                    yield from parsed
                    return
                may_parse = False
            if block:
                if start < block.start:
                    yield Block("text", start, end_of_text(text, start, block.start))
                yield block
                start, self._open, self._item = None, "nothing", 0
            end = block.end if block else line.end()
        if start is not None:
            yield Block("text", start, end)

    def _read(self, line: re.Match[str]) -> Block | None:
        """Update the state for one line. Return the heading, code or comment block that it makes, if any."""
        indent, content = len(line[1].expandtabs(4)), line[2]
        if 0 < self._item <= indent or (self._item and indent >= 4):
            self._open, self._item = "other", self._item if self._item <= indent else _UNKNOWN
            return None
        if indent >= 4:
            return None
        opener = _OPENER.match(content)
        kind = opener.lastgroup if opener else None
        is_underline = self._open != "nothing" and content.rstrip(" \t").strip(content[0]) == ""
        is_underline &= content[0] in "=-"
        if self._is_opaque or (self._item == _UNKNOWN and indent >= 2):
            self._in_doubt |= is_underline or kind in ("heading", "fence", "comment", "raw")
            self._is_opaque |= kind == "opaque"
            self._open, self._item = "other", _UNKNOWN if self._item or kind == "item" else 0
            self._in_doubt |= content.startswith("[^")
            return None
        may_head_table = "|" in content and re.compile(_TABLE_RULE).match(self._text, line.end())
        self._in_doubt |= kind == "raw" or bool(may_head_table and opener)
        if is_underline and self._open == "paragraph":
            start = self._paragraph_start
            return heading(start, line.end(), 1 if content[0] == "=" else 2, self._text[start : line.start()])
        self._in_doubt |= is_underline
        if opener and kind in ("heading", "fence", "comment"):
            return self._block(line, opener)
        if kind in ("rule", "quote"):
            self._open, self._item = "nothing" if kind == "rule" else "other", 0
        elif opener and kind == "item":
            self._start_item(line, opener[0])
        else:
            self._is_opaque = kind in ("opaque", "raw")
            self._add_text(line, is_plain=not (opener or may_head_table))
        return None

    def _block(self, line: re.Match[str], opener: re.Match[str]) -> Block:
        text, start, marker = self._text, line.start(), opener[0]
        if opener.lastgroup == "heading":
            title = line[2][len(marker) :].rstrip(" \t")
            bare = title.rstrip("#")
            return heading(*line.span(), len(marker), bare if bare.endswith((" ", "\t")) else title)
        if opener.lastgroup == "comment":
            closing = re.compile(r"-->.*").search(text, start)
        else:
            fences = re.compile(_CLOSING_FENCE).finditer(text, line.end())
            closing = next((fence for fence in fences if fence[1].startswith(marker)), None)
        end = closing.end() if closing else end_of_text(text, start, len(text))
        return Block("comment" if marker == "<!--" else "code", start, end)

    def _start_item(self, line: re.Match[str], marker: str) -> None:
        after = len(line[1]) + len(marker)
        rest = line[0].expandtabs(4)[after:]
        gap = len(rest) - len(rest.lstrip(" "))
        # A numbered item can interrupt a paragraph only if its number is 1.
        is_sure = self._open == "nothing" or self._item > 0 or marker in ("-", "+", "*", "1.", "1)")
        self._open, self._item = "other", after + gap if is_sure and gap < min(len(rest), 5) else _UNKNOWN

    def _add_text(self, line: re.Match[str], *, is_plain: bool) -> None:
        if self._open == "nothing":
            # A bracket may start the definition of a link.
            is_plain &= line[2][0] != "["
            self._open, self._item, self._paragraph_start = "paragraph", 0, line.start()
        if self._item or line[2].startswith("[^"):
            self._open, self._item = "other", _UNKNOWN
        elif not is_plain:
            self._open = "other"
