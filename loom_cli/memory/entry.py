"""A memory entry, and the file that holds it."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping

from loom_cli import times
from loom_cli.errors import InvalidInputError
from loom_cli.results import Result
from loom_cli.workspace import paths
from loom_cli.workspace.backend import Kind
from loom_cli.workspace.jsonfile import parse_object

SUFFIX = ".json"


class MemoryEntry(Result):
    key: str
    title: str
    content: str
    memory_type: str
    scope: str
    created_at: str | None
    updated_at: str | None


class MemoryHit(MemoryEntry):
    score: float


def key_and_scope(path: str) -> tuple[str, str]:
    *scope, key = map(paths.decode_name, path.removesuffix(SUFFIX).split("/")[1:])
    return key, ":".join(scope)


def parse_entry(path: str, data: bytes) -> MemoryEntry:
    """Parse an entry's file. The key and scope come from its path, not from its content."""
    stored = parse_object(data)
    key, scope = key_and_scope(path)
    if not isinstance(stored.get("content"), str):
        raise InvalidInputError("not a memory entry: it has no `content` text")
    return MemoryEntry(
        key,
        str(stored.get("title") or key),
        stored["content"],
        str(stored.get("memory_type") or "fact"),
        scope,
        times.normal_time(stored.get("created_at")),
        times.normal_time(stored.get("updated_at")),
    )


def entry_names(listed: Mapping[str, Kind]) -> list[str]:
    """The names in a folder's listing that are entry files, sorted."""
    return sorted(
        name
        for name, kind in listed.items()
        if name.endswith(SUFFIX) and kind != "folder" and not name.startswith("._")
    )


def key_named(name: str) -> str:
    """The key for an entry's file name, whichever escaping and Unicode form the name uses."""
    return unicodedata.normalize("NFC", paths.decode_name(name.removesuffix(SUFFIX)))
