"""Moves between the project's notebook and the personal one, and the personal notebook's own git."""

from pathlib import Path

import fake_secrets
import pytest
from support import git

import loom_cli as lc
from loom_cli.notes.store import NoteStore


@pytest.fixture
def mine(home):
    return lc.Notebook.open(personal=True, author="alice")


def test_to_the_personal_notebook(project, disk):
    note = disk.write("Proxy", "One.", slug="net/proxy")
    disk.update("net/proxy", "Two.")
    disk.write("Setup", "See [[net/proxy]].", slug="setup")
    disk.mark("net/proxy", "helpful")
    git(project.top, "add", "-A")
    git(project.top, "commit", "-m", "Notes")
    done = project.loom("mv", "net/proxy", "me:zanzibar")
    assert done.stdout == b"me:zanzibar\n"
    assert b"in setup" in done.stderr
    assert b"history still holds" in done.stderr
    moved = disk.read("me:zanzibar")
    assert (moved.id, moved.body, moved.helpful_count) == (note.id, "Two.", 1)
    assert lc.Notebook.open(personal=True).read("zanzibar", version=1).body == "One."
    assert [one.name for one in disk.trash.list()] == ["net/proxy"]
    disk.mark("me:zanzibar", "helpful")
    assert "zanzibar" not in project.all_that_git_would_take()


def test_to_the_project_only_the_present_text_goes(project, disk, mine):
    note = mine.write("Flaky", "My quokka rant.", slug="flaky")
    mine.update("flaky", "Retry once.")
    mine.supersede("flaky", mine.write("Diary", slug="wombat").slug)
    disk.mark("me:flaky", "helpful")
    assert disk.mv("me:flaky", ".").slug == "flaky"
    moved = disk.read("flaky")
    assert (moved.id, moved.body, moved.helpful_count) == (note.id, "Retry once.", 1)
    shared = project.all_that_git_would_take()
    assert ("quokka" in shared, "wombat" in shared, list(disk.doctor())) == (False, False, [])
    mine.trash.restore("flaky")
    assert mine.read("flaky", version=1).body == "My quokka rant."


@pytest.mark.parametrize(
    ("words", "printed", "in_project", "in_personal"),
    [
        ("ours me:", "me:ours", [], ["a/own", "ours"]),
        ("ours me:b/", "me:b/ours", [], ["a/own", "b/ours"]),
        ("me:a/own notebook:", "a/own", ["a/own", "ours"], []),
        ("Own b/", "b/own", ["b/own", "ours"], []),
        ("me:a/own me:new", "me:new", ["ours"], ["new"]),
        ("--personal a/own new", "new", ["ours"], ["new"]),
        ("--personal me:a/own notebook:new", "notebook:new", ["new", "ours"], []),
    ],
)
def test_the_ways_to_say_it(project, disk, mine, words, printed, in_project, in_personal):
    disk.write("Ours", slug="ours")
    mine.write("Own", slug="a/own")
    assert project.loom("mv", *words.split()).stdout.decode() == printed + "\n"
    assert [sorted(note.slug for note in one.list()) for one in (disk, mine)] == [in_project, in_personal]


def test_what_is_refused_stays_where_it_is(project, disk, mine, root):
    fake_secrets.set_secrets(root, "refuse")
    disk.acting_as(author="bob").write("Bob's", slug="bobs")
    mine.write("Key", fake_secrets.token(), slug="key")
    mine.write("Taken", slug="taken")
    for error, move in (
        (lc.OwnershipError, lambda: disk.mv("bobs", "me:")),
        (lc.ConflictError, lambda: disk.mv("bobs", "me:taken", force=True)),
        (lc.ConflictError, lambda: disk.mv("me:taken", "BOBS")),
        (lc.SecretError, lambda: disk.mv("me:key", ".")),
        (lc.PathAccessError, lambda: disk.mv("me:taken", "../out")),
    ):
        with pytest.raises(error):
            move()
    assert b"leave out --personal" in project.loom("mv", "--personal", "bobs", "me:", status=3).stderr
    assert (len(disk.list()), len(mine.list())) == (1, 2)


def test_an_interrupted_move_is_finished_by_the_same_command(disk, mine, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    disk.acting_as(author="bob").write("Note", "Text.", slug="note")
    with monkeypatch.context() as patch:
        patch.setattr(NoteStore, "delete", crash)
        with pytest.raises(KeyboardInterrupt):
            disk.mv("note", "me:", force=True)
    assert disk.read("note").body == mine.read("note").body
    with pytest.raises(lc.ConflictError, match="has this note already"):
        disk.mv("note", "me:other", force=True)
    disk.mv("note", "me:", force=True)
    assert (len(disk.list()), mine.read("note").forced_by) == (0, "alice")


def test_a_personal_note_is_only_about_globs(mine):
    assert mine.write("Tabs", about="**/Makefile").about == ["**/Makefile"]
    with pytest.raises(lc.InvalidInputError, match="only be about a glob"):
        mine.write("Tabs", about="Makefile")


def test_two_machines_sync_through_a_remote_of_its_own(project, home, tmp_path):
    git(home, "init")
    git(tmp_path, "init", "--bare", "remote.git")
    machines = [{"LOOM_PERSONAL": str(folder / "my notes")} for folder in (home, tmp_path)]
    for number, machine in enumerate(machines):
        project.loom("write", "--personal", f"Note {number}", "--body", "Text.", env=machine)
        folder = Path(machine["LOOM_PERSONAL"])
        advice = project.loom("sync", "--personal", env=machine).stderr.decode()
        assert f"`git -C '{folder}' remote add origin URL`" in advice
        git(folder, "remote", "add", "origin", tmp_path / "remote.git")
        project.loom("sync", "--personal", env=machine)
    project.loom("sync", "--personal", env=machines[0])
    for machine in machines:
        assert project.loom("list", "--personal", env=machine).stdout.count(b"\n") == 2
    assert [git(folder, "rev-list", "--all") for folder in (home, project.top)] == ["", ""]
