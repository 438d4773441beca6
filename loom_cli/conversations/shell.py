"""Parses a command line that an agent ran: which files it printed, and whether the check passed in it."""

from __future__ import annotations

import os
import re
from itertools import dropwhile

_WORD = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;&|()<>"'\\])++"""
_TOKEN = rf"(?s)#[^\n]*|(?:\d|&)?[<>]{{1,3}}+[&|]?[ \t]*{_WORD}|(&&|\|\||\|&|[;&|\n])|({_WORD})"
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
_PREFIXES = ("time", "env", "command", "nice", "npx", "{", "}")
_LAUNCHER = r"(uv|poetry|pipenv|pdm|hatch) run|(bundle|pnpm) exec|python[\d.]* -m"
_WITH_SCRIPTS = ("npm", "pnpm", "yarn")
# The statuses of a command that could not be started, timed out or was killed.
_DID_NOT_FINISH = (124, 126, 127, 130, 137, 143)
_NEVER_FAIL = ("cd", "export", "source", ".", "set", "echo", "pwd")
# Options with which a check runs fewer tests, or none.
_RUN_LESS = {
    "--lf",
    "--last-failed",
    "-h",
    "--help",
    "--version",
    "-n",
    "--dry-run",
    "--collect-only",
    "--co",
    "--list",
    "--no-run",
}
# An option or a variable that picks some of the tests.
_PICKING = (
    r"-k.+|(-[tm]|--?(run|skip|grep|filter|tests?|deselect|ignore|testNamePattern|testPathPatterns?)"
    r"|-Dtest|T|K|TESTS?|ARGS|FILES?|FILTER)=.+"
)


class Step:
    """One simple command, without prefixes such as `env` or `uv run`. `then` is the operator after it."""

    def __init__(self, words: list[str], then: str) -> None:
        words = list(dropwhile(lambda word: word in _PREFIXES or _is_assignment(word), words))
        words = words[2:] if words[:1] == ["timeout"] else words
        at = 0
        while len(words) > at + 2 and _is_launcher(*words[at : at + 2]):
            at += 2
        self.words = words[at:]
        if self.words[1:2] == ["run"] and self.words[0] in _WITH_SCRIPTS:
            del self.words[1]
        self.program = os.path.basename(self.words[0]) if self.words else ""
        self.then = then


def _is_launcher(program: str, word: str) -> bool:
    return word in ("run", "exec", "-m") and bool(
        re.fullmatch(_LAUNCHER, f"{os.path.basename(program)} {word}")
    )


def _is_assignment(word: str) -> bool:
    return word.partition("=")[0].isidentifier() and "=" in word


def _unquoted(word: str) -> str:
    if '"' not in word and "'" not in word:
        return word
    return re.sub(_QUOTED, lambda part: part[1] or part[2] or part[3] or "", word)


def steps_of(line: str) -> list[Step]:
    """Split a line into simple commands, without redirections. Only common shell syntax is understood."""
    line = line[:_LONGEST].replace("\\\n", " ")
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, r"\2", line + "\n", flags=re.MULTILINE)
    steps: list[Step] = []
    words: list[str] = []
    for operator, word in re.findall(_TOKEN, line + "\n"):
        if word:
            words.append(_unquoted(word))
        elif operator and words:
            steps.append(Step(words, {"\n": ";", "|&": "|"}.get(operator, operator)))
            words = []
    steps = [step for step in steps if step.words]
    if len(steps) == 1 and steps[0].program in ("sh", "bash", "zsh") and len(steps[0].words) == 3:
        return steps_of(steps[0].words[2]) if steps[0].words[1] in ("-c", "-lc") else steps
    return steps


def files_read(steps: list[Step], folder: str) -> dict[str, list[list[Step]]]:
    """Each file that the line prints, with every pipeline that it goes through."""
    found: dict[str, list[list[Step]]] = {}
    for first, step in enumerate(steps):
        if step.program == "cd" and len(step.words) == 2:
            folder = os.path.join(folder, step.words[1])
            if len(folder) > _LONGEST_PATH:
                break
        elif step.program in _READERS:
            last = first
            while steps[last].then == "|" and last + 1 < min(len(steps), first + _LONGEST_PIPELINE):
                last += 1
            for word in step.words[1:50]:
                found.setdefault(_expanded(os.path.join(folder, word)), []).append(steps[first : last + 1])
    return {path: pipelines for path, pipelines in found.items() if os.path.isfile(path)}


def only_looks(steps: list[Step]) -> bool:
    """Whether the line only displays things. An error message in its output is then quoted, not its own."""

    def looks(step: Step) -> bool:
        if step.program == "git":
            return not {"log", "show", "diff", "grep", "blame", "status"}.isdisjoint(step.words[1:4])
        return step.program in (*_READERS, *_LOOKERS, *_NEVER_FAIL)

    return all(map(looks, steps))


def hides_status(steps: list[Step]) -> bool:
    """Whether the line can end with status 0 though a command in it failed."""
    return any(step.then != "&&" for step in steps[:-1])


def _expanded(path: str) -> str:
    """Expand a `*` that matches exactly one file. Agents use it in place of a slug's random ending."""
    folder, name = os.path.split(path)
    if name.count("*") != 1 or not os.path.isdir(folder):
        return path
    start, _, end = name.partition("*")
    try:
        fits = [
            one for one in os.listdir(folder) if one.startswith(start) and one[len(start) :].endswith(end)
        ]
    except OSError:
        return path
    return os.path.join(folder, fits[0]) if len(fits) == 1 else path


def may_commit(steps: list[Step]) -> bool:
    making = {"commit", "merge", "cherry-pick", "revert", "rebase", "am"}
    return any(step.program == "git" and not making.isdisjoint(step.words) for step in steps)


def find_check(steps: list[Step], check: str) -> range | None:
    """The steps in which the line last runs the check. Extra options are allowed, but no extra arguments."""
    wanted = steps_of(check)

    def is_same(step: Step, model: Step) -> bool:
        added, lacking = [], model.words[1:]
        for word in step.words[1:]:
            if lacking[:1] == [word]:
                del lacking[0]
            else:
                added.append(word)
        # A check that names a bare program also matches a path to it, such as `.venv/bin/pytest`.
        is_program = os.path.normpath(model.words[0]) in (step.program, os.path.normpath(step.words[0]))
        return is_program and not lacking and _keep_check_whole(added)

    for first in range(len(steps) - len(wanted), -1, -1) if wanted else ():
        found = steps[first : first + len(wanted)]
        is_joined_alike = [step.then for step in found[:-1]] == [step.then for step in wanted[:-1]]
        if is_joined_alike and all(map(is_same, found, wanted)):
            return range(first, first + len(wanted))
    return None


def _keep_check_whole(added: list[str]) -> bool:
    """Whether the added words are all options that skip no tests, or their values, as in `-j 4`."""
    for before, word, after in zip(["", *added], added, [*added[1:], ""], strict=False):
        is_value = (
            before.startswith("-") and _is_amount(word) and not re.fullmatch(_PICKING, f"{before}={word}")
        )
        runs_less = word in _RUN_LESS and not (word == "-n" and _is_amount(after))
        is_option = is_value or word.startswith("-") or _is_assignment(word)
        if not is_option or runs_less or re.fullmatch(_PICKING, word):
            return False
    return True


def _is_amount(word: str) -> bool:
    return word.isdecimal() or word == "auto"


def has_passed(steps: list[Step], check: range, status: int | None, output: str) -> bool | None:
    """Whether the check passed. None if the line hides that, as `make test | tail` does."""
    last = check[-1]
    while steps[last].then == "|" and last + 1 < len(steps):
        last += 1
    before, after = steps[: check[0]], steps[last + 1 :]
    if steps[last].then == "&" or (before and before[-1].then == "||"):
        return None
    is_hidden = last != check[-1] and not any("pipefail" in step.words for step in before)
    if after and steps[last].then == ";" and after[0].program == "echo":
        status = _echoed(after[0], ["${PIPESTATUS[0]}"] + ([] if is_hidden else ["$?"]), output)
        after = []
    elif is_hidden:
        return None
    if status is None:
        return None
    if status == 0:
        # A later command's success proves the check's only if `&&` joins them.
        is_chained = all(step.then == "&&" for step in steps[last : last + len(after)])
        return True if is_chained else None
    # The line failed. That is the check's failure only if no other command can have caused it.
    while before and before[-1].then == "&&" and before[-1].program in _NEVER_FAIL:
        before.pop()
    is_last = all(
        step.then == "&&" and then.program in _NEVER_FAIL
        for step, then in zip(steps[last:], after, strict=False)
    )
    is_alone = is_last and not (before and before[-1].then == "&&")
    return False if is_alone and status not in _DID_NOT_FINISH else None


def _echoed(echo: Step, variables: list[str], output: str) -> int | None:
    """The status that a line such as `echo "exit: $?"` printed."""
    text = " ".join(echo.words[1:])
    for variable in variables:
        start, found, end = text.partition(variable)
        pattern = rf"(?m){re.escape(start) or '^'}(\d{{1,3}}){re.escape(end)}\r?$"
        printed = re.findall(pattern, output) if found else []
        if printed:
            return int(printed[-1])
    return None
