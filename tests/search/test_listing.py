"""A listing is read as it is taken."""

import pytest
from support import slugs

from loom_cli.search import listing


@pytest.fixture
def many(disk, root):
    """More than one batch of each size that output uses."""
    for number in range(1100):
        header = f"updated_at: {2000 + number % 20}-01-01\nrank: {number * 7 % 1100}"
        (root / f"n{number:04}.md").write_text(f"---\n{header}\n---\nText.")
    (root / "bad.md").write_text("---\ntitle: never closed\n")
    return disk


def test_batches_change_neither_order_nor_counts(many, monkeypatch):
    many.attribute(success=True, notes=["n0000", "n1099"])
    orders = [{}, {"reverse": True}, {"sort": "-rank", "limit": 700}, {"sort": "cited_count"}]
    whole = [many.list(**order) for order in orders]
    assert [int(note.properties["rank"]) for note in whole[2]] == list(range(1099, 399, -1))
    assert slugs(whole[3])[-2:] == ["n1099", "n0000"]
    monkeypatch.setattr(listing, "_NOTES_AT_A_TIME", 64)
    assert [many.list(**order) for order in orders] == whole


def test_a_slow_taker_holds_up_nobody_and_misses_no_changed_note(nb, monkeypatch):
    monkeypatch.setattr(listing, "_NOTES_AT_A_TIME", 1)
    for name in "abcd":
        nb.write(name, slug=name)
    notes = iter(nb.stream(sort="title"))
    assert next(notes).slug == "a"
    nb.update("b", title="changed")
    nb.files.rm("c.md")
    assert slugs(nb.search("changed")) == ["b"]
    assert [note.title for note in notes] == ["changed", "d"]


def test_each_form_of_output_has_every_note(many, loom):
    expected = many.list()
    assert [one.path for one in expected.skipped] == ["bad.md"]
    assert slugs(expected)[0] == "bad"
    assert loom.json("list")["results"] == expected.to_dict()["results"]
    assert loom.json("list")["skipped"][0]["path"] == "bad.md"
    assert loom.json("list", "--kind", "none")["results"] == []
    assert [line.split("\t")[0] for line in loom("list").stdout.decode().splitlines()] == slugs(expected)
    for pager in ("cat -", "no-such-pager"):
        lines = loom.at_terminal("list", env={"LOOM_PAGER": pager}).finish().text.splitlines()
        assert [line.split()[0] for line in lines if line[:2] in ("n0", "n1")] == slugs(expected)[1:]


def test_a_note_is_named_by_the_random_ending_of_its_slug(nb):
    slug = nb.write("Payments time out").slug
    nb.write("Checks", slug="deploy-guards")
    assert nb.read(slug[-6:]).slug == nb.read(slug[-10:]).slug == slug
    for guess in (slug[-5:], "guards"):
        with pytest.raises(FileNotFoundError):
            nb.read(guess)
    for name in ("a-k3f9x2", "b-k3f9x2"):
        nb.write("Twin", slug=name)
    with pytest.raises(ValueError, match="names 2 notes"):
        nb.read("k3f9x2")


@pytest.mark.parametrize("command", [["list"], ["search", "pool"], ["context", "pool"]])
def test_a_key_that_no_note_has_gets_a_hint(loom, root, command):
    (root / "pool.md").write_text("---\nstatus: open\n---\nThe pool.")
    hints = [loom(*command, "--where", where).stderr for where in ("stauts=open", "zzz>1", "Status=done")]
    assert hints[0].count(b"No note has the key `stauts`. Did you mean status?") == 1
    assert b"Notes here have status." in hints[1]
    assert b"has the key" not in hints[2]
