"""Reads another tool's file as a note, or as a note for each of its sections."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from loom_cli import limits
from loom_cli.notes.layout import title_words
from loom_cli.notes.model import NoteFile, shorten
from loom_cli.results import Problem
from loom_cli.sources.kinds import MAIN_TREES_DRAFTS, PERSONAL_NOTEBOOK, Kind

if TYPE_CHECKING:
    from loom_cli.code.ties import Tie

# The keys under which Cursor, Claude Code and Copilot list the files that a rule is about.
_GLOB_KEYS = ("globs", "paths", "applyTo")
_TITLE_CHARS = 100
_MOST_SECTIONS = 1000


class SourceNote(NoteFile):
    """`slug` starts with the source's name. `path` leads to the file from the notebook, or is absolute."""

    def __init__(self, path: str, data: bytes, modified: float, slug: str, kind: Kind) -> None:
        super().__init__(path, data, modified, slug)
        self.source = slug.partition(":")[0]
        self._kind = kind
        self._is_personal = kind == PERSONAL_NOTEBOOK

    @cached_property
    def id(self) -> str | None:
        """Another tool's ids, such as 1 or `intro`, would collide with those of the next source."""
        return self.header.text("id") if self._kind in (PERSONAL_NOTEBOOK, MAIN_TREES_DRAFTS) else None

    @cached_property
    def title(self) -> str:
        from loom_cli.markdown import opening_title

        is_titled = self.header.text("title") or self.page_properties.get("title") or opening_title(self.body)
        named = None if is_titled else self.header.text("name") or self.header.text("description")
        return shorten(named, _TITLE_CHARS) if named else super().title

    @property
    def kind(self) -> str:
        return self.header.text("kind") or self._kind.note_kind

    @property
    def errors(self) -> list[Problem]:
        """A header that is not YAML is usual in some tools. What can be read of it is used."""
        return super().errors if self._is_personal else []

    @property
    def outdated(self) -> str | None:
        status = self.header.text("status") or ""
        return status if status.lower() == "stale" and not self._is_personal else super().outdated

    @cached_property
    def ties(self) -> list[Tie]:
        if not self.fence:
            return []
        from loom_cli.code.ties import pattern_ties

        # A personal note's tie to one file says nothing in another project.
        own = [tie for tie in super().ties if tie.is_pattern or not self._is_personal]
        globs = [glob for key in _GLOB_KEYS for glob in self._globs(key)]
        return (own + pattern_ties(["**"] if self.flag("alwaysApply") else globs))[: limits.TIES]

    def _globs(self, key: str) -> Iterator[str]:
        value = self.header.get(key)
        if not value:
            # Unquoted, `*.ts` is not YAML, and Cursor writes it so.
            header = "\n".join(self.file.text[self.header_start : self.header_end].splitlines())
            written = re.search(rf"(?m)^{key}:(.*+(?:\n[ \t]*+- .*+)*+)", header)
            value = [*re.split(r"\n[ \t]*+- ", written[1])] if written else []
        for text in value if isinstance(value, list) else [value]:
            if isinstance(text, str):
                listed = text.strip()
                listed = listed[1:-1] if listed.startswith("[") and listed.endswith("]") else listed
                # A comma inside braces belongs to the glob.
                globs = re.findall(r"(?:\{[^{}]*+\}|[^,])++", listed[: limits.HEADER_CHARS])
                yield from (glob.strip(" \t\"'") for glob in globs)

    def seldom_set(self) -> dict[str, Any]:
        return super().seldom_set() | {"source": self.source}

    def sections(self, deepest: int) -> list[SourceNote]:
        """A note for each heading down to that level, with the text up to the next. Or else only this one."""
        from loom_cli.markdown import blocks

        heads = [one for one in blocks(self.body) if one.kind == "heading" and one.level <= deepest]
        if not heads or len(heads) > _MOST_SECTIONS:
            return [self]
        # A first heading that stands above all others is the file's title, and names no section.
        top = heads[0] if all(one.level > heads[0].level for one in heads[1:]) else None
        found = (
            [self._part(self.title, "top", 0, heads[0].start)] if self.body[: heads[0].start].strip() else []
        )
        above: dict[int, str] = {}
        anchors = Counter({"top": 1})
        for head, end in zip(heads, [*(one.start for one in heads[1:]), len(self.body)], strict=True):
            above = {level: title for level, title in above.items() if level < head.level}
            title = ": ".join([*above.values(), head.title])
            above |= {} if head is top else {head.level: head.title}
            anchor = title_words(head.title)
            anchors[anchor] += 1
            if self.body[head.end : end].strip():
                count = f"-{anchors[anchor] - 1}" if anchors[anchor] > 1 else ""
                found.append(self._part(title, anchor + count, head.start, end))
        return found if len(found) > 1 else [self]

    def _part(self, title: str, anchor: str, start: int, end: int) -> SourceNote:
        # Blank lines stand for what comes before, so that its lines keep their numbers in the file.
        before = "\n" * self.file.text.count(self.file.newline[-1], 0, self.body_start + start)
        data = (before + self.body[start:end]).encode(errors="replace")
        part = SourceNote(self.path, data, self.modified, f"{self.slug}#{anchor}", self._kind)
        part.body_start, part.stored_body = len(before), part.file.text[len(before) :]
        part.title = title[: limits.LABEL_CHARS]
        return part
