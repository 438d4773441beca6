"""Tells a store's followers which notes changed, after the change has released all its locks."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class NoteChanges(NamedTuple):
    """The slugs of the notes with a new title or body, and of the notes that are gone."""

    written: list[str]
    removed: list[str]


Follower = Callable[[NoteChanges], None]

_thread = threading.local()


class Feed:
    def __init__(self, followers: Sequence[Follower]) -> None:
        self._followers = followers

    def record(self, *, written: Iterable[str] = (), removed: Iterable[str] = ()) -> None:
        """Record a change made inside `batch()`. For each slug, only the last change counts."""
        is_there = _thread.pending.setdefault(self, {})
        is_there |= dict.fromkeys(removed, False) | dict.fromkeys(written, True)

    def _tell(self, is_there: dict[str, bool]) -> None:
        if not is_there:
            return
        written = [slug for slug, there in is_there.items() if there]
        removed = [slug for slug, there in is_there.items() if not there]
        for follower in self._followers:
            follower(NoteChanges(written, removed))


@contextmanager
def batch() -> Iterator[None]:
    """Collect this thread's changes in all partitions, and tell followers when the outermost batch ends.

    After an exception they are told nothing. Every follower can catch up from the files.
    """
    if getattr(_thread, "pending", None) is not None:
        yield
        return
    _thread.pending = pending = dict[Feed, dict[str, bool]]()
    try:
        yield
    finally:
        _thread.pending = None
    for feed, is_there in pending.items():
        feed._tell(is_there)
