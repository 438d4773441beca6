"""The filters that the index cannot answer by itself, since they depend on the code or on marks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from loom_cli.errors import NotFoundError
from loom_cli.index.catalogue import listed, slugs_by_key, tied_notes
from loom_cli.index.filters import Condition, facet_start
from loom_cli.notes.model import OWN_KEYS, ListedNote
from loom_cli.search.corpus import Corpus
from loom_cli.workspace.cache import Database, from_blob
from loom_cli.workspace.text import clean_text
from loom_cli.workspace.user_folders import OWN_SOURCE, PERSONAL

_SAMPLED_NOTES = 2000


def narrowed(corpus: Corpus, condition: Condition) -> Condition:
    """The condition with those filters turned into the slugs that pass them."""
    for name in condition.sources:
        known = dict.fromkeys(
            [OWN_SOURCE, PERSONAL, *(corpus.store.others.names() if corpus.store.others else ())]
        )
        if name.lower() not in known:
            raise NotFoundError(f"There is no source '{name}'. Give one of {', '.join(known)}.")
    for key in condition.header_keys:
        _warn_if_unknown(corpus, key)
    for filters in condition.given:
        if files := filters.get("about"):
            condition = condition.among(_about(corpus, condition, files))
        if filters.get("disputed"):
            condition = condition.among(slugs_by_key(corpus.index, corpus.tally.disputed_keys()).values())
            notes = _passing(corpus, condition)
            corpus.add_counts(notes)
            condition = condition.among(note.slug for note in notes if note.disputes)
        if filters.get("stale"):
            notes = _passing(corpus, condition)
            corpus.add_staleness(notes)
            condition = condition.among(note.slug for note in notes if note.stale)
    return condition


def _warn_if_unknown(corpus: Corpus, key: str) -> None:
    """A misspelt key would otherwise look just like a filter that no note passes."""

    def keys_instead(db: Database) -> list[str]:
        if db.execute("SELECT 1 FROM notes WHERE instr(facets, ?) LIMIT 1", (facet_start(key),)).fetchone():
            return []
        rows = db.execute(f"SELECT facets FROM notes LIMIT {_SAMPLED_NOTES}")
        lines = (from_blob(line) for (facets,) in rows for line in facets.split(b"\n") if b"\t" in line[1:])
        counts = Counter(line.partition("\t")[0] for line in lines)
        return [known for known, _ in counts.most_common() if known]

    known = [] if key.strip().lower() in OWN_KEYS else corpus.index.read(keys_instead)
    if known:
        from difflib import get_close_matches

        near = get_close_matches(key.strip().lower(), known, 3)
        others = [one for one in known if one not in OWN_KEYS][:12] or known[:12]
        advice = f"Did you mean {' or '.join(near)}?" if near else f"Notes here have {', '.join(others)}."
        corpus.warn_once(f"No note has the key `{key.strip()}`. {advice}")


def _passing(corpus: Corpus, condition: Condition) -> list[ListedNote]:
    sql = f"SELECT summary FROM notes WHERE {condition.sql}"
    return corpus.index.read(lambda db: [listed(summary) for (summary,) in db.execute(sql, condition.values)])


def _about(corpus: Corpus, condition: Condition, files: str | Iterable[str]) -> list[str]:
    from loom_cli.notes.about import About

    checker = About(corpus.store.backend.root).required()
    names = [files] if isinstance(files, str) else files
    wanted = {checker.tree.split(clean_text(name, "path"))[0] for name in names}
    folders = tuple(path and path + "/" for path in wanted if checker.tree.files.kind(path) == "folder")
    return [
        slug
        for slug, ties in tied_notes(corpus.index, condition)
        if any(tie.path.startswith(folders) or checker.leads_to(tie, path) for tie in ties for path in wanted)
    ]


def about_lines(corpus: Corpus, places: Iterable[str]) -> set[str]:
    """The slugs of the notes about any of these, each a `PATH` or a `PATH:FIRST-LAST`."""
    from loom_cli.notes.about import About

    checker = About(corpus.store.backend.root).required()
    wanted = [checker.tree.split(place) for place in places]
    return {
        slug
        for slug, ties in tied_notes(corpus.index, Condition({"include_archived": True}, with_sources=True))
        for tie in ties
        for path, lines in wanted
        if (not path or checker.leads_to(tie, path)) and checker.is_touched(tie, lines)
    }
