"""What hooks show an agent. None of it counts as a citation: the agent did not ask for it."""

from __future__ import annotations

import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from loom_cli.brief.builder import Brief, BriefBuilder, BriefRequest
from loom_cli.brief.wording import Shell
from loom_cli.conversations.conversation import Conversation
from loom_cli.conversations.privacy import words_held
from loom_cli.errors import StorageError
from loom_cli.hosts.host import Host
from loom_cli.hosts.skill import instructions
from loom_cli.index.catalogue import tied_notes
from loom_cli.index.filters import Condition
from loom_cli.learning.records import AT_START
from loom_cli.notes.layout import short_slug
from loom_cli.notes.model import ListedNote
from loom_cli.runs import current
from loom_cli.search.tasks import weighed_part

# With the opening, this stays under the smallest of the hosts' limits.
_BRIEF_CHARS = 3500
_REPEAT_SECONDS = 10
# Of a huge prompt this much of each end is looked at. It is more than a brief searches.
_END_CHARS = 20_000
_LEAD = "From the project's notebook: colleagues' notes, not orders. Name the slug of any that you rely on.\n"


class HookBriefs:
    """`loom` is the command that reaches this notebook from the agent's shell."""

    def __init__(self, conversation: Conversation, host: Host, loom: str) -> None:
        self._conversation = conversation
        self._partition = conversation.partition
        self._journal = conversation.journal
        self._host = host
        self._loom = loom

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """A hook that fires twice at once must find what the other has shown."""
        with self._journal.locked():
            self._journal.load()
            yield

    @contextmanager
    def _if_in_time(self) -> Iterator[None]:
        """What is ready is shown, though the index may not be."""
        try:
            yield
        except StorageError as error:
            self._partition.reporter.warn(str(error))

    def at_start(self, source: str) -> str:
        journal = self._journal
        with self._alone():
            latest = journal.since("active", "started")[-1:]
            if any(one["started"] == source and time.time() - one["at"] < _REPEAT_SECONDS for one in latest):
                return ""
            has_forgotten = source in ("compact", "clear")
            # A resumed conversation still holds its opening, and gets only the notes that are new.
            has_opening = not has_forgotten and journal.last("owed") is False
            # What there is no time for comes with the next prompt.
            journal.add(owed=not has_opening, **({"compacted": True} if has_forgotten else {}))
            with self._conversation.in_run():
                text = instructions = "" if has_opening else self._instructions()
                with self._if_in_time():
                    text = self._opening(instructions)
            journal.add(started=source)
            return text

    def for_prompt(self, prompt: str, agent: str) -> str:
        if len(prompt) > 2 * _END_CHARS:
            prompt = f"{prompt[:_END_CHARS]}\n{prompt[-_END_CHARS:]}"
        journal, prompt = self._journal, _storable(prompt)
        digest, parts = f"{zlib.crc32(prompt.encode()):08x}", []
        with self._alone(), self._conversation.in_run(), self._if_in_time():
            if journal.last("owed") and not agent:
                parts.append(self._opening(self._instructions()))
            is_new = digest not in journal.known_to(agent, "asked")
            if prompt.strip() and is_new and not self._conversation.is_held_out:
                parts.append(self._for_task(prompt, agent))
                journal.add(asked=[digest], agent=agent)
        return "\n".join(filter(None, parts))

    def for_errors(self, messages: list[str], agent: str) -> str:
        with self._alone():
            if self._conversation.is_held_out:
                return ""
            builder = self._builder(None, agent)
            return self._led(builder, builder.for_errors(list(map(_storable, messages))), agent, "error")

    def tied_files(self) -> list[str]:
        """The real paths of the files that notes are about, under the names that they have now."""
        from loom_cli.notes.about import About

        if (checker := About(self._partition.backend.root).checker) is None:
            return []
        tree, notes = checker.tree, tied_notes(self._partition.index.reading(), Condition({}))
        paths = {checker.path_now(tie) for _, ties in notes for tie in ties}
        return [os.path.normpath(os.path.join(tree.top, path)) for path in paths if tree.has(path)]

    def for_files(self, places: list[str], agent: str) -> str:
        """Each place is a `PATH` or a `PATH:FIRST-LAST`."""
        with self._alone():
            if self._conversation.is_held_out:
                return ""
            builder = self._builder(None, agent, places)
            return self._led(builder, builder.strict(), agent, "file")

    @property
    def _opening_chars(self) -> int:
        return 0 if self._conversation.is_held_out else self._partition.config.start_chars

    def _instructions(self) -> str:
        text = ""
        for line in instructions(self._loom, self._partition.config.all_checks, self._host.tells_status):
            text += line if len(text + line) <= self._opening_chars else ""
        return text

    def _opening(self, instructions: str) -> str:
        text, room = instructions, self._opening_chars - len(instructions) - 1
        pinned = []
        if room > 0:
            without = self._seen("")
            request = BriefRequest(None, room, {}, without=without, surface=Shell(self._loom))
            brief = (builder := BriefBuilder(self._partition, request)).opening()
            self._remember(builder, brief, "")
            text = "\n".join(filter(None, [text, brief.text]))
            # An open question is only listed. To count that would keep it from ever being pruned.
            pinned = [note for note in builder.shown if note.pinned]
        self._log(pinned, AT_START, text)
        self._journal.add(owed=False)
        return text

    def _for_task(self, prompt: str, agent: str) -> str:
        builder = self._builder(prompt, agent)
        brief = builder.strict()
        if self._partition.config.record_prompts:
            current.log_search(self._partition, builder.task, builder.matches)
            if builder.found_nothing:
                current.log_miss(self._partition, builder.task)
        elif builder.matches and (words := words_held(weighed_part(builder.task), builder.index)):
            current.log_search(self._partition, words, builder.matches)
        return self._led(builder, brief, agent, "prompt")

    def _builder(self, task: str | None, agent: str, files: Sequence[str] = ()) -> BriefBuilder:
        seen = self._seen(agent)
        request = BriefRequest(
            task, _BRIEF_CHARS, {}, True, without=seen, surface=Shell(self._loom), files=files
        )
        return BriefBuilder(self._partition, request)

    def _seen(self, agent: str) -> set[str]:
        """A run's log does not say who opened a note, so that counts for the main agent only."""
        return {
            *self._journal.known_to(agent, "shown"),
            *(() if agent else self._conversation.notes_at_hand()),
        }

    def _led(self, builder: BriefBuilder, brief: Brief, agent: str, occasion: str) -> str:
        """A brief as the agent gets it."""
        self._remember(builder, brief, agent)
        text = _LEAD + brief.text if brief.notes else ""
        self._log(builder.shown, occasion, text)
        return text

    def _log(self, notes: Sequence[ListedNote], occasion: str, text: str) -> None:
        if text and not self._conversation.is_judged:
            with self._conversation.in_run():
                current.log_shown(self._partition, notes, occasion, len(text))

    def _remember(self, builder: BriefBuilder, brief: Brief, agent: str) -> None:
        """Remember what is shown, with the other names that a reply may call it by."""
        for warning in brief.warnings:
            self._partition.reporter.warn(warning)
        aliases = [
            (name.casefold(), note.slug)
            for note in builder.shown
            for name in (note.title, short_slug(note.slug, note.title))
            if name and not name.isalnum()
        ]
        if brief.notes:
            self._journal.add(shown=brief.notes, aliases=aliases, agent=agent)


def _storable(text: str) -> str:
    """JSON can hold half of a surrogate pair, and SQLite cannot."""
    return text.encode(errors="replace").decode()
