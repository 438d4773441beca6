"""Takes what a conversation did into its run, and ends the run with whatever verdict there is."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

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
        self._log([], OPENED)  # A conversation may first be heard of in a command.
        return self._partition.config.all_checks

    def opened(self, paths: Iterable[str]) -> None:
        self._log(self._loaded(paths), OPENED)

    def written(self, paths: Iterable[str]) -> None:
        if not self._conversation.is_judged:
            with self._conversation.in_run():
                for note in self._loaded(paths):
                    current.log_written(self._partition, note)

    def named(self, slugs: list[str]) -> None:
        """An agent also names the notes that it has just written, and words that happen to be slugs."""
        met = self._partition.runs.slugs_met(self._conversation.run_id)
        met.update(slug for entry in self._journal.entries for slug in entry.get("shown", ()))
        began = times.format_time(datetime.fromtimestamp(self._journal.current("began")[0]["at"], UTC))

        def was_relied_on(note: NoteFile) -> bool:
            is_older = (note.times["created_at"] or began) < began
            return note.slug in met or (is_older and not note.slug.isalnum())

        notes = list(filter(was_relied_on, self._loaded(slugs)))
        self._log(notes, NAMED)
        self._journal.add(named=[note.slug for note in notes])

    def claim_commits(self, output: str, since: float) -> None:
        self._log([], OPENED)
        Authorship(self._conversation).claim(output, since)

    def conclude(self) -> None:
        conversation, journal = self._conversation, self._journal
        if conversation.is_guest:
            return
        at_hand = conversation.notes_at_hand()
        results = {entry["check"]: entry["passed"] for entry in journal.since("logged", "check")}.values()
        # One that was opened and left without a word was no attempt at anything.
        is_attempt = results or any(entry["active"] for entry in journal.current("active"))
        with current.open_run(self._partition, conversation.run_id, conversation.author) as run:
            if is_attempt or run.has_used_notes():
                run.end(_verdict(set(results)), Authorship(conversation).commits())
            else:
                run.discard()
        # The run's log is gone, and a conversation that is resumed still holds these.
        journal.add(shown=sorted(at_hand), at=journal.last_heard)

    def _loaded(self, names: Iterable[str]) -> list[NoteFile]:
        store, notes = self._partition.store, []
        for name in names:
            with suppress(LoomError):
                notes += [store.load(slug)] if (slug := store.existing_slug(name)) else []
        return notes

    def _log(self, notes: list[NoteFile], how: str) -> None:
        if not self._conversation.is_judged:
            with self._conversation.in_run():
                current.log_use(self._partition, notes, how)


def _verdict(results: set[bool | None]) -> bool | None:
    """One check that failed decides. One whose status was hidden leaves a success in doubt."""
    if False in results:
        return False
    return True if results == {True} else None
