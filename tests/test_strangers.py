"""A repository can bring any file with it, those of `.loom/local` too."""

import shutil
import sqlite3
import struct
from pathlib import Path

from support import slugs

JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")


def test_a_planted_journal_deletes_nothing(disk, root, tmp_path):
    disk.write("Title", slug="n")
    disk.list()
    (outside := tmp_path / "precious").write_text("text")
    name = bytes(outside)
    header = JOURNAL_MAGIC + struct.pack(">5I", 0, 0, 1000, 512, 16384)
    trailer = bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + JOURNAL_MAGIC
    (root / ".loom/local/index.db-journal").write_bytes(header.ljust(512, b"\0") + trailer)
    assert (slugs(disk.list()), outside.exists()) == (["n"], True)


def test_an_index_from_elsewhere_is_not_believed(disk, root, tmp_path):
    disk.write("Real", slug="n")
    disk.list()
    forged = shutil.copy(root / ".loom/local/index.db", tmp_path)
    db = sqlite3.connect(forged)
    db.executescript("INSERT INTO notes (slug, archived, summary) SELECT 'phantom', 0, summary FROM notes")
    db.close()
    Path(forged).replace(root / ".loom/local/index.db")
    assert slugs(disk.list()) == ["n"]


def test_planted_logs_do_no_harm(disk, root):
    disk.write("Title", slug="n")
    (root / ".loom/local/runs").mkdir()
    lines = [
        '{"read": [[null, "n"]]}',
        '{"read": [1], "at": "x"}',
        '{"closing": "x", "at": "../../.."}',
        "[",
        "7",
    ]
    (root / ".loom/local/runs/job.log").write_text("\n".join(lines))
    (root / ".loom/local/unfinished.json").write_text(
        '{"gone": ["n.md", ".history/gone/../../n.md"], "x": 1}'
    )
    with disk.run("job"):
        assert disk.attribute(True, "n").notes == ["n"]
    assert disk.prune(older_than="30d").notes_kept == 1
