"""The cache of vectors, kept by model and by the content of each passage."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from loom_cli.workspace import dot_loom
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.cache import Cache, Database, from_blob, to_blob, transaction

T = TypeVar("T")

# Raise this when passages are cut, or vectors packed, in another way.
_VERSION = 1
# A note's vectors are one blob, so that a search reads one row per note rather than per passage.
# `passages` says which blob holds a text's vector, for the next note that has the same text.
_SCHEMA = """
CREATE TABLE vectors (model TEXT, slug BLOB, digest TEXT, width INTEGER, data BLOB, UNIQUE (model, slug));
CREATE INDEX vector_digests ON vectors (model, slug, digest, width);
CREATE INDEX vectors_by_slug ON vectors (slug);
CREATE TABLE passages (hash BLOB, holder INTEGER, position INTEGER, PRIMARY KEY (hash, holder)) WITHOUT ROWID;
CREATE INDEX passages_by_holder ON passages (holder)
"""


# In a damaged database, `data` may be NULL or of any type.
_DATA = "CAST(ifnull(data, '') AS BLOB)"


class NoteVectors(NamedTuple):
    slug: str
    digest: str
    hashes: list[bytes]
    packed: list[bytes]


def text_hash(text: str) -> bytes:
    """The cache key for the vector of a passage or a query."""
    return hashlib.sha256(to_blob(text)).digest()[:12]


class Vectors:
    """The cache of vectors. It is apart from the index, so that rebuilding the index embeds nothing again."""

    def __init__(self, backend: Backend, name: str = dot_loom.VECTORS) -> None:
        self._cache = Cache(backend, name, _VERSION, _SCHEMA, portable=True)

    def digests(self, model: str) -> dict[str, tuple[str, int]]:
        """For each note with vectors: the digest of the text they stand for, and their width in bytes."""
        sql = (
            "SELECT slug, digest, CAST(ifnull(width, 0) AS INTEGER) "
            "FROM vectors INDEXED BY vector_digests WHERE model = ?"
        )
        return self._cache.use(lambda db: {from_blob(row[0]): row[1:] for row in db.execute(sql, (model,))})

    def known(self, model: str, hashes: Iterable[bytes]) -> dict[bytes, bytes]:
        """The undamaged packed vectors that any note already has for these passages."""
        sql = (
            f"SELECT hash, ifnull(substr({_DATA}, position * width + 1, width), x'') FROM passages "
            "CROSS JOIN vectors ON vectors.rowid = holder WHERE hash = ? AND model = ? LIMIT 1"
        )
        wanted = set(hashes)
        found = self._cache.use(
            lambda db: dict(row for one in wanted for row in db.execute(sql, (one, model)))
        )
        from loom_cli.embedding.packing import undamaged

        return undamaged(found)

    def complete(self, model: str, width: int) -> set[str]:
        """The notes that have an undamaged vector of this width for every passage."""
        from loom_cli.embedding.packing import complete

        found = self.scan(model, width, lambda rows: complete(((row[0], row[2]) for row in rows), width))
        return set(map(from_blob, found))

    def put(self, model: str, notes: Sequence[NoteVectors]) -> None:
        def store(db: Database) -> None:
            with transaction(db):
                for slug, digest, hashes, packed in notes:
                    _delete(db, "slug = ? AND model = ?", (to_blob(slug), model))
                    row = model, to_blob(slug), digest, len(packed[0]), b"".join(packed)
                    holder = db.execute("INSERT INTO vectors VALUES (?, ?, ?, ?, ?)", row).lastrowid
                    places = [(one, holder, position) for position, one in enumerate(hashes)]
                    db.executemany("INSERT OR IGNORE INTO passages VALUES (?, ?, ?)", places)

        self._cache.use(store)

    def forget(self, slugs: Sequence[str]) -> None:
        """Delete the vectors of these notes, for every model."""

        def delete(db: Database) -> None:
            db.execute("PRAGMA secure_delete = ON")
            with transaction(db):
                for slug in slugs:
                    _delete(db, "slug = ?", (to_blob(slug),))

        if slugs and self._cache.exists():
            self._cache.use(delete)

    def scan(self, model: str, width: int, work: Callable[[Iterator[tuple[bytes, str, bytes]]], T]) -> T:
        """Call `work` with each note's slug, digest and packed vectors."""
        sql = f"SELECT slug, digest, {_DATA} FROM vectors NOT INDEXED WHERE model = ? AND width = ?"
        return self._cache.use(lambda db: work(db.execute(sql, (model, width))))


def _delete(db: Database, where: str, values: Sequence[object]) -> None:
    db.execute(f"DELETE FROM passages WHERE holder IN (SELECT rowid FROM vectors WHERE {where})", values)
    db.execute(f"DELETE FROM vectors WHERE {where}", values)
