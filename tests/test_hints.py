"""Messages that each surface words in its own way."""

import ast
import copy
import pickle
import re
from pathlib import Path

import pytest

import loom_cli as lc
from loom_cli.cli.render.wording import WORDING
from loom_cli.hints import Command, Option, Surface, hint
from loom_cli.results import as_data

PACKAGE = Path(lc.__file__).parent
CORE = [
    name
    for path in sorted(PACKAGE.rglob("*.py"))
    if not (name := path.relative_to(PACKAGE).as_posix()).startswith("cli/")
]


class NoCommands(Surface):
    def command(self, command):
        return None


@pytest.mark.parametrize(
    ("name", "in_library", "on_command_line"),
    [
        (Option("all_users"), "`all_users`", "--all-users"),
        (Option("mode", "bm25"), "`mode='bm25'`", "--mode bm25"),
        (Option("fixed", cli="-F"), "`fixed`", "-F"),
        (Command("files ls"), "`files.ls()`", "`loom files ls`"),
        (Command("memory list"), "`memory().list()`", "`loom memory list`"),
        (Command("git setup"), "`git_setup()`", "`loom git setup`"),
        (Command("sync", "push_all"), "`sync(push_all=True)`", "`loom sync --push-all`"),
    ],
)
def test_each_surface_has_its_own_words(name, in_library, on_command_line):
    message = hint("Use {}.", name)
    assert (message, WORDING.word(message)) == (f"Use {in_library}.", f"Use {on_command_line}.")


def test_a_hint_that_cannot_be_followed_is_left_out():
    message = "Taken. Choose another" + hint(", or use {}", Command("update")) + "."
    assert NoCommands().word(message) == "Taken. Choose another."


def test_users_text_is_never_worded():
    text = "{} {0} {x} --limit `loom list`"
    message = text + hint(" '{}' {}", text, Option("limit"))
    assert WORDING.word(message) == f"{text} '{text}' --limit"


@pytest.mark.parametrize("carry", [copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))])
@pytest.mark.parametrize("kind", [lc.NotFoundError, lc.InvalidInputError, lc.MissingExtraError])
def test_hints_survive_copying_and_quoting(carry, kind):
    error = carry(kind("Gone." + hint(" See {}.", Command("list"))))
    quoting = lc.ConflictError("Not merged: " + str(error))
    assert WORDING.word(str(quoting)) == "Not merged: Gone. See `loom list`."
    skipped = lc.Listing([], [lc.Skipped("a.md", str(error))])
    assert as_data(skipped, WORDING)["skipped"] == [{"path": "a.md", "reason": "Gone. See `loom list`."}]
    assert type(skipped.to_dict()["skipped"][0]["reason"]) is str


def test_the_library_names_keywords_and_methods(nb):
    with pytest.raises(lc.InvalidInputError, match=r"^`limit` cannot be 0\."):
        nb.list(limit=0)
    with pytest.raises(lc.NotFoundError, match=r"See what exists with `files\.ls\(\)`\.$"):
        nb.files.read("absent")


# What these write is for a shell, whichever surface calls them.
FOR_A_SHELL = ("conversations/asking.py", "hosts/entries.py", "hosts/seals.py", "hosts/skill.py")


@pytest.mark.parametrize("name", [name for name in CORE if name not in FOR_A_SHELL])
def test_the_core_names_no_flag_or_command_in_plain_text(name):
    nodes = list(ast.walk(ast.parse((PACKAGE / name).read_text("utf-8"))))
    exempt = {node.value for node in nodes if isinstance(node, ast.Expr)}  # Docstrings.
    spelled_for_cli = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "cli"]
    exempt |= {inner for node in spelled_for_cli for inner in ast.walk(node)}
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in exempt]
    # git's own options stand alone as arguments, or inside a `git ...` command.
    prose = [re.sub("`git [^`]*`", "", text) for text in texts if isinstance(text, str) and " " in text]
    assert [
        text for text in prose if re.search(r"`loom |(?<!\S)(--[a-z][a-z-]+(?![\w=-])|-[A-Z]\b)", text)
    ] == []
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        called = ast.unparse(call.func).rpartition(".")[2]
        if called == "hint":
            assert isinstance(call.args[0], ast.Constant), ast.unparse(call)
            assert call.args[0].value.count("{}") == len(call.args) - 1, ast.unparse(call)
        elif called in ("check_count", "time_ago", "Option"):
            assert not any(ast.unparse(argument).startswith("'-") for argument in call.args), ast.unparse(
                call
            )
