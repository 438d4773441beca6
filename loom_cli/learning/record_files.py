"""Finds and reads the files of records, and gathers those of past months in packs."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from loom_cli import times
from loom_cli.errors import LoomError, NotFoundError
from loom_cli.learning.records import FOLDERS, PRIVATE_FOLDERS, AnyRecord, as_file, parse_records
from loom_cli.notes.document import content_hash
from loom_cli.results import Reporter, Skipped
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend, Kind
from loom_cli.workspace.jsonfile import dump_object, parse_object
from loom_cli.workspace.locks import turns

# Fewer are not worth packing, and git could take a small pack for a renamed record.
_FEWEST_TO_PACK = 100
_REMOVED_AT_ONCE = 200
_PACK_BYTES = 8 * 1024 * 1024


def pack_fault(path: str, data: bytes) -> str | None:
    """What is wrong with a pack as a whole, if anything: it may have lost some of its lines."""
    named = re.fullmatch(r"pack-([0-9a-f]{16})\.jsonl", paths.split(path)[1])
    actual = content_hash(data)
    if named and named[1] != actual:
        return (
            "this pack was altered after it was saved, so records may be missing. Restore it from git; "
            f"if the change is meant, rename it to pack-{actual}.jsonl."
        )
    return "this pack is empty. Restore it from git, or delete it." if not data.strip() else None


def record_names(folder: str, entries: Mapping[str, Kind]) -> list[str]:
    """The records and packs in a folder. A link could hide records, so it is listed, and reported later."""
    if folder == dot_loom.FOLDER:
        return [name for name, kind in entries.items() if kind == "link" and f"{folder}/{name}" in FOLDERS]
    return [
        name
        for name, kind in entries.items()
        if kind == "link" or (name.endswith((".json", ".jsonl")) and kind != "folder" and name[0] != ".")
    ]


def read_records(
    backend: Backend, skipped: list[Skipped], reporter: Reporter, known: Container[str] = ()
) -> dict[str, list[AnyRecord]]:
    """Every record by the path of its file, straight from the files. `known` files are passed over."""
    found = {
        folder: [name for name in sorted(record_names(folder, entries)) if f"{folder}/{name}" not in known]
        for top in (*FOLDERS, *PRIVATE_FOLDERS)
        for folder, entries in backend.walk(top, lambda _: True, skipped)
    }
    records = {}
    for folder in reporter.track("Reading outcomes", sorted(found)):
        for name, data in backend.read_each(folder, found[folder]):
            path = f"{folder}/{name}"
            try:
                if isinstance(data, LoomError):
                    raise data
                records[path] = parse_records(path, data)
                fault = pack_fault(path, data) if name.endswith(".jsonl") else None
                if fault:
                    skipped.append(Skipped(path, fault))
            except NotFoundError:
                continue
            except LoomError as error:
                skipped.append(Skipped(path, str(error)))
    return records


def rewritten(path: str, records: list[AnyRecord]) -> dict[str, bytes]:
    """The file, if any, that holds these records in place of the one at `path`."""
    data = b"".join(as_file(record)[record.path] for record in records)
    if path.endswith(".jsonl"):
        path = f"{paths.split(path)[0]}/pack-{content_hash(data)}.jsonl"
    return {path: data} if records else {}


def pack_old_months(backend: Backend, files: Iterable[str], may_replace: Callable[[list[str]], bool]) -> int:
    """Gather the loose records of each past month in packs, and return how many there were.

    A pack is named by its content and published before its records are removed, so a crash or
    a merge can at worst repeat a record, which still counts once by its id. `may_replace`
    is asked about the packs of each month before they are written. This takes the write lock in turns.
    """
    this_month = times.format_time(times.now())[:7]
    months: dict[str, list[str]] = {}
    for path in sorted(files):
        month, name = paths.split(path)
        if name.endswith(".json") and paths.split(month)[0] in FOLDERS and paths.split(month)[1] < this_month:
            months.setdefault(month, []).append(name)
    return sum(
        len(loose)
        for month, loose in months.items()
        if len(loose) >= _FEWEST_TO_PACK and _pack(backend, month, loose, may_replace)
    )


def _pack(backend: Backend, month: str, loose: list[str], may_replace: Callable[[list[str]], bool]) -> bool:
    stored = [data for _, data in backend.read_each(month, loose) if isinstance(data, bytes)]
    if len(stored) < len(loose):  # Another prune is ahead of this one.
        return False
    lines = (dump_object(parse_object(data)) for data in stored)
    packs = {f"{month}/pack-{content_hash(pack)}.jsonl": pack for pack in _packs(lines)}
    if not may_replace(list(packs)):
        return False
    with backend.lock():
        # A record that was redacted meanwhile has another name, and must not come back.
        if not backend.entries(month).keys() >= set(loose):
            return False
        backend.write(packs)
    for turn in turns(range(0, len(loose), _REMOVED_AT_ONCE)):
        with backend.lock():
            for start in turn:
                backend.remove(f"{month}/{name}" for name in loose[start : start + _REMOVED_AT_ONCE])
    return True


def _packs(lines: Iterable[bytes]) -> Iterator[bytes]:
    pack = bytearray()
    for line in lines:
        if pack and len(pack) + len(line) > _PACK_BYTES:
            yield bytes(pack)
            pack.clear()
        pack += line
    yield bytes(pack)
