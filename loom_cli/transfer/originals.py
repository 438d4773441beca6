"""Reads another tool's notes for an import. Each is an `Original`, whatever its format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from loom_cli import times
from loom_cli.code.ties import Tie
from loom_cli.errors import GitError
from loom_cli.notes.document import content_hash
from loom_cli.notes.fields import NewValue
from loom_cli.notes.given_header import as_new_values
from loom_cli.notes.layout import title_words
from loom_cli.results import Skipped
from loom_cli.sources.kinds import CODEX_MEMORY, INSTRUCTIONS
from loom_cli.sources.source import NOT_MARKDOWN, OTHER_DOCUMENTS, SUFFIXES, Source
from loom_cli.sources.source_list import default_name
from loom_cli.sources.source_note import SourceNote
from loom_cli.workspace import paths
from loom_cli.workspace.gitcmd import Git, commit_times


class Original(NamedTuple):
    #: The real path of its file, and which section or record of the file it is, if not the whole.
    file: str
    part: str
    #: The slug that suits its copy.
    slug: str
    title: str
    kind: str
    body: str
    #: Its header's keys, or what stands for them.
    fields: Mapping[str, NewValue]
    ties: list[Tie]
    created_at: str | None
    updated_at: str | None
    #: Changes when what it says does.
    digest: str
    #: Whether loom wrote it, in another notebook. It then stays the same note, with its id and owner.
    is_managed: bool = False


def originals_in(source: Source, skipped: list[Skipped]) -> Iterator[Original]:
    """`source` must be a private one, whose notes have absolute paths."""
    committed: Mapping[str, int] = {}
    with suppress(GitError):
        committed = commit_times(Git(source.files.root), [source.file_name] if source.file_name else ())
    taken = set()
    for note in source.all_notes(skipped):
        taken.add(note.slug)
        inside = os.path.relpath(note.path, source.files.root).replace(os.sep, "/")
        if note.body.strip() or note.header.values:
            yield _original(source, note, inside, committed.get(inside))
        else:
            skipped.append(Skipped(note.path, "It is empty."))
    skipped += _for_other_projects(source, taken) if source.kind == CODEX_MEMORY else _other_files(source)


def _original(source: Source, note: SourceNote, inside: str, committed: int | None) -> Original:
    stem = source.slug_at(inside)
    part = note.own_slug[len(stem) + 1 :]
    # Under its own name, a host would load the copy of an instruction file as one.
    last = part or (title_words(note.title) if paths.split(inside)[1] in INSTRUCTIONS.places else "")
    folder = "" if source.file_name else default_name(source.real_path)
    slug = "/".join(filter(None, [folder, stem.lower() if last else stem, last]))
    begun = _stated_beginning(note)
    updated = note.stated_time or (times.from_timestamp(committed) if committed else begun)
    updated = updated or times.from_timestamp(note.modified)
    header = note.file.text[note.header_start : note.header_end]
    fields = as_new_values(note.header.values, header)
    if note.has_broken_header and not note.ties:  # In a rule it is the globs that are not YAML.
        fields["original_header"] = header.replace("\r\n", "\n")
    return Original(
        os.path.normpath(note.path),
        part,
        slug,
        note.title,
        note.kind,
        note.body.rstrip() + "\n" if part else note.stored_body,
        fields,
        note.ties,
        begun or updated,
        max(updated, begun or ""),
        content_hash(f"{header}\0{note.body.strip()}".encode(errors="replace")),
        note.is_managed,
    )


def _stated_beginning(note: SourceNote) -> str | None:
    """From the header, or from the `Date:` line of a decision record."""
    line = re.search(r"(?im)^[-* ]*+date[*: ]++(\d{4}-\d\d-\d\d)", note.body[:1000])
    stated = [*map(note.header.text, ("created_at", "created", "date")), line and line[1]]
    return next(filter(None, map(times.normal_time, stated)), None)


def _for_other_projects(source: Source, taken: set[str]) -> list[Skipped]:
    everywhere = Source(source.name, None, source.place, "", os.path.abspath(os.sep), source.kind)
    return [
        Skipped(note.path, f"'{note.title}' is about another project.")
        for note in everywhere.all_notes([])
        if note.slug not in taken
    ]


def _other_files(source: Source) -> list[Skipped]:
    return [
        Skipped(source.shown_path(paths.join(folder, name)), NOT_MARKDOWN)
        for folder, entries in (() if source.file_name else source.files.walk("", source.enters, []))
        for name, kind in sorted(entries.items())
        if kind != "folder" and not name.startswith(".") and not name.endswith((*SUFFIXES, *OTHER_DOCUMENTS))
    ]
