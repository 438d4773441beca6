"""A repository with a notebook, and other tools' files in it."""

import json

from support import git

DNS = """# 4. Resolve hosts through Consul

Date: 2017-07-14

## Status

Accepted

## Context

Services look each other up by stale DNS entries after every failover.

## Decision

Every service asks the Consul agent on localhost for addresses.
"""
DNS_PROMPT = "Why do services get stale DNS entries after a failover?"


class Project:
    def __init__(self, top, loom):
        self.top, self._loom = top, loom
        top.mkdir(exist_ok=True)
        git(top, "init")

    def put(self, path, text, *, track=True):
        file = self.top / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        if track:
            git(self.top, "add", "--", file)
        return file

    def loom(self, *arguments, env=None, **options):
        return self._loom(*arguments, **{"cwd": self.top, **options}, env={"LOOM_ROOT": "", **(env or {})})

    def json(self, *arguments):
        return json.loads(self.loom("--json", *arguments).stdout)

    def found(self, query, *options):
        return [hit["slug"] for hit in self.json("search", query, *options)["results"]]

    def fire(self, event, host="claude", talk="talk-1", options=(), **fields):
        payload = {"hook_event_name": event, "session_id": talk, "cwd": str(self.top), **fields}
        answer = self.loom("hook", "--host", host, *options, stdin=json.dumps(payload).encode()).stdout
        return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""

    def prompt(self, text, host="claude", talk="talk-1"):
        return self.fire("BeforeAgent" if host == "gemini" else "UserPromptSubmit", host, talk, prompt=text)

    def read_file(self, path, host="claude", talk="talk-1"):
        event, tool = ("AfterTool", "read_file") if host == "gemini" else ("PostToolUse", "Read")
        return self.fire(event, host, talk, tool_name=tool, tool_input={"file_path": str(self.top / path)})

    def all_that_git_would_take(self):
        git(self.top, "add", "-A")
        return git(self.top, "diff", "--cached", "--text").lower()
