"""One conversation with its notebook open."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from loom_cli import times
from loom_cli.conversations.journal import Journal
from loom_cli.notes.labels import clean_label, login_name
from loom_cli.partition import Partition
from loom_cli.runs import current


class Conversation:
    def __init__(self, partition: Partition, journal: Journal) -> None:
        self.partition = partition
        self.journal = journal
        began = journal.last("began")
        self.author = clean_label(began["author"], "author") if began.get("author") else login_name()
        #: Whether its run is that of a `loom run` around the host, and so not its own to end.
        self.is_guest = bool(began.get("run"))
        self.run_id: str = began.get("run") or journal.name

    @property
    def is_held_out(self) -> bool:
        """Decided once and by its id alone, so that nothing about the task can bias the comparison."""
        if not any("holdout" in entry for entry in self.journal.entries):
            share = self.partition.config.holdout
            self.journal.add(holdout=_draw(self.journal.name) < share if share else None)
        return bool(self.journal.last("holdout"))

    @property
    def is_judged(self) -> bool:
        """Whether the agent has ended the run itself. Then only a new prompt begins another."""
        return bool(self.journal.current("logged")) and not self.partition.runs.has_log(self.run_id)

    def notes_at_hand(self) -> set[str]:
        """The slugs of those that were opened or written in this run, and since the last compaction."""
        compactions = [entry["at"] for entry in self.journal.entries if "compacted" in entry]
        return self.partition.runs.slugs_at_hand(
            self.run_id, times.from_timestamp(max(compactions, default=0))
        )

    @contextmanager
    def in_run(self) -> Iterator[current.Run]:
        with current.open_run(self.partition, self.run_id, self.author) as run:
            if self.is_judged or not self.journal.current("logged"):
                run.begin()
                if self.is_held_out or self.journal.last("holdout") is False:
                    self.partition.runs.log_holdout(run.id, self.is_held_out)
                self.journal.add(logged=True)
            yield run


def _draw(name: str) -> float:
    """A number from 0 up to 1."""
    import hashlib

    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:6]) / 2**48
