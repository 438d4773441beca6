"""A note's `about` key: making ties to code, renewing them, and telling when they are stale."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loom_cli.code.checking import Checker, TieState
from loom_cli.code.ties import Tie, is_glob, pattern_ties
from loom_cli.code.work_tree import code_tree
from loom_cli.errors import ConflictError, InvalidInputError
from loom_cli.notes.document import Document
from loom_cli.notes.model import NoteFile
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.text import clean_text
from loom_cli.workspace.user_folders import personal_root


class About:
    """The ties of notes in the folder `root`, for one operation. Without a work tree nothing is stale."""

    def __init__(self, root: str | None) -> None:
        self._root = root
        tree = code_tree(root)
        self.checker = Checker(tree) if tree else None

    def required(self) -> Checker:
        if self.checker is None:
            raise InvalidInputError(
                "A note can only be about a file in the git work tree that holds the notebook, and this "
                "notebook is in none. Run `git init` in the project's folder."
            )
        return self.checker

    def entries(self, given: str | Iterable[str], note: NoteFile | None = None) -> list[str] | None:
        """The value of `about` for the files that a caller names. Empty names are ignored."""
        names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        names = [name for name in names if clean_text(name, "path")]
        if note and _has_foreign_entries(note):
            raise ConflictError(
                f"'{note.slug}' has an `about` that loom did not write. Rename that key first."
            )
        is_personal = self._root == personal_root()
        if (self.checker is None or is_personal) and names and all(map(is_glob, names)):
            return _stored(pattern_ties(names), note)
        if is_personal and names:
            raise InvalidInputError(
                "A personal note holds in every project, so it can only be about a glob. Give one such as "
                "'*.py' or '**/Makefile'."
            )
        return _stored(self.required().new_ties(names), note) if names else None

    def tie_states(self, note: NoteFile, vouched: Sequence[tuple[str, Tie]] = ()) -> list[TieState]:
        """The state of each of the note's ties.

        `vouched` comes from marks of the kind current. Each pair has a tie's key, and a later tie for which
        the note was confirmed.
        """
        found = []
        for tie in note.ties:
            if self.checker is None:
                found.append(TieState(tie, None))
                continue
            states = [*(later for key, later in vouched if key == tie.key), tie]
            fresh = (one for one in map(self.checker.check, states) if one.change is None)
            state = next(fresh, None) or self.checker.check(states[0])
            if state.change and self._was_edited_since(note, tie._replace(path=state.tie.path)):
                state = state._replace(change=None)
            found.append(state)
        return found

    def _was_edited_since(self, note: NoteFile, tie: Tie) -> bool:
        """Whether the note was edited by hand after the code changed.

        An editor does not renew fingerprints, so this compares times.
        """
        digests = note.written_digests if note.is_managed else (tie.body,)
        if not (self.checker and self._root and any(digests)) or note.has_body(*digests):
            return False
        from loom_cli.code.past import changed_at
        from loom_cli.notes.earlier import commits_of_wording, was_only_formatted

        files, code_changed_at = DiskBackend(self._root), changed_at(self.checker.tree.files, tie.path)
        return (
            changed_at(files, note.path) >= code_changed_at
            # A formatter changes the file's time too. Commit times are rounded down to the second.
            and all(one.at + 1 >= code_changed_at for one in commits_of_wording(self._root, note))
            and not was_only_formatted(files, note, digests[0])
        )

    def kept_up(self, note: NoteFile, changed: NoteFile, is_rewritten: bool) -> Document:
        """`changed` with the ties to save. A rewritten body is taken to describe the current code."""
        if self.checker is None or changed.has_broken_header:
            return changed
        ties = {}
        for tie in changed.ties:
            renews = tie in note.ties and (is_rewritten or self._was_edited_since(note, tie))
            ties[tie.stored] = _stored([self.checker.renewed(tie) if renews else tie], changed)[0]
        value = changed.header.get("about")
        listed = value if isinstance(value, list) else [value]
        entries = [ties.get(one, one) for one in listed if isinstance(one, str)]
        if len(entries) < len(listed) or entries == listed:
            return changed
        return changed.changed({"about": entries})


def _has_foreign_entries(note: NoteFile) -> bool:
    value = note.header.get("about")
    return bool(value) and len(note.ties) < (len(value) if isinstance(value, list) else 1)


def _stored(ties: Iterable[Tie], note: NoteFile | None) -> list[str]:
    body = None if note is None or note.is_managed else note.wording_digest[:8]
    return [tie._replace(body=body).stored for tie in ties]
