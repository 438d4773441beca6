"""Whether a merge would bring back code that the user has rebased or amended away."""

from __future__ import annotations

from itertools import pairwise

from loom_cli.workspace.gitcmd import Git

# The reflog's labels for the end of a rebase (also within a pull), and for an amended commit.
_REWRITES = ("(finish)", "(amend)")
_MOST_REWRITES = 5


def undoes_a_rewrite(git: Git, prefix: str, branch: str, theirs: str) -> bool:
    """Whether `theirs` has a commit outside the notebook that a recent rewrite took off the branch."""
    if not prefix:
        return False
    ref = f"refs/heads/{branch}"
    log = git.optional("log", "--walk-reflogs", "--no-show-signature", "-n100", "--format=%H %gs", ref, "--")
    entries = [line.partition(" ") for line in (log or "").splitlines()]
    rewrites = []
    # The reflog lists the newest entry first.
    for (after, _, subject), (before, _, _) in pairwise(entries):
        action = subject.partition(": ")[0]
        if action.endswith(_REWRITES):
            rewrites.append((before, after))
    for before, after in rewrites[:_MOST_REWRITES]:
        shared = git.optional("merge-base", before, theirs)
        outside = "--", f":(top,exclude,literal){prefix}"
        if shared and git.optional("rev-list", "-n1", shared, "--not", after, ref, *outside):
            return True
    return False
