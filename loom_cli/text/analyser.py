"""Turns text into search terms, the same way for notes, memories and queries."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from operator import add

from loom_cli.text.function_words import LANGUAGES
from loom_cli.text.languages import ENGLISH, ENGLISH_WORDS, UNKNOWN, language_of, stem
from loom_cli.text.normal_forms import normal_form

# FTS5 gets finished terms, and is to split them at spaces only. This lists their punctuation.
FTS_TOKENIZER = "ascii tokenchars '-_./:@+#'"

STOP_WORDS = ENGLISH_WORDS

#: Ends the language of a text whose unspaced scripts are indexed by single characters, without their pairs.
UNPAIRED = "/unpaired"

# Pairs are nearly all distinct, which makes them slow to index. A pair is found as a phrase instead.
_MOST_PAIRED_CHARS = 100_000
# Stands between two runs of single characters, so that no phrase joins them.
_GAP = "."
_LONGEST_TERM = 100
# A shorter stem begins too many words of other languages.
_TELLING_STEM = 4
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
# Accents and vowel points are dropped; these letters have no decomposition that would do it.
_FOLDS: dict[int, str | None] = {
    **dict.fromkeys((*range(0x300, 0x370), *range(0x591, 0x5BE), *range(0x64B, 0x653))),
    **dict.fromkeys((0x5BF, 0x5C1, 0x5C2, 0x5C4, 0x5C5, 0x5C7, 0x670)),
    # Unseen: joiners, marks of direction, and selectors of a glyph.
    **dict.fromkeys((0xAD, 0x61C, *range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x206A))),
    **dict.fromkeys((*range(0xFE00, 0xFE10), 0xFEFF, *range(0xE0100, 0xE0120))),
    **dict(zip(map(ord, "øØłŁđĐı\u2010\u2011"), "oOlLdDi--", strict=True)),
    **dict(zip(map(ord, "æÆœŒ"), ("ae", "AE", "oe", "OE"), strict=True)),
}


def _fold(word: str) -> str:
    if word.isascii():
        return word
    # The short i is a letter of its own, and Russian endings depend on it.
    apart = normal_form("NFKD", word).replace("\u0438\u0306", "\u0439").replace("\u0418\u0306", "\u0419")
    return normal_form("NFC", apart.translate(_FOLDS))


def _is_alphabetic(word: str) -> bool:
    """Compiling the patterns for other scripts takes milliseconds that such text need not pay."""
    return word.isascii() or all(char < "\u0900" or "\u1800" <= char < "\u2600" for char in word)


@cache
def _wide_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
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
        if not part[1:].islower() and len(humps := _CAMEL_HUMP.split(part)) > 1:
            words += [hump.casefold() for hump in humps]
    return identifiers, words


def _with_pairs(run: str) -> str:
    """Notes hold single characters too, so that a one-character query finds them.

    They stand between the pairs, so that the terms of a phrase are a run of the terms of its sentence.
    """
    terms = [""] * (2 * len(run) - 1)
    terms[::2] = chars = list(run)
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
    """The terms for a lower-case word. Stemmers need its accents, and people leave them out."""
    if language.endswith(UNPAIRED):
        is_unspaced = not word.isascii() and _wide_patterns()[0].fullmatch(word)
        return [" ".join(word)] if is_unspaced else forms_of(word, language.removesuffix(UNPAIRED))
    bare = stem(_fold(word).casefold(), language)
    if word.isascii() or language in (UNKNOWN, ENGLISH) or word[0] >= "\u0370":
        return [_fold(bare)]
    return list(dict.fromkeys([_fold(stem(word, language)).casefold(), _fold(bare)]))


def _split_unspaced(text: str) -> list[str]:
    """Other text and folded runs of unspaced scripts, in turns. The other text keeps its accents."""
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
        if (bare := word.strip(_PUNCTUATION)) != word:
            terms = self[bare]
        elif word.isascii() and self._language == ENGLISH:
            is_plain = word.isalpha() and word[1:].islower()
            identifiers, words = ([], [word.lower()[:_LONGEST_TERM]]) if is_plain else split_word(word)
            terms = " ".join([*identifiers, *map(stem, words)])
        elif not _is_alphabetic(word) and len(parts := _split_unspaced(word)) > 1:
            parts[::2] = (analyse(part, self._language) for part in parts[::2])
            parts[1::2] = map(_with_pairs, parts[1::2])
            terms = " ".join(filter(None, parts))
        else:
            identifiers, words = split_word(word)
            forms = (form for one in _with_accents(word, words) for form in forms_of(one, self._language))
            terms = " ".join([*identifiers, *forms])
        if len(word) <= _LONGEST_TERM:
            self[word] = terms
        return terms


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
    """The language to analyse a note in, marked as `UNPAIRED` if it has very much in unspaced scripts."""
    if len(text) <= _MOST_PAIRED_CHARS or text.isascii():
        return language
    step = len(text) // 10_000
    unspaced = step * sum(map(len, _wide_patterns()[0].findall(text[::step])))
    return language + UNPAIRED * (unspaced > _MOST_PAIRED_CHARS)


def query_words(query: str) -> dict[str, list[str]]:
    """The distinct terms to look for, each with the words that asked for it.

    Stop words count only when there is nothing else. An identifier stands for itself.
    """
    foreign = LANGUAGES[language].words.split() if (language := language_of(query)) else []
    kept: dict[str, list[str]] = {}
    stopped: dict[str, list[str]] = {}
    for chunk in query.split():
        identifiers, words = split_word(chunk, for_query=True)
        for name in identifiers:
            kept.setdefault(name, []).append(name)
        for word, written in zip(words, _with_accents(chunk, words), strict=True):
            is_stop = word in STOP_WORDS or written in foreign
            (stopped if is_stop else kept).setdefault(_fold(stem(word)), []).append(written)
    return kept or stopped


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


def telling_stems(words: dict[str, list[str]], languages: Iterable[str]) -> list[tuple[str, str, str]]:
    """Each term with each foreign stem of it, and that language: a text too terse to tell may be in any."""
    return [
        (term, form, language)
        for language in sorted(set(languages) & LANGUAGES.keys() - {ENGLISH})
        for term, forms in forms_in(words, language).items()
        for form in forms
        if len(form) >= _TELLING_STEM and form.isalpha() and form[0] < "\u0370"
    ]


def fts_any(terms: Iterable[str], operator: str = "OR") -> str:
    """An FTS5 query for these terms. None holds a quote, so none can be read as syntax."""
    return f" {operator} ".join(f'"{term}"' for term in terms)
