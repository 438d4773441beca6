"""How results look in a pipe: whole lines, with tabs between their fields."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, cast

from loom_cli.cli.render.text import count, safe_line, safe_text
from loom_cli.cli.render.wording import WORDING

if TYPE_CHECKING:
    from loom_cli.brief.builder import Brief
    from loom_cli.doctor.diagnosis import Diagnosis
    from loom_cli.git.sync import SyncPlan, SyncResult
    from loom_cli.links.graph import Links
    from loom_cli.memory.store import MemoryEntry
    from loom_cli.notes.model import ListedNote
    from loom_cli.prune.prune import PruneResult
    from loom_cli.review.status import Status
    from loom_cli.runs.stats import Stats
    from loom_cli.runs.verdicts import RunInfo
    from loom_cli.search.hits import Hit, SearchResults
    from loom_cli.search.similar import SimilarNote
    from loom_cli.transfer.importer import ImportResult
    from loom_cli.workspace.grep import GrepResult


def rows(records: Iterable[Sequence[object]]) -> None:
    """One line for each record, its fields separated by tabs."""
    lines = map(_row, records)
    while some := "".join(islice(lines, 200)):  # Under PYTHONUNBUFFERED each write is a system call.
        sys.stdout.write(some)


def _row(record: Sequence[object]) -> str:
    fields = list(map(str, record))
    if not "".join(fields).isprintable():
        fields = list(map(safe_line, fields))
    return "\t".join(fields) + "\n"


def line(text: object) -> None:
    rows([[text]])


def exact(content: str | bytes) -> None:
    """Content as it is, for a pipe."""
    sys.stdout.flush()
    sys.stdout.buffer.write(content if isinstance(content, bytes) else content.encode(errors="replace"))


def notes(listing: Iterable[ListedNote]) -> None:
    rows((note.slug, note.kind, note.title, *_doubts(note)) for note in listing)


def similar(listing: Iterable[SimilarNote]) -> None:
    rows((note.slug, f"{note.score:.3f}", note.title, *_doubts(note)) for note in listing)


def _doubts(note: ListedNote) -> list[str]:
    """One more field, only for a note that is disputed, stale, outdated or a draft."""
    return [" ".join(note.doubts)] if note.stale or note.disputes or note.outdated or note.draft else []


def questions(listing: Iterable[ListedNote]) -> None:
    rows((note.slug, "answered" if note.answered else "open", note.title, *_doubts(note)) for note in listing)


def hits(results: SearchResults) -> None:
    rows(
        [hit.slug, f"{hit.score:.3f}", hit.line, hit.title, _with_doubts(hit), *filter(None, [hit.explain])]
        for hit in results
    )


def _with_doubts(hit: Hit) -> str:
    return "".join(f"[{doubt}] " for doubt in hit.doubts) + hit.snippet


def runs(listing: Iterable[RunInfo]) -> None:
    rows((one.id, one.verdict, one.at, len(one.notes), one.name or "") for one in listing)


def run(found: RunInfo) -> None:
    runs([found])
    rows(("note", note.slug, note.use) for note in found.notes)
    rows(("missed" if query in found.missed else "query", query) for query in found.queries)
    rows(("commit", commit) for commit in found.commits)
    rows((how, slug) for how in ("shown", "written") for slug in getattr(found, how))


def brief(found: Brief) -> None:
    exact(found.text)
    rows(("why", one.slug, one) for one in found.explain or ())


def grep(result: GrepResult) -> None:
    for name in result.matches:
        shown = safe_line(name)
        for number, text, span in result.lines(name):
            mark = ":" if span else "-"
            print(f"{shown}{mark}{number}{mark}{safe_text(text)}" if number else "--")


def memories(entries: Iterable[MemoryEntry]) -> None:
    rows((entry.key, entry.memory_type, entry.title, entry.content) for entry in entries)


def links(result: Links) -> None:
    rows(
        ("link" if link.slug else "broken", link.slug or link.target, link.type, link.line)
        for link in result.links
    )
    rows(("backlink", source.slug, source.type, source.line) for source in result.backlinks)


def problems(result: Diagnosis) -> None:
    for problem in result.fixed:
        print(safe_line(f"fixed: {problem.path}"), file=sys.stderr)
    for problem in result:
        line(f"{problem.place}: {problem.severity}: {WORDING.word(problem.message)}")


def status(result: Status) -> None:
    lists = {
        name: value for name, value in vars(result).items() if isinstance(value, list) and name != "skipped"
    }
    rows((name, one.slug, one.why, one.command) for name, concerns in lists.items() for one in concerns)
    if result.unshared_files:
        rows([("unshared_files", result.unshared_files, "Records and other files.", "loom sync")])


def stats(result: Stats) -> None:
    rows((key, getattr(result, key)) for key in ("notes", "runs", "successes", "never_read_count"))
    for name in ("helpful", "failing", "never_read"):
        named = (use for use in getattr(result, name) if use.is_clear or name == "never_read")
        rows((name, use.slug, use.success_count, use.cited_count) for use in named)
    rows(("period", period.period, period.successes, period.runs) for period in result.timeline)
    rows([("pending", result.pending)])
    rates = {"with_notes": result.with_notes, "without_notes": result.without_notes}
    rates |= {"shown": result.holdout.shown, "held_out": result.holdout.held_out} if result.holdout else {}
    for name, rate in rates.items():
        rows([(name, rate.successes, rate.runs, *(f"{end:.3f}" for end in rate.interval or ()))])
    rows(("found_nothing", one.count, one.query) for one in result.found_nothing)
    rows([("conclusion", result.conclusion)])
    rows([("holdout_conclusion", result.holdout.conclusion)] if result.holdout else [])
    rows((f"hooks_{key}", value) for key, value in (vars(result.hooks) if result.hooks else {}).items())


def pruned(result: PruneResult) -> None:
    rows((key, getattr(result, key)) for key in ("notes_deleted", "notes_kept", "versions_deleted"))
    rows(("deleted", slug) for slug in result.deleted)
    rows(("archived", slug) for slug in result.archived)
    sys.stdout.flush()
    if reasons := [f"{one.action} {one.slug}: {WORDING.word(one.reason)}" for one in result.reasons]:
        print("\n".join(map(safe_line, reasons)), file=sys.stderr)


def synced(result: SyncResult) -> None:
    if getattr(result, "dry_run", False):
        _sync_plan(cast("SyncPlan", result))
        return
    rows((step, slug) for step in ("merged", "restored") for slug in getattr(result, step))
    steps = [step for step in ("committed", "pulled", "pushed") if getattr(result, step)]
    line(f"{result.branch}: {', '.join(steps) or 'up to date'}")


def _sync_plan(plan: SyncPlan) -> None:
    rows([*(("commit", path) for path in plan.files), *(("push", commit) for commit in plan.commits)])
    steps = [f'commit {count(len(plan.files), "file")} as "{plan.message}"'] if plan.files else []
    steps += [f"push to {plan.remote}"] if plan.will_push else []
    line(f"{plan.branch}: " + (f"would {' and '.join(steps)}" if steps else "nothing to commit or push"))


def imported(result: ImportResult, as_sentence: bool) -> None:
    sorts = ("notes", "revisions", "memories", "outcomes", "files", "unchanged")
    counts = [*((sort, getattr(result, sort)) for sort in sorts), ("skipped", len(result.skipped))]
    if as_sentence:
        listed = ", ".join(f"{sort} {number:,}" for sort, number in counts)
        line(f"{'Would import' if result.dry_run else 'Imported'}: {listed}")
    else:
        rows(counts)
