"""Finds likely duplicates for `loom similar`. A person or a model judges them: nothing is merged here."""

from __future__ import annotations

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.partition import Partition
from loom_cli.results import Listing, Result, check_count
from loom_cli.search.listing import complete
from loom_cli.search.narrowing import narrowed
from loom_cli.search.similar import SimilarNote, nearest
from loom_cli.workspace.text import clean_text

USUAL_LIMIT = 10


class CopyGroup(Result):
    """Notes that are near copies of one another, the oldest first."""

    notes: list[ListedNote]


def similar_notes(
    partition: Partition, name: str | None, text: str | None, condition: Condition, limit: int | None
) -> Listing[SimilarNote]:
    check_count("limit", limit)
    if name is not None and text is not None:
        raise InvalidInputError(hint("Give a note or {}, not both.", Option("text")))
    if name is None:
        text = clean_text(text, "text").strip()
        if not text:
            raise InvalidInputError("The text is blank. Give the text to compare the notes with.")
        limits.check_size("The text", len(text), limits.NOTE_BYTES)
        first, _, rest = text.partition("\n")
        title, body = (first, rest) if rest and len(first) <= 200 else ("", text)
        slug = question = None
    else:
        note = partition.load(name)
        slug, title, body = note.slug, note.title, note.prose
        question = note.header.text("parent_slug")
    corpus = partition.corpus()
    condition = narrowed(corpus, condition)
    notes = corpus.index.read(
        lambda db: nearest(db, title, body, condition, limit or USUAL_LIMIT, slug, question)
    )
    complete(notes, corpus)
    return Listing(notes, corpus.skipped)


def copy_groups(partition: Partition, condition: Condition, limit: int | None) -> Listing[CopyGroup]:
    from loom_cli.search.copies import near_copies

    check_count("limit", limit)
    corpus = partition.corpus()
    condition = narrowed(corpus, condition)
    groups = corpus.index.read(lambda db: near_copies(db, condition))[:limit]
    complete([note for group in groups for note in group], corpus)
    return Listing(list(map(CopyGroup, groups)), corpus.skipped)
