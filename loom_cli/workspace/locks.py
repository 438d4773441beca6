"""File locks held by the kernel. Waiting has a time limit, and a lock ends with its process."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from loom_cli import limits
from loom_cli.errors import LockTimeoutError
from loom_cli.workspace import deadline

T = TypeVar("T")

#: How long a large change holds a lock before it lets others in.
TURN_SECONDS = 0.2
# How long to let the first waiter go ahead. It may be suspended, and must not block everyone.
_DEFER_SECONDS = 0.2
# Windows locks a range of bytes, and keeps readers out of it too. No log grows this far.
_APPEND_LOCK_OFFSET = 2**31 - 2

if sys.platform == "win32":
    import msvcrt

    def _open(path: str) -> int:
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)

    def _try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _open(path: str) -> int:
        flags = os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        try:
            return os.open(path, os.O_RDWR | flags, 0o666)
        except PermissionError:
            # Another account made the file. Only NFS needs it open for writing.
            return os.open(path, os.O_RDONLY | flags, 0o666)

    def _try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        # Closing is not enough: a child forked meanwhile shares the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)


_held: set[tuple[int, int, str]] = set()


def _holder(path: str) -> tuple[int, int, str]:
    return os.getpid(), threading.get_ident(), path


def is_held(path: str) -> bool:
    """Whether this thread holds the lock at `path`."""
    return _holder(path) in _held


def turns(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Split items into batches that each end after TURN_SECONDS of work. Take the lock anew for each."""
    rest = iter(items)

    def turn(first: T) -> Iterator[T]:
        end = time.monotonic() + TURN_SECONDS
        yield first
        if time.monotonic() < end:
            for item in rest:
                yield item
                if time.monotonic() >= end:
                    break

    return map(turn, rest)


@contextmanager
def file_lock(path: str, gate: str | None = None, line: str | None = None) -> Iterator[None]:
    """Hold the lock at `path`. Each holder opens the file anew, so threads exclude each other too.

    The lock is not granted while someone else holds the lock at `gate`. One gate can so block thousands of
    locks, once their current holders have finished.

    A waiter holds the lock at `line`, and newcomers let that waiter go first. Without this, a process that
    takes the lock repeatedly would starve the others.
    """
    give_up_at = _time_to_give_up()
    descriptor = _acquire(path, give_up_at, line)
    holder = _holder(path)
    try:
        while gate and not is_held(gate) and _is_taken(gate):
            _unlock(descriptor)  # Whoever holds the gate may be waiting for this.
            _release(_acquire(gate, give_up_at))
            _wait(descriptor, path, give_up_at)
        _held.add(holder)
        yield
    finally:
        _held.discard(holder)
        _release(descriptor)


@contextmanager
def append_lock(descriptor: int, path: str) -> Iterator[None]:
    """Keep other appenders out of an open log. The lock is on the log itself, and readers ignore it."""
    os.lseek(descriptor, _APPEND_LOCK_OFFSET, os.SEEK_SET)
    _wait(descriptor, path, _time_to_give_up())
    try:
        yield
    finally:
        os.lseek(descriptor, _APPEND_LOCK_OFFSET, os.SEEK_SET)
        _unlock(descriptor)


def _time_to_give_up() -> float:
    return time.monotonic() + min(limits.LOCK_SECONDS, deadline.seconds_left())


def _release(descriptor: int) -> None:
    with suppress(OSError):
        _unlock(descriptor)
    os.close(descriptor)


def _is_taken(path: str) -> bool:
    if not os.path.exists(path):
        return False
    descriptor = _open(path)
    try:
        return not _try_lock(descriptor)
    finally:
        _release(descriptor)


def _acquire(path: str, give_up_at: float, line: str | None = None) -> int:
    while True:
        descriptor = _open(path)
        try:
            _wait(descriptor, path, give_up_at, line)
            # If the file was deleted while we waited, newcomers lock another one.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _join(line: str | None) -> int | None:
    """Open the waiters' lock file. If that fails, the main lock still works, only less fairly."""
    with suppress(OSError):
        return _open(line) if line else None
    return None


def _wait(descriptor: int, path: str, give_up_at: float, line: str | None = None) -> None:
    # The waiters' file exists only once someone has had to wait.
    if not (line and os.path.exists(line)) and _try_lock(descriptor):
        return
    place = _join(line)
    is_next = place is None
    pause = 0.0005
    defer_until = min(time.monotonic() + _DEFER_SECONDS, give_up_at)
    try:
        # Poll, since neither Unix nor Windows has a lock with a time-out that works in any thread.
        while True:
            now = time.monotonic()
            if not is_next and place is not None:
                is_next = _try_lock(place)
            if (is_next or now >= defer_until) and _try_lock(descriptor):
                return
            if now > give_up_at:
                span = "too long" if deadline.is_on() else f"{limits.LOCK_SECONDS:g} seconds"
                raise LockTimeoutError(
                    f"Another process has held {path} for {span}. Wait for it or stop it, then try again."
                )
            time.sleep(pause)
            pause = min(pause * 1.5, 0.01)
    finally:
        if place is not None:
            _release(place)
