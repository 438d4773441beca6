"""How links, problems and a prune look at a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.padding import Padding

from loom_cli import times
from loom_cli.cli.render.table import table, with_remarks
from loom_cli.cli.render.terminal import show, text_line
from loom_cli.cli.render.text import count
from loom_cli.cli.render.wording import WORDING

if TYPE_CHECKING:
    from loom_cli.doctor.diagnosis import Diagnosis
    from loom_cli.links.graph import LinkEnd, Links
    from loom_cli.prune.prune import PruneResult


def links(result: Links) -> None:
    def ends_table(heading: str, ends: list[LinkEnd]) -> RenderableType:
        rows = [(end.slug or end.target, end.title or "(broken)", end.type, end.line) for end in ends]
        columns = {heading.upper(): "slug", "TITLE": "", "TYPE": "magenta", "LINE": "quiet"}
        return table(columns, rows, "TITLE") if rows else text_line(f"No {heading}.", "quiet")

    show(ends_table("links", result.links), "", ends_table("backlinks", result.backlinks))


def problems(result: Diagnosis) -> None:
    parts: list[RenderableType] = [
        text_line("fixed   ", "good") + text_line(problem.place, "slug") for problem in result.fixed
    ]
    for problem in result:
        parts.append(
            text_line(f"{problem.severity:8}", "bad" if problem.severity == "error" else "yellow")
            + text_line(problem.place, "slug")
        )
        parts.append(Padding(text_line(WORDING.word(problem.message)), (0, 0, 0, 8), expand=False))
    parts += [
        text_line(f"{one.host} last fired {times.ago(one.last_fired_at)}.", "quiet")
        for one in result.hosts
        if one.last_fired_at
    ]
    errors = sum(problem.severity == "error" for problem in result)
    summary = f"{count(errors, 'error')}, {count(len(result) - errors, 'warning')}."
    show(*parts, text_line(summary, "bold") if result.results else text_line("No problems found.", "good"))


def pruned(result: PruneResult, dry_run: bool, has_age: bool, archive: bool) -> None:
    if result.dry_run and not dry_run:
        show(text_line("Nothing was deleted.", "quiet"))
        return
    notes = count(result.notes_deleted + result.notes_archived, "note")
    revisions, kept = count(result.versions_deleted, "revision"), count(result.notes_kept, "note")
    if dry_run:
        summary = f"Would {'archive' if archive else 'delete'} {notes}, trim {revisions}, and keep {kept}."
    else:
        summary = f"{'Archived' if archive else 'Deleted'} {notes}, trimmed {revisions}, and kept {kept}."
    advice = [] if has_age else ["Notes are deleted only with an age, such as --older-than 30d."]
    if not dry_run and (result.deleted or result.versions_deleted):
        advice.append("For 30 days, `loom trash restore NOTE` brings one back.")
    # The notes that are removed come last, next to the summary.
    reasons = sorted(result.reasons, key=lambda one: one.action != "keep") if has_age else []
    slugs = [
        text_line(f"  {one.slug}") if one.action == "keep" else text_line(f"- {one.slug}", "bad")
        for one in reasons
    ]
    lines = with_remarks(slugs, [one.reason for one in reasons])
    gone = [text_line(f"- {slug}", "bad") for slug in result.deleted + result.archived]
    show(*(lines or gone), text_line(summary), *(text_line(one, "quiet") for one in advice))
