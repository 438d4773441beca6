"""Facts about a git work tree that can be read without running git.

Every hook loads this module, so it imports little.
"""

from __future__ import annotations

import os
from collections.abc import Iterator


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


def index_file(work_tree: str) -> str:
    """The file in which git lists what it tracks."""
    return os.path.join(_git_folder(work_tree), "index")


def repository_of(work_tree: str) -> str:
    """The git folder that all work trees of one repository share."""
    folder = _git_folder(work_tree)
    return os.path.realpath(os.path.join(folder, _first_line(folder, "commondir")))


def lasting_work_trees(work_tree: str) -> Iterator[str]:
    """For a linked work tree: the main one, and then a bare repository's one for its default branch."""
    # A stranger's `.git` file could name any repository, so that must name this work tree in return.
    if _linked_from(_git_folder(work_tree)) != os.path.realpath(work_tree):
        return
    repository = repository_of(work_tree)
    if os.path.basename(repository) == ".git":
        yield os.path.dirname(repository)
    head, linked = _first_line(repository, "HEAD"), os.path.join(repository, "worktrees")
    for name in sorted(os.listdir(linked)) if os.path.isdir(linked) else ():
        folder = os.path.join(linked, name)
        if _first_line(folder, "HEAD") == head and (tree := _linked_from(folder)):
            yield tree


def _git_folder(work_tree: str) -> str:
    pointer = _first_line(work_tree, ".git")
    return os.path.join(work_tree, pointer.removeprefix("gitdir: ") or ".git")


def _linked_from(git_folder: str) -> str | None:
    """The linked work tree that has this git folder."""
    pointer = _first_line(git_folder, "gitdir")
    return os.path.realpath(os.path.join(git_folder, os.path.dirname(pointer))) if pointer else None


def _first_line(folder: str, name: str) -> str:
    path = os.path.join(folder, name)
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(4096).replace(b"\0", b"")).strip()
    except OSError:
        return ""
