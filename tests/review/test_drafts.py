"""With `review = "required"`, git gets nothing of an agent's note until a person accepts it."""

from pathlib import Path

import pytest
from support import Loom, git, slugs

from loom_cli import ConflictError, InvalidInputError, Notebook, OwnershipError, PathAccessError

TITLE, BODY = "Quokka tunnel", "The wombat gateway drops idle connections."


def configure(root, line):
    with open(Path(root, ".loom", "config.toml"), "a") as file:
        file.write(line + "\n")


@pytest.fixture(autouse=True)
def _required(project):
    configure(project / "notebook", 'review = "required"')
    git(project, "commit", "-qam", "Require review")
    git(project, "push", "-q")


def all_in_git(project):
    git(project, "add", "-A")
    git(project, "commit", "-q", "--allow-empty", "-m", "All")
    return git(project, "log", "--all", "-p").lower()


def use_in_every_way(agent):
    old, question = agent.write("Gateway", "It is fine.", slug="gateway"), agent.ask("Which numbat?")
    with agent.run("quokka-work") as run:
        draft = agent.write(TITLE, BODY, corrects="shared")
        agent.update(draft.slug, "A bilby too.", append=True, title="Quokka tunnels")
        agent.search("wombat gateway")
        agent.read(draft.slug)
        agent.mark(draft.slug, "helpful", why="the wombat")
        agent.mark("shared", "wrong", why="see the wombat")
        agent.answer("open", "The wombat does.")
        agent.answer(question.slug, "That numbat.")
        run.attribute(True)
    return draft, old


@pytest.mark.parametrize("by_sync", [False, True])
@pytest.mark.parametrize("setting", ["", "use_gitignore = true"])
def test_git_gets_nothing_of_a_draft(project, alice, agent, by_sync, setting):
    configure(alice.root, setting)
    alice.write("Shared", "A person's note.", slug="shared")
    alice.write("Who drops it?", kind="question", slug="open")
    draft, rejected = use_in_every_way(agent)
    alice.review(rejected.slug, reject=True)
    assert alice.doctor(fix=True).results == []
    assert draft.slug in slugs(alice.search("wombat"))
    if by_sync:
        alice.sync(message="About the wombat")
    held = all_in_git(project)
    assert "a person's note" in held
    assert [
        word for word in ("quokka", "wombat", "bilby", "numbat", "drafts", draft.id) if word in held
    ] == []


def test_a_draft_is_labelled(alice, agent):
    draft = agent.write(TITLE, BODY)
    shown = [draft, alice.read(draft.slug), alice.list()[0], alice.search("wombat")[0]]
    assert all(note.draft for note in shown)
    assert "Draft: no person has reviewed it yet." in alice.context("wombat gateway drops").text
    assert (slugs(alice.status().drafts), alice.status().unreviewed) == ([draft.slug], [])
    assert not alice.write("Mine").draft


def test_accepting_keeps_the_slug_working_and_what_was_learned(alice, agent, teammate):
    with agent.run() as run:
        draft = agent.write(TITLE, "At first, a bilby.")
        agent.update(draft.slug, BODY)
        agent.read(draft.slug)
        run.attribute(True)
    accepted = alice.review(draft.slug, accept=True).slug
    note = alice.read(draft.slug)
    assert (note.slug, note.draft, note.success_count, len(alice.versions(accepted))) == (
        accepted,
        False,
        1,
        1,
    )
    alice.sync()
    carol = teammate()
    assert (carol.read(draft.slug).body, carol.status().to_review()) == (BODY, {})
    assert "bilby" not in git(carol.root, "log", "-p")


def test_an_answer_closes_its_question_once_accepted(alice, agent):
    question = agent.ask("Which gateway?")
    answer = agent.answer(question.slug, BODY)
    with pytest.raises(ConflictError, match="Review that one first"):
        alice.review(answer.slug, accept=True)
    asked, answered = (alice.review(one.slug, accept=True).slug for one in (question, answer))
    assert (alice.read(asked).answered_by, alice.read(answered).parent_slug) == (answered, asked)


def test_a_chosen_slug_is_kept_for_the_accepted_note(alice, agent):
    draft = agent.write(TITLE, BODY, slug="net/tunnel")
    assert agent.read("net/tunnel").slug == draft.slug
    with pytest.raises(ConflictError):
        agent.write(TITLE, BODY, slug="net/tunnel")
    assert alice.review("net/tunnel", accept=True).slug == "net/tunnel"


def test_an_agent_cannot_move_its_draft_out(agent):
    with pytest.raises(OwnershipError, match="review"):
        agent.mv(agent.write(TITLE, BODY).slug, "tunnel")


def test_a_draft_from_before_git_init_stays_out(disk, root):
    configure(root, 'review = "required"')
    agent = disk.acting_as(agent="claude")
    draft = agent.write(TITLE, BODY)
    agent.update(draft.slug, "More.", append=True)
    agent.mark(draft.slug, "helpful")
    git(root, "init", "-q")
    assert "quokka" not in all_in_git(root)


def test_a_draft_outlives_its_linked_work_tree(project, alice, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "linked")
    person = Notebook.open(tmp_path / "linked" / "notebook", author="alice")
    there = person.acting_as(agent="claude")
    draft, second = there.write(TITLE, BODY, about="pay.py"), there.write("Ports", "80 is taken.")
    there.update(draft.slug, "A bilby too.", append=True)
    hit = there.search("bilby")[0]
    assert hit.draft
    assert there.read(draft.slug).slug == hit.slug
    there.mark(hit.slug, "helpful")
    assert slugs(person.status().drafts) == [second.slug, draft.slug]
    person.review(second.slug, accept=True)
    git(project, "worktree", "remove", tmp_path / "linked")
    assert (slugs(alice.status().drafts), alice.read(hit.slug).about) == ([draft.slug], ["pay.py"])
    assert alice.read("Ports").draft is False


def test_a_misspelt_setting_is_refused(disk, root):
    configure(root, "review = true")
    with pytest.raises(InvalidInputError, match='"optional" or "required"'):
        disk.list()


def test_a_draft_that_has_no_lasting_place_is_warned_of(project, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "linked")
    warnings = []
    only_there = Notebook.open(
        tmp_path / "linked/notes", create=True, agent="claude", on_warning=warnings.append
    )
    configure(only_there.root, 'review = "required"')
    assert only_there.write(TITLE, BODY).draft
    assert "would delete the draft" in warnings[-1]


@pytest.mark.parametrize("remove", [lambda nb: nb.rm("two"), lambda nb: nb.files.rm("agent-drafts/two.md")])
def test_an_agent_cannot_share_its_draft_through_the_trash(agent, remove):
    agent.write(TITLE, BODY, slug="two")
    remove(agent)
    for target in ("two", "two.md", "agent-drafts/../two"):
        with pytest.raises((OwnershipError, PathAccessError)):
            agent.trash.restore("agent-drafts/two.md", to=target)
    agent.trash.restore("agent-drafts/two.md")
    assert agent.read("two").draft


def test_git_gets_nothing_of_a_drafts_earlier_title(project, alice, agent):
    draft, chosen = agent.write(TITLE, BODY), agent.write("Ports", slug="ports")
    for one in (draft, chosen):
        alice.update(one.slug, title="Idle connections")
    accepted = [alice.review(one.slug, accept=True).slug for one in (draft, chosen)]
    assert accepted == [f"idle-connections-{draft.slug[-6:]}", "ports"]
    assert alice.read(draft.slug).slug == accepted[0]
    assert "quokka" not in all_in_git(project)


def test_the_advice_on_a_draft_works_in_a_linked_work_tree(project, alice, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "linked")
    loom = Loom(tmp_path / "linked" / "notebook")
    there = Notebook.open(tmp_path / "linked" / "notebook", author="alice", agent="claude")
    draft, question = there.write(TITLE, BODY, slug="x"), there.ask("Which gateway?")
    there.rm(draft.slug)
    there.trash.restore("agent-drafts:x")
    loom("review", draft.slug, "--reject")
    loom("trash", "restore", draft.slug)
    assert there.answer(question.slug, "That one.").draft
    assert loom.json("answer", question.slug, "--body", "This one.")["draft"]
    assert f"--root {alice.root}" in loom("pin", draft.slug, status=4).stderr.decode()
    assert f"`loom sync` with --root {alice.root}" in loom("review", draft.slug, "--accept").stderr.decode()
    loom("sync", "--root", alice.root)
    assert "notebook/x.md" in git(project, "ls-files")
