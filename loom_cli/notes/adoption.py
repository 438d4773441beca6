"""Making a notebook of a folder that may hold Markdown already."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from loom_cli.errors import NotFoundError
from loom_cli.notes.layout import Layout
from loom_cli.workspace import config, dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.gitignore import GitIgnore

_SETTING = b"\n# Markdown that git ignores holds no notes.\nuse_gitignore = true\n"


def adopt(backend: Backend, warn: Callable[[str], None]) -> None:
    """Only a new notebook heeds git's rules: in one made earlier, that would take notes away."""
    is_new = backend.kind(dot_loom.CONFIG) is None
    places = sorted(set(_ignored_places(backend))) if is_new else []
    hidden = _notebook_hidden_by(backend.root) if is_new and backend.root else None
    if config.initialise(backend, _SETTING if places else b"") and places:
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        warn(
            f"Left out, since git ignores them: {', '.join(places[:3])}{more}. "
            f"To make them notes, remove `use_gitignore` from {dot_loom.CONFIG}."
        )
    if hidden:
        warn(
            f"There is a notebook at {hidden[0]} already. Commands in {hidden[1]} now find the new one. "
            f"If that is not meant, remove {os.path.join(str(backend.root), dot_loom.FOLDER)}."
        )


def _notebook_hidden_by(root: str) -> tuple[str, str] | None:
    """The notebook that has been the nearest where this one now will be, and that place."""
    above, name = os.path.split(root := os.path.abspath(root))
    place = above if name == config.DEFAULT_FOLDER else root
    try:
        found = config.find_root(place)
    except NotFoundError:
        return None
    # A notebook under another name, such as a backup beside the project's, is found only from inside.
    is_at_risk = place == above or os.path.dirname(found) == root
    return (found, place) if is_at_risk and found != place else None


def _ignored_places(backend: Backend) -> Iterator[str]:
    """The ignored Markdown, by file or folder. Nothing, if new notes would be ignored too."""
    layout, rules = Layout(()), GitIgnore(backend)
    if rules.ignores("note.md"):
        return
    for folder, entries in backend.walk("", layout.holds_notes, []):
        for name in layout.note_names(folder, list(entries)) if rules.files_for(folder) else ():
            if entries[name] != "folder" and rules.ignores(path := paths.join(folder, name)):
                above = [
                    f"{one}/"
                    for one in paths.folders_above(path)
                    if one and rules.ignores(one, is_folder=True)
                ]
                yield above[-1] if above else path
