"""Times whole processes, taking turns so that a change in the machine's load hits them all alike."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

LOOM = Path(sys.executable).with_name("loom")
_DOES_NOTHING = """
import typer
app = typer.Typer()
@app.command()
def one(): pass
@app.command()
def two(): pass
app()
"""
#: What any program with a Typer command line takes.
FLOOR = (sys.executable, "-c", _DOES_NOTHING, "one")

# A child's peak memory starts at its parent's, so a small process stands in between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Case:
    """A command to time. `prepare` runs before each turn, and is not timed."""

    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    prepare: Callable[[], object] | None = None
    stdin: bytes = b""
    seconds: list[float] = field(default_factory=list)
    peak_megabytes: float = 0

    @property
    def median(self) -> float:
        return median(self.seconds)

    def run(self) -> None:
        if self.prepare:
            self.prepare()
            time.sleep(0.06)  # A file changed this very instant would be read again by the next turn.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LOOM_")}
        with tempfile.NamedTemporaryFile("r") as measured:
            launch = [sys.executable, "-S", "-c", _LAUNCHER, measured.name, *map(str, self.command)]
            done = subprocess.run(
                launch, env={**inherited, **self.environment}, input=self.stdin, capture_output=True
            )
            if done.returncode:
                raise SystemExit(f"{self.command} failed: {done.stderr.decode(errors='replace')}")
            seconds, peak = map(float, measured.read().split())
        self.seconds.append(seconds)
        self.peak_megabytes = max(self.peak_megabytes, peak / (1024**2 if sys.platform == "darwin" else 1024))


def take_turns(cases: Mapping[str, Case], rounds: int, *, warm_up: bool = True) -> None:
    for case in cases.values() if warm_up else ():
        case.run()
        case.seconds, case.peak_megabytes = [], 0
    for _ in range(rounds):
        for case in cases.values():
            case.run()
    for name, case in cases.items():
        print(f"{name:44}{case.median * 1000:10.1f} ms{case.peak_megabytes:7.0f} MB", flush=True)
