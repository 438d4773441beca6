"""Records what a conversation did in its run, and ends the run with a verdict if there is one."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from loom_cli import times
from loom_cli.conversations.authorship import Authorship
from loom_cli.conversations.conversation import Conversation
from loom_cli.errors import LoomError
from loom_cli.learning.records import NAMED, OPENED
from loom_cli.notes.model import NoteFile
from loom_cli.runs import current


class Recorder:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._partition = conversation.partition
        self._journal = conversation.journal

    def checks(self) -> list[str]:
        self._start_log()
        return self._partition.config.all_checks

    def record_opened(self, paths: Iterable[str]) -> None:
        self._log(self._load(paths), OPENED)

    def record_written(self, paths: Iterable[str]) -> None:
        if not self._conversation.is_judged:
            with self._conversation.in_run():
                for note in self._load(paths):
                    current.log_written(self._partition, note)

    def record_named(self, slugs: list[str]) -> None:
        """Record the notes that a reply names, if the agent can have relied on them.

        Replies also name notes that the agent has just written, and use words that happen to be slugs.
        """
        state = self._journal.state
        met = self._partition.runs.slugs_met(self._conversation.run_id) | state.ever_shown
        began = times.from_timestamp(state.run.began_at or 0)

        def was_relied_on(note: NoteFile) -> bool:
            is_older = (note.times["created_at"] or began) < began
            return note.slug in met or (is_older and not note.slug.isalnum())

        notes = list(filter(was_relied_on, self._load(slugs)))
        self._log(notes, NAMED)
        self._journal.record_named([note.slug for note in notes])

    def claim_commits(self, output: str, since: float) -> None:
        self._start_log()
        Authorship(self._conversation).claim(output, since)

    def end_run(self) -> None:
        conversation = self._conversation
        if conversation.has_outer_run:
            return
        at_hand = conversation.notes_at_hand()
        state = self._journal.state.run
        results = set(state.check_results.values())
        # A conversation that was opened and left without a prompt attempted nothing.
        is_attempt = bool(results) or state.has_prompt
        with current.open_run(self._partition, conversation.run_id, conversation.author) as run:
            if is_attempt or run.has_used_notes():
                run.end(_verdict(results), Authorship(conversation).commits())
            else:
                run.discard()
        # Ending the run deleted its log, which was the only list of these notes.
        self._journal.carry_over(sorted(at_hand))

    def _load(self, names: Iterable[str]) -> list[NoteFile]:
        """The notes with these slugs or paths. Any that is missing or unreadable is left out."""
        store, notes = self._partition.store, []
        for name in names:
            with suppress(LoomError):
                if slug := store.existing_slug(name):
                    notes.append(store.load(slug))
        return notes

    def _start_log(self) -> None:
        """A shell command can be the first that hooks hear of a conversation."""
        self._log([], OPENED)

    def _log(self, notes: list[NoteFile], how: str) -> None:
        if not self._conversation.is_judged:
            with self._conversation.in_run():
                current.log_use(self._partition, notes, how)


def _verdict(results: set[bool | None]) -> bool | None:
    """One failed check is a failure. Otherwise, one check whose status was hidden means no verdict."""
    if False in results:
        return False
    return True if results == {True} else None
