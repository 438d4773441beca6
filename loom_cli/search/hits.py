"""A whole `search`: finds notes, orders and cuts them, and presents each with its best passage."""

from __future__ import annotations

from dataclasses import field
from typing import Any, NamedTuple

from loom_cli.errors import LoomError
from loom_cli.notes.model import ListedNote
from loom_cli.results import Listing
from loom_cli.search import ranking, spelling
from loom_cli.search.candidate import Candidate
from loom_cli.search.corpus import Corpus
from loom_cli.search.engine import Found, find
from loom_cli.search.request import Explanation, SearchRequest
from loom_cli.search.snippets import Excerpt, excerpt


class Hit(ListedNote):
    """A note that was found. `line` is a line of its file, and `passage` the text around it."""

    score: float
    line: int
    snippet: str
    passage: str
    explain: Explanation | None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "explain" or value}


class SearchResults(Listing[Hit]):
    """Hits, best first. `mode` is the one that was used, and `warnings` say why if it is lesser.

    `searched_instead` holds, for each word that no note has, the word that was found in its place.
    """

    mode: str = "bm25"
    warnings: list[str] = field(default_factory=list)
    searched_instead: dict[str, str] = field(default_factory=dict)


class Searched(NamedTuple):
    """The results, and what a run logs of them."""

    results: SearchResults
    matches: ranking.Matches
    is_miss: bool


def search(corpus: Corpus, request: SearchRequest) -> Searched:
    found = find(corpus, request)
    best = ranking.best_of(found.scored, request.query, found.terms, found.meaning.mode, request.limit)
    if not request.boost:  # With it, every candidate has its counts already.
        corpus.add_counts([one.note for one in best])
    results = SearchResults(mode=found.meaning.mode, warnings=list(found.meaning.warnings))
    for one in best:
        shown = _excerpt(found, one.candidate)
        why = one.parts if request.explain else None
        results.results.append(Hit(**vars(one.note), score=one.parts.score, **shown._asdict(), explain=why))
        results.searched_instead = _guessed_words(found, one.candidate, shown) | results.searched_instead
    results.skipped = corpus.skipped
    return Searched(results, ranking.matches_of(best), found.is_miss)


def _excerpt(found: Found, one: Candidate) -> Excerpt:
    try:
        note = one.corpus.store.load(one.note.slug).as_prose()
    except LoomError:
        return Excerpt(1, one.note.lede, one.note.lede)  # It went away a moment ago.
    return excerpt(note, *found.clues(one))


def _guessed_words(found: Found, one: Candidate, shown: Excerpt) -> dict[str, str]:
    """For each of the query's words that no note has, the word of this note that stood for it."""
    text, guesses = f"{one.note.title} {shown.snippet} {shown.passage}", found.terms.guesses
    return {
        found.request.query.words[term][0]: spelling.as_written(guesses[term], text, one.language)
        for term in guesses.keys() & one.counts.keys()
    }
