"""Merges two commits without touching the work tree: loom's files by its rules, all else by git."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.errors import GitError
from loom_cli.git.side import CitationKey, RepoPaths
from loom_cli.git.text_merge import changed_differently
from loom_cli.git.tree_merge import LeftToGitError, TreeMerge, with_revived
from loom_cli.git.trees import Objects, Tree
from loom_cli.notes.editors import is_private_state
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.gitcmd import Git, failure


def merge_commits(
    objects: Objects,
    repo_paths: RepoPaths,
    base: str | None,
    ours: str,
    theirs: str,
    in_use: set[CitationKey],
    message: str,
) -> tuple[str, TreeMerge]:
    """The merged commit, and the merge's report on the notes. Raises LeftToGitError or ConflictError."""
    git = objects.git
    trees = [objects.tree(commit) for commit in (base, ours, theirs)]
    if base is None:
        _check_started_apart(git, repo_paths, trees[1], trees[2])
    is_looms = _looms_files(objects, repo_paths, *trees)
    own = [{path: blob for path, blob in tree.items() if is_looms(path)} for tree in trees]
    rest = [
        {path: blob for path, blob in tree.items() if path not in looms}
        for tree, looms in zip(trees, own, strict=True)
    ]
    # If both sides changed an editor's private state, either version will do. Take theirs.
    rest[1] |= _contested_private_state(repo_paths, rest[0], rest[1], rest[2], all_ours=trees[1])
    ancestor = with_revived(objects, repo_paths, base, own[0], own[1], own[2]) if base else own[0]
    notes = TreeMerge(objects, repo_paths, ancestor, own[1], own[2], in_use)
    merged = notes.run()
    if ours == base or rest[1] == rest[2]:
        merged |= rest[2]
    else:
        # Give git the base version of loom's files on both sides, so that it detects no renames among them.
        by_git = _merge_by_git(objects, repo_paths, {ours: own[0] | rest[1], theirs: own[0] | rest[2]})
        merged |= {path: blob for path, blob in by_git.items() if not is_looms(path)}
    _check_no_file_is_a_folder(merged)
    if ours == base and merged == trees[2]:
        return theirs, notes
    # commit-tree is plumbing, and reads none of the user's settings by itself.
    signing = ["--gpg-sign"] if git.is_set("commit.gpgSign") else []
    details = "-p", ours, "-p", theirs, *signing
    tree = objects.write_tree(merged)
    return git.text("commit-tree", *details, tree, stdin=message.encode(errors="replace")), notes


def _contested_private_state(
    repo_paths: RepoPaths, base: Tree, ours: Tree, theirs: Tree, all_ours: Tree
) -> Tree:
    """Their version of each file of an editor's private state that they changed and we have differently."""

    def is_file(inside: str) -> bool:
        return repo_paths.prefix + inside in all_ours

    return {
        path: blob
        for path, blob in theirs.items()
        if path in ours and blob not in (ours[path], base.get(path))
        if path.startswith(repo_paths.prefix)
        and is_private_state(path.removeprefix(repo_paths.prefix), is_file)
    }


def _check_started_apart(git: Git, repo_paths: RepoPaths, ours: Tree, theirs: Tree) -> None:
    """Refuse unrelated histories, unless they are two notebooks that were started separately."""
    apart = "Nothing was merged: this branch and the remote's share no commit"
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        raise GitError(f"{apart} in this shallow clone. Run `git fetch --unshallow`, and sync again.")
    if all(any(not repo_paths.split(path)[1] for path in tree) for tree in (ours, theirs)):
        raise GitError(f"{apart}. Check the remote, or fetch more history.")
    if theirs and repo_paths.prefix + dot_loom.CONFIG not in theirs:
        raise GitError(
            f"{apart}, and the remote has no notebook in this place. Check the remote. If it is the right "
            "one, merge it once with `git pull --no-rebase --allow-unrelated-histories`."
        )


def _looms_files(
    objects: Objects, repo_paths: RepoPaths, base: Tree, ours: Tree, theirs: Tree
) -> Callable[[str], bool]:
    """A test for the paths that loom merges.

    A note or memory is left to git if the user's attributes give it another merge driver, or none.
    """
    contested = (
        path
        for path in ours.keys() & theirs.keys()
        if changed_differently(base.get(path), ours[path], theirs[path])
        if repo_paths.is_note(path) or paths.is_memory_entry(repo_paths.split(path)[1])
    )
    for_git = {
        path for path, driver in objects.attributes(contested, "merge") if driver not in ("loom", "set")
    }
    return lambda path: path not in for_git and repo_paths.is_looms(path)


def _merge_by_git(objects: Objects, repo_paths: RepoPaths, sides: dict[str, Tree]) -> Tree:
    """Have git merge two trees. `sides` maps each side's commit to the tree to merge in its place."""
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
    # In the notebook a change wins over a deletion, and git has already kept the changed file.
    real = [
        (path, kind) for path, kind in conflicts if kind != "modify/delete" or not repo_paths.split(path)[1]
    ]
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
