"""Generates large notebooks of natural text for the speed benchmark."""

from __future__ import annotations

import json
import random
import re
import subprocess
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from beir import Document

from loom_cli import Notebook, times
from loom_cli.code.ties import CodeFile
from loom_cli.learning.records import CURRENT, Citation, Mark, Record, as_file
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.history import revision_for
from loom_cli.notes.layout import new_slug
from loom_cli.notes.store import compose, new_id

AUTHOR = "bench"
NOTE_CHARS = 1500
#: The slug of a note that every notebook has.
TARGET = "target"
SCOPE = "large"


def texts(corpus: list[Document], count: int) -> Iterator[tuple[str, str]]:
    """Titles and bodies of about 1.5 kB: part of one document, then sentences from others."""
    chance = random.Random(0)
    sentences = [re.split(r"(?<=[.!?])\s+", document.text) for document in corpus]
    for number in range(count):
        body = " ".join(sentences[number % len(corpus)][:4])[:1000] + "\n\n"
        while len(body) < NOTE_CHARS - 100:
            body += chance.choice(chance.choice(sentences))[:400] + " "
        yield f"{corpus[number % len(corpus)].title[:80]} {number}", body.rstrip() + "\n"


def _put(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def make_project(top: Path, corpus: list[Document], notes: int, sources: int) -> None:
    """A repository whose plain Markdown notes are spread over some sources, or with none in its notebook."""
    folders = [top / f"docs/part{number}" for number in range(sources)] or [top / "notebook"]
    for number, (title, body) in enumerate(texts(corpus, notes)):
        _put(folders[number % len(folders)] / f"note-{number}.md", f"# {title}\n\n{body}".encode())
    for command in ("init --quiet", "add ."):
        subprocess.run(["git", *command.split()], cwd=top, check=True)
    notebook = Notebook.init(top / "notebook")
    for folder in folders[:sources]:
        notebook.sources.add(folder)


def make_teams_project(top: Path, corpus: list[Document], count: int, waiting: int) -> None:
    """A repository in which agents wrote every note, and all but the last `waiting` have been reviewed.

    One note in ten is about one of 200 files, of which two have changed since.
    """
    root, at = top / "notebook", times.format_time(times.now())
    code = "".join(f"line_{number} = {number}\n" for number in range(300)).encode()
    for number in range(200):
        _put(top / f"src/{number}.py", code + b"changed = True\n" * (number < 2))
    subprocess.run(["git", "init", "--quiet"], cwd=top, check=True)
    Notebook.init(root)
    for number, (title, body) in enumerate(texts(corpus, count)):
        fields: dict[str, NewValue] = {
            "title": title,
            "author": AUTHOR,
            "kind": "finding",
            "agent_host": "claude",
        }
        if number % 10 == 0:
            fields["about"] = [CodeFile(code).tie(f"src/{number // 10 % 200}.py", None).stored]
        note = compose(new_slug(title), fields, body)
        _put(root / note.path, note.data)
        if number < count - waiting:
            mark = Mark(new_id(), at, CURRENT, AUTHOR, note.id, note.slug, reviewed=note.review_key)
            _put(root / mark.path, as_file(mark)[mark.path])
    for command in ("add .", "-c user.name=bench -c user.email=bench@example.org commit --quiet -m Notes"):
        subprocess.run(["git", *command.split()], cwd=top, check=True)


def make_notebook(root: Path, corpus: list[Document], count: int, records: int | None = None) -> None:
    """A year of work: one note in ten has history, and there is an outcome record for every two.

    The files are written directly: 150,000 flushed writes would take longer than the benchmark.
    """
    chance = random.Random(1)
    Notebook.init(root)
    citations = []

    def some_time() -> str:
        return times.format_time(times.now() - timedelta(days=chance.uniform(0, 365)))

    for number, (title, body) in enumerate(texts(corpus, count)):
        slug, note_id, at = new_slug(title) if number else TARGET, new_id(), Bare(some_time())
        fields: dict[str, NewValue] = {"id": note_id, "title": title, "author": AUTHOR, "kind": "finding"}
        fields |= {"tags": [f"topic{number % 50}"], "created_at": at, "updated_at": at}
        for revision in (1, 2) if number % 10 == 0 else ():
            old = compose(slug, fields, body[: 400 * revision]).data
            _put(root / revision_for(slug, revision, old).path, old)
            fields["revision"] = Bare(revision + 1)
        _put(root / f"{slug}.md", compose(slug, fields, body).data)
        citations.append(Citation(note_id, slug, [" ".join(title.split()[:4])]))
    for _ in range(count // 2 if records is None else records):
        record = Record(
            new_id(), some_time(), chance.random() < 0.7, chance.sample(citations, chance.randint(1, 3))
        )
        _put(root / record.path, as_file(record)[record.path])


def make_loomflow_workspace(root: Path, corpus: list[Document], count: int) -> None:
    """The same texts in loomflow's layout."""
    for number, (title, body) in enumerate(texts(corpus, count)):
        slug, at = f"{number:03d}-note", "2026-01-01T00:00:00+00:00"
        header = f"slug: {slug}\ntitle: {json.dumps(title)}\nauthor: {AUTHOR}\nkind: finding\ntags: []\n"
        text = f"---\n{header}created_at: {at}\nupdated_at: {at}\n---\n\n{body}"
        _put(root / "_anon" / "notes" / AUTHOR / f"{slug}.md", text.encode())


def make_memory_scope(root: Path, corpus: list[Document], count: int) -> None:
    """Entries of about 25 words in the scope `SCOPE`."""
    Notebook.init(root)
    for number, (title, body) in enumerate(texts(corpus, count)):
        entry = {"key": f"k{number}", "title": title, "content": body[:200], "memory_type": "fact"}
        _put(root / f"memories/{SCOPE}/k{number}.json", json.dumps(entry | {"scope": SCOPE}).encode())
