"""The two commands that a person uses."""

import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest
from support import Loom, git, slugs

from loom_cli import ConflictError

LESSON = "The staging database refuses connections until the tunnel on port 6432 has been opened by hand."
PROMPT = "[q]uit: "
at_a_terminal = pytest.mark.needs("a pseudo-terminal")


@pytest.fixture
def loom(project):
    return Loom(project / "notebook")


@pytest.fixture
def stale(project, alice):
    alice.write("Retries", "Three tries.", slug="retries", about="pay.py:1-3")
    (project / "pay.py").write_text("import os\ndef pay():\n    tries = 5\n    return tries\n")


def press(terminal, shown, key):
    terminal.wait_for(shown)
    while not terminal.text.endswith(PROMPT):
        terminal._read()
    time.sleep(0.2)  # A key that comes before the terminal is in raw mode is dropped.
    return terminal.type(key)


def test_each_list_has_its_notes_and_commands(loom, alice, agent, stale):
    alice.write("Tunnel", LESSON, slug="tunnel")
    agent.write("Database tunnel", LESSON + " Really.", slug="again")
    alice.write("Why?", kind="question", slug="why")
    alice.answer(alice.ask("Answered?").slug, "Yes.")
    alice.mark("tunnel", "wrong", why="It is 5432.")
    status = loom.json("status")
    names = "drafts", "unreviewed", "corrections", "stale", "disputed", "near_copies", "questions"
    assert [[one["command"] for one in status[name]] for name in names] == [
        [],
        ["loom review again"],
        [],
        ["loom review retries"],
        ["loom review tunnel"],
        ["loom review again"],
        ["loom answer why"],
    ]
    assert (
        "stale\tretries\tStale: pay.py:1-3 has changed.\tloom review retries\n"
        in loom("status").stdout.decode()
    )


def test_what_is_unshared_is_known_offline(project, alice):
    assert (alice.status().unshared, alice.status().unshared_files) == ([], 0)
    alice.write("Gone", slug="gone")
    alice.sync()
    git(project, "remote", "set-url", "origin", project / "unreachable")
    alice.write("First", slug="first")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "First")
    alice.write("Second", slug="a b/second")
    alice.files.rm("gone.md")
    alice.mark("first", "helpful")
    status = alice.status()
    assert [(one.slug, one.title, one.why) for one in status.unshared] == [
        ("a b/second", "Second", "Not committed."),
        ("first", "First", "Not pushed."),
        ("gone", "", "Deleted. Not committed."),
    ]
    assert status.unshared_files == 1


def test_status_needs_no_git(loom, agent):
    agent.write("Tunnel", LESSON)
    done = loom("status", env={"PATH": str(Path(sys.executable).parent)})
    assert done.stdout.startswith(b"unreviewed\t")
    assert b"not yet shared is unknown" in done.stderr


def test_accepting_ends_staleness_and_the_disputes_so_far(alice, stale):
    bob = alice.acting_as(author="bob")
    bob.mark("retries", "wrong")
    assert "-    tries = 3\n+    tries = 5\n" in alice.review_diffs("retries")[0].diff
    alice.review("retries", accept=True)
    assert alice.status().to_review() == {}
    bob.mark("retries", "wrong")
    assert slugs(alice.status().disputed) == ["retries"]


def test_code_that_was_never_committed_has_no_diff(project, alice):
    (project / "new.py").write_text("a = 1\n")
    alice.write("New", slug="new", about="new.py")
    (project / "new.py").write_text("a = 2\n")
    (diff,) = alice.review_diffs("new")
    assert (diff.diff, "No recent commit" in diff.warnings[0]) == ("", True)


def test_outside_a_terminal_review_says_what_to_do(loom, agent):
    agent.write("Tunnel", LESSON, slug="tunnel")
    for arguments in ([], ["tunnel"]):
        assert b"`loom review NOTE --accept`" in loom("review", *arguments, status=2).stderr
    assert b"NOTE is missing" in loom("review", "--accept", status=2).stderr
    assert b"one of the two" in loom("review", "tunnel", "--accept", "--reject", status=2).stderr
    assert loom.json("review", "tunnel", "--reject")["decision"] == "rejected"


@at_a_terminal
def test_one_key_for_each_note(loom, alice, agent, stale):
    for name in ("good", "bad", "later", "rough"):
        agent.write(name.title(), f"The [red]{name}[/red] text.", slug=name)
    terminal = loom.at_terminal("review", env={"EDITOR": "echo ' Edited.' >>"}, columns=80)
    press(terminal, "1 of 5", "\x1b[A")
    press(terminal, "1 of 5", "a")
    press(terminal, "2 of 5", "r")
    press(terminal, "3 of 5", "s")
    press(terminal, "4 of 5", "e")
    press(terminal, "Edited.", "a")
    press(terminal, "+    tries = 5", "q").finish()
    assert "Accepted 2, rejected 1, 2 left." in terminal.text
    assert "The [red]good[/red] text." in terminal.text
    assert (list(alice.status().to_review()), slugs(alice.trash.list())) == (["later", "retries"], ["bad"])


@at_a_terminal
def test_ctrl_c_keeps_what_was_decided(loom, alice, agent):
    agent.write("First", slug="first")
    agent.write("Second", slug="second")
    terminal = press(loom.at_terminal("review"), "1 of 2", "a")
    press(terminal, "2 of 2", "\x03").finish(130)
    assert slugs(alice.status().unreviewed) == ["second"]


@at_a_terminal
def test_status_is_short(loom, agent):
    for number in range(30):
        agent.write(f"Lesson number {number} with a title that is rather long", f"Text {number}.")
    lines = loom.at_terminal("status", columns=80).finish().text.strip().splitlines()
    assert len(lines) <= 12
    assert max(map(len, lines)) <= 80
    assert "By agents, not reviewed (30)  next: loom review" in lines


def test_conflict_markers_are_neither_accepted_nor_sent_to_sync(loom, alice, agent):
    markers = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
    agent.write("Example", f"```\n{markers}```\n", slug="example")
    file = Path(alice.root, agent.write("Torn", "Text.\n", slug="torn").path)
    file.write_text(file.read_text() + markers)
    with pytest.raises(ConflictError, match="conflict markers"):
        alice.review("torn", accept=True)
    alice.review("example", accept=True)
    assert [one.command for one in alice.status().unshared] == ["loom sync", "loom doctor"]
    assert b"torn.md:" in loom("doctor", status=1).stdout


@at_a_terminal
def test_the_prompt_names_the_note(loom, agent):
    agent.write("Tall " * 30, "A line.\n\n" * 60, slug="tall-one")
    lines = press(loom.at_terminal("review", columns=80), "1 of 1", "q").finish().text.splitlines()
    above = next(line for line, following in pairwise(lines) if PROMPT in following)
    assert above.startswith("tall-one  Tall Tall")
