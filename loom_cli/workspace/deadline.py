"""A time by which slow work gives up, for a caller that others are waiting on."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NEVER = float("inf")
_deadline: ContextVar[float] = ContextVar("loom_deadline", default=_NEVER)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """In this block a lock is waited for, and a cache is brought up to date, only for so long."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_on() -> bool:
    return _deadline.get() < _NEVER


def seconds_left() -> float:
    return _deadline.get() - time.monotonic()
