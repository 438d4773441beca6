"""Tells a text's language by its commonest words, and stems a word for a language."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from functools import cache

import Stemmer

from loom_cli.text.function_words import LANGUAGES as LANGUAGES

ENGLISH = "english"
ENGLISH_WORDS = frozenset(LANGUAGES[ENGLISH].words.split())
#: The language of a text that shows none. Its words are stemmed by their script alone.
UNKNOWN = ""

# The first and last letter of each script, the stemmer for it, and the others that are written in it.
_SCRIPTS = (
    ("\u03b1", "\u03c9", "greek", ()),
    ("\u0430", "\u045f", "russian", ("serbian",)),
    ("\u0561", "\u0587", "armenian", ()),
    ("\u05d0", "\u05f2", None, ("yiddish",)),
    ("\u0621", "\u06d3", "arabic", ("persian",)),
    ("\u0904", "\u0961", "hindi", ("nepali",)),
    ("\u0b85", "\u0bb9", "tamil", ()),
)
# Serbian is also written in Latin letters.
_NOT_LATIN = {name for *_, usual, others in _SCRIPTS for name in (usual, *others)} - {"serbian"}
SAMPLE_CHARS = 2000
# Function words elsewhere, which are as often a sign of English.
_ALSO_ENGLISH = "ale bat bio come den die dove hat hay met mint op par per pour pro van"

_per_thread = threading.local()


def stem(word: str, language: str = UNKNOWN) -> str:
    """The stem of a lower-case word. One in another script than the language's has that script's stem."""
    name: str | None = language if language and language not in _NOT_LATIN else ENGLISH
    if word[:1] >= "\u0370":
        for first, last, usual, others in _SCRIPTS:
            if first <= word[0] <= last:
                name = language if language in others else usual
    if name is None:
        return word
    # A stemmer has state, so threads cannot share one. Its own cache only slows it here.
    stemmers = vars(_per_thread)
    if name not in stemmers:
        stemmers[name] = Stemmer.Stemmer(name if name in Stemmer.algorithms() else ENGLISH, 0)
    return str(stemmers[name].stemWord(word)) or word


def alphabet_of(word: str) -> str:
    """The letters that a slip could put into this word."""
    first, last = next(((one, other) for one, other, *_ in _SCRIPTS if one <= word[0] <= other), ("a", "z"))
    return "".join(filter(str.isalpha, map(chr, range(ord(first), ord(last) + 1))))


def language_named(name: str) -> str | None:
    """The language with this English name or two-letter code."""
    wanted = name.lower().replace("_", "-").partition("-")[0]
    return next((one for one, facts in LANGUAGES.items() if wanted in (one, facts.code)), None)


@cache
def _owners() -> dict[str, list[str]]:
    """For each function word, the languages that have it."""
    owners: dict[str, list[str]] = {}
    for name, facts in LANGUAGES.items():
        for word in facts.words.split():
            owners.setdefault(word, []).append(name)
    for word in _ALSO_ENGLISH.split():
        owners[word].append(ENGLISH)
    return owners


def language_of(text: str, among: Sequence[str] = ()) -> str:
    """With `among`, it is one of those, and the first in any doubt."""
    sample, owners = text[:SAMPLE_CHARS].lower(), _owners()
    words = owners.keys() & sample.split()
    if not among and len(words & ENGLISH_WORDS) > max(0.75 * len(words), 3):  # The usual case, and quick.
        return ENGLISH
    signs = [owners[word] for word in words]
    if not sample.isascii():
        for letter in set(sample) & _own_letters():
            signs.append([name for name, facts in LANGUAGES.items() if letter in facts.letters])
    scores: dict[str, float] = {}
    for names in signs:
        for name in (allowed := [name for name in names if name in among] if among else names):
            scores[name] = scores.get(name, 0) + 1 / len(allowed)
    best = max(sorted(scores), key=lambda name: (round(scores[name], 6), name == ENGLISH), default=UNKNOWN)
    if among:
        return best or among[0]
    held = Counter(name for names in signs for name in names)
    # One foreign word beside an English one is a name or a loan.
    return best if held[best] > 1 or (scores.get(best) == 1 and not held[ENGLISH]) else UNKNOWN


@cache
def _own_letters() -> frozenset[str]:
    return frozenset("".join(facts.letters for facts in LANGUAGES.values()))
