"""Watches for the agent to run the project's checks, and works out the verdict that their results give."""

from __future__ import annotations

import os

from loom_cli.conversations import shell
from loom_cli.conversations.check_line import CheckRun, Ending, check_runs
from loom_cli.conversations.journal import Journal
from loom_cli.conversations.project_folders import ProjectFolders, has_manifest
from loom_cli.hosts.host import Event
from loom_cli.workspace.discovery import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.conversations.checked_code import Code

_END_BYTES = 64 * 1024
# From a folder below, these still run the whole package's tests. Other programs run that folder's.
_LOOK_UPWARD = ("npm", "pnpm", "yarn", "cargo", "mise", "just")


class Checks:
    """`root` is the real path of the notebook, whose files are not code."""

    def __init__(self, journal: Journal, project: ProjectFolders, root: str) -> None:
        self._journal = journal
        self._project = project
        self._root = root

    def verdict(self) -> bool | None:
        """One failed check is a failure. A success needs a pass, and no check whose result is in doubt.

        An edit voids the results so far. A void pass is as if the check had not run. Any other void
        result leaves doubt, since nothing showed that the edit mended it.
        """
        results = self._journal.state.run.check_results.values()
        standing = {one.passed for one in results if one.stands}
        if False in standing:
            return False
        is_in_doubt = any(not one.passed for one in results)
        return True if standing and not is_in_doubt else None

    def take_edits(self, paths: list[str]) -> None:
        """Void the results if any of these real paths is the project's code."""
        if any(not result.is_void for result in self._journal.state.run.check_results.values()):
            trees = ((path, self._project.tree_of(os.path.dirname(path))) for path in paths)
            if any(tree and self._code(tree).includes(path) for path, tree in trees):
                self._journal.void_checks()

    def take_line(self, steps: list[shell.Step], start: str, event: Event) -> list[str]:
        """Record the checks in a line that began in `start`. Return those whose result it hid."""
        hidden, seen = [], []
        for check, result in self._journal.state.run.check_results.items():
            if result.task and result.task == event.reused_id:
                self._journal.record_late_result(check, None)
        for check in self._journal.state.run.checks:
            run = self._find(steps, check, start)
            if run is not None:
                seen.append(check)
                if self._record(check, run, start, event) is None and event.is_finished and not run.goes_on:
                    hidden.append(check)
        if any(step.may_write for step in steps):
            self.compare_code(but_for=seen)
        return hidden

    def take_late_ending(self, event: Event) -> list[str]:
        """Record the end of a command that went on in the background. Return the checks that it hid."""
        hidden = []
        for check, result in self._journal.state.run.check_results.items():
            if result.task and not set(result.task.split()).isdisjoint(event.task_ids):
                run = next(check_runs(shell.steps_of(result.command), check), None)
                passed = run.has_passed(_ending_of(event)) if run and event.is_finished else None
                self._journal.record_late_result(check, passed)
                if passed is None and event.is_finished:
                    hidden.append(check)
        return hidden

    def compare_code(self, but_for: list[str] | None = None) -> None:
        """See whether the code is still what each check saw. A work tree that is gone has not changed."""
        journal = self._journal
        results = {
            check: (one.tree, one.base, one.fingerprint)
            for check, one in journal.state.run.check_results.items()
            if one.tree and one.fingerprint and not one.is_void and check not in (but_for or ())
            if os.path.isdir(one.tree)
        }
        for check in results:
            journal.record_comparison(check, False)  # This stays if time runs out.
        for check, (tree, base, fingerprint) in results.items():
            if self._code(tree).fingerprint(base)[0] == fingerprint:
                journal.record_comparison(check, True)

    def _find(self, steps: list[shell.Step], check: str, start: str) -> CheckRun | None:
        """The line's last run of the whole check in this project."""
        for run in check_runs(steps, check):
            folder = run.steps[0].folder_from(start)
            if folder is None:
                return run  # It may be this project's, so an earlier result no longer tells.
            is_ours = self._project.is_in_package(folder, run.package) and self._runs_all_tests(run, folder)
            if is_ours and not self._is_of_old_code(check, folder):
                return run
        return None

    def _runs_all_tests(self, run: CheckRun, folder: str) -> bool:
        tree = self._project.tree_of(folder) or folder
        if run.arguments:
            named = [shell.resolved(argument, folder) or "" for argument in run.arguments]
            return all(map(os.path.isdir, named)) and bool(self._code(tree).has_all_tests_in(named))
        if folder == self._project.package_in(tree, run.package):
            return True
        looks_upward = run.steps[0].program in _LOOK_UPWARD and not has_manifest(folder)
        return looks_upward or self._code(tree).has_all_tests_in([folder]) is not False

    def _is_of_old_code(self, check: str, folder: str) -> bool:
        """Whether the agent is only seeing, in a spare work tree, if a failure is older than its change."""
        failure, tree = self._journal.state.run.check_results.get(check), self._project.tree_of(folder)
        if not (tree and failure and failure.passed is False and failure.base and failure.tree != tree):
            return False
        return self._code(tree).adds_nothing_to(failure.base)

    def _record(self, check: str, run: CheckRun, start: str, event: Event) -> bool | None:
        journal, folder = self._journal, run.steps[0].folder_from(start)
        tree = self._project.tree_of(folder) if folder else None
        if tree is None:
            journal.record_check(check, None, start)
            return None
        passed = run.has_passed(_ending_of(event)) if event.is_finished else None
        if event.task_ids:
            from loom_cli.secrets.rules import masked

            journal.record_check(check, None, tree, " ".join(event.task_ids), masked(event.command))
        else:
            journal.record_check(check, passed, tree)
        if passed is not None or event.task_ids:
            code = self._code(tree)
            base = code.head()
            fingerprint, saved_at = code.fingerprint(base)
            # The fingerprint comes too late to show what the rest of the line did, as in `make test && fmt`.
            may_edit = any(step.may_edit for step in run.after)
            has_edited = may_edit and saved_at > (journal.active_at or 0)
            if not (has_edited or any(step.replaces_files for step in run.after)):
                journal.record_fingerprint(check, base, fingerprint)
        return passed

    def _code(self, tree: str) -> Code:
        from loom_cli.conversations.checked_code import Code

        own = self._project.tree_of(self._root)
        is_beside_code = own and own != self._root and is_within(self._root, own)
        return Code(tree, os.path.relpath(self._root, own) if is_beside_code else None)


def _ending_of(event: Event) -> Ending:
    """The end of a long output is in a file, if the host names one."""
    if event.output_file and os.path.isfile(event.output_file) and os.access(event.output_file, os.R_OK):
        with open(event.output_file, "rb") as file:
            file.seek(max(os.path.getsize(event.output_file) - _END_BYTES, 0))
            return Ending(event.status, file.read(_END_BYTES).decode(errors="replace"))
    return Ending(event.status, event.output, has_end=event.has_end)
