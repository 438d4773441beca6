"""Reads any YAML header from PyYAML's events, within limits on depth and alias expansion.

It uses events rather than nodes for two reasons: an alias's node has the position of its anchor, and
with events a limit can stop the parser before it builds anything.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from loom_cli import limits
from loom_cli.notes.fields import NULLS, Field, HeaderError, Offsets, Value


class _Node(NamedTuple):
    value: Value
    start: int
    end: int
    items: tuple[Offsets, ...] = ()
    fields: tuple[Field, ...] = ()


class _Loader(yaml.BaseLoader):
    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        # Check the depth here: the scanner runs far ahead of the events, in quadratic time on brackets.
        if self.flow_level > limits.HEADER_DEPTH:
            raise _too_deep(self.index)
        super().fetch_flow_collection_start(TokenClass)


def _too_deep(offset: int) -> HeaderError:
    return HeaderError(offset, f"nested over {limits.HEADER_DEPTH} levels deep", past_limit=True)


def parse_full(source: str) -> list[Field]:
    """The fields of a header. Raises HeaderError."""
    try:
        events = yaml.parse(source, Loader=_Loader)
        next(events)
        if isinstance(next(events), yaml.StreamEndEvent):
            return []
        top = _Reader(source, events).node(next(events), 0)
        next(events)
        if not isinstance(top.value, dict) or not isinstance(next(events), yaml.StreamEndEvent):
            raise HeaderError(top.start, "this is not a `key: value` line")
        return list(top.fields)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise HeaderError(mark.index if mark else 0, f"not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise HeaderError(getattr(error, "position", 0), "a character that YAML does not allow") from None


class _Reader:
    def __init__(self, source: str, events: Iterator[Any]) -> None:
        self._source = source
        self._events = events
        self._anchors: dict[str, tuple[Value, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def node(self, event: Any, depth: int) -> _Node:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise HeaderError(start, f"the alias *{event.anchor} has no anchor before it")
            value, size, height = self._anchors[event.anchor]
            self._grow(start, size, depth + height)
            return _Node(value, start, end)
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._grow(start, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            self._grow(start, len(event.value) // 20, depth)
            # An escape such as "\ud83d" yields half a character, which no encoding can store.
            text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            is_null = not event.style and text in NULLS
            node = _Node(None if is_null else text, start, start + len(self._source[start:end].rstrip()))
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node.value, self._size - size_before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_before)
        return node

    def _grow(self, offset: int, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > limits.HEADER_DEPTH:
            raise _too_deep(offset)
        if self._size > limits.HEADER_VALUES:
            raise HeaderError(offset, f"it expands to over {limits.HEADER_VALUES:,} values", past_limit=True)

    def _collection(self, opening: Any, depth: int) -> _Node:
        children = []
        for event in self._events:
            end = event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self.node(event, depth + 1))
        start = opening.start_mark.index
        # PyYAML ends a block at the next key, which would include any comments before that key.
        end = end if opening.flow_style else children[-1].end
        if isinstance(opening, yaml.SequenceStartEvent):
            spans = tuple((child.start, child.end) for child in children)
            return _Node([child.value for child in children], start, end, spans)
        fields = []
        for key, child in zip(children[::2], children[1::2], strict=True):
            if isinstance(key.value, list | dict):
                what = "a template placeholder" if re.match(r"{{", self._source[start:]) else "a nested key"
                raise HeaderError(start, f"{what} where a value should be")
            name = self._source[key.start : key.end] if key.value is None else key.value
            fields.append(Field(name, child.value, key.start, child.start, child.end, child.items))
        return _Node({field.key: field.value for field in fields}, start, end, fields=tuple(fields))
