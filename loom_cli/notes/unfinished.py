"""Crash recovery for deleting and moving notes.

A note, its revisions and its move record cannot all change in one atomic step. So a delete or a move
first lists, by slug, the files to remove if that slug ends up without a note. From that list, the next
writer can finish or undo the change.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from loom_cli.errors import InvalidInputError, LoomError, PathAccessError
from loom_cli.notes.document import content_hash
from loom_cli.notes.layout import SUFFIX, Layout, file_of, history_folder, path_of, slug_of, suffix_of
from loom_cli.notes.model import NoteFile
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.jsonfile import dump_object, parse_object

_MOST_BYTES = 1 << 30


@contextmanager
def clearing(
    backend: Backend, files_by_slug: Mapping[str, list[str]], trashed: str | None = None
) -> Iterator[None]:
    """After the block, or after a crash in it, delete the given files of each slug without a note.

    `trashed` is the path of a list in the trash. The files named there go to the trash with their notes.
    """
    listed = {**files_by_slug, dot_loom.TRASH: [trashed]} if trashed else dict(files_by_slug)
    backend.write({dot_loom.UNFINISHED: dump_object(listed)})
    try:
        yield
    except LoomError:
        with suppress(LoomError):
            finish(backend)
        raise
    finish(backend)


def finish(backend: Backend) -> None:
    """Finish or undo the listed change, if there is one."""
    if backend.kind(dot_loom.UNFINISHED) is None:
        return
    from loom_cli.notes.history import History
    from loom_cli.notes.privacy import private_files
    from loom_cli.notes.trash import Trash

    if trashed := _trash_list(backend):
        Trash(backend).finish(trashed)
    history, slugs = History(backend), _listed_files(backend)
    for slug, place in _moved_aside(backend, slugs).items():
        target = slug + (suffix_of(place) or SUFFIX)
        if backend.kind(target):  # An editor saved a new file there, so keep the old one as a revision.
            revision = history.next_revision(NoteFile(target, backend.read(place)))
            target = (revision.as_private() if private_files(backend, [target]) else revision).path
            history.make_room_for([target])
        backend.rename({place: target})
    backend.remove(stranded_files(backend))
    history.remove_empty(map(history_folder, slugs))
    backend.remove([dot_loom.UNFINISHED])


def _read(backend: Backend) -> dict[str, Any]:
    return parse_object(backend.read_optional(dot_loom.UNFINISHED, _MOST_BYTES) or b"{}")


def _trash_list(backend: Backend) -> str | None:
    with suppress(InvalidInputError, PathAccessError, TypeError, LookupError):
        path = _read(backend)[dot_loom.TRASH][0]
        if re.fullmatch(re.escape(dot_loom.TRASH) + r"/[\d-]+/\w+\.json", path):
            return str(path)
    return None


def _listed_files(backend: Backend) -> dict[str, list[str]]:
    """The listed files by slug. They are checked, since the list could come from a stranger's repository."""
    listed = {}
    with suppress(InvalidInputError, PathAccessError, TypeError, AttributeError):
        for slug, files in _read(backend).items():
            if Layout(()).is_note(path_of(slug)) and backend.kind(path_of(slug)) != "link":
                own = (history_folder(slug), dot_loom.MOVES, dot_loom.private_twin(dot_loom.MOVES))
                listed[slug] = [
                    path for path in files if paths.split(path)[0] in own and backend.kind(path) == "file"
                ]
    return listed


def stranded_files(backend: Backend) -> list[str]:
    """The listed files whose slug has no note."""
    listed = _listed_files(backend)
    return [path for slug in listed if backend.kind(file_of(backend, slug)) is None for path in listed[slug]]


def _moved_aside(backend: Backend, slugs: Iterable[str]) -> dict[str, str]:
    """The temporary path of each of these notes that is still moved aside."""
    names = {
        slug_of(name): name for name, kind in backend.entries(dot_loom.LEAVING).items() if kind == "file"
    }
    found = {slug: names.get(paths.split(aside(slug))[1]) for slug in slugs} if names else {}
    return {slug: f"{dot_loom.LEAVING}/{name}" for slug, name in found.items() if name}


def aside(slug: str, suffix: str = SUFFIX) -> str:
    """The temporary path of a note that is about to be deleted."""
    name = content_hash(slug.encode(errors="surrogatepass"), 32)
    return f"{dot_loom.LEAVING}/{name}{'' if suffix == SUFFIX else suffix}"
