"""Embeddings from any endpoint that speaks OpenAI's API, fitted to limits that only its refusals tell."""

from __future__ import annotations

import math

from loom_cli.embedding.endpoint import Endpoint, RequestError
from loom_cli.workspace import deadline

Vector = list[float]

# Small enough for a local server to answer in time.
_BATCH = 128
# A failure that may have been chance does not make later batches smaller than this.
_SMALL_BATCH = 16
# OpenAI takes 8,192 tokens in an input, and a character can be up to four of them. Passages are shorter.
_MOST_CHARS = 2000
# Any server that works takes this. A text that is no longer is not refused for its length.
_PROBE = "This plain sentence is sent to find out whether the server can embed any text at all just now."


class OpenAIEmbedder:
    def __init__(self, model: str, *, timeout: float = 60.0, retries: int = 2) -> None:
        self._endpoint = Endpoint(model, timeout, retries)
        self._batch = _BATCH
        # Two servers may give one name to different models.
        self.name = f"openai:{model}@{self._endpoint.place}"

    def embed(self, texts: list[str]) -> list[Vector]:
        """A text that the server refuses even in pieces, while it takes others, gets a vector of NaN."""
        # The API refuses an empty input.
        return self._in_batches([text[:_MOST_CHARS] or " " for text in texts], is_part=False)[0]

    def _in_batches(self, texts: list[str], *, is_part: bool) -> tuple[list[Vector], bool]:
        """The vectors, and whether a single text was refused on the way."""
        vectors: list[Vector] = []
        text_at_fault = False
        while batch := texts[len(vectors) : len(vectors) + self._batch]:
            try:
                vectors += self._endpoint.vectors(batch, retry_suspect=not is_part)
            except RequestError as error:
                if not error.is_suspect or deadline.seconds_left() <= 0:
                    raise
                if not is_part:
                    self._probe()
                found, refused = self._halved(batch, error) if batch[1:] else ([self._pieced(batch[0])], True)
                vectors += found
                text_at_fault |= refused
        return vectors, text_at_fault

    def _halved(self, batch: list[str], error: RequestError) -> tuple[list[Vector], bool]:
        half = (len(batch) + 1) // 2
        first, in_first = self._in_batches(batch[:half], is_part=True)
        second, in_second = self._in_batches(batch[half:], is_part=True)
        if not (in_first or in_second):
            self._batch = min(self._batch, max(half, _SMALL_BATCH) if error.is_passing else half)
        return first + second, in_first or in_second

    def _pieced(self, text: str) -> Vector:
        """The vector of a refused text: the mean of its halves', so that its end still counts."""
        if len(text) <= len(_PROBE):
            return [math.nan] * len(self._probe())
        middle = len(text) // 2
        space = text.find(" ", middle, middle + 20)
        cut = space if space > 0 else middle
        halves = []
        for piece in (text[:cut], text[cut:]):
            [vector], _ = self._in_batches([piece], is_part=True)
            if None in vector or math.isnan(vector[0]):  # JSON has null for NaN.
                return vector
            halves.append(vector)
        return [(one + other) / 2 for one, other in zip(*halves, strict=True)]

    def _probe(self) -> Vector:
        """Raises if the fault is the server's or the key's: Gemini answers 400 to a bad key too."""
        return self._endpoint.vectors([_PROBE], retry_suspect=False)[0]
