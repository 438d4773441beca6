"""Puts imported files in place. It never overwrites, so an import is safe to repeat."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import field

from loom_cli import limits
from loom_cli.errors import ConflictError
from loom_cli.hints import Option, hint
from loom_cli.learning.records import FOLDERS, PRIVATE_FOLDERS, parse_records
from loom_cli.memory.entry import parse_entry
from loom_cli.notes.history import parse_revision
from loom_cli.notes.model import IMPORTED_DIGEST, NoteFile
from loom_cli.notes.moves import parse_move
from loom_cli.partition import Partition, user_folder
from loom_cli.results import Reporter, Result, Skipped
from loom_cli.workspace import config, dot_loom, paths
from loom_cli.workspace.dot_loom import MOVES
from loom_cli.workspace.text import TextFile
from loom_cli.workspace.twins import Twins


class ImportResult(Result):
    """How many new files of each type were imported, how many were already there, and which were skipped."""

    dry_run: bool
    notes: int = 0
    revisions: int = 0
    memories: int = 0
    outcomes: int = 0
    files: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)


class Importer:
    def __init__(self, partition: Partition, dry_run: bool) -> None:
        self.result = ImportResult(dry_run)
        self._home = partition
        self._partitions = {"": partition}
        self._present: dict[str, dict[str, str]] = {}
        self._digests: dict[str, set[str | None]] = {}
        self._twins: dict[str, Twins] = {}
        self._planned: dict[tuple[str, str], int] = {}

    def partition_of(self, user: str | None) -> Partition:
        """The partition for a user's files. Only an import into the root partition may reach other users."""
        folder = user_folder(user)
        if folder not in self._partitions:
            if self._home.folder:
                raise paths.refuse(folder, "it is another user's", hint("Import without {}.", Option("user")))
            self._partitions[folder] = self._home.storage.partition(folder)
        return self._partitions[folder]

    def slugs_by_id(self, partition: Partition) -> dict[str, str]:
        """The notes that a partition had before the import."""
        if partition.folder not in self._present:
            slugs, digests = {}, set()
            for note in partition.store.load_all([], Reporter(), "Reading notes"):
                digests.add(note.header.text(IMPORTED_DIGEST))
                if note.id:
                    slugs[note.id] = note.slug
            self._present[partition.folder], self._digests[partition.folder] = slugs, digests
        return self._present[partition.folder]

    def digests_of_originals(self, partition: Partition) -> set[str | None]:
        """What those notes are copies of."""
        self.slugs_by_id(partition)
        return self._digests[partition.folder]

    def put(self, partition: Partition, path: str, data: bytes) -> None:
        """Add a file, given by its path in a partition. Raises if it cannot be imported."""
        path = paths.check_path(path)
        if path in (dot_loom.CONFIG, config.ATTRIBUTES_PATH) and not partition.folder:
            self._put_settings(path, data)
            return
        category = _category_of(partition, path, data)
        backend = partition.backend
        if category == "notes" and backend.kind(path) is None:
            # The first call reads every note, so make it before taking the lock.
            self.slugs_by_id(partition)
        with nullcontext() if self.result.dry_run else partition.store.writing():
            backend.check_writable(path)
            present = backend.read_optional(path)
            known = self._planned.get((partition.folder, path)) if present is None else _fingerprint(present)
            if known == _fingerprint(data):
                self.result.unchanged += 1
                return
            if known is not None:
                raise ConflictError(
                    "a different file is already there, and was kept. Move it, and import again."
                )
            if category == "notes":
                note_id = NoteFile(path, data).id
                if slug := self.slugs_by_id(partition).get(note_id or ""):
                    raise ConflictError(f"this note is already here, as '{slug}'.")
            self._twins.setdefault(partition.folder, Twins(backend)).claim(path)
            if self.result.dry_run:
                self._planned[partition.folder, path] = _fingerprint(data)
            else:
                partition.store.add_file(path, data)
        setattr(self.result, category, getattr(self.result, category) + 1)

    def _put_settings(self, path: str, data: bytes) -> None:
        backend = self._home.backend
        is_config = path == dot_loom.CONFIG
        if is_config:
            config.parse_config(data)
        with nullcontext() if self.result.dry_run else backend.lock():
            present = backend.read_optional(path)
            lines, had = TextFile(data).lines(), TextFile(present or b"").lines()
            if present == data or (present and set(filter(None, lines)) <= set(had)):
                self.result.unchanged += 1
                return
            if is_config and present not in (None, config.DEFAULT_CONFIG):
                raise ConflictError(
                    "this notebook has settings of its own, which were kept. Merge them by hand."
                )
            self.result.files += 1
            if self.result.dry_run:
                return
            if is_config or set(had) <= set(lines):
                backend.write({path: data})
            else:
                config.add_attributes(backend, lines)


def _fingerprint(data: bytes) -> int:
    return hash(data.replace(b"\r\n", b"\n"))


def _category_of(partition: Partition, path: str, data: bytes) -> str:
    """The field of ImportResult that counts this file. Raises if it is invalid or not allowed at its path."""
    limits.check_size("The file", len(data), limits.FILE_BYTES)
    folder, name = paths.split(path)
    top = paths.split(folder)[0]
    if top in (*FOLDERS, *PRIVATE_FOLDERS) and name.endswith((".json", ".jsonl")):
        paths.check_reachable(path.removeprefix(top + "/"))
        parse_records(path, data)
        return "outcomes"
    if folder in (MOVES, dot_loom.private_twin(MOVES)) and name.endswith(".json"):
        parse_move(data)
        return "files"
    if folder == dot_loom.REDACTIONS and name.endswith(".json"):
        return "files"
    if paths.is_memory_entry(path):
        paths.check_reachable(path.partition("/")[2].replace(".json", ""))
        parse_entry(path, data)
        return "memories"
    paths.check_reachable(path)
    if partition.store.layout.is_note(path):
        return "notes"
    return "revisions" if paths.in_history(folder) and parse_revision(path) else "files"
