"""Connects the parts that serve one partition, and the partitions of one notebook."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from loom_cli import limits
from loom_cli.errors import GitError, InvalidInputError, LoomError, NotFoundError, PathAccessError
from loom_cli.hints import Command, hint
from loom_cli.notes.drafts import as_accepted, as_draft, is_draft
from loom_cli.notes.editors import Templates
from loom_cli.notes.feed import NoteChanges
from loom_cli.notes.layout import SUFFIX, slug_of
from loom_cli.notes.model import ListedNote, Note, NoteFile, ReadNote
from loom_cli.notes.store import NoteStore
from loom_cli.results import Reporter
from loom_cli.secrets.guard import Guard
from loom_cli.sources.mounted import Sources
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.config import Config, load_config
from loom_cli.workspace.discovery import home_of
from loom_cli.workspace.user_folders import DRAFTS, PERSONAL, personal_root

if TYPE_CHECKING:
    from loom_cli.embedding.embedders import Embedder
    from loom_cli.embedding.semantic import Semantic
    from loom_cli.embedding.vectors import Vectors
    from loom_cli.index.index import Index
    from loom_cli.learning.gate import Gate
    from loom_cli.learning.prompt_log import PromptLog
    from loom_cli.learning.run_logs import RunLogs
    from loom_cli.learning.tally import Tally
    from loom_cli.notes.parts import Lines
    from loom_cli.search.corpus import Corpus
    from loom_cli.workspace.snapshot import Reading


class Partition:
    """The root's notes, or one user's. `folder` is where it lies in the notebook."""

    def __init__(self, storage: Storage, folder: str, config: Config) -> None:
        self.storage = storage
        self.folder = folder
        self.config = config
        self.reporter = storage.reporter
        self.backend = storage.backend.partition(folder)
        self.store = NoteStore(
            self.backend,
            config.ignore,
            Guard(config.secrets, self.reporter.warn),
            [self._tell_vectors, self._tell_index],
            self._take_back,
        )
        #: None in memory and in a user's partition, which see nothing but their own notes.
        self.sources: Sources | None = None

    def look_for_sources_again(self) -> None:
        if self.backend.root and not self.folder:
            self.sources = self.store.others = Sources(self.backend.root, self.config.sources)

    def reading(self) -> Reading:
        """The index, for one operation."""
        return self.index.reading(self.sources)

    @cached_property
    def index(self) -> Index:
        from loom_cli.index.index import Index

        return Index(self.store, self.reporter, self.config.languages)

    @cached_property
    def tally(self) -> Tally:
        from loom_cli.learning.tally import Tally

        return Tally(self.backend, self.reporter)

    @cached_property
    def runs(self) -> RunLogs:
        from loom_cli.learning.run_logs import RunLogs

        return RunLogs(self.backend, self.gate)

    @property
    def prompts(self) -> PromptLog:
        from loom_cli.learning.prompt_log import PromptLog

        # Prompts are logged where conversations are, so that all work trees know of them.
        return PromptLog((self._home() or self.storage).backend.partition(self.folder))

    def _home(self) -> Storage | None:
        root = self.storage.backend.root
        return self.storage.copy_at(root and home_of(root))

    def at_home(self) -> Partition:
        """This partition, or from a linked work tree its copy in the main one."""
        home = self._home()
        return home.partition(self.folder) if home else self

    def gate(self) -> Gate:
        """What may be shared, for one operation."""
        from loom_cli.learning.gate import Gate
        from loom_cli.search.background import is_everyday

        return Gate(self.store, self.reading, is_everyday, self.prompts)

    @cached_property
    def vectors(self) -> Vectors:
        from loom_cli.embedding.vectors import Vectors

        return Vectors(self.backend)

    @cached_property
    def semantic(self) -> Semantic | None:
        embedder = self.storage.embedder(self.config)
        if embedder is None:
            return None
        from loom_cli.embedding.semantic import Semantic

        return Semantic(self.store, self.vectors, embedder, self.reporter)

    def corpus(self) -> Corpus:
        """This partition's notes and its sources', for one search or listing."""
        from loom_cli.search.corpus import Corpus

        index, tally, warn = self.reading(), self.tally.view(), self.reporter.warn
        return Corpus(self.store, index, tally, lambda: self.semantic, warn, self._add_personal_counts)

    def _add_personal_counts(self, notes: Sequence[ListedNote | ReadNote]) -> None:
        """What the personal notebook's own records say of a note holds in every project."""
        from loom_cli.learning.note_counts import add_counts
        from loom_cli.learning.tally import Tally

        personal = [note for note in notes if note.source == PERSONAL]
        source = self.sources.by_name.get(PERSONAL) if personal and self.sources else None
        if source and (source.files.kind(dot_loom.MARKS) or source.files.kind(dot_loom.OUTCOMES)):
            add_counts(personal, Tally(source.files, self.reporter).view(), self.store)

    @contextmanager
    def others_locked_out(self) -> Iterator[None]:
        """While this is held, no other process can change a note, add a record or log a read."""
        with self.store.writing(), self.backend.lock("runs"):
            yield

    def find(self, name: str | os.PathLike[str]) -> str:
        """The slug that a slug, path, former slug, title, short slug, file name or alias means."""
        name = os.fspath(name) if isinstance(name, os.PathLike) else name
        if not isinstance(name, str) or not name.strip():
            raise InvalidInputError("The note's name is blank or is not text. Give a slug, path or title.")
        limits.check_length("The note's name", name, limits.QUERY_CHARS)
        if name.startswith(f"{PERSONAL}:") and self.backend.root == personal_root():
            name = name.partition(":")[2] or name
        name = as_draft(name) if is_draft(name) else name
        refusal = None
        try:
            if slug := self.store.existing_slug(name):
                return slug
            paths.check_reachable(paths.stay_inside(name))
            from loom_cli.notes.moves import Moves

            moves, inside = Moves(self.backend), paths.stay_inside(name)
            moved = moves.destination(inside.removesuffix(SUFFIX)) or moves.destination(slug_of(inside))
            # Only the clone that had a draft has the record of its move.
            moved = moved or (as_accepted(name) if is_draft(name) else None)
            slug = self.store.existing_slug(moved) if moved else None
            if slug:
                return slug
        except PathAccessError as error:
            refusal = error  # It may still be a title, such as "/etc/hosts is stale".
        from loom_cli.index.catalogue import find_by_name, not_found

        if (
            self.sources
            and os.path.isfile(name)
            and (slug := self.sources.slug_of_file(os.path.realpath(name)))
        ):
            return slug
        index = self.reading()
        source = self.sources.holding(name) if self.sources else None
        slug = find_by_name(index, name.partition(":")[2], source.name) if source else None
        slug = slug or find_by_name(index, name) or (None if refusal else self._from_current_folder(name))
        if not slug and source and (missing := source.missing()):
            raise NotFoundError(missing.reason)
        if slug:
            return slug
        raise refusal or self._deleted(name) or not_found(index, name)

    def _from_current_folder(self, path: str) -> str | None:
        """A note's path as git prints it and a shell completes it, such as notebook/plan.md."""
        with suppress(PathAccessError, OSError, ValueError):
            if self.backend.root and os.path.isfile(path):
                inside = os.path.relpath(os.path.realpath(path), os.path.realpath(self.backend.root))
                return self.store.existing_slug(inside)
        return None

    def _deleted(self, name: str) -> NotFoundError | None:
        if self.backend.kind(dot_loom.TRASH) is None or not self.store.trash.holds_note(name):
            return None
        return NotFoundError(
            f"There is no note '{name}': it was deleted."
            + hint(" Bring it back with {}.", Command("trash restore"))
        )

    def find_own(self, name: str) -> str:
        """Like `find`, for a note that is to be changed. A source's note is refused."""
        slug = self.find(name)
        if ":" in slug:
            self.store.check_own(self.store.load(slug))
        return slug

    def holder_of(self, name: str) -> tuple[Partition, str]:
        """Like `find`, with the partition that can change the note. For a draft, that is at home."""
        slug = self.find(name)
        return (self.at_home(), as_draft(slug)) if slug.startswith(f"{DRAFTS}:") else (self, slug)

    def load(self, name: str) -> NoteFile:
        return self.store.load(self.find(name))

    def read(self, name: str, version: int | str | None, lines: Lines | None) -> tuple[NoteFile, Note]:
        """The note as it is, and what was asked for of it: a revision, a section or some lines."""
        from loom_cli.index.commit_dates import CommitDates
        from loom_cli.notes.parts import find_with_heading, part_of

        slug, heading = find_with_heading(name, self.find)
        note = self.store.load(slug)
        if not note.source:
            CommitDates(self.backend, [note.path], after_edit=False).date(note)
        shown = note if version is None else self.store.history.pick(note, version)
        for error in Templates(self.backend).without_excused([one.as_skipped() for one in shown.errors])[:1]:
            self.reporter.warn(f"{error.path}: " + error.reason)
        return note, Note(**shown.info(), **shown.seldom_set(), body=part_of(shown, heading, lines))

    def with_counts(self, note: NoteFile, shown: Note) -> ReadNote:
        """A note, or a revision of it, with its counts and disputes."""
        from loom_cli.learning.note_counts import add_counts
        from loom_cli.notes.counts import header_counts

        found = ReadNote(**vars(shown), **header_counts(note)._asdict())
        found.id = note.id  # A revision may be from before the note had one.
        tally = self.tally.view()
        add_counts([found], tally, self.store)
        self._add_personal_counts([found])
        self._add_staleness(found)
        found.id = shown.id
        for one in tally.skipped[:3]:
            self.reporter.warn(f"The counts may be too low: {one.path}: " + one.reason)
        return found

    def shown(self, note: NoteFile) -> Note:
        """A note as a change returns it."""
        shown = note.to_note()
        self._add_staleness(shown)
        return shown

    def _add_staleness(self, note: Note) -> None:
        if note.about:
            from loom_cli.learning.staleness import Staleness

            Staleness(self.tally.view(), self.store).add_to([note])

    def has_marks(self) -> bool:
        return any(map(self.backend.kind, (dot_loom.MARKS, dot_loom.private_twin(dot_loom.MARKS))))

    def warn_of_doubts(self, note: NoteFile, shown: Note) -> None:
        if note.ties or note.source or self.has_marks():  # Otherwise a plain read need not load SQLite.
            found = self.with_counts(note, shown)
            shown.about, shown.stale, shown.stale_because = found.about, found.stale, found.stale_because
            doubts = found.doubts
        else:
            doubts = shown.doubts
        for doubt in doubts:
            self.reporter.warn(doubt)
        if shown.stale:
            self.reporter.warn(hint("To see what changed, use {} on this note.", Command("diff", "code")))

    def wipe_caches(self, slugs: Sequence[str]) -> None:
        """Leave no trace of what these notes said before. Other notes' vectors are slow to make, and stay."""
        from loom_cli.workspace.cache import wipe

        self.vectors.forget(slugs)
        wipe(self.backend, kept=[dot_loom.VECTORS])

    def _tell_vectors(self, changes: NoteChanges) -> None:
        """A failure here does not undo the change. Old vectors go last, since a moved note reuses them."""
        try:
            if changes.written and self.semantic:
                self.semantic.embed_notes(changes.written)
        except LoomError as error:
            self.reporter.warn(
                "Saved, but not embedded; "
                + hint("{} or ", Command("embed"))
                + "a search will catch up. "
                + str(error)
            )
        if changes.removed:
            self.vectors.forget(changes.removed)

    def _take_back(self, notes: Sequence[NoteFile]) -> None:
        """A private note may have been used before it was ignored, or under a slug that is not."""
        # The index forgets the old text, while an agent may still repeat its words as it does a prompt's.
        self.prompts.add(" ".join(f"{note.title} {note.body}" for note in notes))
        with suppress(GitError):
            self.gate().take_back()

    def _tell_index(self, changes: NoteChanges) -> None:
        if changes.removed:  # Most changes delete nothing, and so need not load SQLite.
            self.index.drop(changes.removed)


class Storage:
    """What all views of one open notebook share."""

    def __init__(self, backend: Backend, embedder: str | Embedder | None, reporter: Reporter) -> None:
        self.backend = backend
        self.reporter = reporter
        self.identity: object = backend.root or self
        self._choice = embedder
        self._embedders: dict[str | None, Embedder | None] = {}
        self._partitions: dict[str, Partition] = {}

    def embedder(self, config: Config) -> Embedder | None:
        """The caller's choice, else the config's."""
        choice = config.embedder if self._choice in (None, "") else self._choice
        if choice is None:
            return None
        from loom_cli.embedding.embedders import make_embedder

        key = choice if isinstance(choice, str) else None
        if key not in self._embedders:
            self._embedders[key] = make_embedder(choice)
        return self._embedders[key]

    def partition(self, folder: str) -> Partition:
        """The config is read each time: a long-lived process must notice a newer format."""
        config = load_config(self.backend)
        partition = self._partitions.get(folder)
        if partition is None or partition.config != config:
            partition = self._partitions[folder] = Partition(self, folder, config)
        partition.look_for_sources_again()
        partition.backend.status("")  # Refuses a user's folder that is a link.
        if config.use_gitignore:
            from loom_cli.workspace.gitignore import GitIgnore

            partition.store.layout.gitignore = GitIgnore(partition.backend)
        return partition

    def copy_at(self, root: str | None) -> Storage | None:
        """The notebook as another work tree has it. None if `root` is None, or is this notebook's."""
        if root is None or os.path.realpath(root) == self.backend.root:
            return None
        from loom_cli.workspace.disk import open_folder

        return Storage(open_folder(root, create=False), self._choice, self.reporter)

    def all_partitions(self) -> list[Partition]:
        users = sorted(name for name, kind in self.backend.entries(paths.USERS).items() if kind == "folder")
        return [self.partition(folder) for folder in ["", *(f"{paths.USERS}/{name}" for name in users)]]


def with_prefixes(partitions: Sequence[Partition]) -> list[tuple[Partition, str]]:
    """Each partition with the prefix for its paths in results. A single partition needs none."""
    return [(partition, partition.folder if len(partitions) > 1 else "") for partition in partitions]


def user_folder(user: str | None) -> str:
    return "" if user is None else f"{paths.USERS}/{paths.encode_name(user, 'user id')}"
