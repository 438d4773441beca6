"""How many recorded conversations get a verdict, why the others do not, and how many are asked to write.

python benchmarks/verdicts.py TRACES --check "make test" [--check ...]

TRACES has a conversation on each line, as a JSON list of steps. A step is {"prompt"}, {"edit": PATH} or
{"run", "status", "output"}. Commands are not run again: the hooks are told what they gave.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loom_cli import Notebook
from loom_cli.conversations.journal import Journal
from loom_cli.conversations.local import Local


def event_for(step: dict[str, Any], project: Path) -> dict[str, Any]:
    """The event that Claude Code would send. An edit is really made."""
    if "prompt" in step:
        return {"hook_event_name": "UserPromptSubmit", "prompt": step["prompt"]}
    if "edit" in step:
        path = project / Path(step["edit"]).name
        with path.open("a") as file:
            file.write("edited\n")
        return {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": str(path)}}
    command = {"tool_name": "Bash", "tool_input": {"command": step["run"]}}
    if step["status"]:
        error = f"Exit code {step['status']}\n{step['output']}"
        return {"hook_event_name": "PostToolUseFailure", "error": error, **command}
    return {"hook_event_name": "PostToolUse", "tool_response": {"stdout": step["output"]}, **command}


def outcomes_of(steps: list[dict[str, Any]], checks: list[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        notebook = Notebook.init(project / "notebook")
        notebook.connect("claude", check=checks)
        events = (event_for(step, project) for step in steps)
        talk = {"session_id": "conversation", "cwd": folder}
        notebook.hook({"hook_event_name": "SessionStart", **talk})
        for event in events:
            notebook.hook(event | talk)
        state = Journal(Local(str(project / "notebook")), "conversation").state
        notebook.hook({"hook_event_name": "SessionEnd", **talk})
        verdict = next((run.verdict for run in notebook.runs()), "none")
    results = state.run.check_results.values()
    if verdict != "none":
        yield verdict
    elif not results:
        yield "none: the whole check was never run"
    elif any(result.passed is None and not result.is_void for result in results):
        yield "none: the output did not tell"
    else:
        yield "none: code was edited after the check"
    if state.was_asked:
        yield "asked for a note"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--check", action="append", required=True)
    given = parser.parse_args()
    lines = given.traces.read_bytes().splitlines()
    outcomes = Counter(one for line in lines for one in outcomes_of(json.loads(line), given.check))
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:5} {count / len(lines):5.0%}  {outcome}")


if __name__ == "__main__":
    main()
