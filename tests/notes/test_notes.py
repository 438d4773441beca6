"""Writing, naming, revising and sharing notes."""

import hashlib
import re

import frontmatter
import pytest
from needs import needing
from support import bodies, days_ago, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook

TITLES = [
    "C++ notes", "C# notes", "🔥", "🐛", "Read/write split", "CON", "缓存", "x" * 300, "[red]x[/red]", "NO",
    "1.10", "null", "- a: [b", "/etc/hosts is stale", "../up", " padded ", "a\u2028b\x85c\x1b", "缓" * 300,
    "'; DROP TABLE notes",
]  # fmt: skip


def test_each_title_is_a_note_of_its_own(nb):
    written = {title: nb.write(title, f"body {number}") for number, title in enumerate(TITLES)}
    assert sorted(note.title for note in nb.list()) == sorted(TITLES)
    for title, note in written.items():
        assert re.fullmatch(r"[\w-]+-[a-z0-9]{6}", note.slug)
        assert nb.read(note.slug).title == title
        assert nb.read(title).slug == note.slug
        assert frontmatter.loads(nb.files.read(note.path))["title"] == title


@pytest.mark.parametrize("title", ['Say "hi": \now', 'Say "hi": \\now'])
def test_a_title_never_drifts(nb, title):
    slug = nb.write(title, "0").slug
    assert {nb.update(slug, str(number + 1)).title for number in range(15)} == {title}


@pytest.mark.parametrize(
    "body", ["---\nowner: ops\n---\nrest", "\n\n  indented  \n\n", "", "a\r\nb", "\ufeffx", "\0"]
)
def test_a_body_is_stored_verbatim(nb, body):
    nb.files.write("plain.md", "no header")
    for slug in (nb.write("Title", body).slug, nb.update("plain", body).slug):
        assert nb.read(slug).body == body
    assert slugs(nb.list(where="owner=ops")) == []


def test_the_stored_format(disk, root):
    note = disk.write("API rate limits", "one\r\n", tags=["a"], namespace="ns")
    first = (root / note.path).read_bytes()
    header = frontmatter.loads(first.decode()).metadata
    keys = [
        "id",
        "title",
        "author",
        "kind",
        "tags",
        "created_at",
        "updated_at",
        "revision",
        "body_digest",
        "namespace",
    ]
    assert list(header) == keys
    assert header["body_digest"] == hashlib.sha256(b"one\n").hexdigest()[:16]
    digest = hashlib.sha256(first.replace(b"\r\n", b"\n")).hexdigest()
    assert note.etag == digest[:16]
    disk.update(note.slug, "two")
    assert (root / ".history" / note.slug / f"0001-{digest[:8]}.md").read_bytes() == first
    assert (root / ".gitattributes").read_text().endswith("**/.history/** -text -merge\n")


def test_names_are_never_guessed(nb):
    east = nb.write("Deploy plan east", "East.")
    nb.write("Other", slug="deploy-checks")
    for name in (
        east.slug,
        east.path,
        f"./{east.slug}",
        "Deploy plan east",
        "deploy PLAN east",
        "deploy-plan-east",
    ):
        assert nb.read(name).slug == east.slug
    for name in ("Deploy plan west", "Deploy plan", "deploy"):
        with pytest.raises(FileNotFoundError) as raised:
            nb.update(name, "x", append=True)
        assert east.slug in raised.value.suggestions
    assert nb.read(east.slug).etag == east.etag
    nb.write("Deploy plan east")
    for name in ("Deploy plan east", "deploy-plan-east"):
        with pytest.raises(lc.ConflictError):
            nb.read(name)


def test_a_slug_cannot_be_a_twin(nb):
    nb.write("One", slug="guides/Café")
    for slug in ("guides/café", "guides/Cafe\u0301", "Guides/other", "guides/Café.md"):
        with pytest.raises(lc.ConflictError):
            nb.write("Two", slug=slug)


def test_which_changes_save_a_revision(nb):
    first = nb.write("Title", "one", slug="n", tags=["a"])
    assert nb.update("n", "one", title="Title", tags=["a"], kind="finding").etag == first.etag
    changed = [nb.update("n", kind="plan", namespace="ns"), nb.archive("n"), nb.unarchive("n"), nb.pin("n")]
    assert [note.revision for note in changed] == [1, 1, 1, 1]
    assert first.updated_at < changed[0].updated_at < changed[1].updated_at < changed[2].updated_at
    changed = [
        nb.update("n", "two"),
        nb.update("n", title="New"),
        nb.update("n", add_tags="b, #c", remove_tags="A"),
    ]
    assert [note.revision for note in changed] == [2, 3, 4]
    assert changed[-1].tags == ["b", "c"]
    restored = nb.restore("n", 1)
    assert (restored.body, restored.title, restored.tags, restored.kind) == ("one", "Title", ["a"], "plan")
    assert bodies(nb, "n") == ["one", "two", "two", "two"]
    assert nb.read("n", version=5).etag == restored.etag


def test_numbers_do_not_shift_when_history_is_trimmed(nb):
    nb.write("Title", "0", slug="n")
    for number in range(1, 5):
        nb.update("n", str(number))
    nb.prune(keep_last_versions=1)
    assert [version.version for version in nb.versions("n")] == [4]
    nb.prune(keep_last_versions=0)
    nb.update("n", "5")
    assert [version.version for version in nb.versions("n")] == [5]


def test_an_earlier_notes_history_is_not_this_notes(disk, root):
    disk.write("Old", "old 1", slug="n")
    disk.update("n", "old 2")
    (root / "n.md").unlink()
    disk.write("New", "new 1", slug="n")
    assert disk.versions("n").results == []
    disk.update("n", "new 2")
    assert (bodies(disk, "n"), disk.read("n", version=1).body) == (["new 1"], "new 1")


def test_only_the_owner_changes_a_note(nb):
    note, other = nb.write("Mine", "one"), nb.write("Other")
    nb.update(note.slug, "two")
    bob = nb.acting_as(author="bob")
    changes = [(bob.update, "x"), (bob.restore, 1), (bob.supersede, other.slug), (bob.mv, "new")]
    for change, *arguments in [*changes, (bob.archive,), (bob.unarchive,), (bob.pin,), (bob.unpin,)]:
        with pytest.raises(PermissionError, match="belongs to alice"):
            change(note.slug, *arguments)


def test_a_stale_etag_is_refused(nb):
    note = nb.write("Title", "one")
    nb.update(note.slug, "two", if_match=note.etag)
    with pytest.raises(lc.ConflictError):
        nb.update(note.slug, "three", if_match=note.etag)
    assert nb.read(note.slug).body == "two"


def test_anyone_answers_and_the_first_answer_stays(nb):
    question = nb.ask("Why?", "Her text.", tags=["ci"], namespace="ops")
    first = nb.acting_as(author="bob").answer(question.slug, "Because.")
    second = nb.acting_as(author="carol").answer("Why?", "Or so.")
    marked = nb.read(question.slug)
    assert (marked.answered, marked.answered_by, marked.author) == (True, first.slug, "alice")
    assert (marked.body, marked.tags, marked.revision) == ("Her text.", ["ci"], 1)
    assert (first.kind, first.author, second.parent_slug, second.namespace) == (
        "finding",
        "bob",
        question.slug,
        "ops",
    )
    assert (slugs(nb.questions()), slugs(nb.questions(all=True))) == ([], [question.slug])


def test_no_answer_is_written_to_a_question_that_cannot_be_marked(nb):
    nb.files.write("q.md", "---\nkind: question\ntags: [a\n---\n")
    with pytest.raises(lc.ConflictError):
        nb.answer("q", "Text.")
    assert slugs(nb.list()) == ["q"]


def test_users_share_nothing(nb):
    users = [None, "a/b", "a_b", "Bob", "bob", "..", "con"]
    views = {user: nb.acting_as(user=user) for user in users}
    for user, view in views.items():
        view.write("Same", f"common {user}", slug="same")
        view.files.write("file.txt", str(user))
        view.memory().save("key", str(user))
        view.attribute(True, "same")
    for user, view in views.items():
        assert [(hit.snippet, hit.cited_count) for hit in view.search("common")] == [(f"common {user}", 1)]
        assert view.files.read("file.txt") == view.memory().get("key").content == str(user)
    with pytest.raises(lc.PathAccessError):
        nb.read("_users/bob/same")
    with pytest.raises(ValueError, match="empty"):
        nb.acting_as(user="")


def test_filters(nb):
    with days_ago(10):
        nb.write("A", "word", slug="a", kind="decision", tags=["db", "cache"], namespace="back")
    with days_ago(1):  # Older than d.md, even on a disk that rounds a file's time down.
        nb.acting_as(author="bob").write("B", "word", slug="b", tags="DB")
    nb.archive(nb.write("C", "word", slug="c").slug)
    nb.files.write("d.md", "---\nkind: plan\nteam: {name: 100% ops}\nrefs: [x, y]\n---\nword")
    expected = [
        ({}, "abd"), ({"include_archived": True}, "abcd"), ({"namespace": "back"}, "a"),
        ({"by": "bob"}, "b"), ({"kind": ["plan", "Decision"]}, "ad"), ({"tag": "#db"}, "ab"),
        ({"tags": ["db", "cache"]}, "a"), ({"tag": "d"}, ""), ({"since": "7d"}, "bd"),
        ({"since": "2001-01-01"}, "abd"), ({"where": {"team.name": "100% ops"}}, "d"),
        ({"where": ["refs=y", "kind=plan"]}, "d"), ({"where": "refs=%"}, ""),
    ]  # fmt: skip
    for filters, names in expected:
        assert sorted(slugs(nb.list(**filters))) == sorted(slugs(nb.search("word", **filters))) == list(names)
    assert slugs(nb.list()) == ["d", "b", "a"]


def test_supersede_points_on_and_cannot_loop(nb):
    for slug in "abc":
        nb.write(slug, slug=slug)
    nb.supersede("a", "b")
    nb.supersede("b", "c")
    assert (nb.read("a").superseded_by, slugs(nb.list())) == ("b", ["c"])
    for successor in "ac":
        with pytest.raises(lc.InvalidInputError):
            nb.supersede("c", successor)
    assert nb.unarchive("a").superseded_by is None


def test_reading_changes_no_tracked_file(disk, root):
    disk.write("Title", "one", slug="n")
    before = tracked_files(root)
    with disk.run("job"):
        for read in (disk.read, disk.search, disk.versions, disk.diff, disk.links, disk.grep, disk.context):
            read("n")
        for survey in (disk.list, disk.doctor, disk.stats, disk.acting_as(user="new").list):
            survey()
    Notebook.init(root)
    assert tracked_files(root) == before
    assert not (root / "_users").exists()


def test_the_library_reads_no_variable(root, disk, monkeypatch):
    for name in ("ROOT", "AUTHOR", "USER", "RUN", "EMBEDDER", "MEMORY_SCOPE"):
        monkeypatch.setenv(f"LOOM_{name}", "from-the-environment")
    monkeypatch.chdir(root.parent)
    nb = Notebook.open()
    assert nb.write("Title").author != "from-the-environment"
    assert (len(disk.list()), nb.memory().scope, nb.search("title").mode) == (1, "global", "bm25")


def test_every_public_name_exists():
    errors = [getattr(lc, name) for name in lc.__all__ if name.endswith("Error")]
    assert all(issubclass(error, lc.LoomError) for error in errors)
    assert all(getattr(lc, name).__doc__ for name in lc.__all__)


@pytest.mark.parametrize("lines", [5, needing("git", 30_000)])
def test_a_diff_of_any_size(nb, lines):
    nb.write("Title", "".join(f"{number}\n" for number in range(lines)), slug="n")
    nb.update("n", "".join(f"{number}{'!' * (number % 2)}\n" for number in range(lines)))
    diff = nb.diff("n").diff
    assert diff.startswith(f"--- n@1\n+++ n@current\n@@ -1,{lines} +1,{lines} @@\n 0\n-1\n+1!\n 2\n")


def test_pinning_a_plain_file_leaves_no_trace_and_any_pin_protects(nb):
    nb.files.write("plain.md", "text")
    nb.unpin(nb.pin("plain").slug)
    assert nb.files.read("plain.md") == "text"
    nb.files.write("plain.md", "---\npinned: yes please\n---\n")
    assert (nb.prune(older_than="0s", include_unmanaged=True).deleted, nb.context().notes) == ([], ["plain"])


def test_a_field_given_with_its_present_value_is_no_change(nb):
    question = nb.ask("Why?", "Details\r\nand more\n", tags=["a", "b"], namespace="ops")
    bob = nb.acting_as(author="bob")
    answer = bob.write("Because").slug
    same = {"title": "Why?", "kind": "question", "tags": ["a", "b"], "add_tags": "A", "namespace": "ops"}
    assert bob.update(question.slug, "", append=True, remove_tags="c").etag == question.etag
    for change in ({"body": "Other"}, {"title": "How?"}, {"tags": []}, {"namespace": ""}, {"kind": "plan"}):
        with pytest.raises(lc.OwnershipError):
            bob.update(question.slug, mark_answered=answer, **same | change)
    marked = bob.update(question.slug, question.body, mark_answered=answer, **same)
    assert (marked.answered_by, marked.body, marked.revision) == (answer, question.body, 1)
