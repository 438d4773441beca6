"""Listings in the order of a property, and the tags of a listing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from loom_cli.index.comparing import DATE, NUMBER, TEXT, ordered
from loom_cli.index.filters import Condition, flatten
from loom_cli.notes.labels import clean_label, label_key
from loom_cli.notes.model import ListedNote
from loom_cli.results import Listing, Result
from loom_cli.search.corpus import Corpus
from loom_cli.search.listing import NoteStream, newest_first

_OTHER_NAMES = {"created": "created_at", "updated": "changed_at", "changed": "changed_at", "name": "slug"}


class TagCount(Result):
    tag: str
    count: int


def count_tags(notes: NoteStream) -> Listing[TagCount]:
    """The most used first, each spelled as most notes have it."""
    counts: dict[str, TagCount] = {}
    for tag, count in Counter(tag for note in notes for tag in note.tags).most_common():
        counts.setdefault(label_key(tag), TagCount(tag, 0)).count += count
    return Listing(sorted(counts.values(), key=lambda one: (-one.count, label_key(one.tag))), notes.skipped)


def values_of(note: ListedNote, key: str) -> list[str]:
    """What a note has under a key: a property, else a field of the note itself."""
    key = label_key(key)
    found = [value for name, value in flatten("", note.properties) if label_key(name) == key]
    if not found and key not in ("properties", "disputes"):
        own = vars(note).get(key)
        found = [str(value) for value in (own if isinstance(own, list) else [own]) if value is not None]
    return list(filter(str.strip, found))


def stream_in_order(
    corpus: Corpus,
    condition: Condition,
    limit: int | None,
    sort: str | None,
    reverse: bool,
    with_counts: bool,
    warn: Callable[[str], None],
) -> NoteStream:
    """The notes that pass the filters: by the key `sort`, or else the newest first."""
    if sort is None and not reverse:
        return NoteStream(corpus, newest_first(corpus, condition, limit), with_counts)
    every = NoteStream(corpus, newest_first(corpus, condition, None), with_counts=sort is not None)
    slugs = sorted_slugs(every, "-changed_at" if sort is None else sort, reverse, warn)
    return NoteStream(corpus, slugs[:limit], with_counts)


def sorted_slugs(notes: NoteStream, sort: str, reverse: bool, warn: Callable[[str], None]) -> list[bytes]:
    """From low to high, or with `-KEY` from high to low. Notes that lack the key come last either way."""
    sort = clean_label(sort, "key to sort by")
    key, reverse = sort.removeprefix("-"), reverse != sort.startswith("-")
    for name in dict.fromkeys([key, _OTHER_NAMES.get(key.lower(), key)]):
        by_sort: dict[int | None, dict[bytes, Any]] = {}
        for slug, note in notes.by_slug():
            values = values_of(note, name)
            place = ordered(values[0]) if values else None
            by_sort.setdefault(place.sort if place else None, {})[slug] = place and place.key
        lacking = by_sort.pop(None, {})
        if by_sort:
            break
    if lacking and not by_sort:
        known = Counter(name for note in notes for name, value in flatten("", note.properties) if value)
        names = ", ".join([*(name for name, _ in known.most_common(12)), "title", "changed_at"])
        warn(f"Not sorted, since none of these notes has `{key}`. Try {names}.")
    groups = (by_sort[one] for one in (NUMBER, DATE, TEXT) if one in by_sort)
    return [
        *(slug for keys in groups for slug in sorted(keys, key=keys.__getitem__, reverse=reverse)),
        *lacking,
    ]
