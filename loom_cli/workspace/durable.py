"""The system calls that make a change durable, on each operating system."""

from __future__ import annotations

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TypeVar

from loom_cli.workspace import locks

if sys.platform == "darwin":
    import fcntl

T = TypeVar("T")

BINARY: int = getattr(os, "O_BINARY", 0)
NO_FOLLOW: int = getattr(os, "O_NOFOLLOW", 0)
# Opening a named pipe would otherwise wait for its other end.
NO_WAIT: int = getattr(os, "O_NONBLOCK", 0)
_FLUSHES_AT_ONCE = 16
# On Windows, O_APPEND is a seek and then a write, so two writers can overwrite each other.
_APPEND_IS_ATOMIC = sys.platform != "win32"


def sync(descriptor: int) -> None:
    """Flush a file to the storage medium."""
    if sys.platform == "darwin":
        # fsync on macOS stops at the drive's cache. Some file systems offer nothing more.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_files(files: list[str]) -> None:
    """Flush files that another program wrote. Parallel flushes take about as long as one."""
    if len(files) < _FLUSHES_AT_ONCE:
        for path in files:
            _sync_file(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(_sync_file, files))


def _sync_file(path: str) -> None:
    # Windows needs it open for writing.
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: str) -> None:
    """Flush a folder's list of names. Windows cannot open a folder for this."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def make_folders(folder: str) -> None:
    """Create a folder and its parents, and flush them so that they survive a power cut."""
    if not os.path.isdir(folder):
        parent = os.path.dirname(folder)
        make_folders(parent)
        with suppress(FileExistsError):
            os.mkdir(folder)
        sync_folder(parent)


def write_all(descriptor: int, data: bytes) -> None:
    """Write every byte. A single `os.write` may write only some."""
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def stage(folder: str, data: bytes, like: os.stat_result | None = None) -> str:
    """Write a uniquely named, flushed file in `folder`, with the mode and owner of `like`."""
    path = os.path.join(folder, f".loom-{os.urandom(8).hex()}.tmp")
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600 if like else 0o666)
    try:
        try:
            if like and sys.platform != "win32":
                # Only root may give a file away, and FAT has no modes at all.
                with suppress(OSError):
                    os.fchown(descriptor, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
                with suppress(PermissionError):
                    os.fchmod(descriptor, stat.S_IMODE(like.st_mode))
            write_all(descriptor, data)
            sync(descriptor)
        finally:
            os.close(descriptor)
    except BaseException:
        discard(path)
        raise
    return path


def is_staged(name: str) -> bool:
    return name.startswith(".loom-") and name.endswith(".tmp")


def discard(path: str) -> None:
    """Remove a disposable file if that is possible."""
    with suppress(OSError):
        os.unlink(path)


def _when_free(call: Callable[[], T]) -> T:
    """On Windows, repeat a refused call for two seconds.

    Windows refuses to rename or delete a file while a reader or a virus scanner has it open, and to open one
    while it is being renamed.
    """
    if sys.platform == "win32":
        for _ in range(200):
            with suppress(PermissionError):
                return call()
            time.sleep(0.01)
    return call()


def open_to_read(path: str, flags: int) -> int:
    """Open a file that another process may be replacing."""
    return _when_free(lambda: os.open(path, flags))


def remove(path: str) -> None:
    """Delete a file that another process may be reading."""
    _when_free(lambda: os.unlink(path))


def replace(source: str, target: str) -> None:
    """Rename over `target` atomically."""
    _when_free(lambda: os.replace(source, target))


def move(source: str, target: str) -> None:
    """Like `replace`, also into a new folder or onto another mount. The caller flushes the folders."""
    folder = os.path.dirname(target)
    make_folders(folder)
    try:
        replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with open(source, "rb") as file:
            neighbour = stage(folder, file.read(), os.stat(source))
        try:
            replace(neighbour, target)
        finally:
            discard(neighbour)
        sync_folder(folder)
        remove(source)


def append(path: str, data: bytes, *, flush: bool) -> None:
    """Add to the end of a file, creating it if needed. Other threads and processes may append too."""
    folder = os.path.dirname(path)
    make_folders(folder)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | BINARY | NO_FOLLOW | NO_WAIT, 0o666)
    try:
        with nullcontext() if _APPEND_IS_ATOMIC else locks.append_lock(descriptor, path):
            write_all(descriptor, data)
        if flush:
            sync(descriptor)
            sync_folder(folder)
    finally:
        os.close(descriptor)
