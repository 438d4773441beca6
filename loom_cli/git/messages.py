"""The messages of sync's commits."""

from __future__ import annotations

from collections.abc import Sequence

from loom_cli.secrets.rules import masked
from loom_cli.workspace.gitcmd import SYNC_SUBJECT, SYNC_TRAILER

MERGE_SUBJECT = "Merge the notebook"
_SUBJECT_CHARS = 72


def naming(slugs: Sequence[str]) -> str:
    """A subject with as many of the changed notes as fit."""
    names = [" ".join(masked(slug).split()) for slug in slugs[:_SUBJECT_CHARS]]
    for count in range(len(names), 0, -1):
        more = f" and {len(slugs) - count:,} more" if count < len(slugs) else ""
        subject = f"{SYNC_SUBJECT}: {', '.join(names[:count])}{more}"
        if len(subject) <= _SUBJECT_CHARS or count == 1:
            return subject
    return SYNC_SUBJECT


def signed(text: str, author: str) -> str:
    """The message with the trailer by which loom tells its own commits from those that a run made."""
    return f"{text.strip()}\n\n{SYNC_TRAILER}: {author}\n"
