"""A body's wording: what is left of it without the layout that a formatter may change.

Digests of wordings are stored, so a change to these rules changes the format. That is why they do not use the
Markdown parser, which is free to improve.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

# prettier rewrites the code in these languages too: its spaces, quotes, semicolons, parentheses and so on.
_REWRITTEN = frozenset({
    "js", "javascript", "jsx", "mjs", "cjs", "ts", "typescript", "tsx", "json", "jsonc", "json5", "css",
    "scss", "less", "graphql", "gql", "vue", "html",
})  # fmt: skip
_FENCE = r"[\s>]*+(?:(?:[-+*]|\d{1,9}[.)])\s++)*+(`{3,}+(?!.*`)|~{3,}+)\s*+(\w*)"
# A rule, the line under a heading, or the one under a table's head.
_DRAWN_LINE = r"[\s|:*_=-]*"
# In these scripts a line may be broken between any two characters.
_UNSPACED = "[\u2e80-\ud7ff\uf900-\uffef]"


def wording(body: str) -> str:
    """The same text for all layouts of a body. One plain line of prose is its own wording."""
    text = " ".join(" ".join(_pieces(body)).split())
    return text if text.isascii() else re.sub(f" (?={_UNSPACED})|(?<={_UNSPACED}) ", "", text)


def _pieces(body: str) -> Iterator[str]:
    lines = iter(body.expandtabs(4).splitlines())
    prose: list[str] = []
    for line in lines:
        opening = re.match(_FENCE, line) if "```" in line or "~~~" in line else None
        if opening is None:
            prose.append(line)
            continue
        yield from _prose(prose)
        prose, code = [], []
        for inner in lines:
            bare = inner.strip().lstrip("> ")
            if bare.startswith(opening[1]) and not bare.strip(opening[1][0]):
                break
            code.append(inner.lstrip().lstrip(">") if ">" in opening[0] else inner)
        yield from _code(code, opening[2].lower())
    yield from _prose(prose)


def _prose(lines: list[str]) -> Iterator[str]:
    for _, paragraph in groupby(_without_markers(lines), bool):
        # Every second part is a code span, in which each character counts.
        for at, part in enumerate(re.split(r"(?<!`)`++([^`]*+)`++", " ".join(paragraph))):
            if at % 2:
                yield f"`{part.strip()}`"
            else:
                # A backslash before punctuation, and angle brackets around a link's address, are optional.
                plain = re.sub(r"\\(?=[^\w\s]|_)|(?<=\]\()<([^<>]*+)>", r"\1", part)
                yield plain.replace("*", "_").replace("|", " ").replace("'", '"')


def _without_markers(lines: list[str]) -> Iterator[str]:
    """The lines without the markers of quotes and headings, and with one marker for each kind of list."""
    is_first, in_list = True, False
    for line in lines:
        text = line.strip().lstrip("> ")
        if re.fullmatch(_DRAWN_LINE, text):
            is_first = True
            yield ""
            continue
        heading = re.match(r"#{1,6} ", text)
        item = re.match(r"(?:[-+*]|(\d{1,9})[.)]) ", text)
        # Wrapping may bring any number to the start of a line. In mid-paragraph only a 1 starts a list.
        if item and (is_first or in_list or item[1] in (None, "1")):
            text, in_list = ("1. " if item[1] else "- ") + text[item.end() :], True
        elif heading:
            text = re.sub(r" #++$", "", text[heading.end() :])
        elif is_first and not line.startswith(" "):
            in_list = False
        is_first = bool(heading)
        yield text


def _code(lines: list[str], language: str) -> Iterator[str]:
    """In most languages the nesting of lines has a meaning, and the width of an indent has none."""
    if language in _REWRITTEN:
        yield re.sub(r"""[\s'";()]|,(?=\s*+[)\]}>])|(?<!\|)\|(?!\|)""", "", "".join(lines))
    elif language in ("md", "markdown"):
        yield from _prose(lines)
    elif language in ("yaml", "yml"):
        # A long value may be wrapped, so only a key's depth counts.
        nested = (
            f"{depth}>{line}" if re.search(r":(?!\S)", line) else line for depth, line in _nested(lines)
        )
        yield re.sub(r"""[\s'"]""", "", "".join(nested))
    else:
        yield from (f"{depth}> {line}" for depth, line in _nested(lines))


def _nested(lines: list[str]) -> Iterator[tuple[int, str]]:
    indents: list[int] = []
    for line in filter(str.strip, lines):
        indent = len(line) - len(line.lstrip(" -"))  # The dash of a YAML list may be indented or not.
        while indents and indents[-1] >= indent:
            indents.pop()
        indents.append(indent)
        yield len(indents), line
