"""An agent's note says so, and waits until a person has looked at it."""

import asyncio
import json
from pathlib import Path

import pytest
from support import git, slugs

from loom_cli import ConflictError, InvalidInputError, OwnershipError, make_tools

SESSION = "0b6f1c52-7d1e-4c3a-9a55-2f6e8d7c4b10"
LESSON = "The staging database refuses connections until the tunnel on port 6432 has been opened."


@pytest.mark.parametrize(
    ("variable", "host"),
    [("CLAUDE_CODE_SESSION_ID", "claude"), ("CODEX_THREAD_ID", "codex"), ("GEMINI_CLI", "gemini")],
)
def test_a_hosts_variables_alone_name_the_agent(loom, variable, host):
    env = {variable: SESSION}
    note = loom.json("write", "Tunnel", "--body", "x", env=env)
    question = loom.json("ask", "Why?", env=env)
    answer = loom.json("answer", question["slug"], "--body", "So.", env=env)
    own = loom.json("write", "Mine", "--body", "x")
    assert [one["agent"] for one in (note, question, answer, own)] == [host, host, host, None]
    assert own["slug"] not in (listed := loom("list", "--by-agent").stdout.decode())
    assert len(listed.splitlines()) == 3


def test_a_note_names_the_run_of_its_conversation(loom, root):
    event = {"hook_event_name": "SessionStart", "session_id": SESSION, "cwd": str(root.parent)}
    loom("hook", "--host", "claude", stdin=json.dumps(event).encode())
    note = loom.json("write", "Tunnel", "--body", "x", env={"CLAUDE_CODE_SESSION_ID": SESSION})
    assert (note["agent"], note["run"], note["properties"]) == ("claude", SESSION, {})


def test_a_runs_name_passes_the_gate(project, alice, agent):
    (project / "notebook" / ".gitignore").write_text("private/\n")
    alice.write("Plans", "We buy Zebracorp.", slug="private/plans")
    for name, shared in (("zebracorp-deal", None), ("nightly", "nightly")):
        with agent.run(name):
            assert agent.write("Tunnel", LESSON).run == shared


def test_tools_write_as_an_agent_and_none_reviews(nb):
    by_name = {one.name: one for one in make_tools(nb, questions=True, files=True)}
    assert by_name["write_note"]({"title": "Tunnel", "body": LESSON})["agent"] == "tools"
    assert not [name for name in by_name if "review" in name]


def test_agent_and_run_remain_free_as_properties(nb):
    note = nb.update(nb.write("Bond").slug, set={"agent": "007", "run": "5"})
    assert (note.agent, note.properties) == (None, {"agent": "007", "run": "5"})
    with pytest.raises(InvalidInputError, match="own keys"):
        nb.update(note.slug, set={"agent_host": "claude"})


def test_a_teammate_is_not_asked_again(alice, agent, teammate):
    first, second = agent.write("Tunnel", LESSON), agent.write("Ports", "Port 80 is taken.")
    assert slugs(alice.status().unreviewed) == [first.slug, second.slug]
    alice.review(first.slug, accept=True)
    alice.sync()
    assert slugs(teammate().status().unreviewed) == [second.slug]


@pytest.mark.parametrize(
    "change",
    [
        lambda nb: nb.update("tunnel", "More.", append=True),
        lambda nb: nb.update("tunnel", title="Other"),
        lambda nb: nb.edit("tunnel", "6432", "5432"),
        lambda nb: nb.pin("tunnel"),
    ],
)
@pytest.mark.parametrize("written_by", ["claude", None])
@pytest.mark.parametrize("changed_by", ["codex", None])
def test_only_an_agents_change_wants_review_again(nb, change, written_by, changed_by):
    nb.acting_as(agent=written_by).write("Tunnel", LESSON, slug="tunnel")
    nb.review("tunnel", accept=True)
    change(nb.acting_as(agent=changed_by))
    assert slugs(nb.status().unreviewed) == (["tunnel"] if changed_by else [])
    nb.review("tunnel", accept=True)
    assert nb.status().unreviewed == []


def test_the_diff_has_all_since_the_last_review(alice, agent):
    agent.write("Tunnel", "One.\n", slug="tunnel")
    assert not alice.review_diffs("tunnel")
    alice.review("tunnel", accept=True)
    agent.update("tunnel", "Two.\n", append=True)
    agent.update("tunnel", "Three.\n", append=True)
    assert alice.review_diffs("tunnel")[0].diff.endswith(" One.\n+Two.\n+Three.\n")


def test_an_edit_by_hand_wants_review_and_a_formatter_does_not(alice, agent):
    file = Path(alice.root, agent.write("Tunnel", "* open the tunnel\n", slug="tunnel").path)
    alice.review("tunnel", accept=True)
    file.write_text(file.read_text().replace("* open", "- open"))
    assert alice.status().unreviewed == []
    file.write_text(file.read_text().replace("open", "close"))
    assert slugs(alice.status().unreviewed) == ["tunnel"]
    alice.review("tunnel", accept=True)
    alice.update("tunnel", "Mine.", append=True)
    assert alice.status().unreviewed == []


def test_two_agents_changes_merge(project, alice, agent, teammate):
    agent.write("Tunnel", "a\n\nb\n\nc\n", slug="tunnel")
    alice.sync()
    other = teammate().acting_as(author="alice", agent="codex")
    other.edit("tunnel", "a", "A")
    other.sync()
    agent.edit("tunnel", "c", "C")
    alice.sync()
    assert alice.read("tunnel").body == "A\n\nb\n\nC\n"
    assert git(project, "status", "--porcelain") == ""


def test_an_agent_cannot_review_and_its_marks_are_no_review(loom, disk):
    env = {"CLAUDE_CODE_SESSION_ID": SESSION}
    loom("write", "Tunnel", "--slug", "tunnel", "--body", "x", env=env)
    loom("mark", "tunnel", "current", env=env)
    refusal = loom("review", "tunnel", "--accept", env=env, status=4).stderr
    assert b"Ask the user to run `loom review`" in refusal
    with pytest.raises(OwnershipError):
        disk.acting_as(agent="claude").review("tunnel", reject=True)
    assert slugs(disk.status().unreviewed) == ["tunnel"]


def test_a_review_is_of_what_was_shown(nb):
    agent = nb.acting_as(agent="claude")
    shown = agent.write("Tunnel", LESSON)
    agent.update(shown.slug, "Something else.")
    with pytest.raises(ConflictError, match="since it was shown"):
        nb.review(shown.slug, accept=True, if_match=shown.etag)


def test_rejecting_an_answer_opens_its_question_again(nb):
    question = nb.ask("Which port?")
    answer = nb.acting_as(author="bob", agent="claude").answer(question.slug, "Port 1.")
    nb.review(answer.slug, reject=True)
    assert (slugs(nb.status().questions), slugs(nb.trash.list())) == ([question.slug], [answer.slug])


def test_the_mcp_server_writes_as_its_host(loom):
    mcp = pytest.importorskip("mcp")

    async def agent_of_a_note(*options):
        server = mcp.StdioServerParameters(command="loom", args=["mcp", *options], env=loom.environment())
        async with mcp.stdio_client(server) as streams, mcp.ClientSession(*streams) as client:
            await client.initialize()
            result = await client.call_tool("write_note", {"title": "Tunnel", "body": LESSON})
        return loom.json("read", result.structured_content["slug"])["agent"]

    assert [asyncio.run(agent_of_a_note(*options)) for options in ([], ["--host", "codex"])] == [
        "mcp",
        "codex",
    ]


def test_a_rejected_note_that_a_teammate_used_comes_back_disputed(alice, agent, teammate):
    agent.write("Tunnel", LESSON, slug="tunnel")
    alice.sync()
    carol = teammate()
    carol.attribute(True, "tunnel")
    carol.sync()
    alice.review("tunnel", reject=True)
    alice.sync()
    assert [one.why for one in alice.status().disputed] == ["Disputed by alice: rejected in review"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saving_a_note_as_windows_does_wants_no_review(alice, agent, encoding):
    file = Path(alice.root, agent.write("Tunnel", "One.\n\nTwo.\n", slug="tunnel").path)
    agent.update("tunnel", "Three.", append=True)
    alice.review("tunnel", accept=True)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert (alice.read("tunnel").agent, alice.status().unreviewed) == ("claude", [])


@pytest.mark.parametrize("written_by", ["claude", None])
def test_a_person_who_undoes_an_agents_change_is_not_asked_about_it(nb, written_by):
    agent = nb.acting_as(agent="claude")
    nb.acting_as(agent=written_by).write("Tunnel", "One.", slug="tunnel")
    nb.review("tunnel", accept=True)
    agent.update("tunnel", "Two.")
    agent.update("tunnel", "Three.")
    for who, version, waiting in [(nb, 2, ["tunnel"]), (agent, 1, ["tunnel"]), (nb, 1, [])]:
        who.restore("tunnel", version)
        assert slugs(nb.status().unreviewed) == waiting
    agent.pin("tunnel")
    nb.restore("tunnel", 1)
    assert slugs(nb.status().unreviewed) == ["tunnel"]


@pytest.mark.parametrize("verdicts", [["current"], ["helpful"], ["wrong", "current"]])
def test_an_agents_marks_leave_its_users_dispute_open(alice, agent, teammate, verdicts):
    alice.write("Tunnel", LESSON, slug="tunnel")
    alice.mark("tunnel", "wrong", why="port")
    for verdict in verdicts:
        agent.mark("tunnel", verdict)
    alice.sync()
    assert [len(nb.read("tunnel").disputes) for nb in (alice, teammate())] == [1, 1]
    agent.mark("tunnel", "wrong")
    assert alice.mark("tunnel", "current").disputes == []
