"""The registry of hosts: the programs that people run coding agents in.

To add a host, write a module here with a subclass of `Host`, both named for it, and add the name to
`NAMES`. Every hook loads the adapters, so they import little, not even `typing`.
"""

from __future__ import annotations

from importlib import import_module

from loom_cli.errors import InvalidInputError
from loom_cli.hosts.host import Host, Json

#: Newer hosts imitate older ones' payloads, so the last is asked first whether it sent an event.
#: The first is assumed when none says so.
NAMES = ("claude", "codex", "gemini", "cursor", "copilot", "opencode")


def host_named(name: str) -> Host:
    if name not in NAMES:
        raise InvalidInputError(f"There is no host {name!r}. Choose one of {', '.join(NAMES)}.")
    module = import_module(f"loom_cli.hosts.{name}")
    host: Host = getattr(module, name.title())()
    return host


def all_hosts() -> list[Host]:
    return [host_named(name) for name in NAMES]


def sender(payload: Json, named: str | None) -> Host:
    """The host that sent an event. `named` is the host that the hook was installed for, if that is known."""
    for host in reversed(all_hosts()):
        if named in (None, host.runs_hooks_of) and host.recognises(payload):
            return host
    return host_named(NAMES[0] if named is None else named)
