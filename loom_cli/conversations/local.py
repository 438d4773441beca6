"""The folder where hooks keep their journals and their log. git ignores it."""

from __future__ import annotations

import os
import sys
import time

from loom_cli.errors import PathAccessError
from loom_cli.workspace import dot_loom

LOG = "log"
#: The ending of a file that is named for a host. Its modification time is when that host last ran a hook.
FIRED = ".fired"
#: The ending of a list of the files that notes are about. Each work tree has its own.
TIES = ".ties"

_LOG_BYTES = 16 * 1024
_CAUSE_CHARS = 400
SAFE_OPEN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Local:
    """Reads and writes the folder's files. It follows no symbolic link: the notebook may be a stranger's."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self._folder = os.path.join(self.root, *dot_loom.HOOKS.split("/"))
        if os.path.realpath(self._folder) != self._folder:
            raise PathAccessError(
                f"A symbolic link leads to {dot_loom.HOOKS}. Replace it with a real folder."
            )

    def place(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def names(self, ending: str) -> list[str]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [name.removesuffix(ending) for name in names if name.endswith(ending)]

    def changed_at(self, name: str) -> float | None:
        try:
            return os.lstat(self.place(name)).st_mtime
        except FileNotFoundError:
            return None

    def read(self, name: str) -> str:
        try:
            with open(os.open(self.place(name), os.O_RDONLY | SAFE_OPEN), "rb") as file:
                return file.read().decode(errors="replace")
        except FileNotFoundError:
            return ""

    def append(self, name: str, text: str) -> None:
        if sys.platform == "win32" and os.path.isdir(self._folder):  # There, appending is not atomic.
            from loom_cli.workspace import durable

            durable.append(self.place(name), text.encode(errors="replace"), flush=False)
        else:
            self._write(self.place(name), os.O_APPEND, text)

    def write(self, name: str, text: str) -> None:
        self._write(self.place(name), os.O_TRUNC, text)

    def remove(self, name: str) -> None:
        try:
            os.unlink(self.place(name))
        except FileNotFoundError:  # Another hook may have removed it first.
            return

    def _write(self, place: str, flags: int, text: str) -> None:
        if not os.path.isdir(self._folder):
            os.makedirs(self._folder, exist_ok=True)
            self._write(os.path.join(os.path.dirname(self._folder), ".gitignore"), os.O_TRUNC, "*\n")
        with open(os.open(place, os.O_WRONLY | os.O_CREAT | flags | SAFE_OPEN, 0o666), "wb") as file:
            file.write(text.encode(errors="replace"))

    def log(self, source: str, cause: str) -> None:
        """Add a line of time, source and cause. When the log is full, its older half is dropped."""
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self.append(LOG, f"{moment}\t{source}\t{' '.join(cause.split())[:_CAUSE_CHARS]}\n")
        if os.lstat(self.place(LOG)).st_size > _LOG_BYTES:
            newer = self.read(LOG).encode()[-_LOG_BYTES // 2 :].partition(b"\n")[2]
            self.write(LOG, newer.decode())
