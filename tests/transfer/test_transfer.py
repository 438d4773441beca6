"""Export, and import of exports and of loomflow workspaces."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support import PROJECT, bodies, days_ago, slugs, tracked_files

import loom_cli as lc

FIXTURES = PROJECT / "tests/fixtures"


def lines(*items, end=True):
    marked = [{"type": "loom-export", "format": 1}, *items, *[{"type": "end"}] * end]
    return io.BytesIO(
        "\n".join(item if isinstance(item, str) else json.dumps(item) for item in marked).encode()
    )


def test_a_whole_notebook_round_trips(loom, root, tmp_path):
    source = shutil.copytree(FIXTURES / "format-1", tmp_path / "source")
    (source / "image.bin").write_bytes(bytes(range(256)))
    exported = loom("export", "--root", source).stdout
    empty = tracked_files(root)
    planned = loom.json("import", "-", "--dry-run", stdin=exported)
    assert tracked_files(root) == empty
    assert loom.json("import", "-", stdin=exported) == planned | {"dry_run": False}
    assert tracked_files(root) == tracked_files(source) | {".gitattributes": empty[".gitattributes"]}
    again = loom.json("import", "-", stdin=exported)
    assert (again["unchanged"], again["skipped"]) == (len(tracked_files(source)), [])


def test_a_user_exports_only_their_own(nb, tmp_path):
    nb.write("Root's", slug="root")
    nb.acting_as(user="bob").write("Bob's", slug="bobs")
    nb.acting_as(user="bob").export(tmp_path / "bob.jsonl")
    nb.export(tmp_path / "all.jsonl")
    carol, dave = nb.acting_as(user="carol"), nb.acting_as(user="dave")
    carol.import_(tmp_path / "bob.jsonl")
    assert "_users/bob/bobs.md" in [skipped.path for skipped in dave.import_(tmp_path / "all.jsonl").skipped]
    assert (slugs(carol.list()), slugs(dave.list())) == (["bobs"], ["root"])


def test_every_item_that_is_not_taken_is_reported(disk, root, tmp_path):
    disk.write("Mine", "precious", slug="n")
    refused = [
        "../out.md", "/abs.md", "CON.md", ".git/hooks/pre-commit", ".loom/local/index.db",
        "_users/x/.git/config", "_users/x/_users/y/n.md", "n.md", ".history/n/0001-00000000.md", "N.md",
        "n.md/x", "memories/g/k.json", ".loom/outcomes/2020-01/r.json", ".loom/config.toml",
    ]  # fmt: skip
    items = [{"path": path, "text": "x"} for path in (*refused, "good.md")]
    result = disk.import_(lines(*items, "not json", {"path": "no-content.md"}, end=False))
    assert [skipped.path for skipped in result.skipped] == [
        *refused,
        "the input:17",
        "no-content.md",
        "the input",
    ]
    assert set(tracked_files(root)) == {".gitattributes", ".loom/config.toml", "n.md", "good.md"}
    assert (disk.read("n").body, [path.name for path in tmp_path.iterdir()]) == ("precious", ["notebook"])


def test_other_input_is_refused_whole(disk, tmp_path):
    (tmp_path / "other.jsonl").write_text('{"path": "a.md", "text": ""}\n')
    for source in (tmp_path / "other.jsonl", tmp_path, io.BytesIO()):
        with pytest.raises(lc.InvalidInputError):
            disk.import_(source)
    with pytest.raises(lc.NewerFormatError):
        disk.import_(io.BytesIO(b'{"type": "loom-export", "format": 2}'))


def test_a_workspace_that_loomflow_wrote(nb):
    planned = nb.import_(FIXTURES / "loomflow", dry_run=True)
    assert nb.list().results == []
    result = nb.import_(FIXTURES / "loomflow")
    assert (result.notes, result.revisions, result.files, result.skipped) == (8, 3, 0, [])
    assert vars(planned) == vars(result) | {"dry_run": True}
    pool = nb.read("001-pool-size-20")
    assert (pool.title, pool.author, pool.tags, pool.body) == (
        "Pool size: 20",
        "alice",
        ["db", "two words"],
        "three",
    )
    assert (pool.cited_count, pool.success_count, pool.revision) == (2, 1, 3)
    assert bodies(nb, pool.slug) == ["one\n\n  indented", "two"]
    question, answer = nb.read("002-why-now"), nb.read("Answer")
    assert (question.namespace, question.answered, question.answered_by) == ("ops", True, answer.slug)
    assert (answer.parent_slug, bool(answer.archived_at)) == (question.slug, True)
    assert [note.title for note in nb.questions()] == ["Still open"]
    assert sorted(note.author for note in nb.list() if note.title == "Pool size: 20") == ["alice", "carol"]
    assert [nb.acting_as(user=user).list().results[0].title for user in ("a/b", "a_b")] == [
        "Slash",
        "Underscore",
    ]
    assert nb.doctor(all_users=True).results == []
    nb.update(nb.mv(pool.slug, "pool").slug, "four")
    again = nb.import_(FIXTURES / "loomflow")
    assert (again.notes, again.revisions, again.skipped, nb.read("pool").body) == (0, 0, [], "four")


def test_what_a_workspace_cannot_give_is_reported(disk, tmp_path):
    source = shutil.copytree(FIXTURES / "loomflow", tmp_path / "source")
    notes = source / "_anon/notes/alice"
    (notes / "001-pool-size-20.md").write_text("---\ntags: [\n---\n")
    (notes / "stray.txt").write_text("")
    (notes / "link.md").symlink_to(FIXTURES / "format-1/plain.md")
    result = disk.import_(source)
    assert sorted(Path(skipped.path).name for skipped in result.skipped) == [
        "0001.md", "0002.md", "001-pool-size-20.md", "link.md", "stray.txt",
    ]  # fmt: skip
    assert result.notes == 7


def test_a_note_that_moved_since_is_not_imported_twice(nb, tmp_path):
    nb.update(nb.write("Title", "one", slug="n").slug, "two")
    nb.export(tmp_path / "all.jsonl")
    nb.mv("n", "m")
    assert "already here, as 'm'" in nb.import_(tmp_path / "all.jsonl").skipped[-2].reason
    assert (slugs(nb.list()), nb.doctor().results) == (["m"], [])


@pytest.mark.parametrize("path", ["n.md", ".loom/config.toml"])
def test_an_export_cannot_replace_part_of_the_notebook(disk, root, path):
    disk.write("Title", "precious", slug="n")
    before = tracked_files(root)
    with pytest.raises(lc.PathAccessError):
        disk.export(root / path)
    assert tracked_files(root) == before


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_what_loomflow_left_unquoted_is_text(disk, root, tmp_path, newline):
    source = shutil.copytree(FIXTURES / "loomflow-unquoted", tmp_path / "source")
    for path in source.rglob("*.md"):
        path.write_bytes(path.read_bytes().replace(b"\n", newline))
    result = disk.import_(source)
    assert (result.notes, result.revisions, result.skipped, disk.doctor().results) == (3, 1, [], [])
    notes = {note.author: disk.read(note.slug) for note in disk.list()}
    tagged, bobs, teams = notes["alice"], notes["@bob"], notes["team: ops #2"]
    assert tagged.tags == ["api", "@bob", "*.py", "status: open", "[x]", "it's"]
    assert (disk.read(tagged.slug, version="1").tags, tagged.body) == (tagged.tags, "two")
    assert yaml.safe_load((root / tagged.path).read_text().split("---\n")[1])["tags"][0] == "#api"
    assert (bobs.title, bobs.namespace, bobs.properties) == ("- null", "null", {"run_id": "-"})
    assert (teams.title, teams.body) == ('Say "C:\\new"\n---\nagain', "four")


def test_spaces_at_the_ends_of_a_loomflow_header_do_not_count(nb, tmp_path):
    source = shutil.copytree(FIXTURES / "loomflow-unquoted", tmp_path / "source")
    path = source / "_anon/notes/alice/001-tagged.md"
    path.write_text(path.read_text().replace("\n", "  \n", 9))
    assert nb.import_(source).skipped == []
    assert (nb.read("Tagged").author, nb.read("Tagged").tags[:2]) == ("alice", ["api", "@bob"])


def test_keys_added_to_a_loomflow_note_are_kept(disk, root, tmp_path):
    valid = (
        "due-date: 2027-01-02\nsee also: [a, 'b, c']\npriority: 3\ndraft: true\nempty:\n"
        "steps:\n  - one\n  - {n: 2}\nflush:\n- a\n"
        "limits:\n  low: &low 1.5\nlowest: *low\nlong: |\n  x\n  y\n"
    )
    loose = "owner: @bob\nglob: *.py\nticket: #12\nstate: status: open\nfiles: [*.py, @x]\nid: mine\n"
    source = shutil.copytree(FIXTURES / "loomflow", tmp_path / "source")
    path = source / "_anon/notes/bob/002-still-open.md"
    path.write_text(path.read_text().replace("tags: []\n", f"tags:\n  - edited\n{valid}{loose}"))
    assert disk.import_(source).skipped == []
    disk.update("Still open", "Changed.", force=True)
    header = yaml.safe_load((root / "002-still-open.md").read_text().split("---\n")[1])
    expected = yaml.safe_load(valid) | {"owner": "@bob", "glob": "*.py", "ticket": "#12", "tags": ["edited"]}
    expected |= {"state": "status: open", "files": ["*.py", "@x"], "loomflow_id": "mine"}
    assert {key: header[key] for key in expected} == expected


def test_an_export_holds_neither_itself_nor_earlier_ones(loom, disk, root):
    disk.write("Title", "text " * 9999, slug="a")
    (root / "data.jsonl").write_text('{"type": "note"}\n')
    (root / "cut.gz").write_bytes(gzip.compress(b"other")[:12])
    first = loom("export").stdout
    assert [disk.export(root / "one.jsonl").skipped for _ in range(2)] == [[], []]
    packed = {"b.gz": gzip, "b.bz2": bz2, "b.xz": lzma}
    for name, packer in packed.items():
        (root / name).write_bytes(packer.compress(first))
    assert {one.path for one in disk.export(root / "two").skipped} == {"one.jsonl", *packed}
    subprocess.run("loom export > three", shell=True, cwd=root, check=True)
    assert [(root / name).read_bytes() for name in ("one.jsonl", "two", "three")] == [first] * 3
    assert {json.loads(line).get("path") for line in first.splitlines()} >= {"data.jsonl", "cut.gz"}


@pytest.mark.parametrize("change", ["mv", "pack"])
def test_an_export_misses_nothing_that_moves_meanwhile(disk, root, change):
    with days_ago(90):
        disk.update(disk.write("Title", "one", slug="n").slug, "two")
        for _ in range(100 if change == "pack" else 1):
            disk.attribute(True, "n")
    changes = [disk.prune if change == "pack" else lambda: disk.mv("n", "far/n")]
    cited, backup = disk.read("n").cited_count, io.BytesIO()
    lc.Notebook.open(root, on_progress=lambda *_: changes and changes.pop()()).export(backup)
    restored = lc.Notebook.in_memory()
    assert restored.import_(io.BytesIO(backup.getvalue())).skipped == []
    assert (bodies(restored, "n"), restored.read("n").cited_count) == (["one"], cited)
