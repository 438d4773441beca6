"""Opens what an import reads and what an export writes."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from loom_cli import limits
from loom_cli.errors import NotFoundError
from loom_cli.notes import feed
from loom_cli.partition import Partition
from loom_cli.sources.source import SUFFIXES
from loom_cli.transfer.copies import Copier
from loom_cli.transfer.earlier_exports import is_export
from loom_cli.transfer.importer import Importer, ImportResult
from loom_cli.transfer.jsonl import ExportResult, export_partitions, import_lines
from loom_cli.transfer.loomflow import LoomflowImport
from loom_cli.transfer.mulch import mulch_files
from loom_cli.workspace import durable, paths
from loom_cli.workspace.disk import PathOrStream, failing_as


@feed.batch()
def import_from(partition: Partition, source: PathOrStream, dry_run: bool) -> ImportResult:
    importer = Importer(partition, dry_run)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the input"
    if not isinstance(source, str | os.PathLike):
        with failing_as("read", name):
            import_lines(importer, partition, source, name)
    elif os.path.isdir(name):
        loomflow = LoomflowImport(importer, name, partition.reporter)
        (loomflow if loomflow.is_workspace() else Copier(importer, partition, name)).run()
    elif _holds_other_tools_notes(name):
        Copier(importer, partition, name).run()
    elif os.path.exists(name):
        with failing_as("read", name), open(name, "rb") as file:
            import_lines(importer, partition, file, name)
    else:
        raise NotFoundError(f"There is no file or folder '{name}'. Check the path.")
    return importer.result


def _holds_other_tools_notes(path: str) -> bool:
    """An export may have any name. A pipe is not looked into, since it can be read only once."""
    real = os.path.realpath(path) if os.path.isfile(path) else None
    if real is None or not (real.endswith(SUFFIXES) or mulch_files(real)):
        return False
    with failing_as("read", path), open(path, "rb") as file:
        return not is_export(file.readline(limits.MIB))


def export_to(partition: Partition, target: PathOrStream) -> ExportResult:
    """Export to a path or a stream. A regular file is replaced atomically, so a failure keeps the old one."""
    partitions = [partition] if partition.folder else partition.storage.all_partitions()
    if not isinstance(target, str | os.PathLike):
        return export_partitions(partitions, target)
    place = os.path.realpath(target)
    _check_export_path(partition, place)
    with failing_as("write", os.fspath(target)), ExitStack() as stack:
        if os.path.exists(target) and not os.path.isfile(target):
            return export_partitions(partitions, stack.enter_context(open(target, "wb")))
        temporary = durable.stage(
            os.path.dirname(place), b"", os.stat(place) if os.path.exists(place) else None
        )
        stack.callback(durable.discard, temporary)
        with open(temporary, "wb") as file:
            result = export_partitions(partitions, file, place)
            file.flush()
            durable.sync(file.fileno())
        durable.replace(temporary, place)
        durable.sync_folder(os.path.dirname(place))
    return result


def _check_export_path(partition: Partition, place: str) -> None:
    """Refuse a path in the notebook that is reserved, or where the export would count as a note."""
    root = partition.storage.backend.root
    if root and Path(place).is_relative_to(root):
        inside = Path(place).relative_to(root).as_posix()
        paths.check_reachable(inside, to_change=True)
        if partition.store.layout.is_note(inside):
            raise paths.refuse(inside, "it would be a note", "Export to a file that ends in .jsonl.")
