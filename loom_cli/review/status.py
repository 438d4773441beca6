"""What wants a person's attention. It reads the caches, and opens only the notes that are in doubt."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import field

from loom_cli.errors import LoomError
from loom_cli.index.catalogue import Reviewable, reviewable_notes, tied_notes
from loom_cli.index.filters import Condition
from loom_cli.notes.about import About
from loom_cli.notes.drafts import is_draft
from loom_cli.notes.layout import slug_of
from loom_cli.notes.model import ListedNote
from loom_cli.partition import Partition
from loom_cli.results import Result, Skipped
from loom_cli.review.corrections import still_to_correct
from loom_cli.review.unshared import unshared_notes
from loom_cli.search.corpus import Corpus
from loom_cli.search.listing import list_notes
from loom_cli.search.similar import near_copy_of

# Each costs a query of the index. `review` compares every note that it shows.
_NOTES_COMPARED = 20


class Concern(Result):
    """A note that wants attention, why, and the command to run next."""

    slug: str
    title: str
    why: str
    command: str


class Status(Result):
    """A note may be in several lists. Those that wait for review have the oldest first."""

    drafts: list[Concern]
    unreviewed: list[Concern]
    corrections: list[Concern]
    stale: list[Concern]
    disputed: list[Concern]
    #: Among the newest notes that wait for review.
    near_copies: list[Concern]
    questions: list[Concern]
    unshared: list[Concern]
    #: How many other files, such as records of runs and reviews, are not shared yet.
    unshared_files: int
    skipped: list[Skipped] = field(default_factory=list)

    def to_review(self) -> dict[str, list[str]]:
        """By slug, why each note is up for review, in the order in which `loom review` shows them."""
        reasons: dict[str, list[str]] = {}
        # A note that only a correction disputes is settled with that correction.
        disputed = [one for one in self.disputed if one.command == _command("review", one.slug)]
        for one in (*self.drafts, *self.unreviewed, *self.corrections, *disputed, *self.stale):
            reasons.setdefault(one.slug, []).append(one.why)
        return reasons


def gather_status(partition: Partition) -> Status:
    corpus, home = partition.corpus(), partition.at_home()
    waiting = _waiting(corpus)
    copies = _near_copies(corpus, waiting[-_NOTES_COMPARED:])
    if home is not partition:
        waiting += [one for one in _waiting(home.corpus()) if is_draft(one.slug)]
    drafts = [one for one in waiting if is_draft(one.slug)]
    others = [one for one in waiting if not is_draft(one.slug) and (one.agent or one.is_changed)]
    unshared, other_files = unshared_notes(partition, corpus.index)
    disputed = list_notes(corpus, Condition({"disputed": True}), None)
    return Status(
        drafts=[_to_review(one, _origin(one)) for one in drafts],
        unreviewed=[_to_review(one, _origin(one)) for one in others],
        corrections=[_to_review(one, f"Corrects {one.corrects}.") for one in waiting if one.corrects],
        stale=[_to_review(note, _joined(note.stale_because)) for note in _stale(corpus)],
        disputed=list(map(_dispute, disputed)),
        near_copies=copies,
        questions=[
            Concern(note.slug, note.title, "It has no answer.", _command("answer", note.slug))
            for note in list_notes(corpus, Condition({"kind": "question", "where": "answered!=true"}), None)
            if not note.answered
        ],
        unshared=_unshared(corpus, unshared),
        unshared_files=other_files,
        skipped=corpus.skipped,
    )


def _waiting(corpus: Corpus) -> list[Reviewable]:
    notes = reviewable_notes(corpus.index)
    accepted = corpus.tally.reviews() if notes else set()
    waiting = [one for one in notes if is_draft(one.slug) or (one.key, one.review_key) not in accepted]
    return [one._replace(corrects=_still_to_correct(corpus, one)) if one.corrects else one for one in waiting]


def _still_to_correct(corpus: Corpus, correction: Reviewable) -> str | None:
    old = still_to_correct(corpus.store, correction.corrects, correction.slug)
    return old.slug if old else None


def _unshared(corpus: Corpus, notes: list[tuple[str, str, str]]) -> list[Concern]:
    """`sync` refuses a note with conflict markers. The index has those among its skipped files."""
    faulty = {slug_of(one.path) for one in corpus.skipped}
    concerns = [Concern(*one, "loom sync") for one in notes]
    for one in concerns:
        with suppress(LoomError):
            if one.slug in faulty and corpus.store.load(one.slug).has_conflict:
                one.why, one.command = f"{one.why} It has conflict markers.", "loom doctor"
    return concerns


def _origin(note: Reviewable) -> str:
    if note.agent:
        return f"Written {'and changed ' if note.is_changed else ''}by an agent in {note.agent}."
    return "Changed by an agent." if note.is_changed else "It is among the drafts."


def _stale(corpus: Corpus) -> list[ListedNote]:
    checker, own = About(corpus.store.backend.root).checker, Condition({})
    if checker is None:
        return []
    tied = tied_notes(corpus.index, own)
    changed = [slug for slug, ties in tied if any(checker.check(tie).change for tie in ties)]
    return [note for note in list_notes(corpus, own.among(changed), None) if note.stale] if changed else []


def _dispute(note: ListedNote) -> Concern:
    correction = note.disputes[0].correction if all(one.correction for one in note.disputes) else None
    return Concern(note.slug, note.title, _joined(note.disputes), _command("review", correction or note.slug))


def _near_copies(corpus: Corpus, notes: list[Reviewable]) -> list[Concern]:
    """Of two that both wait, only the later is listed. A correction is meant to be like its note."""
    found: dict[frozenset[str], Concern] = {}
    for note in notes:
        other = None if note.corrects else near_copy_of(corpus.index, note.slug)
        if other and other.corrects != note.slug:
            found[frozenset((note.slug, other.slug))] = _to_review(note, f"A near copy of {other.slug}.")
    return list(found.values())


def _to_review(note: Reviewable | ListedNote, why: str) -> Concern:
    return Concern(note.slug, note.title, why, _command("review", note.slug))


def _command(name: str, slug: str) -> str:
    return f"loom {name} {'-- ' if slug.startswith('-') else ''}{shlex.quote(slug)}"


def _joined(reasons: Iterable[object]) -> str:
    return " ".join(map(str, reasons))
