"""Remembers which words recent prompts held, so that they are recognised when an agent repeats them.

The log stays in this clone. Even so it keeps only a short checksum of each word, and never the text.
"""

from __future__ import annotations

import zlib
from contextlib import suppress
from functools import cached_property

from loom_cli.errors import LoomError
from loom_cli.notes.store import now
from loom_cli.text.analyser import analyse
from loom_cli.workspace import dot_loom
from loom_cli.workspace.backend import Backend

# There is a file for each day with prompts, so a conversation that is resumed after a holiday is still known.
_KEPT_FILES = 7


def _checksum(term: str) -> bytes:
    return b"%06x" % (zlib.crc32(term.encode(errors="replace")) >> 8)


def _checksums(text: str) -> set[bytes]:
    return set(map(_checksum, set(analyse(text).split())))


class PromptLog:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def _files(self) -> list[str]:
        return [
            f"{dot_loom.PROMPT_WORDS}/{name}" for name in sorted(self._backend.entries(dot_loom.PROMPT_WORDS))
        ]

    def add(self, prompt: str) -> None:
        """A notebook that cannot be written gets no records either, so that is no failure."""
        path = f"{dot_loom.PROMPT_WORDS}/{now()[:10]}.log"
        with suppress(LoomError):
            if self._backend.root is None or self._backend.local_file(path):
                is_new_day = self._backend.kind(path) is None
                self._backend.append(path, b"\n" + b" ".join(sorted(_checksums(prompt))) + b"\n")
                if is_new_day:
                    self._backend.remove(self._files()[:-_KEPT_FILES])

    @cached_property
    def _logged(self) -> bytes:
        return b"\n".join(self._backend.read_optional(path, 1 << 30) or b"" for path in self._files())

    def has(self, term: str) -> bool:
        return _checksum(term) in self._logged

    def forget(self, text: str) -> None:
        """Take out a secret's words."""
        unwanted = _checksums(text)
        for path in self._files():
            logged = set((self._backend.read_optional(path, 1 << 30) or b"").split())
            if logged & unwanted:
                with self._backend.lock():
                    self._backend.write({path: b" ".join(sorted(logged - unwanted)) + b"\n"})
