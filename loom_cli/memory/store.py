"""Memory entries: one JSON file for each key of a scope."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import loom_cli
from loom_cli import limits, times
from loom_cli.errors import ConflictError, InvalidInputError, NotFoundError
from loom_cli.hints import Command, hint
from loom_cli.memory.entry import SUFFIX, entry_names, key_named, parse_entry
from loom_cli.memory.entry import MemoryEntry as MemoryEntry
from loom_cli.memory.entry import MemoryHit as MemoryHit
from loom_cli.notes.labels import clean_label
from loom_cli.results import Listing, Skipped, check_count
from loom_cli.secrets.guard import Guard
from loom_cli.text.normal_forms import normal_form
from loom_cli.workspace import paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.jsonfile import dump_object, parse_object
from loom_cli.workspace.text import TextFile, clean_text

DEFAULT_SCOPE = "global"


class Memory:
    """The entries of one scope, such as `user:42`. Other scopes are separate, even its parent `user`."""

    def __init__(self, backend: Backend, scope: str, guard: Guard, languages: Sequence[str] = ()) -> None:
        self._languages = languages
        self._backend = backend
        self._guard = guard
        self.scope = normal_form("NFC", clean_text(scope, "scope"))
        self._segments = [
            paths.encode_name(part, "scope, or a part of it,") for part in self.scope.split(":")
        ]
        paths.check_path("/".join(self._segments))

    def save(
        self, key: str, content: str, *, title: str | None = None, memory_type: str = "fact"
    ) -> MemoryEntry:
        """Store an entry. Saving a key again replaces its entry and keeps `created_at`."""
        now = times.format_time(times.now())
        key = _clean_key(key)
        fields: dict[str, Any] = {
            "key": key,
            "title": key if title is None else clean_label(title, "title"),
            "content": clean_text(content, "content"),
            "memory_type": clean_label(memory_type, "memory type"),
            "scope": self.scope,
        }
        parts = {
            "the key": key,
            "the title": title or "",
            "the type": memory_type,
            "the body": fields["content"],
        }
        exposed = self._guard.check(parts)
        with self._backend.lock():
            path = self.path_of(key)
            old = self._backend.read_optional(path, limits.MEMORY_BYTES)
            try:
                stored = parse_object(old) if old and old.strip() else {}
            except InvalidInputError as error:
                raise ConflictError(
                    f"{path} cannot be read ({error}). Mend it"
                    + hint(", or remove it with {}", Command("memory delete"))
                    + "."
                ) from None
            stored |= fields | {"created_at": stored.get("created_at") or now, "updated_at": now}
            data = dump_object(stored, indent=2)
            if old and TextFile(old).newline == "\r\n":
                data = data.replace(b"\n", b"\r\n")
            limits.check_size("The memory entry", len(data), limits.MEMORY_BYTES)
            self._backend.write({path: data})
        if exposed:
            name = self._guard.hidden(key)
            self._guard.warn(f"The memory '{name}' is saved with {exposed}. Save it again without that.")
        return parse_entry(path, data)

    def get(self, key: str) -> MemoryEntry:
        """One entry. Raises NotFoundError, which suggests similar keys."""
        path = self._existing(key)
        data = self._backend.read(path, limits.MEMORY_BYTES)
        try:
            return parse_entry(path, data)
        except InvalidInputError as error:
            raise InvalidInputError(f"{path} cannot be read ({error}). Mend or delete it.") from None

    def delete(self, key: str) -> None:
        """Move one entry to the trash. Raises NotFoundError."""
        from loom_cli.memory.folder import Folder
        from loom_cli.notes.trash import MEMORY, Trash

        self._existing(key)
        with self._backend.lock():
            Trash(self._backend).take(MEMORY, self._files().get(_clean_key(key), []))
        for folder in self._folders():
            Folder(self._backend, folder, self._languages).drop_deleted()

    def search(self, query: str, *, limit: int = 10) -> Listing[MemoryHit]:
        """The entries that hold words of the query, best first, by BM25."""
        check_count("limit", limit)
        query = clean_text(query, "query")
        limits.check_length("The query", query, limits.QUERY_CHARS)
        return self.contents().search(query, limit)

    def contents(self) -> loom_cli.Contents:
        """The scope as it is now, for a caller that both lists and searches it."""
        from loom_cli.memory.contents import Contents

        return Contents(self._backend, self._folders(), self._languages)

    def path_of(self, key: str) -> str:
        """The path of a key's entry, or the path that a new entry would get."""
        usual = "/".join([paths.MEMORIES, *self._segments, paths.encode_name(key, "key") + SUFFIX])
        return usual if self._backend.kind(usual) else self._files().get(key, [usual])[0]

    def _existing(self, key: str) -> str:
        key = _clean_key(key)
        path = self.path_of(key)
        if self._backend.kind(path) is None:
            from difflib import get_close_matches

            near = get_close_matches(key, self._files(), 3)
            advice = f"Did you mean {' or '.join(near)}?" if near else hint("See {}.", Command("memory list"))
            raise NotFoundError(f"The scope '{self.scope}' has no memory '{key}'. " + advice, near)
        return path

    def _folders(self) -> list[str]:
        """The folders that may hold the scope's files.

        nodestep, an agent framework whose memories loom reads, escapes fewer characters in names.
        So one scope can have several folders.
        """
        folders = [paths.MEMORIES]
        for encoded, segment in zip(self._segments, self.scope.split(":"), strict=True):
            spellings = dict.fromkeys([encoded, _nodestep_name(segment)])
            folders = [
                f"{folder}/{name}"
                for folder in folders
                for name in spellings
                # Check the listing, so that `Bob` does not open `bob` on a case-insensitive file system.
                if name == encoded or name in self._backend.entries(folder)
            ]
        return folders

    def _files(self) -> dict[str, list[str]]:
        """The scope's files by key."""
        files: dict[str, list[str]] = {}
        for folder in self._folders():
            for name in entry_names(self._backend.entries(folder)):
                files.setdefault(key_named(name), []).append(f"{folder}/{name}")
        return files

    def list(self) -> Listing[MemoryEntry]:
        """All entries of the scope, by key."""
        return self.contents().listing()


def entry_paths(backend: Backend, skipped: list[Skipped]) -> list[str]:
    """The files of the entries of every scope."""
    folders = backend.walk(paths.MEMORIES, lambda below: not paths.in_history(below), skipped)
    return [
        f"{folder}/{name}"
        for folder, entries in folders
        if folder != paths.MEMORIES
        for name in entry_names(entries)
    ]


def _clean_key(key: str) -> str:
    return normal_form("NFC", clean_label(key, "key", strip=False))


def _nodestep_name(name: str) -> str:
    from urllib.parse import quote

    return quote(name, safe="")
