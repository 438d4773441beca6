"""The types of a parsed header. Scalars stay text, so `NO`, `01234` and `1.10` are read as written."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

Value: TypeAlias = "str | list[Value] | dict[str, Value] | None"
#: A value to write. None removes the key.
NewValue: TypeAlias = str | list[str] | None
Offsets = tuple[int, int]

NULLS = frozenset({"", "~", "null", "Null", "NULL"})


class Bare(str):
    """A number, boolean or time. It is written without quotes, so that other tools see its type."""


class Field(NamedTuple):
    """A top-level key, with its place in the header's text."""

    key: str
    value: Value
    start: int
    value_start: int
    end: int
    items: tuple[Offsets, ...] = ()

    def shifted(self, by: int) -> Field:
        items = tuple((start + by, end + by) for start, end in self.items)
        return Field(self.key, self.value, self.start + by, self.value_start + by, self.end + by, items)


class Fault(NamedTuple):
    """Something wrong at an offset of a text."""

    offset: int
    is_error: bool
    message: str


class HeaderError(Exception):
    """The header, or one part of it, cannot be parsed."""

    def __init__(self, offset: int, message: str, *, past_limit: bool = False) -> None:
        super().__init__(message)
        self.fault = Fault(offset, True, message)
        self.past_limit = past_limit
