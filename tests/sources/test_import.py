"""Import of other tools' notes."""

import json
import re

import fake_secrets
import pytest
from sourced import DNS
from support import git

import loom_cli as lc

RULE = (
    "---\ndescription: Typed components\nglobs: **/*.{ts,tsx}, docs/*.md\nalwaysApply: false\n---\nNo any.\n"
)
SOLUTION = (
    "---\nid: 7\ndate: 2024-03-05\nauthor: Jane Doe\nstatus: stale\ntags: [db]\nzip: '01234'\n"
    "symptoms:\n  - 'pool: exhausted'\n---\n# Pool runs dry\n\nClose the cursor.\n"
)


def counts(result):
    return result.notes, result.unchanged, len(result.skipped)


def record(**fields):
    return json.dumps({"recorded_at": "2026-02-12T10:00:00.000Z", "classification": "tactical", **fields})


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def notebook(project, root, warnings, monkeypatch):
    monkeypatch.chdir(project.top)
    return lc.Notebook.open(root, author="alice", on_warning=warnings.append)


def test_what_each_format_says_carries_over(project, notebook, warnings):
    project.put("docs/adr/0004-dns.md", DNS.replace("Accepted", "Superceded by 5"))
    project.put("docs/adr/README.md", "# Index\n")
    project.put("docs/adr/flow.png", b"\x89PNG")
    project.put(".cursor/rules/typed.mdc", RULE)
    project.put("docs/solutions/db/pool.md", SOLUTION.replace("\n", "\r\n").encode("utf-16"))
    project.put("AGENTS.md", "# Guide\n\n## Testing\n\nRun make.\n\n## Style\n\nTabs.\n")
    skipped = notebook.import_("docs/adr").skipped
    assert {one.path for one in skipped} == {"docs/adr/README.md", "docs/adr/flow.png"}
    assert [counts(notebook.import_(path)) for path in (".cursor/rules", "docs/solutions", "AGENTS.md")] == [
        (1, 0, 0),
        (1, 0, 0),
        (2, 0, 0),
    ]
    decision, rule, solution = map(notebook.read, ("adr/0004-dns", "rules/typed", "solutions/db/pool"))
    assert (decision.kind, decision.created_at[:10]) == ("decision", "2017-07-14")
    assert (decision.title, decision.outdated) == ("4. Resolve hosts through Consul", "Superceded by 5")
    assert (rule.title, rule.kind, rule.about) == ("Typed components", "rule", ["**/*.{ts,tsx}", "docs/*.md"])
    assert (solution.tags, solution.outdated, solution.created_at[:10]) == (["db"], "stale", "2024-03-05")
    wanted = {"original_id": "7", "zip": "01234", "symptoms": ["pool: exhausted"]}
    assert {key: solution.properties[key] for key in wanted} == wanted
    assert notebook.read("agents/testing").body == "## Testing\n\nRun make.\n"
    assert notebook.update(solution.slug, "Anyone may change it.").author == "Jane Doe"
    assert list(notebook.doctor()) == []
    assert not [one for one in warnings if "private" in one or "twice" in one]
    project.put("src/a.tsx", "x")
    assert "No any." in project.read_file("src/a.tsx")


def test_a_second_import_adds_nothing_and_overwrites_nothing(project, notebook, tmp_path):
    file = project.put("docs/adr/0004-dns.md", DNS)
    notebook.write("Other", "Mine.", slug="adr/0004-dns")
    assert counts(notebook.import_("docs/adr", dry_run=True)) == (1, 0, 0)
    assert len(notebook.list()) == 1
    notebook.import_("docs/adr")
    notebook.mv("4. Resolve hosts through Consul", "consul")
    notebook.update("consul", "Edited.", title="Consul")
    git(project.top, "add", "-A")
    git(project.top, "commit", "-m", "Import")
    git(tmp_path, "clone", project.top, "clone")
    clone = lc.Notebook.open(tmp_path / "clone/notebook")
    assert counts(clone.import_(tmp_path / "clone/docs/adr")) == counts(notebook.import_(file)) == (0, 1, 0)
    (tmp_path / "clone/docs/adr/0004-dns.md").write_text(DNS + "More.\n")
    (changed,) = clone.import_(tmp_path / "clone/docs/adr").skipped
    assert changed.path.endswith("0004-dns.md")
    assert "'consul'" in changed.reason
    assert (clone.read("consul").body, clone.read("adr/0004-dns").body) == ("Edited.", "Mine.")


def test_mulch(project, notebook):
    lines = [
        record(id="mx-1", type="convention", content="Use WAL mode. Always.", tags=["sqlite"]),
        record(id="mx-2", type="pattern", name="retry", description="Thrice.", files=["src/a.ts", "../x"]),
        record(id="mx-3", type="failure", description="Lock: lost", resolution="Wait", evidence={"gh": "#1"}),
        record(id="mx-4", type="decision", title="Bun", rationale="Quick.", supersedes=["mx-1"]),
        record(type="hypothesis", statement="Caches help."),
        "<<<<<<< HEAD",
        record(type="guide"),
    ]
    project.put(".mulch/expertise/db.jsonl", "\r\n".join([*lines, lines[0]]))
    project.put(".mulch/archive/db.jsonl", record(type="convention", content="Old."))
    assert b"`loom import .mulch`" in project.loom("init").stderr
    assert b"loom import" in project.loom("sources", "add", ".mulch", status=2).stderr
    result = notebook.import_(".mulch")
    named = [".mulch/expertise/db.jsonl:6", ".mulch/expertise/db.jsonl:7", ".mulch/archive/db.jsonl"]
    assert (result.notes, [one.path for one in result.skipped]) == (5, named)
    old, failure = notebook.read("Use WAL mode"), notebook.read("Lock: lost")
    assert (old.kind, old.namespace, old.tags) == ("convention", "db", ["sqlite"])
    assert (old.outdated, old.created_at[:10]) == ("superseded by mx-4", "2026-02-12")
    assert (failure.body, failure.properties["evidence"]) == (
        "Lock: lost\n\nResolution: Wait\n",
        {"gh": "#1"},
    )
    assert notebook.read("retry").about == ["src/a.ts"]
    for path in (".mulch/expertise", ".mulch/expertise/db.jsonl"):
        assert counts(notebook.import_(path)) == (0, 5, 2)
    assert list(notebook.doctor()) == []


def test_private_notes_are_announced_and_hold_no_path(project, notebook, home, warnings, tmp_path):
    (memories := home / ".codex/memories").mkdir(parents=True)
    (memories / "MEMORY.md").write_text(
        f"# Task Group: Ours\napplies_to: cwd={project.top}\n\nSee {home}/.codex/log and {project.top}/a.\n\n"
        f"# Task Group: Theirs\napplies_to: cwd={home}/other\n\nNot here.\n"
    )
    (claude := home / ".claude/projects" / re.sub(r"[\W_]", "-", str(project.top)) / "memory").mkdir(
        parents=True
    )
    (claude / "tabs.md").write_text("---\nname: Tabs\nmetadata:\n  type: user\n---\nLikes tabs.\n")
    result = notebook.import_(memories / "MEMORY.md")
    assert (result.notes, "Theirs" in result.skipped[0].reason) == (1, True)
    assert "See ~/.codex/log and ./a." in notebook.read("Task Group: Ours").body
    assert notebook.import_(claude.parent).notes == 1
    assert notebook.read("Tabs").slug == "memory/tabs"
    assert ["is private" in one for one in warnings] == [True, True]
    assert tmp_path.name.lower() not in project.all_that_git_would_take()
    done = project.loom("import", "--personal", claude)
    assert (done.stderr, project.json("list", "--personal")["results"][0]["title"]) == (b"", "Tabs")


def test_an_ignored_file_is_copied_only_when_it_is_named(project, notebook, warnings):
    project.put(".gitignore", "mine.md\n")
    project.put("guides/ours.md", "Shared.\n")
    project.put("guides/mine.md", "Private.\n", track=False)
    assert [one.path for one in notebook.import_("guides").skipped] == ["guides/mine.md"]
    assert not warnings
    assert notebook.import_("guides/mine.md").notes == 1
    assert "git ignores it" in warnings[0]


@pytest.mark.parametrize("options", [(), ("--personal",)])
def test_a_path_that_is_still_a_source(project, options):
    project.put("docs/adr/0004-dns.md", DNS)
    project.loom("sources", "add", "docs/adr")
    assert b"`loom sources remove adr`" in project.loom("import", "docs/adr", *options).stderr


@pytest.mark.parametrize("dry_run", [False, True])
def test_secrets_pass_the_guard(project, notebook, root, dry_run):
    fake_secrets.set_secrets(root, "refuse")
    project.put("guides/key.md", f"Use {fake_secrets.token()}\n")
    project.put("guides/fine.md", "Fine.\n")
    result = notebook.import_("guides", dry_run=dry_run)
    assert counts(result) == (1, 0, 1)
    assert fake_secrets.token() not in repr(result)


def test_folders_and_names_that_look_like_something_else(project, notebook, tmp_path):
    project.put("vault/work/notes/2026/plan.md", "A plan.\n")
    project.put("users/what?.md", "---\nsigns:\n  - `a` fails\ncreated_at: soon\n---\nOdd.\n")
    assert (notebook.import_("vault").notes, notebook.import_("users").notes) == (1, 1)
    assert list(notebook.doctor()) == []
    (odd,) = (note for note in notebook.list() if note.lede == "Odd.")
    assert odd.properties["original_header"] == "signs:\n  - `a` fails\ncreated_at: soon\n"
    written = notebook.write("Owned", "By alice.")
    notebook.export(tmp_path / "backup.md")
    for path in (tmp_path / "backup.md", notebook.root):
        other = lc.Notebook.in_memory()
        assert other.import_(path).notes == 3
        assert (other.read("Owned").id, other.read("Owned").body) == (written.id, "By alice.")
    with pytest.raises(lc.InvalidInputError, match="in the notebook already"):
        notebook.import_(notebook.root)
