"""Makes a redaction hold in every clone, whatever is merged with it.

A redaction of committed text leaves a record, which names only the note. The commit that added the record
shows what was replaced, so any clone can repeat the redaction on the files that came from elsewhere.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from loom_cli import times
from loom_cli.errors import ConflictError, InvalidInputError
from loom_cli.git.masked_text import masked_in
from loom_cli.git.past import Past
from loom_cli.git.side import RepoPaths
from loom_cli.git.trees import Objects, Tree, changed_paths
from loom_cli.hints import Command, Option, hint
from loom_cli.index.catalogue import slugs_by_key
from loom_cli.learning.records import folder_of, pack_lines
from loom_cli.notes import privacy
from loom_cli.notes.counts import note_key
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.notes.ownership import Actor
from loom_cli.partition import Partition
from loom_cli.removal import redact
from loom_cli.removal.record_scrubbing import texts_in
from loom_cli.removal.redactor import Job
from loom_cli.removal.scrubbing import is_ordinary
from loom_cli.secrets.guard import listed
from loom_cli.secrets.rules import MASK
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.gitcmd import Git
from loom_cli.workspace.jsonfile import parse_object


class RedactionRecord(NamedTuple):
    """Neither the secret nor a hash of it. Without a slug, only records were redacted."""

    at: str
    note_id: str | None
    slug: str | None
    #: How many different texts the redaction would replace in the note's commits.
    texts: int
    #: Whether loom found the secret by itself, and so may replace it in other notes too.
    detected: bool
    #: Whether it was reported, and left, in some other file.
    left: bool = False


def parse_redaction(data: bytes) -> RedactionRecord | None:
    with suppress(InvalidInputError):
        stored = parse_object(data)
        at, note_id, slug, texts = (
            times.normal_time(stored.get("at")),
            *map(stored.get, RedactionRecord._fields[1:4]),
        )
        is_slug = slug is None or (isinstance(slug, str) and paths.is_plain(slug))
        if at and isinstance(note_id, str | None) and is_slug and isinstance(texts, int):
            return RedactionRecord(
                at, note_id, slug, texts, stored.get("detected") is True, stored.get("left") is True
            )
    return None


def shared_among(partition: Partition, files: Iterable[str]) -> list[str]:
    """Those of a partition's files that git would take."""
    own = [path for path in files if not paths.split_partition(path)[0]]
    return sorted(set(own) - privacy.private_files(partition.backend, own))


class Redactions:
    """The redactions that the last commit records in one partition, whose folder in git is `prefix`."""

    def __init__(self, partition: Partition, author: str, objects: Objects, prefix: str) -> None:
        self._partition, self._actor = partition, Actor(author, force=True)
        self._past = Past(partition, objects, prefix)
        self._head = objects.git.text("rev-parse", "HEAD")

    @cached_property
    def _records(self) -> dict[str, RedactionRecord]:
        """By path, oldest first. One that was deleted from the work tree is lifted."""
        backend, committed = self._partition.backend, self._past.tree(self._head)
        files = (f"{dot_loom.REDACTIONS}/{name}" for name in backend.entries(dot_loom.REDACTIONS))
        parsed = self._past.read({path: committed[path] for path in files if path in committed})
        found = {path: record for path, data in parsed.items() if (record := parse_redaction(data))}
        return dict(sorted(found.items(), key=lambda item: item[1].at))

    def repeat(self, changed: Collection[str] | None) -> list[str]:
        """Redact again, and return the files that this changed. Raises ConflictError where loom is not sure.

        Only the files `changed` are looked at, unless the record is among them or that is None.
        """
        redacted, doubts = [], []
        for path, record in self._records.items():
            commit, *parents = self._past.commit_that_added(path)
            if not parents:  # A shallow clone begins with it.
                continue
            # In a fresh clone, no record is from before the redaction arrived.
            has_arrived = changed is not None and path in changed
            job = self._job(record, commit, parents)._replace(blanks_unknown=has_arrived)
            files = None if has_arrived else changed
            result, holding = redact.repeat(self._partition, self._actor, job, files)
            redacted += result.changed
            is_harmless = record.left or (record.detected and all(map(is_ordinary, job.secrets)))
            doubtful = [] if is_harmless else shared_among(self._partition, holding)
            if job.slug and len(job.secrets) < record.texts and not self._is_superseded(record):
                doubtful += self._with_removed_lines(job, record, commit)
            if doubtful:
                doubts.append((path, job.slug or record.slug, doubtful))
        if doubts:
            raise self._unsure(*doubts[0])
        return list(dict.fromkeys(redacted))

    def _job(self, record: RedactionRecord, commit: str, parents: list[str]) -> Job:
        after = self._past.tree(commit)
        changes = [(before, changed_paths(before, after)) for before in map(self._past.tree, parents)]
        olds = [{path: before[path] for path in changed if path in before} for before, changed in changes]
        new = {path: after[path] for _, changed in changes for path in changed if path in after}
        if record.slug is None:
            return Job(self._masked_in_records(olds, new), record.detected, None, None, [], {})

        def is_own(note: NoteFile) -> bool:
            is_here = note.slug == record.slug
            return note.id == record.note_id and (bool(note.id) or is_here or note.path not in after)

        old = [state for files in olds for state in self._past.states(files) if is_own(state.note)]
        new |= {path: blob for path, blob in after.items() if self._past.slug_of(path) == record.slug}
        clean = [state for state in self._past.states(new) if state.note.id == record.note_id]
        found = {
            text
            for before in old
            for state in clean
            if before.number in (None, state.number)
            for text in masked_in(before.note.file.text, state.note.file.text)
        }
        kept = [" ".join(state.note.file.text.split()) for state in clean]
        secrets = {text for text in found if not any(text in one for one in kept)}
        slug = self._slug_now(record)
        former = {state.note.slug for state in old} - {record.slug}
        renamed = dict.fromkeys(former, record.slug) if MASK.lower() in record.slug else {}
        slugs = list(dict.fromkeys(filter(None, (slug, record.slug, *former))))
        # The reflog still has the states that a rebase has replaced.
        since = self._past.all_states(slugs, self._head, "--reflog", "--not", *parents)
        earlier = [note for note in (*(state.note for state in old), *since) if note.id == record.note_id]
        return Job(secrets, record.detected, slug, record.note_id, slugs, renamed, earlier)

    def _masked_in_records(self, olds: list[Tree], new: Tree) -> set[str]:
        def texts(files: Tree) -> dict[str, str]:
            found = {}
            for path, data in self._past.read(
                {path: files[path] for path in filter(folder_of, files)}
            ).items():
                for line in [data] if path.endswith(".json") else (line for _, line in pack_lines(data)):
                    with suppress(InvalidInputError):
                        stored = parse_object(line)
                        found[str(stored.get("id"))] = "\n".join(texts_in(stored))
            return found

        after = texts(new)
        pairs = ((text, after.get(key, "")) for files in olds for key, text in texts(files).items())
        return {one for pair in pairs for one in masked_in(*pair)}

    def _slug_now(self, record: RedactionRecord) -> str | None:
        store = self._partition.store
        slug = Moves(store.backend).follow(record.slug or "", record.at)
        if store.existing_slug(slug) == slug and store.load(slug).id == record.note_id:
            return slug
        key = note_key(record.note_id, "")
        return slugs_by_key(self._partition.reading(), [key]).get(key) if record.note_id else None

    def _is_superseded(self, record: RedactionRecord) -> bool:
        """Whether someone has redacted the same note again since, as loom asks when it is unsure."""
        backend, key = self._partition.backend, note_key(record.note_id, record.slug or "")
        files = backend.read_each(dot_loom.REDACTIONS, backend.entries(dot_loom.REDACTIONS))
        others = filter(None, (parse_redaction(data) for _, data in files if isinstance(data, bytes)))
        return any(one.at > record.at and note_key(one.note_id, one.slug or "") == key for one in others)

    def _with_removed_lines(self, job: Job, record: RedactionRecord, commit: str) -> list[str]:
        """The note's files that hold a line which it had lost by the time of the redaction.

        The secret was on one of those lines, but no mask shows which.
        """

        def lines(notes: Iterable[NoteFile]) -> set[str]:
            return {line.strip() for note in notes for line in (note.title, *note.body.splitlines())} - {""}

        then = {
            path: blob
            for path, blob in self._past.tree(commit).items()
            if self._past.slug_of(path) in job.slugs
        }
        removed = lines(self._past.all_states(job.slugs, commit))
        removed -= lines(state.note for state in self._past.states(then))
        store, slug = self._partition.store, job.slug or ""
        states = {one.path: store.history.load(slug, one) for one in store.history.files(slug)}
        states[store.file_of(slug)] = store.load(slug)
        return shared_among(
            self._partition, (path for path, note in states.items() if lines([note]) & removed)
        )

    def _unsure(self, record_path: str, slug: str | None, files: list[str]) -> ConflictError:
        record, *named = (paths.join(self._partition.folder, path) for path in (record_path, *files))
        source = f"'{slug}'" if slug else "the records"
        return ConflictError(
            f"Nothing was pushed: what was redacted from {source} may be in {listed(named)}."
            + hint(" Run {} with {} on each of those notes", Command("redact"), Option("text"))
            + f", and change any other file by hand. If the text is harmless there, delete {record}. "
            "Then sync again."
        )


def repeat_redactions(root: Partition, author: str, objects: Objects, repo_paths: RepoPaths) -> bool:
    """Repeat all redactions on what has changed since the last time. Returns whether any file changed."""
    head = objects.git.optional("rev-parse", "-q", "--verify", "HEAD")
    if head is None:
        return False
    checked = (root.backend.read_optional(dot_loom.REDACTIONS_CHECKED) or b"").decode(errors="replace")
    partitions = [one for one in root.storage.all_partitions() if one.backend.kind(dot_loom.REDACTIONS)]
    changed = _changed_since(objects.git, repo_paths.prefix, checked) if partitions else None
    redacted = []
    for partition in partitions:
        prefix = repo_paths.prefix + paths.join(partition.folder, "")
        files = changed and [inside for start, inside in map(repo_paths.split, changed) if start == prefix]
        if files is None or files:
            own = Redactions(partition, author, objects, prefix).repeat(files and set(files))
            redacted += [paths.join(partition.folder, path) for path in own]
    if redacted:
        root.reporter.warn(f"A redaction was repeated in {listed(redacted)}.")
    if checked != head:
        with root.backend.lock():
            root.backend.write({dot_loom.REDACTIONS_CHECKED: head.encode()})
    return bool(redacted)


def _changed_since(git: Git, prefix: str, commit: str) -> list[str] | None:
    """The notebook's files that differ from a commit, or None if there is no such commit."""
    if not commit.isalnum() or git.optional("cat-file", "-e", commit + "^{commit}") is None:
        return None
    within = "--", f":(top,literal){prefix}" if prefix else ":/"
    changed = git.names("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", commit, *within)
    return changed + git.names("ls-files", "-z", "--others", "--exclude-standard", *within)
