"""Each reader, called as loom calls it. It may raise a LoomError, and nothing else."""

from __future__ import annotations

import io
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom_cli import LoomError, Notebook, times
from loom_cli.brief.answer import answer_in
from loom_cli.conversations import check_line, naming, shell
from loom_cli.embedding.passages import split_passages
from loom_cli.git.note_merge import merge_note
from loom_cli.git.text_merge import merge_text
from loom_cli.hosts.json_settings import JsonSettings
from loom_cli.index.filters import Condition
from loom_cli.learning.records import parse_records
from loom_cli.markdown import code_ranges, sections
from loom_cli.markdown.links import links
from loom_cli.markdown.tags import tags
from loom_cli.notes import conflicts, logseq
from loom_cli.notes.labels import label_key, read_tags
from loom_cli.notes.layout import title_words
from loom_cli.notes.links import find_links, name_key
from loom_cli.notes.model import NoteFile
from loom_cli.notes.status import outdated
from loom_cli.search.candidate import Clues
from loom_cli.search.quotes import quoting
from loom_cli.search.snippets import excerpt
from loom_cli.secrets.guard import Guard
from loom_cli.text import analyser, failures, prompts, summaries
from loom_cli.workspace import globs
from loom_cli.workspace.config import parse_config
from loom_cli.workspace.gitignore import GitIgnore
from loom_cli.workspace.in_memory import MemoryBackend
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.toml_settings import edited_toml
from tools.fuzz import fragments


class Reader(NamedTuple):
    fragments: Sequence[str]
    read: Callable[[str], object]

    def __call__(self, text: str) -> None:
        with suppress(LoomError):
            self.read(text)


def _note(text: str) -> NoteFile:
    return NoteFile("pages/note.md", text.encode())


def _sections(text: str) -> None:
    sections.find_section(sections.sections(text), "a#b-1")
    sections.find_block(text, "a")


def _summary(text: str) -> object:
    note = _note(text)
    return note.info(), note.lede, note.aliases, note.problems, note.seldom_set()


def _page(text: str) -> None:
    _summary(text := "a:: b\n" + text)
    logseq.with_properties(text, {"tags": ["x"]}, "\n")


def _header(fence: str, source: str) -> None:
    _summary(text := f"{fence}\n{source}\n{fence}\nbody\n")
    list(find_links(note := _note(text)))
    for kept in note.tags[::2], note.tags[::-1]:
        note.changed({"tags": [*kept, "x"], "title": None, "kind": "plan"})


def _vault(text: str) -> None:
    """The same text as names in the header and as links in the body."""
    with tempfile.TemporaryDirectory() as folder:
        notebook = Notebook.open(folder, author="a", create=True)
        names = text[:20_000].replace("[[", "").split("]]")
        Path(folder, "a.md").write_bytes(f"---\naliases: {json.dumps(names)}\n---\n{text}".encode())
        notebook.links("a")
        notebook.doctor()
        notebook.mv("a", "b/c")


def _labels(text: str) -> object:
    return label_key(text), read_tags(text), title_words(text), name_key(text)


def _query(text: str) -> None:
    notebook = Notebook.in_memory(author="a")
    notebook.write("a needle", text[:200] + "a")
    notebook.search(text)
    notebook.context(text, strict=True)


def _secrets(text: str) -> None:
    Guard("warn", print).check({"the body": text}, text[::-1])


def _times(text: str) -> None:
    times.normal_time(text)
    times.parse_since(text)


def _gitignore(text: str) -> None:
    (backend := MemoryBackend()).write({".gitignore": text.encode()})
    GitIgnore(backend).ignores("a/" * 5 + "a" * 100 + ".md")


def _merge(text: str) -> None:
    merge_text(text, "x\n" + text[len(text) // 3 :], text.replace("a", "b") + "y\n", appends=True)


def _merge_headers(source: str) -> None:
    sides = source, source.replace("v", "w"), source.replace("v", "x") + "\nz: 1"
    base, ours, theirs = (_note(f"---\n{side}\n---\n") for side in sides)
    merge_note(base, ours, theirs, 2)


def _diff(text: str) -> None:
    notebook = Notebook.in_memory(author="a")
    slug = notebook.write("a", text + "a").slug
    notebook.update(slug, text.replace("a", "b", len(text) // 8)[len(text) // 5 :] + "b")
    notebook.diff(slug)


def _records(text: str) -> None:
    quoted = json.dumps(text)
    whole = (
        f'{{"id": "a", "at": "2026-01-01", "success": true, "notes": [{{"slug": {quoted}}}], "a": {text}}}'
    )
    for data in whole, text:
        with suppress(LoomError):
            parse_records(".loom/outcomes/2026-01/pack.jsonl", data.encode())


def _shell(line: str) -> None:
    shell.files_read(steps := shell.steps_of(line), "missing")
    shell.committing_folders(steps, "missing")
    if run := next(check_line.check_runs(steps, "make test"), None):
        run.has_passed(check_line.Ending(0, line))
    naming.named_in(line, "missing", {})


def _events(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        notebook = Notebook.open(folder, author="a", create=True)
        notebook.write("a needle", "a needle in hay")
        for event in (
            {"hook_event_name": "UserPromptSubmit", "prompt": text},
            {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": text}},
            {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": text}},
            {"hook_event_name": "Stop", "last_assistant_message": text},
        ):
            notebook.hook(event | {"session_id": "s", "cwd": folder}, host="claude")


def _output(text: str) -> None:
    notebook = Notebook.in_memory(author="a")
    notebook.write("a needle", text[:200] + "a")
    failures.shows_failure(text)
    summaries.has_passed(text, has_end=True)
    messages = failures.error_messages(text)
    notebook._partition.corpus().index.read(lambda db: quoting(db, messages, Condition({})))
    prompts.only_steers(prompts.typed_part(text))


def _answer(text: str) -> None:
    answer_in(text, "a", Clues({"a": 1}, None, ""))
    outdated(None, text + " superseded status")


def _json_settings(text: str) -> None:
    for whole in text, f'{{{text} "z": 1}}', f'{{"z": {text}}}':
        with suppress(LoomError):
            (settings := JsonSettings(whole)).add([], "loom", {"a": 1})
            settings.remove(["loom"])


def _toml_settings(text: str) -> None:
    with suppress(LoomError):
        parse_config(text.encode())
    edited_toml(TextFile(text.encode()), lambda table: table.update(loom={"a": 1}), {"loom": {"a": 1}})


def _import(text: str) -> None:
    Notebook.in_memory(author="a").export(empty := io.BytesIO())
    lines = [text, json.dumps({"path": text, "text": "a"}), json.dumps({"path": "a.md", "text": text})]
    Notebook.in_memory(author="a").import_(io.BytesIO(empty.getvalue() + "\n".join(lines).encode()))


def _loomflow(source: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (notes := Path(folder, "_anon/notes/a")).mkdir(parents=True)
        (notes / "001-a.md").write_bytes(f"---\nauthor: a\ncreated_at: 2026-01-01\n{source}\n---\na".encode())
        Notebook.in_memory(author="a").import_(folder)


READERS = {
    "sections": Reader(fragments.MARKDOWN, _sections),
    "links": Reader(fragments.MARKDOWN, lambda text: list(links(text + " [[a]]"))),
    "tags": Reader(fragments.MARKDOWN, lambda text: tags(text + " #a", dotted=True)),
    "code": Reader(fragments.MARKDOWN, code_ranges),
    "passages": Reader(fragments.MARKDOWN, split_passages),
    "vault": Reader(fragments.LINKS, _vault),
    "prose": Reader(fragments.EDITORS_DATA, _summary),
    "logseq": Reader(fragments.EDITORS_DATA, _page),
    "yaml": Reader(fragments.YAML, lambda source: _header("---", "z: 1\n" + source)),
    "toml": Reader(fragments.TOML, lambda source: _header("+++", "z = 1\n" + source)),
    "given": Reader(
        fragments.YAML,
        lambda source: Notebook.in_memory(author="a").write("a", f"---\n{source}\n---\na", with_header=True),
    ),
    "analyser": Reader(
        fragments.WORDS, lambda text: analyser.analyse(text, analyser.as_indexed("french", text))
    ),
    "labels": Reader(fragments.WORDS, _labels),
    "query": Reader(fragments.WORDS, _query),
    "snippets": Reader(
        fragments.WORDS, lambda text: excerpt(_note(text), {"needl": 2, "a": 1, "中文": 1}, None)
    ),
    "secrets": Reader(fragments.SECRETS, _secrets),
    "times": Reader(fragments.TIMES, _times),
    "globs": Reader(fragments.GLOBS, lambda pattern: globs.covers(pattern, "a/" * 5 + "a" * 100)),
    "gitignore": Reader(fragments.GLOBS, _gitignore),
    "merge": Reader(fragments.LINES, _merge),
    "header-merge": Reader(fragments.YAML, _merge_headers),
    "markers": Reader(fragments.LINES, lambda text: conflicts.took_the_place_of_a_side(text, "a\nb\n")),
    "diff": Reader(fragments.LINES, _diff),
    "records": Reader(fragments.JSON, _records),
    "shell": Reader(fragments.SHELL, _shell),
    "events": Reader([*fragments.SHELL, *fragments.WORDS], _events),
    "output": Reader(fragments.OUTPUT, _output),
    "answer": Reader([*fragments.MARKDOWN, *fragments.RECORD], _answer),
    "json-settings": Reader(fragments.JSON, _json_settings),
    "toml-settings": Reader(fragments.TOML, _toml_settings),
    "import": Reader([*fragments.JSON, *fragments.GLOBS], _import),
    "loomflow": Reader(fragments.YAML, _loomflow),
}
