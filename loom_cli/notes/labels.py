"""The rules for tags and other short labels, the same for writing, reading and filtering."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import InvalidInputError
from loom_cli.text.normal_forms import normal_form
from loom_cli.workspace.text import clean_text

USUAL_KINDS = ("finding", "question", "decision", "summary", "artifact", "plan", "note")


def label_key(label: str) -> str:
    """The key by which labels are compared. It ignores case, Unicode form and spacing."""
    return " ".join(normal_form("NFKC", label).casefold().split())


def read_tags(value: object) -> list[str]:
    """The distinct tags in a text or a list: commas separate them, and a leading `#` is dropped."""
    tags: dict[str, str] = {}
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            for piece in re.split(r",|\s#", item) if "#" in item else item.split(","):
                tag = (re.sub(r"^[#\s]+", "", piece) if "#" in piece else piece).strip()
                if tag:
                    tags.setdefault(label_key(tag), tag)
    return list(tags.values())


def clean_tags(tags: str | Iterable[str]) -> list[str]:
    """A caller's tags or kinds, checked, and split as `read_tags` splits a header's."""
    given = list(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]
    items = [item for text in given for item in _list_items(clean_text(text, "tag"))]
    return [clean_label(tag, "tag") for tag in read_tags(items)]


def _list_items(text: str) -> list[str]:
    """The items of a list written as text, such as `["db", "cache"]`, which agents often pass.

    Any other text is a single item, including `[draft]` and `[[Link]]`.
    """
    written = text.strip()
    if not (written.startswith("[") and written.endswith("]")):
        return [text]
    with suppress(ValueError, RecursionError):
        parsed: list[str] = json.loads(written)
        if all(isinstance(item, str) for item in parsed):
            return parsed
    inside = written[1:-1].strip()
    is_list = "," in inside or inside.startswith("'")
    if not is_list or "[" in inside or "]" in inside:
        return [text]
    return [item.strip().strip("\"'") for item in inside.split(",")]


def clean_label(value: object, what: str, *, strip: bool = True) -> str:
    """A title, kind, author or the like: text that is neither blank nor very long."""
    text = clean_text(value, what)
    if not text.strip():
        raise InvalidInputError(f"The {what} is blank. Give it some text.")
    limits.check_length(f"The {what}", text, limits.LABEL_CHARS)
    return text.strip() if strip else text


def login_name() -> str:
    import getpass

    try:
        return clean_label(getpass.getuser(), "author")
    except (KeyError, OSError, InvalidInputError):  # A container's user may have no name.
        return "unknown"
