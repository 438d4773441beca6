"""The immutable records that loom learns from: runs, verdicts on them, and marks on notes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loom_cli import times
from loom_cli.errors import InvalidInputError
from loom_cli.notes.counts import note_key
from loom_cli.notes.moves import Moves
from loom_cli.workspace import paths
from loom_cli.workspace.dot_loom import FOLDER, MARKS, OUTCOMES, PENDING, PRIVATE, VERDICTS, private_twin
from loom_cli.workspace.jsonfile import dump_object, parse_object
from loom_cli.workspace.text import TextFile

FOLDERS = (OUTCOMES, PENDING, VERDICTS, MARKS)
#: Where this clone keeps the whole of each record that git gets only in part, or not at all.
PRIVATE_FOLDERS = tuple(map(private_twin, FOLDERS))

# How a run used a note, from the weakest evidence to the strongest.
USES = SHOWN, OPENED, NAMED, MARKED = "shown", "opened", "named", "marked"
# The use of a note that the run marked as wrong.
REJECTED = "rejected"
MARK_KINDS = HELPFUL, WRONG, CURRENT = "helpful", "wrong", "current"
# Written by `mv`. Updating a note's links changes its body, and this mark keeps its dispute open.
MENDED = "mended"
# What a note is shown `on` when it is pinned, and comes at the start of a conversation.
AT_START = "start"
# What the shared part of a record lacks: private notes that the run used, or only some words or names.
NOTES, WORDS = "notes", "words"


class Citation(NamedTuple):
    """One note in a run. Records that 1.0.0 wrote lack the fields after `queries`."""

    id: str | None
    slug: str
    queries: list[str]
    use: str | None = None
    #: Its place among the notes that were opened, from 1.
    order: int | None = None
    #: Its score in the search that showed it, as a share of the best.
    match: float | None = None
    #: A fingerprint of its text at the time: see `versions`.
    version: str | None = None


class Shown(NamedTuple):
    """A note that a hook put before the agent. That is no citation: nobody asked for it."""

    id: str | None
    slug: str
    #: What brought it up: start, prompt, file or error.
    on: str


class Record(NamedTuple):
    """A run that has ended. It is pending if `success` is None."""

    id: str
    at: str
    success: bool | None
    notes: list[Citation]
    #: The id that it had while it was open.
    run: str | None = None
    by: str | None = None
    #: The searches that found nothing.
    missed: Sequence[str] = ()
    commits: Sequence[str] = ()
    #: The commits' patch ids, by which they are recognised after a rebase.
    patches: Sequence[str] = ()
    #: Whether hooks kept silent in it. None unless it was a conversation while some were held out.
    holdout: bool | None = None
    shown: Sequence[Shown] = ()
    #: How many characters hooks added to the conversation.
    hook_chars: int | None = None
    #: The slugs of the notes that it wrote or changed.
    written: Sequence[str] = ()
    #: Set if this is only the shared part of a record: NOTES or WORDS.
    withheld: str | None = None

    @property
    def path(self) -> str:
        return record_path(PENDING if self.success is None else OUTCOMES, self.id, self.at)

    @property
    def subjects(self) -> list[str]:
        """What a verdict may name to judge this run."""
        return [f"run:{self.id}", *([*self.commits, *self.patches] if self.success is None else ())]

    def keyed(self, moves: Moves) -> dict[str, Citation]:
        """The citations by the key of the note that each counts for."""
        return {_key(note.id, note.slug, self.at, moves): note for note in self.notes}

    def keys_shown(self, moves: Moves) -> set[str]:
        return {_key(note.id, note.slug, self.at, moves) for note in self.shown}

    @property
    def was_shown_notes(self) -> bool:
        """Pinned notes open every conversation, and so do not tell one from another."""
        return any(note.on != AT_START for note in self.shown)


class Verdict(NamedTuple):
    """A verdict given later, on one run or on the pending runs that made some commits. None withdraws one."""

    id: str
    at: str
    success: bool | None
    by: str | None = None
    run: str | None = None
    commits: Sequence[str] = ()
    patches: Sequence[str] = ()

    @property
    def path(self) -> str:
        return record_path(VERDICTS, self.id, self.at)

    @property
    def subjects(self) -> list[str]:
        return [*([f"run:{self.run}"] if self.run else ()), *self.commits, *self.patches]


class Mark(NamedTuple):
    """What someone said of a note."""

    id: str
    at: str
    #: Stored under the key `verdict`.
    kind: str
    by: str
    note_id: str | None
    slug: str
    #: The body that was judged. A dispute ends when its wording changes.
    body_digest: str | None = None
    version: str | None = None
    why: str | None = None
    query: str | None = None
    run: str | None = None
    #: For `current`: the state of the code that the note was found to hold for. See `staleness`.
    about: Sequence[str] = ()
    #: For `mended`: the digest of the body before.
    mended_from: str | None = None
    #: WORDS if this is only the shared part of a mark.
    withheld: str | None = None
    #: Of the same body as `body_digest`. Earlier releases did not store it.
    wording_digest: str | None = None
    #: For `wrong`: the slug of the note that corrects this one.
    correction: str | None = None
    #: For `current`, if a person's review gave it: the note's `review_key`, and the disputes that it ends.
    reviewed: str | None = None
    settles: Sequence[str] = ()
    #: The host, if an agent gave it under the name `by`.
    agent: str | None = None

    @property
    def is_use(self) -> bool:
        """Whether its author found the note worth keeping."""
        return self.kind not in (WRONG, MENDED)

    @property
    def path(self) -> str:
        return record_path(MARKS, self.id, self.at)

    def key(self, moves: Moves) -> str:
        return _key(self.note_id, self.slug, self.at, moves)


AnyRecord = Record | Verdict | Mark


def is_abridged(record: AnyRecord) -> bool:
    """Whether it is only the shared part of a record. Where the whole is at hand, that counts instead."""
    return not isinstance(record, Verdict) and record.withheld is not None


def _key(note_id: str | None, slug: str, at: str, moves: Moves) -> str:
    return note_key(note_id, slug if note_id else moves.follow(slug, at))


def record_path(folder: str, record_id: str, at: str) -> str:
    return f"{folder}/{at[:7]}/{paths.encode_name(record_id, 'record id')}.json"


def folder_of(path: str) -> str | None:
    """Which of the folders of records a path in a partition is in, or is the private twin of."""
    path = FOLDER + path.removeprefix(PRIVATE) if path.startswith(PRIVATE + "/") else path
    folder = "/".join(path.split("/", 2)[:2])
    return folder if folder in FOLDERS else None


def as_stored(record: AnyRecord | Citation) -> dict[str, Any]:
    """The record's JSON object, without the optional fields that are not set."""
    optional = record._field_defaults
    stored = {
        key: value
        for key, value in record._asdict().items()
        if key not in optional or value not in (None, (), [])
    }
    if isinstance(record, Mark):
        return {"verdict" if key == "kind" else key: value for key, value in stored.items()}
    if isinstance(record, Record):
        stored["notes"] = list(map(as_stored, record.notes))
        stored |= {"shown": [note._asdict() for note in record.shown]} if record.shown else {}
    return stored


def as_file(record: AnyRecord) -> dict[str, bytes]:
    return {record.path: padded(as_stored(record), record.id)}


def padded(stored: dict[str, Any], word: str) -> bytes:
    """A record's file. More than half of it is padding, made of a word that no other file has.

    git takes a new file for a renamed one if half of it matches a file that was deleted. Without the padding,
    a new record would match those that `prune` has packed, and two branches that both packed would conflict.
    """
    padding = " ".join([word] * (len(dump_object(stored)) // (len(word) + 1) + 2))
    return dump_object(stored | {"padding": padding})


def parse_records(path: str, data: bytes) -> list[AnyRecord]:
    """The record in a `.json` file, or those on the lines of a `.jsonl` pack. Raises InvalidInputError."""
    folder = folder_of(path) or OUTCOMES
    if path.endswith(".json"):
        return [record_from(folder, parse_object(data))]
    return [parse_line(folder, number, line) for number, line in pack_lines(data)]


def pack_lines(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The lines of a pack that are not blank, with their numbers, in UTF-8."""
    is_as_written = data.startswith(b'{"') and b"\r" not in data
    lines = data.split(b"\n") if is_as_written else map(str.encode, TextFile(data).lines())
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def parse_line(folder: str, number: int, line: bytes) -> AnyRecord:
    try:
        return record_from(folder, parse_object(line))
    except InvalidInputError as error:
        raise InvalidInputError(f"line {number}: {str(error).removeprefix('line 1: ')}") from None


def record_from(folder: str, stored: Mapping[str, Any]) -> AnyRecord:
    """An optional field of the wrong type is passed over."""
    record_id, at, success = _text(stored, "id"), times.normal_time(stored.get("at")), stored.get("success")
    if not (record_id and at):
        raise InvalidInputError("not a record: it needs an `id` and a time `at`")
    if folder == MARKS:
        return _mark(record_id, at, stored)
    if not isinstance(success, bool) and (success is not None or folder == OUTCOMES):
        raise InvalidInputError("not a record of a run: `success` must be true or false")
    run, by = _text(stored, "run"), _text(stored, "by")
    made = _texts(stored, "commits"), _texts(stored, "patches")
    if folder == VERDICTS:
        return Verdict(record_id, at, success, by, run, *made)
    notes = stored.get("notes")
    if not isinstance(notes, list):
        raise InvalidInputError("not a record of a run: `notes` is not a list")
    missed, holdout = _texts(stored, "missed"), stored.get("holdout")
    holdout = holdout if isinstance(holdout, bool) else None
    record = Record(record_id, at, success, list(map(_citation, notes)), run, by, missed, *made, holdout)
    chars = stored.get("hook_chars")
    return record._replace(
        shown=_shown(stored.get("shown")),
        hook_chars=chars if type(chars) is int and 0 < chars < 2**40 else None,
        written=_texts(stored, "written"),
        withheld=_text(stored, "withheld"),
    )


def _shown(stored: object) -> list[Shown]:
    notes = [note for note in stored if isinstance(note, dict)] if isinstance(stored, list) else []
    shown = (Shown(_text(note, "id"), _text(note, "slug") or "", _text(note, "on") or "") for note in notes)
    return [note for note in shown if note.slug]


def _mark(record_id: str, at: str, stored: Mapping[str, Any]) -> Mark:
    kind, by, note_id, slug = (_text(stored, key) for key in ("verdict", "by", "note_id", "slug"))
    if not (kind and by and (note_id or slug)):
        raise InvalidInputError("not a mark: it needs `verdict`, `by`, and a `note_id` or `slug`")
    optional: dict[str, Any] = {key: _text(stored, key) for key in Mark._field_defaults}
    optional |= {key: _texts(stored, key) for key in ("about", "settles")}
    return Mark(record_id, at, kind, by, note_id, slug or "", **optional)


def _citation(stored: object) -> Citation:
    fields = stored if isinstance(stored, dict) else {}
    note_id, slug = _text(fields, "id"), _text(fields, "slug")
    if not (note_id or slug):
        raise InvalidInputError("not a record of a run: each of `notes` needs an `id` or a `slug`")
    order, match = fields.get("order"), fields.get("match")
    return Citation(
        note_id,
        slug or "",
        _texts(fields, "queries"),
        _text(fields, "use"),
        order if isinstance(order, int) else None,
        match if isinstance(match, (int, float)) and 0 <= match <= 1 else None,
        _text(fields, "version"),
    )


def _text(stored: Mapping[str, Any], key: str) -> str | None:
    value = stored.get(key)
    return value if isinstance(value, str) and value else None


def _texts(stored: Mapping[str, Any], key: str) -> list[str]:
    values = stored.get(key)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []
