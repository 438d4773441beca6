"""Facts about a git work tree that can be read without running git."""

from __future__ import annotations

import os
from contextlib import suppress


def work_tree_of(folder: str) -> str | None:
    """The nearest folder at or above this one that has a `.git`."""
    while not os.path.exists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder


def index_time(top: str) -> float | None:
    """When git last added or checked out a file. None for a linked work tree, whose index is elsewhere."""
    try:
        return os.stat(os.path.join(top, ".git", "index")).st_mtime
    except OSError:
        return None


def repository_of(work_tree: str) -> str:
    """The git folder that all work trees of one repository share."""
    folder = os.path.join(work_tree, ".git")
    if own := _pointer(folder):
        folder = os.path.join(work_tree, own.removeprefix("gitdir: "))
    return os.path.realpath(os.path.join(folder, _pointer(os.path.join(folder, "commondir"))))


def _pointer(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return os.fsdecode(file.readline(4096).replace(b"\0", b"")).strip()
    return ""
