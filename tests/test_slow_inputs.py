"""Inputs cost no more than their size. Each reader runs in a child whose time and memory are capped.

Each input here takes about a second, and far more time or memory if a reader is quadratic.
"""

import subprocess
import sys
from itertools import islice

import pytest
from support import PROJECT

from loom_cli import ConflictError, InvalidInputError
from loom_cli.git.text_merge import merge_text
from loom_cli.hosts.json_settings import JsonSettings
from loom_cli.markdown import headings
from loom_cli.markdown.links import links
from loom_cli.notes.model import NoteFile
from loom_cli.secrets.guard import located
from loom_cli.workspace import globs
from tools.fuzz.readers import READERS
from tools.fuzz.shapes import Shape, shapes

CHILD = """
import ast, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from tools.fuzz.readers import READERS
from tools.fuzz.shapes import Shape
for name, parts, chars in ast.literal_eval(sys.argv[1]):
    print(name, ascii(parts), flush=True)
    READERS[name](Shape(*parts).text(chars))
"""
MARKS = Shape("a", "\u0316\u0301")
SLOW = {
    "combining marks": [
        *((name, MARKS, 500_000) for name in ("analyser", "labels", "snippets")),
        ("sections", Shape("# a", "\u0316\u0301"), 500_000),
    ],
    "headers": [
        ("toml", Shape("", "a.", "a = 1"), 64_000),
        ("toml-settings", Shape("[", "a.", "a]\n", "k\u00a7 = 1\n"), 1_000_000),
        ("toml-settings", Shape("", "a.k\u00a7 = 1\n"), 500_000),
        ("toml", Shape("", "a." * 30 + "k\u00a7 = 1\n"), 64_000),
        ("toml", Shape("tags = [", '"\u00a7",', "]"), 64_000),
        ("yaml", Shape("", "k\u00a7: " + "[" * 1000 + "\n"), 64_000),
        ("yaml", Shape("tags: [", "\u00a7, ", "]"), 64_000),
    ],
    "markdown": [
        ("links", Shape("", "> # <a>\na\n"), 150_000),
        ("prose", Shape("", "`<svg><"), 1_000_000),
        ("prose", Shape("", "```\n<script\n```\n"), 1_000_000),
        ("prose", Shape(":LOGBOOK:", "\nCLOCK: :LOGBOOK:"), 2_000_000),
        ("vault", Shape("", "[[\u00a7]]"), 20_000),
        ("vault", Shape("[a](", "a/", "b.md)"), 600_000),
        ("labels", Shape("a", ".md"), 3_000_000),
    ],
    "others": [
        ("secrets", Shape("", "&password=k\u00a7 "), 1_500_000),
        ("merge", Shape("", "<" * 47 + " \n"), 2_000_000),
        ("markers", Shape("", "\u00a7\n<<<<<<< a\n\u00a7\n=======\n>>>>>>> b\n"), 2_000_000),
        ("gitignore", Shape("", "["), 60_000),
        ("globs", Shape("", "["), 60_000),
        ("json-settings", Shape("", "/* "), 1_000_000),
        ("json-settings", Shape("", '\\"'), 1_000_000),
    ],
}


@pytest.mark.needs("POSIX resource limits")
@pytest.mark.parametrize("kind", SLOW)
def test_an_input_that_invites_quadratic_work_is_read_within_the_caps(kind):
    cases = ascii([(name, tuple(shape), chars) for name, shape, chars in SLOW[kind]])
    done = subprocess.run([sys.executable, "-c", CHILD, cases], cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", READERS)
def test_a_reader_raises_only_errors_of_its_own(name):
    for shape in islice(shapes(READERS[name].fragments, seed=1), 25):
        try:
            READERS[name](shape.text(300))
        except Exception as error:
            pytest.fail(f"{error!r} on {shape}")


def test_tangled_quotes_keep_their_links_and_the_headings_after_them():
    text = "<?a?>\n\n" + "> # <b>\n[[a]] `[[code]]`\n" * 2000 + "\n# End\n"
    assert [link.target for link in links(text)] == ["a"] * 2000
    assert [block.title for block in headings(text)] == ["End"]


def test_aliases_in_a_broken_header_share_one_limit():
    levels = "".join(f", &a{at} [{f'*a{at - 1}, ' * 10}]" for at in range(1, 5))
    source = "".join(f"k{at}: [&a0 x{levels}]\n" for at in range(20))
    note = NoteFile("a.md", f"---\n{source}title: Kept\n---\n".encode())
    assert list(note.header.values) == ["k0", "k1", "k2", "k3", "title"]
    assert "expands to over" in note.errors[0].reason


def test_an_error_after_many_warnings_is_still_told():
    note = NoteFile("a.md", ("---\n" + "a: b: c\n" * 30 + "z: [\n---\n").encode())
    assert [error.line for error in note.errors] == [32]
    with pytest.raises(ConflictError, match="not valid YAML"):
        note.changed({"kind": "plan"})


def test_a_long_toml_list_still_takes_a_few_changes():
    tags = [f"t{at}" for at in range(600)]
    note = NoteFile("a.md", f"+++\ntags = {tags}\n+++\n".encode())
    assert note.changed({"tags": [*tags[1:], "x"]}).header.get("tags") == [*tags[1:], "x"]
    with pytest.raises(ConflictError, match="over 500 items"):
        note.changed({"tags": ["x"]})


def test_of_many_secrets_only_the_new_one_is_named():
    before = "".join(f"&password=k{at}\n" for at in range(200))
    assert list(located(before + "&password=k-new\n", before)) == [("a password in a URL", 201)]


@pytest.mark.parametrize("size", [7, 8, 47])
@pytest.mark.needs("git")
def test_text_that_looks_like_markers_merges_as_text(size):
    example = "".join(
        sign * size + rest for sign, rest in zip("<|=>", (" a\n", " b\n", "\n", " c\n"), strict=True)
    )
    assert merge_text(f"a\n{example}b\n", f"A\n{example}b\n", f"a\n{example}B\n") == (
        f"A\n{example}B\n",
        True,
    )


def test_brackets_without_an_end_stand_for_themselves():
    assert globs.covers("[ab][[*[", "a[[c[")
    assert globs.covers("[][]", "[")
    assert not globs.covers("[[", "[")


def test_an_unclosed_comment_in_settings_is_refused():
    with pytest.raises(InvalidInputError, match="line 2"):
        JsonSettings('{"a": "/*"} /* a */\n/* b')


def test_a_tool_event_with_an_impossible_path_is_passed_over(disk, root):
    event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "session_id": "s", "cwd": str(root)}
    assert disk.hook(event | {"tool_input": {"file_path": "a\0.md"}}, host="claude") is None
