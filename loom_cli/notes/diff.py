"""The difference between two states of a note."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from itertools import chain

from loom_cli.errors import GitError
from loom_cli.notes.earlier import committed
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import NoteStore
from loom_cli.results import Result
from loom_cli.workspace.gitcmd import run_on_texts

_MANY_LINES = 1000


class Diff(Result):
    """A unified diff of title, tags, changed properties and body.

    `old` and `new` are versions, "git:COMMIT" or "current". `warnings` say why an edit by hand cannot
    be shown, or is shown together with other changes.
    """

    slug: str
    old: str
    new: str
    diff: str
    warnings: list[str] = field(default_factory=list)


def diff_note(store: NoteStore, note: NoteFile, old: int | str | None, new: int | str | None) -> Diff:
    """Compare two versions. By default: the note before its last change, and the present note."""
    warnings: list[str] = []
    if old is not None:
        before = store.history.pick(note, old)
    elif new is not None:
        old, before = next(_revisions(store, note), ("current", note))
    else:
        old, before = _before_last_change(store, note, warnings)
    after = note if new is None else store.history.pick(note, new)
    labels = str(old), "current" if new is None else str(new)
    with_labels = _labels(before) != _labels(after)
    sides = before.properties, after.properties
    keys = [key for key in sides[0] | sides[1] if sides[0].get(key, ...) != sides[1].get(key, ...)]
    hunks = _hunks(_lines(before, with_labels, keys), _lines(after, with_labels, keys))
    head = f"--- {note.slug}@{labels[0]}\n+++ {note.slug}@{labels[1]}\n"
    return Diff(note.slug, *labels, hunks and head + hunks, warnings)


def diff_of_lines(slug: str, old: str, before: list[str], new: str, after: list[str]) -> Diff:
    """A diff of any two texts that concern the note `slug`. `old` and `new` are their labels."""
    hunks = _hunks(before, after)
    return Diff(slug, old, new, hunks and f"--- {old}\n+++ {new}\n{hunks}")


def _before_last_change(store: NoteStore, note: NoteFile, warnings: list[str]) -> tuple[str, NoteFile]:
    """The label and content of the note before its last change.

    An edit by hand saves no revision, so the text that loom last wrote is found by its digest.
    """
    is_edited = note.is_managed and note.is_hand_written
    if is_edited:
        for label, old in chain(_committed(store, note), _revisions(store, note)):
            if old.has_body(*note.written_digests):
                return label, old
    differing = (
        (label, old)
        for label, old in _committed(store, note)
        if (_labels(old), old.properties, _lines(old)) != (_labels(note), note.properties, _lines(note))
    )
    label, before = next(chain(_revisions(store, note), differing), ("current", note))
    if is_edited:
        shown = "The edit cannot be shown" if before is note else f"This shows all changes since {label}"
        warnings.append(
            f"'{note.slug}' was edited by hand, and no revision or commit has the text before that. {shown}. "
            "Commit notes to git to keep what is overwritten by hand."
        )
    elif before is note and not note.is_managed:
        warnings.append(
            f"No revision or commit has an earlier text of '{note.slug}', so edits by hand cannot be shown. "
            "Commit notes to git to keep what is overwritten by hand."
        )
    return label, before


def _revisions(store: NoteStore, note: NoteFile) -> Iterator[tuple[str, NoteFile]]:
    return ((str(revision.number), old) for revision, old in store.history.prior(note))


def _committed(store: NoteStore, note: NoteFile) -> Iterator[tuple[str, NoteFile]]:
    return ((f"git:{one.commit}", one.note) for one in committed(store.backend.root, note))


def _labels(note: NoteFile) -> tuple[object, list[str]]:
    return note.header.get("title"), note.tags


def _hunks(before: list[str], after: list[str]) -> str:
    # difflib can take quadratic time, so git compares long texts.
    if len(before) + len(after) > _MANY_LINES:
        with suppress(GitError):
            texts = ["".join(line + "\n" for line in lines) for lines in (before, after)]
            options = ["diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "-U3"]
            done = run_on_texts(options, texts)
            if done.returncode in (0, 1):
                return "".join(done.stdout.decode(errors="replace").partition("@@")[1:])
    return "".join(line + "\n" for line in list(difflib.unified_diff(before, after, lineterm=""))[2:])


def _lines(note: NoteFile, with_labels: bool = False, keys: Sequence[str] = ()) -> list[str]:
    labels = [f"title: {note.title}", f"tags: {', '.join(note.tags)}"] if with_labels else []
    values = note.properties
    labels += [f"{key}: {json.dumps(values[key], ensure_ascii=False)}" for key in keys if key in values]
    labels += [""] if with_labels or keys else []
    body = note.body.replace(note.file.newline, "\n").removesuffix("\n")
    return labels + (body.split("\n") if note.body else [])
