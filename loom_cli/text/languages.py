"""Detects a text's language by its function words, and stems a word for a language."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence
from functools import cache

import Stemmer

from loom_cli.text.function_words import LANGUAGES as LANGUAGES

ENGLISH = "english"
ENGLISH_WORDS = frozenset(LANGUAGES[ENGLISH].words.split())
#: For a text whose language cannot be detected. Each word's script alone then chooses its stemmer.
UNKNOWN = ""

# The first and last letter of each script, its default stemmer, and other languages that use the script.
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
# Function words of other languages that are just as likely to be English words.
_ALSO_ENGLISH = "ale bat bio come den die dove hat hay met mint op par per pour pro van"

_per_thread = threading.local()


def stem(word: str, language: str = UNKNOWN) -> str:
    """The stem of a lower-case word. If it is not in the language's script, its script picks the stemmer."""
    name: str | None = language if language and language not in _NOT_LATIN else ENGLISH
    if word[:1] >= "\u0370":
        for first, last, usual, others in _SCRIPTS:
            if first <= word[0] <= last:
                name = language if language in others else usual
    if name is None:
        return word
    # A stemmer has state, so threads cannot share one. The 0 turns off its cache, which is slower here.
    stemmers = vars(_per_thread)
    if name not in stemmers:
        stemmers[name] = Stemmer.Stemmer(name if name in Stemmer.algorithms() else ENGLISH, 0)
    return str(stemmers[name].stemWord(word)) or word


def alphabet_of(word: str) -> str:
    """The letters of this word's script, any of which a typo could put into it."""
    first, last = next(((one, other) for one, other, *_ in _SCRIPTS if one <= word[0] <= other), ("a", "z"))
    return "".join(filter(str.isalpha, map(chr, range(ord(first), ord(last) + 1))))


def language_named(name: str) -> str | None:
    """The language with this English name or two-letter code."""
    wanted = name.lower().replace("_", "-").partition("-")[0]
    return next((one for one, facts in LANGUAGES.items() if wanted in (one, facts.code)), None)


@cache
def _languages_by_word() -> dict[str, list[str]]:
    """For each function word, the languages that have it."""
    languages_of: dict[str, list[str]] = {}
    for name, facts in LANGUAGES.items():
        for word in facts.words.split():
            languages_of.setdefault(word, []).append(name)
    for word in _ALSO_ENGLISH.split():
        languages_of[word].append(ENGLISH)
    return languages_of


def language_of(text: str, among: Sequence[str] = ()) -> str:
    """The language of a text, or UNKNOWN. With `among`, it is one of those, and the first if in doubt."""
    sample, languages_of = text[:SAMPLE_CHARS].lower(), _languages_by_word()
    words = languages_of.keys() & sample.split()
    if not among and len(words & ENGLISH_WORDS) > max(0.75 * len(words), 3):  # The usual case, and quick.
        return ENGLISH
    # Each function word or special letter is one sign, whose vote is split among the languages that have it.
    signs = [languages_of[word] for word in words]
    if not sample.isascii():
        for letter in set(sample) & _own_letters():
            signs.append([name for name, facts in LANGUAGES.items() if letter in facts.letters])
    scores: dict[str, float] = {}
    for names in signs:
        allowed = [name for name in names if name in among] if among else names
        for name in allowed:
            scores[name] = scores.get(name, 0) + 1 / len(allowed)
    best = max(sorted(scores), key=lambda name: (round(scores[name], 6), name == ENGLISH), default=UNKNOWN)
    if among:
        return best or among[0]
    sign_counts = Counter(name for names in signs for name in names)
    # A single foreign word beside an English one is probably a name or a loanword.
    return best if sign_counts[best] > 1 or (scores.get(best) == 1 and not sign_counts[ENGLISH]) else UNKNOWN


@cache
def _own_letters() -> frozenset[str]:
    return frozenset("".join(facts.letters for facts in LANGUAGES.values()))
