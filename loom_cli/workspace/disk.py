"""The backend for a folder on disk."""

from __future__ import annotations

import errno
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import BinaryIO

from loom_cli import limits
from loom_cli.errors import (
    InvalidInputError,
    LimitError,
    LoomError,
    NotFoundError,
    PathAccessError,
    StorageError,
)
from loom_cli.hints import Command, hint
from loom_cli.workspace import dot_loom, durable, locks, paths
from loom_cli.workspace.backend import UNSETTLED, Backend, Kind, Status, link_refused, missing

#: What an export writes to, or an import reads from.
PathOrStream = str | os.PathLike[str] | BinaryIO

_READ = os.O_RDONLY | durable.BINARY | durable.NO_FOLLOW | durable.NO_WAIT
_SMALL_FILE = 64 * 1024
_STAMPS_AT_ONCE = 500
_IN_A_SANDBOX = "In a sandbox, ask for write access to the notebook, or to run this command outside it."
_ADVICE = {
    errno.ENOSPC: "Free some space and try again.",
    errno.EDQUOT: "Free some space and try again.",
    errno.EMFILE: "Raise the limit on open files with `ulimit -n`.",
    # Sandboxes refuse with any of these three. A note that an agent wrote in a copy would reach nobody.
    errno.EROFS: f"Make the disk writable. {_IN_A_SANDBOX}",
    errno.EACCES: f"Check the permissions of the file and its folder. {_IN_A_SANDBOX}",
    errno.EPERM: f"Check the permissions of the file and its folder. {_IN_A_SANDBOX}",
}


def translate(error: OSError, action: str, path: str) -> LoomError:
    """An operating system's error in loom's terms."""
    if isinstance(error, LoomError):
        return error
    if error.errno == errno.ENAMETOOLONG:
        return LimitError(f"The path '{path[:80]}...' is too long for this file system. Shorten it.")
    advice = _ADVICE.get(error.errno or 0, "Check the disk and try again.")
    return StorageError(f"Cannot {action} '{path or '.'}': {error.strerror or error}. {advice}")


@contextmanager
def failing_as(action: str, path: str) -> Iterator[None]:
    """Translate the block's operating system errors."""
    try:
        yield
    except OSError as error:
        raise translate(error, action, path) from error.__cause__


def _kind(status: os.stat_result) -> Kind:
    # A Windows junction acts as a link, but only its reparse tag shows that.
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == 0xA0000003:
        return "link"
    if stat.S_ISREG(status.st_mode):
        return "file"
    return "folder" if stat.S_ISDIR(status.st_mode) else "other"


# What a stamp is made of. Unlike mtime, ctime cannot be set back. On Windows it is the creation time, so
# mtime is used there.
_facts = attrgetter(
    "st_mtime_ns" if sys.platform == "win32" else "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino"
)


def _stamps(facts: list[tuple[int, ...]], now: int) -> list[int]:
    """Hash each file's facts. A file changed within the last clock tick is UNSETTLED.

    A second edit in the same tick would leave the same times.
    """
    stamps = list(map(hash, facts))
    # The coarsest file systems tick every two seconds. A time without a fraction suggests such a disk.
    coarse = now - 3_000_000_000
    if max(facts)[0] > coarse:
        for position, (changed, *_) in enumerate(facts):
            if changed > now - 50_000_000 or (changed > coarse and not changed % 10_000_000):
                stamps[position] = UNSETTLED
    return stamps


class DiskBackend(Backend):
    """Files below a folder. Temporary files wait in `.loom/local`, which git ignores."""

    root: str

    def __init__(self, notebook_root: str, prefix: str = "") -> None:
        self.notebook_root = os.path.realpath(notebook_root)
        self._prefix = prefix
        self.root = os.path.normpath(os.path.join(self.notebook_root, prefix))

    def partition(self, folder: str) -> DiskBackend:
        return DiskBackend(self.notebook_root, paths.join(self._prefix, folder))

    def _locate(self, path: str, *, may_be_link: bool = False) -> str:
        """The absolute path on disk. Refuses a path that leaves the root or passes through a link."""
        segments = [segment for segment in f"{self._prefix}/{path}".split("/") if segment]
        if ".." in segments or "\0" in path or (sys.platform == "win32" and ("\\" in path or ":" in path)):
            raise paths.refuse(path, "it leaves the notebook")
        place = self.notebook_root
        for depth, segment in enumerate(segments, 1):
            place += os.sep + segment
            if may_be_link and path and depth == len(segments):
                break
            try:
                is_link = _kind(os.lstat(place)) == "link"
            except OSError as error:
                if error.errno == errno.ENAMETOOLONG:  # Every path below is too long as well.
                    return os.sep.join([place, *segments[depth:]])
                continue
            if is_link:
                raise link_refused("/".join(segments[:depth]))
        return place

    def _cannot_exist(self, path: str) -> bool:
        """Whether Windows takes this for a drive, a stream or a device, as it does the title "Con"."""
        if sys.platform != "win32":
            return False
        else:  # noqa: RET505 - mypy needs the `else` to see a platform check.
            return ":" in path or os.path.abspath(os.path.join(self.root, path)).startswith("\\\\.\\")

    def resolve(self, path: str) -> str:
        if self._cannot_exist(path):
            return path
        root = self._locate("")
        place = os.path.join(root, path)
        try:
            real = os.path.realpath(place, strict=True)
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise paths.refuse(path, "its links form a loop", "Remove the link.") from None
            real = os.path.realpath(place)
        if real != root and not real.startswith(root.rstrip(os.sep) + os.sep):
            raise paths.refuse(path, "a link in it leads outside the notebook")
        inside = real[len(root) :].replace(os.sep, "/").lstrip("/")
        # Windows also changes each name to its stored case. Callers choose a spelling with `as_stored`.
        return path if sys.platform == "win32" and inside.lower() == path.lower() else inside

    def status(self, path: str) -> Status | None:
        if self._cannot_exist(path):
            return None
        try:
            status = os.lstat(self._locate(path, may_be_link=True))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):
                return None
            raise translate(error, "look at", path) from None
        return Status(_kind(status), status.st_size, status.st_mtime)

    def entries(self, folder: str) -> dict[str, Kind]:
        found: dict[str, Kind] = {}
        with (
            failing_as("list", folder),
            suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(self._locate(folder)) as listing,
        ):
            for entry in listing:
                if entry.is_file(follow_symlinks=False):
                    found[entry.name] = "file"
                else:
                    with suppress(FileNotFoundError):
                        found[entry.name] = _kind(entry.stat(follow_symlinks=False))
        return found

    @contextmanager
    def _opened(self, folder: str) -> Iterator[tuple[int | None, str]]:
        """A descriptor of the folder, which saves path look-ups, or else its path as a prefix for names."""
        place = self._locate(folder)
        descriptor = None
        if os.stat in os.supports_dir_fd:
            with suppress(OSError):
                descriptor = os.open(place, _READ)
        try:
            yield descriptor, place + os.sep if descriptor is None else ""
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def stamps(self, folder: str, names: Sequence[str]) -> list[int]:
        now = time.time_ns()

        def of_batch(batch: Sequence[str]) -> list[int]:
            try:
                # This is most of a search in a large notebook, so no Python code runs for each file.
                return _stamps(list(map(_facts, map(lstat, batch))), now)
            except OSError:
                return [UNSETTLED] if len(batch) == 1 else [of_batch([name])[0] for name in batch]

        with self._opened(folder) as (descriptor, prefix):
            lstat = partial(os.lstat, dir_fd=descriptor)
            names = [prefix + name for name in names] if prefix else names
            batches = (names[at : at + _STAMPS_AT_ONCE] for at in range(0, len(names), _STAMPS_AT_ONCE))
            return list(chain.from_iterable(map(of_batch, batches)))

    def folder_stamp(self, folder: str) -> int:
        # Windows leaves a folder's time alone on FAT, and updates it late on NTFS.
        return UNSETTLED if sys.platform == "win32" else self.stamps(folder, ["."])[0]

    def read(self, path: str, limit: int = limits.FILE_BYTES) -> bytes:
        place = self._locate(path)
        try:
            status = os.stat(place)
            if not stat.S_ISREG(status.st_mode):
                what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
                raise InvalidInputError(f"'{path or '.'}' is {what}. Name a regular file.")
            limits.check_size(f"'{path}'", status.st_size, limit)
            descriptor = durable.open_to_read(place, _READ)
            try:
                return b"".join(iter(partial(os.read, descriptor, status.st_size + 4096), b""))
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError):
            raise missing(path) from None
        except OSError as error:
            raise translate(error, "read", path) from None

    def read_each(self, folder: str, names: Iterable[str]) -> Iterator[tuple[str, bytes | LoomError]]:
        # A small file takes three system calls. Anything unusual goes through `read`.
        with self._opened(folder) as (descriptor, prefix):
            for name in names:
                try:
                    file = os.open(prefix + name, _READ, dir_fd=descriptor)
                    try:
                        data = os.read(file, _SMALL_FILE)
                    finally:
                        os.close(file)
                except OSError:
                    data = b""
                if 0 < len(data) < _SMALL_FILE:
                    yield name, data
                else:
                    yield from super().read_each(folder, [name])

    def write(self, files: Mapping[str, bytes], *, mode_of: str | None = None) -> None:
        staged: dict[str, str] = {}
        try:
            for path, data in files.items():
                self.check_writable(path)
                with failing_as("write", path):
                    folder = self._locate(dot_loom.STAGED)
                    durable.make_folders(folder)
                    staged[path] = durable.stage(folder, data, self._first_status(path, mode_of))
            for path, temporary in staged.items():
                with failing_as("write", path):
                    place = self._locate(path)
                    durable.move(temporary, place)
                    durable.sync_folder(os.path.dirname(place))
        except BaseException:
            for temporary in staged.values():
                durable.discard(temporary)
            raise

    def _first_status(self, *candidates: str | None) -> os.stat_result | None:
        """The status of the first of these files that exists. A new file copies its mode and owner."""
        for path in filter(None, candidates):
            with suppress(FileNotFoundError):
                return os.stat(self._locate(path))
        return None

    def append(self, path: str, data: bytes, *, flush: bool = False) -> None:
        with failing_as("write", path):
            durable.append(self._locate(path), data, flush=flush)

    def rename(self, targets: Mapping[str, str]) -> None:
        changed: dict[str, str] = {}
        for source, target in targets.items():
            self.check_writable(target)
            with failing_as("move", source):
                old, new = self._locate(source), self._locate(target)
                durable.move(old, new)
            changed |= dict.fromkeys(map(os.path.dirname, (new, old)), source)
        _sync_folders("move", changed)

    def adopt(self, sources: Mapping[str, str]) -> None:
        """Rename flushed files from elsewhere on the disk to these paths."""
        changed = {}
        for path, source in sources.items():
            self.check_writable(path)
            with failing_as("write", path):
                place = self._locate(path)
                durable.move(source, place)
            changed[os.path.dirname(place)] = path
        _sync_folders("write", changed)

    def remove(self, files: Iterable[str]) -> None:
        changed = {}
        for path in files:
            with failing_as("delete", path), suppress(FileNotFoundError):
                place = self._locate(path, may_be_link=True)
                durable.remove(place)
                changed[os.path.dirname(place)] = path
        _sync_folders("delete", changed)

    def remove_empty(self, folder: str) -> bool:
        try:
            os.rmdir(self._locate(folder))
        except OSError:
            return False
        return True

    def _prepare_local(self) -> None:
        ignore = self._locate(dot_loom.GITIGNORE)
        # A crash or a full disk can leave the file empty.
        if not os.path.isfile(ignore) or not os.path.getsize(ignore):
            durable.append(ignore, b"*\n", flush=True)

    @contextmanager
    def lock(self, name: str = "write") -> Iterator[None]:
        place = self._locate(dot_loom.named(dot_loom.LOCK, name))
        if locks.is_held(place):
            yield
            return
        with failing_as("write to", self.root):
            self._prepare_local()
            gate = None
            if self._prefix:
                gate = DiskBackend(self.notebook_root)._locate(dot_loom.named(dot_loom.LOCK, f"{name}-users"))
            with locks.file_lock(place, gate, place.removesuffix(".lock") + "-line.lock"):
                if name == "write":
                    # Only the lock's holder stages files, so these are from a process that died.
                    for leftover in self.entries(dot_loom.STAGED):
                        durable.discard(self._locate(f"{dot_loom.STAGED}/{leftover}", may_be_link=True))
                yield

    @contextmanager
    def lock_everywhere(self, name: str) -> Iterator[None]:
        """Hold the lock `name` in the root and in every user's partition.

        It closes the users' gate and then waits for each current holder, so it keeps only two files open
        however many users there are.
        """
        with self.lock(name), self.lock(f"{name}-users"):
            for user, kind in self.entries(paths.USERS).items():
                partition = self.partition(f"{paths.USERS}/{user}")
                with suppress(PathAccessError):
                    if kind == "folder" and partition.kind(dot_loom.named(dot_loom.LOCK, name)):
                        with partition.lock(name):
                            pass
            yield

    def local_file(self, path: str) -> str | None:
        try:
            # Looking at a user who has stored nothing should not create their partition.
            if not os.path.isdir(self._locate("")):
                return None
            with suppress(PermissionError):
                self._prepare_local()
            self.check_writable(path)
            return self._locate(path)
        except (OSError, LoomError):
            return None


def open_folder(root: str, *, create: bool) -> DiskBackend:
    """The backend for a notebook's folder, which must exist unless it is to be created."""
    if not root or "\0" in root:
        raise InvalidInputError("The notebook's folder is named by an empty or unusable path. Name a folder.")
    if os.path.exists(root) and not os.path.isdir(root):
        raise InvalidInputError(
            f"'{root}' is a file. Name a folder" + hint(", or make a notebook with {}", Command("init")) + "."
        )
    if not os.path.isdir(root) and not create:
        raise NotFoundError(
            f"There is no folder '{root}'. Check the path"
            + hint(", or make it with {}", Command("init"))
            + "."
        )
    with failing_as("open", root):
        return DiskBackend(root)


def _sync_folders(action: str, changed: Mapping[str, str]) -> None:
    """Flush the folders in `changed`, which maps each to the path to name in an error."""
    for folder, path in changed.items():
        with failing_as(action, path):
            durable.sync_folder(folder)
