"""Finds which files changed since a cache last saw them, from a scan of their stamps."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from operator import ne
from typing import NamedTuple, Protocol, TypeVar

from loom_cli.errors import LoomError, StorageError
from loom_cli.hints import Command, hint
from loom_cli.results import Skipped
from loom_cli.workspace import deadline, paths
from loom_cli.workspace.backend import UNSETTLED, Kind
from loom_cli.workspace.cache import Cache, Database, from_blob, to_blob, transaction

T = TypeVar("T")

_FILES_AT_A_TIME = 100

# One row a folder, not a file: comparing two arrays is far quicker than reading many rows.
# The stamps have a table of their own, so that one edit does not rewrite all the names.
SCHEMA = """
CREATE TABLE folders (path BLOB PRIMARY KEY, stamp INTEGER, folders BLOB, names BLOB);
CREATE TABLE stamps (path BLOB PRIMARY KEY, stamps BLOB);
CREATE TABLE problems (path BLOB PRIMARY KEY, reason BLOB);
"""


class Scannable(Protocol):
    """What a scan needs of a backend."""

    def entries(self, folder: str) -> dict[str, Kind]: ...

    def stamps(self, folder: str, names: Sequence[str]) -> list[int]: ...

    def folder_stamp(self, folder: str) -> int: ...


class Watch(NamedTuple):
    """Which files a cache is made from."""

    top: str
    enter: Callable[[str], bool]
    select: Callable[[str, Mapping[str, Kind]], list[str]]
    #: Gives a number for a folder that changes when `enter` or `select` would choose differently there.
    rules: Callable[[str], int] = lambda _: 0
    #: With more files than this, assume that none is edited in place, and look only at changed folders.
    trust_above: int | None = None
    #: Folders to watch besides `top`.
    also: tuple[str, ...] = ()
    #: Under a deadline, one scan takes on this many new files. Even to stamp more would use up the time.
    new_at_a_time: int | None = None


class UnfinishedError(StorageError):
    """The deadline came before a cache was up to date. What was done is kept."""


class _FolderScan(NamedTuple):
    stamp: int
    folders: bytes
    names: bytes
    stamps: bytes


class Changes:
    """The outcome of one scan."""

    def __init__(self, room: int | None) -> None:
        self.changed: list[str] = []
        self.removed: list[str] = []
        self.skipped: list[Skipped] = []
        self._new: dict[str, _FolderScan | None] = {}
        self._old: dict[str, _FolderScan] = {}
        self._retry: list[str] = []
        #: How many more new files the scan may take on, if there is a limit.
        self._room = room
        #: The files that wait for a later call. A folder that was not listed counts as one.
        self._left = 0

    def put_off(self, path: str) -> None:
        """There is no time to finish this file."""
        self.retry_later(path)
        self._left += 1

    def retry_later(self, path: str) -> None:
        """Have the next scan report this file again, even if it does not change."""
        self._retry.append(path)

    def _save(self, db: Database) -> None:
        for path, folder in self._new.items():
            key, old = to_blob(path), self._old.get(path)
            if folder is None:
                db.execute("DELETE FROM folders WHERE path = ?", (key,))
                db.execute("DELETE FROM stamps WHERE path = ?", (key,))
                continue
            if old is None or old[:3] != folder[:3]:
                db.execute("REPLACE INTO folders VALUES (?, ?, ?, ?)", (key, *folder[:3]))
            db.execute("REPLACE INTO stamps VALUES (?, ?)", (key, folder.stamps))
        unsettle(db, self._retry)


class Reading:
    """One operation's use of a cache. The cache is refreshed once, and again only if it was rebuilt."""

    def __init__(self, cache: Cache, refresh: Callable[[Database], list[Skipped]]) -> None:
        self._cache = cache
        self._refresh = refresh
        self._in_memory: bool | None = None
        self.skipped: list[Skipped] = []

    def read(self, work: Callable[[Database], T]) -> T:
        def fresh(db: Database) -> T:
            in_memory = self._cache.is_in_memory(db)
            if in_memory != self._in_memory or not db.execute("SELECT 1 FROM stamps LIMIT 1").fetchall():
                self.skipped = self._refresh(db)
                self._in_memory = in_memory
            with transaction(db, write=False):
                return work(db)

        return self._cache.use(fresh)


def refresh(
    db: Database, backend: Scannable, watch: Watch, apply: Callable[[Changes], None]
) -> list[Skipped]:
    """Bring a cache up to date through `apply`, and return the folders and files with problems."""
    version = db.execute("PRAGMA data_version").fetchone()
    changes = _scan(db, backend, watch)
    if changes._new:
        with transaction(db):
            if db.execute("PRAGMA data_version").fetchone() != version:
                changes = _scan(db, backend, watch)
            _apply_in_time(changes, apply)
            changes._save(db)
    if left := changes._left:
        raise UnfinishedError(
            f"There was no time to finish the index: {left:,} files are left, and the next call goes on."
            + hint(" Any {} finishes it.", Command("search"))
        )
    problems = db.execute("SELECT path, reason FROM problems ORDER BY path")
    return changes.skipped + [Skipped(from_blob(path), from_blob(reason)) for path, reason in problems]


def unsettle(db: Database, files: Iterable[str]) -> None:
    """Forget the stamps of these files, so that the next scan reports them as changed if they exist."""
    by_folder: dict[bytes, set[str]] = {}
    for folder, name in map(paths.split, files):
        by_folder.setdefault(to_blob(folder), set()).add(name)
    sql = "SELECT names, stamps FROM folders JOIN stamps USING (path) WHERE path = ?"
    for key, forgotten in by_folder.items():
        if row := db.execute(sql, (key,)).fetchone():
            known = zip(_split(row[0]), array("q", row[1]), strict=True)
            stamps = array("q", [UNSETTLED if name in forgotten else stamp for name, stamp in known])
            db.execute("REPLACE INTO stamps VALUES (?, ?)", (key, stamps.tobytes()))


def _apply_in_time(changes: Changes, apply: Callable[[Changes], None]) -> None:
    """Apply the changes until the deadline, if there is one."""
    waiting = changes.changed
    size = _FILES_AT_A_TIME if deadline.is_on() else len(waiting)
    while True:
        changes.changed, waiting = waiting[:size], waiting[size:]
        apply(changes)
        changes.removed = []
        if not waiting or deadline.seconds_left() < 0:
            break
    for path in waiting:
        changes.put_off(path)


def _split(names: bytes) -> list[str]:
    return from_blob(names).split("\0") if names else []


def _scan(db: Database, backend: Scannable, watch: Watch) -> Changes:
    changes = Changes(watch.new_at_a_time if deadline.is_on() else None)
    rows = db.execute("SELECT path, stamp, folders, names, stamps FROM folders JOIN stamps USING (path)")
    known = changes._old = {from_blob(path): _FolderScan(*rest) for path, *rest in rows}
    count = sum(len(folder.stamps) // 8 for folder in known.values())
    trusting = watch.trust_above is not None and count > watch.trust_above
    unseen = set(known)
    waiting = [*watch.also, watch.top]
    while waiting:
        path = waiting.pop()
        try:
            folder = _scan_folder(backend, watch, path, known.get(path), trusting, changes)
        except LoomError as error:
            changes.skipped.append(Skipped(path or ".", str(error)))
            continue
        unseen.discard(path)
        waiting += [paths.join(path, name) for name in sorted(_split(folder.folders), reverse=True)]
    for path in unseen:
        changes._new[path] = None
        changes.removed += [paths.join(path, name) for name in _split(known[path].names)]
    return changes


def _scan_folder(
    backend: Scannable, watch: Watch, path: str, old: _FolderScan | None, trusting: bool, changes: Changes
) -> _FolderScan:
    old = old or _FolderScan(UNSETTLED, b"", b"", b"")
    old_stamps = array("q", old.stamps)
    stamp = backend.folder_stamp(path)
    stamp = stamp and stamp ^ watch.rules(path)
    is_same_folder = bool(stamp) and stamp == old.stamp
    if is_same_folder and trusting and not _has_unsettled(old.stamps):
        return old
    if changes._room == 0:
        changes._left += old_stamps.count(UNSETTLED) or 1
        return old
    if is_same_folder:
        folders, listed = old.folders, old.names
        names = _split(listed)
    else:
        entries = backend.entries(path)
        below = [
            name for name, kind in entries.items() if kind == "folder" and watch.enter(paths.join(path, name))
        ]
        names = watch.select(path, entries)
        folders, listed = to_blob("\0".join(below)), to_blob("\0".join(names))
    if listed == old.names:
        before = old_stamps
    else:
        by_name = dict(zip(_split(old.names), old_stamps, strict=True))
        before = array("q", [by_name.pop(name, UNSETTLED) for name in names])
        changes.removed += [paths.join(path, name) for name in by_name]
    put_off = _beyond_room(before, changes)
    # A file cannot be replaced without a change to its folder.
    is_trusted = trusting and is_same_folder
    if put_off or is_trusted:
        wanted = [at for at, was in enumerate(before) if not (is_trusted if was else at in put_off)]
        stamps = array("q", before)
        for at, now in zip(wanted, backend.stamps(path, [names[at] for at in wanted]), strict=True):
            stamps[at] = now
    else:
        stamps = array("q", backend.stamps(path, names))
    folder = _FolderScan(stamp, folders, listed, stamps.tobytes())
    unsettled = _has_unsettled(folder.stamps)
    if unsettled:
        # Make every unsettled file compare as changed, even if it was unsettled before too.
        before = array("q", [was if now else 1 for was, now in zip(before, stamps, strict=True)])
        for at in put_off:
            before[at] = UNSETTLED
    if unsettled or folder != old:
        changes._new[path] = folder
        changes.changed += [paths.join(path, name) for name in compress(names, map(ne, stamps, before))]
    return folder


def _beyond_room(before: array[int], changes: Changes) -> set[int]:
    """The places of those of a folder's new files that this scan has no room for."""
    if changes._room is None:
        return set()
    new = [at for at, was in enumerate(before) if not was]
    put_off = set(new[changes._room :])
    changes._room -= len(new) - len(put_off)
    changes._left += len(put_off)
    return put_off


def _has_unsettled(stamps: bytes) -> bool:
    # The search in bytes is quick, but a match can straddle two stamps, so confirm it.
    return bytes(8) in stamps and UNSETTLED in array("q", stamps)
