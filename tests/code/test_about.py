"""Notes that are tied to code, and what makes them stale."""

import os
import shutil
import subprocess

import pytest
from support import PROJECT, git, set_file_age, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook, make_tools
from loom_cli.code.ties import CodeFile
from loom_cli.code.work_tree import WorkTree

CODE = "".join(f"line {number} of the payment client\n" for number in range(1, 31))


@pytest.fixture
def code(disk, tmp_path, monkeypatch):
    """A committed file, with the notes `lines` and `whole` about it."""
    git(tmp_path, "init")
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "src/pay.py").parent.mkdir()
    path.write_text(CODE)
    disk.write("Retries", "Three tries.", slug="lines", about="src/pay.py:10-14")
    disk.write("Client", "It is synchronous.", slug="whole", about="src/pay.py")
    commit(tmp_path)
    return path


def commit(top):
    git(top, "add", "--all")
    git(top, "commit", "--allow-empty", "-m", "Change")


def stale(nb):
    return sorted(slugs(nb.list(stale=True)))


def change(path, old="line 12 ", new="LINE 12 "):
    path.write_text(path.read_text().replace(old, new))


def test_only_a_fingerprint_is_kept(disk, root, code):
    assert (disk.read("lines").about, disk.read("lines").stale, stale(disk)) == (
        ["src/pay.py:10-14"],
        False,
        [],
    )
    assert b"payment" not in b"".join(tracked_files(root).values())


def test_a_change_shows_wherever_the_note_does(disk, loom, code):
    disk.pin("whole")
    change(code)
    said = "Stale: src/pay.py:10-14 has changed."
    for note in (
        *(disk.read("lines"), disk.read_text("lines"), disk.update("lines", add_tags="x")),
        *(
            disk.search("tries").results[0],
            disk.list(tag="x").results[0],
            disk.similar(text="tries").results[0],
        ),
    ):
        assert (note.stale, note.doubts) == (True, [said])
    assert said in disk.context("three tries", strict=True).text
    assert "Stale: src/pay.py has changed." in disk.context().text
    assert said.encode() in loom("read", "lines").stderr
    for command in (["list"], ["search", "tries"], ["similar", "--text", "tries"]):
        assert said.encode() in loom(*command).stdout
        assert said in loom.at_terminal(*command).finish().text
    tools = {tool.name: tool for tool in make_tools(disk)}
    because = [{"about": "src/pay.py:10-14", "change": "changed"}]
    assert tools["read_note"]({"note": "lines"})["stale_because"] == because
    code.write_text(CODE)
    assert stale(disk) == []


def test_moved_lines_and_other_line_ends_are_no_change(disk, code):
    code.write_bytes(b"\xef\xbb\xbf" + CODE.replace("\n", "\r\n").rstrip().encode())
    assert stale(disk) == []
    code.write_text("new\nnew\n" + CODE.replace("line 20 ", "LINE 20 "))
    assert (stale(disk), disk.read("lines").about) == (["whole"], ["src/pay.py:12-16"])


@pytest.mark.parametrize("how", ["by hand", "staged", "committed", "twice", "in a shallow clone"])
def test_a_renamed_file_is_no_change(disk, code, tmp_path, monkeypatch, how):
    new = code.rename(tmp_path / "billing.py")
    if how == "staged":
        git(tmp_path, "add", "--all")
    elif how != "by hand":
        commit(tmp_path)
    if how == "twice":
        new = new.rename(tmp_path / "money.py")
        commit(tmp_path)
    if how == "in a shallow clone":
        git(tmp_path, "clone", "--depth=1", tmp_path.as_uri(), "shallow")
        monkeypatch.chdir(tmp_path / "shallow")
        disk, new = Notebook.open(), tmp_path / "shallow/billing.py"
    assert (stale(disk), disk.read("lines").about) == ([], [f"{new.name}:10-14"])
    assert sorted(disk.context(file=new.name).notes) == ["lines", "whole"]
    change(new)
    assert stale(disk) == ["lines", "whole"]


def test_a_deleted_file(disk, code, tmp_path):
    code.unlink()
    commit(tmp_path)
    assert disk.read("whole").doubts == ["Stale: src/pay.py was deleted."]
    disk.mark("whole", "current")
    disk.update("lines", "The retries are gone.")
    assert stale(disk) == []


@pytest.mark.parametrize("way", ["update", "edit", "mark"])
def test_clearing_it_follows_the_changed_lines(disk, root, code, way):
    code.write_text("new\n" * 5 + CODE.replace("line 12 ", "more\nmore\nLINE 12 "))
    etag = disk.read("lines").etag
    if way == "mark":
        assert disk.acting_as(author="bob").mark("lines", "current").etag == etag
    else:
        disk.update("lines", "Four tries.") if way == "update" else disk.edit("lines", "Three", "Four")
    assert (stale(disk), disk.read("lines").about) == (["whole"], ["src/pay.py:15-21"])
    change(code, "line 20 ", "LINE 20 ")
    assert stale(disk) == ["whole"]
    change(code, "line 14 ", "LINE 14 ")
    shutil.rmtree(root / ".loom/local")
    assert stale(disk) == ["lines", "whole"]


def test_other_changes_to_the_note_do_not_clear_it(disk, code):
    disk.update("lines", "See [[whole]].")
    change(code)
    disk.update("lines", title="Tries", add_tags="x")
    disk.mark("lines", "helpful")
    assert disk.mv("whole", "moved").mended == ["lines"]
    assert stale(disk) == ["lines", "moved"]
    assert disk.update("lines", about="").about == []
    assert not disk.update("moved", about="src/pay.py").stale


@pytest.mark.parametrize("slug", ["lines", "foreign"])
def test_an_edit_by_hand_clears_it_until_the_code_changes_again(disk, root, code, slug):
    (root / "foreign.md").write_text("Three tries.")
    disk.update("foreign", about="src/pay.py:10-14")
    change(code, "line 11 ", "LINE 11 ")
    disk.mark(slug, "current")
    change(code)
    set_file_age(code, 2)
    assert disk.read(slug).stale
    change(root / f"{slug}.md", "Three", "Four")
    set_file_age(root / f"{slug}.md", 1)
    assert not disk.read(slug).stale
    change(code, "line 13 ", "LINE 13 ")
    assert disk.update(slug, add_tags="x").stale


def test_it_ranks_below_an_equal_and_only_what_is_shown_is_checked(disk, code, tmp_path, monkeypatch):
    for number in range(8):
        (tmp_path / f"{number}.py").write_text(f"text {number}")
        disk.write("Equal", "same words", slug=f"n{number}", about=f"{number}.py")
    (tmp_path / "7.py").write_text("changed")
    assert slugs(disk.search("same words"))[-1] == "n7"
    assert slugs(disk.search("same words", stale=True)) == ["n7"]
    read, source = set(), WorkTree.source
    monkeypatch.setattr(WorkTree, "source", lambda tree, path: read.add(path) or source(tree, path))
    assert (slugs(disk.search("same words", limit=2)), read) == (["n6", "n5"], {"7.py", "6.py", "5.py"})


def test_the_notes_about_a_file(disk, code, monkeypatch):
    disk.write("Unrelated", "Soup.", slug="soup", kind="decision")
    monkeypatch.chdir(code.parent)
    for spelling in ("pay.py", "./pay.py", "src/pay.py", "src\\pay.py", str(code), "pay.py:3"):
        assert sorted(disk.context(file=spelling).notes) == ["lines", "whole"]
    disk.mark("whole", "wrong")
    assert slugs(disk.list(disputed=True)) == ["whole"]
    assert disk.context("soup", file="pay.py", strict=True).notes == ["lines", "soup"]
    assert disk.context(file="other.py", strict=True).text == ""
    disk.update("whole", "Corrected.")
    assert slugs(disk.list(disputed=True)) == []


@pytest.mark.parametrize(
    ("about", "error"),
    [
        ("src/none.py", lc.NotFoundError),
        ("src:1-2", lc.NotFoundError),
        ("src/pay.py:0-3", lc.InvalidInputError),
        ("src/pay.py:9-3", lc.InvalidInputError),
        ("src/pay.py:29-31", lc.InvalidInputError),
        ("ignored.txt", lc.InvalidInputError),
        (".git/config", lc.PathAccessError),
        ("../none", lc.PathAccessError),
        ("link", lc.PathAccessError),
    ],
)
def test_what_cannot_be_tied_to(disk, root, code, tmp_path, tmp_path_factory, about, error):
    (outside := tmp_path_factory.mktemp("outside") / "file").write_text("text")
    (tmp_path / "link").symlink_to(outside)
    for name in (".gitignore", "ignored.txt"):
        (tmp_path / name).write_text("ignored.txt")
    before = tracked_files(root)
    with pytest.raises(error):
        disk.write("Title", about=about)
    assert tracked_files(root) == before


def test_without_git_or_with_a_foreign_key(disk, root, tmp_path):
    (tmp_path / "a.py").write_text("text")
    with pytest.raises(lc.InvalidInputError, match="git init"):
        disk.write("Title", about=str(tmp_path / "a.py"))
    git(tmp_path, "init")
    (root / "bug.md").write_text("---\nabout: Report a bug @here\n---\n")
    assert disk.read("bug").about == []
    with pytest.raises(lc.ConflictError):
        disk.update("bug", about="a.py")


def test_a_strangers_note_learns_nothing_of_other_files(disk, root, code, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "pay.py"
    (tmp_path / "link").symlink_to(outside.parent)
    (tmp_path / ".gitignore").write_text(".env")
    (tmp_path / ".env").write_text("private")
    text, seen = (root / "whole.md").read_text(), []
    for content in (None, CODE, "other"):
        if content:
            outside.write_text(content)
        seen.append([])
        for path in (str(outside), os.path.relpath(outside, tmp_path), "link/pay.py", ".git/config"):
            (root / "whole.md").write_text(text.replace("src/pay.py", path))
            seen[-1].append((disk.read("whole").about, disk.read("whole").doubts))
    assert seen[0] == seen[1] == seen[2]
    (root / "whole.md").write_text(text.replace("src/pay.py", ".env"))
    tie = disk.files.read("whole.md").partition("about:")[2].partition("\n")[0]
    disk.update("whole", "New text.")
    assert tie in disk.files.read("whole.md")


def test_a_notebook_on_its_own_branch_is_checked_against_the_callers_code(tmp_path, monkeypatch):
    git(tmp_path, "init", "--bare", "remote.git")
    git(tmp_path, "clone", "remote.git", main := tmp_path / "main")
    (main / "pay.py").write_text(CODE)
    commit(main)
    git(main, "worktree", "add", "-b", "feature", feature := tmp_path / "feature")
    subprocess.run([PROJECT / "examples/notes-branch.sh"], cwd=main, check=True, capture_output=True)
    monkeypatch.chdir(main)
    nb = Notebook.open(author="alice")
    nb.write("Client", slug="n", about="pay.py")
    change(feature / "pay.py")
    for folder, expected in ((main, []), (feature, ["n"]), (tmp_path, []), (nb.root, [])):
        monkeypatch.chdir(folder)
        assert stale(nb) == expected
    monkeypatch.chdir(feature)
    nb.mark("n", "current")
    for folder in (main, feature):
        monkeypatch.chdir(folder)
        assert stale(nb) == []


def test_the_ci_recipe_lists_what_a_change_made_stale(disk, code, tmp_path):
    def listed(status):
        done = subprocess.run([PROJECT / "examples/stale-notes.sh", "HEAD^"], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (status, "")
        return [line.split("\t")[0] for line in done.stdout.splitlines()]

    change(code, "line 20 ", "LINE 20 ")
    commit(tmp_path)
    assert listed(1) == ["whole"]
    change(code)
    commit(tmp_path)
    assert listed(1) == ["lines"]
    commit(tmp_path)
    assert listed(0) == []
    assert len(git(tmp_path, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("above", ["", "import os\n" * 4])
@pytest.mark.parametrize(("changed", "is_stale"), [("pay", True), ("refund", False)])
def test_a_copy_of_the_lines_does_not_stand_in_for_them(disk, code, above, changed, is_stale):
    text = "".join(
        f"@task\ndef {name}():\n    tries = 3\n    return {name}\n\n" for name in ("pay", "refund")
    )
    (path := code.with_name("twins.py")).write_text(text)
    disk.write("Tries", "Three.", slug="n", about="src/twins.py:3")
    path.write_text(above + text)
    line = 3 + above.count("\n")
    assert (disk.read("n").stale, disk.read("n").about) == (False, [f"src/twins.py:{line}-{line}"])
    change(path, f"3\n    return {changed}", f"5\n    return {changed}")
    assert disk.read("n").stale is is_stale


def test_a_new_body_ties_the_changed_lines_and_not_their_copy(disk, code):
    (path := code.with_name("twins.py")).write_text("pay\na = 1\nb = 2\nrefund\na = 1\nb = 2\n")
    disk.write("Tries", "Two.", slug="n", about="src/twins.py:2-3")
    change(path, "2\nrefund", "5\nrefund")
    assert (disk.update("n", "Five.").about, stale(disk)) == (["src/twins.py:2-3"], [])


def test_a_folder_stands_for_the_files_in_it(disk, code, tmp_path):
    (tmp_path / "sr").mkdir()
    disk.write("Unrelated", "Soup.")
    for folder in ("src", "src/", ".", str(code.parent)):
        assert sorted(slugs(disk.list(about=folder))) == ["lines", "whole"]
    assert slugs(disk.list(about="sr")) == []


@pytest.mark.parametrize("rewrite", [CODE.replace("line 12 ", "LINE 12 "), "all new\n"])
def test_a_file_that_was_renamed_and_then_changed_still_has_its_notes(disk, code, tmp_path, rewrite):
    (tmp_path / "lib").mkdir()
    git(tmp_path, "mv", "src/pay.py", "lib/client.py")
    commit(tmp_path)
    (tmp_path / "lib/client.py").write_text(rewrite)
    commit(tmp_path)
    assert disk.read("whole").doubts == ["Stale: lib/client.py has changed."]
    for path in ("lib/client.py", "lib", "src/pay.py"):
        assert sorted(disk.context(file=path, strict=True).notes) == ["lines", "whole"]


def test_listings_and_open_questions_give_all_that_stands_against_a_note(disk, loom, code):
    disk.update(slug := disk.ask("Why is it slow?").slug, about="src/pay.py")
    disk.mark(slug, "wrong", why="It is not.")
    doubts = f"Disputed by {disk.author}: It is not."
    for _ in range(2):
        for command in (["list", "--disputed"], ["questions"], ["similar", "--text", "slow"], ["context"]):
            assert loom(*command).stdout.decode().endswith(doubts + "\n")
        change(code)
        doubts += " Stale: src/pay.py has changed."


@pytest.mark.parametrize("commits", [0, 1, 2, 3])
@pytest.mark.parametrize("other", ["mail.py", "mail/pay.py"])
def test_the_same_line_in_an_unrelated_file_is_no_rename(disk, tmp_path, monkeypatch, commits, other):
    git(tmp_path, "init")
    monkeypatch.chdir(tmp_path)
    commit(tmp_path)
    (tmp_path / "pay.py").write_text("RETRIES = 3\nTIMEOUT = 30\n")
    disk.write("Retries", "Three tries.", slug="n", about="pay.py:1")
    (tmp_path / "mail").mkdir()
    steps = (
        lambda: None,
        (tmp_path / "pay.py").unlink,
        lambda: (tmp_path / other).write_text("RETRIES = 3\nTIMEOUT = 3\n"),
    )
    for number, step in enumerate(steps):
        step()
        if number < commits:
            commit(tmp_path)
    # Of a file that git never had, only its name is known.
    assert stale(disk) == ([] if (commits, other) == (0, "mail/pay.py") else ["n"])


def test_a_file_is_followed_through_renames_and_a_move_in_two_commits(disk, code, tmp_path):
    disk.write("One line", "Text.", slug="line", about="src/pay.py:3")
    code = code.rename(tmp_path / "src/second.py")
    commit(tmp_path)
    code = code.rename(tmp_path / "third.py")
    git(tmp_path, "commit", "--all", "-m", "Without the new file")
    commit(tmp_path)
    code.rename(tmp_path / "fourth.py")
    commit(tmp_path)
    assert (stale(disk), disk.read("line").about) == ([], ["fourth.py:3-3"])


def test_the_surroundings_of_equal_copies_are_read_once(monkeypatch):
    lines = [b"same"] * 4000
    tie = CodeFile(b"\n".join(lines)).tie("a", (1001, 1400))
    lines[1200] = b"changed"
    changed, calls = CodeFile(b"\n".join(lines)), []
    around = changed._around
    monkeypatch.setattr(changed, "_around", lambda *place: calls.append(place) or around(*place))
    assert changed.find(tie, "a").lines == (799, 1198)
    assert len(calls) < 30
