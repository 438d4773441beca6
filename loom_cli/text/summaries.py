"""Reads what a test runner says of its run, for a command whose exit status a pipe has hidden.

Tests that pass may print anything, so a line counts only in the exact shape that a runner gives it.
The patterns of each table are matched from the start of a line of output. Their repeats are
possessive or bounded, so that time is linear. A hook calls this, so nothing slow is imported here.
"""

from __future__ import annotations

import re

_COLOUR = r"\x1b\[[\d;?]*+[a-zA-Z]"
# Who printed the line: `[test] ` from mise, `[INFO] ` from Maven, `web:test: ` from turbo,
# `packages/web test: ` from pnpm, or `web-1  | ` from Docker Compose.
_PREFIX = (
    r"(?m)^(?:\[[^\]\n]{1,80}+\](?! ERROR ) ?"
    r"|[a-z@.][\w@/.-]*+[: ](?:test|check|ci)[\w:-]{0,40}: ?|[\w.-]{1,80}-\d++ ++\| ?)"
)
_SOME = r"[1-9]\d*+"

_PYTEST_COUNTS = r"(?:=++ )?(?=\d++ [a-z ]{1,20}(?:, \d++ [a-z ]{1,20}){0,12} in [\d.]++ ?s)"
_PYTEST_PASSED = rf"{_PYTEST_COUNTS}{_SOME} passed"
_PYTEST_FAILED = rf"{_PYTEST_COUNTS}(?:\d++ [a-z ]++, ){{0,12}}{_SOME} (?:failed|error|subtests failed)"
_GO_PACKAGE = r"ok {2}[ \t]*+\S++[ \t]++(?:\(cached\)|[\d.]++s)"

# At least one test ran, and none failed.
_PASSED = (
    _PYTEST_PASSED,
    rf"Ran (?P<ran>{_SOME}) tests? in [\d.]++s\n++OK(?! \(skipped=(?P=ran)\))",  # unittest
    rf"{_GO_PACKAGE}(?!.*\[no tests to run\])",
    rf"DONE {_SOME} tests(?:, \d++ skipped)? in ",  # gotestsum
    rf"test result: ok\. {_SOME} passed",  # cargo
    rf" *+Summary \[[ \d.]++s\] \d++ tests? run: {_SOME} passed",  # nextest
    rf"Tests: ++(?:\d++ (?:skipped|todo), )*+{_SOME} passed, \d++ total",  # jest
    rf" *+Tests  {_SOME} passed",  # vitest
    rf" ?{_SOME} pass\n(?: \d++ [a-z ]++\n){{0,4}}? 0 fail$",  # bun
    rf" *+{_SOME} passing \(\d++m?[smh]\)$",  # mocha
    rf"[#\u2139] pass {_SOME}\n. fail 0$",  # node
    rf"(?P<examples>{_SOME}) examples?, 0 failures(?!, (?P=examples) pending)",  # rspec
    rf"\d++ runs, {_SOME} assertions, 0 failures, 0 errors",  # minitest
    rf"Tests run: (?P<run>{_SOME}), Failures: 0, Errors: 0, Skipped: (?!(?P=run)$)\d++$",  # Maven
    rf"Passed! ++- Failed: ++0, Passed: ++{_SOME}",  # dotnet, in its four layouts
    rf"Test Run Successful\.\nTotal tests: \d++\n ++Passed: {_SOME}",
    rf"Test summary: total: \d++[,;] failed: 0[,;] succeeded: {_SOME}",
    r"Test run summary: Passed!(?:.*+\n){1,40}? ++succeeded: [1-9]",
)
# Build tools end with their exit status in words, and with no count of tests.
_BUILT = (
    r"BUILD SUCCESS(?:FUL in |$)",  # Gradle, Maven
    r" *+congratulations :\)",  # tox
    rf" ?Tasks: ++(?P<tasks>{_SOME}) successful, (?P=tasks) total",  # turbo
)
_NOTHING_RAN = (
    r"(?:Tests are skipped|No tests to run)\.|Tests run: (\d++), Failures: 0, Errors: 0, Skipped: \1$",
    r"> Task \S*:test (?:NO-SOURCE|SKIPPED)",
    r"(?:=++ )?(?:no tests ran|\d++ (?:skipped|deselected))|Ran 0 tests|No tests found",
)
_GRADLE_TESTED = (r"> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$",)

# What is said of a whole run, or of a whole package.
_FAILED = (
    _PYTEST_FAILED,
    r"FAILED \((?:failures|errors|skipped|expected failures|unexpected successes)=\d",  # unittest
    r"FAIL[ \t]++\S++[ \t]++(?:[\d.]++s$|\[\w++ failed\])",  # go
    # go's last word, which is all that `tail` shows of a package that failed early.
    rf"(?:\A|(?:{_GO_PACKAGE}|\? {{3}}|\t\S++\t++coverage: ).*+\n)FAIL$",
    r'\{"Time":"[^"\n]++","Action":"fail"',
    r"DONE \d++ tests(?:, \d++ skipped)?, \d++ (?:failure|error)",  # gotestsum
    r"test result: FAILED\. ",  # cargo
    r"error: (?:(?:doc)?test failed, to rerun|\d++ targets? failed:|could not compile `)",
    r"error: test run failed$",  # nextest
    rf" *+Summary \[[ \d.]++s\] [\d/]++ tests? run: .{{0,80}} {_SOME} (?:failed|timed out)",
    rf"(?:Tests|Test Suites): ++{_SOME} failed, ",  # jest
    rf" *+(?:(?:Tests|Test Files)  {_SOME} failed|Errors  {_SOME} errors?$)",  # vitest
    rf" ?{_SOME} (?:fail|errors?)\n(?: \d++ .*+\n){{0,4}}Ran \d++ tests? across",  # bun
    rf" {{0,2}}{_SOME} failing$",  # mocha
    rf"[#\u2139] (?:fail|cancelled) {_SOME}$|\u2716 failing tests:$",  # node
    rf"\d++ examples?, (?:{_SOME} failure|.{{0,60}} occurred outside of examples)|rspec \./\S++ # ",
    r"\d++ runs, \d++ assertions, (?!0 failures, 0 errors)\d++ failures",  # minitest
    r"Tests run: \d++, Failures: (?!0, Errors: 0)\d++, Errors: \d++, Skipped: \d++$",  # Maven
    r"\d++ tests? completed, \d++ failed",  # Gradle
    r"Failed! ++- Failed: |Test Run Failed\.|Test run summary: Failed!|Build FAILED\.",  # dotnet
    rf"Test summary: total: \d++[,;] failed: {_SOME}|Build failed with \d",
)
# Task runners that do not name the task: Maven, Gradle, npm, pnpm, yarn, turbo and tox.
_SOME_TASK_FAILED = (
    r"BUILD FAILURE$|Failed to execute goal |\[Help 1\] http",
    r"BUILD FAILED in |FAILURE: Build (?:failed|completed) with ",
    r"npm (?:ERR!|error) (?:Test failed|Lifecycle script|code ELIFECYCLE|command failed)",
    r"[ \u2009]?(?:ELIFECYCLE[ \u2009]|ERR_PNPM_RECURSIVE_(?:RUN_FIRST_)?FAIL)",
    r"error Command failed with exit code",
    r" ?ERROR  run failed: ",
    r" *+(?:evaluation failed :\(|\S++: FAIL code \d)",
)
# make, just, mise, bun and nox name the task, which after `make lint && make test` may not be the tests.
_TASK_FAILED = (
    r"g?make(?:\[\d++\])?: \*\*\* \[(?:[^\]\n]{1,300}: )?([^\]\s]++)\] Error \d++$",
    r"error: [Rr]ecipe `([^`\n]++)` failed",
    r"\[([^\]\n]++)\] ERROR (?:task failed$|\S++ exited with non-zero status)",
    r'error: script "([^"\n]++)" exited with code',
    r"nox > Session (\S++) failed",
)
_TEST_TASK = r"test|\b(?:spec|check|ci|verify)\b"
# From pytest-cov, coverage.py and SimpleCov, and then from jest, vitest, c8 and node.
_TOO_LITTLE_COVERAGE = (
    r"FAIL Required test coverage|(?:ERROR: )?Coverage failure: total of|SimpleCov failed with exit",
    r"(?:Jest|ERROR|[#\u2139] Error): .{0,200}(?:coverage threshold for|does not meet .{0,200}threshold)",
)
# What is said of one test. `head` or `grep` may leave no more, but the test may pass on a retry.
_ONE_FAILED = (
    r"(?:FAILED|ERROR) [^\s:]++::|[^\s:]++::\S++ (?:FAILED|ERROR)\b",  # pytest
    r"(?:FAIL|ERROR): test\w*+ \([\w.]++\)",  # unittest
    r" *+--- FAIL: \S++ \([\d.]++s\)",  # go
    r"test \S++ \.\.\. FAILED$| *+FAIL \[[ \d.]++s\]",  # cargo, nextest
    r" ?FAIL ++\S{1,300}\.[cm]?[jt]sx?(?: [>(\[]|$)|\(fail\) ",  # jest and vitest, bun
    r"> Task \S++ FAILED$",  # Gradle
)
_INTERRUPTED = (
    r"!++ (?:KeyboardInterrupt|_pytest\.outcomes\.Exit)|KeyboardInterrupt$|\^C|signal: interrupt$",
    r"\(to show a full traceback on KeyboardInterrupt",
    r"g?make(?:\[\d++\])?: \*\*\* \[.{1,300}\] (?:Interrupt|Terminated|Killed|Error 1(?:24|30|37|43)$)",
    r" *+Cancell?ing due to (?:interrupt|signal)|RSpec is shutting down|Test Run (?:Aborted|Canceled)",
)
# bun prints this table, and does not say when the coverage in it has failed the run.
_SILENT_THRESHOLD = (r"File ++\| % Funcs \| % Lines \|",)
# After the last summary, these show a later step that went wrong or never ended. A word in a path, in a
# table or in a count of none is no such sign.
_TROUBLE = (
    r"(?im)^(?:=== RUN|running [1-9]\d*+ test|=++ test session starts|Running \S++$)"
    r"|(?<![\w/.-])(?<!\b0 )(?<!\bno )"
    r"(?:\w{0,40}error|errors|fail|failed|fatal|panic|killed|terminated|timed out|not found)"
    r"(?![\w/-]|\.\w|:? ++0\b| *+\|)"
)


def without_colours(output: str) -> str:
    """The output without a terminal's escape sequences."""
    return re.sub(_COLOUR, "", output) if "\x1b" in output else output


def has_passed(output: str, *, has_end: bool, is_alone: bool = True) -> bool | None:
    """Whether the tests passed, or None if the output does not tell.

    `has_end` says that the output reaches to the command's end, as it does through `tail` or `tee` and
    not through `head` or `grep`. Without it a failure can be seen, but a success cannot.
    `is_alone` says that no other command, such as a linter, can have printed a failure.
    """
    text = _plain(output)
    if _last(_INTERRUPTED, text):
        return None
    failed_tasks = ["".join(task.groups("")) for task in _all(_TASK_FAILED, text)]
    if any(re.search(_TEST_TASK, task) for task in failed_tasks) or _last(_TOO_LITTLE_COVERAGE, text):
        return False
    failure, success = _last(_FAILED, text), _last_success(text)
    if task_failure := _last(_SOME_TASK_FAILED, text):
        if not (is_alone or failure):
            return None
        failure = max(failure or task_failure, task_failure, key=re.Match.start)
    if failure:
        return None if success and _is_quoted(text, failure, success) else False
    one_failure = _last(_ONE_FAILED, text)
    if one_failure:
        return None if success and success.start() > one_failure.start() else False
    if not (success and has_end) or failed_tasks or _last(_SILENT_THRESHOLD, text):
        return None
    after_summary = text[success.end() :].partition("\n")[2]
    return None if re.search(_TROUBLE, after_summary) else True


def _plain(output: str) -> str:
    lines = without_colours(output).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return re.sub(_PREFIX, "", "\n".join(line.rstrip() for line in lines)).strip("\n")


def _all(patterns: tuple[str, ...], text: str) -> list[re.Match[str]]:
    return list(re.finditer(f"(?m)^(?:{'|'.join(patterns)})", text))


def _last(patterns: tuple[str, ...], text: str) -> re.Match[str] | None:
    matches = _all(patterns, text)
    return matches[-1] if matches else None


def _last_success(text: str) -> re.Match[str] | None:
    tested, built = _last(_PASSED, text), _last(_BUILT, text)
    if not built:
        return tested
    if tested:
        return max(tested, built, key=re.Match.start)
    return built if _last(_GRADLE_TESTED, text) or not _last(_NOTHING_RAN, text) else None


def _is_quoted(text: str, failure: re.Match[str], success: re.Match[str]) -> bool:
    """Whether a test may have printed the failure: pytest passes after it, and starts no run between."""
    between = text[failure.end() : success.start()]
    if not between or not re.match(_PYTEST_PASSED, text[success.start() :]):
        return False
    return "test session starts" not in between and "[100%]" not in between
