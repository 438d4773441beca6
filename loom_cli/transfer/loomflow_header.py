"""Reads loomflow's headers. They look like YAML, but tags, authors and plain titles are never quoted."""

from __future__ import annotations

import re

from loom_cli import limits
from loom_cli.notes.fields import Bare
from loom_cli.notes.header import parse_yaml
from loom_cli.notes.model import NoteFile
from loom_cli.notes.splice import render
from loom_cli.workspace.text import TextFile

_NEVER_QUOTED = ("slug", "author", "kind")
_QUOTED_IF_SPECIAL = ("title", "user_id", "run_id", "namespace", "answered_by", "parent_slug")
# loomflow escapes only quotes and backslashes, so a quoted value may span lines. A tag may too.
_QUOTED = r'"(?:[^"\\]|\\["\\])*+"'
_ENTRY = re.compile(
    rf"(?P<key>tags): (?P<value>\[[\s\S]{{0,2000}}?\]) *\n(?=created_at: )"
    rf"|(?P<other>\w[\w -]*+): (?P<text>{_QUOTED}|.++) *+\n(?![ \t]|- )"
    r"|(?!---[ \t]*\n).*\n"
)


def read_note(path: str, data: bytes) -> NoteFile:
    """The note with its header converted to valid YAML. Any YAML that was added by hand is kept as it is."""
    text = re.sub(r"\r\n?", "\n", TextFile(data).text)
    opening = re.match(r"--- *\n", text)
    if not opening:
        return NoteFile(path, data)
    lines, position = [opening.group()], opening.end()
    while entry := _ENTRY.match(text, position, limits.HEADER_CHARS):
        key, value = entry["key"] or entry["other"], entry["value"] or entry["text"]
        parsed = _loomflow_value(key, value.strip()) if key and value.strip() else None
        lines.append(entry.group() if parsed is None else f"{key}: {render(parsed)}\n")
        position = entry.end()
    return NoteFile(path, "".join([*lines, text[position:]]).encode(errors="replace"))


def _loomflow_value(key: str, value: str) -> str | list[str] | None:
    """The value as loomflow would read it, or None if it should be read as YAML."""
    if key != "tags" and re.fullmatch(_QUOTED, value):
        return re.sub(r"\\(.)", r"\1", value[1:-1])
    if key in _NEVER_QUOTED or (key in _QUOTED_IF_SPECIAL and re.fullmatch(r"[\w ./-]+", value)):
        return value
    if key != "tags" and not value.startswith("#") and not parse_yaml(f"{key}: {value}\n").faults:
        return None
    if value.startswith("[") and value.endswith("]"):
        items = (item.strip() for item in value[1:-1].split(","))
        return [re.sub(r"""\A(["'])(.*)\1\Z""", r"\2", item) for item in items if item]
    return value if key != "tags" and not re.fullmatch(r"\*\w+", value) else None


def written_values(note: NoteFile) -> dict[str, Bare]:
    """Each key's value as its header spells it, so that numbers, lists and mappings keep their type."""
    source = note.file.text[note.header_start : note.header_end]
    values = {}
    for field in note.header.fields:
        line_break = source.rfind("\n", field.start, field.value_start)
        values[field.key] = Bare(
            source[line_break if line_break >= 0 else field.value_start : field.end].lstrip(" ")
        )
    return values
