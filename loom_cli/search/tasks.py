"""Chooses the notes for a task or an error. A task may be a whole prompt, most of which was pasted."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from itertools import zip_longest
from typing import NamedTuple

from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote
from loom_cli.search import fit, ranking
from loom_cli.search.candidate import Clues, Scored
from loom_cli.search.corpus import Corpus
from loom_cli.search.engine import Found, find
from loom_cli.search.narrowing import narrowed
from loom_cli.search.query import Query, parse_query
from loom_cli.search.request import SearchRequest
from loom_cli.text import failures, prompts
from loom_cli.text.analyser import analyse, query_terms
from loom_cli.text.ends import ends_of

# A note that fits far less than the best is padding. Chance moves a fit with the square root of the number
# of words, so "far" is BELOW_BEST times that root, and at least LEAST_GAP.
BELOW_BEST, LEAST_GAP = 0.9, 3.0
# In a brief that is not strict, so is one with less than this share of the best score,
SHARE_OF_BEST = {"bm25": 0.4, "hybrid": 0.6}
# and one whose words in common speak for it less than this. Those that it lacks do not count there.
LEAST_IN_COMMON = 2.0
# A task with more terms than this holds a paste. What is asked stands before or after that.
PASTE_TERMS = 40
# What the first or last line loses, since it may not be the one that asks.
END_OF_PASTE = 0.7
# The model is no help with a task whose words are all this frequent, such as "run the tests".
ROUTINE = 2e-3

_ASKING_CHARS = 400
_HEAD_CHARS, _TAIL_CHARS = 1200, 400


class Match(NamedTuple):
    """A note that was weighed for a task."""

    note: ListedNote
    clues: Clues
    #: Its score as a share of the best, which a run's record keeps.
    share: float = 1.0
    fit: fit.Fit | None = None
    #: The error's message, if it quotes one.
    quote: str | None = None
    #: Why it is not shown, if it is not.
    refusal: str | None = None


class Choice(NamedTuple):
    #: The notes to show, the best first, and those that came near.
    weighed: Sequence[Match] = ()
    #: The least fit that a strict brief shows.
    least_fit: float | None = None
    #: No note has to do with the task.
    is_miss: bool = False
    warnings: Sequence[str] = ()

    @property
    def shown(self) -> list[Match]:
        return [match for match in self.weighed if match.refusal is None]


class Wanted(NamedTuple):
    condition: Condition
    limit: int
    #: The slugs of the notes that the reader has already.
    without: Container[str] = ()


def for_errors(corpus: Corpus, messages: Sequence[str], wanted: Wanted) -> Choice:
    """The notes that quote one of these."""
    return Choice(_cut(_quoting(corpus, messages, wanted.condition), wanted))


def fitting(corpus: Corpus, task: str, wanted: Wanted, sensitivity: str, mode: str = "auto") -> Choice:
    """Only the notes that plainly fit the task, which is often none."""
    if prompts.only_steers(task):
        return Choice()
    # A quotation counts for no more than its words.
    queries = [query._replace(phrases=[], identifiers=[]) for query in _queries(weighed_part(task))]
    requests = [SearchRequest(query, wanted.condition, "bm25", 1, True, is_strict=True) for query in queries]
    found = [find(corpus, request) for request in requests]
    least = fit.least_fit(found[0].terms, sensitivity)
    weighed = _weighed(found)
    quoting = _quoting(corpus, failures.labelled_errors(task), wanted.condition)
    if mode == "auto" and not quoting and _model_could_matter(found, weighed, least) and corpus.semantic:
        found = [find(corpus, request._replace(mode=mode)) for request in requests]
        weighed = _weighed(found)
    judged = _fresh_first(
        corpus, _judged(weighed, least, max(BELOW_BEST * math.sqrt(len(queries[0].terms)), LEAST_GAP))
    )
    warnings = list(dict.fromkeys(warning for one in found for warning in one.meaning.warnings))
    return Choice(_cut(quoting + judged, wanted), least, found[0].is_miss and not quoting, warnings)


def weighed_part(task: str) -> str:
    """What a strict brief weighs of a task. Its errors count wherever they stand."""
    return ends_of(task, _HEAD_CHARS, _TAIL_CHARS)


def related(corpus: Corpus, task: str, wanted: Wanted) -> Choice:
    """The best hits of a search for the task, less the weak ones."""
    found = [
        find(corpus, SearchRequest(one, wanted.condition, "auto", wanted.limit, True))
        for one in _queries(task)
    ]
    whole, *ends = (_not_weak(one, wanted) for one in found)
    in_turns = [match for turn in zip_longest(*ends[:1], whole, *ends[1:]) for match in turn if match]
    quoting = _quoting(corpus, failures.labelled_errors(task), wanted.condition)
    matches = [match._replace(refusal=None) for match in quoting] + in_turns
    return Choice(_cut(matches, wanted), None, found[0].is_miss, found[0].meaning.warnings)


def _queries(task: str) -> list[Query]:
    """The whole task, and if it holds a paste, its first and last lines."""
    whole, lines = parse_query(task), task.strip().splitlines()
    if len(whole.terms) <= PASTE_TERMS:
        return [whole]
    return [whole, parse_query(lines[0][:_ASKING_CHARS]), parse_query(lines[-1][-_ASKING_CHARS:])]


def _sentences(text: str) -> list[list[str]]:
    """The terms of each, if there are several."""
    for end in (". ", "! ", "? ", "\u3002", "\uff01", "\uff1f"):
        text = text.replace(end, "\n")
    sentences = dict.fromkeys(text.splitlines())
    return list(filter(None, map(query_terms, sentences))) if len(sentences) > 1 else []


def _weighed(found: Sequence[Found]) -> list[Match]:
    """The candidates of all the queries by their fit, the best first."""
    matches = []
    for place, one in enumerate(found):
        handicap = END_OF_PASTE if place else 0
        for scored, its_fit in zip(
            one.scored, fit.fits_of(one, _sentences(one.request.query.text)), strict=True
        ):
            its_fit = its_fit._replace(words=its_fit.words - handicap)
            matches.append(
                Match(scored.note, one.clues(scored.candidate), fit=its_fit, refusal=_doubt(scored.note))
            )
    return sorted(matches, key=lambda match: (_total(match), match.note.changed_at), reverse=True)


def _total(match: Match) -> float:
    return match.fit.total if match.fit else math.inf


def _doubt(note: ListedNote) -> str | None:
    """What keeps a note out of every strict brief."""
    if note.disputes:
        return "it is disputed"
    return f"its status is {note.outdated}" if note.outdated else None


def _best_fit(weighed: Sequence[Match]) -> float:
    return max((_total(match) for match in weighed if match.refusal is None), default=-math.inf)


def _model_could_matter(found: Sequence[Found], weighed: Sequence[Match], least: float) -> bool:
    """Loading it takes longer than all the rest of a hook."""
    best = _best_fit(weighed)
    if best >= least + fit.MEANING_LOSS:
        return False

    def could_reach(one: Found) -> bool:
        frequencies = fit.usual_frequencies(one).values()
        if min(frequencies, default=1) >= ROUTINE:
            return False
        words = max(best, fit.of_no_word(len(frequencies)))
        return words + fit.most_by_meaning(one, len(frequencies)) >= least

    return any(map(could_reach, found))


def _judged(weighed: Sequence[Match], least: float, gap: float) -> list[Match]:
    """A note that the reader has already still counts as the best, so that no lesser one takes its place."""
    best = _best_fit(weighed)

    def judged(match: Match) -> Match:
        if match.refusal:
            return match
        if _total(match) < least:
            return match._replace(refusal="it does not fit well enough")
        if _total(match) < best - gap:
            return match._replace(refusal="another note fits far better")
        # On the scale of a search's scores, where a note with half of the best score is a poor match.
        return match._replace(share=round(min(1 - (best - _total(match)) / gap / 3, 1), 3))

    return list(map(judged, weighed))


def _fresh_first(corpus: Corpus, matches: Sequence[Match]) -> list[Match]:
    """A stale note loses its place to one that fits nearly as well, and is still shown."""
    corpus.add_staleness([match.note for match in matches if match.refusal is None])
    loss = fit.TRACK_RECORD * math.log(ranking.STALE)
    return sorted(matches, key=lambda match: _total(match) + loss * match.note.stale, reverse=True)


def _quoting(corpus: Corpus, messages: Sequence[str], condition: Condition) -> list[Match]:
    if not messages:
        return []
    from loom_cli.search.quotes import quoting

    condition = narrowed(corpus, condition)
    quotes = corpus.index.read(lambda db: quoting(db, messages, condition))
    corpus.add_counts([quote.note for quote in quotes])
    corpus.add_staleness([quote.note for quote in quotes])
    matches = []
    for note, language, message in sorted(quotes, key=lambda one: (one.note.stale, one.note.margin < 0)):
        clues = Clues(dict.fromkeys(analyse(message, language).split(), 1.0), None, language)
        matches.append(Match(note, clues, quote=message, refusal=_doubt(note)))
    return matches


def _not_weak(found: Found, wanted: Wanted) -> list[Match]:
    def unboosted(one: Scored) -> float:
        return one.parts.score / one.parts.boost

    fits = {one.note.slug: its_fit for one, its_fit in zip(found.scored, fit.fits_of(found, ()), strict=True)}
    scored = [
        one
        for one in found.scored
        if one.note.slug not in wanted.without
        and (fits[one.note.slug].in_common >= LEAST_IN_COMMON or found.is_related(one))
    ]
    least = SHARE_OF_BEST["hybrid" if found.meaning.similar else "bm25"] * max(
        map(unboosted, scored), default=0
    )
    strong = [one for one in scored if unboosted(one) >= least]
    best = ranking.best_of(strong, found.request.query, found.terms, found.meaning.mode, wanted.limit)
    return [
        Match(one.note, found.clues(one.candidate), share, fits[one.note.slug])
        for one, share in zip(best, ranking.matches_of(best).values(), strict=True)
    ]


def _cut(matches: Sequence[Match], wanted: Wanted) -> list[Match]:
    """Each note once, and no more shown than are wanted."""
    cut: dict[str, Match] = {}
    room = wanted.limit
    for match in matches:
        if match.note.slug in cut:
            continue
        if match.refusal is None and match.note.slug in wanted.without:
            match = match._replace(refusal="the reader has it already")
        elif match.refusal is None and not room:
            match = match._replace(refusal="enough other notes fit better")
        room -= match.refusal is None
        cut[match.note.slug] = match
    return list(cut.values())
