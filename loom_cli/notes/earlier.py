"""What a note's earlier states, in its revisions and in git, tell about its present body."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile
from typing import NamedTuple

from loom_cli import limits
from loom_cli.errors import GitError
from loom_cli.notes.history import History, Revision, belongs_to
from loom_cli.notes.model import NoteFile
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.gitcmd import for_looking_back

_COMMITS = 20


class Committed(NamedTuple):
    commit: str
    #: The commit's time, in whole seconds.
    at: int
    note: NoteFile


def committed(root: str | None, note: NoteFile) -> Iterator[Committed]:
    """The note in the last commits that changed it, newest first."""
    if root is None:
        return
    git = for_looking_back(root)
    with suppress(GitError):
        log = git.text("log", f"-{_COMMITS}", "--no-show-signature", "--format=%h %ct", "--", note.path)
        for commit, at in map(str.split, log.splitlines()):
            name = f"{commit}:./{note.path}"
            size = git.optional("cat-file", "-s", name)
            if size and int(size) <= limits.NOTE_BYTES:
                old = NoteFile(note.path, git.output("cat-file", "blob", name))
                if belongs_to(old, note):
                    yield Committed(commit, int(at), old)


def commits_of_wording(root: str | None, note: NoteFile) -> Iterator[Committed]:
    """The last commits in which the note had its present wording, newest first."""
    return takewhile(lambda one: note.has_body(one.note.wording_digest), committed(root, note))


def was_only_formatted(backend: Backend, note: NoteFile, digest: str | None) -> bool:
    """Whether the body with this exact digest had the present wording. False if that body is not found.

    Earlier releases stored no digest of the wording, so theirs can only be compared in this slow way.
    """
    revisions = (old for _, old in History(backend).prior(note))
    states = chain(revisions, (one.note for one in commits_of_wording(backend.root, note)))
    then = next((old for old in states if old.has_body(digest)), None)
    return then is not None and note.has_body(then.wording_digest)


def is_altered(root: str | None, revision: Revision, old: NoteFile) -> bool:
    """Whether a revision has changed since it was saved, other than by a formatter."""
    if old.etag.startswith(revision.hash) or (old.is_managed and not old.is_hand_written):
        return False
    # Nothing else tells its wording. A formatter that is a commit hook has run before its first commit.
    states = [one.note for one in committed(root, NoteFile(revision.path, old.data))]
    return not (states and old.has_body(states[-1].wording_digest))
