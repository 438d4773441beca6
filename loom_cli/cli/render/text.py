"""Text made safe to print."""

from __future__ import annotations

import os
import re
from typing import Any

# Control characters, and those that reorder text, could make a terminal show or do anything.
_UNSAFE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"


def _escaped(found: re.Match[str]) -> str:
    return ascii(found.group())[1:-1]


def safe_text(text: str) -> str:
    """Text with its line breaks and tabs, and every other control character spelled out."""
    return re.sub(f"[{_UNSAFE}]", _escaped, text.replace("\r\n", "\n"))


def safe_line(text: str) -> str:
    return text if text.isprintable() else re.sub(rf"[\t\n{_UNSAFE}]", _escaped, text)


def safe_json(value: object, indent: int | None) -> str:
    """JSON with unsafe characters escaped. A result that may hold a `Message` needs `as_data` first."""
    import json

    text = json.dumps(value, ensure_ascii=False, indent=indent, default=vars) + "\n"
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{_UNSAFE}]", lambda found: f"\\u{ord(found.group()):04x}", text)


def styled(text: str, code: str, stream: Any) -> str:
    """Text in the ANSI style `code`, if `stream` is a terminal that wants colour."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty()
    return text if is_plain else f"\x1b[{code}m{text}\x1b[0m"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
