"""Where a command's text comes from: an option, a file, a pipe or an editor."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from loom_cli import limits
from loom_cli.cli.render.output import Output
from loom_cli.errors import InvalidInputError, NotFoundError, SecretError
from loom_cli.workspace.text import TextFile, is_binary


def given_bytes(body: str | None, file: str | None, limit: int) -> bytes | None:
    """The content of --file, or None if that was not given."""
    if body is not None and file is not None:
        raise InvalidInputError("Both --body and --file are given. Give one of them.")
    if file is None:
        return None
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as source:
            data = source.read(limit + 1)
    except FileNotFoundError:
        raise NotFoundError(f"There is no file '{file}'. Check the path given to --file.") from None
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read '{file}': {error.strerror}. Give --file a readable file."
        ) from None
    limits.check_size("The input", len(data), limit)
    # An empty pipe most often means that the command before it failed.
    if not data and file == "-":
        raise _empty("The piped input")
    return data


def given_text(body: str | None, file: str | None) -> str | None:
    """The text of --body or --file, or None if neither was given."""
    data = given_bytes(body, file, limits.NOTE_BYTES)
    if data is None:
        return body
    source = "The piped input" if file == "-" else f"'{file}'"
    if is_binary(data):
        raise InvalidInputError(
            f"{source} is not text. Give a text file, or store it with `loom files write`."
        )
    text = TextFile(data).text
    if not text.strip():
        raise _empty(source)
    return text


def _empty(source: str) -> InvalidInputError:
    return InvalidInputError(f"{source} is empty. Give the text with --body or --file; --body '' means none.")


@contextmanager
def required_text(out: Output, body: str | None, file: str | None) -> Iterator[str]:
    """The text of --body or --file, or else piped input, or else what the user writes in an editor."""
    if body is None and file is None and not sys.stdin.isatty():
        file = "-"
    text = given_text(body, file)
    if text is None:
        with edited(out, "") as text:
            yield text
    else:
        with keeping_refused(text, file):
            yield text


@contextmanager
def keeping_refused(text: str | None, file: str | None) -> Iterator[None]:
    """If the block refuses piped text for holding a secret, save it: a pipe cannot be read twice."""
    try:
        yield
    except SecretError as error:
        if file != "-" or not text:
            raise
        raise SecretError(str(error) + f" Your text is kept in {_draft(text)}") from None


@contextmanager
def edited(out: Output, text: str) -> Iterator[str]:
    """Text as the user leaves it in their editor. If the block fails, the draft is kept."""
    if not out.can_ask():
        raise InvalidInputError("There is no terminal for an editor. Give the text on the command line.")
    draft = _draft(text)
    try:
        _run_editor(draft)
        yield given_text(None, draft) or ""
    except BaseException:
        with open(draft, "rb") as file:
            if file.read().strip() not in (b"", text.encode().strip()):
                out.tell(f"Your text is kept in {draft}")
                raise
        os.unlink(draft)
        raise
    os.unlink(draft)


def _draft(text: str) -> str:
    """Save text outside the notebook, in a file that only this account can read. Return its path."""
    import tempfile

    descriptor, draft = tempfile.mkstemp(prefix="loom-", suffix=".md")
    with open(descriptor, "wb") as file:
        file.write(text.encode())
    return draft


def _run_editor(path: str) -> None:
    import shlex
    import subprocess

    from loom_cli.cli.launching import IS_WINDOWS, find_installed, prepared
    from loom_cli.workspace.programs import PATH_ONLY

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if IS_WINDOWS else "vi")
    # The variable may hold options, as in "code --wait". On Windows it may also be a bare path with spaces.
    words = [editor] if IS_WINDOWS and find_installed(editor) else re.findall(r'(?:"[^"]*"|[^\s"])+', editor)
    words = [word.replace('"', "") for word in words]
    program = find_installed(words[0]) if IS_WINDOWS and words else None
    if program:
        arguments, environment = prepared([program, *words[1:], path], {})
        status = subprocess.call(arguments, env=environment, stdout=sys.stderr)
    else:
        quoted = f'"{path}"' if IS_WINDOWS else shlex.quote(path)
        # git also runs the editor through a shell, so a value that works for git works here.
        status = subprocess.call(
            f"{editor} {quoted}", shell=True, env=os.environ | PATH_ONLY, stdout=sys.stderr
        )
    if status:
        raise InvalidInputError(
            f"The editor `{editor}` ended with status {status}; nothing is saved. Check EDITOR."
        )
