"""Runs, attribution and the records they leave."""

import asyncio
import json
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from conversations.chat import Chat
from support import days_ago, git, tracked_files

from loom_cli.learning import tally


def counts(nb, note):
    found = nb.read(note)
    return found.cited_count, found.success_count


def records(root):
    return [json.loads(path.read_text()) for path in sorted(root.glob(".loom/outcomes/*/*.json"))]


def test_a_run_cites_each_note_it_read_once(nb):
    first = nb.write("A", "word", slug="a")
    nb.write("B", "word", slug="b")
    nb.write("C", "word", slug="c")
    with nb.acting_as(author="bob").run() as run:
        nb.search("word")
        nb.read("a")
        nb.read("A")
        assert run.attribute(success=True, notes=["b", "a"]).notes == ["a", "b"]
        assert run.attribute(success=True).notes == []
        assert run.attribute(success=False, notes="b").notes == ["b"]
        nb.read("c")
    assert [counts(nb, slug) for slug in "abc"] == [(1, 1), (2, 1), (0, 0)]
    assert nb.read("a").etag == first.etag
    assert nb.read("a").last_cited_at > first.updated_at
    assert nb.prune(older_than="0s").deleted == ["c"]


@pytest.mark.parametrize("recorded", [True, False])
def test_the_record(disk, root, recorded):
    (root / ".loom/config.toml").write_text(f"format = 1\nrecord_queries = {str(recorded).lower()}\n")
    note = disk.write("Apple", "fruit")
    (root / "plain.md").write_text("mango")
    with disk.run() as run:
        for query in ("apple", "mango", "apple", "fruit", "nothing"):
            disk.search(query)
        run.attribute(True, [note.slug, "plain"])
    (record,) = records(root)
    assert list(record) == ["id", "at", "success", "notes", "run", "by", *["missed"] * recorded, "padding"]
    assert (record["run"], record["by"], record.get("missed", [])) == (
        run.id,
        "alice",
        ["nothing"] * recorded,
    )
    assert (root / ".loom/outcomes" / record["at"][:7] / f"{record['id']}.json").exists()
    assert all(note.pop("version") for note in record["notes"])
    how = {"use": "named", **({"match": 1.0} if recorded else {})}
    assert record["notes"] == [
        {"id": note.id, "slug": note.slug, "queries": ["apple", "fruit"] * recorded, **how},
        {"id": None, "slug": "plain", "queries": ["mango"] * recorded, **how},
    ]


def test_counts_follow_the_id_add_the_headers_and_ignore_copies(disk, root):
    disk.attribute(True, disk.write("Title", slug="n").slug)
    (path,) = root.glob(".loom/outcomes/*/*.json")
    path.with_name("copy.json").write_bytes(path.read_bytes())
    text = (root / "n.md").read_text()
    (root / "n.md").unlink()
    (root / "moved.md").write_text(text.replace("kind:", "cited_count: 4\nsuccess_count: 2\nkind:"))
    disk.write("Another", slug="n")
    assert (counts(disk, "moved"), counts(disk, "n")) == ((5, 3), (0, 0))
    assert sorted(note.cited_count for note in disk.list()) == [0, 5]


@pytest.mark.parametrize("many", [False, True])
def test_counts_follow_the_files(disk, root, monkeypatch, many):
    monkeypatch.setattr(tally, "_CHECKED_RECORDS", 0 if many else 1000)
    disk.write("Title", slug="n")
    for number in range(3):
        disk.attribute(True, "n")
        assert counts(disk, "n") == (number + 1, number + 1)
    one, other, _ = root.glob(".loom/outcomes/*/*.json")
    one.unlink()
    good = other.read_text()
    other.unlink()
    other.write_text("{")
    assert (counts(disk, "n"), len(disk.list().skipped)) == ((1, 1), 1)
    other.write_text(good.replace("true", "false"))
    assert (counts(disk, "n"), disk.list().skipped) == ((2, 1), [])


@pytest.mark.parametrize("way", ["moved over", "deleted and written"])
def test_counts_follow_a_replaced_record_among_many(disk, root, monkeypatch, way):
    monkeypatch.setattr(tally, "_CHECKED_RECORDS", 0)
    disk.attribute(True, disk.write("Title", slug="n").slug)
    time.sleep(0.1)  # A file that has only just changed is always read again.
    assert counts(disk, "n") == (1, 1)
    (record,) = root.glob(".loom/outcomes/*/*.json")
    (changed := root / "changed").write_text(record.read_text().replace("true", "false"))
    if way == "moved over":
        changed.replace(record)
    else:
        record.unlink()
        record.write_text(changed.read_text())
    assert counts(disk, "n") == (1, 0)


def test_each_thread_and_task_has_its_own_run(nb):
    names = [nb.write("Note").slug for _ in range(8)]
    cited = {}
    barrier = threading.Barrier(4)

    def in_thread(slug):
        with nb.run() as run:
            nb.read(slug)
            barrier.wait()
            cited[slug] = run.attribute(True).notes

    async def in_task(slug):
        with nb.run() as run:
            await asyncio.sleep(0)
            nb.read(slug)
            await asyncio.sleep(0)
            cited[slug] = run.attribute(True).notes

    async def main():
        await asyncio.gather(
            *(asyncio.to_thread(in_thread, slug) for slug in names[:4]), *map(in_task, names[4:])
        )

    asyncio.run(main())
    assert cited == {slug: [slug] for slug in names}


def test_a_users_reads_are_recorded_behind_their_wall(loom, disk, root):
    bob = disk.acting_as(user="bob")
    bob.write("Private", slug="n")
    with disk.run() as run:
        bob.read("n")
        assert run.attribute(True).notes == []
    loom("run", "--", "loom", "read", "n", "--user", "bob")
    assert (counts(bob, "n"), records(root)) == ((2, 2), [])


@pytest.mark.needs("sh")
def test_run_passes_streams_and_settings_through(loom, disk, root):
    disk.write("Title", "body", slug="n")
    script = "cat; cd /; loom read n; echo problem >&2; exit 3"
    done = loom("--root", root, "run", "sh", "-c", script, stdin=b"in ", status=3, env={"LOOM_ROOT": ""})
    assert (done.stdout, done.stderr, counts(disk, "n")) == (b"in body", b"problem\n", (1, 0))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.needs("POSIX signals")
def test_an_interrupted_run_is_not_attributed(loom, disk, root, number):
    disk.write("Title", "body\n", slug="n")
    before = tracked_files(root)
    script = "trap 'exit 0' INT TERM; loom read n; while :; do sleep 0.05; done"
    with subprocess.Popen(
        ["loom", "run", "--", "sh", "-c", script],
        env=loom.environment(),
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"body\n"
        process.send_signal(number)
        assert process.wait(60) == 0
    assert tracked_files(root) == before
    assert os.listdir(root / ".loom/local/runs") == []


def test_prune_packs_past_months(disk, root):
    disk.write("Title", slug="n")
    with days_ago(70):
        for number in range(120):
            disk.attribute(number % 2 == 0, "n")
    disk.attribute(True, "n")
    before = disk.read("n")
    assert (disk.prune(dry_run=True).records_packed, disk.prune().records_packed) == (0, 120)
    assert sorted(path.suffix for path in root.glob(".loom/outcomes/*/*")) == [".json", ".jsonl"]
    assert (disk.read("n"), disk.stats().runs) == (before, 121)


@pytest.mark.parametrize(
    ("ignored", "named"), [("private.md", ["shared"]), ("notebook/", ["private", "shared"])]
)
def test_a_record_that_reaches_git_lists_no_ignored_note_as_shown_or_written(
    disk, root, tmp_path, ignored, named
):
    git(tmp_path, "init")
    (tmp_path / ".gitignore").write_text(ignored)
    chat = Chat(disk)
    chat.start()
    with disk.run(chat.name):
        for slug in ("private", "shared"):
            disk.write("Initech acquisition", "It closes in May.", slug=slug)
    other = Chat(disk, "other")
    assert "[private]" in other.prompt("when does the Initech acquisition close?")
    chat.prompt("hello")
    chat.end()
    other.end()
    shared = {one["run"]: one for one in map(json.loads, map(Path.read_text, root.glob(".loom/pending/*/*")))}
    assert (shared[chat.name]["written"], sorted(one["slug"] for one in shared["other"]["shown"])) == (
        named,
        named,
    )
    assert disk.runs(chat.name).written == sorted(disk.runs("other").shown) == ["private", "shared"]
