"""Selects the notes that a prune may delete, and keeps the reason for each. It changes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from functools import cache
from itertools import chain
from typing import NamedTuple

from loom_cli import limits, times
from loom_cli.errors import ConflictError, GitError, LoomError, PathAccessError
from loom_cli.learning.counting import RecordCounts
from loom_cli.learning.record_files import read_records
from loom_cli.learning.run_logs import OPEN_DAYS
from loom_cli.notes import git_state
from loom_cli.notes.counts import Counts, header_counts, note_key, note_keys
from loom_cli.notes.document import content_hash
from loom_cli.notes.fields import Value
from loom_cli.notes.model import ListedNote, NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.partition import Partition
from loom_cli.prune.dependents import Needs
from loom_cli.prune.policy import CHANGED_LATELY, Policy, described, kinds_in
from loom_cli.prune.survey import notes_left_by
from loom_cli.prune.trimming import Trimming
from loom_cli.results import Skipped
from loom_cli.search.listing import list_notes
from loom_cli.workspace import paths
from loom_cli.workspace.gitcmd import commit_times

CHANGED_MEANWHILE = "it was changed or cited during the prune."


class NoteFacts(NamedTuple):
    """The little that is remembered of each note, so that a large notebook fits in memory."""

    slug: str
    id: str | None
    etag: str
    is_old_and_unused: bool = False
    #: For a note that was edited by hand, the file's time. That, or its last commit, must be old too.
    file_time: float | None = None
    header_counts: Counts = Counts()


class Selection:
    """For one partition. Each kind that a note has is removed from `unmet_kinds`, leaving likely typos."""

    def __init__(
        self, partition: Partition, policy: Policy, trimming: Trimming, unmet_kinds: set[str]
    ) -> None:
        self._partition = partition
        self._policy = policy
        self._trimming = trimming
        self._unmet_kinds = unmet_kinds
        self._needs = Needs(partition)
        self._records = RecordCounts()
        self._earlier_moves = set(Moves(partition.backend).all)
        self._restored = partition.store.trash.restored()
        self._chosen = _passing_the_filters(partition, policy)
        self.seen: dict[str, NoteFacts] = {}
        self.reasons: dict[str, str] = {}
        self.skipped: list[Skipped] = []
        self.record_files: set[str] = set()

    def keep(self, slug: str, doubt: str) -> None:
        self.reasons[slug] = doubt.removesuffix(".")
        self.skipped.append(Skipped(self._partition.store.file_of(slug), "kept, since " + doubt))

    def read_new_records(self, *, has_pruned: bool = False) -> None:
        partition = self._partition
        moves = Moves(partition.backend)
        unreadable = list(moves.skipped)
        new = read_records(partition.backend, unreadable, partition.reporter, self.record_files)
        if unreadable:
            path, reason = paths.join(partition.folder, unreadable[0].path), unreadable[0].reason
            stopped = "Nothing more was pruned" if has_pruned else "Nothing was pruned"
            advice = reason if reason.endswith(".") else f"{reason}. Restore it from git, or delete it."
            raise ConflictError(f"{stopped}, since {path} may cite any note: {advice}")
        self.record_files |= new.keys()
        self._records.add(chain.from_iterable(new.values()), moves)

    def look_at_all(self, *, trust_index: bool) -> None:
        """With `trust_index`, a note that the index shows to be kept is not read."""
        partition = self._partition
        self.read_new_records()
        if trust_index:
            notes = notes_left_by(self._is_plainly_kept, partition, self.skipped)
        else:
            notes = partition.store.load_all(self.skipped, partition.reporter, "Reading notes")
        for note in notes:
            self._needs.look_at(note)
            self.seen[note.slug] = self._judged(note)
        self._keep_those_that_moved()

    def doomed(self, is_allowed: Callable[[str], bool]) -> list[NoteFacts]:
        """The notes that are to go, unless something happens to them before they are `confirmed`."""
        doomed = {note.slug: note for note in self._old_enough() if is_allowed(note.slug)}
        if doomed:
            self._check_no_record_is_absent()
        # A note that `confirmed` will keep after all still needs its notes. A copy tries that out.
        trial, in_use = copy(self), cache(lambda: self._partition.runs.keys_in_use(or_shown=True))
        trial.reasons, trial.skipped = {}, []
        needed = self._needs.among(
            doomed, self.seen, lambda slug: not trial.confirmed([doomed[slug]], in_use())
        )
        self.reasons |= needed
        return [note for slug, note in doomed.items() if slug not in needed]

    def confirmed(self, doomed: list[NoteFacts], in_use: set[str]) -> dict[str, list[str]]:
        """Check once more, just before deleting. Returns the notes that may go, with their revisions."""
        store = self._partition.store
        revisions: dict[str, list[str]] = {}
        lately = times.time_ago(f"{OPEN_DAYS}d", "older_than")
        for seen in doomed:
            keys = note_keys(seen.id, seen.slug)
            if any(key in in_use or self._records.awaits_verdict(key, lately) for key in keys):
                self.keep(seen.slug, "a run that has no verdict yet has used it.")
                continue
            with suppress(LoomError):
                etag = content_hash(store.backend.read(store.file_of(seen.slug), limits.NOTE_BYTES))
                unreadable: list[Skipped] = []
                past = list(self._past(seen.slug, unreadable))
                if etag != seen.etag or self._use_of(seen, self._counts(seen, seen.header_counts)):
                    self.keep(seen.slug, CHANGED_MEANWHILE)
                elif unreadable:
                    self.keep(seen.slug, f"{unreadable[0].path} cannot be read: " + unreadable[0].reason)
                elif doubt := next(filter(None, (doubt for _, doubt in past)), None):
                    self.keep(seen.slug, doubt)
                else:
                    revisions[seen.slug] = [path for path, _ in past]
        return revisions

    def _is_chosen(self, slug: str) -> bool:
        return self._chosen is None or slug in self._chosen

    def _counts(self, note: NoteFile | ListedNote | NoteFacts, own: Counts) -> Counts:
        return self._records.uses(note_keys(note.id, note.slug), own)

    def _use_of(self, note: NoteFile | NoteFacts, counts: Counts) -> str | None:
        if reason := self._policy.use_of(counts):
            return reason
        if self._records.was_shown(note_keys(note.id, note.slug), self._policy.cutoff):
            return "a hook showed it lately"
        is_back = self._restored.get(note_key(note.id, note.slug), "") >= self._policy.cutoff
        return "it was restored lately" if is_back else None

    def _meet(self, kind: str, written: Value) -> None:
        if self._unmet_kinds:
            self._unmet_kinds -= kinds_in(kind, written)

    def _is_plainly_kept(self, note: ListedNote) -> bool:
        """Judge a note by its row in the index, if that is enough to keep it whole."""
        policy, is_managed = self._policy, note.revision is not None
        # A row does not tell whether loom wrote a note that lacks `revision`, nor give a list of kinds.
        if (note.id and not is_managed) or (self._unmet_kinds and note.kind == "note"):
            return False
        if self._is_chosen(note.slug):
            reason = policy.protection_of(note.kind, is_managed, bool(note.archived_at), note.updated_at)
            if reason is None:
                own = Counts(note.cited_count, note.success_count, note.last_cited_at)
                reason = policy.use_of(self._counts(note, own))
            if reason is None or self._trimming.may_have_surplus(note.slug):
                return False
            self.reasons[note.slug] = reason
        self._meet(note.kind, note.kind)
        self.seen[note.slug] = NoteFacts(note.slug, note.id, note.etag)
        return True

    def _judged(self, note: NoteFile) -> NoteFacts:
        self._meet(note.kind, note.header.get("kind"))
        kept = NoteFacts(note.slug, note.id, note.etag)
        if not self._is_chosen(note.slug):
            return kept
        if errors := note.errors:
            self.reasons[note.slug] = "its file has an error"
            self.skipped.append(errors[0].as_skipped())
            return kept
        self._trimming.look_at(note)
        own = header_counts(note)
        counts = self._counts(note, own)
        if protection := self._policy.protection(note) or self._use_of(note, counts):
            self.reasons[note.slug] = protection
            return kept
        if doubt := self._policy.doubt(note):
            self.keep(note.slug, doubt)
            return kept
        self.reasons[note.slug] = f"it is old and {described(counts)}"
        by_hand = not note.is_managed or note.is_hand_written or not note.times["updated_at"]
        return NoteFacts(note.slug, note.id, note.etag, True, note.modified if by_hand else None, own)

    def _keep_those_that_moved(self) -> None:
        """A note that was moved during the prune may have been overlooked, or counted under its old slug."""
        moves = Moves(self._partition.backend)
        for move in (move for move in moves.all if move not in self._earlier_moves):
            self.seen.pop(move.old, None)
            self.reasons.pop(move.old, None)
            with suppress(LoomError):
                note = self._partition.store.load(move.new)
                self._needs.look_at(note)
                self.seen[note.slug] = NoteFacts(note.slug, note.id, note.etag)
                self.reasons[note.slug] = "it was moved during the prune"

    def _old_enough(self) -> Iterator[NoteFacts]:
        holders = Counter(note.id for note in self.seen.values() if note.id)
        candidates = [note for note in self.seen.values() if note.is_old_and_unused]
        committed = self._commit_times() if any(note.file_time is not None for note in candidates) else {}
        for note in candidates:
            if note.file_time is not None and committed is None:
                self.reasons[note.slug] = "git cannot tell its age"
            elif holders[note.id or ""] > 1:
                self.keep(note.slug, "another note has the same `id`. Give the copy one of its own.")
            elif self._was_edited_lately(note, committed or {}):
                self.reasons[note.slug] = CHANGED_LATELY
            else:
                yield note

    def _was_edited_lately(self, note: NoteFacts, committed: dict[str, int]) -> bool:
        if note.file_time is None:
            return False
        moment = committed.get(self._partition.store.file_of(note.slug), note.file_time)
        return times.from_timestamp(moment) >= self._policy.cutoff

    def _commit_times(self) -> dict[str, int] | None:
        """None if git cannot tell."""
        try:
            git = git_state.repository_of(self._partition.backend)
            return commit_times(git) if git else {}
        except GitError as error:
            self._partition.reporter.warn("Notes that were written or edited by hand are kept. " + str(error))
            return None

    def _check_no_record_is_absent(self) -> None:
        if absent := git_state.absent_records(self._partition.backend):
            path = paths.join(self._partition.folder, absent[0])
            raise ConflictError(
                f"Nothing was pruned, since {path} may cite any note, and git keeps it out of this checkout. "
                "Add all of .loom/ with `git sparse-checkout`, or prune in a full clone."
            )

    def _past(self, slug: str, unreadable: list[Skipped]) -> Iterator[tuple[str, str | None]]:
        """Each revision's path, and any reason that it gives to keep the note. Links are not followed."""
        store = self._partition.store
        with suppress(PathAccessError):
            if store.history.files(slug):
                for revision, old in store.history.newest_first(store.load(slug), unreadable):
                    yield revision.path, self._policy.clock_doubt(old)


def _passing_the_filters(partition: Partition, policy: Policy) -> set[str] | None:
    """None if there are no filters."""
    if policy.condition is None:
        return None
    return {note.slug for note in list_notes(partition.corpus(), policy.condition, None)}
