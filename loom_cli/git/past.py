"""Reads the notes and revisions that git's commits hold."""

from __future__ import annotations

from collections.abc import Container, Iterable

from loom_cli.git.trees import Objects, Tree
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import SUFFIXES, history_folder, path_of, slug_of, slug_of_history
from loom_cli.notes.model import NoteFile
from loom_cli.partition import Partition
from loom_cli.workspace import paths


class Past:
    """What git's commits hold of one partition. Its paths are those within the partition."""

    def __init__(self, partition: Partition, objects: Objects, prefix: str) -> None:
        self._layout = partition.store.layout
        self._objects, self._git, self._prefix = objects, objects.git, prefix

    def tree(self, commit: str) -> Tree:
        files = self._objects.tree(commit).items()
        return {path[len(self._prefix) :]: blob for path, blob in files if path.startswith(self._prefix)}

    def read(self, files: Tree) -> dict[str, bytes]:
        self._objects.fetch((self._prefix + path, blob) for path, blob in files.items())
        return {path: self._objects.read(self._prefix + path, blob) for path, blob in files.items()}

    def slug_of(self, path: str) -> str | None:
        """The slug of the note that a file is, or is a revision of."""
        if paths.in_history(path):
            return slug_of_history(paths.split(path)[0]) if parse_revision(path) else None
        return slug_of(path) if self._layout.is_note(path) else None

    def states(self, files: Tree) -> list[NoteFile]:
        """The notes and revisions among these files. A revision has its note's path."""
        slugs = {path: slug for path in files if (slug := self.slug_of(path))}
        contents = self.read({path: files[path] for path in slugs})
        return [NoteFile(path_of(slug), contents[path]) for path, slug in slugs.items()]

    def states_at(self, slugs: Container[str | None], commit: str) -> list[NoteFile]:
        files = self.tree(commit).items()
        return self.states({path: blob for path, blob in files if self.slug_of(path) in slugs})

    def all_states(self, slugs: Iterable[str], *commits: str) -> list[NoteFile]:
        """Every state that some commits, as `git log` takes them, gave to the notes at these slugs."""
        places = [one for slug in slugs for one in (history_folder(slug), *(slug + end for end in SUFFIXES))]
        versions = self._objects.versions([self._prefix + place for place in places], *commits)
        self._objects.fetch(versions)
        files = ({path.removeprefix(self._prefix): blob} for path, blob in versions)
        return [state for file in files for state in self.states(file)]

    def commit_that_added(self, path: str) -> list[str]:
        """That commit, and then its parents."""
        pathspec = f":(top,literal){self._prefix}{path}"
        commit = self._git.text("rev-list", "HEAD", "--", pathspec).split()[-1]
        return self._git.text("rev-parse", commit, f"{commit}^@").split()
