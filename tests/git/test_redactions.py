"""A redaction wins a merge, in whichever order the clones sync."""

import json
from pathlib import Path
from unittest.mock import ANY

import pytest
from clones import converge, top
from fake_secrets import holders, private_key, token
from support import days_ago, git

import loom_cli as lc
from loom_cli.git.masked_text import masked_in
from loom_cli.notes.model import NoteFile

TEXT = "Zebra-Quilt!9471"


def hashes_of(nb, slug):
    note = NoteFile(f"{slug}.md", Path(nb.root, f"{slug}.md").read_bytes())
    return [one[:8] for one in (note.body_digest, note.wording_digest, note.text_digest, note.etag)]


def left_in(nb, *texts):
    return {text: files for text in texts if (files := holders(Path(nb.root), text))}


def leak(pair, body=f"The password is {TEXT}\n", title="Login", slug="login"):
    a, b = pair
    slug = a.write(title, body, slug=slug).slug
    a.sync()
    b.sync()
    return slug


def use_and_append(nb, slug, query=TEXT):
    """Returns the hashes of the states that this leaves in records and revisions."""
    hashes = hashes_of(nb, slug)
    with nb.run() as run:
        nb.search(f"login {query}")
        nb.read(slug)
        run.attribute(True)
    nb.update(slug, "More.\n", append=True)
    nb.acting_as(author="bob").mark(slug, "wrong", why="Old.")
    return hashes + hashes_of(nb, slug)


def commit(nb):
    git(top(nb), "add", "-A")
    git(top(nb), "commit", "-m", "Notes")


@pytest.mark.parametrize("order", ["ab", "ba", "merge", "rebase"])
@pytest.mark.parametrize("is_managed", [True, False])
def test_the_other_clone_appends(pair, order, is_managed):
    a, b = pair
    if is_managed:
        leak(pair)
    else:
        a.files.write("login.md", f"# Login\n\nThe password is {TEXT}\n")
        converge(a, b)
    a.redact("login", text=TEXT)
    hashes = use_and_append(b, "login")
    first, second = (b, a) if order == "ba" else (a, b)
    first.sync()
    if order in ("merge", "rebase"):
        commit(b)
        git(top(b), "pull", "--no-edit", "--rebase" if order == "rebase" else "--no-rebase")
        assert TEXT not in b.read("login").body
    second.sync()
    assert left_in(second, "zebra", "quilt", *hashes) == {}
    converge(first, second)
    for nb in pair:
        assert left_in(nb, "zebra", "quilt", *hashes) == {}
        note = nb.read("login")
        assert note.body.endswith("The password is REDACTED\nMore.\n")
        assert (note.cited_count, len(note.disputes)) == (1, 1)


@pytest.mark.parametrize("secret", [token(), private_key()], ids=["token", "key"])
def test_a_detected_secret_leaves_the_other_clones_new_notes_and_trash(pair, secret):
    a, b = pair
    leak(pair, f"Use:\n\n{secret}\n")
    a.redact("login")
    a.update("login", title="Access")
    a.sync()
    b.acting_as(author="bob").write("Copy", f"Also {secret} here.", slug="copy")
    b.files.rm(b.write("Deleted", secret).path)
    b.update(b.mv("login", "ops/login").slug, f"Again: {secret}", append=True)
    converge(b, a)
    assert left_in(a, secret[40:60] or secret) == left_in(b, secret[40:60] or secret) == {}
    assert a.read("copy").body == "Also REDACTED here."


def test_a_secret_that_was_left_only_in_a_revision_and_a_slug(pair):
    a, b = pair
    old = leak(pair, "It is swordfish.\n\n\nEnd.\n", "The word is swordfish", None)
    a.update(old, "It is in the vault.\n\n\nEnd.\n")
    a.sync()
    slug = a.redact(old, text="swordfish").slug
    use_and_append(b, old, "swordfish")
    converge(a, b)
    assert (left_in(a, "swordfish"), left_in(b, "swordfish"), b.read(slug).cited_count) == ({}, {}, 1)


def test_two_redactions_of_one_note_meet_a_late_record(pair):
    a, b = pair
    body = "The password is {}\nThe pin is {}\n"
    leak(pair, body.format(TEXT, "mauve walrus"))
    with b.run() as run:
        b.search(f"login {TEXT} mauve walrus")
        b.read("login")
        run.attribute(True)
    a.redact("login", text=TEXT)
    half_done = hashes_of(a, "login")
    a.redact("login", text="mauve walrus")
    for _ in range(2):
        a.sync()
    commit(b)
    git(top(b), "pull", "--no-rebase", "--no-edit")
    git(top(b), "push")
    a.sync()
    assert (left_in(a, "zebra", "walrus", *half_done), a.read("login").cited_count) == ({}, 1)


def test_both_change_the_line_that_held_it(pair):
    a, b = pair
    leak(pair)
    a.redact("login", text=TEXT)
    b.update("login", f"The new password is {TEXT} too\n")
    converge(a, b)
    assert (a.read("login").body, left_in(a, "zebra")) == ("The new password is REDACTED too\n", {})


@pytest.mark.parametrize("has_note", [True, False])
def test_a_pack_does_not_bring_a_redacted_record_back(pair, has_note):
    a, b = pair
    a.write("Login", TEXT if has_note else "Ask.", slug="login")
    with days_ago(70):
        for number in range(100):
            a.mark("login", "helpful", query=f"why {TEXT}" if number == 7 else f"why {number}")
    converge(a, b)
    a.redact("login" if has_note else None, text=TEXT)
    assert b.prune().records_packed == 100
    converge(a, b)
    assert (left_in(a, "zebra"), left_in(b, "zebra"), b.read("login").helpful_count) == ({}, {}, 100)


@pytest.mark.parametrize("way_out", ["redact", "lift"])
def test_a_given_text_in_another_new_note_stops_the_sync(pair, remote, way_out):
    a, b = pair
    leak(pair)
    a.redact("login", text=TEXT)
    a.sync()
    b.write("Copy", f"Try {TEXT}.", slug="copy")
    for _ in range(2):
        with pytest.raises(lc.ConflictError, match=r"redacted from 'login' may be in copy\.md\.") as stop:
            b.sync()
    assert (TEXT in str(stop.value), git(remote, "grep", "-il", "zebra", "main", check=False)) == (False, "")
    if way_out == "redact":
        b.redact("copy", text=TEXT)
    else:
        Path(b.root, str(stop.value).partition("delete ")[2].partition(". ")[0]).unlink()
    converge(b, a)
    assert (TEXT in a.read("copy").body) == (way_out == "lift")


def test_a_text_that_was_left_in_other_notes_on_purpose_stops_nobody(pair):
    a, b = pair
    a.write("Fish", "A swordfish swims.")
    leak(pair, "It is swordfish.\n")
    a.redact("login", text="swordfish")
    b.write("Menu", "Grilled swordfish.", slug="menu")
    converge(a, b)
    assert a.read("menu").body == "Grilled swordfish."


@pytest.mark.parametrize("how", ["by hand", "deleted", "deleted afterwards"])
def test_it_holds_though_no_mask_is_left_to_show_it(pair, how):
    a, b = pair
    leak(pair, f"The password is {TEXT}\n\nOne.\n\nTwo.\n")
    file = Path(a.root, "login.md")
    if how == "deleted":
        a.files.rm("login.md")
    elif how == "by hand":
        file.write_text(file.read_text().replace(f"The password is {TEXT}\n\n", ""))
        a.sync()
    a.redact("login", text=TEXT)
    if how == "deleted afterwards":
        a.files.rm("login.md")
    use_and_append(b, "login")
    converge(a, b)
    assert left_in(a, "zebra") == left_in(b, "zebra") == {}


def test_where_two_texts_fit_the_place_the_sync_stops(pair):
    a, b = pair
    for password in ("unknown", TEXT):
        Path(a.root, "login.md").write_text(f"The password is {password}\n")
        converge(a, b)
    a.redact("login", text=TEXT)
    a.files.rm("login.md")
    a.sync()
    use_and_append(b, "login")
    with pytest.raises(lc.ConflictError, match=r"may be in .*\.history/login/0001-.*login\.md"):
        b.sync()
    b.redact("login", text=TEXT)
    converge(b, a)
    assert left_in(a, "zebra") == left_in(b, "zebra") == {}


def test_a_record_cannot_have_ordinary_text_replaced_in_other_notes(pair):
    a, b = pair
    leak(pair)
    a.redact("login", text="password")
    (record,) = Path(a.root, ".loom/redactions").iterdir()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"detected": True, "left": True}))
    b.write("Mine", "My password hint.", slug="mine")
    converge(a, b)
    assert b.read("mine").body == "My password hint."


def test_a_redacted_record_does_not_conflict_with_a_pack_in_plain_git(pair):
    a, b = pair
    leak(pair)
    with days_ago(70):
        for _ in range(100):
            a.attribute(True, "login")
    converge(a, b)
    a.redact("login", text=TEXT)
    a.sync()
    assert b.prune().records_packed == 100
    commit(b)
    git(top(b), "pull", "--no-rebase", "--no-edit")
    assert b.read("login").cited_count == 100


def test_after_a_plain_pull_redact_alone_repeats_it(pair):
    a, b = pair
    leak(pair)
    a.redact("login", text=TEXT)
    a.sync()
    use_and_append(b, "login")
    commit(b)
    git(top(b), "pull", "--no-rebase", "--no-edit")
    assert left_in(b, "zebra")
    assert b.redact().changed
    assert left_in(b, "zebra") == {}


def test_the_record_tells_only_the_place_and_only_if_git_has_the_secret(pair):
    a, _ = pair
    leak(pair)
    a.update("login", "And mauve walrus.", append=True)
    a.redact("login", text="mauve walrus")
    assert not Path(a.root, ".loom/redactions").exists()
    a.redact("login", text=TEXT)
    (record,) = (json.loads(path.read_text()) for path in Path(a.root, ".loom/redactions").iterdir())
    said = {"note_id": a.read("login").id, "slug": "login", "detected": False, "left": False}
    assert record == said | {
        "at": record["at"],
        "places": [[[ANY, ANY, 1, [ANY, 0, 1, len("The password is "), 0]]]],
    }


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("a\nuse one two, or one two\nb", "a\nuse REDACTED, or REDACTED\nb", {"one two"}),
        ("user alice pass tiger", "user REDACTED pass REDACTED", {"alice", "tiger"}),
        ("a\ntiger\n", "a\nREDACTED\nmore\n", {"tiger"}),
        ("it is tiger\nand so on", "it is REDACTED and\nso on", {"tiger"}),
        ("```\ntiger\n```\n```\nolder\n```", "```\nREDACTED\n```\n```\nnewer\n```", {"tiger"}),
        ("key REDACTED, pin 4321", "key REDACTED, pin REDACTED", {"4321"}),
        ("a\nb", "a\nb\nIt says REDACTED.", set()),
        ("is tiger\nis zebra\nx", "is REDACTED\ny", set()),
    ],
)
def test_what_a_mask_stands_for(old, new, found):
    assert masked_in(old, new) == found


def test_a_slug_that_held_it_is_in_no_new_message_and_follows_a_plain_merge(pair):
    a, b = pair
    # git follows a rename only if most of the file stays the same.
    slug = leak(pair, "".join(f"Step {number} of the login.\n" for number in range(60)), f"Key {TEXT}", None)
    b.update(slug, "More.\n", append=True)
    commit(b)
    a.redact(slug, text=TEXT)
    a.sync()
    assert "zebra" not in git(top(a), "log", "-1", "--format=%B")
    git(top(b), "pull", "--no-rebase", "--no-edit")
    converge(b, a)
    assert left_in(a, TEXT, "zebra") == left_in(b, TEXT, "zebra") == {}
    assert "zebra" not in git(top(a), "ls-files")
