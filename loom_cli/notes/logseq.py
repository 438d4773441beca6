"""Logseq's pages: `key:: value` lines at the top in place of a header, and titles spelled in file names."""

from __future__ import annotations

import re
from collections.abc import Mapping

from loom_cli.errors import InvalidInputError
from loom_cli.notes.fields import NewValue, Value
from loom_cli.workspace import paths

_KEY = r"[^\s:#`\[]{1,100}+"
_LINE = rf"(?P<lead>[ \t]*+(?:- )?)(?P<key>{_KEY})::(?: (?P<value>[^\r\n]*+))?(?:\r\n|\r|\n|\Z)"
_ITEM = r"\[\[([^\[\]]++)\]\]|#([^\s,\[]++)|([^\s,\[#][^,\[]*+)"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_JOURNAL = r"(?:^|/)journals/([0-9]{4})_(0[1-9]|1[0-2])_([0-3][0-9])\Z"
_LISTS = ("tags", "alias")


def _lines(body: str) -> list[re.Match[str]]:
    """The `key:: value` lines at the start of the page's first block."""
    found: list[re.Match[str]] = []
    if "::" in body[:110]:
        at = 0
        while line := re.compile(_LINE).match(body, at):
            if found and "-" in line["lead"]:  # A bullet starts the second block.
                break
            found.append(line)
            at = line.end()
    return found


def page_properties(body: str) -> dict[str, Value]:
    return {line["key"].lower(): _read(line["key"].lower(), line["value"] or "") for line in _lines(body)}


def _read(key: str, text: str) -> Value:
    text = text.strip()
    if key in _LISTS:
        return ["".join(item).strip() for item in re.findall(_ITEM, text)]
    links = re.findall(r"\[\[[^\[\]]++\]\]", text)
    if len(links) > 1 and text.startswith("[["):
        return links if not re.sub(r"\[\[[^\[\]]++\]\]|[, ]", "", text) else text
    return text or None


def with_properties(body: str, changes: Mapping[str, NewValue], newline: str) -> str:
    """The body with its leading properties changed. None removes a property."""
    lines = _lines(body)
    if not lines:
        raise InvalidInputError("The new body has none of the page's properties. Put them at its top.")
    waiting = {key.lower(): value for key, value in changes.items()}
    kept = []
    for line in lines:
        key = line["key"].lower()
        kept.append(_written(line["lead"], line["key"], waiting[key], newline) if key in waiting else line[0])
    present, indent = {line["key"].lower() for line in lines}, " " * len(lines[0]["lead"])
    added = "".join(
        _written(indent, key, value, newline) for key, value in waiting.items() if key not in present
    )
    head = "".join(kept)
    if added and head and not head.endswith(("\n", "\r")):
        head += newline
    head += added
    if head:
        head = lines[0]["lead"] + head[len(indent) :]  # Keep the bullet, even if its line was removed.
    return head + body[lines[-1].end() :]


def _written(lead: str, key: str, value: NewValue, newline: str) -> str:
    if value is None:
        return ""
    text = ", ".join(value) if isinstance(value, list) else value
    if not re.fullmatch(_KEY, key) or re.search(r"[\r\n]", text):
        raise InvalidInputError(
            f"A Logseq page cannot hold `{key}`. Give a key of one word, and one line of text."
        )
    return f"{lead}{key}:: {text}{newline}"


def spelled_names(slug: str) -> list[str]:
    """Logseq's other names for a page: `a/b` for `a___b`, and `Mar 1st, 2026` for `2026_03_01`."""
    day = re.search(_JOURNAL, slug) if "journals/" in slug else None
    if day is None:
        title = title_of_file(slug)
        return [] if slug.endswith(title) else [title]
    number = int(day[3])
    ending = "th" if 11 <= number <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return [f"{_MONTHS[int(day[2]) - 1]} {number}{ending}, {day[1]}", "-".join(day.groups())]


def title_of_file(slug: str) -> str:
    """A file's name. In Logseq's `pages` folder, `___` stands for a slash and `%3F` for a question mark."""
    folder, name = paths.split(slug)
    if paths.split(folder)[1] != "pages" or not ("___" in name or "%" in name):
        return name
    from urllib.parse import unquote

    return unquote(name.replace("___", "/"))
