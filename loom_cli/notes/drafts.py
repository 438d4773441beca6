"""Where drafts are: the notes that agents wrote under `review = "required"`, until a person accepts them.

They lie in one folder that ignores itself. So they are private notes, and no rule that git shares names them.
"""

from __future__ import annotations

from loom_cli.errors import OwnershipError
from loom_cli.workspace import paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.user_folders import DRAFTS

_IGNORE_FILE = f"{DRAFTS}/.gitignore"
_IGNORE_RULES = b"# Written by loom. These notes stay out of git until `loom review` accepts them.\n*\n"


def is_draft(name: str) -> bool:
    """For a slug or a path in a partition. A linked work tree has the main one's drafts as a source."""
    return name.startswith((f"{DRAFTS}/", f"{DRAFTS}:"))


def as_draft(slug: str) -> str:
    return paths.join(DRAFTS, as_accepted(slug))


def as_accepted(slug: str) -> str:
    """The slug that a draft gets once it is accepted. Any other slug stays."""
    return slug[len(DRAFTS) + 1 :] if is_draft(slug) else slug


def check_may_move(agent: str | None, old: str, new: str) -> None:
    """Refuse to let an agent take a draft out of the drafts. For slugs or paths."""
    if agent and is_draft(old) and not is_draft(new):
        raise OwnershipError(
            f"'{old}' is a draft, which only a person's review shares. Leave it where it is."
        )


def keep_from_git(backend: Backend, path: str) -> None:
    """Call this before a file is put at `path`."""
    if is_draft(path) and backend.read_optional(_IGNORE_FILE) != _IGNORE_RULES:
        backend.write({_IGNORE_FILE: _IGNORE_RULES})
