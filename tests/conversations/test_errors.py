"""A note that quotes an error comes with the failure."""

import pytest
from chat import Chat

# What the real tools printed, shortened.
PYTEST = """\
==================================== ERRORS ====================================
______________________ ERROR collecting tests/test_cli.py ______________________
ImportError while importing test module '/home/ann/shop/tests/test_cli.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
tests/test_cli.py:1: in <module>
    import {0}
E   ModuleNotFoundError: No module named '{0}'
=========================== short test summary info ============================
ERROR tests/test_cli.py
!!!!!!!!!!!!!!!!!!!! Interrupted: 1 error during collection !!!!!!!!!!!!!!!!!!!!
=============================== 1 error in 0.08s ===============================
"""
NODE = """\
node:fs:448
    return binding.readFileUtf8(path, stringToFlags(options.flag));
                   ^

Error: ENOENT: no such file or directory, open '/home/ann/shop/config/{0}'
    at Object.readFileSync (node:fs:448:20)
"""
CARGO = """\
\x1b[1m\x1b[91merror[E0432]\x1b[0m\x1b[1m: unresolved import `{0}`\x1b[0m
 --> src/main.rs:1:5
error: could not compile `shop` (bin "shop") due to 1 previous error
"""
#: What a note quotes, an output with a gap, what fills it for this error, and what for another.
ERRORS = [
    ("No module named 'click'", PYTEST, "click", "yaml"),
    (PYTEST.format("click"), PYTEST, "click", "yaml"),
    ("ENOENT: no such file or directory, open '/ci/work/config/keys.json'", NODE, "keys.json", "users.json"),
    ("unresolved import `serde_json`", CARGO, "serde_json", "tokio"),
    ("KeyError: 'tenant'", "Traceback (most recent call last):\nKeyError: '{}'", "tenant", "region"),
    ("connect ECONNREFUSED 127.0.0.1:5432", "Error: connect ECONNREFUSED 127.0.0.1:{}", "5432", "6379"),
    (
        "Lock wait timed out after 30s on ledger",
        "ERROR Lock wait timed out after 51s on {}",
        "ledger",
        "carts",
    ),
    (
        "`test_refund_keeps_currency` is flaky",
        "FAILED a.py::test_{}_currency - assert 1",
        "refund_keeps",
        "x",
    ),
    ("undefined: ledger.Rebalance", "pay/pay.go:12:9: undefined: ledger.{}", "Rebalance", "Close"),
    ("protoc: command not found", "bash: line 1: {}: command not found", "protoc", "terraform"),
    (
        "Named export 'parse' not found",
        "SyntaxError: Named export '{}' not found. The requested module 'papaparse' is a CommonJS module",
        "parse",
        "unparse",
    ),
    (
        "TS2307: Cannot find module '@shop/ui'",
        "src/a.ts(3,21): error TS2307: Cannot find module '@shop/{}' or its corresponding type declarations.",
        "ui",
        "api",
    ),
    ("Verbindung zur Datenbank abgelehnt", "Fehler: Verbindung zur {} abgelehnt", "Datenbank", "Kasse"),
]


@pytest.fixture
def chat(disk):
    disk.write("Style", "An AssertionError means that a test failed with exit code 1.", slug="style")
    return Chat(disk)


@pytest.fixture
def click(disk):
    body = (
        "It says `No module named 'click'`.\n\n" + "More of the story. " * 50 + "\n\n## Fix\n\nRun make venv."
    )
    disk.write("The environment is old", body, slug="venv")


@pytest.mark.parametrize(("quoted", "output", "same", "other"), ERRORS, ids=lambda value: value[:20])
def test_only_the_same_error_brings_the_note_up(chat, disk, quoted, output, same, other):
    disk.write("Known trouble", f"When you see this, start afresh.\n\n```\n{quoted}\n```", slug="known")
    assert chat.shell("make test", 2, output.format(other)) == ""
    assert "[known]" in chat.shell("make test", 2, output.format(same))


def test_the_cure_comes_once_and_leaves_a_trace(chat, disk, click):
    chat.prompt("run the tests")
    shown = chat.shell("pytest", 2, PYTEST.format("click"))
    assert ("> Run make venv." in shown, "More of the story" in shown) == (True, False)
    assert chat.shell("pytest", 2, PYTEST.format("click")) == ""
    chat.end()
    assert [(run.shown, run.notes) for run in disk.runs()] == [(["venv"], [])]


@pytest.mark.parametrize(
    ("command", "output", "is_failure"),
    [
        ("pytest 2>&1 | tail -20", PYTEST.format("click"), True),
        ("pytest || true", PYTEST.format("click"), True),
        ("python a.py 2>&1 | head", "ModuleNotFoundError: No module named 'click'", True),
        ("pytest", PYTEST.format("click"), False),
        ("pytest -s | tail", "ERROR ModuleNotFoundError: No module named 'click'\n3 passed in 0.1s", False),
        ("cat old.log | tail", PYTEST.format("click"), False),
        ("git log -p | grep -C9 click", PYTEST.format("click"), False),
    ],
    ids=range(7),
)
def test_with_status_0_only_a_plain_failure_counts(chat, click, command, output, is_failure):
    assert ("[venv]" in chat.shell(command, 0, output)) == is_failure


def test_a_host_that_tells_no_status(chat, click):
    tool = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "turn_id": "1"}
    assert "[venv]" in chat.send("PostToolUse", tool_response=PYTEST.format("click"), **tool)


@pytest.mark.parametrize(
    "output", ["", "AssertionError", "E   assert 1 == 2\n1 failed", '\0"NEAR( \ud800 error: * (']
)
def test_what_any_failure_says_brings_up_nothing(chat, output):
    assert chat.shell("make test", 1, output) == ""


def test_a_disputed_note_stays_out(chat, disk, click):
    disk.mark("venv", "wrong")
    assert chat.shell("pytest", 2, PYTEST.format("click")) == ""


def test_an_error_in_the_middle_of_a_paste(chat, click):
    log = "".join(f"worker{number} heartbeat sent\n" for number in range(100))
    assert "[venv]" in chat.prompt(f"what now?\n{log}{PYTEST.format('click')}{log}")
