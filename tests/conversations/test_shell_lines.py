from pathlib import Path

import pytest

from loom_cli.conversations import shell
from loom_cli.conversations.check_line import Ending, check_runs

NOT_RUN = "not run"
PASSED = "....\n4 passed in 0.12s\n"
FAILED = "...F\n1 failed, 3 passed in 0.12s\n"


def result_of(line, check, status=0, output=""):
    run = next(check_runs(shell.steps_of(line), check), None)
    return run.has_passed(Ending(status, output)) if run and not run.arguments else NOT_RUN


@pytest.mark.parametrize(
    ("line", "status", "output", "expected"),
    [
        ("make test", 0, "", True),
        ("make  test 2>&1", 2, "", False),
        ("cd 'my app' && CI=1 timeout 60 make test -j4 V=1 > log 2>&1", 1, "", False),
        ("(cd app && make test)", 0, "", True),
        ('bash -lc "make test"', 1, "", False),
        ("touch a\nmake \\\n test # again", 0, "", True),
        ("make lint && make test && git commit -m x", 0, "", True),
        ("set -o pipefail; make test | tail", 1, "", False),
        ('make test; echo "exit: $?"', 0, "exit: 0\nmore\nexit: 2\n", False),
        ('make test; echo "exit: $?"', None, "okexit: 0\n", True),
        ("make test | tail; echo ${PIPESTATUS[0]}", 0, "3 failed\n1\n", False),
        ("make test", None, "", None),
        ("make test", 130, "", None),
        ("make test | tail -5", 0, "", None),
        ("make test | tail; echo $?", 0, "0\n", None),
        ("make test || true", 0, "", None),
        ("test -d tests || exit 0; make test", 0, "", None),
        ("if ! test -d tests; then exit; fi; make test", 0, "", None),
        ("cd . || exit 1; make test", 0, "", True),
        ("make test && echo fine || echo broken", 0, "", None),
        ("true || make test", 0, "", None),
        ("make test; git status", 0, "", None),
        ("make test; echo done", 0, "done\n", None),
        ("make test &", 0, "", None),
        ("make lint && make test", 1, "", None),
        ("make test && git push", 1, "", None),
        ("make test && echo fine", 2, "", False),
        ("make test && echo fine && git push", 1, "", None),
        ("make test && make lint | tail -5", 0, "", True),
        ("make test", 2, "make: *** No rule to make target 'test'.  Stop.", None),
        ("make test", 2, "make: *** No rule to make target 'a.o', needed by 'test'.  Stop.", False),
        ("set -o pipefail; make test | grep FAILED", 1, "", None),
        ("set -o pipefail; make test | head -1", 141, "....", None),
        ("make test", None, PASSED, True),
        ("make test", None, FAILED, False),
        ("make test 2>&1 | tail -30", 0, PASSED, True),
        ("make test 2>&1 | tail -30", 0, FAILED, False),
        ("make test |& tee log | tail", 0, PASSED, True),
        ("make test | tail; echo $?", 0, FAILED + "0\n", False),
        ("make test || true", 0, FAILED, False),
        ("make test; git status | head", 0, PASSED, True),
        ("make test > log 2>&1; tail -3 log", 0, PASSED, True),
        ("make test > log 2>&1; grep passed log", 0, PASSED, None),
        ("make test | grep passed", 0, PASSED, None),
        ("make test | grep failed", 0, FAILED, False),
        ("make test | head -2", 0, PASSED, None),
        ("make test | head -50", 0, PASSED, True),
        ("make fmt && make test | tail", 0, PASSED, True),
        ("make lint && make test", 2, FAILED, False),
        ("make lint && make test", 2, PASSED, None),
        ("make lint && make test | tail", 2, "make: *** [Makefile:2: lint] Error 1", None),
        ("npm run lint && make test | tail", 1, "npm error Lifecycle script `lint` failed", None),
        ("npm run lint && make test | tail", 0, "npm error Lifecycle script `x` failed", False),
        ("make test && git push", 1, PASSED, True),
        ("make test | tail; pytest tests/test_one.py", 0, PASSED, None),
        ("set +o pipefail; make test | tail", 0, FAILED, False),
        ("make test 2>/dev/null | tail", 0, PASSED, None),
        ("make test >out 2>errors; tail out", 0, PASSED, None),
        ("timeout -k 5 60 make -sk test", 0, "", True),
        ("make -i test", 0, "", NOT_RUN),
        ("make --directory=../other test", 0, "", NOT_RUN),
        ('T="-k ok" make test', 0, "", NOT_RUN),
        ("make -j 4 test", 0, "", True),
        ("make test TEST=one", 0, "", NOT_RUN),
        ("make test-unit", 0, "", NOT_RUN),
        ("make test clean", 0, "", NOT_RUN),
        ("make -j4 V=1 test", 0, "", True),
        ("make -C other test", 0, "", NOT_RUN),
        ("make -n test", 0, "", NOT_RUN),
        ("make test --dry-run", 0, "", NOT_RUN),
        ("echo make test", 0, "", NOT_RUN),
        ("grep 'x; make test' Makefile", 0, "", NOT_RUN),
        ("cat > run.sh <<'EOF'\nmake test\nEOF", 0, "", NOT_RUN),
        ('git commit -m "Fix\n\nmake test"', 0, "", NOT_RUN),
    ],
)
def test_what_a_line_says_of_the_check(line, status, output, expected):
    assert result_of(line, "make test", status, output) == expected


@pytest.mark.parametrize(
    ("line", "check", "is_run"),
    [
        ("uv run pytest -x", "pytest", True),
        (".venv/bin/python -m pytest", "pytest", True),
        (".venv/bin/pytest", "uv run pytest", True),
        ("ci/test.sh", "./ci/test.sh", True),
        ("docs/test.sh", "./ci/test.sh", False),
        ("pytest tests/test_one.py", "pytest", False),
        ("pytest --lf", "pytest", False),
        ("python3.12 -m pytest -n auto --maxfail 1", "pytest", True),
        ("pytest -k 404", "pytest", False),
        ("pytest -kpool", "pytest", False),
        ("pytest --deselect=tests/a.py", "pytest", False),
        ("go test ./... -run=TestPool", "go test ./...", False),
        ("go test ./... -count=1", "go test ./...", True),
        ("pytest -v --tb short tests", "pytest -q tests/", True),
        ("pytest -m slow", "pytest", False),
        ("cargo test -p core", "cargo test", False),
        ("uv run --frozen --extra dev python -X dev -m pytest -p no:cacheprovider -rfE -xvs", "pytest", True),
        ("uv run --directory ../other pytest", "pytest", False),
        ("python tools/build.py -m pytest", "pytest", False),
        ("pytest -V", "pytest", False),
        ("pytest -xk pool", "pytest", False),
        ('pytest -m"not slow"', "pytest", False),
        ("pytest --ignore-glob=*_slow.py", "pytest", False),
        ('PYTEST_ADDOPTS="-k ok" pytest', "pytest", False),
        ("go test -race -failfast -tags integration ./...", "go test ./...", True),
        ("go test -list=. ./...", "go test ./...", False),
        ("mvn -q -B test", "mvn test", True),
        ("mvn test -DskipTests", "mvn test", False),
        ("cargo test --workspace --no-fail-fast -- --nocapture", "cargo test", True),
        ("cargo test --doc", "cargo test", False),
        ("npm test --workspace=api", "npm test", False),
        ("npm test -- --shard=1/4", "npm test", False),
        ("npm test -- --ci --watchAll=false", "npm test", True),
        ("npm run test", "npm test", True),
        ("npm run lint", "npm test", False),
        ("npx vitest run", "vitest run", True),
    ],
)
def test_other_ways_to_run_the_check(line, check, is_run):
    assert (result_of(line, check) != NOT_RUN) == is_run


def test_a_check_of_several_commands():
    check = "ruff check . && pytest -q"
    assert result_of(f"cd app && {check}", check, 1) is False
    assert result_of("ruff check . ; pytest -q", check) == NOT_RUN
    assert result_of(f"{check} | tail", check, 0, PASSED) is True
    assert result_of("pytest && mypy | tail", "pytest && mypy", 0, PASSED) is None


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("cd a && cd ../b; ls", "b"),
        ("(cd a && pwd); ls", "."),
        ("(cd a; (cd b; pwd); ls)", "a"),
        ("HERE=$(cd a && pwd); ls", "."),
        ('cd "$NOT_SET" && ls', None),
        ("cd - && ls", None),
    ],
)
def test_the_folder_of_a_command(tmp_path, line, folder):
    assert shell.steps_of(line)[-1].folder_from(str(tmp_path)) == (folder and str(tmp_path / folder))


@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("git log --grep merge; git branch commit; echo git commit", []),
        ("git -c a.b=c commit -m x", ["."]),
        ("git -C a merge topic; cd b && git cherry-pick x", ["a", "b"]),
    ],
)
def test_where_a_line_may_commit(tmp_path, line, folders):
    found = shell.committing_folders(shell.steps_of(line), str(tmp_path))
    assert found == [str(tmp_path / folder) for folder in folders]


def test_the_files_that_a_line_reads(tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("src/a b.py", "c.py"):
        (tmp_path / name).touch()
    steps = shell.steps_of("wc c.py; cd src && sed -n 1,9p 'a b.py' | head -3 > ../c.py")
    assert list(shell.files_read(steps, str(tmp_path))) == [str(tmp_path / "src/a b.py")]


def test_a_wildcard_counts_when_it_stands_for_one_file(tmp_path):
    for name in ("pool-k3f9x2.md", "plan-a1b2c3.md"):
        (tmp_path / name).touch()
    steps = shell.steps_of("cat pool*.md; cat *.md; cat none* gone/*")
    assert list(shell.files_read(steps, str(tmp_path))) == [str(tmp_path / "pool-k3f9x2.md")]


@pytest.mark.parametrize(
    "line", ["cat ~/a\\ b.md", 'cat "$PWD/a b.md"', "head -20 < 'a b.md'", 'cat "$HOME"/a*']
)
def test_other_ways_to_name_a_file(tmp_path, monkeypatch, line):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "a b.md").touch()
    assert list(map(Path, shell.files_read(shell.steps_of(line), str(tmp_path)))) == [tmp_path / "a b.md"]
