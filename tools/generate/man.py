"""The man pages, in roff. Their prose comes from the commands' help and from pages of docs/."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from loom_cli import __version__
from loom_cli.cli.help import manual
from tools.generate.tree import NOTICE, Commands

_RELEASE_DATE = "2026-12-29"
_SPECIAL = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}


def _escaped(text: str) -> str:
    return "".join(_SPECIAL.get(char, char) if char.isascii() else f"\\[u{ord(char):04X}]" for char in text)


def _bold(text: str) -> str:
    return rf"\fB{_escaped(text)}\fR"


def _guarded(line: str) -> str:
    """Escape a leading dot, which roff would read as a command."""
    return r"\&" + line if line.startswith(".") else line


def _filled(roff: str) -> list[str]:
    return [
        _guarded(line) for line in textwrap.wrap(roff, 76, break_long_words=False, break_on_hyphens=False)
    ]


def _prose(text: str) -> list[str]:
    """Help text, in which only `code` is marked up."""
    parts = [_bold(part) if index % 2 else _escaped(part) for index, part in enumerate(text.split("`"))]
    return _filled("".join(parts))


def _verbatim(lines: list[str]) -> list[str]:
    return [".PP", ".nf", *(_guarded("  " + _escaped(line)).rstrip() or r"\&" for line in lines), ".fi"]


def _page(name: str, section: int, summary: str, body: list[str], related: list[str]) -> str:
    head = [
        f'.\\" {NOTICE}',
        f'.TH {name.upper()} {section} {_RELEASE_DATE} "loom {__version__}" "loom manual"',
    ]
    head += [".SH NAME", *_filled(_escaped(f"{name} - {summary[0].lower()}{summary[1:].rstrip('.')}"))]
    lines = [*head, *body, ".SH SEE ALSO", *_filled(", ".join(map(_escaped, related)))]
    # A heading already starts a paragraph, so a .PP straight after one is dropped.
    kept = [
        now for before, now in zip(["", *lines], lines, strict=False) if (before[:3], now) != (".SH", ".PP")
    ]
    return "\n".join(kept) + "\n"


def command_pages(commands: Commands, conventions: str) -> dict[str, str]:
    pages = {}
    for words, command in commands.items():
        usage, paragraphs, examples, tables = manual(command)
        body = [".SH SYNOPSIS", *_filled(f"{_bold(words)} {_escaped(usage)}"), ".SH DESCRIPTION"]
        body += [line for paragraph in paragraphs for line in (".PP", *_prose(paragraph))]
        for heading, entries in tables.items():
            body.append(f".SH {heading.upper()}")
            body += [line for term, about in entries for line in (".TP", _bold(term), *_prose(about))]
        body += list(_from_markdown(conventions)) if words == "loom" else []
        body += [".SH EXAMPLES", *_verbatim(examples)]
        near = [
            other for other in commands if words == other.rpartition(" ")[0] or words.startswith(other + " ")
        ]
        related = [*(f"{other.replace(' ', '-')}(1)" for other in sorted(near)), "loom(5)"]
        name = words.replace(" ", "-")
        pages[name] = _page(name, 1, paragraphs[0], body, related)
    return pages


def format_page(markdown: str) -> str:
    body = [".SH DESCRIPTION", *_from_markdown(markdown)]
    return _page("loom", 5, "The stored format of a notebook", body, ["loom(1)"])


def _inline(node: SyntaxTreeNode) -> str:
    if node.type == "code_inline":
        return _bold(node.content)
    if node.children:
        return "".join(map(_inline, node.children))
    return " " if node.type == "softbreak" else _escaped(node.content)


def _from_markdown(markdown: str) -> Iterator[str]:
    """Headings, paragraphs, code, lists and tables. A table's first column becomes a list of terms."""
    for block in SyntaxTreeNode(MarkdownIt().enable("table").parse(markdown)).children:
        if block.type == "heading":
            yield from [f".SH {_inline(block).upper()}"] if block.tag != "h1" else []
        elif block.type == "fence":
            yield from _verbatim(block.content.splitlines())
        elif block.type.endswith("_list"):
            for number, item in enumerate(block.children, 1):
                mark = f"{number}." if block.type == "ordered_list" else r"\(bu"
                yield from (f".IP {mark} 3", *_filled(_inline(item)))
        elif block.type == "table":
            for term, *rest in (row.children for row in block.children[1].children):
                yield from (
                    ".TP",
                    _guarded(_inline(term)),
                    *_filled(": ".join(filter(None, map(_inline, rest)))),
                )
        else:
            yield from (".PP", *_filled(_inline(block)))
