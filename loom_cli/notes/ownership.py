"""Who may change a note."""

from __future__ import annotations

from typing import NamedTuple

from loom_cli.errors import OwnershipError
from loom_cli.notes.fields import NewValue
from loom_cli.notes.model import NoteFile
from loom_cli.notes.store import now


class Actor(NamedTuple):
    """An author. With `force` they may change anyone's note, and its header records that."""

    name: str
    force: bool = False

    def may_change(self, note: NoteFile) -> bool:
        return self.force or note.owner in (None, self.name)

    def check(self, note: NoteFile) -> None:
        if not self.may_change(note):
            raise OwnershipError(
                f"'{note.slug}' belongs to {note.owner}, and you are {self.name}. "
                "Write a note of your own, or ask its author."
            )

    def trace(self, note: NoteFile) -> dict[str, NewValue]:
        """The header keys that record a forced change. Empty if the change is not forced."""
        is_forced = self.force and note.owner not in (None, self.name)
        return {"forced_by": self.name, "forced_at": now()} if is_forced else {}
