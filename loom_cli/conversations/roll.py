"""The names of the latest conversations, kept in git's folder.

`git clean -x` deletes the journals but not this. It is how a hook tells a conversation whose journal was
lost from one that has just begun.
"""

from __future__ import annotations

import os
import zlib

from loom_cli.conversations.local import SAFE_OPEN, Local
from loom_cli.workspace.work_tree import repository_of, work_tree_of

_FILE = "loom-conversations"
_MOST_BYTES = 16 * 1024


def add_to_roll(local: Local, name: str) -> bool:
    """Return whether the conversation was there already. Without a repository to write in, it never is."""
    top = work_tree_of(local.root)
    # A stranger's `.git` file could name any folder.
    if top is None or not os.path.isfile(os.path.join(repository_of(top), "HEAD")):
        return False
    line = b"%08x\n" % zlib.crc32(os.fsencode(local.place(name)))
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | SAFE_OPEN
    try:
        with open(os.open(os.path.join(repository_of(top), _FILE), flags, 0o666), "rb+", buffering=0) as file:
            roll = file.read(2 * _MOST_BYTES) or b""
            if len(roll) > _MOST_BYTES:
                file.truncate(0)
                file.write(roll[-_MOST_BYTES // 2 :])
            file.write(line)
    except OSError:
        return False
    return line in roll
