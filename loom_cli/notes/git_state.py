"""Which of a notebook's files git ignores or leaves out."""

from __future__ import annotations

import os
from typing import NamedTuple

from loom_cli.errors import GitError
from loom_cli.notes.drafts import is_draft
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import Layout, path_of, slug_of_history
from loom_cli.notes.privacy import traces_of_private_notes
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
    """A `Git` for the partition's folder, or None outside a work tree. Raises GitError if git fails."""
    if backend.root is None or work_tree.work_tree_of(backend.root) is None:
        return None
    git = Git(backend.root)
    return git if git.text("rev-parse", "--is-inside-work-tree") == "true" else None


def ignores(git: Git, path: str) -> bool:
    return bool(ignored_among(git, [path]))


def ignored_folders(git: Git) -> list[str]:
    """loom's folders that git would ignore, even in part. Many ignore files list `.history`."""
    samples = [f"{folder}/{sample}" for folder, names in _SAMPLES.items() for sample in names]
    ignored = ignored_among(git, ["note.md", *samples])
    return [] if "note.md" in ignored else sorted({path.partition("/")[0] for path in ignored})


class Ignored(NamedTuple):
    """The files of a notebook that are not in git because of an ignore rule."""

    #: The records, revisions and settings that belong to shared notes.
    bookkeeping: list[str]
    #: Notes, memory entries, and the records of a wholly ignored user. This may be intended.
    content: list[str]


def ignored_files(git: Git, layout: Layout) -> Ignored:
    unwanted = (f":(exclude,glob)**/{folder}/**" for folder in ("node_modules", dot_loom.LOCAL))
    found = git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ".", *unwanted)
    ignored = Ignored([], [])
    # For each of loom's files, the note that decides whether it should be shared.
    subjects: dict[str, str] = {}
    for path in found:
        partition, inside = paths.split_partition(path)
        if is_draft(inside):
            continue
        if layout.is_note(inside) or paths.is_memory_entry(inside):
            ignored.content.append(path)
        elif is_record(inside) or path in (dot_loom.CONFIG, *GIT_SETTINGS):
            subjects[path] = paths.join(partition, "note.md")
        elif _is_shared_revision(inside, layout):
            subjects[path] = path_of(slug_of_history(paths.split(path)[0]))
    private = ignored_among(git, set(subjects.values())) if subjects else set()
    shared = [path for path, subject in subjects.items() if subject not in private]
    traces = traces_of_private_notes(DiskBackend(git.folder), shared)
    ignored.bookkeeping.extend(path for path in shared if path not in traces)
    ignored.content.extend(
        path for path in subjects if subjects[path] in private and not paths.in_history(path)
    )
    return ignored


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
    """Whether a path within a partition is a record: a shared JSON file below `.loom/`."""
    is_shared = inside.startswith(dot_loom.FOLDER + "/") and not inside.startswith(dot_loom.LOCAL + "/")
    return is_shared and inside.endswith((".json", ".jsonl"))


def _is_shared_revision(inside: str, layout: Layout) -> bool:
    folder = paths.split(inside)[0]
    in_place = paths.split(paths.split(folder)[0])[1] == paths.HISTORY
    revision = parse_revision(inside)
    is_shared = in_place and revision is not None and not revision.is_private
    return is_shared and layout.is_note(path_of(slug_of_history(folder)))


def submodules(git: Git) -> list[str]:
    entries = git.names("ls-files", "-z", "--stage")
    return [line.partition("\t")[2] for line in entries if line.startswith("160000")]


def nested_repositories(git: Git, layout: Layout) -> list[str]:
    """The folders of notes that are repositories themselves. git stores at most a commit id for each."""
    untracked = git.names("ls-files", "-z", "--others", "--exclude-standard")
    nested = [*submodules(git), *(path[:-1] for path in untracked if path.endswith("/"))]
    return list(filter(layout.holds_notes, nested))


def left_out(git: Git, layout: Layout) -> list[str]:
    """Everything that a plain `git add` would not share with other clones."""
    ignored = ignored_files(git, layout)
    # Report an ignored folder once, not each of its files.
    covered = set(ignored_folders(git))
    strays = [path for path in ignored.bookkeeping if covered.isdisjoint(path.split("/"))]
    return [*ignored.content, *strays, *nested_repositories(git, layout)]


def stop_ignoring(backend: Backend, folders: list[str]) -> None:
    """Un-ignore these folders in the notebook's `.gitignore`, which overrides outer and global rules."""
    present = (backend.read_optional(".gitignore") or b"").decode(errors="replace").split()
    wanted = [line for folder in folders for line in (f"!{folder}/", f"!**/{folder}/**")]
    missing = [line for line in wanted if line not in present]
    if missing:
        append_lines(backend, ".gitignore", missing)
