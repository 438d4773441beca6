"""What `loom doctor` says about hooks. They never report a failure to the host, so it only shows here."""

from __future__ import annotations

import os
import re
from datetime import UTC, datetime, timedelta

from loom_cli import times
from loom_cli.conversations.local import FIRED, LOG, Local
from loom_cli.doctor.diagnosis import Diagnosis, HostState
from loom_cli.errors import LoomError
from loom_cli.hosts import all_hosts
from loom_cli.hosts.host import Host
from loom_cli.hosts.project import Project
from loom_cli.results import Problem
from loom_cli.workspace import dot_loom
from loom_cli.workspace.discovery import home_of, project_of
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
    from loom_cli.hosts.connect_globally import globally_connected

    hosts = {host.name: host for host in [*globally_connected(), *(_projects_hosts(root) if root else ())]}
    where = "in this clone" if root else "in a project without a notebook"
    for host in hosts.values():
        fired = local.changed_at(host.name + FIRED)
        moment = datetime.fromtimestamp(fired, UTC) if fired else None
        diagnosis.hosts.append(HostState(host.name, times.format_time(moment) if moment else None))
        if moment is None or times.now() - moment > _LATELY:
            when = f"has not fired since {moment.date()}" if moment else "has never fired"
            message = (
                f"{host.title} is connected, but {when} {where}. {host.trust} "
                f"The hooks are also silent if the PATH that {host.title} starts with lacks their program."
            )
            diagnosis.results.append(Problem(host.hooks_file, None, "warning", message))


def _projects_hosts(root: str) -> list[Host]:
    # The current folder is tried too, because a notebook may lie outside the project that uses it.
    projects = [Project(folder) for folder in {project_of(root, start) for start in (root, ".")}]
    return [host for host in all_hosts() if any(_is_connected(project, host, root) for project in projects)]


def _is_connected(project: Project, host: Host, root: str) -> bool:
    if not os.path.exists(os.path.join(project.folder, host.hooks_file)):
        return False
    from loom_cli.hosts.connect import is_connected

    return is_connected(project, host, root)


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
