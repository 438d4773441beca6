"""The links in a text that lead to files, and not to the web or within the text itself."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loom_cli.markdown.inline import plain_spans, spans
from loom_cli.markdown.syntax import Span

# Every link contains one of these. Each starts with a fixed character, which makes the search fast.
_SIGN = r"\[\[|\][(:](?! ?https?:)|<[A-Za-z][\w-]*+\s"
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_PLACE_OR_QUERY = re.compile(r"(?<![&\\])#|\?(?=\w)")


class WrittenLink(NamedTuple):
    """A link and its place in a text. A reference link is reported at its definition.

    `target` is the text at `start`, without any `#heading`. A wikilink's `after_bar` is the text shown in
    Obsidian, but the target in Dendron.
    """

    type: str
    target: str
    start: int
    #: Where the whole address, or the inside of a wikilink, ends.
    end: int
    after_bar: str = ""
    after_bar_start: int = 0


def links(text: str) -> Iterator[WrittenLink]:
    """The links of a body, in order, except those in code, maths and comments."""
    return _links(text, spans(text, _SIGN))


def plain_links(text: str) -> Iterator[WrittenLink]:
    """The links in text that has no blocks, such as the values of a header."""
    return _links(text, plain_spans(text) if "[[" in text or "](" in text else ())


def _links(text: str, found: Iterable[Span]) -> Iterator[WrittenLink]:
    for kind, start, end in found:
        written = text[start:end]
        if kind == "markdown" and written.startswith("[[") and written.endswith("]]"):
            # Logseq's `[a]([[b]])`.
            kind, written, start, end = "wikilink", written[2:-2], start + 2, end - 2
        if kind == "wikilink" and not ("://" in written and re.search(r"(?:^|\|)\s*https?://", written)):
            first, _, second = written.partition("|")
            # In a table the bar is escaped.
            target, at = _name(first.removesuffix("\\"), start)
            if target:
                yield WrittenLink(kind, target, at, end, *_name(second, start + len(first) + 1))
        elif kind in ("markdown", "html") and not _ELSEWHERE.match(written):
            target = _PLACE_OR_QUERY.split(written, 1)[0]
            if target:
                yield WrittenLink(kind, target, start, end)


def _name(written: str, start: int) -> tuple[str, int]:
    name = written.partition("#")[0]
    return name.strip(), start + len(name) - len(name.lstrip())


def address_to_path(address: str, kind: str) -> str:
    """Decode the escapes, entities and percent signs in the target of a Markdown or HTML link."""
    if kind == "markdown" and "\\" in address:
        address = re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", address)
    if "&" in address:
        from html import unescape

        address = re.sub(r"&#?\w{1,32};", lambda entity: unescape(entity[0]), address)
    if "%" in address:
        from urllib.parse import unquote

        address = unquote(address)
    return address


def path_to_address(path: str) -> str:
    """Percent-encode a path, so that it is safe in any Markdown or HTML link."""
    return re.sub(r"""[\x00-\x20"#$%&'():<=>?\[\\\]`|]""", lambda char: f"%{ord(char[0]):02X}", path)
