"""Works out which lines of a file an agent has read or changed. Used only for files that notes are about."""

from __future__ import annotations

import re
from collections.abc import Sequence

from loom_cli import limits
from loom_cli.code.ties import SOMEWHERE, LineRange
from loom_cli.conversations.shell import Step
from loom_cli.hosts.host import Place
from loom_cli.workspace.text import TextFile

_MOST_PLACES = 50
_PASS_ALL_LINES = ("cat", "nl", "bat", "less", "more", "tee")
_SED_RANGE = r"(\d{1,9})(?:,(\+?\d{1,9}|\$))?p"


def _text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return "\n".join(TextFile(file.read(limits.NOTE_BYTES)).lines())
    except OSError:
        return ""


def lines_at(path: str, places: Sequence[Place]) -> list[LineRange]:
    """Turn places into line ranges. Some hosts give line numbers, and others only an edit's new text."""
    lines = [place for place in places if isinstance(place, tuple)]
    pieces = [place.replace("\r\n", "\n").strip("\n") for place in places if isinstance(place, str)]
    text = _text_of(path) if pieces else ""
    for piece in filter(str.strip, pieces[:_MOST_PLACES]):
        # Text that occurs more than once, such as a closing brace, does not show where the edit was.
        if text.count(piece) == 1:
            first = text.count("\n", 0, text.find(piece)) + 1
            lines.append((first, first + piece.count("\n")))
    return lines[:_MOST_PLACES] or [SOMEWHERE]


def lines_printed(path: str, pipeline: Sequence[Step]) -> list[LineRange]:
    """The lines that come out of commands such as `nl FILE | sed -n 10,20p`."""
    parts = [range(1, _text_of(path).count("\n") + 2)]
    for step in pipeline:
        slices = _slices_kept(step)
        if slices is None:
            return [SOMEWHERE]
        parts = [part[one] for part in parts for one in slices][:_MOST_PLACES]
    return [(part[0], part[-1]) for part in parts if part] or [SOMEWHERE]


def _slices_kept(step: Step) -> list[slice] | None:
    """The lines of its input that a command prints. None if it picks them by content, or changes them."""
    if step.program in _PASS_ALL_LINES:
        return [slice(None)]
    if step.program in ("head", "tail"):
        options = " ".join(step.words[1:])
        given = re.search(r"(?:^| )(?:-n ?|--lines[= ]|-)([+-]?)(\d{1,9})\b", options)
        sign, count = (given[1], int(given[2])) if given else ("", 10)
        if step.program == "head":
            return [slice(-count if sign == "-" else count)]
        return [slice(max(count - 1, 0) if sign == "+" else -count, None)]
    if step.program == "sed" and "-n" in step.words:
        commands = (command.strip() for word in step.words[1:] for command in word.split(";"))
        ranges = filter(None, (re.fullmatch(_SED_RANGE, command) for command in commands))
        return [_sed_slice(int(one[1]), one[2] or one[1]) for one in ranges] or None
    return None


def _sed_slice(first: int, last: str) -> slice:
    end = None if last == "$" else int(last) + (first if last.startswith("+") else 0)
    return slice(max(first - 1, 0), end)
