"""Reads the tally. One view serves one operation, for which the cache is refreshed once."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from loom_cli.learning.records import AnyRecord, Mark, Record, Verdict, record_from
from loom_cli.notes.counts import Counts
from loom_cli.results import Skipped
from loom_cli.workspace.cache import Database, from_blob, to_blob
from loom_cli.workspace.dot_loom import VERDICTS
from loom_cli.workspace.snapshot import Reading

#: A note's key, and a version of its text.
LessonName = tuple[str, str]

# Of the notes that learned a very common word, only those that learned it best can gain by it.
_LEARNERS_PER_TERM = 300


class NoteCounts(NamedTuple):
    counts: Counts
    helpful: int
    #: The marks that dispute the note for as long as its body is the one that they name.
    wrong: list[Mark]


class Learned(NamedTuple):
    """One lesson without its words. The weights are as they were at the time `at`."""

    version: str
    at: str
    good: float
    bad: float
    credit: float


class Judged(NamedTuple):
    """A run with its current verdict, and all the later verdicts on it."""

    run: Record
    success: bool | None
    verdicts: list[Verdict]


def record_name(sort: type[AnyRecord], record_id: str) -> bytes:
    return to_blob(f"{sort.__name__}:{record_id}")


def verdicts_on(db: Database, run: Record) -> list[Verdict]:
    return _verdicts_naming(db, run.subjects)


def _verdicts_naming(db: Database, subjects: Sequence[str]) -> list[Verdict]:
    sql = "SELECT data FROM subjects JOIN records USING (record) WHERE subject = ? AND folder = ?"
    stored = {data for subject in subjects for (data,) in db.execute(sql, (to_blob(subject), VERDICTS))}
    found = (record_from(VERDICTS, json.loads(data)) for data in stored)
    return sorted((one for one in found if isinstance(one, Verdict)), key=lambda one: (one.at, one.id))


class TallyView:
    def __init__(self, reading: Reading | None) -> None:
        self._reading = reading

    @property
    def skipped(self) -> list[Skipped]:
        return self._reading.skipped if self._reading else []

    def _rows(self, sql: str, *each: Sequence[object]) -> list[Any]:
        """The rows of a query, run once for each set of values."""
        if self._reading is None or not each:
            return []
        return self._reading.read(lambda db: [row for values in each for row in db.execute(sql, values)])

    def _by_keys(self, sql: str, keys: Iterable[str]) -> list[Any]:
        return self._rows(sql + " WHERE key = ?", *((to_blob(key),) for key in keys))

    def totals(self, keys: Sequence[str]) -> dict[str, NoteCounts]:
        """By note key. For very many keys it gives those of all notes, which is quicker."""
        sql = "SELECT key, cited, successes, last_at, helpful, wrong FROM totals"
        rows = self._rows(sql, ()) if len(keys) > 5000 or not keys else self._by_keys(sql, keys)
        return {
            from_blob(key): NoteCounts(
                Counts(*counts), helpful, [] if wrong == "[]" else [Mark(*one) for one in json.loads(wrong)]
            )
            for key, *counts, helpful, wrong in rows
        }

    def disputed_keys(self) -> list[str]:
        """The keys of the notes that are disputed, unless their bodies have changed since."""
        return [from_blob(key) for (key,) in self._rows("SELECT key FROM totals WHERE wrong != '[]'", ())]

    def reviews(self) -> set[tuple[bytes, bytes]]:
        """Each note's key with each `review_key` that a person has accepted, as the caches hold them."""
        return set(self._rows("SELECT key, reviewed FROM reviews", ()))

    def reviews_of(self, keys: Iterable[str]) -> set[str]:
        return {from_blob(state) for (state,) in self._by_keys("SELECT reviewed FROM reviews", keys)}

    def confirmations(self, keys: Iterable[str]) -> dict[str, list[Sequence[str]]]:
        """By note key, the states of the code for which marks of `current` confirmed it, the latest first."""
        sql = "SELECT key, data FROM uses WHERE key = ? AND record BETWEEN ? AND ? ORDER BY at DESC"
        marks = record_name(Mark, ""), record_name(Mark, "") + b"\xff"
        found: dict[str, list[Sequence[str]]] = {}
        for key, data in self._rows(sql, *((to_blob(key), *marks) for key in keys)):
            if about := Mark(*json.loads(data)).about:
                found.setdefault(from_blob(key), []).append(about)
        return found

    def lessons(self, keys: Iterable[str]) -> dict[str, list[Learned]]:
        found: dict[str, list[Learned]] = {}
        for key, version, *rest in self._by_keys(
            "SELECT key, version, at, good, bad, credit FROM lessons", keys
        ):
            found.setdefault(from_blob(key), []).append(Learned(from_blob(version), *rest))
        return found

    def taught(self, terms: Iterable[str]) -> dict[str, dict[LessonName, float]]:
        """For each term, the weight with which lessons hold it."""
        sql = "SELECT term, key, version, weight FROM taught WHERE term = ? ORDER BY weight DESC LIMIT ?"
        found: dict[str, dict[LessonName, float]] = {}
        for term, key, version, weight in self._rows(sql, *((term, _LEARNERS_PER_TERM) for term in terms)):
            found.setdefault(term, {})[from_blob(key), from_blob(version)] = weight
        return found

    def query_digests(self) -> dict[LessonName, str]:
        """For each lesson that has queries, a digest of them."""
        rows = self._rows("SELECT key, version, digest FROM lessons WHERE digest IS NOT NULL", ())
        return {(from_blob(key), from_blob(version)): digest for key, version, digest in rows}

    def queries(self, names: Iterable[LessonName]) -> dict[LessonName, dict[str, float]]:
        sql = "SELECT key, version, queries FROM queries WHERE key = ? AND version = ?"
        rows = self._rows(sql, *(tuple(map(to_blob, name)) for name in names))
        return {(from_blob(key), from_blob(version)): json.loads(queries) for key, version, queries in rows}

    def outcomes(self, since: str) -> list[tuple[str, bool | None, bool, int]]:
        """How many runs there were for each day, verdict, and whether they used or were shown any note."""
        sql = (
            "SELECT substr(at, 1, 10), success, notes > 0 OR was_shown, count(*) FROM runs WHERE at >= ? "
            "GROUP BY 1, 2, 3 ORDER BY 1"
        )
        return [
            (day, None if success is None else bool(success), bool(used), count)
            for day, success, used, count in self._rows(sql, (since,))
        ]

    def counts_since(self, since: str) -> dict[str, tuple[int, int]]:
        """By note key, its citations and successes in the runs since then."""
        sql = (
            "SELECT key, count(*), total(success) FROM uses JOIN runs USING (record) "
            "WHERE runs.at >= ? AND success IS NOT NULL GROUP BY key"
        )
        return {from_blob(key): (cited, int(won)) for key, cited, won in self._rows(sql, (since,))}

    def met_without_citation(self, since: str) -> set[str]:
        """The keys of the notes that hooks showed, or that pending runs used."""
        sql = (
            "SELECT key FROM shown WHERE at >= ?1 UNION SELECT key FROM uses "
            "WHERE record IN (SELECT record FROM runs WHERE success IS NULL AND at >= ?1)"
        )
        return {from_blob(key) for (key,) in self._rows(sql, (since,))}

    def hook_use(self, since: str) -> tuple[int, int, int, int]:
        """The runs that hooks spoke in, those that got notes, their characters, and the most of one."""
        sql = (
            "SELECT count(*), total(was_shown), total(hook_chars), max(hook_chars) FROM runs "
            "WHERE hook_chars AND at >= ?"
        )
        runs, shown, chars, most = next(iter(self._rows(sql, (since,))), (0, 0, 0, 0))
        return runs, int(shown), int(chars), most or 0

    def trial(self, is_held_out: bool, since: str) -> list[tuple[bool, int]]:
        """How many conversations on one side of the holdout had each verdict."""
        sql = (
            "SELECT success, count(*) FROM runs "
            "WHERE holdout = ? AND success IS NOT NULL AND at >= ? "
            "GROUP BY 1"
        )
        return [(bool(success), count) for success, count in self._rows(sql, (is_held_out, since))]

    def missed(self, most_runs: int) -> list[tuple[str, str]]:
        """The time and text of the searches that found nothing in the latest runs that had any."""
        rows = self._rows(
            "SELECT at, missed FROM runs WHERE missed IS NOT NULL ORDER BY at DESC LIMIT ?", (most_runs,)
        )
        return [(at, query) for at, missed in rows for query in json.loads(missed)]

    def latest_runs(self, limit: int | None, verdicts: Sequence[bool | None], since: str) -> list[Judged]:
        wanted = " OR ".join(["success IS ?"] * len(verdicts))
        most = -1 if limit is None else min(limit, 2**62)
        return self._runs(f"({wanted}) AND at >= ?", [*verdicts, since], most)

    def runs_named(self, name: str) -> list[Judged]:
        """The run with this id, else those that had this id while they were open."""
        return self._runs("record = ?", [record_name(Record, name)]) or self._runs(
            "name = ?", [to_blob(name)]
        )

    def runs_judged_by(self, verdict: Verdict) -> list[Judged]:
        named = "SELECT CAST(value AS BLOB) FROM json_each(?)"
        sql = f"record IN (SELECT record FROM subjects WHERE subject IN ({named}))"
        return self._runs(sql, [json.dumps(verdict.subjects)])

    def verdicts_naming(self, subjects: Sequence[str]) -> list[Verdict]:
        """The verdicts on any of these commits or runs, the oldest first."""
        return self._reading.read(lambda db: _verdicts_naming(db, subjects)) if self._reading else []

    def _runs(self, where: str, values: Sequence[object], limit: int = -1) -> list[Judged]:
        chosen = f"SELECT record, success, at FROM runs WHERE {where} ORDER BY at DESC LIMIT ?"
        sql = f"SELECT folder, data, success FROM ({chosen}) r JOIN records USING (record) ORDER BY r.at DESC"

        def read(db: Database) -> list[Judged]:
            rows = db.execute(sql, (*values, limit)).fetchall()
            runs = ((record_from(folder, json.loads(data)), success) for folder, data, success in rows)
            return [
                Judged(run, None if success is None else bool(success), verdicts_on(db, run))
                for run, success in runs
                if isinstance(run, Record)
            ]

        return self._reading.read(read) if self._reading else []
