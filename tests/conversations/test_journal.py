"""The journal's lines on disk, which outlast an upgrade."""

import json

from loom_cli.conversations.journal import Journal
from loom_cli.conversations.local import Local
from loom_cli.conversations.state import Origin

RELEASED = [
    {"began": {"host": "claude", "user": "ann", "author": "bot", "process": "7:9", "run": None}},
    {"owed": True},
    {"holdout": False},
    {"logged": True},
    {"started": "startup"},
    {"active": True},
    {"shown": ["old"], "aliases": [["an old note", "old"]], "agent": ""},
    {"compacted": True, "owed": True},
    {"shown": ["pool"], "aliases": [], "agent": "sub"},
    {"asked": ["0badf00d"], "agent": "sub"},
    {"settings": 5, "checks": ["make test"]},
    {"check": "make test", "passed": False},
    {"edited": ["/a.py"]},
    {"named": ["pool"]},
    {"commits": ["abc"], "patches": ["def"]},
    {"active": False},
]


def journal_of(root, entries):
    local = Local(str(root))
    local.write("chat.open", "\n".join(json.dumps({"at": 1.5, **entry}) for entry in entries))
    return Journal(local, "chat")


def test_it_reads_what_the_last_release_wrote(root):
    journal = journal_of(root, RELEASED)
    state, run = journal.state, journal.state.run
    assert (journal.is_open, journal.is_over, journal.run_id) == (True, True, "chat")
    assert (state.origin.host, state.origin.user, state.origin.process) == ("claude", "ann", "7:9")
    assert (state.held_out, state.opening_due, state.last_start) == (False, True, None)
    assert (state.shown_to, state.searched_for) == ({"sub": {"pool"}}, {"sub": {"0badf00d"}})
    assert (state.ever_shown, state.aliases) == ({"old", "pool"}, {"an old note": "old"})
    result = run.check_results["make test"]
    assert (run.checks, run.settings_stamp, result.passed, result.stands) == (["make test"], 5, False, True)
    assert (run.edited, run.named, run.commits, run.patches) == ({"/a.py"}, {"pool"}, ["abc"], ["def"])


def test_it_writes_what_the_last_release_reads(root):
    journal = Journal(Local(str(root)), "chat")
    journal.begin(Origin(host="claude", user="ann", author="bot", process="7:9"))
    journal.set_opening_due(True)
    journal.set_held_out(False)
    journal.record_log_started()
    journal.record_start("startup")
    journal.record_prompt()
    journal.record_shown("", ["old"], {"an old note": "old"})
    journal.record_compaction()
    journal.record_shown("sub", ["pool"], {})
    journal.record_search("sub", "0badf00d")
    journal.set_checks(["make test"], 5)
    journal.record_check("make test", False, "/")
    journal.record_edits(["/a.py"])
    journal.record_named(["pool"])
    journal.record_commits(["abc"], ["def"])
    journal.end()
    written = [json.loads(line) for line in journal.local.read("chat.open").splitlines() if line]
    assert all(isinstance(entry.pop("at"), float) for entry in written)
    assert (written[0]["began"].pop("project"), written[11].pop("tree")) == (None, "/")
    assert written == RELEASED


def test_a_resumed_conversation_keeps_its_notes_and_starts_a_new_run(root):
    journal = journal_of(root, RELEASED)
    journal.close()
    journal.begin(Origin(host="claude"))
    journal.load()
    assert (journal.is_open, journal.is_over, journal.state.shown_to) == (True, False, {"sub": {"pool"}})
    assert (journal.state.run.check_results, journal.state.run.commits) == ({}, [])
    assert [run.commits for run in journal.state.closed_runs] == [["abc"]]


def test_values_of_the_wrong_type_are_ignored(root):
    keys = {key for entry in RELEASED for key in entry}
    keys |= {"folder", "unlogged", "caught_up", "how", "briefs", "tree", "task", "of_check", "fingerprint"}
    entries = [dict.fromkeys(keys, odd) for odd in (None, 7, "text", [[7]], {"host": []})]
    state = journal_of(root, entries).state
    assert (state.origin.host, state.ever_shown, state.aliases, state.run.edited) == (None, set(), {}, set())
