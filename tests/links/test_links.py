"""links and mv."""

import posixpath
import random
import re
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
from needs import FEATURES
from support import bodies

import loom_cli as lc
from loom_cli import Notebook
from loom_cli.notes.store import NoteStore
from loom_cli.workspace import locks

LINKS = """[[Set up]] [[guides/set up#Install|how]] ![[set up.md]] [[The title]] [[label|set up]]
[a](guides/Set%20up.md#top "Title") [b](<./guides/Set up.md>) [web](https://example.org/x.md) ![[photo.png]]
`[[Set up]]` and [[missing]] and [gone](gone.md)
```
[[Set up]]
```
[ref]: guides/Set%20up.md
"""


def test_links_and_backlinks(nb):
    nb.write("The title", "[back](../index.md)", slug="guides/Set up")
    nb.files.write("index.md", LINKS)
    links = nb.links("index")
    assert [(link.slug, link.line) for link in links.links] == (
        [("guides/Set up", 1)] * 5 + [("guides/Set up", 2)] * 2 + [(None, 3)] * 2 + [("guides/Set up", 7)]
    )
    assert [(link.slug, link.type) for link in links.backlinks] == [("guides/Set up", "markdown")]
    assert [(problem.line, problem.severity) for problem in nb.doctor()] == [(3, "warning")] * 2


def test_mv_carries_everything_and_mends_what_it_may(nb):
    nb.files.write("guides/a b.png", "")
    nb.write("The title", "draft", slug="guides/Set up", kind="question")
    nb.update("guides/Set up", "[back](../index.md) ![](a%20b.png) [[Set up]]")
    nb.files.write("index.md", LINKS)
    nb.attribute(True, "guides/Set up")
    own, theirs = (
        nb.answer("The title", "Mine."),
        nb.acting_as(author="bob").answer("The title", "[[Set up]]"),
    )
    moved = nb.mv("The title", "x/y/setup")
    assert (sorted(moved.mended), [one.path for one in moved.skipped]) == (
        [own.slug, "index", "x/y/setup"],
        [theirs.path],
    )
    assert nb.files.read("index.md") == (
        LINKS.replace("[[Set up]] [[guides/set up#", "[[setup]] [[x/y/setup#")
        .replace("set up", "setup")
        .replace("guides/Set%20up", "x/y/setup")
        .replace("./guides/Set up", "x/y/setup")
    )
    note = nb.read("guides/Set up")
    assert (note.slug, note.cited_count) == ("x/y/setup", 1)
    assert note.body == "[back](../../index.md) ![](../../guides/a%20b.png) [[setup]]"
    assert (bodies(nb, note.slug)[0], nb.read(own.slug).parent_slug) == ("draft", "x/y/setup")
    assert nb.read(theirs.slug).etag == theirs.etag
    assert {link.slug for link in nb.links(theirs.slug).links} == {"x/y/setup"}
    assert not nb.files.exists("guides/.history")


def test_a_note_without_an_id_keeps_its_counts_through_moves(nb):
    nb.files.write("a.md", "plain")
    with nb.run() as run:
        nb.attribute(True, "a")
        nb.read("a")
        nb.mv("a", "b")
        run.attribute(True)
    nb.mv("b", "c")
    assert (nb.read("a").slug, nb.read("c").cited_count, nb.files.read("c.md")) == ("c", 2, "plain")
    nb.files.write("a.md", "newcomer")
    assert (nb.read("a").body, nb.read("a").cited_count) == ("newcomer", 0)
    for slug, error in (
        ("a", lc.ConflictError),
        ("../x", lc.PathAccessError),
        (".history/x", lc.PathAccessError),
    ):
        with pytest.raises(error):
            nb.mv("c", slug)


def test_mv_redirects_no_link(nb):
    for slug in ("a/sibling", "b/sibling", "x/setup", "other"):
        nb.write("Title", slug=slug)
    nb.write("Title", "[[sibling]] [[./sibling]] [[setup]] [folder](../x/)", slug="a/source")
    nb.mv("a/source", "b/source")
    nb.mv("other", "setup")
    assert nb.read("b/source").body == "[[a/sibling]] [[a/sibling]] [[x/setup]] [folder](../x/)"


def test_a_move_that_changes_only_case_needs_a_disk_that_heeds_it(nb):
    nb.write("Title", "[[a/sibling]]", slug="b/source")
    if nb.root and not FEATURES["a disk that heeds case"]:
        with pytest.raises(lc.ConflictError, match="to another slug"):
            nb.mv("b/source", "b/Source")
        nb.mv("b/source", "between")
    assert nb.mv("b/source", "b/Source").slug == "b/Source"
    assert [(note.slug, nb.read(note.slug).body) for note in nb.list()] == [("b/Source", "[[a/sibling]]")]


def test_a_folder_may_end_in_a_backslash(nb):
    nb.write("Title", slug="n")
    assert nb.mv("n", "sub\\").slug == "sub/n"


def put(nb, files):
    for path, text in files.items():
        nb.files.write(path, text)


def led_to(nb, slug):
    return [link.slug for link in nb.links(slug).links]


def test_a_link_by_file_name_follows_the_file_although_the_title_still_fits(nb):
    text = "[[{0}]] [[{0}|the docks]] [[{0}|Harbour]] ![[{0}#Boats]]\n\n|a|\n|-|\n|[[{0}\\|Harbour]]|"
    put(nb, {"Harbour.md": "# Harbour", "n.md": f'---\nsee: ["[[Harbour]]"]\n---\n{text.format("Harbour")}'})
    nb.mv("Harbour", "Marina")
    assert nb.files.read("n.md") == f'---\nsee: ["[[Marina]]"]\n---\n{text.format("Marina")}'


def test_the_editor_decides_which_side_of_the_bar_is_shown(disk, root):
    dendron = "---\nid: x\ntitle: T\ncreated: 1640995200000\nupdated: 1640995200000\n---\n"
    put(disk, {"a.md": "", "b.md": "", "d.md": dendron + "[[a|dendron://v/b#x]]", "o.md": "[[gone|b]]"})
    (root / ".obsidian").mkdir()
    assert (led_to(disk, "d"), led_to(disk, "o")) == (["b"], [None])
    assert (disk.mv("a", "y").mended, disk.mv("b", "z").mended) == ([], ["d"])
    assert disk.read("d").body == "[[a|dendron://v/z#x]]"


def test_a_title_that_a_move_would_capture_stays_the_text_shown(nb):
    put(nb, {"a.md": "# Pool", "b.md": "", "n.md": "[[Pool]] [[Pool|it]]\n\n|a|\n|-|\n|[[Pool#x]]|"})
    nb.mv("b", "Pool")
    assert nb.files.read("n.md") == "[[a|Pool]] [[a|it]]\n\n|a|\n|-|\n|[[a#x\\|Pool]]|"


def test_a_former_title_leads_to_its_note_in_any_clone(disk, root, tmp_path):
    disk.write("Pool size", slug="pool")
    put(disk, {"f.md": "# Foreign", "n.md": "[[pool size]] [[Pool limit]] [[Foreign]]"})
    disk.update("pool", title="Pool limit")
    disk.mv("pool", "db/pool")
    disk.update("db/pool", title="Connections")
    disk.edit("f", "Foreign", "Other")
    disk.prune(keep_last_versions=0)
    clone = lc.Notebook.open(
        shutil.copytree(root, tmp_path / "clone", ignore=shutil.ignore_patterns("local"))
    )
    assert led_to(clone, "n") == ["db/pool", "db/pool", "f"]
    assert [link.target for link in clone.links("db/pool").backlinks] == ["pool size", "Pool limit"]
    assert (clone.doctor().results, clone.read("n").body) == ([], "[[pool size]] [[Pool limit]] [[Foreign]]")
    clone.write("Pool size", slug="newer")
    clone.update("f", title="Pool size")
    assert led_to(clone, "n")[0] == "newer"


def test_a_title_changed_by_hand_still_leads_to_a_note_named_after_it(disk, root):
    note = disk.write("Pool size")
    disk.write("Other", "[[Pool size]]", slug="n")
    (root / note.path).write_text((root / note.path).read_text().replace("Pool size", "Connections"))
    assert (led_to(disk, "n"), len(disk.links(note.slug).backlinks)) == ([note.slug], 1)
    disk.mv(note.slug, "db")
    assert disk.read("n").body == "[[db|Pool size]]"


def test_a_moved_note_still_shows_its_pictures(nb):
    text = (
        '![x][p] <img src="{0}img/p.png"> ![]({0}img/p.png?raw=1) ![[{1}]] ![[p.png]]\n\n[p]: {0}img/p.png\n'
    )
    put(nb, {"img/p.png": "", "n.md": text.format("", "./img/p.png")})
    nb.mv("n", "sub/")
    assert nb.files.read("sub/n.md") == text.format("../", "img/p.png")


def test_mv_leaves_code_alone(nb):
    text = "Text\r\n\r\n    [[a]]\r\n\r\n- ```\r\n  [[a]]\r\n  ```\r\n- [[{}]] <!-- [[a]] -->\r\n"
    put(nb, {"a.md": "", "n.md": text.format("a")})
    nb.mv("a", "b")
    assert nb.files.read_bytes("n.md") == text.format("b").encode()


def test_names_match_by_whole_segments_and_the_nearest_wins(nb):
    put(nb, dict.fromkeys(["web/setup.md", "x/plan.md", "y/plan.md", "a/b/plan.md"], ""))
    put(nb, {"n.md": "[[b/setup]] [[WEB/Setup]] [[plan]] [[b/plan]]", "y/z/n.md": "[[plan]] [[./plan]]"})
    assert (led_to(nb, "n"), led_to(nb, "y/z/n")) == (
        [None, "web/setup", "x/plan", "a/b/plan"],
        ["y/plan", None],
    )
    broken, tie, _ = nb.doctor()
    assert "'b/setup' leads to no note" in broken.message
    assert (tie.path, "'x/plan', in a tie with 'y/plan'" in tie.message) == ("n.md", True)


def test_what_is_no_broken_link(nb):
    put(nb, {"media/song.flac": "", "media/deck.key": "", "p.md": '---\naliases: ["Doe, Jane"]\n---\n'})
    nb.files.write(
        "n.md", "![[song.flac]] [[deck.key]] $[[1, 2]]$ <!-- [[gone]] --> \\[[gone]] [[Doe, Jane]]"
    )
    assert (nb.doctor().results, led_to(nb, "n")) == ([], ["p"])
    nb.files.write("n.md", "[[Doe]] [[other.key]]")
    assert led_to(nb, "n") == [None, None]


def test_a_section_is_not_the_title(nb):
    nb.files.write("Trips/Kyoto.md", "Went in May.\n\n## Food\nTofu.")
    assert (nb.read("Kyoto").title, nb.read("Food").slug) == ("Kyoto", "Trips/Kyoto")


def test_links_and_mv_read_only_the_notes_concerned(monkeypatch):
    nb = lc.Notebook.in_memory()
    put(nb, {f"d{n}/index.md": "" for n in range(20)} | {"hub.md": "[[d3/index]] [[d4/index]]"})
    nb.links("hub")
    loaded, load = set(), NoteStore.load
    monkeypatch.setattr(NoteStore, "load", lambda store, slug: loaded.add(slug) or load(store, slug))
    assert (led_to(nb, "hub"), loaded) == (["d3/index", "d4/index"], set())
    assert (nb.mv("d3/index", "e").mended, loaded) == (["hub"], {"d3/index", "hub"})


def test_a_deleted_note_leaves_no_link_in_the_index(disk, root):
    disk.write("Title", "[[xylophone]]", slug="n")
    disk.links("n")
    disk.files.rm("n.md")
    with closing(sqlite3.connect(root / ".loom/local/links.db")) as db:
        assert db.execute("SELECT 1 FROM pages UNION SELECT 1 FROM keys").fetchall() == []


FORMS = ["[[{name}]]", "[[{slug}#h|shown]]", "[[{title}|shown]]", "[t]({url})", "<a href='{url}'>t</a>"]
FRAMES = [
    "{}\n",
    "> - a\r\n>\t{}\r\n",
    "|a|\n|-|\n|{}|\n",
    "```\n[[a]]\n```\n{} `[[b]]`\n",
    "text \0\U0001f600é {}\n",
]
TARGETS = r"(?<=\[\[)[^\]|#]+(?=[^\]]*\]\](?!`|\n```))|(?<=\]\()[^)]+|(?<=href=')[^']+"


@pytest.mark.parametrize("seed", range(40))
def test_moves_and_retitles_keep_every_link_and_every_other_byte(seed):
    chance, nb = random.Random(seed), lc.Notebook.in_memory()
    places = [f"{folder}{name}" for folder in ("", "x/", "x/y/", "z (1)/") for name in ("a", "b", "Title 1")]
    slugs = chance.sample(places, 5)

    def link(source):
        slug = slugs[number := chance.randrange(5)]
        url = quote(posixpath.relpath(f"/{slug}.md", posixpath.dirname(f"/{source}")))
        form = chance.choice(FORMS).format(
            name=posixpath.basename(slug), slug=slug, title=f"Title {number}", url=url
        )
        return chance.choice(FRAMES).format(form)

    def state():
        ends = [[slugs.index(end) for end in led_to(nb, slug)] for slug in slugs]
        return ends, [re.sub(TARGETS, "", nb.read(slug).body) for slug in slugs]

    for number, slug in enumerate(slugs):
        body = "\n".join(link(slug) for _ in range(5))
        if chance.random() < 0.5:
            nb.write(f"Title {number}", body, slug=slug)
        else:
            nb.files.write(f"{slug}.md", f"# Title {number}\n\n{body}")
    before = state()
    for step in range(8):
        number = chance.randrange(5)
        if chance.random() < 0.3:
            nb.update(slugs[number], title=f"New {step}")
        else:
            moved = nb.mv(slugs[number], chance.choice([place for place in places if place not in slugs]))
            slugs[number] = moved.slug
            assert moved.skipped == []
        assert state() == before
    backlinks = [slugs.index(end.slug) for end in nb.links(slugs[0]).backlinks]
    assert sorted(backlinks) == [n for n, ends in enumerate(before[0]) for end in ends if n and end == 0]
    # With no record of the moves, as in an editor, links to files still lead where they did.
    editor = lc.Notebook.in_memory()
    put(editor, {f"{slug}.md": nb.read(slug).body for slug in slugs})
    for slug in slugs:
        for theirs, ours in zip(editor.links(slug).links, nb.links(slug).links, strict=True):
            assert theirs.slug == ours.slug or ours.target.startswith("Title")


def test_links_out_of_the_notebook_and_sets_of_images_follow_a_move(nb):
    text = (
        "[a]({0}../code) [b]({0}../docs/) [c]({0}../README.md#top) ![d]({0}../../my%20p.png) [e]({0}..)\n\n"
        '<img srcset="{0}img/p.png, {0}img/a,b.png 2x,{0}../q.png 3x, https://example.org/r.png 4x">\n'
    )
    put(nb, {"img/p.png": "", "img/a,b.png": "", "README.md": "", "n.md": text.format("")})
    for old, new in (("n", "a/b/n"), ("a/b/n", "c/n"), ("c/n", "n")):
        nb.mv(old, new)
        assert nb.files.read(f"{new}.md") == text.format("../" * new.count("/"))


def prepare_a_move_with_many_repairs(disk, root):
    """Without its repairs, the move would break the pictures' links and capture the link to `sub/new`."""
    for path in ("a.png", "x/a.png"):
        disk.files.write(path, "picture")
    disk.write("Moving", "![](a.png) ![](../a.png)", slug="x/old")
    disk.write("Rival", slug="sub/new")
    disk.write("Captured", "[[new]]", slug="x/y/captured")
    disk.write("Linking", "[[x/old]]", slug="z")
    return {"x/y/new": "![](../a.png) ![](../../a.png)", "x/y/captured": "[[sub/new]]", "z": "[[x/y/new]]"}


@pytest.mark.parametrize("saved", [0, 1, 2])
@pytest.mark.parametrize(
    "finish",
    [
        lambda nb: nb.mv("x/old", "x/y/new"),
        lambda nb: nb.doctor(fix=True),
        lambda nb: nb.mv("z", "Z2") and nb.mv("Z2", "z"),
    ],
    ids=["again", "doctor", "another move"],
)
def test_a_move_that_was_cut_short_is_finished(disk, root, monkeypatch, saved, finish):
    expected, save, calls = prepare_a_move_with_many_repairs(disk, root), NoteStore.save, iter(range(saved))

    def interrupted(*arguments, **options):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return save(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(NoteStore, "save", interrupted)
        with pytest.raises(KeyboardInterrupt):
            disk.mv("x/old", "x/y/new")
    assert any("not all links are mended" in one.message for one in disk.doctor())
    finish(disk)
    assert {slug: disk.read(slug).body for slug in expected} == expected
    assert disk.doctor().results == []


def test_a_move_that_never_took_place_mends_nothing(disk, root, monkeypatch):
    prepare_a_move_with_many_repairs(disk, root)
    with monkeypatch.context() as patch:
        patch.setattr(NoteStore, "move", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            disk.mv("x/old", "x/y/new")
    assert (disk.doctor(fix=True).fixed, disk.read("z").body) == ([], "[[x/old]]")


@pytest.mark.parametrize("plan", ["1", "[1]", '[["../out", "wikilink", "a", "", "b", false, false]]', "[[]]"])
def test_a_strangers_list_of_repairs_does_no_harm(disk, root, plan):
    disk.mv(disk.write("Note", "[[a]]", slug="a").slug, "b")
    (outside := root.parent / "out.md").write_text("[[a]]")
    journal = f'{{"at": "", "old": "a", "new": "b", "author": "x", "plan": {plan}}}'
    (root / ".loom/local/mending.json").write_text(journal)
    assert (disk.doctor(fix=True).results, outside.read_text()) == ([], "[[a]]")


def test_a_write_between_the_turns_of_a_move_is_kept(disk, root, monkeypatch):
    expected, writing = prepare_a_move_with_many_repairs(disk, root), NoteStore.writing
    other, added = Notebook.open(root, author=disk.author), []

    def after_a_write(store):
        with monkeypatch.context() as patch:
            patch.setattr(NoteStore, "writing", writing)
            other.update("z", added.append("more") or "more", append=True)
        return writing(store)

    monkeypatch.setattr(locks, "TURN_SECONDS", 0)
    monkeypatch.setattr(NoteStore, "writing", after_a_write)
    assert disk.mv("x/old", "x/y/new").mended == list(expected)
    assert (len(added), disk.read("z").body.split()) == (4, [expected["z"], *added])


def test_a_link_that_is_written_just_before_the_move_is_mended(disk, root, monkeypatch):
    disk.write("Moving", slug="old")
    writing = NoteStore.writing

    def after_a_write(store):
        monkeypatch.setattr(NoteStore, "writing", writing)
        Notebook.open(root, author=disk.author).write("Late", "[[old]]", slug="late")
        return writing(store)

    monkeypatch.setattr(NoteStore, "writing", after_a_write)
    assert (disk.mv("old", "new").mended, disk.read("late").body) == (["late"], "[[new]]")


def test_an_address_finds_a_file_whose_accents_are_decomposed(disk, root):
    (folder := root / "Cafe\u0301").mkdir()
    (folder / "menu\u0308.md").write_text("Soup.")
    (folder / "e\u0301.png").write_text("")
    disk.files.write("n.md", "[a](Caf%C3%A9/men%C3%BC.md) ![](Caf\xe9/\xe9.png)")
    assert [link.slug for link in disk.links("n").links] == ["Cafe\u0301/menu\u0308"]
    disk.mv("n", "sub/n")
    disk.mv("Caf\xe9/men\xfc", "menu")
    assert disk.files.read("sub/n.md") == "[a](../menu.md) ![](../Cafe\u0301/e\u0301.png)"


def test_mv_mends_the_address_of_an_html_object(nb):
    nb.files.write("plan.svg", "")
    nb.files.write("n.md", '<object data="plan.svg"></object>')
    nb.mv("n", "sub/n")
    assert nb.files.read("sub/n.md") == '<object data="../plan.svg"></object>'
