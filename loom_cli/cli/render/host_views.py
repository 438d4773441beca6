"""How a connection to a host looks at a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.table import Table

from loom_cli.cli.render.terminal import show, text_line
from loom_cli.cli.render.wording import WORDING
from loom_cli.hosts import host_named

if TYPE_CHECKING:
    from loom_cli.hosts.connect import Connection

_STYLES = {"created": "good", "changed": "yellow", "deleted": "bad"}


def connection(result: Connection, is_removal: bool, where: str) -> None:
    title = host_named(result.host).title
    verb = "disconnect" if is_removal else "connect"
    if not result.files:
        heading = f"{title} is {'not' if is_removal else 'already'} connected"
    else:
        heading = f"Would {verb} {title}" if result.dry_run else f"{verb.title()}ed {title}"
    parts: list[RenderableType] = [text_line(heading, "bold") + text_line(f" {where}", "quiet")]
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
