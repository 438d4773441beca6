"""Folders and files that are searched beside the notebook."""

import os
import re
import shutil

import pytest
from sourced import DNS, DNS_PROMPT
from support import git, tracked_files

from loom_cli import ConflictError, InvalidInputError, Notebook, NotFoundError, OwnershipError


@pytest.fixture
def adr(project, disk):
    file = project.put("docs/adr/0004-dns.md", DNS)
    disk.sources.add(file.parent)
    return file


def test_init_names_the_command_that_adds_what_it_found(project):
    project.put("docs/adr/0004-dns.md", DNS)
    project.put("docs/adr/README.md", "# Decisions")
    project.put("docs/solutions/picture.png", b"\0")
    told = project.loom("init").stderr.decode()
    assert ("docs/adr (1 note)" in told, "solutions" in told) == (True, False)
    project.loom(*re.search("`loom (.*)`", told)[1].split())
    brief = project.prompt(DNS_PROMPT)
    assert ("[adr:0004-dns]" in brief, "asks the Consul agent" in brief) == (True, True)
    assert b"sources add" not in project.loom("connect", "claude").stderr


def test_at_a_terminal_it_offers_them(project, loom, disk):
    project.put("docs/adr/0004-dns.md", DNS)
    terminal = loom.at_terminal("connect", "claude", "--allow", cwd=project.top)
    terminal.wait_for("[y/N]")
    terminal.type("y\n")
    terminal.finish()
    assert [source.name for source in disk.sources.list()] == ["adr"]


def test_found_sources_get_names_of_their_own(project, disk):
    for path in (".claude/rules/a.md", ".cursor/rules/a.mdc", "AGENTS.md", "decided/0001-a.md"):
        project.put(path, "Text.")
    project.put(".adr-dir", "decided\n")
    (project.top / "CLAUDE.md").symlink_to("AGENTS.md")
    names = [source.name for source in disk.sources.add(found=True)]
    assert sorted(names) == ["AGENTS", "claude-rules", "cursor-rules", "decided"]
    assert list(disk.sources.add(found=True)) == []


def test_an_edit_shows_in_the_next_command_and_nothing_is_written_there(project, adr):
    assert project.found("consul") == ["adr:0004-dns"]
    adr.write_text(DNS.replace("Consul", "Zookeeper"))
    project.put("docs/adr/0005-queue.md", "# Queue\n\nUse Consul for locks.")
    assert (project.found("consul"), project.found("zookeeper")) == (["adr:0005-queue"], ["adr:0004-dns"])
    adr.unlink()
    assert project.found("zookeeper") == []
    assert os.listdir(adr.parent) == ["0005-queue.md"]


def test_scores_are_those_of_one_notebook(project, disk):
    whole = Notebook.in_memory()
    for number in range(40):
        text = (
            f"# Note {number}\n\n{'pool ' * (number % 5 + 1)} {'timeout' if number % 7 == 0 else 'other'}\n"
        )
        whole.files.write(f"n{number}.md", text)
        project.put(f"{'small' if number < 3 else 'large'}/n{number}.md", text)
    for name in ("small", "large"):
        disk.sources.add(project.top / name)
    split = {hit.slug.partition(":")[2]: hit.score for hit in disk.search("pool timeout", limit=40)}
    assert split == {hit.slug: hit.score for hit in whole.search("pool timeout", limit=40)}


def test_what_covers_sources_and_what_stays_with_the_notebook(project, disk, adr, tmp_path):
    own = disk.write("Consul upgrade", "Upgrade Consul slowly.").slug
    assert sorted(project.found("consul")) == ["adr:0004-dns", own]
    assert project.found("consul", "--source", "ADR") == ["adr:0004-dns"]
    assert project.found("consul", "--source", "notebook") == [note.slug for note in disk.list()] == [own]
    assert [(one.slug, one.kind, one.source) for one in disk.list(source="adr")] == [
        ("adr:0004-dns", "decision", "adr")
    ]
    assert [one.slug for one in disk.similar(own)] == ["adr:0004-dns"]
    assert project.json("read", own)["source"] is None
    assert b"Give one of notebook, me, adr" in project.loom("list", "--source", "ard", status=3).stderr
    disk.export(tmp_path / "export")
    assert "failover" not in (tmp_path / "export").read_text()
    disk.prune(older_than="0s", include_unmanaged=True)
    assert (list(disk.list()), adr.read_text(), list(disk.doctor())) == ([], DNS, [])


@pytest.mark.parametrize(
    "name",
    [
        "adr:0004-dns",
        "ADR:0004-dns.md",
        "0004-dns",
        "4. Resolve hosts through Consul",
        "docs/adr/0004-dns.md",
    ],
)
def test_the_names_of_a_sources_note(project, adr, name):
    assert project.json("read", name)["slug"] == "adr:0004-dns"
    assert b"Accepted" not in project.loom("read", f"{name}#Decision").stdout


def test_it_is_credited_and_disputed_like_any_other(project, disk, adr):
    project.prompt("hello there")
    project.read_file("docs/adr/0004-dns.md")
    with disk.run("talk-1") as run:
        run.attribute(True)
    assert "[adr:0004-dns]" in project.prompt(DNS_PROMPT, talk="talk-2")
    project.fire("Stop", talk="talk-2", last_assistant_message="As adr:0004-dns says.")
    with disk.run("talk-2") as run:
        run.attribute(False)
    marked = disk.mark("adr:0004-dns", "wrong", why="Not so.")
    assert (marked.cited_count, marked.success_count, len(marked.disputes)) == (2, 1, 1)
    assert project.prompt(DNS_PROMPT, talk="talk-3") == ""
    assert "adr:0004-dns" in project.all_that_git_would_take()
    adr.write_text(DNS + "\nExcept for batch jobs.\n")
    assert disk.read("adr:0004-dns").disputes == []


@pytest.mark.parametrize(
    "change",
    [
        lambda nb, name: nb.update(name, "Text", force=True),
        lambda nb, name: nb.archive(name),
        lambda nb, name: nb.pin(name),
        lambda nb, name: nb.mv(name, "mine"),
        lambda nb, name: nb.edit(name, "Consul", "etcd"),
        lambda nb, name: nb.redact(name, text="Consul"),
        lambda nb, name: nb.answer(name, "Yes"),
        lambda nb, name: nb.supersede(name, "own"),
    ],
)
def test_a_change_is_refused_with_the_files_path(disk, root, adr, change):
    disk.write("Own", slug="own")
    before = tracked_files(root.parent)
    with pytest.raises(OwnershipError, match=re.escape(str(adr))):
        change(disk, "adr:0004-dns")
    assert tracked_files(root.parent) == before


@pytest.mark.parametrize("status", ["superseded by ADR-0011", "deprecated", "stale"])
def test_a_status_counts(project, disk, adr, status):
    adr.write_text(f"---\nstatus: {status}\n---\n{DNS}")
    assert (project.prompt(DNS_PROMPT), disk.search("consul")[0].outdated) == ("", status)


@pytest.mark.parametrize(
    ("path", "header"),
    [
        (".cursor/rules/web.mdc", "description: Web: components\nglobs: **/*.{ts,tsx}\nalwaysApply: false"),
        (".cursor/rules/web.mdc", "globs: *.css, web/**/*.tsx\r"),
        (".cursor/rules/web.mdc", "globs: [*.css, *.tsx]"),
        (".cursor/rules/web.mdc", "globs:\n  - *.css\n  - **/*.tsx"),
        (".claude/rules/sub/web.md", 'paths:\n  - "web/**/*.{ts,tsx}"'),
        (".github/instructions/web.instructions.md", 'applyTo: "**/*.css,**/*.tsx"'),
    ],
)
def test_a_rule_reaches_other_hosts_at_its_files(project, disk, path, header):
    rule = project.put(path, f"---\n{header}\n---\nExport no default.\n")
    for name in ("web/ui/app.tsx", "api/app.py"):
        project.put(name, "")
    disk.sources.add(found=True)
    assert project.read_file("api/app.py", "gemini") == ""
    assert "Export no default." in project.read_file("web/ui/app.tsx", "gemini")
    assert bool(project.read_file("web/ui/app.tsx", "claude", "talk-2")) != path.startswith(".claude")
    assert project.loom("search", "export").stderr == b""
    rule.write_text("---\nglobs: '*.py'\n---\nExport no default.\n")
    assert "Export no default." in project.read_file("api/app.py", "gemini", "talk-3")


GUIDE = """# Guide

Read this first.

## Releases

Tag the release with `make tag`, and never push a signed tarball by hand.

## Database

### Migrations

Alembic migrations need a downgrade step, or the staging rollback hangs.
"""
MIGRATIONS = "the staging rollback hangs after my alembic migrations"


@pytest.mark.parametrize(
    ("claude_md", "host", "is_shown"),
    [
        (None, "claude", True),
        (None, "codex", False),
        ("See @AGENTS.md", "claude", False),
        ("x", "gemini", True),
    ],
)
def test_a_host_gets_the_section_unless_it_loads_the_file(project, disk, claude_md, host, is_shown):
    disk.sources.add(project.put("AGENTS.md", GUIDE))
    if claude_md:
        project.put("CLAUDE.md", claude_md)
    brief = project.prompt(MIGRATIONS, host)
    assert ("[AGENTS:AGENTS#migrations]" in brief, "tarball" in brief) == (is_shown, False)


def test_a_section_is_a_note_with_the_lines_of_its_file(project, disk):
    disk.sources.add(project.put("AGENTS.md", GUIDE.replace("\n", "\r\n").encode("utf-16")))
    (hit,) = disk.search("alembic")
    assert (hit.title, hit.line, hit.path) == ("Database: Migrations", 13, "../AGENTS.md")
    assert disk.read(hit.slug).body.startswith("### Migrations")
    assert "tarball" in project.json("read", "AGENTS.md")["body"]


def test_of_a_folder_only_the_part_that_a_host_loads_is_left_out(project, disk):
    project.put(".claude/rules/dns.md", DNS)
    project.put(".claude/notes/migrations.md", GUIDE)
    disk.sources.add(project.top / ".claude")
    assert (project.prompt(DNS_PROMPT), "claude:notes/" in project.prompt(MIGRATIONS)) == ("", True)


def test_a_shared_source_shows_only_what_git_tracks(project, disk, adr, home):
    project.put(".gitignore", "ignored.md\n")
    for name in ("new.md", "ignored.md"):
        project.put(f"docs/adr/{name}", "Zanzibar", track=False)
    project.put("docs/adr/binary.md", bytes(range(256)) * 9)
    (home / "secret.md").write_text("Zanzibar")
    (adr.parent / "link.md").symlink_to(home / "secret.md")
    git(project.top, "add", "docs/adr/link.md")
    results = disk.search("zanzibar")
    names = [os.path.basename(one.path) for one in results.skipped]
    assert (list(results), names) == ([], ["binary.md", "link.md", "new.md"])
    assert len(disk.sources.list().skipped) == 4
    for name in ("new", "ignored", "link", "../../../home/secret"):
        project.loom("read", f"adr:{name}", status=4 if name == "link" or "/" in name else 3)
    git(project.top, "add", "docs/adr/new.md")
    assert project.found("zanzibar") == ["adr:new"]
    git(project.top, "rm", "--cached", "docs/adr/new.md")
    assert project.found("zanzibar") == []


@pytest.mark.parametrize("place", ["../home", "HOME", "~", "linked", "linked/secret.md", "untracked", ".git"])
def test_a_strangers_settings_reach_nothing_else(project, disk, root, home, place):
    for folder in (home, project.top / "untracked", project.top / ".git"):
        folder.mkdir(exist_ok=True)
        (folder / "secret.md").write_text("Zanzibar")
    (project.top / "linked").symlink_to(home)
    git(project.top, "add", "linked")
    with (root / ".loom/config.toml").open("a") as file:
        file.write(f'sources = {{loot = "{place.replace("HOME", str(home))}"}}\n')
    results = disk.search("zanzibar")
    assert (list(results), bool(results.skipped)) == ([], True)
    with pytest.raises((NotFoundError, PermissionError)):
        disk.read("loot:secret")
    disk.sources.remove("loot")
    assert disk.search("zanzibar").skipped == []


def test_a_missing_source_warns_and_the_rest_goes_on(project, disk, adr):
    own = disk.write("Consul").slug
    disk.search("consul")
    shutil.rmtree(adr.parent)
    done = project.loom("search", "consul")
    assert (done.stdout.count(b"\n"), own.encode() in done.stdout) == (1, True)
    assert b"'adr' is missing" in done.stderr
    assert b"'adr' is missing" in project.loom("doctor").stdout


def test_what_lies_in_the_home_is_private_and_for_this_project(project, disk, root, home, tmp_path):
    memory = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project.top)) / "memory"
    memory.mkdir(parents=True)
    (memory / "MEMORY.md").write_text("- [Initech](initech.md)")
    (memory / "initech.md").write_text("---\nname: Takeover\n---\nThe Initech acquisition closes in May.")
    (codex := home / ".codex/memories/MEMORY.md").parent.mkdir(parents=True)
    block = "# Task Group: {0}\napplies_to: cwd={1}; reuse_rule=always\n\nInitech {0}.\n"
    codex.write_text(block.format("ours", project.top) + block.format("theirs", tmp_path / "other"))
    assert [one.private for one in disk.sources.add(found=True)] == [True, True]
    assert sorted(project.found("initech")) == [
        "claude-memory:initech",
        "codex-memory:MEMORY#task-group-ours",
    ]
    with disk.run() as run:
        disk.search("initech acquisition")
        disk.mark("claude-memory:initech", "helpful", why="Initech")
        run.attribute(True)
    assert disk.read("Takeover").cited_count == 1
    assert not re.search(f"initech|acquisition|claude-memory|{home}", project.all_that_git_would_take())
    assert list(Notebook.init(tmp_path / "other/notebook").search("initech")) == []
    disk.sources.remove("claude-memory")
    assert [one.name for one in disk.sources.list()] == ["codex-memory"]


def test_a_private_source_is_shared_once_git_tracks_it(project, disk):
    folder = project.put("docs/adr/0004-dns.md", DNS, track=False).parent
    assert disk.sources.add(folder)[0].private
    git(project.top, "add", "docs")
    disk.sources.add(folder)
    listed = disk.sources.list()
    assert ([(one.path, one.private) for one in listed], listed.skipped) == ([("docs/adr", False)], [])


def test_a_read_stays_private_if_a_shared_source_takes_the_name(project, disk, root, home):
    (home / "quokka.md").write_text("Text")
    disk.sources.add(home, name="runbooks")
    with disk.run() as run:
        disk.read("runbooks:quokka")
        project.put("runbooks/a.md", "Text")
        with (root / ".loom/config.toml").open("a") as file:
            file.write('sources = {runbooks = "runbooks"}\n')
        run.attribute(True)
    assert "quokka" not in project.all_that_git_would_take()


def test_other_documents_are_named_and_a_link_into_a_source_is_sound(project, disk, adr):
    project.put("docs/adr/0009-queue.rst", "Text")
    disk.write("See", "[[adr:0004-dns]]")
    assert [one.path for one in disk.sources.list().skipped] == ["docs/adr/0009-queue.rst"]
    assert list(disk.doctor()) == []


def test_what_cannot_be_a_source(project, disk, root, adr):
    other = project.put("team/adr/a.md", "Text").parent
    refused = {
        project.put("notebook/guides/a.md", "").parent: ConflictError,
        adr: ConflictError,
        other: ConflictError,
        root / "no": NotFoundError,
    }
    for path, error in refused.items():
        with pytest.raises(error):
            disk.sources.add(path)
    for name in ("me", "a:b", "c", ""):
        with pytest.raises(InvalidInputError, match="cannot be named"):
            disk.sources.add(other, name=name)


def test_removing_leaves_the_settings_as_they_were(project, disk, root):
    before = (root / ".loom/config.toml").read_bytes()
    for name in ("one", "two"):
        project.loom("sources", "add", project.put(f"{name}/a.md", "Text").parent)
    assert (
        project.loom("sources").stdout
        == b"one\tone\tmarkdown\t1\tshared\tused\ntwo\ttwo\tmarkdown\t1\tshared\tused\n"
    )
    for name in ("one", "two"):
        project.loom("sources", "remove", name)
    assert ((root / ".loom/config.toml").read_bytes(), list(disk.search("text"))) == (before, [])


@pytest.mark.parametrize("about", ["web", "web/", "*.tsx", "web/**/*.{ts,tsx}"])
def test_a_tie_to_a_folder_or_glob_never_goes_stale(project, disk, about):
    code = project.put("web/[id]/app.tsx", "one")
    project.put("api/web/app.py", "one")
    project.loom("write", "Style", "--body", "Export no default.", "--about", about)
    code.write_text("two")
    assert project.read_file("api/web/app.py") == ""
    assert "Export no default." in project.read_file("web/[id]/app.tsx")
    shutil.rmtree(project.top / "web")
    assert not disk.update("Style", "Export nothing.").stale
