"""The shipped CI jobs, run step by step against a local remote, with the fetches that each service makes."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from clones import commit_file, top
from support import PROJECT, git

from loom_cli import Notebook

JOBS = PROJECT / "examples/ci"
# A legal branch name that does harm if a shell ever reads it as code.
BRANCH = "fix/$(touch${IFS}owned);x"
ALL_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
NO_COMMIT = "0" * 40


def commit_of(folder, revision):
    return git(folder, "rev-parse", revision).strip()


class Service:
    """Runs a job on the pull request from `BRANCH`, or with `before` on a push to main."""

    def __init__(self, remote, notes_branch=""):
        self.remote, self.notes_branch = remote, notes_branch

    def checkout(self, *refspecs):
        folder = Path(tempfile.mkdtemp(dir=self.remote.parent), "project")
        git(folder.parent, "init", "project")
        git(folder, "remote", "add", "origin", self.remote.as_uri())
        git(folder, "fetch", "--no-tags", "origin", *refspecs)
        return folder

    def shell(self, folder, lines, variables):
        script = "\n".join(line for line in lines if not re.match("pipx? install", line))
        environment = os.environ | {"LOOM_BRANCH": self.notes_branch, "LOOM_AUTHOR": "ci"} | variables
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert not (folder / "owned").exists()


class GitHub(Service):
    def run(self, name, result=None, before=None):
        commit = commit_of(self.remote, "main")
        if not before:
            tree = git(self.remote, "merge-tree", "--write-tree", "main", BRANCH).strip()
            commit = git(self.remote, "commit-tree", tree, "-p", "main", "-p", BRANCH, "-m", "Merge").strip()
            git(self.remote, "update-ref", "refs/pull/1/merge", commit)
        checkout, *steps = yaml.safe_load((JOBS / "github.yml").read_text())["jobs"][name]["steps"]
        assert checkout["with"]["fetch-depth"] == 0
        if "ref" in checkout["with"]:
            folder, branch = self.checkout(ALL_BRANCHES), self.notes_branch or "main"
            git(folder, "checkout", "-B", branch, f"refs/remotes/origin/{branch}")
        else:
            folder = self.checkout(ALL_BRANCHES, f"+{commit}:refs/remotes/pull/1/merge")
            git(folder, "checkout", "refs/remotes/pull/1/merge")
        (summary := folder.parent / "summary").touch()
        values = {"${{ needs.test.result }}": result, "${{ github.event.before }}": before or ""}
        for step in steps:
            assert "${{" not in step["run"]
            variables = {key: values[value] for key, value in step.get("env", {}).items()} | {
                "GITHUB_SHA": commit,
                "GITHUB_EVENT_NAME": "push" if before else "pull_request",
                "GITHUB_STEP_SUMMARY": str(summary),
                "RUNNER_TEMP": str(folder.parent),
            }
            self.shell(folder, [step["run"]], variables)
        return summary.read_text()

    def judge(self, result, before=None):
        self.run("verdict", result, before)

    def summary(self):
        return self.run("stale-notes")


class GitLab(Service):
    def job(self, name):
        job = yaml.safe_load((JOBS / "gitlab.yml").read_text())[name]
        base = self.job(job["extends"]) if "extends" in job else {}
        return base | job | {"variables": base.get("variables", {}) | job.get("variables", {})}

    def event(self):
        return {"CI_MERGE_REQUEST_DIFF_BASE_SHA": git(self.remote, "merge-base", "main", BRANCH).strip()}

    def run(self, name, before=None):
        job, commit = self.job(name), commit_of(self.remote, "main" if before else BRANCH)
        assert job["variables"]["GIT_DEPTH"] == "0"
        git(self.remote, "config", "receive.advertisePushOptions", "true")
        folder = self.checkout(f"+{commit}:refs/pipelines/1")
        git(folder, "checkout", commit)
        event = {"CI_COMMIT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": before} if before else self.event()
        variables = job["variables"] | event | {"CI_COMMIT_SHA": commit, "CI_DEFAULT_BRANCH": "main"}
        self.shell(folder, job["before_script"] + job["script"], variables | {"TMPDIR": str(folder.parent)})
        return folder

    def judge(self, result, before=None):
        self.run(f"loom-{result}", before)

    def summary(self):
        return (self.run("loom-stale-notes") / "stale-notes.txt").read_text()


class GitLabOnBranches(GitLab):
    def event(self):
        return {"CI_COMMIT_BRANCH": BRANCH}


@pytest.fixture(params=[GitHub, GitLab, GitLabOnBranches])
def service(request, remote):
    return request.param(remote)


def work(nb, folder, name):
    """A run that reads the note, commits a file, and leaves its verdict open."""
    with nb.run() as run:
        nb.read("n")
        commit_file(folder, name, "changed\n")
        run.attribute(pending=True)


def verdicts(nb):
    return [run.verdict for run in nb.runs()]


def test_a_pull_request_is_judged_and_stays_so_after_a_squash(service, clone, remote):
    folder = top(agent := clone("a"))
    work(agent, folder, "merged_long_ago.py")
    agent.sync(push_all=True)
    git(folder, "switch", "-c", BRANCH)
    work(agent, folder, "fix.py")
    commit_file(folder, "more.py", "text")
    agent.sync(push_all=True)
    request = commit_of(remote, BRANCH)
    service.judge("failure")
    service.judge("success")
    judged = commit_of(remote, "main")
    service.judge("success")
    assert (commit_of(remote, "main"), commit_of(remote, BRANCH)) == (judged, request)

    server = clone("server")
    git(top(server), "merge", "--squash", f"origin/{BRANCH}")
    git(top(server), "commit", "-m", "Squashed")
    git(top(server), "push", "origin", "main", f":{BRANCH}")
    assert verdicts(clone("later")) == ["success", "none"]


@pytest.mark.parametrize("is_first_push", [False, True])
def test_a_push_is_judged_and_its_verdict_starts_no_loop(service, clone, remote, is_first_push):
    folder, before = top(agent := clone("a")), NO_COMMIT if is_first_push else commit_of(remote, "main")
    work(agent, folder, "fix.py")
    git(folder, "push")
    pushed = commit_of(remote, "main")
    service.judge("failure", before)
    judged = commit_of(remote, "main")
    service.judge("failure", pushed)
    assert pushed != judged == commit_of(remote, "main")
    agent.sync()
    assert verdicts(agent) == ["failure"]


def test_the_summary_lists_only_what_the_change_makes_stale(service, clone):
    folder = top(agent := clone("a"))
    commit_file(folder, "old.py", "one\n")
    agent.write("Stale already", "Text.", slug="old", about=str(folder / "old.py"))
    agent.write("<b>Retries</b>", "Text.", slug="retries", about=str(folder / "code.py"))
    commit_file(folder, "old.py", "two\n")
    agent.sync(push_all=True)
    git(folder, "switch", "-c", BRANCH)
    commit_file(folder, "other.py", "text")
    git(folder, "push", "origin", BRANCH)
    assert service.summary() == "This change makes no note stale.\n"
    commit_file(folder, "code.py", "changed\n")
    git(folder, "push", "origin", BRANCH)
    _, *listed = filter(None, service.summary().split("\n"))
    assert [line.split()[0] for line in listed] == ["retries"]


def test_a_notebook_on_its_own_branch_leaves_main_alone(service, clone, remote, monkeypatch):
    monkeypatch.chdir(folder := top(clone("a")))
    git(folder, "rm", "-r", "notebook")
    git(folder, "commit", "-m", "No notebook here")
    git(folder, "push")
    shutil.rmtree(folder / "notebook", ignore_errors=True)
    subprocess.run([PROJECT / "examples/notes-branch.sh"], check=True, capture_output=True)
    agent, main = Notebook.open(folder / "notebook", author="alice"), commit_of(remote, "main")
    agent.write("Note", "Text.", slug="n", about="code.py")
    git(folder, "switch", "-c", BRANCH)
    work(agent, folder, "code.py")
    git(folder, "push", "origin", BRANCH)
    agent.sync()
    service.notes_branch = "notes"
    service.judge("success")
    assert service.summary().split("\n")[-2].split()[0] == "n"
    agent.sync()
    assert (verdicts(agent), commit_of(remote, "main")) == (["success"], main)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflow():
    done = subprocess.run(["actionlint", JOBS / "github.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
