"""The searches outside any run that found nothing. They stay in this clone."""

from __future__ import annotations

from contextlib import suppress

from loom_cli import times
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.notes.store import now
from loom_cli.workspace import dot_loom
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.jsonfile import dump_object, parse_object

QUERY_CHARS = 200

_LOGS = _OLDER, _NEWER = dot_loom.OLDER_MISSES, dot_loom.MISSES
_LOG_BYTES = 50_000


def log_miss(backend: Backend, query: str) -> None:
    """It takes no lock, and a folder that cannot be written is no failure of the search."""
    with suppress(LoomError):
        if backend.root is None or backend.local_file(dot_loom.MISSES):
            log = backend.status(_NEWER)
            if log and log.size > _LOG_BYTES:
                backend.rename({_NEWER: _OLDER})
            backend.append(_NEWER, b"\n" + dump_object({"at": now(), "query": query}))


def logged_misses(backend: Backend) -> list[tuple[str, str]]:
    """The time and text of each search that found nothing."""
    found = []
    for path in _LOGS:
        with suppress(LoomError):
            for line in backend.read(path, 10 * _LOG_BYTES).split(b"\n"):
                with suppress(InvalidInputError):
                    entry = parse_object(line)
                    at = times.normal_time(entry.get("at"))
                    if at and isinstance(entry.get("query"), str):
                        found.append((at, entry["query"]))
    return found
