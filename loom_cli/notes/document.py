"""A Markdown file split into header and body, and changed without touching the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from loom_cli import limits
from loom_cli.errors import ConflictError
from loom_cli.notes.fields import Fault, NewValue
from loom_cli.notes.header import Header, parse_toml, parse_yaml
from loom_cli.results import Problem
from loom_cli.workspace.text import TextFile

if TYPE_CHECKING:
    from loom_cli.notes.conflicts import Conflict

_OPENING = re.compile(r"(\s*?)(?<![^\r\n])(---|\+\+\+)[ \t]*(?:\r\n|\r|\n)")
_KEY_LINE = re.compile(r"""(?<![^\r\n])[ \t{]*+["']?\w[^\r\n:=]*+[:=]""")
_FENCE_END = re.compile(r"[ \t]*(?:\r\n|\r|\n|\Z)")
_MOST_PROBLEMS = 20
_LONGEST_END = 100


def content_hash(data: bytes, digits: int = 16) -> str:
    """SHA-256 in hex, taken after CRLF becomes LF so that git's autocrlf does not change it."""
    import hashlib

    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:digits]


def body_digest(body: str) -> str:
    return content_hash(body.encode(errors="replace"))


def wording_digest(body: str) -> str:
    """A digest that stays the same when a formatter lays the body out anew."""
    from loom_cli.notes.wording import wording

    return body_digest(wording(body) + "\n")


def digest_fields(stored_body: str) -> dict[str, NewValue]:
    """The keys by which a managed note knows the body that loom wrote. One plain line needs only one."""
    exact, of_wording = body_digest(stored_body), wording_digest(stored_body)
    return {"body_digest": exact, "wording_digest": None if of_wording == exact else of_wording}


def for_storing(body: str, newline: str = "\n") -> tuple[str, str | None]:
    """A managed note's body as its file holds it, and the value of `body_end`.

    Formatters want a file to end in exactly one line end. If the body does not, the key keeps its real end.
    """
    text = body.rstrip(" \t\r\n")
    end = body[len(text) :]
    if not body or (text and end in ("\n", "\r\n", "\r")) or len(end) > _LONGEST_END:
        return body, None
    return text and text + newline, end


class Document:
    """The parts of one file. Parsing never fails: what is wrong is listed in `problems`."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.file = TextFile(data)
        self.fence: str | None = None
        self.header_start = self.header_end = self.body_start = 0
        #: If the header is never closed, the offset of its first key.
        self._unclosed_start: int | None = None
        self._find_header(self.file.text)
        self.stored_body = self.file.text[self.body_start :]

    def _find_header(self, text: str) -> None:
        opening = _OPENING.match(text, 0, 1000)
        if opening is None:
            return
        fence, start = opening[2], opening.end()
        starts_with_key = _KEY_LINE.match(text, start) is not None
        if opening[1] and not starts_with_key:
            return
        closing = _closing_fence(text, fence, start)
        if closing is None:
            self._unclosed_start = start if starts_with_key and fence == "---" else None
            return
        source = text[start : closing[0]]
        if not starts_with_key and not _KEY_LINE.search(source) and re.search(r"(?m)^[ \t]*+[^#\s]", source):
            return  # Prose between two horizontal rules.
        self.fence, self.header_start, (self.header_end, self.body_start) = fence, start, closing

    @cached_property
    def header(self) -> Header:
        """Parsed on first use: showing a note's body needs no YAML."""
        if self._unclosed_start is not None:
            # Read its keys anyway, so that the note keeps its id and owner.
            lines = re.match(r"(?:\w+:.*\n)*", self.file.text[self._unclosed_start :][:4096])
            fault = Fault(0, True, "bad header: it is never closed. Add a `---` line after its last key.")
            return Header(parse_yaml(lines.group() if lines else "").fields, [fault])
        if self.fence is None:
            return Header([], [])
        source = self.file.text[self.header_start : self.header_end]
        return parse_yaml(source) if self.fence == "---" else parse_toml(source)

    @cached_property
    def body(self) -> str:
        """The body as it was written: see `for_storing`. After another program's change, as stored."""
        has_key = "body_end" in self.file.text[self.header_start : self.header_end]
        end = self.header.get("body_end") if has_key else None
        if isinstance(end, str) and not end.strip() and self.header.text("body_digest") == self.body_digest:
            return self.stored_body.removesuffix("\n").removesuffix("\r") + end
        return self.stored_body

    @cached_property
    def body_digest(self) -> str:
        return body_digest(self.stored_body)

    @cached_property
    def wording_digest(self) -> str:
        return wording_digest(self.stored_body)

    def has_body(self, *digests: str | None) -> bool:
        """Whether the body, but for its layout, is the one that any of these digests was taken from.

        This is the one test of whether a body has changed. A digest may be exact or of the wording, and may
        be cut short.
        """
        return any(own.startswith(one) for own in self._digests() for one in digests if one and len(one) >= 8)

    def _digests(self) -> Iterator[str]:
        yield self.body_digest
        yield self.wording_digest
        # Earlier releases stored only the exact digest. These undo what formatters most often do to a body.
        text = self.stored_body.strip("\r\n")
        yield from map(body_digest, (text, text + "\n", text + "\n\n", " ".join(text.split())))

    @cached_property
    def etag(self) -> str:
        return content_hash(self.data)

    @property
    def is_managed(self) -> bool:
        """Whether loom wrote this note. An `id` alone is not enough: other tools write one too."""
        return bool(self.header.text("id") and self.header.text("body_digest"))

    @property
    def written_digests(self) -> tuple[str | None, str | None]:
        """The digests of the body that loom last wrote."""
        return self.header.text("body_digest"), self.header.text("wording_digest")

    @cached_property
    def is_hand_written(self) -> bool:
        """Whether the body differs from what loom last wrote, in more than layout."""
        return not self.has_body(*self.written_digests)

    @property
    def conflict_label(self) -> str:
        """The label that loom's merge puts on this file's conflict markers."""
        return self.header.text("id") or " ".join(self.path.rpartition("/")[2].split())

    @cached_property
    def conflict(self) -> Conflict | None:
        if "<<<<<<<" not in self.file.text:
            return None
        from loom_cli.notes.conflicts import find_conflict

        return find_conflict(self.file.text, self.conflict_label, self.body_start)

    @property
    def has_conflict(self) -> bool:
        """Whether it holds conflict markers that are not an example."""
        return self.conflict is not None and not self.conflict.is_quoted

    @cached_property
    def problems(self) -> list[Problem]:
        faults = [fault._replace(offset=fault.offset + self.header_start) for fault in self.header.faults]
        found = self.conflict
        if found and not found.is_quoted:
            conflict = Fault(
                found.offset, True, "git conflict markers. Keep the right text and remove the markers."
            )
            faults = [conflict] if found.offset < self.body_start else [*faults, conflict]
        elif found and self.is_managed and self.is_hand_written:
            faults.append(Fault(found.offset, False, "conflict markers in code. Check that they are meant."))
        if len(faults) > _MOST_PROBLEMS:  # Warnings must not crowd out an error.
            faults = sorted(sorted(faults, key=lambda fault: not fault.is_error)[:_MOST_PROBLEMS])
        return [self.problem(*fault) for fault in faults]

    def problem(self, offset: int, is_error: bool, message: str) -> Problem:
        return Problem(self.path, self.file.line_at(offset), "error" if is_error else "warning", message)

    @property
    def has_broken_header(self) -> bool:
        return any(fault.is_error for fault in self.header.faults)

    def changed(self, fields: Mapping[str, NewValue], raw_body: str | None = None) -> Document:
        """This document with some keys set (None removes one) and perhaps another body."""
        raw, newline = self.file.raw, self.file.newline
        body = raw[self.body_start :] if raw_body is None else raw_body
        if raw_body is not None and self.is_managed:
            body, end = for_storing(raw_body, newline)
            fields = fields if end == self.header.get("body_end") else {**fields, "body_end": end}
        head = self._changed_head(fields) if fields else raw[: self.body_start]
        if head and body and not head.endswith(("\n", "\r")):
            head += newline
        result = Document(self.path, self.file.encode(head + body))
        if not head and (result.fence or result.file.mark != self.file.mark):
            # Add an empty header, or the start of the body would be read as a header or a BOM.
            result = Document(self.path, self.file.encode(f"---{newline}---{newline}{body}"))
        limits.check_size("The note", len(result.data), limits.NOTE_BYTES)
        if fields:
            self._check_only_changed(fields, result)
        return result

    def _changed_head(self, fields: Mapping[str, NewValue]) -> str:
        from loom_cli.notes.splice import UnsafeChangeError, splice

        if self.has_broken_header:
            first = next(problem for problem in self.problems if problem.severity == "error")
            raise ConflictError(f"The header of {self.path} cannot be changed: {first.reason}")
        raw, newline = self.file.raw, self.file.newline
        change = splice
        if self.fence == "+++":
            from loom_cli.notes.toml_splice import splice_toml as change
        try:
            source = change(raw[self.header_start : self.header_end], self.header, fields, newline)
        except UnsafeChangeError as error:
            raise self._refusal(str(error)) from None
        limits.check_length("The header", source, limits.HEADER_CHARS)
        if not source and (self.fence is None or self.header.fields):
            return ""  # Removing the last key removes the header too.
        if self.fence is None:
            return f"---{newline}{source}---{newline}"
        return raw[: self.header_start] + source + raw[self.header_end : self.body_start]

    def _check_only_changed(self, fields: Mapping[str, NewValue], result: Document) -> None:
        def others(header: Header) -> dict[str, object]:
            return {
                key: value for key, value in header.values.items() if not {key, key.lower()} & set(fields)
            }

        def is_set(key: str, value: NewValue) -> bool:
            # TOML has a type for times, so they read back in another spelling.
            return result.header.get(key) == value or (self.fence == "+++" and value is not None)

        if (
            result.has_broken_header
            or others(result.header) != others(self.header)
            or not all(is_set(key, value) for key, value in fields.items())
        ):
            raise self._refusal("its layout or anchors would make the change alter other keys")

    def _refusal(self, reason: str) -> ConflictError:
        return ConflictError(f"The header of {self.path} cannot be changed: {reason}. Edit it by hand.")


def _closing_fence(text: str, fence: str, start: int) -> tuple[int, int] | None:
    """The span of the first line after `start` that closes a header."""
    at = text.find(fence, start)
    while at >= 0:
        rest = _FENCE_END.match(text, at + 3) if text[at - 1] in "\r\n" else None
        if rest:
            return at, rest.end()
        at = text.find(fence, at + 3)
    return None
