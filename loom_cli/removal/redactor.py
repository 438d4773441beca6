"""Removes a secret from every file of a partition that loom may change, and reports the other files.

The secret is found in the note, so the note is changed last: an interrupted redaction can be run again.
A redacted revision or record gets a new file name, because a name must always mean the same content.
Other processes keep writing meanwhile. They wait only during a last pass over the files that have changed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import lru_cache
from typing import NamedTuple

from loom_cli.errors import LoomError, StorageError
from loom_cli.hints import Command, Option, hint
from loom_cli.learning.note_counts import standing_disputes
from loom_cli.learning.record_files import pack_fault
from loom_cli.notes.counts import note_keys
from loom_cli.notes.document import content_hash
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import path_of, slug_at, slug_of_history
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.notes.trash import MEMORY, NOTE, Trash
from loom_cli.partition import Partition
from loom_cli.removal.fingerprints import Fingerprints
from loom_cli.removal.record_scrubbing import RecordScrubber
from loom_cli.removal.scrubbing import SHORTEST_TEXT, Scrubber, is_ordinary
from loom_cli.results import Result, Skipped
from loom_cli.secrets.rules import masked
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import UNSETTLED, Kind
from loom_cli.workspace.text import TextFile, is_binary


class Redaction(Result):
    """`changed` are the files that were rewritten. `skipped` are those that may still hold the secret."""

    slug: str | None
    changed: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Job(NamedTuple):
    """What one redaction removes, and from which note."""

    secrets: set[str]
    #: A detected secret is removed everywhere. Text that the user gave may be harmless in other notes.
    is_detected: bool
    #: None for a note that is deleted, or if only records are redacted.
    slug: str | None
    note_id: str | None
    #: All that the note has had, the latest first.
    slugs: Sequence[str]
    #: Maps each of them that holds a secret to the slug that replaces it.
    renamed: Mapping[str, str]
    #: States of the note that are not in the notebook any more. Records may hold their hashes.
    earlier: Sequence[NoteFile] = ()
    #: See `Fingerprints`.
    blanks_unknown: bool = False


class Redactor:
    """Carries out a job on all files, or only on `files` and the note's own."""

    def __init__(
        self, partition: Partition, actor: Actor, job: Job, files: Collection[str] | None = None
    ) -> None:
        self._partition, self._store, self._backend = partition, partition.store, partition.backend
        self._actor, self._job, self._files = actor, job, files
        self._result = Redaction(job.slug)
        tiny = {one for one in job.secrets if len(one) < SHORTEST_TEXT}
        self._scrubber = Scrubber(job.secrets, job.renamed, tiny)
        self._scrubber_for_others = Scrubber(job.secrets, job.renamed, set(filter(is_ordinary, job.secrets)))
        self._fingerprints = Fingerprints(blanks_unknown=job.blanks_unknown)
        names = [*filter(None, [job.note_id]), *job.slugs, *job.renamed.values()]
        # Scrubbing a pack of records is slow, so the result from before the lock is reused under it.
        self._scrubbed_records = lru_cache(1)(RecordScrubber(self._scrubber, self._fingerprints, names).file)
        self._stamps: dict[str, dict[str, int]] = {}
        self._records_seen: set[str] = set()
        #: Those of the skipped files that are known to hold the secret.
        self.still_holding: list[str] = []

    def _learn(self, state: NoteFile, scrubber: Scrubber, *more_digests: str | None) -> bool:
        with suppress(LoomError):
            clean = NoteFile(
                path_of(self._job.renamed.get(state.slug, state.slug)), scrubber.note(state.data)
            )
            self._scrubbed_records.cache_clear()
            return self._fingerprints.learn(state, clean, *more_digests)
        return False

    def _learn_own_states(self) -> bool:
        """Returns whether that found more hashes to replace."""
        slug, history = self._result.slug, self._store.history
        if slug is None:
            return False
        note = self._store.load(slug)
        # A dispute from an earlier release may name the body as it was before a formatter ran.
        totals = self._partition.tally.view().totals(note_keys(note.id, slug)).values()
        disputes = standing_disputes([mark for one in totals for mark in one.wrong], note, self._store)
        is_new = [self._learn(history.load(slug, one), self._scrubber) for one in history.files(slug)]
        return self._learn(note, self._scrubber, *(one.body_digest for one in disputes)) or any(is_new)

    def _rename(self) -> None:
        if self._job.slug and self._job.slug in self._job.renamed:
            slug, note = self._job.renamed[self._job.slug], self._store.load(self._job.slug)
            self._store.check_free(slug)
            self._store.move(note, slug, self._actor.trace(note))
            self._result.slug = slug
            self._result.changed.append(self._store.file_of(slug))
            self._result.warnings.append(f"The note's slug held it too, and is now '{slug}'.")
            self._files = None

    def _follow_rename(self) -> None:
        """A plain git merge leaves the other side's revisions under the slug that held the secret."""
        history, slug = self._store.history, self._result.slug
        for old in (one for one in self._job.renamed if slug and not self._store.exists(one)):
            own = [one.path for one in history.files(old) if history.load(old, one).id == self._job.note_id]
            places = history.places_at(slug or old, own, as_private=False)
            history.make_room_for(places)
            self._backend.rename({path: place for place, path in places.items()})
            history.remove_empty({paths.split(path)[0] for path in own})
            self._result.changed += places

    def run(self) -> Redaction:
        for state in self._job.earlier:
            self._learn(state, self._scrubber)
        self._learn_own_states()
        with self._partition.others_locked_out():
            self._rename()
            self._follow_rename()
        for secret in self._job.secrets:
            self._partition.prompts.forget(secret)
        # The second pass rechecks the files that the first changed, so that the locked pass can skip them.
        for _ in range(2):
            self._pass(with_own=False)
        with self._partition.others_locked_out():
            self._pass(with_own=True)
        result = self._result
        self.still_holding = list(dict.fromkeys(self.still_holding))
        result.changed = list(dict.fromkeys(result.changed))
        result.skipped = list({(one.path, one.reason): one for one in result.skipped}.values())
        return result

    def _pass(self, *, with_own: bool) -> None:
        """Redact the files that are new or changed since the last pass.

        The note and its revisions are its own files. They are redacted only `with_own`, after all others.
        """
        slug, own = self._result.slug, []
        others = set(self._files_changed_since_last_pass())
        if slug:
            own = [*(one.path for one in self._store.history.files(slug)), self._store.file_of(slug)]
        # A file's path in the trash does not show whether it is a note or a memory. The trash's list does.
        sorts: dict[str, str] = {}
        if any(map(_is_trash, others)):
            for item in Trash(self._backend).items([]):
                sorts[item.place] = item.sort
                sorts |= dict.fromkeys(item.revision_places().values(), NOTE)
        has_new_hashes = with_own and self._learn_own_states()
        holding = []
        for path in self._partition.reporter.track("Redacting", sorted(others - set(own))):
            if _is_record(path):
                continue
            self._check_name(path)
            data = self._content(path)
            if data and self._needs_change(path, data, False):
                holding.append(path)
                has_new_hashes |= self._learn_other(path, data, sorts.get(path))
        # Records come first, since only the files that hold the secret show which hashes are of it.
        records = set(filter(_is_record, others))
        self._records_seen |= records
        for path in self._partition.reporter.track(
            "Redacting records", sorted(self._records_seen if has_new_hashes else records)
        ):
            data = self._content(path)
            if data and self._needs_change(path, data, False):
                self._redact_under_lock(path, None, False)
        for path in holding:
            self._redact_under_lock(path, sorts.get(path), False)
        for path in own if with_own else ():
            self._check_name(path)
            self._redact_under_lock(path, None, True)

    def _check_name(self, path: str) -> None:
        if not path.startswith(dot_loom.FOLDER + "/") and self._scrubber.is_loosely_in(path):
            self._leave(masked(path), "its name still holds that text. Rename it, if it is the secret.")

    def _learn_other(self, path: str, data: bytes, sort_in_trash: str | None) -> bool:
        """Take in the hashes of another note, or of a revision, if it is about to be redacted."""
        if sort_in_trash == NOTE:
            return self._learn(NoteFile(path, data), self._scrubber)
        is_note = self._store.layout.is_note(path) or paths.in_history(path)
        if is_note and not self._reason_to_leave(path, data):
            path = path_of(slug_of_history(paths.split(path)[0])) if paths.in_history(path) else path
            return self._learn(NoteFile(path, data), self._scrubber_for_others)
        return False

    def _redact_under_lock(self, path: str, sort_in_trash: str | None, is_own: bool) -> None:
        try:
            with self._partition.others_locked_out():
                # Read the file again, since it may have changed before the lock was taken.
                data = self._content(path)
                if data and self._needs_change(path, data, is_own):
                    self._redact(path, data, sort_in_trash, is_own)
        except StorageError:
            raise
        except LoomError as error:
            self._leave(path, "it could not be redacted. " + str(error))

    def _needs_change(self, path: str, data: bytes, is_own: bool) -> bool:
        if _is_record(path):
            return self._scrubbed_records(data) != data
        if self._scrubber.is_in(data):
            return True
        self._report_other_spelling(path, data, _is_trash(path) or is_own)
        return is_own and self._fingerprints.in_header(data) != data

    def _content(self, path: str) -> bytes | None:
        try:
            return self._backend.read_optional(path)
        except LoomError as error:
            self._skip(path, "it could not be checked. " + str(error))
            return None

    def _files_changed_since_last_pass(self) -> Iterator[str]:
        def enter(folder: str) -> bool:
            return paths.split(folder)[1] not in (".git", "node_modules")

        for folder, entries in self._listings(enter):
            is_local = paths.split_partition(paths.join(folder, "any"))[1] == f"{dot_loom.LOCAL}/any"
            caches = (".db", ".db-journal", ".lock") if is_local else ()
            names = [name for name, kind in entries.items() if kind == "file" and not name.endswith(caches)]
            before = self._stamps.get(folder, {})
            self._stamps[folder] = dict(zip(names, self._backend.stamps(folder, names), strict=True))
            for name, stamp in self._stamps[folder].items():
                if stamp == UNSETTLED or stamp != before.get(name):
                    yield paths.join(folder, name)

    def _listings(self, enter: Callable[[str], bool]) -> Iterable[tuple[str, Mapping[str, Kind | None]]]:
        if self._files is None:
            return self._backend.walk("", enter, self._result.skipped)
        by_folder: dict[str, dict[str, Kind | None]] = {}
        for path in self._files:
            with suppress(LoomError):
                by_folder.setdefault(paths.split(path)[0], {})[paths.split(path)[1]] = self._backend.kind(
                    path
                )
        return by_folder.items()

    def _leave(self, path: str, reason: str) -> None:
        self.still_holding.append(path)
        self._skip(path, reason)

    def _skip(self, path: str, reason: str) -> None:
        self._result.skipped.append(Skipped(path, reason))

    def _redact(self, path: str, data: bytes, sort_in_trash: str | None, is_own: bool) -> None:
        scrubber = self._scrubber
        is_trash = _is_trash(path)
        if _is_record(path):
            new = self._scrubbed_records(data)
            self._replace(path, _record_path(path, data, new), new)
            return
        if not (is_trash or is_own):
            if reason := self._reason_to_leave(path, data):
                self._leave(path, "it still holds that text. " + reason)
                return
            scrubber = self._scrubber_for_others
        target = path
        if is_trash and path.endswith(".json"):
            # This is one of the trash's lists of deleted files.
            new = scrubber.file(data) if self._job.is_detected else data
        elif sort_in_trash == MEMORY or paths.is_memory_entry(path):
            new = scrubber.memory(data)
        elif self._store.layout.is_note(path):
            note = self._store.load(slug_at(self._backend, path))
            new = self._fingerprints.in_header(scrubber.note(note.data))
            new = self._store.rewrite(note, new, self._actor.trace(note))
            if new != data:
                self._result.changed.append(path)
            data = new
        elif sort_in_trash == NOTE or paths.in_history(path):
            new = self._fingerprints.in_header(scrubber.note(data))
            if revision := parse_revision(path):
                target = revision.renamed(slug_of_history(paths.split(path)[0]), new).path
        else:
            new = scrubber.file(data)
        if new != data:
            self._replace(path, target, new)
        if scrubber.is_in(new):
            self._leave(
                target, "it still holds that text, in a key or name that loom needs. Edit it by hand."
            )
        elif self._scrubber.is_in(new):
            self._leave(target, "it holds the password as an ordinary word. Change it, if it is the secret.")
        else:
            self._report_other_spelling(target, new, is_trash or is_own)

    def _report_other_spelling(self, path: str, data: bytes, is_own_or_trash: bool) -> None:
        if is_own_or_trash and self._scrubber.is_loosely_in(TextFile(data).text):
            way = (
                hint("Delete it with {}.", Command("trash empty"))
                if _is_trash(path)
                else hint("Give that with {} too.", Option("text"))
            )
            self._leave(path, "it still holds that text in another spelling. " + way)

    def _reason_to_leave(self, path: str, data: bytes) -> str | None:
        """Why a file that is not the note's own must stay as it is, or None if it may be redacted."""
        if user := paths.split_partition(path)[0]:
            as_user = Option("user", paths.decode_name(paths.split(user)[1]))
            return "It is another user's." + hint(" Run {} with {}.", Command("redact"), as_user)
        is_note = self._store.layout.is_note(path) or paths.in_history(path)
        if not (self._job.is_detected or self._is_stray_revision(path, data)):
            return (
                hint("Run {} on that note too.", Command("redact"))
                if is_note
                else "Change it, if it is the secret."
            )
        note = NoteFile(path, data) if is_note else None
        if note is not None and not self._actor.may_change(note):
            return f"It belongs to {note.owner}." + hint(
                " Run {} on that note with {}.", Command("redact"), Option("force")
            )
        if is_binary(data) or (not is_note and any(name.startswith(".") for name in path.split("/"))):
            return "It is no file of loom's: change it by hand."
        return None

    def _is_stray_revision(self, path: str, data: bytes) -> bool:
        """Whether it is one of the revisions of the note, which a merge has left where the note is not."""
        if not (paths.in_history(path) and parse_revision(path)):
            return False
        note_id, slug = NoteFile(path, data).id, slug_of_history(paths.split(path)[0])
        is_left_behind = slug in self._job.slugs and not self._store.exists(slug)
        return note_id == self._job.note_id and (bool(note_id) or is_left_behind)

    def _replace(self, path: str, target: str, data: bytes) -> None:
        self._backend.write({target: data}, mode_of=path)
        if target != path:
            self._backend.remove([path])
        self._result.changed.append(target)


def _is_trash(path: str) -> bool:
    return path.startswith(dot_loom.TRASH + "/")


def _is_record(path: str) -> bool:
    return path.startswith(dot_loom.FOLDER + "/") and not _is_trash(path) and not path.endswith(".toml")


def _record_path(path: str, old: bytes, new: bytes) -> str:
    """The path for a redacted record. It needs a new name, or other clones would not notice the change.

    A damaged pack keeps its name: a new hash in the name would hide the damage.
    """
    folder, name = paths.split(path)
    if (
        path.startswith((dot_loom.LOCAL + "/", dot_loom.REDACTIONS + "/"))
        or not name.endswith((".json", ".jsonl"))
        or pack_fault(path, old)
    ):
        return path
    if name.endswith(".jsonl"):
        return f"{folder}/pack-{content_hash(new)}.jsonl"
    return f"{folder}/{name.removesuffix('.json')[:60]}-{content_hash(new, 8)}.json"
