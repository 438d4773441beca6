"""File operations that enforce the rules for notes: ownership, revisions and identity."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from loom_cli import limits
from loom_cli.errors import LimitError, NotFoundError, OwnershipError, PathAccessError
from loom_cli.hints import Command, hint
from loom_cli.notes.document import Document
from loom_cli.notes.layout import SUFFIX, slug_at
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.notes.store import BOOKKEEPING, NoteStore
from loom_cli.notes.trash import FILE
from loom_cli.workspace import paths
from loom_cli.workspace.files import EditResult, Files, split_at
from loom_cli.workspace.text import TextFile


class NoteFiles(Files):
    """Raw files as one author may change them."""

    def __init__(self, store: NoteStore, actor: Actor, on_read: Callable[[NoteFile], None]) -> None:
        super().__init__(store.backend)
        self._store = store
        self._actor = actor
        self._on_read = on_read

    def _writing(self) -> AbstractContextManager[object]:
        return self._store.writing()

    def read_bytes(self, path: str) -> bytes:
        """The exact content of a file. In a run, a note is logged as read."""
        real = self._locate(path)
        data = self._backend.read(real)
        if self._store.layout.is_note(real):
            self._on_read(NoteFile(real, data[: limits.NOTE_BYTES]))
        return data

    def edit_named(
        self, name: str, find: Callable[[str], str], old: str, new: str, *, all: bool, first: bool
    ) -> EditResult:
        """Like `edit`, but if `name` is not a file, `find` looks it up as the name of a note."""
        path = refusal = None
        try:
            path = self._locate(name, to_change=True)
        except (PathAccessError, LimitError) as error:
            refusal = error  # "Why so slow?" is not a valid path, but may be a title.
        try:
            if path is None or self._backend.kind(path) in (None, "folder"):
                path = self._store.file_of(find(name))
        except NotFoundError as error:
            raise refusal or error from None
        return self._edit(path, old, new, all, first)

    def _note_at(self, path: str) -> NoteFile | None:
        folder, name = paths.split(path)
        if (
            not name.endswith(SUFFIX)
            and self._backend.kind(path)
            and name not in self._backend.entries(folder)
        ):
            path = path[:-3] + path[-3:].lower()  # On a disk that ignores case, "a.MD" opens "a.md".
        if not self._store.layout.is_note(path) or not self._backend.kind(path):
            return None
        note = self._store.load_listed(path)
        if note is None:
            return None
        self._actor.check(note)
        return note

    def _split_at_matches(self, path: str, file: TextFile, old: str) -> list[str]:
        """In a managed note, prefer matches in the body, so that "20" does not match a year in the header."""
        note = self._note_at(path)
        if note is None or not note.is_managed:
            return super()._split_at_matches(path, file, old)
        if old in note.body:
            return split_at(file.text, file.raw, old, note.body_start)
        searched = file.text
        for field in note.header.fields:
            if field.key in BOOKKEEPING and isinstance(field.value, str) and field.value not in old:
                start, end = note.header_start + field.value_start, note.header_start + field.end
                searched = searched[:start] + "\udfff" * (end - start) + searched[end:]
        return split_at(searched, file.raw, old)

    def _save(self, path: str, data: bytes) -> None:
        if self._store.layout.is_note(path):
            limits.check_size("The note", len(data), limits.NOTE_BYTES)
        note = self._note_at(path)
        if note is None:
            super()._save(path, data)
            return
        changed = Document(note.path, data)
        _check_identity(note, changed)
        if changed.data != note.data and not changed.has_broken_header:
            signature = self._actor.signature(note)
            changed = changed.changed(signature) if signature else changed
        self._store.save(note, changed, keep_revision=True)

    def _put(self, path: str, data: bytes) -> None:
        self._store.add_file(path, data)

    def _delete(self, path: str) -> None:
        try:
            note = self._note_at(path)
        except LimitError:
            self._store.delete({slug_at(self._backend, path): []})
            return
        if note is None:
            self._store.trash.take(FILE, [path])
        else:
            self._store.delete({note.slug: self._store.history.own_paths(note)})


def _check_identity(note: NoteFile, changed: Document) -> None:
    # In an unmanaged note, `author` may be a book's author, and anyone may correct it.
    guarded = ["id"] if note.id or changed.is_managed else []
    guarded += ["author", "agent_host"] if note.is_managed or changed.is_managed else []
    for key in guarded:
        if changed.header.text(key) != note.header.text(key):
            raise OwnershipError(
                f"This would change the `{key}` of '{note.slug}'. Keep its header"
                + hint(", or use {}", Command("update"))
                + "."
            )
    if changed.is_managed != note.is_managed:
        raise OwnershipError(
            f"This would add or remove the `body_digest` of '{note.slug}'. Leave that line as it is."
        )
