"""What the tests of the real hosts share."""

import json
import os
import re
import subprocess

from scene import EVENTS

from loom_cli import Notebook


def as_user(host, *arguments):
    """Runs loom with the host's home folder."""
    variables = {"PATH": os.environ["PATH"], "HOME": str(host.home)}
    subprocess.run(["loom", *arguments], env=variables, cwd=host.home, check=True, capture_output=True)


def named(host, *others):
    """The notes that count as used, with the one that the reply names. Copilot's hooks get no reply."""
    return [*others] if host.name == "copilot" else ["pool-size", *others]


def notebook_of(host):
    notebook = Notebook.open(host.project / "notebook")
    assert [problem.message for problem in notebook.doctor()] == []
    return notebook


def keep_events(host, name):
    if os.environ.get("UPDATE"):
        text = host.project.with_name("events").read_text().replace(str(host.project), "/project")
        events = [json.loads(line) for line in text.splitlines() if line.strip()]
        for event in events:
            event |= {key: "/transcript" for key in event if key.endswith("transcript_path")}
        lines = "".join(json.dumps(event) + "\n" for event in events)
        assert not re.search(rf"{host.home.parent}|/tmp\b", lines)
        EVENTS.mkdir(exist_ok=True)
        (EVENTS / f"{name}.jsonl").write_text(lines)


CHECKS = {"codex": 'make test; echo "exit status $?"'}
