"""Path rules and file operations. Tests that take `nb` run on both backends."""

import os
import posixpath
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import bodies, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook, limits
from loom_cli.workspace import dot_loom, paths

REFUSED = [
    "..", "../x", "a/../../x", "..\\x", "/etc/passwd", "\\x", "C:\\x", "C:x", "//server/share",
    "\\\\?\\C:\\x", "a:b", "CON", "nul.txt", "d/COM1", "com¹.md", "NUL .txt", "a.", "a ", "a./b", "a<b",
    'a"b', "a|b", "a?b", "a*b", "a\0b", "a\nb", ".loom/config.toml", ".LOOM/x", "x/../.loom/x",
    ".git/config", "sub/.Git/x", ".g\u200cit/x", "GIT~1/config", "_users/bob/x.md", "_Users",
    "memories/global/k.json", "Memories/a/K.JSON",
]  # fmt: skip


def listed(listing):
    return [entry.path for entry in listing if entry.path != ".gitattributes"]


@pytest.mark.parametrize("path", REFUSED)
def test_every_operation_refuses(nb, path):
    files = nb.files
    for operation in (files.read, files.exists, files.rm, files.ls):
        with pytest.raises(lc.PathAccessError, match="is refused: "):
            operation(path)
    for attempt in (
        lambda: files.write(path, "x"),
        lambda: nb.edit(path, "a", "b"),
        lambda: nb.grep("a", path),
    ):
        with pytest.raises(PermissionError):
            attempt()


@pytest.mark.parametrize("pattern", ["../*", "*/../../*", "/*", "C:\\*", "..\\*", ".loom/*", "_users/*/*"])
def test_patterns_cannot_leave(nb, pattern):
    with pytest.raises(lc.PathAccessError):
        nb.files.glob(pattern)


@given(
    st.lists(st.sampled_from(["a", "..", ".", "", "b c", "é", "CON", "x.", ":", "\\"]) | st.text(max_size=3))
)
def test_an_accepted_path_is_inside_and_canonical(segments):
    path = "/".join(segments)
    try:
        clean = paths.check_path(path)
    except lc.PathAccessError as error:
        reason = str(error)
    else:
        assert (clean or ".") == posixpath.normpath(path.replace("\\", "/") or ".")
        assert ".." not in clean.split("/")
        assert paths.check_path(clean) == clean
        return
    assert "is refused: " in reason


@given(*[st.text(min_size=1, max_size=8).filter(str.strip)] * 2)
@example("a/b", "a_b")
@example("Bob", "bob")
@example("con", "%63on")
def test_encoded_names_stay_apart_on_every_system(one, other):
    encoded = [paths.encode_name(name, "name") for name in (one, other)]
    assert paths.check_path(encoded[0]) == encoded[0]
    assert paths.decode_name(encoded[0]) == unicodedata.normalize("NFC", one)
    same = unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)
    assert (encoded[0].lower() == encoded[1].lower()) == same


def test_write_read_list_delete(nb):
    files = nb.files
    assert files.write("a\\b/../c.txt", "héllo").size == 6
    files.write("a/raw.bin", b"\0\xff")
    assert (files.read("./a//c.txt"), files.read_bytes("a/raw.bin")) == ("héllo", b"\0\xff")
    assert [(entry.path, entry.type) for entry in files.ls("a")] == [
        ("a/c.txt", "file"),
        ("a/raw.bin", "file"),
    ]
    assert (files.exists("a"), files.exists("a/c.txt/x")) == (True, False)
    for path in ("a", "a/c.txt/x", "a/C.txt", "A/new.txt"):
        with pytest.raises(lc.ConflictError):
            files.write(path, "x")
    with pytest.raises(ValueError, match="folder"):
        files.read("a")
    files.rm("a/c.txt")
    for operation in (files.read, files.rm, files.ls, lambda path: files.glob(f"{path}/*")):
        with pytest.raises(FileNotFoundError):
            operation("a/c.txt")


def test_glob(nb):
    for path in ("a.txt", "d/b.txt", "d/e/c.txt", "d/e/c.csv", ".hidden/x.txt"):
        nb.files.write(path, "x")
    assert listed(nb.files.glob("*.txt")) == ["a.txt"]
    assert listed(nb.files.glob("**/*.txt")) == ["a.txt", "d/b.txt", "d/e/c.txt"]
    assert listed(nb.files.glob("*/?.[t]xt", "d")) == ["d/e/c.txt"]
    assert listed(nb.files.glob("d/**")) == ["d/b.txt", "d/e", "d/e/c.csv", "d/e/c.txt"]
    assert listed(nb.files.glob(".*/*")) == [".hidden/x.txt"]


def test_closed_places_are_not_listed_or_searched(nb):
    nb.memory().save("key", "secret")
    nb.acting_as(user="bob").write("Secret", "secret")
    nb.attribute(True, nb.write("Open", "old text", slug="open").slug)
    nb.update("open", "new text")
    assert listed(nb.files.ls()) == [".history", "memories", "open.md"]
    assert listed(nb.files.glob("**/*.json")) + listed(nb.files.glob(".*/**/*.json")) == []
    assert nb.grep("secret|success|old text", ignore_case=True).matches == {}
    (revision,) = nb.grep("old text", ".history").matches
    for change in (
        nb.files.rm,
        lambda path: nb.files.write(path, ""),
        lambda path: nb.edit(path, "old", "x"),
    ):
        with pytest.raises(lc.PathAccessError, match="revisions never change"):
            change(revision)


def test_grep_reads_any_encoding_and_skips_binaries(nb):
    nb.files.write("wide.txt", "one\r\nCafé two\r\n".encode("utf-16"))
    nb.files.write("d/old.txt", "café two".encode("latin-1"))
    nb.files.write("image.png", b"\x89\0two")
    for pattern, options in (("two", {}), ("CAFÉ", {"ignore_case": True}), ("é two$", {})):
        found = nb.grep(pattern, **options).matches
        assert {path: [(m.line, m.text) for m in lines] for path, lines in found.items()} == {
            "d/old.txt": [(1, "café two")],
            "wide.txt": [(2, "Café two")],
        }
    assert list(nb.grep("two", glob="old.*").matches) == ["d/old.txt"]


def test_runaway_patterns_are_stopped(nb, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    nb.files.write("x.txt", "a" * 80 + "!")
    for pattern in ("^(a|aa)+$", "((a{1000}){1000}){1000}"):
        with pytest.raises(lc.LimitError):
            nb.grep(pattern)


def test_edit_keeps_encoding_and_line_ends(nb):
    nb.files.write("w.txt", "a\r\nb\r\nc\r\n".encode("utf-16"))
    assert nb.edit("w.txt", "a\nb", "x\ny\nz").replacements == 1
    assert nb.files.read_bytes("w.txt") == "x\r\ny\r\nz\r\nc\r\n".encode("utf-16")


def test_file_commands_obey_the_rules_of_notes(nb):
    note = nb.write("Year 20", "Limit 20.", slug="n")
    bob = nb.acting_as(author="bob")
    for change in (
        lambda: bob.edit("n.md", "Limit", "x"),
        lambda: bob.files.write("n.md", ""),
        lambda: bob.files.rm("n.md"),
    ):
        with pytest.raises(lc.OwnershipError):
            change()
    for old, new in (("author: alice", "author: bob"), (note.id, "other"), ("body_digest:", "digest:")):
        with pytest.raises(lc.OwnershipError):
            nb.edit("n.md", old, new)
    with pytest.raises(lc.OwnershipError):
        nb.files.write("n.md", "No header.")
    with pytest.raises(lc.ConflictError):
        nb.edit("n", "tags: []", "tags: [a, b")
    assert nb.edit("Year 20", "20", "30", all=True).replacements == 1
    assert nb.edit("n", "20", "30").replacements == 1
    nb.files.write("n.md", nb.files.read("n.md").rstrip() + " More.")
    now = nb.read("n")
    assert (now.title, now.body, now.revision, now.created_at) == (
        "Year 30",
        "Limit 30. More.",
        4,
        note.created_at,
    )
    assert bodies(nb, "n") == ["Limit 20.", "Limit 30.", "Limit 30."]
    nb.files.rm("n.md")
    assert listed(nb.files.ls()) == []


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    (folder / "secret.md").write_text("secret")
    yield folder
    assert tracked_files(folder) == {"secret.md": b"secret"}
    assert os.listdir(folder) == ["secret.md"]


def test_links_cannot_lead_out_or_into_closed_places(disk, root, outside):
    disk.acting_as(user="bob").write("Theirs", "secret", slug="secret")
    for name, target in {"out": outside, "user": "_users/bob", "loop": "loop", "own": ".loom"}.items():
        (root / name).symlink_to(target)
        for attempt in (disk.files.read, disk.read, disk.files.rm, lambda path: disk.files.write(path, "x")):
            with pytest.raises((lc.PathAccessError, lc.NotFoundError)):
                attempt(f"{name}/secret.md")
        with pytest.raises(lc.PathAccessError):
            disk.write("New", slug=f"{name}/new")
    (root / "leak.md").symlink_to(outside / "secret.md")
    assert disk.grep("secret").matches == {}
    assert [skipped.path for skipped in disk.search("secret").skipped] == ["leak.md"]
    assert slugs(disk.list()) == []


def test_a_link_inside_is_its_target(disk, root):
    disk.write("Real", "text", slug="real")
    (root / "alias.md").symlink_to("real.md")
    with pytest.raises(lc.OwnershipError):
        disk.acting_as(author="bob").files.write("alias.md", "x")
    assert disk.update("alias", "new").slug == "real"
    assert (slugs(disk.list()), disk.list().skipped) == (["real"], [])
    disk.files.rm("alias.md")
    assert disk.read("real").body == "new"


@pytest.mark.parametrize(
    "place", [".history", ".loom/local", ".loom/outcomes", "_users/bob", "_users", "memories"]
)
def test_looms_own_folders_cannot_be_links(tmp_path, outside, place):
    (tmp_path / "nb" / place).parent.mkdir(parents=True)
    (tmp_path / "nb" / place).symlink_to(outside)
    (tmp_path / "nb" / "note.md").write_text("text")
    nb = Notebook.open(tmp_path / "nb")

    def use_everything():
        nb.update("note", "new")
        nb.attribute(True, "note")
        nb.memory().save("key", "value")
        nb.acting_as(user="bob").write("Title")

    with pytest.raises(lc.PathAccessError):
        use_everything()
    assert slugs(nb.search("text new")) == ["note"]


@pytest.mark.needs("POSIX permissions")
def test_modes_survive_and_revisions_are_as_private(disk, root):
    disk.write("Private", "one", slug="private")
    (root / "private.md").chmod(0o640)
    disk.update("private", "two")
    modes = [path.stat().st_mode & 0o777 for path in (root / "private.md", *root.glob(".history/private/*"))]
    assert modes == [0o640, 0o640]


def test_a_move_to_below_a_file_is_refused_and_changes_nothing(nb):
    note = nb.write("Note", "text", slug="n")
    nb.files.write("file", "text")
    with pytest.raises(lc.ConflictError, match="nothing can go in it"):
        nb.mv("n", "file/n")
    assert nb.read("n").etag == note.etag


def test_appends_from_several_threads_are_all_kept(nb):
    backend, log, interval = nb._partition.backend, f"{dot_loom.LOCAL}/log", sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: [backend.append(log, b"x") for _ in range(1000)], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert len(backend.read(log)) == 4000
