"""Takes one event from a host, and passes it to the handler for its kind."""

from __future__ import annotations

import os

from loom_cli.conversations.journal import Journal, name_of
from loom_cli.conversations.lazy_notebook import LazyNotebook
from loom_cli.conversations.local import FIRED, Local
from loom_cli.conversations.project_folders import ProjectFolders
from loom_cli.conversations.state import IN_REPLY, Origin
from loom_cli.errors import InvalidInputError, StorageError
from loom_cli.hosts import sender
from loom_cli.hosts.host import Event, Host, Json
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import home_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.partition import Storage

_LOST = (
    f"An open conversation's files in {dot_loom.LOCAL} were deleted, as by `git clean -x`, with what it had "
    f"read. Next time add `-e {dot_loom.FOLDER}` to that command."
)


class Hook:
    """Call `answer`, give the host its answer, and then call `tidy`."""

    def __init__(self, notebook: LazyNotebook, host: Host) -> None:
        self._notebook = notebook
        self._host = host
        #: Whether the journal has what a later hook needs, should this one be cut short.
        self.is_event_in_journal = False
        self._is_time_to_tidy = False
        self._prompted: Journal | None = None

    def answer(self, payload: Json) -> Json | None:
        """What the host is to be told, if anything."""
        local = self._notebook.local
        local.write(self._host.name + FIRED, "\n")
        event = self._host.read(payload)
        if event.lacks:
            lack = f"The event was not understood: it lacks {event.lacks}. Check the host's version."
            local.log(self._host.label(payload), lack)
        if not event.kind:
            return None
        if event.kind == "permission":  # Only `connect --allow` installs a hook for this.
            from loom_cli.hosts.granted import is_granted

            return self._host.approval() if is_granted(self._host, event, self._notebook.command) else None
        if not event.conversation:
            raise InvalidInputError("The event names no conversation. Check the host's version.")
        journal = Journal(local, name_of(event.conversation))
        self._is_time_to_tidy = event.kind in ("start", "prompt", "end")
        # A host that does not wait for its hooks can deliver a tool's event after the end.
        may_begin = event.kind == "prompt" or (event.kind == "tool" and not journal.state.has_ended)
        if event.kind == "start" or (may_begin and not journal.is_open):
            self._begin(journal, event)
        if not journal.is_open:
            return None
        if event.lacks:
            journal.record_gap()
        context = self._handle(event, journal)
        self._notebook.finish_briefs(journal)
        return self._host.answer(payload, context) if context else None

    def tidy(self) -> None:
        """Do what the host's answer need not wait for, except after the frequent kinds of event."""
        self.is_event_in_journal = True
        if self._is_time_to_tidy:
            from loom_cli.conversations.closing import close_finished

            close_finished(self._notebook)
        if self._prompted:
            # What went stale before the agent's turn is not its doing.
            try:
                self._notebook.newly_stale(self._prompted, [])
            except StorageError:  # The index is not ready, which the prompt's brief has logged.
                return

    def _begin(self, journal: Journal, event: Event) -> None:
        from loom_cli.conversations.processes import host_process
        from loom_cli.conversations.roll import add_to_roll

        notebook, is_new = self._notebook, not journal.state.last_entry_at
        start = self._host.project_folder() or event.folder or os.path.dirname(notebook.root)
        origin = Origin(
            host=self._host.name,
            user=notebook.user,
            author=notebook.author,
            process=host_process(),
            outer_run=os.environ.get("LOOM_RUN") or None,
            project=ProjectFolders.around(notebook.root, start.replace("\0", "")),
        )
        was_known = is_new and add_to_roll(notebook.local, journal.name)
        journal.begin(origin)
        if event.folder and event.kind != "tool":
            journal.record_folder(event.agent, event.folder)
        # A start event begins a new run, unless it only follows a compaction.
        is_lost = was_known and (event.kind != "start" or event.text == "compact")
        if is_lost:
            notebook.local.log(self._host.name, _LOST)
        if is_lost or (is_new and event.kind == "tool"):
            journal.record_gap()

    def _handle(self, event: Event, journal: Journal) -> str:
        """The text to show the agent, which is usually empty."""
        if event.kind == "tool":
            from loom_cli.conversations.tool_use import ToolUse

            use = ToolUse(self._notebook, self._host, journal, event)
            use.record_in_journal()
            self.is_event_in_journal = True
            return use.handle()
        if event.kind == "end":
            journal.end()  # `tidy` closes the journal. If that is cut short, a later hook does.
        self.is_event_in_journal = True
        if event.kind == "start":
            return self._notebook.briefs(journal, self._host).at_start(event.text)
        if event.kind == "prompt":
            return self._on_prompt(event, journal)
        if event.kind == "task":
            hidden = self._notebook.checks(journal).take_late_ending(event)
            return self._notebook.advice(journal, self._host, event, hidden)
        if event.kind == "reply":
            self._on_reply(event, journal)
        elif event.kind == "compaction":
            journal.record_compaction()  # The host takes no answer now. The next prompt brings the opening.
        return ""

    def _on_prompt(self, event: Event, journal: Journal) -> str:
        from loom_cli.text import prompts

        journal.record_prompt()
        self._prompted = journal
        if event.folder:
            journal.record_folder(event.agent, event.folder)
        prompt = prompts.typed_part(event.text)
        if prompts.only_steers(prompt):
            prompt = ""
        if not (prompt or journal.state.opening_due):
            return ""
        return self._notebook.briefs(journal, self._host).for_prompt(prompt, event.agent)

    def _on_reply(self, event: Event, journal: Journal) -> None:
        from loom_cli.conversations.naming import named_in

        journal.touch()
        slugs = named_in(event.text, self._notebook.notes_folder, journal.state.aliases)
        slugs += [slug for slug in sorted(journal.state.ever_shown) if ":" in slug and slug in event.text]
        if not journal.state.run.named.issuperset(slugs):
            journal.record_unlogged(IN_REPLY, slugs)
            self._notebook.recorder(journal).catch_up()
        if journal.state.run.check_results:  # Hooks do not hear of every tool that edits.
            self._notebook.checks(journal).compare_code()


def local_for(root: str) -> Local:
    """Where hooks keep their files. Under `loom run` that is beside the run's log."""
    return Local(root if os.environ.get("LOOM_RUN") else home_of(root))


def take_event(storage: Storage, user: str | None, author: str, event: Json, host: str | None) -> Json | None:
    """Do all that a hook does, for a caller that has the notebook open."""
    from loom_cli.workspace.disk import failing_as

    if storage.backend.root is None or not isinstance(event, dict):
        raise InvalidInputError("A hook needs a notebook on disk, and the event as a dictionary.")
    with failing_as("write", dot_loom.HOOKS):
        notebook = LazyNotebook(
            storage.backend.root, local_for(storage.backend.root), lambda: storage, user, author, []
        )
        hook = Hook(notebook, sender(event, host))
        answer = hook.answer(event)
        hook.tidy()
    return answer
