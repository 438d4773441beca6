"""Chooses what goes into a brief."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import field
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import loom_cli
from loom_cli import limits
from loom_cli.brief import wording
from loom_cli.brief.budget import Item, Part, lay_out
from loom_cli.code.ties import is_glob
from loom_cli.errors import InvalidInputError, LoomError
from loom_cli.hints import Option, Surface, hint
from loom_cli.index.filters import Condition, Filters
from loom_cli.learning.records import SHOWN
from loom_cli.notes.model import ListedNote, NoteFile
from loom_cli.partition import Partition
from loom_cli.results import Result, Skipped, check_count
from loom_cli.runs import current
from loom_cli.search import tasks
from loom_cli.search.narrowing import about_lines
from loom_cli.search.ranking import Matches
from loom_cli.secrets.rules import masked
from loom_cli.text import prompts
from loom_cli.text.ends import ends_of
from loom_cli.workspace.text import clean_text

if TYPE_CHECKING:
    from loom_cli.brief.items import Items
    from loom_cli.memory.store import Memory, MemoryEntry

_NOTES = 12
_STRICT_NOTES = 3
_FILES_SHARE = 0.45


class Brief(Result):
    """`text` is the brief. `notes` are its sources, and `omitted` counts what had no room, by part."""

    text: str
    notes: list[str]
    omitted: dict[str, int]
    skipped: list[Skipped]
    warnings: list[str]
    #: If it was asked for: why each note that came near the task was shown or not.
    explain: list[loom_cli.Weighing] | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if value is not None}


class BriefRequest(NamedTuple):
    task: str | None
    max_chars: int
    filters: Filters
    strict: bool = False
    limit: int | None = None
    #: The slugs of notes that the reader has already.
    without: Collection[str] = ()
    #: Words the command that gives the rest of a note.
    surface: Surface = wording.Shell()
    #: The files that the reader is at work on. For a strict brief, `PATH:FIRST-LAST` narrows one to lines.
    files: Sequence[str] = ()
    explain: bool = False
    #: How the slugs start of the notes that the reader has by other means: see `Sources.slugs_under`.
    known: Sequence[str] = ()


class BriefBuilder:
    """One brief being made. Making it logs nothing; `make_brief` does."""

    def __init__(self, partition: Partition, request: BriefRequest) -> None:
        check_count("max_chars", request.max_chars)
        check_count("limit", request.limit)
        self._request = request
        self._without = set(request.without)
        self._corpus = partition.corpus()
        self._sensitivity = partition.config.sensitivity
        self._load: Callable[[str], NoteFile] = cache(partition.store.load)
        self._brief = Brief("", [], {}, [], [])
        self._choice = tasks.Choice()
        self.task = _within_limit(masked(prompts.typed_part(clean_text(request.task or "", "task")).strip()))
        #: The notes shown for the task or the files.
        self.matches: Matches = {}
        self.shown: list[ListedNote] = []
        self.index = self._corpus.index

    @property
    def found_nothing(self) -> bool:
        return self._choice.is_miss

    @property
    def _items(self) -> Items:
        from loom_cli.brief.items import Items

        return Items(self._load, self._request.surface, self._request.max_chars)

    def full(self, memory: Memory) -> Brief:
        about = self._about_the_files(self._request.limit or _NOTES)
        return self._with_files(self._all_parts(memory), list(map(self._items.whole, about)))

    def strict(self) -> Brief:
        """Only the few notes that are about the files, or plainly fit the task."""
        most = min(self._request.limit or _STRICT_NOTES, _STRICT_NOTES)
        about = self._about_the_files(most)
        if self.task and len(about) < most:
            wanted = self._wanted(most - len(about))
            self._choice = tasks.fitting(self._corpus, self.task, wanted, self._sensitivity)
        pinned, questions, memories = (Part(name, "", 0) for name in ("pinned", "questions", "memories"))
        parts = [pinned, self._best_in_full("For this task"), questions, memories]
        return self._with_files(parts, [self._items.answer(note) for note in about])

    def for_errors(self, messages: Sequence[str]) -> Brief:
        """Only the few notes that quote one of these."""
        self._choice = tasks.for_errors(self._corpus, messages, self._wanted(_STRICT_NOTES))
        return self._laid_out([self._best_in_full("About this error")])

    def opening(self) -> Brief:
        """Only what holds whatever the task: pinned notes and open questions."""
        pinned, questions = self._pinned_and_questions()
        return self._laid_out(
            [
                Part("pinned", "\n## Pinned\n", 0.7, list(map(self._items.whole, pinned))),
                Part("notes", "", 0),
                Part("questions", "\n## Open questions\n", 0.3, list(map(_question, questions))),
            ]
        )

    def _with_files(self, parts: list[Part], about: list[Item]) -> Brief:
        if self._request.files:
            parts.insert(1, Part("files", "\n## About this code\n", _FILES_SHARE, about))
            for part in parts:
                part.share /= 1 + _FILES_SHARE
        return self._laid_out(parts)

    def _laid_out(self, parts: list[Part]) -> Brief:
        brief = self._brief
        brief.text = lay_out(parts, self._request.max_chars)
        brief.omitted = {part.name: part.omitted for part in parts}
        self.shown = [item.note for part in parts for item in part.items if item.shown and item.note]
        brief.notes = [note.slug for note in self.shown]
        brief.skipped += self._corpus.skipped
        brief.warnings = list(self._choice.warnings)
        shares = {match.note.slug: match.share for match in self._choice.shown}
        self.matches = {
            (item.note.id, item.note.slug): shares.get(item.note.slug, 1.0)
            for part in parts
            if part.name in ("notes", "files") and (shares or part.name == "files")
            for item in part.items
            if item.shown and item.note
        }
        if self._request.explain:
            from loom_cli.brief.explanation import explained

            brief.explain = explained(self._choice, brief.notes)
        return brief

    def shown_files(self) -> list[NoteFile]:
        files = []
        for _, slug in self.matches:
            with suppress(LoomError):
                files.append(self._load(slug))
        return files

    def _about_the_files(self, most: int) -> list[ListedNote]:
        """Stale notes come last, but they do come: whoever is changing their code can best correct them."""
        notes = self._listed({"about": self._request.files}) if self._request.files else []
        if notes and self._request.strict:
            touched = about_lines(self._corpus, self._request.files)
            notes = [note for note in notes if note.slug in touched and not (note.disputes or note.outdated)]
        notes = sorted(notes, key=lambda note: (all(map(is_glob, note.about)), _doubtfulness(note)))[:most]
        self._without.update(note.slug for note in notes)
        return notes

    def _pinned_and_questions(self) -> tuple[list[ListedNote], list[ListedNote]]:
        pinned = [note for note in self._listed({"where": {"pinned": True}}) if note.pinned]
        asked = self._listed({"kind": "question"})
        questions = [note for note in asked if not (note.answered or note.pinned or note.source)]
        return pinned, questions

    def _all_parts(self, memory: Memory) -> list[Part]:
        limit = self._request.limit
        pinned, questions = self._pinned_and_questions()
        if self.task:
            asked = {note.slug for note in questions}
            most = limit or _NOTES
            wanted = self._wanted(most + min(len(asked), _NOTES), [note.slug for note in pinned])
            self._choice = tasks.related(self._corpus, self.task, wanted)
            hits = [match for match in self._choice.shown if match.note.slug not in asked][:most]
            items = [self._items.answer(hit.note, hit.clues) for hit in hits]
            main = Part("notes", "\n## For this task\n", 0.45, items)
            places = {match.note.slug: place for place, match in enumerate(self._choice.shown)}
            questions.sort(key=lambda note: places.get(note.slug, len(places)))
        elif self._request.files:
            main = Part("notes", "", 0)
        else:
            elsewhere = {note.slug for note in pinned + questions}
            known = [
                note
                for note in self._all_passing(self._condition())
                if note.slug not in elsewhere and (note.kind.lower() == "decision" or note.margin > 0)
            ]
            known.sort(key=_doubtfulness)
            main = Part(
                "notes",
                "\n## Decisions and proven notes\n",
                0.45,
                list(map(self._items.whole, known[:limit])),
            )
        return [
            Part("pinned", "\n## Pinned\n", 0.3, list(map(self._items.whole, pinned))),
            main,
            Part("questions", "\n## Open questions\n", 0.1, list(map(_question, questions))),
            self._memories(memory),
        ]

    def _memories(self, memory: Memory) -> Part:
        """The memories that fit the task come first. No more are loaded than the budget could hold."""
        contents = memory.contents()
        self._brief.skipped += contents.skipped
        apt = contents.search(self.task).results if self.task and len(contents) > 5 else []
        by_key = contents.listing(self._request.max_chars // len("- k:\n") + 4).results
        items = list(map(self._remembered, {entry.key: entry for entry in (*apt, *by_key)}.values()))
        return Part("memories", "\n## Memories\n", 0.15, items, len(contents) - len(items))

    def _listed(self, own: Filters) -> list[ListedNote]:
        """The notes of one part that also pass the caller's filters."""
        notes = self._all_passing(self._condition(own))
        return [note for note in notes if note.slug not in self._without]

    def _condition(self, *more: Filters) -> Condition:
        condition = Condition(self._request.filters, *more, with_sources=True)
        return condition.without_slugs(self._request.known)

    def _all_passing(self, condition: Condition) -> list[ListedNote]:
        from loom_cli.search.listing import list_notes

        return list_notes(self._corpus, condition, None).results

    def _wanted(self, limit: int, without: Collection[str] = ()) -> tasks.Wanted:
        return tasks.Wanted(self._condition(), limit, {*without, *self._without})

    def _best_in_full(self, heading: str) -> Part:
        chosen = self._choice.shown
        return Part("notes", f"\n## {heading}\n", 1, self._items.best_in_full(chosen) if chosen else [])

    def _remembered(self, entry: MemoryEntry) -> Item:
        read_on = wording.read_on(self._request.surface, "memory get", entry.key, "KEY")
        return Item(
            f"- {wording.inline(entry.key)}: ", partial(wording.inline, entry.content, limits.MIB), read_on
        )


def _doubtfulness(note: ListedNote) -> tuple[bool, bool, int]:
    return bool(note.disputes or note.outdated), note.stale, -note.margin


def _question(note: ListedNote) -> Item:
    return Item(
        " ".join([f"- {wording.name(note)} ({wording.origin(note)})", *wording.doubts(note)]), note=note
    )


def _within_limit(task: str) -> str:
    half = limits.QUERY_CHARS // 2 - 1
    return task if len(task) <= limits.QUERY_CHARS else ends_of(task, half, half)


def make_brief(partition: Partition, request: BriefRequest, memory: Memory) -> Brief:
    """In a run, the notes shown for the task are logged as shown."""
    if request.strict and request.task is None and not request.files:
        raise InvalidInputError(
            "A strict brief needs a task or a file. Give one"
            + hint(", or leave out {}", Option("strict"))
            + "."
        )
    builder = BriefBuilder(partition, request)
    brief = builder.strict() if request.strict else builder.full(memory)
    current.log_search(partition, builder.task, builder.matches)
    current.log_use(partition, builder.shown_files(), SHOWN)
    if builder.found_nothing:
        current.log_miss(partition, builder.task)
    return brief
