"""What `connect` and `doctor` advise where a host's default settings get in loom's way."""

from __future__ import annotations

from collections.abc import Sequence

from loom_cli.hints import Option, hint
from loom_cli.hosts.host import Host

GLOBAL = Option("global_", cli="--global")
ALLOW = Option("allow")


def titles_of(hosts: Sequence[Host]) -> str:
    *others, last = (host.title for host in hosts)
    return f"{', '.join(others)} and {last}" if others else last


def for_subfolders(hosts: Sequence[Host]) -> str:
    return f"Started in a subfolder, {titles_of(hosts)} will load no hook." + hint(
        " To have them there, also connect with {}.", GLOBAL
    )


def for_approvals(hosts: Sequence[Host]) -> str:
    return f"In {titles_of(hosts)}, each `loom` command needs your approval." + hint(
        " To let the agent search, read, write and mark unasked, connect with {}.", ALLOW
    )


def for_sandbox(host: Host) -> str:
    return (
        f"From a subfolder, or with the notebook on its own branch, {host.title}'s sandbox keeps the agent "
        "from writing and marking notes." + hint(" To let it, connect with {}.", ALLOW)
    )
