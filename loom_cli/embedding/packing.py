"""Packs vectors into bytes for the cache, and unpacks them. They are validated both ways."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from loom_cli.errors import EmbedderError

# A packed vector is a byte for each number, then a float that scales them to length 1.
_SCALE_BYTES = 4
# A blank is a vector of zeros with this scale. It stands for a text that the embedder could not embed.
_BLANK_SCALE = 1.0
_BLANK_END = np.array(_BLANK_SCALE, "<f4").tobytes().lstrip(b"\0")
_LEAST_LENGTH = 1e-12
_NOTES_AT_ONCE = 256


def as_matrix(vectors: Any, count: int) -> Any:
    """What an embedder returned, as rows of length 1. A row that is not all numbers is all NaN."""
    with np.errstate(all="ignore"):
        try:
            matrix = np.asarray(vectors, dtype=np.float32)
        except (TypeError, ValueError):
            matrix = np.empty(0, np.float32)
        if matrix.ndim != 2 or len(matrix) != count or not matrix.size:
            raise EmbedderError(
                "The embedder did not give one vector of numbers for each text. Check the model."
            )
        unit, scale = _unit(matrix)
        return np.where(scale > 0, unit, np.float32("nan"))


def has_nan(matrix: Any) -> bool:
    return bool(np.isnan(matrix).any())


def _unit(matrix: Any) -> tuple[Any, Any]:
    scale = 1 / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), _LEAST_LENGTH)
    return matrix * scale, scale.astype("<f4")


def pack(matrix: Any) -> list[bytes]:
    """Pack each row into a quarter of its size, with a cosine error of about 0.001. NaN gives a blank."""
    whole = np.rint(matrix * 127 / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), _LEAST_LENGTH))
    scales = np.nan_to_num(_unit(whole)[1], nan=_BLANK_SCALE)
    return [
        row.tobytes() + by.tobytes()
        for row, by in zip(np.nan_to_num(whole).astype(np.int8), scales, strict=True)
    ]


def is_blank(packed: bytes) -> bool:
    return packed.lstrip(b"\0") == _BLANK_END


def weighted_mean(packed: Sequence[bytes], weights: Sequence[float]) -> bytes:
    """The direction of the weighted sum of packed vectors, packed."""
    rows = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1)[:, :-_SCALE_BYTES]
    total = np.asarray([weights], np.float32) @ _unit(rows.astype(np.float32))[0]
    return pack(total / (sum(weights) or 1))[0]


def packed_width(vector: Any) -> int:
    return len(vector) + _SCALE_BYTES


class Unpacked(NamedTuple):
    """The vectors of some notes, one after the other."""

    keys: Sequence[bytes]
    #: How many vectors each note has.
    counts: Any
    numbers: Any
    scales: Any
    is_blank: Any


def unpack(blobs: Iterable[tuple[bytes, bytes]], width: int) -> Iterator[Unpacked]:
    """Unpack (key, packed vectors) pairs in batches. A key with any damaged vector is left out."""
    whole = (one for one in blobs if width > _SCALE_BYTES and one[1] and len(one[1]) % width == 0)
    while batch := list(islice(whole, _NOTES_AT_ONCE)):
        keys, data = zip(*batch, strict=True)
        counts = np.fromiter(map(len, data), int) // width
        packed = np.frombuffer(b"".join(data), np.int8).reshape(-1, width)
        numbers = packed[:, :-_SCALE_BYTES].astype(np.float32)
        scales = packed[:, -_SCALE_BYTES:].copy().view("<f4")[:, 0]
        lengths = np.sqrt(np.einsum("ij,ij->i", numbers, numbers))
        with np.errstate(all="ignore"):
            blank = (lengths == 0) & (scales == _BLANK_SCALE)
            is_valid = blank | (np.abs(np.maximum(lengths, _LEAST_LENGTH) * scales - 1) < 1e-3)
        if is_valid.all():
            yield Unpacked(keys, counts, numbers, scales, blank)
        else:
            kept = np.logical_and.reduceat(is_valid, np.cumsum(counts) - counts)
            yield from unpack([one for one, keep in zip(batch, kept, strict=True) if keep], width)


def complete(blobs: Iterable[tuple[bytes, bytes]], width: int) -> set[bytes]:
    """The keys whose vectors are neither damaged nor blank."""
    keys: set[bytes] = set()
    for part in unpack(blobs, width):
        starts = np.cumsum(part.counts) - part.counts
        has_blanks = np.logical_or.reduceat(part.is_blank, starts)
        keys.update(key for key, has_blank in zip(part.keys, has_blanks, strict=True) if not has_blank)
    return keys


def undamaged(known: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """The items of `known` whose value, a single packed vector, is not damaged."""
    return {
        key: known[key]
        for width in set(map(len, known.values()))
        for part in unpack((one for one in known.items() if len(one[1]) == width), width)
        for key in part.keys
    }
