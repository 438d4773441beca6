"""git's ignore files, read without git: the folder need not be a repository, and no process is started."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from loom_cli import limits
from loom_cli.errors import GitError, LoomError
from loom_cli.workspace import globs, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.work_tree import index_time, work_tree_of

_FILE = ".gitignore"


class _Rule(NamedTuple):
    segments: list[str]
    is_negated: bool
    only_folders: bool
    #: Text that every matching path contains. This quick test rules out most rules.
    literal: str


def _parse(data: bytes) -> list[_Rule]:
    rules = []
    for line in TextFile(data).lines():
        line = paths.composed(line.rstrip(" ") + " " * line.rstrip(" ").endswith("\\"))
        pattern = line.removeprefix("!")
        if line.startswith("#") or not pattern.strip("/"):
            continue
        literal = max(re.split(r"\[(?:.*\]|.*)|[*?/\\]", pattern), key=len)
        glob = re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], pattern)
        segments = glob.replace("[^", "[!").strip("/").split("/")
        segments = segments if "/" in pattern.rstrip("/") else ["**", *segments]
        segments += ["*"] * (segments[-1] == "**")
        rules.append(_Rule(segments, line != pattern, pattern.endswith("/"), literal))
    return rules


def _read(backend: Backend, path: str) -> bytes:
    with suppress(LoomError):
        return backend.read(path, limits.MIB)
    return b""


def _is_ignored_by(files: Iterable[tuple[list[_Rule], str]], is_folder: bool) -> bool:
    """Whether a path is ignored. The last matching rule of the nearest ignore file wins.

    `files` has each ignore file's rules and the path relative to that file, nearest first.
    """
    for rules, path in files:
        for rule in reversed(rules):
            may_fit = rule.literal in path and (is_folder or not rule.only_folders)
            if may_fit and globs.matches(rule.segments, path, hidden=True):
                return not rule.is_negated
    return False


class GitIgnore:
    """The rules for one partition, as they stood when each file was first needed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._top = work_tree_of(backend.root) if backend.root else None
        self._rules: dict[str, list[_Rule]] = {}
        self._files: dict[str, list[tuple[list[_Rule], str]]] = {}
        self._folders: dict[str, bool] = {"": False}
        self._states: dict[str, int] = {}

    def _rules_in(self, folder: str) -> list[_Rule]:
        if folder not in self._rules:
            self._rules[folder] = _parse(_read(self._backend, paths.join(folder, _FILE)))
        return self._rules[folder]

    @cached_property
    def _outer(self) -> list[tuple[list[_Rule], str]]:
        """The repository's ignore rules above the root, each with the path from its file to the root.

        Empty if they ignore the whole notebook.
        """
        if self._top is None or self._backend.root is None:
            return []
        repository = DiskBackend(self._top)
        found, folder = [(_parse(_read(repository, ".git/info/exclude")), "")], ""
        for name in filter(None, self._backend.root[len(self._top) :].split(os.sep)):
            found.insert(0, (_parse(_read(repository, paths.join(folder, _FILE))), ""))
            found = [(rules, paths.join(way, name)) for rules, way in found]
            folder = paths.join(folder, name)
            if _is_ignored_by(found, True):
                return []
        return (
            []
            if _is_ignored_by(((rules, paths.join(way, "note.md")) for rules, way in found), False)
            else found
        )

    @cached_property
    def _tracked(self) -> set[str]:
        """The files that were added in spite of a rule, and the folders above them."""
        from loom_cli.workspace.gitcmd import Git

        found: set[str] = set()
        if self._top and self._backend.root:
            with suppress(GitError):
                git = Git(self._backend.root)
                for path in git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"):
                    found.update((path, *paths.folders_above(path)))
        return found

    def files_for(self, folder: str) -> list[tuple[list[_Rule], str]]:
        """The rules that apply in a folder, nearest first, each with the path from its file to the folder."""
        if folder not in self._files:
            above, name = paths.split(folder)
            outer = (
                [(rules, paths.join(way, name)) for rules, way in self.files_for(above)]
                if folder
                else self._outer
            )
            self._files[folder] = [one for one in [(self._rules_in(folder), ""), *outer] if one[0]]
        return self._files[folder]

    def _fits(self, path: str, is_folder: bool) -> bool:
        folder, name = paths.split(path)
        if folder not in self._folders:
            self._folders[folder] = self._fits(folder, True)
        seen = ((rules, paths.composed(paths.join(way, name))) for rules, way in self.files_for(folder))
        return self._folders[folder] or _is_ignored_by(seen, is_folder)

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        """As in git, a tracked file is never ignored."""
        return self._fits(path, is_folder) and path not in self._tracked

    def state(self, folder: str) -> int:
        """A checksum that changes whenever `ignores` could change for a name in this folder."""
        if folder not in self._states:
            if folder:
                above: object = self.state(paths.split(folder)[0])
            else:
                above = self._outer, self._top and index_time(self._top)
            self._states[folder] = zlib.crc32(ascii((above, self._rules_in(folder))).encode())
        return self._states[folder]
