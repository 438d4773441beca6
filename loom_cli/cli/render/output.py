"""Printing: results to stdout as JSON, plain lines or a terminal view; messages to stderr."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from types import ModuleType
from typing import TYPE_CHECKING, Any

from loom_cli.cli.render.plain import line
from loom_cli.cli.render.progress import Progress
from loom_cli.cli.render.text import count, safe_json, safe_line, styled
from loom_cli.cli.render.wording import WORDING

if sys.platform == "win32":
    from loom_cli.cli.render.windows_streams import reopened

if TYPE_CHECKING:
    from loom_cli.errors import LoomError
    from loom_cli.results import Result, Skipped
    from loom_cli.search.listing import NoteStream

_SKIPPED_AT_A_TERMINAL = 3


def prepare_streams() -> None:
    """Write UTF-8 whatever the locale, even under cron. Replace a closed stream with an empty one."""
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "r" if name == "stdin" else "w")  # noqa: SIM115
        if isinstance(stream, io.TextIOWrapper):
            if sys.platform == "win32":
                stream = reopened(stream)
            if name != "stdin":
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        setattr(sys, name, stream)


def _wait_for_input() -> None:
    """Poll stdin. If Ctrl-C came just before a blocking read, Python would act on it only afterwards."""
    from select import select

    while sys.platform != "win32" and not select([sys.stdin], [], [], 0.1)[0]:
        pass


def _json_pieces(result: Result | NoteStream | dict[str, Any], indent: int | None) -> Iterator[str]:
    """A result as JSON. A stream of notes is written in batches, so that it is never all in memory."""
    from loom_cli.results import Result, as_data

    if isinstance(result, Result | dict):
        yield safe_json(as_data(result, WORDING), indent)
    elif indent:
        yield from _json_pieces(result.whole(), indent)
    else:
        yield '{"results": ['
        notes, comma = iter(result), ""
        while some := list(islice(notes, 500)):
            yield comma + safe_json(some, None).removeprefix("[").removesuffix("]\n")
            comma = ", "
        skipped = safe_json(as_data({"skipped": result.skipped}, WORDING), None)
        yield "], " + skipped.removeprefix("{")


class Output:
    def __init__(self) -> None:
        self.as_json = False
        self.progress = Progress()

    def at_terminal(self) -> bool:
        return sys.stdout.isatty() and not self.as_json

    def is_plain(self) -> bool:
        """Whether results go to a pipe as plain lines."""
        return not (self.as_json or sys.stdout.isatty())

    def can_ask(self) -> bool:
        return sys.stdin.isatty() and sys.stderr.isatty()

    def emit(
        self,
        result: Result | NoteStream | dict[str, Any],
        plain: Callable[[], None],
        view: Callable[[ModuleType], None] | None = None,
        *,
        whole: bool = False,
    ) -> None:
        """Print a result as JSON, with `view` at a terminal, or else with `plain`.

        `view` is handed the `views` module, so that only a terminal pays for importing Rich. With
        `whole`, a terminal too is told of every file that was skipped.
        """
        self.progress.stop()
        if self.as_json:
            sys.stdout.writelines(_json_pieces(result, 2 if sys.stdout.isatty() else None))
            return
        if view and self.at_terminal():
            from loom_cli.cli.render import views

            view(views)
        else:
            plain()
        self.report_skipped(getattr(result, "skipped", ()), whole=whole)

    def done(self, result: Result | dict[str, Any], name: object, sentence: str) -> None:
        """Report a change: `sentence` at a terminal, and only `name` in a pipe."""
        self.emit(result, lambda: line(sentence if self.at_terminal() else name))

    def report_skipped(self, skipped: Sequence[Skipped], *, whole: bool = False) -> None:
        sys.stdout.flush()
        if self.at_terminal() and sys.stderr.isatty() and not whole:
            shown = skipped[:_SKIPPED_AT_A_TERMINAL]
        else:
            # Without its editor's settings, a vault's templates cause dozens of these on every command.
            templates = [at for at, one in enumerate(skipped) if "template placeholder" in one.reason]
            repeats = set(templates[1:]) if len(templates) > _SKIPPED_AT_A_TERMINAL else ()
            shown = [one for at, one in enumerate(skipped) if at not in repeats]
        for one in shown:
            self.warn(f"{one.path}: " + one.reason)
        if len(shown) < len(skipped):
            rest = count(len(skipped) - len(shown), "more file")
            self.warn(f"{rest}. `loom doctor` lists them; `ignore` in the config hides them.")

    def tell(self, message: str) -> None:
        self.progress.stop()
        print(safe_line(WORDING.word(message)), file=sys.stderr)

    def warn(self, message: str) -> None:
        self.progress.stop()
        print(styled("warning:", "33", sys.stderr), safe_line(WORDING.word(message)), file=sys.stderr)

    def fail(self, error: LoomError) -> None:
        message = WORDING.word(str(error))
        if self.as_json:
            details = {"code": error.code, "message": message}
            if suggestions := getattr(error, "suggestions", None):
                details["suggestions"] = suggestions
            sys.stderr.write(safe_json({"error": details}, None))
        else:
            print(styled("error:", "1;31", sys.stderr), safe_line(message), file=sys.stderr)

    def confirm(self, question: str) -> bool:
        self.progress.stop()
        print(f"{safe_line(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        _wait_for_input()
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def finish(self) -> None:
        self.progress.stop()
        sys.stdout.flush()
