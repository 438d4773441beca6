"""How `status` and `review` look at a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import RenderableType
from rich.rule import Rule
from rich.text import Text

from loom_cli.cli.render.terminal import make_console, show, text_line
from loom_cli.cli.render.text import count

if TYPE_CHECKING:
    from loom_cli.notes.model import ReadNote
    from loom_cli.review.status import Concern, Status

_NAMED = 3
# Each list of a status, with its heading and the command that deals with all of it.
_SECTIONS = {
    "drafts": ("Drafts", "loom review"),
    "unreviewed": ("By agents, not reviewed", "loom review"),
    "corrections": ("Corrections", "loom review"),
    "stale": ("Stale", "loom review"),
    "disputed": ("Disputed", "loom review"),
    "near_copies": ("Near copies", "loom review"),
    "questions": ("Open questions", "loom answer QUESTION"),
}


def status(found: Status) -> None:
    parts: list[RenderableType] = []
    for name, (heading, command) in _SECTIONS.items():
        concerns: list[Concern] = getattr(found, name)
        if concerns:
            parts.append(_heading(f"{heading} ({len(concerns):,})", command))
            parts += [_row(one, name in ("drafts", "unreviewed", "questions")) for one in concerns[:_NAMED]]
            parts += [text_line(f"  and {len(concerns) - _NAMED:,} more", "quiet")] * (len(concerns) > _NAMED)
    amounts = {"note": len(found.unshared), "other file": found.unshared_files}
    if unshared := " and ".join(count(number, noun) for noun, number in amounts.items() if number):
        blocked = [one for one in found.unshared if one.command != "loom sync"]
        parts.append(_heading(f"Not shared yet: {unshared}", blocked[0].command if blocked else "loom sync"))
        parts += [_row(one, False) for one in blocked[:_NAMED]]
    if found.skipped:
        parts.append(_heading(f"Cannot be read in full: {count(len(found.skipped), 'file')}", "loom doctor"))
    show(*parts or [text_line("Nothing wants your attention.", "quiet")])


def _heading(text: str, command: str) -> Text:
    return text_line(text, "bold") + text_line("  next: ", "quiet") + text_line(command, "good")


def _row(concern: Concern, is_title_enough: bool) -> Text:
    """One line. The slug is never cut, so that it can be copied."""
    row = text_line(f"  {concern.slug}", "slug")
    detail = text_line(f"  {concern.title if is_title_enough else concern.why}")
    room = make_console().width - row.cell_len
    if detail.cell_len <= room or (is_title_enough and room > 12):
        detail.truncate(room, overflow="ellipsis")
        return row + detail
    if is_title_enough:
        return row
    detail = Text("  ") + detail
    detail.truncate(make_console().width, overflow="ellipsis")
    return row + "\n" + detail


def item(
    place: str,
    rendered: Sequence[RenderableType],
    diffs: Sequence[RenderableType],
    note: ReadNote,
    why: Sequence[str],
    copies: Sequence[str],
) -> None:
    """There is no pager, since it would take the keys. The reasons come last, where the eye then is."""
    console = make_console()
    for part in ("", Rule(Text(place), style="quiet"), *rendered):
        console.print(part, crop=False)
    for part in diffs:
        console.print()
        console.print(part)
    reasons = [*why, *(f"A near copy of {slug}." for slug in copies if slug != note.corrects)]
    console.print()
    for reason in dict.fromkeys(reasons):
        console.print(text_line(reason, "yellow"))
    console.print(text_line(_effect_of_accepting(note), "quiet"))
    name = text_line(note.slug, "slug") + text_line(f"  {note.title}", "bold")  # A long note scrolls away.
    name.truncate(max(console.width, cell_len(note.slug) + 2), overflow="ellipsis")
    console.print(name)
    keys = Text("[a]ccept  [e]dit  [r]eject to the trash  [s]kip  [q]uit: ")
    keys.highlight_regex(r"\[.\]", "bold")
    console.print(keys, end="")


def _effect_of_accepting(note: ReadNote) -> str:
    if note.corrects:
        return "Accepting sends the old note's readers to this one."
    if note.draft:
        return "Accepting lets git have it."
    return "Accepting says that it holds as it is."


def summary(accepted: int, rejected: int, left: int) -> None:
    if not (accepted or rejected or left):
        show(text_line("Nothing waits for review.", "quiet"))
        return
    share = " `loom sync` shares your decisions." if accepted or rejected else ""
    show("", text_line(f"Accepted {accepted:,}, rejected {rejected:,}, {left:,} left.{share}"))
