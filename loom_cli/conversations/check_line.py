"""Finds the check in a command line, and tells from the line's status and output whether it passed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from loom_cli.conversations.shell import NEVER_FAIL, Step, is_assignment, steps_of

# The statuses of a command that could not be started, timed out or was killed.
_DID_NOT_FINISH = (124, 126, 127, 130, 137, 143)
# An option whose name holds one of these runs some of the tests, none of them, or those of another project.
_NARROWING = (
    r"(?i)skip|only|ignore|exclude|deselect|filter|grep|pattern|match|shard|changed|related|failed|dry|list"
    r"|help|version|collect|fixtures|setup|directory|manifest|package|project|prefix|cwd|no-run|example"
    r"|^(run|tests?|dtest|tag|lf|co|sw|doc|lib|bins?|short|markers|file|makefile|pl|question|touch)$"
)
# By program, the one-letter options that do the same. `-n 4` only gives pytest four workers.
_NARROWING_LETTERS = {"make": "Cfinqt", "pytest": "Vkmh", "cargo": "ph", "npm": "wth", "gradle": "xmph"}
_USUALLY_NARROWING = "kmtgefhn"
_NARROWING_VARIABLE = r"(T|K|TESTS?|ARGS|FILES?|FILTER|PKG|RUN|SPEC|\w*(?:ADDOPTS|_ARGS|_FILTER))=.+"
# These run other programs, and say only on stderr that one of those has failed.
_TASK_RUNNERS = ("make", "just", "mise", "npm", "pnpm", "yarn", "sh", "bash")
# Options that change only how much a check prints.
_VERBOSITY = ("-q", "-qq", "-v", "-vv", "--quiet", "--verbose")
# Options whose value may follow as a word of its own, and picks no tests.
_TAKE_A_STYLE = (
    "--tb",
    "--color",
    "--reporter",
    "--format",
    "--cov",
    "--cov-report",
    "-W",
    "-timeout",
    "-r",
    "-p",
    "-tags",
    "--features",
    "--junitxml",
    "--import-mode",
    "--log-level",
)
# Filters that pass on the end of their input, and never fail.
_KEEP_THE_END = ("tail", "tee", "cat")
_TESTING_WORD = r"(?!-).*(test|spec|jest|mocha|tox|verify).*"
_NEVER_STARTED = r"No rule to make target [^,\n]{1,200}\.  Stop|no makefile found|Missing script: "
# PowerShell sets no status for a program that it cannot find, so that of an earlier command may show.
_NOT_FOUND = r"' is not recognized as (?:a|the) name of a cmdlet"


class Ending:
    """How a line ended. `status` is None if the host does not tell it."""

    def __init__(self, status: int | None, output: str, *, has_end: bool = True) -> None:
        self.status = status
        self.output = output
        #: False if the host passed on only the start of a long output.
        self.has_end = has_end


class CheckRun:
    """One place in a line where it runs the check."""

    def __init__(self, steps: list[Step], place: range, package: str, arguments: list[str]) -> None:
        #: The folder that the check itself changes to, as in `cd api && pytest`. Usually empty.
        self.package = package
        #: What the line adds to the check, besides options. They may pick some of the tests.
        self.arguments = arguments
        self.steps = steps[place.start : place.stop]
        end = place.stop
        while steps[end - 1].then == "|" and end < len(steps):
            end += 1
        self._before = steps[: place.start]
        self._filters = steps[place.stop : end]
        #: The commands that follow the check's pipeline, and the operator before them.
        self.after = steps[end:]
        self._then = steps[end - 1].then

    @property
    def goes_on(self) -> bool:
        """Whether the line leaves the check running in the background."""
        return self._then == "&"

    def has_passed(self, ending: Ending) -> bool | None:
        """None if neither the status nor the output tells."""
        if self.goes_on or (self._before and self._before[-1].then == "||"):
            return None
        if re.search(_NOT_FOUND, ending.output[-2000:]):
            return None
        status = None if any(map(_may_end_well, self._before)) else self._own_status(ending)
        if status == 0:
            return True
        if status in _DID_NOT_FINISH or re.search(_NEVER_STARTED, ending.output[-2000:]):
            return None
        return self._by_summary(ending) if status is None else False

    def _own_status(self, ending: Ending) -> int | None:
        """The check's exit status, unless the line hides it, as `make test | tail` does."""
        if self.after and self._then == ";" and self.after[0].program == "echo":
            status = _echoed(self.after[0], "${PIPESTATUS[0]}", ending.output)
            if status is None and not self._is_piped_away:
                status = _echoed(self.after[0], "$?", ending.output)
            return status if status == 0 or self._is_to_blame([]) else None
        if self._is_piped_away:
            return None
        if ending.status == 0:
            # A later command's success proves the check's only if `&&` joins them.
            return 0 if self._operators_before(self.after) <= {"&&", "|"} else None
        return ending.status if self._is_to_blame(self.after) else None

    @property
    def _is_piped_away(self) -> bool:
        settings = [step.words for step in self._before if step.program == "set" and "pipefail" in step.words]
        return bool(self._filters) and not (settings and "+o" not in settings[-1])

    def _operators_before(self, after: list[Step]) -> set[str]:
        return {self._then, *(step.then for step in after[:-1])} if after else set()

    def _is_to_blame(self, after: list[Step]) -> bool:
        """Whether no other command can have made the line fail, up to the end of `after`."""
        chained = takewhile(lambda step: step.then == "&&", reversed(self._before))
        # With pipefail the failure may be a filter's, as when grep finds nothing.
        filters = (step for step in self._filters if step.program not in _KEEP_THE_END)
        return self._operators_before(after) <= {"&&"} and not any(
            map(_can_fail, [*chained, *filters, *after])
        )

    def _by_summary(self, ending: Ending) -> bool | None:
        """Go by what a test runner printed, if no other command in the line can have printed it."""
        from loom_cli.text import summaries

        others = [step for step in (*self._before, *self.after) if _is_busy(step)]
        if any(map(_may_run_tests, others)) or ending.status in _DID_NOT_FINISH:
            return None
        # In `pytest && mypy`, the tests' summary does not speak for the whole check.
        ends_in_tests = len(self.steps) == 1 or _may_run_tests(self.steps[-1])
        passed = summaries.has_passed(
            ending.output,
            has_end=ends_in_tests and self._shows_end(ending),
            is_alone=all(self._has_succeeded(step, ending) for step in others),
        )
        is_only_suspect = not (self.after or self._filters) and ending.status
        return None if passed and is_only_suspect else passed

    def _has_succeeded(self, step: Step, ending: Ending) -> bool:
        """Whether status 0 proves that this other command succeeded."""
        line = [*self._before, *self.steps, *self._filters, *self.after]
        operators = {later.then for later in line[line.index(step) : -1]}
        return ending.status == 0 and step.then != "|" and operators <= {"&&", "|"}

    def _shows_end(self, ending: Ending) -> bool:
        # A check that writes to a file is shown by the commands after it.
        viewers = self._filters + (self.after if self.steps[-1].writes else [])
        lines = ending.output.count("\n") + 1
        hides_a_failure = self.steps[-1].hides_errors and self.steps[-1].program in _TASK_RUNNERS
        return (
            ending.has_end
            and not hides_a_failure
            and all(
                step.program in (*_KEEP_THE_END, *NEVER_FAIL) or lines < _lines_kept(step) - 1
                for step in viewers
            )
        )


def check_runs(steps: list[Step], check: str) -> Iterator[CheckRun]:
    """Where the line runs the check, the last first. It may add options that skip no tests."""
    wanted = list(dropwhile(lambda step: step.program == "cd", steps_of(check)))
    for first in range(len(steps) - len(wanted), -1, -1) if wanted else ():
        found = steps[first : first + len(wanted)]
        if [step.then for step in found[:-1]] != [step.then for step in wanted[:-1]]:
            continue
        added = [_arguments_added(step, model) for step, model in zip(found, wanted, strict=True)]
        if None not in added:
            arguments = [word for words in added for word in words or ()]
            yield CheckRun(steps, range(first, first + len(wanted)), wanted[0].folder or "", arguments)


def _arguments_added(step: Step, model: Step) -> list[str] | None:
    """None if the step is another command than `model`, or has an option that skips tests."""
    # A check that names a bare program also matches a path to it, such as `.venv/bin/pytest`.
    if os.path.normpath(model.words[0]) not in (step.program, os.path.normpath(step.words[0])):
        return None
    added, lacking = [], [word for word in model.words[1:] if word not in _VERBOSITY]
    for word in step.words[1:]:
        if lacking and word.rstrip("/") == lacking[0].rstrip("/"):
            del lacking[0]
        else:
            added.append(word)
    if lacking or any(
        re.fullmatch(_NARROWING_VARIABLE, word) for word in {*step.variables, *added} - {*model.variables}
    ):
        return None
    arguments = []
    for before, word, after in zip(["", *added], added, [*added[1:], ""], strict=False):
        if word.startswith("-") and _narrows(step.program, word, after):
            return None
        is_value = before.startswith("-") and (_is_amount(word) or before in _TAKE_A_STYLE)
        if not (is_value or word.startswith("-") or is_assignment(word)):
            arguments.append(word)
    return arguments


def _narrows(program: str, option: str, after: str) -> bool:
    """Whether an option keeps a check from running all of this project's tests."""
    name, has_value, _ = option.lstrip("-").partition("=")
    if re.search(_NARROWING, name[:100]) or (name == "workspace" and (bool(has_value) or program == "npm")):
        return True
    # go and Maven spell whole words with one dash.
    if option.startswith("--") or (len(name) > 1 and program in ("go", "mvn", "mvnw")):
        return False
    letters = _NARROWING_LETTERS.get(program.removesuffix("w"), _USUALLY_NARROWING)
    # In `-xvk` each letter is an option, but in `-rf` and `-j4` the rest is the first one's value.
    given = re.match(r"[xvqsl]*+(.?)", name) if program != "make" else re.match(r"[sk]*+(.?)", name)
    is_workers = name == "n" and _is_amount(after)
    return bool(given and set(given[0]) & set(letters)) and not is_workers


def _is_amount(word: str) -> bool:
    return word.isdecimal() or word == "auto"


def _may_end_well(step: Step) -> bool:
    """Whether it can end the line with status 0, before the check is reached."""
    words = list(dropwhile(lambda word: word in ("then", "else", "do"), step.words))
    return words[:1] in (["exit"], ["return"]) and words[1:] in ([], ["0"])


def _can_fail(step: Step) -> bool:
    return step.program not in NEVER_FAIL


def _is_busy(step: Step) -> bool:
    """Whether it does work of its own, and so may print a summary or a task's failure."""
    return not step.only_looks and step.program not in ("git", "gh", "rm", "mkdir", "true", "tee", "sleep")


def _may_run_tests(step: Step) -> bool:
    return any(re.fullmatch(_TESTING_WORD, word[:200]) for word in (step.program, *step.words[1:3]))


def _lines_kept(step: Step) -> int:
    """How many lines a `head` passes on. If fewer came, it cut nothing. 0 for another command."""
    count = re.fullmatch(r"(?:-|-n ?)(\d{1,9})", " ".join(step.words[1:]) or "-10")
    return int(count[1]) if count and step.program == "head" else 0


def _echoed(echo: Step, variable: str, output: str) -> int | None:
    """The status that a line such as `echo "exit: $?"` printed."""
    start, found, end = " ".join(echo.words[1:]).partition(variable)
    pattern = rf"(?m){re.escape(start) or '^'}(\d{{1,3}}){re.escape(end)}\r?$"
    printed = re.findall(pattern, output) if found else []
    return int(printed[-1]) if printed else None
