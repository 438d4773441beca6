"""Reads mulch's records: `.mulch/expertise/DOMAIN.jsonl` holds one JSON object on each line."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Any

from loom_cli import limits, times
from loom_cli.code.ties import pattern_ties
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.notes.document import content_hash
from loom_cli.notes.fields import Value
from loom_cli.notes.given_header import as_new_values
from loom_cli.notes.layout import title_words
from loom_cli.notes.model import shorten
from loom_cli.results import Skipped
from loom_cli.secrets.rules import masked
from loom_cli.sources.kinds import MULCH_FOLDER
from loom_cli.transfer.originals import Original
from loom_cli.workspace.disk import DiskBackend, failing_as
from loom_cli.workspace.jsonfile import parse_object
from loom_cli.workspace.text import TextFile

_SUFFIX = ".jsonl"
_OPENING_BYTES = 64 * 1024
_TITLE_CHARS = 80
_TITLE_KEYS = ("title", "name")
_TEXT_KEYS = ("content", "description", "rationale", "resolution")
_FILE_KEYS = ("files", "dir_anchors")
# A project can declare types of its own. Their text is under any keys but these.
_COMMON_KEYS = ("id", "type", "classification", "recorded_at", "status", "archived_at", *_TITLE_KEYS)


def mulch_files(path: str) -> list[str] | None:
    """The files of records at a real path, or None if it is not mulch's."""
    if os.path.isfile(path):
        return [path] if _holds_records(path) else None
    is_mulchs = MULCH_FOLDER in path.split(os.sep)[-2:]
    if not (is_mulchs or os.path.basename(path) == "expertise"):
        return None
    folder = os.path.join(path, "expertise") if os.path.basename(path) == MULCH_FOLDER else path
    files = _files_in(folder)
    return files if is_mulchs or any(map(_holds_records, files)) else None


def _files_in(folder: str) -> list[str]:
    with failing_as("read", folder):
        names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(_SUFFIX)]


def _holds_records(path: str) -> bool:
    if not path.endswith(_SUFFIX) or not os.path.isfile(path):
        return False
    if MULCH_FOLDER in path.split(os.sep):
        return True
    with suppress(OSError), open(path, "rb") as file:
        return re.search(rb'(?<!\\)"recorded_at"\s*+:', file.read(_OPENING_BYTES)) is not None
    return False


def records_in(path: str, files: list[str], skipped: list[Skipped]) -> list[Original]:
    """`files` are those that `mulch_files` found at `path`."""
    records: dict[tuple[str, str], Original] = {}
    successors: dict[str, str] = {}
    for file in files:
        folder, name = os.path.split(file)
        try:
            lines = TextFile(DiskBackend(folder).read(name, limits.FILE_BYTES)).text.split("\n")
        except LoomError as error:
            skipped.append(Skipped(file, str(error)))
            continue
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                record = parse_object(line.encode(errors="replace"))
                original = _original(file, record)
            except LoomError as error:
                skipped.append(Skipped(f"{file}:{number}", str(error).removeprefix("line 1: ")))
                continue
            # git's union merge leaves both sides' versions of a record.
            earlier = records.get((file, original.part))
            if earlier and earlier.digest != original.digest:
                original = original._replace(part=f"{original.part}-{original.digest[:6]}")
            records[file, original.part] = original
            successors |= dict.fromkeys(_texts(record.get("supersedes")), original.part)
    for file in _files_in(os.path.join(path, "archive")):
        skipped.append(Skipped(file, "mulch has archived these records. To copy them, import this file."))
    return [
        one._replace(fields={**one.fields, "status": f"superseded by {successors[one.part]}"})
        if one.part in successors
        else one
        for one in records.values()
    ]


def _original(file: str, record: dict[str, Any]) -> Original:
    texts = {key: value.strip() for key, value in record.items() if isinstance(value, str) and value.strip()}
    keys = [key for key in _TEXT_KEYS if key in texts] or [key for key in texts if key not in _COMMON_KEYS]
    if "type" not in texts or not keys:
        raise InvalidInputError("It is not a record of mulch's: it needs a `type` and some text.")
    labelled = (f"{key.replace('_', ' ').capitalize()}: {texts[key]}" for key in keys[1:])
    body = "\n\n".join([texts[keys[0]], *labelled]) + "\n"
    # Cut short, a secret would no longer be recognised as one.
    first_sentence = re.split(r"(?<=[^\s.]{2})\.\s|\n", masked(body[:2000]), maxsplit=1)[0]
    title = texts.get("title") or texts.get("name") or shorten(first_sentence, _TITLE_CHARS)
    ties = pattern_ties(path for key in _FILE_KEYS for path in _texts(record.get(key)))
    domain = os.path.basename(file).removesuffix(_SUFFIX)
    used = {"type", "recorded_at", *_TITLE_KEYS, *_FILE_KEYS, *keys}
    others = {key: _as_value(value, 0) for key, value in record.items() if key not in used}
    recorded = times.normal_time(texts.get("recorded_at"))
    # Not the whole record: mulch itself adds outcomes to it, and lowers its classification.
    digest = content_hash(json.dumps([title, body, ties, record.get("tags")]).encode())
    return Original(
        file,
        texts.get("id", digest)[:100],
        f"mulch/{domain}/{title_words(masked(title))}",
        title,
        texts["type"],
        body,
        {"namespace": domain, **as_new_values(others, "")},
        ties,
        recorded,
        recorded,
        digest,
    )


def _texts(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _as_value(value: object, depth: int) -> Value:
    if depth >= limits.HEADER_DEPTH:
        raise InvalidInputError("The record is nested too deeply.")
    if isinstance(value, list):
        return [_as_value(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: _as_value(item, depth + 1) for key, item in value.items()}
    return value if value is None or isinstance(value, str) else json.dumps(value)
