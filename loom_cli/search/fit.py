"""Whether a note fits a task at all. A search's score only says that it fits better than another.

The fit is the logarithm of how much likelier the task's words are if it is about this note than if it is
just developers' talk. A word that the note uses more than people do speaks for it, and any other word
against it. The weights were fitted to several notebooks at once: see docs/showing.md.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from loom_cli.search.background import frequency
from loom_cli.search.candidate import Scored
from loom_cli.search.engine import Found
from loom_cli.search.terms import Terms
from loom_cli.text.languages import language_of

# This share of a task's words comes from its subject, and the rest is the way of asking.
ON_SUBJECT = 0.5
# A note's title, labels and first words say what it is about, and so weigh this much against the whole.
OPENING = 0.3
OPENING_TERMS, OPENING_CHARS = 100, 600
# A word that is used once is soon used again, so its count is raised to this power.
REPEATS = 0.7
# Two words that are neighbours in the task add PAIR if they are at most PAIR_CHARS apart in the note.
PAIR, PAIR_CHARS = 0.7, 9
# Every note counts as this many terms longer. Otherwise each word of a very short one is its subject.
PADDING = 5
# A word that one successful run has taught is this share of the note's words.
TAUGHT_SHARE = 0.08
# In this project's talk, a word that every note holds is this much more frequent than elsewhere.
JARGON = 7e-4
# Every notebook counts as having this many more notes: among three, chance matches would pass too easily.
IMAGINED_NOTES = 50
# What one word in common loses when the note's title lacks it and the task has other words.
LONE_WORD = 1.5
# A word this frequent, such as "push", is an everyday one. What it loses when it is all that a note shares.
EVERYDAY, LONE_EVERYDAY_WORD = 1.2e-3, 4.0
# One sentence may be all that a task says of a note. It is also one more chance of a match by luck.
SENTENCE = 2.0
# Turns the boost's factor, from 0.85 to 1.04, into about -1.6 to 0.4.
TRACK_RECORD = 10
# Closeness runs from 0, for a note as far in meaning as most, to 1. At this much it neither adds nor takes.
NEUTRAL_CLOSENESS, CLOSENESS = 0.275, 55
# A long task is seldom close to a note by luck. A long note often is, since each passage is one more chance.
LUCK, USUAL_TASK_TERMS, PASSAGE_TERMS = 1.25, 5, 60
# The most that meaning takes and adds. These bounds let keywords settle most tasks without the model.
MEANING_LOSS, MEANING_GAIN = 6.0, 10.0
# Long notes need its help less, since they seldom lack all of a task's words.
LESS_FOR_LONG_NOTES, LEAST_MEANING_GAIN = 2.9, 2.0
# The least fit rises this much with the logarithm of how many times longer than this the notes are.
LONG_NOTES, SHORT_NOTE_TERMS = 0.3, 20
# Added to the least fit, for each `sensitivity`.
MARGINS = {"low": -0.5, "normal": -2.5, "high": -4.0}


class Fit(NamedTuple):
    """A fit is `words + record + meaning`."""

    words: float
    record: float
    meaning: float
    #: The terms that speak for the note, the most telling first.
    terms: list[str]
    #: What those add to `words`.
    in_common: float

    @property
    def total(self) -> float:
        return self.words + self.record + self.meaning


def least_fit(terms: Terms, sensitivity: str) -> float:
    """The more notes there are, and the longer they are, the better the best of them fits by chance."""
    length = max(terms.average_length / SHORT_NOTE_TERMS, 1)
    return math.log(terms.note_count + IMAGINED_NOTES) + LONG_NOTES * math.log(length) + MARGINS[sensitivity]


def fits_of(found: Found, sentences: Sequence[Collection[str]]) -> list[Fit]:
    """One for each of the scored notes. `sentences` holds the terms of each sentence of the task."""
    usual = usual_frequencies(found)
    in_sentences = [{term: usual[term] for term in terms if term in usual} for terms in sentences]
    fits = []
    for one in found.scored:
        gains = _gains(one, usual)
        words = _of_words(one, gains, usual)
        for sentence in in_sentences:
            words = max(words, _of_words(one, gains, sentence) - SENTENCE - math.log(len(sentences)))
        record = TRACK_RECORD * math.log(one.taught.boost)
        telling = sorted(gains, key=gains.__getitem__, reverse=True)
        fits.append(Fit(words, record, _of_meaning(found, one, len(usual)), telling, sum(gains.values())))
    return fits


def usual_frequencies(found: Found) -> dict[str, float]:
    """How often each of the task's words is said in this project. An identifier counts by its parts."""
    query, terms = found.request.query, found.terms
    languages = {language_of(query.text), *terms.forms}
    notes = terms.note_count + IMAGINED_NOTES
    return {
        term: frequency(term, languages) + JARGON * terms.holders[term] / notes
        for term in query.terms
        if term.isalnum() or not term.isascii()
    }


def _gains(one: Scored, usual: Mapping[str, float]) -> dict[str, float]:
    """For each word that the note has, how much more it adds to the fit than one that the note lacks."""
    candidate, taught = one.candidate, one.taught.terms
    in_opening = dict(candidate.named)
    for position, term in candidate.places:
        if position >= OPENING_CHARS:
            break
        in_opening[term] += 1
    gains = {}
    for term in (term for term in usual if term in candidate.counts or term in taught):
        share = (
            OPENING * in_opening.get(term, 0) ** REPEATS / (min(candidate.length, OPENING_TERMS) + PADDING)
            + (1 - OPENING) * candidate.counts.get(term, 0) ** REPEATS / (candidate.length + PADDING)
            + TAUGHT_SHARE * taught.get(term, 0)
        )
        gains[term] = math.log1p(ON_SUBJECT * share / ((1 - ON_SUBJECT) * usual[term]))
    for term in _in_pairs(one, list(usual)):
        gains[term] += PAIR
    return gains


def _in_pairs(one: Scored, terms: Sequence[str]) -> set[str]:
    """The later word of each two that are neighbours both in the task and in the note."""
    neighbours = {*pairwise(terms), *pairwise(reversed(terms))}
    return {
        second
        for (start, first), (end, second) in pairwise(one.candidate.places)
        if end - start - len(first) <= PAIR_CHARS and (first, second) in neighbours
    }


def of_no_word(term_count: int) -> float:
    """The fit of a note that has none of so many words. Each word was also one more chance of a match."""
    return term_count * math.log(1 - ON_SUBJECT) - math.log(max(term_count, 1))


def _of_words(one: Scored, gains: Mapping[str, float], usual: Mapping[str, float]) -> float:
    """`usual` holds the words of the task or of one sentence."""
    shared = [term for term in usual if term in gains]
    fit = sum(gains[term] for term in shared) + of_no_word(len(usual))
    if len(shared) != 1:
        return fit
    if usual[shared[0]] >= EVERYDAY:
        return fit - LONE_EVERYDAY_WORD
    return fit if len(usual) == 1 or one.candidate.named.get(shared[0]) else fit - LONE_WORD


def _of_meaning(found: Found, one: Scored, term_count: int) -> float:
    similar = found.meaning.similar
    cosine = similar.cosine(one.note.slug) if similar else None
    if similar is None or cosine is None:
        return 0
    closeness = (cosine + one.taught.cosine - similar.baseline) / max(1 - similar.baseline, 1e-6)
    luck = LUCK * (math.log1p(one.candidate.length / PASSAGE_TERMS) - _lengthiness(term_count))
    gain = CLOSENESS * (closeness - NEUTRAL_CLOSENESS) - luck
    return min(max(gain, -MEANING_LOSS), most_by_meaning(found, term_count))


def most_by_meaning(found: Found, term_count: int) -> float:
    """The most that meaning can add to any note's fit, for a task of so many words."""
    passages = math.log1p(found.terms.average_length / PASSAGE_TERMS)
    most = MEANING_GAIN + LUCK * _lengthiness(term_count) - LESS_FOR_LONG_NOTES * passages
    return max(most, LEAST_MEANING_GAIN)


def _lengthiness(term_count: int) -> float:
    return math.log(max(term_count, 1) / USUAL_TASK_TERMS)
