"""Merges two commits without touching the work tree: loom's files by its rules, all else by git."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.errors import GitError
from loom_cli.git.side import Key, Places
from loom_cli.git.tree_merge import LeftToGitError, TreeMerge, with_revived
from loom_cli.git.trees import Objects, Tree
from loom_cli.notes.editors import is_private_state
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.gitcmd import Git, failure


def merge_commits(
    objects: Objects, places: Places, base: str | None, ours: str, theirs: str, in_use: set[Key]
) -> tuple[str, TreeMerge]:
    """The merged commit, and what became of the notes. Raises LeftToGitError or ConflictError."""
    git = objects.git
    trees = [objects.tree(commit) for commit in (base, ours, theirs)]
    if base is None:
        _check_started_apart(git, places, trees[1], trees[2])
    is_looms = _looms_files(objects, places, *trees)
    own = [{path: blob for path, blob in tree.items() if is_looms(path)} for tree in trees]
    rest = [
        {path: blob for path, blob in tree.items() if path not in looms}
        for tree, looms in zip(trees, own, strict=True)
    ]
    # Of an editor's private state that both sides committed, either version will do.
    rest[1] |= {
        path: blob
        for path, blob in rest[2].items()
        if rest[1].get(path, blob) != blob != rest[0].get(path) and path.startswith(places.prefix)
        if is_private_state(path.removeprefix(places.prefix), lambda file: places.prefix + file in trees[1])
    }
    ancestor = with_revived(objects, places, base, own[0], own[1], own[2]) if base else own[0]
    notes = TreeMerge(objects, places, ancestor, own[1], own[2], in_use)
    merged = notes.run()
    if ours == base or rest[1] == rest[2]:
        merged |= rest[2]
    else:
        # git sees loom's files as unchanged, so that it takes none of them for a rename.
        by_git = _merge_by_git(objects, places, {ours: own[0] | rest[1], theirs: own[0] | rest[2]})
        merged |= {path: blob for path, blob in by_git.items() if not is_looms(path)}
    _check_no_file_is_a_folder(merged)
    if ours == base and merged == trees[2]:
        return theirs, notes
    # commit-tree is plumbing, and reads none of the user's settings by itself.
    signing = ["--gpg-sign"] if git.is_set("commit.gpgSign") else []
    details = "-p", ours, "-p", theirs, "-m", "Merge the notebook", *signing
    return git.text("commit-tree", *details, objects.write_tree(merged)), notes


def _check_started_apart(git: Git, places: Places, ours: Tree, theirs: Tree) -> None:
    """Without a common commit, only two notebooks that were started apart are merged."""
    apart = "Nothing was merged: this branch and the remote's share no commit"
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        raise GitError(f"{apart} in this shallow clone. Run `git fetch --unshallow`, and sync again.")
    if all(any(not places.split(path)[1] for path in tree) for tree in (ours, theirs)):
        raise GitError(f"{apart}. Check the remote, or fetch more history.")
    if theirs and places.prefix + dot_loom.CONFIG not in theirs:
        raise GitError(
            f"{apart}, and the remote has no notebook in this place. Check the remote. If it is the right "
            "one, merge it once with `git pull --no-rebase --allow-unrelated-histories`."
        )


def _looms_files(
    objects: Objects, places: Places, base: Tree, ours: Tree, theirs: Tree
) -> Callable[[str], bool]:
    """A note or memory that the user's attributes give to another merge driver, or to none, is git's."""
    contested = (
        path
        for path in ours.keys() & theirs.keys()
        if base.get(path) != ours[path] != theirs[path] != base.get(path)
        if places.is_note(path) or paths.is_memory_entry(places.split(path)[1])
    )
    taken = {path for path, driver in objects.attributes(contested, "merge") if driver not in ("loom", "set")}
    return lambda path: path not in taken and places.is_looms(path)


def _merge_by_git(objects: Objects, places: Places, sides: dict[str, Tree]) -> Tree:
    """git's merge of two trees, each standing in for a commit."""
    git = objects.git
    stand_ins = [
        git.text("commit-tree", "-p", commit, "-m", "Stand-in", objects.write_tree(tree))
        for commit, tree in sides.items()
    ]
    options = "--write-tree", "-z", "--name-only", "--allow-unrelated-histories"
    done = git.attempt("merge-tree", *options, *stand_ins)
    if done.returncode not in (0, 1) or not done.stdout:
        raise failure("merge-tree", done)
    head, _, messages = os.fsdecode(done.stdout).partition("\0\0")
    conflicts = _conflicts(messages) if done.returncode else []
    # In the notebook a change outlives a deletion, and git has left the changed file in the tree.
    real = [(path, kind) for path, kind in conflicts if kind != "modify/delete" or not places.split(path)[1]]
    if real or (done.returncode and not conflicts):
        named = ", ".join(f"'{path}' ({kind})" for path, kind in real[:3])
        raise LeftToGitError(f"git cannot merge {named or 'the other files'}, which both clones changed.")
    return objects.tree(head.partition("\0")[0])


def _conflicts(messages: str) -> list[tuple[str, str]]:
    """The path and kind of each conflict. A message is a count, that many paths, a type and a text."""
    found: dict[str, str] = {}
    fields = iter(messages.split("\0"))
    for count in fields:
        if count.isdecimal():
            path, *_, kind, _ = (next(fields, "") for _ in range(int(count) + 2))
            if kind.startswith("CONFLICT") and found.get(path, "modify/delete") == "modify/delete":
                found[path] = kind.removeprefix("CONFLICT").strip(" ()")
    return list(found.items())


def _check_no_file_is_a_folder(tree: Tree) -> None:
    for folder in {paths.split(path)[0] for path in tree}:
        while folder:
            if folder in tree:
                raise LeftToGitError(f"'{folder}' is a file in one clone and a folder in another.")
            folder = paths.split(folder)[0]
