"""Branches that were pruned, merged by git alone, as a server merges a pull request."""

import pytest
from support import days_ago, git

from loom_cli import Notebook
from loom_cli.learning import record_files

OLD = 12


@pytest.fixture
def nb(tmp_path, monkeypatch):
    monkeypatch.setattr(record_files, "_FEWEST_TO_PACK", 10)
    git(tmp_path, "init", "-b", "main")
    notebook = Notebook.open(tmp_path / "notebook", author="alice", create=True)
    with days_ago(400):
        for slug in ("pool", "unused"):
            notebook.write(slug, f"About the {slug} connection.", slug=slug)
    return notebook


def work(nb, queries=1):
    """Leaves a record of each sort, much like the last."""
    with nb.run() as run:
        for number in range(queries):
            nb.search(f"pool connection {number}")
        nb.read("pool")
        run.attribute(True)
    with nb.run() as run:
        nb.read("pool")
        run.attribute(pending=True)
    nb.set_verdict(run.id, "failure")
    nb.mark("pool", "current", why="Checked against the settings of the staging cluster. " * 3)


def on_two_branches(top, left, right):
    def commit():
        git(top, "add", "-A")
        git(top, "commit", "--allow-empty", "-m", "Work")

    commit()
    for branch, change in (("left", left), ("right", right)):
        git(top, "switch", "-c", branch, "main")
        change()
        commit()


@pytest.mark.parametrize(
    ("queries", "other_works", "command"), [(0, True, "merge"), (8, False, "merge"), (0, True, "rebase")]
)
def test_records_never_conflict(nb, tmp_path, queries, other_works, command):
    with days_ago(70):
        for _ in range(OLD):
            work(nb, queries)

    def change(works=True):
        result = nb.prune(older_than="30d")
        assert (result.records_packed, result.deleted) == (4 * OLD, ["unused"])
        if works:
            work(nb, queries)
            nb.write("New", "About the new connection.")

    on_two_branches(tmp_path, change, lambda: change(other_works))
    git(tmp_path, command, "left")
    assert nb.read("pool").cited_count == 2 * (OLD + 1 + other_works)
    assert nb.doctor().results == []


def test_history_that_both_trimmed_merges_without_rename_detection(nb, tmp_path):
    lines = [f"Line {number} of the advice on pools.\n" for number in range(40)]
    nb.update("pool", "".join(lines))
    nb.update("pool", "More.", append=True)

    def trim_and_update():
        nb.prune(keep_last_versions=0)
        nb.update("pool", "Yet more.", append=True)

    on_two_branches(tmp_path, trim_and_update, lambda: nb.prune(keep_last_versions=0))
    git(tmp_path, "merge", "-s", "recursive", "-X", "no-renames", "left")
    assert (len(nb.versions("pool")), nb.doctor().results) == (1, [])
