"""Where Windows differs: devices, drives, pipes, open files and the search for programs.

Each test holds on every system, and can fail on Windows.
"""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conversations.chat import Chat
from needs import IS_WINDOWS

from loom_cli import GitError, NotFoundError
from loom_cli.cli import launching
from loom_cli.workspace.disk import DiskBackend
from loom_cli.workspace.gitcmd import Git


@pytest.mark.parametrize("name", ["Con", "nul", "aux.txt", "Fix: retries", "c:d"])
def test_a_device_or_a_drive_is_a_name_like_any_other(disk, name):
    with pytest.raises(NotFoundError):
        disk.read(name)
    slug = disk.write(name, "text").slug
    assert disk.read(name).slug == slug


def test_the_null_device_is_no_terminal(loom):
    options = {"env": loom.environment(), "stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    assert subprocess.run(["loom", "export"], stdout=subprocess.DEVNULL, **options).returncode == 0
    assert b"input is empty" in subprocess.run(["loom", "write", "Title"], **options).stderr


def test_a_file_that_is_being_read_is_changed_once_it_is_closed(tmp_path):
    backend, file = DiskBackend(str(tmp_path)), tmp_path / "a.txt"
    file.write_text("old")
    threading.Timer(0.5, file.open().close).start()
    backend.write({"a.txt": b"new"})
    assert file.read_text() == "new"
    threading.Timer(0.5, file.open().close).start()
    backend.remove(["a.txt"])
    assert not file.exists()


def test_a_file_from_another_drive_than_home_is_imported(loom, tmp_path):
    (tmp_path / "plan.md").write_text("# Plan")
    home = {"USERPROFILE": "Q:\\home", "LOOM_ROOT": "", "LOOM_PERSONAL": str(tmp_path / "personal")}
    assert loom.json("--personal", "import", tmp_path / "plan.md", env=home)["notes"] == 1


def test_a_notebook_on_another_drive_than_the_project_is_connected(disk):
    """In `make windows`, this file and the temporary folder are on different drives."""
    connection = disk.connect("codex", project=Path(__file__).parent, dry_run=True)
    assert "outside the project" in " ".join(connection.next_steps)


def test_a_path_as_git_bash_spells_it_is_followed(disk, tmp_path):
    disk.write("Pool", "Forty.", slug="pool")
    disk.connect("claude", check="pytest")
    project = re.sub(r"\A(\w):", lambda drive: f"/{drive[1].lower()}", tmp_path.as_posix())
    chat = Chat(disk)
    chat.start()
    chat.shell(f'cat "{project}/notebook/pool.md"')
    chat.shell(f'cd "{project}" && pytest')
    chat.end()
    assert [(run.verdict, len(run.notes)) for run in disk.runs()] == [("success", 1)]


def test_no_program_is_taken_from_the_current_folder(tmp_path, monkeypatch):
    for name in ("git.exe", "notepad.exe"):
        shutil.copy(Path(os.environ["COMSPEC"] if IS_WINDOWS else sys.executable), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    monkeypatch.setenv("PATHEXT", ".exe")
    with pytest.raises(GitError, match="Cannot run git"):
        Git(str(tmp_path)).attempt("status")
    assert launching.find_installed("notepad") is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert launching.find_installed("notepad") == str(tmp_path / "notepad.exe")
