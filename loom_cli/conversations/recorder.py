"""Records what a conversation did in its run, and ends the run with a verdict if there is one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby

from loom_cli import times
from loom_cli.conversations.authorship import Authorship
from loom_cli.conversations.conversation import Conversation
from loom_cli.conversations.project_folders import ProjectFolders
from loom_cli.conversations.state import FILE_EDITED, IN_REPLY, READ, SOURCE_OPENED
from loom_cli.errors import LoomError, StorageError
from loom_cli.learning.records import NAMED, OPENED
from loom_cli.notes.model import NoteFile
from loom_cli.runs import current

_NOT_RECORDED = "A conversation is left out of the runs: hooks missed a part of it, and saw it use no note."


class Recorder:
    def __init__(self, conversation: Conversation, project: ProjectFolders) -> None:
        self._conversation = conversation
        self._project = project
        self._partition = conversation.partition
        self._journal = conversation.journal

    def copy_checks(self) -> None:
        self._start_log()
        self._conversation.copy_checks()

    def catch_up(self) -> None:
        """Move what the agent did with notes from the journal to the run's log."""
        for how, uses in groupby(list(self._journal.state.run.unlogged), key=lambda use: use[0]):
            names = [name for _, name in uses]
            if self._conversation.is_judged or self._log(how, names):
                self._journal.record_caught_up(how, names)

    def _log(self, how: str, names: list[str]) -> bool:
        """Whether it succeeded."""
        with self._conversation.in_run() as run:
            if how == FILE_EDITED:
                for note in self._load(names, self._partition.store.existing_slug):
                    current.log_written(self._partition, note)
            elif how == IN_REPLY:
                notes = self._relied_on(names)
                current.log_use(self._partition, notes, NAMED)
                self._journal.record_named([note.slug for note in notes])
            elif how == SOURCE_OPENED:
                sources = self._partition.sources
                current.log_use(
                    self._partition, self._load(names, sources.slug_of_whole_file) if sources else [], OPENED
                )
            elif how == READ:
                # The command logs its own read, unless a sandbox or a lock keeps it from that.
                logged = self._conversation.logs.slugs_used(run.id)
                notes = self._load([name for name in names if name not in logged], self._partition.find)
                current.log_use(self._partition, [one for one in notes if one.slug not in logged], OPENED)
            else:
                current.log_use(
                    self._partition, self._load(names, self._partition.store.existing_slug), OPENED
                )
            return not run.has_gaps

    def _relied_on(self, slugs: list[str]) -> list[NoteFile]:
        """Of the notes that a reply names, those that the agent can have relied on.

        Replies also name notes that the agent has just written, and use words that happen to be slugs.
        """
        state = self._journal.state
        met = self._conversation.logs.slugs_met(self._conversation.run_id) | state.ever_shown
        began = times.from_timestamp(state.run.began_at or 0)

        def was_relied_on(note: NoteFile) -> bool:
            is_older = (note.times["created_at"] or began) < began
            return note.slug in met or (is_older and not note.slug.isalnum())

        return list(filter(was_relied_on, self._load(slugs, self._partition.store.existing_slug)))

    def claim_commits(self, output: str, since: float) -> None:
        self._start_log()
        Authorship(self._conversation, self._project).claim(output, since)

    def end_run(self, verdict: bool | None) -> None:
        """Write the run's record, if it has something to tell."""
        conversation, state = self._conversation, self._journal.state.run
        self.catch_up()
        if state.unlogged:
            raise StorageError("The notes that a conversation used are not logged yet. A later hook will.")
        if conversation.has_outer_run:
            return
        at_hand = conversation.notes_at_hand()
        if conversation.logs.has_written(conversation.run_id):
            self._journal.record_writing()
        with conversation.open_run() as run:
            # A conversation that was opened and left without a prompt attempted nothing.
            is_attempt = state.has_prompt or bool(state.check_results)
            commits = Authorship(conversation, self._project).commits()
            has_outcome = is_attempt and (verdict is not None or bool(commits.hashes))
            # Without notes, a record serves only to compare with, and that takes knowing that it had none.
            if run.has_searched_or_met_notes() or (has_outcome and state.is_complete):
                run.end(verdict, commits)
            else:
                if has_outcome and not conversation.is_judged:
                    self._partition.reporter.warn(_NOT_RECORDED)
                run.discard()
        # Ending the run deleted its log, which was the only list of these notes.
        self._journal.carry_over(sorted(at_hand))

    def _load(self, names: Iterable[str], find: Callable[[str], str | None]) -> list[NoteFile]:
        """The notes with these names. Any that is missing or unreadable is left out."""
        notes = []
        for name in names:
            try:
                if slug := find(name):
                    notes.append(self._partition.store.load(slug))
            except StorageError:  # The index may not be ready.
                self._journal.record_gap()
            except LoomError:
                continue
        return notes

    def _start_log(self) -> None:
        """A shell command can be the first that hooks hear of a conversation."""
        if not self._conversation.is_judged:
            with self._conversation.in_run():
                pass
