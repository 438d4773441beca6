"""What hooks remember of one conversation between its events.

On disk a journal is a line of JSON for each change. Hooks run side by side, and only ever append.
Loading replays the lines into a `State`.
"""

from __future__ import annotations

import json
import os
import re
import time

from loom_cli.conversations.local import Local
from loom_cli.conversations.state import Origin, State, apply_entry
from loom_cli.workspace import dot_loom

#: The endings of a journal's file name.
OPEN = ".open"
CLOSED = ".closed"
LOCK = ".lock"
#: A conversation that has sent nothing for this long is taken to have ended.
IDLE_SECONDS = 6 * 3600


def name_of(conversation: str) -> str:
    """Turn a host's conversation id into a name that suits both a file and a run."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{4,79}", conversation):
        return conversation
    import hashlib

    return hashlib.sha256(conversation.encode(errors="replace")).hexdigest()[:32]


def settings_stamp(root: str) -> int:
    """A number that changes when the notebook's settings do."""
    path = os.path.join(root, dot_loom.CONFIG)
    return os.stat(path).st_mtime_ns if os.path.exists(path) else 0


class Journal:
    """A conversation's `state`, and a method for each way in which it changes.

    A closed journal is kept for a while, because a resumed conversation still holds the notes it was shown.
    """

    def __init__(self, local: Local, name: str) -> None:
        self.local = local
        self.name = name
        self._stopped_at: float | None = None
        self.load()

    def load(self) -> None:
        """Read the file again. Damaged lines are skipped."""
        #: When the open file was last written or touched. None if there is no open file.
        self.active_at = self.local.changed_at(self.name + OPEN)
        self.state = State()
        ending = OPEN if self.active_at else CLOSED
        for line in self.local.read(self.name + ending).split("\n"):
            try:
                entry = json.loads(line) if line else None
            except ValueError:
                continue
            if isinstance(entry, dict):
                apply_entry(self.state, entry)

    @property
    def is_open(self) -> bool:
        return self.active_at is not None and self.state.run.began_at is not None

    @property
    def is_over(self) -> bool:
        """Whether the conversation has ended or fallen silent, and its journal has yet to be closed."""
        if self.active_at is None:
            return False
        return self.state.has_ended or time.time() - self.active_at > IDLE_SECONDS

    @property
    def last_heard(self) -> float:
        """The time of the last event. An event that changes nothing still touches the file."""
        return max(self.active_at or 0, self.state.last_entry_at)

    @property
    def run_id(self) -> str:
        return self.state.origin.outer_run or self.name

    def begin(self, origin: Origin) -> None:
        """Start the conversation, or resume it."""
        is_closed = self.active_at is None and self.state.last_entry_at
        if is_closed:
            try:
                os.rename(self.local.place(self.name + CLOSED), self.local.place(self.name + OPEN))
            except FileNotFoundError:
                self.load()  # Another hook has just reopened it.
        began = {
            "host": origin.host,
            "user": origin.user,
            "author": origin.author,
            "process": origin.process,
            "run": origin.outer_run,
            "project": origin.project and [origin.project.repository, origin.project.path],
        }
        self._append({"began": began})
        self.active_at = time.time()

    def touch(self) -> None:
        os.utime(self.local.place(self.name + OPEN))

    def end(self) -> None:
        self._append({"active": False})

    def stop_clock(self) -> None:
        """Date later entries by the last event. Closing may come hours after it, and is no activity."""
        self._stopped_at = self.last_heard

    def close(self) -> None:
        self._append({"closed": True})
        os.replace(self.local.place(self.name + OPEN), self.local.place(self.name + CLOSED))
        self.active_at = None

    def set_held_out(self, held_out: bool | None) -> None:
        self._append({"holdout": held_out})

    def set_opening_due(self, is_due: bool) -> None:
        self._append({"owed": is_due})

    def set_checks(self, checks: list[str], settings_stamp: int) -> None:
        self._append({"settings": settings_stamp, "checks": checks})

    def record_start(self, source: str) -> None:
        self._append({"started": source})

    def record_log_started(self) -> None:
        self._append({"logged": True})

    def record_prompt(self) -> None:
        self._append({"active": True})

    def record_compaction(self) -> None:
        """The agents have forgotten what they were shown, so the opening is due again."""
        self._append({"compacted": True, "owed": True})

    def record_search(self, agent: str, prompt_digest: str) -> None:
        self._append({"asked": [prompt_digest], "agent": agent})

    def record_shown(self, agent: str, slugs: list[str], aliases: dict[str, str]) -> None:
        self._append({"shown": slugs, "aliases": [list(pair) for pair in aliases.items()], "agent": agent})

    def carry_over(self, slugs: list[str]) -> None:
        """Count these notes as shown, should the conversation be resumed."""
        self._append({"shown": slugs})

    def record_edits(self, paths: list[str]) -> None:
        if not self.state.run.edited.issuperset(paths):
            self._append({"edited": paths})

    def record_named(self, slugs: list[str]) -> None:
        self._append({"named": slugs})

    def record_folder(self, agent: str, folder: str) -> None:
        if self.state.folder_of.get(agent) != folder or folder not in self.state.run.folders:
            self._append({"folder": folder, "agent": agent})

    def record_visit(self, folder: str) -> None:
        """A command ran in this folder, and the agent did not stay there."""
        if folder not in self.state.run.folders:
            self._append({"folder": folder})

    def record_unlogged(self, how: str, names: list[str]) -> None:
        """Writing to the run's log is slow, and may not happen in time. So a use is noted here first."""
        if names:
            self._append({"unlogged": names, "how": how})

    def record_caught_up(self, how: str, names: list[str]) -> None:
        self._append({"caught_up": names, "how": how})

    def record_gap(self) -> None:
        self._append({"gap": True})

    def count_briefs(self, change: int) -> None:
        self._append({"briefs": change})

    def record_check(
        self, check: str, passed: bool | None, tree: str, task: str = "", command: str = ""
    ) -> None:
        """It does not stand until `record_fingerprint` follows."""
        background = {"task": task, "command": command} if task else {}
        self._append({"check": check, "passed": passed, "tree": tree, **background})

    def record_fingerprint(self, check: str, base: str | None, fingerprint: str) -> None:
        self._append({"of_check": check, "base": base, "fingerprint": fingerprint, "same": True})

    def record_comparison(self, check: str, is_code_same: bool) -> None:
        self._append({"of_check": check, "same": is_code_same})

    def record_late_result(self, check: str, passed: bool | None) -> None:
        self._append({"of_check": check, "passed": passed})

    def void_checks(self) -> None:
        self._append({"void": True})

    def record_advice(self) -> None:
        self._append({"advised": True})

    def record_obstacle(self, command: str, messages: list[str]) -> None:
        self._append({"obstacle": command, "messages": messages})

    def record_work(self, call: str, amount: int, edited: list[str], may_be_a_cure: bool) -> None:
        """It counts towards every open obstacle, and only once if two hooks report the same call."""
        self._append({"work": amount, "call": call, "on": edited, "changes": may_be_a_cure})

    def record_passed(self, commands: list[str]) -> None:
        self._append({"got_past": commands})

    def record_request(self) -> None:
        self._append({"requested": True})

    def record_writing(self) -> None:
        if not self.state.has_written:
            self._append({"wrote": True})

    def record_told_stale(self, slugs: list[str]) -> None:
        self._append({"told_stale": slugs})

    def record_commits(self, hashes: list[str], patches: list[str]) -> None:
        self._append({"commits": hashes, "patches": patches})

    def _append(self, fields: dict[str, object]) -> None:
        entry = {"at": self._stopped_at or time.time(), **fields}
        apply_entry(self.state, entry)
        # The leading newline separates this entry from one that a crash cut short.
        self.local.append(self.name + OPEN, "\n" + json.dumps(entry) + "\n")
