"""What git knows about a notebook's files: when each was committed, and what it ignores."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from loom_cli import limits
from loom_cli.errors import GitError, LoomError
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import Layout, file_of, path_of, slug_of_history
from loom_cli.notes.moves import parse_move
from loom_cli.workspace import dot_loom, paths, work_tree
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.config import ATTRIBUTES_PATH, append_lines
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.gitcmd import Git, ignored_among

GIT_SETTINGS = (".gitignore", ATTRIBUTES_PATH)

_SAMPLES = {
    paths.HISTORY: ["note/0001-00000000.md"],
    dot_loom.FOLDER: [
        "config.toml",
        "moves/id.json",
        "outcomes/2026-01/id.json",
        "outcomes/2026-01/pack-0.jsonl",
    ],
}


def repository_of(backend: Backend) -> Git | None:
    """git in the partition's folder, if that is in a work tree. Raises GitError if git cannot tell."""
    if backend.root is None or work_tree.work_tree_of(backend.root) is None:
        return None
    git = Git(backend.root)
    return git if git.text("rev-parse", "--is-inside-work-tree") == "true" else None


def ignores(git: Git, path: str) -> bool:
    return bool(ignored_among(git, [path]))


def ignored_folders(git: Git) -> list[str]:
    """Those of loom's folders that git would leave out, even in part. Many ignore files list `.history`."""
    samples = [f"{folder}/{sample}" for folder, names in _SAMPLES.items() for sample in names]
    ignored = ignored_among(git, ["note.md", *samples])
    return [] if "note.md" in ignored else sorted({path.partition("/")[0] for path in ignored})


class Ignored(NamedTuple):
    """The files of a notebook that are not in git because of an ignore rule."""

    #: What loom keeps for the notes that are shared: records, revisions and settings.
    bookkeeping: list[str]
    #: Notes and memories, and the records of a user who is ignored whole. Someone may mean these.
    content: list[str]


def ignored_files(git: Git, layout: Layout) -> Ignored:
    unwanted = (f":(exclude,glob)**/{folder}/**" for folder in ("node_modules", dot_loom.LOCAL))
    found = git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ".", *unwanted)
    ignored = Ignored([], [])
    # Each of loom's files goes where the thing that it is about goes.
    subjects: dict[str, str] = {}
    for path in found:
        partition, inside = paths.split_partition(path)
        if layout.is_note(inside) or paths.is_memory_entry(inside):
            ignored.content.append(path)
        elif is_record(inside) or path in (dot_loom.CONFIG, *GIT_SETTINGS):
            subjects[path] = paths.join(partition, "note.md")
        elif is_revision(inside, layout):
            subjects[path] = path_of(slug_of_history(paths.split(path)[0]))
    private = ignored_among(git, set(subjects.values())) if subjects else set()
    shared = [path for path, subject in subjects.items() if subject not in private]
    traces = traces_of_ignored_notes(git, DiskBackend(git.folder), shared)
    ignored.bookkeeping.extend(path for path in shared if path not in traces)
    ignored.content.extend(
        path for path in subjects if subjects[path] in private and not paths.in_history(path)
    )
    return ignored


def traces_of_ignored_notes(git: Git, backend: Backend, new: Iterable[str]) -> set[str]:
    """Of these files that git lacks, the revisions and records of moves that tell of an ignored note."""
    about: dict[str, list[str]] = {}
    moves = []
    for path in new:
        partition, inside = paths.split_partition(path)
        with suppress(LoomError):
            if inside.startswith(dot_loom.MOVES + "/"):
                move = parse_move(backend.read(path, limits.MIB))
                old, now = (paths.join(partition, paths.stay_inside(slug)) for slug in (move.old, move.new))
                moves.append((move.at, path, old, now))
            elif paths.in_history(inside) and parse_revision(inside):
                about[path] = [file_of(backend, slug_of_history(paths.split(path)[0]))]
    # A record also tells of the note where later moves took it, and a move keeps the file's suffix.
    went_to: dict[str, str] = {}
    for _, path, old, now in sorted(moves, reverse=True):
        went_to[old] = last = went_to.pop(now, now)
        with suppress(LoomError):
            suffix = file_of(backend, last)[len(last) :]
            about[path] = [
                slug + suffix for slug in (old, now, last) if backend.kind(slug + suffix) != "link"
            ]
    ignored = ignored_among(git, {file for files in about.values() for file in files}) if about else set()
    if ignored:
        ignored -= set(git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
    return {path for path, files in about.items() if not ignored.isdisjoint(files)}


def absent_records(backend: Backend) -> list[str]:
    """The records that git has and keeps out of the work tree, as in a sparse checkout."""
    try:
        git = repository_of(backend)
        entries = git.names("ls-files", "-z", "-t", "--", dot_loom.FOLDER) if git else []
    except GitError:
        top = work_tree.work_tree_of(backend.root or "")
        if top and os.path.exists(os.path.join(work_tree.repository_of(top), "info", "sparse-checkout")):
            raise
        return []
    skipped = (entry[2:] for entry in entries if entry[0] == "S")
    return [path for path in skipped if is_record(path) and backend.kind(path) is None]


def is_record(inside: str) -> bool:
    """Whether a path in a partition is one of the files that loom adds below `.loom/` to be shared."""
    is_shared = inside.startswith(dot_loom.FOLDER + "/") and not inside.startswith(dot_loom.LOCAL + "/")
    return is_shared and inside.endswith((".json", ".jsonl"))


def is_revision(inside: str, layout: Layout) -> bool:
    folder = paths.split(inside)[0]
    in_place = paths.split(paths.split(folder)[0])[1] == paths.HISTORY
    return (
        in_place and parse_revision(inside) is not None and layout.is_note(path_of(slug_of_history(folder)))
    )


def submodules(git: Git) -> list[str]:
    entries = git.names("ls-files", "-z", "--stage")
    return [line.partition("\t")[2] for line in entries if line.startswith("160000")]


def nested_repositories(git: Git, layout: Layout) -> list[str]:
    """The folders of notes that are repositories of their own, of which git keeps at most a commit's id."""
    untracked = git.names("ls-files", "-z", "--others", "--exclude-standard")
    nested = [*submodules(git), *(path[:-1] for path in untracked if path.endswith("/"))]
    return list(filter(layout.holds_notes, nested))


def left_out(git: Git, layout: Layout) -> list[str]:
    """All that other clones do not get from a plain `git add`."""
    ignored = ignored_files(git, layout)
    # A folder that is ignored is reported as that, and not by each of its files.
    covered = set(ignored_folders(git))
    strays = [path for path in ignored.bookkeeping if covered.isdisjoint(path.split("/"))]
    return [*ignored.content, *strays, *nested_repositories(git, layout)]


def stop_ignoring(backend: Backend, folders: list[str]) -> None:
    """The notebook's own `.gitignore` overrides those above it and the global one."""
    present = (backend.read_optional(".gitignore") or b"").decode(errors="replace").split()
    if lines := [
        line for folder in folders for line in (f"!{folder}/", f"!**/{folder}/**") if line not in present
    ]:
        append_lines(backend, ".gitignore", lines)
