"""What the records add up to, straight from their files. The tally caches the same sums."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from loom_cli.learning.records import HELPFUL, MENDED, WRONG, AnyRecord, Mark, Record, Verdict
from loom_cli.notes.counts import Counts
from loom_cli.notes.moves import Moves


def current_verdict(run: Record, verdicts: Iterable[Verdict]) -> bool | None:
    """The latest of the verdicts on a run, else its own outcome."""
    latest = max(verdicts, key=lambda verdict: (verdict.at, verdict.id), default=None)
    return run.success if latest is None else latest.success


def current_marks(marks: Sequence[Mark]) -> tuple[list[Mark], list[Mark]]:
    """Of one note's marks, the helpful ones that stand, and each author's last if it says `wrong`.

    That one is given once for each body that it holds for.
    """
    helpful: dict[tuple[str | None, ...], Mark] = {}
    last: dict[str, Mark] = {}
    retracted: set[str] = set()
    mendings: dict[str | None, list[str | None]] = {}
    for mark in sorted(marks, key=lambda mark: (mark.at, mark.id), reverse=True):
        if mark.verdict == MENDED:
            mendings.setdefault(mark.mended_from, []).append(mark.body_digest)
            continue
        last.setdefault(mark.by, mark)
        if mark.verdict == WRONG:
            retracted.add(mark.by)
        elif mark.verdict == HELPFUL and mark.by not in retracted:
            helpful.setdefault((mark.by, mark.run, mark.query), mark)
    wrong = [
        mark._replace(body_digest=digest)
        for mark in last.values()
        if mark.verdict == WRONG
        for digest in _with_mended(mark.body_digest, mendings)
    ]
    return list(helpful.values()), wrong


def _with_mended(digest: str | None, mendings: Mapping[str | None, list[str | None]]) -> list[str | None]:
    digests = [digest]
    for known in digests:
        digests += {one for one in mendings.get(known, ()) if one not in digests}
    return digests


class RecordCounts:
    """By note key. A helpful mark counts as a success here, and any use that was not blame is activity."""

    def __init__(self) -> None:
        # Each by its id, since a record may be in a pack and loose too.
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
            elif record.is_use:
                self._marks.setdefault(record.key(moves), {})[record.id] = record

    def _judged(self, key: str) -> Iterator[tuple[str, bool | None]]:
        """The time and verdict of each run that used a note."""
        for run in self._runs.get(key, {}).values():
            if self._verdicts:
                given = (one for name in run.subjects for one in self._verdicts.get(name, {}).values())
                yield run.at, current_verdict(run, given)
            else:
                yield run.at, run.success

    def counts(self, keys: Iterable[str], own: Counts) -> Counts:
        """A note's counts, from its keys and those in its own header."""
        cited, successes, last = own
        for key in keys:
            uses = list(self._judged(key)) if key in self._runs else []
            if key in self._marks:
                uses += [(one.at, one.verdict == HELPFUL or None) for one in self._marks[key].values()]
            for at, success in uses:
                cited, successes = cited + (success is not None), successes + bool(success)
                last = max(last or "", at)
        return Counts(cited, successes, last)

    def was_shown(self, keys: Iterable[str], since: str) -> bool:
        """Whether a hook showed the note after that time."""
        return any(key in self._last_shown and self._last_shown[key] >= since for key in keys)

    def awaits_verdict(self, key: str, since: str) -> bool:
        """Whether a run that still has none used the note after that time."""
        return any(success is None and at > since for at, success in self._judged(key))
