"""The folder that a host is started in, and changes to its files that are made together or not at all."""

from __future__ import annotations

import os
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import GitError, PathAccessError, StorageError
from loom_cli.workspace import durable, paths
from loom_cli.workspace.disk import DiskBackend, failing_as
from loom_cli.workspace.gitcmd import Git, ignored_among
from loom_cli.workspace.text import TextFile


class Project:
    """Nothing is written until `save`, so one unreadable file leaves all the files unchanged."""

    _most_bytes = limits.MIB

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._backend = DiskBackend(folder)
        self._found: dict[str, bytes | None] = {}
        self._wanted: dict[str, bytes | None] = {}

    def _locate(self, path: str) -> tuple[DiskBackend, str]:
        """Where a file is once its links are followed."""
        try:
            return self._backend, self._backend.resolve(path)
        except PathAccessError:
            raise PathAccessError(
                f"Cannot change {path}: a link in it leads out of the project's files. "
                "Replace the link; nothing was changed."
            ) from None

    def read(self, path: str) -> TextFile | None:
        if path not in self._found:
            backend, real = self._locate(path)
            self._found[path] = self._wanted[path] = backend.read_optional(real, self._most_bytes)
        data = self._wanted[path]
        return None if data is None else TextFile(data)

    def put(self, path: str, raw: str | None) -> None:
        """Give a file this text in its own encoding, or with None delete it."""
        file = self.read(path) or TextFile(b"")
        self._wanted[path] = None if raw is None else file.encode(raw)

    def are_same(self, one: str, other: str) -> bool:
        """Whether two paths lead to one place. People often link one host's folder to another's."""
        return len({os.path.realpath(os.path.join(self.folder, path)) for path in (one, other)}) == 1

    def ignored(self) -> list[str]:
        """The files to be written that git ignores."""
        written = [self._backend.resolve(path) for path in self.changes() if self._wanted[path] is not None]
        with suppress(GitError):
            ignored = ignored_among(Git(self.folder), written, unless_tracked=True)
            return [path for path in written if path in ignored]
        return []

    def changes(self) -> dict[str, str]:
        return {
            path: "created" if self._found[path] is None else "deleted" if data is None else "changed"
            for path, data in self._wanted.items()
            if data != self._found[path]
        }

    def save(self) -> None:
        places = {path: self._locate(path) for path in self.changes()}
        staged: dict[str, str] = {}
        try:
            for path, (backend, real) in places.items():
                backend.check_writable(real)
                data = self._wanted[path]
                if data is not None:
                    staged[path] = self._stage(path, os.path.join(backend.root, real), data)
            for path, (backend, real) in places.items():
                with failing_as("write", path):
                    if path in staged:
                        durable.replace(staged[path], os.path.join(backend.root, real))
                    else:
                        self._delete(path)
        finally:
            for temporary in staged.values():
                durable.discard(temporary)

    def _stage(self, path: str, place: str, data: bytes) -> str:
        like = None
        with failing_as("write", path):
            with suppress(FileNotFoundError):
                like = os.stat(place)
            if like and not os.access(place, os.W_OK):
                raise StorageError(f"'{path}' is read-only. Make it writable, and try again.")
            folder = os.path.dirname(place)
            durable.make_folders(folder)
            return durable.stage(folder, data, like)

    def _delete(self, path: str) -> None:
        """Delete a file, and the folders that this leaves empty."""
        real = self._backend.resolve(path)
        self._backend.remove([real])
        folder = paths.split(real)[0]
        while folder and self._backend.remove_empty(folder):
            folder = paths.split(folder)[0]
