"""Checks a partition's files, and makes the repairs that lose nothing."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import field

from loom_cli.doctor.checks import Inspection
from loom_cli.errors import LoomError, StorageError
from loom_cli.partition import Partition, with_prefixes
from loom_cli.results import Listing, Problem, Result
from loom_cli.workspace import paths


class HostState(Result):
    """A host that is connected, and when one of its hooks last ran in this clone."""

    host: str
    last_fired_at: str | None


class Diagnosis(Listing[Problem]):
    """The problems that remain, and those that were `fixed`."""

    fixed: list[Problem] = field(default_factory=list)
    hosts: list[HostState] = field(default_factory=list)

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.results)


def _identity(problem: Problem) -> tuple[object, ...]:
    return tuple(vars(problem).values())


def diagnose(partitions: Sequence[Partition], author: str, fix: bool) -> Diagnosis:
    diagnosis = Diagnosis()
    for partition, prefix in with_prefixes(partitions):
        findings = list(Inspection(partition, author).tie_states())
        attempted = [finding for finding in findings if fix and finding.repair]
        for problem, repair, locks_itself in attempted:
            try:
                with nullcontext() if locks_itself else partition.store.writing():
                    assert repair
                    repair()
            except StorageError:
                raise
            except LoomError as error:
                partition.reporter.warn(f"{problem.path} could not be repaired. " + str(error))
        if attempted:
            findings = list(Inspection(partition, author).tie_states())
        remaining = [found.problem for found in findings]
        left = set(map(_identity, remaining))
        fixed = [problem for problem, *_ in attempted if _identity(problem) not in left]
        for problem in remaining + fixed:
            problem.path = paths.join(prefix, problem.path)
        diagnosis.results += sorted(remaining, key=lambda problem: (problem.path, problem.line or 0))
        diagnosis.fixed += fixed
    return diagnosis
