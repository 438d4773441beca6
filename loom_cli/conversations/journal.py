"""What hooks remember of one conversation between its events.

On disk a journal is a line of JSON for each change. Hooks run side by side, and only ever append.
Loading replays the lines into a `State`. No other module knows their keys, which must stay as they
are: a conversation can outlast an upgrade of loom.
"""

from __future__ import annotations

import json
import os
import re
import time

from loom_cli.conversations.local import Local

#: The endings of a journal's file name.
OPEN = ".open"
CLOSED = ".closed"
LOCK = ".lock"
#: A conversation that has sent nothing for this long is taken to have ended.
IDLE_SECONDS = 6 * 3600
#: The agent id of the main agent. Subagents have ids from their host.
MAIN_AGENT = ""


def name_of(conversation: str) -> str:
    """Turn a host's conversation id into a name that suits both a file and a run."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{4,79}", conversation):
        return conversation
    import hashlib

    return hashlib.sha256(conversation.encode(errors="replace")).hexdigest()[:32]


class Origin:
    """Where a conversation takes place, and on whose behalf."""

    def __init__(
        self,
        *,
        host: str | None = None,
        user: str | None = None,
        author: str | None = None,
        process: str | None = None,
        outer_run: str | None = None,
    ) -> None:
        self.host = host
        self.user = user
        self.author = author
        #: The identity of the host's process, as `processes.ancestors` gives it.
        self.process = process
        #: The id of a `loom run` that the host was started under.
        self.outer_run = outer_run


class RunState:
    """One run of a conversation. Resuming a closed conversation starts another. Times are Unix times."""

    def __init__(self) -> None:
        self.began_at: float | None = None
        #: The times of the run's first and last entries. 0 while it has none.
        self.first_at = 0.0
        self.last_at = 0.0
        #: Whether the run's log in the notebook has been started.
        self.log_started = False
        self.has_prompt = False
        #: The real paths of the files that the agent edited.
        self.edited: set[str] = set()
        #: The slugs of the notes that its replies named.
        self.named: set[str] = set()
        #: The hashes and patch ids of the commits that the agent was seen to make.
        self.commits: list[str] = []
        self.patches: list[str] = []
        #: A copy of the configured checks, and the modification time of the settings that held them.
        self.checks: list[str] = []
        self.settings_stamp: int | None = None
        #: Whether each check passed when it last ran. None if its status could not be seen.
        self.check_results: dict[str, bool | None] = {}


class State:
    """What a journal's entries add up to. Change it only through the methods of `Journal`."""

    def __init__(self) -> None:
        self.origin = Origin()
        self.run = RunState()
        self.closed_runs: list[RunState] = []
        self.last_entry_at = 0.0
        #: Whether the host has reported the end, and has not resumed the conversation since.
        self.has_ended = False
        self.holdout_decided = False
        #: None if the notebook holds no conversations out.
        self.held_out: bool | None = None
        #: Whether the opening brief still has to be shown. None until the start has been seen.
        self.opening_due: bool | None = None
        #: The source and time of the last start event, unless a prompt or the end has followed.
        self.last_start: tuple[str, float] | None = None
        self.compacted_at = 0.0
        #: By agent, since the last compaction: the slugs of the notes shown, and the prompts' digests.
        self.shown_to: dict[str, set[str]] = {}
        self.searched_for: dict[str, set[str]] = {}
        #: The slugs of all notes that any agent was shown.
        self.ever_shown: set[str] = set()
        #: The slug for each other name of a note that was shown. The names are case-folded.
        self.aliases: dict[str, str] = {}


class Journal:
    """A conversation's `state`, and a method for each way in which it changes.

    A closed journal is kept for a while, because a resumed conversation still holds the notes it was shown.
    """

    def __init__(self, local: Local, name: str) -> None:
        self.local = local
        self.name = name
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
                _apply(self.state, entry)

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
        }
        self._append({"began": began})
        self.active_at = time.time()

    def touch(self) -> None:
        os.utime(self.local.place(self.name + OPEN))

    def end(self) -> None:
        self._append({"active": False})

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
        """Count these notes as shown, should the conversation be resumed. This is not a sign of activity."""
        self._append({"shown": slugs, "at": self.last_heard})

    def record_edits(self, paths: list[str]) -> None:
        if not self.state.run.edited.issuperset(paths):
            self._append({"edited": paths})

    def record_named(self, slugs: list[str]) -> None:
        self._append({"named": slugs})

    def record_check(self, check: str, passed: bool | None) -> None:
        self._append({"check": check, "passed": passed})

    def record_commits(self, hashes: list[str], patches: list[str]) -> None:
        self._append({"commits": hashes, "patches": patches})

    def _append(self, fields: dict[str, object]) -> None:
        entry = {"at": time.time(), **fields}
        _apply(self.state, entry)
        # The leading newline separates this entry from one that a crash cut short.
        self.local.append(self.name + OPEN, "\n" + json.dumps(entry) + "\n")


def _apply(state: State, entry: dict[str, object]) -> None:
    """Change the state by one entry. Unknown keys are ignored, and so are values of the wrong type."""
    at = entry.get("at")
    if not isinstance(at, float):
        return
    state.last_entry_at = at
    if "closed" in entry:
        state.closed_runs.append(state.run)
        state.run = RunState()
        return
    _apply_to_life_cycle(state, entry, at)
    _apply_to_briefs(state, entry, at)
    _apply_to_run(state.run, entry, at)


def _apply_to_life_cycle(state: State, entry: dict[str, object], at: float) -> None:
    began = entry.get("began")
    if isinstance(began, dict):
        state.origin = Origin(
            host=_text(began.get("host")),
            user=_text(began.get("user")),
            author=_text(began.get("author")),
            process=_text(began.get("process")),
            outer_run=_text(began.get("run")),
        )
        state.has_ended = False
        state.run.began_at = state.run.began_at or at
    if "active" in entry:
        state.has_ended = entry["active"] is False
        state.last_start = None
    if "started" in entry:
        state.last_start = str(entry["started"]), at
    if "holdout" in entry:
        state.holdout_decided = True
        state.held_out = _flag(entry["holdout"])


def _apply_to_briefs(state: State, entry: dict[str, object], at: float) -> None:
    if "compacted" in entry:
        state.compacted_at = at
        state.shown_to, state.searched_for = {}, {}
    if "owed" in entry:
        state.opening_due = _flag(entry["owed"])
    if "asked" in entry:
        agent = str(entry.get("agent", MAIN_AGENT))
        state.searched_for.setdefault(agent, set()).update(_texts(entry["asked"]))
    if "shown" in entry:
        agent, slugs = str(entry.get("agent", MAIN_AGENT)), _texts(entry["shown"])
        state.shown_to.setdefault(agent, set()).update(slugs)
        state.ever_shown.update(slugs)
        aliases = entry.get("aliases")
        if isinstance(aliases, list):
            state.aliases.update((pair[0], pair[1]) for pair in map(_texts, aliases) if len(pair) == 2)


def _apply_to_run(run: RunState, entry: dict[str, object], at: float) -> None:
    run.first_at = run.first_at or at
    run.last_at = at
    if entry.get("active"):
        run.has_prompt = True
    if "logged" in entry:
        run.log_started = True
        # If the agent ended the last log with a verdict of its own, the results so far belonged to that.
        run.check_results = {}
    if "settings" in entry and isinstance(entry["settings"], int):
        run.settings_stamp = entry["settings"]
        run.checks = _texts(entry.get("checks"))
    if "check" in entry:
        run.check_results[str(entry["check"])] = _flag(entry.get("passed"))
    if "edited" in entry:
        run.edited.update(_texts(entry["edited"]))
    if "named" in entry:
        run.named.update(_texts(entry["named"]))
    if "commits" in entry:
        run.commits += _texts(entry["commits"])
        run.patches += _texts(entry.get("patches"))


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None
