"""Groups near copies by MinHash, in time that grows with the number of notes and not with its square."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from loom_cli.index.catalogue import listed
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.search.similar import COMPARED_CHARS, NEAR_COPY, is_short, overlap, wording
from loom_cli.workspace.cache import Database

# Two notes at the threshold have some band in common 99 times in 100, and closer ones nearly always.
_BANDS, _ROWS = 32, 4
# Two notes whose signatures agree less than this are not worth comparing word by word.
_LIKELY = NEAR_COPY - 0.12

Numbers = NDArray[np.uint64]


def near_copies(db: Database, condition: Condition) -> list[list[ListedNote]]:
    """The groups of near copies, the largest first. Each starts with its oldest note."""

    def note(rowid: int) -> ListedNote:
        return listed(db.execute("SELECT summary FROM notes WHERE rowid = ?", (rowid,)).fetchone()[0])

    texts = f"SELECT rowid, title, substr(body, 1, {COMPARED_CHARS}) FROM words"
    rowids, signatures = [], []
    for rowid, title, body in db.execute(f"{texts} WHERE {condition.on_rowid}", condition.values):
        terms = wording(title, body)
        # A short answer has little but the title that it shares with its question.
        if terms and not (is_short(body) and note(rowid).parent_slug):
            rowids.append(rowid)
            signatures.append(_signature(terms))

    @lru_cache(1000)
    def terms_of(at: int) -> list[str]:
        return wording(*db.execute(f"{texts} WHERE rowid = ?", (rowids[at],)).fetchone()[1:])

    leaders = list(range(len(rowids)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    unlike = set()
    for pair in _likely_pairs(np.array(signatures)) if signatures else ():
        if leader(pair[0]) != leader(pair[1]) and pair not in unlike:
            if overlap(*map(terms_of, pair)) >= NEAR_COPY:
                leaders[leader(pair[1])] = leader(pair[0])
            else:
                unlike.add(pair)
    members: dict[int, list[int]] = {}
    for at, rowid in enumerate(rowids):
        members.setdefault(leader(at), []).append(rowid)

    groups = [
        sorted(map(note, group), key=lambda one: (one.created_at or one.changed_at, one.slug))
        for group in members.values()
        if len(group) > 1
    ]
    return sorted(groups, key=lambda group: (-len(group), group[0].slug))


@cache
def _multipliers() -> Numbers:
    return np.random.PCG64(0).random_raw(_BANDS * _ROWS) | np.uint64(1)


def _signature(terms: list[str]) -> Numbers:
    """The MinHash of the text's pairs of words. Two signatures agree about as much as their texts overlap."""
    words = np.array(list(map(zlib.crc32, map(str.encode, terms))), np.uint64)
    pairs = words[:-1] << np.uint64(32) | words[1:] if len(words) > 1 else words
    mixed = pairs * _multipliers()[0]
    least: Numbers = np.multiply.outer(mixed ^ mixed >> np.uint64(32), _multipliers()).min(axis=0)
    return least


def _likely_pairs(signatures: Numbers) -> Iterator[tuple[int, int]]:
    """Each note is paired with the next two that share a band with it, so a large group is not quadratic."""
    for band in np.split(signatures, _BANDS, axis=1):
        keys = np.bitwise_xor.reduce(band, axis=1)
        order = np.argsort(keys, kind="stable")
        for gap in (1, 2):
            same = keys[order[:-gap]] == keys[order[gap:]]
            first, second = order[:-gap][same], order[gap:][same]
            likely = (signatures[first] == signatures[second]).mean(axis=1) >= _LIKELY
            yield from zip(first[likely].tolist(), second[likely].tolist(), strict=True)
