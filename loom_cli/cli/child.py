"""Runs the command of `loom run`, passing its streams and signals through."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loom_cli.cli.launching import prepared
from loom_cli.cli.render.output import Output
from loom_cli.errors import InvalidInputError

_STOPPING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)
]
_FORWARDED_ONLY = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


class Ending(NamedTuple):
    """`success` is None if the command was stopped or never started, which is no verdict on the notes."""

    status: int
    success: bool | None


def run_child(out: Output, command: Sequence[str], variables: Mapping[str, str]) -> Ending:
    received: list[int] = []
    child: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _frame: object) -> None:
        received.append(number)
        if child and not _came_from_keyboard(number):
            child.send_signal(number)

    for number in _STOPPING + _FORWARDED_ONLY:
        # A signal that is ignored, as under nohup, gets no handler, so that the child ignores it too.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    try:
        arguments, environment = prepared(command, variables)
        started = subprocess.Popen(arguments, env=environment, close_fds=False)
    except InvalidInputError as error:
        out.tell(str(error))
        return Ending(126, None)
    except OSError as error:
        out.tell(f"Cannot run '{command[0]}': {error.strerror}. Check its name and PATH.")
        return Ending(127 if isinstance(error, FileNotFoundError) else 126, None)
    # Signals that came while the child was starting have not been passed on yet.
    early, child = list(received), started
    for number in early:
        child.send_signal(number)
    status = child.wait()
    # A negative status is the number of the signal that ended the child. Shells report 128 plus that.
    exit_code = 128 - status if status < 0 else status
    stopped = {*received, -status} & {*_STOPPING, getattr(signal, "SIGKILL", signal.SIGTERM)}
    return Ending(exit_code, None if stopped else status == 0)


def _came_from_keyboard(number: int) -> bool:
    """A terminal signals its whole foreground group, so the child has it already."""
    if sys.platform == "win32":
        return number == signal.SIGINT
    else:  # noqa: RET505 - mypy needs the `else` to see a platform check.
        try:
            with open("/dev/tty", "rb") as terminal:
                in_front = os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
        except OSError:
            return False
        return in_front and number in (signal.SIGINT, signal.SIGQUIT)
