"""The benchmarks run, on a tiny collection. Nothing here depends on how long they take."""

import json
import subprocess
import sys

import pytest
from support import PROJECT


@pytest.fixture
def collection(tmp_path):
    """One query finds its document. The other can only be learned from the training run."""
    files = {
        "corpus.jsonl": [
            {"_id": word, "title": "", "text": f"All about {word}."} for word in ("apples", "pears", "plums")
        ],
        "queries.jsonl": [
            {"_id": name, "text": text}
            for name, text in (("1", "apple"), ("2", "perry"), ("3", "perry pear"))
        ],
    }
    for name, rows in files.items():
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n1\tapples\t1\n2\tpears\t1\n")
    (tmp_path / "qrels/train.tsv").write_text("query-id\tcorpus-id\tscore\n3\tpears\t1\n")
    return tmp_path


def output_of(script, *arguments):
    command = [sys.executable, PROJECT / "benchmarks" / script, *arguments]
    return " ".join(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split())


def test_retrieval(collection):
    output = output_of("retrieval.py", collection, "--embedder", "none")
    assert "loom bm25 0.5000 0.5000 0.5000 after" in output
    assert output.endswith("loom bm25 with the boost 1.0000 1.0000 1.0000")


@pytest.mark.needs("fork")
def test_speed(collection):
    output = output_of(
        "speed.py", collection, "--sizes", "6,8,10", "--rounds", "1", "--only", "quick,hooks,status"
    )
    assert "status, all to review / search" in output
    assert "idle hook: reply / floor" in output
    assert "update 10 / floor" in output


@pytest.mark.needs("fork")
def test_delivery(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/pool.md").write_text("# Payments time out\n\nThe connection pool runs dry.")
    asked = [{"text": text, "note": "pool"} for text in ("why do payments time out?", "checkout hangs")]
    (tmp_path / "casual.jsonl").write_text("".join(json.dumps(row) + "\n" for row in asked))
    (prompts := tmp_path / "prompts.jsonl").write_text(
        '["commit this", "my swimming pool runs dry"]\n["hello"]'
    )
    output = output_of("delivery.py", tmp_path, "--unrelated", prompts, "--timed", "1")
    assert "casual prompts: found 0.500, right of those shown 1.000" in output
    assert "unrelated: silent 0.667, clean conversations 0.500" in output
    assert "a prompt that brings up none: median" in output


def test_trust(collection):
    assert "in the top 3: 1 of 2" in output_of("trust.py", "duplicates", collection)
    assert output_of("trust.py", "alarms", collection) == "0 alarms in 4 files"


def test_learning(collection):
    output = output_of("learning.py", collection, "--only", "reader,briefed,strict")
    assert output == "strict brief: right 0.500, silent - before: 0.500 reader +0.500 briefed +0.000"
