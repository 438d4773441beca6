"""A disposable SQLite database. It is rebuilt when damaged, and kept in memory if the disk fails."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

from loom_cli.errors import LoomError, StorageError
from loom_cli.workspace import dot_loom, durable
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.disk import failing_as

T = TypeVar("T")
Database = sqlite3.Connection

# Long enough to wait out another process's first build of a very large index.
_BUSY_SECONDS = 600
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_RETRY_DISK_SECONDS = 60
_DISK_REFUSED = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
# A damaged file can cause these, but so can a bug in the caller.
_FAILURES = (sqlite3.DatabaseError, ValueError, TypeError, LookupError, AttributeError)


class _ForeignError(sqlite3.DatabaseError):
    """The file was written by another version of loom, or copied from elsewhere."""


def to_blob(text: str) -> bytes:
    """A path as SQLite can hold it: file names need not be valid Unicode."""
    return text.encode("utf-8", "surrogatepass")


def from_blob(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogatepass")


def version_with(version: int, languages: Sequence[str]) -> int:
    """The version of a cache of terms, which depend on the languages. It fits SQLite's 31 bits."""
    return version + (zlib.crc32(" ".join(languages).encode()) >> 9 << 8)


@contextmanager
def transaction(db: Database, *, write: bool = True) -> Iterator[None]:
    """One atomic change, or with `write=False` one consistent read."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


class Cache:
    """A database below `.loom/local`, all of which can be rebuilt from the files."""

    def __init__(
        self,
        backend: Backend,
        path: str,
        version: int,
        schema: str,
        *,
        portable: bool = False,
        functions: Sequence[Callable[..., int]] = (),
    ) -> None:
        """A cache that was copied from elsewhere is rebuilt, since git may bring a stranger's.

        A `portable` cache is slow to rebuild. So a copy is accepted, and the file is deleted only for damage
        that SQLite confirms.
        """
        self._portable = portable
        self._functions = functions
        self._backend = backend
        self._path = path
        self._version = version
        self._schema = schema
        self._in_memory: Database | None = None
        self._in_memory_lock = threading.RLock()
        self._disk_again_at = 0.0

    def exists(self) -> bool:
        """Whether anything has been stored yet."""
        path = self._backend.local_file(self._path)
        return self._in_memory is not None or (path is not None and os.path.exists(path))

    def is_in_memory(self, db: Database) -> bool:
        return db is self._in_memory

    def use(self, work: Callable[[Database], T]) -> T:
        """Call `work` with a connection. After a failure it may be called again with another.

        The file is deleted only if it is shown to be the cause. Any other exception is raised.
        """
        path = None if time.monotonic() < self._disk_again_at else self._backend.local_file(self._path)
        if path is None:
            return self._use_in_memory(work, None)
        for is_retry in (False, True):
            try:
                with closing(_connect(path)) as db:
                    return work(self._prepare(db, path))
            except LoomError:
                raise
            except _FAILURES as error:
                if _code(error) in _DISK_REFUSED:
                    self._disk_again_at = time.monotonic() + _RETRY_DISK_SECONDS
                    return self._use_in_memory(work, path)
                if isinstance(error, _ForeignError) or _code(error) in _DAMAGED or self._is_damaged(path):
                    _discard(path)
                elif self._portable:
                    error.add_note(f"{path} passed its checks and was kept. If this goes on, delete it.")
                    raise
                elif is_retry:
                    # If the work succeeds on a new cache, the file has damage that SQLite cannot see.
                    with closing(self._new_in_memory()) as new:
                        result = work(new)
                    _discard(path)
                    return result
        return self._use_in_memory(work, None)

    def _is_damaged(self, path: str) -> bool:
        """Whether the file fails SQLite's own check, or lacks a part of the schema."""
        parts = "SELECT sql FROM sqlite_master"
        with closing(self._new_in_memory()) as new:
            expected = set(new.execute(parts))
        try:
            with closing(_connect(path)) as db:
                db.execute("PRAGMA trusted_schema = OFF")
                is_whole = expected <= set(db.execute(parts))
                return not is_whole or db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            return _code(error) not in _DISK_REFUSED

    def _new_in_memory(self) -> Database:
        try:
            return self._prepare(_connect_in_memory(), None)
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"SQLite cannot build the index ({error}). Use a Python whose SQLite has FTS5."
            ) from error

    def _use_in_memory(self, work: Callable[[Database], T], start_from: str | None) -> T:
        with self._in_memory_lock:
            if self._in_memory is None:
                if start_from and os.path.exists(start_from):
                    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(start_from)) as stored:
                        # This fails at once if the file is locked, where a backup would wait.
                        stored.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
                        copy = _connect_in_memory()
                        stored.backup(copy)
                        self._in_memory = self._prepare(copy, start_from)
                        return work(copy)
                self._in_memory = self._new_in_memory()
            return work(self._in_memory)

    def _prepare(self, db: Database, path: str | None) -> Database:
        home = 0  # The file stores its own inode number, so that a copy can be recognised.
        with suppress(FileNotFoundError):
            home = os.stat(path).st_ino % 2**31 if path and not self._portable else 0
        for function in self._functions:
            db.create_function(function.__name__, -1, function, deterministic=True)
        db.execute("PRAGMA trusted_schema = OFF")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA temp_store = MEMORY")
        if _version(db) == 0:
            db.execute("PRAGMA page_size = 16384")
            with transaction(db):
                # Another process may have been first.
                if _version(db) == 0:
                    for statement in self._schema.split(";"):
                        db.execute(statement)
                    db.execute(f"PRAGMA application_id = {home}")
                    db.execute(f"PRAGMA user_version = {self._version}")
        if _version(db) != self._version or db.execute("PRAGMA application_id").fetchone() != (home,):
            raise _ForeignError
        return db


def _connect(path: str) -> Database:
    """A connection per use is cheap, and safe across threads, forks and a deleted file."""
    _remove_planted_journal(path)
    return sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _discard(path: str) -> None:
    durable.discard(path)
    durable.discard(path + "-journal")


def _remove_planted_journal(path: str) -> None:
    """Delete a journal that names a super-journal: SQLite would delete that file, wherever it is.

    loom never writes such a journal, but a stranger's repository can hold one.
    """
    try:
        descriptor = os.open(path + "-journal", os.O_RDONLY | durable.BINARY | durable.NO_WAIT)
        with open(descriptor, "rb") as journal:
            journal.seek(-len(_JOURNAL_MAGIC), os.SEEK_END)
            is_planted = journal.read() == _JOURNAL_MAGIC
    except OSError:
        return
    if is_planted:
        with failing_as("delete", path + "-journal"), suppress(FileNotFoundError):
            os.unlink(path + "-journal")


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _connect_in_memory() -> Database:
    return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)


def wipe(backend: Backend, kept: Container[str]) -> None:
    """Erase deleted text from all caches. Those in `kept` are vacuumed, and the others are deleted."""
    for name in backend.entries(dot_loom.LOCAL):
        path = f"{dot_loom.LOCAL}/{name}"
        if path.endswith((".db", ".db-journal")) and path.removesuffix("-journal") not in kept:
            backend.remove([path])
        elif path in kept:
            _vacuum(backend, path)


def _vacuum(backend: Backend, path: str) -> None:
    file = backend.local_file(path)
    if file is None:
        return
    try:
        with closing(_connect(file)) as db:
            db.executescript("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY; VACUUM")
    except sqlite3.DatabaseError:
        backend.remove([path, f"{path}-journal"])
