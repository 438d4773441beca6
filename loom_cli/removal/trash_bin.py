"""Lists, restores and empties the trash."""

from __future__ import annotations

import builtins
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import ConflictError, InvalidInputError, LoomError, NotFoundError
from loom_cli.hints import Command, Option, hint
from loom_cli.index.catalogue import slugs_by_key
from loom_cli.memory.entry import key_and_scope
from loom_cli.notes.counts import note_key
from loom_cli.notes.drafts import as_draft, check_may_move, is_draft
from loom_cli.notes.history import parse_revision
from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import short_slug, slug_at, slug_of, suffix_of
from loom_cli.notes.model import NoteFile
from loom_cli.notes.trash import KEPT_DAYS, MEMORY, NOTE, REVISIONS, Trash, TrashItem
from loom_cli.partition import Partition
from loom_cli.results import Listing, Result, Skipped
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.locks import turns
from loom_cli.workspace.text import clean_text
from loom_cli.workspace.twins import Twins


class Trashed(Result):
    """An item in the trash.

    `type` is note, file, memory or revisions. The last means revisions trimmed from a note that was kept.

    `name` is a slug, a path or a key. `id` tells apart two items of one name.
    """

    name: str
    type: str
    id: str
    path: str
    #: For a note and its revisions.
    slug: str | None
    title: str | None
    #: For a memory.
    scope: str | None
    revisions: int
    deleted_at: str


class Emptied(Result):
    deleted: int


class TrashBin:
    """What `prune`, `files.rm` and a memory's `delete` took in the last 30 days."""

    def __init__(self, partition: Partition, agent: str | None = None) -> None:
        self._agent = agent
        self._partition = partition
        self._store = partition.store
        self._backend = partition.backend
        self._trash = Trash(partition.backend)

    def list(self) -> Listing[Trashed]:
        """The items, most recently deleted first. A note that a sync has brought back is left out."""
        listing: Listing[Trashed] = Listing()
        items = [(item, self._note_in(item)) for item in self._trash.items(listing.skipped)]
        live = self._live_slugs([note for item, note in items if note and item.sort == NOTE])
        listing.results = [
            _described(item, note)
            for item, note in items
            if not (item.sort == NOTE and note and note.id in live)
        ]
        return listing

    def restore(self, note: str, *, to: str | None = None, scope: str | None = None) -> Trashed:
        """Put back a note with its history and counts, or a file, a memory or trimmed revisions.

        `to` is another slug or path, for when the original is taken. `scope` chooses between memories.
        """
        note = as_draft(note) if is_draft(clean_text(note, "name")) else note
        # Do the slow work before taking the lock: reading titles, and building the index if there is none.
        try:
            item, old = self.named(note, scope)[0]
        except NotFoundError:
            home = self._partition.at_home()  # A linked work tree's drafts are deleted there.
            at_home = TrashBin(home, self._agent)
            if home is self._partition or not is_draft(at_home.named(note, scope)[0][0].path):
                raise
            return at_home.restore(note, to=to, scope=scope)
        self._live_slugs([old] if old else [])
        with self._store.writing():
            item, old = self._still_there([item], note, scope)[0]
            if to is not None and item.sort in (MEMORY, REVISIONS):
                raise InvalidInputError(hint("{} is only for a note or a file. Leave it out.", Option("to")))
            if item.sort == REVISIONS:
                path = self._restore_revisions(item, old)
            elif item.sort == NOTE:
                path = self._restore_note(item, old, to)
            else:
                path = self._restore_file(item, to)
            self._trash.discard([item])
        return _described(item._replace(path=path), old)

    def empty(self, note: str | None = None, *, scope: str | None = None) -> Emptied:
        """Delete for good all that is in the trash, or only what has this name."""
        if note is None and self._backend.kind(dot_loom.TRASH) is None:
            return Emptied(0)
        if note is not None:
            items = [item for item, _ in self.named(note, scope)]
            with self._store.writing():
                items = [item for item, _ in self._still_there(items, note, scope)]
                self._trash.discard(items)
            return Emptied(len(items))
        with self._store.writing():
            portions = self._trash.portions()
        count = len(self.list())
        for turn in turns(portions):
            with self._store.writing():
                for portion in turn:
                    self._trash.clear(portion)
        return Emptied(count)

    def _still_there(
        self, items: builtins.list[TrashItem], name: str, scope: str | None
    ) -> builtins.list[tuple[TrashItem, NoteFile | None]]:
        """Recheck, under the lock, the items that `named` found. If any is gone, look the name up again."""
        if {item.place for item in items} <= {item.place for item in self._trash.items([])}:
            return [(item, self._note_in(item)) for item in items]
        return self.named(name, scope)

    def named(self, name: str, scope: str | None = None) -> builtins.list[tuple[TrashItem, NoteFile | None]]:
        """The items that a name refers to, in the order to restore them. They must all have one path."""
        name = clean_text(name, "name")
        limits.check_length("The name", name, limits.QUERY_CHARS)
        skipped: builtins.list[Skipped] = []
        items = self._trash.items(skipped)
        # A title has to be read from the note, so it is tried last.
        found = [item for item in items if name in _names(item)]
        found = found or [item for item in items if self._is_called(item, name)]
        if scope is not None:
            found = [item for item in found if item.sort != MEMORY or key_and_scope(item.path)[1] == scope]
        if not found:
            raise NotFoundError(
                f"The trash holds no '{name}'. It keeps what was deleted in this clone, for {KEPT_DAYS} days."
                + hint(" See {}.", Command("trash list"))
            )
        last = {item.path: item for item in reversed(found)}
        if len(last) > 1:
            choices = ", ".join(f"{_id(item)} ({path})" for path, item in builtins.list(last.items())[:8])
            raise ConflictError(f"'{name}' names {len(last)} things in the trash. Give an id: {choices}")
        # Trimmed revisions come first if their note is in the notebook, and last if it is not.
        is_back = self._backend.kind(found[0].path) is not None
        found.sort(key=lambda item: (item.sort == REVISIONS) != is_back)
        return [(item, self._note_in(item)) for item in found]

    def _is_called(self, item: TrashItem, name: str) -> bool:
        note = self._note_in(item)
        return bool(
            note and (label_key(name) == label_key(note.title) or name == short_slug(note.slug, note.title))
        )

    def _note_in(self, item: TrashItem) -> NoteFile | None:
        """The note, or for trimmed revisions one of them."""
        places = {NOTE: [item.place], REVISIONS: item.revision_places().values()}.get(item.sort, ())
        for place in places:
            with suppress(LoomError):
                return NoteFile(item.path, self._backend.read(place, limits.NOTE_BYTES))
        return None

    def _live_slugs(self, notes: builtins.list[NoteFile]) -> dict[str | None, str]:
        """The slug, by id, of each of these notes that is back in the notebook.

        Only managed notes count, because an id that another tool wrote need not be unique.
        """
        ids = {note_key(note.id, ""): note.id for note in notes if note.is_managed}
        found = slugs_by_key(self._partition.reading(), ids) if ids else {}
        sources = self._partition.sources  # One that was moved to the personal notebook is not back.
        return {ids[key]: slug for key, slug in found.items() if not (sources and sources.holding(slug))}

    def _restore_note(self, item: TrashItem, note: NoteFile | None, to: str | None) -> str:
        live_slug = self._live_slugs([note]).get(note.id) if note else None
        if live_slug:
            raise ConflictError(f"This note is back already, as '{live_slug}'. There is nothing to restore.")
        path = (
            item.path if to is None else self._store.real_slug(clean_text(to, "slug")) + suffix_of(item.path)
        )
        slug = slug_at(self._backend, path)
        check_may_move(self._agent, slug_of(item.path), slug)
        self._check_free(path, slug)
        self._trash.note_restoring(note_key(note.id if note else None, slug))
        self._store.bring_back(slug, {item.place: path}, self._revisions(item, slug))
        return path

    def _restore_revisions(self, item: TrashItem, old: NoteFile | None) -> str:
        slug = (old and self._live_slugs([old]).get(old.id)) or self._partition.find(slug_of(item.path))
        places = self._revisions(item, slug)
        self._store.history.make_room_for(places)
        self._backend.rename({place: path for path, place in places.items()})
        return self._store.file_of(slug)

    def _revisions(self, item: TrashItem, slug: str) -> dict[str, str]:
        """Maps each revision's path under `slug` to its file in the trash.

        The path is computed from the content, which a redaction may have changed since the deletion.
        """
        places = {}
        for path, place in item.revision_places().items():
            revision = parse_revision(path)
            if revision and self._backend.kind(place) == "file":
                target = revision.renamed(slug, self._backend.read(place)).path
                places[target] = place
        return places

    def _restore_file(self, item: TrashItem, to: str | None) -> str:
        path = item.path
        if to is not None:
            path = paths.check_path(clean_text(to, "path"))
            paths.check_reachable(path, to_change=True)
        if item.sort == MEMORY and self._backend.kind(path):
            raise ConflictError(
                f"The memory '{key_and_scope(path)[0]}' has been saved again since."
                + hint(" Remove that one with {}, and restore this by its id: ", Command("memory delete"))
                + _id(item)
            )
        check_may_move(self._agent, item.path, path)
        self._check_free(path, path)
        self._backend.rename({item.place: path})
        return path

    def _check_free(self, path: str, name: str) -> None:
        if self._backend.kind(path) is not None:
            raise ConflictError(
                f"'{name}' is taken, and nothing is overwritten."
                + hint(" Give another name with {}.", Option("to"))
            )
        Twins(self._backend).claim(path)


def _id(item: TrashItem) -> str:
    return paths.split(item.place)[1]


def _names(item: TrashItem) -> tuple[str, ...]:
    own = key_and_scope(item.path)[0] if item.sort == MEMORY else item.path
    name = slug_of(own) if item.sort in (NOTE, REVISIONS) else own
    return name, item.path, _id(item)


def _described(item: TrashItem, note: NoteFile | None) -> Trashed:
    name = _names(item)[0]
    slug = name if item.sort in (NOTE, REVISIONS) else None
    scope = key_and_scope(item.path)[1] if item.sort == MEMORY else None
    title = note.title if note else None
    return Trashed(name, item.sort, _id(item), item.path, slug, title, scope, len(item.revisions), item.at)
