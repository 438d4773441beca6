"""Links and names that do not spell a note's path exactly."""

import os

import pytest

from loom_cli import Notebook
from loom_cli.workspace.disk import DiskBackend


def led_to(nb, slug):
    return [link.slug for link in nb.links(slug).links]


@pytest.mark.parametrize("suffix", [".md", ".markdown"])
def test_an_address_finds_a_file_by_the_end_of_its_path(nb, suffix):
    nb.files.write(f"deep/er/Tides{suffix}", "")
    nb.files.write("log/a.md", f"[see](Tides{suffix}) [and](er/tides{suffix}#Neap)")
    assert led_to(nb, "log/a") == ["deep/er/Tides"] * 2
    assert [link.slug for link in nb.links("deep/er/Tides").backlinks] == ["log/a"] * 2
    assert list(nb.doctor()) == []
    assert nb.mv("deep/er/Tides", "sea/Waves").mended == ["log/a"]
    assert nb.files.read("log/a.md") == f"[see](../sea/Waves{suffix}) [and](../sea/Waves{suffix}#Neap)"


def test_prune_keeps_what_a_pinned_note_links_to_by_name(nb):
    nb.write("Tides", slug="deep/er/Tides")
    nb.write("Unused", slug="unused")
    nb.write("Log", "[see](Tides.md)", slug="log/a")
    nb.pin("log/a")
    nb.prune(older_than="0s")
    assert sorted(note.slug for note in nb.list()) == ["deep/er/Tides", "log/a"]


def test_doctor_names_an_address_that_fits_two_files(nb):
    for path in "x/Tides.md", "y/Tides.md":
        nb.files.write(path, "")
    nb.files.write("log/a.md", "[see](Tides.md)")
    assert ["ambiguous" in problem.message for problem in nb.doctor()] == [True]


def test_an_address_that_means_something_else_is_not_guessed(disk, root):
    (root / ".loom/config.toml").write_text('format = 1\nignore = ["log/Tides.md"]\n')
    nb = Notebook.open(root, author="alice")
    body = "[ignored](Tides.md) [folder](api) [relative](./api.md)"
    for path, text in {"deep/Tides.md": "", "deep/api.md": "", "log/Tides.md": "", "log/a.md": body}.items():
        nb.files.write(path, text)
    assert not any(led_to(nb, "log/a"))


@pytest.fixture(params=["this disk", "a disk that ignores case"])
def any_disk(request, disk, monkeypatch):
    locate = DiskBackend._locate

    def ignoring_case(backend, path, **options):
        place = backend.root
        for name in os.path.relpath(locate(backend, path, **options), place).split(os.sep):
            stored = os.listdir(place) if os.path.isdir(place) else []
            place = os.path.join(place, next((one for one in stored if one.lower() == name.lower()), name))
        return os.path.normpath(place)

    if request.param != "this disk":
        monkeypatch.setattr(DiskBackend, "_locate", ignoring_case)
    return disk


@pytest.mark.parametrize(("slug", "given"), [("redis", "Redis"), ("db/redis", "DB/redis"), ("café", "CAFÉ")])
def test_a_name_in_another_case_moves_the_stored_note(any_disk, slug, given):
    any_disk.files.write(f"{slug}.md", "# Eviction")
    any_disk.files.write("a.md", f"[[{slug}]] [it]({slug}.md)")
    assert any_disk.read(given).slug == slug
    moved = any_disk.mv(given, "cache")
    assert (moved.old_slug, moved.mended) == (slug, ["a"])
    assert any_disk.files.read("a.md") == "[[cache]] [it](cache.md)"
