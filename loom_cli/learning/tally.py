"""Keeps a cache of the records in step with their files: each note's counts, marks and lessons."""

from __future__ import annotations

import json
import sqlite3
import zlib
from functools import partial
from typing import TYPE_CHECKING

from loom_cli.learning.record_files import record_names
from loom_cli.learning.records import FOLDERS, PRIVATE_FOLDERS, folder_of
from loom_cli.learning.tally_view import TallyView
from loom_cli.notes.moves import Moves
from loom_cli.results import Reporter, Skipped
from loom_cli.workspace import deadline, dot_loom, snapshot
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.cache import Cache, Database, transaction

if TYPE_CHECKING:
    from loom_cli.learning.summing import Summing

# Raise this when the tables, the analyser or the sharing of credit change.
_VERSION = 13
# A record is named by its type and id. Users' text is kept as a blob or in JSON, since it may not be UTF-8.
# `files` holds the digests of each file's records, so that packing known records needs no parsing.
# `leaving` holds the digests that may be in no file now, and `unsummed` the notes whose sums are out of date.
_TABLES = {
    "files": "path BLOB PRIMARY KEY, texts BLOB",
    "texts": "digest INTEGER PRIMARY KEY, record BLOB",
    "records": "record BLOB PRIMARY KEY, folder TEXT, at TEXT, data TEXT",
    "runs": "record BLOB PRIMARY KEY, at TEXT, name BLOB, success INTEGER, notes INTEGER, missed TEXT, "
    "holdout INTEGER, hook_chars INTEGER, was_shown INTEGER",
    "shown": "key BLOB, record BLOB, at TEXT, PRIMARY KEY (key, record)",
    "subjects": "subject BLOB, record BLOB, PRIMARY KEY (subject, record)",
    "uses": "key BLOB, record BLOB, at TEXT, share REAL, data TEXT, PRIMARY KEY (key, record)",
    "totals": "key BLOB PRIMARY KEY, cited INT, successes INT, last_at TEXT, helpful INT, wrong TEXT",
    "lessons": "key BLOB, version BLOB, at TEXT, good REAL, bad REAL, credit REAL, digest TEXT, "
    "PRIMARY KEY (key, version)",
    "taught": "term TEXT, key BLOB, version BLOB, weight REAL, PRIMARY KEY (term, key, version)",
    "queries": "key BLOB, version BLOB, queries TEXT, PRIMARY KEY (key, version)",
    "reviews": "key BLOB, reviewed BLOB, PRIMARY KEY (key, reviewed)",
    "unsummed": "key BLOB PRIMARY KEY, is_marked INTEGER",
}
_SCHEMA = f"""{snapshot.SCHEMA}
{"".join(f"CREATE TABLE {name} ({columns}) WITHOUT ROWID;" for name, columns in _TABLES.items())}
CREATE INDEX texts_by_record ON texts (record);
CREATE INDEX taught_by_key ON taught (key);
CREATE TABLE leaving (texts BLOB);
CREATE TABLE moves (digest INTEGER);
INSERT INTO moves VALUES (0)
"""
# Records never change. Up to this many, each is checked anyway; past it only their folders
# are, so that reading a note costs the same after years of runs.
_CHECKED_RECORDS = 1000
# Under a deadline: the share of the time left that the tally may take, and the new files of one scan.
_SHARE_OF_TIME = 0.75
_NEW_AT_A_TIME = 5000


class Tally:
    """Under a deadline it does what fits, and is read as far as it has got: a hook must still show notes."""

    def __init__(self, backend: Backend, reporter: Reporter) -> None:
        self._backend = backend
        self._reporter = reporter
        self._cache = Cache(backend, dot_loom.TALLY, _VERSION, _SCHEMA)

    def view(self) -> TallyView:
        # A path through a link is refused, and that must not stop a search.
        private = PRIVATE_FOLDERS if self._backend.kind(dot_loom.LOCAL) == "folder" else ()
        has_records = any(map(self._backend.kind, (*FOLDERS, *private)))
        return TallyView(snapshot.Reading(self._cache, self._refresh) if has_records else None)

    def _refresh(self, db: Database) -> list[Skipped]:
        if not deadline.is_on():
            return self._update(db)
        seconds = _SHARE_OF_TIME * deadline.seconds_left()
        (usual_wait,) = db.execute("PRAGMA busy_timeout").fetchone()
        # Wait only briefly for another process that is counting, and let others read during this one's turn.
        db.execute(f"PRAGMA busy_timeout = {max(round(1000 * seconds / 2), 0)}")
        db.execute("PRAGMA cache_spill = OFF")
        try:
            with deadline.within(seconds):
                return self._update_in_time(db)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return []
        finally:
            db.execute(f"PRAGMA busy_timeout = {usual_wait}")

    def _update_in_time(self, db: Database) -> list[Skipped]:
        while True:
            try:
                return self._update(db)
            except snapshot.UnfinishedError:
                if deadline.seconds_left() <= 0:
                    return []

    def _update(self, db: Database) -> list[Skipped]:
        moves = self._reset_after_moves(db)
        watch = snapshot.Watch(
            dot_loom.FOLDER,
            lambda path: bool(folder_of(path)),
            record_names,
            trust_above=_CHECKED_RECORDS,
            new_at_a_time=_NEW_AT_A_TIME,
            also=(dot_loom.PRIVATE,),
        )
        try:
            skipped = snapshot.refresh(db, self._backend, watch, partial(self._apply, db, moves))
        except snapshot.UnfinishedError:
            self._settle(db, moves, has_read_all=False)
            raise
        if db.execute("SELECT digest FROM moves").fetchone() == (None,):
            return self._update(db)
        self._settle(db, moves, has_read_all=True)
        return moves.skipped + skipped

    def _reset_after_moves(self, db: Database) -> Moves:
        """Citations of a note without an id follow its moves, so a new move changes old sums."""
        moves = Moves(self._backend)
        by_slug = [move for move in moves.all if move.note_id is None]
        digest = zlib.crc32(json.dumps(by_slug).encode()) if by_slug else 0
        if db.execute("SELECT digest FROM moves").fetchone() != (digest,):
            with transaction(db):
                for table in ("folders", "stamps", "problems", "leaving", *_TABLES):
                    db.execute(f"DELETE FROM {table}")
                db.execute("UPDATE moves SET digest = ?", (digest,))
        return moves

    def _apply(self, db: Database, moves: Moves, changes: snapshot.Changes) -> None:
        if any(path.startswith(dot_loom.PRIVATE) for path in changes.removed):
            # The shared part of a private twin was passed over, so everything is counted again.
            db.execute("UPDATE moves SET digest = NULL")
        elif changes.changed or changes.removed:
            summing = self._summing(db, moves)
            summing.read(changes, self._backend)
            if not deadline.is_on():  # These are all the changes, so one transaction does.
                summing.settle()

    def _settle(self, db: Database, moves: Moves, *, has_read_all: bool) -> None:
        """Go on with what a deadline has left undone, in this process or an earlier one."""
        if db.execute("SELECT 1 FROM unsummed UNION ALL SELECT 1 FROM leaving LIMIT 1").fetchall():
            with transaction(db):
                self._summing(db, moves).settle(has_read_all=has_read_all)

    def _summing(self, db: Database, moves: Moves) -> Summing:
        from loom_cli.learning.summing import Summing

        return Summing(db, moves, self._reporter)
