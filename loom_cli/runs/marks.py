"""Marks: what anyone says of a note. A mark is a record, and never a change to the note."""

from __future__ import annotations

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.learning.note_counts import standing_disputes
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
from loom_cli.notes.store import new_id, now
from loom_cli.partition import Partition
from loom_cli.runs.current import current_run, log_use, query_that_showed, seen, slugs_found
from loom_cli.secrets.rules import masked
from loom_cli.workspace.text import clean_text


def mark_note(
    partition: Partition, author: str, name: str, kind: str, why: str | None, query: str | None
) -> NoteFile:
    said = clean_text(kind, "verdict").strip().lower()
    if said not in MARK_KINDS:
        kinds = f"{', '.join(MARK_KINDS[:-1])} or {MARK_KINDS[-1]}"
        raise InvalidInputError(f"A note cannot be marked '{kind[:100]}'. Say {kinds}.")
    why = masked(clean_label(why, "reason")) if why and clean_text(why, "reason").strip() else None
    query = clean_text(query, "query").strip() if query else None
    limits.check_length("The query", query or "", limits.QUERY_CHARS)
    query = query and masked(query)
    slug, run = partition.find(name), current_run(partition)
    with partition.store.writing():
        # Under the lock, so that no prune comes between finding the note and marking it.
        note = partition.load(slug)
        met = seen(note)
        query = query or query_that_showed(partition, met)
        mark = Mark(new_id(), now(), said, author, note.id, note.slug, note.body_digest, met.version, why)
        mark = mark._replace(
            query=query if partition.config.record_queries else None,
            run=run.id if run else None,
            wording_digest=note.wording_digest,
        )
        if said == CURRENT and note.ties:
            mark = mark._replace(
                about=Staleness(partition.tally.view(), partition.store).confirmation_of(note)
            )
        shared = partition.gate().publish(mark, slugs_found(partition))
        if isinstance(shared, Mark) and shared.why != why:
            partition.reporter.warn(
                f'Others get the reason as "{shared.why}": only a private note or a prompt held the rest.'
            )
        if said in (HELPFUL, WRONG):
            log_use(partition, [note], MARKED if said == HELPFUL else REJECTED)
    return note


def carry_disputes(partition: Partition, author: str, note: NoteFile, mended: Document) -> None:
    """Call this before `mv` updates a note's links, so that its disputes stay open for the new body."""
    if mended.stored_body == note.stored_body:
        return
    totals = partition.tally.view().totals(note_keys(note.id, note.slug)).values()
    disputes = standing_disputes([mark for one in totals for mark in one.wrong], note, partition.store)
    # A dispute from before a formatter ran names another exact body than the present one.
    for digest in {note.body_digest, *(one.body_digest for one in disputes)}:
        mark = Mark(new_id(), now(), MENDED, author, note.id, note.slug, mended.body_digest)
        mark = mark._replace(mended_from=digest, wording_digest=mended.wording_digest)
        partition.gate().publish(mark)
