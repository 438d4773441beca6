"""What the prompt hook puts before an agent: how often the right note, how often nothing, and at what cost.

python benchmarks/delivery.py FOLDER [--unrelated PROMPTS] [--embedder local] [--sensitivity low] [--timed 40]

FOLDER holds a notebook in `notes/`, and prompts for it: in `casual.jsonl` as {"text", "note"}, or as
`queries.jsonl` and `qrels.tsv` in BEIR form. PROMPTS has a conversation from another project on each
line, as a JSON list of prompts. Whatever is shown for those is noise.
"""

from __future__ import annotations

import argparse
import compileall
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from beir import Query, read_queries
from timing import FLOOR, LOOM, Case

import loom_cli
from loom_cli import Notebook


class Told(NamedTuple):
    prompt: str
    slugs: list[str]
    chars: int


class Project:
    """A copy of the notebook. Its conversations never end, so that none learns from another."""

    def __init__(
        self, scratch: Path, notes: Path, embedder: str, sensitivity: str, places: Sequence[str]
    ) -> None:
        self._root, self._embedder = scratch / "notebook", embedder
        shutil.copytree(notes, self._root, copy_function=shutil.copyfile)
        for folder in (self._root, *filter(Path.is_dir, self._root.rglob("*"))):
            folder.chmod(0o755)
        self._spread(scratch, places)
        self._notebook = Notebook.open(self._root, create=True, embedder=embedder, on_warning=lambda _: None)
        self._notebook.connect("claude", check="make test")
        settings = self._root / ".loom/config.toml"
        settings.write_text(f'sensitivity = "{sensitivity}"\n' + settings.read_text())
        names = [self._notebook.sources.add(scratch / one)[0].name for one in places if one != "notebook"]
        if embedder != "none":
            self._notebook.embed()
        listed = self._notebook.list(source=["notebook", *names])
        self._slugs = {note.slug: note.slug.partition(":")[2] or note.slug for note in listed}

    def _spread(self, project: Path, places: Sequence[str]) -> None:
        """Deal the notes out to these folders of a repository."""
        if list(places) == ["notebook"]:
            return
        for note, place in zip(sorted(self._root.rglob("*.md")), cycle(places), strict=False):
            target = project / place / note.relative_to(self._root)
            target.parent.mkdir(parents=True, exist_ok=True)
            note.rename(target)
        for command in ("init --quiet", "add ."):
            subprocess.run(["git", *command.split()], cwd=project, check=True)

    def _event(self, name: str, **fields: str) -> dict[str, str]:
        return {"hook_event_name": name, "session_id": "benchmark", "cwd": str(self._root.parent), **fields}

    def _start_anew(self) -> None:
        for folder in ("hooks", "runs"):
            shutil.rmtree(self._root / ".loom/local" / folder, ignore_errors=True)
        self._notebook.hook(self._event("SessionStart", source="startup"))

    def converse(self, prompts: Sequence[str]) -> list[Told]:
        self._start_anew()
        told = []
        for prompt in prompts:
            answer = self._notebook.hook(self._event("UserPromptSubmit", prompt=prompt))
            text = answer["hookSpecificOutput"]["additionalContext"] if answer else ""
            named = re.findall(r"(?m)^(?:###|-) .*?(?<!\\)\[(.+?)\]", text)
            told.append(Told(prompt, [self._slugs[slug] for slug in named if slug in self._slugs], len(text)))
        return told

    def time(self, label: str, told: Sequence[Told], most: int) -> None:
        """As whole processes, taking turns with the floor."""
        floor, seconds = Case(FLOOR), []
        for one in random.Random(0).sample(told, min(most, len(told))):
            event = json.dumps(self._event("UserPromptSubmit", prompt=one.prompt)).encode()
            variables = {"LOOM_EMBEDDER": self._embedder} if self._embedder != "none" else {}
            hook = Case(
                [LOOM, "hook", "--host", "claude", "--root", self._root], variables, self._start_anew, event
            )
            floor.run()
            hook.run()
            seconds.append(hook.median)
        if seconds:
            usual, average = median(seconds), mean(seconds)
            print(
                f"{label}: median {usual * 1000:.0f} ms, {usual / floor.median:.2f} of the floor; "
                f"mean {average / floor.median:.2f}"
            )


def casual_prompts(folder: Path) -> list[Query]:
    path = folder / "casual.jsonl"
    lines = path.read_text("utf-8-sig").splitlines() if path.is_file() else []
    return [Query(row["text"], {row["note"]: 1}) for row in map(json.loads, filter(str.strip, lines))]


def measure_related(project: Project, label: str, queries: Sequence[Query]) -> list[Told]:
    told = [project.converse([query.text])[0] for query in queries]
    rights = [
        [slug in query.relevant for slug in one.slugs] for query, one in zip(queries, told, strict=True)
    ]
    shown = [right for some in rights for right in some]
    chars = [one.chars for one in told if one.slugs]
    if queries:
        print(
            f"{label}: found {mean(map(any, rights)):.3f}, right of those shown {mean(shown or [0]):.3f}, "
            f"{mean(chars or [0]):.0f} characters when any is shown"
        )
    return told


def measure_unrelated(project: Project, path: Path) -> list[Told]:
    lines = filter(str.strip, path.read_text("utf-8-sig").splitlines())
    conversations = [project.converse(json.loads(line)) for line in lines]
    told = [one for conversation in conversations for one in conversation]
    clean = mean(not any(one.slugs for one in conversation) for conversation in conversations)
    print(
        f"unrelated: silent {mean(not one.slugs for one in told):.3f}, clean conversations {clean:.3f}, "
        f"{sum(one.chars for one in told) / len(conversations):.0f} characters a conversation"
    )
    return told


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--unrelated", type=Path, metavar="PROMPTS")
    parser.add_argument("--embedder", default="none", help="as LOOM_EMBEDDER")
    parser.add_argument("--sensitivity", default="normal", choices=["low", "normal", "high"])
    parser.add_argument(
        "--places", nargs="+", default=["notebook"], help="deal the notes out to these folders"
    )
    parser.add_argument("--timed", type=int, default=40, help="how many prompts of each sort are timed")
    options = parser.parse_args()
    if not (options.folder / "notes").is_dir():
        parser.error(f"there is no {options.folder / 'notes'}")
    compileall.compile_dir(Path(loom_cli.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(
            Path(scratch), options.folder / "notes", options.embedder, options.sensitivity, options.places
        )
        told = measure_related(project, "casual prompts", casual_prompts(options.folder))
        told += measure_related(project, "tasks", read_queries(options.folder, "test"))
        told += measure_unrelated(project, options.unrelated) if options.unrelated else []
        project.time("a prompt that brings up notes", [one for one in told if one.slugs], options.timed)
        project.time("a prompt that brings up none", [one for one in told if not one.slugs], options.timed)


if __name__ == "__main__":
    main()
