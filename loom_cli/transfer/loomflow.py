"""Imports the notes that loomflow, an agent framework, keeps in a workspace folder.

That folder is laid out as `USER/notes/AUTHOR/[NAMESPACE/]SLUG.md`, with revisions in
`USER/notes/AUTHOR/.history/SLUG/NNNN.md`. Slugs are unique only for one author.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from loom_cli import limits
from loom_cli.errors import InvalidInputError, LoomError, StorageError
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.history import revision_for
from loom_cli.notes.labels import clean_label
from loom_cli.notes.layout import path_of, slug_of, title_words
from loom_cli.notes.model import TIME_KEYS, NoteFile
from loom_cli.notes.store import compose
from loom_cli.partition import Partition
from loom_cli.results import Reporter, Skipped
from loom_cli.transfer.importer import Importer
from loom_cli.transfer.loomflow_header import read_note, written_values
from loom_cli.workspace import paths
from loom_cli.workspace.disk import DiskBackend

_NO_USER = "_anon"
# Header keys that are dropped, because the note's new path gives them.
_NOT_KEPT = ("slug", "user_id")
# Header keys that get the prefix `loomflow_`: they mean nothing to loomflow, but loom reserves them.
_RENAMED = ("id", "revision", "body_digest", "wording_digest", "body_end")


@dataclass
class _LoomflowNote:
    """One of loomflow's notes, with the partition, id and slug that it gets in loom."""

    note: NoteFile
    partition: Partition
    id: str
    slug: str = ""
    is_imported: bool = False
    revisions: list[str] = field(default_factory=list)

    @property
    def old_slug(self) -> str:
        return paths.split(self.note.slug)[1]


class LoomflowImport:
    def __init__(self, importer: Importer, folder: str, reporter: Reporter) -> None:
        self._importer = importer
        self._workspace = DiskBackend(folder)
        self._reporter = reporter
        self._skipped = importer.result.skipped
        self._by_old_slug: dict[tuple[str, str], list[_LoomflowNote]] = {}

    def _files(self, skipped: list[Skipped]) -> list[str]:
        return [
            paths.join(folder, name)
            for folder, entries in self._workspace.walk(
                "", lambda below: not paths.is_private(paths.split(below)[1]), skipped
            )
            for name, kind in sorted(entries.items())
            if kind != "folder"
        ]

    def is_workspace(self) -> bool:
        """The layout alone does not tell, since anyone may keep Markdown in `work/notes/2026/`."""
        for path in self._files([]):
            bucket, *rest = path.split("/")
            if rest[:1] == ["notes"] and len(rest) > 2:
                with suppress(LoomError):
                    if (
                        bucket == _NO_USER
                        or self._workspace.kind(f"{bucket}/WORKSPACE.md")
                        or self._load(path)
                    ):
                        return True
        return False

    def run(self) -> None:
        files = self._files(self._skipped)
        history: dict[str, list[str]] = {}
        originals: list[_LoomflowNote] = []
        for path in self._reporter.track("Reading loomflow", files):
            if paths.in_history(path):
                history.setdefault(paths.split(path)[0], []).append(path)
            else:
                with self._reporting(path):
                    originals += self._read(path)
        for original in originals:
            author_folder = "/".join(original.note.path.split("/")[:3])
            original.revisions = history.pop(f"{author_folder}/{paths.HISTORY}/{original.old_slug}", [])
            self._by_old_slug.setdefault((original.partition.folder, original.old_slug), []).append(original)
        self._skipped += [
            Skipped(path, "its note was not imported") for left in history.values() for path in left
        ]
        self._choose_slugs(originals)
        for original in self._reporter.track("Importing", originals):
            with self._reporting(original.note.path, fatal=StorageError):
                self._put(original)

    @contextmanager
    def _reporting(self, path: str, fatal: type[LoomError] | tuple[()] = ()) -> Iterator[None]:
        """Record an error as a skipped item and go on. An error of the class `fatal` ends the import."""
        try:
            yield
        except fatal:
            raise
        except LoomError as error:
            self._skipped.append(Skipped(path, str(error)))

    def _load(self, path: str) -> NoteFile:
        note = read_note(path, self._workspace.read(path, limits.NOTE_BYTES))
        if note.errors:
            raise InvalidInputError(note.errors[0].reason)
        if not (note.fence == "---" and note.author and note.times["created_at"]):
            raise InvalidInputError("it lacks the `author` and `created_at` of a loomflow note")
        return note

    def _read(self, path: str) -> list[_LoomflowNote]:
        bucket, *rest = path.split("/")
        user = None if bucket == _NO_USER else bucket
        if rest[:1] == ["notes"] and path.endswith(".md"):
            note = self._load(path)
            # Prefer the header's user: loomflow drops characters from folder names, so users may share one.
            partition = self._importer.partition_of(note.header.text("user_id") or user)
            # The same note gets the same id each time, and in every clone.
            origin = f"{bucket}\0{note.author}\0{paths.split(path)[1]}\0{note.times['created_at']}"
            note_id = "l" + hashlib.sha256(origin.encode(errors="replace")).hexdigest()[:19]
            return [_LoomflowNote(note, partition, note_id)]
        if bucket == "seeds":
            self._importer.put(self._importer.partition_of(None), path, self._workspace.read(path))
        elif rest[:1] == ["seeds"]:
            self._importer.put(self._importer.partition_of(user), "/".join(rest), self._workspace.read(path))
        elif rest != ["WORKSPACE.md"] and not path.endswith(".embedding.json"):  # loomflow's own caches.
            raise InvalidInputError("it is not a note, a revision or a seed")
        return []

    def _choose_slugs(self, originals: list[_LoomflowNote]) -> None:
        for partition in {original.partition for original in originals}:
            imported = self._importer.slugs_by_id(partition)
            taken = {paths.fold(slug_of(name)) for name in partition.backend.entries("")}
            for original in originals:
                if original.partition is partition:
                    original.is_imported = original.id in imported
                    plain = (
                        title_words(original.old_slug)
                        if paths.unportable_reason(original.old_slug)
                        else original.old_slug
                    )
                    free = f"{plain}-{original.id[1:7]}" if paths.fold(plain) in taken else plain
                    original.slug = imported.get(original.id, free)
                    taken.add(paths.fold(original.slug))

    def _put(self, original: _LoomflowNote) -> None:
        if original.is_imported:
            self._importer.result.unchanged += 1 + len(original.revisions)
            return
        slug = original.partition.store.layout.chosen_slug(original.slug)
        highest = 0
        # Revisions go first, because a repeated import skips a note that is already there.
        for path in original.revisions:
            with self._reporting(path, fatal=StorageError):
                name = paths.split(path)[1].removesuffix(".md")
                if not name.isdecimal():
                    raise InvalidInputError("it is not named as a revision is")
                data = self._convert(original, self._load(path), int(name))
                self._importer.put(original.partition, revision_for(slug, int(name), data).path, data)
                highest = max(highest, int(name))
        self._importer.put(
            original.partition, path_of(slug), self._convert(original, original.note, highest + 1)
        )

    def _convert(self, original: _LoomflowNote, note: NoteFile, revision: int) -> bytes:
        fields: dict[str, NewValue] = {
            f"loomflow_{key}" if key.lower() in _RENAMED else key: value
            for key, value in written_values(note).items()
            if key not in _NOT_KEPT
        }
        fields |= {"id": original.id, "title": clean_label(note.title, "title", strip=False)}
        fields |= {
            "kind": note.kind,
            "revision": Bare(revision),
            "updated_at": Bare(note.times["created_at"]),
        }
        for key in TIME_KEYS:
            if moment := note.times[key]:
                fields[key] = Bare(moment)
        for key in ("cited_count", "success_count"):
            count = note.number(key)
            if count is not None:
                fields[key] = Bare(count)
        answered = note.flag("answered")
        if answered is not None or note.is_question:
            fields["answered"] = Bare("true" if answered else "false")
        for key in ("parent_slug", "answered_by"):
            if old := note.header.text(key):
                fields[key] = self._new_slug(original, old)
        # loomflow puts a blank line before the body, and ends it with one newline.
        converted = compose(original.slug, fields, note.body.removeprefix("\n").removesuffix("\n"))
        if converted.errors:
            raise InvalidInputError(f"its header cannot be carried over ({converted.errors[0].message})")
        return converted.data

    def _new_slug(self, original: _LoomflowNote, old: str) -> str:
        """The new slug of the note that `original` refers to as `old`.

        Several authors may have used that slug. Prefer the note that refers back, and then a question.
        """

        def preference(other: _LoomflowNote) -> tuple[bool, bool]:
            named = (other.note.header.text("parent_slug"), other.note.header.text("answered_by"))
            return original.old_slug in named, other.note.is_question

        others = [
            other
            for other in self._by_old_slug.get((original.partition.folder, old), [])
            if other is not original
        ]
        return max(others, key=preference).slug if others else old
