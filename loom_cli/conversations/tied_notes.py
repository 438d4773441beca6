"""Asks the notebook what its notes are about, and which are stale. Hooks cache the answers."""

from __future__ import annotations

import os
import re
import zlib

from loom_cli.code.work_tree import code_tree
from loom_cli.conversations.tied_files import Ties
from loom_cli.index.catalogue import keys_of_tied_notes, tied_notes
from loom_cli.index.filters import Condition
from loom_cli.notes.about import About
from loom_cli.notes.model import ListedNote
from loom_cli.partition import Partition
from loom_cli.workspace.discovery import is_within
from loom_cli.workspace.user_folders import personal_root, settings_file
from loom_cli.workspace.work_tree import index_file


def ties_of(partition: Partition) -> Ties:
    """Files go by the names that they have now."""
    checker = About(partition.backend.root).checker
    sources = [one.real_path for one in partition.sources.by_name.values()] if partition.sources else []
    watched = [settings_file(), personal_root(), *sources]
    if checker is None:
        return Ties("", {}, [], sources, watched)
    tree, index = checker.tree, partition.reading()
    notes = tied_notes(index, Condition({}, with_sources=True))
    keys = keys_of_tied_notes(index) if notes else {}
    confirmed = partition.tally.view().confirmations(keys.values()) if notes else {}
    files: dict[str, int] = {}
    for slug, ties in sorted(notes):
        marks = len(confirmed.get(keys.get(slug, ""), ()))
        for tie in ties:
            if not tie.is_pattern and tree.has(path := checker.path_now(tie)):
                real = os.path.normpath(os.path.join(tree.top, path))
                files[real] = zlib.crc32(ascii((slug, tie.key, marks)).encode(), files.get(real, 0))
    if partition.sources and sources:
        watched += [index_file(tree.top), *partition.sources.rule_files()]
    globs = sorted({tie.path for _, ties in notes for tie in ties if tie.is_pattern})
    return Ties(tree.top, files, globs, sources, watched)


def stale_about(partition: Partition, files: list[str]) -> dict[str, list[ListedNote]]:
    """By real path, the notes that are stale because of that file, and not in doubt for another reason."""
    from loom_cli.search.listing import list_notes

    found: dict[str, list[ListedNote]] = {path: [] for path in files}
    tree = code_tree(partition.backend.root)
    inside = [path for path in files if tree and is_within(os.path.realpath(path), tree.top)]
    if not (tree and inside):
        return found
    for note in list_notes(partition.corpus(), Condition({"about": inside}, with_sources=True), None):
        changed = {re.sub(r":\d+-\d+$", "", change.about) for change in note.stale_because}
        for path in {os.path.normpath(os.path.join(tree.top, one)) for one in changed} & found.keys():
            found[path] += [] if note.disputes or note.outdated else [note]
    return found
