"""Progress on stderr, shown at a terminal once a command has taken a while."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loom_cli.cli.render.terminal import ProgressBar

AFTER_SECONDS = 0.6


class Progress:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._lock = threading.RLock()
        self._bar: ProgressBar | None = None
        self._timer: threading.Timer | None = None

    def callback(self) -> Callable[[str, int, int], None] | None:
        """The library's `on_progress`, or None if there is no terminal to show it on."""
        return self._show if sys.stderr.isatty() else None

    def expect_wait(self, label: str) -> None:
        """Show a bar without a total if the work takes long and reports no progress of its own."""

        def show_unless_shown() -> None:
            with self._lock:
                if self._timer and self._bar is None:
                    self._show(label, 0, None)

        if sys.stderr.isatty():
            self._timer = threading.Timer(AFTER_SECONDS, show_unless_shown)
            self._timer.start()

    def _show(self, label: str, done: int, total: int | None) -> None:
        with self._lock:
            if self._bar is None and done != total and time.monotonic() - self._started > AFTER_SECONDS:
                from loom_cli.cli.render.terminal import ProgressBar

                self._bar = ProgressBar()
            if self._bar:
                self._bar.show(label, done, total)

    def stop(self) -> None:
        """Clear the bar, before anything else is printed."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._bar:
                self._bar.stop()
            self._bar = self._timer = None
            self._started = time.monotonic()
