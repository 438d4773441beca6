"""Moves the work tree forward to a commit, so that no file of the notebook is ever half written.

git deletes a file and then writes it, and a kill between the two leaves what looks like an edit.
So git writes the notebook's files aside, loom renames them into place, and git then does the rest:
other files, the branch and its hooks. A journal lets the next sync undo what was cut short.
"""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from loom_cli.errors import GitError, LoomError
from loom_cli.git.side import Places
from loom_cli.git.trees import Objects, changed_paths, set_entries
from loom_cli.notes.editors import is_private_state
from loom_cli.partition import Storage
from loom_cli.workspace import dot_loom, durable, paths
from loom_cli.workspace.gitcmd import failure, nul_joined


class Checkout:
    """Callers hold the write lock of every partition."""

    def __init__(self, objects: Objects, places: Places, storage: Storage, git_folder: str) -> None:
        self._objects = objects
        self._git = objects.git
        self._places = places
        self._storage = storage
        self._top = Path(self._git.folder)
        self._staging = self._top / places.prefix / dot_loom.ARRIVING
        # With git's own files, where no repository can plant one. A work tree may hold several notebooks.
        self._journal = Path(
            git_folder, "loom-pull-" + paths.encode_name(f"/{places.prefix}"[-60:], "folder")
        )

    def advance(self, old: str, new: str, readers: AbstractContextManager[object]) -> None:
        """From the checked-out commit to a descendant. `readers` is left once the notes are in place."""
        files = self._files(old, new)
        with self._keeping_private_state(files):
            self._advance(old, new, files, readers)

    @contextmanager
    def _keeping_private_state(self, files: list[str]) -> Iterator[None]:
        """An editor's private state may be in git from before. This clone's copy outlasts the merge."""
        disk, prefix = self._storage.backend, self._places.prefix

        def is_file(path: str) -> bool:
            return (self._top / prefix / path).is_file()

        inside = (path.removeprefix(prefix) for path in files)
        aside = {
            path: f"{dot_loom.EDITOR_STATE}/{path}"
            for path in inside
            if is_private_state(path, is_file) and is_file(path)
        }
        disk.rename(aside)
        try:
            yield
        finally:
            disk.rename({place: path for path, place in aside.items()})

    def _advance(self, old: str, new: str, files: list[str], readers: AbstractContextManager[object]) -> None:
        try:
            with readers, self._staged(new, files, old):
                self._check_nothing_is_in_the_way(old, new, files)
                durable.replace(
                    durable.stage(str(self._journal.parent), f"{old} {new}".encode()), str(self._journal)
                )
                self._put(new, files)
            tree = self._objects.tree(new)
            # git leaves a file alone if its entry in the index is already the new one.
            set_entries(self._git, {path: tree.get(path) for path in files}, "0" * len(new))
            options = "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"
            self._git.output("merge", *options, new)
        except LoomError:
            self.undo_unfinished()
            raise
        self._journal.unlink()

    def undo_unfinished(self) -> None:
        """Take back the files that arrived for a commit which the branch never reached."""
        if not self._journal.exists():
            return
        old, new = self._journal.read_text().split()
        is_there = self._git.optional("cat-file", "-e", new) is not None
        if is_there and self._git.optional("rev-parse", "-q", "--verify", "HEAD") == old:
            files = self._files(old, new)
            with self._staged(new, files, old):
                arrived = list(filter(self._is_as_staged, files))  # Any other has been edited since.
            with self._staged(old, arrived, new):
                self._put(old, arrived)
            tree = self._objects.tree(old)
            set_entries(self._git, {path: tree.get(path) for path in files}, "0" * len(old))
        self._journal.unlink()

    def _files(self, old: str, new: str) -> list[str]:
        """The regular files of the notebook that differ. Links, and what takes their place, are git's."""
        trees = self._objects.tree(old), self._objects.tree(new)
        changed = [path for path in changed_paths(*trees) if self._places.split(path)[1]]
        special = {path for path in changed for tree in trees if path in tree and not tree[path].is_file}
        # git would stumble over a file that stands where it expects to empty a folder.
        left = {
            path[:at]
            for path in changed
            if path not in trees[1]
            for at in range(len(path))
            if path[at] == "/"
        }
        special |= left.intersection(changed)
        below = tuple(f"{path}/" for path in special)
        return [path for path in changed if path not in special and not path.startswith(below)]

    @contextmanager
    def _staged(self, commit: str, files: list[str], present: str) -> Iterator[None]:
        """Have git write a commit's version of these files aside, through the user's filters."""
        tree = self._objects.tree(commit)
        wanted = {path: tree[path] for path in files if path in tree}
        self._storage.backend.status(dot_loom.ARRIVING + "/x")  # Refuses a link on the way.
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir()
        try:
            with self._objects.under_rules_of(commit, present) as objects, objects.index_of(wanted) as git:
                aside = f"--prefix={self._staging.as_posix()}/"
                git.output("checkout-index", "-z", "--stdin", aside, stdin=nul_joined(wanted))
            durable.sync_files([str(self._staging / path) for path in wanted])
            yield
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)

    def _is_as_staged(self, path: str) -> bool:
        staged, real = self._staging / path, self._top / path
        if not staged.is_file():
            return not real.is_file()
        return real.is_file() and filecmp.cmp(staged, real, shallow=False)

    def _check_nothing_is_in_the_way(self, old: str, new: str, files: list[str]) -> None:
        before = self._objects.tree(old)
        for path in files:
            if path not in before and (self._top / path).is_file():
                raise GitError(
                    f"Nothing was merged: it would overwrite '{path}', which is not in git. "
                    "Move that file, and sync again."
                )
        self._git.attempt("update-index", "-q", "--refresh")
        done = self._git.attempt("read-tree", "--dry-run", "--no-recurse-submodules", "-m", "-u", old, new)
        if done.returncode:
            own = self._git.names("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", old, "--")
            own += self._git.names("ls-files", "-z", "--others", "--exclude-standard")
            if clashes := sorted(set(own).intersection(changed_paths(before, self._objects.tree(new)))):
                more = f" and {len(clashes) - 1} more" if len(clashes) > 1 else ""
                raise GitError(
                    f"Nothing was merged or pushed: the pull would overwrite your uncommitted work in "
                    f"'{clashes[0]}'{more}. Commit or stash that, and sync again."
                )
            raise failure("read-tree", done)

    def _put(self, commit: str, files: list[str]) -> None:
        """Hand the staged files to the store of each partition, and delete those that the commit lacks."""
        tree = self._objects.tree(commit)
        by_partition: dict[str, dict[str, str | None]] = {}
        for path in files:
            prefix, inside = self._places.split(path)
            by_partition.setdefault(prefix, {})[inside] = str(self._staging / path) if path in tree else None
        for prefix, sources in by_partition.items():
            self._storage.partition(self._places.folder(prefix)).store.receive(sources)
