"""A note about some lines comes up when those lines are read or edited."""

import pytest
from chat import Chat
from support import git

LINES = [f"value_{number} = {number}" for number in range(1, 4001)]


@pytest.fixture
def core(disk, tmp_path, monkeypatch):
    git(tmp_path, "init")
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "core.py").write_text("\n".join(LINES) + "\n")
    disk.write("Trap", "Never sort here.", slug="trap", about="core.py:2518-2564")
    return path


def use(disk, tool, given, response=None, name="PostToolUse", **fields):
    told = Chat(disk).send(name, tool_name=tool, tool_input=given, tool_response=response, **fields)
    return "[trap]" in told


def edit(core, number, new="changed = True"):
    core.write_text(core.read_text().replace(f"{LINES[number - 1]}\n", new and f"{new}\n"))
    return {"file_path": str(core), "old_string": LINES[number - 1], "new_string": new}


@pytest.mark.parametrize(
    ("elsewhere", "there"),
    [
        ({"offset": 3400}, {"offset": 2400}),
        ({"offset": 2000, "limit": 100}, {"offset": "2500", "limit": 30}),
        ({"limit": 50}, {}),
    ],
)
def test_reading(disk, core, elsewhere, there):
    assert not use(disk, "Read", {"file_path": "core.py", **elsewhere})
    assert use(disk, "Read", {"file_path": "core.py", **there})


def test_a_read_that_the_host_cut_short(disk, core):
    given = {"file_path": "core.py"}
    assert not use(disk, "Read", given, {"file": {"startLine": 1, "numLines": 2000}})
    assert not use(
        disk, "read_file", given, {"llmContent": "Status: Showing lines 1-2000 of 4000"}, "AfterTool"
    )
    assert use(disk, "read_file", given | {"start_line": 2560, "end_line": 2600}, name="AfterTool")


@pytest.mark.parametrize(
    ("command", "is_there"),
    [
        ("cat core.py", True),
        ("sed -n '2500,2520p' core.py", True),
        ("sed -n '1,9p;2530,+5p' core.py", True),
        ("sed -n 3400,3500p core.py", False),
        ("nl -ba core.py | sed -n '3400,$p'", False),
        ("nl -ba core.py | sed -n '2400,$p'", True),
        ("head core.py", False),
        ("head -n 2550 core.py | tail -20", True),
        ("head -n 3000 core.py | tail -20", False),
        ("tail -n +3400 core.py", False),
        ("tail -2000 core.py", True),
        ("cat core.py | grep value_7", False),
    ],
)
def test_reading_in_a_shell(disk, core, command, is_there):
    assert ("[trap]" in Chat(disk).shell(command)) == is_there


@pytest.mark.parametrize("new", ["changed_{} = True", ""])
def test_an_edit_that_gives_only_its_text(disk, core, new):
    assert not use(disk, "Edit", edit(core, 3434, new.format(1)))
    assert use(disk, "Edit", edit(core, 2540, new.format(2)))


def test_an_edit_that_gives_its_diff(disk, core):
    def hunk(number):
        return {"newStart": number - 3, "lines": [" a", " b", " c", "-old", "+new", " d", " e", " f"]}

    given = {"file_path": "core.py", "old_string": "old", "new_string": "new"}
    assert not use(disk, "Edit", given, {"structuredPatch": [hunk(2570)]})
    diff = {
        "returnDisplay": {"fileDiff": "--- core.py\n+++ core.py\n@@ -3433,2 +3433,2 @@\n a\n-old\n+new\n"}
    }
    assert not use(disk, "replace", given, diff, "AfterTool")
    assert use(disk, "Edit", given, {"structuredPatch": [hunk(10), hunk(2540)]})


def test_a_patch_in_codex(disk, core):
    def patch(number):
        edit(core, number, f"changed_{number} = True")
        hunk = f"@@\n {LINES[number - 2]}\n-{LINES[number - 1]}\n+changed_{number} = True"
        return {"command": f"*** Begin Patch\n*** Update File: core.py\n{hunk}\n*** End Patch"}

    assert not use(disk, "apply_patch", patch(3434), turn_id="1")
    assert use(disk, "apply_patch", patch(2540), turn_id="1")


@pytest.mark.parametrize("is_changed", [False, True])
def test_the_note_follows_its_lines(disk, core, is_changed):
    if is_changed:
        edit(core, 2540)
    core.write_text("# A new line.\n" * 500 + core.read_text())
    assert not use(disk, "Read", {"file_path": "core.py", "offset": 2518, "limit": 50})
    assert use(disk, "Read", {"file_path": "core.py", "offset": 3018, "limit": 50})


def test_a_note_about_the_whole_file_comes_with_any_line(disk, core):
    disk.write("Generated", "Do not edit.", slug="whole", about="core.py")
    assert disk.context(file="core.py:3434", strict=True).notes == ["whole"]
    assert "[whole]" in Chat(disk).shell("head -3 core.py")
