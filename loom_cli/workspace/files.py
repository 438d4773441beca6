"""File operations under the path rules, written once for both backends."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Literal

import loom_cli
from loom_cli import limits
from loom_cli.errors import (
    ConflictError,
    InvalidInputError,
    LimitError,
    LoomError,
    NoMatchError,
    NotFoundError,
)
from loom_cli.hints import Command, Option, hint
from loom_cli.results import Listing, Result, Skipped
from loom_cli.workspace import globs, paths
from loom_cli.workspace.backend import Backend, Kind, missing
from loom_cli.workspace.text import TextFile, clean_text, is_binary
from loom_cli.workspace.twins import Twins, as_stored


class FileEntry(Result):
    path: str
    type: Literal["file", "folder"]
    size: int | None


class EditResult(Result):
    path: str
    replacements: int


class Files:
    """The raw files of a partition. Paths are relative to its root."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def _locate(self, path: str, *, to_change: bool = False) -> str:
        """Resolve a caller's path, checking the rules before and after following links.

        All paths pass here.
        """
        spelled = as_stored(self._backend, paths.check_path(str(path)))
        paths.check_reachable(spelled, to_change=to_change)
        real = self._backend.resolve(spelled)
        paths.check_reachable(real, to_change=to_change)
        if to_change and not real:
            raise InvalidInputError("The path names the notebook itself. Name a file in it.")
        return real

    def read_bytes(self, path: str) -> bytes:
        """The exact content of a file."""
        return self._backend.read(self._locate(path))

    def read(self, path: str) -> str:
        """The text of a file, whatever its encoding."""
        return TextFile(self.read_bytes(path)).text

    def exists(self, path: str) -> bool:
        """Whether a file or folder is there. A refused path raises, and is not merely absent."""
        real = self._locate(path)
        return not real or self._backend.kind(real) is not None

    def write(self, path: str, content: str | bytes) -> FileEntry:
        """Create or replace a file, and the folders above it. Text keeps a file's encoding if it can."""
        real = self._locate(path, to_change=True)
        content = content if isinstance(content, bytes) else clean_text(content, "content")
        with self._writing():
            # On a disk that ignores case, "A.txt" would otherwise replace "a.txt".
            given = as_stored(self._backend, paths.check_path(str(path)), any_case=False)
            if given != real and paths.fold(given) == paths.fold(real):
                Twins(self._backend).claim(given)
            self._backend.check_writable(real)
            if isinstance(content, str):
                old = self._backend.read_optional(real) or b""
                content = TextFile(b"" if is_binary(old) else old).replaced(content)
            self._save(real, content)
            return self._entry(real, real)

    def edit(self, path: str, old: str, new: str, *, all: bool = False, first: bool = False) -> EditResult:
        """Replace literal text. Several matches need `all` or `first`; none is a NoMatchError."""
        return self._edit(self._locate(path, to_change=True), old, new, all, first)

    def _edit(self, path: str, old: str, new: str, every: bool, first: bool) -> EditResult:
        old, new = clean_text(old, "old text"), clean_text(new, "new text")
        if not old:
            raise InvalidInputError("The text to replace is empty. Give the exact text to look for.")
        if every and first:
            raise InvalidInputError(
                hint("{} and {} contradict each other. Give one of them.", Option("all"), Option("first"))
            )
        with self._writing():
            data = self._backend.read(path)
            if is_binary(data) and not path.endswith(".md"):
                raise InvalidInputError(
                    f"'{path}' is not text." + hint(" Replace it whole with {}.", Command("files write"))
                )
            file = TextFile(data)
            if file.with_own_newlines(old) in file.text:
                old = file.with_own_newlines(old)
            pieces = self._split_at_matches(path, file, old)
            found = len(pieces) - 1
            if not found:
                raise NoMatchError(f"'{path}' does not hold that text. Read it, and copy the text exactly.")
            if found > 1 and not (every or first):
                raise ConflictError(
                    f"'{path}' holds that text {found} times. Give more of it"
                    + hint(", or use {} or {}", Option("all"), Option("first"))
                    + "."
                )
            count = found if every else 1
            growth = count * (len(new) - len(old))
            limits.check_size("The edited file", len(file.text) + growth, limits.FILE_BYTES)
            edited = old.join([file.with_own_newlines(new).join(pieces[: count + 1]), *pieces[count + 1 :]])
            self._save(path, file.encode(edited))
        return EditResult(path, count)

    def rm(self, path: str) -> None:
        """Delete a file, a link (not its target) or an empty folder."""
        real = self._locate(path, to_change=True)
        folder, name = paths.split(as_stored(self._backend, paths.check_path(str(path))))
        with self._writing():
            spelled = paths.join(self._backend.resolve(folder), name)
            paths.check_reachable(spelled, to_change=True)
            kind = self._backend.kind(spelled)
            if kind is None:
                raise missing(real)
            if kind == "file":
                self._delete(real)
            elif kind != "folder":
                self._backend.remove([spelled])
            elif not self._backend.remove_empty(real):
                raise ConflictError(f"The folder '{real}' is not empty. Delete its files first.")

    def ls(self, path: str = "") -> Listing[FileEntry]:
        """The entries of a folder by name, or the one file that `path` names."""
        real = self._existing(path)
        if self._backend.kind(real) not in ("folder", None):
            return Listing([self._entry(real, real)])
        listing: Listing[FileEntry] = Listing()
        self._describe(self._visible(real, self._backend.entries(real)), listing)
        return listing

    def glob(self, pattern: str, path: str = "") -> Listing[FileEntry]:
        """The files and folders below `path` that fit a pattern such as `**/*.md`."""
        segments = paths.check_pattern(pattern)
        fixed = 0
        while fixed < len(segments) - 1 and not set(segments[fixed]) & set("*?["):
            fixed += 1
        self._locate(path)
        base = self._existing("/".join(filter(None, [str(path), *segments[:fixed]])))
        segments = segments[fixed:]
        start = len(base) + 1 if base else 0

        def may_hold_matches(folder: str) -> bool:
            depths = range(1, len(segments) + (segments[-1] == "**"))
            return any(globs.matches(segments[:depth], folder[start:]) for depth in depths)

        listing: Listing[FileEntry] = Listing()
        found = [
            candidate
            for folder, entries in self._walk(base, may_hold_matches, listing.skipped)
            for candidate in self._visible(folder, entries)
            if globs.matches(segments, candidate[start:])
        ]
        self._describe(found, listing)
        return listing

    def grep(
        self,
        pattern: str,
        path: str = "",
        *,
        ignore_case: bool = False,
        fixed: bool = False,
        context: int = 0,
        glob: str | None = None,
    ) -> loom_cli.GrepResult:
        """The lines that match a regular expression, by file. Revisions only if `path` is in them."""
        from loom_cli.workspace.grep import Grep

        search = Grep(clean_text(pattern, "pattern"), ignore_case, fixed, context)
        if glob is not None:
            glob = glob.replace("\\", "/")
            paths.check_pattern(glob)
        base = self._existing(path)
        skipped = search.result.skipped
        if self._backend.kind(base) not in ("folder", None):
            search.scan(base, self._backend.read(base))
            return search.result
        with_history = paths.in_history(base)
        for folder, entries in self._walk(
            base, lambda below: with_history or not paths.in_history(below), skipped
        ):
            prefix = paths.join(folder, "")
            wanted = self._visible(folder, entries)
            if glob is not None:
                start = len(base) + 1 if base else 0
                wanted = [
                    file for file in wanted if globs.covers(glob, file) or globs.covers(glob, file[start:])
                ]
            names = [file[len(prefix) :] for file in wanted]
            others = [prefix + name for name in names if entries[name] in ("link", "other")]
            self._describe(others, Listing([], skipped))
            files = [name for name in names if entries[name] == "file"]
            for name, data in self._backend.read_each(folder, files):
                if isinstance(data, bytes):
                    search.scan(prefix + name, data)
                elif not isinstance(data, NotFoundError):
                    skipped.append(Skipped(prefix + name, str(data)))
        search.result.matches = dict(sorted(search.result.matches.items()))
        return search.result

    def _existing(self, path: str) -> str:
        real = self._locate(path)
        if real and self._backend.kind(real) is None:
            raise NotFoundError(
                f"There is no file or folder '{real}'."
                + hint(" See what exists with {}.", Command("files ls"))
            )
        return real

    def _walk(
        self, base: str, enter: Callable[[str], bool], skipped: list[Skipped]
    ) -> Iterator[tuple[str, dict[str, Kind]]]:
        def reachable(folder: str) -> bool:
            return not paths.is_private(paths.split(folder)[1]) and enter(folder)

        return self._backend.walk(base, reachable, skipped)

    @staticmethod
    def _visible(folder: str, entries: dict[str, Kind]) -> list[str]:
        prefix = paths.join(folder, "")
        found = [prefix + name for name in entries if not paths.is_private(name)]
        if paths.is_memory_entry(prefix + "any.json"):
            return [path for path in found if not paths.is_memory_entry(path)]
        return found

    def _describe(self, found: list[str], listing: Listing[FileEntry]) -> None:
        for path in sorted(found):
            try:
                real = path
                if self._backend.kind(path) == "link":
                    real = self._backend.resolve(path)
                    paths.check_reachable(real)
                listing.results.append(self._entry(path, real))
            except LoomError as error:
                listing.skipped.append(Skipped(path, str(error)))

    def _entry(self, path: str, real: str) -> FileEntry:
        status = self._backend.status(real)
        if status is None:
            raise missing(real)
        if status.kind == "folder":
            return FileEntry(path, "folder", None)
        if status.kind != "file":
            raise InvalidInputError(f"'{path}' is a pipe, socket or device. Move it out of the notebook.")
        return FileEntry(path, "file", status.size)

    # The notes layer overrides the steps below, to apply its rules to notes.

    def _writing(self) -> AbstractContextManager[object]:
        return self._backend.lock()

    def _split_at_matches(self, path: str, file: TextFile, old: str) -> list[str]:
        return split_at(file.text, file.raw, old)

    def _save(self, path: str, data: bytes) -> None:
        limits.check_size(f"'{path}'", len(data), limits.FILE_BYTES)
        if self._backend.kind(path) is None:
            Twins(self._backend).claim(path)
        self._put(path, data)

    def _put(self, path: str, data: bytes) -> None:
        self._backend.write({path: data})

    def _delete(self, path: str) -> None:
        self._backend.remove([path])


def split_at(text: str, raw: str, old: str, start: int = 0) -> list[str]:
    """Split `raw` wherever `text` has `old`, from `start` on. `raw` and `text` have the same offsets."""
    pieces = []
    taken = 0
    at = text.find(old, start)
    while at >= 0:
        pieces.append(raw[taken:at])
        taken = at + len(old)
        if len(pieces) > limits.MATCHES:
            raise LimitError(f"The text occurs over {limits.MATCHES:,} times. Give more of it.")
        at = text.find(old, taken)
    return [*pieces, raw[taken:]]
