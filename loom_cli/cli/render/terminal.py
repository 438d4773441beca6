"""Rich's console, with a pager and a progress bar. Only a terminal ever loads this."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Literal

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text
from rich.theme import Theme

from loom_cli.cli.render.text import safe_line
from loom_cli.workspace.pipes import writing_to_pipe
from loom_cli.workspace.programs import PATH_ONLY, on_path

_THEME = Theme({"slug": "cyan", "match": "bold yellow", "quiet": "dim", "good": "green", "bad": "red"})


def make_console(*, stderr: bool = False) -> Console:
    # Markup and emoji codes are off: "[red]" and ":fire:" in a title are the user's text.
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return Console(
        stderr=stderr, theme=_THEME, markup=False, emoji=False, highlight=False, color_system=colours
    )


def text_line(value: object, style: str = "") -> Text:
    """Untrusted text on one line, with its control characters escaped."""
    return Text(safe_line(str(value)), style)


def show(*parts: RenderableType) -> None:
    show_each(parts)


def show_each(parts: Iterable[RenderableType]) -> None:
    """Print, through a pager if it would not fit the screen."""
    console = make_console()

    def rendered(part: RenderableType) -> str:
        with console.capture() as captured:
            console.print(part, crop=False)
        return captured.get()

    page(map(rendered, parts))


def page(texts: Iterator[str]) -> None:
    pager = os.environ.get(
        "LOOM_PAGER", os.environ.get("PAGER", "less" if on_path("less", "less.exe") else "")
    )
    height = make_console().height
    start, fits = "", True
    for text in texts:
        start += text
        if start.count("\n") >= height - 1:
            fits = False
            break
    texts = chain([start], texts)
    if fits or pager in ("", "cat") or not sys.stdin.isatty():
        sys.stdout.writelines(texts)
        return
    sys.stdout.flush()
    # Leave Ctrl-C to the pager. If loom exited first, the terminal would stay in the pager's mode.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    environment = {**os.environ, **PATH_ONLY, "LESS": os.environ.get("LESS", "FX") + " -R"}
    sent = []
    with subprocess.Popen(pager, shell=True, stdin=subprocess.PIPE, env=environment) as process:
        assert process.stdin
        with suppress(BrokenPipeError), writing_to_pipe(), process.stdin as pipe:
            for text in texts:
                sent.append(text.encode(errors="replace"))
                pipe.write(sent[-1])
    signal.signal(signal.SIGINT, handler)
    if process.returncode == 127:  # There is no such pager.
        sys.stdout.writelines(chain(map(bytes.decode, sent), texts))


class ProgressBar:
    """One bar on stderr, which each stage of the work takes over in turn."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        # By default Rich redirects stdout through its console, which would corrupt an export.
        self._progress = Progress(
            *columns,
            console=make_console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._progress.add_task("", total=None, visible=False)
        self._stage: tuple[str, int | None] | None = None
        self._shown_at = 0.0
        self._progress.start()

    def show(self, label: str, done: int, total: int | None) -> None:
        if self._stage != (label, total):
            self._stage = label, total
            self._progress.reset(self._task, description=label, total=total, completed=done, visible=True)
        elif time.monotonic() - self._shown_at > 0.05 or done == total:
            self._shown_at = time.monotonic()
            self._progress.update(self._task, completed=done)

    def stop(self) -> None:
        self._progress.stop()
