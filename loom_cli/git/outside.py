"""Whether a push would publish anything from outside the notebook, judged from the trees it would send."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from loom_cli.git.trees import read_objects
from loom_cli.workspace.gitcmd import Git

_COMMITS_AT_ONCE = 500


def foreign_commits(git: Git, prefix: str, ours: str, tip: str | None, published: Sequence[str]) -> list[str]:
    """The commits, as hash and subject, that would change other files if `ours` were pushed over `tip`.

    Outside the notebook, each new commit must equal one of its parents, and `ours` must equal `tip`.
    This also catches a merge, and a change that was later reverted. `published` are commits that the
    remote already has.
    """
    if not prefix:
        return []
    git = git.with_environment(GIT_NO_REPLACE_OBJECTS="1")  # A push sends the real objects.
    wanted = "".join(f"{line}\n" for line in (ours, *(f"^{commit}" for commit in published)))
    listed = git.text("rev-list", "--ignore-missing", "--parents", "--stdin", stdin=wanted.encode())
    parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
    involved = {*parents, *(one for rest in parents.values() for one in rest), ours, tip or ours}
    outside = _outside_trees(git, prefix, sorted(involved))
    nothing = {()}
    foreign = [
        commit
        for commit, rest in parents.items()
        if outside[commit] not in ({outside[parent] for parent in rest} or nothing)
    ]
    if tip and not foreign and outside[ours] != outside[tip]:
        foreign = [commit for commit, rest in parents.items() if len(rest) > 1] or [ours]
    if not foreign:
        return []
    options = "--no-walk=unsorted", "--no-commit-header", "--format=%h %s", "--stdin"
    return git.text("rev-list", *options, stdin="\n".join(foreign).encode()).split("\n")


def _outside_trees(git: Git, prefix: str, commits: list[str]) -> dict[str, tuple[bytes, ...]]:
    """For each commit, the tree entries of all folders above the notebook, except those on its path."""
    names = prefix.rstrip("/").split("/")
    entry = re.compile(rb"(?s)(\d+ [^\0]*)\0.{%d}" % (len(commits[0]) // 2))
    # Most entries are the same in every commit. Keeping one copy of each saves memory.
    interned: dict[bytes, bytes] = {}
    outside: dict[str, tuple[bytes, ...]] = dict.fromkeys(commits, ())
    for start in range(0, len(commits), _COMMITS_AT_ONCE):
        batch = commits[start : start + _COMMITS_AT_ONCE]
        for depth, name in enumerate(names):
            folder, towards_notebook = "/".join(names[:depth]), b"40000 " + os.fsencode(name)
            trees = read_objects(git, (f"{commit}:{folder}" for commit in batch))
            for commit, (kind, data) in zip(batch, trees, strict=True):
                others = (
                    b"%d/%s" % (depth, found[0])
                    for found in entry.finditer(data)
                    if found[1] != towards_notebook
                )
                outside[commit] += tuple(interned.setdefault(one, one) for one in others if kind == "tree")
    return outside
