"""Files outside loom's rules are merged by git, and a pull survives filters, kills and thousands of users."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from clones import BODY, commit_file, converge, script, top
from support import Loom, bodies, days_ago, git, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook, limits

MARKERS = "<<<<<<< this clone\nours\n=======\ntheirs\n>>>>>>> the other clone\n"


def share(pair, files):
    for path, text in files.items():
        commit_file(top(pair[0]), path, text)
    pair[0].sync(push_all=True)
    pair[1].sync()


def check_left_to_git(nb, named):
    head = git(top(nb), "rev-parse", "HEAD")
    with pytest.raises(lc.ConflictError, match=f"{named}.*git pull --no-rebase origin main"):
        nb.sync(push_all=True)
    assert (git(top(nb), "rev-parse", "HEAD"), git(top(nb), "status", "--porcelain")) == (head, "")


@pytest.mark.parametrize("path", ["code.py", "notebook/data.csv", "notebook/plain.md"])
def test_a_file_marked_not_to_merge(pair, path):
    a, b = pair
    share(pair, {path: "1\n\n\n\n2\n"})
    (top(b) / ".git/info/attributes").write_text(f"{path} -merge\n")
    commit_file(top(a), path, "ONE\n\n\n\n2\n")
    commit_file(top(b), path, "1\n\n\n\nTWO\n")
    git(top(a), "push")
    check_left_to_git(b, path)


def test_the_users_own_merge_rules_and_renames_apply(pair):
    a, b = pair
    share(pair, {".gitattributes": "CHANGES merge=union\n", "CHANGES": "old\n"})
    git(top(a), "mv", "code.py", "renamed.py")
    git(top(a), "commit", "-m", "Rename")
    commit_file(top(b), "code.py", "one\n\n\n\nTWO\n")
    for nb, line in ((a, "a"), (b, "b")):
        commit_file(top(nb), "CHANGES", f"old\n{line}\n")
        nb.sync(push_all=True)
    assert sorted((top(b) / "CHANGES").read_text().split()) == ["a", "b", "old"]
    assert ((top(b) / "renamed.py").read_text(), (top(b) / "code.py").exists()) == ("one\n\n\n\nTWO\n", False)


def test_a_renamed_folder_that_git_calls_a_conflict(pair):
    a, b = pair
    share(pair, {"src/one.py": "one", "src/two.py": "two"})
    git(top(a), "mv", "src", "lib")
    git(top(a), "commit", "-m", "Rename")
    git(top(a), "push")
    commit_file(top(b), "src/three.py", "three")
    check_left_to_git(b, r"three\.py")


def test_in_the_notebook_a_changed_file_outlives_its_deletion(pair):
    a, b = pair
    share(pair, {"notebook/data.txt": "old"})
    a.files.rm("data.txt")
    b.files.write("data.txt", "new")
    converge(a, b)
    assert a.files.read("data.txt") == "new"


def test_links_modes_and_folders_that_become_files_arrive(pair):
    a, b = pair
    share(pair, {"notebook/d/x.md": "x", "notebook/f": "file", "notebook/real/y.txt": "y"})
    root = Path(a.root)
    (root / "link").symlink_to("real")
    converge(a, b)
    a.files.rm("d/x.md")
    (root / "d").rmdir()
    script(root / "d", "true")
    for name in ("f", "link"):
        (root / name).unlink()
        a.files.write(f"{name}/inside.md", name)
    (root / "alias.md").symlink_to("n.md")
    converge(a, b)
    assert tracked_files(Path(b.root)) == tracked_files(root)
    assert (os.access(f"{b.root}/d", os.X_OK), os.listdir(f"{b.root}/real")) == (True, ["y.txt"])


@pytest.mark.parametrize("then", [[], ["add", "."], ["reset"]])
@pytest.mark.parametrize("path", ["plain.md", "data.txt"])
def test_the_markers_of_a_stash_are_not_committed(clone, remote, then, path):
    nb = clone("a")
    commit_file(nb.root, path, "base\n")
    nb.files.write(path, "stashed\n")
    git(nb.root, "stash")
    commit_file(nb.root, path, "committed\n")
    git(nb.root, "stash", "pop", check=False)
    if then:
        git(nb.root, *then)
    head = git(nb.root, "rev-parse", "HEAD")
    assert path[:4].encode() in Loom(nb.root)("sync", status=5).stderr
    assert git(nb.root, "rev-parse", "HEAD") == head
    nb.files.write(path, "settled\n")
    git(nb.root, "add", path)
    nb.sync()
    assert git(remote, "show", f"main:notebook/{path}") == "settled\n"


@pytest.mark.parametrize(
    ("committed", "style", "end"),
    [("port=3\n", "merge", "\n"), ("port=3\n", "diff3", "\r\n"), ("", "merge", "\n")],
)
def test_the_markers_of_a_stash_in_a_code_block_are_not_committed(clone, committed, style, end):
    def text(line):
        return f"# T\n\n```\n{MARKERS}```\n\n```sh\n{line}```\n".replace("\n", end)

    nb = clone("a")
    commit_file(nb.root, "t.md", text("port=1\n"))
    nb.files.write("t.md", text("port=2\n"))
    git(nb.root, "stash")
    commit_file(nb.root, "t.md", text(committed))
    git(nb.root, "-c", f"merge.conflictStyle={style}", "stash", "pop", check=False)
    git(nb.root, "reset")
    with pytest.raises(lc.ConflictError, match=r"conflict markers in notebook/t\.md"):
        nb.sync()
    git(nb.root, "commit", "-am", "They are meant")
    assert nb.sync().pushed


def test_an_example_may_repeat_the_code_that_its_note_already_shows(clone):
    nb = clone("a")
    for body in ("```\nours\n```\n", f"```\nours\n```\n\n```\n{MARKERS}```\n", f"```\n{MARKERS}```\n\nEnd\n"):
        nb.update("n", body)
        assert nb.sync().pushed


def test_a_note_may_quote_the_markers_of_a_real_conflict(pair):
    a, b = pair
    for nb, text in ((a, "theirs\n"), (b, "ours\n")):
        nb.update("n", text)
    a.sync()
    with pytest.raises(lc.ConflictError):
        b.sync()
    quoted = f"It looked like this:\n\n```\n{b.read('n').body}{MARKERS}```\n"
    b.update("n", "settled\n")
    b.write("How to merge", quoted)
    b.files.write("by-hand.md", quoted)
    converge(b, a)
    assert a.read("by-hand").body == quoted


def encrypt(tmp_path, pattern, *notebooks):
    """A filter like git-crypt: it stores text scrambled, and passes older plain text through."""
    (tmp_path / "crypt.py").write_text(
        "import sys, zlib\ndata = sys.stdin.buffer.read()\n"
        "if sys.argv[1] == 'clean': data = b'\\0CRYPT' + zlib.compress(data)\n"
        "elif data.startswith(b'\\0CRYPT'): data = zlib.decompress(data[6:])\n"
        "sys.stdout.buffer.write(data)\n"
    )
    for nb in notebooks:
        for way in ("clean", "smudge"):
            git(nb.root, "config", f"filter.crypt.{way}", f"{sys.executable} -S {tmp_path}/crypt.py {way}")
    first = top(notebooks[0])
    commit_file(first, ".gitattributes", f"{pattern} filter=crypt\n.gitattributes !filter\n")
    git(first, "add", "--renormalize", ".")
    git(first, "commit", "-m", "Encrypt")
    git(first, "push")
    converge(*notebooks)


@pytest.mark.parametrize("pattern", ["notebook/**", "notebook/*.md"])
def test_notes_merge_through_clean_and_smudge_filters(pair, remote, tmp_path, pattern):
    a, b = pair
    encrypt(tmp_path, pattern, a, b)
    assert b.read("n").body == BODY
    a.edit("n", "first", "FIRST")
    a.mv("n", "far/n")
    b.edit("n", "last", "LAST")
    assert converge(a, b).merged == ["far/n"]
    assert a.read("n").body == b.read("n").body == BODY.replace("first", "FIRST").replace("last", "LAST")
    assert BODY.replace("last", "LAST") in bodies(a, "n")
    is_readable = git(remote, "grep", "-l", "LAST", "main", check=False) != ""
    assert is_readable == (pattern != "notebook/**")


def test_the_driver_merges_through_filters_too(pair, tmp_path):
    a, b = pair
    encrypt(tmp_path, "notebook/**", a, b)
    for nb, word in ((a, "first"), (b, "last")):
        nb.edit("n", word, word.upper())
        git(nb.root, "commit", "-am", word)
    git(a.root, "push")
    git(b.root, "pull", "--no-rebase")
    assert b.read("n").body == BODY.replace("first", "FIRST").replace("last", "LAST")
    assert git(b.root, "grep", "-l", "LAST", "HEAD", check=False) == ""


KILLED_AT_A_RENAME = """
import os, signal, sys
from loom_cli import Notebook
left, replace = int(sys.argv[2]), os.replace
def counted(source, target):
    global left
    if (left := left - 1) < 0:
        os.killpg(0, signal.SIGKILL)
    replace(source, target)
os.replace = counted
Notebook.open(sys.argv[1]).sync()
"""


@pytest.mark.parametrize("moment", ["smudge", "reference-transaction", "post-merge", "1", "3", "5", "7"])
def test_a_pull_that_is_killed_leaves_whole_notes_and_loses_nothing(pair, moment):
    a, b = pair
    for slug in ("edited", "moved", "deleted"):
        a.write(slug, "old\n", slug=slug)
    converge(a, b)
    for slug in ("n", "edited", "moved"):
        a.update(slug, "theirs\n", append=True)
    a.mv("moved", "z/moved")
    a.files.rm("deleted.md")
    a.sync()
    b.update("n", "ours\n", append=True)
    settings = top(b) / ".git"
    if moment == "smudge":
        (settings / "info/attributes").write_text("edited.md filter=kill\n")
        git(
            b.root,
            "config",
            "filter.kill.smudge",
            f'[ -e "{settings}/once" ] || {{ touch "{settings}/once"; kill -9 0; }}; cat',
        )
    elif not moment.isdigit():
        script(settings / "hooks" / moment, '[ -e notebook/z ] && rm "$0" && kill -9 0; exit 0')
    command = [sys.executable, "-c", KILLED_AT_A_RENAME, b.root, moment if moment.isdigit() else "999"]
    assert subprocess.run(command, start_new_session=True).returncode == -signal.SIGKILL
    assert b.read("edited").body in ("old\n", "old\ntheirs\n")
    assert all(note.id for note in b.list())
    b.update("edited", "after the kill\n", append=True)
    for lock in settings.rglob("*.lock"):
        lock.unlink()
    converge(b, a)
    assert {slug: a.read(slug).body for slug in slugs(a.list())} == {
        "n": BODY + "theirs\nours\n",
        "edited": "old\ntheirs\nafter the kill\n",
        "z/moved": "old\ntheirs\n",
    }


@pytest.mark.parametrize("is_refused_once", [False, True])
def test_a_name_that_changes_only_its_case_is_pulled(pair, is_refused_once):
    """`make any-case` runs this on a disk where the old and the new name are one file."""
    a, b = pair
    a.mv("n", "between")
    a.sync()
    a.mv("between", "N")
    a.sync()
    if is_refused_once:
        commit_file(top(a), "build.log", "theirs")
        a.sync(push_all=True)
        (top(b) / ".git/info/exclude").write_text("*.log\n")
        (top(b) / "build.log").write_text("precious")
        with pytest.raises(lc.GitError, match=r"build\.log"):
            b.sync()
        assert (slugs(b.list()), git(top(b), "status", "--porcelain")) == (["n"], "")
        (top(b) / "build.log").unlink()
    b.sync()
    assert (slugs(b.list()), bodies(b, "N"), git(top(b), "status", "--porcelain")) == (["N"], ["draft"], "")


def test_a_pull_that_git_refuses_is_taken_back(pair):
    a, b = pair
    a.update("n", "new")
    commit_file(top(a), "build.log", "theirs")
    a.sync(push_all=True)
    (top(b) / ".git/info/exclude").write_text("*.log\n")
    (top(b) / "build.log").write_text("precious")
    with pytest.raises(lc.GitError, match=r"build\.log"):
        b.sync()
    assert (b.read("n").body, git(top(b), "status", "--porcelain")) == (BODY, "")
    assert (top(b) / "build.log").read_text() == "precious"


def test_more_users_than_open_files(pair):
    resource = pytest.importorskip("resource")
    a, b = pair
    for number in range(150):
        a.acting_as(user=f"u{number}").files.write("n.md", "theirs")
        b.acting_as(user=f"u{number}").files.write("m.md", "ours")
    a.sync()
    Loom(b.root)("sync", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert sorted(slugs(b.acting_as(user="u149").list())) == ["m", "n"]


@pytest.mark.parametrize("user", ["known", "new"])
def test_every_users_writers_wait_for_a_sync(clone, monkeypatch, user):
    nb = clone("a")
    nb.acting_as(user="known").write("Note")
    monkeypatch.setattr(limits, "LOCK_SECONDS", 0.2)
    started, go_on = (top(nb) / name for name in ("started", "go-on"))
    for fifo in (started, go_on):
        os.mkfifo(fifo)
    script(top(nb) / ".git/hooks/pre-commit", "echo > started; cat go-on")
    (sync := threading.Thread(target=nb.sync)).start()
    started.read_text()
    try:
        with pytest.raises(lc.LockTimeoutError):
            nb.acting_as(user=user).write("Too early")
    finally:
        go_on.write_text("")
        sync.join()
    assert nb.acting_as(user=user).write("In time").title == "In time"


@pytest.mark.parametrize(
    ("place", "rule"),
    [
        (".gitignore", "*.jsonl"),
        (".gitignore", "*.json*"),
        (".gitignore", ".*"),
        (".git/info/exclude", "outcomes/\nmoves/\n*.toml\n0*"),
        ("notebook/.loom/.gitignore", "*.jsonl\nmoves"),
    ],
)
def test_no_ignore_rule_keeps_looms_own_files_at_home(pair, place, rule):
    a, b = pair
    (top(a) / place).write_text(rule + "\n")
    a.update(a.files.write("plain.md", "one").path, "two")
    with days_ago(70):
        for _ in range(100):
            a.attribute(True, "n")
    a.mv("plain", "moved")
    for _ in range(2):
        a.prune()
        a.sync()
    b.sync()
    assert b.prune(older_than="30d").deleted == []
    assert (b.read("n").cited_count, bodies(b, "plain")) == (100, ["one"])


def test_records_are_not_packed_where_plain_git_would_lose_the_pack(clone):
    warnings = []
    nb = Notebook.open(clone("a").root, on_warning=warnings.append)
    (top(nb) / ".gitignore").write_text("*.jsonl\n")
    with days_ago(70):
        for _ in range(100):
            nb.attribute(True, "n")
    assert nb.prune().records_packed == 0
    assert "git would ignore .loom/outcomes/" in warnings[0]
    assert [problem.path for problem in nb.doctor(fix=True).fixed] == [".loom"]
    assert nb.prune().records_packed == 100


def test_a_user_who_is_ignored_whole_stays_at_home(clone, remote):
    nb = clone("a")
    (top(nb) / ".git/info/exclude").write_text("_users/\n")
    private = nb.acting_as(user="bob")
    private.attribute(True, private.update(private.write("Private", "one").slug, "two").slug)
    assert b"_users/bob/" in Loom(nb.root)("sync").stderr
    assert "_users" not in git(remote, "ls-tree", "-r", "main")
