"""Starts another program. On Windows `npm` and `code` are batch files, which only cmd.exe can run."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence

from loom_cli.errors import InvalidInputError
from loom_cli.workspace.programs import on_path

IS_WINDOWS = os.name == "nt"
# cmd.exe cannot escape % inside quotes. This variable holds one, and its value is not expanded again.
_PERCENT = "LOOM_PERCENT"


def prepared(command: Sequence[str], variables: Mapping[str, str]) -> tuple[str | list[str], dict[str, str]]:
    """The arguments and the environment for `subprocess`. Every argument reaches the program as text."""
    environment = {**os.environ, **variables}
    if not IS_WINDOWS:
        return list(command), environment
    words = [find_program(command[0]) or command[0], *command[1:]]
    if not words[0].lower().endswith((".cmd", ".bat")) or not os.path.isfile(words[0]):
        return words, environment
    if any(re.search(r"[\r\n]", word) for word in words):
        raise InvalidInputError(
            f"'{words[0]}' is a batch file, which cannot take an argument with a line break. "
            "Put the text in a file."
        )
    shell = os.environ.get("COMSPEC", "cmd.exe")
    line = " ".join(map(_for_cmd, words))
    return f'"{shell}" /d /v:off /s /c "{line}"', environment | {_PERCENT: "%"}


def find_program(name: str) -> str | None:
    """Before Python 3.12, `which` tries the extensions in PATHEXT only on a name without a folder."""
    endings = os.environ.get("PATHEXT", "").split(";") if os.path.dirname(name) else []
    return next(filter(None, (shutil.which(name + ending) for ending in (*endings, ""))), None)


def find_installed(name: str) -> str | None:
    """Like `find_program`, but a bare name is not looked for in the current folder."""
    if os.path.dirname(name):
        return find_program(name)
    return on_path(*(name + ending for ending in (*os.environ.get("PATHEXT", "").split(";"), "")))


def _for_cmd(word: str) -> str:
    if re.fullmatch(r"[\w.:\\/@+-]+", word):
        return word
    # A doubled quote keeps cmd.exe inside the quotes. Backslashes before a quote are halved by the program.
    quoted = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""').replace("%", f"%{_PERCENT}%")
    return f'"{quoted}"'
