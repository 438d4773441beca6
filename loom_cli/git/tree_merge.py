"""Merges loom's own files in two commits: notes, revisions, records and memories.

git's own merge does not suit them. It will not start while other work is staged, it mistakes a trimmed
revision and a new one for a rename, and it cannot know that a cited note should survive a prune.
This merge uses only the trees, not the work tree. It follows moves by `id`, and detects no renames.
"""

from __future__ import annotations

from loom_cli.errors import ConflictError
from loom_cli.git.masked_text import with_redactions
from loom_cli.git.note_merge import merge_memory, merge_note
from loom_cli.git.side import CitationKey, RepoPaths, Side
from loom_cli.git.text_merge import changed_differently, merge_text
from loom_cli.git.trees import Blob, Objects, Tree
from loom_cli.hints import Command, hint
from loom_cli.notes.git_state import GIT_SETTINGS
from loom_cli.notes.history import next_number, parse_revision, revision_for
from loom_cli.notes.layout import history_folder, path_of, random_name, slug_of
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Move
from loom_cli.notes.store import new_id, now
from loom_cli.workspace import dot_loom, paths


class LeftToGitError(Exception):
    """A conflict in a file that is not a note, which the user must settle with git. The message names it."""


def with_revived(
    objects: Objects, repo_paths: RepoPaths, commit: str, base: Tree, ours: Tree, theirs: Tree
) -> Tree:
    """The common ancestor's files, plus the last version of each pruned note that both sides restored.

    That version gives the two restored notes a base to be merged from.
    """
    mine, other = (Side(objects, repo_paths, base, tree, set()) for tree in (ours, theirs))
    revived: Tree = {}
    for key in mine.arrivals.keys() & other.arrivals.keys():
        here, there = mine.arrivals[key], other.arrivals[key]
        if (here, ours[here]) != (there, theirs[there]):
            candidates = mine.former_paths(here) + other.former_paths(there)
            for path, blob in objects.last_deleted(commit, candidates).items():
                if path not in base and NoteFile(path, objects.read(path, blob)).id == mine.note(here).id:
                    revived[path] = blob
    return base | revived


class TreeMerge:
    """One three-way merge of loom's files. `run` raises ConflictError if no merge can be made.

    Afterwards, `merged`, `restored` and `conflicts` list the slugs of the notes concerned.
    """

    def __init__(
        self,
        objects: Objects,
        repo_paths: RepoPaths,
        base: Tree,
        ours: Tree,
        theirs: Tree,
        in_use: set[CitationKey],
    ) -> None:
        self.objects = objects
        self.repo_paths = repo_paths
        self.base = base
        self._ours = Side(objects, repo_paths, base, ours, in_use)
        self._theirs = Side(objects, repo_paths, base, theirs, set())
        self._result: Tree = {}
        # These are applied last, so that a note which moves out of a path cannot erase one that moves in.
        self._placed: Tree = {}
        self.merged: list[str] = []
        self.restored: list[str] = []
        self.conflicts: list[str] = []
        #: The conflicted notes as the work tree gets them. The commit has their side, without markers.
        self.with_markers: Tree = {}
        self.warnings: list[str] = []

    def run(self) -> Tree:
        contested = []
        for path in self._ours.tree | self._theirs.tree:
            old, mine, other = self.base.get(path), self._ours.tree.get(path), self._theirs.tree.get(path)
            chosen = other if mine == old else mine
            if chosen:
                self._result[path] = chosen
            if changed_differently(old, mine, other):
                contested.append(path)
        settled: set[str] = set()
        for path in sorted(self._ours.departures | self._theirs.departures):
            settled.update(self._follow(path))
        for path in contested:
            if path not in settled:
                self._settle(path)
        self._result |= self._placed
        return self._result

    def _follow(self, path: str) -> list[str]:
        """Deal with a note that left its path on some side. Returns the paths that this settles."""
        sides = self._ours, self._theirs
        mine, other = (side.departures.get(path, path) for side in sides)
        # A note that moved into this path is dealt with when its own old path is followed.
        newcomers = {
            side.tree[path]
            for side in sides
            if path in side.departures and path in side.tree and path not in side.departures.values()
        }
        self._result.pop(path, None)
        for blob in newcomers:
            self._place(path, blob)
        if mine and other:
            target = mine if other == path else other
            for side, place in zip(sides, (mine, other), strict=True):
                if place != target:
                    self._relocate(side, place, target, always_record=place != path)
            self._merge_notes(path, mine, other, target)
            return [path, mine, other]
        if mine:
            self._restore_if_used(self._ours, path, mine)
        elif other:
            self._restore_if_used(self._theirs, path, other)
        return [path]

    def _restore_if_used(self, keeper: Side, path: str, place: str) -> None:
        """Keep a note that one side deleted, if the other side, `keeper`, changed, moved or used it."""
        keys = self.repo_paths.keys(path, keeper.base_note(path).id)
        if place == path and keeper.tree[path] == self.base[path] and keys.isdisjoint(keeper.used):
            return
        deleter = self._theirs if keeper is self._ours else self._ours
        is_taken = place == path and place in deleter.tree
        target = path_of(f"{slug_of(place)}-{random_name(6)}") if is_taken else place
        self._result |= {revision: keeper.tree[revision] for revision in keeper.revisions(place)}
        if is_taken:
            self._relocate(keeper, place, target, always_record=False)
        self._place(target, self.objects.copy(place, keeper.tree[place], target))
        self.restored.append(self.repo_paths.slug(target))

    def _place(self, path: str, blob: Blob) -> None:
        if self._placed.setdefault(path, blob) != blob:
            raise self._name_clash(path)

    def _relocate(self, side: Side, place: str, target: str, *, always_record: bool) -> None:
        """Move a side's note from `place`, which it cannot keep, to `target`, with history and citations."""
        if target in side.tree and target not in self.base:
            raise self._name_clash(target)
        self._result.pop(place, None)
        for revision in side.revisions(place):
            if blob := self._result.pop(revision, None):
                moved = f"{history_folder(slug_of(target))}/{paths.split(revision)[1]}"
                self._result[moved] = self.objects.copy(revision, blob, moved)
        # A citation by slug follows only moves that are recorded after it, so record this move now.
        if always_record or self.repo_paths.keys(place, None) & side.used:
            partition, old = self.repo_paths.split(place)
            _, new = self.repo_paths.split(target)
            move = Move(now(), slug_of(old), slug_of(new), side.note(place).id)
            record = f"{partition}{dot_loom.MOVES}/{new_id()}.json"
            self._result[record] = self.objects.store(record, move.to_json())

    def _merge_notes(self, old: str, mine: str, other: str, target: str) -> None:
        before, our_blob, their_blob = self.base.get(old), self._ours.tree[mine], self._theirs.tree[other]
        if before in (our_blob, their_blob) or our_blob == their_blob:
            source = (other, their_blob) if our_blob == before else (mine, our_blob)
            self._place(target, self.objects.copy(*source, target))
            return
        ours, theirs = self._ours.note(mine), self._theirs.note(other)
        if not (our_blob.is_file and their_blob.is_file) or (ours.id and theirs.id and ours.id != theirs.id):
            raise self._name_clash(target)
        base, clean_ours, clean_theirs = with_redactions(self._ours.base_note(old), ours, theirs)
        numbers = (
            next_number(ours, self._ours.highest_revision(mine)),
            next_number(theirs, self._theirs.highest_revision(other)),
        )
        sides = (ours, our_blob, clean_ours), (theirs, their_blob, clean_theirs)
        for number, (note, blob, clean) in zip(numbers, sides, strict=True):
            revision = revision_for(slug_of(target), number, clean.data).path
            self._result[revision] = (
                self.objects.copy(note.path, blob, revision)
                if clean.data == note.data
                else self.objects.store(revision, clean.data, blob.mode)
            )
        merged = merge_note(base, clean_ours, clean_theirs, max(numbers) + 1)
        blob = self.objects.store(target, merged.data, our_blob.mode)
        if not merged.is_clean:
            self.with_markers[target] = blob
            blob = self.objects.store(target, clean_theirs.data, our_blob.mode)
        self._place(target, blob)
        report = self.merged if merged.is_clean else self.conflicts
        report.append(self.repo_paths.slug(target))

    def _name_clash(self, path: str) -> ConflictError:
        return ConflictError(
            f"Another clone has a different note named '{self.repo_paths.slug(path)}'. Nothing was merged. "
            "Give yours another slug" + hint(" with {}", Command("mv")) + ", and sync again."
        )

    def _settle(self, path: str) -> None:
        """Deal with a file that both sides changed."""
        mine, other = self._ours.tree.get(path), self._theirs.tree.get(path)
        if not (mine and other):
            self._result[path] = mine or other  # type: ignore[assignment]
        elif self.repo_paths.is_note(path):
            self._merge_notes(path, path, path, path)
        else:
            self._result[path] = self._merge_other_file(path, mine, other)

    def _merge_other_file(self, path: str, mine: Blob, other: Blob) -> Blob:
        inside = self.repo_paths.split(path)[1]
        old, ours, theirs = (self.objects.read(path, blob) for blob in (self.base.get(path), mine, other))
        if mine.is_file and other.is_file:
            # One revision may differ between clones by its line endings, or by what a formatter did to it.
            if parse_revision(inside) or ours.replace(b"\r\n", b"\n") == theirs.replace(b"\r\n", b"\n"):
                return other
            entry = merge_memory(ours, theirs) if paths.is_memory_entry(inside) else None
            if entry:
                self.warnings.append(f"Both clones saved {inside}. The later one stands; git has the other.")
                return self.objects.store(path, entry, mine.mode)
            # git's settings files are lists of lines. Keep both sides' additions, even if both made the file.
            is_list = inside in GIT_SETTINGS
            texts = (data.decode(errors="surrogateescape") for data in (old, ours, theirs))
            merged = merge_text(*texts, appends=is_list)
            if merged.is_clean:
                mode = other.mode if mine.mode == self.base.get(path, mine).mode else mine.mode
                return self.objects.store(path, merged.text.encode(errors="surrogateescape"), mode)
        raise LeftToGitError(f"Both clones changed '{path}', which is not a note, in the same place.")
