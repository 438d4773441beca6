"""Finds the notebook for a folder. The library, the command line, hooks and the MCP server all ask here.

Every hook loads this module, so it imports little.
"""

from __future__ import annotations

import os

from loom_cli.errors import NotFoundError
from loom_cli.workspace import dot_loom
from loom_cli.workspace.work_tree import lasting_work_trees, work_tree_of

DEFAULT_FOLDER = "notebook"


class NoNotebookError(NotFoundError):
    """No notebook was found, as against several, or a folder that is gone."""


def is_notebook(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, dot_loom.CONFIG))


def nearest_notebook(start: str, named: str | None = None) -> str | None:
    """Look in `start`, an absolute path, and then in each folder above it.

    A folder fits if it is a notebook or has one in `notebook`. With `named`, it fits only if it has
    one at that path. Hosts' settings name a notebook from the top of the project, while agents and
    their hooks run in any folder below.
    """
    folder = start
    while True:
        places = [os.path.join(folder, named)] if named else [folder, os.path.join(folder, DEFAULT_FOLDER)]
        for place in places:
            if is_notebook(place):
                return place
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent


def is_within(path: str, folder: str) -> bool:
    """Whether a real path is this folder, or lies below it."""
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def path_from(folder: str, path: str) -> str:
    """`path` relative to `folder`. No relative path leads to another Windows drive, so that stays whole."""
    try:
        return os.path.relpath(path, folder)
    except ValueError:
        return path


def home_of(root: str) -> str:
    """The real path of the notebook's copy in the main work tree, or its own if it has no such copy.

    Conversations are recorded there, because agents make and remove linked work trees as they go.
    """
    root = os.path.realpath(root)
    if top := work_tree_of(root):
        for tree in lasting_work_trees(top):
            copy = os.path.realpath(os.path.join(tree, os.path.relpath(root, top)))
            if is_notebook(copy):
                return copy
    return root


def project_of(root: str, start: str) -> str:
    """The nearest folder from `start` upward that is a git work tree, or has the notebook in `notebook`."""
    folder = start = os.path.realpath(start)
    home = os.path.realpath(os.path.expanduser("~"))
    holder = os.path.dirname(root) if os.path.basename(root) == DEFAULT_FOLDER else None
    # Stop below the home folder, because a host's settings there would apply to every project.
    while folder not in (home, os.path.dirname(folder)):
        is_work_tree = os.path.exists(os.path.join(folder, ".git")) and not (holder and folder == root)
        if is_work_tree or folder == holder:
            return folder
        folder = os.path.dirname(folder)
    return root if (start + os.sep).startswith(root + os.sep) else start


def find_root(start: str, named: str | None = None) -> str:
    """The nearest notebook, or else the one elsewhere in the git work tree. Raises NotFoundError."""
    from loom_cli.hints import Command, Option, hint

    try:
        folder = os.path.abspath(start)
    except OSError:
        raise NotFoundError(
            "The current folder no longer exists. Change to another"
            + hint(", or use {}", Option("root"))
            + "."
        ) from None
    root = nearest_notebook(folder, named)
    if root is None and not named:
        from loom_cli.workspace.repository_notebook import notebook_of_repository

        root = notebook_of_repository(folder)
    if root is None:
        missing = f"notebook '{named}'" if named else "notebook"
        raise NoNotebookError(
            f"There is no {missing} here or in a folder above."
            + hint(" Run {}, or name one with {}.", Command("init"), Option("root"))
        )
    return root
