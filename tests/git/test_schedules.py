"""Seeded searches over what a team may do in several clones and worktrees.

With `sync` alone: outside the notebook, the remote changes only by the users' own pushes, and no acknowledged
write or citation is lost. With plain git too: nothing private is in any commit, no redacted text is in any
head, and every run counts once.
"""

import os
import random
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from clones import commit_file, top
from conversations.chat import Chat
from fake_secrets import holders, noise, token
from support import days_ago, git, tracked_files

import loom_cli as lc
from loom_cli import Notebook

ACTIONS = {
    "write": 2, "append": 3, "edit_by_hand": 2, "cite": 3, "cite_often": 1, "tag": 1, "archive": 1, "move": 2,
    "prune": 2, "commit_code": 2, "push_code": 1, "merge_feature": 1, "ignore": 1, "sync": 8,
    "tie": 2, "vouch": 2, "force": 1, "restore": 2, "leak_and_redact": 1, "mark": 1, "judge_later": 1,
}  # fmt: skip
RULES = ["*.jsonl", "*.json", ".history/", ".*", "outcomes/"]
HABITS = {
    "write": 2, "append": 3, "move": 1, "cite": 2, "cite_often": 1, "converse": 3, "write_private": 2,
    "ignore_later": 1, "share_private": 1, "leak": 3, "redact": 3, "format": 1, "prune": 1, "branch": 1,
    "leave_branch": 2, "pull_and_push": 5, "sync": 5,
}  # fmt: skip
SEEDS = range(int(os.environ.get("SCHEDULES", "1")))


class Team:
    """Four clones on `main`. The first has a second worktree, on `feature`."""

    def __init__(self, clone, remote, seed):
        self.chance, self.remote = random.Random(seed), remote
        self.on_main = [clone(name) for name in "abcd"]
        tree = remote.with_name("tree")
        git(top(self.on_main[0]), "worktree", "add", "-b", "feature", tree)
        git(tree, "push", "-u", "origin", "feature")
        self.on_feature = Notebook.open(tree / "notebook", author="alice", on_warning=print)
        self.cited, self.marked, self.appended = Counter(), Counter(), defaultdict(list)
        self.published, self.redacted = self.code_on_the_remote(), []

    def code_on_the_remote(self):
        """Each branch's files outside the notebook, and the commits in its history that touch any."""
        return {
            branch: (
                [
                    line
                    for line in git(self.remote, "ls-tree", branch).splitlines()
                    if "\tnotebook" not in line
                ],
                git(self.remote, "rev-list", "--full-history", "--no-merges", branch, "--", ":!notebook"),
            )
            for branch in git(self.remote, "for-each-ref", "--format=%(refname)").split()
        }

    def act(self, step):
        nb = self.chance.choice([*self.on_main, self.on_feature])
        note = self.chance.choice(
            sorted(nb.list(include_archived=True), key=lambda note: note.title) or [None]
        )
        (action,) = self.chance.choices(list(ACTIONS), ACTIONS.values())
        print(step, top(nb).name, action, note and note.slug)
        getattr(self, action if note else "write")(nb, note, step)

    def write(self, nb, note, step):
        with days_ago(90):
            nb.write(f"Note {step}", "start\n")

    def append(self, nb, note, step):
        nb.update(note.slug, f"line{step}\n", append=True)
        self.appended[note.id].append(f"line{step}")

    def edit_by_hand(self, nb, note, step):
        with Path(nb.root, note.path).open("a") as file:
            file.write(f"line{step}\n")
        self.appended[note.id].append(f"line{step}")

    def cite(self, nb, note, step):
        nb.attribute(True, note.slug)
        self.cited[note.id] += 1

    def cite_often(self, nb, note, step):
        """Add enough records to fill a pack."""
        with days_ago(70):
            for _ in range(100 if max(self.cited.values(), default=0) < 100 else 1):
                self.cite(nb, note, step)

    def mark(self, nb, note, step):
        nb.mark(note.slug, "helpful", query=f"step {step}")
        self.marked[note.id] += 1

    def judge_later(self, nb, note, step):
        """A run commits code and stays pending. Any clone judges the commit, even one that lacks it."""
        with nb.run() as run:
            nb.read(note.slug)
            self.commit_code(nb, note, step)
            (commit,) = run.attribute(pending=True).commits
        self.chance.choice(self.on_main).attribute(True, commit=commit)
        self.cited[note.id] += 1

    def tag(self, nb, note, step):
        nb.update(note.slug, add_tags=f"t{step}")

    def archive(self, nb, note, step):
        (nb.unarchive if note.archived_at else nb.archive)(note.slug)

    def move(self, nb, note, step):
        nb.mv(note.slug, f"d{step % 2}/moved{step}")

    def prune(self, nb, note, step):
        nb.prune(older_than="30d", keep_last_versions=2)

    def tie(self, nb, note, step):
        (top(nb) / "scratch.py").write_text(f"{step}\n")
        nb.update(note.slug, about=str(top(nb) / "scratch.py"))

    def vouch(self, nb, note, step):
        (top(nb) / "scratch.py").write_text(f"{step}\n")
        assert not nb.acting_as(author="bob").mark(note.slug, "current").stale

    def force(self, nb, note, step):
        nb.acting_as(author=top(nb).name).update(note.slug, add_tags=f"f{step}", force=True)

    def restore(self, nb, note, step):
        for item in [item for item in nb.trash.list() if item.type == "note"][:1]:
            nb.trash.restore(item.id)

    def leak_and_redact(self, nb, note, step):
        self.redacted.append(secret := token(step))
        nb.update(note.slug, f"{secret}\n", append=True)
        self.append(nb, note, step)
        nb.redact(note.slug)

    def commit_code(self, nb, note, step):
        commit_file(top(nb), f"src/{step}.py", "code")

    def push_code(self, nb, note, step):
        git(top(nb), "push", check=False)
        self.published = self.code_on_the_remote()

    def merge_feature(self, nb, note, step):
        """A user merges a branch of code that is already on the remote."""
        git(top(nb), "fetch")
        main = git(top(nb), "merge-base", "HEAD", "origin/main").strip()
        git(
            top(nb), "worktree", "add", "-b", f"topic{step}", topic := top(nb).with_name(f"topic{step}"), main
        )
        commit_file(topic, f"topic{step}.py", "code")
        git(topic, "push", "origin", "HEAD")
        self.published = self.code_on_the_remote()
        git(top(nb), "merge", "--no-ff", "--no-edit", f"topic{step}")

    def ignore(self, nb, note, step):
        with (top(nb) / ".gitignore").open("a") as file:
            file.write(self.chance.choice(RULES) + "\n")

    def sync(self, nb, note, step):
        unpushed = []
        try:
            nb.sync(confirm=lambda commits: unpushed.extend(commits))
        except lc.ConflictError:
            if not unpushed:
                raise
        assert self.code_on_the_remote() == self.published

    def finish(self):
        """The feature branch is merged by pointing its worktree at `main`, and all code is pushed."""
        git(top(self.on_feature), "config", "extensions.worktreeConfig", "true")
        git(top(self.on_feature), "config", "--worktree", "push.default", "upstream")
        git(top(self.on_feature), "config", "branch.feature.merge", "refs/heads/main")
        everyone = [*self.on_main, self.on_feature]
        for nb in everyone * 2:
            nb.sync(push_all=True)
        return everyone


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_schedule(clone, remote, seed):
    team = Team(clone, remote, seed)
    for step in range(130):
        team.act(step)
    first, *others = team.finish()
    assert all(tracked_files(Path(nb.root)) == tracked_files(Path(first.root)) for nb in others)
    assert first.doctor().results == []
    assert [holders(Path(first.root), secret) for secret in team.redacted] == [[]] * len(team.redacted)
    notes = {note.id: first.read(note.slug) for note in first.list(include_archived=True)}
    assert Counter({note.id: note.cited_count for note in notes.values()}) == team.cited
    assert Counter({note.id: note.helpful_count for note in notes.values()}) == team.marked
    for note_id, lines in team.appended.items():
        assert sorted(word for word in notes[note_id].body.split() if word.startswith("line")) == sorted(
            lines
        )


class TeamWithHabits:
    """Three clones that keep private notes, leak secrets, and use plain git as often as `sync`."""

    def __init__(self, clone, remote, seed):
        self.chance, self.remote = random.Random(seed), remote
        self.clones = [clone(name) for name in "abc"]
        for nb in self.clones:
            nb.git_setup()
            self.exclude(nb, "hush*")
        # Notes hold "banking", and only prompts hold "banks".
        self.markers, self.leaked, self.redacted, self.runs = ["banks"], [], set(), 0

    def act(self, step):
        nb = self.chance.choice(self.clones)
        shared = sorted((one for one in nb.list() if one.title.startswith("Note")), key=lambda one: one.title)
        note = self.chance.choice(shared or [None])
        (action,) = self.chance.choices(list(HABITS), HABITS.values())
        print(step, top(nb).name, self.branch_of(nb), action, note and note.slug)
        getattr(self, action if note else "write")(nb, note, step)

    def marker(self):
        self.markers.append("zq" + noise(8, len(self.markers), "bcdfghjklm"))
        return self.markers[-1]

    def exclude(self, nb, rule):
        with (top(nb) / ".git/info/exclude").open("a") as file:
            file.write(rule + "\n")

    def branch_of(self, nb):
        return git(top(nb), "branch", "--show-current").strip()

    def write(self, nb, note, step):
        with days_ago(90):
            nb.write(f"Note {step}", "* The banking ledger is __slow__.  \n\nStart.\n", slug=f"note{step}")

    def append(self, nb, note, step):
        nb.update(note.slug, f"line{step}\n", append=True)

    def move(self, nb, note, step):
        nb.mv(note.slug, f"d{step % 2}/moved{step}")

    def cite(self, nb, note, step, *more):
        """The run's search holds whatever the note does, secrets too."""
        with nb.run() as run:
            nb.search(nb.read(note.slug).body)
            run.attribute(True, more)
        self.runs += 1

    def cite_often(self, nb, note, step):
        with days_ago(70):
            for _ in range(100 if self.runs < 100 else 1):
                nb.attribute(True, note.slug)
                self.runs += 1

    def converse(self, nb, note, step):
        chat, word = Chat(nb, f"chat{step}"), self.marker()
        chat.prompt(f"Mr Banks of {word} asks why the ledger is slow, and about {self.markers[-2]}")
        with nb.run(chat.name):
            nb.search(f"{word} ledger")
            nb.search(word)
            nb.mark(nb.read(note.slug).slug, "helpful", why=f"Banks of {word} agrees.")
        chat.end()
        self.runs += 1

    def use_marked_note(self, nb, note, step, prefix):
        word = self.marker()
        slug = nb.write(f"About {word}", f"The ledger of {word}.", slug=f"{prefix}-{word}-draft").slug
        slug = nb.mv(nb.update(slug, "More.", append=True, title=f"On {word}").slug, f"{prefix}-{word}").slug
        with nb.run(f"job-{word}") as run:
            nb.search(f"ledger {word}")
            nb.mark(slug, "helpful")
            nb.mark(note.slug, "current", why=f"See {slug}.")
            run.attribute(True, note.slug)
        self.runs += 1
        return slug

    def write_private(self, nb, note, step):
        self.use_marked_note(nb, note, step, "hush")

    def ignore_later(self, nb, note, step):
        self.exclude(nb, self.use_marked_note(nb, note, step, "late") + ".md")
        self.chance.choice([self.sync, self.cite, lambda *_: nb.doctor(fix=True)])(nb, note, step)

    def share_private(self, nb, note, step):
        slug = self.use_marked_note(nb, note, step, "hush")
        nb.mv(nb.update(slug, "Tidied.\n", title=f"Note {step}").slug, f"note{step}")

    def leak(self, nb, note, step):
        secret = (
            token(step) if step % 2 else f"Walrus{noise(6, step, 'nprstvw')}-Quilt!{noise(7, step, 'uxy')}"
        )
        nb.update(note.slug, f"Log in with {secret} please.\n", append=True)
        self.leaked.append(secret)
        self.cite(nb, note, step)

    def redact(self, nb, note, step):
        """Only a secret that is on `main`: one that a branch brings later is a new leak."""
        pushed = git(self.remote, "grep", "-h", "Log in with", "main", check=False)
        for slug, secret in self.secrets_in(nb, [one for one in self.leaked if one in pushed])[:1]:
            nb.redact(slug, text=None if secret.startswith("gh") else secret)
            self.redacted.add(secret)

    def secrets_in(self, nb, secrets):
        bodies = {one.slug: nb.read(one.slug).body for one in nb.list()}
        return [(slug, secret) for secret in secrets for slug in sorted(bodies) if secret in bodies[slug]]

    def format(self, nb, note, step):
        """What prettier and the usual pre-commit hooks do to these notes."""
        for path in (Path(nb.root, one.path) for one in nb.list()):
            text = re.sub(r"(?m) +$", "", re.sub(r"(?m)^\* ", "- ", path.read_text())).replace("__", "**")
            path.write_text(text.rstrip("\n") + "\n")

    def prune(self, nb, note, step):
        nb.prune(older_than="30d", keep_last_versions=2)

    def commit(self, nb):
        git(top(nb), "add", "-A")
        git(top(nb), "commit", "--allow-empty", "-m", "Work")

    def attempt(self, nb, *command):
        """Whether git could merge or rebase. If not, that is aborted, as the manual says."""
        is_done = subprocess.run(["git", "-C", top(nb), *command], capture_output=True).returncode == 0
        for unfinished in () if is_done else ("merge", "rebase"):
            git(top(nb), unfinished, "--abort", check=False)
        print("  ", *command, is_done)
        return is_done

    def branch(self, nb, note, step):
        if self.branch_of(nb) == "main":
            self.commit(nb)
            git(top(nb), "switch", "-c", f"topic{step}")

    def leave_branch(self, nb, note, step):
        if (topic := self.branch_of(nb)) != "main":
            self.commit(nb)
            git(top(nb), "fetch")
            if self.chance.random() < 0.5:
                self.attempt(nb, "rebase", "origin/main")
            git(top(nb), "switch", "main")
            if not self.attempt(nb, "merge", "--no-ff", "--no-edit", topic):
                git(top(nb), "switch", topic)
                git(top(nb), "branch", "--set-upstream-to", "origin/main")
                git(top(nb), "config", "push.default", "upstream")
                self.sync(nb)
                git(top(nb), "config", "--unset", "push.default")
                git(top(nb), "switch", "main")

    def pull_and_push(self, nb, note, step):
        self.commit(nb)
        way = self.chance.choice(["--rebase", "--no-rebase"])
        if self.attempt(nb, "pull", "--no-edit", way, "origin", "main") and self.branch_of(nb) == "main":
            git(top(nb), "push")

    def sync(self, nb, note=None, step=None):
        try:
            nb.sync(push_all=True)
        except lc.ConflictError as error:
            if "conflict markers" in str(error):  # A rebase can leave two sides without a common base.
                for path in (Path(nb.root, one.path) for one in nb.list()):
                    path.write_text(
                        re.sub(r"(?ms)^<{7}[^\n]*\n|^={7}$.*?^>{7}[^\n]*\n", "", path.read_text())
                    )
                nb.sync(push_all=True)
            elif "rebased or amended" not in str(error):
                raise

    def finish(self):
        for nb in self.clones:
            self.leave_branch(nb, None, None)
        for nb in self.clones * 2:
            self.sync(nb)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_schedule_with_private_things_and_plain_git(clone, remote, seed):
    team = TeamWithHabits(clone, remote, seed)
    for step in range(90):
        team.act(step)
    team.finish()
    assert len({git(nb.root, "rev-parse", "HEAD") for nb in team.clones}) == 1
    for nb in team.clones:
        commits = git(nb.root, "log", "--all", "--reflog", "--patch", "-m", "--text").lower()
        assert [word for word in team.markers if word in commits] == []
        parts = [part for secret in team.redacted for part in re.findall(r"[^\W_]{7,}", secret)]
        assert [
            line for part in parts for line in git(nb.root, "grep", "-il", part, "HEAD", check=False).split()
        ] == []
        runs = [run.id for run in nb.runs(limit=None)]
        assert len(runs) == len(set(runs)) == team.runs
        # After a rebase, plain git keeps both copies of a note that each side added and one side moved.
        errors = [one.message for one in nb.doctor().results if one.severity == "error"]
        assert [message for message in errors if "the same `id`" not in message] == []
