"""`connect` with no host, and what it and `doctor` say about hosts' default settings."""

import errno
import json
import os
import subprocess

import pytest
from support import need, tracked_files

from loom_cli import InvalidInputError, NotFoundError
from loom_cli.hosts import host_named
from loom_cli.workspace.disk import translate

PLUGIN = ".opencode/plugins/loom.js"


@pytest.fixture
def programs(tmp_path_factory, monkeypatch):
    """A folder on the PATH. The folders of any hosts that this machine has are taken off it."""
    folder, names = (
        tmp_path_factory.mktemp("programs"),
        ("claude", "codex", "gemini", "cursor", "copilot", "opencode"),
    )
    kept = [
        one
        for one in os.environ["PATH"].split(os.pathsep)
        if not any(os.path.exists(os.path.join(one, name)) for name in names)
    ]
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), *kept]))
    return folder


def test_it_connects_those_that_the_project_or_the_path_shows(loom, tmp_path, programs):
    (tmp_path / "CLAUDE.md").write_text("Be brief.\n")
    (tmp_path / "AGENTS.md").write_text("Many hosts read this.\n")
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (programs / ("opencode.exe" if os.name == "nt" else "opencode")).touch(0o755)
    before = tracked_files(tmp_path)
    done = loom("connect", "--check", "make test", cwd=tmp_path)
    assert b"In use: claude (CLAUDE.md), opencode (opencode on the PATH)." in done.stderr
    again = json.loads(loom("connect", "--json", cwd=tmp_path).stdout)
    assert (again["host"], again["hosts"], again["files"]) == ("claude", ["claude", "opencode"], [])
    loom("connect", "codex", "--check", "make test", cwd=tmp_path)
    removal = json.loads(loom("connect", "--remove", "--json", cwd=tmp_path).stdout)
    assert (removal["hosts"], tracked_files(tmp_path)) == (["claude", "codex", "opencode"], before)
    assert "No host is connected" in loom.at_terminal("connect", "--remove", cwd=tmp_path).finish().text


@pytest.mark.usefixtures("programs")
def test_with_no_sign_of_a_host_it_asks_for_one(disk):
    with pytest.raises(NotFoundError, match="Name one of claude, codex"):
        disk.connect()


@pytest.mark.usefixtures("programs")
def test_one_hosts_broken_file_leaves_all_unconnected(disk, tmp_path):
    (tmp_path / "CLAUDE.md").touch()
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/settings.json").write_text("{")
    before = tracked_files(tmp_path)
    for remove in (False, True):
        with pytest.raises(InvalidInputError, match=r"\.gemini/settings\.json"):
            disk.connect(remove=remove)
    assert tracked_files(tmp_path) == before


def fire(notebook, name):
    start = next(event for event, kind in host_named(name).events.items() if kind == "start")
    notebook.hook({"hook_event_name": start, "session_id": "s", "source": "startup"}, host=name)


@pytest.mark.parametrize(
    ("name", "advice", "cure"),
    [
        ("claude", "will load no hook", {"global_": True}),
        ("gemini", "will load no hook", {"global_": True}),
        ("codex", "sandbox keeps the agent", {"allow": True}),
    ],
)
def test_connect_and_doctor_say_what_to_do_about_a_subfolder(disk, tmp_path, monkeypatch, name, advice, cure):
    def advised():
        return advice in str(disk.connect(name).next_steps), advice in str(disk.doctor().results)

    disk.connect(name)
    fire(disk, name)
    monkeypatch.chdir(tmp_path)
    assert advised() == (True, False)
    (tmp_path / "src").mkdir()
    monkeypatch.chdir("src")
    assert advised() == (True, True)
    disk.connect(name, **cure)
    assert advised() == (False, False)


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES, errno.EPERM])
def test_an_error_that_a_sandbox_gives_advises_asking_for_access(code):
    message = str(translate(OSError(code, os.strerror(code)), "write", "a.md"))
    assert ("ask for write access" in message, "copy" in message) == (True, False)


def test_a_plugin_keeps_its_users_command_and_a_formatters_layout(disk, tmp_path):
    need("prettier")
    disk.connect("opencode")
    (file := tmp_path / PLUGIN).write_text(file.read_text().replace('"loom hook', '"uv run loom hook'))
    subprocess.run(["prettier", "--write", "--single-quote", "--no-semi", "--use-tabs", file], check=True)
    assert disk.connect("opencode").files == []
    disk.acting_as(user="ann").connect("opencode")
    assert '"uv run loom hook --host opencode --user ann"' in file.read_text()
    disk.connect("opencode", remove=True)
    assert not (tmp_path / ".opencode").exists()


@pytest.mark.parametrize("save", [bytes.rstrip, lambda data: data.replace(b"\n", b" \r\n") + b"\r\n"])
def test_a_file_that_an_editor_only_saved_is_still_looms(disk, tmp_path, save):
    for change in disk.connect("opencode").files:
        (file := tmp_path / change.path).write_bytes(save(file.read_bytes()))
    assert disk.connect("opencode").files == []
    assert [change.action for change in disk.connect("opencode", remove=True).files] == ["deleted"] * 2


def test_a_plugin_that_the_user_changed_otherwise_stays(disk, tmp_path):
    disk.connect("opencode")
    (file := tmp_path / PLUGIN).write_text(edited := file.read_text().replace("10_000", "20_000"))
    for remove in (False, True):
        assert any("was kept" in step for step in disk.connect("opencode", remove=remove).next_steps)
    assert file.read_text() == edited
