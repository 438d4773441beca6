"""The rules that turn records into a note's counts, for the tally and for `prune` alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from loom_cli.learning.records import CURRENT, HELPFUL, MENDED, WRONG, AnyRecord, Mark, Record, Verdict
from loom_cli.notes.counts import Counts
from loom_cli.notes.moves import Moves


class Totals(NamedTuple):
    """What the records say of one note."""

    counts: Counts
    #: The helpful marks that their authors have not taken back.
    helpful: list[Mark]
    #: The marks that dispute the note for as long as its body is the one that they name.
    wrong: list[Mark]


def add_up(runs: Iterable[tuple[str, bool | None]], marks: Sequence[Mark]) -> Totals:
    """`runs` holds the time and verdict of each run that used the note. A pending one is no citation yet."""
    judged = [(at, success) for at, success in runs if success is not None]
    last_at = max((at for at, _ in judged), default=None)
    return Totals(Counts(len(judged), sum(success for _, success in judged), last_at), *_current_marks(marks))


def current_verdict(run: Record, verdicts: Iterable[Verdict]) -> bool | None:
    """The latest of the verdicts on a run, else the one that it ended with."""
    latest = max(verdicts, key=lambda verdict: (verdict.at, verdict.id), default=None)
    return run.success if latest is None else latest.success


def _current_marks(marks: Sequence[Mark]) -> tuple[list[Mark], list[Mark]]:
    """The helpful marks and the disputes that still stand.

    Marking a note as wrong takes back one's earlier helpful marks, and any later mark ends one's dispute.
    A helpful mark that is repeated for the same run and query counts once. A review ends the disputes that
    it names. Only the correcting note itself shows whether a correction still stands.
    """
    helpful: dict[tuple[str | None, ...], Mark] = {}
    latest: dict[tuple[str, bool], Mark] = {}
    taken_back_by: set[str] = set()
    mendings: dict[str | None, list[Mark]] = {}
    settled = {dispute for mark in marks for dispute in mark.settles}
    for mark in sorted(marks, key=lambda mark: (mark.at, mark.id), reverse=True):
        if mark.kind == MENDED:
            mendings.setdefault(mark.mended_from, []).append(mark)
            continue
        # An agent has its user's name. The user's mark ends the agent's dispute, but not the other way round.
        if not mark.correction and (mark.by, False) not in latest:
            latest.setdefault((mark.by, bool(mark.agent)), mark)
        if mark.kind == WRONG:
            taken_back_by.add(mark.by)
        elif mark.kind == HELPFUL and mark.by not in taken_back_by:
            helpful.setdefault((mark.by, mark.run, mark.query), mark)
    disputes = [mark for mark in latest.values() if mark.kind == WRONG and mark.id not in settled]
    wrong = [mark for mark in marks if mark.correction]
    wrong += [one for mark in disputes for one in _with_mended(mark, mendings)]
    return list(helpful.values()), wrong


def _with_mended(dispute: Mark, mendings: Mapping[str | None, list[Mark]]) -> list[Mark]:
    """A dispute, and a copy of it for each body that `mv` made by updating the disputed one's links."""
    found = [dispute]
    for known in found:
        for mended in mendings.get(known.body_digest, ()):
            copy = dispute._replace(body_digest=mended.body_digest, wording_digest=mended.wording_digest)
            found += [] if copy in found else [copy]
    return found


class RecordCounts:
    """The records by note key, straight from their files. `prune` must not rely on a cache."""

    def __init__(self) -> None:
        # Each record is kept by its id, since it may be both in a pack and in a file of its own.
        self._runs: dict[str, dict[str, Record]] = {}
        self._marks: dict[str, dict[str, Mark]] = {}
        self._verdicts: dict[str, dict[str, Verdict]] = {}
        self._last_shown: dict[str, str] = {}

    def add(self, records: Iterable[AnyRecord], moves: Moves) -> None:
        for record in records:
            if isinstance(record, Record):
                for key in record.keyed(moves):
                    self._runs.setdefault(key, {})[record.id] = record
                for key in record.keys_shown(moves):
                    self._last_shown[key] = max(self._last_shown.get(key, ""), record.at)
            elif isinstance(record, Verdict):
                for subject in record.subjects:
                    self._verdicts.setdefault(subject, {})[record.id] = record
            else:
                self._marks.setdefault(record.key(moves), {})[record.id] = record

    def _verdicts_of_runs(self, key: str) -> Iterator[tuple[str, bool | None]]:
        """The time and verdict of each run that used a note."""
        for run in self._runs.get(key, {}).values():
            if self._verdicts:
                given = (one for name in run.subjects for one in self._verdicts.get(name, {}).values())
                yield run.at, current_verdict(run, given)
            else:
                yield run.at, run.success

    def uses(self, keys: Iterable[str], in_header: Counts) -> Counts:
        """The counts that `read` gives, with each helpful mark as one more citation and success.

        The time is that of the last use of any sort: a pending run and a mark of `current` count too.
        """
        counts = in_header
        for key in keys:
            if key not in self._runs and key not in self._marks:
                continue
            runs, marks = list(self._verdicts_of_runs(key)), list(self._marks.get(key, {}).values())
            cited, helpful, _ = add_up(runs, marks)
            confirmed = [mark for mark in marks if mark.kind == CURRENT]
            moments = [at for at, _ in runs] + [mark.at for mark in helpful + confirmed]
            counts = counts.plus(cited).plus(Counts(len(helpful), len(helpful), max(moments, default=None)))
        return counts

    def was_shown(self, keys: Iterable[str], since: str) -> bool:
        """Whether a hook showed the note after that time."""
        return any(key in self._last_shown and self._last_shown[key] >= since for key in keys)

    def awaits_verdict(self, key: str, since: str) -> bool:
        """Whether a run that is still pending used the note after that time."""
        return any(success is None and at > since for at, success in self._verdicts_of_runs(key))
