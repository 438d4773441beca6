"""Sizes an embedder's batches to meet a deadline, from the speed of the last batch."""

from __future__ import annotations

import time
from collections.abc import Iterator

BATCH = 128

_FIRST_BATCH = 4


class TooLateError(Exception):
    """The remaining texts cannot be embedded before the deadline."""


class Pace:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._seconds_each = 0.0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def batch_size(self) -> int:
        """How many texts to send next: half of what would fit, since they differ in length."""
        if not self._seconds_each:
            return _FIRST_BATCH
        return int(min(max(self.seconds_left / self._seconds_each / 2, 1), BATCH))

    def batches(self, texts: list[str]) -> Iterator[list[str]]:
        """Yield batches, or raise TooLateError. A batch is timed until the caller asks for the next."""
        while texts:
            if self._seconds_each * len(texts) >= self.seconds_left:
                raise TooLateError
            started, batch_size = time.monotonic(), self.batch_size
            batch, texts = texts[:batch_size], texts[batch_size:]
            yield batch
            self._seconds_each = max(time.monotonic() - started, 1e-6) / len(batch)
