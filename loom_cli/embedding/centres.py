"""The meaning of what a note was found by: one vector at the centre of each set of learned queries."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from loom_cli.embedding.packing import centre, pack, packed_width
from loom_cli.embedding.similarity import Similarities
from loom_cli.embedding.vectors import NoteVectors, Vectors, text_hash
from loom_cli.workspace import deadline
from loom_cli.workspace.cache import from_blob, to_blob

Name = tuple[str, str]
#: Gives the queries of the named sets, each with its weight.
Loader = Callable[[Iterable[Name]], Mapping[Name, Mapping[str, float]]]

# A search embeds new queries for this long, and leaves the rest to the next.
CATCH_UP_SECONDS = 1.0

_SETS_AT_ONCE = 10
_QUERY_CHARS = 2000


class Centres:
    def __init__(self, vectors: Vectors, model: str, embed_queries: Callable[[list[str]], Any]) -> None:
        self._vectors = vectors
        self._model = model
        self._embed_queries = embed_queries

    def compare(
        self, query: Any, digests: Mapping[Name, str], load: Loader, seconds: float | None = None
    ) -> dict[Name, float]:
        """The cosine of a query's vector with each set, after catching up on those that have changed."""
        width = packed_width(query)
        current = {to_blob("\0".join(name)): digest for name, digest in digests.items()}

        def scan() -> Similarities:
            return self._vectors.scan(self._model, width, lambda rows: Similarities(query, rows, current, 0))

        if not current:
            return {}
        if lacking := (similar := scan()).lacking(current):
            usual = min(CATCH_UP_SECONDS, deadline.seconds_left())
            give_up_at = time.monotonic() + (usual if seconds is None else seconds)
            for start in range(0, len(lacking), _SETS_AT_ONCE):
                if time.monotonic() < give_up_at:
                    self._embed(load(map(_name, lacking[start : start + _SETS_AT_ONCE])), digests, width)
            similar = scan()
        return {_name(from_blob(name)): cosine for name, cosine in similar.cosines().items()}

    def _embed(
        self, sets: Mapping[Name, Mapping[str, float]], digests: Mapping[Name, str], width: int
    ) -> None:
        packed = self._packed((text for queries in sets.values() for text in queries), width)
        centres = []
        for name, queries in sets.items():
            if queries:
                middle = centre([packed[text] for text in queries], list(queries.values()))
                centres.append(NoteVectors("\0".join(name), digests[name], [], [middle]))
        self._vectors.put(self._model, centres)

    def _packed(self, queries: Iterable[str], width: int) -> dict[str, bytes]:
        """Each query's own vector is kept too, so that a set which gains one embeds only that."""
        space = f"{self._model}:{width}:queries"
        hashes = {text: text_hash(text) for text in queries}
        known = self._vectors.known(space, hashes.values())
        packed = {text: known.get(one, b"") for text, one in hashes.items()}
        if fresh := [text for text, vector in packed.items() if len(vector) != width]:
            texts = [text[:_QUERY_CHARS].encode(errors="replace").decode() for text in fresh]
            packed.update(zip(fresh, pack(self._embed_queries(texts)), strict=True))
            rows = [NoteVectors(hashes[text].hex(), "", [hashes[text]], [packed[text]]) for text in fresh]
            self._vectors.put(space, rows)
        return packed


def _name(joined: str) -> Name:
    key, _, version = joined.rpartition("\0")
    return key, version
