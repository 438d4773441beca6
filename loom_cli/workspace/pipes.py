"""Tells when the reader of a pipe has left."""

from __future__ import annotations

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def is_closed_pipe(error: BaseException) -> bool:
    """Whether a write failed for that reason. Windows reports it as an invalid argument."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return True
    return isinstance(error, BrokenPipeError | ConnectionResetError)


@contextmanager
def writing_to_pipe() -> Iterator[None]:
    """Raise BrokenPipeError for it on every system."""
    try:
        yield
    except OSError as error:
        if is_closed_pipe(error):
            raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
        raise
