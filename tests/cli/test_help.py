"""The first thing that a newcomer reads."""

import re

import pytest

from loom_cli.cli import app


def described(text):
    return re.findall(r"(?m)^  (\w+)  +[A-Z]", text)


@pytest.mark.parametrize("arguments", ["--help", "-h", "help", ""])
def test_the_help_fits_40_lines_and_still_names_every_command(loom, arguments):
    text = loom(*arguments.split(), env={"COLUMNS": "80"}).stdout.decode()
    assert len(text.splitlines()) <= 40
    assert max(map(len, text.splitlines())) <= 80
    assert described(text)[:6] == ["init", "connect", "write", "search", "read", "sync"]
    assert set(re.findall(r"\w+", text)) >= set(app.build().list_commands(None))
    assert "`loom help --all`" in text


@pytest.mark.parametrize("arguments", ["help --all", "--help --all", "--all -h"])
def test_the_full_help_describes_every_command(loom, arguments):
    assert set(described(loom(*arguments.split()).stdout.decode())) == set(app.build().list_commands(None))


def test_a_group_has_no_everyday_commands(loom):
    assert b"Everyday" not in loom("memory", "--help").stdout
