"""What `connect --allow` lets an agent do without being asked. None of it changes or deletes a note."""

from __future__ import annotations

import re

from loom_cli.hosts.host import Event, Host

#: Hosts' rules match only the start of a command line. So `update` is left out, since it has --force.
COMMANDS = ("search", "read", "write", "mark")
SERVER_TOOLS = (
    "search_notes",
    "similar_notes",
    "list_notes",
    "get_context",
    "read_note",
    "write_note",
    "mark_note",
)

# Arguments in which neither a POSIX shell nor PowerShell finds anything to run, expand or redirect.
# `#` and `--%` are not among them, since quotes after either protect nothing.
_PLAIN_ARGUMENTS = r"""(?:[\w .,:/=+-]|'[^']*+'|"[^"$`\\]*+")*+"""
# PowerShell takes curly quotes for straight ones.
_CURLY_QUOTES = "[\u2018-\u201e]"


def is_granted(host: Host, request: Event, loom: str) -> bool:
    """Whether a host asks about one of these alone. `loom` is the command, with the notebook's options."""
    if not request.command:
        return request.text in map(host.server_tool, SERVER_TOOLS)
    if request.is_powershell and re.search(_CURLY_QUOTES, request.command):
        return False
    start = f"{re.escape(loom)} (?:{'|'.join(COMMANDS)}) "
    return bool(re.fullmatch(start + _PLAIN_ARGUMENTS, request.command.strip().removesuffix(" 2>&1")))
