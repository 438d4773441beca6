"""Scoped memory."""

import itertools
import json
import math
import random
import subprocess
import sys

import pytest
from fake_secrets import token
from rank_bm25 import BM25Okapi

import loom_cli as lc
from loom_cli.memory import folder as memory_folder


@pytest.fixture(autouse=True, params=["files", "cache"])
def _read_from(request, monkeypatch):
    """Every test holds for a scope that is read from its files, and for one that has a cache."""
    monkeypatch.setattr(memory_folder, "CACHED_FROM", 1 if request.param == "cache" else 10**9)


def keys(listing):
    return [entry.key for entry in listing]


def test_saving_again_replaces_and_keeps_the_creation_time(nb):
    first = nb.memory().save("language", "Spanish", title="Language", memory_type="preference")
    second = nb.memory().save("language", "French")
    assert nb.memory("global").get("language") == second
    assert (second.content, second.memory_type, second.created_at) == ("French", "fact", first.created_at)
    assert second.updated_at > first.updated_at
    nb.memory().delete("language")
    for operation in (nb.memory().get, nb.memory().delete):
        with pytest.raises(FileNotFoundError):
            operation("language")


def test_scopes_and_keys_share_nothing(nb):
    scopes = ["user", "user:1", "user:10", "user:1:x", "user/1", "User:1", "..", "user:..", "con"]
    names = sorted(["a/b", "a_b", "A_b", "../x", "nul", "é", "a.json"])
    for scope in scopes:
        for key in names:
            nb.memory(scope).save(key, f"common {scope} {key}")
    for scope in scopes:
        assert [entry.content for entry in nb.memory(scope).list()] == [
            f"common {scope} {key}" for key in names
        ]
        assert {entry.scope for entry in nb.memory(scope).search("common")} == {scope}
    for scope in ("", "user:", ":x"):
        with pytest.raises(ValueError, match="empty"):
            nb.memory(scope)


def test_search_works_with_none_one_or_two_entries(nb):
    memory = nb.memory()
    assert keys(memory.search("anything")) == []
    memory.save("drink", "Likes cafés and espresso")
    assert keys(memory.search("CAFE")) == ["drink"]
    memory.save("food", "Likes espresso cake, espresso anything, and 缓存服务")
    assert keys(memory.search("cafe espresso")) == ["drink", "food"]
    assert (keys(memory.search("服务")), keys(memory.search("*")), keys(memory.search("tea"))) == (
        ["food"],
        [],
        [],
    )
    assert all(hit.score > 0 for hit in memory.search("liking"))


def test_a_folder_that_nodestep_wrote_opens_as_it_is(disk, root):
    (folder := root / "memories/user/Ann.B%40x").mkdir(parents=True)
    entry = {
        "key": "UI.theme",
        "title": "Theme",
        "content": "dark",
        "memory_type": "fact",
        "scope": "user:Ann.B@x",
    }
    times = {"created_at": "2026-01-02T03:04:05.678901Z", "updated_at": "2026-01-02T03:04:05.678901Z"}
    (folder / "UI.theme.json").write_text(json.dumps(entry | times, indent=2))
    memory = disk.memory("user:Ann.B@x")
    assert memory.get("UI.theme").to_dict() == entry | times
    assert memory.save("UI.theme", "light").created_at == times["created_at"]
    assert json.loads((folder / "UI.theme.json").read_text())["content"] == "light"
    memory.save("new", "entry")
    assert keys(memory.list()) == ["UI.theme", "new"]
    memory.delete("UI.theme")
    assert keys(memory.list()) == ["new"]


def test_a_bad_entry_is_named_and_not_overwritten(disk, root):
    disk.memory().save("good", "text")
    (root / "memories/global/bad.json").write_text('{\n"content": "precious",\n')
    (root / "memories/global/wide.json").write_bytes('{"content": "é", "mine": 1}\r\n'.encode("utf-16"))
    listing = disk.memory().list()
    assert (keys(listing), [skipped.reason[:7] for skipped in listing.skipped]) == (
        ["good", "wide"],
        ["line 3:"],
    )
    with pytest.raises(lc.ConflictError):
        disk.memory().save("bad", "new")
    disk.memory().save("wide", "new")
    assert json.loads((root / "memories/global/wide.json").read_bytes())["mine"] == 1


def test_scores_are_those_of_a_bm25_library(nb):
    chance, words = random.Random(0), ["red", "green", "blue", "pink", "grey", "black"]
    texts = {f"k{number}": chance.choices(words, k=chance.randint(1, 9)) for number in range(30)}
    for key, text in texts.items():
        nb.memory().save(key, " ".join(text))
    library = BM25Okapi([[key, key, *text] for key, text in texts.items()])
    for word in words:
        holders = sum(word in text for text in texts.values())
        library.idf[word] = math.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
    scores = dict(zip(texts, library.get_scores(["red", "blue"]), strict=True))
    hits = nb.memory().search("red blue absent", limit=30)
    assert {hit.key: hit.score for hit in hits} == pytest.approx(
        {key: one for key, one in scores.items() if one}
    )


def test_a_hand_edit_shows_in_the_next_search(disk, root):
    memory, folder = disk.memory(), root / "memories/global"
    for key in "abcd":
        memory.save(key, "apple")
    assert keys(memory.search("apple")) == ["a", "b", "c", "d"]
    (folder / "a.json").write_text((folder / "a.json").read_text().replace("apple", "melon"))
    (folder / "b.json").rename(folder / "e.json")
    (folder / "c.json").write_text("{")
    (folder / "f.json").write_text('{"content": "melon \\ud800"}')
    found = memory.search("apple")
    assert (keys(found), [one.path for one in found.skipped]) == (["d", "e"], ["memories/global/c.json"])
    assert [hit.content for hit in memory.search("melon")] == ["melon", "melon \ud800"]
    for cache in (root / ".loom/local").glob("memory-*.db"):
        cache.write_bytes(b"damaged" * 999)
    assert memory.search("apple") == found


def test_a_change_of_languages_reaches_the_entries(disk, root):
    disk.memory().save("k", "chevaux")
    assert keys(disk.memory().search("cheval")) == []
    with (root / ".loom/config.toml").open("a") as config:
        config.write('languages = ["french"]\n')
    assert keys(lc.Notebook.open(root).memory().search("cheval")) == ["k"]


def test_redact_leaves_no_copy_of_a_secret(disk, root):
    disk.memory().save("key", f"It is {token()}")
    assert keys(disk.memory().search("key")) == ["key"]
    disk.redact(disk.write("Pasted", token()).slug)
    assert [
        path for path in root.rglob("*") if path.is_file() and token().encode() in path.read_bytes()
    ] == []


@pytest.mark.parametrize("max_chars", [150, 400, 8000])
def test_a_brief_counts_every_entry_and_starts_with_the_apt_one(max_chars):
    nb = lc.Notebook.in_memory(author="alice")
    for number in range(120):
        nb.memory().save(f"k{number:03}", "zebra" if number == 119 else "plain")
    brief = nb.context("zebra", max_chars=max_chars)
    shown = [line for line in brief.text.splitlines() if line.startswith("- ")]
    assert (shown[:2], len(shown) + brief.omitted["memories"]) == (["- k119: zebra", "- k000: plain"], 120)


def test_what_macos_leaves_beside_an_entry_is_no_problem(disk, root):
    disk.memory().save("key", "text")
    (root / "memories/global/._key.json").write_bytes(b"\0\5\26\7")
    assert keys(disk.memory().list()) == ["key"]
    assert [problem for problem in disk.doctor() if "memories" in problem.path] == []


def test_equally_good_entries_stay_in_key_order(nb):
    """Added up in the query's order, these scores would differ in their last digit."""
    for number, counts in enumerate(itertools.permutations((1, 2, 3, 5))):
        words = zip(("red ", "green ", "blue ", "pink "), counts, strict=True)
        nb.memory().save(f"k{number:02}", "".join(word * count for word, count in words))
    hits = nb.memory().search("red green blue pink", limit=24)
    assert keys(hits) == [f"k{number:02}" for number in range(24)]
    assert len({hit.score for hit in hits}) == 1


def test_entries_without_any_term_match_nothing(nb):
    assert keys(nb.memory().search("apple")) == []
    nb.memory().save("!", "?")
    assert keys(nb.memory().search("apple")) == []


def test_only_a_search_loads_the_ranking_library(disk, root):
    script = """
import sys
import loom_cli
notebook = loom_cli.Notebook.open(sys.argv[1])
memory = notebook.memory()
for key in "abcdefgh":
    memory.save(key, "apple")
memory.get("a"), memory.list(), memory.delete("b"), notebook.context(), notebook.search("apple")
assert not {"numpy", "rank_bm25"} & sys.modules.keys()
assert memory.search("apple").results and "rank_bm25" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, root], check=True)
