"""The index follows the files."""

import os
import time
from operator import attrgetter

import pytest
from needs import IS_WINDOWS
from support import git, slugs

from loom_cli.index import note_cache
from loom_cli.notes.store import NoteStore


@pytest.mark.parametrize("settled", [False, True])
def test_the_next_search_sees_a_hand_edit(disk, root, settled):
    path = root / "d" / "n.md"
    path.parent.mkdir()
    for word in ("apple", "mango", "lemon"):
        path.write_text(word)
        if not IS_WINDOWS:  # There, an edit that keeps the size and resets the time is missed.
            os.utime(path, (1_000_000, 1_000_000))
        time.sleep(0.08 * settled)
        assert [hit.snippet for hit in disk.search("apple mango lemon")] == [word]
        assert slugs(disk.search(word)) == ["d/n"]
    path.parent.rename(root / "e")
    assert slugs(disk.search("lemon")) == ["e/n"]
    (root / "e" / "n.md").unlink()
    assert slugs(disk.list()) == []


def test_an_edit_within_one_tick_of_a_coarse_clock(disk, root, monkeypatch):
    real, second = os.lstat, time.time_ns() // 10**9 * 10**9

    def coarse(*arguments, **options):
        status = real(*arguments, **options)
        return os.stat_result(
            status, {"st_mtime_ns": second, "st_ctime_ns": second, "st_mtime": second / 1e9}
        )

    monkeypatch.setattr(os, "lstat", coarse)
    monkeypatch.setattr(time, "time_ns", lambda: second + 900_000_000)
    for word in ("apple", "mango"):
        (root / "n.md").write_text(word)
        assert slugs(disk.search(word)) == ["n"]


def test_the_next_search_sees_another_branch(disk, root):
    git(root, "init")
    for branch in ("apple", "mango"):
        git(root, "checkout", "-b", branch)
        (root / "n.md").write_text(branch)
        git(root, "add", ".")
        git(root, "commit", "-m", branch)
        assert slugs(disk.search(branch)) == ["n"]
    git(root, "checkout", "apple")
    assert (slugs(disk.search("apple")), slugs(disk.search("mango"))) == (["n"], [])
    assert git(root, "status", "--porcelain") == ""


def test_a_first_index_is_the_same_from_several_processes(disk, root, monkeypatch):
    git(root, "init")
    (root / ".loom/config.toml").write_text("format = 1\nuse_gitignore = true\n")
    (root / ".gitignore").write_text("ignored.md\n")
    for number in range(40):
        (root / f"n{number}.md").write_text(f"# Häuser {number}\nDie Häuser und das Haus sind #alt {number}.")
    for name, text in {"bad.md": "---\na: [\n---\n", "ignored.md": "Haus", "b.markdown": "Haus"}.items():
        (root / name).write_text(text)
    (root / "link.md").symlink_to("n1.md")
    (root / "out.md").symlink_to("..")
    git(root, "add", ".")
    git(root, "commit", "-m", "notes", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    alone = disk.list(), disk.search("haus 7", explain=True)
    assert (len(alone[0]), [one.path for one in alone[0].skipped]) == (42, ["bad.md", "out.md"])
    (root / ".loom/local/index.db").unlink()
    monkeypatch.setattr(note_cache, "_SHARED_FROM", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(NoteStore, "load_listed", None)  # Only the workers can read.
    assert (disk.list(), disk.search("haus 7", explain=True)) == alone


@pytest.mark.parametrize("name", ["n.md", "d/n.markdown"])
def test_a_note_is_found_again_where_a_rename_changes_no_time(disk, root, monkeypatch, name):
    as_on_windows = attrgetter("st_mtime_ns", "st_mtime_ns", "st_size", "st_ino")
    monkeypatch.setattr("loom_cli.workspace.disk._facts", as_on_windows)
    disk.files.write(name, "apple")
    os.utime(root / name, (1_000_000, 1_000_000))
    (slug,) = slugs(disk.search("apple"))
    disk.files.rm(name)
    disk.trash.restore(slug)
    assert slugs(disk.search("apple")) == [slug]


def test_an_ignore_file_that_is_emptied_right_after_the_first_index(disk, root):
    (root / ".loom/config.toml").write_text("format = 1\nuse_gitignore = true\n")
    (root / "d/e").mkdir(parents=True)
    (root / "d/e/n.md").write_text("apple")
    (root / "d/.gitignore").write_text("n.md\n")
    time.sleep(0.08)
    assert slugs(disk.list()) == []
    (root / "d/.gitignore").write_text("")
    assert slugs(disk.list()) == ["d/e/n"]
