"""Finds where the user's settings pull a branch from and push it to, and does the fetching and pushing."""

from __future__ import annotations

import re
import subprocess
from typing import NamedTuple

from loom_cli.errors import GitError
from loom_cli.workspace.gitcmd import Git, failure

# Fetches go to this ref, which is private to the worktree. Another git command could overwrite FETCH_HEAD.
_FETCHED = "refs/worktree/loom/fetched"


class RemoteBranch(NamedTuple):
    """A branch in another repository, which is named by a remote or a URL."""

    repository: str
    ref: str


class Remote:
    """A branch's `source`, which it is pulled from, and its `targets`, which it is pushed to.

    `name` is the remote to push to. In a fork, the source is on another remote.
    """

    def __init__(self, git: Git, branch: str, source: RemoteBranch, name: str, ref: str | None) -> None:
        """`ref` is the ref to push to, or None if the user's settings do not push this branch."""
        self._git = git
        self._branch = branch
        self.source = source
        self.name, self._ref = name, ref
        #: A ref such as Gerrit's `refs/for/main` takes changes for review, and cannot be fetched.
        self.is_for_review = ref is not None and not ref.startswith("refs/heads/")
        # A remote's push URLs may differ from its fetch URL. A push is checked against the push URLs.
        fetched, pushed = (
            (git.optional("remote", "get-url", *options, "--", self.name) or self.name).split("\n")
            for options in ((), ("--push", "--all"))
        )
        repositories = [name] if pushed == fetched else pushed
        self.targets = [RemoteBranch(repository, ref) for repository in repositories] if ref else []

    def fetch_targets(self) -> dict[RemoteBranch, str | None]:
        """The commit of each target other than the source. Raises GitError if there can be no push."""
        if not self.targets:
            raise GitError(
                f"The branch {self._branch} is not pushed, since no refspec in `remote.NAME.push` covers it. "
                "Add one, or push with git."
            )
        return {place: self.fetch(place) for place in self.targets if place != self.source}

    def fetch(self, place: RemoteBranch) -> str | None:
        """Fetch a branch and return its commit, or None if there is no such branch yet."""
        done = self._attempt_fetch(place.repository, f"+{place.ref}:{_FETCHED}")
        if done.returncode == 0:
            return self._git.text("rev-parse", _FETCHED)
        if b"couldn't find remote ref" in done.stderr:
            return None
        raise failure("fetch", done)

    def _attempt_fetch(self, *what: str) -> subprocess.CompletedProcess[bytes]:
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
        done = self._git.attempt("fetch", *options, "--", *what)
        # Retry once on a lock error: another worktree may be updating the same remote-tracking branch.
        return self._git.attempt("fetch", *options, "--", *what) if b"lock" in done.stderr else done

    def branches(self, target: RemoteBranch) -> list[str]:
        """The tips of the target's branches. It is asked, since remote-tracking branches may be outdated."""
        self._attempt_fetch(self.name)
        lines = self._git.text("ls-remote", "--heads", "--", target.repository).splitlines()
        return [line.partition("\t")[0] for line in lines]

    def push(self, commit: str, tips: set[str | None], with_code: bool) -> subprocess.CompletedProcess[bytes]:
        """Push a descendant of `tips`. Tags are never pushed, and submodules only `with_code`."""
        options = ["--quiet", "--no-follow-tags", f"--recurse-submodules={self._submodules(with_code)}"]
        if len(tips) == 1:
            # The push is a fast-forward, so this forces nothing. The lease makes it fail if someone has
            # rewound the branch meanwhile, for example to remove a leaked secret.
            options.append(f"--force-with-lease={self._ref}:{next(iter(tips)) or ''}")
        return self._git.attempt("push", *options, "--", self.name, f"{commit}:{self._ref}")

    def _submodules(self, with_code: bool) -> str:
        """The user's `--recurse-submodules` setting. Without code, "check" replaces one that would push."""
        chosen = self._git.setting("push.recurseSubmodules")
        if chosen in ("on-demand", "only") or (chosen is None and self._git.is_set("submodule.recurse")):
            return "on-demand" if with_code else "check"
        return chosen or "no"

    def track(self) -> None:
        """If the branch has no upstream, set it to where the branch was pushed, as `git push -u` would."""
        key = f"branch.{self._branch}"
        if self.source == (self.name, self._ref) and self._git.setting(f"{key}.remote") is None:
            self._git.attempt("config", f"{key}.merge", self.source.ref)
            self._git.attempt("config", f"{key}.remote", self.name)


def remote_of(git: Git, branch: str) -> Remote | None:
    """The places that `git pull` and `git push` would use, or None if the repository has no remote."""
    own = f"refs/heads/{branch}"
    upstream = git.setting(f"branch.{branch}.remote")
    upstream = None if upstream == "." else upstream
    chosen = git.setting(f"branch.{branch}.pushRemote") or git.setting("remote.pushDefault") or upstream
    remotes = git.text("remote").split()
    name = chosen if chosen not in (None, ".") else _default_remote(remotes, branch)
    if name is None:
        return None
    # As for `git push`, a branch that was started from another one is not pushed into it.
    follows = upstream and git.setting("push.default") in ("upstream", "tracking")
    source = RemoteBranch(upstream or name, (follows and git.setting(f"branch.{branch}.merge")) or own)
    if refspecs := git.optional("config", "--get-all", f"remote.{name}.push"):
        return Remote(git, branch, source, name, _push_ref(own, refspecs.split("\n")))
    return Remote(git, branch, source, name, source.ref if source.repository == name else own)


def _default_remote(remotes: list[str], branch: str) -> str | None:
    if "origin" in remotes:
        return "origin"
    if len(remotes) > 1:
        raise GitError(f"There are several remotes. Choose one with `git push -u REMOTE {branch}`.")
    return remotes[0] if remotes else None


def _push_ref(own: str, refspecs: list[str]) -> str | None:
    """The ref that the first matching refspec pushes the branch `own` to.

    git's `%(push)` cannot be used for this, because it misses refspecs with short names.
    """
    spellings = "HEAD", "@", own, own.removeprefix("refs/"), own.removeprefix("refs/heads/")
    found = []
    for refspec in refspecs:
        source, _, target = refspec.removeprefix("+").removeprefix("^").partition(":")
        star = re.fullmatch(re.escape(source).replace(r"\*", "(.*)"), own) if "*" in source else None
        if star or source in spellings or not (source or target):
            if refspec.startswith("^"):
                return None
            target = (target.replace("*", star[1]) if star else target) or own
            found.append(target if target.startswith("refs/") else f"refs/heads/{target}")
    return next(iter(found), None)
