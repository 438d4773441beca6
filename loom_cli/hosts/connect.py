"""Adds loom's hooks, skill and MCP server to a project's files for a host, or removes them."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

from loom_cli import limits
from loom_cli.errors import InvalidInputError, LoomError, NotFoundError, how_to_add
from loom_cli.hints import Command, Option, hint
from loom_cli.hosts import all_hosts, host_named, skill
from loom_cli.hosts.entries import Entries
from loom_cli.hosts.hook_command import HookCommand
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.hosts.suggestions import suggested_check
from loom_cli.notes.wording import wording
from loom_cli.partition import Partition
from loom_cli.results import Result
from loom_cli.workspace import config, dot_loom
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.discovery import DEFAULT_FOLDER, nearest_notebook, project_of
from loom_cli.workspace.generated import after_generating
from loom_cli.workspace.text import TextFile, clean_text
from loom_cli.workspace.toml_settings import edited_toml
from loom_cli.workspace.user_folders import personal_root

GLOBAL = Option("global_", cli="--global")


class FileChange(Result):
    """`action` is created, changed or deleted."""

    path: str
    action: str


class Connection(Result):
    """The paths in `files` are relative to `project`. `checks` are the commands whose status judges a run.

    For the user's own settings the paths are absolute, and `project` is the home folder.
    """

    host: str
    project: str
    files: list[FileChange]
    checks: list[str]
    next_steps: list[str]
    dry_run: bool
    #: While no check is set, the one that the project's files point to.
    suggested_check: str | None = None


class Request(NamedTuple):
    host: str
    checks: Sequence[str]
    mcp: bool
    remove: bool
    start: str | None
    user: str | None
    #: For the MCP server. Without one, each teammate writes under their own login name.
    author: str | None


def is_connected(project: Project, host: Host, root: str | None = None) -> bool:
    """Whether the project has loom's hooks for the host, and with a `root`, for that notebook."""
    with suppress(LoomError, ValueError):
        commands = Entries(project, host, []).hook_commands()
        return any(root is None or _may_reach(command, project, root) for command in commands)
    return False


def _may_reach(command: HookCommand, project: Project, root: str) -> bool:
    """Whether a hook's command leads to this notebook. A path that the shell computes is assumed to."""
    if command.is_computed("root"):
        return True
    found = nearest_notebook(project.folder, command.option("root"))
    return found is not None and os.path.realpath(found) == root


def for_no_project() -> InvalidInputError:
    return InvalidInputError(
        "The personal notebook belongs to no project, and a project's hooks show it already."
        + hint(" To have hooks in every project, give {}.", GLOBAL)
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

    #: The hooks' --root.
    _root_option: str | None = None

    def __init__(self, request: Request, project: Project, backend: Backend) -> None:
        self._host = self._adapter(host_named(request.host.strip().lower()))
        self._request = request
        self._project = project
        self.backend = backend
        if request.remove and (request.checks or request.mcp):
            raise InvalidInputError(
                "Removing takes out all that was added."
                + hint(" Leave out {} and {}.", Option("check"), Option("mcp"))
            )
        self._checks = list(dict.fromkeys(map(_clean_check, request.checks)))
        self._undo_path = dot_loom.named(dot_loom.CONNECTION, self._host.name)
        self._steps: list[str] = []

    def _adapter(self, host: Host) -> Host:
        return host

    def _edit(self, options: list[str], server_options: list[str]) -> None:
        """Plan the changes to the host's files. `options` are those that reach the notebook."""
        self._entries = Entries(self._project, self._host, self._remembered())
        if self._request.remove:
            self._entries.remove_hooks()
            self._entries.set_server(None)
        else:
            self._entries.add_hooks(self._updated)
            if self._request.mcp:
                self._add_server([*options, *server_options])
        self._set_skill(None if self._request.remove else skill.skill_text(shlex.join(["loom", *options])))

    def _updated(self, command: HookCommand) -> HookCommand:
        """The command with the options for this host, notebook and user."""
        command = command.with_option("host", self._host.name)
        command = command.with_option("root", self._root_option)
        return command.with_option("user", self._request.user or None)

    def save(self) -> None:
        if self._entries.remembered and not self._request.remove:
            self.backend.write({self._undo_path: json.dumps(self._entries.remembered).encode()})
        self._project.save()
        if self._request.remove:
            self.backend.remove([self._undo_path])

    def _remembered(self) -> list[list[str]]:
        with suppress(ValueError, TypeError):
            return list(json.loads(self.backend.read_optional(self._undo_path) or b"[]"))
        return []

    def _add_server(self, options: list[str]) -> None:
        # These are flags because MCP clients pass few environment variables on to a server.
        author = ["--author", self._request.author] if self._request.author else []
        if not self._entries.set_server(["mcp", "--host", self._host.name, *options, *author, "--questions"]):
            self._steps.append(f"{self._host.mcp_file} already has a server named loom, which was kept.")
        elif self._host.server_trust:
            self._steps.append(self._host.server_trust)
        if find_spec("mcp") is None:
            self._steps.append("Install the `mcp` extra for the server. " + how_to_add("mcp"))

    def _set_skill(self, text: str | None) -> None:
        """Write the skill. With None, delete it, unless another connected host shares the file."""
        folder = self._host.skills_folder
        path = f"{folder}/loom/SKILL.md"
        file = self._project.read(path)
        if file and not skill.is_unedited(file.text):
            self._steps.append(f"{path} holds text that loom did not write, so it was kept.")
        elif text:
            if not file or wording(file.text) != wording(text):  # A formatter's layout stays.
                self._project.put(path, file.with_own_newlines(text) if file else text)
        elif not any(
            self._project.are_same(host.skills_folder, folder) and is_connected(self._project, host)
            for host in map(self._adapter, all_hosts())
        ):
            self._project.put(path, None)

    def _steps_for_the_program(self) -> list[str]:
        steps = []
        # A hook that the user changed to `uv run loom` or a full path does not need `loom` on the PATH.
        programs = {command.program for command in self._entries.hook_commands()}
        if "loom" in programs or self._request.mcp:
            if shutil.which("loom") is None:
                steps.append("Put `loom` on the PATH, as pipx does. Without it the hooks do nothing.")
            elif os.environ.get("VIRTUAL_ENV") == sys.prefix:
                steps.append(f"loom is in a virtual environment. Start {self._host.title} with that active.")
        return steps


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
        self._place = os.path.relpath(root, self._project.folder).replace(os.sep, "/")
        self._root_option = None if self._place in (".", DEFAULT_FOLDER) else self._place
        self._config_path = f"{self._place}/{dot_loom.CONFIG}".removeprefix("./")
        self._only_warns_of_secrets = partition.config.secrets == "warn"
        self._new_config: bytes | None = None

    def plan(self, dry_run: bool) -> Connection:
        host, is_removal = self._host, self._request.remove
        options = ["--root", self._root_option] if self._root_option else []
        options += ["--user", self._request.user] if self._request.user else []
        self._edit(options, [])
        checks = self._set_checks()
        changes = self._project.changes()
        if self._new_config is not None:
            changes[self._config_path] = "changed"
        suggestion = None if checks or is_removal else suggested_check(self._project.folder)
        advice = [] if checks else [self._advice_on_check(suggestion, shlex.join(["loom", *options]))]
        steps = self._steps if is_removal else self._next_steps(advice, bool(changes))
        files = [FileChange(*change) for change in changes.items()]
        return Connection(host.name, self._project.folder, files, checks, steps, dry_run, suggestion)

    def save(self) -> None:
        super().save()
        if self._new_config is not None:
            self.backend.write({dot_loom.CONFIG: self._new_config})

    def _set_checks(self) -> list[str]:
        """Each host has its own list, so that removing a host leaves the rest. Hooks use all the lists."""
        import tomlkit

        name, data = self._host.name, self.backend.read(dot_loom.CONFIG)
        present = dict(config.parse_config(data).checks).get(name, ())

        def change(document: Any) -> None:
            checks = document.setdefault("checks", tomlkit.inline_table())
            if self._checks:
                checks[name] = self._checks
            elif len(checks) > 1:
                del checks[name]
            else:
                del document["checks"]

        if (self._checks or self._request.remove) and tuple(self._checks) != present:
            own_checks = tomlkit.inline_table()
            own_checks[name] = self._checks or list(present)
            file = TextFile(data)
            data = file.encode(edited_toml(file, change, {"checks": own_checks}))
            self._new_config = data
        return [] if self._request.remove else config.parse_config(data).all_checks

    def _advice_on_check(self, suggestion: str | None, loom: str) -> str:
        cost = "Without one, only verdicts on commits judge a conversation."
        if suggestion:
            command = f"{loom} {shlex.join(['connect', self._host.name, '--check', suggestion])}"
            return f"Run `{command}` to set the check that the project's files suggest. {cost}"
        option = hint(", with {}", Option("check", "make test", cli='--check "make test"'))
        return "Name the command that shows whether work succeeded" + option + f". {cost}"

    def _next_steps(self, advice_on_check: list[str], has_changed: bool) -> list[str]:
        steps = [self._host.trust, *self._steps, *self._steps_for_the_program(), *advice_on_check]
        if self._only_warns_of_secrets:
            steps.append(f'Agents paste tokens. Consider secrets = "refuse" in {self._config_path}.')
        if self._place.startswith(".."):
            steps.append(f"The notebook is outside the project. Teammates need it at {self._place} too.")
        if self._request.user or (self._request.author and self._request.mcp):
            steps.append("These files name a user or an author. Keep them out of git if that is only you.")
        elif ignored := self._project.ignored():
            steps.append(f"git ignores {', '.join(ignored)}. To share with teammates, use `git add --force`.")
        elif has_changed:
            steps.append("Commit these files, and teammates who have loom get the same.")
        return steps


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
