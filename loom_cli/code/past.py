"""Asks git about the history of tied files. Only missing or changed files need this."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from loom_cli import limits
from loom_cli.code.ties import CodeFile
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


def committed_code(git: Git, commit: str, path: str) -> CodeFile | None:
    """None if the commit lacks the file, or it is too large to compare."""
    size = git.optional("cat-file", "-s", f"{commit}:{path}")
    if not size or int(size) > limits.NOTE_BYTES:
        return None
    return CodeFile(git.attempt("cat-file", "blob", f"{commit}:{path}").stdout)


class Departure(NamedTuple):
    """What git knows of a missing file."""

    #: Its new path, if git sees a rename.
    renamed: str | None = None
    #: Other files that may hold its text.
    others: Sequence[str] = ()
    #: Those of them that appeared only after its deletion was committed.
    later: Collection[str] = ()
    #: What it last held, if it was ever committed.
    source: CodeFile | None = None


class Renames:
    """Finds out where missing files went, and caches git's answers."""

    def __init__(self, tree: WorkTree) -> None:
        self._git = for_looking_back(tree.top)
        self._since: dict[tuple[str, str], tuple[dict[str, str], list[str]]] = {}
        self._known: dict[str, Departure] = {}

    def of(self, path: str) -> Departure:
        if path not in self._known:
            self._known[path] = Departure()
            with suppress(GitError):
                self._known[path] = self._look_for(path)
        return self._known[path]

    def _look_for(self, path: str) -> Departure:
        last = self._git.optional("log", "-1", "--no-show-signature", "--format=%H %P", "--", path) or ""
        commit, *parents = last.split() or [""]
        is_in_head = bool(commit) and self._git.optional("cat-file", "-e", f"HEAD:{path}") is not None
        base = "HEAD" if is_in_head else next(iter(parents), None)
        if base is None:  # As in a shallow clone.
            return Departure(others=self._nearest(path, self._git.names("ls-files", "-z")))
        # Only the change that deleted it can have renamed it. Over a longer time, git pairs files by chance.
        renamed, along = self._changes_since(base, "" if is_in_head else commit)
        if path in renamed:
            return Departure(renamed[path])
        others = self._nearest(path, self._changes_since(base)[1])
        source = committed_code(self._git, base, path) if others else None
        return Departure(None, others, () if is_in_head else set(others).difference(along), source)

    def _nearest(self, path: str, tracked: list[str]) -> list[str]:
        folder, name = paths.split(path)

        def distance(other: str) -> tuple[bool, ...]:
            there, called = paths.split(other)
            return called != name, os.path.splitext(called)[1] != os.path.splitext(name)[1], there != folder

        return sorted([*self._untracked, *tracked], key=distance)[:_MOST_CANDIDATES]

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
