"""Changes some keys of a TOML header, and keeps its comments and layout."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from loom_cli import limits
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.header import Header
from loom_cli.notes.splice import UnsafeChangeError
from loom_cli.workspace.tomlfile import is_editable


def splice_toml(source: str, header: Header, changes: Mapping[str, NewValue], newline: str) -> str:
    """The header's text with the changes made. None removes a key."""
    if not is_editable(source):
        raise UnsafeChangeError(f"its keys have over {limits.EDITED_TOML_PARTS} dots")
    try:
        table = tomlkit.parse(source.replace(newline, "\n"))
        for key, value in changes.items():
            key = next((field.key for field in header.named(key)), key)
            old = table.get(key)
            if value is None:
                table.pop(key, None)
            elif isinstance(value, list) and isinstance(old, Array):
                _edit_array(old, value)
            elif value != header.values.get(key):
                table[key] = _typed(value)
    except TOMLKitError as error:
        raise UnsafeChangeError(str(error)) from None
    return table.as_string().replace("\n", newline)


def _typed(value: str | list[str]) -> Any:
    if isinstance(value, list):
        _check_count(len(value))
        return list(map(_typed, value))
    with suppress(TOMLKitError):
        if isinstance(value, Bare):
            return tomlkit.value(value)
    return str(value)


def _check_count(items: int) -> None:
    """Limit the changes to one list: tomlkit walks the whole list for each added or removed item."""
    if items > limits.EDITED_TOML_PARTS:
        raise UnsafeChangeError(f"over {limits.EDITED_TOML_PARTS} items of a list would change")


def _edit_array(array: Array, wanted: list[str]) -> None:
    """Change the array in place, so that the items that stay keep their comments."""
    kept, dropped = 0, []
    for place, item in enumerate(array):
        if [str(item)] == wanted[kept : kept + 1]:
            kept += 1
        else:
            dropped.append(place)
    _check_count(len(dropped))
    for earlier, place in enumerate(dropped):
        del array[place - earlier]
    array.extend(_typed(wanted[kept:]))
