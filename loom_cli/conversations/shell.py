"""Parses a command line that an agent ran: its commands, their folders, and the files that it printed."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from itertools import pairwise

from loom_cli.workspace.work_tree import work_tree_of

#: In a step's folder, this stands for the top of the work tree. No real path holds it.
TOP = "\0top"

_WORD = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;&|()<>"'\\])++"""
_REDIRECTION = rf"((?:\d|&)?[<>]{{1,3}}+[&|]?)[ \t]*({_WORD})"
_TOKEN = rf"(?s)#[^\n]*|{_REDIRECTION}|(&&|\|\||\|&|[;&|()\n])|({_WORD})"
_QUOTED = r"""(?s)\\(.)|"((?:\\.|[^"\\])*+)"|'([^']*+)'"""
_HERE_DOCUMENT = r"""(?s)<<-?[ \t]*['"]?(\w+)['"]?([^\n]*+)\n.*?(?:^[ \t]*\1$|\Z)"""
_LONGEST = 100_000
_LONGEST_PATH = 4096
_READERS = ("cat", "sed", "head", "tail", "nl", "bat", "less", "more")
_LOOKERS = (
    "grep",
    "rg",
    "ag",
    "find",
    "fd",
    "ls",
    "tree",
    "wc",
    "sort",
    "uniq",
    "cut",
    "awk",
    "diff",
    "loom",
)
_LONGEST_PIPELINE = 10
# Programs that start the next one, each as its words without options.
_LAUNCHERS = (
    *((name,) for name in ("time", "env", "command", "nice", "npx", "timeout", "{", "}")),
    *((name, "run") for name in ("uv", "poetry", "pipenv", "pdm", "hatch")),
    *((name, "exec") for name in ("bundle", "pnpm")),
)
# Their options that take a value and leave the program what it is.
_LAUNCH_OPTIONS = ("--extra", "--group", "--with", "--python", "--env-file", "-X", "-W", "-k", "-s", "-n")
_ELSEWHERE = ("--directory", "--project", "--package", "--chdir", "-C")
_MOST_PRINTED = 3
# git's options that come before its command, and take a value.
_GIT_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree")
_WITH_SCRIPTS = ("npm", "pnpm", "yarn")
NEVER_FAIL = ("cd", "export", "source", ".", "set", "echo", "pwd")


class Step:
    """One simple command, without prefixes such as `env` or `uv run`. `then` is the operator after it."""

    def __init__(self, words: list[str], then: str) -> None:
        self.words = _without_launchers(words)
        #: The variables that are set for it, each as NAME=VALUE.
        self.variables = list(filter(is_assignment, words[: len(words) - len(self.words)]))
        if self.words[1:2] == ["run"] and self.words[0] in _WITH_SCRIPTS:
            del self.words[1]
        self.program = os.path.basename(self.words[0]) if self.words else ""
        self.then = then
        #: Where it runs, from the folder in which the line starts. None if only the shell could tell.
        self.folder: str | None = ""
        #: Whether it sends output to a file.
        self.writes = False
        #: Whether it sends its errors somewhere other than its output.
        self.hides_errors = False

    @property
    def git_command(self) -> str:
        """Such as `commit`. Empty for another program."""
        pairs = zip(self.words, self.words[1:], strict=False) if self.program == "git" else ()
        return next((word for before, word in pairs if word[:1] != "-" and before not in _GIT_OPTIONS), "")

    @property
    def only_looks(self) -> bool:
        if self.program == "git":
            return self.git_command in ("log", "show", "diff", "grep", "blame", "status")
        return self.program in (*_READERS, *_LOOKERS, *NEVER_FAIL)

    @property
    def may_write(self) -> bool:
        is_in_place = any(word.startswith(("-i", "--in-place", "-delete", "-exec")) for word in self.words)
        return self.writes or not self.only_looks or (is_in_place and self.program in ("sed", "awk", "find"))

    @property
    def only_records(self) -> bool:
        """Whether it stores or publishes the files as they are."""
        return self.program == "gh" or self.git_command in ("add", "commit", "push", "tag", "branch")

    @property
    def may_edit(self) -> bool:
        return self.may_write and not self.only_records

    @property
    def replaces_files(self) -> bool:
        """Whether it may remove files or bring back old ones. That leaves no new time on any changed file."""
        if self.program == "git":
            is_new_branch = self.git_command in ("checkout", "switch") and not {"-b", "-c"}.isdisjoint(
                self.words
            )
            return not (
                self.only_looks
                or self.only_records
                or is_new_branch
                or self.git_command in ("fetch", "rev-parse")
            )
        return self.program in ("mv", "rm") and not all(word[:1] in "-/" for word in self.words[1:])

    @property
    def folder_after(self) -> str | None:
        if self.program not in ("cd", "pushd", "popd"):
            return self.folder
        target = " ".join(word for word in self.words[1:] if word != "--")
        if "--show-toplevel" in target:
            return TOP
        target = os.path.expanduser(os.path.expandvars(target or "~"))
        if self.program == "popd" or target == "-" or not set("$`*").isdisjoint(target):
            return None
        if self.folder is None:
            return target if os.path.isabs(target) else None
        return os.path.join(self.folder, target) if len(self.folder) < _LONGEST_PATH else None

    def folder_from(self, start: str) -> str | None:
        """The real path of its folder, in a line that starts in `start`."""
        return resolved(self.folder, start)


def resolved(folder: str | None, start: str) -> str | None:
    if folder is None or "\0" in folder.removeprefix(TOP) + start:
        return None
    if folder.startswith(TOP):
        start, folder = work_tree_of(start) or start, "." + folder.removeprefix(TOP)
    return os.path.realpath(os.path.join(start, folder))


def _without_launchers(words: list[str]) -> list[str]:
    at = 0
    while at < len(words):
        name = os.path.basename(words[at])
        launcher = next((one for one in _LAUNCHERS if (name, *words[at + 1 : at + len(one)]) == one), ())
        is_python = name.rstrip("0123456789.") == "python" and "-m" in words[at + 1 : at + 6]
        if is_assignment(words[at]):
            at += 1
        elif launcher or is_python:
            after = _after_options(words, at + max(len(launcher), 1))
            if after is None or (is_python and words[after - 1] != "-m"):
                break
            at = after + (name == "timeout")  # Its duration comes first.
        else:
            break
    return words[at:]


def _after_options(words: list[str], at: int) -> int | None:
    """Where a launcher's options end. None if one of them runs the program in another project."""
    while at < len(words) and words[at].startswith("-"):
        if words[at].partition("=")[0] in _ELSEWHERE:
            return None
        at += 2 if words[at] in _LAUNCH_OPTIONS else 1
    return min(at, len(words))


def is_assignment(word: str) -> bool:
    return word.partition("=")[0].isidentifier() and "=" in word


def _as_argument(word: str) -> str:
    """The word as the shell gives it to a program."""
    if '"' in word or "'" in word or "\\ " in word:
        word = re.sub(_QUOTED, lambda part: part[1] or part[2] or part[3] or "", word)
    # Git Bash, the POSIX shell that agents have on Windows, writes C:/work as /c/work.
    return re.sub(r"\A/([A-Za-z])/", r"\1:/", word) if sys.platform == "win32" else word


def steps_of(line: str) -> list[Step]:
    """Split a line into simple commands, without redirections. Only common shell syntax is understood."""
    line = line[:_LONGEST].replace("\\\n", " ")
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, r"\2", line + "\n", flags=re.MULTILINE)
    steps = [step for step in _split(line + "\n") if step.words]
    if len(steps) == 1 and steps[0].program in ("sh", "bash", "zsh") and len(steps[0].words) == 3:
        return steps_of(steps[0].words[2]) if steps[0].words[1] in ("-c", "-lc") else steps
    return steps


def _split(line: str) -> Iterator[Step]:
    words: list[str] = []
    writes = hides_errors = False
    # The folder of the shell and of each open subshell. A `cd` ends with its subshell.
    folders: list[str | None] = [""]
    begun_in, depth = folders[-1], 1
    for redirection, target, operator, word in re.findall(_TOKEN, line):
        if word:
            if not words:
                begun_in, depth = folders[-1], len(folders)
            words.append(_as_argument(word))
        elif redirection:
            is_to_file = redirection.endswith((">", ">|"))
            writes |= is_to_file and target != "/dev/null"
            hides_errors |= is_to_file and redirection.startswith("2")
            # For a program that prints files, its input is one more of them.
            if redirection == "<" and words[:1] and words[0] in _READERS:
                words.append(_as_argument(target))
        elif operator == "(":
            folders.append(folders[-1])
        elif operator == ")":
            del folders[max(len(folders) - 1, 1) :]
        elif operator and words:
            step = Step(words, {"\n": ";", "|&": "|"}.get(operator, operator))
            step.folder, step.writes, step.hides_errors = begun_in, writes, hides_errors
            if len(folders) == depth:
                folders[-1] = step.folder_after
            yield step
            words, writes, hides_errors = [], False, False


def files_read(steps: list[Step], folder: str) -> dict[str, list[list[Step]]]:
    """Each file that the line prints, with every pipeline that it goes through."""
    found: dict[str, list[list[Step]]] = {}
    for first, step in enumerate(steps):
        if step.program in _READERS and (inside := step.folder_from(folder)):
            last = first
            while steps[last].then == "|" and last + 1 < min(len(steps), first + _LONGEST_PIPELINE):
                last += 1
            for word in step.words[1:50]:
                name = os.path.expanduser(word.replace("$PWD/", "", 1).replace("$HOME/", "~/", 1))
                for path in _expanded(os.path.join(inside, name)):
                    found.setdefault(path, []).append(steps[first : last + 1])
    return {path: pipelines for path, pipelines in found.items() if os.path.isfile(path)}


def notes_read(steps: list[Step], options: list[str]) -> list[str]:
    """The names given to `loom read`, where it has just the `options` that lead to the notebook."""
    names = []
    for step in steps:
        words = [
            word
            for before, word in pairwise(step.words)
            if word not in ("--json", "--personal") and {"--lines", "--version"}.isdisjoint((before, word))
        ]
        if step.program == "loom" and words[:-1] == [*options, "read"] and words[-1][:1] not in "-$":
            is_personal = "--personal" in step.words and not words[-1].startswith("me:")
            names.append("me:" * is_personal + words[-1])
    return [name.partition("#")[0] for name in names]


def writes_a_note(steps: list[Step]) -> bool:
    """In any notebook, and so also where the run's log does not hear of it."""
    return any(
        step.program == "loom" and "write" in step.words[1:6] and "--help" not in step.words for step in steps
    )


def only_looks(steps: list[Step]) -> bool:
    """Whether the line only displays things. An error message in its output is then quoted, not its own."""
    return all(step.only_looks for step in steps)


def hides_status(steps: list[Step]) -> bool:
    """Whether the line can end with status 0 though a command in it failed."""
    return any(step.then != "&&" for step in steps[:-1])


def _expanded(path: str) -> list[str]:
    """Expand a `*` after the start of a name, if few files fit. Agents put it for a slug's random ending."""
    folder, name = os.path.split(path)
    if name.count("*") != 1 or not os.path.isdir(folder):
        return [path]
    start, _, end = name.partition("*")
    try:
        fits = [
            one for one in os.listdir(folder) if one.startswith(start) and one[len(start) :].endswith(end)
        ]
    except OSError:
        return []
    return [os.path.join(folder, one) for one in fits] if len(fits) <= (_MOST_PRINTED if start else 1) else []


def committing_folders(steps: list[Step], start: str) -> list[str]:
    """The real folders in which the line may have made a commit."""
    folders = []
    for step in steps:
        if step.git_command in ("commit", "merge", "cherry-pick", "revert", "rebase", "am"):
            named = step.words[2] if step.words[1] == "-C" else ""
            folders.append(resolved(named, step.folder_from(start) or start) or start)
    return folders
