"""Reads the patches with which OpenAI's models edit files, in whichever host they run."""

from __future__ import annotations

import re

from loom_cli.hosts.host import Event, Place


def read_patch(patch: str, event: Event) -> None:
    _, *parts = re.split(r"(?m)^\*\*\* (?:\w+ File|Move to): (.*\S)", patch)
    paths, patches = parts[::2], parts[1::2]
    event.edited = tuple(paths)
    event.places = dict(zip(paths, map(_new_texts, patches), strict=True))


def _new_texts(patch: str) -> list[Place]:
    """The text that each hunk leaves in the file. These patches have no line numbers."""
    hunks = (hunk.split("\n") for hunk in re.split(r"(?m)^@@.*", patch))
    return ["\n".join(line[1:] for line in hunk if line.startswith((" ", "+"))) for hunk in hunks]
