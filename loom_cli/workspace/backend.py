"""The few storage operations that everything else is built on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from loom_cli import limits
from loom_cli.errors import ConflictError, LoomError, NotFoundError
from loom_cli.hints import Command, hint
from loom_cli.results import Skipped
from loom_cli.workspace import paths

Kind = Literal["file", "folder", "link", "other"]

# A stamp is a number that changes whenever its file does. This one means that the file is missing, or so new
# that another edit could leave its stamp the same.
UNSETTLED = 0


class Status(NamedTuple):
    kind: Kind
    size: int
    modified: float


class Backend(ABC):
    """One partition's files. Paths are relative, use `/`, and never pass through a link.

    Methods raise only LoomError. Callers hold `lock()` around every change but `append`.
    """

    #: The folder on disk, or None in memory.
    root: str | None

    @abstractmethod
    def partition(self, folder: str) -> Backend:
        """The backend whose root is `folder`, which need not exist yet."""

    @abstractmethod
    def resolve(self, path: str) -> str:
        """`path` with its links followed. Raises PathAccessError if that leaves the root."""

    @abstractmethod
    def status(self, path: str) -> Status | None:
        """What is at `path`, or None."""

    @abstractmethod
    def entries(self, folder: str) -> dict[str, Kind]:
        """The names in a folder, in no order. A missing folder has none."""

    @abstractmethod
    def stamps(self, folder: str, names: Sequence[str]) -> list[int]:
        """For each name a number that changes whenever the file does, or UNSETTLED."""

    @abstractmethod
    def folder_stamp(self, folder: str) -> int:
        """A number that changes whenever the folder's list of names does, or UNSETTLED."""

    @abstractmethod
    def read(self, path: str, limit: int = limits.FILE_BYTES) -> bytes:
        """The content of a regular file of at most `limit` bytes."""

    @abstractmethod
    def write(self, files: Mapping[str, bytes], *, mode_of: str | None = None) -> None:
        """Replace or create each file atomically and durably, in order.

        None is published until all are staged. New files get the permissions of `mode_of`.
        """

    @abstractmethod
    def append(self, path: str, data: bytes, *, flush: bool = False) -> None:
        """Add to the end of a log below `.loom/local`. Parallel appends do not overwrite each other."""

    @abstractmethod
    def rename(self, targets: Mapping[str, str]) -> None:
        """Move each file to its target, atomically and durably."""

    @abstractmethod
    def remove(self, files: Iterable[str]) -> None:
        """Delete files or links durably. Missing ones are ignored."""

    @abstractmethod
    def remove_empty(self, folder: str) -> bool:
        """Delete a folder if it holds nothing, and say whether it was deleted."""

    @abstractmethod
    def lock(self, name: str = "write") -> AbstractContextManager[object]:
        """Exclude other threads and processes. A thread may take a lock it already holds."""

    @abstractmethod
    def local_file(self, path: str) -> str | None:
        """The path on disk for the cache at `path`, or None if it cannot be kept on disk."""

    def kind(self, path: str) -> Kind | None:
        status = self.status(path)
        return status.kind if status else None

    def read_optional(self, path: str, limit: int = limits.FILE_BYTES) -> bytes | None:
        """Like `read`, but None for a missing file."""
        try:
            return self.read(path, limit)
        except NotFoundError:
            return None

    def read_each(self, folder: str, names: Iterable[str]) -> Iterator[tuple[str, bytes | LoomError]]:
        """The content of many files of one folder, or the error that reading one gave."""
        for name in names:
            try:
                yield name, self.read(paths.join(folder, name))
            except LoomError as error:
                yield name, error

    def walk(
        self, folder: str, enter: Callable[[str], bool], skipped: list[Skipped]
    ) -> Iterator[tuple[str, dict[str, Kind]]]:
        """Each folder with its entries, going into those that `enter` accepts."""
        waiting = [folder]
        while waiting:
            current = waiting.pop()
            try:
                entries = self.entries(current)
            except LoomError as error:
                skipped.append(Skipped(current or ".", str(error)))
                continue
            yield current, entries
            below = (paths.join(current, name) for name, kind in entries.items() if kind == "folder")
            waiting += sorted(filter(enter, below), reverse=True)

    def check_writable(self, path: str) -> None:
        """Refuse a path that is not a regular file, or that has a file where it needs a folder."""
        kind = self.kind(path)
        if kind == "link":
            raise link_refused(path)
        if kind not in (None, "file"):
            raise ConflictError(f"'{path}' exists and is not a regular file. Choose another path.")
        while kind is None and path:
            path = paths.split(path)[0]
            kind = self.kind(path)
            if kind not in (None, "folder"):
                raise ConflictError(f"'{path}' is a file, so nothing can go in it. Choose another path.")


def link_refused(path: str) -> LoomError:
    return paths.refuse(path, "it is a symbolic link", "Replace the link with a real file or folder.")


def missing(path: str) -> NotFoundError:
    return NotFoundError(
        f"There is no file '{path}'." + hint(" See what exists with {}.", Command("files ls"))
    )
