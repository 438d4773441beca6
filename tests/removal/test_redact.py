import json
import re
import shutil
import zlib

import pytest
from conversations.chat import Chat
from fake_secrets import holders, noise, private_key, token
from support import WordEmbedder, bodies, days_ago, git, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook
from loom_cli.notes.model import NoteFile

SECRET = token()


def test_no_file_holds_it_afterwards(root):
    nb = Notebook.open(root, author="alice", create=True, embedder=WordEmbedder(), on_warning=print)
    nb.write(f"Deploy with {SECRET}", f"Use {SECRET}, see [[{SECRET}]].", slug="n", tags=[SECRET])
    nb.update("n", "more", append=True, title="Deploy")
    nb.write("Copy", SECRET, slug="copy")
    nb.write("Deleted", SECRET, slug="deleted")
    nb.update("deleted", "clean")
    nb.memory().save("kept", SECRET)
    nb.memory().save("gone", SECRET)
    nb.memory().delete("gone")
    nb.search("deploy")
    nb.links("n")
    nb.files.rm("deleted.md")
    # The first release recorded queries as they were.
    (month := root / ".loom/outcomes/2020-01").mkdir(parents=True)
    for number in range(101):
        cited = [{"id": nb.read("n").id, "slug": "n", "queries": [f"why {SECRET}"]}]
        record = {"id": f"r{number}", "at": "2020-01-01T00:00:00Z", "success": True, "notes": cited}
        (month / f"r{number}.json").write_text(json.dumps(record, indent=1))
        if number == 99:
            assert nb.prune().records_packed == 100
    nb.acting_as(author="bob").mark("n", "wrong", why="Outdated.")
    nb.search("deploy", boost_relevance=True)
    assert len(holders(root, SECRET[4:])) > 10
    result = nb.redact("n")
    assert (holders(root, SECRET[4:-4]), result.skipped) == ([], [])
    assert "git's history" in result.warnings[-1]
    note = nb.read("n")
    assert (note.body, note.tags) == ("Use REDACTED, see [[REDACTED]].\nmore", ["REDACTED"])
    assert (note.cited_count, [one.why for one in note.disputes]) == (101, ["Outdated."])
    assert bodies(nb, "n") == ["Use REDACTED, see [[REDACTED]]."]
    assert not nb.doctor().has_errors
    assert nb.diff("n").warnings == []
    nb.trash.restore("deleted")
    assert (bodies(nb, "deleted"), nb.doctor().has_errors) == (["REDACTED"], False)
    nb.trash.restore("gone")
    assert nb.memory().get("gone").content == "REDACTED"
    assert nb.redact("n").changed == []


def test_a_secret_only_in_a_revision(nb):
    nb.write("Key", private_key(), slug="n")
    nb.update("n", f"Quoted:\n> {noise(64, 2)}\n")
    nb.update("n", "clean")
    etag = nb.read("n").etag
    assert len(nb.redact("n").changed) == 2
    assert (bodies(nb, "n"), nb.read("n").etag) == (["REDACTED", "Quoted:\n> REDACTED\n"], etag)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_all_other_bytes_stay(disk, root, encoding):
    text = "---\r\n# café\r\nkey: {}\r\n---\r\nDéjà vu, très élégant: {}\r\n"
    (root / "n.md").write_bytes(text.format(SECRET, private_key(newline="\r\n")).encode(encoding))
    disk.redact("n")
    assert (root / "n.md").read_bytes() == text.format("REDACTED", "REDACTED").encode(encoding)


def test_given_text_is_only_reported_in_other_notes(disk, root):
    text = 'correct "horse"'
    disk.write(f"It is {text}", f"Say {text}.", slug="n")
    disk.write("Other", text, slug="other")
    with disk.run("job"):
        disk.search(text.upper())
        disk.read("n")
    result = disk.redact("n", text=text)
    assert (disk.read("n").title, disk.read("n").body) == ("It is REDACTED", "Say REDACTED.")
    assert [one.path for one in result.skipped] == holders(root, "horse") == ["other.md"]


def test_text_cannot_break_a_header(disk):
    before = disk.write("Title", "alice wrote a title", slug="n")
    for text in ("alice", "title", before.id):
        assert [one.path for one in disk.redact("n", text=text).skipped] == ["n.md"]
    after = disk.read("n")
    assert (after.id, after.author, after.body) == (before.id, "alice", "REDACTED wrote a REDACTED")
    for text in ("", "abc", "DACT"):
        with pytest.raises(lc.InvalidInputError):
            disk.redact("n", text=text)


def test_a_slug_that_was_made_from_it(disk, root):
    old = disk.write("The word is swordfish", "one").slug
    disk.update(old, "two")
    disk.attribute(True, old)
    slug = disk.redact(old, text="swordfish").slug
    assert slug == old.replace("swordfish", "redacted")
    assert holders(root, "swordfish") == []
    assert (disk.read(slug).cited_count, bodies(disk, slug), disk.doctor().results) == (1, ["one"], [])


def hashes_of(root, slug):
    """The starts of all hashes that loom takes of a note as it is now."""
    note = NoteFile(f"{slug}.md", (root / f"{slug}.md").read_bytes())
    return [one[:8] for one in (note.body_digest, note.wording_digest, note.text_digest, note.etag)]


@pytest.mark.parametrize("secret", ["Zebra-Quilt!9471", "mauveWalrus_77 lamp", "Straße/Köln#8812"])
@pytest.mark.parametrize("is_open", [False, True])
def test_no_word_of_a_given_text_stays_in_a_record(disk, root, secret, is_open):
    disk.write("Staging login", f"The staging password is {secret} for now.", slug="n")
    disk.write("Staging hosts", "The staging login needs a password.", slug="other")
    chat = Chat(disk)
    assert "[n]" in chat.prompt(f"is the staging login password still {secret}?")
    words = re.findall(r"[^\W_]{4,}", secret.replace("W", " W"))
    with disk.run(chat.name):
        disk.search(words[0])
        disk.read("other")
        disk.mark("n", "helpful", why=f"It is {' '.join(words)}.")
    if not is_open:
        chat.end()
    assert disk.redact("n", text=secret).skipped == []
    chat.end()
    assert [holders(root, word) for word in (*words, "strasse", "koln")] == [[]] * (len(words) + 2)
    assert (disk.read("n").helpful_count, "staging login" in disk.runs(chat.name).queries[0]) == (1, True)


def test_a_word_of_it_stays_in_a_record_about_other_notes(disk):
    disk.write("Login", "It is Zebra-Quilt!9471.", slug="n")
    disk.write("Sewing", "A quilt.", slug="other")
    disk.mark("other", "helpful", query="quilt patterns")
    assert [path for path in disk.redact("n", text="Zebra-Quilt!9471").changed if ".loom" in path] == []


@pytest.mark.parametrize("is_managed", [True, False])
@pytest.mark.parametrize("then", ["nothing", "edited", "removed by hand", "deleted", "still open"])
def test_no_hash_of_a_text_that_held_it_stays(disk, root, tmp_path, is_managed, then):
    body, file = "The password\nis Zebra-Quilt!9471 now.\n", root / "n.md"
    disk.write("Login", body, slug="n") if is_managed else file.write_text(body)
    git(tmp_path, "init")
    (tmp_path / "code.py").write_text("one")
    disk.update("n", about=str(tmp_path / "code.py"))
    hashes = [f"{zlib.crc32(pair) >> 8:06x}" for pair in (b"is zebra", b"zebra quilt", b"quilt 9471")]
    for step in range(3):
        hashes += hashes_of(root, "n")
        disk.acting_as(author="bob").mark("n", "wrong", why="Old.")
        with disk.run(f"job{step}") as run:
            disk.read("n")
            if then != "still open":
                run.attribute(True)
        if step < 2 and then != "nothing":
            file.write_text(file.read_text() + f"By hand {step}.\n")
    if then == "removed by hand":
        file.write_text(file.read_text().replace("Zebra-Quilt!9471", "gone"))
    if then == "deleted":
        disk.files.rm("n.md")
    disk.redact("n", text="Zebra-Quilt!9471")
    if then == "deleted":
        disk.trash.restore("n")
        shutil.rmtree(root / ".loom/local")
    assert [(one, holders(root, one)) for one in hashes if holders(root, one)] == []
    note = disk.read("n")
    assert (note.cited_count, len(note.disputes)) == (3 * (then != "still open"), then != "removed by hand")


def test_another_note_with_the_secret_stays_disputed_and_loses_its_hashes(disk, root):
    for slug in ("n", "copy"):
        disk.write(slug, f"{slug} has {SECRET}", slug=slug)
    hashes = hashes_of(root, "copy")
    disk.acting_as(author="bob").mark("copy", "wrong")
    disk.redact("n")
    assert ([one for one in hashes if holders(root, one)], len(disk.read("copy").disputes)) == ([], 1)


def test_a_text_that_a_formatter_wrapped_and_a_slug_that_was_chosen(disk, root):
    disk.write("Login", "Say correct\n  horse battery.", slug="correct-horse-battery")
    assert disk.redact("Login", text="correct horse battery").slug == "redacted"
    assert (disk.read("Login").body, holders(root, "horse")) == ("Say REDACTED.", [])


def test_other_authors_and_users(disk, root):
    disk.write("Mine", SECRET, slug="mine")
    disk.acting_as(author="bob").write("His", SECRET, slug="his")
    disk.acting_as(user="eve").write("Hers", SECRET, slug="hers")
    before = tracked_files(root)
    with pytest.raises(lc.OwnershipError):
        disk.redact("his")
    assert tracked_files(root) == before
    left = [one.path for one in disk.redact("mine").skipped]
    assert left == holders(root, SECRET) == ["_users/eve/hers.md", "his.md"]
    disk.redact("his", force=True)
    assert (disk.read("his").author, disk.read("his").forced_by) == ("bob", "alice")
    disk.acting_as(user="eve").redact("hers")
    assert holders(root, SECRET) == []


def test_a_note_that_was_deleted_first(disk, root):
    with days_ago(2):
        disk.write("Oops", SECRET, slug="n")
    disk.list()
    disk.files.rm("n.md")
    disk.redact("n")
    assert (holders(root, SECRET[4:-4]), slugs(disk.trash.list())) == ([], ["n"])
    with pytest.raises(lc.NotFoundError):
        disk.redact("never-was")


@pytest.mark.parametrize("is_moved_on", [False, True])
def test_a_secret_only_in_a_slug(disk, root, is_moved_on):
    slug = disk.write("Key", "clean", slug=f"key-{SECRET}").slug
    disk.update(slug, "still clean")
    disk.attribute(True, slug)
    assert [one.path for one in disk.doctor().results] == ["key-REDACTED.md"]
    result = disk.redact(disk.mv(slug, "n").slug if is_moved_on else slug)
    assert (result.slug, result.skipped) == ("n" if is_moved_on else "key-redacted", [])
    assert holders(root, SECRET[4:]) == list(root.rglob(f"*{SECRET}*")) == disk.doctor().results == []
    assert (disk.read(result.slug).cited_count, bodies(disk, result.slug)) == (1, ["clean"])


def test_other_spellings_and_names_that_stay_are_named(disk):
    disk.write("Login", "Correct Horse, or CORRECT HORSE", slug="n")
    disk.files.write("correct-horse.txt", "clean")
    disk.files.rm(disk.write("It is Correct Horse").slug + ".md")
    left = [one.path for one in disk.redact("n", text="Correct Horse").skipped]
    assert (left[0].startswith(".loom/local/trash/"), left[1:]) == (True, ["correct-horse.txt", "n.md"])


@pytest.mark.parametrize(
    ("password", "own", "left"),
    [("docker", "Start REDACTED up.", ["other.md"]), ("p", "Start docker up.", [])],
)
def test_an_ordinary_password_does_not_ruin_other_text(disk, password, own, left):
    text = "postgres://app:{0}@db/x?password={0} "
    for slug in ("n", "other"):
        disk.write("Setup", text.format(password) + "Start docker up.", slug=slug)
    assert [one.path for one in disk.redact("n").skipped] == left
    assert disk.read("n").body == text.format("REDACTED") + own
    assert disk.read("other").body == text.format("REDACTED") + "Start docker up."


@pytest.mark.parametrize("passes_before", [0, 1])
def test_what_is_written_during_a_redaction_is_redacted_too(disk, root, passes_before):
    writer, passes = Notebook.open(root, author=disk.author, on_warning=print), []
    writer.write("Leak", token(), slug="leak")
    writer.write("Copy", token(), slug="copy")

    def meanwhile(label, done, total):
        if label == "Redacting" and done == total:
            passes.append(label)
            if len(passes) == passes_before + 1:
                writer.update("leak", "more", append=True)
                writer.write("Late", token(), slug="late")
                writer.files.rm("copy.md")

    Notebook.open(root, author=disk.author, on_progress=meanwhile).redact("leak")
    assert (holders(root, token()[4:-4]), disk.read("leak").body.split()[-1]) == ([], "more")
    assert disk.doctor().results == []


def test_the_command_never_says_that_a_secret_it_left_was_not_found(disk, loom):
    disk.write("Deploy", f"Use {token()}.")
    assert b"Only records were checked: name a note" in loom("redact").stderr
    said = loom("redact", "--text", token()).stderr
    assert (b"it still holds that text" in said, b"not found" in said) == (True, False)
