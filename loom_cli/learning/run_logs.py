"""The logs of open runs: what each has searched for, been shown and opened, until it ends."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

from loom_cli import times
from loom_cli.errors import InvalidInputError
from loom_cli.learning.records import (
    AT_START,
    MARKED,
    NAMED,
    OPENED,
    REJECTED,
    USES,
    Citation,
    Record,
    Shown,
    parse_records,
    record_path,
)
from loom_cli.notes.counts import note_key
from loom_cli.notes.moves import Moves
from loom_cli.notes.store import now
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.dot_loom import OUTCOMES, PENDING
from loom_cli.workspace.jsonfile import dump_object, parse_object

if TYPE_CHECKING:
    from loom_cli.learning.gate import Gate

OPEN_DAYS = 7
KEPT_DAYS = 90

_QUERIES_PER_NOTE = 20
_MOST_MISSES = 20
# The keys of each sort of entry. 1.0.0 knows only the first two.
_SHAPES = (
    {"read": list, "at": str},
    {"query": str, "found": list},
    {"read": list, "at": str, "how": str, "versions": list},
    {"query": str, "found": list, "matches": list},
    {"began": dict},
    {"missed": str},
    {"private": list},
    {"holdout": bool},
    {"shown": list, "on": str, "chars": int, "at": str},
    {"written": list, "at": str},
    {"closing": str, "at": str},
)

LogEntry = dict[str, Any]


class Seen(NamedTuple):
    """A note as it was when a run used it."""

    id: str | None
    slug: str
    version: str | None = None


class RunLogs:
    """One append-only file for each open run of a partition.

    They have a lock of their own, so that reading a note seldom waits for a writer.
    """

    def __init__(self, backend: Backend, gate: Callable[[], Gate]) -> None:
        self._backend = backend
        self._gate = gate

    @staticmethod
    def _path(run_id: str) -> str:
        return f"{dot_loom.RUN_LOGS}/{paths.encode_name(run_id, 'run id')}.log"

    def _append(
        self, run_id: str, entry: LogEntry, more: LogEntry | None = None, *, flush: bool = False
    ) -> None:
        """`more` gets its own line: 1.0.0 may end this run, and drops an entry with unknown keys."""
        lines = dump_object(entry) + (dump_object({"more": more}) if more else b"")
        with self._backend.lock("runs"):
            # The first newline separates this entry from one that a crash may have cut short.
            self._backend.append(self._path(run_id), b"\n" + lines, flush=flush)

    def _entries(self, path: str) -> list[LogEntry]:
        entries: list[LogEntry] = []
        for line in (self._backend.read_optional(path, 1 << 30) or b"").split(b"\n"):
            with suppress(InvalidInputError):
                entry = parse_object(line) if line else {}
                more = entry.get("more")
                if entries and isinstance(more, dict):
                    entries[-1] |= more
                else:
                    entries.append(entry)
        return list(filter(_is_sound, entries))

    def log_beginning(self, run_id: str, positions: Mapping[str, str]) -> None:
        self._append(run_id, {"began": positions})

    def log_use(self, run_id: str, notes: Sequence[Seen], how: str) -> None:
        """`how` is one of USES, or REJECTED for a note that the run has found fault with."""
        read, versions = [note[:2] for note in notes], [note.version for note in notes]
        self._append(run_id, {"read": read, "at": now()}, {"how": how, "versions": versions})

    def log_search(self, run_id: str, query: str, matches: Mapping[tuple[str | None, str], float]) -> None:
        self._append(run_id, {"query": query, "found": list(matches)}, {"matches": list(matches.values())})

    def log_shown(
        self, run_id: str, notes: Sequence[tuple[str | None, str]], occasion: str, chars: int
    ) -> None:
        """`notes` holds ids and slugs. `chars` is the length of all that the hook said."""
        self._append(run_id, {"shown": notes, "on": occasion, "chars": chars, "at": now()})

    def log_written(self, run_id: str, note_id: str | None, slug: str) -> None:
        self._append(run_id, {"written": [(note_id, slug)], "at": now()})

    def log_private(self, run_id: str, slugs: set[str]) -> None:
        if slugs:
            self._append(run_id, {"private": sorted(slugs)})

    def log_miss(self, run_id: str, query: str) -> None:
        self._append(run_id, {"missed": query})

    def log_holdout(self, run_id: str, is_held_out: bool) -> None:
        self._append(run_id, {"holdout": is_held_out})

    def slugs_used(self, run_id: str) -> set[str]:
        return {note.slug for note, _ in self._uses(self._entries(self._path(run_id)))}

    def slugs_at_hand(self, run_id: str, since: str) -> set[str]:
        """The slugs of the notes that a run has used or written since then."""
        entries = [entry for entry in self._entries(self._path(run_id)) if entry.get("at", "") >= since]
        return {slug for key in ("read", "written") for _, slug, _ in self._named_under(key, entries)}

    def slugs_met(self, run_id: str) -> set[str]:
        """The slugs of the notes that a run used, or that its searches returned."""
        found = {slug for entry in self._entries(self._path(run_id)) for _, slug in entry.get("found", ())}
        return found | self.slugs_used(run_id)

    def has_log(self, run_id: str) -> bool:
        return self._backend.kind(self._path(run_id)) is not None

    def has_written(self, run_id: str) -> bool:
        return any(entry.get("written") for entry in self._entries(self._path(run_id)))

    def has_trace(self, run_id: str) -> bool:
        """Whether a run has read, written or missed a note, or been shown one after its start."""
        return any(
            entry.get("read") or entry.get("written") or entry.get("missed") or _shows_a_choice(entry)
            for entry in self._entries(self._path(run_id))
        )

    def beginning(self, run_id: str) -> dict[str, str]:
        """Where the work trees stood when the run began."""
        return next((entry["began"] for entry in self._entries(self._path(run_id)) if "began" in entry), {})

    def slugs_found(self, run_id: str) -> dict[str, set[str]]:
        return _slugs_found(self._entries(self._path(run_id)))

    def query_that_showed(self, run_id: str, note: Seen) -> str | None:
        shown = _searches(self._entries(self._path(run_id))).get(note_key(note.id, note.slug))
        return next(reversed(shown)) if shown else None

    def discard(self, run_id: str) -> None:
        if self.has_log(run_id):
            with self._backend.lock("runs"):
                self._backend.remove([self._path(run_id)])

    def close(
        self, draft: Record, named: Sequence[Seen], with_queries: bool, *, is_baseline: bool
    ) -> list[str]:
        """Publish `draft` with the notes that its run used or that are named, then clear the log.

        A run without notes is published only if `is_baseline`. The record's id goes into the log first, so
        that a retry after a crash either reuses the id or sees that the record is already published.
        """
        with self._backend.lock(), self._backend.lock("runs"):
            entries = self._entries(self._path(draft.run)) if draft.run else []
            record, counted, first_open = draft, list[Citation](), 0
            for position, entry in enumerate(entries):
                if "closing" in entry:
                    if published := self._published(entry["closing"], entry["at"]):
                        counted += published.notes
                        record, first_open, is_baseline = draft, position, False
                    else:
                        record = draft._replace(id=entry["closing"], at=entry["at"])
            done = {note_key(note.id, note.slug) for note in counted}
            uses = [*self._uses(entries[first_open:]), *((note, NAMED) for note in named)]
            notes = [
                note
                for key, note in _citations(uses, entries if with_queries else ()).items()
                if key not in done
            ]
            missed = [entry["missed"] for entry in entries[first_open:] if with_queries and "missed" in entry]
            holdout = next((one["holdout"] for one in entries if "holdout" in one), None)
            missed = list(dict.fromkeys(missed))[-_MOST_MISSES:]
            record = record._replace(notes=notes, missed=missed, holdout=holdout)
            record = self._with_trace(record, entries[first_open:])
            if notes or is_baseline:
                if draft.run:
                    self._append(draft.run, {"closing": record.id, "at": record.at}, flush=True)
                gate = self._gate()
                gate.take_as_private(slug for entry in entries for slug in entry.get("private", ()))
                gate.publish(record, _slugs_found(entries))
            if draft.run:
                self.discard(draft.run)
        return [note.slug for note in counted + notes]

    def _with_trace(self, record: Record, entries: Sequence[LogEntry]) -> Record:
        """With what hooks showed the run, and what it wrote."""
        shown: dict[str, Shown] = {}
        for note_id, slug, entry in self._named_under("shown", entries):
            shown.setdefault(slug, Shown(note_id, slug, entry["on"]))
        written = list(dict.fromkeys(slug for _, slug, _ in self._named_under("written", entries)))
        chars = sum(entry.get("chars", 0) for entry in entries)
        return record._replace(shown=list(shown.values()), hook_chars=chars or None, written=written)

    def _named_under(self, key: str, entries: Iterable[LogEntry]) -> list[tuple[str | None, str, LogEntry]]:
        """The id and present slug of each note that entries list under a key, with its entry."""
        listed = [(note_id, slug, entry) for entry in entries for note_id, slug in entry.get(key, ())]
        if not listed:
            return []
        moves = Moves(self._backend)
        return [(note_id, moves.follow(slug, entry["at"]), entry) for note_id, slug, entry in listed]

    def _published(self, record_id: str, at: str) -> Record | None:
        for folder in (OUTCOMES, PENDING):
            path = record_path(folder, record_id, at)
            if data := self._backend.read_optional(path):
                data = self._backend.read_optional(dot_loom.private_twin(path)) or data
                return next(one for one in parse_records(path, data) if isinstance(one, Record))
        return None

    def _uses(self, entries: Iterable[LogEntry]) -> list[tuple[Seen, str]]:
        reads = [entry for entry in entries if "read" in entry]
        if not reads:
            return []
        moves = Moves(self._backend)
        return [
            (Seen(note_id, moves.follow(slug, entry["at"]), version), entry.get("how", OPENED))
            for entry in reads
            for (note_id, slug), version in zip(
                entry["read"], entry.get("versions") or repeat(None), strict=False
            )
        ]

    def _logs_by_age(self) -> list[tuple[str, float]]:
        logs = (
            (f"{dot_loom.RUN_LOGS}/{name}", self._backend.status(f"{dot_loom.RUN_LOGS}/{name}"))
            for name in self._backend.entries(dot_loom.RUN_LOGS)
        )
        moment = times.now().timestamp()
        return [(path, (moment - log.modified) / 86400) for path, log in logs if log and log.kind == "file"]

    def keys_in_use(self, *, or_shown: bool = False) -> set[str]:
        """The keys of the notes that recent open runs have read."""
        recent = [path for path, days in self._logs_by_age() if days <= OPEN_DAYS]
        entries = [entry for path in recent for entry in self._entries(path)]
        notes = [(note.id, note.slug) for note, _ in self._uses(entries)]
        notes += [(note_id, slug) for note_id, slug, _ in self._named_under("shown", entries) if or_shown]
        return {note_key(*note) for note in notes}

    def remove_abandoned(self) -> None:
        self._backend.remove(path for path, days in self._logs_by_age() if days > KEPT_DAYS)


def _shows_a_choice(entry: LogEntry) -> bool:
    return bool(entry.get("shown")) and entry["on"] != AT_START


def _is_sound(entry: LogEntry) -> bool:
    """Whether a line is one that loom wrote: a log can also arrive with a stranger's repository."""
    if {key: type(value) for key, value in entry.items()} not in _SHAPES:
        return False
    notes = entry.get("read") or entry.get("found") or entry.get("shown") or entry.get("written") or []
    return (
        ("at" not in entry or times.normal_time(entry["at"]) == entry["at"])
        and all(
            isinstance(note, list) and list(map(type, note)) in ([str, str], [NoneType, str])
            for note in notes
        )
        and entry.get("how", OPENED) in (*USES, REJECTED)
        and all(isinstance(version, str | None) for version in entry.get("versions", ()))
        and all(isinstance(slug, str) for slug in entry.get("private", ()))
        and all(isinstance(match, float | int) for match in entry.get("matches", ()))
        and all(isinstance(position, str) for position in entry.get("began", {}).values())
    )


def _slugs_found(entries: Iterable[LogEntry]) -> dict[str, set[str]]:
    """By query, the slugs that it returned."""
    found: dict[str, set[str]] = {}
    for entry in entries:
        if "query" in entry:
            found.setdefault(entry["query"], set()).update(slug for _, slug in entry["found"])
    return found


def _searches(entries: Iterable[LogEntry]) -> dict[str, dict[str, float | None]]:
    """By note key, the queries that showed it, the latest last, each with how well it matched."""
    searches: dict[str, dict[str, float | None]] = {}
    for entry in entries:
        for note, match in zip(entry.get("found", ()), entry.get("matches") or repeat(None), strict=False):
            shown = searches.setdefault(note_key(*note), {})
            shown.pop(entry["query"], None)
            shown[entry["query"]] = match
    return searches


def _citations(uses: Iterable[tuple[Seen, str]], entries: Iterable[LogEntry]) -> dict[str, Citation]:
    """Each note once, with the strongest use that the run made of it."""
    searches = _searches(entries)
    notes: dict[str, Seen] = {}
    ways: dict[str, list[str]] = {}
    opened: dict[str, None] = {}
    for note, how in uses:
        key = note_key(note.id, note.slug)
        notes[key] = note
        ways.setdefault(key, []).append(how)
        if how == OPENED:
            opened.pop(key, None)
            opened[key] = None
    order = {key: place for place, key in enumerate(opened, 1)}
    citations = {}
    for key, note in notes.items():
        if used := set(ways[key]) - {REJECTED}:
            # A note that the run found wrong was read, but has no part in its outcome.
            is_rejected = [how for how in ways[key] if how in (MARKED, REJECTED)][-1:] == [REJECTED]
            use = REJECTED if is_rejected else max(used, key=USES.index)
            shown = searches.get(key, {})
            match = next(reversed(shown.values()), None)
            queries = list(shown)[-_QUERIES_PER_NOTE:]
            citations[key] = Citation(note.id, note.slug, queries, use, order.get(key), match, note.version)
    return citations
