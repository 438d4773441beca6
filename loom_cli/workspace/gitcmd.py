"""Running git in a notebook's folder."""

from __future__ import annotations

import errno
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from loom_cli.errors import GitError
from loom_cli.workspace.programs import on_path

# The first version with safe.bareRepository, and with a merge that leaves the work tree alone.
OLDEST_GIT = (2, 38)

SYNC_SUBJECT = "Update the notebook"
SYNC_TRAILER = "Notebook-synced-by"

# A stranger's notebook can hold a bare repository whose settings name commands to run.
_SAFE_SETTINGS = ("-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false")
# git sets these for its hooks, relative to the repository's top folder. loom may run git elsewhere.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def nul_joined(names: Iterable[str]) -> bytes:
    """Input for git's `-z` options."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


class Git:
    """git, run in one folder."""

    def __init__(self, folder: str, environment: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        self._environment = {**inherited, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(environment or {})}
        if not os.isatty(0):
            self._environment["GIT_TERMINAL_PROMPT"] = "0"

    def with_environment(self, **variables: str) -> Git:
        git = Git(self.folder)
        git._environment = self._environment | variables
        return git

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Run a command, and return its result whatever its exit status."""
        _check_version(self._environment.get("PATH"))
        return self._run(*arguments, stdin=stdin)

    def _run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        try:
            command = [self._program(), *_SAFE_SETTINGS, *arguments]
            return subprocess.run(
                command, cwd=self.folder, env=self._environment, input=stdin, capture_output=True, check=False
            )
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError | PermissionError)
            advice = (
                "Install it, or add it to PATH."
                if is_missing
                else "Check the system's limits with `ulimit -a`."
            )
            raise GitError(f"Cannot run git: {error.strerror}. {advice}") from None

    def _program(self) -> str:
        program = on_path("git.exe", environment=self._environment) if sys.platform == "win32" else "git"
        if program is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return program

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run a command that has to succeed."""
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise failure(arguments[0], done)
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*arguments, stdin=stdin)).removesuffix("\n")

    def optional(self, *arguments: str) -> str | None:
        """A command's output, or None if it fails."""
        done = self.attempt(*arguments)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def names(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        """The fields of a command's `-z` output."""
        return [name for name in self.text(*arguments, stdin=stdin).split("\0") if name]

    def setting(self, key: str) -> str | None:
        return self.optional("config", "--get", key)

    def is_set(self, key: str) -> bool:
        """Whether a setting is true, in any of git's spellings."""
        return self.optional("config", "--type=bool", "--get", key) == "true"


def for_looking_back(folder: str) -> Git:
    """A `Git` for reading a file's history: paths are literal, and a partial clone fetches nothing."""
    return Git(folder, {"GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"})


@cache
def _check_version(_search_path: str | None) -> None:
    """Refuse an old git. This runs once for each PATH, in a folder outside any notebook."""
    said = Git(os.path.abspath(os.sep))._run("--version").stdout.decode(errors="replace").strip()
    found = re.search(r"(\d+)\.(\d+)", said)
    if found is None or (int(found[1]), int(found[2])) < OLDEST_GIT:
        raise GitError(
            f"loom needs git {OLDEST_GIT[0]}.{OLDEST_GIT[1]} or later, and this is {said or 'unknown'}. "
            "An older one can be made to run commands from a notebook's files. Upgrade git."
        )


def ignored_among(git: Git, candidates: Iterable[str], *, unless_tracked: bool = False) -> set[str]:
    """The paths that an ignore rule covers, whether or not they exist."""
    # "./" keeps a name that starts with a colon from being read as a pathspec's magic.
    asked = nul_joined(f"./{path}" for path in candidates)
    options = () if unless_tracked else ("--no-index",)
    done = git.attempt("check-ignore", "-z", "--stdin", *options, stdin=asked)
    if done.returncode > 1:
        raise failure("check-ignore", done)
    return {name[2:] for name in os.fsdecode(done.stdout).split("\0") if name}


def commit_times(git: Git, files: Sequence[str] = ()) -> dict[str, int]:
    """The last commit time of each unmodified file, or only of `files`. A checkout resets file times."""
    latest: dict[str, int] = {}
    if git.optional("rev-parse", "-q", "--verify", "HEAD") is None:
        return latest
    wanted = "--", *([f":(literal){path}" for path in files] or ["."])
    only_names = ("--name-only", "-z", "--relative", "--no-renames", "--no-ext-diff")
    # Only "H" entries: git does not look for changes in assume-unchanged or skip-worktree files.
    clean = {name[2:] for name in git.names("ls-files", "-v", "-z", *wanted) if name[0] == "H"}
    clean -= set(git.names("diff", *only_names, "HEAD", *wanted))
    moment = 0
    for name in git.names("log", "-c", "--no-show-signature", "--format=/%ct", *only_names, *wanted):
        path = name.removeprefix("\n")
        if name.startswith("/"):
            moment = int(name[1:])
        elif path in clean:
            latest[path] = max(latest.get(path, 0), moment)
    return latest


def run_on_texts(arguments: Sequence[str], texts: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
    """Run a command that compares files, on temporary files with these texts."""
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory(prefix="loom-") as folder:
        names = [str(number) for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_bytes(text.encode(errors="surrogateescape"))
        return Git(folder)._run(*arguments, *names)


def failure(command: str, done: subprocess.CompletedProcess[bytes]) -> GitError:
    """The error for a failed command, with git's message on one line."""
    lines = (done.stderr or done.stdout).decode(errors="replace").splitlines()
    said = " ".join(" ".join(line for line in lines if not line.startswith("hint:")).split())
    if not said:
        return GitError(
            f"`git {command}` failed with status {done.returncode} and said nothing, as a hook that refuses "
            "silently does. Check the repository's hooks, and try again."
        )
    return GitError(f"`git {command}` failed: {said.rstrip('.')}. Put that right and try again.")
