"""Picks the passage and the line of a note that show why it was found."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from loom_cli.embedding.passages import Passage, split_passages
from loom_cli.notes.model import NoteFile, shorten
from loom_cli.text.analyser import UNPAIRED, analyse

_SNIPPET_CHARS = 240
_LEAD_CHARS = 50
_LONG_CHARS = 10_000
_REGION_CHARS = 500_000
# The characters that analysis may change: all but ASCII, Thai, kana, Han, Hangul and their punctuation.
_MAY_FOLD = (
    r"[\x80-\u0dff\u0e33\u0e80-\u200f\u2027-\u2fff\u3003-\u3007\u3020-\u3040\u3099-\u309f\u30ff-\u33ff]"
    r"|[^\x00-\ud7ff\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]"
)


class Excerpt(NamedTuple):
    line: int
    snippet: str
    passage: str


def _scorer(body: str, weights: Mapping[str, float], language: str) -> Callable[[str], float]:
    """A function that gives the weight of the terms that a piece of this body holds."""
    language = language.removesuffix(UNPAIRED)
    # The narrower pattern takes milliseconds to compile, which is worth it only for a long note.
    not_plain = _MAY_FOLD if len(body) > _LONG_CHARS and not body.isascii() else r"[^\x00-\x7f]"
    may_fold = not_plain if language in ("", "english") else r"\w"
    may_match = re.compile("|".join([*map(_start_of, weights), may_fold])).search

    def worth(text: str) -> float:
        if not may_match(text.lower()):
            return 0
        terms = f" {analyse(' '.join(word for word in text.split() if may_match(word.lower())), language)} "
        return sum(weight for term, weight in weights.items() if f" {term} " in terms)

    return worth


def scored_passages(
    body: str, weights: Mapping[str, float], closest: int | None, language: str
) -> dict[Passage, float]:
    """How well each passage matches the query's terms. `closest` is the number of the best by meaning."""
    weights = _joined(weights)
    worth, skip = _scorer(body, weights, language), _region_of_interest(body, weights)
    scores = {}
    for number, (start, end, heading) in enumerate(split_passages(body[skip : skip + _REGION_CHARS])):
        for_meaning = sum(weights.values()) / 3 if number == closest and not skip else 0
        scores[Passage(skip + start, skip + end, heading)] = (
            worth(body[skip + start : skip + end]) + for_meaning
        )
    return scores


def _joined(weights: Mapping[str, float]) -> dict[str, float]:
    """In the index of a very long Chinese note a pair of characters is two terms. Here it is one."""
    return {term.replace(" ", ""): weight for term, weight in weights.items()}


def excerpt(note: NoteFile, weights: Mapping[str, float], closest: int | None, language: str = "") -> Excerpt:
    """The best passage, and its best line."""
    worth = _scorer(note.body, _joined(weights), language)
    scores = scored_passages(note.body, weights, closest, language)
    best = max(scores, key=scores.__getitem__, default=None)
    start, end = (note.body_start + best.start, note.body_start + best.end) if best else (0, 0)
    passage = note.file.text[start:end].strip()
    in_body = best is not None and scores[best] > 0
    lines = list(
        re.compile(r"[^\r\n]+").finditer(note.file.text, *(start, end) if in_body else (0, note.body_start))
    )
    if not lines:
        return Excerpt(note.file.line_at(start), shorten(passage, _SNIPPET_CHARS), passage)
    line = max(lines, key=lambda found: worth(found.group()))
    number = note.file.line_at(line.start())
    if in_body:
        return Excerpt(number, _around(note.file.text, line, end, worth), passage)
    # The match is in the header. A title is shown anyway, so then the body's start says more.
    if worth(line.group()) and not line.group().lower().startswith("title"):
        return Excerpt(number, shorten(line.group(), _SNIPPET_CHARS), passage)
    return Excerpt(note.file.line_at(start) if best else number, shorten(passage, _SNIPPET_CHARS), passage)


def _start_of(term: str) -> str:
    """A pattern for the words that could have this stem: stemming changes at most its last two letters."""
    return re.escape(term[: max(len(term) - 2, 1)] if term.isascii() else term)


def _region_of_interest(body: str, weights: Mapping[str, float]) -> int:
    """Where to start looking in a body too long to look through: just before its rarest term."""
    for term in sorted(weights, key=weights.__getitem__, reverse=True) if len(body) > _REGION_CHARS else ():
        for pattern in (re.escape(term), _start_of(term)):
            if found := re.search(pattern, body, re.IGNORECASE):
                return found.start() - 2000 if found.start() > _REGION_CHARS // 2 else 0
    return 0


def _around(text: str, line: re.Match[str], end: int, worth: Callable[[str], float]) -> str:
    """The text from the start of a line, or from just before its weightiest word if that is far in."""

    start = line.start()
    word = max(
        re.compile(r"\S{1,40}").finditer(text, *line.span()),
        key=lambda found: worth(found.group()),
        default=line,
    )
    if word.end() - start > 2 * _LEAD_CHARS and word is not line:
        start = text.find(" ", word.start() - _LEAD_CHARS, word.start()) + 1 or max(start, word.start() - 20)
    is_cut = start > 0 and text[start - 1] not in "\r\n"
    return "\u2026" * is_cut + shorten(text[start:end], _SNIPPET_CHARS)
