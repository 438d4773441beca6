"""Times upkeep as whole processes, and how long each large change keeps a writer waiting.

python benchmarks/upkeep.py FOLDER [--keep DIR] [--size 10000] [--only times,records,waits] [--waits mv,sync]
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from beir import Document, read_corpus
from notebooks import AUTHOR, TARGET, make_notebook
from timing import LOOM, Case, take_turns

from loom_cli import Notebook

UNIT = "search, beside upkeep"
QUERY = "protein expression"
#: The most that a case should take, in searches.
TARGETS = {"links": 1.5, "mv": 2, "links of a hub": 4, "prune --dry-run": 3, "prune --dry-run, trimming": 3}

Command = list[str | Path]


def loom(root: Path, *words: str | Path) -> Command:
    return [LOOM, "--root", root, "--author", AUTHOR, *words]


def run(command: Sequence[str | Path]) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def append_to_notes(root: Path, text: str, most: int | None = None) -> None:
    for path in sorted(root.glob("*.md"))[:most]:
        with path.open("a") as file:
            file.write(text)


class Upkeep:
    def __init__(self, work: Path, corpus: list[Document], size: int) -> None:
        self.work, self.corpus, self.size = work, corpus, size

    def notebook(
        self, name: str, records: int | None = None, add: Callable[[Path], None] | None = None
    ) -> Path:
        """One that is made on the first run and kept."""
        root = self.work / f"upkeep-{name}-{self.size}"
        if not (finished := root.with_suffix(".done")).exists():
            print(f"making {root.name}", file=sys.stderr)
            shutil.rmtree(root, ignore_errors=True)
            make_notebook(root, self.corpus, self.size, records)
            if add:
                add(root)
            finished.touch()
        return root

    def times(self, against: Path | None = None) -> dict[str, Case]:
        """The cases of TARGETS with their unit, and `doctor` beside that of another release."""

        def add_links(root: Path) -> None:
            folders = [f"d{number}" for number in range(self.size * 3 // 10)]
            for folder in folders:
                (root / folder).mkdir()
                (root / folder / "index.md").write_text(f"# {folder}\n")
            (root / "hub.md").write_text("".join(f"- [[{folder}/index]]\n" for folder in folders))

        def add_backlink(root: Path) -> None:
            (root / "linking.md").write_text(f"See [[{TARGET}]].\n")

        root, hub = self.notebook("plain", add=add_backlink), self.notebook("hub", add=add_links)
        prune = loom(root, "prune", "--older-than", "300d", "--dry-run")
        cases = {
            UNIT: Case(loom(root, "search", QUERY)),
            "links": Case(loom(root, "links", TARGET)),
            "mv": Case(
                loom(root, "mv", TARGET, "moved"), prepare=partial(run, loom(root, "mv", TARGET, TARGET))
            ),
            "links of a hub": Case(loom(hub, "links", "hub")),
            "prune --dry-run": Case(prune),
            "prune --dry-run, trimming": Case([*prune, "--keep-last-versions", "1"]),
        }
        for side, program in {"now": LOOM, "before": against}.items() if against else ():
            own = self.notebook(f"doctor-{side}")
            doctor: Command = [program, "--root", own, "doctor"]
            cases[f"doctor {side}"] = Case(doctor)
            cases[f"first doctor {side}"] = Case(
                doctor, prepare=partial(shutil.rmtree, own / ".loom/local", True)
            )
        return cases

    def records(self) -> dict[str, Case]:
        """With ten runs for each note. Each should take less than a second."""
        loose = self.notebook("used", 10 * self.size, lambda root: run(loom(root, "stats")))
        root, seen = self.work / "packed", self.work / "outcomes.db"
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(loose, root)
        run(loom(root, "stats"))
        shutil.copyfile(cache := root / ".loom/local/outcomes.db", seen)
        run(loom(root, "prune"))
        just_packed = partial(shutil.copyfile, seen, cache)
        search = loom(root, "search", QUERY)
        return {
            "stats": Case(loom(loose, "stats")),
            "search after packing": Case(search, prepare=just_packed),
            "boosted search after packing": Case([*search, "--boost-relevance"], prepare=just_packed),
        }

    @contextmanager
    def _copy(self, of: Path) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            yield Path(shutil.copytree(of, Path(scratch, "notes"), ignore=shutil.ignore_patterns("local")))

    def waits(self, names: Sequence[str] = ()) -> dict[str, float]:
        """For each large change, the longest that a `write` took meanwhile. It should be about a second."""
        found = {}
        for name in names or CHANGES:
            with self._copy(
                self.notebook("used", 10 * self.size) if name == "pack" else self.notebook("rest")
            ) as root:
                for step, (folder, command) in CHANGES[name](root):
                    found[step], seconds = longest_wait(folder, command)
                    print(f"{step:44}{found[step] * 1000:10.1f} ms waited, in {seconds:.1f} s", flush=True)
        return found


def longest_wait(root: Path, command: Command) -> tuple[float, float]:
    """The slowest of the writes made while a command runs, and how long it ran."""
    notebook, longest, start = Notebook.open(root, author="waiting"), 0.0, time.perf_counter()
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        while process.poll() is None:
            asked = time.perf_counter()
            notebook.write("Meanwhile", "Some text.")
            longest = max(longest, time.perf_counter() - asked)
            time.sleep(0.05)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command} failed: {errors.read().decode(errors='replace')}")
    return longest, time.perf_counter() - start


# Each prepares a notebook, and gives the steps to measure: a name, the notebook to write to, a command.
Steps = Iterator[tuple[str, tuple[Path, Command]]]


def _mv(root: Path) -> Steps:
    append_to_notes(root, f"See [[{TARGET}]].\n")
    yield "mv, linked from every note", (root, loom(root, "mv", TARGET, "moved"))


def _prune(root: Path) -> Steps:
    old = "--older-than", "30d", "--min-cited-count", "2"
    yield "prune to the archive", (root, loom(root, "prune", "--older-than", "240d", "--archive"))
    yield "prune", (root, loom(root, "prune", *old, "--keep-last-versions", "0"))
    deleted = next(item for item in Notebook.open(root).trash.list() if item.type == "note")
    yield "trash restore", (root, loom(root, "trash", "restore", deleted.title or ""))
    yield "trash empty", (root, loom(root, "trash", "empty"))


def _pack(root: Path) -> Steps:
    yield "prune, packing", (root, loom(root, "prune", "--older-than", "300d", "--min-cited-count", "15"))


def _import(root: Path) -> Steps:
    run(loom(root, "export", exported := root.with_name("all.jsonl")))
    for path in sorted(root.glob("*.md"))[::3]:
        path.unlink()
    yield "import", (root, loom(root, "import", exported))


def _redact(root: Path) -> Steps:
    append_to_notes(root, f"The key is {'gh' + 'p_'}{'aB3dE5gH7jK9' * 3}.\n", 2000)
    yield "redact", (root, loom(root, "redact", min(root.glob("*.md")).stem))


def _doctor(root: Path) -> Steps:
    for folder in (root / ".history").iterdir():
        (root / f"{folder.name}.md").rename(root / f"by-hand-{folder.name}.md")
    yield "doctor --fix", (root, loom(root, "doctor", "--fix"))


def _sync(root: Path) -> Steps:
    remote, other = root.with_name("remote.git"), root.with_name("other")
    run(["git", "init", "-q", "--bare", "-b", "main", remote])
    run(["git", "init", "-q", "-b", "main", root])
    run(["git", "-C", root, "remote", "add", "origin", remote])
    yield "sync, the first", (root, loom(root, "sync"))
    run(["git", "clone", "-q", remote, other])
    append_to_notes(root, "More.\n", len(list(root.glob("*.md"))) * 3 // 10)
    yield "sync, sending 3 in 10", (root, loom(root, "sync"))
    yield "sync, getting 3 in 10", (other, loom(other, "sync"))


CHANGES = {change.__name__[1:]: change for change in (_mv, _prune, _pack, _import, _redact, _doctor, _sync)}


def main() -> None:
    parser = argparse.ArgumentParser(description="The times of upkeep, and the waits that it causes.")
    parser.add_argument("folder", type=Path, help="a collection in BEIR form, for its text")
    parser.add_argument("--keep", type=Path, help="keep the generated notebooks here, for the next run")
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--only", default="times,records,waits", help="some of times, records, waits")
    parser.add_argument("--waits", default=",".join(CHANGES), help=f"some of {', '.join(CHANGES)}")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--against", type=Path, help="the loom command of another release")
    options = parser.parse_args()
    groups, changes = options.only.split(","), options.waits.split(",")
    if not (set(groups) <= {"times", "records", "waits"} and set(changes) <= CHANGES.keys()):
        parser.error("--only or --waits names something unknown")
    with tempfile.TemporaryDirectory() as scratch:
        (work := (options.keep or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        upkeep = Upkeep(work, read_corpus(options.folder), options.size)
        if "times" in groups:
            take_turns(cases := upkeep.times(options.against), options.rounds)
            for name, most in TARGETS.items():
                ratio = cases[name].median / cases[UNIT].median
                print(f"{f'{name} / search':60}{ratio:6.2f}  (target {most:g}){'  MISSED' * (ratio > most)}")
        if "records" in groups:
            take_turns(upkeep.records(), options.rounds)
        if "waits" in groups:
            upkeep.waits(changes)


if __name__ == "__main__":
    main()
