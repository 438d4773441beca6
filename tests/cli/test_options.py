"""Options that are repeated, or mistaken for others."""

import shlex
import sys

import pytest
from conversations.chat import commit
from support import git


@pytest.mark.parametrize("command", ["list", "search pool", "questions", "tags", "prune --dry-run"])
def test_author_after_a_command_with_filters_hints_at_by(loom, command):
    assert b"the filter is --by" in loom(*command.split(), "--author", "bob").stderr


@pytest.mark.parametrize(
    "command", ["list --author bob --by bob", "--author bob list", "write Title --body text --author bob"]
)
def test_author_gets_no_hint_where_it_is_plainly_meant(loom, command):
    assert loom(*command.split()).stderr == b""


@pytest.mark.parametrize(
    ("option", "command"),
    [
        ("--root", "--root a --root b list"),
        ("--root", "--root a list --root=b"),
        ("--user", "memory --user a list --user b"),
        ("--author", "--author a write Title --body text --author b"),
        ("--run", "list --run a --run b"),
        ("--body", "write Title --body one --body two"),
        ("--by", "prune --older-than 0s --by a --by b"),
        ("--message", "sync -m one --message two"),
    ],
)
def test_two_values_for_one_option_are_refused(loom, disk, option, command):
    assert f"{option} is given twice" in loom(*command.split(), status=2).stderr.decode()
    assert len(disk.list()) == 0


def test_harmless_repeats_are_accepted(loom, disk, root):
    for slug in "abc":
        disk.write("Title", slug=slug)
    arguments = f"--root {shlex.quote(str(root))} list --root {shlex.quote(f'{root}/.')} --limit 1 --limit 2"
    assert len(loom.json(*shlex.split(arguments), "--by", "alice", "--by", "alice")["results"]) == 2
    echo = sys.executable, "-c", "import sys; print(*sys.argv[1:], end='')"
    assert loom("run", "--", *echo, "--root", "a", "--root", "b").stdout == b"--root a --root b"


def test_every_commit_that_is_given_counts(loom, disk, tmp_path):
    git(tmp_path, "init")
    commit(tmp_path, "start")
    disk.write("Title", slug="n")
    for name in ("first", "second"):
        loom("--run", name, "read", "n", cwd=tmp_path)
        commit(tmp_path, name)
        loom("--run", name, "attribute", "--pending", cwd=tmp_path)
    judged = loom.json("attribute", "--success", "--commit", "HEAD~", "--commit", "HEAD", cwd=tmp_path)
    assert (len(judged["commits"]), len(judged["runs"]), disk.read("n").success_count) == (2, 2, 2)
