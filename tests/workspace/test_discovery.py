"""Finding a notebook that is not in `notebook/`, from other folders of its repository."""

import json
import os
import re
import shutil
import subprocess

import pytest
from support import Loom, git

from loom_cli import Notebook

loom = Loom("")


@pytest.fixture
def project(tmp_path):
    top = tmp_path / "project"
    (top / "src").mkdir(parents=True)
    (top / "src/pay.py").write_text("")
    git(top, "init")
    loom("init", "docs/notes", cwd=top)
    Notebook.open(top / "docs/notes").write("Connection pool", "It holds forty.", slug="pool")
    return top


def found(folder, *options, **more):
    return [hit["slug"] for hit in loom.json(*options, "search", "pool", cwd=folder, **more)["results"]]


def clone_of(project):
    git(project, "add", "--all")
    git(project, "commit", "-m", "Add notes")
    git(project.parent, "clone", "project", "clone")
    return project.parent / "clone"


def test_a_plain_command_finds_it_from_any_folder(project):
    assert found(project) == found(project / "src") == found(project / "docs") == ["pool"]
    assert git(project, "status", "--porcelain") == "?? docs/\n?? src/\n"


def test_a_fresh_clone_asks_git_only_once(project, tmp_path):
    clone = clone_of(project)
    trace = tmp_path / "trace"
    for _ in range(2):
        assert found(clone / "src", env={"GIT_TRACE": str(trace)}) == ["pool"]
    assert trace.read_text().count("*/.loom/config.toml") == 1
    assert git(clone, "status", "--porcelain") == ""


def test_a_linked_work_tree_uses_its_own_copy(project, tmp_path):
    clone_of(project)
    git(project, "worktree", "add", tmp_path / "linked")
    loom("write", "New", "--slug", "new", "--body", "Text.", cwd=tmp_path / "linked/src")
    assert (tmp_path / "linked/docs/notes/new.md").exists()


def test_it_is_found_again_after_a_move(project):
    (project / "docs/notes").rename(project / "wiki")
    assert found(project / "src") == ["pool"]


def test_of_several_none_is_guessed(project):
    loom("init", "backup", cwd=project)
    assert found(project / "src") == ["pool"]
    clone = clone_of(project)
    assert b"several notebooks" in loom("list", cwd=clone, status=3).stderr
    loom("init", "docs/notes", cwd=clone)
    assert found(clone / "src") == ["pool"]


def test_a_fixture_is_not_the_projects_notebook(tmp_path):
    git(tmp_path, "init")
    Notebook.init(tmp_path / "tests/sample")
    assert b"no notebook" in loom("list", cwd=tmp_path, status=3).stderr


def test_nothing_leads_out_of_the_repository(project, tmp_path):
    shutil.move(project / "docs/notes", tmp_path / "outside")
    (project / "docs/notes").symlink_to(tmp_path / "outside")
    loom("list", cwd=project, status=3)
    for place in ("../outside", str(tmp_path / "outside"), "\0"):
        (project / ".git/loom-notebook").write_text(place)
        loom("list", cwd=project, status=3)


def test_a_new_notebook_that_hides_it_is_warned_of(project):
    assert b"docs/notes already" in loom("init", cwd=project).stderr


def test_a_relative_root_is_looked_for_upward(project):
    assert found(project / "src", "--root", "docs/notes") == ["pool"]
    assert found(project / "src", env={"LOOM_ROOT": "docs/notes"}) == ["pool"]
    assert b"no folder 'docs/none'" in loom("--root", "docs/none", "list", cwd=project, status=3).stderr
    loom("--root", "docs/notes", "init", cwd=project / "src")
    assert (project / "src/docs/notes/.loom").is_dir()


@pytest.mark.parametrize("has_namesake", [False, True])
def test_the_command_that_the_hook_teaches_works_in_a_subfolder(project, has_namesake):
    def shell(command, stdin="", **variables):
        environment = os.environ | variables
        return subprocess.check_output(
            command, shell=True, cwd=project / "src", input=stdin, text=True, env=environment
        )

    loom("connect", "claude", cwd=project)
    if has_namesake:
        (project / "src/docs/notes").mkdir(parents=True)
        assert shell("loom --root docs/notes list") == ""
    hooks = json.loads((project / ".claude/settings.json").read_text())["hooks"]
    event = {"hook_event_name": "SessionStart", "session_id": "chat-1", "cwd": str(project / "src")}
    opening = shell(hooks["SessionStart"][0]["hooks"][0]["command"], json.dumps(event))
    taught = re.search(r"`(loom [^`]*read) SLUG`", opening)[1]
    assert "forty" in shell(f"{taught} pool", CLAUDE_CODE_SESSION_ID="chat-1")
