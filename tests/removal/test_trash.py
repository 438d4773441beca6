import errno
import json
import os

import pytest
from support import bodies, days_ago, git, slugs, tracked_files

import loom_cli as lc


def names(nb):
    return [(item.name, item.type) for item in nb.trash.list()]


@pytest.mark.parametrize("way", ["prune", "rm"])
def test_a_note_comes_back_with_history_and_counts(nb, way):
    with days_ago(90):
        nb.write("Old plan", "one", slug="plans/old")
        nb.update("plans/old", "two")
        nb.attribute(False, "plans/old")
    before = nb.read("plans/old")
    nb.prune(older_than="30d", min_cited_count=2) if way == "prune" else nb.files.rm("plans/old.md")
    assert (names(nb), slugs(nb.search("two"))) == ([("plans/old", "note")], [])
    with pytest.raises(lc.NotFoundError, match="it was deleted"):
        nb.read("plans/old")
    assert nb.acting_as(author="bob").trash.restore("old plan").slug == "plans/old"
    assert (nb.read("plans/old"), bodies(nb, "plans/old")) == (before, ["one"])
    assert (names(nb), slugs(nb.search("two")), nb.doctor().results) == ([], ["plans/old"], [])
    assert nb.prune(older_than="30d", min_cited_count=2).deleted == []


def test_files_memories_and_trimmed_revisions(nb):
    nb.files.write("a/b.bin", b"\0\1")
    nb.files.rm("a/b.bin")
    for scope in ("user:1", "user:2"):
        nb.memory(scope).save("Key", scope)
        nb.memory(scope).delete("Key")
    nb.write("Note", "one", slug="n")
    nb.update("n", "two")
    nb.prune(keep_last_versions=0)
    nb.mv("n", "moved")
    assert names(nb) == [("n", "revisions"), ("Key", "memory"), ("Key", "memory"), ("a/b.bin", "file")]
    with pytest.raises(lc.ConflictError, match="names 2 things"):
        nb.trash.restore("Key")
    for name in ("Key", "a/b.bin", "n"):
        nb.trash.restore(name, scope="user:1")
    assert (nb.memory("user:1").get("Key").content, nb.files.read_bytes("a/b.bin")) == ("user:1", b"\0\1")
    assert (bodies(nb, "moved"), names(nb)) == (["one"], [("Key", "memory")])


def test_nothing_is_overwritten(nb):
    for body in ("first", "second"):
        nb.write("Note", "draft " + body, slug="n")
        nb.update("n", body)
        nb.files.rm("n.md")
    nb.trash.restore("n")
    with pytest.raises(lc.ConflictError, match="is taken"):
        nb.trash.restore("n")
    with pytest.raises(lc.PathAccessError):
        nb.trash.restore("n", to="../out")
    nb.trash.restore("n", to="older")
    assert [(nb.read(slug).body, bodies(nb, slug)) for slug in ("n", "older")] == [
        ("second", ["draft second"]),
        ("first", ["draft first"]),
    ]


def test_it_empties_itself_by_age(disk, root):
    for name, days in (("old.txt", 32), ("recent.txt", 29)):
        with days_ago(days):
            disk.files.write(name, f"text of {name}")
            disk.files.rm(name)
    assert names(disk) == [("recent.txt", "file")]
    with pytest.raises(lc.NotFoundError):
        disk.trash.restore("old.txt")
    disk.write("Any change")
    assert len(list(root.glob(".loom/local/trash/*"))) == 1
    assert (disk.trash.empty().deleted, list(root.glob(".loom/local/trash/*"))) == (1, [])


def test_it_is_each_users_own_and_out_of_git(disk, root):
    git(root, "init")
    eve = disk.acting_as(user="eve")
    eve.write("Hers", slug="n")
    eve.files.rm("n.md")
    assert (names(disk), disk.trash.empty().deleted, names(eve)) == ([], 0, [("n", "note")])
    assert "_users" not in git(root, "status", "--porcelain", "--untracked-files=all")
    assert eve.trash.empty("n").deleted == 1
    assert names(eve) == []


def test_a_planted_list_restores_nothing(disk, root):
    disk.files.write("a.txt", "text")
    disk.files.rm("a.txt")
    (listed,) = root.glob(".loom/local/trash/*/*.json")
    stored, before = json.loads(listed.read_text()), tracked_files(root.parent)
    for item in (
        *(["file", path, []] for path in ("../a.txt", "/a.txt", ".git/hooks/a.txt", ".loom/config.toml")),
        ["note", "a.txt", ["../0001-00000000.md"]],
        ["file", 7, []],
    ):
        listed.write_text(json.dumps(stored | {"items": [item]}))
        assert (names(disk), len(disk.trash.list().skipped)) == ([], 1)
        with pytest.raises(lc.NotFoundError):
            disk.trash.restore(f"{listed.stem}-0")
    assert tracked_files(root.parent) == before


def test_a_trash_on_another_mount(disk, monkeypatch):
    replace = os.replace

    def within_a_mount(old, new):
        if (".loom/local" in old) != (".loom/local" in new):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        replace(old, new)

    monkeypatch.setattr(os, "replace", within_a_mount)
    disk.write("Note", "text", slug="n")
    disk.files.rm("n.md")
    assert slugs(disk.list()) == []
    disk.trash.restore("n")
    assert disk.read("n").body == "text"


def test_a_memory_whose_scope_has_the_name_of_a_private_folder(nb):
    nb.memory("_users").save("key", "text")
    nb.memory("_users").delete("key")
    nb.trash.restore("key")
    assert nb.memory("_users").get("key").content == "text"


def test_rm_takes_any_name_of_a_note_that_is_yours(nb):
    slug = nb.write("Old plan", "One").slug
    nb.update(slug, "Two")
    with pytest.raises(PermissionError, match="belongs to alice"):
        nb.acting_as(author="bob").rm(slug)
    assert (nb.rm("Old plan").slug, list(nb.list())) == (slug, [])
    nb.trash.restore(slug)
    assert (nb.read(slug).body, len(nb.versions(slug))) == ("Two", 1)
