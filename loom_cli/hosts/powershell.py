"""Restates a PowerShell command line in the words of a POSIX shell, which are the ones that loom parses.

The result is only ever read, never run. Syntax that has no plain counterpart becomes an unknown command, so a
check beside it gets no verdict from the line's status.
"""

from __future__ import annotations

import re
import shlex

_LONGEST = 100_000
_WORD = r"""(?:"(?:`.|[^"`])*+"|'[^']*+'|`.|[^\s;&|(){}<>"'`])++"""
_COMMENT = rf"(?s)<#.*?(?:#>|\Z)|#[^\n]*|({_WORD})"
_TOKEN = rf"(?s)([\d*]?>>?)[ \t]*(&1|{_WORD})|(&&|\|\||[;&|(){{}}\n])|({_WORD})"
_QUOTED = r"""(?s)`(.)|"((?:`.|[^"`])*+)"|'([^']*+)'"""
_HERE_STRING = r"""(?s)@(['"])\r?\n.*?(?:\n\1@|\Z)"""
# PowerShell 5.1 has no `&&`, so agents write this.
_IF_IT_SUCCEEDED = r"(?i)[;\n][ \t]*+if\s*+\(\$\?\)\s*+\{([^{};\n]*+)\}(?!\s*+else)"
_ASSIGNMENT = r"(?is)\$(?:env:)?(\w+) ?= ?(.*)"
_PROGRAMS = {
    "cd": "set-location sl cd chdir",
    "pushd": "push-location",
    "popd": "pop-location",
    "echo": "write-output write-host write",
    "cat": "get-content gc type cat out-string out-host",
    "grep": "select-string sls findstr",
    "ls": "get-childitem gci dir",
    "tee": "tee-object",
    "rm": "remove-item ri del",
    "mv": "move-item move rename-item",
    "cut": "select-object select",
}
_COUNTERPARTS = {name: program for program, names in _PROGRAMS.items() for name in names.split()}
# A block may run once, often or never, like the body of a loop.
_OPERATORS = {"{": "; do ;", "}": "; done", "\n": ";"}


def as_posix(line: str) -> str:
    line = re.sub(r"`\r?\n", " ", re.sub(_HERE_STRING, "''", line[:_LONGEST]))
    line = re.sub(_COMMENT, lambda found: found[1] or " ", line)  # A `#` within a word starts none.
    line = re.sub(_IF_IT_SUCCEEDED, r" && \1", line)
    line = re.sub(r"(?i)[;\n][ \t]*+exit \$LASTEXITCODE\s*+\Z", "", line)
    parts: list[str] = []
    words: list[str] = []
    redirections: list[str] = []
    is_called = False
    for redirection, target, operator, word in re.findall(_TOKEN, line + "\n"):
        if word:
            # A string at the start is printed, unless `&` runs it.
            words += ["echo"] if word[0] in "'\"" and not (words or is_called) else []
            words.append(_plain(word))
        elif redirection:
            place = "&1" if target == "&1" else shlex.quote(_plain(target))
            redirections.append(redirection.replace("*", "2" if target == "&1" else "&") + place)
        elif operator == "&" and not words:
            is_called = True
        elif operator:
            parts += [*map(shlex.quote, _command(words)), *redirections, _OPERATORS.get(operator, operator)]
            words, redirections, is_called = [], [], False
    return " ".join(parts[:-1])


def _plain(word: str) -> str:
    if word.lower() == "$null":
        return "/dev/null"
    word = re.sub(_QUOTED, lambda part: part[1] or part[2] or part[3] or "", word)
    return re.sub(r"(?i)\$LASTEXITCODE\b", "$?", word).replace("\\", "/")


def _command(words: list[str]) -> list[str]:
    if not words:
        return []
    if assignment := re.fullmatch(_ASSIGNMENT, " ".join(words)):
        is_exported = words[0].lower().startswith("$env:")
        # Any other variable may take a command's output, which hides the command.
        return ["export" if is_exported else "read", f"{assignment[1]}={assignment[2]}"]
    program = _COUNTERPARTS.get(words[0].lower())
    if program is None:
        return [re.sub(r"(?i)\.(exe|cmd|bat)\Z", "", words[0]), *words[1:]]
    arguments = [word for word in words[1:] if word.lower() not in ("-path", "-literalpath", "-raw")]
    return _viewer(program, arguments) if program in ("cat", "cut") else [program, *arguments]


def _viewer(program: str, arguments: list[str]) -> list[str]:
    """Get-Content or Select-Object, as the program that prints the same lines."""
    counts: dict[str, int] = {}
    rest: list[str] = []
    for word in arguments:
        if word.isdecimal() and len(word) < 10 and rest and rest[-1].startswith("-"):
            counts[rest.pop().lower()] = int(word)
        else:
            rest.append(word)
    first = counts.get("-first") or counts.get("-totalcount") or counts.get("-head")
    last, skipped = counts.get("-last") or counts.get("-tail"), counts.get("-skip")
    if first and skipped:
        return ["sed", "-n", f"{skipped + 1},{skipped + first}p", *rest]
    if len(counts) == 1 and (first or last):
        return ["head" if first else "tail", "-n", str(first or last), *rest]
    return [program, *rest]
