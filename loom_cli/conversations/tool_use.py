"""Handles the event that follows a tool call: records what the agent did, and finds the notes that apply."""

from __future__ import annotations

import os

from loom_cli.conversations import shell
from loom_cli.conversations.journal import Journal, settings_stamp
from loom_cli.conversations.lazy_notebook import LazyNotebook
from loom_cli.conversations.naming import SUFFIXES
from loom_cli.conversations.state import FILE_EDITED, FILE_OPENED, READ, SOURCE_OPENED
from loom_cli.hosts.host import Event, Host
from loom_cli.workspace.discovery import is_within

_LONGEST_PATH = 8192


class ToolUse:
    def __init__(self, notebook: LazyNotebook, host: Host, journal: Journal, event: Event) -> None:
        self._notebook = notebook
        self._host = host
        self._journal = journal
        self._event = event
        self._steps = shell.steps_of(event.command) if event.command else []
        folder = self._start = _starting_folder(self._steps, event, journal)
        self._printed = shell.files_read(self._steps, folder)
        #: The real path of each file that was touched, by the path that the host gave.
        self._real_paths = {
            path: os.path.realpath(os.path.join(folder, path))
            for path in (*event.opened, *self._printed, *event.edited)
            if _is_usable_path(folder + path)
        }

    def record_in_journal(self) -> None:
        """Put what the agent read and edited in the journal. This is quick, and comes before `handle`."""
        journal, edited = self._journal, self._resolved(*self._event.edited)
        journal.touch()
        if self._event.folder:
            journal.record_folder(self._event.agent, self._event.folder)
        journal.record_edits(edited)
        journal.record_unlogged(FILE_OPENED, self._notes_among(self._opened()))
        journal.record_unlogged(FILE_EDITED, self._notes_among(edited))
        if not self._event.status:
            journal.record_unlogged(READ, shell.notes_read(self._steps, self._notebook.options))

    def handle(self) -> str:
        """The text to show the agent, which is usually empty."""
        self._record_files()
        hidden = self._record_command() if self._steps else []
        if any(how != READ for how, _ in self._journal.state.run.unlogged):
            self._notebook.recorder(self._journal).catch_up()
        if not self._event.takes_context or self._journal.state.held_out:
            return ""
        errors = self._errors()
        texts = [
            self._brief_for_errors(errors),
            self._brief_for_files(),
            self._notebook.advice(self._journal, self._host, self._event, hidden),
            self._request_for_repair(),
            self._request_for_a_note(errors),
        ]
        return "\n".join(filter(None, texts))

    def _record_files(self) -> None:
        journal, edited = self._journal, self._resolved(*self._event.edited)
        if edited and journal.state.run.check_results:
            self._notebook.checks(journal).take_edits(edited)
        opened = self._opened()
        elsewhere = [path for path in opened if path.lower().endswith((*SUFFIXES, ".mdc"))]
        if elsewhere and not self._notes_among(opened):
            journal.record_unlogged(
                SOURCE_OPENED,
                list(filter(self._notebook.ties(self._journal).is_in_source, elsewhere)),
            )

    def _opened(self) -> list[str]:
        return self._resolved(*self._event.opened, *self._printed)

    def _record_command(self) -> list[str]:
        """Return the checks whose result the line hid."""
        event, journal, notebook = self._event, self._journal, self._notebook
        folders = shell.committing_folders(self._steps, self._start)
        for folder in folders:
            journal.record_visit(folder)
        if journal.state.run.settings_stamp != settings_stamp(notebook.root):
            notebook.recorder(journal).copy_checks()
        is_watching = bool(journal.state.run.checks)
        hidden = notebook.checks(journal).take_line(self._steps, self._start, event) if is_watching else []
        if folders:
            notebook.recorder(journal).claim_commits(event.output, journal.active_at or 0)
        return hidden

    def _resolved(self, *paths: str) -> list[str]:
        return [self._real_paths[path] for path in paths if path in self._real_paths]

    def _notes_among(self, real_paths: list[str]) -> list[str]:
        """The Markdown files that are in the notebook, as any work tree has it, by their paths within it."""
        notes, folder = [], self._notebook.notes_folder
        for path in (one for one in real_paths if one.lower().endswith(SUFFIXES)):
            copy = (
                folder
                if is_within(path, folder)
                else self._notebook.project(self._journal).copy_of(folder, path)
            )
            if copy and is_within(path, copy):
                notes.append(os.path.relpath(path, copy))
        return notes

    def _errors(self) -> list[str] | None:
        """What a command said of its failure. None if it did not fail."""
        event = self._event
        has_succeeded = event.status == 0 and not shell.hides_status(self._steps)
        if has_succeeded or not (event.output or event.status) or shell.only_looks(self._steps):
            return None
        from loom_cli.text import failures

        has_failed = event.status or failures.shows_failure(event.output)
        return failures.error_messages(event.output) if has_failed else None

    def _brief_for_errors(self, errors: list[str] | None) -> str:
        if not errors:
            return ""
        return self._notebook.briefs(self._journal, self._host).for_errors(errors, self._event.agent)

    def _request_for_repair(self) -> str:
        """A change is the agent's own if its tool made it, or a command that does not just fetch code."""
        edited = self._resolved(*self._event.edited)
        writing = [step for step in self._steps if step.may_write]
        if not (self._real_paths or writing):
            return ""
        stale = self._notebook.newly_stale(self._journal, edited)
        is_own = writing and all(
            step.git_command in ("", "apply", "add", "commit", "mv", "rm") for step in writing
        )
        notes = {note.slug: note for path in stale if is_own or path in edited for note in stale[path]}
        return self._notebook.asking(self._journal).for_repair(list(notes.values())) if notes else ""

    def _request_for_a_note(self, errors: list[str] | None) -> str:
        event, state = self._event, self._journal.state
        if not event.status and shell.writes_a_note(self._steps):
            self._journal.record_writing()
        if state.was_asked or state.has_written or not (state.run.obstacles or errors is not None):
            return ""
        from loom_cli.conversations.check_line import Ending
        from loom_cli.conversations.obstacles import Obstacles

        obstacles = Obstacles(self._journal, event.call)
        if not self._steps:
            obstacles.take_work(self._resolved(*event.edited), may_change=bool(event.edited))
        elif errors is not None:
            obstacles.take_failure(self._steps, errors)
        elif event.is_finished:
            passed = obstacles.take_line(
                self._steps, Ending(event.status, event.output, has_end=event.has_end)
            )
            return self._notebook.asking(self._journal).for_a_note(passed) if passed else ""
        return ""

    def _brief_for_files(self) -> str:
        if not self._real_paths:
            return ""
        notebook, ties = self._notebook, self._notebook.ties(self._journal)
        places = []
        for given, path in self._real_paths.items():
            if ties.covers(path):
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


def _starting_folder(steps: list[shell.Step], event: Event, journal: Journal) -> str:
    """Where a line began. A host whose shell stays where `cd` took it names the folder in which it ended."""
    folder, before = event.folder or os.getcwd(), journal.state.folder_of.get(event.agent)
    if before and steps and shell.resolved(steps[-1].folder_after, before) == shell.resolved("", folder):
        return before
    return folder


def _is_usable_path(text: str) -> bool:
    return len(text) < _LONGEST_PATH and "\0" not in text
