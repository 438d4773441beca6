"""The command at a terminal, in a pipe, and under cron."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import Terminal, days_ago

NASTY = "[red]x[/red] :fire: \x1b]0;owned\x07 \x9b31m \u202e &#27;[5m &#x202e; List<T>"
# Colours, and what the progress bar sends when a busy machine makes a command slow.
OWN_CODES = r"\x1b\[(?:[\d;]*m|\?25[hl]|2K|1A)"
VIEWS = [
    "list", "read n", "search red --explain", "versions n", "diff n", "grep -C 1 red", "questions",
    "links n", "stats", "doctor", "files ls", "files read n.md", "memory list", "memory get k",
    "memory search red", "context red", "prune --dry-run", "read n --json",
]  # fmt: skip


@pytest.mark.parametrize("command", VIEWS)
@pytest.mark.needs("a pseudo-terminal")
def test_users_text_stays_text(loom, disk, root, command):
    disk.write(NASTY, "old", slug="n", kind="question", tags=[NASTY])
    disk.update("n", f"{NASTY}\n[[{NASTY[12:]}]] [[\x1b]]")
    disk.attribute(True, "n")
    disk.memory().save("k", NASTY)
    (root / "bad\x07.md").write_text("red")
    screen = loom.at_terminal(*command.split(), columns=200).finish()
    assert screen.text.strip()
    assert not re.search("[\x1b\x07\x9b\u202e]", re.sub(OWN_CODES, "", screen.raw))
    assert "\x1b[5m" not in screen.raw
    if command.startswith(("list", "read", "search", "memory", "grep")):
        assert "[red]x[/red] :fire:" in screen.text
        assert "List<T>" in screen.text


def test_tables_fit_colour_is_optional_and_pipes_get_it_all(loom, disk):
    with days_ago(3):
        note = disk.write("A very long title " * 9, "text", tags=["one", "two"])
    shown = loom.at_terminal("list", columns=100).finish()
    assert max(map(len, shown.text.splitlines())) <= 100
    assert (note.slug in shown.text, "3d ago" in shown.text, "\x1b[" in shown.raw) == (True, True, True)
    for command in ("list", "--help"):
        script = ["sh", "-c", f"loom {command} 2>/dev/null"]  # A slow start would draw a progress bar.
        assert "\x1b" not in Terminal(script, loom.environment(NO_COLOR="1")).finish().raw
    assert note.title in loom("list").stdout.decode()
    assert "\x1b[1;33mtext" in loom.at_terminal("search", "texts").finish().raw


def test_only_long_output_is_paged(loom, disk):
    disk.write("Long", "line\n\n" * 30, slug="n")
    pager = {"PAGER": "sed s/^/paged:/"}
    assert "paged:line" in loom.at_terminal("read", "n", lines=24, env=pager).finish().text
    assert "paged:" not in loom.at_terminal("list", lines=24, env=pager).finish().text


def test_the_editor(loom, disk, tmp_path):
    def editor(script):
        return {"EDITOR": f"""sh -c '{script}' --""", "TMPDIR": str(tmp_path)}

    loom.at_terminal("write", "Title", "--slug", "n", env=editor('echo one > "$1"')).finish()
    loom.at_terminal("edit", "Title", env=editor('echo two >> "$1"')).finish()
    assert (disk.read("n").body, len(disk.versions("n")), list(tmp_path.glob("loom-*"))) == (
        "one\ntwo\n",
        1,
        [],
    )
    loom.at_terminal("write", "Empty", env=editor("true")).finish(2)
    loom.at_terminal("edit", "n", "--author", "bob", env=editor("exit 9")).finish(4)
    raced = loom.at_terminal("edit", "n", env=editor('echo mine > "$1"; loom update n --body theirs')).finish(
        5
    )
    assert Path(re.search(r"kept in (\S+)", raced.text)[1]).read_text() == "mine\n"
    assert [disk.read(note.slug).body for note in disk.list()] == ["theirs"]


@pytest.mark.parametrize(("keys", "status", "left"), [("y\n", 0, 0), ("\n", 0, 1), ("\x03", 130, 1)])
def test_prune_asks_at_a_terminal(loom, disk, keys, status, left):
    disk.write("Title")
    loom.at_terminal("prune", "--older-than", "0s").wait_for("[y/N]").type(keys).finish(status)
    assert len(disk.list()) == left


def test_a_ctrl_c_that_does_not_interrupt_the_read_still_ends_a_question():
    """`interrupt_main` leaves a signal pending, as one that comes just before the read does."""
    script = (
        "import _thread, threading; from loom_cli.cli.render.output import Output\n"
        "try: threading.Timer(0.3, _thread.interrupt_main).start(); Output().confirm('Sure?')\n"
        "except KeyboardInterrupt: raise SystemExit(130)"
    )
    Terminal([sys.executable, "-c", script], os.environ).finish(130)


def test_ctrl_c_reaches_a_runs_command(loom, disk):
    disk.write("Title", "ready", slug="n")
    script = "loom read n | cat; echo ' and waiting'; exec sleep 60"
    loom.at_terminal("run", "--", "sh", "-c", script).wait_for("waiting").type("\x03").finish(130)
    assert disk.read("n").cited_count == 0


def test_long_work_shows_progress(loom, root):
    for number in range(20):
        (root / f"{number}.md").write_text("text")
    at_once = (
        "import loom_cli.cli.main as m, loom_cli.cli.render.progress as p; p.AFTER_SECONDS = 0; m.main()"
    )
    assert "Indexing" in Terminal([sys.executable, "-c", at_once, "list"], loom.environment()).finish().text


def test_a_closed_pipe_is_quiet(loom, disk):
    disk.write("Long", "line\n" * 200_000, slug="n")
    for command in ("read n", "grep line", "export", "--help"):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run(
            ["loom", *command.split()], env=loom.environment(), stdout=writer, stderr=subprocess.PIPE
        )
        os.close(writer)
        assert (done.returncode, done.stderr) == (141, b"")


def test_an_empty_environment_and_closed_streams(root, disk):
    def bare(script):
        command = ["/bin/sh", "-c", script, shutil.which("loom")]
        return subprocess.run(
            command,
            env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
            cwd=root,
            capture_output=True,
            check=True,
        ).stdout

    assert bare('"$0" write 缓存 --body é <&- >&- 2>&-; "$0" read 缓存').decode() == "é"


@pytest.mark.parametrize(
    "command",
    [
        "search text --boost-relevance",
        "read n --json",
        "write T --body x",
        "update n --body y",
        "list",
        "grep text",
    ],
)
def test_everyday_commands_import_nothing_heavy(loom, disk, command):
    disk.attribute(True, disk.write('Title: it\'s "quoted"', "text", slug="n", tags=["a b"]).slug)
    log = loom(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1", "LOOM_RUN": "job"}).stderr.decode()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "rich", "onnxruntime", "mcp", "yaml", "pydantic", "regex", "tomllib"}
    assert not imported & {"chardet", "frontmatter"}


def test_a_long_slug_costs_a_column_and_not_the_width(loom, disk):
    disk.write("A title that needs its room", slug="long-" * 11 + "slug")
    assert max(map(len, loom.at_terminal("list", columns=80).finish().text.splitlines())) <= 80


def test_conflict_markers_are_shown_as_they_are(loom, root):
    lines = ["<<<<<<< ours", "Monday", "=======", "Friday", ">>>>>>> theirs"]
    (root / "n.md").write_text("\n".join(lines))
    assert loom.at_terminal("read", "n").finish().text.splitlines()[-5:] == lines


@pytest.mark.parametrize("command", ["stats", "prune --older-than 1d --dry-run"])
def test_remarks_on_notes_line_up(loom, disk, command):
    for slug in ("note-a", "note-with-more"):
        disk.write("Title", slug=slug)
    shown = loom.at_terminal(*command.split()).finish().text
    first, second = re.findall(r"note-\S+ +", shown)
    assert len(first) == len(second)


def test_a_notes_lines_stay_lines(loom, disk):
    disk.write("Log", "3 passed\n1 failed", slug="n")
    shown = loom.at_terminal("read", "n").finish().text
    assert [line.strip() for line in shown.splitlines()[-2:]] == ["3 passed", "1 failed"]


def test_code_without_backticks_keeps_its_characters(loom, disk):
    kept = [
        "Context.__init__ calls __enter__ in pkg/__init__.py",
        "_private_ and ___three___",
        "2*3*4 and a**2 + b**2",
        "src/**/test/** or **/build/** or (*.py,*.js)",
        r"\\server\share\.config and ^\d+\.\d+",
    ]
    body = [*kept, r"**Bold**, *slanted*, **`code`**, snake\_case &amp; ![a &lt; b](x.png)"]
    disk.write("Title", "\n\n".join(body), slug="n")
    shown = loom.at_terminal("read", "n").finish().text
    assert [line for line in kept if line not in shown] == []
    assert "Bold, slanted, code, snake_case &" in shown


@pytest.mark.parametrize("short_slugs", [0, 5])
@pytest.mark.parametrize("command", ["list", "similar --text browser"])
def test_long_slugs_leave_titles_readable(loom, disk, command, short_slugs):
    title = "Browser checks should run in sequence"
    slugs = ["workflow-issues/2026-05-08-browser-checks-should-run-in-sequence"]
    slugs += [f"short-{number}" for number in range(short_slugs)]
    for slug in slugs:
        disk.write(title, slug=slug)
    shown = loom.at_terminal(*command.split(), columns=80).finish().text
    assert shown.count(title) == len(slugs)
    assert all(slug in shown for slug in slugs)
    assert len({line.index(title) for line in shown.splitlines() if title in line}) == 1
    assert not short_slugs or re.search(f"short-0 +{title}", shown)
