"""A conversation's state, and how each entry of its journal changes it.

The keys of the entries must stay as they are, since a conversation can outlast an upgrade of loom.
"""

from __future__ import annotations

from loom_cli.conversations.project_folders import ProjectFolders

#: The agent id of the main agent. Subagents have ids from their host.
MAIN_AGENT = ""
#: What the agent did with a note: opened its file, ran `loom read`, named it in a reply, or edited its file.
FILE_OPENED, READ, IN_REPLY, FILE_EDITED = "opened", "read", "named", "written"
#: It opened a file in a source, which is named by its real path.
SOURCE_OPENED = "opened in a source"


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
        project: ProjectFolders | None = None,
    ) -> None:
        self.host = host
        self.user = user
        self.author = author
        #: The identity of the host's process, as `processes.ancestors` gives it.
        self.process = process
        #: The id of a `loom run` that the host was started under.
        self.outer_run = outer_run
        self.project = project


class CheckResult:
    """What came of a check when it last ran, in the work tree at `tree`."""

    def __init__(self, passed: bool | None, tree: str | None) -> None:
        #: None if that could not be seen, or not yet.
        self.passed = passed
        self.tree = tree
        #: The commit that was checked out, and the code's fingerprint against it.
        self.base: str | None = None
        self.fingerprint: str | None = None
        #: Whether the code had that fingerprint when it was last looked at. Older journals name no tree.
        self.is_code_same = tree is None
        #: Whether the agent has since edited code with its host's tool.
        self.is_void = False
        #: While it goes on in the background: the host's id for the task, and the command line.
        self.task: str | None = None
        self.command = ""

    @property
    def stands(self) -> bool:
        return self.is_code_same and not self.is_void


class Obstacle:
    """A command that failed, and has not passed since."""

    def __init__(self, command: str, messages: list[str]) -> None:
        self.command = command
        #: What its first failure said. That is what the next person will see.
        self.messages = messages
        #: How much the agent has done since, whether any of that can have been a cure, and what it edited.
        self.work = 0
        self.has_change = False
        self.edited: list[str] = []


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
        self.check_results: dict[str, CheckResult] = {}
        self.obstacles: dict[str, Obstacle] = {}
        self.calls_counted: set[str] = set()
        #: The folders in which its agents worked.
        self.folders: set[str] = set()
        #: What the agent did with which note, until that is in the run's log. Only the keys are used.
        self.unlogged: dict[tuple[str, str], None] = {}
        #: Whether something that the run did with notes is known to be missing from its log.
        self.has_gap = False
        #: How many briefs were begun and not finished, as when a hook runs out of time.
        self.briefs_under_way = 0

    @property
    def is_complete(self) -> bool:
        return not (self.has_gap or self.briefs_under_way or self.unlogged)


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
        #: By agent, the folder that its last event named.
        self.folder_of: dict[str, str] = {}
        #: Whether the agent has been told how to make a check's result visible.
        self.was_advised = False
        #: Whether it has been asked for a note, and whether it has written one.
        self.was_asked = False
        self.has_written = False
        #: The slugs of the notes that it was told it had made stale.
        self.told_stale: set[str] = set()


def apply_entry(state: State, entry: dict[str, object]) -> None:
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
    _apply_to_log(state.run, entry)
    _apply_to_checks(state.run, entry)
    _apply_to_requests(state, entry)


def _apply_to_life_cycle(state: State, entry: dict[str, object], at: float) -> None:
    began = entry.get("began")
    if isinstance(began, dict):
        state.origin = Origin(
            host=_text(began.get("host")),
            user=_text(began.get("user")),
            author=_text(began.get("author")),
            process=_text(began.get("process")),
            outer_run=_text(began.get("run")),
            project=_project(began.get("project")),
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
    if "folder" in entry and "agent" in entry:
        state.folder_of[str(entry["agent"])] = str(entry["folder"])
    if "advised" in entry:
        state.was_advised = True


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
    if "folder" in entry:
        run.folders.add(str(entry["folder"]))
    if "edited" in entry:
        run.edited.update(_texts(entry["edited"]))
    if "named" in entry:
        run.named.update(_texts(entry["named"]))
    if "commits" in entry:
        run.commits += _texts(entry["commits"])
        run.patches += _texts(entry.get("patches"))


def _apply_to_log(run: RunState, entry: dict[str, object]) -> None:
    if "logged" in entry:
        if run.log_started:
            # The last log was lost, or the agent ended it with a verdict of its own. What came so far
            # belonged to that log, and the agent still knows the notes that were in it.
            run.check_results, run.unlogged, run.has_gap = {}, {}, True
        run.log_started = True
    for name in _texts(entry.get("unlogged")):
        run.unlogged[str(entry.get("how")), name] = None
    for name in _texts(entry.get("caught_up")):
        run.unlogged.pop((str(entry.get("how")), name), None)
    if "gap" in entry:
        run.has_gap = True
    if isinstance(change := entry.get("briefs"), int):
        run.briefs_under_way += change


def _apply_to_checks(run: RunState, entry: dict[str, object]) -> None:
    if "settings" in entry and isinstance(entry["settings"], int):
        run.settings_stamp = entry["settings"]
        run.checks = _texts(entry.get("checks"))
    if "check" in entry:
        new = CheckResult(_flag(entry.get("passed")), _text(entry.get("tree")))
        new.task, new.command = _text(entry.get("task")), _text(entry.get("command")) or ""
        run.check_results[str(entry["check"])] = new
    if "of_check" in entry and (result := run.check_results.get(str(entry["of_check"]))):
        if "fingerprint" in entry:
            result.base, result.fingerprint = _text(entry.get("base")), _text(entry["fingerprint"])
        if "same" in entry:
            result.is_code_same = entry["same"] is True
        if "passed" in entry:
            result.passed, result.task = _flag(entry["passed"]), None
    if "void" in entry:
        for result in run.check_results.values():
            result.is_void = True


def _apply_to_requests(state: State, entry: dict[str, object]) -> None:
    obstacles = state.run.obstacles
    if command := _text(entry.get("obstacle")):
        obstacles.setdefault(command, Obstacle(command, _texts(entry.get("messages"))))
    call = _text(entry.get("call"))
    if isinstance(work := entry.get("work"), int) and call not in state.run.calls_counted:
        state.run.calls_counted.update([call] if call else [])
        files = _texts(entry.get("on"))
        for obstacle in obstacles.values():
            obstacle.work += work
            obstacle.has_change |= entry.get("changes") is True
            obstacle.edited = [path for path in obstacle.edited if path not in files] + files
    for command in _texts(entry.get("got_past")):
        obstacles.pop(command, None)
    state.was_asked |= "requested" in entry
    state.has_written |= "wrote" in entry
    state.told_stale.update(_texts(entry.get("told_stale")))


def _project(value: object) -> ProjectFolders | None:
    repository, path = value if isinstance(value, list) and len(value) == 2 else (None, None)
    return ProjectFolders(_text(repository), path) if isinstance(path, str) else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _texts(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None
