"""One source: which of its files are notes, and how they are read. Nothing here writes."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from loom_cli import limits
from loom_cli.errors import GitError, InvalidInputError, LoomError, NotFoundError
from loom_cli.hints import Command, hint
from loom_cli.notes import layout
from loom_cli.results import Skipped
from loom_cli.sources.kinds import CODEX_MEMORY, DECISIONS, INSTRUCTIONS, MARKDOWN, Kind, kind_at
from loom_cli.sources.source_note import SourceNote
from loom_cli.workspace import backend, paths
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import is_binary
from loom_cli.workspace.work_tree import index_file

_CURSOR_SUFFIX = ".mdc"
SUFFIXES = (*layout.SUFFIXES, _CURSOR_SUFFIX)
UNTRACKED = "git does not track it, and a shared source shows only tracked files. Add it with `git add`."
#: The reasons for leaving a file out that need no mending.
ON_PURPOSE = _NO_KNOWLEDGE, _IGNORED, NOT_MARKDOWN = (
    "It is an index, a template or a status page.",
    "git ignores it.",
    "It is not Markdown.",
)
OTHER_DOCUMENTS = (".rst", ".adoc", ".org", ".txt", ".pdf", ".docx", ".html")
# A source that is one file of at least this size is about many things, whatever its kind.
_LONG_FILE_BYTES = 8000


class Source:
    """It serves one operation, and remembers what git said for that long.

    A shared source lies at `place` in the work tree `top`, and shows only what git tracks there. A private
    one has no `top`, and its `place` is a real path. `notebook` is the folder of the notebook that it is
    beside, and `project` that of its project.
    """

    def __init__(
        self, name: str, top: str | None, place: str, notebook: str, project: str, kind: Kind | None = None
    ) -> None:
        self.name = name
        self.place = place
        self.is_private = top is None
        self.real_path = os.path.normpath(os.path.join(top or "", place))
        self.kind = kind or kind_at(place)
        self.layout = layout.Layout(())
        self._top = top
        self._notebook = notebook
        self._project = project
        is_file = os.path.isfile(self.real_path)
        folder = os.path.dirname(place) if is_file else place
        #: Its only file, if it is not a folder.
        self.file_name = os.path.basename(place) if is_file else None
        # Starting at the top makes the backend refuse a link anywhere on the way.
        self.files = DiskBackend(top, folder) if top else DiskBackend(folder)
        self._from_notebook = os.path.relpath(self.files.root, notebook) if top else self.files.root
        self._folder = folder

    def shown_path(self, path: str) -> str:
        """A file's path for a message. Like `place`, it starts at the top of the work tree or is absolute."""
        return os.path.normpath(os.path.join(self._folder, path)).replace(os.sep, "/")

    def missing(self) -> Skipped | None:
        if os.path.exists(self.real_path):
            return None
        advice = hint(" Bring it back, or run {}.", Command(f"sources remove {self.name}"))
        return Skipped(self.place, f"The source '{self.name}' is missing." + advice)

    def enters(self, folder: str) -> bool:
        is_notebook = os.path.normpath(os.path.join(self.files.root, folder)) == self._notebook
        return not (self.file_name or is_notebook) and self.layout.holds_notes(folder)

    def state(self, folder: str) -> int:
        """A number that changes when other files of a folder could become notes."""
        index = None
        with suppress(OSError):
            status = os.stat(index_file(self._top)) if self._top else None
            index = status and (status.st_mtime_ns, status.st_size, status.st_ino)
        return zlib.crc32(ascii((self.real_path, self.kind, index, self.layout.state(folder))).encode())

    def choose(self, folder: str, entries: Mapping[str, backend.Kind]) -> tuple[list[str], dict[str, str]]:
        """The names of a folder's notes, and why each other Markdown file is left out."""
        if self.file_name:
            names = [self.file_name] if self.file_name in entries else []
        else:
            files = [name for name, kind in entries.items() if kind != "folder"]
            names = self.layout.note_names(folder, files) + [
                one for one in files if one.endswith(_CURSOR_SUFFIX)
            ]
        left_out = {name: reason for name in names if (reason := self._why_not(folder, name))}
        return [name for name in names if name not in left_out], left_out

    def _why_not(self, folder: str, name: str) -> str | None:
        if not self.file_name and name.lower() in self.kind.passed_over:
            return _NO_KNOWLEDGE
        path = paths.join(folder, name)
        if self.is_private or path in self._tracked:
            return None
        return UNTRACKED if path in self._untracked else _IGNORED

    @cached_property
    def _tracked(self) -> set[str]:
        return self._ask_git("--cached")

    @cached_property
    def _untracked(self) -> set[str]:
        return self._ask_git("--others", "--exclude-standard")

    def _ask_git(self, *options: str) -> set[str]:
        from loom_cli.workspace.gitcmd import for_looking_back

        # Asked from the top, git does not look into another repository that lies inside.
        listed = for_looking_back(self._top or "").names("ls-files", "-z", *options, "--", self.place)
        folder = os.path.dirname(self.place) if self.file_name else self.place
        return {path.removeprefix(f"{folder}/") for path in listed}

    def changed_at(self, path: str, saved_at: float) -> float:
        """When a file was last changed. A checkout resets the files' own times, so git may know better."""
        with suppress(OSError):
            if self._top and saved_at <= os.stat(index_file(self._top)).st_mtime:
                return self._commit_times.get(path, saved_at)
        return saved_at

    @cached_property
    def _commit_times(self) -> Mapping[str, int]:
        from loom_cli.workspace.gitcmd import Git, commit_times

        with suppress(GitError):
            if self._top:
                return commit_times(Git(self.files.root), [self.file_name] if self.file_name else ())
        return {}

    def slug_at(self, path: str) -> str:
        """Of two files that differ only in suffix, the second keeps its suffix."""
        if not path.endswith(_CURSOR_SUFFIX):
            return layout.slug_at(self.files, path)
        stem = path.removesuffix(_CURSOR_SUFFIX)
        return path if self.files.kind(layout.file_of(self.files, stem)) else stem

    def _file_of(self, slug: str) -> str | None:
        with suppress(LoomError):
            for path in (*(slug + suffix for suffix in SUFFIXES), slug):
                folder, name = paths.split(path)
                is_its_own = path == self.file_name or (self.enters(folder) and path.endswith(SUFFIXES))
                if is_its_own and paths.is_plain(path) and self.files.kind(path) not in (None, "folder"):
                    return paths.join(folder, name)
        return None

    def _whole(self, path: str) -> SourceNote:
        status = self.files.status(path)
        data = self.files.read(path, limits.NOTE_BYTES)
        if is_binary(data):
            raise InvalidInputError("It is not a text file.")
        slug = f"{self.name}:{self.slug_at(path)}"
        file = os.path.normpath(os.path.join(self._from_notebook, path)).replace(os.sep, "/")
        return SourceNote(file, data, status.modified if status else 0, slug, self.kind)

    def notes_in(self, path: str) -> list[SourceNote]:
        """What one file holds. A link to another of the source's files holds nothing of its own."""
        if self.files.kind(path) == "link" and not self.file_name:
            self.files.resolve(path)  # Refuses a link that leads out.
            return []
        note = self._whole(path)
        is_instructions = paths.split(path)[1] in INSTRUCTIONS.places
        is_long = self.file_name and self.kind in (MARKDOWN, DECISIONS) and len(note.data) >= _LONG_FILE_BYTES
        deepest = self.kind.split_at or (INSTRUCTIONS.split_at if is_instructions or is_long else 0)
        notes = note.sections(deepest) if deepest else [note]
        return [one for one in notes if self.kind != CODEX_MEMORY or self._is_for_this_project(one)]

    def _is_for_this_project(self, block: SourceNote) -> bool:
        """Codex keeps one file for all projects, and a block of it may name the folder that it is for."""
        named = re.search(r"(?m)^\W*+applies_to\W*+cwd=([^;\n]++)", block.body)
        folders = re.findall(r"(?<!\w)(?:[A-Za-z]:|~)?[/\\][^\s,`'\"]*+", named[1]) if named else []
        folders += [named[1].strip(" `'\"\r")] if named and folders else []  # A path may hold spaces.
        real = (
            os.path.join(os.path.realpath(os.path.expanduser(one.replace("\0", ""))), "") for one in folders
        )
        project = os.path.join(self._project, "")
        return not folders or any(one.startswith(project) for one in real)

    def load(self, slug: str) -> SourceNote:
        """`slug` is without the source's name. It must have come from `find`, or from the index."""
        if path := self._file_of(slug):
            return self._whole(path)
        if "#" in slug and (path := self._file_of(slug.rpartition("#")[0])):
            for note in self.notes_in(path):
                if note.own_slug == slug:
                    return note
        raise NotFoundError(f"There is no note '{self.name}:{slug}'." + hint(" See {}.", Command("sources")))

    def find(self, name: str) -> str | None:
        """The whole slug of the note with this slug or path in the source, if the source shows it."""
        path = self._file_of(name) or self._file_of(name.rpartition("#")[0])
        if path is None or not self.choose(paths.split(path)[0], {paths.split(path)[1]: "file"})[0]:
            return None
        with suppress(NotFoundError):
            return self.load(name).slug
        return None

    def all_notes(self, skipped: list[Skipped]) -> Iterator[SourceNote]:
        """Every note, straight from the files. What is left out is added to `skipped`."""
        for folder, entries in self.files.walk("", self.enters, skipped):
            names, left_out = self.choose(folder, entries)
            documents = () if self.file_name else (name for name in entries if name.endswith(OTHER_DOCUMENTS))
            left_out |= dict.fromkeys(documents, NOT_MARKDOWN)
            for name in sorted(names):
                try:
                    yield from self.notes_in(paths.join(folder, name))
                except LoomError as error:
                    left_out[name] = str(error)
            skipped += [
                Skipped(self.shown_path(paths.join(folder, one)), why) for one, why in left_out.items()
            ]
