"""Sends prompts through the hooks of a clone that has no caches, until its records are all counted.

python benchmarks/fresh_clone.py FOLDER [--records 10000,100000] [--notes 300]
"""

from __future__ import annotations

import argparse
import json
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from beir import read_corpus
from notebooks import make_notebook
from timing import LOOM

from loom_cli import Notebook
from loom_cli.workspace import dot_loom

_MOST_PROMPTS = 300
_TITLE, _BODY = "Payments time out", "Payments time out when the connection pool runs dry. Raise POOL_SIZE."


def citations(root: Path) -> int:
    """Read from the tally's file, since any command would finish the counting."""
    with closing(sqlite3.connect(root / dot_loom.TALLY)) as db, suppress(sqlite3.OperationalError):
        return int(db.execute("SELECT total(cited) FROM totals").fetchone()[0])
    return 0


def measure(root: Path, all_citations: int) -> str:
    shutil.rmtree(root / dot_loom.LOCAL)
    seconds: list[float] = []
    without_note = []
    for number in range(1, _MOST_PROMPTS + 1):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"talk-{number}", "cwd": str(root)}
        event["prompt"] = "payments time out because the connection pool runs dry"
        start = time.perf_counter()
        answer = subprocess.check_output(
            [LOOM, "hook", "--host", "claude"], input=json.dumps(event), text=True, cwd=root
        )
        seconds.append(time.perf_counter() - start)
        if "POOL_SIZE" not in answer:
            without_note.append(number)
        if citations(root) == all_citations:
            break
    counted = "all counted" if citations(root) == all_citations else "NOT all counted"
    times = f"median {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s"
    return f"{counted} after {len(seconds)} prompts ({times}); prompts without the note: {without_note}"


def main() -> None:
    parser = argparse.ArgumentParser(description="How soon hooks alone make a fresh clone useful.")
    parser.add_argument("folder", type=Path, help="a collection in BEIR form, for its text")
    parser.add_argument("--records", default="10000,100000")
    parser.add_argument("--notes", type=int, default=300)
    options = parser.parse_args()
    for records in map(int, options.records.split(",")):
        with tempfile.TemporaryDirectory() as scratch:
            make_notebook(
                root := Path(scratch, "notebook"), read_corpus(options.folder), options.notes, records
            )
            notebook = Notebook.open(root)
            notebook.write(_TITLE, _BODY)
            cited = sum(note.cited_count for note in notebook.list(limit=None))
            print(f"{records:,} loose records: {measure(root, cited)}", flush=True)
            Notebook.open(root).prune()
            print(f"{records:,} packed records: {measure(root, cited)}", flush=True)


if __name__ == "__main__":
    main()
