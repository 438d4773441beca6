"""Setting and removing the keys of a header that are not loom's own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date

from loom_cli import times
from loom_cli.errors import InvalidInputError
from loom_cli.hints import Command, Option, hint
from loom_cli.notes.fields import Bare, NewValue, Value
from loom_cli.notes.labels import clean_label, label_key
from loom_cli.notes.model import OWN_KEYS, NoteFile
from loom_cli.workspace.text import clean_text

Settings = Mapping[str, object] | str | Iterable[str]

# The values that every YAML reader gives back unchanged. `01234` and `1.10` are not, so they are quoted.
_TYPED = r"true|false|-?(?:0|[1-9][0-9]{0,14})(?:\.(?:0|[0-9]{0,9}[1-9]))?"
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9]{2}:[0-9]{2}(?::[0-9]{2}Z?)?)?"
_SET_BY: Mapping[str, Option | Command] = {
    "title": Option("title"),
    "kind": Option("kind"),
    "namespace": Option("namespace"),
    "tags": Option("tags", cli="--tag or --set-tags"),
    "pinned": Command("pin"),
    "archived_at": Command("archive"),
    "superseded_by": Command("supersede"),
}


def changed_properties(
    note: NoteFile, to_set: Settings, to_unset: str | Iterable[str]
) -> dict[str, NewValue]:
    """The properties that would change, under the note's own spelling of each key. None removes one."""
    present = {label_key(key): key for key in note.values}
    wanted: dict[str, NewValue] = {}
    for given, value in _pairs(to_set):
        given = _checked_key(note, given)
        key = present.setdefault(label_key(given), given)
        # A key given twice becomes a list. An existing list stays one, since editors rely on the type.
        if key in wanted or isinstance(note.values.get(key), list):
            value = _as_list(wanted.get(key, [])) + _as_list(value)
        wanted[key] = value
    for given in [to_unset] if isinstance(to_unset, str) else to_unset:
        given = _checked_key(note, given)
        key = present.get(label_key(given), given)
        if wanted.setdefault(key, None) is not None:
            raise InvalidInputError(f"`{key}` is both set and unset. Give one of the two.")
    return {key: value for key, value in wanted.items() if _differs(note.values, key, value)}


def restorable(old: NoteFile, note: NoteFile) -> dict[str, Value]:
    """The properties of the revision `old` that differ from the note's and can be set. Newer keys stay."""
    found = {}
    for key, value in old.properties.items():
        with suppress(InvalidInputError):
            if value != note.values.get(key) and changed_properties(note, {key: value}, ()):
                found[key] = value
    return found


def _differs(values: Mapping[str, Value], key: str, value: NewValue) -> bool:
    return key in values if value is None else values.get(key) != value


def _as_list(value: NewValue) -> list[str]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def _pairs(settings: Settings) -> Iterator[tuple[str, str | list[str]]]:
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            yield key, list(map(_scalar, value)) if isinstance(value, list | tuple) else _scalar(value)
        return
    for text in [settings] if isinstance(settings, str) else settings:
        key, equals, value = clean_text(text, "property").partition("=")
        if not equals:
            raise InvalidInputError(
                hint("{} cannot use '{}'.", Option("set"), text) + " Give KEY=VALUE, such as status=read."
            )
        yield key, _scalar(value.strip() if key.endswith(" ") else value)


def _scalar(value: object) -> str:
    if isinstance(value, bool | int | float):
        value = str(value).lower()
    return as_typed(value.isoformat() if isinstance(value, date) else clean_text(value, "property's value"))


def as_typed(text: str) -> str:
    """Wrap a number, date or boolean in `Bare`, so that an editor sees its type."""
    is_typed = re.fullmatch(_TYPED, text) or (re.fullmatch(_DATE, text) and times.parse_time(text))
    return Bare(text) if is_typed else text


def _checked_key(note: NoteFile, given: str) -> str:
    key = clean_label(given, "property's name")
    # In a file that loom did not write, the author may be a book's.
    own = key.lower()
    if own in OWN_KEYS and (own != "author" or note.is_managed):
        advice = hint(" Use {}.", _SET_BY[own]) if own in _SET_BY else " Choose another name."
        raise InvalidInputError(f"`{key}` is one of loom's own keys." + advice)
    # Other tools keep prose under `about`.
    if own == "about" and (note.ties or note.is_managed):
        raise InvalidInputError("`about` ties the note to code." + hint(" Use {}.", Option("about")))
    if key not in note.values and isinstance(note.values.get(key.partition(".")[0]), dict):
        raise InvalidInputError(f"`{key}` is a nested key, which loom only reads. Change it in an editor.")
    if not key.isprintable() or "=" in key:
        raise InvalidInputError(f"{key!r} is no name for a property. Give the name alone, on one line.")
    return key
