"""Adds loom's hooks, skill and MCP server to a project's files for its hosts, or removes them."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from loom_cli import limits
from loom_cli.errors import InvalidInputError, NotFoundError, how_to_add
from loom_cli.hints import Command, Option, hint
from loom_cli.hosts import NAMES, advice, all_hosts, host_named
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.hosts.setup import HostSetup, command_words, is_connected
from loom_cli.hosts.suggestions import suggested_check
from loom_cli.hosts.user_files import globally_connected
from loom_cli.partition import Partition
from loom_cli.results import Result
from loom_cli.workspace import config, dot_loom
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.discovery import DEFAULT_FOLDER, is_within, path_from, project_of
from loom_cli.workspace.generated import after_generating
from loom_cli.workspace.text import TextFile, clean_text
from loom_cli.workspace.toml_settings import edited_toml
from loom_cli.workspace.user_folders import personal_root


class FileChange(Result):
    """`action` is created, changed or deleted."""

    path: str
    action: str


class Connection(Result):
    """The paths in `files` are relative to `project`. `checks` are the commands whose status judges a run.

    For the user's own settings the paths are absolute, and `project` is the home folder.
    """

    #: The first of `hosts`. Empty if there was none to disconnect.
    host: str
    project: str
    files: list[FileChange]
    checks: list[str]
    next_steps: list[str]
    dry_run: bool
    #: While no check is set, the one that the project's files point to.
    suggested_check: str | None = None
    hosts: list[str] = field(default_factory=list)
    #: When no host was named, what showed each to be in use.
    signs: dict[str, str] = field(default_factory=dict)
    #: The hosts that ask before loom's commands, and that `allow` would spare that.
    still_asking: list[str] = field(default_factory=list)


class Request(NamedTuple):
    #: None for those that are in use, or with `remove` those that are connected.
    host: str | None
    checks: Sequence[str]
    mcp: bool
    remove: bool
    start: str | None
    user: str | None
    #: For the MCP server. Without one, each teammate writes under their own login name.
    author: str | None
    allow: bool = False


def for_no_project() -> InvalidInputError:
    return InvalidInputError(
        "The personal notebook belongs to no project, and a project's hooks show it already."
        + hint(" To have hooks in every project, give {}.", advice.GLOBAL)
    )


def connect(partition: Partition, request: Request, dry_run: bool) -> Connection:
    """Make all of the changes, or none."""
    connector = _ProjectConnector(partition, request)
    if dry_run:
        return connector.plan(dry_run)
    with connector.backend.lock():
        connection = connector.plan(dry_run)
        connector.save()
    if not request.remove:
        # Hooks will soon write records. Marked as generated now, that is committed with their settings.
        after_generating(partition.backend)
        # Build the caches now, since a hook would not have the time.
        corpus = partition.corpus()
        corpus.index.read(lambda _: None)
        corpus.tally.totals([""])
    return connection


class Connector:
    """What connecting a project has in common with connecting the user. `backend` keeps what undoes it."""

    def __init__(self, request: Request, project: Project, backend: Backend) -> None:
        self._request = request
        self._project = project
        self.backend = backend
        if request.remove and (request.checks or request.mcp or request.allow):
            raise InvalidInputError(
                "Removing takes out all that was added."
                + hint(" Leave out {}, {} and {}.", Option("check"), Option("mcp"), Option("allow"))
            )
        self._checks = list(dict.fromkeys(map(_clean_check, request.checks)))
        self._signs: dict[str, str] = {}
        self._hosts = self._chosen_hosts()
        self._setups: list[HostSetup] = []
        self._still_asking: list[str] = []

    def _adapter(self, host: Host) -> Host:
        return host

    def _chosen_hosts(self) -> list[Host]:
        if self._request.host is not None:
            return [self._adapter(host_named(self._request.host.strip().lower()))]
        hosts = list(map(self._adapter, all_hosts()))
        if self._request.remove:
            # Unlike `is_connected`, this names a file that cannot be read, which may hold loom's hooks.
            return [host for host in hosts if HostSetup(self._project, host, []).has_anything_to_remove()]
        self._signs = {host.name: sign for host in hosts if (sign := host.sign_of_use(self._project.folder))}
        if not self._signs:
            raise NotFoundError(
                f"Nothing in {self._project.folder} or on the PATH shows which host you use. "
                f"Name one of {', '.join(NAMES)}."
            )
        return [host for host in hosts if host.name in self._signs]

    def _edit(self, options: dict[str, str | None], server_options: list[str]) -> None:
        """Plan the changes to the hosts' files. `options` are the notebook's --root and --user."""
        request, loom = self._request, command_words(options)
        self._setups = [HostSetup(self._project, host, self._remembered(host)) for host in self._hosts]
        for setup in self._setups:
            if request.remove:
                setup.remove(partial(self._is_skill_in_use, setup.host))
                continue
            setup.add_hooks(options)
            if request.mcp:
                # These are flags because MCP clients pass few environment variables on to a server.
                author = ["--author", request.author] if request.author else []
                setup.add_server([*loom[1:], *server_options, *author, "--questions"])
            setup.add_skill(loom)
            if request.allow:
                setup.allow(loom)
            elif setup.can_allow_more(loom):
                self._still_asking.append(setup.host.name)

    def _is_skill_in_use(self, leaving: Host) -> bool:
        return any(
            self._project.are_same(host.skills_folder, leaving.skills_folder)
            and is_connected(self._project, host)
            for host in map(self._adapter, all_hosts())
        )

    def _connection(
        self, changes: dict[str, str], checks: list[str], steps: list[str], dry_run: bool
    ) -> Connection:
        names = [host.name for host in self._hosts]
        return Connection(
            host=next(iter(names), ""),
            project=self._project.folder,
            files=[FileChange(*change) for change in changes.items()],
            checks=checks,
            next_steps=list(dict.fromkeys(steps)),
            dry_run=dry_run,
            hosts=names,
            signs=self._signs,
            still_asking=self._still_asking,
        )

    def save(self) -> None:
        for setup in self._setups:
            if setup.remembered and not self._request.remove:
                self.backend.write({_undo_path(setup.host): json.dumps(setup.remembered).encode()})
        self._project.save()
        if self._request.remove:
            self.backend.remove(list(map(_undo_path, self._hosts)))

    def _remembered(self, host: Host) -> list[list[str]]:
        with suppress(ValueError, TypeError):
            return list(json.loads(self.backend.read_optional(_undo_path(host)) or b"[]"))
        return []

    def _steps_for_the_hosts(self) -> list[str]:
        if self._request.remove:
            return [step for setup in self._setups for step in setup.steps]
        steps = [step for setup in self._setups for step in (setup.host.trust, *setup.steps)]
        asking = [host for host in self._hosts if host.name in self._still_asking]
        if approving := [host for host in asking if not host.has_sandbox]:
            steps.append(advice.for_approvals(approving))
        steps += [advice.for_sandbox(host) for host in asking if host.has_sandbox]
        if self._request.mcp and find_spec("mcp") is None:
            steps.append("Install the `mcp` extra for the server. " + how_to_add("mcp"))
        # A hook that the user changed to `uv run loom` or a full path does not need `loom` on the PATH.
        programs = {command.program for setup in self._setups for command in setup.hook_commands()}
        if "loom" in programs or self._request.mcp:
            if shutil.which("loom") is None:
                steps.append("Put `loom` on the PATH, as pipx does. Without it the hooks do nothing.")
            elif os.environ.get("VIRTUAL_ENV") == sys.prefix:
                titles = advice.titles_of(self._hosts)
                steps.append(f"loom is in a virtual environment. Start {titles} with that active.")
        return steps


def _undo_path(host: Host) -> str:
    return dot_loom.named(dot_loom.CONNECTION, host.name)


class _ProjectConnector(Connector):
    def __init__(self, partition: Partition, request: Request) -> None:
        backend = partition.storage.backend
        root = backend.root
        if root is None or not backend.kind(dot_loom.CONFIG):
            raise NotFoundError("Hooks need a notebook on disk." + hint(" Run {} first.", Command("init")))
        if root == personal_root():
            raise for_no_project()
        if request.start is not None and not os.path.isdir(request.start):
            raise NotFoundError(f"There is no folder '{request.start}'. Name the project's folder.")
        super().__init__(request, Project(project_of(root, request.start or root)), backend)
        #: The notebook's path from the project's folder.
        self._place = path_from(self._project.folder, root).replace(os.sep, "/")
        self._is_outside = not is_within(root, self._project.folder)
        self._root_option = None if self._place in (".", DEFAULT_FOLDER) else self._place
        self._config_path = f"{self._place}/{dot_loom.CONFIG}".removeprefix("./")
        self._only_warns_of_secrets = partition.config.secrets == "warn"
        self._new_config: bytes | None = None

    def plan(self, dry_run: bool) -> Connection:
        is_removal = self._request.remove
        options = {"root": self._root_option, "user": self._request.user or None}
        self._edit(options, [])
        checks = self._set_checks()
        changes = self._project.changes()
        if self._new_config is not None:
            changes[self._config_path] = "changed"
        suggestion = None if checks or is_removal else suggested_check(self._project.folder)
        steps = self._steps_for_the_hosts()
        if not is_removal:
            steps += [] if checks else [self._advice_on_check(suggestion, command_words(options))]
            steps += self._steps_for_the_project(bool(changes))
        connection = self._connection(changes, checks, steps, dry_run)
        connection.suggested_check = suggestion
        return connection

    def save(self) -> None:
        super().save()
        if self._new_config is not None:
            self.backend.write({dot_loom.CONFIG: self._new_config})

    def _set_checks(self) -> list[str]:
        """Each host has its own list, so that removing a host leaves the rest. Hooks use all the lists."""
        import tomlkit

        data, names = self.backend.read(dot_loom.CONFIG), [host.name for host in self._hosts]
        present = {name: list(checks) for name, checks in config.parse_config(data).checks}
        changing = [name for name in names if present.get(name, []) != self._checks]

        def change(document: Any) -> None:
            change_checks(document, changing, self._checks, tomlkit.inline_table())

        if changing and (self._checks or self._request.remove):
            own_checks = tomlkit.inline_table()
            own_checks.update(dict.fromkeys(changing, self._checks) if self._checks else present)
            file = TextFile(data)
            self._new_config = data = file.encode(edited_toml(file, change, {"checks": own_checks}))
        return [] if self._request.remove else config.parse_config(data).all_checks

    def _advice_on_check(self, suggestion: str | None, loom: list[str]) -> str:
        cost = "Without one, only verdicts on commits judge a conversation."
        if suggestion:
            named = [] if self._signs else [self._hosts[0].name]
            command = shlex.join([*loom, "connect", *named, "--check", suggestion])
            return f"Run `{command}` to set the check that the project's files suggest. {cost}"
        option = hint(", with {}", Option("check", "make test", cli='--check "make test"'))
        return "Name the command that shows whether work succeeded" + option + f". {cost}"

    def _steps_for_the_project(self, has_changed: bool) -> list[str]:
        everywhere = [host.name for host in globally_connected()]
        only_at_top = [host for host in self._hosts if not (host.looks_upward or host.name in everywhere)]
        steps = [advice.for_subfolders(only_at_top)] if only_at_top else []
        if self._only_warns_of_secrets:
            steps.append(f'Agents paste tokens. Consider secrets = "refuse" in {self._config_path}.')
        if self._is_outside:
            steps.append(f"The notebook is outside the project. Teammates need it at {self._place} too.")
        if self._request.user or (self._request.author and self._request.mcp):
            steps.append("These files name a user or an author. Keep them out of git if that is only you.")
        elif ignored := self._project.ignored():
            steps.append(f"git ignores {', '.join(ignored)}. To share with teammates, use `git add --force`.")
        elif has_changed:
            steps.append("Commit these files, and teammates who have loom get the same.")
        return steps


def change_checks(settings: Any, hosts: list[str], checks: list[str], empty_table: object) -> None:
    """Give these hosts this list of checks in parsed TOML, or with an empty list none."""
    by_host = settings.setdefault("checks", empty_table)
    if not checks and set(by_host) <= set(hosts):
        del settings["checks"]
        return
    for name in hosts:
        if checks:
            by_host[name] = checks
        else:
            del by_host[name]


def _clean_check(check: str) -> str:
    check = clean_text(check, "check").strip()
    limits.check_length("The check", check, limits.LABEL_CHARS)
    try:
        is_command = bool(shlex.split(check, comments=True)) and not re.search(r"[\x00-\x1f]", check)
    except ValueError:
        is_command = False
    if not is_command:
        raise InvalidInputError(
            f"The check {check!r} is not a command on one line. Give one, such as make test."
        )
    return check
