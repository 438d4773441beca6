"""The completion scripts, by pressing Tab in the real shells."""

import pytest
from needs import need
from support import PROJECT, Terminal

SCRIPTS = PROJECT / "completions"
# What is typed before Tab, and the words that the line then has.
CASES = {
    "loom unarch": ["unarchive"],
    "loom --author bob memory sa": ["--author", "bob", "memory", "save"],
    "loom search --boo": ["search", "--boost-relevance"],
    "loom read guides/se": ["read", "guides/setup"],
    "loom read My": ["read", "My $(note) it's"],
    "loom supersede guides/setup wh": ["supersede", "guides/setup", "why"],
    "loom answer ": ["answer", "why"],
    "loom list --tag data": ["list", "--tag", "database"],
    "loom list --kind=run": ["list", "--kind=runbook"],
    "loom list --namespace team:b": ["list", "--namespace", "team:backend"],
    "loom search --mode hy": ["search", "--mode", "hybrid"],
    "loom memory get --scope user:42 lang": ["memory", "get", "--scope", "user:42", "language"],
    "loom --user bob read pri": ["--user", "bob", "read", "private"],
    "loom write Title --file inp": ["write", "Title", "--file", "input.txt"],
}
# Ctrl-A and "show " turn the completed line into a command that prints its words.
SHOW = "printf '<%s>' \"$@\"; echo; echo DONE$((n += 1))"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source '{SCRIPTS}/loom.bash'; show() {{ {SHOW}; }}"),
    "zsh": (
        ["zsh", "-fi"],
        f"bindkey -e; fpath=('{SCRIPTS}' $fpath); autoload compinit; compinit -uD; show() {{ {SHOW}; }}",
    ),
    "fish": (
        ["fish", "--no-config", "-i"],
        f"source '{SCRIPTS}/loom.fish'; set -g n 0; "
        "function show; printf '<%s>' $argv; echo; set n (math $n + 1); echo DONE$n; end",
    ),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(loom, disk, tmp_path, shell):
    need(shell)
    disk.write("Setup", slug="guides/setup", kind="runbook", tags=["database"], namespace="team:backend")
    disk.write("Why?", slug="why", kind="question")
    disk.files.write("My $(note) it's.md", "")
    disk.memory("user:42").save("language", "Spanish")
    disk.acting_as(user="bob").write("Private", slug="private")
    (tmp_path / "input.txt").touch()
    command, setup = SHELLS[shell]
    terminal = Terminal(
        command, loom.environment(HOME=str(tmp_path), TEST_TERM="vt100"), columns=400, cwd=tmp_path
    )
    terminal.type(f"{setup}; show\n").wait_for("DONE1")
    for number, (typed, words) in enumerate(CASES.items(), 2):
        terminal.type(f"{typed}\t\x01show \r").wait_for(f"DONE{number}")
        assert "".join(f"<{word}>" for word in ["loom", *words]) + "\n" in terminal.text, typed
    terminal.type("exit\r").finish()
