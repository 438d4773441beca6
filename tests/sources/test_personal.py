"""The user's own notebook, which is the source `me` in every project."""

import re

import pytest
from sourced import Project
from support import git

from loom_cli import Notebook

PROXY = "pip install hangs behind the Initech proxy"


@pytest.fixture
def personal(project):
    body = "Export HTTPS_PROXY for zscaler before pip install, or it hangs."
    project.loom("write", "--personal", "Initech proxy", "--slug", "proxy", "--body", body)
    return Notebook.open(personal=True, author="alice")


@pytest.fixture
def bare(tmp_path, loom):
    """A project without a notebook."""
    return Project(tmp_path / "bare", loom)


def test_nothing_is_made_until_it_is_used(project, home, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOM_PERSONAL", str(tmp_path / "mine"))
    project.loom("search", "proxy")
    assert ("--personal" in project.fire("SessionStart"), (tmp_path / "mine").exists()) == (False, False)
    project.loom("--personal", "write", "Mine", "--slug", "mine", "--body", "Text")
    assert (tmp_path / "mine/mine.md").exists()
    project.loom("--personal", "--root", "notebook", "list", status=2)


def test_its_notes_come_up_labelled_and_leave_no_trace(project, disk, personal):
    assert "loom write --personal" in project.fire("SessionStart")
    brief = project.prompt(PROXY)
    assert ("[me:proxy]" in brief, "(personal, " in brief) == (True, True)
    session = {"CLAUDE_CODE_SESSION_ID": "talk-1"}
    project.loom("search", "zscaler initech", env=session)
    project.loom("mark", "me:proxy", "helpful", "--why", "zscaler", env=session)
    project.fire("SessionEnd")
    assert (disk.read("me:proxy").helpful_count, list(disk.list())) == (1, [])
    assert not re.search(
        f"initech|zscaler|proxy|{personal.read('proxy').id}", project.all_that_git_would_take()
    )


def test_it_is_changed_only_with_the_option(project, personal):
    assert b"--personal" in project.loom("update", "me:proxy", "--body", "New", status=4).stderr
    project.loom("update", "--personal", "me:proxy", "--body", "New")
    assert project.loom("read", "Initech proxy").stdout == b"New"


def test_a_dispute_in_it_holds_in_every_project(project, personal):
    personal.mark("proxy", "wrong")
    assert project.prompt(PROXY) == ""


def test_a_shared_note_cannot_name_a_personal_one(project, disk, personal):
    disk.write("Old", slug="old")
    project.loom("supersede", "old", "me:proxy", status=2)


def test_another_users_partition_does_not_see_it(disk, personal):
    assert list(disk.acting_as(user="ann").search("proxy")) == []


def test_it_serves_a_project_without_a_notebook(bare, personal):
    personal.write("Typing", "Annotate every function.", about="*.py")
    bare.put("app.py", "")
    opening = bare.fire("SessionStart")
    assert ("personal notebook" in opening, "shared" in opening) == (True, False)
    assert "[me:proxy]" in bare.prompt(PROXY)
    assert "Annotate every function." in bare.read_file("app.py")
    assert b"zscaler" in bare.loom("read", "me:proxy", env={"CLAUDE_CODE_SESSION_ID": "talk-1"}).stdout
    assert bare.found("zscaler") == ["me:proxy"]
    assert b"--personal" in bare.loom("write", "Title", "--body", "Text", status=3).stderr
    bare.fire("SessionEnd")
    assert (git(bare.top, "status", "--porcelain"), list(personal.runs())) == ("A  app.py\n", [])


def test_a_hook_without_options_joins_the_projects_own(bare, personal):
    notebook = Notebook.init(bare.top / "docs/notes")
    notebook.connect("claude", project=bare.top)
    for options in (["--root", "docs/notes"], []):
        said = bare.fire("UserPromptSubmit", options=options, prompt=PROXY)
        assert ("[me:proxy]" in said) == bool(options)
    bare.fire("SessionEnd")
    assert [run.shown for run in notebook.runs()] == [["me:proxy"]]
