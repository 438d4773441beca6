"""How similar notes and the trash look at a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import RenderableType

from loom_cli import times
from loom_cli.cli.render.table import table
from loom_cli.cli.render.terminal import show, text_line
from loom_cli.cli.render.text import count

if TYPE_CHECKING:
    from loom_cli.doctor.duplicates import CopyGroup
    from loom_cli.notes.model import ListedNote
    from loom_cli.removal.trash_bin import Trashed
    from loom_cli.results import Listing
    from loom_cli.search.similar import SimilarNote

_NOTE_COLUMNS = {"SLUG": "slug", "TITLE": "", "BY": "quiet", "CHANGED": "quiet"}


def _row(note: ListedNote) -> tuple[str, ...]:
    return note.slug, note.title, note.author or "", times.ago(note.changed_at)


def _doubts(notes: list[SimilarNote] | list[ListedNote]) -> list[RenderableType]:
    return [
        text_line(f"{note.slug}  ", "slug") + text_line(one, "bad") for note in notes for one in note.doubts
    ]


def similar(notes: Listing[SimilarNote]) -> None:
    rows = [(f"{note.score:.2f}" + (" near copy" if note.near_copy else ""), *_row(note)) for note in notes]
    shown = table({"SCORE": "good", **_NOTE_COLUMNS}, rows, "TITLE", ["BY", "CHANGED"])
    show(
        shown if rows else text_line("No other note shares a word with it.", "quiet"), *_doubts(notes.results)
    )


def groups(found: Listing[CopyGroup]) -> None:
    if not found.results:
        show(text_line("No near copies. `loom similar NOTE` shows what is nearest to one note.", "quiet"))
        return
    rows = [
        ("" if at else number, *_row(note))
        for number, group in enumerate(found, 1)
        for at, note in enumerate(group.notes)
    ]
    show(
        table({"GROUP": "good", **_NOTE_COLUMNS}, rows, "TITLE", ["BY", "CHANGED"]),
        *_doubts([note for group in found for note in group.notes]),
        text_line("To keep one of a group: loom supersede OLD NEW", "quiet"),
    )


def trash(items: Listing[Trashed]) -> None:
    rows = [
        (
            item.name,
            count(item.revisions, "revision") if item.type == "revisions" else item.type,
            item.title or (item.scope and f"in {item.scope}") or "",
            times.ago(item.deleted_at),
            item.id,
        )
        for item in items
    ]
    columns = {"NAME": "slug", "TYPE": "magenta", "TITLE": "", "DELETED": "quiet", "ID": "quiet"}
    show(table(columns, rows, "TITLE", ["ID"]) if rows else text_line("The trash is empty.", "quiet"))
