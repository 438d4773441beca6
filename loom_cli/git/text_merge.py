"""Three-way merge of text, by git, with one rule added for text that was appended."""

from __future__ import annotations

import re
from itertools import count, takewhile
from typing import NamedTuple

from loom_cli.notes.conflicts import conflict_block
from loom_cli.workspace.gitcmd import run_on_texts

_HUNK = r"(?ms)^<{size} [^\n]*\n(.*?)^\|{size} [^\n]*\n(.*?)^={size}\n(.*?)^>{size} [^\n]*\n"


class MergedText(NamedTuple):
    text: str
    is_clean: bool


def changed_differently(base: object, ours: object, theirs: object) -> bool:
    """Whether both sides changed a value, and not to the same thing."""
    return ours != base and theirs != base and ours != theirs


def merge_text(
    base: str, ours: str, theirs: str, *, appends: bool = False, label: str = "text"
) -> MergedText:
    """Merge texts whose lines end in LF.

    To git, two additions at the end conflict. With `appends` both are kept, ours last: that is
    what two `update --append` in a row would have given.
    """
    if not changed_differently(base, ours, theirs):
        return MergedText(theirs if base == ours else ours, True)
    # A missing final newline would make an append look like a change of the last line.
    sides = [text if text.endswith("\n") or not text else text + "\n" for text in (ours, base, theirs)]
    size = _marker_size(sides)
    merged = _merge_file(sides, size)
    if merged is None:
        return MergedText(conflict_block(sides[0], sides[2], label), False)
    is_clean = True

    def settle(hunk: re.Match[str]) -> str:
        nonlocal is_clean
        mine, old, other = hunk.groups()
        if appends and hunk.end() == len(merged):
            if other.startswith(old) and mine.startswith(other):
                return mine  # Their lines are here already, as after an interrupted pull.
            if mine.startswith(old) and other.startswith(mine):
                return other  # Ours are there already, as after a squash.
            if mine.startswith(old):
                return other + mine[len(old) :]
            if other.startswith(old):
                return mine + other[len(old) :]
        is_clean = False
        # Lines that both sides start with go before the markers.
        pairs = zip(mine.split("\n")[:-1], other.split("\n")[:-1], strict=False)
        common_length = sum(len(line) + 1 for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return mine[:common_length] + conflict_block(mine[common_length:], other[common_length:], label)

    text = re.sub(_HUNK.replace("size", str(size)), settle, merged)
    ending = theirs if ours.endswith("\n") == base.endswith("\n") else ours
    return MergedText(text if ending.endswith("\n") or not is_clean else text.removesuffix("\n"), is_clean)


def _marker_size(sides: list[str]) -> int:
    """A length for conflict markers at which no line of the texts looks like one."""
    taken = {len(run) for side in sides for run in re.findall(r"(?m)^(?:<+|\|+|=+|>+)", side)}
    return next(size for size in count(7) if size not in taken)


def _merge_file(sides: list[str], marker_size: int) -> str | None:
    done = run_on_texts(["merge-file", "-p", "--diff3", f"--marker-size={marker_size}"], sides)
    # An exit code up to 127 counts the conflicts. A higher one is an error, such as a NUL in a file.
    return done.stdout.decode(errors="surrogateescape") if 0 <= done.returncode <= 127 else None
