"""Times loom's commands as whole processes, beside a do-nothing Typer program and any installed peers.

python benchmarks/speed.py FOLDER [--keep DIR] [--sizes 100,10000,100000] [--only quick,hybrid]
"""

from __future__ import annotations

import argparse
import compileall
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer
from beir import Document, read_corpus
from notebooks import (
    AUTHOR,
    SCOPE,
    TARGET,
    make_loomflow_workspace,
    make_memory_scope,
    make_notebook,
    make_project,
    make_teams_project,
)
from timing import FLOOR, LOOM, Case, take_turns

import loom_cli

MODEL_ONLY = """
import sys
from loom_cli.embedding.local_model import DEFAULT_MODEL, LocalEmbedder
LocalEmbedder(DEFAULT_MODEL).embed_query(sys.argv[1])
"""
LOOMFLOW_SEARCH = """
import asyncio, sys
from loomflow.workspace import LocalDiskWorkspace
assert asyncio.run(LocalDiskWorkspace(sys.argv[1]).search_notes(sys.argv[2]))
"""


class Benchmark:
    """`cases` fills up as each group is measured. Peers run on the middle size."""

    def __init__(self, work: Path, corpus: list[Document], options: argparse.Namespace) -> None:
        self.work, self.corpus, self.options = work, corpus, options
        self.small, self.middle, self.large = self.sizes = options.sizes
        self.cases: dict[str, Case] = {}
        # Words of ordinary frequency: each is in about one document in thirty.
        holders = Counter(word for one in corpus for word in set(one.text.lower().split()) if word.isalpha())
        words = sorted(holders, key=lambda word: (abs(holders[word] - len(corpus) / 30), word))
        self.word, self.query = words[0], " ".join(words[:3])

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder that is made on the first run and kept."""
        if not (finished := self.work / f"{name}.done").exists():
            print(f"making {name}", file=sys.stderr)
            shutil.rmtree(self.work / name, ignore_errors=True)
            make(self.work / name)
            finished.touch()
        return self.work / name

    def notebook(self, size: int) -> Path:
        return self.once(f"loom-{size}", lambda root: make_notebook(root, self.corpus, size))

    def loom(self, size: int, *arguments: str, prepare: Callable[[], object] | None = None) -> Case:
        return Case([LOOM, "--root", self.notebook(size), "--author", AUTHOR, *arguments], prepare=prepare)

    def measure(self, cases: dict[str, Case], rounds: int, *, warm_up: bool = True) -> None:
        take_turns(cases, rounds, warm_up=warm_up)
        self.cases |= cases

    def hand_edit(self, size: int) -> None:
        with (self.notebook(size) / f"{TARGET}.md").open("a") as file:
            file.write("edited\n")

    def qmd(self, *arguments: str | Path, prepare: Callable[[], object] | None = None) -> Case:
        home = self.work / "qmd-home"
        return Case(["qmd", *arguments], {"XDG_CACHE_HOME": str(home), "XDG_CONFIG_HOME": str(home)}, prepare)

    def quick(self) -> None:
        cases = {"floor": Case(FLOOR)}
        for size in self.sizes:
            cases[f"write {size}"] = self.loom(size, "write", "A new note", "--body", "Some text.")
            cases[f"read {size}"] = self.loom(size, "read", TARGET)
            cases[f"read --json {size}"] = self.loom(size, "read", TARGET, "--json")
            cases[f"update {size}"] = self.loom(size, "update", TARGET, "--append", "--body", "More.")
        self.measure(cases, self.options.rounds * 2)
        for size in self.sizes:
            for written in self.notebook(size).glob("a-new-note-*.md"):
                written.unlink()

    def index(self) -> None:
        cases = {}
        for size in (self.middle, self.large):
            remove = partial((self.notebook(size) / ".loom/local/index.db").unlink, missing_ok=True)
            self.loom(size, "read", TARGET, "--json").run()
            cases[f"first index {size}"] = self.loom(size, "search", self.query, prepare=remove)
        if shutil.which("qmd"):
            remove = partial(shutil.rmtree, self.work / "qmd-home", ignore_errors=True)
            cases["qmd collection add"] = self.qmd(
                "collection", "add", self.notebook(self.middle), prepare=remove
            )
        self.measure(cases, 3, warm_up=False)

    def search(self) -> None:
        cases = {"floor, beside search": Case(FLOOR)}
        for size in self.sizes:
            cases[f"search {size}"] = self.loom(size, "search", self.query)
            cases[f"search with the boost {size}"] = self.loom(
                size, "search", self.query, "--boost-relevance"
            )
            cases[f"search after an edit {size}"] = self.loom(
                size, "search", self.query, prepare=partial(self.hand_edit, size)
            )
        cases["search for common words"] = self.loom(self.middle, "search", self.options.common)
        scope = self.once(
            f"memory-{self.middle}", lambda root: make_memory_scope(root, self.corpus, 2 * self.middle)
        )
        for name in ("memory search", "context"):
            cases[f"{name}, large scope"] = Case(
                [LOOM, "--root", scope, *name.split(), self.query, "--scope", SCOPE]
            )
        cases["grep"] = self.loom(self.middle, "grep", self.word)
        if shutil.which("rg"):
            cases["rg -l"] = Case(["rg", "-l", self.word, self.notebook(self.large)])
        if shutil.which("qmd"):
            if not (self.work / "qmd-home").exists():
                self.qmd("collection", "add", self.notebook(self.middle)).run()
            cases["qmd search"] = self.qmd("search", self.query)
        python = self.options.loomflow_python
        if subprocess.run([python, "-c", "import loomflow"], capture_output=True).returncode == 0:
            workspace = self.once(
                f"loomflow-{self.middle}",
                lambda root: make_loomflow_workspace(root, self.corpus, self.middle),
            )
            cases["loomflow search"] = Case([python, "-c", LOOMFLOW_SEARCH, workspace, self.query])
        self.measure(cases, self.options.rounds)

    def records(self) -> None:
        """With five runs for each note."""
        size = self.middle
        root = self.once(f"used-{size}", lambda root: make_notebook(root, self.corpus, size, 5 * size))
        search: list[str | Path] = [LOOM, "--root", root, "search", self.query]
        cases = {
            "search, much used": Case(search),
            "boosted, much used": Case([*search, "--boost-relevance"]),
        }
        self.measure(cases, self.options.rounds)

    def sources(self) -> None:
        """The same notes in the notebook, in one source, and in five."""
        cases = {}
        for count in (0, 1, 5):
            make = partial(make_project, corpus=self.corpus, notes=self.middle, sources=count)
            root = self.once(f"sources-{count}-{self.middle}", make) / "notebook"
            cases[f"search, {count} sources"] = Case([LOOM, "--root", root, "search", self.query])
            brief = "context", "--strict", self.query
            cases[f"strict brief, {count} sources"] = Case([LOOM, "--root", root, *brief])
        self.measure(cases, self.options.rounds)

    def status(self) -> None:
        """In a git repository, with a week's notes to review, and with none ever reviewed."""
        cases = {}
        for name, waiting in {"a week's": min(30, self.middle), "all": self.middle}.items():
            make = partial(make_teams_project, corpus=self.corpus, count=self.middle, waiting=waiting)
            root = self.once(f"team-{waiting}-{self.middle}", make) / "notebook"
            cases[f"status, {name} to review"] = Case([LOOM, "--root", root, "status"])
            cases[f"search, {name} to review"] = Case([LOOM, "--root", root, "search", self.query])
        self.measure(cases, self.options.rounds)

    def release(self) -> None:
        """Beside another release. Each has its own copy of the notebook, since their caches differ."""
        if self.options.against is None:
            return
        size, cases = self.middle, {}
        copy = self.once(f"other-{size}", lambda root: make_notebook(root, self.corpus, size))
        commands = {
            "write": ["write", "A new note", "--body", "Some text."],
            "read": ["read", TARGET],
            "update": ["update", TARGET, "--append", "--body", "More."],
            "list": ["list"],
            "search": ["search", self.query],
            "boosted search": ["search", self.query, "--boost-relevance"],
        }
        sides = {"now": (LOOM, self.notebook(size)), "before": (self.options.against, copy)}
        for name, words in commands.items():
            for side, (program, root) in sides.items():
                cases[f"{name} {side}"] = Case([program, "--root", root, "--author", AUTHOR, *words])
        self.measure(cases, self.options.rounds)
        cold = {
            f"first index {side}": Case(
                cases[f"search {side}"].command, prepare=partial((root / ".loom/local/index.db").unlink, True)
            )
            for side, (_, root) in sides.items()
        }
        self.measure(cold, 2, warm_up=False)

    def hooks(self) -> None:
        root = self.notebook(self.middle)

        def event(name: str, session: str = "going-on", **fields: object) -> Case:
            case = self.loom(self.middle, "hook", "--host", "claude")
            sent = {"hook_event_name": name, "session_id": session, "cwd": str(self.work), **fields}
            case.stdin = json.dumps(sent).encode()
            return case

        def first(case: Case, *before: Case) -> Case:
            """In a conversation that is new at each turn, since none is shown the same notes twice."""

            def prepare() -> None:
                for path in root.glob(".loom/local/*/fresh.*"):
                    path.unlink()
                for earlier in before:
                    earlier.run()

            case.prepare = prepare
            return case

        start, title = event("SessionStart", "fresh"), self.corpus[1].title or self.query
        log = "\n".join(document.text for document in self.corpus[:40])
        shell = {"tool_name": "Bash", "tool_input": {"command": "git status | head"}, "tool_response": {}}
        read = {"tool_name": "Read", "tool_input": {"file_path": "src/app.py"}}
        passed = {"stdout": "tests/test_errors.py ....\n4 passed in 0.12s"}
        piped = {**shell, "tool_input": {"command": "pytest | tail"}, "tool_response": passed}
        failed = {**shell, "tool_input": {"command": "make test"}}
        error = f"Exit code 2\n{log[:3000]}\nValueError: {title}\nerror: no {self.query}"
        cases = {
            "floor, beside hooks": Case(FLOOR),
            "search, beside hooks": self.loom(self.middle, "search", self.query),
            "search for a title": self.loom(self.middle, "search", title),
            "start hook": first(event("SessionStart", "fresh")),
            "prompt hook": first(event("UserPromptSubmit", "fresh", prompt=self.query), start),
            "prompt hook, a title": first(event("UserPromptSubmit", "fresh", prompt=title), start),
            "prompt hook, a long paste": first(event("UserPromptSubmit", "fresh", prompt=log), start),
            "failed command": first(event("PostToolUseFailure", "fresh", **failed, error=error), start),
            "idle hook: piped test": event("PostToolUse", "going-on", **piped),
            "idle hook: yes": event("UserPromptSubmit", prompt="yes"),
            "idle hook: command": event("PostToolUse", "going-on", **shell),
            "idle hook: file": event("PostToolUse", "going-on", **read),
            "idle hook: reply": event("Stop", last_assistant_message="It is well-tested, in `src/app.py`."),
        }
        shutil.rmtree(root / ".loom/local/hooks", ignore_errors=True)
        loom_cli.Notebook.open(root).search(self.query, boost_relevance=True)
        self.measure(cases, self.options.rounds)
        if (trouble := root / ".loom/local/hooks/log").exists():  # A hook that fails is quick, and exits 0.
            print(f"some hooks did not finish:\n{trouble.read_text()}")

    def hybrid(self) -> None:
        if importlib.util.find_spec("onnxruntime") is None:
            print("hybrid search is left out: install the `semantic` extra")
            return
        loom_cli.Notebook.open(self.notebook(self.middle), embedder="local").embed()
        search = self.loom(self.middle, "search", self.query, "--mode", "hybrid")
        search.environment = {"LOOM_EMBEDDER": "local"}
        cases = {
            "model and query only": Case([sys.executable, "-c", MODEL_ONLY, self.query]),
            "hybrid search": search,
        }
        self.measure(cases, self.options.rounds)

    def scaling(self) -> None:
        commands = {
            "list": ["list"],
            "list --json": ["list", "--json"],
            "prune": ["prune", "--older-than", "300d", "--keep-last-versions", "1", "--dry-run"],
            "doctor": ["doctor"],
            "attribute": ["attribute", "--success", "--note", TARGET],
        }
        sizes = self.middle, self.large
        self.measure(
            {f"{name} {size}": self.loom(size, *words) for name, words in commands.items() for size in sizes},
            3,
        )

    def targets(self) -> list[tuple[str, str, float]]:
        """Each case, what it is held against, and the most that their ratio should be."""
        small, middle, large = self.sizes
        edits = ("write", "read", "read --json", "update")
        extras = ("search after an edit", "search with the boost")
        return [
            (f"search {middle}", "qmd search", 0.5),
            (f"search {middle}", "loomflow search", 0.1),
            (f"search {middle}", "floor, beside search", 1.8),
            ("search for common words", "floor, beside search", 1.8),
            (f"first index {middle}", f"search {middle}", 20),
            *((name, f"search {middle}", 6) for name in self.cases if name.endswith("large scope")),
            *((f"{name} {large}", "floor", 1.5) for name in edits),
            *((f"{name} {large}", f"{name} {small}", 1.1) for name in edits),
            (f"first index {middle}", "qmd collection add", 0.4),
            (f"search {large}", "rg -l", 1.5),
            *((f"{name} {size}", f"search {size}", 1.25) for name in extras for size in (middle, large)),
            ("boosted, much used", "search, much used", 1.15),
            *((name, name.replace(" now", " before"), 1.05) for name in self.cases if name.endswith(" now")),
            *(
                (name, name.replace("status", "search"), 3)
                for name in self.cases
                if name.startswith("status")
            ),
            ("grep", "floor, beside search", 3),
            ("prompt hook", "search, beside hooks", 1),
            ("prompt hook, a title", "search for a title", 1),
            ("prompt hook, a long paste", "search, beside hooks", 1.5),
            ("failed command", "prompt hook", 1),
            *((name, "floor, beside hooks", 0.4) for name in self.cases if name.startswith("idle hook")),
            ("hybrid search", "model and query only", 1.5),
            *(
                (f"{name}, 5 sources", f"{name}, {count} sources", 1.2)
                for name in ("search", "strict brief")
                for count in (0, 1)
            ),
            *(
                (f"{name} {large}", f"{name} {middle}", 1.2 * large / middle)
                for name in ("list", "prune", "doctor", "attribute", "first index")
            ),
        ]


def main() -> None:
    groups = [
        "quick",
        "index",
        "search",
        "records",
        "sources",
        "status",
        "release",
        "hooks",
        "hybrid",
        "scaling",
    ]
    parser = argparse.ArgumentParser(description="Median times and peak memory of whole loom processes.")
    parser.add_argument("folder", type=Path, help="a collection in BEIR form, for its text")
    parser.add_argument("--keep", type=Path, help="keep the generated notebooks here, for the next run")
    parser.add_argument(
        "--sizes", default="100,10000,100000", type=lambda text: [int(n) for n in text.split(",")]
    )
    parser.add_argument("--only", default=",".join(groups), help=f"some of {', '.join(groups)}")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--common", default="protein expression tumor", help="a query of common words")
    parser.add_argument("--loomflow-python", default=sys.executable, help="a Python that has loomflow")
    parser.add_argument("--against", type=Path, help="the loom command of another release")
    options = parser.parse_args()
    if len(options.sizes) != 3 or not set(options.only.split(",")) <= set(groups):
        parser.error(f"give three sizes, and groups from {', '.join(groups)}")
    # Without bytecode every figure doubles.
    compileall.compile_dir(Path(loom_cli.__file__).parent, quiet=1)
    compileall.compile_dir(Path(typer.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        (work := (options.keep or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        benchmark = Benchmark(work, read_corpus(options.folder), options)
        for group in options.only.split(","):
            getattr(benchmark, group)()
    print()
    for name, other, most in benchmark.targets():
        if name in benchmark.cases and other in benchmark.cases:
            ratio = benchmark.cases[name].median / benchmark.cases[other].median
            print(f"{f'{name} / {other}':60}{ratio:6.2f}  (target {most:g}){'  MISSED' * (ratio > most)}")


if __name__ == "__main__":
    main()
