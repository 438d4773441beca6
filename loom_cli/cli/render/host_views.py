"""How a connection to a host looks at a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.table import Table

from loom_cli.cli.render.terminal import show, text_line
from loom_cli.cli.render.wording import WORDING
from loom_cli.hosts import host_named
from loom_cli.hosts.advice import titles_of

if TYPE_CHECKING:
    from loom_cli.hosts.connect import Connection

_STYLES = {"created": "good", "changed": "yellow", "deleted": "bad"}


def connection(result: Connection, is_removal: bool, where: str) -> None:
    title = titles_of(list(map(host_named, result.hosts))) if result.hosts else ""
    verb = "disconnect" if is_removal else "connect"
    if not result.hosts:
        heading = "No host is connected"
    elif not result.files:
        state = "not" if is_removal else "already"
        heading = f"{title} {'are' if len(result.hosts) > 1 else 'is'} {state} connected"
    else:
        heading = f"Would {verb} {title}" if result.dry_run else f"{verb.title()}ed {title}"
    parts: list[RenderableType] = [text_line(heading, "bold") + text_line(f" {where}", "quiet")]
    parts += [
        text_line("  in use   ", "quiet") + text_line(name) + text_line(f" ({sign})", "quiet")
        for name, sign in result.signs.items()
    ]
    parts += [
        text_line(f"  {file.action}  ", _STYLES[file.action]) + text_line(file.path, "slug")
        for file in result.files
    ]
    parts += [text_line("  check    ", "quiet") + text_line(check) for check in result.checks]
    steps = Table.grid(padding=(0, 1))
    for number, step in enumerate(result.next_steps, 1):
        steps.add_row(text_line(f"  {number}.", "quiet"), text_line(WORDING.word(step)))
    parts += ["", text_line("Left to do", "bold"), steps] if result.next_steps else []
    show(*parts)
