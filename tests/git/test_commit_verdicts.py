"""CI's verdict on a commit reaches the notes that helped to write it."""

import pytest
from clones import commit_file, converge, top
from support import Loom, git

import loom_cli as lc


def work(nb, *files, folder=None):
    """A run that reads the note, commits and leaves its verdict open."""
    loom, where = Loom(nb.root), {"cwd": folder or top(nb)}
    loom("read", "n", "--run", "job", **where)
    for name in files:
        commit_file(where["cwd"], name, name)
    return loom.json("attribute", "--pending", "--run", "job", **where)["commits"]


def counts(nb):
    return nb.read("n").cited_count, nb.read("n").success_count


@pytest.mark.parametrize("verdict_first", [True, False])
def test_from_another_clone_in_any_order(pair, verdict_first):
    agent, ci = pair
    assert work(agent, "fix.py") == git(top(agent), "rev-parse", "HEAD").split()
    git(top(agent), "push")
    commit = git(top(agent), "rev-parse", "HEAD").strip()
    if not verdict_first:
        agent.sync()
    ci.sync()
    assert counts(ci) == (0, 0)
    for _ in range(2):
        assert ci.attribute(True, commit=commit[:12]).notes == ["n"] * (not verdict_first)
    converge(ci, agent)
    assert counts(agent) == counts(ci) == (1, 1)
    ci.attribute(False, commit=commit)
    converge(ci, agent)
    assert (counts(agent), agent.stats().runs) == ((1, 0), 1)


@pytest.mark.parametrize("has_reflog", [True, False])
def test_only_the_runs_own_commits_are_recorded(pair, has_reflog):
    agent, other = pair
    if not has_reflog:
        git(top(agent), "config", "core.logAllRefUpdates", "false")
        (top(agent) / ".git/logs/HEAD").unlink()
    commit_file(top(agent), "before.py", "text")
    commit_file(top(other), "theirs.py", "text")
    git(top(other), "push")
    with agent.run() as run:
        commit_file(top(agent), "during.py", "text")
        own = git(top(agent), "rev-parse", "HEAD").split()
        agent.write("A note")
        agent.sync(push_all=True)
        assert run.attribute(pending=True).commits == own


def test_a_rebase_keeps_the_verdict_and_a_squash_needs_the_branch(pair):
    agent, other = pair
    git(top(agent), "switch", "-c", "feature")
    work(agent, "one.py", "two.py")
    commit_file(top(other), "theirs.py", "text")
    git(top(other), "push")
    git(top(agent), "pull", "--rebase", "origin", "main")
    agent.attribute(False, commit="HEAD")
    assert counts(agent) == (1, 0)
    git(top(agent), "switch", "-C", "main", "origin/main")
    git(top(agent), "merge", "--squash", "feature")
    git(top(agent), "commit", "-m", "Squashed")
    assert agent.attribute(True, commit="HEAD").runs == []
    assert len(agent.attribute(True, commit="main..feature").commits) == 2
    assert counts(agent) == (1, 1)


def test_commits_in_another_worktree_than_the_notebooks(clone, tmp_path):
    agent = clone("a")
    git(top(agent), "worktree", "add", "-b", "feature", tree := tmp_path / "tree")
    assert work(agent, "fix.py", folder=tree) == git(tree, "rev-parse", "HEAD").split()
    Loom(agent.root)("attribute", "--success", "--commit", "HEAD", cwd=tree)
    assert counts(agent) == (1, 1)


def test_a_run_with_an_outcome_of_its_own_keeps_it(clone):
    agent = clone("a")
    with agent.run() as run:
        agent.read("n")
        commit_file(top(agent), "fix.py", "text")
        run.attribute(True)
    agent.attribute(False, commit="HEAD")
    assert counts(agent) == (1, 1)


@pytest.mark.parametrize("revision", ["no-such-branch", "--all", "", "a..b", "HEAD:code.py"])
def test_what_names_no_commit_is_refused(clone, revision):
    nb = clone("a")
    with pytest.raises((lc.NotFoundError, lc.InvalidInputError)):
        nb.attribute(True, commit=revision)
    assert git(nb.root, "status", "--porcelain") == ""


def test_marks_merge_and_bring_a_pruned_note_back(pair):
    a, b = pair
    a.prune(older_than="30d")
    b.mark("n", "helpful")
    converge(a, b)
    a.acting_as(author="bob").mark("n", "wrong", why="No.")
    b.acting_as(author="carol").mark("n", "helpful")
    converge(a, b)
    assert [(note.helpful_count, len(note.disputes)) for note in (a.read("n"), b.read("n"))] == [(2, 1)] * 2


@pytest.mark.parametrize("ending", ["conflict", "fixup", "merge"])
def test_a_commit_that_the_run_rewrites_or_merges_is_its_own(clone, monkeypatch, ending):
    monkeypatch.setenv("GIT_EDITOR", "true")
    folder = top(agent := clone("a"))
    git(folder, "switch", "-c", "theirs")
    commit_file(folder, "fix.py" if ending == "conflict" else "other.py", "theirs")
    git(folder, "switch", "main")
    commit_file(folder, "earlier.py", "text")
    with agent.run() as run:
        agent.read("n")
        (folder / "fix.py").write_text("ours")
        git(folder, "add", "fix.py")
        git(folder, "commit", "-m", "Own work")
        if ending == "conflict":
            git(folder, "rebase", "-X", "theirs", "theirs")
        elif ending == "fixup":
            (folder / "fix.py").write_text("mended")
            git(folder, "commit", "--fixup", "HEAD", "fix.py")
            git(folder, "rebase", "--interactive", "--autosquash", "theirs")
        else:
            git(folder, "merge", "--no-edit", "theirs")
        run.attribute(pending=True)
    assert agent.attribute(False, commit="theirs" if ending == "merge" else "theirs~1..HEAD~1").runs == []
    agent.attribute(True, commit="HEAD")
    assert counts(agent) == (1, 1)


def verdict_files(nb):
    return len(list((top(nb) / "notebook/.loom/verdicts").rglob("*.json*")))


def test_a_verdict_is_written_only_if_it_changes_something(clone):
    agent = clone("a")
    first, second = sorted(work(agent, "one.py", "two.py"))
    steps = [(True, first, 1), (True, first, 1), (False, second, 2), (True, first, 3), (True, first, 3)]
    for success, commit, files in steps:
        assert len(agent.attribute(success, commit=commit).runs) == 1
        assert (verdict_files(agent), counts(agent)) == (files, (1, int(success)))


def test_a_verdict_that_finds_no_run_says_so(clone):
    agent = clone("a")
    work(agent, "fix.py")
    commit_file(top(agent), "squashed.py", "text")
    done = Loom(agent.root)("attribute", "--success", "--commit", "HEAD")
    assert b"After a squash" in done.stderr


@pytest.mark.parametrize(
    ("branch_depth", "main_depth", "can_tell"), [(1, 1, False), (20, 1, False), (2, 20, False), (4, 3, True)]
)
def test_a_shallow_clone_judges_a_range_rightly_or_not_at_all(
    clone, remote, branch_depth, main_depth, can_tell
):
    folder = top(agent := clone("a"))
    work(agent, "merged_long_ago.py")
    agent.sync(push_all=True)
    commit_file(folder, "later.py", "text")
    git(folder, "switch", "-c", "feature")
    own = work(agent, "one.py", "two.py")
    git(folder, "switch", "main")
    commit_file(folder, "on_main.py", "text")
    git(folder, "push", "origin", "main", "feature")
    git(remote.parent, "clone", f"--depth={branch_depth}", "--branch=feature", remote.as_uri(), "ci")
    ci = lc.Notebook.open(remote.parent / "ci/notebook", author="ci")
    with pytest.raises(lc.NotFoundError, match="--unshallow" if branch_depth < 20 else "Fetch it"):
        ci.attribute(False, commit="origin/main..HEAD")
    git(top(ci), "fetch", f"--depth={main_depth}", "origin", "main:refs/remotes/origin/main")
    if not can_tell:
        with pytest.raises(lc.GitError, match="--unshallow"):
            ci.attribute(False, commit="origin/main..HEAD")
        assert verdict_files(ci) == 0
        git(top(ci), "fetch", "--unshallow")
    assert sorted(ci.attribute(False, commit="origin/main..HEAD").commits) == sorted(own)
    assert counts(ci) == (0, 0)
