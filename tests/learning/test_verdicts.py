"""Runs that have ended, and verdicts that come later."""

import pytest
from support import days_ago, git, slugs

import loom_cli as lc
from loom_cli import Notebook


def test_a_run_that_read_nothing_is_the_baseline(loom, disk):
    loom("run", "--", "loom", "--version")
    loom("write", "Title", "--body", "x", "--run", "job")
    assert loom("attribute", "--failure", "--run", "job").stderr == b""
    with disk.run() as run:
        run.attribute(True)
    loom("run", "--", "loom", "attribute", "--failure")
    assert [(run.verdict, run.notes) for run in disk.runs()] == [
        (word, []) for word in ["failure", "success"] * 2
    ]


def test_attributing_a_run_that_does_not_exist_warns_and_records_nothing(loom, disk):
    for how in ("--success", "--pending"):
        assert b"no open run 'typo'" in loom("attribute", how, "--run", "typo").stderr
    assert disk.runs().results == []


def test_a_verdict_is_given_corrected_and_withdrawn(nb):
    nb.write("Pool", slug="n")
    with nb.run("job") as run:
        nb.search("pool exhausted")
        nb.read("n")
        assert run.attribute(pending=True).notes == ["n"]
    steps = [(None, (0, 0)), ("success", (1, 1)), ("success", (1, 1)), ("failure", (1, 0)), ("none", (0, 0))]
    for verdict, counts in steps:
        assert nb.acting_as(author="bob").runs("job", verdict=verdict).verdict == (verdict or "none")
        assert (nb.read("n").cited_count, nb.read("n").success_count) == counts
        assert slugs(nb.search("exhausted", boost_relevance=True)) == ["n"] * counts[1]
        assert (nb.stats().runs, nb.stats().pending) == (counts[0], 1 - counts[0])
    found = nb.runs("job")
    assert (found.by, found.judged_by, found.queries) == ("alice", "bob", ["pool exhausted"])
    assert (nb.runs(verdict="none").results, nb.runs(verdict="success").results) == ([nb.runs(found.id)], [])


def test_a_correction_stands_against_a_clock_that_was_ahead(nb):
    nb.attribute(True, nb.write("Title", slug="n").slug)
    (run,) = nb.runs()
    with days_ago(-5):
        nb.runs(run.id, verdict="failure")
    assert nb.runs(run.id, verdict="success").verdict == "success"


def test_a_pending_run_keeps_its_notes_from_prune(nb):
    with days_ago(90):
        for slug in ("recent", "forgotten"):
            nb.write("Title", slug=slug)
        nb.attribute(pending=True, notes="forgotten")
    nb.attribute(pending=True, notes="recent")
    assert nb.prune(older_than="0s").deleted == ["forgotten"]


def test_runs_are_never_guessed(nb):
    nb.write("Title", slug="n")
    with nb.run("job"):
        for _ in range(2):
            nb.read("n")
            nb.attribute(True)
    with nb.run("open"):
        nb.read("n")
    for name, error, words in (
        ("job", lc.ConflictError, "2 runs"),
        ("open", lc.NotFoundError, "still open"),
        ("", lc.NotFoundError, "no run"),
    ):
        with pytest.raises(error, match=words):
            nb.runs(name, verdict="failure")
    for attempt in (
        lambda: nb.runs(verdict="maybe"),
        lambda: nb.attribute(True, "n", pending=True),
        lambda: nb.attribute(pending=True, commit="HEAD"),
    ):
        with pytest.raises(lc.InvalidInputError):
            attempt()


def test_a_commit_needs_a_repository():
    with pytest.raises(lc.GitError, match="no git repository"):
        Notebook.in_memory().attribute(True, commit="HEAD")


def test_a_run_finds_its_commits_whatever_their_subjects_hold(disk, root):
    def commit(subject):
        git(root, "commit", "--allow-empty", "-m", subject)
        return git(root, "rev-parse", "HEAD").strip()

    git(root, "init")
    commit("Before")
    commit("Pasted\u2028text")
    with disk.run() as run:
        made = commit("Form\ffeed")
        assert run.attribute(pending=True).commits == [made]
