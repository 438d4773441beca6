"""Tells loom's permission rules from the user's own, in a list that holds both.

A teammate's clone has no record of who added what. So loom adds a whole set of rules at a time, even one that
the user has too, and takes a set for its own if more than half of it is there.
"""

from __future__ import annotations

import re
import shlex

from loom_cli.hosts import granted
from loom_cli.hosts.host import Host


def wanted_sets(host: Host, loom: list[str], *, with_server: bool) -> list[list[str]]:
    """`loom` is the command that reaches the notebook."""
    return [_for_shells(host, shlex.join(loom)), *([_for_server(host)] if with_server else [])]


def changes(host: Host, present: list[str], wanted: list[list[str]]) -> tuple[list[str], list[str]]:
    """The rules to add and to remove, so that of loom's sets the list has just those that are `wanted`."""
    command = rf"\((loom(?: --(?:root|user) .+)?) (?:{'|'.join(granted.COMMANDS)})\b"
    starts = dict.fromkeys(found[1] for rule in present if (found := re.search(command, rule)))
    candidates = [*(_for_shells(host, start) for start in starts), _for_server(host)]
    ours = [rules for rules in candidates if 2 * len(set(rules) & set(present)) > len(rules)]
    added = [rule for rules in wanted for rule in rules if rules not in ours or rule not in present]
    removed = [rule for rules in ours if rules not in wanted for rule in rules if rule in present]
    return added, removed


def _for_shells(host: Host, loom: str) -> list[str]:
    return [form.format(f"{loom} {command}") for form in host.rule_forms for command in granted.COMMANDS]


def _for_server(host: Host) -> list[str]:
    return list(map(host.server_tool, granted.SERVER_TOOLS))
