"""Bounds what one call puts into a model's context, and says how to get the rest."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from loom_cli.agents.arguments import AtLeast, Json
from loom_cli.results import Skipped

OUTPUT_CHARS = 16_000

Limit = Annotated[int, "The most results to return.", AtLeast(1)]
Offset = Annotated[int, "How many results to pass over.", AtLeast(0)]
TextOffset = Annotated[int, "The character to start at, to go on after a cut.", AtLeast(0)]


class Page:
    """One page of a listing. It ends early if its JSON would be longer than `OUTPUT_CHARS`."""

    def __init__(self, limit: int, offset: int) -> None:
        self._limit = min(limit, 1000)
        self._offset = offset
        #: How many results to ask for, to know whether any follow this page.
        self.needed = offset + self._limit + 1

    def of(
        self, results: Sequence[Any], skipped: Sequence[Skipped], show: Callable[[Any], Json] = vars
    ) -> Json:
        page: list[Json] = []
        size = 0
        for result in results[self._offset : self._offset + self._limit]:
            shown = show(result)
            size += len(json.dumps(shown, ensure_ascii=False))
            if page and size > OUTPUT_CHARS:
                break
            page.append(shown)
        output: Json = {"results": page, "skipped": list(skipped[:5])}
        if len(skipped) > 5:
            output["more_skipped"] = len(skipped) - 5
        return output | _rest(self._offset + len(page), len(results), "results")


def text_page(key: str, whole: str, offset: int) -> Json:
    return {key: whole[offset : offset + OUTPUT_CHARS]} | _rest(offset + OUTPUT_CHARS, len(whole), "text")


def _rest(following: int, total: int, what: str) -> Json:
    if following >= total:
        return {}
    return {
        "next_offset": following,
        "more": f"Cut short. For more {what}, call again with offset={following}.",
    }
