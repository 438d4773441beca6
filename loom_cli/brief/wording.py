"""How a note reads in a brief. Its text is quoted or escaped, and cannot pass for a heading or slug."""

from __future__ import annotations

import re
import shlex

from loom_cli import times
from loom_cli.brief.budget import CUT
from loom_cli.hints import Command, Surface
from loom_cli.notes.model import ListedNote, shorten
from loom_cli.workspace.user_folders import PERSONAL

_DISPUTES = 3
_REASON_CHARS = 300
_LINE_CHARS, _SHORTEST_GIST = 280, 60
_LONG_SLUG = 50


class Shell(Surface):
    """Words commands for an agent with a shell, which is a brief's usual reader."""

    def __init__(self, loom: str = "loom") -> None:
        self._loom = loom

    def command(self, command: Command) -> str:
        return f"{self._loom} {command.words}"


def inline(text: str, length: int = 1000) -> str:
    """Someone's text on one line, with the brackets that name a note escaped."""
    return shorten(_printable(text), length).replace("[", r"\[").replace("]", r"\]")


def quoted(text: str) -> str:
    """Someone's lines, each marked as a quotation."""
    return "\n".join(f"> {_printable(line)}".rstrip() for line in text.strip().splitlines())


def _printable(text: str) -> str:
    """Without the control characters that could move a terminal's cursor, or reorder what it shows."""
    if text.isprintable():
        return text
    return re.sub(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text)


def name(note: ListedNote) -> str:
    return f"{inline(note.title, 200)} [{inline(note.slug, 20_000)}]"


def origin(note: ListedNote) -> str:
    age = times.ago(note.changed_at)
    if note.source == PERSONAL:
        return f"personal, {age}"
    return f"by {inline(note.author, 60)}, {age}" if note.author else age


def head(note: ListedNote, surface: Surface) -> str:
    """A note's name, then its author, age and track record, then what stands against it."""
    record = [f"{note.success_count} of {note.cited_count} runs succeeded"] if note.cited_count else []
    record += [f"marked helpful {note.helpful_count}x"] if note.helpful_count else []
    lines = [f"### {name(note)}", f"({origin(note)}; {', '.join(record) or 'no track record yet'})"]
    lines += (
        [inline(f"About {', '.join(note.about)}", _REASON_CHARS)] if note.about and not note.stale else []
    )
    return "".join(f"\n{line}" for line in lines + doubts(note) + _what_changed(note, surface)) + "\n"


def _what_changed(note: ListedNote, surface: Surface) -> list[str]:
    if not note.stale:
        return []
    diff, code = surface.command(Command("diff")), "--code"
    is_plain = note.slug.isprintable() and len(note.slug) <= _LONG_SLUG and "`" not in note.slug
    way = f"{diff} {shlex.quote(note.slug) if is_plain else 'SLUG'} {code}" if diff else None
    return [f"What changed: `{way}`" if way else "`git log -p` on that file shows what changed."]


def line(note: ListedNote, text: str = "") -> str:
    """A note's name, with the start of some of its text if that leaves room."""
    named = f"- {name(note)}" + (" (personal)" if note.source == PERSONAL else "")
    gist = re.sub(r"\A#{1,6} .*", "", text).strip().removeprefix(note.title).lstrip(":. \n")
    room = _LINE_CHARS - len(named)
    named += f": {inline(gist, room)}" if gist and room >= _SHORTEST_GIST else ""
    return " ".join([named, *doubts(note)])


def doubts(note: ListedNote) -> list[str]:
    against = [*note.status_doubts, *note.disputes[:_DISPUTES], *note.stale_because[:_DISPUTES]]
    return [inline(str(one), _REASON_CHARS) for one in against]


def read_on(surface: Surface, command: str, argument: str, placeholder: str) -> str:
    """How to get the rest. A long argument has just been given, and is not repeated."""
    way = surface.command(Command(command))
    if not (way and argument.isprintable()):
        return CUT
    return f"{CUT} (more: `{way} {placeholder if len(argument) > _LONG_SLUG else shlex.quote(argument)}`)"
