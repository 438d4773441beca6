"""Keeps conflict markers from being committed or pushed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import ConflictError, LoomError
from loom_cli.git.side import RepoPaths
from loom_cli.hints import Command, hint
from loom_cli.notes.conflicts import took_the_place_of_a_side
from loom_cli.notes.document import Document
from loom_cli.workspace import paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.text import TextFile


def check_no_markers(
    backend: Backend,
    repo_paths: RepoPaths,
    changed: Iterable[str],
    committed: Callable[[str], bytes] | None = None,
) -> None:
    """Raise ConflictError if one of these files of the repository holds a conflict now.

    `committed` returns a file's last committed content. With it, a real conflict inside a code block can be
    told from an example of one.
    """
    marked, fenced = [], []
    for path in changed:
        inside = path.removeprefix(repo_paths.prefix)
        if paths.in_history(inside):
            continue  # A revision may keep a past conflict.
        # A file that is deleted, is not a regular file or is too large counts as having no conflict.
        with suppress(LoomError):
            data = backend.read(inside, limits.NOTE_BYTES)
            if b"<" not in data:
                continue
            document = Document(path, data)
            conflict = document.conflict
            if not conflict:
                continue
            if not conflict.is_quoted:
                marked.append(path)
            elif committed and took_the_place_of_a_side(document.file.text, TextFile(committed(path)).text):
                fenced.append(path)
    if notes := [repo_paths.slug(path) for path in marked if repo_paths.is_note(path)]:
        raise unsettled(notes)
    marked += fenced
    if marked:
        raise ConflictError(
            f"Nothing was committed, since there are conflict markers in {', '.join(marked[:5])}. Settle the "
            "conflict, or commit the file with git if they are meant. Then sync again."
        )


def unsettled(slugs: list[str]) -> ConflictError:
    return ConflictError(
        f"Two sides changed the same part of {', '.join(slugs)}, so nothing was pushed. Both are in the file "
        "between conflict markers. Edit the file"
        + hint(", or take one side whole with {} and {}", Command("versions"), Command("restore"))
        + ", and sync again. An example of markers goes in a code fence."
    )
