"""A quick reader for the plain headers that loom and most people write.

Loading PyYAML would take a third of a command's time, and parsing with it would take most of the time
to build an index. This reader gives the same fields as `full_yaml`, or None if it cannot be sure.
"""

from __future__ import annotations

import re

from loom_cli.notes.fields import NULLS, Field, Value

_QUOTED = r""""(?:[^"\\\r\n]++|\\["\\])*+"|'[^'\r\n]*+'"""
_SCALAR = rf"""{_QUOTED}|[^\s\-?:,\[\]{{}}#&*!|>'"%@`](?:[^\s:]++|:(?=\S)| ++(?=[^\s#:]))*+"""
_FLOW_ITEM = rf"{_QUOTED}|\w(?:[\w./+-]++| ++(?=\w))*+"
_LINE_END = r"(?: ++#[^\r\n]*+| *+)\r?\n"

_ENTRY = re.compile(
    rf"(\w[\w-]{{0,99}}+):(?: ++({_SCALAR}|\[ *+(?:(?:{_FLOW_ITEM}) *+(?:, *+|(?=\])))*+\]))?{_LINE_END}"
    r"| *+(?:#[^\r\n]*+)?\r?\n"
)
_BLOCK_ITEM = rf"( *+)- ++({_SCALAR}){_LINE_END}"
_FLOW_ITEMS = re.compile(_FLOW_ITEM)


def parse_simple(source: str) -> list[Field] | None:
    """The fields of a header with only one-line scalars and flat lists, else None."""
    if not source.replace("\n", "").replace("\r", "").isprintable():
        return None
    fields = []
    position = 0
    while position < len(source):
        entry = _ENTRY.match(source, position)
        if entry is None:
            return None
        key, text = entry.groups()
        start, position = position, entry.end()
        if key is None:
            continue
        if text is None:
            field, position = _block_list(source, key, start, position)
        elif text[0] == "[":
            items = list(_FLOW_ITEMS.finditer(source, *entry.span(2)))
            values = [_scalar(item.group()) for item in items]
            field = Field(key, values, start, *entry.span(2), tuple(item.span() for item in items))
        else:
            field = Field(key, _scalar(text), start, *entry.span(2))
        fields.append(field)
    return fields


def _block_list(source: str, key: str, start: int, position: int) -> tuple[Field, int]:
    items: list[re.Match[str]] = []
    pattern = re.compile(_BLOCK_ITEM)  # loom writes no such list, so most commands never compile it.
    while item := pattern.match(source, position):
        if items and item[1] != items[0][1]:  # Another indent ends the list.
            break
        items.append(item)
        position = item.end()
    if not items:
        after_colon = start + len(key) + 1
        return Field(key, None, start, after_colon, after_colon), position
    values = [_scalar(item[2]) for item in items]
    spans = tuple(item.span(2) for item in items)
    return Field(key, values, start, items[0].end(1), spans[-1][1], spans), position


def _scalar(text: str) -> Value:
    if text[0] == '"' and "\\" in text:
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    if text[0] in "\"'":
        return text[1:-1]
    return None if text in NULLS else text
