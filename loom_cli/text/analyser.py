"""Turns text into search terms, the same way for notes, memories and queries."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from operator import add

from loom_cli.text.function_words import LANGUAGES
from loom_cli.text.languages import ENGLISH, ENGLISH_WORDS, UNKNOWN, language_of, stem
from loom_cli.text.normal_forms import normal_form

# SQLite's FTS5 is given finished terms, and must split them only at spaces. So their punctuation is listed.
FTS_TOKENIZER = "ascii tokenchars '-_./:@+#'"

STOP_WORDS = ENGLISH_WORDS

#: Scripts without spaces are normally indexed by single characters and by pairs of them. This suffix on
#: a language's name says that a text is indexed by single characters only.
UNPAIRED = "/unpaired"

# Pairs are nearly all distinct, which makes them slow to index. In a text with more unspaced characters
# than this, a pair is searched for as a phrase of two characters instead.
_MOST_PAIRED_CHARS = 100_000
# A term that separates two runs of single characters, so that no phrase matches across them.
_GAP = "."
_LONGEST_TERM = 100
# A shorter stem would match the start of too many words in other languages.
_SHORTEST_FOREIGN_STEM = 4
_CACHED_WORDS = 300_000
_BLOCK_CHARS = 200_000
_TOKEN = r"(?:(?<![{w}-])--?(?=[a-zA-Z]))?[{w}]+(?:(?:[-./:@]|::|://)[{w}]+)*(?:(?:\+\+|[+#])(?![{w}]))?"
_PLAIN_TOKEN = re.compile(_TOKEN.format(w=r"\w"))
_PUNCTUATION = ".,;:!?()[]*`\"'"
_JOINERS = re.compile(r"[-_./:@+#]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z]{2})(?=[A-Z])")
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0002ffff"
)
# How characters are folded for search. First, accents and vowel points are dropped.
_FOLDS: dict[int, str | None] = {
    **dict.fromkeys((*range(0x300, 0x370), *range(0x591, 0x5BE), *range(0x64B, 0x653))),
    **dict.fromkeys((0x5BF, 0x5C1, 0x5C2, 0x5C4, 0x5C5, 0x5C7, 0x670)),
    # So are invisible characters: joiners, direction marks and variation selectors.
    **dict.fromkeys((0xAD, 0x61C, *range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x206A))),
    **dict.fromkeys((*range(0xFE00, 0xFE10), 0xFEFF, *range(0xE0100, 0xE0120))),
    # Unicode does not decompose these into plain letters or hyphens.
    **dict(zip(map(ord, "øØłŁđĐı\u2010\u2011"), "oOlLdDi--", strict=True)),
    **dict(zip(map(ord, "æÆœŒ"), ("ae", "AE", "oe", "OE"), strict=True)),
}


def _fold(word: str) -> str:
    if word.isascii():
        return word
    # Keep the Cyrillic short i whole: it is a letter of its own, and the Russian stemmer needs it.
    apart = normal_form("NFKD", word).replace("\u0438\u0306", "\u0439").replace("\u0418\u0306", "\u0419")
    return normal_form("NFC", apart.translate(_FOLDS))


def _is_alphabetic(word: str) -> bool:
    """Whether a word can do without `_wide_patterns`, which take milliseconds to compile."""
    return word.isascii() or all(char < "\u0900" or "\u1800" <= char < "\u2600" for char in word)


@cache
def _wide_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The pattern for a run of unspaced scripts, and one for a token that allows Indic scripts and emoji."""
    # \w leaves out the vowel signs of Indic scripts, which belong to their words.
    token = _TOKEN.format(w=r"\w\u0900-\u0963\u0966-\u0dff")
    return re.compile(f"([{_UNSPACED}]+)"), re.compile(token + r"|[\u2600-\u27bf\U0001f300-\U0001faff]")


def _identifier_forms(token: str) -> list[str]:
    """A joined token, and the smaller joined tokens in it that someone would search for."""
    forms = [token, token.lstrip("-")]
    for piece in re.split(r"[/:@]+", forms[1]):
        forms += [piece, re.sub(r"^v(?=\d)|\.[a-z]{1,4}$", "", piece)]
    return [form for form in dict.fromkeys(forms) if _JOINERS.search(form)]


def _split_token(token: str) -> tuple[list[str], list[str]]:
    """The identifiers and the lower-case words of one token."""
    token = token.strip("_")
    parts = [token] if token.isalnum() else [part for part in _JOINERS.split(token) if part]
    identifiers = _identifier_forms(token.casefold()) if parts and parts != [token] else []
    words = []
    for part in parts:
        words.append(part.casefold())
        if not part[1:].islower():
            humps = _CAMEL_HUMP.split(part)
            if len(humps) > 1:
                words += [hump.casefold() for hump in humps]
    return identifiers, words


def _with_pairs(run: str) -> str:
    """The terms of a run of unspaced script: its characters and their pairs, so `abc` gives `a ab b bc c`.

    Single characters let a one-character query match. In this order, the terms of a phrase are
    consecutive terms of any sentence that contains it.
    """
    terms = [""] * (2 * len(run) - 1)
    chars = list(run)
    terms[::2] = chars
    terms[1::2] = map(add, chars, chars[1:])
    return " ".join(terms)


def split_word(word: str, *, for_query: bool = False) -> tuple[list[str], list[str]]:
    """The identifiers and the unstemmed words in a run of text without spaces."""
    word = _fold(word)
    if _is_alphabetic(word):
        runs, token_pattern = [word], _PLAIN_TOKEN
    else:
        unspaced, token_pattern = _wide_patterns()
        runs = unspaced.split(word)
    identifiers: list[str] = []
    words: list[str] = []
    for position, run in enumerate(runs):
        if position % 2:
            words += map(add, run, run[1:]) if for_query and len(run) > 1 else _with_pairs(run).split()
            continue
        for token in token_pattern.findall(run):
            token_identifiers, token_words = _split_token(token)
            identifiers += token_identifiers
            words += token_words
    return [term[:_LONGEST_TERM] for term in identifiers], [term[:_LONGEST_TERM] for term in words]


def _with_accents(chunk: str, words: list[str]) -> list[str]:
    """The words of `split_word` as they were written."""
    if chunk.isascii():
        return words
    written = re.findall(r"[^\W\d_]+", normal_form("NFC", chunk).replace("\u0130", "i").lower())
    by_fold = {_fold(word).casefold(): word for word in written}
    return [by_fold.get(word, word) for word in words]


def forms_of(word: str, language: str) -> list[str]:
    """The terms for a lower-case word: its stems with and without accents.

    Stemmers need the accents, but people often leave them out.
    """
    if language.endswith(UNPAIRED):
        is_unspaced = not word.isascii() and _wide_patterns()[0].fullmatch(word)
        return [" ".join(word)] if is_unspaced else forms_of(word, language.removesuffix(UNPAIRED))
    bare = stem(_fold(word).casefold(), language)
    if word.isascii() or language in (UNKNOWN, ENGLISH) or word[0] >= "\u0370":
        return [_fold(bare)]
    return list(dict.fromkeys([_fold(stem(word, language)).casefold(), _fold(bare)]))


def _split_unspaced(text: str) -> list[str]:
    """Split a text so that the odd items are its runs of unspaced scripts. Only those runs are folded."""
    text = normal_form("NFKC", text)
    if _dropped_in_runs().search(text):
        text = normal_form("NFC", _dropped_in_runs().sub("", text))
    return _wide_patterns()[0].split(text)


@cache
def _dropped_in_runs() -> re.Pattern[str]:
    dropped = "".join(chr(char) for char, fold in _FOLDS.items() if fold is None)
    return re.compile(f"[{dropped}](?<=[{_UNSPACED}].)[{dropped}]*+")


class _WordCache(dict[str, str]):
    """Words repeat, so nearly all analysis is one dictionary look-up."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, word: str) -> str:
        if len(self) > _CACHED_WORDS:
            self.clear()
        bare = word.strip(_PUNCTUATION)
        if bare != word:
            terms = self[bare]
        elif word.isascii() and self._language == ENGLISH:
            is_plain = word.isalpha() and word[1:].islower()
            identifiers, words = ([], [word.lower()[:_LONGEST_TERM]]) if is_plain else split_word(word)
            terms = " ".join([*identifiers, *map(stem, words)])
        else:
            terms = self._terms_in_any_language(word)
        if len(word) <= _LONGEST_TERM:
            self[word] = terms
        return terms

    def _terms_in_any_language(self, word: str) -> str:
        parts = [word] if _is_alphabetic(word) else _split_unspaced(word)
        if len(parts) > 1:
            parts[::2] = (analyse(part, self._language) for part in parts[::2])
            parts[1::2] = map(_with_pairs, parts[1::2])
            return " ".join(filter(None, parts))
        identifiers, words = split_word(word)
        forms = (form for one in _with_accents(word, words) for form in forms_of(one, self._language))
        return " ".join([*identifiers, *forms])


@cache
def _terms_of_word(language: str) -> Callable[[str], str]:
    return _WordCache(language).__getitem__


def analyse(text: str, language: str = UNKNOWN) -> str:
    """The terms of a text, in order, separated by single spaces."""
    if len(text) > _BLOCK_CHARS:
        # In blocks, so that a huge note is never a list of millions of strings.
        blocks = re.finditer(rf"(?s).{{1,{_BLOCK_CHARS - 1000}}}\S{{0,1000}}", text)
        return " ".join(filter(None, (analyse(block.group(), language) for block in blocks)))
    if language.endswith(UNPAIRED):
        parts, language = _split_unspaced(text), language.removesuffix(UNPAIRED)
        between = {part: analyse(part, language) or _GAP for part in set(parts[::2])}
        parts[::2] = map(between.__getitem__, parts[::2])
        parts[1::2] = map(" ".join, parts[1::2])
        return " ".join(parts).removeprefix(_GAP).removesuffix(_GAP).strip()
    return " ".join(filter(None, map(_terms_of_word(language or ENGLISH), text.split())))


def as_indexed(language: str, text: str) -> str:
    """The language to analyse a note in, with the suffix `UNPAIRED` if it has too much unspaced text."""
    if len(text) <= _MOST_PAIRED_CHARS or text.isascii():
        return language
    step = len(text) // 10_000
    unspaced = step * sum(map(len, _wide_patterns()[0].findall(text[::step])))
    return language + UNPAIRED if unspaced > _MOST_PAIRED_CHARS else language


def query_words(query: str) -> dict[str, list[str]]:
    """The distinct terms to look for, each with the query's words that it came from.

    Stop words count only when there is nothing else. An identifier is not stemmed.
    """
    language = language_of(query)
    foreign = LANGUAGES[language].words.split() if language else []
    kept: dict[str, list[str]] = {}
    stopped: dict[str, list[str]] = {}
    for chunk in query.split():
        identifiers, words = split_word(chunk, for_query=True)
        for name in identifiers:
            kept.setdefault(name, []).append(name)
        for word, written in zip(words, _with_accents(chunk, words), strict=True):
            is_stop = word in STOP_WORDS or written in foreign
            group = stopped if is_stop else kept
            group.setdefault(_fold(stem(word)), []).append(written)
    return kept or stopped


class Searchable:
    """A text that is asked for many words."""

    def __init__(self, text: str) -> None:
        self._chunks = _fold(text).split()
        self._lower = " ".join(self._chunks).casefold()

    def holds(self, word: str) -> bool:
        """Whether it holds a word or identifier of `query_words` itself, and not merely one with its stem."""
        word = _fold(word).casefold()
        if word not in self._lower:
            return False
        chunks = (chunk for chunk in self._chunks if word in chunk.casefold())
        return f" {word} " in self._lower or any(word in terms for one in chunks for terms in split_word(one))


def query_terms(query: str) -> list[str]:
    return list(query_words(query))


def forms_in(words: dict[str, list[str]], language: str) -> dict[str, list[str]]:
    """For each term of `query_words`, the terms that a text in this language would have for it."""
    return {
        term: [term]
        if language in (UNKNOWN, ENGLISH) or _JOINERS.search(term)
        else list(dict.fromkeys(form for word in dict.fromkeys(written) for form in forms_of(word, language)))
        for term, written in words.items()
    }


def foreign_stems(words: dict[str, list[str]], languages: Iterable[str]) -> list[tuple[str, str, str]]:
    """A (term, stem, language) for each stem that a query term has in these languages, other than English.

    They are for matching a text that is too short to show its language, and so may be in any of them.
    """
    return [
        (term, form, language)
        for language in sorted(set(languages) & LANGUAGES.keys() - {ENGLISH})
        for term, forms in forms_in(words, language).items()
        for form in forms
        if len(form) >= _SHORTEST_FOREIGN_STEM and form.isalpha() and form[0] < "\u0370"
    ]


def fts_any(terms: Iterable[str], operator: str = "OR") -> str:
    """An FTS5 query for these terms. A term never holds a quote, so it cannot be read as syntax."""
    return f" {operator} ".join(f'"{term}"' for term in terms)
