"""Handles the event that follows a tool call: records what the agent did, and finds the notes that apply."""

from __future__ import annotations

import os

from loom_cli.conversations import shell
from loom_cli.conversations.journal import Journal
from loom_cli.conversations.lazy_notebook import LazyNotebook
from loom_cli.conversations.naming import SUFFIXES
from loom_cli.hosts.host import Event, Host
from loom_cli.workspace import dot_loom

_LONGEST_PATH = 8192


class ToolUse:
    def __init__(self, notebook: LazyNotebook, host: Host, journal: Journal, event: Event) -> None:
        self._notebook = notebook
        self._host = host
        self._journal = journal
        self._event = event
        folder = event.folder or os.getcwd()
        self._steps = shell.steps_of(event.command) if event.command else []
        self._printed = shell.files_read(self._steps, folder)
        #: The real path of each file that was touched, by the path that the host gave.
        self._real_paths = {
            path: os.path.realpath(os.path.join(folder, path))
            for path in (*event.opened, *self._printed, *event.edited)
            if _is_usable_path(folder + path)
        }

    def handle(self) -> str:
        """The text to show the agent, which is usually empty."""
        self._journal.touch()
        if self._steps:
            self._record_command()
        self._record_files()
        if not self._event.takes_context or self._journal.state.held_out:
            return ""
        briefs = self._brief_for_error(), self._brief_for_files()
        return "\n".join(filter(None, briefs))

    def _record_command(self) -> None:
        event, journal = self._event, self._journal
        for check in self._checks():
            if place := shell.find_check(self._steps, check):
                passed = shell.has_passed(self._steps, place, event.status, event.output)
                journal.record_check(check, passed if event.is_finished else None)
        if shell.may_commit(self._steps):
            self._notebook.recorder(journal).claim_commits(event.output, journal.active_at or 0)

    def _checks(self) -> list[str]:
        """The journal keeps a copy, because reading the settings would double the time of most events."""
        path = os.path.join(self._notebook.local.root, dot_loom.CONFIG)
        stamp = os.stat(path).st_mtime_ns if os.path.exists(path) else 0
        if self._journal.state.run.settings_stamp != stamp:
            self._journal.set_checks(self._notebook.recorder(self._journal).checks(), stamp)
        return self._journal.state.run.checks

    def _record_files(self) -> None:
        edited = self._resolved(*self._event.edited)
        self._journal.record_edits(edited)
        if opened := self._notes_among(self._resolved(*self._event.opened, *self._printed)):
            self._notebook.recorder(self._journal).record_opened(opened)
        if written := self._notes_among(edited):
            self._notebook.recorder(self._journal).record_written(written)

    def _resolved(self, *paths: str) -> list[str]:
        return [self._real_paths[path] for path in paths if path in self._real_paths]

    def _notes_among(self, real_paths: list[str]) -> list[str]:
        """The Markdown files that are in the notebook, by their paths within it."""
        inside = self._notebook.notes_folder + os.sep
        markdown = (path for path in real_paths if path.lower().endswith(SUFFIXES))
        return [path.removeprefix(inside) for path in markdown if path.startswith(inside)]

    def _brief_for_error(self) -> str:
        event = self._event
        has_succeeded = event.status == 0 and not shell.hides_status(self._steps)
        if has_succeeded or not event.output or shell.only_looks(self._steps):
            return ""
        from loom_cli.text import failures

        if not (event.status or failures.shows_failure(event.output)):
            return ""
        messages = failures.error_messages(event.output)
        if not messages:
            return ""
        return self._notebook.briefs(self._journal, self._host).for_errors(messages, event.agent)

    def _brief_for_files(self) -> str:
        if not self._real_paths:
            return ""
        from loom_cli.conversations.tied_files import TiedFiles

        notebook = self._notebook
        tied = TiedFiles(notebook.local, notebook.notes_folder).among(
            list(self._real_paths.values()), lambda: notebook.briefs(self._journal, self._host).tied_files()
        )
        places = []
        for given, path in self._real_paths.items():
            if path in tied:
                places += self._places_touched(given, path)
        if not places:
            return ""
        return notebook.briefs(self._journal, self._host).for_files(places, self._event.agent)

    def _places_touched(self, given: str, path: str) -> list[str]:
        """The parts of one file that were read or edited, each as `PATH:FIRST-LAST`, or just `PATH`."""
        from loom_cli.conversations.places import lines_at, lines_printed

        lines = []
        for pipeline in self._printed.get(given, ()):
            lines += lines_printed(path, pipeline)
        if given in self._event.places:
            lines += lines_at(path, self._event.places[given])
        return [f"{path}:{first}-{last}" for first, last in lines] or [path]


def _is_usable_path(text: str) -> bool:
    return len(text) < _LONGEST_PATH and "\0" not in text
