"""Removes the data that editors and their plug-ins keep in a body. Line numbers do not change."""

from __future__ import annotations

import re
from bisect import bisect_right
from typing import NamedTuple

from loom_cli.markdown.outline import blocks

_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_-"
_AS_RUNS = bytes(ord("x") if byte in _BASE64 else ord(" ") for byte in range(256))
# Shorter runs may be keys, hashes or paths, which people search for.
_ENCODED_CHARS = 200
_ENCODED = r"(?a)(?<![\w+/=-])[\w+/=-]{60,}+(?:\r?\n[ \t>]*+[\w+/=-]{60,}+)*+(?:\r?\n[\w+/-]++==?)?"
_DATA_ADDRESS = (
    r"data:(?:[\w.+-]++/[\w.+-]++)?(?:;[\w.=-]++){0,9}?"
    r"(?:;base64,[A-Za-z0-9+/=%_-]*+(?:\r?\n[A-Za-z0-9+/=]++(?=[\r\n)\"'>]))*+|,(?:[%<][^\s)\"]*+))"
)
_END_OF_LINE = r"[ \t]*+(?![^\r\n])"
_LOGSEQ_KEYS = (
    r"id|collapsed|heading|created-at|updated-at|background-color|ls-type"
    r"|(?:card-|hl-|query-|logseq\.)[\w.-]++"
)


class _Data(NamedTuple):
    """One kind of data. `pattern` is tried only if the text contains `sign`.

    If `closing` is given, `pattern` matches the start of the data and `closing` its end.
    """

    sign: str
    pattern: str
    closing: str = ""


# Inside code these are left alone, since there they are examples.
_BOOKKEEPING = (
    _Data("%% kanban:", "%% kanban:settings", "%%"),
    _Data("EXCALIDRAW VIEW", r"==\u26a0 ++Switch to EXCALIDRAW VIEW", r"(?=[\r\n])"),
    _Data("# Text Elements", r"(?m)^##? (?:Excalidraw Data|Text Elements)" + _END_OF_LINE),
    _Data("# Drawing", r"(?m)^##? Drawing\s++```(?:compressed-)?json\s", r"(?m)^```(?:\s++%%)?"),
    _Data("!!!_START_OF_TLDRAW", "```json !!!_START_OF_TLDRAW", "```"),
    _Data("```compressed-json", "```compressed-json", "```"),
    _Data("```annotation-json", "```annotation-json", "```"),
    _Data("```handwritten-ink", "```handwritten-ink", "```"),
    _Data("<!--SR:", r"<!--SR:[^<>\n]*+>"),
    _Data("[//begin]", r"(?m)^\[//begin\]:.*+(?:\n\[.*+)*+"),
    _Data(":: ", rf"(?m)^[ \t]*+(?:- )?(?:{_LOGSEQ_KEYS}):: [^\r\n]*+"),
    _Data(":LOGBOOK:", r":LOGBOOK:(?:\s++(?:CLOCK:|\* State)(?:(?!:LOGBOOK:)[^\r\n])*+)*+\s*+:END:"),
    _Data("((", r"\(\([0-9a-f]{8}-[0-9a-f-]{27}\)\)"),
    _Data(" ^", r" \^[A-Za-z0-9-]{6,}+" + _END_OF_LINE),
    _Data("<svg", r"<svg\b[^<>]*+>\s*+<", "</svg>"),
    _Data("<style", r"(?m)^<style\b", "</style>"),
    _Data("<script", r"(?m)^<script\b", "</script>"),
)


def prose(text: str) -> str:
    """The text that a person wrote. A picture keeps its description, and a drawing its words."""
    text = without_encoded(text)
    for sign, pattern, closing in _BOOKKEEPING:
        if sign[0] in text and sign in text:
            text = _without(pattern, closing, text)
    return text


def without_encoded(text: str) -> str:
    """The text without `data:` URLs and long runs of base64 or hex."""
    if "data:" in text:
        address = rf"(?m)^ {{0,3}}\[[^\[\]\n]++\]: *+<?{_DATA_ADDRESS}>?|{_DATA_ADDRESS}"
        text = re.sub(address, lambda found: _line_ends(found[0]), text)
    # This check takes a tenth of the time that the pattern needs to find nothing.
    if len(text) >= _ENCODED_CHARS and text.encode(errors="replace").translate(_AS_RUNS).count(b"x" * 60) > 2:
        text = re.sub(_ENCODED, lambda run: _line_ends(run[0]) if _is_encoded(run[0]) else run[0], text)
    return text


def _is_encoded(run: str) -> bool:
    """Whether a long run is encoded data. Paths and lists of hashes are not: people search for those."""
    separators = sum(map(run.count, "/_-"))
    is_list = "\n" in run and not any(map(str.isupper, run))
    return len(run) >= _ENCODED_CHARS and separators < len(run) / 12 and not (is_list or run.isalpha())


def _line_ends(text: str) -> str:
    return re.sub(r"[^\r\n]+", "", text)


def _without(pattern: str, closing: str, text: str) -> str:
    """Remove each match outside code, and keep its line ends."""
    find = re.compile(pattern).search
    found = find(text)
    if found is None:
        return text
    code = (
        [block for block in blocks(text, exact=False) if block.kind == "code"]
        if "```" in text or "~~~" in text
        else []
    )
    pieces, taken = [], 0
    while found:
        start, end = found.span()
        before = bisect_right(code, start - 1, key=lambda block: block.start)
        if before and start < code[before - 1].end:
            end = code[before - 1].end
        elif text[start - 1 : start] == "`":
            end = start + 1
        else:
            if closing:
                closed = re.compile(closing).search(text, end)
                end = closed.end() if closed else len(text)
            pieces += [text[taken:start], _line_ends(text[start:end])]
            taken = end
        found = find(text, end)
    return "".join(pieces) + text[taken:]
