"""Works out what a redaction replaced, by comparing a text before and after. Nothing else records that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from loom_cli.notes.model import NoteFile
from loom_cli.removal.scrubbing import SHORTEST_TEXT, Scrubber
from loom_cli.secrets.rules import MASK

# In a longer run of changed lines, single lines are not compared with each other.
_MOST_LINES = 300

#: The unchanged line before some changed ones, and how often that line has occurred so far.
_Place = tuple[str, int]


def masked_in(old: str, new: str) -> set[str]:
    """The texts of `old` in whose place `new` has the mask. Each run of white space in them is one space."""
    if MASK not in new:
        return set()
    old_lines, new_lines = ([" ".join(line.split()) for line in text.splitlines()] for text in (old, new))
    before, after = _changed_runs(old_lines, set(new_lines)), _changed_runs(new_lines, set(old_lines))
    found = {
        one for place in before.keys() & after.keys() for one in _masked_in_run(before[place], after[place])
    }
    return {one for one in found if len(one) >= SHORTEST_TEXT and MASK not in one and one not in MASK}


def _changed_runs(lines: list[str], unchanged: set[str]) -> dict[_Place, list[str]]:
    runs: dict[_Place, list[str]] = {}
    seen, place = Counter[str](), ("", 0)
    for line in filter(None, lines):
        if line in unchanged:
            seen[line] += 1
            place = line, seen[line]
        else:
            runs.setdefault(place, []).append(line)
    return runs


def _masked_in_run(old: list[str], new: list[str]) -> Iterator[str]:
    with_mask = [number for number, line in enumerate(new) if MASK in line]
    if not with_mask:
        return
    if len(old) == len(new):
        by_line = [_fill(new[number], old[number]) for number in with_mask]
        if all(by_line):
            yield from (one for found in by_line for one in found)
            return
    # A secret may span lines, and a formatter may have wrapped them anew.
    if whole := _fill(" ".join(new), " ".join(old)):
        yield from whole
        return
    # Other lines have changed too.
    is_found = False
    for number in with_mask if len(old) + len(new) <= _MOST_LINES else ():
        fitting = {tuple(found) for line in old if (found := _fill(new[number], line))}
        is_found |= bool(fitting)
        if len(fitting) == 1:
            yield from fitting.pop()
    if not is_found:
        yield from _fill(" ".join(new[with_mask[0] : with_mask[-1] + 1]), " ".join(old))


def _fill(masked: str, original: str) -> list[str]:
    """What each mask stands for, if the two texts are otherwise the same."""
    first, *between, last = pieces = masked.split(MASK)
    hidden = len(original) - sum(map(len, pieces))
    if hidden <= 0 or not (original.startswith(first) and original.endswith(last)):
        return []
    # Usually they all stand for one secret, which may itself hold the text between them.
    one = original[len(first) :][: hidden // (len(pieces) - 1)]
    if one.join(pieces) == original:
        return [one]
    rest, found = original[len(first) : len(original) - len(last)], []
    for piece in between:
        secret, is_there, rest = rest.partition(piece) if piece else ("", "", "")
        if not is_there:
            return []
        found.append(secret)
    return [*found, rest]


def with_redactions(base: NoteFile, ours: NoteFile, theirs: NoteFile) -> tuple[NoteFile, NoteFile, NoteFile]:
    """The three sides of a note's merge, each without what either side has redacted."""
    secrets: set[str] = set()
    for side in (ours, theirs):
        if found := masked_in(base.file.text, side.file.text):
            kept = " ".join(side.file.text.split())
            secrets |= {one for one in found if one not in kept}
    if not secrets:
        return base, ours, theirs
    scrub = Scrubber(secrets, {}).note
    base, ours, theirs = (NoteFile(side.path, scrub(side.data)) for side in (base, ours, theirs))
    return base, ours, theirs
