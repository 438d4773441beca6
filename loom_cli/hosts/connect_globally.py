"""Adds loom's hooks, skill and MCP server to the user's own settings for a host, or removes them."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.hosts import all_hosts
from loom_cli.hosts.connect import GLOBAL, Connection, Connector, FileChange, Request, is_connected
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.notes.adoption import make_personal_notebook
from loom_cli.workspace.discovery import is_notebook
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.user_folders import personal_root, settings_file, stand_in, stand_in_root
from loom_cli.workspace.user_settings import change_user_settings, load_user_settings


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
        if path.endswith(".md"):
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))


def globally_connected() -> list[Host]:
    """The hosts that have loom's hooks in the user's settings, each with the paths of those."""
    hosts = (host.for_user() for host in all_hosts())
    return [host for host in hosts if os.path.exists(host.hooks_file) and is_connected(UserFiles(), host)]


def connect_globally(request: Request, dry_run: bool, warn: Callable[[str], None]) -> Connection:
    connector = _UserConnector(request)
    connection = connector.plan(dry_run)
    if dry_run or not connection.files:
        return connection
    stand_in()
    connector = _UserConnector(request)
    with connector.backend.lock():
        connection = connector.plan(dry_run)
        if not request.remove:
            make_personal_notebook(warn)
        connector.save()
    return connection


class _UserConnector(Connector):
    def __init__(self, request: Request) -> None:
        if request.user:
            raise InvalidInputError(
                "Hooks for every project cannot be for one user's partition."
                + hint(" Give {} or {}, not both.", GLOBAL, Option("user"))
            )
        # What restores the files exactly is of this machine, so the stand-in keeps it: it is never shared.
        super().__init__(request, UserFiles(), DiskBackend(stand_in_root()))
        self._new_checks: list[str] | None = None

    def _adapter(self, host: Host) -> Host:
        return host.for_user()

    def plan(self, dry_run: bool) -> Connection:
        request = self._request
        self._edit([], ["--with-personal"])
        changes = self._project.changes()
        by_host = dict(load_user_settings().checks)
        if (self._checks or request.remove) and self._checks != by_host.get(self._host.name, []):
            self._new_checks = by_host[self._host.name] = self._checks
            changes[settings_file()] = "changed" if os.path.exists(settings_file()) else "created"
        steps, checks = self._steps, []
        if not request.remove:
            checks = list(dict.fromkeys(check for listed in by_host.values() for check in listed))
            steps = [self._host.trust, *steps, *self._steps_for_the_program()]
            changes |= {} if is_notebook(personal_root()) else {personal_root(): "created"}
        files = [FileChange(*change) for change in changes.items()]
        return Connection(self._host.name, self._project.folder, files, checks, steps, dry_run)

    def save(self) -> None:
        super().save()
        if self._new_checks is not None:
            change_user_settings(self._set_checks)

    def _set_checks(self, settings: Any) -> None:
        checks = settings.setdefault("checks", {})
        if self._new_checks:
            checks[self._host.name] = self._new_checks
        elif len(checks) > 1:
            del checks[self._host.name]
        else:
            del settings["checks"]
