"""A tool's arguments: their schema, from its signature, and their values, from what a model sent.

What a model plainly meant is accepted, and what is unclear is an error.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from inspect import Parameter, signature
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from loom_cli.errors import InvalidInputError
from loom_cli.index.filters import FILTERS

Json = dict[str, Any]

_JSON_TYPES: Mapping[type, str] = {str: "string", int: "integer", bool: "boolean", list: "array"}


class AtLeast(NamedTuple):
    """In an annotation: the smallest value of a number."""

    minimum: int


class Verbatim:
    """In an annotation: text that counts as given even if it is only white space."""


class Argument(NamedTuple):
    """The schema shows the first of `types`, since some hosts refuse a choice of types."""

    types: tuple[type, ...]
    about: str
    is_required: bool = False
    marks: tuple[object, ...] = ()

    @property
    def minimum(self) -> int | None:
        return next((mark.minimum for mark in self.marks if isinstance(mark, AtLeast)), None)

    def schema(self) -> Json:
        schema: Json = {"type": _JSON_TYPES[self.types[0]]}
        schema |= {"items": {"type": "string"}} if self.types[0] is list else {}
        schema |= {} if self.minimum is None else {"minimum": self.minimum}
        return schema | {"description": self.about}

    def is_left_out(self, value: object) -> bool:
        """Models often send null or an empty string for what they mean to leave out."""
        if not isinstance(value, str) or self.is_required:
            return value is None
        if Verbatim in self.marks:
            return not value
        return not value.strip() or (value == "null" and str not in self.types)

    def read(self, name: str, sent: object) -> object:
        # Text is tried last, so that '["a"]' is read as a list if the argument takes one.
        readings = (_READERS[kind](sent) for kind in sorted(self.types, key=lambda kind: kind is str))
        value = next((reading for reading in readings if reading is not None), None)
        if value is None:
            expected = _JSON_TYPES[self.types[0]].replace("array", "array of strings")
            raise InvalidInputError(
                f"`{name}` must be of type {expected}, not {repr(sent)[:100]}. Call again."
            )
        if self.minimum is not None and isinstance(value, int) and value < self.minimum:
            raise InvalidInputError(f"`{name}` must be at least {self.minimum}, not {value}. Call again.")
        return value


def arguments_of(function: Callable[..., Json], without: Collection[str]) -> dict[str, Argument]:
    """The parameters after the first, each `Annotated[type, "about"]`. `**filters` stands for the filters."""
    annotations = get_type_hints(function, include_extras=True)
    found: dict[str, Argument] = {}
    for parameter in list(signature(function).parameters.values())[1:]:
        if parameter.kind is Parameter.VAR_KEYWORD:
            offered = {name: one for name, one in FILTERS.items() if one.tool and name not in without}
            found |= {name: Argument(_types(one.tool), one.about) for name, one in offered.items()}
        else:
            kind, about, *marks = get_args(annotations[parameter.name])
            is_required = parameter.default is Parameter.empty
            found[parameter.name] = Argument(_types(kind), about, is_required, tuple(marks))
    return found


def _types(annotation: Any) -> tuple[type, ...]:
    members = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return tuple(get_origin(member) or member for member in members if member is not NoneType)


def input_schema(arguments: Mapping[str, Argument]) -> Json:
    return {
        "type": "object",
        "properties": {name: one.schema() for name, one in arguments.items()},
        "required": [name for name, one in arguments.items() if one.is_required],
        "additionalProperties": False,
    }


def read_arguments(tool: str, arguments: Mapping[str, Argument], sent: object) -> Json:
    """The keywords for a call, from an object or its JSON text."""
    usage = f"{tool} takes {', '.join(arguments) or 'no arguments'}."
    sent = _from_json(sent.strip() or "{}") if isinstance(sent, str) else sent
    if not isinstance(sent, Mapping | None):
        raise InvalidInputError(f"The arguments are not a JSON object. {usage}")
    given = {name: value for name, value in (sent or {}).items() if value is not None}
    if unknown := [name for name in given if name not in arguments]:
        raise InvalidInputError(f"There is no argument `{str(unknown[0])[:100]}`. {usage}")
    if missing := [name for name, one in arguments.items() if one.is_required and name not in given]:
        raise InvalidInputError(f"`{missing[0]}` is required. {usage}")
    return {
        name: arguments[name].read(name, value)
        for name, value in given.items()
        if not arguments[name].is_left_out(value)
    }


def _from_json(value: object) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _as_text(value: object) -> str | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, str):
        return value
    # A float is refused, since its spelling is lost: 1.10 arrives as 1.1.
    return str(value) if type(value) is int else None


def _as_integer(value: object) -> int | None:
    if isinstance(value, str):
        written = re.fullmatch(r"\s*([+-]?[0-9]{1,18})(?:\.0*)?\s*", value)
        return int(written[1]) if written else None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else None


def _as_boolean(value: object) -> bool | None:
    spelling = str(value).strip().lower()
    return spelling in ("true", "1") if spelling in ("true", "1", "false", "0") else None


def _as_texts(value: object) -> list[str] | None:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = _from_json(value)
        if not isinstance(value, list):
            return None  # Broken JSON, taken as one item, would silently match nothing.
    items = [_as_text(item) for item in (value if isinstance(value, list | tuple) else [value])]
    return None if None in items else [item for item in items if item and item.strip()]


def _as_pairs(value: object) -> dict[str, str] | None:
    value = _from_json(value)
    if not isinstance(value, Mapping):
        return None
    pairs = {
        str(key): json.dumps(item) if isinstance(item, bool | float) else _as_text(item)
        for key, item in value.items()
    }
    texts = {key: item for key, item in pairs.items() if item is not None}
    return texts if len(texts) == len(pairs) else None


_READERS: Mapping[type, Callable[[object], object]] = {
    str: _as_text,
    int: _as_integer,
    bool: _as_boolean,
    list: _as_texts,
    dict: _as_pairs,
}
