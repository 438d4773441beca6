"""Search by meaning: keeps vectors in step with the notes, and compares queries with them."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from loom_cli.embedding.embedders import Embedder
from loom_cli.embedding.pace import BATCH, Pace, TooLateError
from loom_cli.embedding.passages import passage_texts
from loom_cli.embedding.vectors import NoteVectors, Vectors, text_hash
from loom_cli.errors import EmbedderError, LoomError
from loom_cli.hints import Command, hint
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore
from loom_cli.results import Reporter, Result, Skipped
from loom_cli.workspace import deadline, dot_loom
from loom_cli.workspace.cache import from_blob

if TYPE_CHECKING:
    from loom_cli.embedding.lesson_vectors import LessonVectors, QueryLoader
    from loom_cli.embedding.similarity import Similarities

T = TypeVar("T")
_Batch = list[tuple[NoteFile, list[str]]]
#: Called for each note that has a gap: a passage that the embedder could not embed.
_OnGap = Callable[[Skipped], object]

# A search embeds what is missing for this long, and leaves the rest to `loom embed`.
CATCH_UP_SECONDS = 5.0
# Stored as the digest of a note that has only some of its vectors. It matches no text, so the rest follow.
_UNFINISHED = ""


class EmbedResult(Result):
    """`embedded` notes got new vectors, for which `passages` texts went to the embedder."""

    notes: int
    embedded: int
    passages: int
    skipped: list[Skipped]


class Semantic:
    """Embeds and compares the notes of one partition. Every failure of the embedder is an EmbedderError."""

    def __init__(self, store: NoteStore, vectors: Vectors, embedder: Embedder, reporter: Reporter) -> None:
        self._store = store
        self._vectors = vectors
        self._lesson_cache = Vectors(store.backend, dot_loom.QUERY_VECTORS)
        self._embedder = embedder
        self._reporter = reporter

    @property
    def _model(self) -> str:
        name = _guarded(lambda: self._embedder.name)
        return hashlib.sha256(ascii(name).encode()).hexdigest()[:16]

    def embed_all(self, current: Mapping[bytes, str], skipped: list[Skipped]) -> EmbedResult:
        """Embed what is missing, outdated or damaged. Each batch is kept, so an interrupted run resumes.

        `current` holds the digest of each note's text, by its slug as the caches hold it.
        """
        digests = {from_blob(slug): digest for slug, digest in current.items()}
        stored = self._vectors.digests(self._model)
        widths = {width for _, width in stored.values()}
        # Vectors of two widths mean that the model behind the name has changed.
        width = self._query_width() if len(widths) > 1 else None
        complete = self._vectors.complete(self._model, width or widths.pop()) if widths else set()
        outdated = [
            slug
            for slug, digest in digests.items()
            if slug not in complete or slug not in stored or stored[slug][0] != digest
        ]
        skipped = list(skipped)
        passages = self._embed_in_batches(self._reporter.track("Embedding", outdated), width, skipped.append)
        # Forget old slugs only after embedding, so that a moved note can reuse its vectors.
        self._vectors.forget(
            [slug for slug in stored if slug not in digests and not self._store.exists(slug)]
        )
        return EmbedResult(len(digests), len(outdated), passages, skipped)

    def embed_notes(self, slugs: Sequence[str]) -> None:
        """Embed notes that have just changed. If time runs out, the rest are left to the next search."""
        on_gap = _as_warning(self._reporter.warn)
        self._embed_in_batches(slugs[:1], None, on_gap)
        self._embed_in_time(slugs[1:], None, on_gap)

    def compare(self, query: str, digests: Mapping[bytes, str], warnings: list[str]) -> Similarities:
        """Compare a query with the notes in `digests`, after catching up on their vectors."""
        vector = self._query_vector(query)
        from loom_cli.embedding.packing import packed_width
        from loom_cli.embedding.similarity import Similarities

        model, width = self._model, packed_width(vector)
        least = float(getattr(self._embedder, "min_similarity", 0))

        def scan() -> Similarities:
            return self._vectors.scan(model, width, lambda rows: Similarities(vector, rows, digests, least))

        similar = scan()
        if lacking := similar.lacking(digests):
            cause = self._catch_up(lacking, width, _as_warning(warnings.append))
            similar = scan()
            if lacking := similar.lacking(digests):
                warnings.append(
                    f"{len(lacking)} of {len(digests)} notes have no vectors, "
                    f"and are found by keyword only. " + cause
                )
        return similar

    def _embed_in_time(self, slugs: Sequence[str], width: int | None, on_gap: _OnGap) -> None:
        pace = Pace(min(CATCH_UP_SECONDS, deadline.seconds_left()))
        in_time = (slug for slug in self._reporter.track("Embedding", slugs) if pace.seconds_left > 0)
        self._embed_in_batches(in_time, width, on_gap, pace)

    def _catch_up(self, slugs: list[str], width: int, on_gap: _OnGap) -> str:
        """Embed for a bounded time, and say what to do about whatever is left."""
        try:
            self._embed_in_time(slugs, width, on_gap)
        except EmbedderError as error:
            return str(error)
        return hint("Run {}.", Command("embed"))

    @property
    def lesson_vectors(self) -> LessonVectors:
        from loom_cli.embedding.lesson_vectors import LessonVectors

        return LessonVectors(self._lesson_cache, self._model, self._query_vectors)

    def embed_learned(self, digests: Mapping[tuple[str, str], str], load: QueryLoader) -> None:
        if digests:
            self.lesson_vectors.compare(self._query_vector("width"), digests, load, math.inf)

    def _query_vector(self, query: str) -> Any:
        vector = self._query_vectors([query])[0]
        from loom_cli.embedding.packing import has_nan

        if has_nan(vector):
            raise EmbedderError("The embedder refused the text, or gave no numbers for it. Check the model.")
        return vector

    def _query_vectors(self, queries: list[str]) -> Any:
        embed_query = getattr(self._embedder, "embed_query", None)
        vectors = _guarded(
            lambda: list(map(embed_query, queries)) if embed_query else self._embedder.embed(queries)
        )
        from loom_cli.embedding.packing import as_matrix

        return as_matrix(vectors, len(queries))

    def _query_width(self) -> int:
        from loom_cli.embedding.packing import packed_width

        return packed_width(self._query_vector("width"))

    def _embed_in_batches(
        self, slugs: Iterable[str], width: int | None, on_gap: _OnGap, pace: Pace | None = None
    ) -> int:
        """Embed notes, and return how many passages that took."""
        return sum(self._embed_batch(batch, width, on_gap, pace) for batch in self._batches(slugs, pace))

    def _batches(self, slugs: Iterable[str], pace: Pace | None) -> Iterator[_Batch]:
        batch: _Batch = []
        waiting = 0
        for slug in slugs:
            try:
                note = self._store.load(slug)
            except LoomError:
                continue  # The note is deleted, or the index has already reported it as unreadable.
            texts = passage_texts(note)
            is_full = waiting + len(texts) > pace.batch_size if pace else waiting >= BATCH
            if batch and is_full:
                yield batch
                batch, waiting = [], 0
            batch.append((note, texts))
            waiting += len(texts)
        if batch:
            yield batch

    def _embed_batch(self, batch: _Batch, width: int | None, on_gap: _OnGap, pace: Pace | None) -> int:
        from loom_cli.embedding.packing import is_blank

        model = self._model
        hashes = {text: text_hash(text) for _, texts in batch for text in texts}
        known = self._vectors.known(model, hashes.values())
        # A passage that the embedder could not embed is retried only when there is no deadline.
        packed = {
            text: known[one]
            for text, one in hashes.items()
            if one in known and (pace or not is_blank(known[one]))
        }
        fresh: dict[str, bytes] = {}
        with suppress(TooLateError):  # What is done is kept, and a shorter note may still fit.
            self._embed_texts([text for text in hashes if text not in packed], pace, fresh)
            # A kept vector of another width is from an earlier model that had this name.
            width = width or len(next(iter((fresh or packed).values())))
            self._embed_texts([text for text, vector in packed.items() if len(vector) != width], pace, fresh)
        width = width or len(next(iter((fresh or packed).values()), b""))
        if any(len(vector) != width for vector in fresh.values()):
            raise EmbedderError("The embedder gave vectors of different lengths. Check the model.")
        packed = {text: vector for text, vector in packed.items() if len(vector) == width} | fresh
        notes = []
        for note, texts in batch:
            done = [text for text in texts if text in packed]
            if done == texts or any(text in fresh for text in done):
                digest = note.text_digest if done == texts else _UNFINISHED
                vectors = [packed[text] for text in done]
                notes.append(NoteVectors(note.slug, digest, [hashes[text] for text in done], vectors))
            gaps = sum(is_blank(packed[text]) for text in done)
            if done == texts and gaps:
                reason = f"The embedder could not embed {gaps} of its {len(texts)} passages"
                on_gap(Skipped(note.path, reason + "; only keywords find that text."))
        if notes:
            self._vectors.put(model, notes)
        return len(fresh)

    def _embed_texts(self, texts: list[str], pace: Pace | None, packed: dict[str, bytes]) -> None:
        """Adds to `packed` as it goes, since the time may run out."""
        from loom_cli.embedding.packing import as_matrix, has_nan, pack

        if not texts:
            return
        batches = pace.batches(texts) if pace else [texts]
        for batch in batches:
            matrix = as_matrix(_guarded(partial(self._embedder.embed, batch)), len(batch))
            if has_nan(matrix):
                self._query_width()  # Raises if it is the embedder that is at fault, and not the text.
            packed.update(zip(batch, pack(matrix), strict=True))


def _as_warning(warn: Callable[[str], None]) -> _OnGap:
    return lambda gap: warn(f"{gap.path}: {gap.reason}")


def _guarded(call: Callable[[], T]) -> T:
    try:
        return call()
    except EmbedderError:
        raise
    except Exception as error:  # An embedder may be the caller's code, and must never break a write.
        cause = " ".join(str(error).split())[:300]
        raise EmbedderError(f"The embedder failed ({type(error).__name__}: {cause}). Check it.") from error
