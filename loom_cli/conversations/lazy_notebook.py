"""The way from an event to the notebook, which is loaded and opened only if the event needs it."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.conversations.journal import Journal
from loom_cli.conversations.local import Local
from loom_cli.hosts.host import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.conversations.briefs import HookBriefs
    from loom_cli.conversations.conversation import Conversation
    from loom_cli.conversations.recorder import Recorder
    from loom_cli.partition import Storage


class LazyNotebook:
    """`options` are the words, such as `--root docs/notes`, that reach it from the agent's shell."""

    def __init__(
        self,
        local: Local,
        open_storage: Callable[[], Storage],
        user: str | None,
        author: str | None,
        options: list[str],
    ) -> None:
        self.local = local
        self.user = user
        self.author = author
        self._open_storage = open_storage
        self._options = options

    @property
    def notes_folder(self) -> str:
        """The real path of the user's partition."""
        if self.user is None:
            return self.local.root
        from loom_cli.workspace import paths

        return os.path.join(self.local.root, paths.USERS, paths.encode_name(self.user, "user id"))

    def briefs(self, journal: Journal, host: Host) -> HookBriefs:
        import shlex

        from loom_cli.conversations.briefs import HookBriefs

        return HookBriefs(self._conversation(journal), host, shlex.join(["loom", *self._options]))

    def recorder(self, journal: Journal) -> Recorder:
        from loom_cli.conversations.recorder import Recorder

        return Recorder(self._conversation(journal))

    def _conversation(self, journal: Journal) -> Conversation:
        from loom_cli.conversations.conversation import Conversation
        from loom_cli.partition import user_folder

        # A hook also closes other users' conversations, so the journal says whose partition to open.
        partition = self._open_storage().partition(user_folder(journal.state.origin.user))
        return Conversation(partition, journal)
