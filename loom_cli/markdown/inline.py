"""Finds the inline parts of a body: links, tags and code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import cast

from loom_cli.markdown.outline import blocks
from loom_cli.markdown.syntax import TAG, WIKILINK, Allowance, Span, SpanKind, normalise

# Syntax that may hide or define a link: HTML, maths, escapes, code blocks and link definitions.
_NOT_PLAIN = re.compile(r"[<$\\\t]|    |~~~|\]:|>#")
_PLAIN = re.compile(
    rf"(?=[`\[#])(?:(?P<code>`[^`\n]++`(?!`))|{WIKILINK}|{TAG}"
    r"|\[[^\[\]`\n]*+\]\((?P<markdown>[^\x00-\x20\x7f()\[\]`]++)\)"
    r"|\[(?=[^\[\]`#\n]*+\](?![(\[]))|(?P<doubt>[`\[]))"
)


def spans(text: str, sign: str) -> list[Span]:
    """The spans, in order. For speed, only blocks that match the pattern `sign` are scanned."""
    has_sign = re.compile(sign).search
    if not has_sign(text):
        return []
    text, allowance = normalise(text), Allowance()
    found: list[Span] = []
    hard: list[tuple[int, int]] = []
    for kind, start, end, _, _ in blocks(text):
        if kind == "code":
            found.append(("code", start, end))
        elif has_sign(text, start, end) or text.find("]:", start, end) >= 0:
            quick = list(scan(text, start, end))
            is_plain = None not in quick and not _NOT_PLAIN.search(text, start, end)
            if not is_plain and allowance.covers(text, start, end):
                hard.append((start, end))
            elif kind != "comment":
                found += filter(None, quick)
    if hard:
        from loom_cli.markdown.parser import parse_spans

        found += parse_spans(text, hard)
    return sorted(found, key=lambda span: span[1])


def plain_spans(text: str) -> Iterator[Span]:
    """The spans in text that has no blocks, such as the values of a header."""
    return filter(None, scan(normalise(text), 0, len(text)))


def scan(text: str, start: int, end: int) -> Iterator[Span | None]:
    """Find spans without the parser. Yields None for a bracket or backtick that needs the parser."""
    for found in _PLAIN.finditer(text, start, end):
        kind = found.lastgroup
        if kind == "doubt":
            yield None
        elif kind:
            yield cast(SpanKind, kind), found.start(kind), found.end(kind)
