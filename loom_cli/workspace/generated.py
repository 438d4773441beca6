"""Tells other tools which files loom generates, so that reviews fold them and prettier leaves them alone."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice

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

# prettier reads `.prettierignore` only where it runs, at the top of the repository. Below that, it takes the
# settings nearest to a file. Its JSON parser does not heed `requirePragma`, so JSON is given another.
_PRETTIER_IGNORE, _PRETTIER_OUTER = ".prettierignore", paths.split(dot_loom.PRETTIER)[1]
_PRETTIER_SETTINGS = b"""# Written by loom. It keeps prettier from changing the files in this folder.
requirePragma: true
overrides:
  - files: ["*.json", "*.jsonl"]
    options:
      parser: markdown
"""
PRETTIER_FILES = {
    dot_loom.PRETTIER: _PRETTIER_SETTINGS,
    _PRETTIER_OUTER: _PRETTIER_SETTINGS,
    _PRETTIER_IGNORE: b"# Written by loom. It keeps prettier from changing the notes.\n*.md\n_users/\n",
}
_SAMPLED_FILES = 200


def mark_generated(notebook: Backend) -> None:
    """Add the attributes, and in a git work tree prettier's settings, where they are missing."""
    file = TextFile(notebook.read_optional(ATTRIBUTES_PATH) or b"")
    present = [line.split() for line in file.lines()]
    missing = "".join(f"{line}\n" for line in _ATTRIBUTES if line.split() not in present)
    if missing:
        # They go first, so that any line of the user's overrides them.
        notebook.write({ATTRIBUTES_PATH: file.encode(file.with_own_newlines(missing) + file.raw)})
    # This is done once, so that a user who wants notes formatted can delete the outer file.
    if notebook.root and work_tree_of(notebook.root) and not notebook.kind(dot_loom.PRETTIER):
        files = [dot_loom.PRETTIER]
        names = notebook.entries("")
        is_top = ".git" in names
        is_named_so = os.path.basename(notebook.root) == DEFAULT_FOLDER and not is_top
        has_settings = any(name == "package.json" or "prettier" in name for name in names)
        if not has_settings and (is_named_so or _holds_only_looms_files(notebook)):
            files.insert(0, _PRETTIER_IGNORE if is_top else _PRETTIER_OUTER)
        notebook.write({path: PRETTIER_FILES[path] for path in files})


def _holds_only_looms_files(notebook: Backend) -> bool:
    """Otherwise the team may want what it wrote there by hand to be formatted."""

    def is_visible(path: str) -> bool:
        return not paths.split(path)[1].startswith(".") and path != paths.USERS

    files = (
        paths.join(folder, name)
        for folder, entries in notebook.walk("", is_visible, [])
        for name, kind in entries.items()
        if kind == "file" and is_visible(name)
    )
    return all(
        paths.is_memory_entry(path) or (path.endswith(".md") and _was_written_by_loom(notebook, path))
        for path in islice(files, _SAMPLED_FILES)
    )


def _was_written_by_loom(notebook: Backend, path: str) -> bool:
    with suppress(LoomError):
        return b"\nbody_digest:" in notebook.read(path)
    return False


def after_generating(partition: Backend) -> None:
    """Call this once a record or revision is saved. The notebook may be from before the marks were added."""
    if isinstance(partition, DiskBackend) and work_tree_of(partition.root):
        notebook = DiskBackend(partition.notebook_root)
        # No lock is taken, since a user's partition holds only its own. Parallel calls write the same bytes.
        with suppress(LoomError):
            if notebook.kind(dot_loom.CONFIG):
                mark_generated(notebook)
