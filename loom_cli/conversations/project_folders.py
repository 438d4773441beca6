"""Tells which folders belong to a conversation's project, in any work tree of its repository."""

from __future__ import annotations

import os

from loom_cli.workspace.discovery import is_within, project_of
from loom_cli.workspace.work_tree import repository_of, work_tree_of

# The files that make a folder a package, one group for each way of building.
_MANIFESTS = (
    ("Makefile", "makefile", "GNUmakefile"),
    ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"),
    ("package.json",),
    ("go.mod",),
    ("Cargo.toml",),
    ("pom.xml",),
    ("build.gradle", "build.gradle.kts"),
    ("Gemfile",),
    ("mise.toml", ".mise.toml"),
    ("justfile", "Justfile"),
)


class ProjectFolders:
    """In a git `repository`, `path` starts at the top of a work tree. Without one it is absolute."""

    def __init__(self, repository: str | None, path: str) -> None:
        self.repository = repository
        self.path = path

    @classmethod
    def around(cls, root: str, start: str) -> ProjectFolders:
        """The project of a host that was started in `start`, with the notebook at `root`."""
        folder = project_of(root, start)
        top = work_tree_of(folder)
        # A home folder that is kept in git is not a project.
        if top is None or top == os.path.realpath(os.path.expanduser("~")):
            return cls(None, folder)
        return cls(repository_of(top), os.path.relpath(folder, top))

    def tree_of(self, path: str) -> str | None:
        """The top of the project's work tree that holds this real path, or of its folder without git."""
        if self.repository is None:
            return self.path if is_within(path, self.path) else None
        top = work_tree_of(path)
        return top if top and repository_of(top) == self.repository else None

    def copy_of(self, folder: str, beside: str) -> str | None:
        """A folder of the project, as the work tree that holds the path `beside` has it."""
        own, other = self.tree_of(folder), self.tree_of(beside)
        return os.path.normpath(os.path.join(other, os.path.relpath(folder, own))) if own and other else None

    def package_in(self, tree: str, package: str) -> str:
        return os.path.realpath(os.path.join(tree, self.path, package))

    def is_in_package(self, folder: str, package: str) -> bool:
        """Whether a real folder belongs to the package that is at `package` from the project's folder."""
        tree = self.tree_of(folder)
        if tree is None:
            return False
        top = self.package_in(tree, package)
        while folder != top:
            if not is_within(folder, top) or _is_one_package_of_several(folder, top):
                return False
            folder = os.path.dirname(folder)
        return True


def has_manifest(folder: str) -> bool:
    return any(_has_any(folder, group) for group in _MANIFESTS)


def _is_one_package_of_several(folder: str, top: str) -> bool:
    """A project's only package of its sort may lie in a folder below, such as `backend`."""
    if os.path.exists(os.path.join(folder, ".git")):
        return True
    names = [name for group in _MANIFESTS if _has_any(folder, group) for name in group]
    if not names:
        return False
    parent = os.path.dirname(folder)
    others = {top, parent, *(os.path.join(parent, name) for name in os.listdir(parent))} - {folder}
    return any(_has_any(other, names) for other in others)


def _has_any(folder: str, names: tuple[str, ...] | list[str]) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in names)
