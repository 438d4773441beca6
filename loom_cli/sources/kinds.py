"""The kinds of source that other tools make, and where each usually lies."""

from __future__ import annotations

from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    #: Its usual paths, from the top of a project or from the user's home.
    places: tuple[str, ...] = ()
    #: The kind of its notes, unless a note names its own.
    note_kind: str = "note"
    #: The names of the files that hold no knowledge, in lower case.
    passed_over: tuple[str, ...] = ()
    #: If its files are long and each section is a note, the deepest level of heading that starts one.
    split_at: int = 0


_CONTENTS_AND_TEMPLATES = ("readme.md", "index.md", "template.md", "adr-template.md", "0000-template.md")

MARKDOWN = Kind("markdown")
PERSONAL_NOTEBOOK = Kind("personal")
MAIN_TREES_DRAFTS = Kind("drafts")
DECISIONS = Kind(
    "decisions",
    ("docs/adr", "doc/adr", "docs/adrs", "adr", "docs/decisions", "doc/architecture/decisions"),
    "decision",
    _CONTENTS_AND_TEMPLATES,
)
INSTRUCTIONS = Kind(
    "instructions", ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"), "rule", (), 3
)
IN_A_PROJECT = (
    DECISIONS,
    Kind("solutions", ("docs/solutions",)),
    Kind("serena", (".serena/memories",)),
    Kind("cline", ("memory-bank",), passed_over=("activecontext.md", "progress.md"), split_at=2),
    Kind("claude-rules", (".claude/rules",), "rule"),
    Kind("cursor-rules", (".cursor/rules",), "rule"),
    Kind("copilot-rules", (".github/instructions",), "rule"),
    INSTRUCTIONS,
)
# Its MEMORY.md only lists the other files.
CLAUDE_MEMORY = Kind("claude-memory", ("memory",), passed_over=("memory.md",))
CODEX_MEMORY = Kind("codex-memory", (".codex/memories/MEMORY.md", "memories/MEMORY.md"), split_at=1)
SERENA_GLOBAL = Kind("serena", (".serena/memories/global",))
#: mulch's records are not Markdown, so they can only be imported.
MULCH_FOLDER = ".mulch"


def kind_at(path: str) -> Kind:
    """The kind that a folder or file is, by the end of its path. A part of a source has its kind."""
    path = "/" + path.replace("\\", "/")
    for kind in (*IN_A_PROJECT, CLAUDE_MEMORY, CODEX_MEMORY):
        for place in kind.places:
            is_part = "/" in place and f"/{place}/" in path
            if is_part or path.endswith(f"/{place}"):
                return kind
    return DECISIONS if path.endswith(("/adrs", "/decisions")) else MARKDOWN
