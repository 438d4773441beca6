"""Picks the part of a note that a reader can act on. Whoever has the problem need not be told it again."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from loom_cli.markdown import blocks
from loom_cli.search.candidate import Clues

#: A note this short comes whole, and a part of a longer one is about this long at most.
ANSWER_CHARS = 650

# Headings as templates for decisions, solved problems and incidents have them, in lower case.
_ANSWERS = """decision outcome, decision, decisions, solution, solutions, fix, what fixed it, how to fix,
    how to fix it, resolution, answer, cure, remedy, workaround, mitigation, chosen option, tl dr,
    entscheidung, lösung, abhilfe, décision, correctif, decisión, solución, decisão, solução, decisione,
    soluzione, besluit, oplossing, decyzja, rozwiązanie, решение, 决定, 决策, 解决方案, 解决方法, 解决办法,
    解決方案, 決定, 解決策, 解決方法, 対処, 対処法, 対策, 결정, 해결, 해결 방법"""
# These are the answer only beside a problem. In a guide they are one subject among others.
_ADVICE = """guidance, reusable rule, rule, rules, recommendation, recommendations, lesson, lessons,
    lessons learned, takeaway, takeaways, conclusion, how to apply, action items, prevention"""
_PROBLEMS = """problem, problems, problem statement, context, context and problem statement, symptom,
    symptoms, what happened, issue, error, question, background, motivation, kontext, problème, contexte,
    problema, contexto, проблема, контекст, 问题, 問題, 背景, 现象, 症状, 문제"""
_ASIDES = """status, date, deciders, what didn t work, what did not work, considered options, alternatives,
    alternatives considered, decision drivers, verification, related, related issues, related docs,
    references, links, see also"""
# A short note may mark its parts with a word and a colon, in place of headings.
_LABEL = r"(?m)^(?:[-*] )?[*_]{0,2}([^\W\d_][^\n:*_\uff1a]{0,24}+)[*_]{0,2}[:\uff1a]"
_LABEL_LEVEL = 7
_LOOKED_AT_CHARS = 500_000


class Answer(NamedTuple):
    text: str
    is_whole: bool


class _Section(NamedTuple):
    name: str
    level: int
    start: int
    #: Where the next section begins that is not inside it.
    end: int


def answer_in(body: str, title: str, clues: Clues | None) -> Answer:
    """All of a short note. Else its decision, solution or rule. Else the passage that matches the clues.

    The text may be longer than `ANSWER_CHARS`, and is for the caller to cut.
    """
    sections = _sections(body[:_LOOKED_AT_CHARS])
    is_titled = sections and sections[0].name == _name(title) and not body[: sections[0].start].strip()
    start = _after_heading(body, sections[0]) if is_titled else 0
    if len(body[start:].strip()) <= ANSWER_CHARS:
        return Answer(body[start:].strip(), True)
    answers = [one for one in _answers(sections) if body[_after_heading(body, one) : one.end].strip()]
    if len(answers) == 1 or (answers and clues is None):
        return Answer(_text_of(body, answers[0]), False)
    if answers and clues:  # It tells of several problems.
        place = _best_passage(body, clues)
        return Answer(_text_of(body, next((one for one in answers if one.end > place), answers[-1])), False)
    passed_over = [one for one in sections if one.name in _listed(f"{_PROBLEMS}, {_ASIDES}")]
    place = max(_reading_from(body, _best_passage(body, clues) if clues else start, passed_over), start)
    end = next((one.start for one in sections if one.start > place + ANSWER_CHARS // 3), len(body))
    return Answer(body[place:end][: 2 * ANSWER_CHARS].strip(), False)


@cache
def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]


def _name(heading: str) -> str:
    """Without its number, its article and its marks."""
    return " ".join(re.findall(r"[^\W\d_]+", heading.casefold())).removeprefix("the ")


def _sections(body: str) -> list[_Section]:
    known = {*_listed(_ANSWERS), *_listed(_ADVICE), *_listed(_PROBLEMS)}
    starts: list[tuple[str, int, int]] = []
    for block in blocks(body, exact=False):
        if block.kind == "heading":
            label = _name(re.split(r"[:(\uff1a]| [-\u2013\u2014] ", block.title)[0])
            starts.append((label if label in known else _name(block.title), block.level, block.start))
        elif block.kind == "text":
            labels = re.compile(_LABEL).finditer(body, block.start, block.end)
            starts += [(_name(one[1]), _LABEL_LEVEL, one.start()) for one in labels if _name(one[1]) in known]
    sections: list[_Section] = []
    next_start = dict.fromkeys(range(1, _LABEL_LEVEL + 1), len(body))
    for name, level, start in reversed(starts):
        sections.append(_Section(name, level, start, next_start[level]))
        next_start |= dict.fromkeys(range(level, _LABEL_LEVEL + 1), start)
    return sections[::-1]


def _answers(sections: Sequence[_Section]) -> list[_Section]:
    """The sections with the likeliest name for an answer. A heading goes before a label."""
    has_problem = any(one.name in _listed(_PROBLEMS) for one in sections)
    names = _listed(_ANSWERS) + (_listed(_ADVICE) if has_problem else [])
    named = [one for one in sections if one.name in names]
    best = min(named, key=lambda one: (one.level == _LABEL_LEVEL, names.index(one.name)), default=None)
    if best is None or best.name in _listed(_ADVICE):
        return [one for one in named if best and one.name == best.name]
    return [one for one in named if one.name in _listed(_ANSWERS) and one.level == best.level][:100]


def _after_heading(body: str, section: _Section) -> int:
    if section.level == _LABEL_LEVEL:
        return section.start
    return section.start + next(blocks(body[section.start : section.start + 2000], exact=False)).end


def _text_of(body: str, section: _Section) -> str:
    return body[section.start : section.end][: 2 * ANSWER_CHARS].strip()


def _best_passage(body: str, clues: Clues) -> int:
    """Where it starts."""
    from loom_cli.search.snippets import scored_passages

    scores = scored_passages(body, *clues)
    return max(scores, key=scores.__getitem__).start if scores else 0


def _reading_from(body: str, best: int, passed_over: Sequence[_Section]) -> int:
    """Where to begin for the passage at `best`. If its section is passed over, that is where it ends."""
    place = best
    for section in passed_over:
        if section.start <= place < section.end:
            place = section.end
    place = place if place < len(body) else best
    # A paragraph is hard to follow from its middle.
    paragraph = max(body.rfind("\n\n", 0, place + 1), 0)
    return paragraph if place - paragraph < ANSWER_CHARS * 2 // 3 else place
