"""Compares ties with the code as it is now."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from loom_cli import limits
from loom_cli.code.ties import GONE, SOMEWHERE, LineRange, Tie
from loom_cli.code.work_tree import WorkTree
from loom_cli.errors import InvalidInputError, LimitError
from loom_cli.workspace import paths
from loom_cli.workspace.globs import any_covers

if TYPE_CHECKING:
    from loom_cli.code.past import Departure, Renames

CHANGED, DELETED = "changed", "deleted"
# An edit within this many lines of a tie counts as touching it.
_NEAR_LINES = 3
# Fewer lines than this may be the same in two files by chance.
_TELLING_LINES = 4
_MOST_RENAMES = 50


class TieState(NamedTuple):
    """A tie with its current path and lines. `change` is CHANGED, DELETED, or None if its text is intact."""

    tie: Tie
    change: str | None


class Checker:
    """Checks ties against one work tree, and caches the results."""

    def __init__(self, tree: WorkTree) -> None:
        self.tree = tree
        self._found: dict[Tie, TieState] = {}

    @cached_property
    def _renames(self) -> Renames:
        from loom_cli.code.past import Renames

        return Renames(self.tree)

    def check(self, tie: Tie) -> TieState:
        if tie not in self._found:
            self._found[tie] = self._check(tie)
        return self._found[tie]

    def _check(self, tie: Tie) -> TieState:
        if tie.is_pattern:
            return TieState(tie, None)
        if self.tree.has(tie.path):
            found = self.found_in(tie, tie.path)
            return TieState(found, None) if found else TieState(tie, CHANGED)
        if tie.fingerprint == GONE:
            return TieState(tie, None)
        path = tie.path
        for _ in range(_MOST_RENAMES):
            departure = self._renames.of(path)
            if departure.renamed is None:
                break
            path = departure.renamed
            if self.tree.has(path):
                return self._check(tie._replace(path=path))
        for other in departure.others:
            found = self.found_in(tie, other)
            if found and self._has_moved(tie, found, departure):
                return TieState(found, None)
        return TieState(tie, DELETED)

    def _has_moved(self, tie: Tie, found: Tie, departure: Departure) -> bool:
        """Whether the text that was found in another file came from the tied one, and is no coincidence."""
        old, new = departure.source, self.tree.source(found.path)
        assert new is not None
        if old and len(old.wordy_lines() & new.wordy_lines()) >= max(
            _TELLING_LINES, len(old.wordy_lines()) / 2
        ):
            return True
        if found.path in departure.later:
            return False
        has_its_name = paths.split(found.path)[1] == paths.split(tie.path)[1]
        is_that_file = tie.lines is None or (old.lines == new.lines if old else has_its_name)
        return is_that_file or len(new.wordy_lines(found.lines)) >= _TELLING_LINES

    def found_in(self, tie: Tie, path: str) -> Tie | None:
        source = self.tree.source(path)
        return source.find(tie, path) if source else None

    def path_now(self, tie: Tie) -> str:
        """The current path of a tie's file. git is asked only if nothing is at the stored path."""
        return tie.path if self.tree.has(tie.path) else self.check(tie).tie.path

    def leads_to(self, tie: Tie, path: str) -> bool:
        """Whether a tie's file has or had this path, or lies in this folder."""
        if tie.is_pattern and any_covers(tie.path, path):
            return True
        return any(f"{name}/".startswith(f"{path}/") for name in (tie.path, self.path_now(tie)))

    def is_touched(self, tie: Tie, lines: LineRange | None) -> bool:
        """Whether reading or editing `lines` of the tie's file concerns the tie. None is the whole file."""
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
        """The tie with a new fingerprint, for a note that is confirmed against the current code."""
        from loom_cli.code.past import is_ignored

        now, change = self.check(tie)
        if change == DELETED:
            return now._replace(fingerprint=GONE)
        source = self.tree.source(now.path) if change else None
        # Never fingerprint an ignored file: a stranger's note could be tied to the user's `.env`.
        if source and not is_ignored(self.tree, now.path):
            return source.successor(now, now.path)
        return now

    def new_ties(self, given: Iterable[str]) -> list[Tie]:
        from loom_cli.code.past import is_ignored

        given = list(given)
        if len(given) > limits.TIES:
            raise LimitError(f"A note can be about {limits.TIES} files at most. Split it into several.")
        ties = list(dict.fromkeys(map(self.tree.tie_to, given)))
        for path in dict.fromkeys(tie.path for tie in ties if not tie.is_pattern):
            if is_ignored(self.tree, path):
                raise InvalidInputError(
                    f"git ignores '{path}', so other clones could not check the note. Name a shared file."
                )
        return ties
