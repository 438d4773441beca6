"""Live values for the shells' completion scripts."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from loom_cli.cli.params import argument
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session
from loom_cli.errors import LoomError
from loom_cli.hosts import NAMES
from loom_cli.learning.records import MARK_KINDS
from loom_cli.notebook import Notebook
from loom_cli.notes.labels import USUAL_KINDS
from loom_cli.runs.verdicts import VERDICTS
from loom_cli.search.request import MODES

_FIXED: dict[str, Iterable[str]] = {"mode": MODES, "host": NAMES, "mark": MARK_KINDS, "verdict": VERDICTS}


def complete(
    session: Session,
    sort: Annotated[
        str,
        argument(
            "SORT", "note, question, tag, kind, namespace, author, key, path, mode, mark, verdict or host."
        ),
    ],
    words: Annotated[list[str] | None, argument("WORD", "The command line so far, after --.")] = None,
) -> None:
    """Print the values that can be completed, one to a line. The completion scripts call this.

    Examples:
      loom complete tag -- loom --root notebook list --tag
    """
    # An option may be written as "--root DIR" or "--root=DIR".
    parts = [
        part for word in words or () for part in (word.split("=", 1) if word.startswith("--") else [word])
    ]
    typed = {name[2:]: value.strip("\"'") for name, value in itertools.pairwise(parts) if name[:2] == "--"}
    root, user = (typed.get(name) or session.setting(name) for name in ("root", "user"))
    # A message here would land in the middle of the line being typed.
    with suppress(LoomError):
        notebook = Notebook.open(root and os.path.expanduser(root), user=user, embedder="none")
        values = _values(notebook, sort, session.scope(typed.get("scope")))
        plain.rows(zip(sorted({value for value in values if value and value.isprintable()})))


def _values(notebook: Notebook, sort: str, scope: str | None) -> Iterable[str | None]:
    if sort in _FIXED:
        return _FIXED[sort]
    if sort == "key":
        return [entry.key for entry in notebook.memory(scope).list()]
    if sort == "path":
        return [entry.path for entry in notebook.files.glob("**/*")]
    notes = notebook.list(include_archived=True)
    if sort == "tag":
        return [tag for note in notes for tag in note.tags]
    if sort == "kind":
        return [*USUAL_KINDS, *(note.kind for note in notes)]
    if sort in ("namespace", "author"):
        return [getattr(note, sort) for note in notes]
    return [note.slug for note in notes if sort != "question" or note.answered is not None]
