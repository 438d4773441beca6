"""Asks git about the history of tied files. Only missing or changed files need this."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property

from loom_cli.code.work_tree import WorkTree
from loom_cli.errors import GitError, LoomError
from loom_cli.workspace import paths
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.gitcmd import Git, for_looking_back, ignored_among

_MOST_CANDIDATES = 100


def is_ignored(tree: WorkTree, path: str) -> bool:
    with suppress(GitError):
        return bool(ignored_among(Git(tree.top), [path], unless_tracked=True))
    return False


def changed_at(files: DiskBackend, path: str) -> float:
    """When a file was last changed or deleted.

    A checkout resets modification times, so a clean file counts as no newer than its last commit.
    """
    moment, nearest = 0.0, path
    with suppress(LoomError):
        status = files.status(nearest)
        while status is None and nearest:  # Deleting a file changes the time of its folder.
            nearest = paths.split(nearest)[0]
            status = files.status(nearest)
        moment = status.modified if status else 0
        git = for_looking_back(files.root)
        committed = git.optional("log", "-1", "--no-show-signature", "--format=%ct", "--", path)
        if committed and not git.text("status", "--porcelain", "--", path):
            return min(moment, int(committed) + 1)  # Commit times are rounded down to the second.
    return moment


class Renames:
    """Finds out where missing files went, and caches git's answers."""

    def __init__(self, tree: WorkTree) -> None:
        self._git = for_looking_back(tree.top)
        self._since: dict[tuple[str, str], tuple[dict[str, str], list[str]]] = {}
        self._known: dict[str, tuple[str | None, list[str]]] = {}

    def of(self, path: str) -> tuple[str | None, list[str]]:
        """The new path of a missing file if git sees a rename, and other files that may hold its text."""
        if path not in self._known:
            self._known[path] = None, []
            with suppress(GitError):
                self._known[path] = self._look_for(path)
        return self._known[path]

    def _look_for(self, path: str) -> tuple[str | None, list[str]]:
        last = self._git.optional("log", "-1", "--no-show-signature", "--format=%H %P", "--", path) or ""
        commit, *parents = last.split() or [""]
        is_in_head = bool(commit) and self._git.optional("cat-file", "-e", f"HEAD:{path}") is not None
        base = "HEAD" if is_in_head else next(iter(parents), None)
        if base:
            renamed, added = self._changes_since(base)
            if path not in renamed and not is_in_head:  # It may have been rewritten since it was renamed.
                renamed = self._changes_since(base, commit)[0]
        else:
            renamed, added = {}, self._git.names("ls-files", "-z")  # As in a shallow clone.
        folder, name = paths.split(path)

        def distance(other: str) -> tuple[bool, ...]:
            there, called = paths.split(other)
            return called != name, os.path.splitext(called)[1] != os.path.splitext(name)[1], there != folder

        return renamed.get(path), sorted([*self._untracked, *added], key=distance)[:_MOST_CANDIDATES]

    @cached_property
    def _untracked(self) -> list[str]:
        return self._git.names("ls-files", "-z", "--others", "--exclude-standard")

    def _changes_since(self, base: str, until: str = "") -> tuple[dict[str, str], list[str]]:
        """The renames, and all new paths, between `base` and `until`. The default is git's index."""
        if (base, until) not in self._since:
            options = "-z", "--find-renames", "--name-status", "--diff-filter=AR"
            command, *sides = ("diff-tree", "-r", base, until) if until else ("diff-index", "--cached", base)
            fields = iter(self._git.names(command, *options, *sides, "--"))
            renamed, added = {}, []
            for status in fields:
                if status.startswith("R"):
                    old, new = next(fields), next(fields)
                    renamed[old] = new
                    added.append(new)
                else:
                    added.append(next(fields))
            self._since[base, until] = renamed, added
        return self._since[base, until]
