"""This process's ancestors. They show which host a command runs in, if the host gives no conversation id."""

from __future__ import annotations

import os
from collections.abc import Iterator

# Programs that can stand between a host and its hook.
_WRAPPERS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "pwsh", "env", "timeout", "loom", "uv", "uvx")


def ancestors() -> Iterator[tuple[str, str]]:
    """Each ancestor's program name and identity, the nearest first. Empty on a system without /proc."""
    pid = os.getppid()
    while pid > 0:
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                status = file.read().decode(errors="replace")
        except OSError:
            return
        name, _, rest = status.partition("(")[2].rpartition(")")
        fields = rest.split()
        # Process ids are reused, so the identity includes the start time.
        yield name, f"{pid}:{fields[19]}"
        pid = int(fields[1])


def host_process() -> str | None:
    """The identity of the process that fired this hook."""
    return next((identity for name, identity in ancestors() if name not in _WRAPPERS), None)
