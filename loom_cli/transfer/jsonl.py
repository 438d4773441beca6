"""A whole notebook as JSON Lines: a header, a line for each file, and an end mark."""

from __future__ import annotations

import base64
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from loom_cli import limits
from loom_cli.errors import InvalidInputError, LoomError, NewerFormatError, NotFoundError, StorageError
from loom_cli.hints import Command, hint
from loom_cli.notes.layout import history_folder, slug_of
from loom_cli.partition import Partition, with_prefixes
from loom_cli.results import Result, Skipped
from loom_cli.transfer.earlier_exports import MAGIC, is_export
from loom_cli.transfer.importer import Importer
from loom_cli.workspace import config, dot_loom, paths
from loom_cli.workspace.durable import is_staged
from loom_cli.workspace.generated import PRETTIER_FILES
from loom_cli.workspace.jsonfile import dump_object, parse_object

# A file at the limit, in base64, with room for its path.
_LINE_BYTES = limits.FILE_BYTES * 3 // 2


class ExportResult(Result):
    files: int
    skipped: list[Skipped]


def export_partitions(
    partitions: list[Partition], output: BinaryIO, replaced: str | None = None
) -> ExportResult:
    """Write every file except `.git`, `.loom/local` and earlier exports.

    No lock is held, so each file is consistent, but the files may be from different moments.
    `replaced` is the path that the output will be renamed to.
    """
    result = ExportResult(0, [])
    # The output may itself be in the notebook, as with a shell's redirection, and must not be exported.
    output_id = _identity(replaced or output)
    output.write(dump_object({"type": MAGIC, "format": config.FORMAT}))
    for partition, prefix in with_prefixes(partitions):
        skipped: list[Skipped] = []
        for path, data in _files(partition, output_id, skipped):
            file_type = "note" if partition.store.layout.is_note(path) else "file"
            if file_type == "file" and not paths.in_history(path) and is_export(data):
                skipped.append(Skipped(path, "it is an export itself. Keep exports outside the notebook."))
                continue
            output.write(dump_object({"type": file_type, "path": paths.join(prefix, path), **_content(data)}))
            result.files += 1
            if file_type == "note" and any(map(paths.unportable_reason, path.split("/"))):
                partition.reporter.warn(
                    f"An import will refuse the name '{path}'." + hint(" Rename it with {}.", Command("mv"))
                )
        result.skipped += [Skipped(paths.join(prefix, one.path), one.reason) for one in skipped]
    output.write(dump_object({"type": "end", "files": result.files}))
    return result


def _identity(file: str | BinaryIO) -> tuple[int, int] | None:
    try:
        status = os.lstat(file) if isinstance(file, str) else os.fstat(file.fileno())
    except (OSError, AttributeError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


def _files(
    partition: Partition, output_id: tuple[int, int] | None, skipped: list[Skipped]
) -> Iterator[tuple[str, bytes]]:
    """The path and content of each file to export.

    A file that disappears meanwhile may have been moved or packed. Then the partition is listed again,
    and the new files are exported too.
    """
    root, seen = partition.backend.root, set[str]()
    waiting = _paths(partition, skipped)
    while waiting:
        seen.update(waiting)
        any_disappeared = False
        for path in partition.reporter.track("Exporting", waiting):
            try:
                if not (output_id and root and _identity(os.path.join(root, path)) == output_id):
                    yield path, partition.backend.read(path)
            except NotFoundError:
                any_disappeared = True
            except LoomError as error:
                skipped.append(Skipped(path, str(error)))
        waiting = [path for path in _paths(partition, []) if path not in seen] if any_disappeared else []


def _paths(partition: Partition, skipped: list[Skipped]) -> list[str]:
    """Folders come after the files beside them, so a note comes before its revisions."""

    def is_exported(path: str) -> bool:
        name = paths.split(path)[1]
        return path == dot_loom.FOLDER or not (
            path == dot_loom.LOCAL or paths.is_private(name) or is_staged(name)
        )

    files = (
        paths.join(folder, name)
        for folder, entries in partition.backend.walk("", is_exported, skipped)
        for name, kind in sorted(entries.items())
        if kind != "folder" and paths.join(folder, name) not in PRETTIER_FILES
    )
    private = (
        f"{folder}/{name}"
        for folder, entries in partition.backend.walk(dot_loom.PRIVATE, lambda _: True, skipped)
        for name, kind in sorted(entries.items())
        if kind == "file"
    )
    return [*filter(is_exported, files), *private]


def _content(data: bytes) -> dict[str, str]:
    try:
        if b"\0" not in data and len(data) <= limits.NOTE_BYTES:
            return {"text": data.decode()}
    except UnicodeDecodeError:
        pass
    return {"base64": base64.b64encode(data).decode()}


def import_lines(importer: Importer, partition: Partition, source: BinaryIO, name: str) -> None:
    with ExitStack() as stack:
        if not source.seekable():
            # Copy a pipe to a file first, so that the lines can be counted for the progress bar.
            copy: Any = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            source = copy
        starts = list(_line_starts(source))
        _check_header(_read_line(source, starts[0]) if starts else b"", name)
        refused: set[str] = set()
        is_complete = False
        for number in partition.reporter.track("Importing", range(1, len(starts))):
            path = f"{name}:{number + 1}"
            try:
                line = _read_line(source, starts[number])
                item = parse_object(line) if line.strip() else {"type": ""}
                is_complete |= item.get("type") == "end"
                if item.get("type") not in ("", "end", MAGIC):
                    path = item["path"] if isinstance(item.get("path"), str) else path
                    _import_file(importer, item, refused)
            except StorageError:
                raise
            except LoomError as error:
                refused.add(history_folder(slug_of(path)))
                importer.result.skipped.append(Skipped(path, str(error).removeprefix("line 1: ")))
    if not is_complete:
        importer.result.skipped.append(
            Skipped(name, "it has no end mark, so it was cut short. Export it again.")
        )


def _line_starts(source: BinaryIO) -> Iterator[int]:
    position, at_start = source.tell(), True
    while piece := source.readline(limits.MIB):
        if at_start:
            yield position
        position, at_start = position + len(piece), piece.endswith(b"\n")


def _read_line(source: BinaryIO, start: int) -> bytes:
    source.seek(start)
    line = source.readline(_LINE_BYTES + 1)
    limits.check_size("The line", len(line), _LINE_BYTES)
    return line


def _check_header(line: bytes, name: str) -> None:
    try:
        header = parse_object(line)
    except InvalidInputError:
        header = {}
    if header.get("type") != MAGIC:
        raise InvalidInputError(
            f"{name} is not a loom export."
            + hint(
                " Give a file from {}, Markdown, mulch's records, or a loomflow folder.", Command("export")
            )
        )
    if header.get("format") != config.FORMAT:
        raise NewerFormatError(
            f"{name} has format {header.get('format')}, which this loom does not know. Upgrade loom."
        )


def _import_file(importer: Importer, item: dict[str, Any], refused: set[str]) -> None:
    try:
        path = item["path"] + ""  # Raises TypeError unless it is a string.
        data = item["text"].encode() if "text" in item else base64.b64decode(item["base64"], validate=True)
    except (KeyError, AttributeError, TypeError, ValueError):
        raise InvalidInputError("the line needs a `path`, and the file as `text` or `base64`") from None
    if paths.split(path)[0] in refused:
        raise InvalidInputError("its note was not imported")
    folder, inside = paths.split_partition(paths.check_path(path))
    user = paths.decode_name(paths.split(folder)[1]) if folder else None
    importer.put(importer.partition_of(user), inside, data)
