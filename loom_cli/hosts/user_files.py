"""The user's own settings for hosts, which hold in every project."""

from __future__ import annotations

import os
from contextlib import suppress

from loom_cli import limits
from loom_cli.hosts import all_hosts
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.hosts.setup import is_connected
from loom_cli.workspace.disk import DiskBackend


class UserFiles(Project):
    """Files by their absolute paths. A link may lead anywhere, as into a repository of dotfiles."""

    # A host may keep its whole state in the file that lists the MCP servers.
    _most_bytes = limits.FILE_BYTES

    def __init__(self) -> None:
        super().__init__(os.path.expanduser("~"))

    def _locate(self, path: str) -> tuple[DiskBackend, str]:
        folder, name = os.path.split(os.path.realpath(path))
        return DiskBackend(folder), name

    def put(self, path: str, raw: str | None) -> None:
        if raw is None and os.path.islink(path) and path.endswith((".json", ".toml")):
            raw = "{}\n" if path.endswith(".json") else ""  # Otherwise the link would lead nowhere.
        super().put(path, raw)

    def _delete(self, path: str) -> None:
        for place in {os.path.realpath(path), path}:
            with suppress(FileNotFoundError):
                os.unlink(place)
        if os.path.basename(path).startswith(("loom.", "SKILL.")):  # Its folder may have been made for it.
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))


def globally_connected() -> list[Host]:
    """The hosts that have loom's hooks in the user's settings, each with the paths of those."""
    hosts = (host.for_user() for host in all_hosts())
    return [host for host in hosts if os.path.exists(host.hooks_file) and is_connected(UserFiles(), host)]
