"""A seeded search over what a team may do in several clones and worktrees, under two invariants.

Outside the notebook, the remote changes only by the users' own pushes. And no acknowledged write
or citation is lost.
"""

import os
import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from clones import commit_file, top
from fake_secrets import holders, token
from support import days_ago, git, tracked_files

import loom_cli as lc
from loom_cli import Notebook

ACTIONS = {
    "write": 2, "append": 3, "edit_by_hand": 2, "cite": 3, "cite_often": 1, "tag": 1, "archive": 1, "move": 2,
    "prune": 2, "commit_code": 2, "push_code": 1, "merge_feature": 1, "ignore": 1, "sync": 8,
    "tie": 2, "vouch": 2, "force": 1, "restore": 2, "leak_and_redact": 1, "mark": 1, "judge_later": 1,
}  # fmt: skip
RULES = ["*.jsonl", "*.json", ".history/", ".*", "outcomes/"]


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


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCHEDULES", "2"))))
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
