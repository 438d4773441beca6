"""The tally under a hook's deadline. With no time at all, each call does only its least share of the work."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from support import days_ago

from loom_cli import times
from loom_cli.learning import summing, tally
from loom_cli.learning.records import Citation, Record, Verdict, as_file
from loom_cli.workspace import deadline, dot_loom

RUNS = 250


@pytest.fixture
def used(disk, root, monkeypatch):
    """A notebook without caches. Of the runs that cite its three notes, every tenth was judged later."""
    monkeypatch.setattr(summing, "_FEWEST_STEPS", 40)
    monkeypatch.setattr(tally, "_NEW_AT_A_TIME", 120)
    notes = [disk.write("Connection pool", "It runs dry.", slug=f"n{number}") for number in range(3)]
    with days_ago(70):
        at = times.format_time(times.now())
    for number in range(RUNS):
        note = notes[number % 3]
        records = [Record(f"r{number}", at, True, [Citation(note.id, note.slug, ["pool"])])]
        records += [Verdict(f"v{number}", at, False, run=f"r{number}")] * (number % 10 == 0)
        for record in records:
            (root / record.path).parent.mkdir(parents=True, exist_ok=True)
            (root / record.path).write_bytes(as_file(record)[record.path])
    time.sleep(0.1)  # A file that has only just changed is read again, which would use up a call.
    return disk


def hurried_totals(notebook, calls):
    """The citations and successes that each of some calls sees."""
    seen = []
    for _ in range(calls):
        with deadline.within(0):
            notes = notebook.list()
        seen.append((sum(note.cited_count for note in notes), sum(note.success_count for note in notes)))
    return seen


@pytest.mark.parametrize("is_packed", [False, True])
def test_it_is_built_across_calls_and_each_finds_notes(used, root, is_packed):
    if is_packed:
        assert used.prune().records_packed == RUNS
    used.mark("n0", "wrong")
    shutil.rmtree(root / dot_loom.LOCAL)
    with deadline.within(0):
        found = used.context("the connection pool runs dry")
        assert (len(found.notes), [note.slug for note in used.list() if note.disputes]) == (3, ["n0"])
    seen = hurried_totals(used, 20)
    assert seen[0] < seen[-1] == (RUNS, 225)


def test_a_command_finishes_what_hooks_began(used):
    hurried_totals(used, 3)
    assert (used.stats().runs, used.stats().successes, used.read("n1").cited_count) == (RUNS, 225, 83)


def test_packing_loses_no_count_on_the_way_and_deleting_is_followed(used, root):
    used.stats()
    used.prune()
    assert set(hurried_totals(used, 5)) == {(RUNS, 225)}
    shutil.rmtree(root / dot_loom.OUTCOMES)
    assert hurried_totals(used, 12)[-1] == (0, 0)
    assert used.stats().runs == 0


def test_it_does_not_wait_for_another_process_that_is_counting(used, root):
    used.stats()
    used.attribute(True, "n0")
    with closing(sqlite3.connect(root / dot_loom.TALLY)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert hurried_totals(used, 1) == [(RUNS, 225)]
    assert hurried_totals(used, 5)[-1] == (RUNS + 1, 226)
