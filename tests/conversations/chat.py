"""A conversation in Claude Code's form, through the library."""

import os
import time

from support import git

POOL = "Payments time out because the connection pool runs dry"


class Chat:
    def __init__(self, notebook, name="chat-1"):
        self.notebook, self.name = notebook, name
        self.project = os.path.dirname(notebook.root)

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": self.name, "cwd": self.project, **fields}

    def send(self, name, **fields):
        answer = self.notebook.hook(self.event(name, **fields))
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text=POOL):
        return self.send("UserPromptSubmit", prompt=text)

    def shell(self, command, status=0, output="", tool="Bash", **response):
        tool = {"tool_name": tool, "tool_input": {"command": command}}
        if status:
            return self.send("PostToolUseFailure", error=f"Exit code {status}\n{output}", **tool)
        return self.send("PostToolUse", tool_response={"stdout": output, **response}, **tool)

    def file(self, tool, path, **fields):
        return self.send("PostToolUse", tool_name=tool, tool_input={"file_path": str(path)}, **fields)

    def reply(self, text):
        return self.send("Stop", last_assistant_message=text)

    def end(self):
        return self.send("SessionEnd")

    def fall_silent(self, hours):
        then = time.time() - hours * 3600
        os.utime(f"{self.notebook.root}/.loom/local/hooks/{self.name}.open", (then, then))


def commit(project, name):
    """The new commit's hash, and what git printed."""
    (project / name).write_text(name)
    git(project, "add", name)
    printed = git(project, "commit", "-m", name)
    return git(project, "rev-parse", "HEAD").strip(), printed


def set_config(root, line):
    with (root / ".loom/config.toml").open("a") as file:
        file.write(line + "\n")
