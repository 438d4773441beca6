"""`loom hook` as a host runs it, when things go wrong."""

import json
import os
import select
import subprocess
import sys

import pytest
from chat import POOL, Chat, set_config
from needs import needing
from support import git, set_file_age

from loom_cli.conversations.local import Local
from loom_cli.workspace import deadline
from loom_cli.workspace.locks import file_lock

USUAL_TIME = {"LOOM_HOOK_SECONDS": ""}


@pytest.fixture
def chat(disk):
    disk.write("Payments time out", "The connection pool runs dry at peak.", slug="pool-size")
    disk.connect("claude", check="make test")
    return Chat(disk)


@pytest.fixture
def fire(loom, chat):
    def fire(name, *arguments, env=None, **fields):
        return loom("hook", *arguments, stdin=json.dumps(chat.event(name, **fields)).encode(), env=env).stdout

    return fire


def trouble(disk):
    return " ".join(problem.message for problem in disk.doctor() if problem.path.endswith("/log"))


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"", "not a JSON object"),
        (b'{"prompt": "private', "not a JSON object"),
        (b"[" * 100_000, "not a JSON object"),
        (b'{"hook_event_name": "SessionStart", "session_id": 7}', "names no conversation"),
    ],
    ids=range(4),
)
def test_a_bad_event_is_logged(loom, disk, stdin, cause):
    done = loom("hook", stdin=stdin)
    assert (done.stdout, done.stderr) == (b"", b"")
    assert cause in trouble(disk)


@pytest.mark.parametrize("odd", [None, 7, [], {"command": []}, "\ud800\0"])
def test_fields_of_any_shape_are_no_fault(chat, odd):
    keys = "prompt source tool_input tool_response tool_output error last_assistant_message agent_id"
    for name in (
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    ):
        told = chat.send(name, tool_name="Bash", **dict.fromkeys(keys.split(), odd))
        assert bool(told) == (name == "SessionStart")


def test_without_a_notebook_or_with_bad_options_it_still_exits_0(loom, fire, disk, tmp_path_factory):
    done = loom("hook", stdin=b"{}", env={"LOOM_ROOT": ""}, cwd=tmp_path_factory.mktemp("empty"))
    assert (done.stdout, b"no notebook" in done.stderr) == (b"", True)
    assert b"pool-size" in fire("UserPromptSubmit", "--nonsense", prompt=POOL)
    assert fire("Stop", "--host", "vim") == b""
    assert "--nonsense" in trouble(disk)
    assert "no host 'vim'" in trouble(disk)
    assert "loom connect" in loom.at_terminal("hook").finish().text


def test_the_log_is_bounded(root, disk):
    for number in range(300):
        Local(str(root)).log("claude", f"Cause {number} {'abcdefg'[number % 7]}. " + "é" * 999)
    assert (root / ".loom/local/hooks/log").stat().st_size < 17_000
    assert trouble(disk).count("Cause 29") == 5


def test_a_held_lock_only_delays_the_record(fire, chat, disk, root):
    chat.prompt()
    with file_lock(str(root / ".loom/local/write.lock")):
        fire("SessionEnd", env=USUAL_TIME)
    assert list(disk.runs()) == []
    assert trouble(disk)
    Chat(disk, "later").start()
    assert len(disk.runs()) == 1


def test_a_missing_model_leaves_keywords(fire, disk, tmp_path):
    variables = {"LOOM_EMBEDDER": "local", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert b"pool-size" in fire("UserPromptSubmit", prompt="is the pool big enough for us?", env=variables)
    assert "not downloaded yet. Run `loom embed`" in trouble(disk)


def test_the_opening_waits_for_a_first_index(chat, disk, root):
    disk.pin("pool-size")
    for number in range(150):
        (root / f"n{number}.md").write_text("Text.")
    with deadline.within(0):
        opening = chat.start()
    assert ("loom search" in opening, "Pinned" in opening) == (True, False)
    assert "Pinned" in chat.prompt("yes")


def test_broken_settings_are_logged(fire, root):
    set_config(root, "holdout = 20")
    assert fire("SessionStart") == b""
    assert "`holdout`" in (root / ".loom/local/hooks/log").read_text()


def test_it_ends_though_stdin_stays_open(loom, disk):
    with subprocess.Popen(
        ["loom", "hook"], stdin=subprocess.PIPE, env=loom.environment(**USUAL_TIME)
    ) as process:
        assert process.wait(60) == 0
    assert "waiting for the event" in trouble(disk)


@pytest.mark.parametrize(
    "stuck",
    [
        needing("POSIX signals", "re.match('(a+)+b', 'a' * 99)"),
        "[sqlite3.connect('db', timeout=999).execute('BEGIN EXCLUSIVE') for _ in 'ab']",
    ],
)
def test_it_ends_wherever_it_is_stuck(loom, disk, tmp_path, stuck):
    program = (
        "import re, sqlite3; from loom_cli.cli import hook\n"
        f"hook.Hook.answer = lambda *_: {stuck}\n"
        "hook.HookProcess({}).run()"
    )
    variables = loom.environment(**USUAL_TIME)
    subprocess.run(
        [sys.executable, "-c", program], input=b"{}", env=variables, cwd=tmp_path, timeout=60, check=True
    )
    assert "ran out of time" in trouble(disk)


@pytest.mark.parametrize("late", ["PostToolUse", "SessionEnd"])
def test_an_event_is_noted_though_the_time_is_already_over(loom, chat, disk, root, late):
    program = (
        "import time; from loom_cli.cli import hook\n"
        "hook._EXIT_SHARE = 0.02\n"
        "sender = hook.sender\n"
        "hook.sender = lambda *given: time.sleep(2) or sender(*given)\n"
        "hook.HookProcess({}).run()"
    )
    chat.start()
    read = {"tool_name": "Read", "tool_input": {"file_path": str(root / "pool-size.md")}, "tool_response": {}}
    for name, fields in (("PostToolUse", read), ("SessionEnd", {})):
        if name == late:
            event = json.dumps(chat.event(name, **fields)).encode()
            subprocess.run([sys.executable, "-c", program], input=event, env=loom.environment(), check=True)
        else:
            chat.send(name, **fields)
    Chat(disk, "later").start()
    assert [[note.slug for note in run.notes] for run in disk.runs()] == [["pool-size"]]


def test_nothing_that_it_started_outlives_it(fire, tmp_path):
    git(tmp_path, "init")
    os.mkfifo(alive := tmp_path / "alive")
    (program := tmp_path / "bin/git").parent.mkdir()
    program.write_text(f"#!/bin/sh\nexec 3> '{alive}'\necho started >&3\nsleep 120\n")
    program.chmod(0o755)
    reader = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)
    fire("SessionStart", env={**USUAL_TIME, "PATH": f"{program.parent}:{os.environ['PATH']}"})
    if os.read(reader, 99):  # On a very busy machine the hook's time is over before it runs git.
        assert select.select([reader], [], [], 30)[0]
    assert os.read(reader, 99) == b""
    os.close(reader)


def test_two_at_once_show_a_note_once(loom, chat, tmp_path):
    (event := tmp_path / "event").write_text(json.dumps(chat.event("UserPromptSubmit", prompt=POOL)))
    line = f"loom hook < '{event}' & loom hook < '{event}'; wait"
    output = subprocess.run(line, shell=True, env=loom.environment(), capture_output=True).stdout
    assert output.count(b"[pool-size]") == 1


def test_a_link_in_a_strangers_notebook_is_not_followed(fire, root, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (root / ".loom/local/hooks").symlink_to(outside)
    assert fire("UserPromptSubmit", prompt=POOL) == b""
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("PostToolUse", {"tool_name": "Bash", "tool_input": {"command": "make test"}}),
        ("PostToolUse", {"tool_name": "Read", "tool_input": {"file_path": "a.py"}}),
        ("UserPromptSubmit", {"prompt": "Yes, go ahead."}),
        ("Stop", {"last_assistant_message": "It is well-tested."}),
    ],
)
def test_an_event_with_nothing_to_do_loads_little(loom, chat, name, fields):
    chat.prompt()
    chat.shell("ls")
    chat.file("Read", "b.py")
    command = [sys.executable, "-X", "importtime", "-m", "loom_cli", "hook"]
    event = json.dumps(chat.event(name, **fields))
    done = subprocess.run(command, input=event, env=loom.environment(), capture_output=True, text=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "loom_cli.conversations.hook" in loaded
    assert not loaded & {"typer", "sqlite3", "tomllib", "dataclasses", "loom_cli.partition"}


def test_doctor_says_whether_each_host_has_fired(chat, disk, root, loom):
    disk.connect("codex")
    chat.start()
    diagnosis = disk.doctor()
    assert [(one.host, bool(one.last_fired_at)) for one in diagnosis.hosts] == [
        ("claude", True),
        ("codex", False),
    ]
    assert ["/hooks" in problem.message for problem in diagnosis] == [True]
    assert "claude last fired just now" in loom.at_terminal("doctor").finish().text
    set_file_age(root / ".loom/local/hooks/claude.fired", 30)
    assert b"has not fired since" in loom("doctor").stdout
