"""What a new note needs for review: its agent and run, a place among the drafts, and what it corrects."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from loom_cli.errors import InvalidInputError
from loom_cli.notes.changes import Author
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.notes.store import NoteStore
from loom_cli.partition import Partition
from loom_cli.review.corrections import still_to_correct
from loom_cli.runs.current import current_run
from loom_cli.workspace.work_tree import lasting_work_trees, work_tree_of


def new_notes_author(partition: Partition, actor: Actor) -> Author:
    if actor.agent is None:
        return Author(partition.store, actor)
    drafts = _store_for_drafts(partition) if partition.config.review == "required" else None
    return Author(partition.store, actor, _run_name(partition), drafts)


def _store_for_drafts(partition: Partition) -> NoteStore:
    """git deletes a linked work tree's ignored files without a word, so drafts go to the main one."""
    home = partition.at_home()
    top = home.backend.root and work_tree_of(home.backend.root)
    lasting = [os.path.realpath(tree) for tree in lasting_work_trees(top)] if top else []
    if lasting and top not in lasting:
        partition.reporter.warn(
            "The main work tree lacks this notebook, so removing this work tree would delete the draft. "
            "Have it reviewed before that."
        )
    return home.store


def _run_name(partition: Partition) -> str | None:
    run = current_run(partition)
    if run is None:
        return None
    # Most hosts' ids are UUIDs. Those give nothing away, and the gate would have to open the index.
    is_uuid = re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", run.id)
    return run.id if is_uuid else partition.gate().run_name(run.id)


def correcting(partition: Partition, name: str | None, write: Callable[[str | None], NoteFile]) -> NoteFile:
    """Call `write` with the slug of the note that `name` means, and then dispute that note."""
    if name is None:
        return write(None)
    from loom_cli.runs.marks import mark_corrected

    note = partition.load(name)
    if note.is_archived:
        successor = still_to_correct(partition.store, note.slug)
        advice = (
            f"Correct '{successor.slug}', which supersedes it." if successor else "Write a note of its own."
        )
        raise InvalidInputError(f"'{note.slug}' is archived. {advice}")
    correction = write(note.slug)
    mark_corrected(partition, correction.author or "", note, correction)
    return correction
