"""The `#tags` in a body. Those in code, maths, comments, links and addresses are none."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from loom_cli.markdown.inline import scan
from loom_cli.markdown.outline import blocks
from loom_cli.markdown.syntax import Allowance, Span, normalise

# It starts with one fixed character, which is quick to find.
_SIGN = re.compile(r"#(?<![^\s>]#)(?!\d++(?![\w/-]))(?:[\w/-]|\[\[|[^\x00-\x7f\s])")
# What may take in the lines after it: HTML, maths, a fence, a definition, indented code.
_BLOCK_DOUBT = re.compile(
    r"(?m)^[\s>*+\d.)-]{0,40}+(?:<|\$\$|```|~~~|\[[^\n]*\]:)"
    r"|(?:\A|^[ \t>]*+\n)[> ]{0,9}?(?: {4}|\t)|[-+*.)>](?: {5}| {0,4}\t)"
)
_INLINE_DOUBT = re.compile(r"<[A-Za-z/!?]|\$|\\[`\[\]]|>#")
# Nothing inline reaches past these.
_BREAK = re.compile(r"\n(?=[ \t]*+(?:\n|[-+*] \S))")


def tags(text: str, *, dotted: bool = False) -> list[str]:
    """Each tag without its `#`, Logseq's `#[[two words]]` too. Dendron's are `dotted`: `#a.b` is one."""
    names = []
    if 'style="' in text:  # Colours are the commonest false sign, and would each call for the parser.
        text = re.sub(r'<[A-Za-z][^<>]*?style="[^"<>]*+"', lambda tag: tag[0].replace("#", "_"), text)
    for kind, start, end in _marks(text := normalise(text)) if _SIGN.search(text) else ():
        if kind == "tag":
            below = re.compile(r"(?:\.\w[\w-]*+)++").match(text, end) if dotted else None
            names.append(text[start : below.end() if below else end].partition("\ufffd")[0].strip("/"))
        elif kind == "wikilink" and text[max(start - 4, 0) : start].lstrip() == "#[[":
            names.append(text[start:end].strip())
    return [name for name in names if name.strip("-_")]


def _marks(text: str) -> Iterator[Span]:
    """Most tags stand in plain text or lists, and are found without the time it takes to load the parser."""
    allowance, last = Allowance(), max(sign.start() for sign in _SIGN.finditer(text))
    for kind, start, end, _, _ in blocks(text):
        if start > last:
            return
        if kind in ("code", "comment") or not _SIGN.search(text, start, end):
            continue
        quick = list(_quick_marks(text, start, end))
        if None in quick and allowance.covers(text, start, end):
            from loom_cli.markdown.parser import parse_marks

            yield from parse_marks(text, [(start, end)])
        else:
            yield from filter(None, quick)


def _quick_marks(text: str, start: int, end: int) -> Iterator[Span | None]:
    """None stands for what only the parser can judge."""
    cuts = [start, *(cut.end() for cut in _BREAK.finditer(text, start, end)), end]
    pieces = [span for span in pairwise(cuts) if _SIGN.search(text, *span)]
    if _BLOCK_DOUBT.search(text[start : pieces[-1][1]]):
        yield None
    for first, stop in pieces:
        if _INLINE_DOUBT.search(text, first, stop):
            yield None
        yield from scan(text, first, stop)
