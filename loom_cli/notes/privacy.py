"""Which notes are private, and how their revisions and moves are kept out of git.

A note is private if git ignores it, though not the notebook around it. So is a draft, and a note in a
source that the notebook's own settings do not name. What loom saves of a note while it is private stays in
this clone for good, since the note may have been tidied up before it was shared.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from loom_cli import limits
from loom_cli.errors import GitError, InvalidInputError, LoomError
from loom_cli.notes.drafts import is_draft
from loom_cli.notes.history import History, parse_revision
from loom_cli.notes.layout import Layout, file_of, slug_at, slug_of_history
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves, parse_move
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.config import load_config
from loom_cli.workspace.work_tree import work_tree_of

# If git ignores both of these, nothing of the partition is shared, and no note is more private than another.
_ANY_FILES = {"note.md", f"{dot_loom.OUTCOMES}/2026-01/id.json"}


def private_files(backend: Backend, files: Iterable[str]) -> set[str]:
    """Those of these paths that are private, whether or not a file is there."""
    asked = set(files)
    # A draft is private without git too, since the notebook may be put under git before it is reviewed.
    drafts = {path for path in asked if is_draft(paths.split_partition(path)[1])}
    return drafts | _ignored(backend, asked - drafts)


def _ignored(backend: Backend, asked: set[str]) -> set[str]:
    """A tracked file never is."""
    if not asked or backend.root is None or work_tree_of(backend.root) is None:
        return set()
    from loom_cli.workspace.gitcmd import Git, ignored_among

    git = Git(backend.root)
    try:
        ignored = ignored_among(git, asked | _ANY_FILES)
        if ignored >= _ANY_FILES or ignored.isdisjoint(asked):
            return set()
        tracked = git.names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        return (ignored & asked).difference(tracked)
    except GitError:
        # git may be missing here, as in a container, and still commit these files from elsewhere.
        from loom_cli.workspace.gitignore import GitIgnore

        return set(filter(GitIgnore(backend).ignores, asked))


def private_slugs(backend: Backend, slugs: Iterable[str]) -> set[str]:
    """Those of these slugs that are private. One that is no path in the partition is not."""
    files, in_private_sources = {}, set()
    shared_sources = cache(lambda: {name.lower() for name, _ in load_config(backend).sources})
    for slug in slugs:
        source, has_colon, _ = slug.partition(":")
        if has_colon and not _is_own(backend, slug):
            in_private_sources.update([] if source.lower() in shared_sources() else [slug])
            continue
        with suppress(LoomError):
            files[file_of(backend, slug)] = slug
    return {files[path] for path in private_files(backend, files)} | in_private_sources


def _is_own(backend: Backend, slug: str) -> bool:
    """loom makes no file with a colon in its name, but a person can."""
    with suppress(LoomError):
        return backend.kind(file_of(backend, slug)) is not None
    return False


def check_may_name(backend: Backend, slug: str, other: str) -> None:
    """Raise InvalidInputError if the note `slug` is shared, and would come to name a private one."""
    if private_slugs(backend, [slug, other]) == {other} != {slug}:
        raise InvalidInputError(
            f"'{other}' is private, so a shared note may not name it. Share both notes or neither, "
            "or add your text to the private note."
        )


def private_notes(backend: Backend, layout: Layout) -> set[str]:
    """The slugs of all private notes."""
    files = (
        paths.join(folder, name)
        for folder, entries in backend.walk("", layout.holds_notes, [])
        for name in layout.note_names(folder, [name for name, kind in entries.items() if kind == "file"])
    )
    return {slug_at(backend, path) for path in private_files(backend, files)}


def uncommitted_files(backend: Backend) -> list[str]:
    """The partition's records and revisions that no commit holds yet, and that the next one could take."""
    if backend.root is None or work_tree_of(backend.root) is None:
        return []
    from loom_cli.workspace.gitcmd import Git

    git = Git(backend.root)
    records = dot_loom.FOLDER, f":(exclude){dot_loom.LOCAL}"
    revisions = f":(glob)**/{paths.HISTORY}/**", f":(exclude){paths.USERS}"
    # `sync` commits records whatever the ignore rules say.
    found = git.names("ls-files", "-z", "--others", "--", *records)
    found += git.names("ls-files", "-z", "--others", "--exclude-standard", "--", *revisions)
    # What a merge has staged comes from other commits.
    if git.optional("rev-parse", "-q", "--verify", "MERGE_HEAD") is None:
        staged = "--cached", "--name-only", "-z", "--relative", "--no-renames", "--diff-filter=A"
        found += git.names("diff", *staged, "--", *records, *revisions)
    return [path for path in dict.fromkeys(found) if backend.kind(path) == "file"]


def traces_of_private_notes(backend: Backend, files: Iterable[str]) -> set[str]:
    """The revisions and move records among these files that would reveal a private note."""
    about: dict[str, list[str]] = {}
    moves_in = cache(lambda partition: Moves(backend.partition(partition)))
    private_by_id = cache(lambda partition: _private_files_by_id(backend, partition))
    for path in files:
        partition, inside = paths.split_partition(path)
        with suppress(LoomError):
            if inside.startswith(dot_loom.MOVES + "/"):
                move = parse_move(backend.read(path, limits.MIB))
                # A record also reveals the note under its latest slug. Moves keep the file's suffix.
                slugs = move.old, move.new, moves_in(partition).follow(move.new, move.at)
                old, new, last = (paths.join(partition, paths.stay_inside(slug)) for slug in slugs)
                suffix = file_of(backend, last)[len(last) :]
                about[path] = [
                    one + suffix for one in (old, new, last) if backend.kind(one + suffix) != "link"
                ]
            elif (
                paths.in_history(inside) and (revision := parse_revision(inside)) and not revision.is_private
            ):
                about[path] = [file_of(backend, slug_of_history(paths.split(path)[0]))]
                if backend.kind(about[path][0]) is None:  # Only its id shows where a note was moved by hand.
                    about[path] += private_by_id(partition).get(_id_in(backend, path) or "", [])
    private = private_files(backend, (file for notes in about.values() for file in notes))
    return {path for path, notes in about.items() if not private.isdisjoint(notes)}


def _id_in(backend: Backend, path: str) -> str | None:
    with suppress(LoomError):
        return NoteFile(path, backend.read(path, limits.NOTE_BYTES)).id
    return None


def _private_files_by_id(backend: Backend, partition: str) -> dict[str, list[str]]:
    slugs = private_notes(backend.partition(partition), Layout(()))
    files = (file_of(backend, paths.join(partition, slug)) for slug in slugs)
    return {note_id: [path] for path in files if (note_id := _id_in(backend, path))}


def withhold_traces(backend: Backend, files: Iterable[str]) -> list[str]:
    """Put the traces of private notes among these files out of git's reach, and return them.

    The caller holds the write lock.
    """
    targets = {}
    for path in traces_of_private_notes(backend, files):
        revision = parse_revision(path)
        targets[path] = revision.as_private().path if revision else dot_loom.private_twin(path)
    History(backend).make_room_for(targets.values())
    backend.rename(targets)
    return list(targets)
