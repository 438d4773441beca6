"""The open run of each thread and task: what it logs, and how it ends."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING

import loom_cli
from loom_cli.errors import GitError, InvalidInputError, LoomError
from loom_cli.hints import Command, Option, hint
from loom_cli.notes.model import NoteFile, NoteInfo, shorten
from loom_cli.notes.store import new_id, now
from loom_cli.partition import Partition, Storage
from loom_cli.results import Result
from loom_cli.secrets.rules import masked
from loom_cli.workspace import paths

if TYPE_CHECKING:
    from loom_cli.learning.run_logs import RunLogs, Seen

_open_runs: ContextVar[tuple[Run, ...]] = ContextVar("loom_runs", default=())


class Attribution(Result):
    """The slugs of the notes that gained a citation."""

    notes: list[str]


class Deferred(Attribution):
    """A run that waits for its verdict. Its notes gain their citation when one of `commits` is judged."""

    commits: list[str]


class Run:
    """An open run. Each thread and asyncio task has its own."""

    def __init__(self, partition: Partition, run_id: str, author: str, home: Storage | None = None) -> None:
        self.id = run_id
        self._author = author
        self._partition = partition
        #: The copy of the notebook that keeps the run's logs and records, if it is in another work tree.
        self._home = home
        self._visited = {partition.folder: self._keeper(partition)}
        self._is_open = True
        #: Whether something could not be logged.
        self.has_gaps = False
        #: Where the work trees stood, for a run that has begun and logged nothing yet.
        self._began: Mapping[str, str] | None = None

    def begin(self) -> None:
        """Create the run's log if it has none, so that other processes can join. A first read does so too."""
        self._log(self._partition, lambda _: None)

    def attribute(
        self, success: bool | None = None, notes: str | Iterable[str] = (), *, pending: bool = False
    ) -> Attribution:
        """Cite each note read so far or named, once, and empty the log. `pending` leaves the verdict open."""
        return attribute(self._partition, self, self._author, success, notes, pending)

    def discard(self) -> None:
        """Empty the log, and cite nothing."""
        self._began = None
        for partition in list(self._visited.values()):
            with suppress(LoomError):
                partition.runs.discard(self.id)

    def finish(self, success: bool | None) -> None:
        """End a run that other processes took part in, as any user. With None it is discarded.

        If the verdict cannot be recorded this only warns, and a named run's log stays for a retry.
        """
        try:
            self._gather()
            if success is None:
                self.discard()
            elif self._exists():  # Another process may have ended it.
                self.attribute(success)
        except LoomError as error:
            retry = hint(" Then run {} with {}.", Command("attribute"), Option("run", self.id))
            self._partition.reporter.warn("The run is not attributed. " + str(error) + retry)

    def end(self, success: bool | None, made: loom_cli.Commits) -> None:
        """Record a shared run with the commits that it made, unless it has ended. None leaves it pending."""
        self._gather()
        if self._exists():
            attribute(self._partition, self, self._author, success, (), success is None, made)

    def has_used_notes(self) -> bool:
        self._gather()
        return any(partition.runs.slugs_used(self.id) for partition in self._logged_in())

    def has_searched_or_met_notes(self) -> bool:
        """Whether a record would say anything of the notebook. Pinned notes at the start say nothing."""
        self._gather()
        return any(partition.runs.has_trace(self.id) for partition in self._logged_in())

    def _keeper(self, partition: Partition) -> Partition:
        return self._home.partition(partition.folder) if self._home else partition

    def _gather(self) -> None:
        """Find the users' partitions in which other processes have logged to this run."""
        storage = self._home or self._partition.storage
        partitions = [] if self._partition.folder else storage.all_partitions()
        self._visited |= {one.folder: one for one in partitions if one.runs.has_log(self.id)}

    def _logged_in(self) -> list[Partition]:
        return [partition for partition in list(self._visited.values()) if partition.runs.has_log(self.id)]

    def _exists(self) -> bool:
        return self._began is not None or bool(self._logged_in())

    def _log(self, partition: Partition, write: Callable[[RunLogs], None], slugs: Iterable[str] = ()) -> None:
        """`slugs` are those of the notes that `write` logs."""
        try:
            keeper = self._visited[partition.folder] = self._keeper(partition)
            if not keeper.runs.has_log(self.id):
                began = _positions(partition) if self._began is None else self._began
                keeper.runs.log_beginning(self.id, began)
                self._began = None
            slugs = [slug for slug in slugs if self._home or ":" in slug]
            if slugs:
                from loom_cli.notes.privacy import private_slugs

                # The work tree that keeps the record may have other ignore rules, and outlive this one.
                # And by the run's end, a private source's name may have gone to a shared one.
                keeper.runs.log_private(self.id, private_slugs(partition.backend, slugs))
            write(keeper.runs)
        except LoomError as error:
            self.has_gaps = True
            partition.reporter.warn("This was not logged to the run. " + str(error))


def _positions(partition: Partition) -> dict[str, str]:
    from loom_cli.learning.commits import positions

    return positions(partition.storage.backend.root)


def new_run_id() -> str:
    return os.urandom(10).hex()


@contextmanager
def open_run(
    partition: Partition, run_id: str | None, author: str, home: Storage | None = None
) -> Iterator[Run]:
    """Make a run the current one. Without an id it is a fresh one, whose log ends with the block."""
    run = Run(partition, new_run_id() if run_id is None else run_id, author, home)
    if run_id is not None:
        partition.store.guard.check({"the run id": str(run_id)})  # If it only warns, no record gets the id.
    paths.encode_name(run.id, "run id")
    run._began = _positions(partition) if run_id is None else None
    token = _open_runs.set((run, *_open_runs.get()))
    try:
        yield run
    finally:
        run._is_open = False
        _open_runs.reset(token)
        if run_id is None:
            run.discard()


def current_run(partition: Partition) -> Run | None:
    """The innermost open run on this notebook."""
    identity = partition.storage.identity
    return next(
        (run for run in _open_runs.get() if run._is_open and run._partition.storage.identity == identity),
        None,
    )


def seen(note: NoteFile) -> Seen:
    from loom_cli.learning.run_logs import Seen
    from loom_cli.learning.versions import version_of

    return Seen(note.id, note.slug, version_of(note))


def log_use(partition: Partition, notes: Sequence[NoteFile], how: str) -> None:
    run = current_run(partition)
    if run and notes:
        run._log(
            partition,
            lambda logs: logs.log_use(run.id, list(map(seen, notes)), how),
            [note.slug for note in notes],
        )


def log_read(partition: Partition, note: NoteFile) -> None:
    """Raises NotFoundError if a prune has just deleted the note, so that no run cites a note that is gone."""
    if current_run(partition):
        from loom_cli.learning.records import OPENED

        log_use(partition, [note], OPENED)
        if not partition.store.exists(note.slug):
            partition.find(note.slug)


def log_shown(partition: Partition, notes: Sequence[NoteInfo], occasion: str, chars: int) -> None:
    if run := current_run(partition):
        named = [(note.id, note.slug) for note in notes]
        run._log(
            partition,
            lambda logs: logs.log_shown(run.id, named, occasion, chars),
            [note.slug for note in notes],
        )


def log_written(partition: Partition, note: NoteFile) -> NoteFile:
    if run := current_run(partition):
        run._log(partition, lambda logs: logs.log_written(run.id, note.id, note.slug), [note.slug])
    return note


def log_search(partition: Partition, query: str, matches: Mapping[tuple[str | None, str], float]) -> None:
    """`matches` holds the id and slug of each note that was shown, with its share of the best score."""
    run = current_run(partition)
    if run and matches and query and partition.config.record_queries:
        run._log(
            partition,
            lambda logs: logs.log_search(run.id, masked(query), matches),
            [slug for _, slug in matches],
        )


def query_that_showed(partition: Partition, note: Seen) -> str | None:
    run = current_run(partition)
    return run._keeper(partition).runs.query_that_showed(run.id, note) if run else None


def slugs_found(partition: Partition) -> dict[str, set[str]]:
    """By query, the slugs that the open run's searches returned."""
    run = current_run(partition)
    return run._keeper(partition).runs.slugs_found(run.id) if run else {}


def log_miss(partition: Partition, query: str) -> None:
    """Remember a search that found nothing: it shows which note is missing."""
    if partition.config.record_queries and query.strip():
        from loom_cli.learning import misses

        query = shorten(masked(query), misses.QUERY_CHARS)
        if run := current_run(partition):
            run._log(partition, lambda logs: logs.log_miss(run.id, query))
        else:
            misses.log_miss(partition.backend, query)


def attribute(
    partition: Partition,
    run: Run | None,
    author: str,
    success: bool | None,
    names: str | Iterable[str],
    pending: bool,
    made: loom_cli.Commits | None = None,
) -> Attribution:
    """Record how a run ended. What it read as another user is recorded in that user's partition."""
    from loom_cli.learning.records import Record

    if pending and success is not None:
        raise InvalidInputError(
            "A pending run has no outcome yet." + hint(" Leave out {}.", Option("pending"))
        )
    if not pending and not isinstance(success, bool):
        raise InvalidInputError(f"The outcome cannot be {success!r}. Pass success=True or success=False.")
    named = list(map(partition.find, [names] if isinstance(names, str) else names))
    if run is None and not named:
        advice = hint(
            " Give {}, or {}.", Option("run", cli="--run (or LOOM_RUN)"), Option("notes", cli="--note")
        )
        raise InvalidInputError("There is no run, and no note is named." + advice)
    partition = partition.storage.partition(partition.folder)
    exists = run is not None and run._exists()
    if run and not exists:
        partition.reporter.warn(
            f"There is no open run '{run.id}': it has ended already, or its id is misspelt."
        )
    commits, patches = made or (_commits_of(run) if run and pending else ([], []))
    draft = Record(new_id(), now(), success, [], run.id if run else None, author, (), commits, patches)
    others = [one for one in run._logged_in() if one.folder != partition.folder] if run else []
    with_queries = partition.config.record_queries
    keeper = run._keeper(partition) if run else partition
    with keeper.store.writing():
        # Under the lock, so that no prune comes between finding a note and citing it.
        notes = [seen(partition.load(slug)) for slug in named]
        is_baseline = run is not None and run._exists() and not others
        slugs = keeper.runs.close(draft, notes, with_queries, is_baseline=is_baseline)
    for other in others:
        other.runs.close(draft, (), with_queries, is_baseline=True)
    if run:
        run._began = None
    return Deferred(slugs, commits) if pending else Attribution(slugs)


def _commits_of(run: Run) -> tuple[list[str], list[str]]:
    from loom_cli.learning.commits import made_since

    began = run._began or next((one.runs.beginning(run.id) for one in run._logged_in()), {})
    try:
        return made_since(run._partition.storage.backend.root, began)
    except GitError as error:
        run._partition.reporter.warn("The run is recorded without its commits. " + str(error))
        return [], []
