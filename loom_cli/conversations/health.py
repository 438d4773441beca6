"""What `loom doctor` says about hooks. They never report a failure to the host, so it only shows here."""

from __future__ import annotations

import os
import re
from datetime import UTC, datetime, timedelta

from loom_cli import times
from loom_cli.conversations.local import FIRED, LOG, Local
from loom_cli.doctor.diagnosis import Diagnosis, HostState
from loom_cli.errors import LoomError
from loom_cli.hosts import advice, all_hosts, host_named
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.hosts.setup import HostSetup, command_words, is_connected
from loom_cli.hosts.user_files import UserFiles, globally_connected
from loom_cli.results import Problem
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import home_of, is_within, project_of
from loom_cli.workspace.user_folders import personal_root, stand_in_root

_LATELY = timedelta(days=7)
_CAUSES_SHOWN = 5


def add_health(diagnosis: Diagnosis, root: str) -> None:
    try:
        # Hooks never work in the personal notebook. The stand-in shows it where a project has none.
        is_personal = root == personal_root()
        local = Local(stand_in_root() if is_personal else home_of(root))
        _add_hosts(diagnosis, local, None if is_personal else os.path.realpath(root))
        diagnosis.results += _failures(local.read(LOG))
    except (OSError, LoomError) as error:
        diagnosis.results.append(
            Problem(dot_loom.HOOKS, None, "warning", f"hooks cannot use this folder. {error}")
        )


def _add_hosts(diagnosis: Diagnosis, local: Local, root: str | None) -> None:
    everywhere = globally_connected()
    projects = _projects_by_host(root) if root else {}
    hosts = {host.name: host for host in [*everywhere, *map(host_named, projects)]}
    where = "in this clone" if root else "in a project without a notebook"
    for host in hosts.values():
        fired = local.changed_at(host.name + FIRED)
        moment = datetime.fromtimestamp(fired, UTC) if fired else None
        diagnosis.hosts.append(HostState(host.name, times.format_time(moment) if moment else None))
        is_only_at_top = not (host.looks_upward or any(one.name == host.name for one in everywhere))
        project, message = projects.get(host.name), ""
        if moment is None or times.now() - moment > _LATELY:
            when = f"has not fired since {moment.date()}" if moment else "has never fired"
            message = (
                f"{host.title} is connected, but {when} {where}. {host.trust} "
                f"The hooks are also silent if the PATH that {host.title} starts with lacks their program."
            )
            if is_only_at_top:
                message += " " + advice.for_subfolders([host])
        elif project and root and is_only_at_top and _is_in_subfolder(project, root):
            message = advice.for_subfolders([host])
        elif project and root and host.has_sandbox and _is_shut_out(project, host, root):
            message = advice.for_sandbox(host)
        if message:
            diagnosis.results.append(Problem(host.hooks_file, None, "warning", message))


def _projects_by_host(root: str) -> dict[str, Project]:
    # The current folder is tried too, because a notebook may lie outside the project that uses it.
    projects = [Project(folder) for folder in {project_of(root, start) for start in (root, ".")}]
    return {
        host.name: project
        for host in all_hosts()
        for project in projects
        if os.path.exists(os.path.join(project.folder, host.hooks_file)) and is_connected(project, host, root)
    }


def _is_in_subfolder(project: Project, root: str) -> bool:
    """Whether doctor was run in one. That is where this user would start a host, too."""
    here = os.path.realpath(".")
    return here != project.folder and is_within(here, project.folder) and not is_within(here, root)


def _is_shut_out(project: Project, host: Host, root: str) -> bool:
    if is_within(root, project.folder) and not _is_in_subfolder(project, root):
        return False
    hook = HostSetup(project, host, []).hook_commands()[0]
    loom = command_words({name: hook.option(name) for name in ("root", "user")})
    places = (project, host), (UserFiles(), host.for_user())
    return all(HostSetup(files, adapter, []).can_allow_more(loom) for files, adapter in places)


def _failures(log: str) -> list[Problem]:
    """The most recent causes in the hooks' log, each once, with the number of times it occurred."""
    causes: dict[str, list[tuple[int, str, str, str]]] = {}
    for number, line in enumerate(log.split("\n"), 1):
        at, source, cause = [*line.split("\t", 2), "", ""][:3]
        moment = times.parse_time(at)
        if moment and times.now() - moment <= _LATELY:
            # Causes that differ only in a number, such as a count of files, are the same cause.
            kind = re.sub(r"\d[\d,]*", "", cause)
            causes[kind] = [*causes.pop(kind, []), (number, at, source, cause)]
    problems = []
    for lines in list(causes.values())[-_CAUSES_SHOWN:]:
        number, at, source, cause = lines[-1]
        often = f"{len(lines)} times, last " if len(lines) > 1 else ""
        message = f"a hook ({source}) met trouble {often}at {at}: {cause}"
        problems.append(Problem(f"{dot_loom.HOOKS}/{LOG}", number, "warning", message))
    return problems
