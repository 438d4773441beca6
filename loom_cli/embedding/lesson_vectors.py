"""Compares a query with lessons by meaning. A lesson's vector is the weighted mean of its query vectors."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from loom_cli.embedding.packing import pack, packed_width, weighted_mean
from loom_cli.embedding.similarity import Similarities
from loom_cli.embedding.vectors import NoteVectors, Vectors, text_hash
from loom_cli.workspace import deadline
from loom_cli.workspace.cache import from_blob, to_blob

#: The key of a lesson's note, and the version of the note that the lesson is about.
LessonKey = tuple[str, str]
#: Returns the queries of the named lessons, each with its weight.
QueryLoader = Callable[[Iterable[LessonKey]], Mapping[LessonKey, Mapping[str, float]]]

# A search embeds new queries for this long, and leaves the rest to the next search.
CATCH_UP_SECONDS = 1.0

_LESSONS_AT_ONCE = 10
_QUERY_CHARS = 2000


class LessonVectors:
    def __init__(self, vectors: Vectors, model: str, embed_queries: Callable[[list[str]], Any]) -> None:
        self._vectors = vectors
        self._model = model
        self._embed_queries = embed_queries

    def compare(
        self, query: Any, digests: Mapping[LessonKey, str], load: QueryLoader, seconds: float | None = None
    ) -> dict[LessonKey, float]:
        """The cosine of a query's vector with each lesson. Lessons that have changed are embedded first."""
        width = packed_width(query)
        current = {to_blob("\0".join(name)): digest for name, digest in digests.items()}

        def scan() -> Similarities:
            return self._vectors.scan(self._model, width, lambda rows: Similarities(query, rows, current, 0))

        if not current:
            return {}
        similar = scan()
        if lacking := similar.lacking(current):
            usual = min(CATCH_UP_SECONDS, deadline.seconds_left())
            give_up_at = time.monotonic() + (usual if seconds is None else seconds)
            for start in range(0, len(lacking), _LESSONS_AT_ONCE):
                if time.monotonic() < give_up_at:
                    self._embed(
                        load(map(_lesson_key, lacking[start : start + _LESSONS_AT_ONCE])), digests, width
                    )
            similar = scan()
        return {_lesson_key(from_blob(name)): cosine for name, cosine in similar.cosines().items()}

    def _embed(
        self, lessons: Mapping[LessonKey, Mapping[str, float]], digests: Mapping[LessonKey, str], width: int
    ) -> None:
        packed = self._packed((text for queries in lessons.values() for text in queries), width)
        rows = []
        for name, queries in lessons.items():
            if queries:
                mean = weighted_mean([packed[text] for text in queries], list(queries.values()))
                rows.append(NoteVectors("\0".join(name), digests[name], [], [mean]))
        self._vectors.put(self._model, rows)

    def _packed(self, queries: Iterable[str], width: int) -> dict[str, bytes]:
        """Each query's packed vector. These are cached too, so a lesson's new query is embedded alone."""
        space = f"{self._model}:{width}:queries"
        hashes = {text: text_hash(text) for text in queries}
        known = self._vectors.known(space, hashes.values())
        packed = {text: known.get(one, b"") for text, one in hashes.items()}
        fresh = [text for text, vector in packed.items() if len(vector) != width]
        if fresh:
            texts = [text[:_QUERY_CHARS].encode(errors="replace").decode() for text in fresh]
            packed.update(zip(fresh, pack(self._embed_queries(texts)), strict=True))
            rows = [NoteVectors(hashes[text].hex(), "", [hashes[text]], [packed[text]]) for text in fresh]
            self._vectors.put(space, rows)
        return packed


def _lesson_key(joined: str) -> LessonKey:
    key, _, version = joined.rpartition("\0")
    return key, version
