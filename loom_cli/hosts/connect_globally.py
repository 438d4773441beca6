"""Adds loom's hooks, skill and MCP server to the user's own settings for a host, or removes them."""

from __future__ import annotations

import os
from collections.abc import Callable

from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.hosts.advice import GLOBAL
from loom_cli.hosts.connect import Connection, Connector, Request, change_checks
from loom_cli.hosts.host import Host
from loom_cli.hosts.user_files import UserFiles
from loom_cli.notes.adoption import make_personal_notebook
from loom_cli.workspace.discovery import is_notebook
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.user_folders import personal_root, settings_file, stand_in, stand_in_root
from loom_cli.workspace.user_settings import change_user_settings, load_user_settings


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
        self._with_new_checks: list[str] = []

    def _adapter(self, host: Host) -> Host:
        return host.for_user()

    def plan(self, dry_run: bool) -> Connection:
        request = self._request
        self._edit({"root": None, "user": None}, ["--with-personal"])
        changes = self._project.changes()
        by_host = dict(load_user_settings().checks)
        for host in self._hosts:
            if (self._checks or request.remove) and self._checks != by_host.get(host.name, []):
                by_host[host.name] = self._checks
                self._with_new_checks.append(host.name)
                changes[settings_file()] = "changed" if os.path.exists(settings_file()) else "created"
        checks = []
        if not request.remove:
            checks = list(dict.fromkeys(check for listed in by_host.values() for check in listed))
            changes |= {} if is_notebook(personal_root()) else {personal_root(): "created"}
        return self._connection(changes, checks, self._steps_for_the_hosts(), dry_run)

    def save(self) -> None:
        super().save()
        if self._with_new_checks:
            change_user_settings(lambda file: change_checks(file, self._with_new_checks, self._checks, {}))
