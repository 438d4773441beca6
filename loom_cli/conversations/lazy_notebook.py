"""The way from an event to the notebook, which is loaded and opened only if the event needs it."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.conversations.journal import Journal
from loom_cli.conversations.local import Local
from loom_cli.conversations.project_folders import ProjectFolders
from loom_cli.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.conversations.briefs import HookBriefs
    from loom_cli.conversations.checks import Checks
    from loom_cli.conversations.conversation import Conversation
    from loom_cli.conversations.recorder import Recorder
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

    def advice(self, journal: Journal, host: Host, hidden: list[str]) -> str:
        """Once in a conversation, how to give a verdict when a command has hidden these checks' results."""
        if (
            not hidden
            or journal.state.was_advised
            or journal.state.held_out
            or journal.state.origin.outer_run
        ):
            return ""
        from loom_cli.conversations.checks import advice
        from loom_cli.conversations.conversation import locked

        text = advice(hidden[0], self.command, host.tells_status)
        with locked(journal):  # A project's hook and the user's own may both have got this far.
            if journal.state.was_advised:
                return ""
            journal.record_advice()
        self.briefs(journal, host).count_text(text)
        return text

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
