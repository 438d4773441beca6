"""Copies another tool's notes into the notebook.

A copy is like a file that a person wrote: it has no owner, and `prune` leaves it alone. Its id follows from
where the original lies, and its header keeps the original's digest. So a later import knows it in any
clone, under any slug and after any edit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from loom_cli import limits, times
from loom_cli.errors import ConflictError, GitError, InvalidInputError, LoomError, StorageError
from loom_cli.hints import Command, Option, hint
from loom_cli.notes.document import content_hash
from loom_cli.notes.fields import Bare, NewValue
from loom_cli.notes.layout import path_of, title_words
from loom_cli.notes.model import IMPORTED_DIGEST, TIME_KEYS, NoteFile
from loom_cli.notes.splice import render_fields
from loom_cli.notes.store import BOOKKEEPING
from loom_cli.partition import Partition
from loom_cli.results import Skipped
from loom_cli.sources.kinds import MARKDOWN, kind_at
from loom_cli.sources.mounted import Sources
from loom_cli.sources.source import NOT_MARKDOWN, Source
from loom_cli.transfer.importer import Importer
from loom_cli.transfer.mulch import mulch_files, records_in
from loom_cli.transfer.originals import Original, originals_in
from loom_cli.workspace import paths
from loom_cli.workspace.config import load_config
from loom_cli.workspace.discovery import find_root, is_within, path_from
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.gitcmd import Git, ignored_among
from loom_cli.workspace.user_folders import PERSONAL, personal_root


class Copier:
    """One import of the folder or file `given`."""

    def __init__(self, importer: Importer, partition: Partition, given: str) -> None:
        self._importer = importer
        self._partition = partition
        self._given = given
        self._path = os.path.realpath(given)
        self._root = root = partition.storage.backend.root
        self._is_personal = root == personal_root()
        self._home = os.path.realpath(os.path.expanduser("~"))
        self._sources = Sources(root, partition.config.sources) if root and not self._is_personal else None
        top = self._sources and (self._sources.top or self._sources.project_here)
        #: The folder of the project's files. A home folder that is kept in git is not a project.
        self._top = top if top and not is_within(self._home, top) else None
        self._taken: set[str] = set()

    def run(self) -> None:
        is_hidden = f"{os.sep}." in self._path.removeprefix(self._root or "")
        if self._root and is_within(self._path, self._root) and not is_hidden:
            raise InvalidInputError(f"'{self._given}' is in the notebook already. Name a path outside it.")
        result = self._importer.result
        originals = self._read()
        private = self._private_among({one.file for one in originals})
        if not private.issuperset(one.file for one in originals):
            # Whoever names a shared folder does not mean to publish the private files in it.
            reason = "git ignores it. To copy it all the same, import this file by itself."
            result.skipped += [Skipped(file, reason) for file in sorted(private)]
            originals, private = [one for one in originals if one.file not in private], set()
        for original in self._partition.reporter.track("Importing", originals):
            try:
                self._copy(original, bool(private))
            except StorageError:
                raise
            except LoomError as error:
                result.skipped.append(Skipped(_with_part(original.file, original), str(error)))
        for one in result.skipped:
            if one.path.startswith(self._path):
                one.path = os.path.normpath(self._given + one.path.removeprefix(self._path))
        if private and result.notes and self._sources:
            self._warn_of_sharing()
        if result.notes or result.unchanged:
            self._warn_of_sources()

    def _read(self) -> list[Original]:
        skipped, files = self._importer.result.skipped, mulch_files(self._path)
        if files is not None:
            return records_in(self._path, files, skipped)
        kind = kind_at(os.path.abspath(self._given))
        project = self._sources.project if self._sources else os.path.abspath(os.sep)
        source = Source(
            "from", None, self._path, self._root or "", project, None if kind == MARKDOWN else kind
        )
        originals = list(originals_in(source, skipped))
        if not originals and all(one.reason == NOT_MARKDOWN for one in skipped):
            raise InvalidInputError(
                f"'{self._given}' holds no Markdown, no records of mulch's and no loomflow workspace. "
                "Name the folder that has the notes, even if it is a hidden one."
            )
        return originals

    def _private_among(self, files: set[str]) -> set[str]:
        """Those that are outside the project, or that git ignores."""
        if self._top is None or not is_within(self._path, self._top):
            return files
        inside = {os.path.relpath(file, self._top).replace(os.sep, "/"): file for file in files}
        with suppress(GitError):
            return {inside[path] for path in ignored_among(Git(self._top), inside, unless_tracked=True)}
        return set()

    def _copy(self, original: Original, is_private: bool) -> None:
        importer, partition = self._importer, self._partition
        is_in_project = self._top is not None and is_within(original.file, self._top)
        place = path_from(self._top if self._top and is_in_project else self._home, original.file)
        origin = _with_part(place.replace(os.sep, "/"), original)
        note_id = "i" + content_hash(f"{is_in_project}\0{origin}".encode(errors="replace"), 19)
        note_id = str(original.fields.get("id", note_id)) if original.is_managed else note_id
        if original.digest in importer.digests_of_originals(partition):
            importer.result.unchanged += 1
            return
        if slug := importer.slugs_by_id(partition).get(note_id):
            raise ConflictError(
                f"It differs from what was imported as '{slug}', which was kept. Carry the change over by "
                "hand, or delete that note and import again."
            )
        own: dict[str, NewValue] = {"imported_from": None if is_private else origin}
        text = _as_note(original, note_id, own | {IMPORTED_DIGEST: original.digest})
        data = (self._without_own_paths(text) if is_private else text).encode(errors="replace")
        limits.check_size("The note", len(data), limits.NOTE_BYTES)
        path = path_of(self._free_slug(original.slug, note_id))
        if errors := NoteFile(path, data).errors:
            raise InvalidInputError(f"It cannot be carried over: {errors[0].message}")
        if importer.result.dry_run:
            partition.store.guard.check({"the file": data.decode()})
        importer.put(partition, path, data)
        self._taken.add(paths.fold(path))

    def _without_own_paths(self, text: str) -> str:
        """A path in the project comes to start with `.`, and another in the user's home with `~`."""
        projects = [self._top, self._sources.project] if self._top and self._sources else []
        homes = [self._home, os.path.expanduser("~")]
        short = dict.fromkeys(projects, ".") | dict.fromkeys(homes, "~")
        for folder in sorted(short, key=len, reverse=True):
            if folder != os.path.dirname(folder):
                text = re.sub(rf"(?<![\w.~-]){re.escape(folder)}(?![\w-]|\.\w)", short[folder], text)
        return text

    def _free_slug(self, wanted: str, note_id: str) -> str:
        store = self._partition.store
        # Claude Code names a project's folder after its whole path.
        for folder in filter(None, (self._top, self._home)):
            spelled = re.sub("[^A-Za-z0-9]", "-", folder).strip("-")
            wanted = re.sub(rf"(?<![^/])-?{spelled}[-/]", "", wanted) if "-" in spelled else wanted
        names = store.guard.hidden(wanted).split("/")
        plain = "/".join(title_words(name) if paths.unportable_reason(name) else name for name in names)
        for slug in (plain, f"{plain}-{note_id[1:7]}", f"imported/{title_words(plain)}-{note_id[1:7]}"):
            with suppress(LoomError):
                slug = store.real_slug(slug)
                if paths.fold(path_of(slug)) in self._taken:
                    continue
                # An import that runs beside this one may have just written it.
                if not (store.exists(slug) and store.load(slug).id == note_id):
                    store.check_free(slug)
                return slug
        raise ConflictError(f"No slug such as '{plain}' is free for it. Rename it, and import again.")

    def _warn_of_sharing(self) -> None:
        is_ignored = self._top and is_within(self._path, self._top)
        verb = "would be" if self._importer.result.dry_run else "are now"
        self._partition.reporter.warn(
            f"'{self._given}' is private: {'git ignores it' if is_ignored else 'it is outside the project'}. "
            f"Its notes {verb} in the shared notebook, so read them before you commit."
            + hint(" To keep such notes to yourself, import them with {}.", Option("personal"))
        )

    def _warn_of_sources(self) -> None:
        verb = "would come" if self._importer.result.dry_run else "now come"
        for source in self._sources_in_use():
            if is_within(self._path, source.real_path) or is_within(source.real_path, self._path):
                removal = hint(" Run {}.", Command(f"sources remove {source.name}"))
                self._partition.reporter.warn(
                    f"These notes {verb} twice, since '{source.name}' is still a source."
                    + (" Delete them there." if source.name == PERSONAL else removal)
                )

    def _sources_in_use(self) -> Sequence[Source]:
        """The personal notebook is shown beside the sources of whichever project the user is in."""
        if self._root is None:
            return []
        with suppress(LoomError):
            if self._is_personal:
                root = os.path.realpath(find_root("."))
                in_project = Sources(root, load_config(DiskBackend(root)).sources).by_name
                return [one for name, one in in_project.items() if name != PERSONAL]
        return list((self._sources or Sources(self._root, ())).by_name.values())


def _with_part(path: str, original: Original) -> str:
    return f"{path}#{original.part}" if original.part else path


def _as_note(original: Original, note_id: str, added: dict[str, NewValue]) -> str:
    fields: dict[str, NewValue] = {"id": note_id, "title": original.title, "kind": original.kind}
    for key, moment in (("created_at", original.created_at), ("updated_at", original.updated_at)):
        fields[key] = moment and Bare(moment)
    if original.ties:
        fields["about"] = [tie.stored for tie in original.ties[: limits.TIES]]
    header = render_fields(fields | dict(_carried_over(original)) | added)
    limits.check_length("The header", header, limits.HEADER_CHARS)
    body = original.body.replace("\r\n", "\n")
    return f"---\n{header}---\n{body}"


def _carried_over(original: Original) -> Iterator[tuple[str, NewValue]]:
    """Its other keys. One that would mean something else to loom gets the prefix `original_`."""
    for key, value in original.fields.items():
        name = key.lower()
        moment = times.normal_time(str(value).strip('"')) if name in TIME_KEYS else None
        if name in ("title", "kind") or (name == "about" and " @" in str(value)):
            continue
        if moment:
            yield name, Bare(moment)
        elif original.is_managed:
            yield key, value
        elif name in (*BOOKKEEPING, *TIME_KEYS) or (name == "about" and original.ties):
            yield f"original_{key}", value
        else:
            yield key, value
