"""Merges two changes to one note: its fields one by one, its body three-way."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from loom_cli import times
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.git.text_merge import MergedText, changed_differently, merge_text
from loom_cli.notes.changes import as_spelled
from loom_cli.notes.document import digest_fields
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.labels import label_key, read_tags
from loom_cli.notes.model import NoteFile
from loom_cli.notes.splice import line_end
from loom_cli.workspace.jsonfile import dump_object, parse_object


class MergedFile(NamedTuple):
    data: bytes
    is_clean: bool


def merge_note(base: NoteFile, ours: NoteFile, theirs: NoteFile, revision: int) -> MergedFile:
    """The merged note, numbered `revision`. A true conflict is left between git's markers."""
    sides = base, ours, theirs
    old, mine, other = (_with_lf(note, note.file.raw[note.body_start :]) for note in sides)
    if not base.data and ours.id and ours.id == theirs.id:
        # After a squash or a cherry-pick, git has no base for the note. If one side only added
        # to the other's text, that text serves as the base.
        earlier, later = (mine, other) if _revision(ours) < _revision(theirs) else (other, mine)
        if _revision(ours) != _revision(theirs) and later.startswith(earlier):
            old = earlier
    body = merge_text(old, mine, other, appends=bool(base.data), label=ours.conflict_label)
    if ours.fence == theirs.fence == "---" and not any(note.has_broken_header for note in sides):
        with suppress(LoomError):
            settled = _settled_fields(base, ours, theirs, body, revision)
            # With the same values on all sides, these keys cannot conflict below.
            sides = tuple(NoteFile(note.path, note.changed(settled).data) for note in sides)  # type: ignore[assignment]
        head = _merge_headers(*sides)
    else:
        head = merge_text(*(_with_lf(note, note.file.raw[: note.body_start]) for note in sides))
    gap = "\n" if head.text and body.text and not head.text.endswith("\n") else ""
    text = ours.file.with_own_newlines(head.text + gap + body.text)
    try:
        data = ours.file.encode(text)
    except InvalidInputError:
        # The other side added characters that our file's encoding lacks, so fall back to UTF-8.
        data = text.encode(errors="surrogateescape")
    return MergedFile(data, head.is_clean and body.is_clean)


def _revision(note: NoteFile) -> int:
    return note.number("revision") or 0


def _with_lf(note: NoteFile, text: str) -> str:
    return text.replace(note.file.newline, "\n")


def _settled_fields(
    base: NoteFile, ours: NoteFile, theirs: NoteFile, body: MergedText, revision: int
) -> dict[str, NewValue]:
    """Values for the keys that have one right answer when both sides changed them."""
    earlier, later = sorted((ours, theirs), key=lambda note: (note.times["updated_at"] or "", note.etag))
    fields: dict[str, NewValue] = {}

    def both_changed(key: str) -> bool:
        return changed_differently(base.header.get(key), ours.header.get(key), theirs.header.get(key))

    for key, choose in (
        ("updated_at", max),
        ("last_cited_at", max),
        ("created_at", min),
        ("archived_at", min),
    ):
        if both_changed(key):
            moments = [note.times[key] or "" for note in (ours, theirs)]
            if all(moments):
                fields[key] = Bare(choose(moments))
    if both_changed("archived_at") and ours.is_archived != theirs.is_archived:
        archived_at = later.times["archived_at"]
        fields["archived_at"] = Bare(archived_at) if archived_at else None
    for key in filter(both_changed, ("cited_count", "success_count")):
        old, mine, other = (note.number(key) or 0 for note in (base, ours, theirs))
        fields[key] = Bare(max(mine + other - old, 0))
    if both_changed("answered_by"):
        fields["answered_by"] = earlier.header.text("answered_by") or later.header.text("answered_by")
    if both_changed("forced_at"):
        fields |= {key: later.header.text(key) for key in ("forced_by", "forced_at")}
    if both_changed("agent_changed_at"):
        fields["agent_changed_at"] = Bare(
            max(one.header.text("agent_changed_at") or "" for one in (ours, theirs))
        )
    if both_changed("body_end"):
        fields["body_end"] = None
    if both_changed("about") and (ours.ties or theirs.ties):
        fields["about"] = _merged_ties(base, earlier, later) or None
    if both_changed("tags"):
        fields["tags"] = as_spelled(_merged_tags(base, ours, theirs), ours)
    if ours.is_managed and theirs.is_managed:
        # A hand edit on either side must still show as one, or prune would overlook it.
        by_hand = ours.is_hand_written or theirs.is_hand_written or not body.is_clean
        digests = digest_fields(body.text)
        fields |= {key: ours.header.text(key) for key in digests} if by_hand else digests
        fields["revision"] = Bare(revision)
    return fields


def _merged_tags(base: NoteFile, ours: NoteFile, theirs: NoteFile) -> list[str]:
    """The tags of both sides, without those that either side removed."""
    old, mine, other = (set(map(label_key, note.tags)) for note in (base, ours, theirs))
    removed = old - (mine & other)
    return [tag for tag in read_tags(ours.tags + theirs.tags) if label_key(tag) not in removed]


def _merged_ties(base: NoteFile, earlier: NoteFile, later: NoteFile) -> list[str]:
    """Merge ties file by file. If both sides changed the ties to a file, the later change wins."""
    merged = []
    for path in dict.fromkeys(tie.path for tie in later.ties + earlier.ties):
        old, first, last = (
            [tie.stored for tie in one.ties if tie.path == path] for one in (base, earlier, later)
        )
        merged += first if last == old else last
    return merged


def _blocks(note: NoteFile) -> dict[tuple[str, str], str]:
    """A header's text in pieces: each key's lines, and the comments that follow them."""
    source = note.file.raw[note.header_start : note.header_end]
    blocks = {}
    previous, taken = "", 0
    for field in note.header.fields:
        start = max(len(source[: field.start].rstrip(" ")), taken)
        blocks["after", previous] = source[taken:start]
        is_repeated = ("key", field.key) in blocks
        previous = field.key + "'" if is_repeated else field.key
        taken = line_end(source, field.end)
        blocks["key", previous] = source[start:taken]
    blocks["after", previous] = source[taken:]
    return {name: _with_lf(note, text) for name, text in blocks.items()}


def _merge_headers(base: NoteFile, ours: NoteFile, theirs: NoteFile) -> MergedText:
    """Merge key by key, because git treats even changes on neighbouring lines as a conflict."""
    old, mine, other = map(_blocks, (base, ours, theirs))
    pieces = []
    for name in mine | other:
        kind, key = name
        texts = old.get(name, ""), mine.get(name, ""), other.get(name, "")
        agree = (
            kind == "key" and all(texts[1:]) and ours.header.values.get(key) == theirs.header.values.get(key)
        )
        piece = merge_text(*texts)
        if not piece.is_clean and (agree or kind == "after"):
            piece = MergedText(texts[1] if agree else texts[1] + texts[2], True)
        pieces.append(piece)
    raw = ours.file.raw
    opening, closing = (
        _with_lf(ours, text) for text in (raw[: ours.header_start], raw[ours.header_end : ours.body_start])
    )
    return MergedText(
        opening + "".join(piece.text for piece in pieces) + closing, all(piece.is_clean for piece in pieces)
    )


def merge_memory(ours: bytes, theirs: bytes) -> bytes | None:
    """The later save wins, as it would in one clone. None if either file is not a memory entry."""
    try:
        entries = [parse_object(data) for data in (ours, theirs)]
    except InvalidInputError:
        return None
    latest = max(
        entries, key=lambda entry: (times.normal_time(entry.get("updated_at")) or "", dump_object(entry))
    )
    # "9" sorts after every date, so an entry without one comes last.
    first = min(entries, key=lambda entry: times.normal_time(entry.get("created_at")) or "9")
    return dump_object(latest | {"created_at": first.get("created_at")}, indent=2)
