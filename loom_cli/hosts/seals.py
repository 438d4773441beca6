"""Files that are wholly loom's end in a checksum, which shows whether the user has edited them since."""

from __future__ import annotations

import re
import zlib

from loom_cli.hosts.project import Project
from loom_cli.notes.wording import wording

#: The checksum leaves out a plugin's command. That is the user's to change, like the command of any hook.
COMMAND_LINE = r"(?m)^const COMMAND =.*"

_NOTICE = "From `loom connect`, which leaves this file alone once you edit it."
_COMMENTS = {"md": "<!-- {} -->\n", "js": "// {}\n", "rules": "# {}\n", "toml": "# {}\n"}


def put_sealed(project: Project, path: str, text: str | None) -> bool:
    """Write a file, or with None delete it. False if it holds the user's own text, which then stays."""
    language, file = path.rpartition(".")[2], project.read(path)
    if file and not _is_unedited(file.text, language):
        return False
    if text is None:
        project.put(path, None)
    elif is_outdated(project, path, text):
        text += _seal(_substance(text, language), language)
        project.put(path, file.with_own_newlines(text) if file else text)
    return True


def is_outdated(project: Project, path: str, text: str) -> bool:
    """Whether the file is missing, or is loom's and differs from this text in more than its layout."""
    language, file = path.rpartition(".")[2], project.read(path)
    if file is None:
        return True
    text += _seal(_substance(text, language), language)
    return _is_unedited(file.text, language) and _wording(file.text, language) != _wording(text, language)


def _is_unedited(text: str, language: str) -> bool:
    """Whether some version of loom wrote this, and nobody has changed more than its layout."""
    text = "\n".join(text.rstrip().splitlines()) + "\n"
    body = re.sub(r"(?m)^(?:<!--|//|#) From .*\n\Z", "", text)
    # Earlier releases sealed the very text.
    return text.removeprefix(body) in (_seal(_substance(body, language), language), _seal(body, language))


def _seal(text: str, language: str) -> str:
    return _COMMENTS[language].format(f"{_NOTICE} {zlib.crc32(text.encode(errors='replace')):08x}")


def _substance(text: str, language: str) -> str:
    return _wording(re.sub(COMMAND_LINE, "", text), language)


def _wording(text: str, language: str) -> str:
    return wording(text if language == "md" else f"```{language}\n{text}\n```")
