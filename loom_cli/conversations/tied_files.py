"""A cached list of the files that notes are about, so that opening any other file needs no index."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable

from loom_cli.conversations.local import TIES, Local
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import is_within

# The list is out of date when one of these has changed. That covers every write by loom, and every
# hand edit that a search has seen.
_WATCHED = (".", dot_loom.STAGED, dot_loom.INDEX, dot_loom.TALLY, dot_loom.CONFIG)


class Ties:
    """Its paths are real ones, but for `globs`, which start at the work tree's `top`."""

    def __init__(
        self, top: str, files: dict[str, int], globs: list[str], sources: list[str], watched: list[str]
    ) -> None:
        self.top = top
        #: For each file, a digest of the ties to it and of the marks that confirm them.
        self.files = files
        self.globs = globs
        self.sources = sources
        #: The files outside the notebook whose change makes this out of date.
        self.watched = watched

    def covers(self, path: str) -> bool:
        """Whether some note is about this file."""
        if path in self.files or not (self.globs and is_within(path, self.top)):
            return path in self.files
        from loom_cli.workspace.globs import any_covers

        inside = os.path.relpath(path, self.top).replace(os.sep, "/")
        return any(any_covers(glob, inside) for glob in self.globs)

    def is_in_source(self, path: str) -> bool:
        return any(is_within(path, source) for source in self.sources)


def cached_ties(local: Local, folder: str, look_up: Callable[[], Ties]) -> Ties:
    """The ties of the partition at the real path `folder`. `look_up` finds them afresh."""

    def stamp_of(ties: Ties) -> str:
        places = [*(os.path.join(folder, name) for name in _WATCHED), *ties.watched]
        return " ".join(str(os.path.exists(place) and os.stat(place).st_mtime_ns) for place in places)

    name = f"{zlib.crc32(os.fsencode(folder)):08x}{TIES}"
    try:
        stamp, fields = json.loads(local.read(name))
        ties = Ties(**fields)
        # A tied file that is missing may have been renamed to the one at hand.
        if stamp == stamp_of(ties) and isinstance(ties.files, dict) and all(map(os.path.exists, ties.files)):
            return ties
    except (ValueError, TypeError):
        pass
    ties = look_up()
    local.write(name, json.dumps([stamp_of(ties), vars(ties)]))
    return ties
