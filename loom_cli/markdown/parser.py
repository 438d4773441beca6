"""markdown-it, made to tell where in the text it finds things: its own tokens know only lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath.index import math_block_dollar, math_inline_dollar
from mdit_py_plugins.footnote.index import footnote_def

from loom_cli.markdown.syntax import TAG, WIKILINK, Block, Span, SpanKind, end_of_text, heading

_BlockRule = Callable[[StateBlock, int, int, bool], bool]
_InlineRule = Callable[[StateInline, bool], bool]

_MATH_LINES = 100
_IN_HTML = re.compile(rf"(?s)<!--.*?(?:-->|\Z)|(?P<element><[A-Za-z][^<>]*+>)|{WIKILINK}")
_ATTRIBUTE = re.compile(r"""\s([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'>]++))""")
# An address, which may hold commas, and then perhaps a size.
_IMAGE_OF_SET = re.compile(r"([^\s,](?:\S*[^\s,])?)[^,]*+")
_VERBATIM_HTML = re.compile(r"(?i)<(?:script|pre|style|textarea)\b[^<>]*+>?|<\?|<!\[")
_TEXT = re.compile(r"[^\\`$!\[\]<#]++")
_DEFINED = re.compile(r"(?s)\[(?:\\.|[^\]\\])*+\]:")


class _Leaf(NamedTuple):
    """A block that holds no other. In `source`, spaces stand for the marks of the quotes around it."""

    rule: str
    line_start: int
    start: int
    source: str
    is_top: bool

    @property
    def end(self) -> int:
        return self.start + len(self.source)


class _TangledError(Exception):
    """Quotes make the parser go over the same lines again and again."""


class _Indents(list[int]):
    """The parser's indent of each line, which it sets and puts back for each quote around that line."""

    settings_left = 0

    def __setitem__(self, line: Any, indent: Any) -> None:
        self.settings_left -= 1
        if self.settings_left < 0:
            raise _TangledError
        super().__setitem__(line, indent)


def parse_outline(text: str, start: int) -> Iterator[Block] | None:
    """The blocks of a normalised text from `start`, where none is open. None if that takes too long."""
    leaves = _leaves(text[start:], {})
    return None if leaves is None else _outline(text, start, leaves)


def _outline(text: str, start: int, leaves: list[_Leaf]) -> Iterator[Block]:
    taken = 0
    for leaf in leaves:
        if leaf.is_top and (block := _as_block(leaf, start)):
            yield from _text_between(text, start + taken, block.start)
            yield block
            taken = leaf.end
    yield from _text_between(text, start + taken, len(text))


def _as_block(leaf: _Leaf, offset: int) -> Block | None:
    start, end = offset + leaf.line_start, offset + leaf.end
    if leaf.rule == "heading":
        title = leaf.source.lstrip("#")
        return heading(start, end, len(leaf.source) - len(title), re.sub(r"[ \t]#++[ \t]*+$", "", title))
    if leaf.rule == "lheading":
        title, _, underline = leaf.source.rpartition("\n")
        return heading(start, end, 1 if "=" in underline else 2, title)
    if leaf.rule == "html_block" and leaf.source.startswith("<!--"):
        return Block("comment", start, end)
    return Block("code", start, end) if leaf.rule == "fence" else None


def _text_between(text: str, start: int, end: int) -> Iterator[Block]:
    if first := re.compile(r"(?m)^[ \t]*+[^\n]").search(text, start, end):
        yield Block("text", first.start(), end_of_text(text, start, end))


def parse_marks(text: str, stretches: Iterable[tuple[int, int]]) -> Iterator[Span]:
    """The marks in stretches of a normalised text, each made of whole blocks."""
    env: dict[str, Any] = {}
    # All blocks come first, since a link may stand before its definition.
    leaves: list[tuple[int, _Leaf]] = []
    for start, end in stretches:
        if (found := _leaves(text[start:end], env)) is None:
            found = [_Leaf("paragraph", 0, 0, text[start:end], is_top=True)]
        leaves += ((start, leaf) for leaf in found)
    for offset, leaf in leaves:
        if leaf.rule in ("fence", "code"):
            yield "code", offset + (leaf.line_start if leaf.is_top else leaf.start), offset + leaf.end
        else:
            at = offset + leaf.start
            yield from ((kind, at + start, at + end) for kind, start, end in _marks_of(leaf, env))


def _marks_of(leaf: _Leaf, env: dict[str, Any]) -> Iterable[Span]:
    if leaf.rule == "html_block":
        verbatim = _VERBATIM_HTML.match(leaf.source)
        return _in_html(leaf.source, 0, verbatim.end() if verbatim else len(leaf.source))
    if leaf.rule == "reference":
        label = _DEFINED.match(leaf.source)
        return _destination(leaf.source, label.end()) if label else ()
    found: list[Span] = []
    if leaf.rule != "math":
        state = StateInline(leaf.source, _parser(), env, [])
        env["state"], env["marks"] = state, found
        _parser().inline.tokenize(state)
    return found


def _in_html(source: str, start: int, end: int) -> Iterator[Span]:
    for found in _IN_HTML.finditer(source, start, end):
        if found.lastgroup == "wikilink":
            yield "wikilink", *found.span("wikilink")
        elif found.lastgroup:
            yield from _addresses(source, *found.span())


def _addresses(source: str, start: int, end: int) -> Iterator[Span]:
    for attribute in _ATTRIBUTE.finditer(source, start, end) if source[start + 1].isalpha() else ():
        if attribute[1].lower() in ("src", "href", "poster", "data"):
            yield "html", *attribute.span(attribute.lastindex or 0)
        elif attribute[1].lower() == "srcset":
            for image in _IMAGE_OF_SET.finditer(source, *attribute.span(attribute.lastindex or 0)):
                yield "html", *image.span(1)


def _destination(source: str, start: int) -> Iterator[Span]:
    while source[start] in " \t\n":
        start += 1
    if (found := _parser().helpers.parseLinkDestination(source, start, len(source))).ok:
        is_angled = source[start] == "<"
        yield "markdown", start + is_angled, found.pos - is_angled


def _leaves(text: str, env: dict[str, Any]) -> list[_Leaf] | None:
    leaves = env["leaves"] = list[_Leaf]()
    state = StateBlock(text, _parser(), env, [])
    state.sCount = indents = _Indents(state.sCount)
    # Lines that carry the marks of all their quotes never need more.
    indents.settings_left = 2 * len(text) + 1000
    try:
        _parser().block.tokenize(state, 0, state.lineMax)
    except _TangledError:
        return None
    return leaves


def _add_leaf(state: StateBlock, rule: str, first: int, stop: int) -> None:
    while stop > first + 1 and state.isEmpty(stop - 1):
        stop -= 1
    lines: list[str] = []
    for line in range(first, stop):
        content = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
        lines.append(content.rjust(state.eMarks[line] - state.eMarks[line - 1] - 1) if lines else content)
    line_start = state.eMarks[first - 1] + 1 if first else 0
    start = state.bMarks[first] + state.tShift[first]
    state.env["leaves"].append(_Leaf(rule, line_start, start, "\n".join(lines), state.level == 0))


def _noting_leaf(name: str, rule: _BlockRule) -> _BlockRule:
    def noting(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
        if (matched := rule(state, first, stop, silent)) and not silent:
            _add_leaf(state, name, first, state.line)
        return matched

    return noting


def _table(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """Each row is read whole: people leave the bar of a wikilink unescaped, and cells are of no use here."""
    if not (matched := rules_block.table(state, first, stop, True)) or silent:
        return matched
    enders = state.md.block.ruler.getRules("blockquote")
    _add_leaf(state, "row", first, first + 1)
    line = first + 2
    while _goes_on(state, line, stop) and not state.is_code_block(line):
        if any(ends(state, line, stop, True) for ends in enders):
            break
        _add_leaf(state, "row", line, line + 1)
        line += 1
    state.line = line
    return True


def _goes_on(state: StateBlock, line: int, stop: int) -> bool:
    return line < stop and not state.isEmpty(line) and state.sCount[line] >= state.blkIndent


def _math(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """The plug-in alone would look for the closing `$$` through all the rest, and beyond a list item."""
    if not state.src.startswith("$$", state.bMarks[first] + state.tShift[first]):
        return False
    line = first + 1
    while _goes_on(state, line, min(stop, first + _MATH_LINES)):
        line += 1
    return math_block_dollar(allow_labels=False)(state, first, line, silent)


def _reference(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """`[source]: [[Note]]` is a remark with a wikilink."""
    is_remark = state.src.find("]: [[", state.bMarks[first], state.eMarks[first]) >= 0
    return not is_remark and rules_block.reference(state, first, stop, silent)


def _text(state: StateInline, silent: bool) -> bool:
    """The parser's own rule keeps the text, and stops at signs that mean nothing here."""
    if found := _TEXT.match(state.src, state.pos, state.posMax):
        state.pos = found.end()
    return found is not None


def _noting_marks(rule: _InlineRule, marks: Callable[[StateInline, int], Iterable[Span]]) -> _InlineRule:
    def noting(state: StateInline, silent: bool) -> bool:
        start = state.pos
        # A picture's description is parsed apart, and is only ever shown as plain text.
        if (matched := rule(state, silent)) and not silent and state is state.env["state"]:
            state.env["marks"] += marks(state, start)
        return matched

    return noting


def _link_marks(state: StateInline, start: int) -> Iterable[Span]:
    after_label = state.md.helpers.parseLinkLabel(state, state.src.index("[", start)) + 1
    is_inline = 0 < after_label < state.pos and state.src[after_label] == "("
    return _destination(state.src, after_label + 1) if is_inline else ()


def _code_marks(state: StateInline, start: int) -> Iterable[Span]:
    return [("code", start, state.pos)] if state.src[start : state.pos].strip("`") else []


def _own_rule(kind: SpanKind, pattern: re.Pattern[str]) -> _InlineRule:
    def rule(state: StateInline, silent: bool) -> bool:
        # Looking ahead it sees none, or a link with a wikilink in its text would count as nested.
        found = None if silent else pattern.match(state.src, state.pos, state.posMax)
        if found is None or (kind == "tag" and state.linkLevel > 0):
            return False
        if state is state.env["state"]:
            state.env["marks"].append((kind, *found.span(kind)))
        state.pos = found.end()
        return True

    return rule


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable("table")
    parser.disable(["emphasis", "entity", "newline"])
    block, inline = parser.block.ruler, parser.inline.ruler
    breaks_in = ["paragraph", "reference", "blockquote"]
    block.at("table", _table, {"alt": breaks_in[:2]})
    block.before("fence", "math", _noting_leaf("math", _math))
    block.before("reference", "footnote", footnote_def, {"alt": breaks_in[:2]})
    block.at("reference", _noting_leaf("reference", _reference))
    block.at("fence", _noting_leaf("fence", rules_block.fence), {"alt": [*breaks_in, "list"]})
    for name in ("html_block", "heading"):
        block.at(name, _noting_leaf(name, getattr(rules_block, name)), {"alt": breaks_in})
    for name in ("code", "lheading", "paragraph"):
        block.at(name, _noting_leaf(name, getattr(rules_block, name)))
    inline.at("text", _text)
    inline.before("escape", "math", math_inline_dollar(False, False, allow_double=True))
    inline.before("link", "wikilink", _own_rule("wikilink", re.compile(WIKILINK)))
    inline.before("link", "tag", _own_rule("tag", re.compile(TAG)))
    inline.at("backticks", _noting_marks(rules_inline.backtick, _code_marks))
    inline.at("link", _noting_marks(rules_inline.link, _link_marks))
    inline.at("image", _noting_marks(rules_inline.image, _link_marks))
    inline.at(
        "html_inline",
        _noting_marks(rules_inline.html_inline, lambda state, start: _addresses(state.src, start, state.pos)),
    )
    return parser
