"""Remembers which notes were stale at the last event, so that a hook can tell what the agent has just done.

It is a cache that all conversations in a work tree share. A file is compared again only when it has
changed, or the notes about it have.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence

from loom_cli.conversations.local import TIES, Local
from loom_cli.conversations.tied_files import Ties

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.notes.model import ListedNote

# The first look at a large notebook is spread over several events.
_FILES_AT_A_TIME = 50

#: Gives the stale notes about each of some files.
StaleAbout = Callable[[list[str]], Mapping[str, Sequence["ListedNote"]]]


def newly_stale(
    local: Local, folder: str, ties: Ties, edited: Collection[str], stale_about: StaleAbout
) -> dict[str, list[ListedNote]]:
    """By file, the notes that have gone stale since the last call.

    Of a file that was never compared, all stale notes count if it is among `edited`, and otherwise none.
    """
    name = f"{zlib.crc32(os.fsencode(folder)):08x}-stale{TIES}"
    known = _load(local.read(name))
    now = {path: [_stamp(path), ties.files.get(path)] for path in (*ties.files, *known)}
    changed = [path for path, state in now.items() if path not in known or known[path][:2] != state]
    changed = sorted(changed, key=lambda path: (path not in edited, path not in known))[:_FILES_AT_A_TIME]
    if not changed:
        return {}
    found = {}
    for path, notes in stale_about(changed).items():
        stamp, _, *before = known.pop(path, [None, None])
        if stamp != now[path][0] and (stamp or path in edited):
            found[path] = [note for note in notes if note.slug not in before]
        if path in ties.files:
            known[path] = [*now[path], *(note.slug for note in notes)]
    local.write(name, json.dumps(known))
    return found


def _load(text: str) -> dict[str, list[object]]:
    """By file: its stamp, the digest of its ties, and the slugs of the stale notes about it."""
    try:
        stored = json.loads(text)
    except ValueError:
        return {}
    entries = stored.items() if isinstance(stored, dict) else ()
    return {path: state for path, state in entries if isinstance(state, list) and len(state) >= 2}


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return "gone"
    return f"{status.st_mtime_ns} {status.st_size}"
