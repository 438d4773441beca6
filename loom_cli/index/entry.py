"""What the index holds of one note. A search of an unchanged notebook never loads this."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property

from loom_cli import limits
from loom_cli.index.catalogue import name_lines, review_columns
from loom_cli.index.filters import facets, flatten
from loom_cli.markdown import first_heading
from loom_cli.markdown.prose import without_encoded
from loom_cli.notes.counts import header_counts, note_key
from loom_cli.notes.drafts import as_accepted
from loom_cli.notes.fields import Value
from loom_cli.notes.labels import label_key
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import BOOKKEEPING
from loom_cli.text.analyser import analyse, as_indexed
from loom_cli.text.languages import SAMPLE_CHARS, language_of
from loom_cli.workspace.cache import to_blob

# Header keys whose values say nothing of a note's subject. They can be filtered by, and not searched.
_NOT_SEARCHED = {*BOOKKEEPING, "title", "kind", "archived_at", "answered", "pinned", "last_cited_at"}
_NOT_SEARCHED_IF_MANAGED = {
    *_NOT_SEARCHED,
    "author",
    "answered_by",
    "parent_slug",
    "superseded_by",
    "about",
    "forced_by",
    "forced_at",
    "agent_host",
    "agent_run",
    "agent_changed_at",
    "corrects",
}


class Entry:
    """What the index holds of a note. Its words are analysed only if its summary has changed."""

    def __init__(self, languages: Sequence[str], note: NoteFile) -> None:
        self._languages, self._note = languages, note
        self._info, self._counts = note.info(), header_counts(note)
        properties = _without_data(self._info.pop("properties"))
        #: What `catalogue.all_listed` reads back.
        self.summary = json.dumps(
            [*self._info.values(), note.lede, *self._counts, properties, note.seldom_set()]
        )

    def __getstate__(self) -> dict[str, object]:
        """A worker sends the finished rows, and not the note."""
        return {"summary": self.summary, "rows": self.rows}

    @cached_property
    def rows(self) -> tuple[tuple[object, ...], list[str], str]:
        """For `notes`, `words` and `languages`."""
        note = self._note
        scalars = list(flatten("", note.values))
        short = note.short_slug
        sample = f"{note.title} {note.prose[:SAMPLE_CHARS]}"
        language = as_indexed(language_of(sample, self._languages), note.prose)
        texts = [analyse(text, language) for text in (note.title, _labels(note, scalars, short), note.prose)]
        row = (
            to_blob(note_key(note.id, note.slug)),
            to_blob(short) if short else None,
            label_key(note.title),
            note.text_digest,
            sum(terms.count(" ") + 1 for terms in texts if terms),
            note.is_archived,
            note.source and note.source.lower(),
            self._counts.cited_count,
            self._counts.success_count,
            self._info["changed_at"],
            facets(note, scalars),
            self.summary,
            _heading_key(note),
            name_lines(note),
            *review_columns(note),
        )
        return row, texts, language


def _without_data(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _without_data(item) for key, item in value.items()}
    return list(map(_without_data, value)) if isinstance(value, list) else value and without_encoded(value)


def _heading_key(note: NoteFile) -> str | None:
    """A note whose header has no title also answers to its first heading, wherever that stands."""
    first = first_heading(note.body) if note.header.text("title") is None else None
    return label_key(first[: limits.LABEL_CHARS]) if first else None


def _labels(note: NoteFile, scalars: list[tuple[str, str]], short: str | None) -> str:
    """Searchable text beside the title and body: tags, other header values, a chosen name."""
    passed_over = _NOT_SEARCHED_IF_MANAGED if note.is_managed else _NOT_SEARCHED
    labels = [value for key, value in scalars if key.lower() not in passed_over]
    labels += [tie.path for tie in note.ties]
    if note.has_broken_header:
        source = note.file.text[note.header_start : note.header_end]
        for fault in note.header.faults[:20]:
            labels.append(source[fault.offset :].partition("\n")[0])
    if short is None and note.own_slug != note.title:
        labels.append(as_accepted(note.own_slug))
    return without_encoded(" ".join(labels))
