import pytest

from loom_cli.conversations import shell

NOT_RUN = "not run"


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
        ("make test && echo fine || echo broken", 0, "", None),
        ("true || make test", 0, "", None),
        ("make test; git status", 0, "", None),
        ("make test; echo done", 0, "done\n", None),
        ("make test &", 0, "", None),
        ("make lint && make test", 1, "", None),
        ("make test && git push", 1, "", None),
        ("make test && echo fine", 2, "", False),
        ("make test && echo fine && git push", 1, "", None),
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
    steps = shell.steps_of(line)
    place = shell.find_check(steps, "make test")
    assert (shell.has_passed(steps, place, status, output) if place else NOT_RUN) == expected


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
        ("npm run test", "npm test", True),
        ("npm run lint", "npm test", False),
        ("npx vitest run", "vitest run", True),
    ],
)
def test_other_ways_to_run_the_check(line, check, is_run):
    assert bool(shell.find_check(shell.steps_of(line), check)) == is_run


def test_a_check_of_several_commands():
    check = "ruff check . && pytest -q"
    steps = shell.steps_of(f"cd app && {check}")
    assert shell.has_passed(steps, shell.find_check(steps, check), 1, "") is False
    assert shell.find_check(shell.steps_of("ruff check . ; pytest -q"), check) is None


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
