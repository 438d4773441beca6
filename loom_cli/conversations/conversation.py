"""A conversation together with its open notebook."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from loom_cli import times
from loom_cli.conversations.journal import LOCK, Journal, settings_stamp
from loom_cli.errors import LoomError
from loom_cli.notes.labels import clean_label, login_name
from loom_cli.partition import Partition, Storage
from loom_cli.runs import current
from loom_cli.workspace.locks import file_lock
from loom_cli.workspace.user_folders import settings_file


@contextmanager
def locked(journal: Journal) -> Iterator[None]:
    """Lock the journal and reload it, so that of two simultaneous hooks the second sees the first's work."""
    with file_lock(journal.local.place(journal.name + LOCK)):
        journal.load()
        yield


class Conversation:
    """`home` is the notebook's copy that records it, if `partition` is in another work tree."""

    def __init__(self, partition: Partition, journal: Journal, home: Storage | None) -> None:
        self.partition = partition
        self._home = home
        self.logs = (home.partition(partition.folder) if home else partition).runs
        self.journal = journal
        origin = journal.state.origin
        self.author = clean_label(origin.author, "author") if origin.author else login_name()
        #: Under `loom run`, the conversation is a part of that run and must not end it.
        self.has_outer_run = bool(origin.outer_run)
        self.run_id = journal.run_id

    @property
    def is_held_out(self) -> bool:
        """Decided once, from the conversation's id alone, so that the task cannot bias the comparison."""
        if not self.journal.state.holdout_decided:
            share = self.partition.config.holdout
            self.journal.set_held_out(_draw(self.journal.name) < share if share else None)
        return bool(self.journal.state.held_out)

    @property
    def is_judged(self) -> bool:
        """Whether the agent has ended the run with a verdict. Only a new prompt then begins another run."""
        return self.journal.state.run.log_started and not self.logs.has_log(self.run_id)

    def notes_at_hand(self) -> set[str]:
        """The slugs of the notes that this run has opened or written since the last compaction."""
        since = times.from_timestamp(self.journal.state.compacted_at)
        return self.logs.slugs_at_hand(self.run_id, since)

    def open_run(self) -> AbstractContextManager[current.Run]:
        return current.open_run(self.partition, self.run_id, self.author, self._home)

    @property
    def checks(self) -> list[str]:
        """The notebook's checks, and those that the user set for every project."""
        own = []
        if os.path.exists(settings_file()):
            from loom_cli.workspace.user_settings import load_user_settings

            with suppress(LoomError):  # Every search names the fault.
                own = [check for checks in load_user_settings().checks.values() for check in checks]
        return list(dict.fromkeys(self.partition.config.all_checks + own))

    def copy_checks(self) -> None:
        """The journal keeps a copy, because reading the settings would double the time of most events."""
        stamp = settings_stamp(self.partition.storage.backend.root or "")
        if self.journal.state.run.settings_stamp != stamp:
            self.journal.set_checks(self.checks, stamp)

    @contextmanager
    def in_run(self) -> Iterator[current.Run]:
        """Make the conversation's run the current one, and start its log if there is none."""
        self.copy_checks()
        with self.open_run() as run:
            if self.is_judged or not self.journal.state.run.log_started:
                run.begin()
                is_held_out = self.is_held_out
                if self.journal.state.held_out is not None:
                    self.logs.log_holdout(run.id, is_held_out)
                self.journal.record_log_started()
            yield run
            if run.has_gaps:
                self.journal.record_gap()


def _draw(name: str) -> float:
    """A number from 0 up to 1 that looks random, and is always the same for one name."""
    import hashlib

    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:6]) / 2**48
