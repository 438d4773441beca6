"""`loom hook`, without Typer. Whatever happens, it ends in time, with status 0 and at most one answer."""

from __future__ import annotations

import _thread
import json
import os
import signal
import sys
import time

from loom_cli.conversations.finding import notebook_for, projects_options
from loom_cli.conversations.hook import Hook, local_for
from loom_cli.conversations.lazy_notebook import LazyNotebook
from loom_cli.errors import InvalidInputError, LimitError, LoomError
from loom_cli.hosts import all_hosts, sender
from loom_cli.hosts.host import Json
from loom_cli.workspace.work_tree import work_tree_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.partition import Storage

_SECONDS = 2.0
#: After this share of the time, slow work stops and keeps what it has done.
_DEADLINE_SHARE = 0.5
#: After this share the process ends, whatever it is doing. The rest allows for Python's start-up.
_EXIT_SHARE = 0.8
#: On an overloaded machine the time can be over before the event is in its journal. Ending then would lose
#: what the agent read, so the process gets up to this multiple for that.
_GRACE_FACTOR = 2.0
_POLL_SECONDS = 0.02
_EVENT_BYTES = 32 * 1024 * 1024
_OPTIONS = ("--host", "--root", "--user", "--author", "--run")


def hook_options(arguments: list[str]) -> dict[str, str] | None:
    """Parse the arguments of `loom hook`. None if they are another command's, or ask for help."""
    options: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in _OPTIONS:
            options[name[2:]] = value if has_value else next(words, "")
        elif word == "--personal":
            from loom_cli.workspace.user_folders import personal_root

            options["root"] = personal_root()
        elif word in ("-h", "--help") or (word not in ("hook", "--json") and "command" not in options):
            return None
        elif word != "--json":
            options["unknown" if "command" in options else "command"] = word
    return options if "command" in options else None


class HookProcess:
    def __init__(self, options: dict[str, str]) -> None:
        self._options = options
        self._started = time.monotonic()
        allowed = os.environ.get("LOOM_HOOK_SECONDS", "")
        self._seconds = int(allowed[:4]) if allowed.isdecimal() and int(allowed[:4]) else _SECONDS
        self._source = options.get("host") or "unknown host"
        #: Where to look for the notebook. Until the event is read, any host may be the sender.
        self._folders = [host.project_folder() for host in all_hosts()]
        self._agents_folder = ""
        #: Whether the event is one of the rare ones, which have the time to look for a notebook with git.
        self._is_opening = False
        self._doing = "waiting for the event"
        self._has_event = False
        self._hook: Hook | None = None
        self._storage: Storage | None = None
        self._owns_group = False
        #: Held while the answer is written and at the exit, so that a timeout cannot cut the answer short.
        self._ending = _thread.allocate_lock()
        self._giving_up = _thread.allocate_lock()

    def run(self) -> None:
        """Handle the event on stdin, and end the process. This never returns."""
        try:
            if os.isatty(0):
                _tell("A host calls this with an event on stdin. Set that up with `loom connect`.")
            else:
                self._start_timers()
                self._handle(_read_event())
        except BaseException as error:  # A bug in loom must not stop the host either.
            self._log(str(error) if isinstance(error, LoomError | OSError) else _described(error))
        self._ending.acquire()
        os._exit(0)

    def _setting(self, name: str) -> str | None:
        return self._options.get(name, os.environ.get(f"LOOM_{name.upper()}"))

    def _root(self) -> str:
        folders, named = self._places(), self._setting("root")
        return notebook_for(folders, self._agents_folder, named, may_ask_git=self._is_opening)

    def _places(self) -> list[str]:
        try:
            folders = [*self._folders, os.getcwd()]
        except OSError:
            folders = self._folders
        return list(dict.fromkeys(filter(os.path.isabs, folders)))

    def _handle(self, payload: Json) -> None:
        self._has_event = True
        host = sender(payload, self._options.get("host"))
        self._source = host.label(payload)
        # The host's project comes first, because the agent may have changed to a folder outside it.
        event = host.read(payload)
        self._agents_folder, self._is_opening = event.folder, event.kind in ("start", "prompt")
        self._folders = [host.project_folder(), self._agents_folder]
        if self._setting("root") is None and self._setting("user") is None and (places := self._places()):
            self._options |= projects_options(host, places[0])
        if "unknown" in self._options:
            self._log(f"`loom hook` has no option {self._options['unknown']}. Run `loom connect` again.")
        self._doing = "answering"
        self._hook = hook = Hook(self._notebook(), host)
        if answer := hook.answer(payload):
            with self._ending, open(1, "w", closefd=False) as out:
                out.write(json.dumps(answer) + "\n")
        self._doing = "closing a conversation"
        hook.tidy()

    def _notebook(self) -> LazyNotebook:
        root = self._root()
        # Notes are compared with the code of the work tree that this process is in.
        if os.path.isdir(folder := self._agents_folder) and work_tree_of(folder) == work_tree_of(root):
            os.chdir(folder)
        # The agent's own commands need the same options to reach this notebook.
        options = []
        for name in ("root", "user"):
            if name in self._options:
                options += [f"--{name}", self._options[name]]
        user, author = self._setting("user"), self._setting("author")
        return LazyNotebook(root, local_for(root), lambda: self._open_storage(root), user, author, options)

    def _open_storage(self, root: str) -> Storage:
        from loom_cli.partition import Storage
        from loom_cli.results import Reporter
        from loom_cli.workspace import deadline
        from loom_cli.workspace.disk import DiskBackend

        if self._storage is None:
            self._lead_process_group()
            self._deadline = deadline.within(
                self._started + _DEADLINE_SHARE * self._seconds - time.monotonic()
            )
            self._deadline.__enter__()  # It holds for the rest of the process.
            self._storage = Storage(DiskBackend(root), self._setting("embedder"), Reporter(self._log))
        return self._storage

    def _lead_process_group(self) -> None:
        """Lead a process group, so that a timeout can also end any git that this process started.

        A group that an interactive shell made is never ended: it may hold other programs, such as a pager.
        """
        if sys.platform != "win32":
            is_leader = os.getpgrp() == os.getpid()
            if not is_leader:
                os.setpgid(0, 0)
            if not is_leader or os.getsid(0) == os.getpid():
                signal.signal(signal.SIGTERM, lambda *_: None if self._ending.locked() else sys.exit())
                self._owns_group = True

    def _start_timers(self) -> None:
        """Both are needed: no signal handler runs while SQLite waits, and no thread during a regex match."""
        seconds = _EXIT_SHARE * self._seconds
        _thread.start_new_thread(self._watch, (seconds,))
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, lambda *_: self._on_alarm())
            signal.setitimer(signal.ITIMER_REAL, seconds)

    def _on_alarm(self) -> None:
        if not self._may_go_on():
            self._give_up()
        elif sys.platform != "win32":
            signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS)

    def _watch(self, seconds: float) -> None:
        time.sleep(seconds)
        while self._may_go_on():
            time.sleep(_POLL_SECONDS)
        self._give_up()

    def _may_go_on(self) -> bool:
        is_unrecorded = self._has_event and not (self._hook and self._hook.is_event_in_journal)
        return is_unrecorded and time.monotonic() - self._started < _GRACE_FACTOR * self._seconds

    def _give_up(self) -> None:
        self._giving_up.acquire()  # The second timer to fire waits here until the process ends.
        self._ending.acquire(timeout=0.1)
        self._log(f"It ran out of time while {self._doing}. See whether `loom search` is slow, or waits.")
        if sys.platform != "win32" and self._owns_group:
            os.killpg(0, signal.SIGTERM)
        os._exit(0)

    def _log(self, cause: str) -> None:
        try:
            if type(cause) is not str:  # A `hints.Message`, which names options in the library's words.
                from loom_cli.cli.render.wording import WORDING

                cause = WORDING.word(cause)
            local_for(self._root()).log(self._source, cause)
        except (OSError, ValueError, LoomError):
            _tell(cause)


def _read_event() -> Json:
    with open(0, "rb", closefd=False) as stdin:
        data = stdin.read(_EVENT_BYTES + 1)
    if len(data) > _EVENT_BYTES:
        raise LimitError(f"The event is larger than {_EVENT_BYTES >> 20} MiB, and was passed over.")
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InvalidInputError("The event is not a JSON object. Check the host's version.")
    return payload


def _described(error: BaseException) -> str:
    """An error's type and place in the code. Its message is left out, because that may quote a prompt."""
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {os.path.basename(place.filename)}, line {place.lineno}."


def _tell(message: str) -> None:
    try:
        os.write(2, f"loom hook: {message}\n".encode(errors="replace"))
    except OSError:
        return
