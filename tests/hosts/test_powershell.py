"""Hooks that PowerShell runs, and agents whose shell it is."""

import json
import os
import shutil
import subprocess

import pytest
from conversations.chat import Chat
from support import need

from loom_cli.conversations.shell import steps_of
from loom_cli.hosts import host_named
from loom_cli.hosts.powershell import as_posix

PASSED = "....\n4 passed in 0.02s\n"


def commands(project, name):
    events = json.loads((project / host_named(name).hooks_file).read_text())["hooks"]
    return {
        hook["command"] for listed in events.values() for one in listed for hook in one.get("hooks", [one])
    }


def run_in(shell, command, folder, event, path=None):
    if shell == "pwsh" and not shutil.which(shell):
        pytest.skip("PowerShell is not installed")
    need(shell)
    flags = ["-NoProfile", "-NonInteractive", "-Command"] if shell == "pwsh" else ["-c"]
    variables = {"PATH": path or os.environ["PATH"], "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    return subprocess.run(
        [shutil.which(shell), *flags, command],
        cwd=folder,
        env=os.environ | variables,
        input=json.dumps(event, ensure_ascii=False).encode(),
        capture_output=True,
    )


@pytest.mark.parametrize(
    ("name", "shell"),
    [*(("gemini", shell) for shell in ("pwsh", "sh", "bash", "zsh")), ("cursor", "pwsh"), ("codex", "fish")],
)
def test_the_hooks_command_answers_in_each_shell_and_never_fails(disk, tmp_path, name, shell):
    disk.write("Größe of the connection pool", "The pool holds forty connections.")
    disk.connect(name)
    (command,) = commands(tmp_path, name)
    kind = next(key for key, value in host_named(name).events.items() if value == "prompt")
    event = {
        "hook_event_name": kind,
        "session_id": "s",
        "cwd": str(tmp_path),
        "prompt": "Größe connection pool",
    }
    before = set(tmp_path.iterdir())
    done = run_in(shell, command, tmp_path, event)
    assert (done.returncode, "Größe" in str(json.loads(done.stdout))) == (0, True)
    assert set(tmp_path.iterdir()) == before
    (old := tmp_path / "bin/loom").parent.mkdir()
    old.write_text("#!/bin/sh\necho No such command >&2\nexit 2\n")
    old.chmod(0o755)
    done = run_in(shell, command, tmp_path, event, f"{old.parent}{os.pathsep}{os.environ['PATH']}")
    assert (done.returncode, done.stdout) == (0, b"")


def test_connect_renews_what_an_earlier_release_wrote(disk, tmp_path):
    disk.connect("claude")
    new = (file := tmp_path / ".claude/settings.json").read_text()
    old = new.replace(host_named("claude").hook_ending, " 2>/dev/null || true").replace("PowerShell|", "")
    file.write_text(old)
    assert [change.path for change in disk.connect("claude").files] == [".claude/settings.json"]
    assert file.read_text() == new != old
    file.write_text(tuned := new.replace("|PowerShell|Read", ""))
    disk.connect("claude")
    assert file.read_text() == tuned


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"& '.\.venv\Scripts\python.exe' -m pytest tests\unit", [["pytest", "tests/unit"]]),
        (r"Set-Location -Path 'my app'; .\gradlew.bat test", [["cd", "my app"], ["./gradlew", "test"]]),
        ("Get-Content a.py -TotalCount 20", [["head", "-n", "20", "a.py"]]),
        ("gc a.py | select -Skip 9 -First 5", [["cat", "a.py"], ["sed", "-n", "10,14p"]]),
        ("$env:CI = '1'; npm.cmd `\n  test", [["export", "CI=1"], ["npm", "test"]]),
        ("git commit -m @'\nmake test\n'@", [["git", "commit", "-m", ""]]),
        ('"status $LASTEXITCODE" # make test', [["echo", "status $?"]]),
    ],
)
def test_a_line_is_read_as_its_posix_counterpart(line, words):
    assert [step.words for step in steps_of(as_posix(line))] == words


@pytest.mark.parametrize(
    ("line", "status", "output", "verdict"),
    [
        ("pytest", 0, "", "success"),
        ("pytest", 1, "", "failure"),
        ("pytest 2>$null; exit $LASTEXITCODE", 1, "", "failure"),
        ("cd .; if ($?) { pytest }", 0, "", "success"),
        ("pytest *>&1 | Select-Object -Last 5", 0, PASSED, "success"),
        ("pytest | Out-Null", 0, "", "none"),
        ('pytest; Write-Host "exit $LASTEXITCODE"', 0, "exit 1", "failure"),
        ("$out = pytest; $out | Select-Object -Last 1", 0, "", "none"),
        ("if (Test-Path tests) { echo found; pytest; }", 0, "", "none"),
        ("cd .; if ($?) { echo ready } else { pytest }", 0, "", "none"),
        ("cd . # top\nif ($?) { pytest }", 1, "", "failure"),
        ("cd .; if ($LASTEXITCODE -eq 0) { pytest }", 0, "", "none"),
        ("echo a\n<#\npytest\n#>", 0, "", "none"),
        ("if (-not (Test-Path a)) { exit 0 }; pytest", 0, "", "none"),
        ("if (-not (Test-Path a)) { return }; pytest", 0, PASSED, "success"),
        (
            "pytest; exit $LASTEXITCODE",
            0,
            "The term 'pytest' is not recognized as a name of a cmdlet",
            "none",
        ),
        ("try { pytest } catch { }", 0, "", "none"),
        ("pytest", 1, "pytest: The term 'pytest' is not recognized as a name of a cmdlet, function", "none"),
    ],
)
def test_claudes_powershell_tool_gives_verdicts(disk, line, status, output, verdict):
    disk.write("Pool", "Forty.", slug="pool")
    disk.connect("claude", check="pytest")
    chat = Chat(disk)
    chat.start()
    chat.shell("loom.exe read pool", tool="PowerShell")
    chat.shell(line, status, output, tool="PowerShell")
    chat.end()
    assert [(run.verdict, len(run.notes)) for run in disk.runs()] == [(verdict, 1)]


def test_the_advice_on_a_hidden_status_suits_powershell(disk):
    disk.connect("claude", check="pytest")
    chat = Chat(disk)
    chat.start()
    advice = chat.shell("pytest | Out-Null", tool="PowerShell")
    assert ("no pipe" in advice, "pipefail" in advice) == (True, False)
