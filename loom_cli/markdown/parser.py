"""markdown-it, extended to report character offsets. Its own tokens have only line numbers."""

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
    """A block that contains no other block. In `source`, spaces replace the `>` of enclosing quotes."""

    rule: str
    line_start: int
    start: int
    source: str
    is_top: bool

    @property
    def end(self) -> int:
        return self.start + len(self.source)


class _TooMuchWorkError(Exception):
    """Nested block quotes are making the parser reread the same lines too often."""


class _Indents(list[int]):
    """The parser's indent of each line, with a limit on writes.

    The parser sets and restores an indent once for each enclosing quote, so writes measure its work.
    """

    writes_left = 0

    def __setitem__(self, line: Any, indent: Any) -> None:
        self.writes_left -= 1
        if self.writes_left < 0:
            raise _TooMuchWorkError
        super().__setitem__(line, indent)


def parse_outline(text: str, start: int) -> Iterator[Block] | None:
    """The blocks of a normalised text from `start`, a block boundary. None if parsing is too slow."""
    leaves = _leaves(text[start:], {})
    return None if leaves is None else _outline(text, start, leaves)


def _outline(text: str, start: int, leaves: list[_Leaf]) -> Iterator[Block]:
    taken = 0
    for leaf in leaves:
        block = _as_block(leaf, start) if leaf.is_top else None
        if block:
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


def parse_spans(text: str, ranges: Iterable[tuple[int, int]]) -> Iterator[Span]:
    """The spans in these ranges of a normalised text. Each range consists of whole blocks."""
    env: dict[str, Any] = {}
    # Parse all blocks before any inline text, since a link may come before its definition.
    leaves: list[tuple[int, _Leaf]] = []
    for start, end in ranges:
        found = _leaves(text[start:end], env)
        if found is None:
            found = [_Leaf("paragraph", 0, 0, text[start:end], is_top=True)]
        leaves += ((start, leaf) for leaf in found)
    for offset, leaf in leaves:
        if leaf.rule in ("fence", "code"):
            yield "code", offset + (leaf.line_start if leaf.is_top else leaf.start), offset + leaf.end
        else:
            at = offset + leaf.start
            yield from ((kind, at + start, at + end) for kind, start, end in _spans_of(leaf, env))


def _spans_of(leaf: _Leaf, env: dict[str, Any]) -> Iterable[Span]:
    if leaf.rule == "html_block":
        verbatim = _VERBATIM_HTML.match(leaf.source)
        return _in_html(leaf.source, 0, verbatim.end() if verbatim else len(leaf.source))
    if leaf.rule == "reference":
        label = _DEFINED.match(leaf.source)
        return _destination(leaf.source, label.end()) if label else ()
    found: list[Span] = []
    if leaf.rule != "math":
        state = StateInline(leaf.source, _parser(), env, [])
        env["state"], env["spans"] = state, found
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
    found = _parser().helpers.parseLinkDestination(source, start, len(source))
    if found.ok:
        is_angled = source[start] == "<"
        yield "markdown", start + is_angled, found.pos - is_angled


def _leaves(text: str, env: dict[str, Any]) -> list[_Leaf] | None:
    leaves = env["leaves"] = list[_Leaf]()
    state = StateBlock(text, _parser(), env, [])
    state.sCount = indents = _Indents(state.sCount)
    # This is always enough if every quoted line has all of its `>` signs.
    indents.writes_left = 2 * len(text) + 1000
    try:
        _parser().block.tokenize(state, 0, state.lineMax)
    except _TooMuchWorkError:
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


def _recording_leaf(name: str, rule: _BlockRule) -> _BlockRule:
    """Wrap a block rule so that it records each block that it matches."""

    def recording(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
        matched = rule(state, first, stop, silent)
        if matched and not silent:
            _add_leaf(state, name, first, state.line)
        return matched

    return recording


def _table(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """Read each table row whole: cells are not needed, and people leave a wikilink's bar unescaped."""
    matched = rules_block.table(state, first, stop, True)
    if not matched or silent:
        return matched
    enders = state.md.block.ruler.getRules("blockquote")
    _add_leaf(state, "row", first, first + 1)
    line = first + 2
    while _continues_block(state, line, stop) and not state.is_code_block(line):
        if any(ends(state, line, stop, True) for ends in enders):
            break
        _add_leaf(state, "row", line, line + 1)
        line += 1
    state.line = line
    return True


def _continues_block(state: StateBlock, line: int, stop: int) -> bool:
    return line < stop and not state.isEmpty(line) and state.sCount[line] >= state.blkIndent


def _math(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """Limit the search for the closing `$$`. The plug-in would read on, even past a list item's end."""
    if not state.src.startswith("$$", state.bMarks[first] + state.tShift[first]):
        return False
    line = first + 1
    while _continues_block(state, line, min(stop, first + _MATH_LINES)):
        line += 1
    return math_block_dollar(allow_labels=False)(state, first, line, silent)


def _reference(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """The rule for link definitions, except that `[source]: [[Note]]` is text with a wikilink."""
    is_remark = state.src.find("]: [[", state.bMarks[first], state.eMarks[first]) >= 0
    return not is_remark and rules_block.reference(state, first, stop, silent)


def _text(state: StateInline, silent: bool) -> bool:
    """Skip plain text. markdown-it's own rule is slower: it stores the text, and stops at more signs."""
    if found := _TEXT.match(state.src, state.pos, state.posMax):
        state.pos = found.end()
    return found is not None


def _recording_spans(rule: _InlineRule, spans: Callable[[StateInline, int], Iterable[Span]]) -> _InlineRule:
    """Wrap an inline rule so that it records the spans of each match."""

    def recording(state: StateInline, silent: bool) -> bool:
        start = state.pos
        matched = rule(state, silent)
        # An image's description is parsed with another state. It is shown as plain text, so skip it.
        if matched and not silent and state is state.env["state"]:
            state.env["spans"] += spans(state, start)
        return matched

    return recording


def _link_spans(state: StateInline, start: int) -> Iterable[Span]:
    after_label = state.md.helpers.parseLinkLabel(state, state.src.index("[", start)) + 1
    is_inline = 0 < after_label < state.pos and state.src[after_label] == "("
    return _destination(state.src, after_label + 1) if is_inline else ()


def _code_spans(state: StateInline, start: int) -> Iterable[Span]:
    return [("code", start, state.pos)] if state.src[start : state.pos].strip("`") else []


def _own_rule(kind: SpanKind, pattern: re.Pattern[str]) -> _InlineRule:
    def rule(state: StateInline, silent: bool) -> bool:
        # Never match during a look-ahead, or a link with a wikilink in its text would count as nested.
        found = None if silent else pattern.match(state.src, state.pos, state.posMax)
        if found is None or (kind == "tag" and state.linkLevel > 0):
            return False
        if state is state.env["state"]:
            state.env["spans"].append((kind, *found.span(kind)))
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
    block.before("fence", "math", _recording_leaf("math", _math))
    block.before("reference", "footnote", footnote_def, {"alt": breaks_in[:2]})
    block.at("reference", _recording_leaf("reference", _reference))
    block.at("fence", _recording_leaf("fence", rules_block.fence), {"alt": [*breaks_in, "list"]})
    for name in ("html_block", "heading"):
        block.at(name, _recording_leaf(name, getattr(rules_block, name)), {"alt": breaks_in})
    for name in ("code", "lheading", "paragraph"):
        block.at(name, _recording_leaf(name, getattr(rules_block, name)))
    inline.at("text", _text)
    inline.before("escape", "math", math_inline_dollar(False, False, allow_double=True))
    inline.before("link", "wikilink", _own_rule("wikilink", re.compile(WIKILINK)))
    inline.before("link", "tag", _own_rule("tag", re.compile(TAG)))
    inline.at("backticks", _recording_spans(rules_inline.backtick, _code_spans))
    inline.at("link", _recording_spans(rules_inline.link, _link_spans))
    inline.at("image", _recording_spans(rules_inline.image, _link_spans))
    inline.at(
        "html_inline",
        _recording_spans(
            rules_inline.html_inline, lambda state, start: _addresses(state.src, start, state.pos)
        ),
    )
    return parser
