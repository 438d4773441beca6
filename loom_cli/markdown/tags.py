"""Finds the `#tags` in a body, except in code, maths, comments, links and addresses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from loom_cli.markdown.inline import scan
from loom_cli.markdown.outline import blocks
from loom_cli.markdown.syntax import Allowance, Span, normalise

# A possible tag. The pattern starts with a fixed character, which makes the search fast.
_SIGN = re.compile(r"#(?<![^\s>]#)(?!\d++(?![\w/-]))(?:[\w/-]|\[\[|[^\x00-\x7f\s])")
# Syntax that may swallow the following lines: HTML, maths, a fence, a definition or indented code.
_BLOCK_DOUBT = re.compile(
    r"(?m)^[\s>*+\d.)-]{0,40}+(?:<|\$\$|```|~~~|\[[^\n]*\]:)"
    r"|(?:\A|^[ \t>]*+\n)[> ]{0,9}?(?: {4}|\t)|[-+*.)>](?: {5}| {0,4}\t)"
)
_INLINE_DOUBT = re.compile(r"<[A-Za-z/!?]|\$|\\[`\[\]]|>#")
# No inline syntax continues past a blank line or a new list item.
_BREAK = re.compile(r"\n(?=[ \t]*+(?:\n|[-+*] \S))")


def tags(text: str, *, dotted: bool = False) -> list[str]:
    """Each tag without its `#`, including Logseq's `#[[two words]]`.

    With `dotted`, `#a.b` is one tag, as in Dendron.
    """
    names = []
    if 'style="' in text:  # Colours such as #fff look like tags, and each would need the parser.
        text = re.sub(r'<[A-Za-z][^<>]*?style="[^"<>]*+"', lambda tag: tag[0].replace("#", "_"), text)
    text = normalise(text)
    if not _SIGN.search(text):
        return []
    for kind, start, end in _spans(text):
        if kind == "tag":
            below = re.compile(r"(?:\.\w[\w-]*+)++").match(text, end) if dotted else None
            names.append(text[start : below.end() if below else end].partition("\ufffd")[0].strip("/"))
        elif kind == "wikilink" and text[max(start - 4, 0) : start].lstrip() == "#[[":
            names.append(text[start:end].strip())
    return [name for name in names if name.strip("-_")]


def _spans(text: str) -> Iterator[Span]:
    """The spans of the blocks that may hold a tag. The parser is loaded only for ambiguous blocks."""
    allowance, last = Allowance(), max(sign.start() for sign in _SIGN.finditer(text))
    for kind, start, end, _, _ in blocks(text):
        if start > last:
            return
        if kind in ("code", "comment") or not _SIGN.search(text, start, end):
            continue
        quick = list(_quick_spans(text, start, end))
        if None in quick and allowance.covers(text, start, end):
            from loom_cli.markdown.parser import parse_spans

            yield from parse_spans(text, [(start, end)])
        else:
            yield from filter(None, quick)


def _quick_spans(text: str, start: int, end: int) -> Iterator[Span | None]:
    """Find spans without the parser. Yields None wherever the parser is needed."""
    cuts = [start, *(cut.end() for cut in _BREAK.finditer(text, start, end)), end]
    pieces = [span for span in pairwise(cuts) if _SIGN.search(text, *span)]
    if _BLOCK_DOUBT.search(text[start : pieces[-1][1]]):
        yield None
    for first, stop in pieces:
        if _INLINE_DOUBT.search(text, first, stop):
            yield None
        yield from scan(text, first, stop)
