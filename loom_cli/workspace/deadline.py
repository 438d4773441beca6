"""A deadline for slow work, for callers such as hooks that must answer quickly."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NEVER = float("inf")
_deadline: ContextVar[float] = ContextVar("loom_deadline", default=_NEVER)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Inside this block, waiting for locks and refreshing caches give up after `seconds`."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_on() -> bool:
    return _deadline.get() < _NEVER


def seconds_left() -> float:
    return _deadline.get() - time.monotonic()
