"""Reads a command's output, or a pasted log: whether it shows a failure, and which lines say what failed.

A hook asks this before it opens the notebook, so nothing slow is imported here.
"""

from __future__ import annotations

import re

from loom_cli.text.ends import ends_of
from loom_cli.text.summaries import has_passed, without_colours

_END_CHARS = 30_000
_LONGEST_LINE = 600
_MOST_LINES = 12

# What builds and linters say of the whole job. `summaries` knows the test runners.
_JOB_FAILED = r"(?m)^g?make(?:\[\d++\])?: \*\*\*|\b[1-9]\d*+ errors?\b"
# Output without any of these holds no error, and the patterns need not be compiled.
_SIGNS = "err,fail,exception,fatal,panic,not found,no such,denied,no module,fault,***"

# What stands before an error's message: its class, a level with any code, or a place in a source file.
_LABEL = (
    r"(?:\b(?=[\w.]{0,80}?(?:Error|Exception)(?: \[\w++\])?: )"
    r"|\b(?i:error|fatal|panic)(?: ?\[\w++\]| [A-Z]{1,5}\d++)?: ++|\b(?:ERROR|FATAL|ERR!|npm error)\]?:? ++"
    r"|^E {3,}+|^\S+?\.\w{1,5}:\d++:\d++: ++(?!error|warning|note)"
    # A go test prints what it logs and what went wrong in the same form.
    r"|^\S+?_test\.go:\d++: ++(?=.*\b(?:want|expected|got|should|failed|error)\b))"
)
# mise puts the task before each line, as in `[lint:go] `. Maven's `[ERROR]` is a label.
_TASK_PREFIX = r"(?m)^\[(?!error|fatal)[a-z][a-z:_-]{0,40}+\] "
_FAILED_TEST = r"^(?:FAILED \S+::|--- FAIL: |(?:FAIL|ERROR): (?=test)|[\u2717\u2715\u00d7\u25cf] |\(fail\) )"
_COMPLAINT = (
    r"(?i)error|fail|fatal|cannot|can't|could ?n.t|unable|not found|no such|no module|denied|refused|invalid"
    r"|undefined|unknown|unexpected|missing|timed out|fault"
)
_SHELL_COMPLAINT = (
    r"(?m)(?:command not found|No such file or directory|Permission denied|No module named .*)$"
)
# Tools print these with every failure, so a note that quotes one is not about this failure.
_BOILERPLATE_STARTS = (
    "$ ",
    "> ",
    "at ",
    "warn",
    "hint",
    "note",
    "help",
    "raise ",
    "throw ",
    "traceback",
    "=",
    "___",
    "fail\t",
    "ok ",
    "? ",
    "--- pass",
)
_BOILERPLATE = """exit code,exit status,exited with,command failed,task failed,script failed
build failed,test failed,tests failed,complete log,while importing test,error collecting
during collection,during handling,direct cause,previous error,is related to npm,following articles
lifecycle,for more information,to rerun,re-run,full stack trace,] [help,] -> [help,: *** ["""
_COUNT = r"\b\d+ (?:fail|error|pass)"


def _is_boilerplate(line: str) -> bool:
    line, phrases = line.lower(), _BOILERPLATE.replace("\n", ",").split(",")
    return (
        f"{line}\t".startswith(_BOILERPLATE_STARTS)
        or any(map(line.__contains__, phrases))
        or bool(re.search(_COUNT, line))
    )


def _plain_ends(output: str) -> str:
    return without_colours(ends_of(output, _END_CHARS, _END_CHARS))


def _may_hold_errors(output: str) -> bool:
    return any(map(output.lower().__contains__, _SIGNS.split(",")))


def shows_failure(output: str) -> bool:
    """For a command whose status is not known. Tests that pass may well log errors."""
    output = _plain_ends(output)
    if not _may_hold_errors(output):
        return False
    passed = has_passed(output, has_end=True)
    if passed is not None:
        return not passed
    return bool(
        labelled_errors(output) or re.search(_JOB_FAILED, output) or re.search(_SHELL_COMPLAINT, output)
    )


def _lines(output: str) -> list[str]:
    output = re.sub(_TASK_PREFIX, "", output)
    return list(dict.fromkeys(line.strip()[:_LONGEST_LINE] for line in output.splitlines() if line.strip()))


def labelled_errors(output: str) -> list[str]:
    """The messages that are marked as errors, and the names of failed tests."""
    output = _plain_ends(output)
    if not _may_hold_errors(output):
        return []
    messages = []
    for line in _lines(output):
        label = re.search(_FAILED_TEST, line) or re.search(_LABEL, line)
        if label and not _is_boilerplate(line):
            messages.append(line[label.end() :])
    return _first_and_last(messages)


def error_messages(output: str) -> list[str]:
    """For a command that has failed: its labelled errors, else its complaints, else how it ends."""
    if labelled := labelled_errors(output):
        return labelled
    lines = [line for line in _lines(_plain_ends(output)) if not _is_boilerplate(line)]
    return _first_and_last([line for line in lines if re.search(_COMPLAINT, line)]) or lines[-2:]


def _first_and_last(messages: list[str]) -> list[str]:
    """A compiler says the cause first, and an interpreter last."""
    distinct, half = list(dict.fromkeys(messages)), _MOST_LINES // 2
    return distinct if len(distinct) <= _MOST_LINES else distinct[:half] + distinct[-half:]
