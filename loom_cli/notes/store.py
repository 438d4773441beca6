"""Reading, creating, saving and deleting note files. Every write to a note passes through here."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from loom_cli import limits, times
from loom_cli.errors import (
    ConflictError,
    InvalidInputError,
    LoomError,
    NotFoundError,
    OwnershipError,
)
from loom_cli.hints import Command, Option, hint
from loom_cli.notes import drafts, feed, layout, unfinished
from loom_cli.notes.document import Document, content_hash, digest_fields, for_storing
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.model import NoteFile
from loom_cli.results import Reporter, Skipped
from loom_cli.secrets.guard import Guard
from loom_cli.secrets.rules import masked
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend, Kind
from loom_cli.workspace.discovery import home_of
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.generated import after_generating
from loom_cli.workspace.text import TextFile, clean_text, is_binary
from loom_cli.workspace.twins import Twins, as_stored
from loom_cli.workspace.user_folders import PERSONAL

if TYPE_CHECKING:
    from loom_cli.notes.history import History
    from loom_cli.notes.trash import Trash

# The keys that loom maintains itself.
BOOKKEEPING = ("id", "created_at", "updated_at", "revision", "body_digest", "wording_digest", "body_end")


def now() -> Bare:
    return Bare(times.format_time(times.now()))


def new_id() -> str:
    return layout.random_name(20)


def compose(slug: str, fields: Mapping[str, NewValue], body: str) -> NoteFile:
    """The file of a new managed note. `fields` add to or replace the default header keys."""
    from loom_cli.notes.splice import render_fields

    created = now()
    header: dict[str, NewValue] = {"id": new_id(), "title": None, "author": None, "kind": None, "tags": []}
    header |= {"created_at": created, "updated_at": created, "revision": Bare(1)}
    body, end = for_storing(body)
    source = render_fields(header | digest_fields(body) | {"body_end": end} | dict(fields))
    limits.check_length("The header", source, limits.HEADER_CHARS)
    data = f"---\n{source}---\n{body}".encode()
    limits.check_size("The note", len(data), limits.NOTE_BYTES)
    return NoteFile(layout.path_of(slug), data, times.now().timestamp())


def _texts_to_scan(note: NoteFile) -> dict[str, str]:
    """The texts to scan for secrets, each under the name that a warning uses for it."""
    header = note.file.text[note.header_start : note.header_end]
    header = header.replace(note.title, masked(note.title))  # Report a secret in the title only once.
    return {
        "the title": note.header.text("title") or "",
        "the header": " ".join(header.split()),
        "the body": note.body,
    }


def stamped(document: Document, revision: int | None = None) -> Document:
    """A changed document with its time, digest and revision updated. An unmanaged note gains no key."""
    fields: dict[str, NewValue] = {}
    if document.is_managed:
        fields = {"updated_at": now(), **digest_fields(document.stored_body)}
        if revision is not None:
            fields["revision"] = Bare(revision)
    elif document.header.text("updated_at") and not document.has_broken_header:
        fields = {"updated_at": now()}
    return document.changed(fields)


class OtherNotes(Protocol):
    """A notebook's sources. `find` and `load` give None for a name that leads into none of them."""

    def names(self) -> list[str]: ...

    def private_names(self) -> list[str]: ...

    def find(self, name: str) -> str | None: ...

    def load(self, slug: str) -> NoteFile | None: ...


class NoteStore:
    """The notes of one partition, by exact slug. Changes are made inside `writing()`."""

    def __init__(
        self,
        backend: Backend,
        ignore: Sequence[str],
        guard: Guard,
        followers: Sequence[feed.Follower] = (),
        on_private: Callable[[Sequence[NoteFile]], None] | None = None,
    ) -> None:
        """`on_private` gets private notes as they were, under the lock, after they are changed or deleted."""
        self._on_private = on_private
        self.backend = backend
        self.guard = guard
        self._feed = feed.Feed(followers)
        self.layout = layout.Layout(ignore)
        #: These can be found and loaded here too, but not changed.
        self.others: OtherNotes | None = None
        #: The slugs of files that were seen with a suffix such as `.MD`.
        self._in_capitals: set[str] = set()

    @cached_property
    def history(self) -> History:
        from loom_cli.notes.history import History

        return History(self.backend)

    def without_followers(self) -> NoteStore:
        """A copy for reading only, which can be pickled for another process."""
        copy = NoteStore(self.backend, (), Guard("off", print))
        copy.layout = self.layout
        return copy

    @property
    def trash(self) -> Trash:
        from loom_cli.notes.trash import Trash

        return Trash(self.backend)

    def existing_slug(self, name: str) -> str | None:
        """The stored slug of the note with this slug or path. Names that are not portable are found too."""
        if self.others and (slug := self.others.find(name)):
            return slug
        spellings = [paths.stay_inside(name)]
        if "\\" in name and os.sep == "/" and not {"", ".", ".."} & set(name.split("/")):
            spellings.insert(0, name)
        for spelling in spellings:
            for path in (spelling + suffix for suffix in (layout.SUFFIX, "", *layout.SUFFIXES[1:])):
                if "\0" not in path and self.layout.is_note(path):
                    real = self.backend.resolve(as_stored(self.backend, path))
                    if self.layout.is_note(real) and self.backend.kind(real) not in (None, "folder"):
                        return self._slug_at(real)
        return None

    def _slug_at(self, stored_path: str) -> str:
        slug = layout.slug_at(self.backend, stored_path)
        if not layout.suffix_of(stored_path).islower():
            self._in_capitals.add(slug)
        return slug

    def _with_stored_suffix(self, slug: str, path: str) -> str:
        """A disk that ignores case finds "a.MD" as "a.md". Telling them apart takes a slow listing."""
        return as_stored(self.backend, path) if slug in self._in_capitals else path

    def present_slug(self, slug: str) -> str | None:
        """The slug now of the note that a header or a record names. None if it is gone."""
        from loom_cli.notes.moves import Moves

        with suppress(LoomError):
            if found := self.existing_slug(slug):
                return found
            moved = Moves(self.backend).destination(slug)
            return self.existing_slug(moved) if moved else None
        return None

    def file_of(self, slug: str) -> str:
        return self._with_stored_suffix(slug, layout.file_of(self.backend, slug))

    def exists(self, slug: str) -> bool:
        with suppress(NotFoundError):
            if self.others and self.others.load(slug):
                return True
        return self.backend.kind(self.file_of(slug)) is not None

    def load(self, slug: str) -> NoteFile:
        if self.others and (note := self.others.load(slug)):
            return note
        path = self._with_stored_suffix(slug, layout.path_of(slug))
        status = self.backend.status(path) if self.layout.is_note(path) else None
        if (status is None or status.kind == "folder") and self.layout.holds_notes(paths.split(slug)[0]):
            path = self.file_of(slug)
            status = self.backend.status(path) if self.layout.is_note(path) else None
        if status is None:
            raise NotFoundError(f"There is no note '{slug}'." + hint(" See {}.", Command("list")))
        return NoteFile(path, self.backend.read(path, limits.NOTE_BYTES), status.modified, slug)

    def load_listed(self, path: str) -> NoteFile | None:
        """Load a file from a folder's listing. None if it is gone, or is a symbolic link to another note."""
        try:
            note = self.load(self._slug_at(path))
        except NotFoundError:
            return None
        except LoomError:
            if self.backend.kind(path) == "link" and self.existing_slug(path):
                return None
            raise
        if note.path.lower() != path.lower():
            raise ConflictError(f"Its slug is that of '{note.path}'. Rename one of the two.")
        return note

    def note_names(self, folder: str, entries: Mapping[str, Kind]) -> list[str]:
        return self.layout.note_names(folder, [name for name, kind in entries.items() if kind != "folder"])

    def load_all(self, skipped: list[Skipped], reporter: Reporter, label: str) -> Iterator[NoteFile]:
        """Every note, straight from the files."""
        found = [
            paths.join(folder, name)
            for folder, entries in self.backend.walk("", self.layout.holds_notes, skipped)
            for name in self.note_names(folder, entries)
        ]
        for path in reporter.track(label, sorted(found)):
            try:
                if note := self.load_listed(path):
                    yield note
            except LoomError as error:
                skipped.append(Skipped(path, str(error)))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock. First finish any change that a crashed process left half done."""
        with feed.batch(), self.backend.lock():
            self.finish_interrupted()
            if self.backend.kind(dot_loom.TRASH):
                self.trash.expire()
            yield

    def check_own(self, note: NoteFile) -> None:
        """Refuse to change a source's note."""
        if note.source and drafts.is_draft(note.slug):
            home = home_of(self.backend.root or "")
            raise OwnershipError(
                f"'{note.slug}' is a draft in the main work tree."
                + hint(" To change it, use {}", Option("root", home, cli=f"--root {shlex.quote(home)}"))
            )
        if note.source:
            path = os.path.normpath(os.path.join(self.backend.root or "", note.path))
            personal = hint(" Give {} to change it.", Option("personal")) if note.source == PERSONAL else ""
            raise OwnershipError(
                f"'{note.slug}' is in the source '{note.source}', which loom only reads from here. "
                f"Its file is {path}." + (personal or " Edit it there.")
            )

    def check_free(self, slug: str, *, leaving: str | None = None) -> None:
        """Refuse a slug that is taken, or that differs from a taken one only by case or Unicode form."""
        if self.exists(slug):
            if leaving is not None and self.existing_slug(slug) == leaving:
                raise ConflictError(
                    f"This disk does not tell '{slug}' from '{leaving}', and git would not see the change. "
                    "Move the note to another slug, commit that, and then move it to this one."
                )
            raise ConflictError(
                f"The slug '{slug}' is taken. Choose another" + hint(", or use {}", Command("update")) + "."
            )
        self.backend.check_writable(layout.path_of(slug))
        is_respelled = (
            leaving is not None
            and paths.fold(leaving) == paths.fold(slug)
            and paths.split(leaving)[0] == paths.split(slug)[0]
        )
        if not is_respelled:
            Twins(self.backend).claim(layout.path_of(slug))

    def real_slug(self, chosen: str) -> str:
        """A caller's slug for a new note, under the path rules and with links followed."""
        slug = self.layout.chosen_slug(chosen)
        folder, name = paths.split(layout.path_of(slug))
        path = paths.join(as_stored(self.backend, folder, any_case=False), name)
        return self.layout.chosen_slug(self.backend.resolve(path))

    def create(
        self,
        title: str,
        body: str,
        fields: Mapping[str, NewValue],
        slug: str | None,
        *,
        as_draft: bool = False,
    ) -> NoteFile:
        body = clean_text(body, "body")
        chosen = None if slug is None else self.real_slug(clean_text(slug, "slug"))
        words = self.guard.hidden(title)  # Keep secrets out of the slug, which is shown everywhere.
        note = compose(chosen or layout.new_slug(words), {"title": title, **fields}, body)
        exposed = self.guard.check(_texts_to_scan(note) | {"the slug": chosen or ""})
        if not self.layout.is_note(note.path):
            raise InvalidInputError(
                f"The config's `ignore` covers '{note.path}'."
                + hint(" Choose a place with {}.", Option("slug"))
            )
        with self.writing():
            if chosen:
                self.check_free(chosen)
            while self.exists(note.slug):
                note = NoteFile(layout.path_of(layout.new_slug(words)), note.data, note.modified)
            if as_draft and not drafts.is_draft(note.slug):
                note = NoteFile(drafts.as_draft(note.path), note.data, note.modified)
                self.check_free(note.slug)
            drafts.keep_from_git(self.backend, note.path)
            self.backend.write({note.path: note.data})
            self._feed.record(written=[note.slug])
        self.warn_of(exposed, note.slug)
        return note

    def add_file(self, path: str, data: bytes) -> None:
        """Write a file exactly as given, at a path that has no note yet. The file need not be a note."""
        text = "" if is_binary(data) else TextFile(data).text
        exposed = self.guard.check({"the name": path, "the file": text})
        drafts.keep_from_git(self.backend, path)
        self.backend.write({path: data})
        self._feed.record(written=self._slugs([path]))
        self.warn_of(exposed, path, is_note=self.layout.is_note(path))

    def warn_of(self, exposed: str | None, name: str, *, is_note: bool = True) -> None:
        """Warn that a file was saved with a secret. `exposed` is what `Guard.check` returned."""
        if exposed:
            way = hint(" with {}", Command("redact")) if is_note else ""
            self.guard.warn(
                f"'{self.guard.hidden(name)}' is saved with {exposed}. Have it taken out"
                + way
                + " before the notebook is shared."
            )

    def receive(self, sources: Mapping[str, str | None]) -> None:
        """Apply the result of a merge. Each path maps to a flushed file to move there, or None to delete."""
        assert isinstance(self.backend, DiskBackend)
        arriving = {path: source for path, source in sources.items() if source}
        leaving = [path for path in sources if path not in arriving]
        self.backend.remove(leaving)
        for folder in {paths.split(path)[0] for path in leaving}:
            while folder and self.backend.remove_empty(folder):
                folder = paths.split(folder)[0]
        self.backend.adopt(arriving)
        self._feed.record(written=self._slugs(arriving), removed=self._slugs(leaving))

    def _slugs(self, files: Iterable[str]) -> list[str]:
        return [layout.slug_at(self.backend, path) for path in files if self.layout.is_note(path)]

    def save(
        self,
        note: NoteFile,
        changed: Document,
        *,
        keep_revision: bool = False,
        is_mending: bool = False,
        is_private: bool | None = None,
    ) -> NoteFile:
        """Replace a note that was loaded under the lock.

        The old bytes become a revision if the body, title or tags change, or with `keep_revision`. A new
        body renews the note's ties, unless `is_mending` says that only its links were repaired. A caller
        that saves many notes can ask git about all at once, and pass `is_private`.
        """
        self.check_own(note)
        if changed.data == note.data:
            return note
        files = {}
        number = None
        after = NoteFile(note.path, changed.data, slug=note.slug)
        exposed = self.guard.check(_texts_to_scan(after), note.file.text)
        if after.ties:
            from loom_cli.notes.about import About

            is_rewritten = not (is_mending or after.has_body(note.wording_digest))
            changed = About(self.backend.root).kept_up(note, after, is_rewritten)
        if keep_revision or (after.body, after.title, after.tags) != (note.body, note.title, note.tags):
            is_private = self._is_private(note.path) if is_private is None else is_private
            revision = self.history.next_revision(note)
            files[(revision.as_private() if is_private else revision).path] = note.data
            self.history.make_room_for(files)
            number = revision.number + 1
        if after.title != note.title:
            from loom_cli.notes.moves import RETITLES, Move

            retitle = Move(now(), note.slug, note.slug, note.id, note.title)
            record = f"{RETITLES}{new_id()}.json"
            files[dot_loom.private_twin(record) if is_private else record] = retitle.to_json()
        files[note.path] = stamped(changed, number).data
        self.backend.write(files, mode_of=note.path)
        if len(files) > 1 and not is_private:
            after_generating(self.backend)
        if is_private and not is_mending and self._on_private:
            self._on_private([note])
        if (after.body, after.title) != (note.body, note.title):
            self._feed.record(written=[note.slug])
        self.warn_of(exposed, note.slug)
        dropped = self.guard.dropped(note.file.text, after.file.text) if number else None
        if dropped:
            way = hint(" Take it out of the history with {}.", Command("redact"))
            self.guard.warn(f"An earlier revision of '{note.slug}' still holds {dropped}." + way)
        return NoteFile(note.path, files[note.path], times.now().timestamp(), note.slug)

    def _is_private(self, *files: str) -> bool:
        from loom_cli.notes.privacy import private_files

        return bool(private_files(self.backend, files))

    def rewrite(self, note: NoteFile, data: bytes, fields: Mapping[str, NewValue]) -> bytes:
        """Replace a note without keeping a revision, to erase its old text. Returns the bytes written."""
        if data != note.data:
            changed = Document(note.path, data)
            if changed.is_managed and not changed.has_broken_header:
                data = changed.changed({**fields, "updated_at": now()}).data
            self.backend.write({note.path: data})
            self._feed.record(written=[note.slug])
        return data

    def move(self, note: NoteFile, slug: str, fields: Mapping[str, NewValue]) -> None:
        """Move a note to a free slug.

        The revisions are copied first, so the note has its whole history before and after the rename.
        """
        from loom_cli.notes.moves import Move

        target = slug + layout.suffix_of(note.path)
        # A move into or out of privacy would reveal the private slug, or what the note said under it.
        is_private = self._is_private(note.path, target)
        revisions = self.history.own_paths(note)
        copies = self.history.places_at(slug, revisions, is_private)
        record = f"{dot_loom.MOVES}/{new_id()}.json"
        record = dot_loom.private_twin(record) if is_private else record
        drafts.keep_from_git(self.backend, target)
        self.history.make_room_for(copies)
        touched = stamped(note.changed(fields) if fields else note).data
        with unfinished.clearing(self.backend, {note.slug: revisions, slug: [*copies, record]}):
            for copy, path in copies.items():
                self.backend.write({copy: self.backend.read(path)}, mode_of=path)
            files = {record: Move(now(), note.slug, slug, note.id).to_json()}
            self.backend.write(files | ({note.path: touched} if touched != note.data else {}))
            self.backend.rename({note.path: target})
        if not is_private:
            after_generating(self.backend)
        elif self._on_private:
            self._on_private([note])
        self._feed.record(written=[slug], removed=[note.slug])

    def delete(
        self, revisions_by_slug: Mapping[str, list[str]], etags: Mapping[str, str] | None = None
    ) -> list[str]:
        """Move notes and the given revisions to the trash. Returns the slugs of the deleted notes.

        With `etags`, only unchanged notes are deleted. Editors take no lock, so each note is first moved
        aside, then compared, and put back if it has changed.
        """
        if not revisions_by_slug:
            return []
        from loom_cli.notes.trash import NOTE, TrashItem

        files = {slug: self.file_of(slug) for slug in revisions_by_slug}
        private = self._private_among(files)
        trashed, items = self.trash.expect(
            [TrashItem(NOTE, files[slug], revisions_by_slug[slug]) for slug in files]
        )
        places = {slug: item.place for slug, item in zip(files, items, strict=True)}
        with unfinished.clearing(self.backend, revisions_by_slug, trashed):
            if etags is None:
                self.backend.rename({files[slug]: place for slug, place in places.items()})
            else:
                self._trash_unchanged(places, etags)
        gone = [slug for slug in revisions_by_slug if not self.exists(slug)]
        self._feed.record(removed=gone)
        if private and self._on_private:
            self._on_private(private)
        return gone

    def _private_among(self, files: Mapping[str, str]) -> list[NoteFile]:
        """`files` holds each note's path by its slug. One that cannot be read is left out."""
        from loom_cli.notes.privacy import private_files

        private, notes = private_files(self.backend, files.values()), []
        for slug in (slug for slug, path in files.items() if path in private):
            with suppress(LoomError):
                notes.append(self.load(slug))
        return notes

    def _trash_unchanged(self, places: Mapping[str, str], etags: Mapping[str, str]) -> None:
        files = {slug: self.file_of(slug) for slug in places if self.exists(slug)}
        taken = {slug: unfinished.aside(slug, layout.suffix_of(file)) for slug, file in files.items()}
        self.backend.rename({files[slug]: aside for slug, aside in taken.items()})
        self.backend.rename(
            {
                aside: places[slug]
                for slug, aside in taken.items()
                if content_hash(self.backend.read(aside)) == etags[slug] and not self.exists(slug)
            }
        )

    def bring_back(self, slug: str, note: Mapping[str, str], revisions: Mapping[str, str]) -> None:
        """Move a note out of the trash.

        `revisions` maps paths to places in the trash, and is copied first.
        """
        missing = {path: place for path, place in revisions.items() if self.backend.kind(path) is None}
        drafts.keep_from_git(self.backend, slug)
        self.history.make_room_for(missing)
        with unfinished.clearing(self.backend, {slug: list(missing)}):
            for path, place in missing.items():
                self.backend.write({path: self.backend.read(place)}, mode_of=place)
            self.backend.rename(note)
        self._feed.record(written=[slug])

    def finish_interrupted(self) -> None:
        """Finish or undo an interrupted delete or move. The caller must keep all other writers out."""
        unfinished.finish(self.backend)
