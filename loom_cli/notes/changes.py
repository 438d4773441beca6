"""The changes that an author can make to notes, and the rules on who may make them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from loom_cli.errors import ConflictError, InvalidInputError
from loom_cli.hints import Command, Option, hint
from loom_cli.notes import logseq
from loom_cli.notes.conflicts import OWN_END
from loom_cli.notes.document import Document
from loom_cli.notes.drafts import as_draft, is_draft
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.labels import clean_label, clean_tags, label_key, read_tags
from loom_cli.notes.layout import new_slug
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.notes.properties import changed_properties, restorable
from loom_cli.notes.store import NoteStore, now
from loom_cli.workspace import paths
from loom_cli.workspace.text import CannotHoldError, clean_text

Tags = str | Iterable[str]

_BODY = Option("body", cli="--body or --file")


class Update(NamedTuple):
    """What to change in a note. None leaves a part as it is."""

    body: str | None = None
    append: bool = False
    title: str | None = None
    kind: str | None = None
    tags: Tags | None = None
    add_tags: Tags | None = None
    remove_tags: Tags | None = None
    namespace: str | None = None
    set: Mapping[str, object] | Tags | None = None
    unset: Tags | None = None
    about: Tags | None = None


class Author:
    """Changes the notes of a partition as one author. Methods take exact slugs.

    A new note names `run`. If `drafts` is given, it is written there as a draft.
    """

    def __init__(
        self, store: NoteStore, actor: Actor, run: str | None = None, drafts: NoteStore | None = None
    ) -> None:
        self._store = store
        self._actor = actor
        self._run = run
        self._drafts = drafts

    @contextmanager
    def _owned(self, slug: str) -> Iterator[NoteFile]:
        with self._store.writing():
            note = self._store.load(slug)
            self._actor.check(note)
            yield note

    def _set(self, note: NoteFile, fields: Mapping[str, NewValue]) -> NoteFile:
        changed = note.changed(fields)
        if changed.data == note.data:
            return note
        return self._store.save(note, changed.changed(self._actor.signature(note)))

    def write(
        self,
        title: str,
        body: str,
        kind: str,
        tags: Tags | None,
        namespace: str | None,
        slug: str | None,
        others: Mapping[str, NewValue] | None = None,
    ) -> NoteFile:
        kind = clean_label(kind, "kind")
        fields: dict[str, NewValue] = {
            "author": self._actor.name,
            "agent_host": self._actor.agent,
            "agent_run": self._run,
            "kind": kind,
            "tags": clean_tags(tags or ()),
            "namespace": clean_label(namespace, "namespace") if namespace else None,
            "answered": Bare("false") if kind.lower() == "question" else None,
            **(others or {}),
        }
        title, corrected = clean_label(title, "title", strip=False), fields.get("corrects")
        # A draft may name another, since that must be accepted first.
        if isinstance(corrected, str) and not (self._drafts and is_draft(corrected)):
            self._check_may_name(new_slug("") if slug is None else self._store.real_slug(slug), corrected)
        return (self._drafts or self._store).create(title, body, fields, slug, as_draft=bool(self._drafts))

    def update(
        self, slug: str, update: Update, if_match: str | None = None, answer: str | None = None
    ) -> NoteFile:
        """Apply an update. A part given with its present value is no change.

        Marking a question as answered is the one change that anyone may make.
        """
        if update.append and update.body is None:
            raise InvalidInputError("There is nothing to append." + hint(" Give the text with {}.", _BODY))
        if update == Update() and answer is None:
            raise InvalidInputError(
                "No change was asked for. Give a body, title, kind, tag, namespace or property."
            )
        with self._store.writing():
            note = self._store.load(slug)
            fields, body = _changed_fields(note, update), _changed_body(note, update)
            properties = _changed_properties(note, update)
            fields |= properties
            on_page = _page_property_changes(note, body, fields, properties)
            if on_page:
                body = logseq.with_properties(note.body if body is None else body, on_page, note.file.newline)
                fields = {key: value for key, value in fields.items() if key not in on_page}
            if update.about is not None:
                about = self.tied(update.about, note)
                if about != note.header.get("about"):
                    fields["about"] = about
            if fields or body is not None:
                self._actor.check(note)
                fields |= self._actor.signature(note)
            if if_match is not None and if_match != note.etag:
                raise ConflictError(
                    f"'{slug}' has changed since it was read: its etag is now {note.etag}. Read it again."
                )
            if answer:
                self._check_may_name(slug, answer)
                fields |= answer_fields(note, answer)
            try:
                changed = note.changed(fields, body) if fields or body is not None else note
            except CannotHoldError:
                if body is None or update.append:
                    raise
                changed = Document(note.path, note.file.as_utf8()).changed(fields, body)
            saved = self._store.save(note, changed, keep_revision=bool(properties))
            saved.was_revised = saved is not note
            return saved

    def tied(self, files: Tags, note: NoteFile | None = None) -> list[str] | None:
        """The value of `about` for these files."""
        from loom_cli.notes.about import About

        return About(self._store.backend.root).entries(files, note)

    def restore(self, slug: str, version: int | str, warn: Callable[[str], None]) -> NoteFile:
        """Restore a revision's body, title, tags and properties.

        An unmanaged note, or one with a broken header, is restored byte for byte. Anyone may restore a note
        that holds a conflict from loom's merge, since whoever syncs has to resolve it.
        """
        with self._store.writing():
            note = self._store.load(slug)
            is_unsettled = note.has_conflict and OWN_END in note.file.text
            author = Author(self._store, self._actor._replace(force=True)) if is_unsettled else self
            author._actor.check(note)
            old = self._store.history.pick(note, version)
            if not note.is_managed or note.has_broken_header:
                return self._store.save(note, old, keep_revision=True)
            update = Update(body=old.body, title=old.title, tags=old.tags, set=restorable(old, note))
            restored = author.update(slug, update)
            if not self._actor.agent:
                restored = self._with_review_state_of(old, restored)
        then, kept = old.properties, restored.properties
        differing = [f"`{key}`" for key in then | kept if then.get(key) != kept.get(key)]
        if differing:
            warn(
                f"Left as they are, though the revision has them otherwise: {', '.join(differing[:20])}."
                + hint(" Change them with {}.", Command("update"))
            )
        return restored

    def _with_review_state_of(self, old: NoteFile, restored: NoteFile) -> NoteFile:
        """An agent's change that is wholly undone wants no review. A restore leaves some keys as they are."""
        then, kept, key = old.header, restored.header, "agent_changed_at"
        is_undone = all(then.get(one) == kept.get(one) for one in ("kind", "namespace", "pinned"))
        if not is_undone or then.text(key) == kept.text(key):
            return restored
        saved = self._store.save(restored, restored.changed({key: then.text(key)}))
        saved.was_revised = restored.was_revised
        return saved

    def set_archived(self, slug: str, archived: bool) -> NoteFile:
        with self._owned(slug) as note:
            if note.is_archived == archived:
                return note
            fields = {"archived_at": now()} if archived else {"archived_at": None, "superseded_by": None}
            return self._set(note, fields)

    def set_pinned(self, slug: str, pinned: bool) -> NoteFile:
        with self._owned(slug) as note:
            if note.is_pinned == pinned:
                return note
            return self._set(note, {"pinned": Bare("true") if pinned else None})

    def supersede(self, slug: str, successor: str) -> NoteFile:
        with self._owned(slug) as note:
            chain: list[str] = []
            following: str | None = successor
            while following and following not in chain and self._store.existing_slug(following) == following:
                chain.append(following)
                following = self._store.load(following).header.text("superseded_by")
            if slug in chain:
                raise InvalidInputError(
                    f"'{slug}' would come to supersede itself. Name another note, or unarchive '{successor}'."
                )
            self._check_may_name(slug, successor)
            fields: dict[str, NewValue] = {} if note.is_archived else {"archived_at": now()}
            return self._set(note, fields | {"superseded_by": successor})

    def answer(self, slug: str, body: str, title: str | None, tags: Tags | None) -> NoteFile:
        """Write an answer, then update the question. After a crash between, `doctor --fix` finishes.

        If the answer is a draft, the question stays open until that is accepted.
        """
        if not clean_text(body, "answer").strip():
            raise InvalidInputError("The answer is blank." + hint(" Give its text with {}.", _BODY))
        with self._store.writing():
            question = self._store.load(slug)
            # Fail before anything is written if the question's header cannot be changed.
            question.changed(answer_fields(question, "answer"))
            title = f"Answer: {question.title[:900]}" if title is None else title
            namespace = question.header.text("namespace")
            place = self._place_for_answer(slug, clean_label(title, "title"))
            answer = self.write(title, body, "finding", tags, namespace, place, {"parent_slug": slug})
            if not is_draft(answer.slug):
                self.update(slug, Update(), answer=answer.slug)
        return answer

    def _place_for_answer(self, question: str, title: str) -> str:
        """A new slug. The two notes name each other, so a private question's answer goes in its folder."""
        from loom_cli.notes.privacy import private_slugs

        slug = new_slug(self._store.guard.hidden(title))
        if is_draft(question):
            return as_draft(slug)
        if private_slugs(self._store.backend, [question]):
            slug = paths.join(paths.split(question)[0], slug)
        self._check_may_name(slug, question)
        self._check_may_name(question, slug)
        return slug

    def _check_may_name(self, slug: str, other: str) -> None:
        from loom_cli.notes.privacy import check_may_name

        check_may_name(self._store.backend, slug, other)


def answer_fields(question: NoteFile, answer: str) -> dict[str, NewValue]:
    """The keys that mark a question as answered. The first answer stays."""
    if not question.is_question:
        raise InvalidInputError(
            f"'{question.slug}' is a {question.kind}, not a question."
            + hint(" See {}.", Command("questions"))
        )
    if answer == question.slug:
        raise InvalidInputError("A question cannot be its own answer. Name the note that answers it.")
    if question.flag("answered") and question.header.text("answered_by"):
        return {}
    return {"answered": Bare("true"), "answered_by": answer}


def _changed_properties(note: NoteFile, update: Update) -> dict[str, NewValue]:
    if not (update.set or update.unset):
        return {}
    return changed_properties(note, update.set or (), update.unset or ())


def _page_property_changes(
    note: NoteFile, body: str | None, fields: Mapping[str, NewValue], properties: Mapping[str, NewValue]
) -> dict[str, NewValue]:
    """The changes to write as Logseq `key:: value` lines. A new header would push those off the top."""
    if not note.page_properties:
        return {}
    # Outside Logseq's folders such lines may be Dataview's, and Obsidian reads a title and tags only from the
    # header.
    is_logseqs = not note.fence and note.slug.split("/")[-2:-1] in (["pages"], ["journals"])
    own = [key for key in ("title", "tags") if is_logseqs or key in note.page_properties]
    taken = {*properties, *(own if body is None or logseq.page_properties(body) else ())}
    return {
        key: None if value == [] else value
        for key, value in fields.items()
        if key in taken and not note.header.named(key)
    }


def _changed_fields(note: NoteFile, update: Update) -> dict[str, NewValue]:
    fields: dict[str, NewValue] = {}
    if update.title is not None:
        title = clean_label(update.title, "title", strip=False)
        if title != note.title:
            fields["title"] = title
    if update.kind is not None:
        kind = clean_label(update.kind, "kind")
        if kind != note.kind:
            fields["kind"] = kind
    if update.namespace is not None:
        namespace = clean_label(update.namespace, "namespace") if update.namespace else None
        if namespace != note.header.text("namespace"):
            fields["namespace"] = namespace
    removed = set(map(label_key, clean_tags(update.remove_tags or ())))
    wanted = note.tags if update.tags is None else clean_tags(update.tags)
    if update.tags is not None and update.body is None:
        # A caller may pass back all the tags that it read. Do not copy the body's tags into the header.
        in_body = set(map(label_key, note.written_tags)) - set(map(label_key, note.tags))
        wanted = [tag for tag in wanted if label_key(tag) not in in_body]
    tags = [
        tag for tag in read_tags(wanted + clean_tags(update.add_tags or ())) if label_key(tag) not in removed
    ]
    if tags != note.tags:
        fields["tags"] = as_spelled(tags, note)
    return fields


def warn_of_tags_that_stay(note: NoteFile, update: Update, warn: Callable[[str], None]) -> None:
    removed = set(map(label_key, clean_tags(update.remove_tags or ())))
    for tag in read_tags(note.written_tags) if removed else ():
        if label_key(tag) in removed:
            warn(
                f"#{tag} is written in the note's text, so it stays."
                + hint(" Take it out with {}.", Command("edit"))
            )


def as_spelled(tags: list[str], document: Document) -> list[str]:
    """The tags, in the header's existing spelling where it has one, such as `#db` for `db`."""
    present = document.header.get("tags")
    spelling = {
        tuple(read_tags(item)): item
        for item in (present if isinstance(present, list) else [])
        if isinstance(item, str)
    }
    return [spelling.get((tag,), tag) for tag in tags]


def _changed_body(note: NoteFile, update: Update) -> str | None:
    no_change = "" if update.append else note.body
    if update.body is None or update.body == no_change:
        return None
    body = note.file.with_own_newlines(clean_text(update.body, "body"))
    if not update.append:
        return None if body == note.body else body
    old = note.file.raw[note.body_start :] if note.body == note.stored_body else note.body
    gap = note.file.newline if old and body and not old.endswith(("\n", "\r")) else ""
    return old + gap + body
