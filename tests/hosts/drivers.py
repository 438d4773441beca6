"""Runs the real hosts: each with a scratch home, a bare environment, and the stand-in model."""

import json
import os
import socket
import subprocess
from pathlib import Path

from model_server import Step


class Driver:
    """HOSTS names the folder that npm installed the hosts in."""

    def __init__(self, project, home, server):
        interfaces = [name for _, name in socket.if_nameindex()]
        assert interfaces == ["lo"], "The hosts must reach nothing but the stand-in. Run `make hosts`."
        self.project, self.home, self.server = project, home, server
        self.packages = Path(os.environ["HOSTS"]).resolve() / "node_modules"
        self.key = "-".join(["dummy", os.urandom(8).hex()])
        home.mkdir(exist_ok=True)

    def converse(self, prompt, script, options=()):
        """The requests that the model got, each as JSON text."""
        self.server.script, self.server.requests = list(script), []
        command, variables = self.prepare(prompt, options)
        kept = {name: os.environ[name] for name in ("PATH", "GIT_CONFIG_GLOBAL") if name in os.environ}
        self.done = subprocess.run(
            command,
            cwd=self.project,
            env={**kept, "HOME": str(self.home), "LANG": "C.UTF-8", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert (self.done.returncode, self.server.script) == (0, []), self.done.stdout + self.done.stderr
        return [json.dumps(request) for request in self.server.requests]


class Claude(Driver):
    name = "claude"

    def prepare(self, prompt, options):
        program = next(self.packages.glob("@anthropic-ai/claude-code-*/claude"))
        variables = {"ANTHROPIC_BASE_URL": self.server.url, "ANTHROPIC_API_KEY": self.key}
        variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        allowed = ["--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Write,Agent,mcp__loom"]
        return [program, "-p", prompt, *options, *allowed], variables

    def shell(self, command):
        return Step(tool="Bash", arguments={"command": command})

    def read(self, path):
        return Step(tool="Read", arguments={"file_path": str(self.project / path)})

    def write(self, path, text):
        return Step(tool="Write", arguments={"file_path": str(self.project / path), "content": text})

    def read_lines(self, path, first):
        return Step(
            tool="Read", arguments={"file_path": str(self.project / path), "offset": first, "limit": 20}
        )

    def edit(self, path, old, new):
        given = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
        return Step(tool="Edit", arguments=given)

    def mcp(self, tool, **arguments):
        return Step(tool=f"mcp__loom__{tool}", arguments=arguments)


class Codex(Driver):
    name = "codex"

    def prepare(self, prompt, options):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(
            'model_provider = "x"\nallow_login_shell = false\n'
            f'[model_providers.x]\nname = "x"\nbase_url = "{self.server.url}"\nwire_api = "responses"\n'
            f'[projects.{json.dumps(str(self.project))}]\ntrust_level = "trusted"\n'
        )
        flags = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        return [self.packages / ".bin/codex", "exec", *flags, *options, prompt], {}

    def call(self, tool, argument):
        """Its models call tools from a script."""
        return Step(tool="exec", arguments=f"text(await tools.{tool}({json.dumps(argument)}))")

    def shell(self, command):
        return self.call("exec_command", {"cmd": command})

    def read(self, path):
        return self.shell(f"sed -n 1,200p {path}")

    def write(self, path, text):
        return self.call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")

    def read_lines(self, path, first):
        return self.shell(f"nl -ba {path} | sed -n {first},{first + 19}p")

    def edit(self, path, old, new):
        return self.call(
            "apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        )

    def mcp(self, tool, **arguments):
        return self.call(f"mcp__loom__{tool}", arguments)


class Gemini(Driver):
    name = "gemini"

    def prepare(self, prompt, options):
        (self.home / ".gemini").mkdir(exist_ok=True)
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        file = self.home / ".gemini/settings.json"
        file.write_text(json.dumps(settings | (json.loads(file.read_text()) if file.exists() else {})))
        variables = {"GOOGLE_GEMINI_BASE_URL": self.server.url, "GEMINI_API_KEY": self.key}
        variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        flags = ["-m", "gemini-2.5-flash", "--yolo", *options]
        return [self.packages / ".bin/gemini", *flags, "-p", prompt], variables

    def shell(self, command):
        return Step(tool="run_shell_command", arguments={"command": command})

    def read(self, path):
        return Step(tool="read_file", arguments={"file_path": path})

    def write(self, path, text):
        return Step(tool="write_file", arguments={"file_path": path, "content": text})

    def read_lines(self, path, first):
        return Step(
            tool="read_file", arguments={"file_path": path, "start_line": first, "end_line": first + 19}
        )

    def edit(self, path, old, new):
        given = {"file_path": path, "old_string": old, "new_string": new, "instruction": "Change it."}
        return Step(tool="replace", arguments=given)

    def mcp(self, tool, **arguments):
        return Step(tool=f"mcp_loom_{tool}", arguments=arguments)
