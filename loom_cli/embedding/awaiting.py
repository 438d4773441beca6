"""Lets a caller's embedder be asynchronous, though the library that calls it is not."""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_callers_loop: ContextVar[AbstractEventLoop | None] = ContextVar("loom_loop", default=None)


class Awaited:
    """Wraps an embedder, and waits for the result when one of its methods returns an awaitable."""

    def __init__(self, embedder: Any) -> None:
        self._embedder = embedder

    @property
    def name(self) -> Any:
        kind = type(self._embedder)
        return getattr(self._embedder, "name", f"{kind.__module__}.{kind.__qualname__}")

    def embed(self, texts: list[str]) -> Any:
        return _result(self._embedder.embed(texts))

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._embedder, name)
        return (lambda text: _result(found(text))) if name == "embed_query" and found else found


@contextmanager
def on_this_loop() -> Iterator[None]:
    """Have worker threads send coroutines to the running loop, which their clients may be bound to."""
    import asyncio

    token = _callers_loop.set(asyncio.get_running_loop())
    try:
        yield
    finally:
        _callers_loop.reset(token)


def _result(value: object) -> Any:
    if not isinstance(value, Awaitable):
        return value
    import asyncio

    async def wait() -> object:
        return await value

    loop = _callers_loop.get() or _own_loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(wait(), loop).result()


@cache
def _own_loop(_process: int) -> AbstractEventLoop:
    """A background event loop, since the caller's loop may be blocked waiting for this call.

    All calls share it, so that a client's connections stay usable. `_process` gives a fork its own loop.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="loom-embedder", daemon=True).start()
    return loop
