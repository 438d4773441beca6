"""Each changing operation, failed and killed at each of its file-system steps in turn."""

import errno
import io
import itertools
import os
import re
import shutil
import signal
import stat
import traceback

import pytest
from fake_secrets import holders, token
from support import WordEmbedder, bodies, days_ago, git, slugs, tracked_files

import loom_cli as lc
from loom_cli import Notebook, limits
from loom_cli.workspace.disk import DiskBackend

pytestmark = [
    pytest.mark.needs("fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

STEPS = ("open", "write", "fsync", "replace", "unlink", "mkdir", "rmdir", "fchmod")
FINISHED, ABSORBED, REFUSED = 0, 10, 11


def attribute_run(nb, success=True):
    with nb.run("job"):
        nb.attribute(success, pending=success is None)


def import_two(nb):
    source = Notebook.in_memory(author="alice")
    source.write("Imported", "text", slug="imported")
    source.memory().save("imported", "text")
    source.export(exported := io.BytesIO())
    nb.import_(io.BytesIO(exported.getvalue()))


OPERATIONS = {
    "write": lambda nb: nb.write("New", "text", slug="new/note"),
    "write as a user": lambda nb: nb.acting_as(user="bob").write("New", "text", slug="new"),
    "update": lambda nb: nb.update("note", "three"),
    "update a foreign note": lambda nb: nb.update("foreign", "changed"),
    "restore": lambda nb: nb.restore("note", 1),
    "archive": lambda nb: nb.archive("note"),
    "pin": lambda nb: nb.pin("note"),
    "supersede": lambda nb: nb.supersede("note", "foreign"),
    "edit": lambda nb: nb.edit("note", "two", "2"),
    "mv": lambda nb: nb.mv("note", "far/moved"),
    "mv a foreign note": lambda nb: nb.mv("foreign", "moved"),
    "answer": lambda nb: nb.answer("question", "Because."),
    "attribute": attribute_run,
    "attribute as pending": lambda nb: attribute_run(nb, None),
    "mark": lambda nb: nb.mark("note", "wrong", why="No."),
    "give a verdict": lambda nb: nb.runs(nb.runs().results[0].id, verdict="none"),
    "write a file": lambda nb: nb.files.write("data.txt", "new"),
    "delete a note": lambda nb: nb.files.rm("note.md"),
    "save a memory": lambda nb: nb.memory().save("key", "new"),
    "delete a memory": lambda nb: nb.memory().delete("key"),
    "prune": lambda nb: nb.prune(older_than="30d"),
    "trim": lambda nb: nb.prune(keep_last_versions=0),
    "prune to the archive": lambda nb: nb.prune(older_than="30d", archive=True),
    "delete a file": lambda nb: nb.files.rm("other.txt"),
    "restore a note from the trash": lambda nb: nb.trash.restore("deleted"),
    "restore a memory from the trash": lambda nb: nb.trash.restore("gone"),
    "empty the trash": lambda nb: nb.trash.empty(),
    "redact": lambda nb: nb.redact("leak"),
    "update by force": lambda nb: nb.acting_as(author="bob").update("note", "three", force=True),
    "mv by force": lambda nb: nb.acting_as(author="bob").mv("note", "far/moved", force=True),
    "tie to code": lambda nb: nb.update("note", about="data.txt"),
    "mark as current": lambda nb: nb.mark("tied", "current"),
    "accept a draft": lambda nb: nb.review("agent-drafts/better", accept=True),
    "reject": lambda nb: nb.review("note", reject=True),
    "import": import_two,
    "doctor --fix": lambda nb: nb.doctor(fix=True),
    "init": lambda nb: Notebook.init(nb.root),
}
# These change several things, each of them atomically. Doing them again finishes the rest.
IN_PARTS = {"trim", "import", "empty the trash", "redact"}


def prepare(root):
    nb = Notebook.open(root, author="alice", create=True)
    with days_ago(90):
        nb.write("Stale", "one", slug="stale")
        nb.update("stale", "two")
    nb.write("Note", "one", slug="note")
    nb.update("note", "two")
    nb.write("Question", slug="question", kind="question")
    nb.files.write("foreign.md", "plain")
    nb.files.write("data.txt", "old")
    nb.memory().save("key", "old")
    nb.attribute(True, ["note", "foreign"])
    with nb.run("job"):
        nb.read("note")
    return nb


def prepare_trash(nb):
    nb.write("Deleted", "one", slug="deleted")
    nb.update("deleted", "two")
    nb.files.rm("deleted.md")
    nb.memory().save("gone", "text")
    nb.memory().delete("gone")


def prepare_leak(nb):
    nb.write("Leak", token(), slug="leak")
    nb.update("leak", "more", append=True)
    nb.memory().save("leak", token())
    nb.mark("leak", "wrong")
    nb.list()


def prepare_tie(nb):
    nb.write("Tied", slug="tied", about="data.txt")
    nb.files.write("data.txt", "changed")


# What only some operations need.
PREPARATIONS = {
    **{name: prepare_trash for name in OPERATIONS if name.endswith("the trash")},
    "delete a file": lambda nb: nb.files.write("other.txt", "text"),
    "redact": prepare_leak,
    "mark as current": prepare_tie,
    "accept a draft": lambda nb: nb.write("Better", "three", slug="agent-drafts/better"),
}


def state(root):
    """All that a user can see, without what is random."""
    nb = Notebook.open(root, author="alice")
    seen = {
        "data": nb.files.read("data.txt"),
        "runs": [run.verdict for run in nb.runs()],
        "disputes": [dispute.why for note in nb.list() for dispute in note.disputes],
        **{f"memory {one.key}": one.content for one in nb.memory().list()},
        **{f"trash {one.name}": one.type for one in nb.trash.list() if one.name != "zz"},
        "other": nb.files.exists("other.txt"),
    }
    for view in (nb, nb.acting_as(user="bob")):
        listing = view.list(include_archived=True)
        assert listing.skipped == []
        for note in listing:
            facts = note.cited_count, bool(note.archived_at), note.answered, note.pinned, note.superseded_by
            facts += note.about, note.stale, note.forced_by
            name = re.sub(r"-\w{6}$", "", note.slug)
            seen[view.user, name] = view.read(note.slug).body, bodies(view, note.slug), facts
    return seen


def in_child(work):
    if (pid := os.fork()) == 0:
        try:
            os._exit(work())
        except BaseException:
            traceback.print_exc()
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def with_fault(root, operation, at, dies):
    """Run the operation with its step number `at` going wrong. Only for a child process."""
    taken = 0

    def faulty(name, real):
        def step(*arguments, **options):
            nonlocal taken
            to_git = name == "write" and stat.S_ISFIFO(os.fstat(arguments[0]).st_mode)
            if not to_git and (name != "open" or arguments[1] & os.O_CREAT):
                taken += 1
                if taken == at + 1:
                    if name == "write":
                        real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                    if dies:
                        os.kill(os.getpid(), signal.SIGKILL)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*arguments, **options)

        return step

    for name in STEPS:
        setattr(os, name, faulty(name, getattr(os, name)))
    try:
        operation(Notebook.open(root, author="alice", on_warning=print))
    except lc.StorageError:
        return REFUSED
    return ABSORBED if taken > at else FINISHED


@pytest.mark.parametrize("dies", [False, True], ids=["full disk", "kill -9"])
@pytest.mark.parametrize("name", OPERATIONS)
def test_the_notebook_is_in_its_old_or_its_new_state(tmp_path, name, dies, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 0)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # The steps count; their slowness need not.
    operation, start, root = OPERATIONS[name], tmp_path / "start", tmp_path / "work"
    prepare(start)
    git(start, "init", "--template=")
    if name in PREPARATIONS:
        PREPARATIONS[name](Notebook.open(start, author="alice", on_warning=print))
    if name == "doctor --fix":
        (start / "note.md").rename(start / "by-hand.md")
    if name == "init":
        (start / ".loom/config.toml").unlink()

    def reset():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(start, root)
        return Notebook.open(root, author="alice")

    operation(reset())
    new = state(root)
    reset()
    old = state(root)
    for at in itertools.count():
        nb = reset()
        ending = in_child(lambda at=at: with_fault(root, operation, at, dies))
        assert ending in ((FINISHED, -signal.SIGKILL) if dies else (FINISHED, ABSORBED, REFUSED))
        assert ".tmp" not in git(root, "status", "--porcelain", "--untracked-files=all")
        nb.files.write("unlocked.txt", "")
        if name == "answer":
            nb.doctor(fix=True)
        now = state(root)
        if ending in (FINISHED, ABSORBED):
            assert now == new
        elif name == "redact":  # A revision is there under both names for a moment.
            assert now.keys() == old.keys()
            assert now[None, "leak"][0] in (old[None, "leak"][0], new[None, "leak"][0])
        elif name == "mv by force":  # Who forces it is recorded before the move.
            *text, facts = old[None, "note"]
            assert now in (old, new, old | {(None, "note"): (*text, (*facts[:-1], "bob"))}), at
        elif name in IN_PARTS:
            assert all(now.get(key) in (old.get(key), new.get(key)) for key in old | new | now)
        else:
            assert now in (old, new), at
        if now != new or name.startswith(("attribute", "doctor", "redact")):
            operation(nb)
        nb.write("Next", slug="zz")
        nb.files.rm("zz.md")
        assert state(root) == new, at
        assert (nb.doctor().results, list(root.glob(".loom/local/tmp/*"))) == ([], []), at
        if not dies or name in ("trim", "doctor --fix"):
            nb.prune()
        assert [path for path in root.glob("**/.history/**/") if not any(path.iterdir())] == [], at
        assert holders(root, token()[4:-4]) == [], at
        if name in ("delete a note", "prune"):
            slug = nb.trash.restore("stale" if name == "prune" else "note").slug
            assert state(root)[None, slug] == old[None, slug], at
        if ending == FINISHED:
            break
    assert at > 2


@pytest.mark.parametrize("dies", [False, True], ids=["full disk", "kill -9"])
def test_a_move_leaves_no_link_broken_for_good(tmp_path, dies, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)

    def move(nb):
        nb.mv("note", "far/moved")

    for at in itertools.count():
        nb = Notebook.open(root := tmp_path / str(at), author="alice", create=True)
        nb.files.write("picture.png", "")
        nb.write("Note", "![](picture.png)", slug="note")
        nb.write("Linking", "[[note]]", slug="linking")
        ending = in_child(lambda at=at, root=root: with_fault(root, move, at, dies))
        move(nb)
        assert [nb.read(slug).body for slug in ("note", "linking")] == ["![](../picture.png)", "[[moved]]"], (
            at
        )
        assert nb.doctor().results == [], at
        if ending == FINISHED:
            break
    assert at > 20


def test_data_is_flushed_before_it_is_published(disk, root, monkeypatch):
    disk.write("Note", "one", slug="n")
    disk.update("n", "two")
    events, fsync, replace = [], os.fsync, os.replace
    monkeypatch.setattr(
        os,
        "fsync",
        lambda fd: events.append("folder" if stat.S_ISDIR(os.fstat(fd).st_mode) else "file") or fsync(fd),
    )
    monkeypatch.setattr(
        os, "replace", lambda old, new: events.append(os.path.basename(new)[:4]) or replace(old, new)
    )
    disk.update("n", "three")
    assert events == ["file", "file", "0002", "folder", "n.md", "folder"]


def test_a_retried_attribution_counts_named_notes_once(disk, root, monkeypatch):
    disk.write("Note", slug="n")
    with disk.run("job"):
        with monkeypatch.context() as patch:
            patch.setattr(os, "unlink", lambda path: (_ for _ in ()).throw(OSError(errno.EIO, "I/O error")))
            with pytest.raises(lc.StorageError):
                disk.attribute(True, "n")
        assert disk.attribute(True, "n").notes == ["n"]
    assert disk.read("n").cited_count == 1


def test_a_disk_that_really_refuses_writes(loom, disk, root):
    resource = pytest.importorskip("resource")
    disk.write("Note", "findable", slug="n")
    before = tracked_files(root)
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
    full["env"] = {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would keep a compiled module that was cut short.
    assert b"Cannot write" in loom("update", "n", "--body", "x" * 5000, status=6, **full).stderr
    assert loom("search", "findable", **full).stdout.startswith(b"n\t")
    assert tracked_files(root) == before


@pytest.mark.parametrize("has_index", [False, True])
def test_a_read_only_folder_can_be_searched(disk, root, has_index):
    disk.attribute(True, disk.write("Note", "findable", slug="n").slug)
    Notebook.open(root, embedder=WordEmbedder()).search("load every module", boost_relevance=True)
    if not has_index:
        shutil.rmtree(root / ".loom/local")
    (root / "new.md").write_text("findable")
    everything = [root, *root.rglob("*")]

    def as_another_account():
        if os.getuid() == 0:
            os.chroot(root)  # The folders above it are closed to other accounts.
            os.chdir("/")
            os.setuid(65534)
        nb = Notebook.open("." if os.getcwd() == "/" else root, author="alice", embedder=WordEmbedder())
        for _ in range(2):
            found = nb.search("findable", boost_relevance=True)
            assert (sorted(slugs(found)), found.warnings, nb.read("Note").cited_count) == (
                ["n", "new"],
                [],
                1,
            )
        with pytest.raises(lc.StorageError, match="Permission denied"):
            nb.update("n", "new")
        return 0

    for path in everything:
        path.chmod(0o555)
    try:
        assert in_child(as_another_account) == 0
    finally:
        for path in everything:
            path.chmod(0o755)


def test_waiting_for_a_lock_is_bounded(disk, root, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_SECONDS", 0.05)

    def blocked():
        with pytest.raises(lc.LockTimeoutError, match=r"write\.lock"):
            disk.write("Title")
        return 0

    with DiskBackend(str(root)).lock():
        assert in_child(blocked) == 0


@pytest.mark.parametrize("dies", [False, True], ids=["full disk", "kill -9"])
def test_a_note_is_never_lost_between_two_notebooks(tmp_path, dies, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    start, work = tmp_path / "start", tmp_path / "work"
    nb = Notebook.open(start / "notebook", author="alice", create=True)
    nb.update(nb.write("Note", "one", slug="note").slug, "two")
    Notebook.init(start / "personal")
    monkeypatch.setenv("LOOM_PERSONAL", str(work / "personal"))
    for at in itertools.count():
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(start, work)
        ending = in_child(
            lambda at=at: with_fault(work / "notebook", lambda one: one.mv("note", "me:"), at, dies)
        )
        nb, mine = Notebook.open(work / "notebook", author="alice"), Notebook.open(personal=True)
        if nb.files.exists("note.md"):
            nb.mv("note", "me:")
        assert (mine.read("note").body, mine.read("note", version=1).body, len(nb.list())) == (
            "two",
            "one",
            0,
        ), at
        if ending == FINISHED:
            break
    assert at > 2
