"""Parses a note's header, keeping every key that can be read."""

from __future__ import annotations

import re
from typing import Any

from loom_cli import limits
from loom_cli.notes.fields import Fault, Field, HeaderError, Value

# A line that is not indented, a comment or a list item starts the next key.
_BLOCK = r"(?m)^[^\s#].*\n(?:(?:[ \t#\]}].*|-(?:\s.*)?|\r?)\n)*"
_LOOSE_LINE = r"([^\s:#][^:\n]*):[^\S\n]++(.+)\Z"


class Header:
    """The fields of a header, and its faults. A faulty key does not hide the others."""

    def __init__(self, fields: list[Field], faults: list[Fault]) -> None:
        self.fields = fields
        self.faults = faults
        self.values: dict[str, Value] = {field.key: field.value for field in fields}
        if len(self.values) < len(fields):
            last = {field.key: field for field in fields}
            faults += [
                Fault(field.start, False, f"`{field.key}` is set again further down. Keep one of them.")
                for field in fields
                if last[field.key] is not field
            ]
        # `Tags:` counts as `tags:`, unless both are there.
        self._any_case = {key.lower(): value for key, value in self.values.items()} | self.values

    def get(self, key: str) -> Value:
        return self._any_case.get(key)

    def text(self, key: str) -> str | None:
        """A key's value if it is a scalar and not blank."""
        value = self._any_case.get(key)
        return value if isinstance(value, str) and value.strip() else None

    def named(self, key: str) -> list[Field]:
        """The fields that `get(key)` chooses from."""
        exact = [field for field in self.fields if field.key == key]
        return exact or [field for field in self.fields if field.key.lower() == key]


def parse_yaml(source: str) -> Header:
    """Parse the text between the `---` lines."""
    if "\r" in source:
        source = re.sub(r"\r(?!\n)", "\n", source)
    if len(source) > limits.HEADER_CHARS:
        # Read the first keys anyway, so that the note keeps its id and owner.
        fields = _salvage(source[: source.rfind("\n", 0, 4096) + 1])[0]
        message = (
            f"the header is over the limit of {limits.HEADER_CHARS:,} characters. Move some to the body."
        )
        return Header(fields, [Fault(0, True, message)])
    try:
        return Header(_parse(source), [])
    except HeaderError as error:
        fields, faults = _salvage(source)
        if error.past_limit or not faults:
            faults = [_with_advice(error.fault, 0)]
        return Header(fields, faults)


def _parse(source: str) -> list[Field]:
    from loom_cli.notes.simple_yaml import parse_simple

    fields = parse_simple(source)
    if fields is not None:
        return fields
    from loom_cli.notes.full_yaml import parse_full

    return parse_full(source)


def _with_advice(fault: Fault, shift: int) -> Fault:
    is_template = "template placeholder" in fault.message
    advice = "List templates under `ignore` in the config" if is_template else "Correct it in an editor"
    return Fault(fault.offset + shift, True, f"bad header: {fault.message}. {advice}.")


def _salvage(source: str) -> tuple[list[Field], list[Fault]]:
    """Parse each top-level key separately, so that one bad key does not lose the others."""
    fields: list[Field] = []
    faults: list[Fault] = []
    room = limits.HEADER_VALUES
    for block in re.finditer(_BLOCK, source):
        try:
            found = _parse(block.group())
            # The limit on alias expansion applies to all keys together.
            if "*" in block.group():
                room -= _size([one.value for one in found]) if room >= 0 else 0
                if room < 0:
                    raise HeaderError(0, f"it expands to over {limits.HEADER_VALUES:,} values")
            fields += [field.shifted(block.start()) for field in found]
        except HeaderError as error:
            if loose := _loose_field(block.group()):
                fields.append(loose.shifted(block.start()))
                message = f"`{loose.key}` is not valid YAML and is read as plain text. Put it in quotes."
                faults.append(Fault(block.start(), False, message))
            else:
                offset = min(error.fault.offset, len(block.group().rstrip()))
                faults.append(_with_advice(error.fault._replace(offset=offset), block.start()))
    return fields, faults


def _size(value: Value) -> int:
    if isinstance(value, dict):
        return _size([*value, *value.values()])
    return 1 + (sum(map(_size, value)) if isinstance(value, list) else len(value or "") // 20)


def _loose_field(block: str) -> Field | None:
    """Read a line such as `title: Outage: queue stalled`, which is invalid YAML but clear to a person."""
    line = re.match(_LOOSE_LINE, re.sub(r"(?m)^#.*\n", "", block).rstrip())
    if line is None:
        return None
    key, text = line.groups()
    is_prose = key.lower() == "title" and not text.startswith("{")
    return (
        Field(key, text, 0, line.end(1) + 1, line.end(2)) if is_prose or text[0] not in "[{\"'*&|>" else None
    )


def parse_toml(source: str) -> Header:
    """Parse the text between the `+++` lines. The fields have no offsets."""
    from loom_cli.workspace.tomlfile import parse_table

    try:
        if len(source) > limits.HEADER_CHARS:
            raise ValueError(f"over the limit of {limits.HEADER_CHARS:,} characters")
        table = parse_table(re.sub(r"\r(?!\n)", "\n", source), parse_float=str)
        return Header([Field(key, _as_text(value, 1), 0, 0, 0) for key, value in table.items()], [])
    except ValueError as error:
        line = re.search(r"\(at line (\d+)", str(error))
        offset = sum(map(len, source.splitlines(keepends=True)[: int(line[1]) - 1])) if line else 0
        cause = str(error).partition(" (at ")[0]
        return Header([], [_with_advice(Fault(offset, True, f"not valid TOML ({cause})"), 0)])


def _as_text(value: Any, depth: int) -> Value:
    if depth > limits.HEADER_DEPTH:
        raise ValueError(f"nested over {limits.HEADER_DEPTH} levels deep")
    if isinstance(value, list):
        return [_as_text(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: _as_text(item, depth + 1) for key, item in value.items()}
    return str(value).lower() if isinstance(value, bool) else str(value)
