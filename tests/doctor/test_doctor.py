"""The problems that `loom doctor` finds, and its repairs."""

import os
import shutil
from pathlib import Path

import pytest
from needs import needing
from support import bodies, git, tracked_files


def found(diagnosis):
    return [(problem.path, problem.severity) for problem in diagnosis]


def test_doctor_finds_what_needs_a_person(disk, root):
    for slug in ("altered", "deleted", "original"):
        disk.update(disk.write(slug, "one", slug=slug).slug, "two")
    (revision,) = root.glob(".history/altered/*")
    revision.write_text(revision.read_text() + "!")
    (root / "deleted.md").unlink()
    shutil.copy(root / "original.md", root / "copy.md")
    files = {
        "memories/global/k.json": "{",
        ".loom/outcomes/2020-01/r.json": "{}",
    }
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    (root / ".loom/config.toml").write_text("format = 1\nrecord_querys = false\n")
    before = tracked_files(root)
    assert found(disk.doctor(fix=True)) == [
        (revision.relative_to(root).as_posix(), "error"),
        (".history/deleted", "warning"),
        (".loom/config.toml", "warning"),
        (".loom/outcomes/2020-01/r.json", "error"),
        ("copy.md", "error"),
        ("memories/global/k.json", "error"),
        ("original.md", "error"),
    ]
    assert tracked_files(root) == before


@pytest.mark.parametrize(
    "names",
    [
        needing("names that Windows forbids", ["a?.md"]),
        needing("a disk that heeds case", ["Twin.md", "twin.md"]),
    ],
)
def test_doctor_finds_names_that_another_system_cannot_hold(disk, root, names):
    for name in names:
        (root / name).touch()
    before = tracked_files(root)
    assert found(disk.doctor(fix=True)) == [(names[-1], "warning")]
    assert tracked_files(root) == before


def test_doctor_repairs_what_loses_nothing(loom, disk, root):
    git(root, "init")
    Path(os.environ["GIT_CONFIG_GLOBAL"]).with_name("ignore").write_text(".history\n")
    disk.update(disk.write("Note", "one", slug="n").slug, "two")
    (root / "d").mkdir()
    (root / "n.md").rename(root / "d/moved.md")
    (root / ".gitattributes").write_text("*.md text")
    question = root / disk.write("Why?", kind="question", slug="q").path
    unmarked = question.read_bytes()
    answer = disk.answer("q", "Because.")
    question.write_bytes(unmarked)
    paths = [".gitattributes", ".history", ".history/n", "q.md"]
    assert [problem["path"] for problem in loom.json("doctor")["results"]] == paths
    repaired = loom.json("doctor", "--fix", "--author", "bob")
    assert (repaired["results"], sorted(problem["path"] for problem in repaired["fixed"])) == ([], paths)
    assert (bodies(disk, "d/moved"), disk.read("q").answered_by) == (["one"], answer.slug)
    assert "d/.history/moved/0001" in git(root, "status", "--porcelain", "--untracked-files=all")


def test_doctor_looks_at_users_when_asked(nb):
    nb.acting_as(user="bob").files.write("bad.md", "---\na: [\n---\n")
    assert (found(nb.doctor()), found(nb.doctor(all_users=True))) == ([], [("_users/bob/bad.md", "error")])
