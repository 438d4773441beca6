"""Looks for secrets in what a sync is about to publish."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import LoomError, SecretError
from loom_cli.hints import Command, hint
from loom_cli.secrets.guard import Guard, listed, located
from loom_cli.secrets.rules import find_secrets, masked
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.gitcmd import Git
from loom_cli.workspace.text import TextFile, is_binary

_REDACT = hint(" Take them out of notes with {} and of other files by hand", Command("redact"))


class Leaks:
    """The checks for secrets during one sync. Each file is reported at most once."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._reported: set[str] = set()

    def check_files(self, backend: Backend, changed: Iterable[str]) -> None:
        """Warn of secrets in files that are about to be committed, or raise SecretError."""
        if not self._guard.is_on:
            return
        places = []
        for path in changed:
            if path in self._reported:
                continue
            with suppress(LoomError):
                if place := _first_secret(backend, path):
                    self._reported.add(path)
                    places.append(place)
        if places and self._guard.refuses:
            raise SecretError(
                f"Nothing was committed or pushed, since there are secrets in {listed(places)}."
                + _REDACT
                + ", and sync again."
                + hint(" {} lists them all.", Command("doctor"))
            )
        for place in places:
            self._guard.warn(
                f"A secret is being shared in {place}. Replace the key."
                + hint(" Take it out of a note with {}.", Command("redact"))
            )

    def check_commits(self, git: Git, prefix: str, ours: str, published: Iterable[str]) -> None:
        """The same for unpushed commits, which can hold a secret that has since left its file."""
        if not self._guard.is_on:
            return
        options = "--patch", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"
        shape = "--no-show-signature", "--format=commit %h", "--no-prefix", f"--relative={prefix}"
        unpushed = git.output(
            "-c", "core.quotePath=false", "log", *options, *shape, ours, "--not", *published, "--"
        )
        added: dict[tuple[str, str], list[str]] = {}
        commit = path = before = ""
        for line in unpushed.decode(errors="replace").split("\n"):
            if line.startswith("commit "):
                commit = line.removeprefix("commit ")
            elif line.startswith("+++ ") and before.startswith("--- "):
                path = line[4:].rstrip("\t")
            elif line.startswith("+") and path not in self._reported:
                added.setdefault((path, commit), []).append(line[1:])
            before = line
        places = []
        for (path, commit), lines in added.items():
            if found := find_secrets("\n".join(lines)):
                places.append(f"{masked(path)} in commit {commit} ({found[0].kind})")
        if places and self._guard.refuses:
            raise SecretError(
                f"Nothing was pushed, since commits that the remote lacks hold secrets: {listed(places)}. "
                "Undo those commits with `git reset --soft`, which keeps the files as they are."
                + _REDACT
                + " if they are still there, and sync again."
            )
        for place in places:
            self._guard.warn(f"A secret is being shared in {place}. Replace the key.")


def _first_secret(backend: Backend, path: str) -> str | None:
    """Describe the first secret in a file's name or text, without showing it."""
    data = backend.read(path, limits.FILE_BYTES)
    in_name = find_secrets(path)
    if in_name and backend.kind(path):
        return f"the name of {masked(path)} ({in_name[0].kind})"
    if not is_binary(data):
        for kind, line in located(TextFile(data).text):
            return f"{masked(path)}:{line} ({kind})"
    return None
