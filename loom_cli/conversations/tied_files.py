"""A cached list of the files that notes are about, so that opening any other file needs no index."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable

from loom_cli.conversations.local import TIES, Local
from loom_cli.workspace import dot_loom

# The list is out of date when one of these has changed. That covers every write by loom, and every
# hand edit that a search has seen.
_WATCHED = (".", dot_loom.STAGED, dot_loom.INDEX)


class TiedFiles:
    """`folder` is the real path of a partition."""

    def __init__(self, local: Local, folder: str) -> None:
        self._local = local
        self._folder = folder
        self._name = f"{zlib.crc32(os.fsencode(folder)):08x}{TIES}"

    def _stamp(self) -> str:
        places = (os.path.join(self._folder, name) for name in _WATCHED)
        return " ".join(str(os.path.exists(place) and os.stat(place).st_mtime_ns) for place in places)

    def among(self, paths: list[str], look_up: Callable[[], list[str]]) -> list[str]:
        """Filter real paths to those that some note is about. `look_up` makes the list afresh."""
        try:
            stamp, tied = json.loads(self._local.read(self._name))
            # A tied file that is missing may have been renamed to one of `paths`.
            is_fresh = stamp == self._stamp() and all(map(os.path.exists, tied))
        except (ValueError, TypeError):
            is_fresh = False
        if not is_fresh:
            tied = look_up()
            self._local.write(self._name, json.dumps([self._stamp(), tied]))
        return [path for path in paths if path in tied]
