"""Moves the notes that never helped to the trash, or archives them, and trims history.

It judges every note from its file while others go on working. Then it deletes a few at a time
under the lock, each after one more look at the note, the newest records and the open runs.
A dry run does not read a note that the index shows to be kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import field

from loom_cli.errors import LoomError, StorageError
from loom_cli.notes.labels import USUAL_KINDS
from loom_cli.notes.store import now
from loom_cli.partition import Partition, with_prefixes
from loom_cli.prune.policy import Policy
from loom_cli.prune.selection import CHANGED_MEANWHILE, NoteFacts, Selection
from loom_cli.prune.trimming import Trimming, pack_records
from loom_cli.results import Result, Skipped
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.locks import turns

_NOTES_AT_ONCE = 50


class Reason(Result):
    """`action` is delete, archive or keep."""

    slug: str
    action: str
    reason: str


class PruneResult(Result):
    """`versions_deleted` counts the trimmed revisions. `skipped` names the notes that were kept in doubt."""

    dry_run: bool
    notes_deleted: int = 0
    notes_kept: int = 0
    versions_deleted: int = 0
    records_packed: int = 0
    deleted: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes_archived: int = 0
    archived: list[str] = field(default_factory=list)
    #: In a dry run, one for each note that passes the filters.
    reasons: list[Reason] = field(default_factory=list)


def prune(
    partitions: Sequence[Partition],
    policy: Policy,
    dry_run: bool,
    confirm: Callable[[PruneResult], bool] | None,
) -> PruneResult:
    """Prune each partition. `confirm` sees a dry run, and only what it saw is then deleted."""
    unmet_kinds, warn = policy.keep_kinds - set(USUAL_KINDS), partitions[0].reporter.warn

    def run(result: PruneResult, only: set[str] | None = None) -> PruneResult:
        for partition, prefix in with_prefixes(partitions):
            if partition.backend.kind("") is not None:
                _Pruning(partition, policy, result, prefix, unmet_kinds).run(only)
        result.notes_deleted, result.notes_archived = len(result.deleted), len(result.archived)
        return result

    if policy.warning:
        warn(policy.warning)
    # With several partitions, a bad record in the last must stop the first too.
    first = run(PruneResult(dry_run=bool(dry_run or confirm or len(partitions) > 1)))
    for kind in sorted(unmet_kinds):
        warn(f"No note has the kept kind '{kind}'. Check its spelling.")
    if dry_run or not first.dry_run:
        return first
    if confirm and (first.deleted or first.archived or first.versions_deleted) and not confirm(first):
        return first
    return run(PruneResult(dry_run=False), {*first.deleted, *first.archived})


class _Pruning:
    """One partition's part in `result`, which names its notes after `prefix`."""

    def __init__(
        self, partition: Partition, policy: Policy, result: PruneResult, prefix: str, unmet_kinds: set[str]
    ) -> None:
        self._partition, self._store = partition, partition.store
        self._result = result
        self._prefix = prefix
        self._archives = policy.archive
        self._is_real = not result.dry_run
        if self._is_real:
            with self._store.writing():
                pass  # Taking the lock restores any notes that an interrupted prune had moved aside.
        self._trimming = Trimming(partition, policy.keep_last_versions)
        self._selection = Selection(partition, policy, self._trimming, unmet_kinds)

    def _named(self, name: str) -> str:
        return paths.join(self._prefix, name)

    def run(self, only: set[str] | None) -> None:
        partition, selection, result = self._partition, self._selection, self._result
        # To build an index takes longer than to read all notes.
        selection.look_at_all(
            trust_index=not self._is_real and partition.backend.kind(dot_loom.INDEX) is not None
        )
        gone = self._take_in_turns(selection.doomed(lambda slug: only is None or self._named(slug) in only))
        for slug in () if self._archives else gone:
            self._trimming.surplus.pop(slug, None)
        if self._is_real:
            self._trimming.trim()
            with self._store.writing():
                partition.runs.remove_abandoned()
            result.records_packed += pack_records(partition, selection.record_files)
        else:
            action = "archive" if self._archives else "delete"
            result.reasons += [
                Reason(self._named(slug), action if slug in gone else "keep", reason)
                for slug, reason in selection.reasons.items()
            ]
        result.notes_kept += len(selection.seen) - len(gone)
        result.versions_deleted += sum(map(len, self._trimming.surplus.values()))
        result.skipped += [Skipped(self._named(one.path), one.reason) for one in selection.skipped]

    def _take_in_turns(self, doomed: list[NoteFacts]) -> set[str]:
        """Delete or archive in batches, releasing the lock between them. Returns the slugs that went."""
        partition, gone = self._partition, list[str]()
        taken = self._result.archived if self._archives else self._result.deleted
        size = 1 if self._is_real and self._archives else _NOTES_AT_ONCE
        for turn in turns(partition.reporter.track("Pruning", range(0, len(doomed), size))):
            with partition.others_locked_out() if self._is_real else nullcontext():
                if self._is_real:
                    self._selection.read_new_records(has_pruned=bool(taken or gone))
                in_use = partition.runs.keys_in_use(or_shown=True)
                for start in turn:
                    gone += self._take(doomed[start : start + size], in_use)
        taken += map(self._named, gone)
        return set(gone)

    def _take(self, doomed: list[NoteFacts], in_use: set[str]) -> list[str]:
        """Delete or archive those that nothing has happened to since they were judged."""
        revisions = self._selection.confirmed(doomed, in_use)
        if not self._is_real:
            return list(revisions)
        if self._archives:
            return list(filter(self._archive, revisions))
        gone = self._store.delete(revisions, {note.slug: note.etag for note in doomed})
        for slug in sorted(revisions.keys() - set(gone)):
            self._selection.keep(slug, CHANGED_MEANWHILE)
        return gone

    def _archive(self, slug: str) -> bool:
        try:
            note = self._store.load(slug)
            self._store.save(note, note.changed({"archived_at": now()}))
        except StorageError:
            raise
        except LoomError as error:
            self._selection.keep(slug, "it cannot be archived. " + str(error))
            return False
        return True
