"""Fast-forwards the work tree to a commit, without ever leaving a notebook file half written.

git updates a file by deleting it and then writing it. A kill between the two would look like an edit.
So git writes the notebook's files to a staging folder, and loom renames them into place. git then does
the rest: other files, the branch and its hooks. A journal lets the next sync undo an interrupted checkout.
"""

from __future__ import annotations

import filecmp
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from loom_cli.errors import GitError, LoomError
from loom_cli.git.side import RepoPaths
from loom_cli.git.trees import Objects, Tree, changed_paths, set_entries
from loom_cli.notes.editors import is_private_state
from loom_cli.partition import Storage
from loom_cli.workspace import dot_loom, durable, paths
from loom_cli.workspace.gitcmd import failure, nul_joined


class Checkout:
    """Updates the work tree. The caller must hold the write lock of every partition."""

    def __init__(self, objects: Objects, repo_paths: RepoPaths, storage: Storage, git_folder: str) -> None:
        self._objects = objects
        self._git = objects.git
        self._repo_paths = repo_paths
        self._storage = storage
        self._top = Path(self._git.folder)
        self._staging = self._top / repo_paths.prefix / dot_loom.ARRIVING
        # The journal is in git's folder, so a commit cannot supply a forged one. Its name includes
        # the notebook's folder, because a work tree may hold several notebooks.
        self._journal = Path(
            git_folder, "loom-pull-" + paths.encode_name(f"/{repo_paths.prefix}"[-60:], "folder")
        )

    def advance(self, old: str, new: str, readers: AbstractContextManager[object], instead: Tree) -> None:
        """Move from the checked-out commit `old` to its descendant `new`.

        `readers` holds the lock that keeps runs from reading notes. It is released once they are in place.
        The work tree gets the files in `instead` in place of the commit's, as changes that are not committed.
        """
        shown = self._objects.write_tree(self._objects.tree(new) | instead) if instead else new
        files = self._files(old, shown)
        with self._keeping_private_state(files):
            self._advance(old, new, shown, files, readers)

    @contextmanager
    def _keeping_private_state(self, files: list[str]) -> Iterator[None]:
        """Keep this clone's copy of an editor's private state, which someone may once have committed."""
        disk, prefix = self._storage.backend, self._repo_paths.prefix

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

    def _advance(
        self, old: str, new: str, shown: str, files: list[str], readers: AbstractContextManager[object]
    ) -> None:
        try:
            with readers, self._staged(shown, files, old):
                self._check_nothing_is_in_the_way(old, new, files)
                staged_journal = durable.stage(str(self._journal.parent), f"{old} {shown}".encode())
                durable.replace(staged_journal, str(self._journal))
                self._put(shown, files)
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
        """Undo an interrupted checkout, which put files in place but did not move the branch."""
        if not self._journal.exists():
            return
        old, new = self._journal.read_text().split()
        commit_exists = self._git.optional("cat-file", "-e", new) is not None
        if commit_exists and self._git.optional("rev-parse", "-q", "--verify", "HEAD") == old:
            files = self._files(old, new)
            with self._staged(new, files, old):
                # A file that differs from the new commit's never arrived, or has been edited since.
                arrived = list(filter(self._is_as_staged, files))
            respelled = self._respelled(new, files)
            arrived += [respelled[path] for path in arrived if path in respelled]
            with self._staged(old, arrived, new):
                self._put(old, arrived)
            tree = self._objects.tree(old)
            set_entries(self._git, {path: tree.get(path) for path in files}, "0" * len(old))
        self._journal.unlink()

    def _files(self, old: str, new: str) -> list[str]:
        """The notebook's regular files that differ. Links, and whatever replaces them, are left to git."""
        trees = self._objects.tree(old), self._objects.tree(new)
        changed = [path for path in changed_paths(*trees) if self._repo_paths.split(path)[1]]
        special = {path for path in changed for tree in trees if path in tree and not tree[path].is_file}
        # A file that replaces a folder is left to git too: git would fail to empty the folder otherwise.
        parents_of_deleted = {
            path[:at]
            for path in changed
            if path not in trees[1]
            for at in range(len(path))
            if path[at] == "/"
        }
        special |= parents_of_deleted.intersection(changed)
        below = tuple(f"{path}/" for path in special)
        return [path for path in changed if path not in special and not path.startswith(below)]

    @contextmanager
    def _staged(self, commit: str, files: list[str], checked_out: str) -> Iterator[None]:
        """Have git write a commit's version of these files to the staging folder, with the user's filters."""
        tree = self._objects.tree(commit)
        wanted = {path: tree[path] for path in files if path in tree}
        self._storage.backend.status(dot_loom.ARRIVING + "/x")  # Raises if the path goes through a link.
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir()
        try:
            with (
                self._objects.with_attributes_of(commit, checked_out) as objects,
                objects.index_of(wanted) as git,
            ):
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

    def _respelled(self, new: str, files: list[str]) -> dict[str, str]:
        """Maps each file of the commit `new` to the deleted one that this disk takes for the same file.

        That happens on a disk that ignores case, when another clone has changed only the case of a name.
        """
        tree = self._objects.tree(new)
        deleted = {paths.fold(path): path for path in files if path not in tree}
        found = {}
        for path in files:
            twin = deleted.get(paths.fold(path)) if path in tree else None
            with suppress(OSError):
                if twin and (self._top / path).samefile(self._top / twin):
                    found[path] = twin
        return found

    def _check_nothing_is_in_the_way(self, old: str, new: str, files: list[str]) -> None:
        before, respelled = self._objects.tree(old), self._respelled(new, files)
        for path in files:
            if path not in before and path not in respelled and (self._top / path).is_file():
                raise GitError(
                    f"Nothing was merged: it would overwrite '{path}', which is not in git. "
                    "Move that file, and sync again."
                )
        self._git.attempt("update-index", "-q", "--refresh")
        done = self._git.attempt("read-tree", "--dry-run", "--no-recurse-submodules", "-m", "-u", old, new)
        if done.returncode:
            uncommitted = self._git.names(
                "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", old, "--"
            )
            uncommitted += self._git.names("ls-files", "-z", "--others", "--exclude-standard")
            incoming = changed_paths(before, self._objects.tree(new))
            clashes = sorted(set(uncommitted).intersection(incoming))
            if clashes:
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
            prefix, inside = self._repo_paths.split(path)
            by_partition.setdefault(prefix, {})[inside] = str(self._staging / path) if path in tree else None
        for prefix, sources in by_partition.items():
            self._storage.partition(self._repo_paths.folder(prefix)).store.receive(sources)
