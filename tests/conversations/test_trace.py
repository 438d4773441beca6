"""What hooks showed, and what the agent wrote, as runs, stats and prune know it."""

import pytest
from chat import Chat
from support import days_ago, slugs


@pytest.fixture
def chat(disk):
    with days_ago(90):
        disk.write("Payments time out", "The connection pool runs dry at peak.", slug="pool")
        disk.write("Cache keys", "Keys carry the tenant.", slug="cache")
        disk.ask("Who owns billing?")
    return Chat(disk)


def talk(chat, *prompts):
    """All that the hooks said."""
    said = chat.start() + "".join(map(chat.prompt, prompts))
    chat.shell("make test")
    chat.end()
    return said


def test_a_note_that_was_shown_stays_and_is_not_cited(chat, disk):
    with days_ago(7):
        talk(chat, "why do payments time out?")
    assert "pool" not in [note.slug for note in disk.stats().never_read]
    pruned = disk.prune(older_than="30d", dry_run=True)
    assert [one.reason for one in pruned.reasons if one.slug == "pool"] == ["a hook showed it lately"]
    disk.prune(older_than="30d")
    assert (slugs(disk.list()), disk.read("pool").cited_count) == (["pool"], 0)
    assert disk.search("payments", boost_relevance=True, explain=True).results[0].explain.learned == 0
    assert disk.prune(older_than="3d").deleted == ["pool"]


def test_so_does_one_that_an_open_conversation_was_shown(chat, disk):
    chat.prompt()
    disk.prune(older_than="30d")
    assert slugs(disk.list()) == ["pool"]


def test_a_run_lists_what_was_shown_and_written(chat, disk, loom, root):
    chat.prompt()
    inside = {"env": {"CLAUDE_CODE_SESSION_ID": chat.name}}
    loom("write", "Kafka offsets", "--slug", "kafka", "--body", "Commit offsets late.", **inside)
    loom("update", "cache", "--append", "--body", "And the region.", **inside)
    (root / "by-hand.md").write_text("Text.")
    chat.file("Write", root / "by-hand.md")
    assert chat.prompt("when are kafka offsets committed?") == ""
    disk.mv("pool", "ops/pool")
    chat.end()
    run = loom.json("runs", chat.name)
    assert (run["shown"], run["written"], run["notes"]) == (["ops/pool"], ["kafka", "cache", "by-hand"], [])
    assert b"shown\tops/pool\nwritten\tkafka\n" in loom("runs", chat.name).stdout
    assert "Shown: ops/pool" in loom.at_terminal("runs", chat.name).finish().text


def test_stats_give_the_cost_and_count_shown_runs_as_runs_with_notes(chat, disk, loom):
    disk.connect("claude", check="make test")
    disk.pin("cache")
    with days_ago(20):
        helped = talk(chat, "why do payments time out?")
    quiet = talk(Chat(disk, "quiet"), "tell me a joke about otters")
    stats = disk.stats()
    assert (stats.with_notes.runs, stats.without_notes.runs) == (1, 1)
    assert loom.json("stats")["hooks"] == {
        "runs": 2,
        "runs_shown_notes": 1,
        "chars_per_run": round(len(helped + quiet) / 2),
        "most_chars": len(helped),
    }
    assert "showed notes in 1 of 2 conversations" in loom.at_terminal("stats").finish().text
    lately = loom.json("stats", "--since", "7d")
    assert (lately["runs"], lately["hooks"]["chars_per_run"]) == (1, len(quiet))
    assert "pool" in [note["slug"] for note in lately["never_read"]]
    assert [run["name"] for run in loom.json("runs", "--since", "7d")["results"]] == ["quiet"]


def test_since_narrows_the_counts_of_each_note(nb):
    nb.write("Pool", slug="pool")
    with days_ago(20):
        nb.attribute(True, "pool")
    nb.attribute(False, "pool")
    assert [(one.cited_count, one.success_count) for one in nb.stats(since="7d").failing] == [(1, 0)]
    with pytest.raises(ValueError, match="an age like 7d"):
        nb.stats(since="lately")


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_resumed_conversation_gets_only_what_is_new(chat, disk, root, has_ended):
    assert "Who owns billing?" in chat.start()
    chat.prompt()
    chat.file("Read", root / "cache.md")
    if has_ended:
        chat.end()
    assert chat.start("resume") == chat.prompt("payments time out") == chat.prompt("cache keys tenant") == ""
    disk.pin(disk.write("House rules", "Test first.", slug="rules").slug)
    again = chat.start("resume")
    assert ("[rules]" in again, "billing" in again, "loom search" in again) == (True, False, False)
