"""Files as people really save them."""

import codecs
import os

import pytest
from needs import needing
from support import bodies, days_ago, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook, limits

KEPT = "zip: 01234\nrelease: 1.10  # pinned\ncountry: NO\n# a comment\nat: 12:30\nhosts:\n  - a\n  - 'b'\n"
SAMPLE = "---\ntitle: Café\ntags: [db]\n---\nSome crème.\n"
SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-no-mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: text.encode("latin-1"),
    "one-stray-byte": lambda text: text.encode().replace("è".encode(), b"\xe8"),
    "blank-line-first": lambda text: b"\n" + text.encode(),
    "spaces-after-fences": lambda text: text.replace("---\n", "--- \t\n").encode(),
}


def test_other_lines_of_a_header_stay_byte_identical(disk, root):
    path = root / disk.write("Title", "Body", slug="n").path
    path.write_text(path.read_text().replace("kind:", KEPT + "kind:"))
    disk.update("n", "New", title="Other", add_tags=["x"])
    disk.archive("n")
    assert KEPT in path.read_text()
    assert slugs(disk.list(where=["release=1.10", "zip=01234", "country=NO"], include_archived=True)) == ["n"]
    assert slugs(disk.list(where="release=1.1", include_archived=True)) == []


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_change_keeps_encoding_and_line_ends(nb, form):
    nb.files.write("n.md", SAVED_AS[form](SAMPLE))
    (hit,) = nb.search("creme")
    assert (hit.title, hit.tags, hit.snippet, hit.line) == (
        "Café",
        ["db"],
        "Some crème.",
        5 + form.startswith("blank"),
    )
    nb.update("n", "Déjà vu.\n", append=True, add_tags="new")
    assert nb.files.read_bytes("n.md") == SAVED_AS[form](SAMPLE.replace("db", "db, new") + "Déjà vu.\n")
    nb.restore("n", 1)
    assert nb.files.read_bytes("n.md") == SAVED_AS[form](SAMPLE)


def test_text_that_an_old_encoding_cannot_hold_is_refused(nb):
    nb.files.write("n.md", b"caf\xe9")
    with pytest.raises(lc.InvalidInputError, match="UTF-8"):
        nb.update("n", "缓存", append=True)
    assert nb.files.read_bytes("n.md") == b"caf\xe9"


@pytest.mark.parametrize(
    ("content", "title", "appended"),
    [
        ("", "n", "new"),
        ("text", "n", "text\nnew"),
        ("---\n---\n# Head #\n", "Head", "---\n---\n# Head #\nnew"),
        ("```\n# code\n```\n# Real\n", "Real", "```\n# code\n```\n# Real\nnew"),
        ("Went in May.\n\n## Food\n", "n", "Went in May.\n\n## Food\nnew"),
        ("Setext\n======\n", "Setext", "Setext\n======\nnew"),
        (
            "---\ntitle: 2021\nid: x\nauthor: Tolkien\n---",
            "2021",
            "---\ntitle: 2021\nid: x\nauthor: Tolkien\n---\nnew",
        ),
        ("---\nprose between rules\n---\n", "n", "---\nprose between rules\n---\nnew"),
        ("+++\ntitle = 'Hugo'\n+++\n", "Hugo", "+++\ntitle = 'Hugo'\n+++\nnew"),
    ],
)
def test_a_foreign_file_is_an_ordinary_note_that_gains_no_key(nb, content, title, appended):
    nb.files.write("n.md", content)
    assert [(note.title, note.kind) for note in nb.list()] == [(title, "note")]
    assert nb.list().skipped == []
    nb.acting_as(author="anyone").update("n", "new", append=True)
    assert nb.files.read("n.md") == appended
    assert [nb.files.read(entry.path) for entry in nb.files.ls(".history/n")] == [content]


def test_a_toml_header_is_read_and_changed(nb):
    nb.files.write("n.md", "+++\ntags = ['a']\nrelease = 1.10\n+++\n")
    assert slugs(nb.list(tag="a", where="release=1.10")) == ["n"]
    assert nb.archive("n").archived_at
    nb.unarchive("n")
    assert nb.files.read("n.md") == "+++\ntags = ['a']\nrelease = 1.10\n+++\n"


@pytest.mark.parametrize(
    "title", ["Outage: queue stalled", "[WIP] plan", '"Quoted" start', "@home", "*new* idea"]
)
def test_a_hand_written_title_is_taken_as_meant(nb, title):
    nb.files.write("n.md", f"---\ntags: [a]\ntitle: {title}\n---\nText")
    assert [(note.title, note.tags) for note in nb.list()] == [(title, ["a"])]
    assert [(problem.line, problem.severity) for problem in nb.doctor()] == [(3, "warning")]
    nb.update("n", add_tags="b")
    assert nb.files.read("n.md") == f"---\ntags: [a, b]\ntitle: {title}\n---\nText"


@pytest.mark.parametrize(
    "line", ["tags: [a, b", "created: {{date}}", "x: *nowhere", 'x: "open', "stray words"]
)
def test_a_broken_header_hides_nothing_and_is_left_alone(disk, root, line):
    with days_ago(9):
        path = root / disk.write("Title", "findable", slug="n").path
    path.write_text(broken := path.read_text().replace("tags: []", line))
    found = disk.search("findable")
    assert (slugs(found), disk.read("Title").body) == (["n"], "findable")
    assert [(skipped.path, skipped.reason[:7]) for skipped in found.skipped] == [("n.md", "line 6:")]
    for change in (disk.archive, lambda slug: disk.update(slug, "new")):
        with pytest.raises(lc.ConflictError, match="line 6"):
            change("n")
    with pytest.raises(lc.OwnershipError):
        disk.acting_as(author="bob").files.write("n.md", "")
    assert disk.prune(older_than="1d", include_unmanaged=True).deleted == []
    assert path.read_text() == broken
    disk.edit("n", line, "tags: []")
    assert disk.list().skipped == []


@pytest.mark.parametrize(("old", "number"), [("kind: finding\n", 5), ("text\n", 12)])
def test_conflict_markers(disk, root, old, number):
    with days_ago(9):
        path = root / disk.write("Title", "text\n", slug="n").path
    path.write_text(
        path.read_text().replace(old, f"<<<<<<< HEAD\n{old}=======\nkind: plan\n>>>>>>> theirs\n")
    )
    os.utime(path, (0, 0))
    assert f"line {number}: git conflict markers" in disk.list().skipped[0].reason
    assert [(problem.line, problem.severity) for problem in disk.doctor()] == [(number, "error")]
    assert disk.prune(older_than="1d").deleted == []


def test_markers_shown_as_an_example_are_no_conflict(nb):
    nb.write("How to merge", "```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n```\n")
    assert nb.doctor().results == []


@pytest.mark.parametrize(
    "line",
    [
        "tags: db, cache",
        "tags: db",
        "kind: x\ntags:\u00a0db",
        'tags: ["#db"]',
        "Tags: [DB]",
        "tags:\n- db",
        "tags:\n  - x\n  - db",
        "tags: '#x #db'",
    ],
)
def test_one_rule_for_tags(nb, line):
    nb.files.write("n.md", f"---\n{line}\n---\n")
    before = nb.read("n")
    assert slugs(nb.list(tag="db")) == ["n"]
    assert nb.update("n", add_tags="#db").etag == before.etag
    assert nb.update("n", add_tags="new").tags == [*before.tags, "new"]
    assert nb.files.read("n.md").lower().count("tags:") == 1


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2020-03-01", "2020-03-01T00:00"),
        ("2020-03-01T09:30:00", "2020-03-01T09:30"),
        ("2020-03-01 09:30:00Z", "2020-03-01T09:30"),
        ("'2020-03-01T11:30:00+02:00'", "2020-03-01T09:30"),
        ("2020-03-01 11:30:00 +0200", "2020-03-01T09:30"),
        ("1583055000000", "2020-03-01T09:30"),
        ("2020/03/01 09:30", "2020-03-01T09:30"),
        ("01.03.2020", "2020-03-01T00:00"),
        ("March 1, 2020", "2020-03-01T00:00"),
        ("01/03/2020", None),
        ("2031-02-30", None),
        ("last week", None),
    ],
)
def test_times(disk, root, written, meant):
    with days_ago(90):
        note = disk.write("Title", slug="n")
    path = root / "n.md"
    path.write_text(path.read_text().replace(f"updated_at: {note.updated_at}", f"updated_at: {written}"))
    os.utime(path, (0, 0))
    assert disk.read("n").updated_at == (meant and f"{meant}:00.000000Z")
    pruned = disk.prune(older_than="30d")
    assert (pruned.deleted, len(pruned.skipped)) == ((["n"], 0) if meant else ([], 1))


@pytest.mark.parametrize(
    "name",
    [
        "dot.",
        "-dash",
        *(
            needing("names that Windows forbids", name)
            for name in ("What?", "a:b", "back\\slash", "CON", "line\nbreak")
        ),
        needing("names that are not Unicode", "caf\udce9"),
    ],
)
def test_a_name_that_is_not_portable_still_works(disk, root, name):
    (root / f"{name}.md").write_text("findable")
    assert slugs(disk.list()) == slugs(disk.search("findable")) == [name]
    disk.update(name, "new")
    disk.attribute(True, name)
    assert (bodies(disk, name), disk.read(name).cited_count) == (["findable"], 1)
    assert {problem.severity for problem in disk.doctor()} <= {"warning"}
    assert disk.mv(name, "plain").slug == "plain"
    assert disk.read("plain").cited_count == 1


def test_places_that_hold_no_notes(disk, root):
    for path in (
        "a.md",
        "d/b.md",
        ".obsidian/x.md",
        "d/node_modules/x.md",
        "._a.md",
        "..md",
        "T/x.md",
        "d/x.draft.md",
    ):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("text")
    assert sorted(slugs(disk.list())) == ["T/x", "a", "d/b", "d/x.draft"]
    (root / ".loom/config.toml").write_bytes(
        'format = 1\r\nignore = ["T/", "*.draft.md"]\r\n'.encode("utf-16")
    )
    assert sorted(slugs(disk.list())) == ["a", "d/b"]


def test_no_file_stops_a_listing(loom, root):
    resource = pytest.importorskip("resource")
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(25)
    )
    headers = {
        "laughs": laughs,
        "deep": "a: " + "[" * 30_000 + "\n",
        "long": "key: value\n" * 10_000,
        "own": "a: &a [*a]\n",
    }
    for name, header in headers.items():
        (root / f"{name}.md").write_text(f"---\n{header}---\nfindable")
    (root / "blank.md").write_text("---\n" + "\n" * 60_000 + "---\n")
    (root / "large.md").write_text("findable " + "缓存 word" * (limits.NOTE_BYTES // 40))
    with open(root / "huge.md", "wb") as file:
        file.truncate(8 << 30)
    os.mkfifo(root / "pipe.md")
    (root / "loop.md").symlink_to("loop.md")
    (root / "circle").symlink_to(".")
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))}
    found = loom.json("search", "findable", **capped)
    assert {hit["slug"] for hit in found["results"]} == {*headers, "large"}
    assert {skipped["path"][:-3] for skipped in found["skipped"]} == {*headers, "huge", "pipe", "loop"}
    assert len(loom.json("grep", "-l", "^findable$", **capped)["matches"]) == 4
    loom("doctor", status=1, **capped)
    loom("prune", "--older-than", "1d", **capped)
    for arguments in (
        ["read", "huge"],
        ["read", "pipe"],
        ["write", "T", "--file", "/dev/zero"],
        ["search", "a" * 10_001],
    ):
        loom(*arguments, status=2, **capped)


def test_input_past_a_limit_changes_nothing(disk, root):
    disk.write("Title", "x" * (limits.NOTE_BYTES - 1000), slug="n")
    before = tracked_files(root)
    attempts = [
        lambda: disk.write("x" * 1001),
        lambda: disk.write("Title", tags=[f"tag-{number}" for number in range(20_000)]),
        lambda: disk.write("Title", slug="x" * 300),
        lambda: disk.update("n", "x" * 2000, append=True),
        lambda: disk.memory().save("key", "x" * limits.MIB),
    ]
    for attempt in attempts:
        with pytest.raises(lc.LimitError):
            attempt()
    assert tracked_files(root) == before


def test_a_newer_format_is_refused_untouched(tmp_path):
    (tmp_path / ".loom").mkdir()
    (tmp_path / ".loom/config.toml").write_text("format = 2\n")
    with pytest.raises(lc.NewerFormatError):
        Notebook.init(tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == [".loom", "config.toml"]


def test_an_open_notebook_notices_a_newer_format(disk, root):
    (root / ".loom/config.toml").write_text("format = 2\n")
    with pytest.raises(lc.NewerFormatError):
        disk.write("Title")


@pytest.mark.parametrize("form", ["bom", "utf-16", "latin-1"])
def test_file_input_in_any_encoding(loom, tmp_path, form):
    (tmp_path / "in.txt").write_bytes(SAVED_AS[form]("Crème"))
    assert loom.json("write", "Title", "--file", tmp_path / "in.txt")["body"] == "Crème"
