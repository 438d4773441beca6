"""Marks: what anyone says of a note. A mark is a record, and never a change to the note."""

from __future__ import annotations

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.learning.note_counts import corrected_in, standing_disputes
from loom_cli.learning.records import (
    CURRENT,
    HELPFUL,
    MARK_KINDS,
    MARKED,
    MENDED,
    REJECTED,
    WRONG,
    Mark,
)
from loom_cli.learning.staleness import Staleness
from loom_cli.notes.counts import note_keys
from loom_cli.notes.document import Document
from loom_cli.notes.labels import clean_label
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.notes.store import new_id, now
from loom_cli.partition import Partition
from loom_cli.runs.current import current_run, log_use, query_that_showed, seen, slugs_found
from loom_cli.secrets.rules import masked
from loom_cli.workspace.text import clean_text


def mark_note(
    partition: Partition, actor: Actor, name: str, kind: str, why: str | None, query: str | None
) -> NoteFile:
    said = clean_text(kind, "verdict").strip().lower()
    if said not in MARK_KINDS:
        kinds = f"{', '.join(MARK_KINDS[:-1])} or {MARK_KINDS[-1]}"
        raise InvalidInputError(f"A note cannot be marked '{kind[:100]}'. Say {kinds}.")
    why = masked(clean_label(why, "reason")) if why and clean_text(why, "reason").strip() else None
    query = clean_text(query, "query").strip() if query else None
    limits.check_length("The query", query or "", limits.QUERY_CHARS)
    query = query and masked(query)
    slug = partition.find(name)
    with partition.store.writing():
        # Under the lock, so that no prune comes between finding the note and marking it.
        note = partition.load(slug)
        query = query or query_that_showed(partition, seen(note))
        mark = _new_mark(partition, actor.name, note, said)._replace(agent=actor.agent)
        mark = mark._replace(why=why, query=query if partition.config.record_queries else None)
        shared = partition.gate().publish(mark, slugs_found(partition))
        if isinstance(shared, Mark) and shared.why != why:
            partition.reporter.warn(
                f'Others get the reason as "{shared.why}": only a private note or a prompt held the rest.'
            )
        if said in (HELPFUL, WRONG):
            log_use(partition, [note], MARKED if said == HELPFUL else REJECTED)
    return note


def _new_mark(partition: Partition, author: str, note: NoteFile, kind: str) -> Mark:
    run = current_run(partition)
    mark = Mark(new_id(), now(), kind, author, note.id, note.slug, note.body_digest, seen(note).version)
    if kind == CURRENT and note.ties:
        mark = mark._replace(about=Staleness(partition.tally.view(), partition.store).confirmation_of(note))
    return mark._replace(run=run.id if run else None, wording_digest=note.wording_digest)


def mark_corrected(partition: Partition, author: str, note: NoteFile, correction: NoteFile) -> None:
    """Dispute a note, and point to its correction. Earlier releases show only the reason."""
    with partition.store.writing():
        mark = _new_mark(partition, author, note, WRONG)
        partition.gate().publish(mark._replace(why=corrected_in(correction.slug), correction=correction.slug))
        log_use(partition, [note], REJECTED)


def mark_accepted(partition: Partition, reviewer: str, note: NoteFile) -> None:
    """Say that a person found the note right as it is. The caller holds the write lock."""
    settles = sorted({one.id for one in disputes_of(partition, note) if not one.correction})
    mark = _new_mark(partition, reviewer, note, CURRENT)
    partition.gate().publish(mark._replace(reviewed=note.review_key or "new", settles=settles))


def mark_rejected(partition: Partition, reviewer: str, note: NoteFile) -> None:
    """The caller holds the write lock."""
    partition.gate().publish(_new_mark(partition, reviewer, note, WRONG)._replace(why="rejected in review"))


def disputes_of(partition: Partition, note: NoteFile) -> list[Mark]:
    totals = partition.tally.view().totals(note_keys(note.id, note.slug)).values()
    return standing_disputes([mark for one in totals for mark in one.wrong], note, partition.store)


def carry_disputes(partition: Partition, author: str, note: NoteFile, mended: Document) -> None:
    """Call this before `mv` updates a note's links, so that its disputes stay open for the new body."""
    if mended.stored_body == note.stored_body:
        return
    disputes = disputes_of(partition, note)
    # A dispute from before a formatter ran names another exact body than the present one.
    for digest in {note.body_digest, *(one.body_digest for one in disputes)}:
        mark = Mark(new_id(), now(), MENDED, author, note.id, note.slug, mended.body_digest)
        mark = mark._replace(mended_from=digest, wording_digest=mended.wording_digest)
        partition.gate().publish(mark)
