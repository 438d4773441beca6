"""The diffs that a reviewer sees: of a correction, of an agent's change, and of a stale note's code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from loom_cli.code.checking import Checker
from loom_cli.code.past import committed_code, is_ignored
from loom_cli.code.ties import CodeFile, Tie
from loom_cli.errors import LoomError
from loom_cli.learning.staleness import Staleness
from loom_cli.notes.counts import note_keys
from loom_cli.notes.diff import Diff, diff_note, diff_of_lines
from loom_cli.notes.model import NoteFile
from loom_cli.partition import Partition
from loom_cli.review.corrections import still_to_correct
from loom_cli.workspace.gitcmd import for_looking_back

_COMMITS_SEARCHED = 50


def diffs_for_review(partition: Partition, name: str) -> list[Diff]:
    note, store = partition.load(name), partition.store
    diffs = []
    old = still_to_correct(store, note.header.text("corrects"), note.slug)
    if old:
        diffs.append(diff_of_lines(note.slug, old.slug, _lines(old), note.slug, _lines(note)))
    if note.review_key not in (None, "new") and not note.source:
        diffs += _since_accepted(partition, note)
    return [one for one in diffs + _code_diffs(partition, note) if one.diff or one.warnings]


def diff_of_code(partition: Partition, name: str) -> Diff:
    """What has changed in all the code that a note is about, since the note last held for it."""
    note = partition.load(name)
    diffs = _code_diffs(partition, note)
    warnings = [warning for one in diffs for warning in one.warnings]
    warnings += [] if diffs else [f"No code that '{note.slug}' is about has changed."]
    return Diff(note.slug, "tied", "current", "".join(one.diff for one in diffs), warnings)


def _code_diffs(partition: Partition, note: NoteFile) -> list[Diff]:
    staleness = Staleness(partition.tally.view(), partition.store)
    checker = staleness.about.checker
    return [_code_diff(checker, note, *ties) for ties in staleness.changed_ties(note)] if checker else []


def _lines(note: NoteFile) -> list[str]:
    return [f"title: {note.title}", "", *note.body.splitlines()]


def _since_accepted(partition: Partition, note: NoteFile) -> list[Diff]:
    """All that changed since a person last accepted or wrote it. If none ever did, the whole note is new."""
    accepted = partition.tally.view().reviews_of(note_keys(note.id, note.slug))
    if note.review_key in accepted:
        return []
    if (note.review_key or "").split(" ")[0] in accepted:  # Since then it was only edited by hand.
        return [diff_note(partition.store, note, None, None)]
    for revision, old in partition.store.history.prior(note):
        if old.review_key is None or old.review_key in accepted:
            return [diff_note(partition.store, note, revision.name, None)]
    return []


def _code_diff(checker: Checker, note: NoteFile, now: Tie, before: Sequence[Tie]) -> Diff:
    """A tie keeps only a fingerprint, so its text is looked for in the file's last commits."""
    # A stranger's note could be tied to the user's `.env`.
    present = None if is_ignored(checker.tree, now.path) else checker.tree.source(now.path)
    with suppress(LoomError):
        for tie in before:
            for commit, past in _committed(checker, tie.path):
                if found := past.find(tie, tie.path):
                    after = present.successor(found, now.path) if present else now
                    old, new = f"{found.name}@{commit[:10]}", after.name if present else "deleted"
                    return diff_of_lines(note.slug, old, _text(past, found), new, _text(present, after))
    unknown = f"No recent commit has {now.name} as the note knew it. `git log -p` shows that file's changes."
    return Diff(note.slug, now.name, now.name, "", [unknown])


def _committed(checker: Checker, path: str) -> Iterator[tuple[str, CodeFile]]:
    git = for_looking_back(checker.tree.top)
    options = f"-{_COMMITS_SEARCHED}", "--no-show-signature", "--format=%H"
    for commit in git.text("log", *options, "--", path).split():
        if code := committed_code(git, commit, path):
            yield commit, code


def _text(file: CodeFile | None, tie: Tie) -> list[str]:
    lines = file.lines if file else []
    return [
        one.decode(errors="replace")
        for one in (lines[tie.lines[0] - 1 : tie.lines[1]] if tie.lines else lines)
    ]
