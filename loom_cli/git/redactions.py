"""Makes a redaction hold in every clone, whatever is merged with it.

A redaction of committed text leaves a record of where the secret stood. With that, any clone can look it up
in git's history, and repeat the redaction on the files that came from elsewhere.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from loom_cli.errors import ConflictError, InvalidInputError
from loom_cli.git.masked_text import masked_in
from loom_cli.git.past import Past
from loom_cli.git.redaction_record import Place, RedactionRecord, parse_redaction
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
from loom_cli.removal.scrubbing import Scrubber, is_ordinary, secrets_in
from loom_cli.secrets.guard import listed
from loom_cli.secrets.rules import MASK
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.gitcmd import Git
from loom_cli.workspace.jsonfile import parse_object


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
        redacted, doubts, done = list[str](), [], list[Job]()
        for path, record in self._records.items():
            commit, *parents = self._past.commit_that_added(path)
            if not parents:  # A shallow clone begins with it.
                continue
            # In a fresh clone, no record is from before the redaction arrived.
            has_arrived = changed is not None and path in changed
            job, is_sure = self._job(record, commit, parents)
            job = job._replace(blanks_unknown=has_arrived, earlier=_as_left_by(done, job))
            done.append(job)
            # A record with two secrets has a new name after the first is gone.
            files = None if has_arrived or changed is None else {*changed, *redacted}
            result, holding = redact.repeat(self._partition, self._actor, job, files)
            redacted += result.changed
            is_harmless = record.left or (job.is_detected and all(map(is_ordinary, job.secrets)))
            doubtful = [] if is_harmless else shared_among(self._partition, holding)
            if not is_sure and not self._is_superseded(record):
                doubtful += self._with_removed_lines(job, commit)
            if doubtful:
                doubts.append((path, job.slug or record.slug, doubtful))
        if doubts:
            raise self._unsure(*doubts[0])
        return list(dict.fromkeys(redacted))

    def _job(self, record: RedactionRecord, commit: str, parents: list[str]) -> tuple[Job, bool]:
        """The redaction that a commit recorded, and whether all its secrets were found."""
        past, after = self._past, self._past.tree(commit)
        changes = [(before, changed_paths(before, after)) for before in map(past.tree, parents)]
        olds = [{path: before[path] for path in changed if path in before} for before, changed in changes]
        if record.slug is None:
            new = {path: after[path] for _, changed in changes for path in changed if path in after}
            return Job(self._masked_in_records(olds, new), False, None, None, [], {}), True

        # The record cannot name a former slug that held the secret, but the commit shows it.
        departed = (note for files in olds for note in past.states(files) if note.path not in after)
        former = {note.slug for note in departed if note.id == record.note_id} - {record.slug}
        renamed = dict.fromkeys(former, record.slug) if MASK.lower() in record.slug else {}
        moves, slug = Moves(self._partition.backend), self._slug_now(record)
        latest = {moves.follow(record.slug, record.at), slug or record.slug}
        former |= {move.old for move in moves.all if moves.destination(move.old) in latest}
        slugs = list(dict.fromkeys([slug or record.slug, record.slug, *sorted(latest | former)]))

        def states(*commits: str) -> list[NoteFile]:
            return [note for note in past.all_states(slugs, *commits) if note.id in (record.note_id, None)]

        before, kept = states(*parents), past.states_at(slugs, commit)
        # After a squash, only a branch that began before it has the commit with the secret.
        found = [
            _secret_at(places, before, kept)
            or _secret_at(places, states(self._head, f"--until={record.at}"), kept)
            for places in record.places
        ]
        secrets = set(filter(None, found))
        # A record may be a stranger's, so its word alone changes no other note.
        is_detected = record.detected and secrets <= {
            one for note in before for one in secrets_in(note.file.text)
        }
        secrets |= {line for secret in secrets for line in secrets_in(secret) if is_detected}
        # The reflog still has the states that a rebase has replaced.
        earlier = before + states(self._head, "--reflog", "--not", *parents)
        return Job(secrets, is_detected, slug, record.note_id, slugs, renamed, earlier), all(found)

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

    def _with_removed_lines(self, job: Job, commit: str) -> list[str]:
        """The note's files that hold a line which it had lost by the time of the redaction.

        The secret was on one of those lines, and loom cannot tell which.
        """

        def lines(notes: Iterable[NoteFile]) -> set[str]:
            return {line.strip() for note in notes for line in (note.title, *note.body.splitlines())} - {""}

        removed = lines(self._past.all_states(job.slugs, commit)) - lines(
            self._past.states_at(job.slugs, commit)
        )
        store = self._partition.store
        states = {
            one.path: store.history.load(slug, one) for slug in job.slugs for one in store.history.files(slug)
        }
        states |= {store.file_of(job.slug): store.load(job.slug)} if job.slug else {}
        holding = (
            path for path, note in states.items() if note.id == job.note_id and lines([note]) & removed
        )
        return shared_among(self._partition, holding)

    def _unsure(self, record_path: str, slug: str | None, files: list[str]) -> ConflictError:
        record, *named = (paths.join(self._partition.folder, path) for path in (record_path, *files))
        source = f"'{slug}'" if slug else "the records"
        return ConflictError(
            f"Nothing was pushed: what was redacted from {source} may be in {listed(named)}."
            + hint(" Run {} with {} on each of those notes", Command("redact"), Option("text"))
            + f", and change any other file by hand. If the text is harmless there, delete {record}. "
            "Then sync again."
        )


def _as_left_by(done: list[Job], job: Job) -> list[NoteFile]:
    """A job's earlier states, and what other redactions of its note made of them: records now name those."""
    states = latest = list(job.earlier)
    for other in done:
        if other.note_id == job.note_id and other.secrets:
            scrub = Scrubber(other.secrets, {}).note
            latest = [NoteFile(note.path, scrub(note.data)) for note in latest]
            states = states + latest
    return list({note.data: note for note in states}.values())


def _secret_at(places: list[Place], states: list[NoteFile], kept: list[NoteFile]) -> str | None:
    """The one text that stood at these places. `kept` are the states that the redaction left."""
    texts = {text for place in places for note in states if (text := place.text_in(note))}
    if len(texts) > 1:  # Another text stood there at some time, such as an older password.
        texts = {text for text in texts if not any(text in note.file.text for note in kept)}
    return texts.pop() if len(texts) == 1 else None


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
