"""The personal notebook's own git repository."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.workspace.gitcmd import Git
from loom_cli.workspace.user_folders import personal_root


def give_own_repository(root: str | None, warn: Callable[[str], None]) -> None:
    """If `root` is the personal notebook, make sure that git does not find a repository above it.

    That would be one for dotfiles, which are often public, or a project's.
    """
    if root is None or root != personal_root() or os.path.exists(os.path.join(root, ".git", "HEAD")):
        return
    git = Git(root)
    top = git.optional("rev-parse", "--show-toplevel")
    if top and os.path.realpath(top) == root:
        return
    if top and git.optional("ls-files"):
        warn(
            f"The repository {top} tracks files of the personal notebook, which now has one of its own. "
            "Take them out of it with `git rm -r --cached`."
        )
    # Two machines must agree on the branch, whatever git's default is on each.
    git.output("init", "--quiet", "--initial-branch=main")
