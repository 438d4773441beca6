"""Finds a status such as "superseded" in a decision record."""

from __future__ import annotations

import re

from loom_cli.notes.fields import Value

# "superceded" is a spelling that adr-tools has used.
_WORDS = ("superseded", "superceded", "deprecated", "rejected", "obsolete", "withdrawn", "replaced by")
# A heading with the lines below it, or a line such as `* **Status:** accepted`.
_STATED = (
    r"(?im)^(?:#{1,6} ++\W{0,3}status\W{0,3}\n|status[ \t]*+\n[-=]++\n)((?:[^#\n].*+\n?|\n){1,9})"
    r"|^[-*>|# ]*+[*_]*+status[*_ ]*+[:|](.++)"
)
_OPENING_CHARS = 3000
_LONGEST = 200


def outdated(status: Value, body: str) -> str | None:
    """The note's status if it is one such as "superseded", from the header or the start of the body."""
    if not status:
        opening = body[:_OPENING_CHARS]
        has_sign = "status" in opening.lower() and _has_outdating_word(opening)
        stated = re.search(_STATED, "\n".join(opening.splitlines())) if has_sign else None
        status = list((stated[1] or stated[2]).splitlines()) if stated else None
    for line in status if isinstance(status, list) else [status]:
        if isinstance(line, str) and _has_outdating_word(line):
            shown = re.sub(r"\]\([^()]*+\)|[\[\]*`|]|^[\W_]++|[_.\s]++$", "", line).strip()
            # "Accepted, later superseded by 12" counts. "Accepted; the old way is deprecated" does not.
            if shown.lower().startswith(_WORDS) or re.search(r"(?i)\bsuper[sc]eded by\b", shown):
                return shown[:_LONGEST]
    return None


def _has_outdating_word(text: str) -> bool:
    """A quick test that spares most notes the patterns, which are slow to compile."""
    lowered = text.lower()
    return any(word in lowered for word in _WORDS)
