"""The files that notes are about. Agents open many others, and those must not wait for the index."""

from __future__ import annotations

import json
import os
import zlib

from loom_cli.conversations.local import Local
from loom_cli.workspace import dot_loom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# One of these changes with any write by loom, and with any hand edit once a search has seen it.
_WATCHED = (".", dot_loom.STAGED, dot_loom.INDEX)


class TiedFiles:
    """`folder` is a partition's."""

    def __init__(self, local: Local, folder: str) -> None:
        self._local = local
        self._folder = folder
        self._name = f"{zlib.crc32(os.fsencode(folder)):08x}.ties"

    def _stamp(self) -> str:
        places = (os.path.join(self._folder, name) for name in _WATCHED)
        return " ".join(str(os.path.exists(place) and os.stat(place).st_mtime_ns) for place in places)

    def among(self, paths: list[str], look_up: Callable[[], list[str]]) -> list[str]:
        """Those of these real paths that some note is about."""
        try:
            stamp, tied = json.loads(self._local.read(self._name))
            # A file that has gone may have been renamed to one of these.
            is_fresh = stamp == self._stamp() and all(map(os.path.exists, tied))
        except (ValueError, TypeError):
            is_fresh = False
        if not is_fresh:
            tied = look_up()
            self._local.write(self._name, json.dumps([self._stamp(), tied]))
        return [path for path in paths if path in tied]
