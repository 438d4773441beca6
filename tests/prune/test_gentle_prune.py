"""What prune keeps for the sake of other notes, its reasons, its filters and archiving."""

import pytest
from support import days_ago, set_file_age, slugs

import loom_cli as lc


def test_a_kept_note_keeps_those_it_needs(nb):
    with days_ago(90):
        for slug in ("kept", "doomed", "linked", "being-read"):
            nb.write(f"Why {slug}?", slug=slug, kind="question")
            for title in ("first", "second"):
                nb.mv(nb.answer(slug, "Because.").slug, f"{slug}-{title}")
        nb.attribute(True, "kept")
        nb.write("Far", slug="far")
        nb.update("linked", "See [[far]].")
        nb.write("Rules", "See [[Why linked?]].", slug="rules")
        nb.pin("rules")
    with nb.run("open"):
        nb.read("being-read")
    plan = nb.prune(older_than="30d", dry_run=True)
    reasons = {one.slug: (one.action, one.reason) for one in plan.reasons}
    assert sorted(reasons) == sorted(slugs(nb.list()))
    assert reasons["kept-second"] == ("keep", "it answers 'kept', which is kept")
    assert reasons["linked"] == ("keep", "the pinned note 'rules' links to it")
    assert reasons["rules"] == ("keep", "it is pinned")
    assert reasons["far"] == ("delete", "it is old and was never cited")
    gone = ["doomed", "doomed-first", "doomed-second", "far"]
    assert sorted(nb.prune(older_than="30d").deleted) == sorted(plan.deleted) == gone


def test_read_often_and_never_helped(nb):
    with days_ago(90):
        for slug in ("useless", "helped", "marked"):
            nb.write(slug, slug=slug)
            for _ in range(5):
                nb.attribute(False, slug)
        nb.attribute(True, "helped")
        nb.mark("marked", "helpful")
    assert nb.prune(older_than="30d").deleted == []
    assert nb.prune(older_than="30d", min_success_count=1).deleted == ["useless"]
    with pytest.raises(lc.InvalidInputError):
        nb.prune(min_success_count=-1)


def test_filters_narrow_it(nb):
    with days_ago(90):
        for slug, tag in (("a", "scratch"), ("archived", "scratch"), ("b", "other"), ("wrong", "other")):
            nb.write(slug, "one", slug=slug, tags=tag)
            nb.update(slug, "two")
        nb.archive("archived")
        nb.mark("wrong", "wrong")
    assert nb.prune(keep_last_versions=0, tag="scratch").versions_deleted == 2
    assert nb.prune(older_than="30d", tag="typo").deleted == []
    assert nb.prune(older_than="30d", tag="scratch").deleted == ["a", "archived"]
    assert nb.prune(older_than="30d", disputed=True).deleted == ["wrong"]
    with pytest.raises(lc.InvalidInputError, match="blank"):
        nb.prune(older_than="30d", tag=[""])


def test_archiving_instead(nb):
    with days_ago(90):
        nb.acting_as(author="bob").write("Old", "text", slug="n")
    assert nb.prune(older_than="30d", archive=True, confirm=lambda plan: False).dry_run
    result = nb.prune(older_than="30d", archive=True)
    assert (result.archived, result.notes_archived, result.deleted) == (["n"], 1, [])
    assert (slugs(nb.list()), nb.read("n").body, nb.trash.list().results) == ([], "text", [])
    assert nb.prune(older_than="0s", archive=True).archived == []


def moving(nb, stage, old, new):
    """The notebook, for a prune that has `old` moved as it comes to the last item of a stage."""
    moved = []

    def meanwhile(label, done, total):
        if (label, done) == (stage, total - 1) and not moved:
            moved.append(nb.mv(old, new))

    return lc.Notebook.open(nb.root, on_progress=meanwhile)


@pytest.mark.parametrize("slug", ["a-read-before", "z-never-read"])
def test_a_pinned_note_that_moves_during_the_prune_still_keeps_its_links(disk, slug):
    with days_ago(90):
        disk.write("Linked", slug="linked")
        disk.write("Unused", slug="unused")
        disk.pin(disk.write("Rules", "See [[linked]].", slug=slug).slug)
    result = moving(disk, "Reading notes", slug, "rules").prune(older_than="30d")
    assert (result.deleted, result.notes_kept, result.skipped) == (["unused"], 2, [])


def test_a_foreign_note_that_moves_during_the_prune_keeps_its_citations(disk, root):
    (root / "cited.md").write_text("Written by hand.")
    set_file_age(root / "cited.md", 90)
    disk.attribute(True, "cited")
    pruning = moving(disk, "Reading outcomes", "cited", "moved")
    assert pruning.prune(older_than="30d", include_unmanaged=True).deleted == []
    assert slugs(disk.list()) == ["moved"]


def test_prune_counts_marks_as_read_does(nb):
    def reason():
        return nb.prune(older_than="30d", dry_run=True).reasons[0].reason

    with days_ago(90):
        nb.write("Pool", slug="pool")
        for _ in range(3):
            nb.mark("pool", "helpful")
    assert (nb.read("pool").helpful_count, reason()) == (1, "it helped in 1 of 1 uses")
    nb.mark("pool", "wrong")
    assert (nb.read("pool").helpful_count, reason()) == (0, "it is old and was never cited")


@pytest.mark.parametrize(("last", "helpful"), [("current", 3), ("wrong", 0)])
def test_marks_count_as_they_do_for_read(nb, last, helpful):
    with days_ago(400):
        nb.write("Title", slug="n")
        for _ in range(3):
            with nb.run() as run:
                nb.mark("n", "helpful")
                run.attribute(False, [])
    with days_ago(399):
        nb.mark("n", last)
    note, (reason,) = nb.read("n"), nb.prune(older_than="30d", min_success_count=1, dry_run=True).reasons
    assert (note.helpful_count, reason.action) == (helpful, "keep" if helpful else "delete")
    assert f"helped in {helpful} of {helpful + note.cited_count}" in reason.reason
