"""A note's revisions: exact copies of its earlier bytes in `.history/`, named by number and hash."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from loom_cli import limits
from loom_cli.errors import ConflictError, InvalidInputError, LoomError, NotFoundError, PathAccessError
from loom_cli.hints import Command, hint
from loom_cli.notes.document import content_hash
from loom_cli.notes.layout import history_folder, path_of
from loom_cli.notes.model import NoteFile, shorten
from loom_cli.results import Listing, Result, Skipped
from loom_cli.times import from_timestamp
from loom_cli.workspace import paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.config import append_lines

_NAME = re.compile(r"([0-9]{4,15})-([0-9a-f]{8})(?:\.private)?\.md")
# The ending of a revision that was saved while its note was private, and the rules that keep it from git.
_PRIVATE = ".private.md"
_IGNORE_RULES = ["/.gitignore", f"*{_PRIVATE}"]


class Version(Result):
    """A prior revision. `created_at` is when its text was written; `name` is its `N-HASH`."""

    version: int
    name: str
    created_at: str
    title: str
    body_preview: str


class Revision(NamedTuple):
    number: int
    hash: str
    path: str

    @property
    def name(self) -> str:
        return f"{self.number}-{self.hash}"

    @property
    def is_private(self) -> bool:
        return self.path.endswith(_PRIVATE)

    def as_private(self) -> Revision:
        return self if self.is_private else self._replace(path=self.path.removesuffix(".md") + _PRIVATE)

    def renamed(self, slug: str, data: bytes) -> Revision:
        """This revision under another slug, or with other content. A private one stays private."""
        revision = revision_for(slug, self.number, data)
        return revision.as_private() if self.is_private else revision


def revision_for(slug: str, number: int, data: bytes) -> Revision:
    digest = content_hash(data, 8)
    return Revision(number, digest, f"{history_folder(slug)}/{number:04d}-{digest}.md")


def parse_revision(path: str) -> Revision | None:
    """The revision that a file's name stands for, if it is one."""
    name = _NAME.fullmatch(paths.split(path)[1])
    return Revision(int(name[1]), name[2], path) if name else None


def next_number(note: NoteFile, highest: int) -> int:
    """The version of a note's current bytes. Its `revision` key keeps counting after history is pruned."""
    return max(highest + 1, (note.is_managed and note.number("revision")) or 1)


def belongs_to(old: NoteFile, note: NoteFile) -> bool:
    """Whether `old` is a revision of `note`. Another `id` means an earlier note with the same slug."""
    return old.id == note.id or (old.id is None and not note.is_managed)


class History:
    """The revisions of all notes of a partition."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def files(self, slug: str) -> list[Revision]:
        """Every revision file at a slug, by number, whichever note it belongs to."""
        folder = history_folder(slug)
        return sorted(
            filter(None, (parse_revision(f"{folder}/{name}") for name in self._backend.entries(folder)))
        )

    def places_at(self, slug: str, files: Iterable[str], as_private: bool) -> dict[str, str]:
        """Maps the path that each of these revisions gets under another slug to its present path."""
        moved = {path: parse_revision(f"{history_folder(slug)}/{paths.split(path)[1]}") for path in files}
        return {(new.as_private() if as_private else new).path: old for old, new in moved.items() if new}

    def make_room_for(self, files: Iterable[str]) -> None:
        """Have git ignore the private revisions among these paths. Call this before they are written."""
        for folder in {paths.split(paths.split(path)[0])[0] for path in files if path.endswith(_PRIVATE)}:
            rules = f"{folder}/.gitignore"
            if _IGNORE_RULES[-1].encode() not in (self._backend.read_optional(rules) or b""):
                append_lines(self._backend, rules, _IGNORE_RULES)

    def load(self, slug: str, revision: Revision) -> NoteFile:
        status = self._backend.status(revision.path)
        data = self._backend.read(revision.path, limits.NOTE_BYTES)
        return NoteFile(path_of(slug), data, status.modified if status else 0)

    def newest_first(
        self, note: NoteFile, skipped: list[Skipped] | None = None
    ) -> Iterator[tuple[Revision, NoteFile]]:
        """The note's own revisions, each read only when it is asked for."""
        for revision in reversed(self.files(note.slug)):
            try:
                old = self.load(note.slug, revision)
            except LoomError as error:
                if skipped is not None:
                    skipped.append(Skipped(revision.path, str(error)))
                continue
            if belongs_to(old, note):
                yield revision, old

    def prior(
        self, note: NoteFile, skipped: list[Skipped] | None = None
    ) -> Iterator[tuple[Revision, NoteFile]]:
        """Like `newest_first`, but skips a copy of the current note left by an interrupted change."""
        last = None  # A private revision may have a shared twin.
        for revision, old in self.newest_first(note, skipped):
            if revision.name != last and (last or old.etag != note.etag):
                yield revision, old
            last = revision.name

    def next_revision(self, note: NoteFile) -> Revision:
        """The name under which the note's present bytes are to be saved."""
        highest = next((revision.number for revision, _ in self.prior(note)), 0)
        return revision_for(note.slug, next_number(note, highest), note.data)

    def versions(self, note: NoteFile) -> Listing[Version]:
        listing: Listing[Version] = Listing()
        for revision, old in self.prior(note, listing.skipped):
            written = (old.is_managed and old.times["updated_at"]) or from_timestamp(old.modified)
            preview = shorten(old.body[:1000], 120)
            listing.results.append(Version(revision.number, revision.name, written, old.title, preview))
        listing.results.reverse()
        listing.results.sort(key=lambda version: (version.version, version.created_at))
        return listing

    def pick(self, note: NoteFile, version: int | str) -> NoteFile:
        """The note as it was at version `N` or `N-HASH`. The current version gives the note itself."""
        wanted = re.fullmatch(r"([0-9]{1,15})(?:-([0-9a-f]{1,8}))?(?:(?:\.private)?\.md)?", str(version))
        if wanted is None:
            raise InvalidInputError(
                f"'{version}' is not a version." + hint(" Give a number from {}.", Command("versions"))
            )
        number = int(wanted[1])
        named = [
            (revision, self.load(note.slug, revision))
            for revision in self.files(note.slug)
            if revision.number == number and revision.hash.startswith(wanted[2] or "")
        ]
        found = [(revision, old) for revision, old in named if belongs_to(old, note)]
        if len({revision.name for revision, _ in found}) > 1:
            names = " or ".join(revision.name for revision, _ in found)
            raise ConflictError(f"A merge left '{note.slug}' several versions {number}. Pick {names}.")
        if found:
            return found[0][1]
        if not wanted[2] and number == self.next_revision(note).number:
            return note
        raise NotFoundError(
            f"'{note.slug}' has no version {version}." + hint(" See {}.", Command("versions"))
        )

    def own_paths(self, note: NoteFile) -> list[str]:
        """The paths of the note's revisions. There are none if the folder is a symbolic link."""
        try:
            return [revision.path for revision, _ in self.newest_first(note)]
        except PathAccessError:
            return []

    def remove_empty(self, folders: Iterable[str]) -> None:
        """Delete these folders of revisions if they are empty, and then each empty `.history`."""
        folders = list(folders)
        for folder in [*folders, *{paths.split(folder)[0] for folder in folders}]:
            with suppress(PathAccessError):
                self._backend.remove_empty(folder)
