"""Compares a query with the notes' vectors, and adds that to their keyword scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from loom_cli.errors import EmbedderError, InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.index.catalogue import text_digests
from loom_cli.index.filters import Condition
from loom_cli.search.candidate import Scored
from loom_cli.search.corpus import Corpus
from loom_cli.search.request import MODES, SearchRequest

if TYPE_CHECKING:
    from loom_cli.embedding.semantic import EmbedResult
    from loom_cli.embedding.similarity import Similarities

LOCAL_EMBEDDER = Option("embedder", "local", cli="LOOM_EMBEDDER=local")

SEMANTIC_WEIGHT = 1.2


class Meaning(NamedTuple):
    """`mode` is the one that could be used, and `warnings` say why if it is less than was asked for."""

    mode: str
    similar: Similarities | None = None
    warnings: Sequence[str] = ()


def compare_query(corpus: Corpus, request: SearchRequest) -> Meaning:
    if request.mode == "bm25":
        return Meaning("bm25")
    mode = _chosen_mode(request.mode, has_embedder=corpus.semantic is not None)
    if corpus.semantic is None or not request.query.text.strip():
        return Meaning(mode)
    warnings: list[str] = []
    try:
        digests = text_digests(corpus.index, request.condition)
        return Meaning(mode, corpus.semantic.compare(request.query.text, digests, warnings), warnings)
    except EmbedderError as error:
        return Meaning("bm25", None, [*warnings, "Searched by keywords only. " + str(error)])


def _chosen_mode(mode: str, *, has_embedder: bool) -> str:
    if mode not in MODES:
        raise InvalidInputError(f"There is no search mode '{mode}'. Use one of {', '.join(MODES)}.")
    if mode == "auto":
        return "hybrid" if has_embedder else "bm25"
    if not has_embedder:
        raise InvalidInputError(
            f"A {mode} search needs an embedder."
            + hint(" Set {}, or use {}.", LOCAL_EMBEDDER, Option("mode", "bm25"))
        )
    return mode


def with_meaning(scored: Sequence[Scored], meaning: Meaning, query_weight: float) -> list[Scored]:
    """The scores with their semantic part, and their keyword parts on the same scale."""
    if meaning.mode == "bm25":
        return list(scored)
    similar, is_hybrid = meaning.similar, meaning.mode == "hybrid"
    best = max((one.parts.note + one.parts.passage + one.parts.learned for one in scored), default=0)
    # With the query's weight as the least scale, one stray word in common cannot outweigh the meaning.
    scale = max(best, query_weight) or 1
    # For fusion cosines are stretched over 0 to 1, since models differ in how they spread them.
    low, span = similar.spread() if similar and is_hybrid else (0.0, 1.0)
    weight = SEMANTIC_WEIGHT if is_hybrid else 1
    cosines = [similar.cosine(one.note.slug) if similar else None for one in scored]
    top = 1.0 if is_hybrid else max(filter(None, cosines), default=1.0)

    def fused(one: Scored, cosine: float | None) -> Scored:
        parts = one.parts
        if cosine is None:  # A note without a vector is taken to be as close in meaning as it is in words.
            closeness = abs(top) * (parts.note + parts.passage) / scale
        else:
            closeness = max(cosine - low, 0) / span
        parts = replace(
            parts,
            semantic=weight * closeness,
            note=parts.note / scale if is_hybrid else 0.0,
            passage=parts.passage / scale if is_hybrid else 0.0,
            learned=parts.learned / scale + weight * one.taught.cosine / span,
        )
        return one._replace(parts=parts)

    return list(map(fused, scored, cosines))


def embed_everything(corpus: Corpus) -> EmbedResult:
    """Bring the vectors of all notes, and of their learned queries, up to date."""
    if corpus.semantic is None:
        raise InvalidInputError("No embedder is set." + hint(" Set {}, or openai:MODEL.", LOCAL_EMBEDDER))
    digests = text_digests(corpus.index, Condition({"include_archived": True}, with_sources=True))
    result = corpus.semantic.embed_all(digests, corpus.index.skipped)
    corpus.semantic.embed_learned(corpus.tally.query_digests(), corpus.tally.queries)
    return result
