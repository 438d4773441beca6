"""Carries out `redact`, and leaves the record from which other clones repeat it: see `redactions`."""

from __future__ import annotations

from contextlib import suppress

from loom_cli.errors import GitError
from loom_cli.git.past import Past
from loom_cli.git.redaction_record import RedactionRecord, places_of
from loom_cli.git.redactions import Redactions, shared_among
from loom_cli.git.trees import Objects
from loom_cli.learning.records import folder_of
from loom_cli.notes import git_state, privacy
from loom_cli.notes.ownership import Actor
from loom_cli.notes.store import new_id, now
from loom_cli.partition import Partition
from loom_cli.removal import redact
from loom_cli.removal.redactor import Job, Redaction
from loom_cli.removal.scrubbing import Scrubber
from loom_cli.workspace import dot_loom
from loom_cli.workspace.gitcmd import Git
from loom_cli.workspace.text import TextFile


def redact_and_record(partition: Partition, actor: Actor, name: str | None, text: str | None) -> Redaction:
    """Redact, and leave a record if a commit holds the secret, since other clones may then have it too."""
    path, written = f"{dot_loom.REDACTIONS}/{new_id()}.json", list[RedactionRecord]()

    def save(record: RedactionRecord) -> None:
        with partition.backend.lock():
            partition.backend.write({path: record.to_json()})
        written.append(record)

    def before_changes(job: Job) -> None:
        try:
            record = _record_of(partition, job)
        except GitError as error:
            partition.reporter.warn("Other clones will not repeat this redaction. " + str(error))
            return
        if record:
            save(record)

    result = redact.redact(partition, actor, name, text, before_changes)
    if written and shared_among(partition, [one.path for one in result.skipped]):
        save(written[0]._replace(left=True))
    if name is None and text is None:
        with suppress(GitError):
            if repository := _repository(partition):
                result.changed += Redactions(partition, actor.name, *repository).repeat(None)
    return result


def _repository(partition: Partition) -> tuple[Objects, str] | None:
    """The objects of the partition's repository, and its prefix there. None if there is no commit."""
    here = git_state.repository_of(partition.backend) if partition.backend.kind("") else None
    if here is None or here.optional("rev-parse", "-q", "--verify", "HEAD") is None:
        return None
    return Objects(Git(here.text("rev-parse", "--show-toplevel"))), here.text("rev-parse", "--show-prefix")


def _record_of(partition: Partition, job: Job) -> RedactionRecord | None:
    """None if no commit holds the secret in the note, or without a note in the records."""
    repository = _repository(partition) if job.secrets else None
    if repository is None:
        return None
    past, scrubber = Past(partition, *repository), Scrubber(job.secrets, {})
    if not job.slugs:
        records = past.read({path: blob for path, blob in past.tree("HEAD").items() if folder_of(path)})
        is_committed = any(scrubber.is_loosely_in(TextFile(one).text) for one in records.values())
        return RedactionRecord(now(), None, None, [], job.is_detected) if is_committed else None
    slug = job.renamed.get(job.slugs[0], job.slugs[0])
    states = [note for note in past.all_states(job.slugs, "HEAD") if note.id in (job.note_id, None)]
    places = places_of(scrubber, states)
    is_committed = bool(places) or any(note.slug in job.renamed for note in states)
    if not is_committed or privacy.private_slugs(partition.backend, [slug]):
        return None
    return RedactionRecord(now(), job.note_id, slug, places, job.is_detected)
