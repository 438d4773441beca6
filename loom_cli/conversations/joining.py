"""Finds the conversation that a shell command or an MCP server works for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from loom_cli.errors import LoomError
from loom_cli.hosts import NAMES, all_hosts


class Joined(NamedTuple):
    run: str
    host: str | None


def host_of_shell() -> str | None:
    """The host whose agent started this command, as far as its variables tell. Newer hosts imitate older."""
    present = (
        one for one in reversed(all_hosts()) if one.ids_in_environment() or one.is_present_without_id()
    )
    return next((host.name for host in present), None)


def run_of_shell(root: str) -> Joined | None:
    """The run of the open conversation whose agent started this command, if there is one."""
    ids = _ids_in_environment()
    hosts = [host.name for host in all_hosts() if host.is_present_without_id()]
    return _find_run(root, ids, hosts) if ids or hosts else None


def run_of_server(root: str, host: str | None, metadata: Mapping[str, object]) -> Joined | None:
    """The run of the open conversation that made one call to an MCP server, if there is one.

    A server outlives conversations, so the id in its environment may be out of date. An id in the
    call's `metadata` comes first, and any conversation of the host is a candidate.
    """
    sent = (metadata.get(key) for one in all_hosts() for key in one.call_id_keys)
    ids = [value for value in sent if value and isinstance(value, str)]
    return _find_run(root, ids[:1] or _ids_in_environment(), [host] if host else list(NAMES))


def _ids_in_environment() -> list[str]:
    return [conversation for host in all_hosts() for conversation in host.ids_in_environment()]


def _find_run(root: str, ids: list[str], hosts: list[str]) -> Joined | None:
    """Choose among the open conversations that have one of these ids, or are in one of these hosts.

    One host may start another, so the host that is the nearest ancestor of this process wins.
    Ties go to a conversation with one of the ids, and then to the most recently active.
    """
    from loom_cli.conversations.journal import OPEN, Journal, name_of
    from loom_cli.conversations.local import Local
    from loom_cli.conversations.processes import ancestors

    named = {name_of(conversation) for conversation in ids}
    try:
        local = Local(root)
        journals = [Journal(local, name) for name in local.names(OPEN) if hosts or name in named]
    except (OSError, LoomError):
        return None
    above = [identity for _, identity in ancestors()] if journals else []
    distances: dict[str | None, int] = {identity: distance for distance, identity in enumerate(above)}
    candidates = []
    for journal in journals:
        origin, is_named = journal.state.origin, journal.name in named
        # Where the system does not list ancestors, any process of the host may be one.
        may_be_ancestor = origin.process in distances or not distances
        if journal.is_open and (is_named or (origin.host in hosts and may_be_ancestor)):
            distance = distances.get(origin.process, len(distances))
            candidates.append((-distance, is_named, journal.active_at, Joined(journal.run_id, origin.host)))
    return max(candidates, key=lambda one: one[:3])[-1] if candidates else None
