"""Updates the tally from changed record files, and counts again for the notes that they concern.

Under a deadline, both steps stop in time, and the tally holds what is left for a later process.
"""

from __future__ import annotations

import json
import zlib
from array import array
from datetime import datetime
from hashlib import blake2b

from loom_cli.errors import InvalidInputError, LoomError, NotFoundError
from loom_cli.learning.counting import add_up, current_verdict
from loom_cli.learning.credit import Evidence, lessons_from, shares
from loom_cli.learning.record_files import pack_fault
from loom_cli.learning.records import (
    NOTES,
    AnyRecord,
    Mark,
    Record,
    Verdict,
    as_stored,
    folder_of,
    is_abridged,
    pack_lines,
    parse_line,
    parse_records,
    record_from,
)
from loom_cli.learning.tally_view import record_name, verdicts_on
from loom_cli.notes.moves import Moves
from loom_cli.results import Reporter
from loom_cli.workspace import deadline
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.cache import Database, to_blob
from loom_cli.workspace.dot_loom import OUTCOMES
from loom_cli.workspace.snapshot import Changes

# Older evidence than this has faded to nothing.
_MOST_EVIDENCE = 500
_FILES_AT_ONCE = 500
_FEWEST_STEPS = 200


def _digest(folder: str, text: bytes) -> int:
    """It covers the folder too, since the same text in another folder is another sort of record."""
    return int.from_bytes(blake2b(text, digest_size=8, person=folder.encode()[-16:]).digest(), signed=True)


class Summing:
    """For use within one transaction."""

    def __init__(self, db: Database, moves: Moves, reporter: Reporter) -> None:
        self._db = db
        self._moves = moves
        self._reporter = reporter
        #: The notes to count again, and those among them whose marks have changed.
        self._keys: set[bytes] = set()
        self._marked: set[bytes] = set()
        self._judged: set[bytes] = set()
        self._steps = 0

    def _has_time(self) -> bool:
        """Asked before each step. The first few are always taken, so that the work ends some day."""
        self._steps += 1
        return self._steps <= _FEWEST_STEPS or deadline.seconds_left() > 0

    def read(self, changes: Changes, backend: Backend) -> None:
        """Take in the records of the changed files. The sums wait for `settle`."""
        # A record that only moved into a pack both leaves and arrives, and so changes no count.
        leaving = self._take_leaving() | self._forget(changes.removed + changes.changed)
        arrived = set[int]()
        for path in self._reporter.track("Counting outcomes", changes.changed):
            try:
                if not (self._has_time() and self._read(backend, path, leaving, arrived)):
                    changes.put_off(path)
            except NotFoundError:
                continue
            except LoomError as error:
                changes.retry_later(path)
                self._db.execute("INSERT INTO problems VALUES (?, ?)", (to_blob(path), to_blob(str(error))))
        self._keep_for_later(leaving - arrived)

    def settle(self, *, has_read_all: bool = True) -> None:
        """Drop the records that no file holds any more, and count again for the notes that need it.

        While files are still to be read, most sums would be wasted. Disputes must not wait, though.
        """
        db = self._db
        if has_read_all:
            self._drop_leaving()
        sql = "SELECT key FROM unsummed WHERE is_marked OR ? ORDER BY is_marked DESC, key"
        keys = [key for (key,) in db.execute(sql, (has_read_all,))]
        for key in self._reporter.track("Counting outcomes", keys):
            self._sum_again(key)
            db.execute("DELETE FROM unsummed WHERE key = ?", (key,))
            if deadline.seconds_left() < 0:
                break

    def _take_leaving(self) -> set[int]:
        stored = b"".join(texts for (texts,) in self._db.execute("SELECT texts FROM leaving"))
        if stored:
            self._db.execute("DELETE FROM leaving")
        return set(array("q", stored))

    def _drop_leaving(self) -> None:
        db, gone = self._db, self._take_leaving()
        for (texts,) in db.execute("SELECT texts FROM files") if gone else ():
            gone.difference_update(array("q", texts))
        while gone and self._has_time():
            digest = gone.pop()
            (name,) = db.execute("SELECT record FROM texts WHERE digest = ?", (digest,)).fetchone()
            db.execute("DELETE FROM texts WHERE digest = ?", (digest,))
            if not db.execute("SELECT 1 FROM texts WHERE record = ?", (name,)).fetchone():
                self._remove(name)
        self._keep_for_later(gone)

    def _keep_for_later(self, leaving: set[int]) -> None:
        if leaving:
            self._db.execute("INSERT INTO leaving VALUES (?)", (array("q", leaving).tobytes(),))
        self._judge_again()
        self._db.executemany("INSERT OR IGNORE INTO unsummed VALUES (?, 0)", zip(self._keys))
        self._db.executemany("REPLACE INTO unsummed VALUES (?, 1)", zip(self._marked))
        self._keys, self._marked, self._judged = set(), set(), set()

    def _forget(self, files: list[str]) -> set[int]:
        """Returns the digests of the texts that these files held."""
        db, held = self._db, array("q")
        has_problems = db.execute("SELECT 1 FROM problems").fetchone()
        places = sorted(map(to_blob, files))
        for start in range(0, len(places), _FILES_AT_ONCE):
            some = places[start : start + _FILES_AT_ONCE]
            among = f"WHERE path IN ({','.join('?' * len(some))})"
            held.frombytes(
                b"".join(texts for (texts,) in db.execute(f"SELECT texts FROM files {among}", some))
            )
            for table in ("files", "problems") if has_problems else ("files",):
                db.execute(f"DELETE FROM {table} {among}", some)
        return set(held)

    def _read(self, backend: Backend, path: str, leaving: set[int], arrived: set[int]) -> bool:
        """Add a file's records, and return whether there was time for all. Raises what is wrong with it."""
        folder, data = folder_of(path) or OUTCOMES, backend.read(path)
        if path.endswith(".json"):
            digests = [_digest(folder, data.rstrip(b"\r\n"))]
            self._store(folder, digests[0], parse_records(path, data)[0])
        else:
            lines = {_digest(folder, line): (number, line) for number, line in pack_lines(data)}
            digests = list(lines)
            for digest in (digest for digest in digests if digest not in leaving):
                if not self._has_time():
                    return False
                self._store(folder, digest, parse_line(folder, *lines[digest]))
                # Until the pack has been read to its end, no file is known to hold this record.
                leaving.add(digest)
        self._db.execute("INSERT INTO files VALUES (?, ?)", (to_blob(path), array("q", digests).tobytes()))
        arrived.update(digests)
        if fault := pack_fault(path, data):
            raise InvalidInputError(fault)
        return True

    def _store(self, folder: str, digest: int, record: AnyRecord) -> None:
        name, stored = record_name(type(record), record.id), json.dumps(as_stored(record))
        self._db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", (digest, name))
        before = self._db.execute("SELECT data FROM records WHERE record = ?", (name,)).fetchone()
        if before and is_abridged(record) and not is_abridged(self._load(name)):
            return
        if before != (stored,):
            if before:
                self._remove(name)
            self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?)", (name, folder, record.at, stored))
            self._add(name, record)

    def _load(self, name: bytes) -> AnyRecord:
        folder, data = self._db.execute(
            "SELECT folder, data FROM records WHERE record = ?", (name,)
        ).fetchone()
        return record_from(folder, json.loads(data))

    def _uses(self, record: AnyRecord) -> list[tuple[bytes, float, str]]:
        """The key of each note that a record is about, its share of the credit, and its details as JSON."""
        if isinstance(record, Mark):
            return [(to_blob(record.key(self._moves)), 1, json.dumps(record))]
        notes = record.keyed(self._moves) if isinstance(record, Record) else {}
        parts = shares(notes)
        return [
            (to_blob(key), parts.get(key, 0), json.dumps([note.queries, note.version or ""]))
            for key, note in notes.items()
        ]

    def _add(self, name: bytes, record: AnyRecord) -> None:
        for key, share, data in self._uses(record):
            self._db.execute("INSERT INTO uses VALUES (?, ?, ?, ?, ?)", (key, name, record.at, share, data))
            (self._marked if isinstance(record, Mark) else self._keys).add(key)
        if isinstance(record, Record):
            missed = json.dumps(record.missed) if record.missed else None
            used = len(record.notes) + (record.withheld == NOTES)
            row = name, record.at, to_blob(record.run or ""), record.success, used, missed
            hooks = record.holdout, record.hook_chars, record.was_shown_notes
            self._db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, *hooks))
            for shown in record.keys_shown(self._moves):
                self._db.execute("INSERT INTO shown VALUES (?, ?, ?)", (to_blob(shown), name, record.at))
        for subject in () if isinstance(record, Mark) else map(to_blob, record.subjects):
            self._db.execute("INSERT OR IGNORE INTO subjects VALUES (?, ?)", (subject, name))
        if isinstance(record, Record):  # A verdict may reach this clone before its run does.
            self._judge(name, record, record.success)
        elif isinstance(record, Verdict):
            self._judged.update(map(to_blob, record.subjects))

    def _remove(self, name: bytes) -> None:
        record = self._load(name)
        for key, _, _ in self._uses(record):
            self._db.execute("DELETE FROM uses WHERE key = ? AND record = ?", (key, name))
            self._keys.add(key)
        for subject in () if isinstance(record, Mark) else map(to_blob, record.subjects):
            self._db.execute("DELETE FROM subjects WHERE subject = ? AND record = ?", (subject, name))
            self._judged.add(subject)
        for shown in record.keys_shown(self._moves) if isinstance(record, Record) else ():
            self._db.execute("DELETE FROM shown WHERE key = ? AND record = ?", (to_blob(shown), name))
        for table in ("records", "runs"):
            self._db.execute(f"DELETE FROM {table} WHERE record = ?", (name,))

    def _judge_again(self) -> None:
        """Give the runs whose verdicts have changed their current one."""
        sql = "SELECT record, success FROM subjects JOIN runs USING (record) WHERE subject = ?"
        runs = dict(row for subject in self._judged for row in self._db.execute(sql, (subject,)))
        for name, before in runs.items():
            run = self._load(name)
            assert isinstance(run, Record)
            self._judge(name, run, before)

    def _judge(self, name: bytes, run: Record, before: bool | None) -> None:
        success = current_verdict(run, verdicts_on(self._db, run))
        if success != before:
            self._db.execute("UPDATE runs SET success = ? WHERE record = ?", (success, name))
            self._keys.update(key for key, _, _ in self._uses(run))

    def _sum_again(self, key: bytes) -> None:
        db = self._db
        for table in ("totals", "lessons", "taught", "queries", "reviews"):
            db.execute(f"DELETE FROM {table} WHERE key = ?", (key,))
        sql = (
            "SELECT uses.at, share, data, runs.record IS NULL, success "
            "FROM uses LEFT JOIN runs USING (record) WHERE key = ?"
        )
        rows = db.execute(sql, (key,)).fetchall()
        runs = [(at, share, data, success) for at, share, data, is_mark, success in rows if not is_mark]
        marks = [Mark(*json.loads(data)) for _, _, data, is_mark, _ in rows if is_mark]
        counts, helpful, wrong = add_up([(at, success) for at, _, _, success in runs], marks)
        if counts.cited_count or helpful or wrong:
            db.execute(
                "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?)",
                (key, *counts, len(helpful), json.dumps(wrong)),
            )
        # Accepting a note that was edited by hand accepts the state before that edit too.
        states = {
            state for mark in marks if mark.reviewed for state in (mark.reviewed, mark.reviewed.split(" ")[0])
        }
        db.executemany("INSERT INTO reviews VALUES (?, ?)", [(key, to_blob(state)) for state in states])
        judged = [run for run in runs if run[3] is not None]
        weighty = sorted((row for row in judged if row[1]), reverse=True)[:_MOST_EVIDENCE]
        evidence = [
            Evidence(at, share, bool(success), *json.loads(data)) for at, share, data, success in weighty
        ]
        evidence += [
            Evidence(mark.at, 1, True, [mark.query] if mark.query else [], mark.version or "", mark.by)
            for mark in helpful
        ]
        if evidence:
            self._teach(key, sorted(evidence, key=lambda one: one.at, reverse=True))

    def _teach(self, key: bytes, newest_first: list[Evidence]) -> None:
        at = newest_first[0].at
        for text, lesson in lessons_from(newest_first, datetime.fromisoformat(at)).items():
            version, queries = to_blob(text), json.dumps(lesson.queries)
            digest = f"{zlib.crc32(queries.encode()):08x}" if lesson.queries else None
            row = key, version, at, lesson.good, lesson.bad, sum(lesson.queries.values()), digest
            self._db.execute("INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self._db.execute("INSERT INTO queries VALUES (?, ?, ?)", (key, version, queries))
            terms = [(term, key, version, weight) for term, weight in lesson.terms.items() if weight]
            self._db.executemany("INSERT INTO taught VALUES (?, ?, ?, ?)", terms)
