"""The files that a host gives its model by itself. loom would only repeat them."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import LoomError
from loom_cli.hosts.host import Host
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import TextFile

_MOST_FILES = 50


def loaded_by(host: Host, project: str) -> list[str]:
    """Their real paths, and those of such folders. CLAUDE.md is often a link to AGENTS.md, or imports it."""
    tops = project, os.path.expanduser("~")
    waiting = [os.path.join(top, place) for top in tops for place in host.loads_itself]
    found: list[str] = []
    while waiting and len(found) < _MOST_FILES:
        path = os.path.realpath(waiting.pop(0))
        if path not in found and os.path.exists(path):
            found.append(path)
            waiting += _imported_by(path) if host.follows_imports else []
    return found


def _imported_by(path: str) -> list[str]:
    folder, name = os.path.split(path)
    with suppress(LoomError):
        text = TextFile(DiskBackend(folder).read(name, limits.MIB)).text
        named = re.findall(r"(?<!\S)@([\w~./-]{1,200}\.md)\b", text)[:_MOST_FILES]
        return [os.path.join(folder, os.path.expanduser(one)) for one in named]
    return []
