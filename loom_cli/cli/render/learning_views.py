"""How runs and statistics look at a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from loom_cli import times
from loom_cli.cli.render.table import table, with_remarks
from loom_cli.cli.render.terminal import show, text_line
from loom_cli.cli.render.text import count

if TYPE_CHECKING:
    from loom_cli.brief.explanation import Weighing
    from loom_cli.results import Listing
    from loom_cli.runs.stats import Rate, Stats
    from loom_cli.runs.verdicts import RunInfo

_BAR_CELLS = 20
_PERIODS = 12
_WAYS_TO_A_RUN = "They come from `loom connect`, `loom run` or `loom attribute`."
_VERDICT_STYLES = {"success": "good", "failure": "bad", "none": "yellow"}


def _verdict(run: RunInfo) -> str:
    return "pending" if run.verdict == "none" else run.verdict


def runs(listing: Listing[RunInfo]) -> None:
    rows = [
        (
            run.id,
            _verdict(run),
            len(run.notes),
            "; ".join(run.queries),
            run.name or "",
            run.by or "",
            times.ago(run.at),
        )
        for run in listing
    ]
    columns = {
        "ID": "slug",
        "VERDICT": "magenta",
        "NOTES": "",
        "QUERIES": "",
        "NAME": "quiet",
        "BY": "quiet",
        "ENDED": "quiet",
    }
    empty = text_line(f"No runs to show. {_WAYS_TO_A_RUN}", "quiet")
    show(table(columns, rows, "QUERIES", ["NAME", "BY"]) if rows else empty)


def weighings(explained: list[Weighing]) -> None:
    lines = [
        line
        for one in explained
        for line in (text_line(one.slug, "slug"), text_line(f"  {one}", "" if one.shown else "quiet"))
    ]
    show(*_section("Why", lines))


def run(found: RunInfo) -> None:
    facts = [
        found.name,
        found.by and f"by {found.by}",
        times.ago(found.at),
        found.judged_by and f"judged by {found.judged_by}",
    ]
    parts: list[RenderableType] = [
        text_line(f"{found.id}  ", "slug") + text_line(_verdict(found), _VERDICT_STYLES[found.verdict]),
        text_line(" \u00b7 ".join(filter(None, facts)), "quiet"),
        "",
    ]
    rows = [(note.slug, f"{note.use} {note.order or ''}", "; ".join(note.queries)) for note in found.notes]
    columns = {"NOTE": "slug", "USE": "magenta", "FOUND BY": ""}
    parts.append(table(columns, rows, "FOUND BY") if rows else text_line("It used no note.", "quiet"))
    parts += [text_line("Shown: ", "quiet") + text_line(slug, "slug") for slug in found.shown]
    parts += [text_line("Written: ", "quiet") + text_line(slug, "slug") for slug in found.written]
    parts += [text_line("Found nothing: ", "yellow") + text_line(query) for query in found.missed]
    parts += [text_line("Commit: ", "quiet") + text_line(commit) for commit in found.commits]
    show(*parts)


def _bar(successes: int, runs: int, most: int) -> Text:
    cells = max(round(_BAR_CELLS * runs / most), 1)
    good = round(cells * min(successes, runs) / runs) if runs else 0
    return Text.assemble(
        ("\u2588" * good, "good"), ("\u2591" * (cells - good), "bad"), " " * (_BAR_CELLS - cells)
    )


def _rate(label: str, rate: Rate) -> Text:
    if rate.success_rate is None or rate.interval is None:
        return text_line(f"{'':{_BAR_CELLS + 5}}  {label}: no runs yet", "quiet")
    low, high = rate.interval
    details = text_line(f"  {low:.0%} to {high:.0%}, from {count(rate.runs, 'run')}", "quiet")
    return (
        _bar(rate.successes, rate.runs, rate.runs)
        + text_line(f" {rate.success_rate:>4.0%}  {label}")
        + details
    )


def _section(heading: str, lines: list[Text]) -> list[RenderableType]:
    return ["", text_line(heading, "bold"), *lines] if lines else []


def stats(result: Stats) -> None:
    rate = "" if result.success_rate is None else f", {result.success_rate:.0%} successful"
    waiting = f", {result.pending:,} more without a verdict" if result.pending else ""
    parts: list[RenderableType] = [
        text_line(f"{count(result.notes, 'note')}, {count(result.runs, 'run')}{rate}{waiting}", "bold")
    ]
    if result.runs:
        rates = [_rate("with notes", result.with_notes), _rate("without notes", result.without_notes)]
        parts += _section("Is it helping?", [*rates, text_line(result.conclusion)])
    else:
        parts.append(text_line(f"No outcomes yet. {_WAYS_TO_A_RUN}", "quiet"))
    if holdout := result.holdout:
        rates = [_rate("hooks at work", holdout.shown), _rate("held out", holdout.held_out)]
        parts += _section("Against the holdout", [*rates, text_line(holdout.conclusion)])
    if hooks := result.hooks:
        cost = [
            f"They showed notes in {hooks.runs_shown_notes:,} of {count(hooks.runs, 'conversation')}.",
            f"They added {hooks.chars_per_run:,} characters on average, and {hooks.most_chars:,} at most.",
        ]
        parts += _section("Hooks", list(map(text_line, cost)))
    over_time = [
        _bar(one.successes, one.runs, one.runs)
        + text_line(f" {one.success_rate:>4.0%}  {one.period}  {count(one.runs, 'run')}")
        for one in result.timeline[-_PERIODS:]
    ]
    parts += _section("Success rate", over_time)
    clear = [use for use in result.helpful + result.failing if use.is_clear]
    most = max((use.cited_count for use in clear), default=1)
    for heading, uses in (("Helped", result.helpful), ("Often read in failed runs", result.failing)):
        lines = [
            _bar(use.success_count, use.cited_count, most)
            + text_line(f" {use.success_count:>4}/{use.cited_count:<4} ")
            + text_line(use.slug, "slug")
            for use in uses
            if use.is_clear
        ]
        parts += _section(heading, lines)
    if (result.helpful or result.failing) and not clear:
        parts += ["", text_line("The runs do not show yet that any one note helps or harms.", "quiet")]
    misses = [
        text_line(f"{one.count:>4}x  {one.query}") + text_line(f"  {times.ago(one.last_at)}", "quiet")
        for one in result.found_nothing
    ]
    parts += _section("Searches that found nothing: notes to write", misses)
    unread = with_remarks(
        [text_line(use.slug, "slug") for use in result.never_read],
        [times.ago(use.changed_at) for use in result.never_read],
    )
    show(*parts, *_section(f"Never read ({result.never_read_count:,})", unread))
