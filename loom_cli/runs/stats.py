"""What the records say about the notes, and about whether they help."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from itertools import islice
from statistics import NormalDist

from loom_cli import times
from loom_cli.index.filters import Condition
from loom_cli.learning.misses import logged_misses
from loom_cli.notes.counts import note_keys
from loom_cli.notes.labels import label_key
from loom_cli.notes.model import ListedNote
from loom_cli.partition import Partition
from loom_cli.results import Result, Skipped, check_count
from loom_cli.search.corpus import Corpus
from loom_cli.search.listing import list_notes
from loom_cli.search.tasks import Wanted, fitting

_Z_95 = 1.96
_RUNS_WITH_MISSES = 1000
# With fewer, a note that is merely read beside another could seem to be the cause.
_FEWEST_CITATIONS = 10
_CAVEAT = "It proves no cause: runs that found notes may have had other tasks than those that did not."


class NoteUse(Result):
    slug: str
    title: str
    cited_count: int
    success_count: int
    changed_at: str
    #: Whether its runs went better (or, for a failing note, worse) than the others by more than chance.
    is_clear: bool = False


class Period(Result):
    """A day, a week (named by its Monday) or a month."""

    period: str
    runs: int
    successes: int
    success_rate: float


class Rate(Result):
    """`interval` is Wilson's, and holds the true rate 95 times in 100."""

    runs: int
    successes: int
    success_rate: float | None
    interval: list[float] | None


class Miss(Result):
    """A search that found nothing, and that no note fits yet."""

    query: str
    count: int
    last_at: str


class Holdout(Result):
    """The conversations in which hooks showed notes, against those that were chosen at random to get none."""

    shown: Rate
    held_out: Rate
    conclusion: str


class HookCost(Result):
    """Of the runs in which hooks said anything: how many were shown notes, and how much text they got."""

    runs: int
    runs_shown_notes: int
    chars_per_run: int
    most_chars: int


class Stats(Result):
    """`failing` notes were read in more failed runs than successful ones; `helpful` are the rest.

    That is a mere count. The notes with evidence enough to be named have `is_clear`, and come first.
    """

    notes: int
    runs: int
    successes: int
    success_rate: float | None
    helpful: list[NoteUse]
    failing: list[NoteUse]
    never_read: list[NoteUse]
    never_read_count: int
    timeline: list[Period]
    skipped: list[Skipped]
    #: The runs without a verdict, which count in no rate.
    pending: int
    with_notes: Rate
    without_notes: Rate
    conclusion: str
    found_nothing: list[Miss]
    holdout: Holdout | None
    hooks: HookCost | None = None


def gather_stats(partition: Partition, limit: int, since: times.Since | None) -> Stats:
    check_count("limit", limit)
    start = "" if since is None else times.parse_since(since)
    corpus = partition.corpus()
    notes = list_notes(corpus, Condition({}, with_sources=True), None)
    if start:
        _count_only_since(notes, corpus.tally.counts_since(start))
    outcomes = corpus.tally.outcomes(start)
    judged = [(day, success, used, count) for day, success, used, count in outcomes if success is not None]
    overall, with_notes, without = (
        rate_of((success, count) for _, success, used, count in judged if used in wanted)
        for wanted in ((True, False), (True,), (False,))
    )

    # One note in twenty would stand out by chance, so the bar rises with their number (Bonferroni).
    compared = sum(note.cited_count >= _FEWEST_CITATIONS for note in notes)
    z = NormalDist().inv_cdf(1 - 0.025 / max(compared, 1))

    def margin(note: ListedNote) -> int:
        return 2 * note.success_count - note.cited_count

    def uses(chosen: list[ListedNote], direction: int = 0) -> list[NoteUse]:
        clear = {note.slug for note in chosen if direction and _effect(note, overall, z) == direction}
        return [
            NoteUse(
                one.slug, one.title, one.cited_count, one.success_count, one.changed_at, one.slug in clear
            )
            for one in sorted(chosen, key=lambda note: note.slug not in clear)[:limit]
        ]

    read = sorted(
        (note for note in notes if note.cited_count), key=lambda note: (margin(note), note.cited_count)
    )
    met = corpus.tally.met_without_citation(start)
    unread = [
        note
        for note in reversed(notes.results)
        if not (note.source or note.cited_count or note.helpful_count)
        and met.isdisjoint(note_keys(note.id, note.slug))
    ]
    pending = sum(count for _, success, _, count in outcomes if success is None)
    misses = corpus.tally.missed(_RUNS_WITH_MISSES) + logged_misses(partition.backend)
    hook_runs, shown_runs, chars, most_chars = corpus.tally.hook_use(start)
    return Stats(
        sum(not note.source for note in notes),
        overall.runs,
        overall.successes,
        overall.success_rate,
        uses([note for note in reversed(read) if margin(note) >= 0], 1),
        uses([note for note in read if margin(note) < 0], -1),
        uses(unread),
        len(unread),
        _timeline([(day, success, count) for day, success, _, count in judged]),
        notes.skipped,
        pending,
        with_notes,
        without,
        _conclusion(with_notes, without),
        _still_missing(corpus, [(at, query) for at, query in misses if at >= start], limit),
        _holdout(rate_of(corpus.tally.trial(False, start)), rate_of(corpus.tally.trial(True, start))),
        HookCost(hook_runs, shown_runs, round(chars / hook_runs), most_chars) if hook_runs else None,
    )


def _effect(note: ListedNote, overall: Rate, z: float) -> int:
    """1 if the runs that read a note clearly went better than the others, -1 if worse, and otherwise 0."""
    successes, failures = note.success_count, note.cited_count - note.success_count
    own = (True, successes), (False, failures)
    others = (True, overall.successes - successes), (False, overall.runs - overall.successes - failures)
    # Counts from a note's header may exceed those of the records, and then there is nothing to compare with.
    if note.cited_count < _FEWEST_CITATIONS or any(count < 0 for _, count in own + others):
        return 0
    _, low, high = difference(rate_of(own, z), rate_of(others, z)) or (0, 0, 0)
    return (low > 0) - (high < 0)


def _count_only_since(notes: Iterable[ListedNote], counts: Mapping[str, tuple[int, int]]) -> None:
    for note in notes:
        own = [counts[key] for key in note_keys(note.id, note.slug) if key in counts]
        note.cited_count, note.success_count = sum(one[0] for one in own), sum(one[1] for one in own)


def rate_of(outcomes: Iterable[tuple[bool, int]], z: float = _Z_95) -> Rate:
    """From pairs of a verdict and the number of runs that had it."""
    counted = list(outcomes)
    runs, successes = sum(count for _, count in counted), sum(count for success, count in counted if success)
    if not runs:
        return Rate(0, 0, None, None)
    rate, spread = successes / runs, z**2 / runs
    middle = (rate + spread / 2) / (1 + spread)
    reach = z * math.sqrt(rate * (1 - rate) / runs + spread / runs / 4) / (1 + spread)
    return Rate(runs, successes, rate, [max(middle - reach, 0), min(middle + reach, 1)])


def difference(one: Rate, other: Rate) -> tuple[float, float, float] | None:
    """How far one rate is above another, with the ends of Newcombe's 95% interval for that."""
    if one.success_rate is None or other.success_rate is None or not (one.interval and other.interval):
        return None
    gap = one.success_rate - other.success_rate
    below = math.hypot(one.success_rate - one.interval[0], other.interval[1] - other.success_rate)
    above = math.hypot(one.interval[1] - one.success_rate, other.success_rate - other.interval[0])
    return gap, gap - below, gap + above


def _worded(found: tuple[float, float, float], who: str, if_chance: str, if_clear: str) -> str:
    gap, low, high = found
    points = "{:+} points ({:+} to {:+})".format(*(round(100 * value) for value in found))
    if low <= 0 <= high:
        return f"The difference, {points}, could be chance. {if_chance}"
    return f"{who} succeeded {'more' if gap > 0 else 'less'} often: {points}. {if_clear}"


def _conclusion(with_notes: Rate, without: Rate) -> str:
    found = difference(with_notes, without)
    if found is None:
        return "Nothing can be said yet: that takes judged runs both with and without notes."
    return _worded(found, "Runs with notes", _CAVEAT, _CAVEAT)


def _holdout(shown: Rate, held_out: Rate) -> Holdout | None:
    found = difference(shown, held_out)
    if found is None:
        conclusion = "Nothing can be said yet: that takes judged conversations on both sides."
        return Holdout(shown, held_out, conclusion) if shown.runs or held_out.runs else None
    cause = "Chance chose the sides, so this is the hooks' effect."
    conclusion = _worded(found, "With hooks, conversations", "It takes more conversations.", cause)
    return Holdout(shown, held_out, conclusion)


def _still_missing(corpus: Corpus, searches: list[tuple[str, str]], limit: int) -> list[Miss]:
    """The most frequent first, without those that a note has been written for since."""
    misses: dict[str, Miss] = {}
    for at, query in sorted(searches):
        key = label_key(query)
        earlier = misses.get(key)
        misses[key] = Miss(query, earlier.count + 1 if earlier else 1, at)

    def is_still_missing(miss: Miss) -> bool:
        asked = miss.query[:1000].encode(errors="replace").decode()
        return not fitting(corpus, asked, Wanted(Condition({}, with_sources=True), 1), "normal", "bm25").shown

    ranked = sorted(misses.values(), key=lambda miss: (miss.count, miss.last_at), reverse=True)
    return list(islice(filter(is_still_missing, ranked[: limit + 100]), min(limit, len(ranked))))


def _timeline(outcomes: list[tuple[str, bool, int]]) -> list[Period]:
    span = (date.fromisoformat(outcomes[-1][0]) - date.fromisoformat(outcomes[0][0])).days if outcomes else 0
    periods: dict[str, list[tuple[bool, int]]] = {}
    for day, success, count in outcomes:
        start = date.fromisoformat(day)
        start -= timedelta(days=start.weekday() if span > 21 else 0)
        periods.setdefault(start.isoformat() if span <= 120 else day[:7], []).append((success, count))
    rates = {name: rate_of(counted) for name, counted in periods.items()}
    return [
        Period(name, rate.runs, rate.successes, rate.successes / rate.runs) for name, rate in rates.items()
    ]
