"""The errors that loom raises. Each message names a cause and a next step.

A message that names an option or a command is built with `hints.hint`.
"""

from __future__ import annotations

from collections.abc import Sequence


class LoomError(Exception):
    """The base of all of loom's errors. `code` is stable; the message is for people."""

    code = "error"


class NoMatchError(LoomError, ValueError):
    """The text to replace is not in the file."""

    code = "no_match"


class InvalidInputError(LoomError, ValueError):
    """An argument or input that cannot be used."""

    code = "invalid_input"


class LimitError(InvalidInputError):
    """Input that exceeds one of the stated limits."""

    code = "limit_exceeded"


class SecretError(InvalidInputError):
    """The text holds a secret, and the notebook's settings refuse those."""

    code = "secret_refused"


class NotFoundError(LoomError, FileNotFoundError):
    """No such notebook, note, revision, file or memory. `suggestions` holds similar names."""

    code = "not_found"

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.suggestions = list(suggestions)


class OwnershipError(LoomError, PermissionError):
    """The note belongs to another author."""

    code = "not_owner"


class PathAccessError(LoomError, PermissionError):
    """A path rule refuses the path."""

    code = "path_denied"


class ConflictError(LoomError, ValueError):
    """A stale etag, a taken or ambiguous name, or a file that cannot be safely changed."""

    code = "conflict"


class StorageError(LoomError, OSError):
    """The disk failed: full, read-only or not permitted."""

    code = "storage_failed"


class LockTimeoutError(StorageError, TimeoutError):
    """Another process held the notebook's lock for too long."""

    code = "lock_timeout"


class NewerFormatError(LoomError):
    """The notebook was written in a format that this version does not know."""

    code = "newer_format"


class GitError(LoomError):
    """git is missing, or a git command failed."""

    code = "git_failed"


class EmbedderError(LoomError):
    """The embedder could not be loaded or gave no usable vectors."""

    code = "embedder_failed"


class MissingExtraError(LoomError, ImportError):
    """An optional dependency is not installed."""

    code = "missing_extra"


def how_to_add(extra: str) -> str:
    """The sentence that says how to install an optional extra."""
    return f"In loom's clone, run pip install '.[{extra}]', with pipx or uv tool if that installed loom."
