"""Matching a pattern against the lines of files, within a time limit."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import field
from functools import partial
from typing import Any

from loom_cli import limits
from loom_cli.errors import InvalidInputError, LimitError
from loom_cli.hints import Option, hint
from loom_cli.results import Result, Skipped, check_count
from loom_cli.workspace.text import TextFile, is_binary

_FIXED = Option("fixed", cli="-F")


class GrepLine(Result):
    """A matching line. `span` is the first match in it; `before` and `after` are its context."""

    line: int
    text: str
    span: tuple[int, int]
    before: list[str] | None = None
    after: list[str] | None = None

    def to_dict(self) -> dict[str, Any]:
        context = {} if self.before is None else {"before": self.before, "after": self.after}
        return {"line": self.line, "text": self.text, **context}


class GrepResult(Result):
    matches: dict[str, list[GrepLine]] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)

    def lines(self, path: str) -> Iterator[tuple[int, str, tuple[int, int] | None]]:
        """A file's matches and their context, each line once. Line 0 stands for a gap in the context."""
        matches = {match.line: match for match in self.matches[path]}
        last = 0
        for match in matches.values():
            around = [*(match.before or ()), match.text, *(match.after or ())]
            for number, text in enumerate(around, match.line - len(match.before or ())):
                if last and number > last + 1 and match.before is not None:
                    yield 0, "", None
                if number > last:
                    yield number, text, matches[number].span if number in matches else None
                    last = number


class Grep:
    """One search, fed a file at a time."""

    def __init__(self, pattern: str, ignore_case: bool, fixed: bool, context: int) -> None:
        limits.check_length("The pattern", pattern, limits.QUERY_CHARS)
        check_count("context", context, 0)
        self.result = GrepResult()
        self._context = context
        self._lines_kept = 0
        self._seconds_left = limits.PATTERN_SECONDS
        self._deadline = 0.0
        self._ignore_case = ignore_case
        self._needle = b""
        self._find: Callable[[str], Any]
        if fixed or not set(pattern) & set(r"\.^$*+?{}[]|()"):
            # Plain text needs no time limit, and most files can be ruled out without decoding them.
            self._find = re.compile(re.escape(pattern), re.IGNORECASE if ignore_case else 0).search
            if pattern.isascii() and "\0" not in pattern:
                self._needle = (pattern.lower() if ignore_case else pattern).encode()
        else:
            self._find = partial(self._search_in_time, _compile(pattern, ignore_case))

    def scan(self, path: str, data: bytes) -> None:
        """Add a file's matching lines to the result."""
        narrow = data.replace(b"\0", b"")  # In UTF-16 and UTF-32, zeros stand between the ASCII bytes.
        if self._needle not in (narrow.lower() if self._ignore_case else narrow):
            return
        if is_binary(data) and not path.endswith(".md"):
            return
        lines = TextFile(data).lines()
        # An ordinary pattern takes linear time, so the time limit grows with the text.
        self._seconds_left += len(data) / limits.MIB + len(lines) * 2e-5
        for index, found in enumerate(self._search(path, lines)):
            if found:
                match = GrepLine(index + 1, lines[index], found.span())
                if self._context:
                    match.before = lines[max(index - self._context, 0) : index]
                    match.after = lines[index + 1 : index + 1 + self._context]
                self.result.matches.setdefault(path, []).append(match)
                self._lines_kept += 1 + min(2 * self._context, len(lines)) // 50
                if self._lines_kept > limits.MATCHES:
                    raise LimitError(f"Over {limits.MATCHES:,} lines match. Narrow the pattern or the path.")

    def _search(self, path: str, lines: list[str]) -> list[Any]:
        self._deadline = time.perf_counter() + self._seconds_left
        try:
            return list(map(self._find, lines))
        except (TimeoutError, MemoryError):
            raise LimitError(
                f"The pattern ran for too long on '{path}'. Remove its nested repeats"
                + hint(", or use {}", _FIXED)
                + "."
            ) from None
        finally:
            self._seconds_left = self._deadline - time.perf_counter()

    def _search_in_time(self, compiled: Any, line: str) -> Any:
        seconds = self._deadline - time.perf_counter()
        if seconds <= 0:
            raise TimeoutError
        return compiled.search(line, timeout=seconds)


def _compile(pattern: str, ignore_case: bool) -> Any:
    import regex

    if _unrolled_size(pattern) > limits.PATTERN_REPEATS:
        raise LimitError(f"The pattern repeats over {limits.PATTERN_REPEATS:,} times. Lower its counts.")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, ValueError, KeyError, OverflowError) as error:
        raise InvalidInputError(
            f"The pattern is not a regular expression: {error}. Correct it"
            + hint(", or use {} for plain text", _FIXED)
            + "."
        ) from None


def _unrolled_size(pattern: str) -> int:
    """Estimate the compiled size. `regex` unrolls counted repeats, and compiling has no time-out."""
    sizes = [0]
    last = 0
    for token in re.finditer(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{(\d{1,20})[\d,]*\}|.", pattern, re.DOTALL):
        if token.group() == "(":
            sizes.append(0)
            continue
        if token.group(1):
            sizes[-1] -= last
            last *= max(int(token.group(1)), 1)
        else:
            last = sizes.pop() if token.group() == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
    return sum(sizes)
