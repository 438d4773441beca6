"""Writes header values, and changes some keys of a header while every other byte stays."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from loom_cli.notes.fields import Bare, Field, NewValue, Value
from loom_cli.notes.header import Header

_PLAIN = r"\w(?:[\w./+-]| (?=\w))*"
_LOOKS_TYPED = r"(?i)y|n|yes|no|on|off|true|false|null|0[xob][\da-f_]+|[\d_][\d_.+-]*(?:e[+-]?\d+)?"
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class UnsafeChangeError(Exception):
    """The change cannot be made without disturbing something else."""


def render(value: str | list[str]) -> str:
    """A value on one line, which any YAML parser reads back as the same text."""
    if isinstance(value, list):
        return f"[{', '.join(map(render, value))}]"
    if isinstance(value, Bare) or (re.fullmatch(_PLAIN, value) and not re.fullmatch(_LOOKS_TYPED, value)):
        return value
    return f'"{"".join(map(_escaped, value))}"'


def _escaped(char: str) -> str:
    if char in _ESCAPES or char.isprintable():
        return _ESCAPES.get(char, char)
    return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"


def render_fields(values: Mapping[str, NewValue], newline: str = "\n", indent: str = "") -> str:
    """A line for each value that is set."""
    return "".join(
        f"{indent}{render(key)}: {render(value)}{newline}"
        for key, value in values.items()
        if value is not None
    )


def splice(source: str, header: Header, changes: Mapping[str, NewValue], newline: str) -> str:
    """The header's text with the changes made. None removes a key."""
    edits: list[Edit] = []
    added: dict[str, NewValue] = {}
    for key, value in changes.items():
        fields = header.named(key)
        if len(fields) > 1:
            raise UnsafeChangeError(f"`{key}` is set twice")
        if not fields:
            added[key] = value
        elif value is None:
            _check_no_comment_inside(source, fields[0])
            edits.append(_remove_lines(source, fields[0].start, fields[0].end))
        elif value != fields[0].value:
            edits += _replace_value(source, fields[0], value, newline)
    first = header.fields[0].start if header.fields else 0
    indent = source[_line_start(source, first) : first]
    source += render_fields(added, newline, indent)
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def _line_start(source: str, offset: int) -> int:
    return max(source.rfind("\n", 0, offset), source.rfind("\r", 0, offset)) + 1


def line_end(source: str, offset: int) -> int:
    """The offset just past the line's end."""
    found = re.compile(r"\r\n|\r|\n").search(source, offset)
    return found.end() if found else len(source)


def _remove_lines(source: str, start: int, end: int) -> Edit:
    """Remove the lines of a span, but not a comment that follows it."""
    rest = source[end : line_end(source, end)].lstrip(" \t")
    return Edit(_line_start(source, start), line_end(source, end), rest if rest.startswith("#") else "")


def _replace_value(source: str, field: Field, value: str | list[str], newline: str) -> list[Edit]:
    old_text = source[field.value_start : field.end]
    if isinstance(field.value, list) and isinstance(value, list) and field.items:
        if old_text.startswith("-"):
            return _edit_block_list(source, field, field.value, value, newline)
        if old_text.startswith("["):
            return [_edit_flow_list(source, field, field.value, value)]
    _check_no_comment_inside(source, field)
    on_own_line = not source[_line_start(source, field.value_start) : field.value_start].strip()
    gap = " " if source[field.value_start - 1] == ":" or on_own_line else ""
    return [Edit(field.value_start, field.end, gap + render(value))]


def _check_no_comment_inside(source: str, field: Field) -> None:
    in_items = sum(source.count("#", *span) for span in field.items)
    if field.items and source.count("#", field.value_start, field.end) > in_items:
        raise UnsafeChangeError(f"the list `{field.key}` has a comment inside")


def _edit_flow_list(source: str, field: Field, old: list[Value], new: list[str]) -> Edit:
    if new[: len(old)] == old:
        after_last = field.items[-1][1]
        return Edit(after_last, after_last, "".join(", " + render(item) for item in new[len(old) :]))
    _check_no_comment_inside(source, field)
    spans = reversed(list(zip(old, field.items, strict=True)))
    spellings = {item: source[start:end] for item, (start, end) in spans if isinstance(item, str)}
    items = [spellings[item] if item in spellings else render(item) for item in new]
    return Edit(field.value_start, field.end, f"[{', '.join(items)}]")


def _edit_block_list(source: str, field: Field, old: list[Value], new: list[str], newline: str) -> list[Edit]:
    edits = []
    waiting = list(new)
    for item, span in zip(old, field.items, strict=True):
        if waiting and item == waiting[0]:
            del waiting[0]
        else:
            edits.append(_remove_lines(source, *span))
    indent = source[_line_start(source, field.value_start) : field.value_start]
    after_last = line_end(source, field.end)
    edits.append(
        Edit(after_last, after_last, "".join(f"{indent}- {render(new)}{newline}" for new in waiting))
    )
    if not new:
        after_colon = source.index(":", field.start) + 1
        edits.append(Edit(after_colon, after_colon, " []"))
    return edits
