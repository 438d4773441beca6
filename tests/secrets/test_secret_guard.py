"""What a write, a sync and doctor do about a secret, and that no query keeps one."""

import io
import re
from pathlib import Path

import pytest
from fake_secrets import holders, noise, set_secrets, token
from needs import FEATURES
from support import git, tracked_files

import loom_cli as lc
from loom_cli import Notebook, make_tools

SECRET = token()
WRITES = {
    "write": lambda nb: nb.write("New", f"one\n{SECRET}"),
    "title": lambda nb: nb.write(f"Use {SECRET}"),
    "tag": lambda nb: nb.update("n", add_tags=SECRET),
    "update": lambda nb: nb.update("n", SECRET, append=True),
    "edit": lambda nb: nb.edit("n", "text", SECRET),
    "ask": lambda nb: nb.ask("Why?", SECRET),
    "answer": lambda nb: nb.answer("q", SECRET),
    "file": lambda nb: nb.files.write("env.txt", SECRET),
    "memory": lambda nb: nb.memory().save("key", SECRET),
}


@pytest.fixture
def heard():
    return []


@pytest.fixture
def notebook(disk, root, heard):
    disk.write("Note", "text", slug="n")
    disk.write("Question", slug="q", kind="question")
    return Notebook.open(root, author="alice", on_warning=heard.append)


@pytest.mark.parametrize("name", WRITES)
def test_each_way_to_write_warns_or_refuses(notebook, root, heard, name):
    set_secrets(root, "refuse")
    before = tracked_files(root)
    with pytest.raises(lc.SecretError, match="a GitHub token") as refusal:
        WRITES[name](notebook)
    assert (tracked_files(root), holders(root, SECRET[4:])) == (before, [])
    set_secrets(root, "warn")
    WRITES[name](notebook)
    (warning,) = heard
    assert "a GitHub token" in warning
    assert SECRET[4:].lower() not in f"{warning} {refusal.value} {list(tracked_files(root))}".lower()


@pytest.mark.parametrize(("path", "is_note"), [("env.txt", False), ("env", False), ("env.md", True)])
def test_redact_is_advised_only_for_what_it_takes(loom, disk, path, is_note):
    done = loom("files", "write", path, "--body", SECRET)
    assert (b"a GitHub token" in done.stderr, b"loom redact" in done.stderr) == (True, is_note)


def test_off_is_silent_and_an_unknown_setting_is_refused(notebook, root, heard):
    set_secrets(root, "off")
    notebook.write("New", SECRET)
    assert (heard, notebook.doctor().results) == ([], [])
    set_secrets(root, "never")
    with pytest.raises(lc.InvalidInputError, match="`secrets`"):
        notebook.list()


def test_a_secret_that_is_there_already_stops_no_other_change(notebook, root, heard):
    notebook.update("n", SECRET)
    set_secrets(root, "refuse")
    notebook.update("n", add_tags="keys")
    notebook.update("n", "It is in the vault.")
    assert "An earlier revision of 'n' still holds a GitHub token" in heard[-1]


@pytest.mark.parametrize(
    "command", ["write Log", "write Log --file -", "ask Why --file -", "update n --file -"]
)
def test_a_refused_pipe_is_kept(loom, disk, root, tmp_path, command):
    disk.write("Note", slug="n")
    set_secrets(root, "refuse")
    done = loom(*command.split(), stdin=f"one\n{SECRET}\n".encode(), status=2, env={"TMPDIR": str(tmp_path)})
    assert b"on line 2 of the body" in done.stderr
    kept = Path(re.search(r"kept in (.+)", done.stderr.decode())[1])
    assert kept.read_text() == f"one\n{SECRET}\n"
    assert kept.stat().st_mode & 0o077 == 0 or not FEATURES["POSIX permissions"]


def test_a_model_is_warned(notebook, root):
    tools = {tool.name: tool for tool in make_tools(notebook, memory_scope="a")}
    for name, arguments in {
        "write_note": {"title": "T", "body": SECRET},
        "update_note": {"note": "n", "body": SECRET},
        "save_memory": {"key": "k", "content": SECRET},
    }.items():
        (warning,) = tools[name](arguments)["warnings"]
        assert "a GitHub token on line 1" in warning
        assert "redact" not in warning
    assert "warnings" not in tools["write_note"]({"title": "T", "body": "clean"})
    set_secrets(root, "refuse")
    assert tools["write_note"]({"title": "T", "body": SECRET})["error"]["code"] == "secret_refused"


@pytest.mark.parametrize("mode", ["warn", "refuse", "off"])
def test_no_query_records_one(notebook, root, mode):
    set_secrets(root, mode)
    notebook.search(f"{'padding ' * 22}{SECRET}")
    with notebook.run("job"):
        notebook.search(f"text {SECRET}")
        notebook.search(f"unheard {SECRET}")
        notebook.context(f"text {'a ' * 2485}{SECRET} {'b ' * 5000}")
        notebook.read("n")
        notebook.mark("n", "helpful", why=SECRET, query=f"text {SECRET}")
        assert holders(root, SECRET[4:16]) == []
        notebook.attribute(True)
    notebook.search("text", boost_relevance=True)
    assert "text REDACTED" in notebook.runs().results[0].queries
    assert holders(root, SECRET[4:16]) == []


def test_a_token_is_no_run_id(notebook, root, loom):
    loom("--run", SECRET, "read", "n")
    loom("--run", SECRET, "attribute", "--success")
    assert not any(SECRET.encode() in data for data in tracked_files(root).values())
    set_secrets(root, "refuse")
    said = loom("--run", SECRET, "read", "n", status=2).stderr.decode()
    assert "a GitHub token in the run id" in said
    assert SECRET not in said


def test_a_plugins_key_is_not_pushed_without_a_word(notebook, root, remote):
    (settings := root / ".obsidian/plugins/x/data.json").parent.mkdir(parents=True)
    settings.write_text(f'{{\n  "apiKey": "{noise(32)}"\n}}')
    set_secrets(root, "refuse")
    with pytest.raises(lc.SecretError, match=r"plugins/x/data\.json:2 \(a key or token\)"):
        notebook.sync()


def test_doctor_names_each_file(notebook, root):
    for name in ("update", "file", "memory"):
        WRITES[name](notebook)
    notebook.update("n", "more", append=True)
    found = {re.sub(r"-\w{8}", "", one.place): one.severity for one in notebook.doctor()}
    places = [".history/n/0002.md:15", "env.txt:1", "memories/global/key.json:4", "n.md:15"]
    assert found == dict.fromkeys(places, "warning")
    set_secrets(root, "refuse")
    assert notebook.doctor().has_errors
    assert SECRET not in str(notebook.doctor())


@pytest.fixture
def remote(notebook, root, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(root, "init")
    git(root, "remote", "add", "origin", tmp_path / "remote.git")
    notebook.sync()
    return tmp_path / "remote.git"


def test_sync_names_the_files_or_stops(notebook, root, remote, heard):
    (root / "pasted.md").write_text(f"one\n{SECRET}\n", encoding="utf-16")
    set_secrets(root, "refuse")
    before = tracked_files(root), git(root, "rev-parse", "HEAD")
    with pytest.raises(lc.SecretError, match=r"pasted\.md:2 \(a GitHub token\)"):
        notebook.sync()
    assert (tracked_files(root), git(root, "rev-parse", "HEAD")) == before
    set_secrets(root, "warn")
    assert notebook.sync().pushed
    assert ["pasted.md:2" in warning for warning in heard] == [True]


@pytest.mark.parametrize(
    "name", [lambda nb: nb.files.write(f"{SECRET}.txt", "clean"), lambda nb: nb.mv("n", f"key-{SECRET}")]
)
def test_a_secret_in_a_name(notebook, root, remote, heard, name):
    set_secrets(root, "refuse")
    before = tracked_files(root)
    with pytest.raises(lc.SecretError):
        name(notebook)
    assert tracked_files(root) == before
    set_secrets(root, "warn")
    name(notebook)
    set_secrets(root, "refuse")
    with pytest.raises(lc.SecretError, match="the name of") as refusal:
        notebook.sync()
    assert (len(heard), notebook.doctor().has_errors) == (1, True)
    assert SECRET not in f"{heard} {refusal.value} {notebook.doctor().results}"


def test_sync_sees_a_secret_in_an_earlier_commit(notebook, root, remote):
    notebook.update("n", SECRET)
    git(root, "commit", "-am", "By hand")
    notebook.redact("n")
    set_secrets(root, "refuse")
    with pytest.raises(lc.SecretError, match=r"n\.md in commit"):
        notebook.sync()
    git(root, "reset", "--soft", "origin/main")
    assert notebook.sync().pushed
    assert SECRET not in git(remote, "log", "--patch")


def test_an_import_passes_over_a_refused_note(notebook, root):
    source = Notebook.in_memory(author="alice")
    for slug, body in (("leak", SECRET), ("plain", "text")):
        source.write(slug, body, slug=slug)
    source.export(exported := io.BytesIO())
    set_secrets(root, "refuse")
    result = notebook.import_(io.BytesIO(exported.getvalue()))
    assert (result.notes, len(result.skipped), holders(root, SECRET)) == (1, 1, [])


def test_a_title_that_is_part_of_a_secret_does_not_hide_it(disk, root):
    set_secrets(root, "refuse")
    with pytest.raises(lc.SecretError, match="a GitHub token in the header"):
        disk.write("gh", tags=SECRET)
