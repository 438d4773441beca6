"""Reviews, commit hooks and plain git, as teams use them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from clones import BODY, commit_file, converge, script, top
from needs import need
from support import Loom, bodies, git, tracked_files

from loom_cli import ConflictError, GitError, Notebook

HOOKS = {
    "end-of-file-fixer": {},
    "trailing-whitespace-fixer": {},
    "prettier": {"args": ["--write", "--ignore-unknown"]},
}
OWN_LINES = "*.png binary\r\n.history/kept/** -linguist-generated"


def generated(root, path):
    values = git(root, "check-attr", "linguist-generated", "gitlab-generated", "--", path).splitlines()
    return [line.endswith(": set") for line in values]


@pytest.mark.parametrize(
    "act",
    [
        lambda nb: nb.update("n", "Another text."),
        lambda nb: nb.mv("n", "m"),
        lambda nb: nb.mark("n", "helpful"),
        lambda nb: Loom(nb.root)("--user", "u", "--run", "r", "attribute", "--success"),
        lambda nb: Notebook.open(nb.root, create=True),
        lambda nb: nb.connect("claude"),
        lambda nb: nb.sync(),
    ],
    ids=["update", "mv", "mark", "run", "init", "connect", "sync"],
)
def test_an_older_notebook_gets_its_generated_files_marked(clone, act, monkeypatch):
    nb = clone("a")
    root = Path(nb.root)
    monkeypatch.chdir(top(nb))
    (root / ".gitattributes").write_bytes(OWN_LINES.encode())
    Loom(root)("--user", "u", "write", "Own", "--slug", "own", "--body", "Text.")
    before = tracked_files(root)
    nb.read("n"), nb.search("first"), nb.list(), nb.doctor()
    Loom(root)("--user", "u", "--run", "r", "read", "own")
    assert tracked_files(root) == before
    act(nb)
    assert OWN_LINES.encode() in (root / ".gitattributes").read_bytes()
    for path in (".loom/outcomes/2026-01/a.json", "_users/u/.loom/moves/a.json", "a/.history/b/0001-0.md"):
        assert generated(root, path) == [True, True]
    assert generated(root, "n.md") == generated(root, ".loom/config.toml") == [False, False]
    assert generated(root, ".history/kept/0001-0.md") == [False, True]


def install_formatters(folder, monkeypatch):
    for program in ("pre-commit", *HOOKS):
        need(program)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(folder.parent / "pre-commit"))
    common = {"language": "system", "types": ["text"], "exclude": "^.pre-commit"}
    hooks = [{"id": name, "name": name, "entry": name, **common, **more} for name, more in HOOKS.items()]
    commit_file(folder, ".pre-commit-config.yaml", json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    subprocess.run(["pre-commit", "install"], cwd=folder, check=True, capture_output=True)


def test_what_loom_writes_gives_formatters_nothing_to_change(clone, monkeypatch):
    nb = clone("a")
    monkeypatch.chdir(top(nb))
    install_formatters(top(nb), monkeypatch)
    body = "* One *item*, and no newline"
    nb.write("A: title", "First.\n\n", slug="w", about="code.py:1", tags=[f"tag-{n}" for n in range(20)])
    nb.update("w", body, title="Another")
    nb.mark("w", "wrong", why="It is not.")
    nb.memory().save("key", "Value")
    for host in ("claude", "codex", "cursor", "gemini"):
        nb.connect(host, check=["make test"], mcp=True)
    git(top(nb), "add", "--all")
    git(top(nb), "commit", "-m", "Notes")
    assert (nb.read("w").body, bodies(nb, "w")) == (body, ["First.\n\n"])
    skill = top(nb) / ".claude/skills/loom/SKILL.md"
    subprocess.run(["prettier", "--prose-wrap=always", "--write", skill], check=True, capture_output=True)
    rewrapped = skill.read_text()
    nb.connect("claude", check=["make test"], mcp=True)
    assert skill.read_text() == rewrapped != git(top(nb), "show", "HEAD:.claude/skills/loom/SKILL.md")
    nb.connect("claude", remove=True)
    assert not skill.exists()


@pytest.mark.parametrize("folder", [".", "docs/notes"])
@pytest.mark.parametrize("has_own_docs", [False, True])
def test_prettier_is_kept_from_an_older_notebook_that_is_all_looms(tmp_path, folder, has_own_docs):
    need("prettier")
    nb = Notebook.init(tmp_path / folder)
    nb.write("Note", "* One", slug="n")
    if has_own_docs:
        Path(nb.root, "guide.md").write_text("* Formatted by the team")
    git(tmp_path, "init")
    nb.update("n", "* Two")
    nb.mark("n", "helpful")
    listed = subprocess.run(
        ["prettier", "--list-different", "."], cwd=tmp_path, capture_output=True, text=True
    )
    assert (".md" in listed.stdout, ".json" in listed.stdout, listed.stderr) == (has_own_docs, False, "")


def test_sync_takes_in_what_formatters_change(pair, monkeypatch):
    a, b = pair
    install_formatters(top(a), monkeypatch)
    Path(a.root, ".prettierrc.yaml").unlink()
    a.write("W", "Draft", slug="w", about=str(top(a) / "code.py"), tags=[f"tag-{n}" for n in range(20)])
    a.update("w", "* One \n* *two*")
    a.mark("w", "wrong", why="It is not.")
    Path(a.root, "plain.md").write_text("* No newline")
    a.update("plain", "Another text.")
    assert a.sync(push_all=True).pushed
    converge(a, b)
    assert (b.read("w").body, len(b.read("w").disputes)) == ("\n- One\n- _two_\n", 1)
    assert len(b.update("w", "Three", add_tags=["more"], remove_tags=["tag-3"]).tags) == 20


def test_sync_takes_in_the_changes_of_a_hook_that_does_not_fail(clone):
    nb = clone("a")
    script(top(nb) / ".git/hooks/pre-commit", "sed 's/ *$//' notebook/w.md >w && mv w notebook/w.md")
    nb.write("W", "One \nTwo", slug="w")
    nb.sync()
    assert git(nb.root, "status", "--porcelain") == ""
    assert git(nb.root, "show", "origin/main:./w.md").endswith("One\nTwo\n")


def test_commitlint_passes_with_the_setting_that_the_error_names(pair):
    need("commitlint")
    a, b = pair
    b.write("B", slug="b")
    b.sync()
    assert git(b.root, "log", "-1", "--format=%s") == "Update the notebook: b\n"
    # npm installs the rules beside commitlint, which would look for them in the project.
    rules = Path(shutil.which("commitlint")).resolve().parent.parent / "config-conventional/lib/index.js"
    lint = "commitlint", "--config", str(rules)
    script(top(a) / ".git/hooks/commit-msg", " ".join(lint) + ' <"$1"')
    a.write("A", slug="a")
    with pytest.raises(GitError, match=r"type may not be empty.*`sync_message`") as refusal:
        a.sync()
    example = str(refusal.value).rpartition("such as ")[2].rstrip(".")
    with Path(a.root, ".loom/config.toml").open("a") as settings:
        settings.write(f"sync_message = {example}\n")
    assert a.sync().pushed
    merge = git(a.root, "log", "-1", "--merges", "--format=%B")
    subprocess.run(lint, input=merge.encode(), cwd=top(a), check=True)


def test_a_run_does_not_count_the_commit_of_a_sync_with_any_message(clone):
    nb = clone("a")
    with Path(nb.root, ".loom/config.toml").open("a") as settings:
        settings.write('sync_message = "docs: notes"\n')
    loom = Loom(nb.root)
    loom("--run", "r", "read", "n", cwd=top(nb))
    nb.sync()
    commit_file(top(nb), "new.py", "new")
    loom("--run", "r", "attribute", "--pending", cwd=top(nb))
    (record,) = Path(nb.root).glob(".loom/pending/*/*.json")
    assert json.loads(record.read_text())["commits"] == git(nb.root, "rev-parse", "HEAD").split()


def test_a_plain_push_after_a_true_conflict_publishes_no_markers(pair, remote):
    a, b = pair
    a.update("n", BODY.replace("second", "theirs"))
    a.sync()
    b.update("n", BODY.replace("second", "ours"))
    for _ in range(2):
        with pytest.raises(ConflictError, match="same part of n"):
            b.sync()
    git(b.root, "push")
    assert "<<<<<<<" not in git(remote, "log", "--patch", "-m", "--text", "main")
    a.sync()
    assert a.read("n").body == BODY.replace("second", "theirs")
    assert "ours\n=======\ntheirs" in b.read("n").body
    ours = next(one for one in b.versions("n") if "ours" in one.body_preview)
    b.restore("n", ours.name)
    converge(b, a)
    assert a.read("n").body == BODY.replace("second", "ours")


def test_two_clones_that_merge_the_same_branch_can_pull(pair):
    a, b = pair
    git(a.root, "switch", "-c", "topic")
    a.update("n", BODY.replace("first", "FIRST"))
    a.sync()
    git(a.root, "switch", "main")
    a.update("n", BODY.replace("last", "LAST"))
    converge(a, b)
    git(b.root, "fetch")
    git(b.root, "merge", "--no-edit", "origin/topic")
    assert git(b.root, "status", "--porcelain") == ""
    git(a.root, "merge", "--no-edit", "origin/topic")
    git(a.root, "add", "--all")
    git(a.root, "commit", "--allow-empty", "-m", "All that the merge left")
    git(a.root, "push")
    git(b.root, "pull", "--no-rebase", "--no-edit")
    # A later change on the branch saves one of the merge's sides as an ordinary revision.
    git(a.root, "switch", "topic")
    a.update("n", BODY.replace("first", "FIRST").replace("third", "THIRD"))
    a.sync()
    git(b.root, "pull", "--no-rebase", "--no-edit", "origin", "topic")
    assert b.read("n").body == "FIRST\n\nsecond\n\nTHIRD\n\nLAST\n"
    names = [one.name for one in b.versions("n")]
    assert len(names) == len(set(names)) == len(bodies(b, "n"))


def test_init_among_code_warns_and_sync_names_what_is_no_note(tmp_path):
    git(tmp_path, "init")
    commit_file(tmp_path, "src/pay.ts", "pay()\n")
    commit_file(tmp_path, "docs/picture.png", "")
    warnings = []
    nb = Notebook.open(tmp_path, create=True, on_warning=warnings.append)
    assert "not notes: src/pay.ts. A sync" in warnings.pop()
    assert not list(tmp_path.glob(".prettier*"))
    (tmp_path / "src/pay.ts").write_text("pay(\n")
    (plugin := tmp_path / ".obsidian/plugins/x/data.json").parent.mkdir(parents=True)
    plugin.write_text('{"apiKey": "short"}')
    nb.write("Note")
    nb.sync()
    assert warnings[0] == "Also committing what is not a note: .obsidian/plugins/x/data.json, src/pay.ts."
