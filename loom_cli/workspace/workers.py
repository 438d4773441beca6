"""Spreads one long job over the CPU cores.

`multiprocessing` would fork a caller's threads or run its main module again, and its workers outlive
a parent that is killed. These are plain interpreters, which end when their pipe does.
"""

from __future__ import annotations

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import IO, TypeVar

T = TypeVar("T")

# A single process stores the results, and cannot keep up with more workers than this.
_MOST_WORKERS = 4
_ITEMS_AT_A_TIME = 16
_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from loom_cli.workspace.workers import serve; serve()"
)


def mapped(function: Callable[[str], T], items: Sequence[str]) -> Generator[T, None, None]:
    """Like `map`, for a function that can be pickled. This process redoes any work that a worker fails."""
    chunks = [items[at : at + _ITEMS_AT_A_TIME] for at in range(0, len(items), _ITEMS_AT_A_TIME)]
    count = _worker_count()
    with ExitStack() as stack:
        workers = [_start(stack) for _ in range(count)]
        outputs = {
            number: worker.stdout
            for number, worker in enumerate(workers)
            if worker and worker.stdin and _send(worker.stdin, (function, chunks[number::count]))
        }
        for number, chunk in enumerate(chunks):
            results = None
            if output := outputs.get(number % max(count, 1)):
                try:
                    results = pickle.load(output)
                except (EOFError, pickle.UnpicklingError):
                    del outputs[number % count]
            yield from map(function, chunk) if results is None else results


def _worker_count() -> int:
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    # In a program that embeds Python, the executable is that program.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    return min(cores, _MOST_WORKERS) if cores > 1 and is_python else 0


def _start(stack: ExitStack) -> subprocess.Popen[bytes] | None:
    command = [sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-c", _START]
    try:
        worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except OSError:
        return None
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return worker


def _send(stream: IO[bytes], job: object) -> bool:
    with suppress(OSError), stream:
        stream.write(pickle.dumps(sys.path) + pickle.dumps(job))
        stream.flush()
        return True
    return False


def serve() -> None:
    gc.set_threshold(100_000, 50, 100)
    function, chunks = pickle.load(sys.stdin.buffer)
    for chunk in chunks:
        sys.stdout.buffer.write(pickle.dumps(list(map(function, chunk))))
        sys.stdout.buffer.flush()
