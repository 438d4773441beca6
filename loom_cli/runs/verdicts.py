"""The runs that have ended, and later verdicts on them: by a person, or by CI on their commits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import field
from datetime import datetime, timedelta

from loom_cli import times
from loom_cli.errors import ConflictError, InvalidInputError, NotFoundError
from loom_cli.hints import Command, Option, hint
from loom_cli.learning.records import OPENED, SHOWN, Record, Verdict
from loom_cli.learning.tally_view import Judged
from loom_cli.notes.moves import Moves
from loom_cli.notes.store import new_id, now
from loom_cli.partition import Partition
from loom_cli.results import Listing, Result, check_count
from loom_cli.runs.current import Attribution
from loom_cli.workspace.text import clean_text

VERDICTS = {"success": True, "failure": False, "none": None}


class UsedNote(Result):
    """`use` is shown, opened, named, marked or rejected. `order` is its place among those opened."""

    slug: str
    use: str
    order: int | None
    queries: list[str]


class RunInfo(Result):
    """`name` is the id that it had while open. `verdict` is success, failure or none."""

    id: str
    name: str | None
    at: str
    by: str | None
    verdict: str
    #: Who gave the verdict, if that was after the run.
    judged_by: str | None
    notes: list[UsedNote]
    queries: list[str]
    #: Those of the queries that found nothing.
    missed: list[str]
    commits: list[str]
    #: The slugs of the notes that hooks or briefs showed it, and of those that it wrote or changed.
    shown: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)


class Judgement(Attribution):
    """The commits that were judged, and the ids of the pending runs here that made any of them."""

    commits: list[str]
    runs: list[str]


def _meant(verdict: str) -> bool | None:
    if verdict == "pending":  # As a terminal shows it.
        return None
    if verdict not in VERDICTS:
        raise InvalidInputError(f"There is no verdict '{verdict}'. Give success, failure or none.")
    return VERDICTS[verdict]


def _slugs_shown(run: Record) -> list[str]:
    return [note.slug for note in run.shown] + [note.slug for note in run.notes if note.use == SHOWN]


def _described(partition: Partition, runs: Sequence[Judged]) -> list[RunInfo]:
    moves = Moves(partition.backend)
    return [
        RunInfo(
            run.id,
            run.run,
            run.at,
            run.by,
            next(word for word, meaning in VERDICTS.items() if meaning is success),
            verdicts[-1].by if verdicts else None,
            [
                UsedNote(moves.follow(one.slug, run.at), one.use or OPENED, one.order, one.queries)
                for one in run.notes
            ],
            list(dict.fromkeys([*(query for one in run.notes for query in one.queries), *run.missed])),
            list(run.missed),
            list(run.commits),
            list(dict.fromkeys(moves.follow(slug, run.at) for slug in _slugs_shown(run))),
            [moves.follow(slug, run.at) for slug in run.written],
        )
        for run, success, verdicts in runs
    ]


def list_runs(
    partition: Partition, verdict: str | None, limit: int | None, since: times.Since | None
) -> Listing[RunInfo]:
    check_count("limit", limit)
    tally = partition.tally.view()
    wanted = list(VERDICTS.values()) if verdict is None else [_meant(verdict)]
    runs = tally.latest_runs(limit, wanted, "" if since is None else times.parse_since(since))
    return Listing(_described(partition, runs), tally.skipped)


def one_run(partition: Partition, author: str, name: str, verdict: str | None) -> RunInfo:
    """A run, after giving it the verdict if there is one."""
    success = None if verdict is None else _meant(verdict)
    found = partition.tally.view().runs_named(name) if clean_text(name, "run id") else []
    if len(found) > 1:
        ids = ", ".join(one.run.id for one in found[:5]) + (", ..." if len(found) > 5 else "")
        raise ConflictError(f"'{name}' names {len(found)} runs. Give one of their ids: {ids}")
    if not found:
        if name.strip() and partition.runs.has_log(name):
            raise NotFoundError(
                f"The run '{name}' is still open." + hint(" End it with {}.", Command("attribute"))
            )
        raise NotFoundError(f"There is no run '{name}'." + hint(" See {}.", Command("runs")))
    if verdict is not None and success is not found[0].success:
        _publish(partition, Verdict(new_id(), _after(found[0].verdicts), success, author, found[0].run.id))
        found = partition.tally.view().runs_named(found[0].run.id)
    return _described(partition, found)[0]


def _after(verdicts: Sequence[Verdict]) -> str:
    """Now, or just after the verdicts that a new one replaces, if their makers' clocks were ahead."""
    latest = max((one.at for one in verdicts if one.at < "9999"), default="")
    return (
        now() if latest < now() else times.format_time(datetime.fromisoformat(latest) + timedelta.resolution)
    )


def _publish(partition: Partition, verdict: Verdict) -> None:
    with partition.backend.lock():
        partition.gate().publish(verdict)


def judge_commits(
    partition: Partition, author: str, success: bool | None, revisions: str | Iterable[str], *, has_more: bool
) -> Judgement:
    """Record a verdict on commits. It applies to each pending run that made one, in whichever clone."""
    from loom_cli.learning.commits import Commits, are_all_syncs, named_by

    if not isinstance(revisions, Iterable):
        raise InvalidInputError("The commit must be text. Give a hash, a branch or a range.")
    if not isinstance(success, bool) or has_more:
        raise InvalidInputError(
            "A verdict on a commit is a success or a failure, and names no note."
            + hint(" Give {} with an outcome and nothing else.", Option("commit"))
        )
    commits, root = Commits([], []), partition.storage.backend.root
    for revision in [revisions] if isinstance(revisions, str) else revisions:
        named = named_by(root, clean_text(revision, "commit"))
        if not named.hashes:
            partition.reporter.warn(f"The range '{revision}' holds no commit, so nothing was judged.")
        commits = Commits(*(list(dict.fromkeys(old + new)) for old, new in zip(commits, named, strict=True)))
    if not commits.hashes:
        return Judgement([], [], [])
    if are_all_syncs(root, commits.hashes):
        # Where a push starts CI, a verdict on the commit of a verdict would go on for ever.
        return Judgement([], commits.hashes, [])
    verdict, tally = Verdict(new_id(), now(), success, author, None, *commits), partition.tally.view()
    judged, earlier = tally.runs_judged_by(verdict), tally.verdicts_naming(verdict.subjects)
    if not judged and tally.latest_runs(1, [None], ""):
        partition.reporter.warn(
            "No run in this clone made these commits, though one may arrive later. "
            "After a squash, judge the branch's own commits."
        )
    standing = {subject: one.success for one in earlier for subject in one.subjects}
    if {*map(standing.get, verdict.subjects), *(run.success for run in judged)} != {success}:
        replaced = [*earlier, *(one for run in judged for one in run.verdicts)]
        _publish(partition, verdict._replace(at=_after(replaced)))
    runs = _described(partition, judged)
    slugs = list(dict.fromkeys(note.slug for run in runs for note in run.notes))
    return Judgement(slugs, commits.hashes, [run.id for run in runs])
