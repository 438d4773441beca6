"""Markdown for a terminal. Notes often hold code without backticks, which must lose no character."""

from __future__ import annotations

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import RenderableType
from rich.markdown import Markdown
from rich.text import Text

from loom_cli.cli.render.text import safe_text
from loom_cli.notes.conflicts import find_conflict

# Rendering takes about a second for this much; longer text is shown as it is.
_MOST_CHARS = 200_000
# A backslash before any other character more likely belongs to a path or a regular expression.
_USUAL_ESCAPES = "*_`[]#|<>~"
# Asterisks beside these belong to a formula or a glob, as in 2*3*4 or src/**/test/**.
_CODE_CHARACTER = re.compile(r"[A-Za-z0-9/]")


def rendered(text: str) -> RenderableType:
    if len(text) > _MOST_CHARS or _has_conflict(text):
        return Text(safe_text(text))
    # Without `text_join`, each escape stays a token of its own.
    parser = MarkdownIt().enable(["strikethrough", "table"]).disable("text_join")
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = parser.parse(safe_text(text))
    _keep_text(markdown.parsed)
    return markdown


def _has_conflict(text: str) -> bool:
    """As Markdown, git's conflict markers would become a heading and a quotation."""
    conflict = find_conflict(text, "", 0)
    return conflict is not None and not conflict.is_quoted


def _keep_text(tokens: list[Token]) -> None:
    """Change the tokens whose text Rich would drop or run together."""
    for token in tokens:
        # An entity such as &#x202e; has only now become its character.
        token.content = safe_text(token.content)
        # Rich would drop HTML, and with it text such as List<String>.
        if token.type == "html_block":
            token.type, token.tag = "code_block", "code"
        elif token.type == "html_inline":
            token.type = "text"
        elif token.type == "softbreak":  # Otherwise the lines of a log would be joined into one.
            token.type = "hardbreak"
        elif token.type == "text_special":
            token.type = "text"
            if token.info == "escape" and token.content not in _USUAL_ESCAPES:
                token.content = token.markup
        _keep_text(token.children or [])
    _undo_false_emphasis(tokens)


def _undo_false_emphasis(tokens: list[Token]) -> None:
    """Show the marks as text where they are probably code. Underscores always may be, as in `__init__`."""
    tokens[:] = [token for token in tokens if token.type != "text" or token.content]
    opened = []
    for position, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(position)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            if "_" in token.markup or _touches_code(tokens, start, position):
                for at in (start, position):
                    tokens[at] = Token("text", "", 0, content=tokens[at].markup)


def _touches_code(tokens: list[Token], start: int, end: int) -> bool:
    before = tokens[start - 1].content[-1:] if start else ""
    after = tokens[end + 1].content[:1] if end + 1 < len(tokens) else ""
    first = tokens[start + 1]
    starts_a_glob = first.type == "text" and first.content.startswith(("/", "."))
    return starts_a_glob or bool(_CODE_CHARACTER.search(before + after))
