"""The filters that the index cannot answer by itself, since they depend on the code or on marks."""

from __future__ import annotations

from collections.abc import Iterable

from loom_cli.index.catalogue import listed, slugs_by_key, tied_notes
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.search.source import Source
from loom_cli.workspace.text import clean_text


def narrowed(source: Source, condition: Condition) -> Condition:
    """The condition with those filters turned into the slugs that pass them."""
    for filters in condition.given:
        if files := filters.get("about"):
            condition = condition.among(_about(source, condition, files))
        if filters.get("disputed"):
            condition = condition.among(slugs_by_key(source.index, source.tally.disputed_keys()).values())
            source.add_counts(notes := _passing(source, condition))
            condition = condition.among(note.slug for note in notes if note.disputes)
        if filters.get("stale"):
            source.add_staleness(notes := _passing(source, condition))
            condition = condition.among(note.slug for note in notes if note.stale)
    return condition


def _passing(source: Source, condition: Condition) -> list[ListedNote]:
    sql = f"SELECT summary FROM notes WHERE {condition.sql}"
    return source.index.read(lambda db: [listed(summary) for (summary,) in db.execute(sql, condition.values)])


def _about(source: Source, condition: Condition, files: str | Iterable[str]) -> list[str]:
    from loom_cli.notes.about import About

    checker = About(source.store.backend.root).required()
    names = [files] if isinstance(files, str) else files
    wanted = {checker.tree.split(clean_text(name, "path"))[0] for name in names}
    folders = tuple(path and path + "/" for path in wanted if checker.tree.files.kind(path) == "folder")
    return [
        slug
        for slug, ties in tied_notes(source.index, condition)
        if any(tie.path.startswith(folders) or checker.leads_to(tie, path) for tie in ties for path in wanted)
    ]


def about_lines(source: Source, places: Iterable[str]) -> set[str]:
    """The slugs of the notes about any of these, each a `PATH` or a `PATH:FIRST-LAST`."""
    from loom_cli.notes.about import About

    checker = About(source.store.backend.root).required()
    wanted = [checker.tree.split(place) for place in places]
    return {
        slug
        for slug, ties in tied_notes(source.index, Condition({"include_archived": True}))
        for tie in ties
        for path, lines in wanted
        if (not path or checker.leads_to(tie, path)) and checker.is_touched(tie, lines)
    }
