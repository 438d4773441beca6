"""`loom hook`, without Typer. Whatever happens, it ends in time, with status 0 and at most one answer."""

from __future__ import annotations

import _thread
import json
import os
import signal
import sys
import time

from loom_cli.conversations.hook import Hook
from loom_cli.conversations.local import Local
from loom_cli.errors import InvalidInputError, LimitError, LoomError, NotFoundError
from loom_cli.hosts import sender
from loom_cli.hosts.host import text_at
from loom_cli.workspace import dot_loom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from loom_cli.partition import Partition, Storage

_SECONDS = 2.0
#: After this share of the time, slow work stops and keeps what it has done.
_HURRY = 0.5
#: After this share the process ends, whatever it is doing. The rest is for starting Python.
_LIMIT = 0.8
_EVENT_BYTES = 32 * 1024 * 1024
_OPTIONS = ("--host", "--root", "--user", "--author", "--run")


def hook_options(arguments: list[str]) -> dict[str, str] | None:
    """The options of a command line that runs the hook. None for any other, and for its help."""
    options: dict[str, str] = {}
    words = iter(arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in _OPTIONS:
            options[name[2:]] = value if has_value else next(words, "")
        elif word in ("-h", "--help") or (word not in ("hook", "--json") and "command" not in options):
            return None
        elif word != "--json":
            options["unknown" if "command" in options else "command"] = word
    return options if "command" in options else None


def find_root(named: str | None, folders: list[str]) -> str:
    """The nearest notebook. A named folder is looked for upward too: a host may run in any subfolder."""
    for folder in folders:
        below = None
        while folder != below:
            for name in [named] if named else [".", "notebook"]:
                if os.path.isfile(os.path.join(folder, name, dot_loom.CONFIG)):
                    return os.path.join(folder, name)
            folder, below = os.path.dirname(folder), folder
    raise NotFoundError("There is no notebook for this folder. Run `loom init`, and then `loom connect`.")


class HookProcess:
    def __init__(self, options: dict[str, str]) -> None:
        self._options = options
        self._started = time.monotonic()
        allowed = os.environ.get("LOOM_HOOK_SECONDS", "")
        self._seconds = int(allowed[:4]) if allowed.isdecimal() and int(allowed[:4]) else _SECONDS
        self._source = options.get("host") or "unknown host"
        self._folders = [os.environ.get(f"{host}_PROJECT_DIR", "") for host in ("CLAUDE", "GEMINI", "CURSOR")]
        self._doing = "waiting for the event"
        self._storage: Storage | None = None
        self._owns_group = False
        self._ending, self._giving_up = _thread.allocate_lock(), _thread.allocate_lock()

    def run(self) -> NoReturn:
        try:
            if os.isatty(0):
                _tell("A host calls this with an event on stdin. Set that up with `loom connect`.")
            else:
                self._watch()
                self._handle(_read_event())
        except BaseException as error:  # A fault of loom's own must not stop the host either.
            self._log(str(error) if isinstance(error, LoomError | OSError) else _described(error))
        self._ending.acquire()
        os._exit(0)

    def _setting(self, name: str) -> str | None:
        return self._options.get(name, os.environ.get(f"LOOM_{name.upper()}"))

    def _local(self) -> Local:
        try:
            folders = [*self._folders, os.getcwd()]
        except OSError:
            folders = self._folders
        return Local(find_root(self._setting("root"), list(filter(os.path.isabs, folders))))

    def _handle(self, payload: dict[str, Any]) -> None:
        host = sender(payload, self._options.get("host"))
        self._source = f"{host.name} {' '.join(text_at(payload, 'hook_event_name')[:40].split())}"
        # The project that the host names comes first, since its agent may have gone elsewhere.
        project = os.environ.get(f"{host.name.upper()}_PROJECT_DIR", "")
        self._folders = [project, host.read(payload).folder]
        if "unknown" in self._options:
            self._log(f"`loom hook` has no option {self._options['unknown']}. Run `loom connect` again.")
        self._doing = "answering"
        self._root = (local := self._local()).root
        reaching = [name for name in ("root", "user") if name in self._options]
        options = [word for name in reaching for word in (f"--{name}", self._options[name])]
        hook = Hook(local, self._open_partition, self._setting("user"), self._setting("author"), options)
        if answer := hook.answer(host, payload):
            with self._ending, open(1, "w", closefd=False) as out:
                out.write(json.dumps(answer) + "\n")
        self._doing = "closing a conversation"
        hook.tidy()

    def _open_partition(self, user: str | None) -> Partition:
        from loom_cli.partition import Storage, user_folder
        from loom_cli.results import Reporter
        from loom_cli.workspace import deadline
        from loom_cli.workspace.disk import DiskBackend

        if self._storage is None:
            self._own_group()
            self._hurry = deadline.within(self._started + _HURRY * self._seconds - time.monotonic())
            self._hurry.__enter__()  # For the rest of the process.
            self._storage = Storage(DiskBackend(self._root), self._setting("embedder"), Reporter(self._log))
        return self._storage.partition(user_folder(user))

    def _own_group(self) -> None:
        """So that git can be ended with this process. A shell's job may hold others, such as a pager."""
        if sys.platform != "win32":
            is_leader = os.getpgrp() == os.getpid()
            if not is_leader:
                os.setpgid(0, 0)
            if not is_leader or os.getsid(0) == os.getpid():
                signal.signal(signal.SIGTERM, lambda *_: None if self._ending.locked() else sys.exit())
                self._owns_group = True

    def _watch(self) -> None:
        """A signal is not heard while SQLite waits, and a thread does not run while a pattern is matched."""
        _thread.start_new_thread(self._give_up, (seconds := _LIMIT * self._seconds,))
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, lambda *_: self._give_up(0))
            signal.setitimer(signal.ITIMER_REAL, seconds)

    def _give_up(self, seconds: float) -> None:
        time.sleep(seconds)
        self._giving_up.acquire()  # Whichever comes second waits here for the end.
        self._ending.acquire(timeout=0.1)
        self._log(f"It ran out of time while {self._doing}. See whether `loom search` is slow, or waits.")
        if sys.platform != "win32" and self._owns_group:
            os.killpg(0, signal.SIGTERM)
        os._exit(0)

    def _log(self, cause: str) -> None:
        try:
            if type(cause) is not str:
                from loom_cli.cli.render.wording import WORDING

                cause = WORDING.word(cause)
            self._local().log(self._source, cause)
        except (OSError, ValueError, LoomError):
            _tell(cause)


def _read_event() -> dict[str, Any]:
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
    """Its kind and place. Its text may quote a prompt."""
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {os.path.basename(place.filename)}, line {place.lineno}."


def _tell(message: str) -> None:
    try:
        os.write(2, f"loom hook: {message}\n".encode(errors="replace"))
    except OSError:
        return
