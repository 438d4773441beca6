"""An editor's private state in a notebook is never shared, and never blocks a sync."""

from pathlib import Path

import pytest
from clones import BODY, commit_file
from support import git, slugs

from loom_cli import InvalidInputError, Notebook
from loom_cli.notes.editors import is_private_state

PRIVATE = [
    ".obsidian/workspace.json",
    ".obsidian/workspace-mobile.json",
    "inner/.obsidian/workspace",
    ".trash/Old.md",
    "logseq/bak/pages/a/1.md",
    "logseq/.recycle/a.md",
    ".dendron.cache.json",
    "pictures/.DS_Store",
]
STATE = "notebook/.obsidian/workspace.json"


def save(nb, path, text):
    (file := Path(nb.root, path)).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize("ignored", ["", ".obsidian/workspace.json\n.trash/\n"])
def test_private_state_is_not_committed_and_settings_are(pair, ignored):
    for nb, name in zip(pair, "ab", strict=True):
        for path in PRIVATE:
            save(nb, path, name)
        save(nb, ".gitignore", ignored)
        save(nb, f"{name}.markdown", name)
    a, b = pair
    save(a, ".obsidian/app.json", "{}")
    for nb in (a, b, a):
        nb.sync()
    assert sorted(slugs(a.list())) == sorted(slugs(b.list())) == ["a", "b", "n"]
    tracked = git(b.root, "ls-files").split()
    assert [path for path in tracked if path in PRIVATE] == []
    assert all(map(is_private_state, PRIVATE))
    assert ".obsidian/app.json" in tracked
    assert not any(map(is_private_state, tracked))
    assert not a.sync().committed


@pytest.mark.parametrize("ours", ["untracked", "changed", "committed"])
def test_private_state_that_another_clone_committed_leaves_ours_alone(pair, ours):
    a, b = pair
    if ours != "untracked":
        commit_file(Path(a.root).parent, STATE, "first")
        a.sync()
        b.sync()
    commit_file(Path(a.root).parent, STATE, "a")
    a.write("A", slug="a")
    a.sync()
    save(b, ".obsidian/workspace.json", "b")
    if ours == "committed":
        commit_file(Path(b.root).parent, STATE, "b")
    b.write("B", slug="b")
    assert b.sync().pushed
    assert (sorted(slugs(b.list())), b.files.read(".obsidian/workspace.json")) == (["a", "b", "n"], "b")


def test_private_state_that_another_clone_took_out_of_git_stays_here(pair):
    a, b = pair
    commit_file(Path(a.root).parent, STATE, "first")
    a.sync()
    b.sync()
    git(a.root, "rm", "--cached", ".obsidian/workspace.json")
    git(a.root, "commit", "-m", "Untrack")
    a.sync()
    save(b, ".obsidian/workspace.json", "b")
    assert b.sync().pulled
    assert b.files.read(".obsidian/workspace.json") == "b"


@pytest.mark.parametrize("folder", [".", "my [old] notes", "a/rather/long/way/down/to/the/notebook"])
def test_private_state_stays_out_wherever_the_notebook_is(tmp_path, folder):
    git(tmp_path, "init")
    nb = Notebook.init(tmp_path / folder)
    for path in [*PRIVATE, "a.md"]:
        save(nb, path, "text")
    assert nb.sync().committed
    tracked = git(nb.root, "ls-files", ":!*.prettier*").split()
    assert tracked == [".gitattributes", ".loom/config.toml", "a.md"]


def test_a_pull_merges_and_pushes_nothing(pair, remote):
    a, b = pair
    a.write("A", slug="a")
    a.sync()
    before = git(remote, "rev-parse", "main")
    b.write("B", slug="b")
    result = b.sync(pull=True)
    assert (result.pulled, result.pushed, sorted(slugs(b.list()))) == (True, False, ["a", "b", "n"])
    assert git(remote, "rev-parse", "main") == before
    with pytest.raises(InvalidInputError, match="contradict"):
        b.sync(pull=True, push_all=True)


def test_an_edit_follows_a_moved_note_of_another_suffix(pair):
    a, b = pair
    a.files.write("x.markdown", BODY)
    a.sync()
    b.sync()
    a.mv("x", "y")
    a.edit("y", "first", "moved")
    b.edit("x", "last", "edited")
    for nb in (a, b):
        nb.sync()
    assert sorted(slugs(b.list())) == ["n", "y"]
    assert b.files.read("y.markdown") == BODY.replace("first", "moved").replace("last", "edited")
