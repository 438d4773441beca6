"""Finds the programs that loom starts by itself, such as git.

Windows looks for a program in the current folder before PATH. That folder may be a stranger's notebook.
"""

from __future__ import annotations

import os
from collections.abc import Mapping

#: In the environment of cmd.exe, this keeps it from looking in the current folder.
PATH_ONLY = {"NoDefaultCurrentDirectoryInExePath": "1"}


def on_path(*names: str, environment: Mapping[str, str] | None = None) -> str | None:
    """The first file with one of these names in a folder on PATH. Relative folders are left out."""
    folders = filter(os.path.isabs, (folder.strip('"') for folder in os.get_exec_path(environment)))
    return next(filter(os.path.isfile, (os.path.join(one, name) for one in folders for name in names)), None)
