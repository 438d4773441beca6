"""The way from an event to the notebook, which is loaded and opened only if the event needs it."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.conversations.journal import Journal
from loom_cli.conversations.local import Local
from loom_cli.conversations.project_folders import ProjectFolders
from loom_cli.hosts.host import Event, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.conversations.asking import Asking
    from loom_cli.conversations.briefs import HookBriefs
    from loom_cli.conversations.checks import Checks
    from loom_cli.conversations.conversation import Conversation
    from loom_cli.conversations.recorder import Recorder
    from loom_cli.conversations.tied_files import Ties
    from loom_cli.notes.model import ListedNote
    from loom_cli.partition import Storage


class LazyNotebook:
    """`options` are the words, such as `--root docs/notes`, that reach it from the agent's shell.

    `root` is the real path of the copy in the work tree where the agent is. `local` is in the copy that
    records conversations, which is usually the same one.
    """

    def __init__(
        self,
        root: str,
        local: Local,
        open_storage: Callable[[], Storage],
        user: str | None,
        author: str | None,
        options: list[str],
    ) -> None:
        self.root = root
        self.local = local
        self.user = user
        self.author = author
        self._open_storage = open_storage
        self.options = options
        self._briefs_begun = 0

    @property
    def notes_folder(self) -> str:
        """The real path of the user's partition."""
        if self.user is None:
            return self.root
        from loom_cli.workspace import paths

        return os.path.join(self.root, paths.USERS, paths.encode_name(self.user, "user id"))

    @property
    def command(self) -> str:
        import shlex

        return shlex.join(["loom", *self.options])

    def briefs(self, journal: Journal, host: Host) -> HookBriefs:
        """Until `finish_briefs`, the journal says that the agent may have missed a note."""
        journal.count_briefs(1)
        self._briefs_begun += 1
        from loom_cli.conversations.briefs import HookBriefs

        return HookBriefs(self._conversation(journal), host, self.command)

    def finish_briefs(self, journal: Journal) -> None:
        if self._briefs_begun:
            journal.count_briefs(-self._briefs_begun)
            self._briefs_begun = 0

    def project(self, journal: Journal) -> ProjectFolders:
        return journal.state.origin.project or ProjectFolders.around(self.root, os.path.dirname(self.root))

    def checks(self, journal: Journal) -> Checks:
        from loom_cli.conversations.checks import Checks

        return Checks(journal, self.project(journal), self.root)

    def advice(self, journal: Journal, host: Host, event: Event, hidden: list[str]) -> str:
        """How to give a verdict, when a command has hidden these checks' results."""
        if not hidden or journal.state.was_advised or journal.state.origin.outer_run:
            return ""
        return self.asking(journal).for_a_verdict(hidden[0], host.tells_status, event.is_powershell)

    def ties(self, journal: Journal) -> Ties:
        from loom_cli.conversations.tied_files import cached_ties

        def look_up() -> Ties:
            from loom_cli.conversations.tied_notes import ties_of

            return ties_of(self._conversation(journal).partition)

        return cached_ties(self.local, self.notes_folder, look_up)

    def newly_stale(self, journal: Journal, edited: list[str]) -> dict[str, list[ListedNote]]:
        """By file, the notes that have gone stale since any hook last looked."""
        from loom_cli.conversations.tie_watch import newly_stale

        def look_up(files: list[str]) -> dict[str, list[ListedNote]]:
            from loom_cli.conversations.tied_notes import stale_about

            return stale_about(self._conversation(journal).partition, files)

        return newly_stale(self.local, self.notes_folder, self.ties(journal), edited, look_up)

    def asking(self, journal: Journal) -> Asking:
        from loom_cli.conversations.asking import Asking

        return Asking(self._conversation(journal), self.project(journal), self.command)

    def recorder(self, journal: Journal) -> Recorder:
        from loom_cli.conversations.recorder import Recorder

        return Recorder(self._conversation(journal), self.project(journal))

    def _conversation(self, journal: Journal) -> Conversation:
        from loom_cli.conversations.conversation import Conversation
        from loom_cli.partition import user_folder

        # A hook also closes other users' conversations, so the journal says whose partition to open.
        storage = self._open_storage()
        partition = storage.partition(user_folder(journal.state.origin.user))
        return Conversation(partition, journal, storage.copy_at(self.local.root))
