"""Guesses a project's check from the files at its top, for `connect` to suggest.

Nothing is run, and a suggestion holds no text from those files, which may be a stranger's.
"""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import filter as matching
from typing import Any

from loom_cli import limits
from loom_cli.errors import LoomError
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import TextFile

_MISE_FILES = "mise.toml", ".mise.toml", ".config/mise.toml", "mise/config.toml", ".mise/config.toml"
_MISE_TASKS = "mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks"
_PYTHON_FILES = "pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock*": "bun"}
# A bare `bun test` would pass over the project's script.
_SCRIPT_COMMANDS = {"npm": "npm test", "pnpm": "pnpm test", "yarn": "yarn test", "bun": "bun run test"}
# The files that are enough by their names. A wrapper comes before the tool that it wraps.
_BY_NAME = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "build.gradle*": "gradle test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "*.sln": "dotnet test",
    "*.slnx": "dotnet test",
    "*.[cf]sproj": "dotnet test",
    ".rspec": "bundle exec rspec",
    "tox.ini": "tox",
}


class _Files:
    """A file that is missing or cannot be read is taken for an empty one."""

    def __init__(self, folder: str) -> None:
        self._backend = DiskBackend(folder)

    def has(self, pattern: str, folder: str = "") -> bool:
        with suppress(LoomError):
            return bool(matching(self._backend.entries(folder), pattern))
        return False

    def text(self, path: str) -> str:
        with suppress(LoomError):
            return TextFile(self._backend.read(self._backend.resolve(path), limits.MIB)).text
        return ""

    def holds(self, pattern: str, *paths: str) -> bool:
        return any(re.search(pattern, self.text(path), re.MULTILINE) for path in paths)

    def value(self, path: str, parse: Callable[[str], Any], *keys: str) -> object:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            found = parse(self.text(path))
            for key in keys:
                found = found[key]
            return found
        return None


def suggested_check(folder: str) -> str | None:
    """The likeliest command for running all of the project's tests."""
    return next(_checks(_Files(folder)), None)


def _checks(files: _Files) -> Iterator[str]:
    """Task runners come first: a project that has one wants its tests run through it."""
    has_mise_task = any(files.value(path, tomllib.loads, "tasks", "test") for path in _MISE_FILES)
    if has_mise_task or any(files.has("test", folder) for folder in _MISE_TASKS):
        yield "mise run test"
    if files.holds(r"^@?test(?: [^:\n]*+)?:(?!=)", "justfile", "Justfile", ".justfile"):
        yield "just test"
    makefile = files.text("GNUmakefile") or files.text("makefile") or files.text("Makefile")
    targets = " ".join(re.findall(r"(?m)^([\w. -]++):(?!:?=)", makefile)).split()
    yield from (f"make {target}" for target in ("test", "tests", "check") if target in targets)
    script = files.value("package.json", json.loads, "scripts", "test")
    # `npm init` writes a script that only complains.
    if isinstance(script, str) and script.strip() and "no test specified" not in script:
        yield _SCRIPT_COMMANDS[_package_manager(files)]
    if files.has("pytest.ini") or files.has("conftest.py") or files.holds(r"\bpytest\b", *_PYTHON_FILES):
        yield "pytest"
    yield from (check for name, check in _BY_NAME.items() if files.has(name))
    if files.has("manage.py"):
        yield "python manage.py test"
    if any(files.has("test_*.py", folder) for folder in ("", "tests", "test")):
        yield "pytest"


def _package_manager(files: _Files) -> str:
    declared = str(files.value("package.json", json.loads, "packageManager")).partition("@")[0]
    if declared in _SCRIPT_COMMANDS:
        return declared
    return next((name for lock_file, name in _LOCK_FILES.items() if files.has(lock_file)), "npm")
