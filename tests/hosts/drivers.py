"""Runs the real hosts: each with a scratch home, a bare environment, and the stand-in model.

Each keeps its default permissions and sandbox. A test grants only what a person would approve when asked:
the commands in WORK, and edits. Nothing here allows loom.
"""

import json
import os
import socket
import subprocess
from pathlib import Path

from model_server import Step

WORK = ("make", "git", "cd", "python3", "sed", "cp", "touch", "tail", "cat", "echo", "true")


class Driver:
    """HOSTS names the folder that npm installed the hosts in."""

    def __init__(self, project, home, server):
        interfaces = [name for _, name in socket.if_nameindex()]
        assert interfaces == ["lo"], "The hosts must reach nothing but the stand-in. Run `make hosts`."
        self.project, self.home, self.server = project, home, server
        #: Where it is started, from the top of the project.
        self.subfolder = "."
        self.trusted = [project]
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
            cwd=self.project / self.subfolder,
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
        file = self.home / ".claude.json"
        trust = {str(folder): {"hasTrustDialogAccepted": True} for folder in self.trusted}
        state = json.loads(file.read_text()) if file.exists() else {}
        file.write_text(json.dumps(state | {"projects": trust}))
        variables["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
        allowed = ["Edit", "Write", *(f"{tool}({one} *)" for tool in ("Bash", "PowerShell") for one in WORK)]
        return [program, "-p", prompt, *options, "--allowedTools", *allowed], variables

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

    def delegate(self, **more):
        task = {"description": "Look", "prompt": "Look", "subagent_type": "general-purpose"}
        return Step(tool="Agent", arguments=task | {"run_in_background": False, **more})


class Codex(Driver):
    name = "codex"

    def prepare(self, prompt, options):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(
            'model_provider = "x"\nallow_login_shell = false\n'
            f'[model_providers.x]\nname = "x"\nbase_url = "{self.server.url}"\nwire_api = "responses"\n'
            + "".join(f'[projects."{folder}"]\ntrust_level = "trusted"\n' for folder in self.trusted)
        )
        # A person approves git, since the sandbox keeps it from `.git`, and approves the hooks in /hooks.
        (self.home / ".codex/rules").mkdir(exist_ok=True)
        (self.home / ".codex/rules/work.rules").write_text('prefix_rule(["git"], decision = "allow")\n')
        flags = ["--dangerously-bypass-hook-trust"]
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
        (self.home / ".gemini/policies").mkdir(exist_ok=True)
        (self.home / ".gemini/policies/work.toml").write_text(
            f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = {json.dumps(WORK)}\n'
            'decision = "allow"\npriority = 100\nallowRedirection = true\n'
            '[[rule]]\ntoolName = ["write_file", "replace"]\ndecision = "allow"\npriority = 100\n'
        )
        flags = ["-m", "gemini-2.5-flash", *options]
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


class Copilot(Driver):
    name = "copilot"

    def prepare(self, prompt, options):
        (self.home / ".copilot").mkdir(exist_ok=True)
        (self.home / ".copilot/config.json").write_text(
            json.dumps({"trustedFolders": list(map(str, self.trusted))})
        )
        variables = {
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.server.url,
            "COPILOT_PROVIDER_API_KEY": self.key,
            "COPILOT_MODEL": "claude-sonnet-4.6",
            "COPILOT_OFFLINE": "true",
            "COPILOT_CACHE_HOME": str(self.packages.with_name("copilot")),  # It takes seconds to unpack.
        }
        allowed = [f"--allow-tool={rule}" for rule in ("write", *(f"shell({one}:*)" for one in WORK))]
        program = next(self.packages.glob("@github/copilot-*/copilot"))
        return [program, "-p", prompt, *options, *allowed], variables

    def shell(self, command, **more):
        return Step(tool="bash", arguments={"command": command, "description": "Work", **more})

    def read(self, path):
        return Step(tool="view", arguments={"path": str(self.project / path)})

    def write(self, path, text):
        return Step(tool="create", arguments={"path": str(self.project / path), "file_text": text})

    def read_lines(self, path, first):
        return Step(tool="view", arguments={**self.read(path).arguments, "view_range": [first, first + 19]})

    def edit(self, path, old, new):
        return Step(tool="edit", arguments={"path": str(self.project / path), "old_str": old, "new_str": new})

    def mcp(self, tool, **arguments):
        return Step(tool=f"loom-{tool}", arguments=arguments)

    def delegate(self):
        task = {"description": "Look", "prompt": "Look", "agent_type": "general-purpose", "name": "look"}
        return Step(tool="task", arguments=task | {"mode": "sync"})


class Opencode(Driver):
    name = "opencode"

    def prepare(self, prompt, options):
        (folder := self.home / ".config/opencode").mkdir(parents=True, exist_ok=True)
        provider = {"anthropic": {"options": {"baseURL": f"{self.server.url}/v1", "apiKey": self.key}}}
        (folder / "opencode.json").write_text(json.dumps({"provider": provider}))
        variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        variables["PWD"] = os.path.normpath(self.project / self.subfolder)
        program = min(self.packages.glob("opencode-*/bin/opencode"), key=lambda path: len(str(path)))
        return [program, "run", "-m", "anthropic/claude-sonnet-4-6", *options, prompt], variables

    def shell(self, command):
        return Step(tool="bash", arguments={"command": command, "description": "Work"})

    def read(self, path):
        return Step(tool="read", arguments={"filePath": str(self.project / path)})

    def write(self, path, text):
        return Step(tool="write", arguments={"filePath": str(self.project / path), "content": text})

    def read_lines(self, path, first):
        return Step(tool="read", arguments={**self.read(path).arguments, "offset": first, "limit": 20})

    def edit(self, path, old, new):
        given = {"filePath": str(self.project / path), "oldString": old, "newString": new}
        return Step(tool="edit", arguments=given)

    def mcp(self, tool, **arguments):
        return Step(tool=f"loom_{tool}", arguments=arguments)

    def delegate(self):
        return Step(
            tool="task", arguments={"description": "Look", "prompt": "Look", "subagent_type": "general"}
        )


DRIVERS = [Claude, Codex, Gemini, Copilot, Opencode]
