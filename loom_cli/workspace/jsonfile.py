"""Writes JSON files, and reads them even after an editor has changed their encoding."""

from __future__ import annotations

import json
from typing import Any

from loom_cli.errors import InvalidInputError
from loom_cli.workspace.text import TextFile


def parse_object(data: bytes | str) -> dict[str, Any]:
    """One JSON object. Raises InvalidInputError, with the line where there is one."""
    if isinstance(data, str):
        text = data
    else:
        text = data.decode() if data.startswith(b'{"') and data.isascii() else TextFile(data).text
    try:
        value = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = "git conflict markers" if "<<<<<<< " in text else f"not valid JSON ({error.msg})"
        raise InvalidInputError(f"line {error.lineno}: {cause}") from None
    except (ValueError, RecursionError):
        raise InvalidInputError("JSON that is nested too deeply or has too long a number") from None
    if not isinstance(value, dict):
        raise InvalidInputError("not a JSON object")
    return value


def dump_object(value: dict[str, Any], indent: int | None = None) -> bytes:
    """An object as UTF-8 with a final newline. An undecodable byte of a file name becomes an escape."""
    return (json.dumps(value, ensure_ascii=False, indent=indent) + "\n").encode(errors="backslashreplace")
