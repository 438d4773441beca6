"""Decides which commits are a conversation's, in a work tree shared with people and other conversations."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from loom_cli.conversations.conversation import Conversation
from loom_cli.conversations.journal import CLOSED, IDLE_SECONDS, OPEN, Journal
from loom_cli.conversations.project_folders import ProjectFolders
from loom_cli.errors import GitError
from loom_cli.learning.commits import Commits, made_since
from loom_cli.workspace.gitcmd import Git

# A conversation that never sent its end may have kept working for this long after its last event.
_GRACE_SECONDS = 600


class _Commit(NamedTuple):
    hash: str
    at: int
    files: set[str]
    tree: str


class _Span(NamedTuple):
    """One run of a conversation: when and where it was active, what it edited, and what it claimed."""

    first: float
    last: float
    edited: set[str]
    claimed: set[str]
    folders: set[str]


class Authorship:
    def __init__(self, conversation: Conversation, project: ProjectFolders) -> None:
        self._project = project
        self._conversation = conversation
        self._journal = conversation.journal
        self._own = _spans(self._journal)[-1]
        self._others = self._overlapping_spans()
        self._claimed_by_others = {commit for span in self._others for commit in span.claimed}

    def _overlapping_spans(self) -> list[_Span]:
        """The runs of other conversations that were still active when this run began, or later."""
        local, began = self._journal.local, self._own.first
        closed = [name for name in local.names(CLOSED) if (local.changed_at(name + CLOSED) or 0) > began]
        names = [name for name in local.names(OPEN) + closed if name != self._journal.name]
        spans = (span for name in names for span in _spans(Journal(local, name)))
        return [span for span in spans if span.last > began]

    def claim(self, output: str, since: float) -> None:
        """Claim the commits that a command's output names, or else those that were made while it ran."""
        printed = tuple(re.findall(r"(?m)^\[.* ([0-9a-f]{7,64})\] ", output))

        def choose(commits: list[_Commit]) -> list[_Commit]:
            named = [commit for commit in commits if commit.hash.startswith(printed)]
            recent = [commit for commit in commits if commit.at >= int(since)]
            return named or [commit for commit in recent if not self._is_anothers(commit)]

        made = self._made(choose)
        if made.hashes:
            self._journal.record_commits(made.hashes, made.patches)

    def commits(self) -> Commits:
        """The commits that the conversation claimed, and the unclaimed ones that can only be its work."""
        made = self._made(lambda commits: list(filter(self._is_own, commits)))
        run = self._journal.state.run
        hashes, patches = run.commits + made.hashes, run.patches + made.patches
        return Commits(list(dict.fromkeys(hashes)), list(dict.fromkeys(patches)))

    def _is_anothers(self, commit: _Commit) -> bool:
        has_their_files = any(commit.files & span.edited for span in self._others)
        return commit.hash in self._claimed_by_others or (
            has_their_files and not commit.files & self._own.edited
        )

    def _trees_of(self, span: _Span) -> set[str]:
        """The work trees of the project that a run worked in, and that still exist."""
        folders = {*span.folders, *map(os.path.dirname, span.edited)} if self._project.repository else ()
        trees = (self._project.tree_of(os.path.realpath(one)) for one in folders if os.path.isdir(one))
        return set(filter(None, trees))

    def _is_own(self, commit: _Commit) -> bool:
        if commit.hash in self._claimed_by_others:
            return False
        if commit.hash in self._own.claimed:
            return True
        if commit.files & self._own.edited:
            # People often commit an agent's work some time after its last event.
            return commit.at <= self._own.last + (0 if self._journal.state.has_ended else IDLE_SECONDS)
        concurrent = [
            span
            for span in self._others
            if span.first < self._journal.last_heard
            and commit.tree in (self._trees_of(span) or {commit.tree})
        ]
        may_be_anothers = any(
            commit.files & span.edited or int(span.first) <= commit.at <= span.last for span in concurrent
        )
        return commit.at <= self._own.last and not may_be_anothers

    def _made(self, choose: Callable[[list[_Commit]], list[_Commit]]) -> Commits:
        """The commits that `choose` picks from those made since the run began."""
        partition = self._conversation.partition
        began = self._conversation.logs.beginning(self._conversation.run_id)
        try:
            return made_since(
                partition.storage.backend.root,
                began,
                lambda git, hashes: [commit.hash for commit in choose(_look_up(git, hashes))],
                dict.fromkeys(sorted(self._trees_of(self._own)), self._own.first),
            )
        except GitError as error:
            partition.reporter.warn("Some commits were not recorded. " + str(error))
            return Commits([], [])


def _spans(journal: Journal) -> list[_Span]:
    state = journal.state
    spans = [
        _Span(run.first_at, run.last_at, run.edited, set(run.commits), run.folders)
        for run in state.closed_runs
    ]
    if state.run.first_at:
        grace = 0 if state.has_ended else _GRACE_SECONDS
        last = journal.last_heard + grace if journal.is_over else time.time()
        spans.append(
            _Span(state.run.first_at, last, state.run.edited, set(state.run.commits), state.run.folders)
        )
    return spans


def _look_up(git: Git, hashes: list[str]) -> list[_Commit]:
    if not hashes:
        return []
    options = "--stdin", "--always", "--root", "-r", "-z", "--name-only", "--no-renames", "--format=/%H %ct"
    commits: list[_Commit] = []
    stdin = "".join(f"{commit}\n" for commit in hashes).encode()
    for printed in git.names("diff-tree", *options, stdin=stdin):
        field = printed.lstrip("\n")
        if field.startswith("/"):  # The slash marks a commit's line, since no file's name starts with one.
            commit, at = field[1:].split()
            commits.append(_Commit(commit, int(at), set(), os.path.realpath(git.folder)))
        else:
            commits[-1].files.add(os.path.normpath(os.path.join(os.path.realpath(git.folder), field)))
    return commits
