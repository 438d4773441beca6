"""Finds the notebook for a hook, which may be a project's own or one that serves every project."""

from __future__ import annotations

import os

from loom_cli.errors import NotFoundError
from loom_cli.hosts.host import Host
from loom_cli.workspace.discovery import home_of, is_notebook, nearest_notebook
from loom_cli.workspace.work_tree import work_tree_of

_SETTINGS_BYTES = 1024 * 1024


def notebook_for(folders: list[str], agents_folder: str, named: str | None, *, may_ask_git: bool) -> str:
    """The real path of the first folder's notebook, as the agent's work tree has it.

    `named` is the option --root. Without it, and without a notebook, the personal notes still come.
    """
    root = next(filter(None, (_notebook_of(folder, named, may_ask_git) for folder in folders)), None)
    if root is None and not named:
        from loom_cli.workspace.user_folders import personal_root, stand_in

        root = stand_in() if is_notebook(personal_root()) else None
    if root is None:
        from loom_cli.hints import Command, hint

        advice = hint(" Run {}, and then {}.", Command("init"), Command("connect"))
        raise NotFoundError("There is no notebook for this folder." + advice)
    # A host's project stays where it was when the agent enters another work tree.
    here = _notebook_of(agents_folder, named, False) if os.path.isabs(agents_folder) else None
    return os.path.realpath(here if here and here != root and home_of(here) == home_of(root) else root)


def _notebook_of(folder: str, named: str | None, may_ask_git: bool) -> str | None:
    root = nearest_notebook(folder, named)
    if root or named:
        return root
    from loom_cli.workspace.repository_notebook import notebook_of_repository

    return notebook_of_repository(folder, may_ask_git=may_ask_git)


def projects_options(host: Host, folder: str) -> dict[str, str]:
    """The --root and --user of the project's own hook for this host.

    A hook from the user's settings takes them over. If both run they then reach the same journal, where
    an event that comes twice counts once.
    """
    path = os.path.join(work_tree_of(folder) or folder, host.hooks_file)
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return {}
    with open(path, "rb") as file:
        text = file.read(_SETTINGS_BYTES).decode(errors="replace")
    if "--root" not in text and "--user" not in text:
        return {}
    from loom_cli.hosts.hook_command import first_hook_command

    command = first_hook_command(text)
    names = [name for name in ("root", "user") if command and not command.is_computed(name)]
    return {name: value for name in names if command and (value := command.option(name))}
