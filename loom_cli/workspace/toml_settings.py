"""Changes a TOML file, and keeps its comments and order."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from loom_cli.errors import InvalidInputError
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.tomlfile import is_editable, parse_table


def settings_in(text: str) -> dict[str, Any]:
    try:
        return parse_table(text)
    except ValueError as error:
        raise InvalidInputError(f"it is not valid TOML ({error})") from None


def edited_toml(file: TextFile, change: Callable[[Any], None], table: dict[str, Any]) -> str:
    """The file's text after `change`, which edits the parsed settings in place.

    `table` is what the change adds or removes. Appending it or cutting it out as a block of text is
    tried first, because that leaves every other character alone.
    """
    import tomlkit

    # New lines are written with a line feed, so a file with other line ends is converted and back.
    is_uniform = file.with_own_newlines(file.raw) == file.raw
    text = file.raw.replace(file.newline, "\n") if is_uniform else file.raw
    expected = settings_in(text)
    change(expected)
    block = tomlkit.dumps(table)
    attempts = [text, f"{text}\n{block}" if text else block]
    attempts += [text.replace(f"\n{block}", "", 1), text.removeprefix(block)]
    with suppress(tomlkit.exceptions.TOMLKitError):
        if is_editable(text):
            document = tomlkit.parse(text)
            change(document)
            attempts.append(document.as_string())
    # A new table header can capture the keys that follow it, so each attempt is parsed and compared.
    for attempt in attempts:
        with suppress(InvalidInputError):
            if _without_empty_tables(settings_in(attempt)) == _without_empty_tables(expected):
                return file.with_own_newlines(attempt) if is_uniform else attempt
    raise InvalidInputError("its other settings would not stay as they are")


def _without_empty_tables(settings: dict[str, Any]) -> dict[str, Any]:
    """A table without a header of its own disappears with its last member, so empty tables do not count."""
    return {key: value for key, value in settings.items() if value != {}}
