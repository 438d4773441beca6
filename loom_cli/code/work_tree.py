"""The work tree that holds the tied files. Nothing outside it is read, whatever a note says."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import chain

from loom_cli import limits
from loom_cli.code.ties import CodeFile, LineRange, Tie, is_glob, pattern_ties
from loom_cli.errors import InvalidInputError, LoomError, NotFoundError, PathAccessError
from loom_cli.workspace import paths
from loom_cli.workspace.discovery import DEFAULT_FOLDER
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import clean_text
from loom_cli.workspace.user_folders import is_stand_in
from loom_cli.workspace.work_tree import repository_of, work_tree_of


def code_tree(root: str | None) -> WorkTree | None:
    """The work tree for a notebook's ties: the one around the notebook, or None if there is none.

    If the current folder is in another work tree of the same repository, that tree is used instead.
    """
    around = None if root is None else work_tree_of(os.getcwd() if is_stand_in(root) else root)
    if around is None:
        return None
    here = None
    with suppress(OSError):
        here = work_tree_of(os.getcwd())
    repository = repository_of(around)
    if here and here != around and repository_of(here) == repository:
        return WorkTree(here)
    # A notebook on its own branch has no code beside it. The code is in the main work tree, which has a
    # symbolic link to the notebook.
    main = os.path.dirname(repository)
    is_apart = main != around and os.path.realpath(os.path.join(main, DEFAULT_FOLDER)) == around
    return WorkTree(main if is_apart else around)


class WorkTree:
    """The files of a work tree. Their content is cached, so use an instance for one operation only."""

    def __init__(self, top: str) -> None:
        self.files = DiskBackend(top)
        self.top = self.files.root
        self._sources: dict[str, CodeFile | None] = {}

    def has(self, path: str) -> bool:
        """Whether `path` is a regular file, reached without any symbolic link."""
        with suppress(LoomError):
            return paths.is_plain(path) and self.files.kind(path) == "file"
        return False

    def _has_folder(self, path: str) -> bool:
        return os.path.isdir(os.path.join(self.top, path))

    def source(self, path: str) -> CodeFile | None:
        if path not in self._sources:
            if len(self._sources) > 200:
                self._sources.clear()
            self._sources[path] = None
            with suppress(LoomError):
                if self.has(path):
                    self._sources[path] = CodeFile(self.files.read(path, limits.NOTE_BYTES))
        return self._sources[path]

    def path_of(self, given: str) -> str:
        """A caller's path, made relative to the top.

        `given` may be absolute, or relative to the current folder or to the top.
        """
        limits.check_length("The path", given, limits.LABEL_CHARS)
        if not given.strip() or "\0" in given:
            raise InvalidInputError(
                "The path of the file is empty or unusable. Name a file in the repository."
            )
        starts = [self.top]
        with suppress(OSError):
            starts.insert(0, os.getcwd())
        top = os.path.join(self.top, "")
        inside = []
        for start in starts:
            for spelling in dict.fromkeys((given, given.replace("\\", "/"))):
                real = os.path.realpath(os.path.join(start, spelling))
                if os.path.join(real, "").startswith(top):
                    inside.append(real[len(top) :].replace(os.sep, "/"))
        inside = [path for path in inside if not path or paths.is_plain(path)]
        if not inside:
            raise PathAccessError(
                f"The path '{given}' is refused: it is not among the files of the work tree {self.top}. "
                "Name a file there."
            )
        return next(chain(filter(self.has, inside), filter(self._has_folder, inside)), inside[0])

    def tie_to(self, given: str) -> Tie:
        """A tie to the present text of `PATH`, `PATH:LINE` or `PATH:FIRST-LAST`, or to a folder or glob."""
        given = clean_text(given, "path")
        path, lines = self.split(given)
        if not self.has(path):
            if not lines and (ties := pattern_ties(self._patterns_for(given))):
                return ties[0]
            raise NotFoundError(f"There is no file '{path}' in the work tree {self.top}. Check the path.")
        source = CodeFile(self.files.read(path, limits.NOTE_BYTES))
        if lines and not 1 <= lines[0] <= lines[1] <= len(source.lines):
            raise InvalidInputError(
                f"'{path}' has no lines {lines[0]}-{lines[1]}. "
                f"Give FIRST-LAST from 1 to {len(source.lines)}, or only the path."
            )
        return source.tie(path, lines)

    def _patterns_for(self, given: str) -> list[str]:
        """The glob for a folder, or for a glob that may start at the current folder. Empty for neither."""
        import glob

        if self.files.kind(path := self.path_of(given)) == "folder":
            return [paths.join(glob.escape(path), "**")]
        names = given.replace("\\", "/").split("/")
        first = next((at for at, name in enumerate(names) if is_glob(name)), None)
        if first is None:
            return []
        start = self.path_of("/".join(names[:first])) if first else ""
        return [paths.join(glob.escape(start), "/".join(names[first:]))]

    def split(self, given: str) -> tuple[str, LineRange | None]:
        """Split `PATH:FIRST-LAST` into path and lines. The web's form `PATH#L3-L9` works too."""
        found = re.fullmatch(r"(?s)(.+?)(?::L?|#L)(\d{1,9})(?:-L?(\d{1,9}))?", given, re.ASCII)
        if found is None:
            return self.path_of(given), None
        return self.path_of(found[1]), (int(found[2]), int(found[3] or found[2]))
