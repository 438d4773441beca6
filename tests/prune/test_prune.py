"""Every protection of prune."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import pytest
from support import bodies, days_ago, git, set_file_age, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook
from loom_cli.learning.record_files import pack_old_months
from loom_cli.workspace.disk import DiskBackend


def write_old(nb, slug, **options):
    with days_ago(400):
        return nb.write(slug, "text", slug=slug, **options)


def test_only_old_unused_unprotected_notes_go(nb):
    for slug in ("doomed", "cited", "updated", "pinned", "being-read", "archived"):
        write_old(nb, slug)
    write_old(nb, "decision", kind="decision")
    write_old(nb.acting_as(author="bob"), "bobs")
    nb.write("Fresh", slug="fresh")
    with days_ago(365):
        nb.update("doomed", "with history")
        nb.attribute(False, ["cited", "updated"])
        nb.pin("pinned")
        nb.archive("archived")
    nb.update("updated", "today")
    with nb.run("open"):
        nb.read("being-read")
    assert nb.prune().deleted == nb.prune(keep_last_versions=5).deleted == []
    planned = nb.prune(older_than="30d", keep_kinds=["Decision"], dry_run=True)
    assert len(nb.list(include_archived=True)) == 9
    result = nb.prune(older_than="30d", keep_kinds=["Decision"])
    assert result.deleted == planned.deleted == ["archived", "bobs", "doomed"]
    assert (result.notes_deleted, result.notes_kept) == (3, 6)
    assert not nb.files.exists(".history/doomed")
    assert nb.prune(older_than="30d", min_cited_count=2).deleted == ["cited", "decision"]


def test_a_recent_citation_is_activity(nb):
    nb.attribute(False, write_old(nb, "n").slug)
    assert nb.prune(older_than="30d", min_cited_count=5).deleted == []


def test_an_abandoned_run_protects_nothing(disk, root):
    with disk.run("abandoned"):
        disk.read(write_old(disk, "n").slug)
    set_file_age(root / ".loom/local/runs/abandoned.log", 8)
    assert disk.prune(older_than="30d").deleted == ["n"]


def test_foreign_and_hand_edited_notes_go_by_the_files_time(disk, root):
    path = root / write_old(disk, "edited").path
    path.write_text(path.read_text() + " by hand")
    (root / "foreign.md").write_text("---\nid: x\nupdated_at: 2001-01-01\n---\n")
    assert disk.prune(older_than="30d", include_unmanaged=True).deleted == []
    for name in ("edited.md", "foreign.md"):
        set_file_age(root / name, 40)
    assert disk.prune(older_than="30d").deleted == ["edited"]
    assert disk.prune(older_than="30d", include_unmanaged=True).deleted == ["foreign"]


def test_a_clean_file_goes_by_its_last_commit(disk, root):
    git(root.parent, "init")
    for name in ("old é", "dirty", "recent"):
        (root / f"{name}.md").write_text(name)
    git(root, "add", ".")
    git(root, "commit", "-m", "old", env={"GIT_COMMITTER_DATE": "2001-01-01T00:00:00Z"})
    (root / "recent.md").write_text("changed")
    git(root, "commit", "-am", "recent")
    set_file_age(root / "recent.md", 400)
    (root / "dirty.md").write_text("changed")
    (root / "untracked.md").write_text("new")
    assert disk.prune(older_than="30d", include_unmanaged=True).deleted == ["old é"]


def test_a_shared_id_protects_both(disk, root):
    shutil.copy(root / write_old(disk, "n").path, root / "copy.md")
    result = disk.prune(older_than="30d")
    assert (result.deleted, len(result.skipped)) == ([], 2)


@pytest.mark.parametrize("content", ["{", "[]", '{"id": "x", "at": "soon", "success": true, "notes": []}'])
def test_an_unreadable_record_stops_all_partitions(disk, root, content):
    write_old(disk, "n")
    (folder := root / "_users/zed/.loom/outcomes/2020-01").mkdir(parents=True)
    (folder / "bad.json").write_text(content)
    before = tracked_files(root)
    with pytest.raises(lc.ConflictError, match=r"bad\.json"):
        disk.prune(older_than="30d", all_users=True)
    assert tracked_files(root) == before


def test_users_are_pruned_only_when_asked(nb):
    bob = nb.acting_as(user="bob")
    write_old(bob, "n")
    assert nb.prune(older_than="30d").deleted == []
    with pytest.raises(lc.InvalidInputError):
        bob.prune(all_users=True)
    assert nb.prune(older_than="30d", all_users=True).deleted == ["_users/bob/n"]


def test_only_what_was_confirmed_and_is_still_unused_goes(nb):
    for slug in "ab":
        write_old(nb, slug)
    assert nb.prune(older_than="30d", confirm=lambda plan: False).dry_run

    def meanwhile(plan):
        nb.attribute(True, "a")
        write_old(nb, "unseen")
        return plan.deleted == ["a", "b"]

    assert nb.prune(older_than="30d", confirm=meanwhile).deleted == ["b"]
    assert sorted(slugs(nb.list())) == ["a", "unseen"]


@pytest.mark.parametrize("age", ["30", "", "-1d", "6M", "1x", "d"])
def test_an_unclear_age_is_refused(nb, age):
    with pytest.raises(ValueError, match="unit"):
        nb.prune(older_than=age)


@pytest.mark.parametrize(
    ("age", "goes"), [("1y 1mo", True), ("58w", False), ("399.5 days", True), ("9" * 30 + "y", False)]
)
def test_ages(nb, age, goes):
    write_old(nb, "n")
    assert nb.prune(older_than=age).notes_deleted == goes


def edit_header(root, slug, old, new):
    path = root / f"{slug}.md"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    set_file_age(path, 400)


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ("kind: [plan, Decision]", "kinds is kept"),
        ("kind:\n  - decision", "kinds is kept"),
        ("kind: plan, decision", "kinds is kept"),
        ('kind: ["[[Decision]]"]', "kinds is kept"),
        ("kind: {name: decision}", "not text"),
        ("kind: decision\nkind: plan", "set twice"),
        ("Pinned: true\npinned: false", "set twice"),
        ("cited_count: many", "whole number"),
        ("cited_count: 1,200", "whole number"),
        ("success_count: [2]", "whole number"),
        ("cited_count: 3.0", None),
        ("success_count: 2", None),
    ],
)
def test_a_header_that_may_protect_a_note_does(disk, root, lines, why):
    edit_header(root, write_old(disk, "n").slug, "kind: finding", lines)
    result = disk.prune(older_than="30d", keep_kinds="decision")
    assert result.deleted == []
    assert [why in one.reason for one in result.skipped] == ([True] if why else [])


def test_a_list_of_other_kinds_protects_nothing(disk, root):
    edit_header(root, write_old(disk, "n").slug, "kind: finding", "kind: [plan, note]")
    assert disk.prune(older_than="30d", keep_kinds="decision").deleted == ["n"]


def test_a_change_under_a_slow_clock_does_not_age_a_note(nb):
    nb.write("Made today", slug="made")
    nb.update(write_old(nb, "updated").slug, "today")
    with days_ago(400):
        for slug in ("made", "updated"):
            nb.update(slug, "under a slow clock")
    result = nb.prune(older_than="30d")
    assert (result.deleted, ["slow clock" in one.reason for one in result.skipped]) == ([], [True, True])


def test_a_note_read_as_a_file_is_read(loom, disk):
    for slug in ("by-command", "by-library"):
        write_old(disk, slug)
    loom("files", "read", "by-command.md", "--run", "job")
    with disk.run("job") as run:
        disk.files.read("by-library.md")
        assert disk.prune(older_than="30d").deleted == []
        assert run.attribute(True).notes == ["by-command", "by-library"]


@pytest.mark.parametrize(("age", "warns"), [("6m", True), ("6 m", True), ("6min", False), ("1h30m", False)])
def test_minutes_that_may_be_months(loom, disk, age, warns):
    with days_ago(1):
        disk.write("Title")
    done = loom("prune", "--older-than", age)
    assert (b"6mo" in done.stderr, len(disk.list())) == (warns, 0)


@pytest.mark.parametrize("lines_left", [0, 1, 99])
def test_a_pack_that_lost_records_stops_prune(loom, disk, root, lines_left):
    write_old(disk, "n")
    with days_ago(70):
        for _ in range(100):
            disk.attribute(True, "n")
    disk.prune()
    (pack,) = root.glob(".loom/outcomes/*/*")
    pack.write_bytes(pack.read_bytes().replace(b"\n", b"\r\n"))
    assert disk.doctor().results == []
    pack.write_text("".join(pack.read_text().splitlines(keepends=True)[:lines_left]))
    with pytest.raises(lc.ConflictError, match="altered") as raised:
        disk.prune(older_than="30d", min_cited_count=100)
    assert [(problem.path, problem.severity) for problem in disk.doctor()] == [
        (pack.relative_to(root).as_posix(), "error")
    ]
    done = loom("read", "n", "--json")
    assert (json.loads(done.stdout)["cited_count"], pack.name.encode() in done.stderr) == (lines_left, True)
    if lines_left:
        pack.rename(pack.with_name(str(raised.value).split()[-1].rstrip(".")))
        assert disk.doctor().results == []


def test_read_says_when_its_counts_lack_a_record(loom, disk, root):
    disk.attribute(True, disk.write("Title", slug="n").slug)
    (record,) = root.glob(".loom/outcomes/*/*")
    record.write_text("{")
    assert record.name.encode() in loom("read", "n", "--json").stderr


def use_by_citing(nb):
    nb.attribute(True, "n")


def use_by_reading(nb):
    with nb.run("job"):
        nb.read("n")


def use_by_editing(nb):
    with Path(nb.root, "n.md").open("a") as file:
        file.write(" by hand")


@pytest.mark.parametrize("use", [use_by_citing, use_by_reading, use_by_editing])
def test_a_note_that_is_used_after_it_was_judged_stays(disk, root, use):
    write_old(disk, "n")

    def meanwhile(label, done, total):
        if (label, done) == ("Pruning", 0):
            use(disk)

    assert Notebook.open(root, on_progress=meanwhile).prune(older_than="30d").deleted == []
    assert slugs(disk.list()) == ["n"]


@pytest.mark.parametrize("how", ["before it is taken", "through an open file", "as a new file"])
@pytest.mark.needs("renaming of open files")
def test_a_hand_edit_at_the_last_instant_is_kept(disk, root, monkeypatch, how):
    with days_ago(400):
        disk.update(write_old(disk, "n").slug, "second")
    write_old(disk, "other")
    path, replace = root / "n.md", os.replace
    saved = path.read_text() + " by hand"

    def edited_meanwhile(source, target):
        if source != str(path):
            return replace(source, target)
        with path.open("a") as editor:
            if how == "before it is taken":
                print(" by hand", end="", file=editor, flush=True)
            replace(source, target)
            editor.write(" by hand" * (how == "through an open file"))
        return path.write_text(saved) if how == "as a new file" else None

    monkeypatch.setattr(os, "replace", edited_meanwhile)
    result = disk.prune(older_than="30d")
    assert (result.deleted, [one.path for one in result.skipped]) == (["other"], ["n.md"])
    assert (disk.read("n").body, bodies(disk, "n")[0]) == ("second\n by hand", "text")


@pytest.mark.parametrize("use", [use_by_citing, use_by_reading])
def test_a_use_that_comes_too_late_is_not_acknowledged(disk, root, monkeypatch, use):
    write_old(disk, "n")
    lock = DiskBackend.lock

    def after_a_prune(*arguments):
        monkeypatch.setattr(DiskBackend, "lock", lock)
        assert Notebook.open(root).prune(older_than="30d").deleted == ["n"]
        return lock(*arguments)

    monkeypatch.setattr(DiskBackend, "lock", after_a_prune)
    with pytest.raises(lc.NotFoundError):
        use(disk)


def test_empty_history_folders_are_cleared(disk, root):
    disk.write("Kept", slug="d/kept")
    for folder in ("d/.history/gone", "d/.history/kept"):
        (root / folder).mkdir(parents=True)
    disk.prune()
    assert os.listdir(root / "d") == ["kept.md"]


def test_a_note_that_an_open_run_has_read_is_kept_with_that_reason(nb):
    with nb.run("open"):
        nb.read(write_old(nb, "n").slug)
    (kept,) = nb.prune(older_than="30d").skipped
    assert (kept.path, kept.reason) == ("n.md", "kept, since a run that has no verdict yet has used it.")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep_last_versions": 1},
        {"archive": True, "include_unmanaged": True},
        {"keep_kinds": ["decision", "listed", "typo"], "min_cited_count": 2},
        {"tags": ["chosen"]},
    ],
)
def test_a_dry_run_says_the_same_with_and_without_an_index(disk, root, options):
    with days_ago(400):
        for slug in ("old", "cited", "archived", "pinned", "linked", "copied", "broken", "revised"):
            disk.write(slug, "[[linked]]", slug=slug, tags=["chosen"] if "i" in slug else [])
        disk.write("Decision", slug="decision", kind="decision")
        disk.attribute(True, "cited")
        disk.archive("archived")
        disk.pin("pinned")
        disk.answer(disk.write("Question", slug="question", kind="question").slug, "Because.")
    for body in "abc":
        disk.update("revised", body)
    disk.update("question", "Still wanted.")
    (root / "copy.md").write_bytes((root / "copied.md").read_bytes())
    (root / "broken.md").write_text(
        (root / "broken.md").read_text().replace("kind:", "last_cited_at: x\nkind:")
    )
    (root / "foreign.md").write_text("---\nkind: [listed, other]\n---\n")
    (root / "foreign-id.md").write_text("---\nid: x\n---\n")

    def dry_run():
        warnings = []
        result = Notebook.open(root, on_warning=warnings.append).prune(
            older_than="30d", dry_run=True, **options
        )
        return result, warnings

    (root / ".loom/local/index.db").unlink(missing_ok=True)
    from_files = dry_run()
    disk.list()
    assert dry_run() == from_files
    real = disk.prune(older_than="30d", **options)
    assert (real.deleted, real.archived) == (from_files[0].deleted, from_files[0].archived) != ([], [])


def test_a_record_that_is_redacted_while_it_is_packed_does_not_come_back(disk, root):
    disk.write("Note", slug="n")
    with days_ago(70):
        for _ in range(100):
            disk.attribute(True, "n")
    files = [path.relative_to(root).as_posix() for path in root.glob(".loom/outcomes/*/*.json")]

    def renaming(packs):
        (root / files[0]).rename((root / files[0]).with_stem("redacted"))
        return True

    assert pack_old_months(DiskBackend(str(root)), files, renaming) == 0
    assert (list(root.glob("**/pack-*")), disk.read("n").cited_count) == ([], 100)


def test_counts_follow_records_into_a_pack_and_out_of_it(disk, root):
    disk.write("Note", slug="n")
    with days_ago(70):
        for _ in range(100):
            disk.attribute(True, "n")
    loose = next(root.glob(".loom/outcomes/*/*.json"))
    text, counts = loose.read_text(), [disk.read("n").cited_count]
    assert disk.prune().records_packed == 100
    pack = next(root.glob("**/pack-*"))
    spaced = partial(loose.write_text, text.replace("{", "{ "))
    for change in (int, partial(loose.write_text, text), loose.unlink, spaced, pack.unlink, loose.unlink):
        change()
        counts.append(disk.read("n").cited_count)
    assert counts == [100, 100, 100, 100, 100, 1, 0]
