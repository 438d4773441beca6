"""The user's own settings. Unlike a notebook's, they are trusted to name any folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.workspace import durable
from loom_cli.workspace.disk import DiskBackend, failing_as
from loom_cli.workspace.locks import file_lock
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.user_folders import settings_file

#: In place of a notebook's folder, for the sources of every project.
EVERYWHERE = "*"


class UserSettings(NamedTuple):
    #: By the folder of the notebook that they are for, the path of each source by its name.
    sources: Mapping[str, Mapping[str, str]] = {}
    #: By host, the checks that count in every project.
    checks: Mapping[str, list[str]] = {}


def load_user_settings() -> UserSettings:
    """Raises InvalidInputError or StorageError."""
    path = settings_file()
    return _parsed(_read(path), path) if os.path.exists(path) else UserSettings()


def change_user_settings(change: Callable[[Any], None]) -> bool:
    """`change` edits the parsed settings in place, and may be called twice. Returns whether they changed."""
    from loom_cli.workspace.toml_settings import edited_toml

    path = os.path.realpath(settings_file())  # People link their settings into a repository of dotfiles.
    folder = os.path.dirname(path)
    with failing_as("write", path):
        durable.make_folders(folder)
        with file_lock(settings_file() + ".lock"):
            file = _read(path)
            _parsed(file, path)
            text = edited_toml(file, change, {})
            if text != file.raw:
                before = os.stat(path) if os.path.exists(path) else None
                durable.move(durable.stage(folder, file.encode(text), before), path)
    return text != file.raw


def _read(path: str) -> TextFile:
    folder, name = os.path.split(os.path.realpath(path))
    return TextFile(DiskBackend(folder).read_optional(name, limits.MIB) or b"")


def _parsed(file: TextFile, path: str) -> UserSettings:
    from loom_cli.workspace.tomlfile import parse_table

    try:
        settings = parse_table("\n".join(file.lines()))
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    sources, checks = settings.get("sources", {}), settings.get("checks", {})
    for key, table, sort in (("sources", sources, dict), ("checks", checks, list)):
        if not isinstance(table, dict) or not all(_holds_texts(one, sort) for one in table.values()):
            raise InvalidInputError(f"{path} has an unusable `{key}`. Correct it, or take it out.")
    return UserSettings(sources, checks)


def _holds_texts(value: Any, sort: type) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, sort) and all(isinstance(item, str) for item in items)
