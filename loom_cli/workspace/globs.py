"""Glob patterns over notebook paths: `*` stays within a name, `**` spans folders."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from loom_cli.workspace.paths import composed

_CLOSED_BRACKETS = r"(?:[^\[]++|\[!?+\]?+[^\]]*+\])*+"
_MOST_BRACES, _MOST_EXPANSIONS = 4, 64


def _segment(written: str) -> str:
    """Escape unclosed brackets. For each one, fnmatch would search the whole rest of the pattern."""
    segment = composed(written)
    closed = re.match(_CLOSED_BRACKETS, segment) if segment.count("[") > 1 else None
    return closed[0] + segment[closed.end() :].replace("[", "[[]") if closed else segment


def matches(pattern: Sequence[str], path: str, *, hidden: bool = False) -> bool:
    """Whether `path` fits the pattern's segments.

    As in a shell, a wildcard matches no leading dot unless `hidden` is set.
    """
    names = composed(path).split("/")
    # Tracking every position at once keeps a pattern with many `**` linear.
    reached = {0}
    for segment in map(_segment, pattern):
        if segment == "**":
            for position, name in enumerate(names):
                if position in reached and (hidden or not name.startswith(".")):
                    reached.add(position + 1)
            continue
        reached = {
            position + 1
            for position in reached
            if position < len(names)
            and (hidden or segment.startswith(".") or not names[position].startswith("."))
            and fnmatchcase(names[position], segment)
        }
    return len(names) in reached


def covers(pattern: str, path: str) -> bool:
    """Whether `path` or a folder above it fits, as in .gitignore: a bare name fits at any depth."""
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
    if not segments:
        return False
    anywhere = [] if "/" in pattern.rstrip("/") else ["**"]
    return matches([*anywhere, *segments, "**"], path, hidden=True)


def with_braces_expanded(pattern: str) -> list[str]:
    """The patterns that `*.{ts,tsx}` stands for. Past a limit, the remaining braces are plain text."""
    patterns = [pattern]
    for _ in range(_MOST_BRACES):
        patterns = [one for each in patterns for one in _first_braces_expanded(each)][:_MOST_EXPANSIONS]
    return patterns


def _first_braces_expanded(pattern: str) -> list[str]:
    found = re.search(r"\{([^{}]*+)\}", pattern)
    if found is None:
        return [pattern]
    choices = found[1].split(",")[:_MOST_EXPANSIONS]
    return [pattern[: found.start()] + choice.strip() + pattern[found.end() :] for choice in choices]


def any_covers(pattern: str, path: str) -> bool:
    """Like `covers`, for a pattern that may hold braces."""
    return any(covers(one, path) for one in with_braces_expanded(pattern))
