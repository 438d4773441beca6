"""Embeddings from any endpoint that speaks OpenAI's API.

Servers do not publish their size limits, so a batch or text that is refused is split and sent again.
"""

from __future__ import annotations

import math

from loom_cli.embedding.endpoint import Endpoint, RequestError
from loom_cli.workspace import deadline

Vector = list[float]

# Small enough for a local server to answer in time.
_BATCH = 128
# After a failure that may be temporary, the batch size does not shrink below this.
_SMALL_BATCH = 16
# OpenAI takes 8,192 tokens in an input, and a character can be up to four of them. Passages are shorter.
_MOST_CHARS = 2000
# Any working server accepts this text. So if a text this short is refused, its length is not the cause.
_PROBE = "This plain sentence is sent to find out whether the server can embed any text at all just now."


class OpenAIEmbedder:
    def __init__(self, model: str, *, timeout: float = 60.0, retries: int = 2) -> None:
        self._endpoint = Endpoint(model, timeout, retries)
        self._batch = _BATCH
        # Two servers may give one name to different models.
        self.name = f"openai:{model}@{self._endpoint.identity}"

    def embed(self, texts: list[str]) -> list[Vector]:
        """A text that the server refuses even in pieces, while it takes others, gets a vector of NaN."""
        # The API refuses an empty input.
        return self._in_batches([text[:_MOST_CHARS] or " " for text in texts], is_part=False)[0]

    def _in_batches(self, texts: list[str], *, is_part: bool) -> tuple[list[Vector], bool]:
        """The vectors, and whether any text was refused alone. `is_part`: these come from a refused batch."""
        vectors: list[Vector] = []
        text_at_fault = False
        while batch := texts[len(vectors) : len(vectors) + self._batch]:
            try:
                vectors += self._endpoint.vectors(batch, retry_bad_input=not is_part)
            except RequestError as error:
                if not error.may_be_input or deadline.seconds_left() <= 0:
                    raise
                if not is_part:
                    self._probe()
                if len(batch) > 1:
                    found, refused = self._split_batch(batch, error)
                else:
                    found, refused = [self._split_text(batch[0])], True
                vectors += found
                text_at_fault |= refused
        return vectors, text_at_fault

    def _split_batch(self, batch: list[str], error: RequestError) -> tuple[list[Vector], bool]:
        half = (len(batch) + 1) // 2
        first, in_first = self._in_batches(batch[:half], is_part=True)
        second, in_second = self._in_batches(batch[half:], is_part=True)
        if not (in_first or in_second):
            # No single text is at fault, so the batch was too large. Send smaller ones from now on.
            self._batch = min(self._batch, max(half, _SMALL_BATCH) if error.is_temporary else half)
        return first + second, in_first or in_second

    def _split_text(self, text: str) -> Vector:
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
        return self._endpoint.vectors([_PROBE], retry_bad_input=False)[0]
