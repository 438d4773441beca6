"""A tie from a note to a file or to some of its lines, and the fingerprint that stands for their text."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from loom_cli.workspace import paths

#: The fingerprint of a deleted file, once its note has been confirmed in spite of the deletion.
GONE = "gone"
#: The fingerprint of a tie to a glob. No text belongs to such a tie, so it never goes stale.
PATTERN = "glob"

_STORED = (
    r"(?s)(.+?)(?::([1-9]\d{0,8})-([1-9]\d{0,8}))?"
    r" @(gone|glob|[0-9a-f]{16}(?:\.(?:[0-9a-f]{3}){2,8}(?:x\d{1,9}-[0-9a-f]{4})?)?)(?:/([0-9a-f]{8}))?"
)
_BASE, _MODULUS = 0x1F3D5B79A2C4E681, 2**61 - 1
_EDGE_LINES = 4
_MOST_COPIES = 100
_LONGEST_GLOB = 300

LineRange = tuple[int, int]
#: An edit whose lines are unknown, as after `sed -i`.
SOMEWHERE = (0, 0)


class Tie(NamedTuple):
    """`path` is relative to the top of the work tree. `lines` are the first and the last, from 1."""

    path: str
    lines: LineRange | None
    fingerprint: str
    #: The start of the digest of the note's wording when it was tied. Only an unmanaged note needs it, since
    #: its header has no `body_digest`.
    body: str | None = None

    @property
    def name(self) -> str:
        return f"{self.path}:{self.lines[0]}-{self.lines[1]}" if self.lines else self.path

    @property
    def is_pattern(self) -> bool:
        return self.fingerprint == PATTERN

    @property
    def key(self) -> str:
        """How a mark refers to this tie. The key changes when the note is tied again."""
        return f"{zlib.crc32(f'{self.name} {self.fingerprint}'.encode(errors='replace')):08x}"

    @property
    def stored(self) -> str:
        return f"{self.name} @{self.fingerprint}" + (f"/{self.body}" if self.body else "")


def parse_ties(value: object) -> list[Tie]:
    """The ties in the value of `about`. Other tools' prose, and paths that lead outside, are skipped."""
    ties = []
    for text in value if isinstance(value, list) else [value]:
        if not isinstance(text, str) or " @" not in text:
            continue
        if found := re.fullmatch(_STORED, text, re.ASCII):
            path, first, last, fingerprint, body = found.groups()
            if paths.is_plain(path) and (not first or int(first) <= int(last)):
                ties.append(Tie(path, (int(first), int(last)) if first else None, fingerprint, body))
    return ties


def is_glob(text: str) -> bool:
    """Brackets alone do not make one, since web frameworks put them in the names of files."""
    return not set("*?{").isdisjoint(text)


def pattern_ties(patterns: Iterable[str]) -> list[Tie]:
    """A tie to each glob. One that excludes files, or leads out of the work tree, is left out."""
    cleaned = (one.strip().removeprefix("./").strip("/") for one in patterns)
    usable = (one for one in cleaned if paths.is_plain(one) and one[0] != "!" and len(one) <= _LONGEST_GLOB)
    return [Tie(one, None, PATTERN) for one in dict.fromkeys(usable)]


class CodeFile:
    """A file's content, ignoring its kind of line ends and any byte-order mark."""

    def __init__(self, data: bytes) -> None:
        self.lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()

    @cached_property
    def _sums(self) -> list[int]:
        return list(map(zlib.crc32, self.lines))

    @cached_property
    def _whole(self) -> str:
        import hashlib

        return hashlib.sha256(b"\n".join(self.lines)).hexdigest()[:16]

    def tie(self, path: str, lines: LineRange | None) -> Tie:
        """A tie to the whole file, or to `lines`.

        The fingerprint of lines includes short checksums of the first and last few, to find the range after
        an edit. If the same text occurs more than once, it also includes the number of copies and a checksum
        of the surrounding lines.
        """
        if lines is None:
            return Tie(path, None, self._whole)
        sums = self._sums[lines[0] - 1 : lines[1]]
        edges = "".join(f"{one & 0xFFF:03x}" for one in sums[:_EDGE_LINES] + sums[-_EDGE_LINES:])
        text_hash = next(_window_hashes(sums, len(sums)))
        copies = len(self._starts(text_hash, len(sums)))
        which_copy = f"x{copies}-{self._around(lines[0], len(sums))}" if copies > 1 else ""
        return Tie(path, lines, f"{text_hash:016x}.{edges}{which_copy}")

    def _starts(self, wanted: int, length: int) -> list[int]:
        return [at for at, one in enumerate(_window_hashes(self._sums, length), 1) if one == wanted]

    def _around(self, first: int, length: int) -> str:
        near = self.lines[max(first - 3, 0) : first + length + 1]
        return f"{zlib.crc32(b''.join(near)) & 0xFFFF:04x}"

    def _surrounded_by(self, around: str, starts: list[int], length: int) -> list[int]:
        """The copies for which `_around` gives `around`. That is slow, so alike copies share one call."""
        alike: dict[tuple[int, ...], list[int]] = {}
        for at in starts:
            beside = self._sums[max(at - 3, 0) : at - 1] + self._sums[at + length - 1 : at + length + 1]
            alike.setdefault((min(at, 3), *beside), []).append(at)
        return sorted(at for same in alike.values() if self._around(same[0], length) == around for at in same)

    def wordy_lines(self, lines: LineRange | None = None) -> set[bytes]:
        """The different lines that hold more than brackets and spaces."""
        within = self.lines[lines[0] - 1 : lines[1]] if lines else self.lines
        return {line.strip() for line in within if line.strip(b" \t()[]{};,")}

    def find(self, tie: Tie, path: str) -> Tie | None:
        """The tie with its current place in this file, or None if its text is not here unchanged."""
        if tie.lines is None or tie.fingerprint == GONE:
            return tie._replace(path=path) if tie.fingerprint == self._whole else None
        first, last = tie.lines
        length = last - first + 1
        wanted = int(tie.fingerprint[:16], 16)
        copies, _, around = tie.fingerprint.partition("x")[2].partition("-")
        if not copies and wanted in _window_hashes(self._sums[first - 1 : last], length):
            return tie._replace(path=path)
        starts = self._starts(wanted, length)
        if copies:
            # If a copy has gone, it may have been the tied one. A remaining copy then counts only if it has
            # the same surrounding lines or the same position.
            alike = self._surrounded_by(around, starts, length)
            starts = alike or [at for at in starts if at == first or len(starts) >= int(copies)]
        start = min(starts, key=lambda at: abs(at - first), default=None)
        return None if start is None else tie._replace(path=path, lines=(start, start + length - 1))

    def successor(self, tie: Tie, path: str) -> Tie:
        """A new tie for text that has changed: the range between the best matches for its two ends."""
        if tie.lines is None or not self.lines:
            return self.tie(path, None)
        edges = tie.fingerprint.partition(".")[2].partition("x")[0]
        hints = [int(one, 16) for one in re.findall("...", edges)]
        head, tail = hints[: len(hints) // 2], hints[len(hints) // 2 :]
        count, length = len(self.lines), tie.lines[1] - tie.lines[0] + 1
        # An unchanged copy of the text would match best, but the changed copy is the one we want.
        whole = self._starts(int(tie.fingerprint[:16], 16), length) if edges else []
        in_copies: set[int] = set()
        for before, at in pairwise([-length, *whole[:_MOST_COPIES]]):  # Copies may overlap.
            in_copies.update(range(max(at, before + length) - 1, at - 1 + length))
        places = [at for at in range(count) if at not in in_copies]
        start = self._best_match(head, places, tie.lines[0] - 1)
        if start is None:
            ending = self._best_match(tail, places, tie.lines[1] - len(tail))
            start = tie.lines[0] - 1 if ending is None else ending + len(tail) - length
        start = min(max(start, 0), count - 1)
        near = [at for at in range(start, min(start + 2 * length + 50, count)) if at not in in_copies]
        ending = self._best_match(tail, near, start + length - len(tail))
        return self.tie(
            path, (start + 1, min(start + length if ending is None else ending + len(tail), count))
        )

    def _best_match(self, hints: Sequence[int], starts: Sequence[int], expected: int) -> int | None:
        """The start at which most of the line checksums in `hints` match. Blank lines do not count."""
        sums, votes = self._sums, dict[int, int]()
        for offset, wanted in enumerate(hints):
            for start in starts:
                if wanted and start + offset < len(sums) and sums[start + offset] & 0xFFF == wanted:
                    votes[start] = votes.get(start, 0) + 1
        return max(votes, key=lambda start: (votes[start], -abs(start - expected)), default=None)


def _window_hashes(sums: Sequence[int], length: int) -> Iterator[int]:
    """A rolling hash of every `length` consecutive lines, so that a search takes a single pass."""
    value, leaving = 0, pow(_BASE, length, _MODULUS)
    for at, one in enumerate(sums):
        dropped = leaving * (sums[at - length] + 1) if at >= length else 0
        value = (value * _BASE + one + 1 - dropped) % _MODULUS
        if at >= length - 1:
            yield value
