"""What a prune is to keep. In any doubt that is the note, and the reason is given."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from loom_cli import times
from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.index.filters import Condition, Filters
from loom_cli.notes.counts import Counts
from loom_cli.notes.fields import Value
from loom_cli.notes.labels import clean_tags, label_key, read_tags
from loom_cli.notes.model import TIME_KEYS, NoteFile
from loom_cli.results import check_count

CHANGED_LATELY = "it was changed lately"

_COUNT_KEYS = ("cited_count", "success_count")
_DECIDING_KEYS = ("id", "kind", "pinned", *_COUNT_KEYS, *TIME_KEYS)


class Policy:
    def __init__(
        self,
        older_than: str | timedelta | None,
        min_cited_count: int,
        keep_kinds: str | Iterable[str],
        keep_last_versions: int | None,
        include_unmanaged: bool,
        min_success_count: int,
        archive: bool,
        filters: Filters,
    ) -> None:
        check_count("min_cited_count", min_cited_count, 0)
        check_count("min_success_count", min_success_count, 0)
        check_count("keep_last_versions", keep_last_versions, 0)
        # No time sorts before the empty string, so without an age no note is old.
        self.cutoff = "" if older_than is None else times.time_ago(older_than, "older_than")
        self.min_cited_count = min_cited_count
        self.min_success_count = min_success_count
        self.archive = archive
        if filters.get("source"):
            raise InvalidInputError(
                "loom never changes a source, so it prunes none." + hint(" Leave out {}.", Option("source"))
            )
        is_narrowed = any(
            value not in (None, False) for name, value in filters.items() if name != "include_archived"
        )
        self.condition = Condition(filters | {"include_archived": True}) if is_narrowed else None
        for name, value in filters.items():
            # A script's unset variable gives a blank filter. Ignoring it would prune everything.
            if value is not None and not isinstance(value, bool) and _is_blank(value):
                raise InvalidInputError(hint("{} is blank. Give it a value, or leave it out.", Option(name)))
        self.keep_kinds = set(map(label_key, clean_tags(keep_kinds)))
        self.keep_last_versions = keep_last_versions
        self.include_unmanaged = include_unmanaged
        minutes = re.fullmatch(r"\s*([\d.]+)\s*m\s*", older_than) if isinstance(older_than, str) else None
        self.warning = minutes and f"{minutes[1]}m is {minutes[1]} minutes. For months, write {minutes[1]}mo."

    def use_of(self, counts: Counts) -> str | None:
        """Why a note's counts keep it, if they do."""
        # Each success was a citation too, even if a header's counts disagree.
        cited = max(counts.cited_count, counts.success_count)
        if cited >= self.min_cited_count and counts.success_count >= self.min_success_count:
            return f"it {described(counts)}"
        return "it was used lately" if (counts.last_cited_at or "") >= self.cutoff else None

    def protection(self, note: NoteFile) -> str | None:
        """Why a note stays, as far as its header plainly says."""
        if note.is_pinned:
            return "it is pinned"
        return self.protection_of(note.kind, note.is_managed, note.is_archived, note.times["updated_at"])

    def protection_of(
        self, kind: str, is_managed: bool, is_archived: bool, updated: str | None
    ) -> str | None:
        """Why a note that is not pinned stays, from the few facts that the index has too."""
        if self.keep_kinds and label_key(kind) in self.keep_kinds:
            return "its kind is kept"
        if not (is_managed or self.include_unmanaged):
            return "loom did not write it"
        if self.archive and is_archived:
            return "it is archived already"
        if (updated or "") >= self.cutoff:
            return CHANGED_LATELY if self.cutoff else "no age was given"
        return None

    def doubt(self, note: NoteFile) -> str | None:
        """Why a note that would be deleted is kept after all: something about it cannot be trusted."""
        header = note.header
        keys = Counter(field.key.lower() for field in header.fields)
        if twice := next((key for key in _DECIDING_KEYS if keys[key] > 1), None):
            return f"`{twice}` is set twice. Keep one of them."
        if self.keep_kinds.intersection(kinds_in(note.kind, header.get("kind"))):
            return "one of its kinds is kept."
        if self.keep_kinds and not _is_text_or_texts(header.get("kind")):
            return "its `kind` is not text, and may be a kept one. Give it one kind."
        for key in _COUNT_KEYS:
            if header.get(key) and note.number(key) is None:
                return f"`{key}` is not a whole number. Correct it."
        if note.conflict and note.is_hand_written:
            return "it may hold a conflict of git's. Check the markers in its code block."
        return self.clock_doubt(note)

    def clock_doubt(self, state: NoteFile) -> str | None:
        """If a slow clock dated the last change, an earlier time in the note is later than `updated_at`."""
        if max(moment or "" for moment in state.times.values()) < self.cutoff:
            return None
        return "it was made or changed more lately than its `updated_at` says, as under a slow clock."


def described(counts: Counts) -> str:
    cited = max(counts.cited_count, counts.success_count)
    return f"helped in {counts.success_count} of {cited} uses" if cited else "was never cited"


def kinds_in(kind: str, written: Value) -> set[str]:
    """The note's kind, or each of several that an editor or a person has listed."""
    return {label_key(one.strip("[]")) for one in (kind, *read_tags(written))}


def _is_blank(value: object) -> bool:
    return all(not str(one).strip(", #") for one in (value if isinstance(value, list | tuple) else [value]))


def _is_text_or_texts(value: object) -> bool:
    return all(isinstance(item, str | None) for item in (value if isinstance(value, list) else [value]))
