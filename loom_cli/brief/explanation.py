"""Why each note that came near a task was shown, or was not."""

from __future__ import annotations

from collections.abc import Container

from loom_cli.results import Result
from loom_cli.search.tasks import Choice, Match

_MOST_REFUSED = 5
_MOST_TERMS = 8


class Weighing(Result):
    """`fit` is `words + record + meaning`. A strict brief shows no note with less than `least_fit`.

    A note that quotes an error has no fit.
    """

    slug: str
    shown: bool
    reason: str
    fit: float | None
    least_fit: float | None
    words: float | None
    record: float | None
    meaning: float | None
    #: The stems that it shares with the task, the most telling first.
    terms: list[str]

    def __str__(self) -> str:
        text = f"{'Shown' if self.shown else 'Not shown'}, since {self.reason}."
        if self.fit is None:
            return text
        needed = "" if self.least_fit is None else f" of {self.least_fit:.1f} needed"
        parts = {"words": self.words, "track record": self.record, "meaning": self.meaning}
        named = ", ".join(f"{name} {value:+.1f}" for name, value in parts.items() if value)
        return f"{text} Fit {self.fit:.1f}{needed} ({named}); terms: {' '.join(self.terms) or 'none'}"


def explained(choice: Choice, shown: Container[str]) -> list[Weighing]:
    refused = [match for match in choice.weighed if match.refusal is not None][:_MOST_REFUSED]
    return [_weighing(match, match.note.slug in shown, choice.least_fit) for match in choice.shown + refused]


def _weighing(match: Match, is_shown: bool, least: float | None) -> Weighing:
    if not is_shown:
        reason = match.refusal or "there was no room for it"
    elif match.quote:
        reason = f"it quotes the error '{match.quote}'"
    else:
        reason = "it is among the best hits" if least is None else "it fits"
    fit = match.fit
    figures = (fit.total, least, fit.words, fit.record, fit.meaning) if fit else (None,) * 5
    total, needed, words, record, meaning = (None if one is None else round(one, 2) for one in figures)
    terms = fit.terms[:_MOST_TERMS] if fit else []
    return Weighing(match.note.slug, is_shown, reason, total, needed, words, record, meaning, terms)
