"""`outputs/` holds the ends of what the real runners printed, each under its command. `\\e` is an escape.

The passing tests there log lines such as `FAIL: could not connect`. The lines of dotnet and gotestsum
below were not captured: they follow the layouts that those programs are known to print.
"""

from pathlib import Path

import pytest

from loom_cli.text.summaries import has_passed

GO_OK = "ok  \texample.com/app/a\t0.002s\n"
PYTEST_OK = "..    [100%]\n2 passed in 0.02s\n"
DOTNET = (
    "{}!  - Failed:     {}, Passed:     3, Skipped:     0, Total:     4, Duration: 3 ms - A.dll (net8.0)\n"
)


def outputs(name):
    text = (Path(__file__).parent / "outputs" / f"{name}.txt").read_text(encoding="utf-8")
    samples = (sample.partition("\n") for sample in text.replace("\\e", "\x1b").split("#### ")[1:])
    return [pytest.param(output, id=command) for command, _, output in samples]


def as_hosts_give_it(output):
    prefixed = (
        "".join(prefix + line for line in output.splitlines(keepends=True))
        for prefix in ("[test] ", "@app/web:test: ", "packages/web test: ", "web-1  | ")
    )
    has_prefixes = output.lstrip().startswith(("[", "a:", "b:", "packages/")) or "\n[" in output
    return [output, output.strip(), output.replace("\n", "\r\n"), *(() if has_prefixes else prefixed)]


@pytest.mark.parametrize("output", outputs("passed"))
def test_a_passing_run(output):
    assert {has_passed(text, has_end=True) for text in as_hosts_give_it(output)} == {True}


@pytest.mark.parametrize("output", outputs("passed"))
def test_no_part_of_a_passing_run_is_a_failure_and_its_head_is_no_success(output):
    lines = output.splitlines(keepends=True)
    for cut in range(len(lines) + 1):
        assert has_passed("".join(lines[:cut]), has_end=False) is None
        assert has_passed("".join(lines[cut:]), has_end=True) is not False


@pytest.mark.parametrize("output", outputs("failed"))
@pytest.mark.parametrize("has_end", [True, False])
def test_a_failing_run(output, has_end):
    assert {has_passed(text, has_end=has_end) for text in as_hosts_give_it(output)} == {False}


@pytest.mark.parametrize("output", outputs("unknown"))
def test_a_run_that_does_not_tell(output):
    assert {has_passed(text, has_end=True) for text in as_hosts_give_it(output)} == {None}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("", None),
        ("FAIL\n", False),
        (GO_OK + "FAIL\n[test] $ go test ./...\n", False),
        (GO_OK + "=== RUN   TestSlow\n", None),
        ("--- FAIL: TestA (0.00s)\n", False),
        ("ok 1 - adds\nOK\nPASS\n12 passed the review in time\n", None),
        # The failure of another task says nothing of the tests, and leaves their success in doubt.
        ("[lint] ERROR task failed\n", None),
        ("make: *** [Makefile:3: typecheck] Error 1\n" + GO_OK, None),
        ("make[1]: *** [test] Error 1\n", False),
        (GO_OK + "make: *** [Makefile:3: test] Interrupt\n", None),
        # npm adds no word when a later step of its script fails.
        (PYTEST_OK + "src/a.ts(1,7): error TS2322: Type 'string' is not assignable\n", None),
        (PYTEST_OK + "\u2716 3 problems (2 errors, 1 warning)\n", None),
        (PYTEST_OK + "0 errors, 0 warnings\n errors.ts | 100 |\n", True),
        (GO_OK + "?   \texample.com/app/errors\t[no test files]\n", True),
        # Two runs, and then a run whose test prints another's summary.
        ("F    [100%]\n1 failed in 0.02s\n" + PYTEST_OK, False),
        ("1 failed in 0.02s\n.\n2 passed in 0.02s\n", None),
        ("1 passed, 1 error in 61.20s (0:01:01)\n", False),
        ("1 passed, 2 xfailed, 1 xpassed, 3 warnings, 1 rerun in 61.20s (0:01:01)\n", True),
        ("2 xfailed in 0.02s\n", None),
        (DOTNET.format("Passed", 0), True),
        (DOTNET.format("Failed", 1) + DOTNET.format("Passed", 0), False),
        ("Test Run Successful.\nTotal tests: 3\n     Passed: 3\n Total time: 0.5 Seconds\n", True),
        ("Test summary: total: 3, failed: 0, succeeded: 3, skipped: 0\nBuild succeeded in 3.7s\n", True),
        ("Test summary: total: 1; failed: 1; succeeded: 0; skipped: 0\n", False),
        ("Test run summary: Passed!\n  total: 3\n  failed: 0\n  succeeded: 3\n  skipped: 0\n", True),
        ("DONE 12 tests, 1 skipped in 0.5s\n", True),
        ("DONE 12 tests, 1 failure in 0.5s\n", False),
    ],
)
def test_lines(output, expected):
    assert has_passed(output, has_end=True) is expected
