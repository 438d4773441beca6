"""Tells other tools which files loom generates, so that reviews fold them and prettier leaves them alone."""

from __future__ import annotations

import os
from contextlib import suppress

from loom_cli.errors import LoomError
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.discovery import DEFAULT_FOLDER
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.work_tree import work_tree_of

ATTRIBUTES_PATH = ".gitattributes"
# The first pattern covers the folders of records, and not the settings beside them.
_ATTRIBUTES = [
    f"**/{pattern}/** linguist-generated gitlab-generated"
    for pattern in (f"{dot_loom.FOLDER}/*", paths.HISTORY)
]

PRETTIER_PATH = paths.split(dot_loom.PRETTIER)[1]
# prettier reads `.prettierignore` only where it runs, but takes the settings that are nearest to a file.
# Its JSON parser does not heed `requirePragma`, so those files are given another.
PRETTIER_SETTINGS = b"""# Written by loom. It keeps prettier from changing the files in this folder.
requirePragma: true
overrides:
  - files: ["*.json", "*.jsonl"]
    options:
      parser: markdown
"""


def mark_generated(notebook: Backend, is_new_folder: bool = False) -> None:
    """Add the attributes, and in a git work tree prettier's settings, where they are missing."""
    file = TextFile(notebook.read_optional(ATTRIBUTES_PATH) or b"")
    present = [line.split() for line in file.lines()]
    missing = "".join(f"{line}\n" for line in _ATTRIBUTES if line.split() not in present)
    if missing:
        # They go first, so that any line of the user's overrides them.
        notebook.write({ATTRIBUTES_PATH: file.encode(file.with_own_newlines(missing) + file.raw)})
    # This is done once, so that a user who wants notes formatted can delete the outer file.
    if notebook.root and work_tree_of(notebook.root) and not notebook.kind(dot_loom.PRETTIER):
        is_own = is_new_folder or os.path.basename(notebook.root) == DEFAULT_FOLDER
        # In a project's folder, the outer file would hide the project's own settings.
        is_project = any(
            name in (".git", "package.json") or "prettier" in name for name in notebook.entries("")
        )
        outer = [PRETTIER_PATH] if is_own and not is_project else []
        notebook.write(dict.fromkeys([*outer, dot_loom.PRETTIER], PRETTIER_SETTINGS))


def after_generating(partition: Backend) -> None:
    """Call this once a record or revision is saved. The notebook may be from before the marks were added."""
    if isinstance(partition, DiskBackend) and work_tree_of(partition.root):
        notebook = DiskBackend(partition.notebook_root)
        # No lock is taken, since a user's partition holds only its own. Parallel calls write the same bytes.
        with suppress(LoomError):
            if notebook.kind(dot_loom.CONFIG):
                mark_generated(notebook)
