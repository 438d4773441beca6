"""Commits, merges and pushes a notebook. Changes outside its folder are pushed only if the user asks."""

from __future__ import annotations

import os
import random
import re
import shlex
import time
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import field

from loom_cli.errors import ConflictError, GitError, InvalidInputError
from loom_cli.git import driver, markers, messages
from loom_cli.git.checkout import Checkout
from loom_cli.git.commit_merge import merge_commits
from loom_cli.git.leaks import Leaks
from loom_cli.git.outside import foreign_commits
from loom_cli.git.redactions import repeat_redactions
from loom_cli.git.remote import Remote, RemoteBranch, remote_of
from loom_cli.git.rewriting import undoes_a_rewrite
from loom_cli.git.side import CitationKey, RepoPaths, Side
from loom_cli.git.staging import Staging
from loom_cli.git.tree_merge import LeftToGitError, TreeMerge
from loom_cli.git.trees import Objects, changed_paths
from loom_cli.hints import Command, Option, hint
from loom_cli.notes import feed, git_state, privacy
from loom_cli.partition import Partition
from loom_cli.results import Result
from loom_cli.secrets.guard import listed
from loom_cli.workspace import config, dot_loom, locks, paths
from loom_cli.workspace.backend import UNSETTLED
from loom_cli.workspace.disk import DiskBackend, failing_as
from loom_cli.workspace.generated import PRETTIER_FILES
from loom_cli.workspace.gitcmd import Git, failure
from loom_cli.workspace.user_folders import personal_root

_PUSH_ATTEMPTS = 20
_MANY_FILES = 500
_MOST_NAMED = 20
_COMMIT_ATTEMPTS = 3
_UNFINISHED = ("MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD")


class SyncResult(Result):
    """`merged` notes were changed on both sides; `restored` ones were pruned on one and used on the other."""

    branch: str
    remote: str | None
    committed: bool = False
    pulled: bool = False
    pushed: bool = False
    merged: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)


class SyncPlan(SyncResult):
    """A dry run: the `files` that would be committed, and the earlier `commits` that would be pushed too."""

    dry_run: bool = True
    files: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    #: The text of the commit that would be made.
    message: str | None = None
    will_push: bool = False


class Sync:
    """One sync of the whole notebook, whose root partition is `root`."""

    def __init__(self, root: Partition, author: str, message: str | None) -> None:
        self._root = root
        self._message = message and _shareable(root, message)
        self._author = author
        self._named: set[str] = set()
        self._here = here = driver.open_repository(root.backend)
        self._disk = DiskBackend(here.folder)
        self._git_folder = here.text("rev-parse", "--absolute-git-dir")
        self._repo_paths = RepoPaths(here.text("rev-parse", "--show-prefix"), root.store.layout)
        # cron has no HOME, and so git may not know who it is.
        identity = {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            if here.optional("var", f"GIT_{role}_IDENT") is None
            for part, value in (("NAME", author), ("EMAIL", "loom@localhost"))
        }
        self._git = Git(here.text("rev-parse", "--show-toplevel"), identity)
        self._objects = Objects(self._git)
        self._leaks = Leaks(root.store.guard)
        self._checkout = Checkout(self._objects, self._repo_paths, root.storage, self._git_folder)

    def run(
        self, push_all: bool, confirm: Callable[[list[str]], bool] | None, pull: bool = False
    ) -> SyncResult:
        if pull and push_all:
            raise InvalidInputError(
                hint("{} and {} contradict each other. Give one of them.", Option("pull"), Option("push_all"))
            )
        # Lock the whole work tree, because all notebooks in it share git's index and the branch.
        with failing_as("sync", self._here.folder), locks.file_lock(f"{self._git_folder}/loom-sync.lock"):
            self._branch = self._checked_out()
            remote = remote_of(self._git, self._branch)
            self._result = SyncResult(self._branch, remote.name if remote else None)
            self._head_before_sync = self._git.optional("rev-parse", "-q", "--verify", "HEAD")
            self._repeat_redactions()
            self._commit_first()
            if remote is None:
                step = "pulled" if pull else "pushed"
                git = ["git", "-C", self._here.folder] if self._here.folder == personal_root() else ["git"]
                self._root.reporter.warn(
                    f"Nothing was {step}: add a remote with `{shlex.join(git)} remote add origin URL`."
                )
            else:
                tips = self._pull(remote, will_push=not pull)
                if tips and not pull:
                    self._push(remote, tips, push_all, confirm)
        return self._result

    def plan(self, push_all: bool, pull: bool) -> SyncPlan:
        """Changes nothing, and so goes by what was last fetched. It refuses what a sync would not commit."""
        branch = self._checked_out()
        remote, staging = remote_of(self._git, branch), self._changes()
        withheld = privacy.traces_of_private_notes(self._disk, staging.changed_inside)
        files = sorted(set(staging.changed_inside) - withheld)
        plan = SyncPlan(branch, remote.name if remote else None)
        plan.files = [self._repo_paths.prefix + path for path in files]
        self._check(staging, files)
        self._warn_of_left_out(staging.left_out)
        if files:
            plan.message = self._message or self._root.config.sync_message or self._subject(staging)
        head = self._git.optional("rev-parse", "-q", "--verify", "HEAD")
        if remote and head and not pull:
            tracking = f"refs/remotes/{remote.name}/"
            fetched = self._git.text("for-each-ref", "--format=%(objectname)", tracking).split()
            unpushed = "--no-commit-header", "--format=%h %s", head, "--not", *fetched, "--"
            plan.commits = list(filter(None, self._git.text("rev-list", *unpushed).split("\n")))
            tip = self._git.optional("rev-parse", "-q", "--verify", tracking + branch)
            prefix = self._repo_paths.prefix
            if (
                prefix
                and not push_all
                and foreign_commits(self._git, prefix, head, tip, [tip] if tip else fetched)
            ):
                self._root.reporter.warn(
                    "A sync would stop before its push, since some commits change files outside the notebook."
                    + hint(" Push them with git, or give {}.", Option("push_all"))
                )
        plan.will_push = bool(remote and not pull and (plan.files or plan.commits))
        return plan

    def _subject(self, staging: Staging) -> str:
        notes = list(filter(self._repo_paths.is_note, staging.changed))
        if any(one.backend.kind(dot_loom.REDACTIONS) for one in self._root.storage.all_partitions()):
            # A note may have left its slug because that held the secret.
            notes = [path for path in notes if os.path.exists(os.path.join(self._git.folder, path))]
        return messages.naming(sorted(map(self._repo_paths.slug, notes)))

    def _pull(self, remote: Remote, will_push: bool) -> dict[RemoteBranch, str | None] | None:
        """Merge the source, then the targets. Returns their commits, or None if a target's fetch fails."""
        source = remote.fetch(remote.source)
        self._merge(remote.source, source)
        try:
            targets = remote.fetch_targets()
        except GitError as error:
            # In a clone that may only pull, this is an error only if there is something to push.
            if will_push and self._head() != source:
                raise GitError(
                    "The notebook is committed and merged, but not pushed. " + str(error)
                ) from None
            self._root.reporter.warn("Only the branch that is pulled from was merged. " + str(error))
            return None
        for place, theirs in targets.items():
            self._merge(place, theirs)
        return {remote.source: source} | targets

    def _push(
        self,
        remote: Remote,
        tips: dict[RemoteBranch, str | None],
        push_all: bool,
        confirm: Callable[[list[str]], bool] | None,
    ) -> None:
        approved: set[str] = set()
        for attempt in range(_PUSH_ATTEMPTS):
            ours, replaced = self._head(), {tips[target] for target in remote.targets}
            if replaced == {ours} or (remote.is_for_review and tips[remote.source] == ours):
                return
            foreign = [] if push_all else self._foreign(remote, ours, tips)
            if not approved.issuperset(foreign) and not (confirm and confirm(foreign)):
                raise _would_push(foreign)
            approved.update(foreign)
            if self._head_before_sync and not attempt and self._head_before_sync not in replaced:
                published = [tip for tip in tips.values() if tip] or remote.branches(remote.targets[0])
                self._leaks.check_commits(
                    self._git, self._repo_paths.prefix, self._head_before_sync, published
                )
            done = remote.push(ours, replaced, with_code=push_all or bool(foreign))
            if done.returncode == 0:
                self._result.pushed = True
                remote.track()
                return
            time.sleep(random.uniform(0, 0.1 * (attempt + 1)))
            # A retry helps only if someone else has pushed, or holds the remote's lock in order to.
            seen, tips = tips, {place: remote.fetch(place) for place in tips}
            if tips == seen and (attempt > 2 or b"lock" not in done.stderr):
                raise failure("push", done)
            for place, theirs in tips.items():
                self._merge(place, theirs)
        raise GitError(
            f"Other clones pushed first {_PUSH_ATTEMPTS} times. Your changes are committed: sync again."
        )

    def _foreign(self, remote: Remote, ours: str, tips: dict[RemoteBranch, str | None]) -> list[str]:
        foreign: list[str] = []
        for target in remote.targets if self._repo_paths.prefix else ():
            tip = tips[target] or (tips[remote.source] if remote.is_for_review else None)
            # A new branch may start from any commit that the remote has already.
            published = [tip] if tip else remote.branches(target)
            foreign += foreign_commits(self._git, self._repo_paths.prefix, ours, tip, published)
        return list(dict.fromkeys(foreign))

    def _checked_out(self) -> str:
        if any(os.path.exists(os.path.join(self._git_folder, name)) for name in _UNFINISHED):
            raise ConflictError(
                "git is in the middle of a merge or rebase. Finish or abort it, and sync again."
            )
        if unmerged := self._git.names("ls-files", "-z", "--unmerged"):
            path = unmerged[0].partition("\t")[2]
            raise ConflictError(
                f"git has a conflict in '{path}', as after `git stash pop`. Settle it, mark that with "
                "`git add`, and sync again."
            )
        ref = self._git.optional("symbolic-ref", "-q", "HEAD")
        if ref is None:
            raise GitError("git is not on a branch. Check one out with `git switch`, and sync again.")
        return ref.removeprefix("refs/heads/")

    def _check_still_on_branch(self) -> None:
        """A sync may run from cron while someone switches branches in the same work tree."""
        if self._checked_out() != self._branch:
            raise ConflictError(f"The work tree left the branch {self._branch} meanwhile. Sync again.")

    def _head(self) -> str:
        return self._git.text("rev-parse", "--verify", f"refs/heads/{self._branch}")

    @contextmanager
    def _writers_locked_out(self) -> Iterator[None]:
        with feed.batch(), self._disk.lock_everywhere("write"):
            for partition in self._root.storage.all_partitions():
                partition.store.finish_interrupted()
            yield

    def _commit_first(self) -> None:
        with self._writers_locked_out():
            self._checkout.undo_unfinished()
            driver.install(self._root.backend)
            staging = self._staging()
            is_large = len(staging.changed) > _MANY_FILES
            if not is_large:
                self._commit(staging)
        if is_large:
            # Do the slow part without the lock. Under the lock, repeat it only for files changed meanwhile.
            stamps = self._stamps(staging.changed_inside)
            self._check(staging, staging.changed_inside)
            staging.store_ahead()
            with self._writers_locked_out():
                staging = self._staging()
                unchanged = stamps & self._stamps(staging.changed_inside)
                self._commit(staging, checked={path for path, _ in unchanged})
        self._warn_of_left_out(staging.left_out)

    def _staging(self) -> Staging:
        self._check_still_on_branch()
        staging = self._changes()
        folders = {paths.split_partition(path)[0] for path in staging.changed_inside}
        taken_back = [self._root.storage.partition(folder).gate().take_back() for folder in folders]
        return self._changes() if any(taken_back) else staging

    def _changes(self) -> Staging:
        ignored = git_state.ignored_files(self._here, self._root.store.layout)
        return Staging(self._objects, self._repo_paths, ignored)

    def _stamps(self, files: list[str]) -> set[tuple[str, int]]:
        stamps = zip(files, self._disk.stamps("", files), strict=True)
        return {(path, stamp) for path, stamp in stamps if stamp != UNSETTLED}

    def _check(self, staging: Staging, files: list[str]) -> None:
        changed = (self._repo_paths.prefix + path for path in files)
        markers.check_no_markers(self._disk, self._repo_paths, changed, staging.committed)
        self._leaks.check_files(self._disk, files)
        self._name_other_files(files)

    def _name_other_files(self, files: list[str]) -> None:
        """Code, or an editor's settings, may be among the notes without anyone meaning to publish it."""
        others = {path for path in files if not self._repo_paths.is_looms(self._repo_paths.prefix + path)}
        new = sorted(others - self._named - set(PRETTIER_FILES))
        self._named |= others
        if new:
            names = self._root.store.guard.hidden(listed(new, _MOST_NAMED))
            self._root.reporter.warn(f"Also committing what is not a note: {names}.")

    def _commit(self, staging: Staging, checked: Container[str] = ()) -> None:
        """A hook that formats files may fail the commit, or leave its changes out. So commit again."""
        for attempts_left in reversed(range(_COMMIT_ATTEMPTS)):
            if not staging.changed:
                return
            self._check(staging, [path for path in staging.changed_inside if path not in checked])
            try:
                self._result.committed |= staging.commit(self._message or self._text(self._subject(staging)))
            except GitError:
                if not (attempts_left and staging.was_changed_by_a_hook()):
                    raise
            if not staging.was_changed_by_a_hook():
                return
            staging, checked = self._staging(), ()

    def _text(self, default: str) -> str:
        return messages.signed(self._root.config.sync_message or default, self._author)

    def _warn_of_left_out(self, ignored: list[str]) -> None:
        left = ignored + git_state.nested_repositories(self._here, self._root.store.layout)
        if left:
            more = f" and {len(left) - 3} more" if len(left) > 3 else ""
            self._root.reporter.warn(
                f"Not shared, since git leaves them out: {', '.join(left[:3])}{more}."
                + hint(" See {}.", Command("doctor"))
            )

    def _merge(self, place: RemoteBranch, theirs: str | None) -> None:
        """Make the merge commit outside the work tree, then fast-forward to it, with writers locked out."""
        ours = self._head()
        base = self._git.optional("merge-base", ours, theirs) if theirs else None
        if ours != base:
            unpushed = changed_paths(self._objects.tree(base), self._objects.tree(ours))
            markers.check_no_markers(self._disk, self._repo_paths, filter(self._repo_paths.is_note, unpushed))
        if theirs is None or theirs == base:
            return
        if ours != base and undoes_a_rewrite(self._git, self._repo_paths.prefix, self._branch, theirs):
            raise ConflictError(
                f"Nothing was merged or pushed: {self._branch} was rebased or amended here, and a merge "
                "would bring the old commits back. Your notes are committed. Publish the branch with "
                f"`git push --force-with-lease --force-if-includes`, or merge with `{_pull_command(place)}`."
            )
        self._check_incoming(place, base, theirs)
        if base and ours != base:
            # The merge reads every note that they changed. Read those now, before writers are locked out.
            with self._objects.with_attributes_of(theirs, base) as objects:
                Side(objects, self._repo_paths, objects.tree(base), objects.tree(theirs), set()).read_ahead()
        with self._writers_locked_out(), ExitStack() as readers:
            self._commit(self._staging())
            # Until the notes are in place, no run may start using a note that `in_use` does not list.
            readers.enter_context(self._disk.lock_everywhere("runs"))
            ours, in_use = self._head(), self._in_use()
            merged, merge = theirs, None
            try:
                if ours != base or in_use:
                    with self._objects.with_attributes_of(theirs, base) as objects:
                        merged, merge = merge_commits(
                            objects,
                            self._repo_paths,
                            base,
                            ours,
                            theirs,
                            in_use,
                            self._text(messages.MERGE_SUBJECT),
                        )
            except LeftToGitError as cause:
                raise ConflictError(
                    f"{cause} Nothing was merged. Run `{_pull_command(place)}`, settle that, commit, "
                    "and sync again."
                ) from None
            self._check_still_on_branch()
            self._checkout.advance(ours, merged, readers, merge.with_markers if merge else {})
        self._result.pulled = True
        is_redacted = self._repeat_redactions()
        if merge:
            self._report(merge)
        if is_redacted:
            self._commit_first()

    def _repeat_redactions(self) -> bool:
        return repeat_redactions(self._root, self._author, self._objects, self._repo_paths)

    def _in_use(self) -> set[CitationKey]:
        return {
            (self._repo_paths.prefix + paths.join(partition.folder, ""), key)
            for partition in self._root.storage.all_partitions()
            for key in partition.runs.keys_in_use()
        }

    def _check_incoming(self, place: RemoteBranch, base: str | None, theirs: str) -> None:
        """Before merging, refuse a bad signature, a newer format, or a notebook that has left its folder."""
        if self._git.is_set("merge.verifySignatures") and self._git.optional("verify-commit", theirs) is None:
            raise GitError(
                f"Nothing was merged: merge.verifySignatures is set, and {theirs[:10]} fails the check. "
                "See why with `git verify-commit`."
            )
        path = self._repo_paths.prefix + dot_loom.CONFIG
        stored = self._objects.tree(theirs).get(path)
        if stored is None and path in self._objects.tree(base):
            raise ConflictError(
                "On the remote, the notebook's folder was renamed or removed. Your changes are committed. "
                f"Merge with `{_pull_command(place)}`, and sync from its new place."
            )
        try:
            with self._objects.with_attributes_of(theirs, base) as objects:
                config.parse_config(objects.read(path, stored))
        except InvalidInputError as error:
            raise ConflictError("Nothing was merged, because on the remote " + str(error)) from None

    def _report(self, merge: TreeMerge) -> None:
        self._result.merged += merge.merged
        self._result.restored += merge.restored
        for warning in merge.warnings:
            self._root.reporter.warn(warning)
        if merge.conflicts:
            raise markers.unsettled(merge.conflicts)


def _shareable(root: Partition, message: str) -> str:
    # The type of a conventional commit gives nothing away, and a hook may refuse a message without one.
    kind = re.match(r"(?:(?:feat|fix|docs|chore|refactor|style|perf|test|build|ci|revert)!?:\s+)?", message)
    start = kind.end() if kind else 0
    shared = message[:start] + root.gate().text(message[start:])
    if shared != message:
        root.reporter.warn(f'The message is "{shared}": only a private note or a prompt held the rest.')
    return shared


def _pull_command(place: RemoteBranch) -> str:
    # A URL may hold a password.
    repository = "REMOTE" if ":" in place.repository else place.repository
    return " ".join(["git pull", "--no-rebase", repository, place.ref.removeprefix("refs/heads/")])


def _would_push(commits: list[str]) -> ConflictError:
    first = "; ".join(commits[:3]) + ("; ..." if len(commits) > 3 else "")
    return ConflictError(
        f"The notebook is committed and merged, but not pushed: that would also push {len(commits)} "
        f"commit{'s' * (len(commits) > 1)} from outside the notebook ({first}). "
        "Push with git" + hint(", or use {}", Command("sync", "push_all")) + "."
    )
