"""The merge driver that a plain `git merge` calls, and its installation."""

from __future__ import annotations

import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

from loom_cli.errors import GitError, LoomError
from loom_cli.git.masked_text import with_redactions
from loom_cli.git.note_merge import MergedFile, merge_memory, merge_note
from loom_cli.git.text_merge import merge_text
from loom_cli.git.trees import Objects
from loom_cli.notes import git_state
from loom_cli.notes.history import History, next_number, revision_for
from loom_cli.notes.layout import slug_of, suffix_of
from loom_cli.notes.model import NoteFile
from loom_cli.results import Result
from loom_cli.workspace import config, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.discovery import find_root
from loom_cli.workspace.disk import DiskBackend, failing_as
from loom_cli.workspace.generated import mark_generated
from loom_cli.workspace.gitcmd import Git, failure


class GitSetup(Result):
    repository: str
    driver: str


def open_repository(backend: Backend) -> Git:
    """A `Git` that runs in the notebook's folder. Raises GitError if that is not in a work tree."""
    if backend.root is None:
        raise GitError("A notebook in memory cannot use git. Open one on disk.")
    git = Git(backend.root)
    done = git.attempt("rev-parse", "--is-inside-work-tree")
    if done.stdout.strip() != b"true":
        if b"not a git repository" not in done.stderr and done.returncode:
            raise failure("rev-parse", done)
        raise GitError(f"{backend.root} is not in a git repository. Run `git init` there or above it.")
    if git_state.ignores(git, "note.md"):
        raise GitError(
            "git ignores the notebook's notes. Find the rule with `git check-ignore -v`, and remove it."
        )
    return git


def install(backend: Backend) -> GitSetup:
    """Define the driver in this clone, and make git track all of the notebook. Safe to repeat."""
    git = open_repository(backend)
    # Python is named by its full path, because cron has a minimal PATH.
    # -P keeps the repository's own files off the import path.
    python = shlex.quote(Path(sys.executable).as_posix()).replace("%", "%%")
    command = " ".join([python, "-P", "-m loom_cli git merge-driver -- %O %A %B %P"])
    with backend.lock():
        for key, value in (("name", "loom notes"), ("driver", command), ("recursive", "binary")):
            if git.optional("config", "--local", "--get", f"merge.loom.{key}") != value:
                _configure(git, f"merge.loom.{key}", value)
        mark_generated(backend)
        config.add_attributes(backend, config.DRIVER_ATTRIBUTES)
        git_state.stop_ignoring(backend, git_state.ignored_folders(git))
    return GitSetup(git.text("rev-parse", "--show-toplevel"), command)


def _configure(git: Git, key: str, value: str) -> None:
    """Set a git option, with retries: worktrees share the config file, and git does not wait for its lock."""
    for _ in range(20):
        done = git.attempt("config", "--local", key, value)
        if b"could not lock" not in done.stderr:
            break
        time.sleep(0.05)
    if done.returncode:
        raise failure("config", done)


def run_driver(base: str, ours: str, theirs: str, path: str) -> bool:
    """Merge three versions of the file at `path` into `ours`, and say whether that was clean."""
    with failing_as("merge", path):
        old, mine, other = (Path(name).read_bytes() for name in (base, ours, theirs))
        # A driver gets the files as git stores them, which a filter such as git-crypt may have encrypted.
        objects = Objects(Git("."))
        in_repository = objects.git.optional("rev-parse", "--git-dir")
        is_converted = bool(in_repository and objects.converted([path]))
        if is_converted:
            old, mine, other = (data and objects.smudged(path, data) for data in (old, mine, other))
        if suffix_of(path):
            merged = _merge_and_keep_sides(path, old, mine, other)
        else:
            merged = _merge_memory_or_text(old, mine, other)
        Path(ours).write_bytes(objects.cleaned(path, merged.data) if is_converted else merged.data)
    return merged.is_clean


def _merge_memory_or_text(base: bytes, ours: bytes, theirs: bytes) -> MergedFile:
    entry = merge_memory(ours, theirs)
    if entry is not None:
        return MergedFile(entry, True)
    merged = merge_text(*(data.decode(errors="surrogateescape") for data in (base, ours, theirs)))
    return MergedFile(merged.text.encode(errors="surrogateescape"), merged.is_clean)


def _merge_and_keep_sides(path: str, *versions: bytes) -> MergedFile:
    """Merge a note. During `git merge`, also save each side's text as a revision."""
    base, ours, theirs = with_redactions(*(NoteFile(path, data) for data in versions))
    # The other side's revisions have not arrived yet, so each side is numbered from its own header.
    sides = [(next_number(note, 0), note.data) for note in (ours, theirs)]
    # Only `git merge` sets GITHEAD_*. A rebase gets no revisions, since it would add two for each commit.
    if ours.is_managed and any(name.startswith("GITHEAD_") for name in os.environ):
        with suppress(LoomError):
            root = find_root(os.path.dirname(path) or ".")
            folder, inside = paths.split_partition(paths.stay_inside(os.path.relpath(path, root)))
            backend = DiskBackend(root, folder)
            # A driver cannot add files to the merge. Left untracked, they would stop a later pull that
            # brings the same revisions, so they are private ones, which git ignores.
            files = {revision_for(slug_of(inside), *side).as_private().path: side[1] for side in sides}
            with backend.lock():
                History(backend).make_room_for(files)
                backend.write(files)
    return merge_note(base, ours, theirs, max(sides)[0] + 1)
