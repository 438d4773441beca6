"""For a dry run: judges ordinary notes by their rows in the index, and reads only the other notes' files."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from loom_cli.errors import LoomError
from loom_cli.index.catalogue import all_listed
from loom_cli.notes.model import ListedNote, NoteFile
from loom_cli.partition import Partition
from loom_cli.results import Skipped

_ROWS_AT_A_TIME = 200


def notes_left_by(
    settles: Callable[[ListedNote], bool], partition: Partition, skipped: list[Skipped]
) -> Iterator[NoteFile]:
    """The files of the notes that `settles` cannot deal with from their rows, in the order of their paths.

    `settles` is asked only about notes without an error, pin, question, answer or successor.
    """
    index = partition.reading()
    sql = "SELECT summary FROM notes WHERE source IS NULL ORDER BY slug || '.md'"
    rows = index.read(lambda db: [summary for (summary,) in db.execute(sql)])
    faulty = {one.path: one for one in index.skipped}
    starts = partition.reporter.track("Reading notes", range(0, len(rows), _ROWS_AT_A_TIME))
    for note in (note for start in starts for note in all_listed(rows[start : start + _ROWS_AT_A_TIME])):
        is_tied = note.pinned or note.parent_slug or note.answered_by or note.superseded_by
        if faulty.pop(note.path, None) or is_tied or not settles(note):
            try:
                if file := partition.store.load_listed(note.path):
                    yield file
            except LoomError as error:
                skipped.append(Skipped(note.path, str(error)))
    skipped += faulty.values()
