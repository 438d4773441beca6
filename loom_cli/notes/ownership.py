"""Who may change a note."""

from __future__ import annotations

from typing import NamedTuple

from loom_cli.errors import OwnershipError
from loom_cli.hints import Command, hint
from loom_cli.notes.fields import NewValue
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import now


class Actor(NamedTuple):
    """An author. With `force` they may change anyone's note, and its header records that."""

    name: str
    force: bool = False
    #: The host, if an agent acts under this name.
    agent: str | None = None

    def may_change(self, note: NoteFile) -> bool:
        return self.force or note.owner in (None, self.name)

    def check(self, note: NoteFile) -> None:
        if not self.may_change(note):
            raise OwnershipError(
                f"'{note.slug}' belongs to {note.owner}, and you are {self.name}. "
                + hint("To correct it, use {}. ", Command("write", "corrects", "SLUG"))
                + "Or ask its author."
            )

    def trace(self, note: NoteFile) -> dict[str, NewValue]:
        """The header keys that record a forced change. Empty if the change is not forced."""
        is_forced = self.force and note.owner not in (None, self.name)
        return {"forced_by": self.name, "forced_at": now()} if is_forced else {}

    def signature(self, note: NoteFile) -> dict[str, NewValue]:
        """The keys that record a change of what a note says. After an agent's, it wants review again."""
        is_signed = self.agent and note.is_managed
        return self.trace(note) | ({"agent_changed_at": now()} if is_signed else {})
