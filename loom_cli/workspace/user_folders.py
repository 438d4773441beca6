"""Where loom keeps what belongs to the user, and to no project."""

from __future__ import annotations

import os

from loom_cli.workspace import dot_loom

#: The personal notebook's name as a source.
PERSONAL = "me"
#: What the filter `source` calls the notebook itself.
OWN_SOURCE = "notebook"
#: The folder of a notebook's drafts, and their name as a source in its linked work trees.
DRAFTS = "agent-drafts"
_STAND_IN = "stand-in"


def personal_root() -> str:
    """The real path of the personal notebook, which need not exist yet."""
    if named := os.environ.get("LOOM_PERSONAL"):
        return os.path.realpath(os.path.expanduser(named))
    import platformdirs

    return os.path.realpath(os.path.join(platformdirs.user_data_dir("loom", False), "personal"))


def settings_file() -> str:
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("loom", False), "config.toml")


def is_stand_in(root: str) -> bool:
    return os.path.basename(root) == _STAND_IN and root == stand_in_root()


def stand_in() -> str:
    """The folder of an empty notebook that serves every project without one. It is made if need be.

    It shows the personal notes there, and keeps those projects' runs out of the personal notebook's git.
    """
    root = stand_in_root()
    if not os.path.isfile(os.path.join(root, dot_loom.CONFIG)):
        from loom_cli.workspace.config import initialise
        from loom_cli.workspace.disk import open_folder

        backend = open_folder(root, create=True)
        with backend.lock():
            backend.write({".gitignore": b"*\n"})  # The home folder may be kept in git.
            initialise(backend)
    return root


def stand_in_root() -> str:
    import platformdirs

    return os.path.join(os.path.realpath(platformdirs.user_state_dir("loom", False)), _STAND_IN)
