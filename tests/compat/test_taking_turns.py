"""A team upgrades one clone at a time, so each real release and today's code work on the same notebook."""

import json
import shutil
from functools import partial

import pytest
from conversations.chat import Chat, commit, set_config
from support import PROJECT, Loom, git, tracked_files

from loom_cli import Notebook


@pytest.fixture
def old(root, release):
    return partial(Loom(root).json, env=release.variables)


def as_known_to(old, new):
    """The keys of today's answer that the release has too."""
    return {key: new[key] for key in old}


def listed(loom, *arguments):
    listing = loom(*arguments)
    assert listing["skipped"] == []
    return sorted(note["slug"] for note in listing["results"])


def test_both_read_the_kept_notebook_alike(root, old):
    shutil.copytree(PROJECT / "tests/fixtures/format-1", root)
    new = Loom(root).json
    slugs = listed(old, "list", "--include-archived")
    assert (len(slugs), listed(new, "list", "--include-archived")) == (7, slugs)
    for slug in slugs:
        note = old("read", slug)
        assert as_known_to(note, new("read", slug)) == note


@pytest.fixture
def with_all_that_is_new(disk, root, loom, tmp_path):
    git(tmp_path, "init")
    commit(tmp_path, "pool.py")
    for line in (
        'secrets = "refuse"',
        'languages = ["english"]',
        "start_chars = 900",
        "record_prompts = true",
        "use_gitignore = true",
        'sensitivity = "high"',
    ):
        set_config(root, line)
    run = partial(loom, cwd=tmp_path)
    run("connect", "claude", "--check", "make test", "--mcp")
    run(
        "write", "Payments time out", "--slug", "pool", "--about", "pool.py:1", "--body", "The pool runs dry."
    )
    run("write", "Limits", "--slug", "limits", "--body", "A hundred requests.")
    run("update", "limits", "--title", "Rate limits", "--author", "bob", "--force")
    run("mark", "pool", "helpful", "--for", "timeouts")
    run("mark", "limits", "wrong", "--why", "It is 200.")
    run("write", "Gone", "--slug", "gone", "--body", "A deleted pool.")
    run("files", "rm", "gone.md")
    for name in ("judged", "unjudged"):
        run("--run", name, "read", "limits")
        commit(tmp_path, name)
        run("--run", name, "attribute", "--pending")
    run("attribute", "--success", "--commit", "HEAD~")
    for name in ("ended", "open"):
        chat = Chat(Notebook.open(root, author="alice"), name)
        assert "[pool]" in chat.prompt("Why do payments time out?")
        chat.shell("make test")
        chat.reply("As [pool] says.")
        if name == "ended":
            run(
                "write",
                "Learned",
                "--slug",
                "learned",
                "--body",
                "A fact.",
                env={"CLAUDE_CODE_SESSION_ID": name},
            )
            run("archive", "learned")
        if name == "ended":
            chat.end()
    set_config(root, "holdout = 0.2")
    for folder in ("marks", "pending", "verdicts", "outcomes", "moves", "local/trash", "local/hooks"):
        assert any((root / ".loom" / folder).iterdir()), folder
    records = [json.loads(path.read_text()) for path in root.glob(".loom/outcomes/*/*.json")]
    assert any({"shown", "written", "hook_chars"} <= set(record) for record in records)


@pytest.mark.usefixtures("with_all_that_is_new")
def test_the_release_lists_reads_and_searches_all_that_is_new(root, old, loom):
    before = tracked_files(root)
    assert listed(old, "list") == ["limits", "pool"]
    assert listed(old, "search", "pool", "--boost-relevance") == ["pool"]
    pool = old("read", "pool")
    assert (pool["body"], pool["cited_count"], pool["success_count"]) == ("The pool runs dry.\n", 1, 1)
    # The file ends in a newline, and a release does not know the key which says that the body had none.
    pool.get("properties", {}).pop("body_end", None)
    assert as_known_to(pool, loom.json("read", "pool")) == pool | {"body": "The pool runs dry."}
    assert old("read", "Rate limits", "--version", "1")["title"] == "Limits"
    assert old("context", "payments")["notes"] == ["pool"]
    assert [one for one in old("doctor")["results"] if one["severity"] == "error"] == []
    assert tracked_files(root) == before


@pytest.mark.usefixtures("with_all_that_is_new")
def test_a_change_by_the_release_keeps_what_it_does_not_know(old, loom):
    old("update", "pool", "--tag", "ops")
    old("mv", "pool", "ops/pool")
    old("mv", "limits", "api/limits")
    old("prune", "--older-than", "30d", "--keep-last-versions", "5", "--yes")
    pool, limits = loom.json("read", "ops/pool"), loom.json("read", "api/limits")
    assert (pool["about"], pool["stale"], pool["helpful_count"], pool["tags"]) == (
        ["pool.py:1-1"],
        False,
        1,
        ["ops"],
    )
    assert (limits["disputes"][0]["why"], limits["success_count"]) == ("It is 200.", 1)
    loom("trash", "restore", "gone")
    assert listed(old, "search", "deleted") == ["gone"]


@pytest.mark.parametrize("release_name", ["4a1393c"], indirect=True)
@pytest.mark.usefixtures("with_all_that_is_new")
def test_the_last_release_and_today_judge_and_mark_in_turn(old, loom):
    new = loom.json
    (hooked,) = [run for run in new("runs")["results"] if run["shown"] and run["verdict"] == "success"]
    assert [run["id"] for run in old("runs")["results"]] == [run["id"] for run in new("runs")["results"]]
    for one, other, verdict, successes in [(old, new, "failure", 0), (new, old, "success", 1)]:
        one("runs", hooked["id"], "--verdict", verdict)
        assert other("runs", hooked["id"])["verdict"] == verdict
        assert other("read", "pool")["success_count"] == successes
        one("mark", "pool", "wrong", "--why", "The pool is larger now.")
        assert len(other("read", "pool")["disputes"]) == 1
        other("mark", "pool", "current")
        assert one("read", "pool")["disputes"] == []
    old("prune", "--older-than", "30d", "--yes")
    old("trash", "restore", "gone")
    assert new("runs", hooked["id"]) | {"judged_by": None} == hooked | {"judged_by": None}
    assert (hooked["written"], new("stats")["hooks"]["runs"]) == (["learned"], 1)
    assert listed(new, "search", "deleted") == ["gone"]


def test_the_two_take_turns(root, loom, old):
    """They also share the caches in `.loom/local`. Each must rebuild the other's, or read it correctly."""
    new = loom.json
    old("write", "Shared", "--slug", "n0", "--body", "word0")
    for turn, (one, other) in enumerate([(new, old), (old, new)] * 2, 1):
        one("update", f"n{turn - 1}", "--append", "--body", f"word{turn}")
        one("mv", f"n{turn - 1}", slug := f"n{turn}")
        one("memory", "save", "turn", "--body", f"word{turn}")
        one("--run", f"r{turn}", "search", "shared")
        one("--run", f"r{turn}", "read", slug)
        other("--run", f"r{turn}", "attribute", "--success")
        for reader in (other, one):
            (hit,) = reader("search", f"word{turn}", "--boost-relevance")["results"]
            assert (hit["slug"], hit["revision"], hit["success_count"]) == (slug, turn + 1, turn)
        assert len(other("memory", "search", f"word{turn}")["results"]) == 1
    for reader in (old, new):
        assert (len(reader("versions", "n0")["results"]), reader("doctor")["results"]) == (4, [])
    records = [json.loads(path.read_text()) for path in root.glob(".loom/outcomes/*/*.json")]
    assert [record["notes"][0]["queries"] for record in records] == [["shared"]] * 4


def test_the_release_works_beside_reviews_corrections_and_drafts(disk, root, old):
    agent = disk.acting_as(agent="claude")
    agent.write("Pool", "The pool holds ten.", slug="pool")
    disk.review("pool", accept=True)
    agent.update("pool", "Or eleven.", append=True)
    disk.write("Pool", "The pool holds twenty.", slug="twenty", corrects="pool")
    disk.review(agent.write("Junk", "A pool.").slug, reject=True)
    set_config(root, 'review = "required"')
    draft = agent.write("Pool", "The pool holds thirty.").slug
    assert listed(old, "list") == listed(old, "search", "pool") == [draft, "pool", "twenty"]
    assert [one for one in old("doctor")["results"] if one["severity"] == "error"] == []
    old("update", "pool", "--append", "--body", "Or twelve.")
    assert list(disk.status().to_review()) == [draft, "pool", "twenty"]
