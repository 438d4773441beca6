"""loom: a notebook that agents and people share. What is named here is the public library."""

from __future__ import annotations

from importlib import import_module

__version__ = "1.0.0"

# Importing `typing` would take a sixth of a hook's time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from loom_cli.agents.tools import Tool, make_tools
    from loom_cli.embedding.embedders import Embedder
    from loom_cli.errors import (
        ConflictError,
        EmbedderError,
        GitError,
        InvalidInputError,
        LimitError,
        LockTimeoutError,
        LoomError,
        MissingExtraError,
        NewerFormatError,
        NoMatchError,
        NotFoundError,
        OwnershipError,
        PathAccessError,
        SecretError,
        StorageError,
    )
    from loom_cli.memory.store import Memory, MemoryEntry
    from loom_cli.notebook import Notebook
    from loom_cli.notes.model import ListedNote, Note, ReadNote
    from loom_cli.results import Listing, Problem, Skipped
    from loom_cli.runs.current import Run
    from loom_cli.search.hits import Hit, SearchResults

__all__ = [
    "ConflictError",
    "Embedder",
    "EmbedderError",
    "GitError",
    "Hit",
    "InvalidInputError",
    "LimitError",
    "ListedNote",
    "Listing",
    "LockTimeoutError",
    "LoomError",
    "Memory",
    "MemoryEntry",
    "MissingExtraError",
    "NewerFormatError",
    "NoMatchError",
    "NotFoundError",
    "Note",
    "Notebook",
    "OwnershipError",
    "PathAccessError",
    "Problem",
    "ReadNote",
    "Run",
    "SearchResults",
    "SecretError",
    "Skipped",
    "StorageError",
    "Tool",
    "make_tools",
]

_HOMES = {
    "Tool": "agents.tools",
    "make_tools": "agents.tools",
    "Memory": "memory.store",
    "MemoryEntry": "memory.store",
    "Notebook": "notebook",
    "ListedNote": "notes.model",
    "Note": "notes.model",
    "ReadNote": "notes.model",
    "Listing": "results",
    "Problem": "results",
    "Skipped": "results",
    "Run": "runs.current",
    "Embedder": "embedding.embedders",
    "Hit": "search.hits",
    "SearchResults": "search.hits",
}

if not TYPE_CHECKING:
    # Each name is imported on first use, so that a command loads only what it needs.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'loom_cli' has no attribute {name!r}")
        return getattr(import_module(f"loom_cli.{_HOMES.get(name, 'errors')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
