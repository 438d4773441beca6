"""The commits that a run made, and those that a verdict is about."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from loom_cli.errors import GitError, InvalidInputError, LimitError, NotFoundError
from loom_cli.workspace.gitcmd import SYNC_SUBJECT, SYNC_TRAILER, Git
from loom_cli.workspace.work_tree import work_tree_of

MOST_COMMITS = 1000

_REFLOG = "log", "--walk-reflogs", "--date=unix", "--no-show-signature", "--format=%H %gd %gs"
# How the reflog names the steps that make a commit. A pull or a switch only moves to an existing one.
_MAKING = ("commit", "cherry-pick", "revert", "am")
_MERGED = "Merge made by"
_UNSHALLOW = "Run `git fetch --unshallow`, or have CI fetch the whole history (a depth of 0)."


class Commits(NamedTuple):
    hashes: list[str]
    #: Each commit's patch id and author time. Both survive a rebase without conflicts.
    patches: list[str]


def _work_trees(root: str | None) -> list[Git]:
    """The code's work trees: the one around the notebook, or the caller's if the notebook is elsewhere."""
    if root is None:
        return []
    around, here = work_tree_of(root), None
    with suppress(OSError):
        here = work_tree_of(os.getcwd())
    trees = [Git(tree) for tree in dict.fromkeys((here, around)) if tree]
    if len(trees) == 2 and around and os.path.normpath(around) != os.path.normpath(root):
        homes = {git.optional("rev-parse", "--path-format=absolute", "--git-common-dir") for git in trees}
        return trees[:1] if len(homes) == 1 else trees[1:]
    return trees


def positions(root: str | None) -> dict[str, str]:
    """Where each work tree stands now: its latest reflog entry, or without a reflog its commit."""
    with suppress(GitError):
        return {
            git.folder: git.optional(*_REFLOG, "-1", "HEAD", "--")
            or git.optional("rev-parse", "-q", "--verify", "HEAD")
            or ""
            for git in _work_trees(root)
        }
    return {}


def made_since(
    root: str | None,
    began: Mapping[str, str],
    choose: Callable[[Git, list[str]], list[str]] | None = None,
    visited: Mapping[str, float] | None = None,
) -> Commits:
    """The commits made in the work trees since `positions` gave `began`, or some of them. Raises GitError.

    `visited` adds work trees whose position may not be known, each with the time from which to look.
    """
    found, visited = Commits([], []), visited or {}
    for tree in dict.fromkeys([*(git.folder for git in _work_trees(root) if git.folder in began), *visited]):
        git, start = Git(tree), began.get(tree)
        reflog, rebased = git.optional(*_REFLOG, f"-{MOST_COMMITS}", "HEAD", "--"), []
        if start is None:
            if not reflog:
                continue
            start = _last_step_before(reflog, visited[tree])
        if reflog and (not start or " " in start):
            # Not `splitlines`, which also splits at characters that a subject may hold.
            newer = (f"{step} ".split(" ", 2) for step in takewhile(start.__ne__, reflog.split("\n")))
            steps = [(commit, what) for commit, _, what in newer]
            made = [commit for commit, what in steps if what.startswith(_MAKING) or f": {_MERGED}" in what]
            rebased = [commit for commit, what in steps if what.startswith(("rebase", "pull"))]
        else:
            since = [f"^{start.split()[0]}"] if start else []
            made = (
                git.optional("rev-list", "--first-parent", f"-{MOST_COMMITS}", "HEAD", *since, "--") or ""
            ).split()
        made = choose(git, made) if choose else made
        if made and rebased:
            # A conflict or a fixup changes a commit's patch, but not its author time and subject.
            known = _authored(git, rebased + made)
            own = {known[commit] for commit in made}
            made = [commit for commit in known if known[commit] in own]
        _describe(git, made, found, without_syncs=True)
    return found


def _last_step_before(reflog: str, moment: float) -> str:
    for step in reflog.split("\n"):
        if int(step.partition("@{")[2].partition("}")[0] or 0) < int(moment):
            return step
    return ""


def named_by(root: str | None, revision: str) -> Commits:
    """The commit that a revision names, or those of a range such as `main..feature`."""
    if not revision.strip() or revision.startswith("-") or "\0" in revision:
        raise InvalidInputError(f"'{revision}' names no commit. Give a hash, a branch or a range.")
    trees = _work_trees(root)
    if not trees:
        raise GitError("There is no git repository here or around the notebook. Run this in the clone.")
    found, is_known = Commits([], []), False
    for git in trees:
        # git ignores --no-walk for a range, and lists all of its commits.
        done = git.attempt(
            "rev-list", "--no-walk", revision if ".." in revision else f"{revision}^{{commit}}", "--"
        )
        is_known |= done.returncode == 0
        listed = done.stdout.decode().split()
        if listed and ".." in revision and _may_be_cut_wrongly(git, revision, set(listed)):
            raise GitError(
                f"This clone is too shallow to tell which commits '{revision}' holds. {_UNSHALLOW}"
            )
        if len(listed) > MOST_COMMITS:
            raise LimitError(f"'{revision}' holds over {MOST_COMMITS:,} commits. Give a shorter range.")
        _describe(git, listed, found, without_syncs=False)
    if not is_known:
        if len(revision) not in (40, 64) or revision.strip("0123456789abcdef"):
            cure = "Fetch it, or give its whole hash."
            if any(map(_shallow_commits, trees)):
                cure = f"Fetch that branch or commit. The clone is also shallow. {_UNSHALLOW}"
            raise NotFoundError(f"git knows no commit '{revision}' here. {cure}")
        found.hashes.append(revision)
    return found


def _shallow_commits(git: Git) -> set[str]:
    """The commits whose parents this clone has not fetched."""
    listing = Path(git.text("rev-parse", "--path-format=absolute", "--git-path", "shallow"))
    return set(listing.read_text().split()) if listing.is_file() else set()


def _may_be_cut_wrongly(git: Git, revisions: str, listed: set[str]) -> bool:
    """Whether a range could hold other commits than `listed` if the clone had the whole history."""
    shallow = _shallow_commits(git)
    if not shallow or shallow & listed:
        return bool(shallow)
    ends = git.text("rev-parse", revisions).split()
    tips, excluded = [end for end in ends if end[0] != "^"], [end[1:] for end in ends if end[0] == "^"]
    # The history that is missing behind an excluded commit may hold any listed one but its descendants.
    return any(
        not listed.issubset(git.text("rev-list", "--ancestry-path", f"^{cut}", *tips, "--").split())
        for cut in shallow.intersection(git.text("rev-list", *excluded, "--").split())
    )


def are_all_syncs(root: str | None, hashes: list[str]) -> bool:
    """Whether `sync` made every one of these commits. No run records such a commit as its own."""
    syncs = set()
    for git in _work_trees(root):
        known = git.text(
            "rev-list", "--no-walk", "--ignore-missing", "--stdin", stdin=_as_lines(hashes)
        ).split()
        authored = _authored(git, known) if known else {}
        syncs |= {commit for commit, (_, subject) in authored.items() if _is_sync(subject)}
    return syncs.issuperset(hashes)


def _is_sync(subject: str) -> bool:
    return subject == SYNC_SUBJECT or subject.startswith(SYNC_TRAILER)


def _as_lines(commits: Iterable[str]) -> bytes:
    return "".join(f"{commit}\n" for commit in dict.fromkeys(commits)).encode()


def _authored(git: Git, commits: list[str]) -> dict[str, tuple[str, str]]:
    """The author time and subject of each. The subject of a commit with sync's trailer starts with that."""
    trailer = f"%(trailers:key={SYNC_TRAILER},keyonly,separator=)"
    options = "--no-walk=unsorted", "--no-commit-header", f"--format=%H %at {trailer}%s", "--stdin"
    listed = git.text("rev-list", *options, stdin=_as_lines(commits))
    lines = (f"{line} ".split(" ", 2) for line in listed.split("\n"))
    return {commit: (at, subject.rstrip()) for commit, at, subject in lines}


def _describe(git: Git, commits: list[str], found: Commits, *, without_syncs: bool) -> None:
    if not commits:
        return
    authored = {
        commit: at
        for commit, (at, subject) in _authored(git, commits).items()
        if not (without_syncs and _is_sync(subject))
    }
    found.hashes.extend(authored)
    options = "--stdin", "--patch", "--unified=0", "--no-renames", "--full-index"
    diffs = git.output("diff-tree", *options, stdin=_as_lines(commits))
    for patch, commit in map(str.split, git.text("patch-id", "--stable", stdin=diffs).splitlines()):
        if commit in authored:
            found.patches.append(f"{patch[:20]}@{authored[commit]}")
