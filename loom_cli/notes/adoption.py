"""Makes a notebook out of a folder that may already hold Markdown."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from loom_cli.errors import GitError, NotFoundError
from loom_cli.hints import Command, hint
from loom_cli.notes.layout import SUFFIXES, Layout
from loom_cli.secrets.guard import listed
from loom_cli.workspace import config, discovery, dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.disk import open_folder
from loom_cli.workspace.gitignore import GitIgnore
from loom_cli.workspace.repository_notebook import project_around, remember_notebook
from loom_cli.workspace.user_folders import personal_root

_SETTING = b"\n# Markdown that git ignores holds no notes.\nuse_gitignore = true\n"
_NOT_CODE = (
    *SUFFIXES, ".txt", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".mp3", ".m4a", ".mp4",
    ".mov", ".canvas", ".base", "license",
)  # fmt: skip


def adopt(backend: Backend, warn: Callable[[str], None]) -> None:
    """Only a new notebook gets `use_gitignore`. In an existing one, the setting would hide notes."""
    is_new = backend.kind(dot_loom.CONFIG) is None
    places = sorted(set(_ignored_places(backend))) if is_new else []
    hidden = _notebook_hidden_by(backend.root) if is_new and backend.root else None
    code = _code_in(backend) if is_new else []
    was_created = config.initialise(backend, _SETTING if places else b"")
    if backend.root and backend.root != personal_root():
        _make_findable(backend.root)
    if was_created and places:
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        warn(
            f"Left out, since git ignores them: {', '.join(places[:3])}{more}. "
            f"To make them notes, remove `use_gitignore` from {dot_loom.CONFIG}."
        )
    if was_created and code:
        warn(
            f"The notebook holds files that are not notes: {listed(code, 3)}. A sync commits and "
            "pushes every change here, unfinished code too. To keep notes apart from code, remove "
            f"{os.path.join(str(backend.root), dot_loom.FOLDER)}, and give the notebook a folder of its own."
        )
    if was_created and any(name.endswith(".mdc") for name in backend.entries("")):
        warn(
            "Its .mdc files are Cursor's rules, and no notes of this notebook."
            + hint(
                " To use them, make the notebook elsewhere and give this folder to {}.",
                Command("sources add"),
            )
        )
    if (
        was_created
        and backend.root == personal_root()
        and (top := project_around(os.path.dirname(backend.root)))
    ):
        warn(f"Your personal notebook is inside the repository {top}. Have git ignore it there, or move it.")
    if hidden:
        warn(
            f"There is a notebook at {hidden[0]} already. Commands in {hidden[1]} now find the new one. "
            f"If that is not meant, remove {os.path.join(str(backend.root), dot_loom.FOLDER)}."
        )


def make_personal_notebook(warn: Callable[[str], None]) -> None:
    if not discovery.is_notebook(personal_root()):
        adopt(open_folder(personal_root(), create=True), warn)


def _code_in(backend: Backend) -> list[str]:
    """The files that git would share, other than notes, their attachments and hidden files."""
    from loom_cli.notes.git_state import repository_of

    files: list[str] = []
    with suppress(GitError):
        git = repository_of(backend) if backend.entries("") else None
        files = git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard") if git else []
    return [
        path
        for path in sorted(files)
        if not ("/." in f"/{path}" or path.lower().endswith(_NOT_CODE) or paths.is_memory_entry(path))
    ]


def _make_findable(root: str) -> None:
    """Let commands elsewhere in the repository find a notebook such as `docs/notes`."""
    try:
        discovery.find_root(os.path.dirname(root))
    except NotFoundError:
        remember_notebook(root)


def _notebook_hidden_by(root: str) -> tuple[str, str] | None:
    """The notebook that commands will stop finding once `root` is one, and the folder where that happens."""
    root = os.path.abspath(root)
    above, name = os.path.split(root)
    place = above if name == discovery.DEFAULT_FOLDER else root
    try:
        found = discovery.find_root(place)
    except NotFoundError:
        return None
    # A second notebook under another name, such as a backup, takes over only inside its own folder.
    is_at_risk = place == above or os.path.dirname(found) == root
    return (found, place) if is_at_risk and found != place else None


def _ignored_places(backend: Backend) -> Iterator[str]:
    """The Markdown files that git ignores, or their ignored folders. Empty if it ignores new notes too."""
    layout, rules = Layout(()), GitIgnore(backend)
    if rules.ignores("note.md"):
        return
    for folder, entries in backend.walk("", layout.holds_notes, []):
        for name in layout.note_names(folder, list(entries)) if rules.files_for(folder) else ():
            path = paths.join(folder, name)
            if entries[name] != "folder" and rules.ignores(path):
                above = [
                    f"{one}/"
                    for one in paths.folders_above(path)
                    if one and rules.ignores(one, is_folder=True)
                ]
                yield above[-1] if above else path
