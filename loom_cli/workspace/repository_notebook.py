"""Finds a notebook that is in the git work tree but not above the current folder, such as `docs/notes`.

git is asked once for each clone, and the answer is cached in git's own folder. So no tracked file has
to point to the notebook, and a fresh clone needs no setup.
"""

from __future__ import annotations

import os
from contextlib import suppress

from loom_cli.errors import GitError, NotFoundError
from loom_cli.hints import Option, hint
from loom_cli.workspace import dot_loom, durable
from loom_cli.workspace.work_tree import repository_of, work_tree_of

#: In git's folder. It holds the notebook's path from the top of the work tree.
_CACHE_FILE = "loom-notebook"
_LONGEST_PATH = 4096
_SAFE_OPEN = durable.NO_FOLLOW | durable.NO_WAIT | durable.BINARY
# A notebook below one of these folders is a sample or another project's, and must not be written to unasked.
_FOREIGN_FOLDERS = {
    "test",
    "tests",
    "testdata",
    "fixtures",
    "examples",
    "vendor",
    "third_party",
    "node_modules",
}


def notebook_of_repository(folder: str, *, may_ask_git: bool = True) -> str | None:
    """The notebook of the work tree around `folder`. Raises NotFoundError if there are several."""
    top = project_around(folder)
    if top is None:
        return None
    if (cached := _cached(top)) or not may_ask_git:
        return cached
    places = _ask_git(top, "--cached") or _ask_git(top, "--others", "--exclude-standard")
    if len(places) > 1:
        raise NotFoundError(
            f"This repository has several notebooks, such as '{places[0]}' and '{places[1]}'."
            + hint(" Name one with {}.", Option("root"))
        )
    if not places:
        return None
    _write_cache(top, places[0])
    return _notebook_inside(top, places[0])


def remember_notebook(root: str) -> None:
    """Make this the notebook that is found from the rest of its work tree, unless there is one already."""
    root = os.path.realpath(root)
    top = project_around(os.path.dirname(root))
    if top is None or _cached(top):
        return
    place = os.path.relpath(root, top).replace(os.sep, "/")
    if not _is_foreign(place):
        _write_cache(top, place)


def _is_foreign(place: str) -> bool:
    return not _FOREIGN_FOLDERS.isdisjoint(place.split("/")[:-1])


def project_around(folder: str) -> str | None:
    """The top of the work tree. A home folder that is kept in git is not a project."""
    top = work_tree_of(os.path.realpath(folder))
    return None if top == os.path.realpath(os.path.expanduser("~")) else top


def _notebook_inside(top: str, place: str) -> str | None:
    """The notebook at this path, if there is one. No `..` or symbolic link may lead out of the work tree."""
    root = os.path.realpath(os.path.join(top, place))
    is_inside = root.startswith(os.path.join(top, ""))
    return root if is_inside and os.path.isfile(os.path.join(root, dot_loom.CONFIG)) else None


def _ask_git(top: str, *options: str) -> list[str]:
    """The paths of the notebooks among the files that `git ls-files` lists with these options."""
    from loom_cli.workspace.gitcmd import Git

    try:
        files = Git(top).names("ls-files", "-z", *options, "--", f"*/{dot_loom.CONFIG}")
    except GitError:
        return []
    places = sorted({file.removesuffix(f"/{dot_loom.CONFIG}") for file in files})
    return [place for place in places if not _is_foreign(place) and _notebook_inside(top, place)]


def _cached(top: str) -> str | None:
    path = os.path.join(repository_of(top), _CACHE_FILE)
    try:
        with open(os.open(path, os.O_RDONLY | _SAFE_OPEN), "rb") as file:
            data = file.read(_LONGEST_PATH) or b""
        return _notebook_inside(top, os.fsdecode(data).removesuffix("\n"))
    except (OSError, ValueError):
        return None


def _write_cache(top: str, place: str) -> None:
    repository = repository_of(top)
    # A stranger's `.git` file could name any folder.
    if not os.path.isfile(os.path.join(repository, "HEAD")):
        return
    path, flags = os.path.join(repository, _CACHE_FILE), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _SAFE_OPEN
    with suppress(OSError), open(os.open(path, flags, 0o666), "wb") as file:
        file.write(os.fsencode(place) + b"\n")
