"""Unasked, sync changes nothing on the remote outside the notebook, and it obeys the user's settings."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from clones import commit_file, converge, script, top
from needs import need
from support import PROJECT, Loom, git, slugs

import loom_cli as lc
from loom_cli import Notebook


def files(repository, branch="main"):
    return git(repository, "ls-tree", "-r", "--name-only", branch).split()


def tip(repository, branch="main"):
    return git(repository, "rev-parse", branch)


def after_the_fetch(nb, command):
    once = 'grep -q loom/fetched && [ "$1" = committed ] && rm "$0"'
    script(top(nb) / ".git/hooks/reference-transaction", f"{once} && {command}; exit 0")


def push_feature(nb):
    git(top(nb), "switch", "-c", "feature")
    commit_file(top(nb), "feature.py", "new", "The feature")
    git(top(nb), "push", "-u", "origin", "feature")
    git(top(nb), "switch", "main")


def test_two_worktrees_that_sync_at_once(clone, remote, tmp_path):
    main = clone("a")
    push_feature(main)
    git(top(main), "worktree", "add", tmp_path / "tree", "feature")

    def work(root):
        nb = Notebook.open(root)
        for step in range(12):
            nb.write(f"Step {step}")
            assert nb.sync().pushed

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [main.root, tmp_path / "tree/notebook"]))
    assert "feature.py" not in files(remote)
    assert [sum("step-" in name for name in files(remote, branch)) for branch in ("main", "feature")] == [
        12,
        12,
    ]


def revert_a_leak(folder):
    commit_file(folder, "secret.txt", "leak")
    git(folder, "revert", "--no-edit", "HEAD")


def hide_code_in_a_merge(folder):
    git(folder, "switch", "-c", "side")
    commit_file(folder, "notebook/side.md", "text")
    git(folder, "switch", "main")
    git(folder, "merge", "--no-ff", "--no-commit", "side")
    (folder / "code.py").write_text("slipped in")
    git(folder, "commit", "-am", "Merge")


def move_a_note_out(folder):
    git(folder, "mv", "notebook/n.md", "n.md")
    git(folder, "commit", "-m", "Move")


def move_a_submodule(folder):
    git(folder, "config", "diff.ignoreSubmodules", "all")
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{tip(folder).strip()},vendor")
    git(folder, "-c", "diff.ignoreSubmodules=none", "commit", "-m", "Vendor")


def disguise_a_commit(folder):
    git(folder, "commit", "--allow-empty", "-m", "Harmless")
    harmless = tip(folder).strip()
    git(folder, "reset", "--hard", "HEAD~")
    commit_file(folder, "secret.txt", "leak")
    git(folder, "replace", "HEAD", harmless)


UNASKED = {
    "a merge of a published branch": lambda folder: git(folder, "merge", "--no-ff", "--no-edit", "feature"),
    "a fast-forward to one": lambda folder: git(folder, "merge", "--ff-only", "feature"),
    "a merge that takes nothing": lambda folder: git(folder, "merge", "-s", "ours", "--no-edit", "feature"),
    "a neighbour with a longer name": lambda folder: commit_file(folder, "notebook2/x.md", "text"),
    **{
        change.__name__: change
        for change in (
            revert_a_leak,
            hide_code_in_a_merge,
            move_a_note_out,
            move_a_submodule,
            disguise_a_commit,
        )
    },
}


@pytest.mark.parametrize("change", UNASKED)
def test_code_is_pushed_only_when_asked(clone, remote, change):
    nb = clone("a")
    push_feature(nb)
    UNASKED[change](top(nb))
    nb.write("Note")
    before = tip(remote)
    assert b"--push-all" in Loom(nb.root)("sync", status=5).stderr
    assert tip(remote) == before
    assert nb.sync(push_all=True).pushed
    assert tip(remote) == tip(top(nb))


def test_a_notebook_deep_in_the_tree(clone, remote):
    nb = Notebook.init(top(clone("a")) / "team/docs/kb")
    nb.write("Note")
    assert nb.sync().pushed
    commit_file(top(nb), "guide.md", "text", "The guide")
    with pytest.raises(lc.ConflictError, match="The guide"):
        nb.sync()
    assert "team/docs/guide.md" not in files(remote)


def test_a_new_branch_may_start_from_what_the_remote_has_now(pair, remote):
    a, b = pair
    push_feature(a)
    commit_file(top(b), "more.py", "text")
    git(top(b), "push")
    git(top(a), "switch", "-c", "notes")
    a.write("Note")
    assert a.sync().pushed
    git(remote, "branch", "-D", "feature")
    git(top(a), "switch", "feature")
    with pytest.raises(lc.ConflictError, match="The feature"):
        a.sync()
    assert git(remote, "branch", "--list", "feature") == ""


def test_a_branch_that_is_wound_back_during_the_sync_stays_so(clone, remote):
    nb = clone("a")
    commit_file(top(nb), "secret.txt", "leak", "The leak")
    git(top(nb), "push")
    nb.write("Note")
    after_the_fetch(nb, f'git --git-dir="{remote}" update-ref HEAD HEAD~')
    with pytest.raises(lc.ConflictError, match="The leak"):
        nb.sync()
    assert "secret.txt" not in files(remote)


def test_only_the_commits_that_were_confirmed_are_pushed(pair, remote):
    a, b = pair
    commit_file(top(a), "one.py", "text", "Approved")
    asked = []

    def confirm(commits):
        asked.append([commit.partition(" ")[2] for commit in commits])
        if len(asked) == 1:
            commit_file(top(a), "two.py", "text", "Later")
            b.write("First")
            b.sync()
        return len(asked) == 1

    with pytest.raises(lc.ConflictError, match="Later"):
        a.sync(confirm=confirm)
    assert (asked[0], "two.py" in files(remote)) == (["Approved"], False)


def test_a_switch_of_branch_during_the_sync_mixes_nothing(pair, remote):
    a, b = pair
    push_feature(a)
    b.write("Theirs")
    b.sync()
    feature = tip(top(a), "feature")
    after_the_fetch(a, "git switch -q feature")
    with pytest.raises(lc.ConflictError, match="left the branch main"):
        a.sync()
    assert (tip(top(a), "feature"), "feature.py" in files(remote)) == (feature, False)


@pytest.mark.parametrize("key", ["remote.pushDefault", "branch.main.pushRemote", "remote.origin.pushurl"])
def test_a_forks_user_pulls_from_upstream_and_pushes_to_the_fork(pair, remote, tmp_path, key):
    a, b = pair
    git(tmp_path, "clone", "--bare", remote, fork := tmp_path / "fork.git")
    git(top(a), "remote", "add", "fork", fork)
    git(top(a), "config", key, fork if key.endswith("url") else "fork")
    b.write("Theirs", slug="theirs")
    b.sync()
    upstream = tip(remote)
    a.write("Mine", slug="mine")
    assert a.sync().pushed
    assert {"notebook/mine.md", "notebook/theirs.md"} < set(files(fork))
    commit_file(top(b), "upstream.py", "text", "Upstream's code")
    assert tip(remote) == upstream
    git(top(b), "push")
    with pytest.raises(lc.ConflictError, match="Upstream's code"):
        a.sync()
    assert git(top(a), "config", "branch.main.remote") == "origin\n"


def test_a_push_refspec_is_followed(clone, remote):
    nb = clone("a")
    git(top(nb), "config", "remote.origin.push", "refs/heads/main:refs/heads/alice/main")
    nb.write("Mine", slug="mine")
    nb.sync()
    assert ["notebook/mine.md" in files(remote, branch) for branch in ("main", "alice/main")] == [False, True]


def test_no_tag_is_published(clone, remote):
    nb = clone("a")
    git(top(nb), "config", "push.followTags", "true")
    git(top(nb), "tag", "-a", "private", "-m", "Private")
    nb.write("Note")
    assert (nb.sync().pushed, git(remote, "tag")) == (True, "")


def test_merges_are_signed_and_verified_as_the_settings_say(pair, tmp_path):
    need("ssh-keygen")
    a, b = pair
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (tmp_path / "signers").write_text(f"test@example.org {(tmp_path / 'key.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingKey": tmp_path / "key", "commit.gpgSign": "yes"}
    for key, value in (settings | {"gpg.ssh.allowedSignersFile": tmp_path / "signers"}).items():
        git(top(b), "config", key, value)
    for nb in pair:
        nb.write("Note")
        nb.sync()
    assert git(top(b), "log", "-1", "--format=%G? %s") == "G Merge the notebook\n"
    git(top(b), "config", "merge.verifySignatures", "true")
    for nb in pair:
        nb.write("Another")
    a.sync()
    with pytest.raises(lc.GitError, match="verifySignatures"):
        b.sync()


def test_a_hook_that_fails_silently_is_named(clone):
    nb = clone("a")
    script(top(nb) / ".git/hooks/pre-commit", "exit 1")
    nb.write("Note")
    assert re.search(rb"`git commit` failed with status 1 .* hook", Loom(nb.root)("sync", status=6).stderr)


def test_an_old_git_is_asked_nothing_but_its_version(clone, tmp_path):
    nb = clone("a")
    nb.files.write("plain.md", "text")
    (folder := tmp_path / "bin").mkdir()
    script(folder / "git", f'echo "$*" >> "{tmp_path}/asked"; echo "git version 2.37.1 (Apple Git-137.1)"')
    loom = Loom(nb.root)
    old = {"PATH": f"{folder}:{loom.environment()['PATH']}"}
    for command, status in (("sync", 6), ("git setup", 6), ("prune --older-than 0s --include-unmanaged", 0)):
        assert b"needs git 2.38" in loom(*command.split(), env=old, status=status).stderr
    assert slugs(nb.list()) == ["plain"]
    assert all(line.endswith("--version") for line in (tmp_path / "asked").read_text().splitlines())


def test_the_recipe_for_a_branch_of_its_own(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(tmp_path, "clone", "remote.git", project := tmp_path / "mine/project")
    commit_file(project, "code.py", "text")
    git(project, "push")

    def recipe(folder):
        subprocess.run([PROJECT / "examples/notes-branch.sh"], cwd=folder, check=True, capture_output=True)

    def loom(folder, *arguments):
        return subprocess.run(["loom", *arguments], cwd=folder, check=True, capture_output=True).stdout

    recipe(project)
    git(project, "worktree", "add", "-b", "feature", feature := tmp_path / "mine/feature")
    commit_file(feature, "feature.py", "unpublished")
    recipe(feature)
    loom(feature, "write", "Found", "--slug", "found", "--body", "on the feature branch")
    assert loom(project, "read", "found") == b"on the feature branch"
    loom(feature, "sync")
    git(tmp_path, "clone", "remote.git", teammate := tmp_path / "theirs/project")
    recipe(teammate)
    assert loom(teammate, "read", "found") == b"on the feature branch"
    converge(*(Notebook.open(Path(folder, "notebook")) for folder in (project, teammate)))
    assert [git(folder, "status", "--porcelain") for folder in (project, feature, teammate)] == [""] * 3
    assert (files(tmp_path / "remote.git"), "code.py" in files(tmp_path / "remote.git", "notes")) == (
        ["code.py"],
        False,
    )


@pytest.mark.parametrize(
    "refspecs",
    [
        ["HEAD:refs/for/main"],
        ["+@:review"],
        ["other:other", "main:review"],
        ["refs/heads/*:refs/heads/alice/*"],
        ["HEAD"],
        [":"],
    ],
)
def test_a_push_goes_where_git_would_send_it(clone, remote, refspecs):
    nb = clone("a")
    git(nb.root, "branch", "other")
    for refspec in refspecs:
        git(nb.root, "config", "--add", "remote.origin.push", refspec)
    nb.write("Mine", slug="mine")
    assert nb.sync().pushed

    def holders():
        return git(remote, "for-each-ref", "--contains", tip(nb.root).strip())

    by_loom = holders()
    git(nb.root, "push")
    assert (holders(), by_loom.count("\n")) == (by_loom, 1)


def test_only_new_notes_are_sent_for_review(clone, remote):
    nb = clone("a")
    push_feature(nb)
    git(nb.root, "config", "remote.origin.push", "HEAD:refs/for/main")
    assert not nb.sync().pushed
    git(nb.root, "merge", "--ff-only", "feature")
    with pytest.raises(lc.ConflictError, match="The feature"):
        nb.sync()
    assert git(remote, "for-each-ref", "refs/for") == ""


@pytest.mark.parametrize(
    "settings",
    [["pushurl=no_push"], ["push=refs/heads/other"], ["push=refs/heads/*", "push=^refs/heads/main"]],
)
def test_a_clone_that_may_not_push_still_pulls(pair, remote, settings):
    a, b = pair
    for setting in settings:
        git(b.root, "config", "--add", *f"remote.origin.{setting}".split("="))

    def news(slug):
        a.write("Theirs", slug=slug)
        a.sync()

    news("one")
    assert b.sync().pulled
    b.write("Mine", slug="mine")
    news("two")
    assert b.sync(pull=True).pulled
    news("three")
    with pytest.raises(lc.GitError, match="merged, but not pushed"):
        b.sync()
    assert sorted(slugs(b.list())) == ["mine", "n", "one", "three", "two"]
    assert "notebook/mine.md" not in files(remote)


def test_the_recipe_for_a_notes_branch_leaves_a_notebook_that_is_there(pair):
    folder = Path(pair[0].root).parent
    done = subprocess.run([PROJECT / "examples/notes-branch.sh"], cwd=folder, capture_output=True)
    assert (done.returncode, git(folder, "branch", "--list", "notes")) == (1, "")


def test_a_dry_run_says_what_would_go_and_changes_nothing(pair, remote, tmp_path):
    notebook, top = pair[0], tmp_path / "a"
    assert (notebook.sync(dry_run=True).files, notebook.sync(dry_run=True).will_push) == ([], False)
    notebook.write("Earlier", slug="earlier")
    notebook.sync(pull=True)
    notebook.write("New", slug="new")

    def state():
        return git(top, "status", "--porcelain"), git(top, "show-ref"), git(remote, "show-ref")

    before, plan = state(), notebook.sync(dry_run=True)
    assert (plan.files, plan.will_push, plan.committed, state()) == (["notebook/new.md"], True, False, before)
    assert [commit.split()[-1] for commit in plan.commits] == ["earlier"]
    assert not notebook.sync(dry_run=True, pull=True).will_push
    notebook.sync()
    assert git(remote, "log", "-1", "--format=%s").strip() == plan.message


def test_a_dry_run_warns_of_code_that_would_stop_the_push(pair, tmp_path, capsys):
    (tmp_path / "a/code.py").write_text("changed")
    git(tmp_path / "a", "commit", "-am", "Code")
    assert len(pair[0].sync(dry_run=True).commits) == 1
    assert "would stop before its push" in capsys.readouterr().out
