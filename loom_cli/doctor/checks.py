"""Looks through a partition's files for problems, and says how each can be repaired."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from loom_cli import limits
from loom_cli.doctor import leaked_secrets
from loom_cli.errors import GitError, LoomError, NotFoundError
from loom_cli.hints import Command, hint
from loom_cli.index.links import LinkTable
from loom_cli.learning.record_files import read_records
from loom_cli.links import repair_journal
from loom_cli.links.graph import link_problems
from loom_cli.links.move import finish_mending
from loom_cli.links.targets import Targets
from loom_cli.memory.entry import parse_entry
from loom_cli.memory.store import entry_paths
from loom_cli.notes import git_state
from loom_cli.notes.changes import Author, Update
from loom_cli.notes.drafts import is_draft
from loom_cli.notes.earlier import is_altered
from loom_cli.notes.editors import Templates
from loom_cli.notes.history import belongs_to
from loom_cli.notes.layout import SUFFIX, SUFFIXES, slug_at, slug_of_history
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.notes.ownership import Actor
from loom_cli.notes.privacy import private_slugs
from loom_cli.partition import Partition
from loom_cli.results import Problem, Skipped
from loom_cli.sources.source import ON_PURPOSE
from loom_cli.workspace import config, dot_loom, paths
from loom_cli.workspace.cache import Database

_RUN_FIX = hint(" Run {}.", Command("doctor", "fix"))


class FoundProblem(NamedTuple):
    problem: Problem
    repair: Callable[[], object] | None = None
    #: A long repair takes the write lock itself, for a short time at once, so that other writers can go on.
    locks_itself: bool = False


class _NoteSummary(NamedTuple):
    """What later checks need from a note, so that its text need not stay in memory."""

    problems: list[Problem]
    id: str | None
    is_open_question: bool
    parent: str | None
    created_at: str


def _warning(
    path: str, message: str, repair: Callable[[], object] | None = None, line: int | None = None
) -> FoundProblem:
    return FoundProblem(Problem(path, line, "warning", message), repair)


def _error(path: str, message: str) -> FoundProblem:
    numbered = re.fullmatch(r"(?s)line (\d+): (.*)", message)
    line, message = (int(numbered[1]), numbered[2]) if numbered else (None, message)
    return FoundProblem(Problem(path, line, "error", message))


class Inspection:
    """One pass over a partition. It takes no lock, so a git hook can run it during a sync."""

    def __init__(self, partition: Partition, author: str) -> None:
        self._partition = partition
        self._backend = partition.backend
        self._store = partition.store
        self._author = Author(partition.store, Actor(author))
        self._unreadable: list[Skipped] = []
        self._folders = list(self._backend.walk("", self._store.layout.holds_notes, self._unreadable))
        self._templates = Templates(self._backend)
        self._summaries: dict[str, _NoteSummary] = {}
        self._slugs_by_id: dict[str, list[str]] = {}
        self._history_folders: list[str] = []
        self._has_taken_back = False

    def tie_states(self) -> Iterator[FoundProblem]:
        yield from self._notes()
        if mending := repair_journal.load(self._backend):
            message = f"not all links are mended since its move from '{mending.old}'." + _RUN_FIX
            problem = Problem(self._store.file_of(mending.new), None, "warning", message)
            yield FoundProblem(problem, partial(finish_mending, self._partition), locks_itself=True)
        yield from self._names()
        for folder in self._partition.reporter.track("Checking history", self._history_folders):
            yield from self._history(folder)
        for path, records in read_records(self._backend, self._unreadable, self._partition.reporter).items():
            yield from map(FoundProblem, leaked_secrets.in_records(self._store.guard, path, records))
        for path in entry_paths(self._backend, self._unreadable):
            try:
                data = self._backend.read(path, limits.MEMORY_BYTES)
                parse_entry(path, data)
                text = data.decode(errors="replace")
                yield from map(FoundProblem, self._secrets(path, text, leaked_secrets.IN_A_MEMORY))
            except LoomError as error:
                self._unreadable.append(Skipped(path, str(error)))
        for path, reason in dict.fromkeys((skipped.path, skipped.reason) for skipped in self._unreadable):
            yield _error(
                path, reason if reason.endswith(".") else reason + ". Mend it, or restore it from git."
            )
        with suppress(GitError):  # `_settings` reports that.
            for path in self._partition.gate().exposed_files():
                cause = "it tells of a note that git now ignores, and the next commit would take it."
                yield _warning(path, cause + _RUN_FIX, self._take_back)
        if not self._partition.folder:
            yield from self._settings()

    def _take_back(self) -> None:
        if not self._has_taken_back:
            self._partition.gate().take_back()
            self._has_taken_back = True

    def _notes(self) -> Iterator[FoundProblem]:
        moves = Moves(self._backend)
        # Check each note that the index reads while it refreshes, so that no note is read twice.
        index = self._partition.index.links.reading(self._check_note)

        def check_links(db: Database) -> list[Problem]:
            table = LinkTable(db)
            return list(link_problems(table, Targets(table, self._store, moves)))

        broken_links = index.read(check_links)
        self._unreadable += moves.skipped
        self._check_remaining_notes()
        for slug, note in sorted(self._summaries.items()):
            yield from map(FoundProblem, note.problems)
            if note.id:
                self._slugs_by_id.setdefault(note.id, []).append(slug)
        yield from self._unmarked_questions(moves)
        yield from self._shared_ids()
        yield from map(FoundProblem, broken_links)

    def _unmarked_questions(self, moves: Moves) -> Iterator[FoundProblem]:
        open_questions = {slug for slug, note in self._summaries.items() if note.is_open_question}
        answers = [
            (note.created_at, slug, note.parent) for slug, note in self._summaries.items() if note.parent
        ]
        for _, answer, parent in sorted(answers):
            question = parent if parent in self._summaries else moves.destination(parent)
            if question in open_questions and not is_draft(answer):
                open_questions.discard(question)
                message = f"'{answer}' answers this question, which is not marked so." + _RUN_FIX
                yield _warning(
                    self._store.file_of(question),
                    message,
                    partial(self._author.update, question, Update(), None, answer),
                )

    def _shared_ids(self) -> Iterator[FoundProblem]:
        for slugs in self._slugs_by_id.values():
            if len(slugs) < 2:
                continue
            for slug in slugs:
                twin = self._store.file_of(slugs[1] if slug == slugs[0] else slugs[0])
                yield _error(
                    self._store.file_of(slug),
                    f"it has the same `id` as {twin}. Give the copy an `id` of its own.",
                )

    def _check_note(self, note: NoteFile) -> None:
        is_open = note.is_question and not (note.flag("answered") and note.header.text("answered_by"))
        parent, created_at = note.header.text("parent_slug"), note.times["created_at"] or ""
        problems = [one for one in note.problems if not self._templates.excuses(one.path, one.message)]
        problems += self._secrets(note.path, note.file.text, leaked_secrets.IN_A_NOTE)
        self._summaries[note.slug] = _NoteSummary(problems, note.id, is_open, parent, created_at)

    def _secrets(self, path: str, text: str, advice: str) -> list[Problem]:
        return leaked_secrets.secrets_in(self._store.guard, path, text, advice)

    def _check_remaining_notes(self) -> None:
        found = [
            (folder, name, entries[name])
            for folder, entries in self._folders
            for name in self._store.note_names(folder, entries)
        ]
        for folder, name, kind in self._partition.reporter.track("Checking notes", found):
            path = paths.join(folder, name)
            try:
                if slug_at(self._backend, path) in self._summaries:
                    continue
                # For a regular file, the listing has already shown what `load` would check.
                if kind == "file" and name.endswith(SUFFIX):
                    with suppress(NotFoundError):
                        self._check_note(NoteFile(path, self._backend.read(path, limits.NOTE_BYTES)))
                elif note := self._store.load_listed(path):
                    self._check_note(note)
            except LoomError as error:
                self._unreadable.append(Skipped(path, str(error)))

    def _names(self) -> Iterator[FoundProblem]:
        for folder, entries in self._folders:
            if entries.get(paths.HISTORY) == "folder":
                history = paths.join(folder, paths.HISTORY)
                for _, inside in self._backend.walk(history, lambda _: False, self._unreadable):
                    self._history_folders += [
                        f"{history}/{name}" for name in inside if inside[name] != "file"
                    ]
            notes = set(self._store.note_names(folder, entries))
            others = [
                name for name, kind in entries.items() if kind == "file" and not name.endswith(SUFFIXES)
            ]
            yield from map(FoundProblem, leaked_secrets.in_other_files(self._store, folder, others))
            yield from map(FoundProblem, leaked_secrets.in_names(self._store.guard, folder, entries))
            seen: dict[str, str] = {}
            for name, kind in sorted(entries.items()):
                path = paths.join(folder, name)
                if kind == "link" and name not in notes:
                    yield from self._symbolic_link(path, name)
                if name in notes or (kind == "folder" and self._store.layout.holds_notes(path)):
                    twin = seen.setdefault(paths.fold(name), name)
                    reason = paths.unportable_reason(name)
                    if reason or twin != name:
                        reason = reason or f"it differs from '{twin}' only by case or Unicode form"
                        advice = hint(" Rename it with {}.", Command("mv"))
                        yield _warning(path, f"the name is not portable: {reason}." + advice)

    def _symbolic_link(self, path: str, name: str) -> Iterator[FoundProblem]:
        if name in (paths.HISTORY, paths.USERS, paths.MEMORIES):
            yield _error(path, "it is a symbolic link, which loom does not follow. Make it a real folder.")
            return
        try:
            self._backend.resolve(path)
        except LoomError as error:
            yield _warning(path, str(error))

    def _history(self, folder: str) -> Iterator[FoundProblem]:
        slug = slug_of_history(folder)
        strays: dict[str | None, list[str]] = {}
        seen = self._summaries.get(slug)
        note = cache(lambda: self._store.load_listed(self._store.file_of(slug)))
        try:
            if seen is None:
                note()  # Raises if the note is unreadable, so that its history is not called a stray.
            for revision in self._store.history.files(slug):
                old = self._store.history.load(slug, revision)
                yield from map(
                    FoundProblem, self._secrets(revision.path, old.file.text, leaked_secrets.IN_A_REVISION)
                )
                if is_altered(self._backend.root, revision, old):
                    yield _error(
                        revision.path, "this revision was altered after it was saved. Restore it from git."
                    )
                if seen and seen.id == old.id:
                    continue
                current = note()
                if not (current and belongs_to(old, current)):
                    strays.setdefault(old.id, []).append(revision.path)
        except LoomError as error:
            if seen or not self._store.exists(slug):
                self._unreadable.append(Skipped(folder, str(error)))
        for note_id, files in strays.items():
            owners = self._slugs_by_id.get(note_id or "", [])
            if len(owners) == 1:
                message = f"this history was left behind when '{owners[0]}' was moved." + _RUN_FIX
                yield _warning(folder, message, partial(self._move_revisions, files, owners[0]))
            else:
                yield _warning(folder, "this history belongs to no note. Move it to its note, or delete it.")

    def _move_revisions(self, files: list[str], slug: str) -> None:
        places = self._store.history.places_at(slug, files, bool(private_slugs(self._backend, [slug])))
        self._store.history.make_room_for(places)
        for target, path in places.items():
            data = self._backend.read(path)
            if self._backend.kind(target) is None:
                self._backend.write({target: data}, mode_of=path)
            if self._backend.read(target) == data:
                self._backend.remove([path])
        self._store.history.remove_empty({paths.split(path)[0] for path in files})

    def _settings(self) -> Iterator[FoundProblem]:
        for key in self._partition.config.unknown_keys:
            yield _warning(dot_loom.CONFIG, f"there is no setting `{key}`. Check its spelling.")
        if self._partition.sources:
            left_out = self._partition.sources.unusable
            for source in self._partition.sources.by_name.values():
                list(source.all_notes(left_out))
            yield from (_warning(one.path, one.reason) for one in left_out if one.reason not in ON_PURPOSE)
        try:
            yield from self._git()
        except GitError as error:
            yield _warning(".", "what git shares was not checked. " + str(error))

    def _git(self) -> Iterator[FoundProblem]:
        git = git_state.repository_of(self._backend)
        if git is None:
            return
        for folder in git_state.ignored_folders(git):
            message = f"git ignores {folder}/, so other clones will not get it." + _RUN_FIX
            yield _warning(folder, message, partial(git_state.stop_ignoring, self._backend, [folder]))
        left_out = [] if git_state.ignores(git, ".") else git_state.left_out(git, self._store.layout)
        for path in left_out:
            yield _warning(
                path, "git leaves this out, so other clones will not get it. See `git check-ignore -v`."
            )
        attributes = git.names(
            "check-attr", "-z", "text", "merge", "--", f"{paths.HISTORY}/note/0001-00000000.md"
        )
        if attributes[2::3] != ["unset", "unset"] and self._backend.kind(dot_loom.CONFIG):
            message = "git may convert or merge revisions." + _RUN_FIX
            repair = partial(
                config.append_lines, self._backend, config.ATTRIBUTES_PATH, [config.HISTORY_ATTRIBUTES]
            )
            yield _warning(config.ATTRIBUTES_PATH, message, repair)
