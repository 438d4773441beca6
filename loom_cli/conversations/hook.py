"""Handles one event from a host. The notebook is opened only for an event that needs it."""

from __future__ import annotations

import os
import time

from loom_cli.conversations import shell
from loom_cli.conversations.journal import CLOSED, OPEN, Journal, name_of
from loom_cli.conversations.local import FIRED, Local
from loom_cli.conversations.naming import SUFFIXES, named_in
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.hosts import sender
from loom_cli.hosts.host import Event, Host
from loom_cli.workspace import dot_loom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from loom_cli.conversations.briefs import HookBriefs
    from loom_cli.conversations.conversation import Conversation
    from loom_cli.conversations.recorder import Recorder
    from loom_cli.hosts.host import Json
    from loom_cli.partition import Partition, Storage


_KEPT_SECONDS = 30 * 86400
_LONGEST_PATH = 8192


class Hook:
    """`open_partition` takes a user. `options` are those that reach this notebook from the agent's shell."""

    def __init__(
        self,
        local: Local,
        open_partition: Callable[[str | None], Partition],
        user: str | None,
        author: str | None,
        options: Sequence[str] = (),
    ) -> None:
        self._local = local
        self._open_partition = open_partition
        self._user = user
        self._author = author
        self._options = options
        self._is_time_to_tidy = False

    def answer(self, host: Host, payload: Json) -> Json | None:
        """What the host is to be told, if anything."""
        self._local.write(host.name + FIRED, "\n")
        self._host, event = host, host.read(payload)
        if not event.kind:
            return None
        if not event.conversation:
            raise InvalidInputError("The event names no conversation. Check the host's version.")
        self._journal = journal = Journal(self._local, name_of(event.conversation))
        self._is_time_to_tidy = event.kind in ("start", "prompt", "end")
        # What arrives after the end, as from a host that does not wait, begins nothing.
        may_begin = event.kind == "prompt" or (event.kind == "tool" and not journal.has_ended)
        if event.kind == "start" or (may_begin and not journal.is_open):
            from loom_cli.conversations.processes import host_process

            # Under `loom run` the conversation is a part of that run.
            run = os.environ.get("LOOM_RUN") or None
            journal.begin(
                host=host.name, user=self._user, author=self._author, process=host_process(), run=run
            )
        context = getattr(self, f"_on_{event.kind}")(event) if journal.is_open else None
        return host.answer(payload, context) if context else None

    def _opened(self, journal: Journal) -> Conversation:
        from loom_cli.conversations.conversation import Conversation

        return Conversation(self._open_partition(journal.last("began").get("user")), journal)

    def _briefs(self) -> HookBriefs:
        import shlex

        from loom_cli.conversations.briefs import HookBriefs

        return HookBriefs(self._opened(self._journal), self._host, shlex.join(["loom", *self._options]))

    def _recorder(self, journal: Journal) -> Recorder:
        from loom_cli.conversations.recorder import Recorder

        return Recorder(self._opened(journal))

    def _on_start(self, event: Event) -> str:
        return self._briefs().at_start(event.text)

    def _on_compaction(self, _event: Event) -> None:
        """This host takes no answer now, so the next prompt brings the opening again."""
        self._journal.add(compacted=True, owed=True)

    def _on_prompt(self, event: Event) -> str:
        self._journal.add(active=True)
        from loom_cli.text import prompts

        prompt = prompts.typed_part(event.text)
        if prompts.only_steers(prompt):
            return self._briefs().for_prompt("", event.agent) if self._journal.last("owed") else ""
        return self._briefs().for_prompt(prompt, event.agent)

    def _on_tool(self, event: Event) -> str:
        self._journal.touch()
        folder = event.folder or os.getcwd()
        steps = shell.steps_of(event.command) if event.command else []
        if steps:
            self._on_command(event, steps)
        printed = shell.files_read(steps, folder)
        # By the path as the host gave it, the real one.
        real = {
            path: os.path.realpath(os.path.join(folder, path))
            for path in (*event.opened, *printed, *event.edited)
            if _is_path(folder + path)
        }
        edited = [real[path] for path in event.edited if path in real]
        if not set(edited) <= set(self._journal.gathered("edited")):
            self._journal.add(edited=edited)
        if opened := self._notes_among([real[path] for path in (*event.opened, *printed) if path in real]):
            self._recorder(self._journal).opened(opened)
        if written := self._notes_among(edited):
            self._recorder(self._journal).written(written)
        if not event.takes_context or self._journal.last("holdout"):
            return ""
        told = self._about_the_error(event, steps), self._about_the_files(event, real, printed)
        return "\n".join(filter(None, told))

    def _notes_among(self, paths: list[str]) -> list[str]:
        """Their paths within the notebook."""
        inside = self._notes_folder() + os.sep
        markdown = (path for path in paths if path.lower().endswith(SUFFIXES))
        return [path.removeprefix(inside) for path in markdown if path.startswith(inside)]

    def _about_the_error(self, event: Event, steps: list[shell.Step]) -> str:
        is_status_known = event.status is not None and not shell.hides_status(steps)
        if not event.output or shell.only_looks(steps) or (is_status_known and not event.status):
            return ""
        from loom_cli.text import failures

        if not (event.status or failures.shows_failure(event.output)):
            return ""
        messages = failures.error_messages(event.output)
        return self._briefs().for_errors(messages, event.agent) if messages else ""

    def _about_the_files(
        self, event: Event, real: dict[str, str], printed: dict[str, list[list[shell.Step]]]
    ) -> str:
        if not real:
            return ""
        from loom_cli.conversations.tied_files import TiedFiles

        files = TiedFiles(self._local, self._notes_folder())
        tied = files.among(list(real.values()), lambda: self._briefs().tied_files())
        if not tied:
            return ""
        from loom_cli.conversations.places import lines_at, lines_printed

        places = []
        for given, path in real.items():
            if path not in tied:
                continue
            lines = [one for pipeline in printed.get(given, ()) for one in lines_printed(path, pipeline)]
            lines += lines_at(path, event.places[given]) if given in event.places else []
            places += [f"{path}:{first}-{last}" for first, last in lines] or [path]
        return self._briefs().for_files(places, event.agent)

    def _on_command(self, event: Event, steps: list[shell.Step]) -> None:
        for check in self._checks():
            if place := shell.find_check(steps, check):
                passed = shell.has_passed(steps, place, event.status, event.output)
                self._journal.add(check=check, passed=passed if event.is_finished else None)
        if shell.may_commit(steps):
            self._recorder(self._journal).claim_commits(event.output, self._journal.active_at or 0)

    def _checks(self) -> list[str]:
        """The journal has a copy, since reading the settings would double the time of most events."""
        path = os.path.join(self._local.root, dot_loom.CONFIG)
        stamp = os.stat(path).st_mtime_ns if os.path.exists(path) else 0
        if [entry["settings"] for entry in self._journal.current("settings")][-1:] != [stamp]:
            self._journal.add(settings=stamp, checks=self._recorder(self._journal).checks())
        return list(self._journal.last("checks"))

    def _on_reply(self, event: Event) -> None:
        self._journal.touch()
        aliases = {name: slug for entry in self._journal.entries for name, slug in entry.get("aliases", ())}
        slugs = named_in(event.text, self._notes_folder(), aliases)
        if not set(slugs) <= set(self._journal.gathered("named")):
            self._recorder(self._journal).named(slugs)

    def _on_end(self, _event: Event) -> None:
        """`tidy` closes it. If that is cut short, the next hook does."""
        self._journal.add(active=False)

    def _notes_folder(self) -> str:
        if self._user is None:
            return self._local.root
        from loom_cli.workspace import paths

        return os.path.join(self._local.root, paths.USERS, paths.encode_name(self._user, "user id"))

    def tidy(self) -> None:
        """Close the conversations that are over. Call this once the host has its answer."""
        if not self._is_time_to_tidy:
            return
        now = time.time()
        journals = [Journal(self._local, name) for name in self._local.names(OPEN)]
        failures = []
        for journal in sorted(journals, key=lambda journal: -(journal.active_at or 0)):
            try:
                if journal.is_over:
                    self._close(journal)
            except LoomError as error:  # One that cannot be closed must not hold up the rest.
                failures.append(error)
        for ending in (CLOSED, OPEN):
            for name in self._local.names(ending):
                if now - (self._local.changed_at(name + ending) or now) > _KEPT_SECONDS:
                    self._local.remove(name + ending)
        if failures:
            raise failures[0]

    def _close(self, journal: Journal) -> None:
        with journal.locked():
            journal.load()
            if journal.is_over:
                if journal.is_open:
                    self._recorder(journal).conclude()
                journal.close()
        self._local.remove(journal.name + ".lock")


def _is_path(text: str) -> bool:
    return len(text) < _LONGEST_PATH and "\0" not in text


def take_event(storage: Storage, user: str | None, author: str, event: Json, host: str | None) -> Json | None:
    """All that a hook does, for a caller that has the notebook open."""
    from loom_cli.partition import user_folder
    from loom_cli.workspace.disk import failing_as

    if storage.backend.root is None or not isinstance(event, dict):
        raise InvalidInputError("A hook needs a notebook on disk, and the event as a dictionary.")
    with failing_as("write", dot_loom.HOOKS):
        hook = Hook(
            Local(storage.backend.root), lambda one: storage.partition(user_folder(one)), user, author
        )
        answer = hook.answer(sender(event, host), event)
        hook.tidy()
    return answer
