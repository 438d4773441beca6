import re
import shlex

import pytest

from loom_cli.hosts.suggestions import suggested_check

PACKAGE = '{"scripts": {"test": "vitest run"}}'


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({}, None),
        ({"Makefile": "lint test: venv\n\tpytest\n", "go.mod": ""}, "make test"),
        ({"Makefile": "check:\n\t./run\n"}, "make check"),
        ({"Makefile": ".PHONY: test\ntest := 1\ntest-all:\n# test:\n", "go.mod": ""}, "go test ./..."),
        ({"justfile": "build:\n  x\ntest *args: build\n  y\n", "Cargo.toml": ""}, "just test"),
        ({"justfile": "test := 'x'\n", "Cargo.toml": ""}, "cargo test"),
        ({"mise.toml": "[tasks.test]\nrun = 'x'\n", "Makefile": "test:\n"}, "mise run test"),
        ({"mise-tasks/test": ""}, "mise run test"),
        ({"mise.toml": "tasks = [", "package.json": PACKAGE}, "npm test"),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": PACKAGE, "bun.lockb": ""}, "bun run test"),
        ({"package.json": PACKAGE.replace("{", '{"packageManager": "yarn@4.1.0", ', 1)}, "yarn test"),
        ({"package.json": PACKAGE.replace("{", '{"packageManager": "rm -r x@1", ', 1)}, "npm test"),
        ({"package.json": PACKAGE.replace("vitest run", "echo 'Error: no test specified'")}, None),
        ({"package.json": '{"scripts": []}', "Makefile/folder": ""}, None),
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, "pytest"),
        ({"pyproject.toml": "[project]\n"}, None),
        ({"tests/test_a.py": ""}, "pytest"),
        ({"tests/test_a.py": "", "manage.py": ""}, "python manage.py test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew test"),
        ({"pom.xml": ""}, "mvn test"),
        ({"App.csproj": ""}, "dotnet test"),
        ({".rspec": ""}, "bundle exec rspec"),
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_the_files_point_to_a_check(tmp_path, files, check, newline, encoding):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text, encoding=encoding, newline=newline)
    assert suggested_check(str(tmp_path)) == check


def test_the_suggestion_is_ready_to_run_and_is_not_set_unasked(loom, disk, tmp_path):
    (tmp_path / "go.mod").touch()
    printed = loom("connect", "claude", cwd=tmp_path).stderr.decode()
    assert (disk.connect("claude").checks, disk.connect("claude").suggested_check) == ([], "go test ./...")
    (command,) = re.findall("Run `(loom .*)`", printed)
    loom(*shlex.split(command)[1:], cwd=tmp_path)
    other = disk.connect("codex")
    assert (other.checks, other.suggested_check) == (["go test ./..."], None)
    assert not any("--check" in step for step in other.next_steps)
