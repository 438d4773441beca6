"""stats."""

import pytest
from support import days_ago

from loom_cli import Notebook


def test_stats(nb):
    for slug in ("good", "bad", "idle"):
        nb.write(slug, slug=slug)
    with days_ago(200):
        nb.attribute(False, "bad")
    for success, notes in ((True, "good"), (True, ["good", "bad"]), (False, "bad")):
        nb.attribute(success, notes)
    stats = nb.stats()
    assert [[use.slug for use in uses] for uses in (stats.helpful, stats.failing, stats.never_read)] == [
        ["good"],
        ["bad"],
        ["idle"],
    ]
    assert (stats.success_rate, [(period.runs, period.successes) for period in stats.timeline]) == (
        0.5,
        [(1, 0), (3, 2)],
    )


def test_a_note_is_named_only_on_clear_evidence(loom, disk):
    def named():
        rows = (line.split("\t") for line in loom("stats", "--limit", "1").stdout.decode().splitlines())
        return [row[:2] for row in rows if row[0] in ("helpful", "failing")]

    for slug in ("good", "bad", "habit"):
        disk.write(slug, slug=slug)
    for number in range(10):
        if number == 3:
            assert named() == []
            assert "do not show yet" in loom.at_terminal("stats").finish().text
        disk.attribute(True, ["good", "habit"])
        disk.attribute(False, ["bad", "habit"])
    assert named() == [["helpful", "good"], ["failing", "bad"]]
    assert [(use.slug, use.is_clear) for use in disk.stats().helpful] == [("good", True), ("habit", False)]


def test_among_many_notes_one_that_looks_lucky_is_not_named():
    nb = Notebook.in_memory(author="alice")
    slugs = [nb.write("Note").slug for _ in range(20)]
    for number in range(10):
        nb.attribute(number > 0, slugs[0])
    for number in range(40):
        nb.attribute(number % 2 == 0, slugs[1])
    assert nb.stats().helpful[0].is_clear
    for number in range(10):
        nb.attribute(number % 2 == 0, slugs[2:])
    assert not any(use.is_clear for use in nb.stats().helpful)


def test_success_with_and_without_notes(loom, disk):
    disk.write("Title", slug="n")
    assert "Nothing can be said" in disk.stats().conclusion
    for number in range(40):
        with disk.run() as run:
            run.attribute(number % 10 < (9 if number < 20 else 3), ["n"] * (number < 20))
        if number == 21:
            assert "could be chance" in disk.stats().conclusion
    stats = disk.stats()
    # Wilson's intervals for 18 and for 6 of 20.
    assert stats.with_notes.interval == pytest.approx([0.699, 0.972], abs=0.001)
    assert stats.without_notes.interval == pytest.approx([0.145, 0.519], abs=0.001)
    assert "more often: +60 points (+30 to +77). It proves no cause" in stats.conclusion
    screen = loom.at_terminal("stats").finish().text
    assert ("90%  with notes  70% to 97%, from 20 runs" in screen, "\u2588" in screen) == (True, True)


def test_searches_that_found_nothing_are_listed_until_a_note_answers_them(nb):
    nb.write("Pool", "Connections.")
    for query in ("kafka lag", "Kafka  lag", "pool"):
        nb.search(query)
    nb.search("connections", kind="plan")
    with nb.run() as run:
        nb.context("rotate certificates")
        run.attribute(False)
    assert [(miss.query, miss.count) for miss in nb.stats().found_nothing] == [
        ("Kafka lag", 2),
        ("rotate certificates", 1),
    ]
    nb.write("Kafka lag", "Add consumers.")
    assert [miss.query for miss in nb.stats().found_nothing] == ["rotate certificates"]


def test_a_note_that_a_pending_run_used_has_been_read(nb):
    for slug in ("used", "idle"):
        nb.write(slug, slug=slug)
    with nb.run() as run:
        nb.read("used")
        run.attribute(pending=True)
    stats = nb.stats()
    assert ([use.slug for use in stats.never_read], stats.runs, stats.pending) == (["idle"], 0, 1)
