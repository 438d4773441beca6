"""The code that a check was about: which files count as code, and whether any has changed since."""

from __future__ import annotations

import os
import re
import stat
import zlib
from collections.abc import Iterator

from loom_cli.conversations.naming import SUFFIXES
from loom_cli.hosts import all_hosts
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import is_within

# Prose, and what editors and commands leave behind.
_NOT_CODE_ENDINGS = (*SUFFIXES, ".mdc", ".rst", ".adoc", ".org", ".txt", ".log", ".out", ".swp", "~")
_NOT_CODE_NAMES = ("readme", "license", "licence", "notice", "authors", "changelog", "changes", ".ds_store")
_CODE_AS_TEXT = ("requirements", "constraints", "cmakelists")
_NOT_CODE_FOLDERS = (dot_loom.FOLDER, ".history", ".git", ".venv", "node_modules", "__pycache__")
_TEST_FILE = r"test_.*\.py|.*[_.](test|spec)\.\w+"
# Past these limits, a file's size and time stand for its contents.
_MOST_FILES_READ = 2000
_MOST_BYTES_READ = 1024 * 1024


class Code:
    """The code in `tree`, which is the top of a git work tree or a plain folder. It raises GitError.

    `notebook` is the notebook's path from there, unless it is elsewhere or is the whole tree.
    """

    def __init__(self, tree: str, notebook: str | None) -> None:
        self._tree = tree
        self._notebook = notebook
        self._has_git = os.path.exists(os.path.join(tree, ".git"))
        self._skipped_folders = {*_NOT_CODE_FOLDERS, *(host.own_folder for host in all_hosts())}

    def includes(self, path: str) -> bool:
        """Whether a file is code. Its path is absolute, or starts at the top of the tree."""
        path = os.path.normpath(path).removeprefix(os.path.join(self._tree, ""))
        if self._notebook and is_within(path, self._notebook):
            return False
        *folders, name = path.lower().split(os.sep)
        if not self._skipped_folders.isdisjoint(folders) or name in _NOT_CODE_NAMES:
            return False
        if name.endswith(".txt") and any(part.startswith(_CODE_AS_TEXT) for part in (*folders, name)):
            return True
        return not name.endswith(_NOT_CODE_ENDINGS)

    def head(self) -> str | None:
        """The commit that is checked out, if there is one."""
        names = self._git("rev-list", "--ignore-missing", "-1", "HEAD", "--") if self._has_git else []
        return names[0].strip() if names else None

    def fingerprint(self, base: str | None) -> tuple[str, float]:
        """A digest of the files that differ from the commit `base`, and when the latest of them was saved.

        For one `base` it depends on contents alone. So committing, or saving a file unchanged, keeps it.
        """
        paths = sorted(filter(self.includes, self._differing_from(base)))
        digest, latest = 0, 0.0
        for path in paths:
            state, saved_at = _state_of(os.path.join(self._tree, path), len(paths) <= _MOST_FILES_READ)
            digest = zlib.crc32(os.fsencode(path) + b"\0" + state, digest)
            latest = max(latest, saved_at)
        return f"{digest:08x}", latest

    def has_all_tests_in(self, folders: list[str]) -> bool | None:
        """Whether these folders hold all tests of their language. None if the tree has no tests."""
        paths = (os.path.join(self._tree, path) for path in self._differing_from(None))
        tests = [path for path in paths if re.fullmatch(_TEST_FILE, os.path.basename(path))]
        inside = {path for path in tests if any(is_within(os.path.normpath(path), one) for one in folders)}
        endings = tuple({os.path.splitext(path)[1] for path in inside})
        outside = [path for path in tests if path not in inside and path.endswith(endings)]
        return bool(inside) and not any(map(self.includes, outside)) if tests else None

    def adds_nothing_to(self, commit: str) -> bool:
        """Whether this is that commit or an earlier one, with no change to its code."""
        is_ahead = self._git("rev-list", "-1", "--end-of-options", "HEAD", f"^{commit}", "--")
        return not is_ahead and not any(map(self.includes, self._differing_from("HEAD")))

    def _differing_from(self, base: str | None) -> set[str]:
        """Without a base, that is every file. Those that git ignores are left out."""
        if not self._has_git:
            return set(self._walk())
        tracked = () if base else ("--cached",)
        # git lists a repository within this one by its folder, with a slash.
        listed = self._git("ls-files", "-z", "--others", "--exclude-standard", *tracked)
        paths = {path for path in listed if not path.endswith("/")}
        if base:
            # Unlike --name-only, --numstat leaves out a file that was only touched.
            options = "-z", "--numstat", "--no-renames", "--end-of-options"
            paths |= {line.split("\t", 2)[2] for line in self._git("diff-index", *options, base, "--")}
        return paths

    def _walk(self) -> Iterator[str]:
        for folder, below, files in os.walk(self._tree):
            # Without ignore rules, a dot is the best sign of a tool's cache.
            below[:] = [name for name in below if name not in self._skipped_folders and name[0] != "."]
            yield from (os.path.join(folder, name) for name in files)

    def _git(self, *arguments: str) -> list[str]:
        from loom_cli.workspace.gitcmd import for_looking_back

        return for_looking_back(self._tree).names(*arguments)


def _state_of(path: str, may_read: bool) -> tuple[bytes, float]:
    try:
        status = os.lstat(path)
        if may_read and stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_BYTES_READ:
            with open(path, "rb") as file:
                return file.read(), status.st_mtime
    except OSError:
        return b"\0unreadable", 0
    return f"{status.st_size} {status.st_mtime_ns}".encode(), status.st_mtime
