"""Compares ties with the code as it is now."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from loom_cli import limits
from loom_cli.code.ties import GONE, SOMEWHERE, Lines, Tie
from loom_cli.code.work_tree import WorkTree
from loom_cli.errors import InvalidInputError, LimitError

if TYPE_CHECKING:
    from loom_cli.code.past import Renames

CHANGED, DELETED = "changed", "deleted"
# Work this close to tied lines is work on them.
_NEAR_LINES = 3


class Finding(NamedTuple):
    """A tie with the path and lines that it now has, and what has happened to its text, if anything."""

    tie: Tie
    change: str | None


class Checker:
    def __init__(self, tree: WorkTree) -> None:
        self.tree = tree
        self._found: dict[Tie, Finding] = {}

    @cached_property
    def _renames(self) -> Renames:
        from loom_cli.code.past import Renames

        return Renames(self.tree)

    def check(self, tie: Tie) -> Finding:
        if tie not in self._found:
            self._found[tie] = self._check(tie)
        return self._found[tie]

    def _check(self, tie: Tie) -> Finding:
        if self.tree.has(tie.path):
            found = self.found_in(tie, tie.path)
            return Finding(found, None) if found else Finding(tie, CHANGED)
        if tie.fingerprint == GONE:
            return Finding(tie, None)
        renamed, others = self._renames.of(tie.path)
        if renamed and self.tree.has(renamed):
            return self._check(tie._replace(path=renamed))
        found = next(filter(None, (self.found_in(tie, path) for path in others)), None)
        return Finding(found, None) if found else Finding(tie, DELETED)

    def found_in(self, tie: Tie, path: str) -> Tie | None:
        source = self.tree.source(path)
        return source.find(tie, path) if source else None

    def path_now(self, tie: Tie) -> str:
        """The present name of a tie's file. Nothing is read while it has its old one."""
        return tie.path if self.tree.has(tie.path) else self.check(tie).tie.path

    def leads_to(self, tie: Tie, path: str) -> bool:
        """Whether a tie's file has or had this path, or lies in this folder."""
        return any(f"{name}/".startswith(f"{path}/") for name in (tie.path, self.path_now(tie)))

    def is_touched(self, tie: Tie, lines: Lines | None) -> bool:
        """Whether work on these lines of a tie's file, or on all of it, concerns the tie."""
        if lines is None or tie.lines is None:
            return True
        now, change = self.check(tie)
        if lines == SOMEWHERE:
            return change is not None
        source = self.tree.source(now.path)
        if change and source:
            now = source.successor(now, now.path)
        first, last = now.lines or lines
        return lines[0] <= last + _NEAR_LINES and lines[1] >= first - _NEAR_LINES

    def renewed(self, tie: Tie) -> Tie:
        """The tie for a note that has been found to hold for the code as it is now."""
        from loom_cli.code.past import is_ignored

        now, change = self.check(tie)
        if change == DELETED:
            return now._replace(fingerprint=GONE)
        # A stranger's note must not get anyone to publish a fingerprint of their `.env`.
        if change and (source := self.tree.source(now.path)) and not is_ignored(self.tree, now.path):
            return source.successor(now, now.path)
        return now

    def new_ties(self, given: Iterable[str]) -> list[Tie]:
        from loom_cli.code.past import is_ignored

        if len(given := list(given)) > limits.TIES:
            raise LimitError(f"A note can be about {limits.TIES} files at most. Split it into several.")
        ties = list(dict.fromkeys(map(self.tree.tie_to, given)))
        for path in dict.fromkeys(tie.path for tie in ties):
            if is_ignored(self.tree, path):
                raise InvalidInputError(
                    f"git ignores '{path}', so other clones could not check the note. Name a shared file."
                )
        return ties
