"""What a prune does besides deleting notes: it trims history, and packs old records."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from loom_cli.errors import GitError, PathAccessError
from loom_cli.hints import Command, hint
from loom_cli.learning.record_files import pack_old_months
from loom_cli.notes import git_state
from loom_cli.notes.layout import history_folder
from loom_cli.notes.model import NoteFile
from loom_cli.partition import Partition
from loom_cli.workspace import paths
from loom_cli.workspace.gitcmd import ignored_among
from loom_cli.workspace.locks import turns

_NOTES_AT_ONCE = 50


class Trimming:
    """Each note keeps its last `keep` revisions, or with None all of them."""

    def __init__(self, partition: Partition, keep: int | None) -> None:
        self._store = partition.store
        self._keep = keep
        #: The names in each `.history` that was met.
        self._histories: dict[str, set[str]] = {}
        #: By slug, the paths of the revisions that are to go.
        self.surplus: dict[str, list[str]] = {}

    def look_at(self, note: NoteFile) -> None:
        with suppress(PathAccessError):
            # `_has_history` comes first even with nothing to trim: it lists the folders that `trim` tidies.
            if self._has_history(note.slug) and self.may_have_surplus(note.slug):
                prior = [revision.path for revision, _ in self._store.history.prior(note)]
                if surplus := prior[self._keep :]:
                    self.surplus[note.slug] = surplus

    def may_have_surplus(self, slug: str) -> bool:
        if self._keep is not None:
            with suppress(PathAccessError):
                if self._has_history(slug):
                    return len(self._store.backend.entries(history_folder(slug))) > self._keep
        return False

    def _has_history(self, slug: str) -> bool:
        """Most notes have none, and one listing is cheaper than a look for each."""
        folder, name = paths.split(history_folder(slug))
        if folder not in self._histories:
            self._histories[folder] = set(self._store.backend.entries(folder))
        return name in self._histories[folder]

    def trim(self) -> None:
        store = self._store
        trimmed = [(store.file_of(slug), revisions) for slug, revisions in self.surplus.items()]
        for turn in turns(range(0, len(trimmed), _NOTES_AT_ONCE)):
            with store.writing():
                for start in turn:
                    store.trash.take_revisions(dict(trimmed[start : start + _NOTES_AT_ONCE]))
        # This also removes the empty folders that an interrupted prune left.
        inner = [f"{folder}/{name}" for folder, names in self._histories.items() for name in names]
        for folders in turns([*inner, *self._histories]):
            with store.writing():
                for folder in folders:
                    with suppress(PathAccessError):
                        store.backend.remove_empty(folder)


def pack_records(partition: Partition, files: Iterable[str]) -> int:
    """Returns how many of these record files were packed."""
    return pack_old_months(partition.backend, files, lambda packs: _reach_git(partition, packs))


def _reach_git(partition: Partition, packs: list[str]) -> bool:
    """Whether git would take the packs. If it took only the deletions, other clones would lose records."""
    cause: str
    try:
        git = git_state.repository_of(partition.backend)
        if git is None or not ignored_among(git, packs) or git_state.ignores(git, "note.md"):
            return True
        fix = hint(" Run {}.", Command("doctor", "fix"))
        cause = f"git would ignore {packs[0]}." + fix + " See `git check-ignore -v`."
    except GitError as error:
        cause = str(error)
    partition.reporter.warn("Outcome records were not packed: " + cause)
    return False
