"""Words what hooks ask of the agent: to write down a lesson, repair a stale note, or give a verdict."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from loom_cli.brief import wording
from loom_cli.conversations.conversation import Conversation, locked
from loom_cli.conversations.project_folders import ProjectFolders
from loom_cli.conversations.state import Obstacle
from loom_cli.errors import GitError, LoomError
from loom_cli.hosts.skill import status_echo
from loom_cli.index.filters import Condition
from loom_cli.notes.model import ListedNote, shorten
from loom_cli.notes.ownership import Actor
from loom_cli.runs import current
from loom_cli.search import quotes, tasks
from loom_cli.workspace.gitcmd import Git, ignored_among
from loom_cli.workspace.user_folders import is_stand_in

_MOST_FILES = 3
_MOST_STALE = 3
_ERROR_CHARS, _TITLE_CHARS = 160, 60


class Asking:
    """`loom` is the command that reaches this notebook from the agent's shell."""

    def __init__(self, conversation: Conversation, project: ProjectFolders, loom: str) -> None:
        self._conversation = conversation
        self._partition = conversation.partition
        self._journal = conversation.journal
        self._project = project
        self._loom = loom

    def for_a_note(self, obstacle: Obstacle) -> str:
        """At most once in a conversation."""
        conversation, journal = self._conversation, self._journal
        if not self._partition.config.ask_to_write or is_stand_in(self._partition.storage.backend.root or ""):
            return ""
        with locked(journal):
            has_written = journal.state.has_written or conversation.logs.has_written(conversation.run_id)
            if journal.state.was_asked or has_written or conversation.is_held_out:
                return ""
            wanted = tasks.Wanted(Condition({}, with_sources=True), 1)
            known = tasks.for_errors(self._partition.corpus(), obstacle.messages, wanted).shown
            text = self._to_mark(obstacle, known[0].note) if known else self._to_write(obstacle)
            journal.record_request()
            return self._counted(text)

    def _to_write(self, obstacle: Obstacle) -> str:
        error = self._telling_line(obstacle)
        about = [word for path in self._files(obstacle) for word in ("--about", path)]
        body = f"Symptom: {error or '...'} | Cause: ... | Cure: ..."
        title = shorten(error or f"{obstacle.command} fails", _TITLE_CHARS).lstrip("- ")
        command = shlex.join(["write", _one_line(title), *about, "--body", _one_line(body)])
        return (
            f"{_news(obstacle)} If the next person could lose time on the same thing, save the symptom, "
            "cause and cure. Keep the error's words, so that the note comes up at that error. Writing "
            f"nothing is fine.\n{self._loom} {command}\n"
        )

    def _to_mark(self, obstacle: Obstacle, note: ListedNote) -> str:
        slug = _argument(note)
        extend = f'`{self._loom} update {slug} --append --body "..."`'
        more = f" If it lacks what you found: {extend}." if self._may_change(note) else ""
        return (
            f"{_news(obstacle)} A note has that error: {wording.name(note)}. Say how it served: "
            f'`{self._loom} mark {slug} helpful`, or `wrong --why "..."`.{more}\n'
        )

    def _telling_line(self, obstacle: Obstacle) -> str:
        """The message by which the next failure would best find the note, without this machine's folders."""
        line = quotes.most_telling(obstacle.messages)
        trees = {self._project.tree_of(os.path.realpath(one)) for one in self._journal.state.run.folders}
        for tree in sorted(filter(None, trees), key=len, reverse=True):
            line = line.replace(os.path.join(tree, ""), "")
        return shorten(line.replace(os.path.join(os.path.expanduser("~"), ""), "~/"), _ERROR_CHARS)

    def _files(self, obstacle: Obstacle) -> list[str]:
        """The files that the cure changed and that a note can be tied to. Tests are seldom its subject."""
        inside = []
        for path in reversed(obstacle.edited) if self._project.repository else ():
            tree = self._project.tree_of(os.path.dirname(path))
            if tree and os.path.isfile(path) and path.isprintable() and not path.endswith(".md"):
                name = os.path.relpath(path, tree).replace(os.sep, "/")
                with suppress(GitError):
                    inside += [] if ignored_among(Git(tree), [name], unless_tracked=True) else [name]
            if len(inside) == 2 * _MOST_FILES:
                break
        subjects = [name for name in inside if not re.search(r"(?<![a-z])(tests?|specs?)(?![a-z])", name)]
        return [f"./{name}" if name.startswith("-") else name for name in (subjects or inside)[:_MOST_FILES]]

    def for_repair(self, notes: Sequence[ListedNote]) -> str:
        """Once for each note that the agent's own change has made stale."""
        with locked(self._journal):
            new = [note for note in notes if note.slug not in self._journal.state.told_stale][:_MOST_STALE]
            if not new or self._conversation.is_held_out:
                return ""
            self._journal.record_told_stale([note.slug for note in new])
            return self._counted("".join(map(self._to_repair, new)))

    def _to_repair(self, note: ListedNote) -> str:
        slug, code = _argument(note), wording.inline(note.stale_because[0].about, 200)
        if self._may_change(note):
            repair = f'`{self._loom} update {slug} --body "..."`'
        else:
            repair = f'`{self._loom} write "Title" --corrects {slug} --body "..."`'
        return (
            f"Your change to {code} has made a note stale: {wording.name(note)}. When you are done with "
            f"that code, confirm the note with `{self._loom} mark {slug} current`, or put it right with "
            f"{repair}.\n"
        )

    def for_a_verdict(self, check: str, tells_status: bool, is_powershell: bool) -> str:
        """Once in a conversation, when a command has hidden the check's result."""
        with locked(self._journal):
            if self._journal.state.was_advised or self._conversation.is_held_out:
                return ""
            self._journal.record_advice()
            way = f"with `{status_echo(is_powershell)}` after it"
            if tells_status:
                way = "with no pipe after it" if is_powershell else "with `set -o pipefail;` before it"
            return self._counted(
                f"loom could not see whether `{check}` passed. If you run it again, run it alone, "
                f"{way}. Or when the work is done, say `{self._loom} attribute --success` or `--failure`.\n"
            )

    def _may_change(self, note: ListedNote) -> bool:
        with suppress(LoomError):
            return not note.source and Actor(self._conversation.author).may_change(
                self._partition.store.load(note.slug)
            )
        return False

    def _counted(self, text: str) -> str:
        if not self._conversation.is_judged:
            with self._conversation.in_run():
                current.log_shown(self._partition, [], "", len(text))
        return text


def _news(obstacle: Obstacle) -> str:
    return f"You got `{wording.inline(obstacle.command, 80)}` to pass."


def _argument(note: ListedNote) -> str:
    return shlex.quote(note.slug) if note.slug.isprintable() and "`" not in note.slug else "SLUG"


def _one_line(text: str) -> str:
    """Some hosts escape `<`, `>` and `&` in what a hook says. An error is matched by its words alone."""
    return " ".join(
        "".join(char if char.isprintable() and char not in "<>&" else " " for char in text).split()
    )
