"""Notices when the agent has got past something: a command that failed passes, after some work.

That is the moment to ask for a note, while the agent still knows the cause and the cure.
"""

from __future__ import annotations

from loom_cli.conversations.check_line import CheckRun, Ending
from loom_cli.conversations.journal import Journal
from loom_cli.conversations.shell import Step
from loom_cli.conversations.state import Obstacle

# What an edit, another command or a new attempt counts for as work. Looking at a file counts 1.
_CHANGE = 4
# One look and one edit mend a slip, which is no lesson.
_LEAST_WORK = 2 * _CHANGE
_MOST_OPEN = 20
_MOST_WORDS = 8
# Their failures are about the state of a branch or of the notebook, and pass by themselves.
_ROUTINE = (
    "git",
    "gh",
    "loom",
    "rm",
    "mkdir",
    "cp",
    "mv",
    "true",
    "false",
    "test",
    "[",
    "sleep",
    "tee",
    "which",
)


class Obstacles:
    """`call` tells one tool call from another, where the host does."""

    def __init__(self, journal: Journal, call: str) -> None:
        self._call = call
        self._journal = journal
        self._open = journal.state.run.obstacles

    def take_work(self, edited: list[str], *, may_change: bool) -> None:
        if self._open:
            self._journal.record_work(self._call, _CHANGE if may_change else 1, edited, may_change)

    def take_failure(self, steps: list[Step], messages: list[str]) -> None:
        """A line failed. Any of its commands may be to blame, so only a pass of the last one tells."""
        from loom_cli.secrets.rules import masked

        # A new attempt is work, but no cure: a test that only needed another try was not mended.
        self._journal.record_work(self._call, _CHANGE, [], _changes_first(steps))
        name = next(filter(None, map(_name_of, reversed(steps))), "")
        if name and masked(name) == name and name not in self._open and len(self._open) < _MOST_OPEN:
            self._journal.record_obstacle(name, list(map(masked, messages)))

    def take_line(self, steps: list[Step], ending: Ending) -> Obstacle | None:
        """The obstacle that a line got past, if that took enough work to be worth a note."""
        passed: list[Obstacle] = []
        changes_first = _changes_first(steps)
        if changes_first:
            self.take_work([], may_change=True)
        for place, step in enumerate(steps if self._open else ()):
            name = _name_of(step)
            # `pytest` covers `pytest tests/test_pay.py`, but not the other way round.
            covered = [one for one in self._open if name and f"{one} ".startswith(f"{name} ")]
            if covered and CheckRun(steps, range(place, place + 1), "", []).has_passed(ending):
                passed += [self._open[one] for one in covered]
                self._journal.record_passed(covered)
        if not (passed or changes_first):
            self.take_work([], may_change=any(step.may_edit for step in steps))
        return next((one for one in passed if one.has_change and one.work >= _least_work(one.command)), None)


def _changes_first(steps: list[Step]) -> bool:
    """Whether a line does something before its last command, as `pip install x && pytest` does."""
    acting = [step for step in steps if step.may_edit and step.program != "tee"]
    return len(acting) > 1


def _least_work(command: str) -> int:
    """A linter lists slips, and mending several of them is no more of a lesson than mending one."""
    is_linter = any(word in command for word in ("lint", "fmt", "format", "ruff", "clippy", "prettier"))
    return _LEAST_WORK * (3 if is_linter else 1)


def _name_of(step: Step) -> str:
    """A command without its options, by which a second attempt is known. Empty for a routine command."""
    if step.only_looks or step.program in _ROUTINE:
        return ""
    words = [step.program]
    for word in step.words[1:_MOST_WORDS]:
        if word != "--" and not word.startswith("-"):
            words.append(word[:200])
    return " ".join(words)
