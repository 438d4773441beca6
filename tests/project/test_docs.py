"""The manual, the generated files and the examples: what can be run is run."""

import asyncio
import inspect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from mcp import Client, StdioServerParameters
from needs import need
from support import PROJECT, days_ago, git, slugs

from loom_cli import Notebook, make_tools
from loom_cli.cli import app
from loom_cli.cli.help import manual
from loom_cli.cli.session import Session
from loom_cli.workspace import dot_loom
from tools.generate import generated_files
from tools.generate.tree import all_commands

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
EXAMPLES = PROJECT / "examples"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def run(command, folder, status=0, **options):
    done = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def at_a_terminal(script, folder):
    """Runs a shell script at a plain terminal, and returns its exit status and all that it showed."""
    screen, terminal = pytest.importorskip("pty").openpty()
    env = os.environ | {
        "HOME": str(folder),
        "PATH": f"{EXAMPLES}{os.pathsep}{os.environ['PATH']}",
        "TERM": "dumb",
        "LOOM_PAGER": "cat",
        "COLUMNS": "300",
        "LINES": "50",
    }
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    shown = b""
    with subprocess.Popen(["sh", "-ec", script], cwd=folder, env=env, **streams) as shell:
        os.close(terminal)
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    return shell.returncode, shown.decode()


def steady(output):
    """Output without what varies: slugs' endings, ages, progress messages and padding."""
    output = re.sub(r"(payments-time-out|ledger-setup)-\w{6}", r"\1-ENDING", output)
    output = re.sub(r"\d+m ago", "just now", output)
    return "".join(f"{line.rstrip()}\n" for line in output.splitlines() if line != "Syncing...")


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    transcript = "".join(blocks(PROJECT / "docs/tutorial.md", "console"))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", transcript)[1:]]
    status, shown = at_a_terminal("".join(f"printf '\\f'\n{command}\n" for command, _ in steps), tmp_path)
    assert status == 0, shown
    for (command, promised), output in zip(steps, shown.split("\f")[1:], strict=True):
        pattern = ".*".join(map(re.escape, steady(promised).split("...")))
        assert re.fullmatch(pattern, steady(output), re.DOTALL), f"$ {command}\n{output}"


def test_the_format_lists_every_file_under_dot_loom():
    page = (PROJECT / "docs/format.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `(\.loom/[^`]+)` \| (.+?) \| (.+) \|$", page)
    assert {path: (sort, holds) for path, sort, holds in rows} == dot_loom.CONTENTS


def test_generated_files_are_fresh():
    expected = generated_files(PROJECT)
    present = [*PROJECT.glob("man/*/*"), *PROJECT.glob("completions/*"), PROJECT / "docs/commands.md"]
    found = {path.relative_to(PROJECT).as_posix(): path.read_text("utf-8") for path in present}
    assert found == expected, "run `make generate`"


def test_man_pages_are_clean():
    need("mandoc")
    assert run(["mandoc", "-T", "lint", *PROJECT.glob("man/*/*")], PROJECT).stdout == ""


@pytest.mark.parametrize("name", all_commands())
def test_each_command_has_examples_that_parse(name):
    examples = manual(all_commands()[name]).examples
    reached = set()
    for example in examples:
        words = shlex.split(re.search(r"\bloom\b([^|&>]*)", example)[1])
        command, path = app.build(), "loom"
        while isinstance(command, app.Group):
            context = command.make_context("loom", words, obj=Session())
            words = context._protected_args + context.args
            reached.add(path)
            path += f" {words[0]}"
            command = command.get_command(None, words.pop(0))
        command.make_context("loom", words, obj=Session())
        reached.add(path)
    assert name in reached


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.stem not in ("commands", "cli") and blocks(page, "sh")],
    ids=lambda page: page.name,
)
def test_shell_blocks_run(page, tmp_path):
    start = "" if page.name == "README.md" else "loom init\n"
    assert run(["sh", "-ec", start + "".join(blocks(page, "sh"))], tmp_path).stderr.count("error") == 0


@pytest.mark.parametrize(
    "code", [code for page in PAGES for code in blocks(page, "python")], ids=lambda code: code[:20]
)
def test_python_blocks_run(code, tmp_path):
    assert run([sys.executable, "-c", code], tmp_path).stderr == ""


def test_the_mcp_configuration_starts_a_server(disk, tmp_path):
    server = json.loads(blocks(PROJECT / "docs/agents.md", "json")[0])["mcpServers"]["loom"]

    async def offered():
        async with Client(StdioServerParameters(**server, cwd=tmp_path)) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert "ask_question" in asyncio.run(offered())


def test_the_commands_for_agents_md_run(loom, disk):
    commands = re.findall(r"`loom ([^`]+)`", blocks(PROJECT / "docs/agents.md", "markdown")[0])
    disk.write("Title", slug="SLUG")
    assert len([loom(*shlex.split(command)) for command in commands]) == 9


def test_every_method_and_tool_is_documented(disk):
    library, agents = ((PROJECT / "docs" / name).read_text("utf-8") for name in ("library.md", "agents.md"))
    for name, member in vars(Notebook).items():
        if not name.startswith("_"):
            assert re.search(rf"[`.]{name}[`(]", library), name
            for parameter in (
                list(inspect.signature(member).parameters)[1:] if inspect.isfunction(member) else ()
            ):
                assert re.search(rf"\b{name}\([^`]*\b{parameter}\b", library), (name, parameter)
    assert all(f"`{tool.name}`" in agents for tool in make_tools(disk, True, True, "scope"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    without_code = re.sub(r"`[^`\n]+`", "", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", without_code):
        assert (page.parent / target).exists()
        if anchor:
            text = (page.parent / target).read_text("utf-8")
            assert f"#-{anchor}\n" in re.sub("[?']", "", text.lower()).replace(" ", "-")
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")


def test_the_tour(tmp_path):
    homes = dict.fromkeys(("HOME", "TMPDIR", "GIT_DIR", "LOOM_ROOT", "CLAUDE_PROJECT_DIR"), str(tmp_path))
    output = run([EXAMPLES / "tour.sh"], tmp_path, env=os.environ | homes).stdout
    _, lesson, review, in_another_clone, repair = re.split(r"\n## ", output)[1:]
    assert "| loom write 'Error: the ledger sandbox refused the connection' --about example.env" in lesson
    assert "unreviewed\tledger" in review
    assert "| ### The ledger needs local.env [ledger]" in in_another_clone
    assert ("loom mark ledger current" in repair, "+LEDGER_PORT=6543" in repair) == (True, True)
    assert list(tmp_path.iterdir()) == []


def test_the_nightly_job_under_an_empty_environment(disk, root, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    git(root, "init")
    git(root, "remote", "add", "origin", tmp_path / "remote.git")
    with days_ago(100):
        for slug in ("stale", "used-elsewhere"):
            disk.write(slug, slug=slug)
    disk.sync()
    git(tmp_path, "clone", "remote.git", "other")
    other = Notebook.open(tmp_path / "other")
    other.attribute(True, "used-elsewhere")
    other.sync()
    done = run(["env", "-i", EXAMPLES / "nightly.sh", shutil.which("loom"), root], "/")
    other.sync()
    assert (done.stdout + done.stderr, slugs(other.list())) == ("", ["used-elsewhere"])


def test_the_ci_job(disk, root):
    disk.write("Title", slug="n")
    run([EXAMPLES / "ci.sh", "loom", "read", "n"], root)
    run([EXAMPLES / "ci.sh", "sh", "-c", "loom read n; exit 7"], root, status=7)
    assert (disk.read("n").cited_count, disk.read("n").success_count) == (2, 1)
    (root / "bad.md").write_text("---\na: [\n---\n")
    run([EXAMPLES / "ci.sh", "true"], root, status=1)


def test_the_pre_commit_hook(disk, root, tmp_path):
    git(tmp_path, "init")
    shutil.copy(EXAMPLES / "pre-commit", tmp_path / ".git/hooks")
    (root / "bad.md").write_text("---\na: [\n---\n")
    git(tmp_path, "add", ".")
    assert "bad.md:2: error" in run(["git", "commit", "-m", "Bad"], tmp_path, status=1).stderr
    (root / "bad.md").write_text("Only a [[warning]].")
    assert disk.sync().committed


def test_the_pipelines(disk, root):
    need("jq")
    disk.attribute(False, disk.write("Timeouts", "A timeout.", slug="n", tags=["a", "b"]).slug)
    disk.write("Why?", slug="q", kind="question", tags=["b"])
    output = run([EXAMPLES / "pipelines.sh"], root, env={**os.environ, "LOOM_AUTHOR": "alice"}).stdout
    assert [line for line in output.splitlines() if line[0] != "#"] == ["2 b", "1 a", "n", "n.md:13", "q"]
    assert disk.read("q").tags == ["b", "needs-answer"]
