"""The first steps of every search: retrieve candidates, and score them.

Each step takes values and returns values. `hits` and `tasks` go on from here, for `search` and for briefs.
"""

from __future__ import annotations

from typing import NamedTuple

from loom_cli.results import check_count
from loom_cli.search import candidates, keyword, meaning
from loom_cli.search.candidate import Candidate, Clues, Recalled, Scored, Taught
from loom_cli.search.corpus import Corpus
from loom_cli.search.narrowing import narrowed
from loom_cli.search.request import SearchRequest
from loom_cli.search.terms import Terms, weigh_terms
from loom_cli.workspace.cache import Database

# A cosine this far above the usual shows that a note has to do with the query.
RELATED = 0.2


class Found(NamedTuple):
    """The scored candidates, in no order."""

    request: SearchRequest
    terms: Terms
    meaning: meaning.Meaning
    scored: list[Scored]

    def is_related(self, one: Scored) -> bool:
        """In meaning. A search by meaning has candidates whatever is asked."""
        similar = self.meaning.similar
        return similar is not None and (similar.cosine(one.note.slug) or 0) - similar.baseline > RELATED

    def clues(self, one: Candidate) -> Clues:
        forms, similar = self.terms.forms[one.language], self.meaning.similar
        weights = {form: weight for term, weight in self.terms.weights.items() for form in forms[term]}
        return Clues(weights, similar.closest_passage(one.note.slug) if similar else None, one.language)

    @property
    def is_miss(self) -> bool:
        """Whether no note has to do with the query, and no filter is to blame."""
        return not self.request.condition.narrows and not any(
            one.candidate.counts or one.taught.terms or self.is_related(one) for one in self.scored
        )


def find(corpus: Corpus, request: SearchRequest) -> Found:
    check_count("limit", request.limit, optional=False)
    request = request._replace(condition=narrowed(corpus, request.condition))
    compared = meaning.compare_query(corpus, request)
    recalled = Recalled()
    if request.boost:
        from loom_cli.search import learned

        # Under a deadline the index goes first, since a search can do without the tally.
        corpus.index.read(lambda _: None)
        recalled = learned.recall(corpus, request, compared.similar)
    terms, retrieved = corpus.index.read(lambda db: _retrieve(db, corpus, request, compared, recalled))
    taught = [Taught()] * len(retrieved)
    if request.boost:
        taught = learned.taught_about(corpus, retrieved, recalled, terms.weights, compared.similar)
    scored = [
        Scored(one, lessons, keyword.score_words(one, lessons, terms.weights))
        for one, lessons in zip(retrieved, taught, strict=True)
    ]
    return Found(
        request, terms, compared, meaning.with_meaning(scored, compared, sum(terms.weights.values()))
    )


def _retrieve(
    db: Database, corpus: Corpus, request: SearchRequest, compared: meaning.Meaning, recalled: Recalled
) -> tuple[Terms, list[Candidate]]:
    terms = weigh_terms(db, request, recalled.terms)
    rowids, near_misses = candidates.best_by_text(db, request, terms)
    slugs = [*(compared.similar.best(request.depth) if compared.similar else ()), *recalled.successors]
    keys = list(recalled.keys)
    if near_misses:
        from loom_cli.search.learned import boosted_into_reach

        keys += boosted_into_reach(corpus, near_misses, request.limit)
    rowids |= candidates.rows_named(db, request, slugs, keys)
    return terms, candidates.load_candidates(db, corpus, request, terms, rowids)
