"""Accepting and rejecting a note. Each leaves a mark, so that nobody else is asked."""

from __future__ import annotations

import shlex
from contextlib import suppress
from dataclasses import field

from loom_cli.errors import ConflictError, InvalidInputError, LoomError, NotFoundError, OwnershipError
from loom_cli.hints import Command, Option, hint
from loom_cli.links.move import move_note
from loom_cli.notes import drafts
from loom_cli.notes.changes import Author, Update
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.layout import short_slug, title_words
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.notes.privacy import check_may_name
from loom_cli.partition import Partition
from loom_cli.results import Result
from loom_cli.review.corrections import replaced_by, still_to_correct
from loom_cli.runs.marks import disputes_of, mark_accepted, mark_corrected, mark_rejected
from loom_cli.workspace import paths

ACCEPTED, REJECTED = "accepted", "rejected"
# The keys by which a draft may name another note.
_NAMING_KEYS = ("corrects", "parent_slug")


class Review(Result):
    """`decision` is accepted or rejected. An accepted draft has a new `slug`, and its old one still works."""

    slug: str
    decision: str
    #: The note that an accepted correction has taken the place of.
    superseded: str | None = field(default=None, kw_only=True)


def check_is_person(agent: str | None) -> None:
    if agent:
        raise OwnershipError(
            f"A review is a person's to give, and this comes from an agent ({agent})."
            + hint(" Ask the user to run {} in a terminal of their own.", Command("review"))
        )


def review_note(
    partition: Partition, reviewer: Actor, name: str, accept: bool, reject: bool, if_match: str | None
) -> Review:
    check_is_person(reviewer.agent)
    if accept == reject:
        raise InvalidInputError("A review either accepts or rejects. Give one of the two.")
    holder, slug = partition.holder_of(name)
    note = holder.store.load(slug)
    if if_match not in (None, note.etag):
        raise ConflictError(f"'{note.slug}' has changed since it was shown. Look at it again.")
    result = _accept(holder, reviewer.name, note) if accept else _reject(holder, reviewer.name, note)
    if accept and holder is not partition:
        root = holder.storage.backend.root or ""
        there = Option("root", root, cli=f"--root {shlex.quote(root)}")
        partition.reporter.warn(
            f"'{result.slug}' is in the main work tree, and comes to this one through git."
            + hint(" To share it, run {} with {}", Command("sync"), there)
        )
    return result


def _accept(partition: Partition, reviewer: str, note: NoteFile) -> Review:
    """The mark comes last. If this is interrupted, the note is still listed, and can be accepted again."""
    if note.has_conflict:
        raise ConflictError(
            f"'{note.slug}' has conflict markers. Keep the right text, remove the markers, then accept it."
        )
    if drafts.is_draft(note.slug):
        note = _share(partition, reviewer, note)
    result, author = Review(note.slug, ACCEPTED), Author(partition.store, Actor(reviewer, force=True))
    with partition.store.writing():
        question = _named(partition, note, "parent_slug")
        old = still_to_correct(partition.store, note.header.text("corrects"), note.slug)
        if question and question.is_question and not question.source and not question.flag("answered"):
            author.update(question.slug, Update(), answer=note.slug)
        if old and old.source:
            mark_corrected(partition, note.author or reviewer, old, note)  # A draft's mark was not shared.
        elif old:
            disputes = disputes_of(partition, old)
            result.superseded = author.supersede(old.slug, note.slug).slug
            for one in disputes:  # The old note's other corrections now correct this one.
                if one.correction and one.correction != note.slug:
                    mark_corrected(partition, one.by, note, partition.store.load(one.correction))
        mark_accepted(partition, reviewer, note)
    for dispute in disputes_of(partition, note):
        if dispute.correction:
            partition.reporter.warn(f"It stays disputed until '{dispute.correction}' is reviewed too.")
    return result


def _share(partition: Partition, reviewer: str, draft: NoteFile) -> NoteFile:
    """Move a draft to its place. As for any private note, its revisions and uses stay in this clone."""
    store, slug = partition.store, _slug_to_share(partition, draft)
    if store.exists(slug):
        raise ConflictError(
            f"The slug '{slug}' has been taken since."
            + hint(" Give the draft another with {}.", Command("mv"))
        )
    present: dict[str, NewValue] = {}
    for key in _NAMING_KEYS:
        other = _named(partition, draft, key)
        if other and drafts.is_draft(other.slug):
            raise ConflictError(f"'{draft.slug}' names the draft '{other.slug}'. Review that one first.")
        if other:
            check_may_name(store.backend, slug, other.slug)
            present[key] = other.slug
        elif drafts.is_draft(draft.header.text(key) or ""):
            present[key] = None  # That draft was rejected, and its name must not be shared.
    with store.writing():
        if store.load(draft.slug).etag != draft.etag:
            raise ConflictError(f"'{draft.slug}' has just been changed. Look at it again.")
        store.save(draft, draft.changed(present) if present else draft)
    moved = store.load(move_note(partition, Actor(draft.owner or reviewer), draft.slug, slug).slug)
    if moved.header.text("agent_changed_at") != draft.header.text("agent_changed_at"):
        raise ConflictError(f"'{moved.slug}' was changed while it was being accepted. Look at it again.")
    return moved


def _slug_to_share(partition: Partition, draft: NoteFile) -> str:
    """A slug that loom made from an earlier title is made anew, so that git gets none of that title."""
    store, slug = partition.store, drafts.as_accepted(draft.slug)
    folder, name = paths.split(slug)
    words = title_words(store.guard.hidden(draft.title))
    for _, old in store.history.prior(draft):
        title = store.guard.hidden(old.title)
        if short_slug(name, title) == title_words(title):
            return paths.join(folder, f"{words}-{name.rpartition('-')[2]}")
    if short_slug(name, draft.title) not in (None, words):  # An edit by hand leaves no revision.
        partition.reporter.warn(
            f"The slug '{slug}' may hold words of an earlier title. Check it before you sync."
        )
    return slug


def _reject(partition: Partition, reviewer: str, note: NoteFile) -> Review:
    store = partition.store
    store.check_own(note)
    with store.writing():
        question, replaced = _named(partition, note, "parent_slug"), replaced_by(store, note)
        successor = still_to_correct(store, note.slug) if note.is_archived else None
        if not store.delete({note.slug: store.history.own_paths(note)}, {note.slug: note.etag}):
            raise ConflictError(f"'{note.slug}' has just been changed. Look at it again.")
        # `sync` brings back a note that a teammate has used meanwhile. It then comes back as disputed.
        mark_rejected(partition, reviewer, note)
        author = Author(store, Actor(reviewer, force=True))
        if replaced and successor:
            author.supersede(replaced, successor.slug)
        elif replaced:
            author.set_archived(replaced, False)
            partition.reporter.warn(f"'{replaced}', which it had replaced, is back.")
        if question and question.header.text("answered_by") == note.slug:
            with suppress(LoomError):  # Its header may be broken, and the answer is gone either way.
                store.save(question, question.changed({"answered": Bare("false"), "answered_by": None}))
    return Review(note.slug, REJECTED)


def _named(partition: Partition, note: NoteFile, key: str) -> NoteFile | None:
    """The note that a key of the header names, wherever it has moved."""
    slug = note.header.text(key)
    slug = slug and partition.store.present_slug(drafts.as_draft(slug) if drafts.is_draft(slug) else slug)
    with suppress(NotFoundError):
        return partition.store.load(slug) if slug else None
    return None
