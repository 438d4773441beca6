"""Takes a new note's header from the front matter of the text that a caller gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.notes.changes import Author, Tags
from loom_cli.notes.document import Document
from loom_cli.notes.fields import Bare, NewValue, Value
from loom_cli.notes.header import Header, parse_toml, parse_yaml
from loom_cli.notes.labels import clean_tags, read_tags
from loom_cli.notes.model import OWN_KEYS, NoteFile
from loom_cli.notes.properties import as_typed
from loom_cli.notes.splice import render, render_fields
from loom_cli.workspace.text import clean_text

# The keys that only loom's own commands set.
_NOT_TAKEN = OWN_KEYS - {"title", "kind", "namespace", "tags"}


def write_given(
    author: Author,
    title: str,
    text: str,
    kind: str | None,
    tags: Tags | None,
    namespace: str | None,
    slug: str | None,
    with_header: bool,
    about: Tags | None,
    corrects: str | None,
    warn: Callable[[str], None],
) -> NoteFile:
    """Write a note from text that may start with a header. The arguments win over its keys."""
    text = clean_text(text, "body")
    header, body = _split(text) if with_header else (Header([], []), text)
    others = _other_keys(header, text.removesuffix(body))
    if about:
        others["about"] = author.tied(about)
    if corrects:
        others["corrects"] = corrects
    kind = (header.text("kind") or "finding") if kind is None else kind
    namespace = header.text("namespace") if namespace is None else namespace
    tags = read_tags(header.get("tags")) + clean_tags(tags or ())
    note = author.write(title, body, kind, tags, namespace, slug, others)
    refused = [f"`{key}`" for key in header.values if key.lower() in _NOT_TAKEN]
    if refused:
        warn(f"Not taken from the front matter, since only loom sets them: {', '.join(refused)}.")
    if not with_header and Document("", text.encode()).header.fields:
        advice = hint(" To take its keys instead, use {}.", Option("with_header"))
        warn("The text starts with front matter, which is kept as part of the body." + advice)
    return note


def _other_keys(header: Header, source: str) -> dict[str, NewValue]:
    """The header's properties: the keys that are not loom's. Refuses a broken or oversized header."""
    if not header.fields and not header.faults:
        return {}
    _check(header)
    properties = {key: value for key, value in header.values.items() if key.lower() not in OWN_KEYS}
    others = as_new_values(properties, source)
    _check(parse_yaml(render_fields(others)))  # Check the limits again, with aliases expanded.
    for key in ("kind", "namespace"):
        if isinstance(header.get(key), list | dict):
            raise InvalidInputError(f"The front matter's `{key}` is not a single value. Give it one.")
    return others


def as_new_values(values: Mapping[str, Value], source: str) -> dict[str, NewValue]:
    """Values as they were read, ready to be written. What the header's `source` has in quotes stays text."""
    quoted = set(re.findall(r"""(?<=["'])[\w:.-]++(?=["'])""", source))
    return {key: _on_one_line(value, quoted) for key, value in values.items()}


def _split(text: str) -> tuple[Header, str]:
    from frontmatter.default_handlers import YAMLHandler

    document = Document("", text.encode())
    if document.fence is None:
        return document.header, text
    # python-frontmatter only splits. Its loaders would make 01234 a number, and not limit aliases.
    fence = re.compile(rf"(?<![^\r\n]){re.escape(document.fence)}[ \t]*(?:\r\n|\r|\n|\Z)")
    source, body = YAMLHandler(fence).split(text.removeprefix("\ufeff"))
    return (parse_yaml if document.fence == "---" else parse_toml)(source), body


def _check(header: Header) -> None:
    for fault in header.faults:
        if fault.is_error:
            raise InvalidInputError(f"The front matter cannot be taken: {fault.message}")


def _on_one_line(value: Value, quoted: set[str]) -> str:
    if isinstance(value, list):
        return Bare(f"[{', '.join(render(_on_one_line(item, quoted)) for item in value)}]")
    if isinstance(value, dict):
        pairs = (f"{render(key)}: {render(_on_one_line(item, quoted))}" for key, item in value.items())
        return Bare(f"{{{', '.join(pairs)}}}")
    if value is None:
        return Bare("null")
    return value if value in quoted else as_typed(value)
