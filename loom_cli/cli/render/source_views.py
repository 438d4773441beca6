"""How sources look at a terminal."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import RenderableType

from loom_cli.cli.render.table import table
from loom_cli.cli.render.terminal import show, text_line

if TYPE_CHECKING:
    from loom_cli.results import Listing
    from loom_cli.sources.source_list import SourceInfo, SourcesInUse


def _table(sources: Iterable[SourceInfo]) -> RenderableType:
    rows = [
        (one.name, one.path, one.kind, one.notes, "you" if one.private else "the team") for one in sources
    ]
    columns = {"NAME": "slug", "PATH": "", "KIND": "magenta", "NOTES": "", "FOR": "quiet"}
    return table(columns, rows, "PATH", ["KIND"])


def listed(result: SourcesInUse) -> None:
    parts = [_table(result) if result else text_line("No source is in use.", "quiet")]
    if result.found:
        parts += ["", text_line("Found, and not in use", "bold"), _table(result.found)]
        parts += [text_line("To use them all: loom sources add --found", "quiet")]
    elif not result:
        parts += [text_line("To add a folder or a file: loom sources add PATH", "quiet")]
    show(*parts)


def added(result: Listing[SourceInfo]) -> None:
    if not result:
        show(text_line("No source was found that is not in use.", "quiet"))
        return
    parts = [_table(result)]
    if any(not source.private for source in result):
        parts += [text_line("Commit the notebook's settings, and teammates get the same.", "quiet")]
    if any(source.private for source in result):
        parts += [text_line("What this repository does not track stays private to you.", "quiet")]
    show(*parts)
