"""Makes the standard streams on Windows behave as they do elsewhere.

Windows calls NUL a terminal, and reports a write to a closed pipe as an invalid argument.
"""

from __future__ import annotations

import io
from typing import Any

from loom_cli.workspace.pipes import writing_to_pipe


class _Redirected(io.FileIO):
    def isatty(self) -> bool:
        return False

    def write(self, data: Any, /) -> int:
        with writing_to_pipe():
            return super().write(data)


def reopened(stream: io.TextIOWrapper) -> io.TextIOWrapper:
    """A stream for the same pipe, file or device. A console has its own class, and is left as it is."""
    if not isinstance(getattr(stream.buffer, "raw", stream.buffer), io.FileIO):
        return stream
    raw = _Redirected(stream.fileno(), "r" if stream.readable() else "w", closefd=False)
    buffer = io.BufferedReader(raw) if stream.readable() else io.BufferedWriter(raw)
    is_prompt = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=is_prompt)
