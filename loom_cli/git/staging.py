"""Chooses what a sync commits, and commits that alone."""

from __future__ import annotations

import os
import re
from functools import cached_property

from loom_cli.errors import GitError
from loom_cli.git.side import RepoPaths
from loom_cli.git.trees import Objects, Tree
from loom_cli.notes import editors, git_state
from loom_cli.workspace import dot_loom
from loom_cli.workspace.config import SYNC_MESSAGE_EXAMPLE
from loom_cli.workspace.gitcmd import Git, failure, nul_joined

# Unlike `git add`, this command also adds ignored files.
_ADDING = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"


class Staging:
    """The changes in the notebook that a sync commits.

    Left out are editors' private state and submodules.
    loom's bookkeeping is included even if git ignores it.
    """

    def __init__(self, objects: Objects, repo_paths: RepoPaths, ignored: git_state.Ignored) -> None:
        self._objects, self._git = objects, objects.git
        self.left_out = ignored.content
        self._staged: list[str] = []
        prefix = repo_paths.prefix
        self._here = Git(os.path.join(self._git.folder, prefix))
        # `git add` misreads an exclusion unless it starts with the same folder as the included pathspec.
        self._exclude_prefix = ":(top,exclude,glob)" + _escaped(prefix)
        self._pathspecs = [f":(top,literal){prefix}" if prefix else ":/"]
        self._pathspecs += [f"{self._exclude_prefix}**/{own}" for own in editors.PRIVATE_STATE]
        options = "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"
        lines = self._git.names("status", *options, "--", *self._pathspecs)
        # A path that ends in a slash is a nested repository.
        found = [(line[0], line[3 + len(prefix) :]) for line in lines if not line.endswith("/")]
        backups = {path: editors.dendron_backups(path, self._is_file) for _, path in found}
        self._backups = set(filter(None, backups.values()))
        new = [path for state, path in found if state == "?" and not backups[path]]
        self._new = new + ignored.bookkeeping
        self.changed_inside = [path for state, path in found if state != "?" and not backups[path]]
        self.changed_inside += self._new
        self.changed = [prefix + path for path in self.changed_inside]

    def _is_file(self, inside: str) -> bool:
        return os.path.isfile(os.path.join(self._here.folder, inside))

    @cached_property
    def _head(self) -> Tree:
        return self._objects.tree(self._git.optional("rev-parse", "-q", "--verify", "HEAD"))

    def committed(self, path: str) -> bytes:
        """What the last commit holds at a path of the repository."""
        return self._objects.read(path, self._head.get(path))

    def store_ahead(self) -> None:
        """Write the files to git's object store without staging them. This is the slow part of a commit."""
        with self._objects.index_of({}) as git:
            git.attempt(*_ADDING, stdin=nul_joined(self.changed))

    def commit(self, message: str) -> bool:
        """Commit the changes, and nothing else that is staged. Returns whether there were any."""
        self._here.output(*_ADDING, stdin=nul_joined(self._new))
        removed = self._removed_submodules()
        # Former submodules whose files are now tracked directly.
        dissolved = {
            path for path in removed if any(one.startswith(f"{path}/") for one in self.changed_inside)
        }
        # A pull leaves a submodule at its old commit, which must not be committed as the user's change.
        submodules = (removed - dissolved).union(git_state.submodules(self._here))
        excluded = [*map(_escaped, submodules), *(f"{_escaped(folder)}/**" for folder in self._backups)]
        # Escape the first character too, because `git add` refuses the plain name of an ignored folder.
        excluded = [glob if glob.startswith("\\") else "\\" + glob for glob in excluded]
        pathspecs = self._pathspecs + [self._exclude_prefix + glob for glob in excluded]
        self._git.output("add", "--update", "--", *pathspecs)
        self._staged = pathspecs
        if not self._git.attempt("diff", "--cached", "--quiet", "--no-ext-diff", "--", *pathspecs).returncode:
            return False
        folders = [path for path in self.changed if os.path.isdir(os.path.join(self._git.folder, path))]
        if not dissolved and not (folders and self._head.keys() & folders):
            _commit(self._git, message, "--only", "--", *pathspecs)
            return True
        # `--only` fails on a path that has become a folder, which it mistakes for a submodule.
        # Commit from a scratch index instead.
        options = "--cached", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=none"
        taken = set(self._git.names("diff", *options, "--", *pathspecs))
        staged = self._objects.tree(self._git.text("write-tree"))
        tree = {path: blob for path, blob in self._head.items() if path not in taken}
        tree |= {path: staged[path] for path in taken if path in staged}
        with self._objects.index_of(tree) as git:
            _commit(git, message)
        return True

    def was_changed_by_a_hook(self) -> bool:
        """Whether any file differs from what `commit` staged, as after a formatter has run."""
        differing = "diff", "--quiet", "--no-ext-diff", "--", *self._staged
        return bool(self._staged) and self._git.attempt(*differing).returncode == 1

    def _removed_submodules(self) -> set[str]:
        options = "--cached", "--raw", "-z", "--no-renames", "--relative", "--ignore-submodules=none"
        fields = self._here.names("diff", *options, "--diff-filter=D")
        entries = zip(fields[::2], fields[1::2], strict=True)
        return {path for modes, path in entries if modes.startswith(":160000")}


def _commit(git: Git, message: str, *options: str) -> None:
    done = git.attempt("commit", "--quiet", "--file=-", *options, stdin=message.encode(errors="replace"))
    if done.returncode:
        hook = os.path.join(git.folder, git.text("rev-parse", "--git-path", "hooks/commit-msg"))
        advice = (
            f" If a hook refused the message, set `sync_message` in {dot_loom.CONFIG} to one that it takes, "
            f"such as {SYNC_MESSAGE_EXAMPLE}."
        )
        raise GitError(str(failure("commit", done)) + advice * os.path.exists(hook))


def _escaped(path: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", path)
