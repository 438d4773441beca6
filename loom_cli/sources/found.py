"""Looks for the places where a project and its user already keep what they know."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import LoomError
from loom_cli.sources.kinds import CODEX_MEMORY, IN_A_PROJECT, SERENA_GLOBAL
from loom_cli.workspace import paths
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.jsonfile import parse_object
from loom_cli.workspace.text import TextFile


def usual_places(project: str, main_checkout: str) -> list[str]:
    """The real paths of those that exist. No file of the project can point to one outside it."""
    inside = (os.path.realpath(os.path.join(project, place)) for place in _in_project(project))
    found = [path for path in inside if path.startswith(os.path.join(project, ""))]
    found += map(os.path.realpath, _in_home(main_checkout))
    return [path for path in dict.fromkeys(found) if os.path.exists(path)]


def _in_project(project: str) -> Iterator[str]:
    with suppress(LoomError):
        named = TextFile(DiskBackend(project).read(".adr-dir", limits.MIB)).text.strip()
        if paths.is_plain(place := named.removeprefix("./").rstrip("/")):
            yield place
    yield from (place for kind in IN_A_PROJECT for place in kind.places)


def _in_home(main_checkout: str) -> Iterator[str]:
    home = os.path.expanduser("~")
    yield _claude_memory(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"), main_checkout)
    codex = os.environ.get("CODEX_HOME")
    yield os.path.join(codex, CODEX_MEMORY.places[1]) if codex else os.path.join(home, CODEX_MEMORY.places[0])
    yield os.path.join(home, SERENA_GLOBAL.places[0])


def _claude_memory(folder: str, main_checkout: str) -> str:
    with suppress(LoomError):
        settings, name = os.path.split(os.path.realpath(os.path.join(folder, "settings.json")))
        named = parse_object(DiskBackend(settings).read(name, limits.MIB)).get("autoMemoryDirectory")
        if isinstance(named, str) and named.isprintable() and os.path.isabs(os.path.expanduser(named)):
            return os.path.expanduser(named)
    return os.path.join(folder, "projects", re.sub("[^A-Za-z0-9]", "-", main_checkout), "memory")
