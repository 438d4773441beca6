"""Finds secrets in notes, revisions, records, memories and file names, for `doctor`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from loom_cli import limits
from loom_cli.errors import LoomError
from loom_cli.hints import Command, hint
from loom_cli.learning.records import AnyRecord, Mark, Record
from loom_cli.notes.store import NoteStore
from loom_cli.results import Problem
from loom_cli.secrets.guard import Guard, located
from loom_cli.secrets.rules import find_secrets, masked
from loom_cli.workspace import paths
from loom_cli.workspace.text import TextFile, is_binary

IN_A_NOTE = hint(" Take it out with {}.", Command("redact"))
IN_A_REVISION = hint(" Run {} on its note.", Command("redact"))
IN_A_RECORD = hint(" Run {} with no note.", Command("redact"))
IN_A_MEMORY = hint(
    " Save the entry without it, or use {} and {}.", Command("memory delete"), Command("trash empty")
)

_MOST_IN_A_FILE = 20


def secrets_in(guard: Guard, path: str, text: str, advice: str) -> list[Problem]:
    """A problem for each secret in a text: an error if the notebook refuses secrets, or else a warning."""
    if not guard.is_on:
        return []
    return [
        Problem(
            path,
            line,
            "error" if guard.refuses else "warning",
            f"it holds {kind}." + advice + " Replace the key.",
        )
        for kind, line in islice(located(text), _MOST_IN_A_FILE)
    ]


def in_records(guard: Guard, path: str, records: list[AnyRecord]) -> list[Problem]:
    typed: list[str | None] = []
    for record in records:
        if isinstance(record, Record):
            typed += [*record.missed, *(query for note in record.notes for query in note.queries)]
        elif isinstance(record, Mark):
            typed += [record.why, record.query]
    found = secrets_in(guard, path, " ".join(filter(None, typed)), IN_A_RECORD)
    return [Problem(path, None, one.severity, one.message) for one in found[:1]]


def in_names(guard: Guard, folder: str, names: Collection[str]) -> Iterator[Problem]:
    advice = hint(" Run {} on a note, and rename any other file.", Command("redact"))
    # One search of all the names together clears nearly every folder.
    if not guard.is_on or not find_secrets(" ".join(names)):
        return
    for name in sorted(names):
        for one in secrets_in(guard, masked(paths.join(folder, name)), name, advice):
            yield Problem(one.path, None, one.severity, "its name" + one.message.removeprefix("it"))


def in_other_files(store: NoteStore, folder: str, names: Iterable[str]) -> Iterator[Problem]:
    """Check the small text files beside the notes. `sync` checks every file that it commits."""
    if not store.guard.is_on:
        return
    for name in names:
        if name.startswith("."):
            continue
        path = paths.join(folder, name)
        try:
            data = b"" if paths.is_memory_entry(path) else store.backend.read(path, limits.MIB)
        except LoomError:
            continue
        if not is_binary(data):
            yield from secrets_in(store.guard, path, TextFile(data).text, " Take it out.")
