"""Dates a note that states no time by its last commit, since a checkout resets every file's time."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from loom_cli.errors import GitError, LoomError
from loom_cli.notes.layout import history_folder
from loom_cli.notes.model import NoteFile
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.work_tree import index_time, work_tree_of

if TYPE_CHECKING:
    from loom_cli.workspace.cache import Database

_SCHEMA = "CREATE TABLE committed (path BLOB PRIMARY KEY, modified REAL, at REAL)"
# For more files than this, git is asked about the whole folder.
_NAMED_FILES = 100


class CommitDates:
    """Sets the time of the notes among `files`. git is asked at most once, and only if one needs it.

    With `after_edit`, a file that is newer than git's last checkout is taken to be edited.
    """

    def __init__(self, backend: Backend, files: Sequence[str], *, after_edit: bool) -> None:
        self._backend = backend
        self._files = files
        self._top = work_tree_of(backend.root) if backend.root else None
        self._checked_out = index_time(self._top) if self._top and after_edit else None
        self._histories: dict[str, Container[str]] = {}
        self._times: Mapping[str, int] | None = None

    def date(self, note: NoteFile) -> None:
        if not note.is_managed and note.editors_time:
            history, name = paths.split(history_folder(note.slug))
            note.was_revised = name in self._revised(history)
        is_edited = self._checked_out is not None and note.modified > self._checked_out
        if self._top and not is_edited and note.stated_time is None:
            note.modified = self._committed(note) or note.modified

    def _revised(self, history: str) -> Container[str]:
        if history not in self._histories:
            self._histories[history] = ()
            with suppress(LoomError):
                self._histories[history] = self._backend.entries(history)
        return self._histories[history]

    def _committed(self, note: NoteFile) -> float | None:
        if len(self._files) > 1:
            return self._from_git().get(note.path)
        from loom_cli.workspace.cache import Cache, to_blob, transaction

        # Reading one note should not start git each time.
        def recall(db: Database) -> float | None:
            key = to_blob(note.path), note.modified
            row = db.execute("SELECT at FROM committed WHERE path = ? AND modified = ?", key).fetchone()
            if row:
                return float(row[0])
            if at := self._from_git().get(note.path):
                with transaction(db):
                    db.execute("REPLACE INTO committed VALUES (?, ?, ?)", (*key, at))
            return at

        return Cache(self._backend, dot_loom.COMMIT_DATES, 1, _SCHEMA).use(recall)

    def _from_git(self) -> Mapping[str, int]:
        from loom_cli.workspace.gitcmd import Git, commit_times

        if self._times is None:
            self._times = {}
            with suppress(GitError):
                named = self._files if len(self._files) <= _NAMED_FILES else ()
                self._times = commit_times(Git(self._backend.root or "."), named)
        return self._times
