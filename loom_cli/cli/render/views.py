"""How results look at a terminal. Users' text only ever enters as `Text`, made safe first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.filesize import decimal
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from loom_cli import times
from loom_cli.cli.render import learning_views as learning
from loom_cli.cli.render import source_views as sources
from loom_cli.cli.render import trust_views as trust
from loom_cli.cli.render import upkeep_views as upkeep
from loom_cli.cli.render.table import Lines, table, table_parts
from loom_cli.cli.render.terminal import page, show, show_each, text_line
from loom_cli.cli.render.text import count, safe_line, safe_text
from loom_cli.notes.model import shorten
from loom_cli.text.analyser import analyse, query_terms

if TYPE_CHECKING:
    from loom_cli.memory.store import MemoryEntry
    from loom_cli.notes.diff import Diff
    from loom_cli.notes.fields import Value
    from loom_cli.notes.model import ListedNote, ReadNote
    from loom_cli.results import Listing
    from loom_cli.search.hits import SearchResults
    from loom_cli.search.listing import NoteStream
    from loom_cli.workspace.grep import GrepResult

__all__ = ["learning", "sources", "trust", "upkeep"]


def _states(note: ListedNote | ReadNote) -> list[str]:
    states = {"pinned": note.pinned, "archived": note.archived_at, "answered": note.answered}
    states |= {"disputed": bool(note.disputes), "stale": note.stale, "draft": note.draft}
    return [name for name, is_set in states.items() if is_set]


def _marks(note: ListedNote | ReadNote) -> list[str]:
    return [f"marked helpful {note.helpful_count}x"] if note.helpful_count else []


def _doubts(note: ListedNote | ReadNote) -> list[Text]:
    disputes = [text_line(one, "bad") + text_line(f"  {times.ago(one.at)}", "quiet") for one in note.disputes]
    status = [text_line(doubt, "yellow") for doubt in note.status_doubts]
    return status + disputes + [text_line(change, "yellow") for change in note.stale_because]


def _value(value: Value, length: int) -> str:
    """A property on one line."""
    if isinstance(value, dict):
        value = [f"{key}: {_value(item, length)}" for key, item in value.items()]
    text = ", ".join(_value(item, length) for item in value[:length]) if isinstance(value, list) else value
    return shorten(text or "", length)


def _properties(note: ReadNote) -> list[RenderableType]:
    texts = {key: _value(value, 300) for key, value in note.properties.items()}
    shown = {shorten(key, 30): text for key, text in texts.items() if text}
    if not shown:
        return []
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2, 0, 0))
    for key, text in shown.items():
        grid.add_row(text_line(key, "quiet"), text_line(text))
    return [grid]


def tags(rows: Sequence[tuple[str, int]]) -> None:
    shown = table({"TAG": "blue", "NOTES": "quiet"}, rows, "NOTES")
    show(shown if rows else text_line("No tags. Add one with `loom update NOTE --tag TAG`.", "quiet"))


def notes(listing: Listing[ListedNote] | NoteStream, empty: str, sort: str | None = None) -> None:
    key = (sort or "").strip().removeprefix("-").lower()
    doubts: list[RenderableType] = []

    def row(note: ListedNote) -> tuple[str, ...]:
        doubts.extend(text_line(f"{note.slug}  ", "slug") + line for line in _doubts(note))
        sorted_by = next((value for name, value in note.properties.items() if name.lower() == key), None)
        return (
            note.slug,
            note.title,
            _value(sorted_by, 30),
            ", ".join([note.kind, *_states(note)]),
            note.author or "",
            shorten(" ".join(f"#{tag}" for tag in note.tags), 30),
            f"{note.success_count}/{note.cited_count}" if note.cited_count else "",
            times.ago(note.changed_at),
        )

    columns = {
        "SLUG": "slug",
        "TITLE": "",
        safe_line(key.upper()) + " ": "yellow",  # The space avoids a clash with a heading such as KIND.
        "KIND": "magenta",
        "BY": "quiet",
        "TAGS": "blue",
        "HELPED": "good",
        "CHANGED": "quiet",
    }
    parts = table_parts(columns, map(row, listing), "TITLE", ["TAGS", "BY", "HELPED", "KIND"])
    show_each(chain(parts, doubts) if len(listing) else [text_line(empty, "quiet")])


def _rendered(text: str) -> RenderableType:
    from loom_cli.cli.render.markdown import rendered

    return rendered(text)


def markdown(text: str) -> None:
    show(_rendered(text))


def text(content: str | None) -> None:
    shown = "This is a binary file. Send it to a file or a pipe." if content is None else safe_text(content)
    page(iter([shown.removesuffix("\n") + "\n"]))


def note(found: ReadNote) -> None:
    show(*note_parts(found))


def note_parts(found: ReadNote) -> list[RenderableType]:
    facts = [found.kind, *_states(found), found.author and f"by {found.author}", times.ago(found.changed_at)]
    facts += [
        found.agent and f"by an agent in {found.agent}",
        found.namespace and f"in {found.namespace}",
        f"revision {found.revision}" if found.revision else None,
        found.forced_by and f"changed by force by {found.forced_by}",
    ]
    facts += [
        f"helped {found.success_count} of {count(found.cited_count, 'run')}" if found.cited_count else None,
        *_marks(found),
    ]
    head = [
        text_line(found.title, "bold"),
        text_line(found.slug, "slug") + text_line("".join(f"  #{tag}" for tag in found.tags), "blue"),
    ]
    head.append(text_line(" \u00b7 ".join(filter(None, facts)), "quiet"))
    pointers = {
        "Superseded by": found.superseded_by,
        "Answered by": found.answered_by,
        "Answers": found.parent_slug,
        "Corrects": found.corrects,
        "About": ", ".join(found.about),
    }
    head += [
        text_line(f"{label} ", "yellow") + text_line(slug, "slug") for label, slug in pointers.items() if slug
    ]
    return [
        *head,
        *_properties(found),
        *_doubts(found),
        *[text_line(f"What changed: loom diff {found.slug} --code", "quiet")] * found.stale,
        "",
        _rendered(found.body) if found.body.strip() else text_line("This note has no body.", "quiet"),
    ]


def hits(results: SearchResults, query: str) -> None:
    wanted = set(query_terms(query))

    def marked(shown: Text) -> Text:
        for word in re.finditer(r"\S+", shown.plain):
            for term in wanted.intersection(analyse(word.group()).split()):
                # In a script without spaces a "word" is a whole clause.
                inner = re.search(r"\w.*[\w+#]|\w" if term.isascii() else re.escape(term), word.group())
                start, end = inner.span() if inner else (0, len(word.group()))
                shown.stylize("match", word.start() + start, word.start() + end)
        return shown

    parts: list[RenderableType] = []
    for hit in results:
        facts = [hit.kind, *_states(hit), times.ago(hit.changed_at), f"score {hit.score:.2f}"]
        facts += [f"helped {hit.success_count}/{hit.cited_count}"] if hit.cited_count else []
        facts += _marks(hit)
        place = text_line(hit.slug, "slug") + text_line(f":{hit.line}  " + " \u00b7 ".join(facts), "quiet")
        details = [place, *_doubts(hit), *([marked(text_line(hit.snippet))] if hit.snippet else [])]
        details += [text_line(hit.explain, "quiet")] if hit.explain else []
        parts += [
            "",
            marked(text_line(hit.title, "bold")),
            *(Padding(detail, (0, 0, 0, 2), expand=False) for detail in details),
        ]
    if parts:
        show(*parts[1:])
    else:
        show(text_line("No notes match. Try other words, --include-archived, or `loom grep`.", "quiet"))


def versions(rows: Sequence[tuple[object, str, str]]) -> None:
    shown = table(
        {"VERSION": "slug", "WRITTEN": "quiet", "TEXT": ""},
        [(version, times.ago(at), start) for version, at, start in rows],
        "TEXT",
    )
    show(shown if rows else text_line("No earlier revisions. Each `loom update` saves one.", "quiet"))


def diff(result: Diff) -> None:
    if result.diff or not result.warnings:
        show(_coloured(result) if result.diff else text_line("No difference.", "quiet"))


def diff_parts(result: Diff) -> list[Text]:
    return [
        *([_coloured(result)] if result.diff else []),
        *(text_line(one, "quiet") for one in result.warnings),
    ]


def _coloured(result: Diff) -> Text:
    styles = {"+": "good", "-": "bad", "@": "cyan"}
    lines = safe_text(result.diff).split("\n")[:-1]
    shown = [Text(line, "bold" if at < 2 else styles.get(line[:1], "")) for at, line in enumerate(lines)]
    return Text("\n").join(shown)


def grep(result: GrepResult) -> None:
    pieces: list[tuple[str, str]] = []
    for path in result.matches:
        gap = "\n" if pieces else ""
        pieces.append((f"{gap}{safe_line(path)}\n", "slug"))
        for number, line, span in result.lines(path):
            start, end = span or (0, 0)
            pieces.append((f"{number or '':>4}{':' if span else ' '} ", "good" if span else "quiet"))
            before, match, after = map(safe_text, (line[:start], line[start:end], line[end:] + "\n"))
            pieces += [(before, ""), (match, "match"), (after, "")]
    show(Lines(pieces) if pieces else text_line("No lines match. Try -i, or `loom search`.", "quiet"))


def files(rows: Sequence[tuple[str, int | None]]) -> None:
    sized = [(path, "" if size is None else decimal(size)) for path, size in rows]
    show(table({"PATH": "slug", "SIZE": "quiet"}, sized, "SIZE") if rows else text_line("No files.", "quiet"))


def memories(entries: Iterable[MemoryEntry], empty: str) -> None:
    rows = [
        (entry.key, " ".join(entry.content.split()), entry.memory_type, times.ago(entry.updated_at))
        for entry in entries
    ]
    columns = {"KEY": "slug", "CONTENT": "", "TYPE": "magenta", "SAVED": "quiet"}
    show(table(columns, rows, "CONTENT", ["TYPE"]) if rows else text_line(empty, "quiet"))
