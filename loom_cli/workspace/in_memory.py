"""The backend that keeps files in memory."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.workspace import paths
from loom_cli.workspace.backend import UNSETTLED, Backend, Kind, Status, missing


class _File(NamedTuple):
    data: bytes
    modified: float
    stamp: int


class _Folder(dict[str, "_File | _Folder"]):
    pass


class _Tree:
    """What the partitions of one notebook share."""

    def __init__(self) -> None:
        self.top = _Folder()
        self.stamps = itertools.count(1)
        self.locks: dict[tuple[str, str], threading.RLock] = {}


class MemoryBackend(Backend):
    """A tree of dictionaries. Each dictionary operation is atomic, so readers need no lock."""

    root = None

    def __init__(self, tree: _Tree | None = None, prefix: str = "") -> None:
        self._tree = tree or _Tree()
        self._prefix = prefix

    def partition(self, folder: str) -> MemoryBackend:
        return MemoryBackend(self._tree, paths.join(self._prefix, folder))

    def _find(self, path: str, *, create: bool = False) -> _File | _Folder | None:
        node: _File | _Folder | None = self._tree.top
        for name in filter(None, f"{self._prefix}/{path}".split("/")):
            if not isinstance(node, _Folder):
                return None
            node = node.setdefault(name, _Folder()) if create else node.get(name)
        return node

    def _folder(self, path: str, *, create: bool = False) -> _Folder:
        node = self._find(path, create=create)
        return node if isinstance(node, _Folder) else _Folder()

    def resolve(self, path: str) -> str:
        return path

    def status(self, path: str) -> Status | None:
        node = self._find(path)
        if isinstance(node, _File):
            return Status("file", len(node.data), node.modified)
        return None if node is None else Status("folder", 0, 0)

    def entries(self, folder: str) -> dict[str, Kind]:
        nodes = self._folder(folder).copy()
        return {name: "file" if isinstance(node, _File) else "folder" for name, node in nodes.items()}

    def stamps(self, folder: str, names: Sequence[str]) -> list[int]:
        nodes = map(self._folder(folder).get, names)
        return [node.stamp if isinstance(node, _File) else UNSETTLED for node in nodes]

    def folder_stamp(self, folder: str) -> int:
        return UNSETTLED

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> bytes:
        node = self._find(path)
        if node is None:
            raise missing(path)
        if isinstance(node, _Folder):
            raise InvalidInputError(f"'{path or '.'}' is a folder. Name a regular file.")
        limits.check_size(f"'{path}'", len(node.data), limit)
        return node.data

    def write(self, files: Mapping[str, bytes], *, mode_of: str | None = None) -> None:
        for path in files:
            self.check_writable(path)
        for path, data in files.items():
            folder, name = paths.split(path)
            self._folder(folder, create=True)[name] = _File(data, time.time(), next(self._tree.stamps))

    def append(self, path: str, data: bytes, *, flush: bool = False) -> None:
        with self.lock("append"):
            self.write({path: (self.read_optional(path) or b"") + data})

    def rename(self, targets: Mapping[str, str]) -> None:
        for source, target in targets.items():
            self.check_writable(target)
            folder, name = paths.split(target)
            file = self._find(source)
            if not isinstance(file, _File):
                raise missing(source)
            self._folder(folder, create=True)[name] = file._replace(stamp=next(self._tree.stamps))
            self.remove([source])

    def remove(self, files: Iterable[str]) -> None:
        for folder, name in map(paths.split, files):
            self._folder(folder).pop(name, None)

    def remove_empty(self, folder: str) -> bool:
        if self._find(folder) != {}:
            return False
        self.remove([folder])
        return True

    def lock(self, name: str = "write") -> AbstractContextManager[object]:
        return self._tree.locks.setdefault((self._prefix, name), threading.RLock())

    def local_file(self, path: str) -> None:
        return None
