"""What only a private note or a prompt held reaches no commit, and still counts in its own clone."""

import io
import shutil
from pathlib import Path

import pytest
from clones import top
from conversations.chat import Chat, set_config
from fake_secrets import holders, token
from support import bodies, days_ago, git, slugs

import loom_cli as lc
from loom_cli import Notebook

PRIVATE_WORDS = "initech", "acquisition", "hush"


def with_git(nb):
    git(top(nb), "add", "-A")
    git(top(nb), "commit", "--allow-empty", "-m", "All")
    git(top(nb), "push")


def in_commits(nb, *words):
    everything = git(top(nb), "log", "--all", "--patch", "--text").lower()
    return [word for word in words if word.lower() in everything]


def ignore(nb, rule="hush*"):
    (top(nb) / ".git/info/exclude").write_text(rule + "\n")


def write_private(nb, slug="hush"):
    return nb.write("Initech acquisition", "The takeover closes in May. Mind the pool.", slug=slug)


def use_private(nb):
    note = write_private(nb, "hush-first")
    nb.update(note.slug, "Ask the lawyers.", append=True, title="The Initech acquisition")
    nb.mv(note.slug, "hush")
    with nb.run("initech-job") as run:
        nb.search("initech takeover pool")
        nb.read("hush")
        nb.read("pool")
        nb.mark("hush", "helpful")
        nb.acting_as(author="bob").mark("pool", "wrong", why="Not since the Initech deal.")
        run.attribute(True)
    return note


@pytest.fixture(params=[Notebook.sync, with_git], ids=["sync", "git"])
def publish(request):
    return request.param


@pytest.fixture
def nb(clone):
    nb = clone("a")
    nb.write("Pool size", "The connection pool of the banking service holds 80.", slug="pool")
    return nb


def test_a_private_note_counts_here_and_reaches_no_commit(nb, clone, publish):
    ignore(nb)
    note = use_private(nb)
    publish(nb)
    assert in_commits(nb, *PRIVATE_WORDS, "takeover", "lawyers", note.id) == []
    here, run = nb.read("hush-first"), nb.runs("initech-job")
    assert (here.cited_count, here.helpful_count, len(nb.versions("hush"))) == (1, 1, 1)
    assert (run.queries, nb.stats().runs) == (["initech takeover pool"], 1)
    assert [one.why for one in nb.read("pool").disputes] == ["Not since the Initech deal."]
    there = clone("b")
    assert (there.runs(run.id).queries, there.read("pool").cited_count) == (["pool"], 1)
    assert [one.why for one in there.read("pool").disputes] == ["Not since the [...] deal."]
    assert git(top(nb), "status", "--porcelain") == ""
    assert [one.path for one in nb.doctor().results if "hush" in one.path or one.severity == "error"] == [
        "hush.md"
    ]


def test_a_prompt_that_brings_up_a_private_note(nb, clone, publish):
    ignore(nb)
    with days_ago(90):
        write_private(nb)
    chat = Chat(nb)
    assert "[hush]" in chat.prompt("when does the Initech acquisition close?")
    chat.end()
    publish(nb)
    assert in_commits(nb, *PRIVATE_WORDS) == []
    assert nb.runs(chat.name).shown == ["hush"]
    assert "hush" not in nb.prune(older_than="30d", dry_run=True).deleted
    assert clone("b").runs(chat.name).shown == []


def test_a_run_that_used_only_private_notes_is_no_run_without_notes(nb, clone):
    ignore(nb)
    nb.attribute(True, write_private(nb).slug)
    nb.sync()
    for one in (nb, clone("b")):
        assert [(used, count) for *_, used, count in one._partition.tally.view().outcomes("")] == [(True, 1)]


def test_what_was_learned_ranks_and_disputes_a_private_note(nb):
    ignore(nb)
    nb.mark(write_private(nb).slug, "helpful", query="chimera")
    assert slugs(nb.search("chimera", boost_relevance=True)) == ["hush"]
    nb.mark("hush", "wrong", why="It is off.")
    assert (slugs(nb.list(disputed=True)), Path(nb.root, ".loom/marks").exists()) == (["hush"], False)


@pytest.mark.parametrize("noticed_by", ["sync", "staged", "packed", "doctor", "a run", "a change"])
def test_a_note_that_is_ignored_later(nb, noticed_by):
    with days_ago(70):
        note = use_private(nb)
        for _ in range(100 if noticed_by == "packed" else 0):
            nb.attribute(True, "hush")
    if noticed_by == "packed":
        assert nb.prune().records_packed > 100
    if noticed_by == "staged":
        git(nb.root, "add", "-A")
        git(nb.root, "rm", "--cached", "hush.md")
    before = nb.read("hush"), bodies(nb, "hush"), nb.stats().runs
    ignore(nb)
    if noticed_by == "doctor":
        assert len(nb.doctor(fix=True).fixed) > 4
    if noticed_by == "a run":
        nb.mark("n", "current")
    if noticed_by == "a change":
        nb.update("hush", add_tags="deal")
        before = nb.read("hush"), [*before[1], before[0].body], before[2]
    (with_git if noticed_by in ("doctor", "a run", "a change") else Notebook.sync)(nb)
    assert in_commits(nb, *PRIVATE_WORDS, note.id) == []
    assert (nb.read("hush"), bodies(nb, "hush"), nb.stats().runs) == before


def test_a_note_that_is_renamed_by_hand_during_its_run(nb, publish):
    ignore(nb)
    note = write_private(nb, "initech")
    with nb.run() as run:
        nb.read("initech")
        Path(nb.root, "initech.md").rename(Path(nb.root, "hush.md"))
        run.attribute(True)
    publish(nb)
    assert (in_commits(nb, *PRIVATE_WORDS, note.id), nb.read("hush").cited_count) == ([], 1)


@pytest.mark.parametrize("way", ["the rule goes", "mv", "trash"])
def test_a_note_that_is_tidied_and_then_shared_keeps_its_past_at_home(nb, clone, publish, way):
    ignore(nb)
    use_private(nb)
    nb.update("hush", "Nothing to hide.", title="Plans")
    slug = "hush" if way == "the rule goes" else "open/plans"
    if way == "the rule goes":
        ignore(nb, "")
    elif way == "mv":
        nb.mv("hush", slug)
    else:
        nb.files.rm("hush.md")
        nb.trash.restore("hush", to=slug)
    nb.attribute(True, nb.update(slug, "More.", append=True).slug)
    publish(nb)
    assert in_commits(nb, "initech", "takeover", "hush-first") == []
    there = clone("b")
    assert (there.read(slug).cited_count, bodies(there, slug)) == (1, ["Nothing to hide."])
    assert (nb.read(slug).cited_count, len(nb.versions(slug))) == (2, 3)


def test_no_shared_note_is_made_to_name_a_private_one(nb, publish):
    ignore(nb, "hush/\nhush*.md")
    nb.write("Index", "See [[plan]].", slug="index")
    nb.write("Plan", slug="plan")
    assert [one.path for one in nb.mv("plan", "hush/initech").skipped] == ["index.md"]
    assert nb.read("plan").slug == "hush/initech"
    for slug in ("hush/question", "hush-question"):
        nb.write("Is the Initech acquisition on?", kind="question", slug=slug)
    assert nb.answer("hush/question", "Yes.").slug.startswith("hush/")
    for refused in (lambda: nb.answer("hush-question", "Yes."), lambda: nb.supersede("pool", "hush/initech")):
        with pytest.raises(lc.InvalidInputError, match="a shared note may not name it"):
            refused()
    publish(nb)
    assert in_commits(nb, *PRIVATE_WORDS) == []


@pytest.mark.parametrize(
    ("held", "typed", "word"),
    [
        ("banking", "Mr Banks", "banks"),
        ("stones", "Ms Stone", "stone "),
        ("universal", "the University", "university"),
        ("café and roses", "Rose's café", "rose "),
        (token(), token(), token()[4:]),
    ],
)
def test_a_prompt_keeps_only_the_very_words_of_notes(nb, held, typed, word):
    nb.update("pool", f"It matters for {held} too.", append=True)
    chat = Chat(nb)
    assert "[pool]" in chat.prompt(f"{typed} asks what size the connection pool of the service is")
    with nb.run(chat.name):
        nb.read("pool")
    chat.end()
    assert "connection pool" in nb.runs(chat.name).queries[0]
    assert [path for path in holders(Path(nb.root, ".loom"), word) if not path.endswith(".db")] == []


@pytest.mark.parametrize("recorded", [False, True])
def test_a_prompts_words_stay_at_home_when_the_agent_repeats_them(nb, clone, recorded):
    set_config(Path(nb.root), f"record_prompts = {str(recorded).lower()}")
    chat = Chat(nb)
    for prompt in ("Refund Zebulon", "He is at 10.0.3.7 and 北京大学"):
        chat.prompt(prompt)
    with nb.run(chat.name):
        nb.search("zebulon's exhausted pool 10.0.3.7 北京")
        nb.search("refunds")
        nb.read("pool")
        nb.mark("pool", "wrong", why="Zebulon said so.")
    chat.end()
    nb.sync(message="fix: what Zebulon found")
    words = ["zebulon", "refund", "10.0.3.7", "北京"]
    assert in_commits(nb, *words, "exhausted pool", "fix: what") == [
        *words * recorded,
        "exhausted pool",
        "fix: what",
    ]
    assert "refunds" in nb.runs(chat.name).missed


def test_a_note_that_only_a_removed_work_tree_ignored(nb, tmp_path):
    nb.sync()
    git(nb.root, "worktree", "add", tree := tmp_path / "tree")
    (tree / ".gitignore").write_text("hush.md\n")
    write_private(linked := Notebook.open(tree / "notebook"))
    chat = Chat(linked)
    assert "[hush]" in chat.prompt("when does the Initech acquisition close?")
    chat.file("Read", tree / "notebook/hush.md")
    git(nb.root, "worktree", "remove", "--force", tree)
    Chat(nb).end()
    with_git(nb)
    assert (in_commits(nb, *PRIVATE_WORDS), nb.runs(chat.name).shown) == ([], ["hush"])


def test_a_misspelt_search_that_finds_a_private_note(nb):
    ignore(nb)
    write_private(nb)
    with nb.run() as run:
        assert "hush" in slugs(nb.search("acquisiton pool"))
        nb.read("pool")
        run.attribute(True)
    with_git(nb)
    assert in_commits(nb, "acquisiton") == []


def test_the_ignore_files_are_read_where_git_cannot_run(nb, monkeypatch):
    ignore(nb)
    with monkeypatch.context() as patched:
        patched.setenv("PATH", "")
        write_private(nb)
        nb.attribute(True, [nb.update("hush", "More.").slug, "pool"])
    with_git(nb)
    assert (in_commits(nb, *PRIVATE_WORDS), nb.read("hush").cited_count) == ([], 1)


def test_an_export_keeps_what_was_learned_and_a_lost_twin_leaves_the_shared_part(nb, tmp_path):
    ignore(nb)
    use_private(nb)
    nb.export(exported := io.BytesIO())
    copy = Notebook.open(tmp_path / "copy", create=True)
    assert copy.import_(io.BytesIO(exported.getvalue())).skipped == []
    assert (copy.read("hush-first").cited_count, len(copy.versions("hush")), copy.stats().runs) == (1, 1, 1)
    shutil.rmtree(Path(nb.root, ".loom/local/private"))
    assert (nb.read("hush").cited_count, nb.read("pool").cited_count, nb.stats().runs) == (0, 1, 1)


def test_a_note_that_is_moved_out_of_gits_sight_by_hand_takes_its_revisions(nb):
    ignore(nb)
    nb.update(write_private(nb, "deal").slug, "More.", append=True)
    Path(nb.root, "deal.md").rename(Path(nb.root, "hush.md"))
    assert not any("deal" in path for path in nb.sync(dry_run=True).files)
    nb.sync()
    assert in_commits(nb, *PRIVATE_WORDS) == []


@pytest.mark.parametrize("change", [lambda nb: nb.rm("hush"), lambda nb: nb.update("hush", "", title="Gone")])
def test_a_private_notes_words_stay_private_once_it_has_lost_them(nb, publish, change):
    ignore(nb)
    write_private(nb)
    change(nb)
    nb.mark("pool", "wrong", why="Not since the Initech deal.")
    publish(nb)
    assert in_commits(nb, *PRIVATE_WORDS) == []
