"""A note: the file that holds it, and the objects that callers get."""

from __future__ import annotations

import re
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from loom_cli import limits, times
from loom_cli.notes.document import Document, content_hash
from loom_cli.notes.drafts import is_draft
from loom_cli.notes.fields import Value
from loom_cli.notes.labels import read_tags
from loom_cli.notes.layout import short_slug, slug_of
from loom_cli.notes.status import outdated
from loom_cli.results import Problem, Result

if TYPE_CHECKING:
    from loom_cli.code.ties import Tie

TIME_KEYS = ("created_at", "updated_at", "archived_at", "last_cited_at")
#: The keys that loom gives a meaning. All others are a note's properties.
OWN_KEYS = frozenset({
    "id", "title", "author", "kind", "tags", "namespace", "revision", "body_digest", "pinned",
    "superseded_by", "answered", "answered_by", "parent_slug", "cited_count", "success_count", *TIME_KEYS,
    "forced_by", "forced_at", "wording_digest", "body_end", "agent_host", "agent_run", "agent_changed_at",
    "corrects",
})  # fmt: skip
#: In a copy of another tool's note, the key of the original's digest.
IMPORTED_DIGEST = "imported_digest"

# The keys under which editors and site generators record the last change.
_CHANGE_KEYS = frozenset({
    "updated", "updated-at", "modified", "modified_at", "lastmod", "last_modified", "last-modified",
    "last_modified_at", "last_updated", "date modified", "date_modified", "date updated",
})  # fmt: skip
_TRUE = frozenset({"true", "yes", "on", "1"})
_FALSE = frozenset({"false", "no", "off", "0"})
_LEDE_CHARS = 160


class CodeChange(Result):
    """Why a note is stale. `about` is a file or lines of it, and `change` is "changed" or "deleted"."""

    about: str
    change: str

    def __str__(self) -> str:
        return f"Stale: {self.about} {'has' if self.change == 'changed' else 'was'} {self.change}."


class NoteInfo(Result):
    """What every note object has. Times are ISO 8601 text in UTC; absent values are None."""

    slug: str
    path: str
    id: str | None
    title: str
    author: str | None
    kind: str
    tags: list[str]
    namespace: str | None
    created_at: str | None
    updated_at: str | None
    archived_at: str | None
    answered: bool | None
    answered_by: str | None
    parent_slug: str | None
    pinned: bool
    superseded_by: str | None
    revision: int | None
    etag: str
    #: `updated_at` or an editor's date. Failing that, or after a hand edit, the commit's or file's time.
    changed_at: str
    #: The header's other keys. A value is text, None, or a list or mapping of such.
    properties: dict[str, Value] = field(default_factory=dict, kw_only=True)
    #: The files, or `PATH:FIRST-LAST`, that it is tied to, as they are named now.
    about: list[str] = field(default_factory=list, kw_only=True)
    stale: bool = field(default=False, kw_only=True)
    stale_because: list[CodeChange] = field(default_factory=list, kw_only=True)
    #: Who last changed the note with `--force`.
    forced_by: str | None = field(default=None, kw_only=True)
    #: The note's own status, if that says it no longer applies, such as "superseded by ADR-0011".
    outdated: str | None = field(default=None, kw_only=True)
    #: The name of the source that holds it. The notebook's own notes have none.
    source: str | None = field(default=None, kw_only=True)
    #: The host in which an agent wrote it, and the name of that run. A person's note has neither.
    agent: str | None = field(default=None, kw_only=True)
    run: str | None = field(default=None, kw_only=True)
    #: The slug of the note that it was written to correct.
    corrects: str | None = field(default=None, kw_only=True)
    #: Whether it stays out of git until a person accepts it.
    draft: bool = field(default=False, kw_only=True)

    @property
    def doubts(self) -> list[str]:
        """Every reason to doubt the note, as a sentence each."""
        return [*self.status_doubts, *map(str, [*getattr(self, "disputes", ()), *self.stale_because])]

    @property
    def status_doubts(self) -> list[str]:
        draft = ["Draft: no person has reviewed it yet."] if self.draft else []
        return draft + ([f"Status: {self.outdated}."] if self.outdated else [])


class Note(NoteInfo):
    body: str


class Dispute(Result):
    """A mark that the note is wrong. It stands until the body changes or its author marks it again."""

    by: str
    at: str
    why: str | None
    #: The slug of a note that corrects it. Such a dispute stands until that note is accepted or rejected.
    correction: str | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        return f"Disputed by {self.by}" + (f": {self.why}" if self.why else ".")


class ReadNote(Note):
    cited_count: int
    success_count: int
    last_cited_at: str | None
    helpful_count: int = field(default=0, kw_only=True)
    disputes: list[Dispute] = field(default_factory=list, kw_only=True)


class ListedNote(NoteInfo):
    lede: str
    cited_count: int
    success_count: int
    last_cited_at: str | None
    helpful_count: int = field(default=0, kw_only=True)
    disputes: list[Dispute] = field(default_factory=list, kw_only=True)

    @property
    def margin(self) -> int:
        """Successes and helpful marks, minus failures and disputes."""
        return 2 * self.success_count - self.cited_count + self.helpful_count - len(self.disputes)


class NoteFile(Document):
    """A document read as a note."""

    #: The name of the source that holds it, if it is not the notebook's own.
    source: str | None = None

    def __init__(self, path: str, data: bytes, modified: float = 0, slug: str | None = None) -> None:
        super().__init__(path, data)
        self.slug = slug or slug_of(path)
        self.modified = modified
        #: Whether loom has just changed the note, which makes `editors_time` out of date.
        self.was_revised = False

    @property
    def own_slug(self) -> str:
        """The slug without the name of its source."""
        return self.slug.partition(":")[2] if self.source else self.slug

    @cached_property
    def id(self) -> str | None:
        return self.header.text("id")

    @cached_property
    def page_properties(self) -> dict[str, Value]:
        """The `key:: value` lines that a Logseq page has in place of a header."""
        if self.is_managed or "::" not in self.body:
            return {}
        from loom_cli.notes import logseq

        return logseq.page_properties(self.body)

    @cached_property
    def values(self) -> dict[str, Value]:
        return self.page_properties | self.header.values if self.page_properties else self.header.values

    @property
    def properties(self) -> dict[str, Value]:
        """The keys that are not loom's. A list under `author`, as for a book, counts as a property."""
        own = OWN_KEYS | {"about"} if self.ties else OWN_KEYS  # Other tools keep prose under `about`.
        return {
            key: value
            for key, value in self.values.items()
            if key.lower() not in own or (key.lower() == "author" and value and not self.author)
        }

    @cached_property
    def prose(self) -> str:
        """The body without the data that editors keep in it. Line numbers do not change."""
        from loom_cli.markdown.prose import prose

        return prose(self.body)

    def as_prose(self) -> NoteFile:
        """The note with `prose` as its body, and without encoded data in its header."""
        from loom_cli.markdown.prose import without_encoded

        text = without_encoded(self.file.text[: self.body_start]) + self.prose
        return self if len(text) == len(self.file.text) else NoteFile(self.path, text.encode())

    @cached_property
    def title(self) -> str:
        title = self.header.text("title")
        page_title = self.page_properties.get("title") if title is None else None
        if isinstance(page_title, str):
            title = page_title
        if title is None:
            from loom_cli.markdown import opening_title
            from loom_cli.notes import logseq

            title = opening_title(self.body) or logseq.title_of_file(self.own_slug)
        # A file name may hold bytes that are not text.
        return title[: limits.LABEL_CHARS].encode(errors="replace").decode()

    @property
    def short_slug(self) -> str | None:
        """The slug without the random ending that loom gave it."""
        return short_slug(self.own_slug, self.title) if self.is_managed else None

    @property
    def text_digest(self) -> str:
        """Changes when the title or the prose does."""
        return content_hash(f"{self.title}\0{self.prose}".encode())

    @property
    def author(self) -> str | None:
        return self.header.text("author")

    @property
    def owner(self) -> str | None:
        """Who alone may change the note. A file that loom did not write has no owner."""
        return self.author if self.is_managed else None

    @property
    def kind(self) -> str:
        return self.header.text("kind") or "note"

    @property
    def is_question(self) -> bool:
        return self.kind.lower() == "question"

    @cached_property
    def tags(self) -> list[str]:
        """The header's tags, or else a Logseq page's `tags::`. loom changes only these."""
        return read_tags(self.header.get("tags") or self.page_properties.get("tags"))

    @cached_property
    def written_tags(self) -> list[str]:
        """The other tags that an editor sees: in the body, or under Obsidian's old key `tag`."""
        listed = filter(None, (self.header.get("tag"), self.page_properties.get("tags")))
        found = [tag for value in listed for tag in read_tags(value)]
        if "#" in self.body and re.search(r"#(?<![^\s>]#)[^\s#]", self.body):
            from loom_cli.markdown.tags import tags

            found += tags(self.prose, dotted=self.is_dendrons)
        return found

    @cached_property
    def all_tags(self) -> list[str]:
        return read_tags([*self.tags, *self.written_tags]) if self.written_tags else self.tags

    @cached_property
    def is_dendrons(self) -> bool:
        """Whether the header is Dendron's. If so, a wikilink's target follows the bar, and dots nest tags."""
        return bool(self.id) and self.number("created") is not None and self.number("updated") is not None

    @cached_property
    def editors_time(self) -> str | None:
        """The time of the last change, as an editor or a site generator recorded it in the header."""
        named = (value for key, value in self.values.items() if key.lower() in _CHANGE_KEYS)
        return max(filter(None, map(times.normal_time, named)), default=None)

    @property
    def is_archived(self) -> bool:
        return self.header.text("archived_at") is not None

    @property
    def is_pinned(self) -> bool:
        """A pin protects a note, so any value other than a clear no counts as pinned."""
        return bool(self.header.get("pinned")) and (self.header.text("pinned") or "").lower() not in _FALSE

    def flag(self, key: str) -> bool | None:
        text = self.header.text(key)
        return None if text is None else text.strip().lower() in _TRUE

    def number(self, key: str) -> int | None:
        """A whole number, also as a spreadsheet or another tool writes it: `3.0`."""
        written = re.fullmatch(r"\+?([0-9]{1,15})(?:\.0*)?", (self.header.text(key) or "").strip())
        return int(written[1]) if written else None

    @cached_property
    def times(self) -> dict[str, str | None]:
        return {key: times.normal_time(self.header.get(key)) for key in TIME_KEYS}

    @cached_property
    def problems(self) -> list[Problem]:
        unreadable = [
            self.problem(
                self.header_start + self.header.named(key)[-1].start,
                True,
                f"`{key}` is not a time that loom can read. Write it like 2026-03-01T09:30:00Z.",
            )
            for key, moment in self.times.items()
            if moment is None and self.header.get(key)
        ]
        return [*super().problems, *unreadable]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def lede(self) -> str:
        """The start of the first paragraph of prose."""
        from loom_cli.markdown import first_prose

        return shorten(first_prose(self.prose.lstrip("\r\n")[:2000]), _LEDE_CHARS)

    @property
    def aliases(self) -> list[str]:
        """The note's other names. A single text is also split at commas; the items of a list are not."""
        from loom_cli.notes import logseq

        value = self.header.get("aliases") or self.header.get("alias") or self.page_properties.get("alias")
        names = [value, *value.split(",")] if isinstance(value, str) else value
        given = [name for name in names if isinstance(name, str)] if isinstance(names, list) else []
        return given + logseq.spelled_names(self.own_slug)

    @property
    def stated_time(self) -> str | None:
        """The header's time of the last change, or None if the note is known to have changed since."""
        if self.is_managed:
            return None if self.is_hand_written else self.times["updated_at"]
        return self.times["updated_at"] or (None if self.was_revised else self.editors_time)

    @cached_property
    def ties(self) -> list[Tie]:
        about = self.header.get("about")
        if not about:
            return []
        from loom_cli.code.ties import parse_ties

        return parse_ties(about)[: limits.TIES]

    def seldom_set(self) -> dict[str, Any]:
        """The optional fields of NoteInfo, where this note has them."""
        fields = {"about": [tie.name for tie in self.ties], "forced_by": self.header.text("forced_by")}
        text = self.header.text
        more = {"outdated": self.outdated, "agent": text("agent_host"), "run": text("agent_run")}
        of_review = {"corrects": text("corrects"), "draft": is_draft(self.slug)}
        return {key: value for key, value in (fields | more | of_review).items() if value}

    @property
    def review_key(self) -> str | None:
        """Names the state that a review accepts. None if the note asks for no review.

        It changes when an agent changes the note, and stays when a person does so through loom. Nothing tells
        who has edited a file by hand, so in an agent's note that changes it too.
        """
        text = self.header.text
        if not (text("agent_host") or text("agent_changed_at") or text("corrects") or is_draft(self.slug)):
            return None
        key = times.normal_time(text("agent_changed_at")) or "new"
        return f"{key} {self.wording_digest}" if text("agent_host") and self.is_hand_written else key

    @property
    def outdated(self) -> str | None:
        status = self.header.text("status") or ""
        if status.lower() == "stale" and self.header.text(IMPORTED_DIGEST):  # As it did in its source.
            return status
        return outdated(self.header.get("status") or self.page_properties.get("status"), self.body)

    def info(self) -> dict[str, Any]:
        """The fields of NoteInfo, in its order."""
        text = self.header.text
        changed_at = self.stated_time or max(
            self.times["updated_at"] or "", times.from_timestamp(self.modified)
        )
        answered = self.flag("answered")
        return {
            "slug": self.slug,
            "path": self.path,
            "id": self.id,
            "title": self.title,
            "author": self.author,
            "kind": self.kind,
            "tags": self.all_tags,
            "namespace": text("namespace"),
            "created_at": self.times["created_at"],
            "updated_at": self.times["updated_at"],
            "archived_at": self.times["archived_at"] or text("archived_at"),
            "answered": False if answered is None and self.is_question else answered,
            "answered_by": text("answered_by"),
            "parent_slug": text("parent_slug"),
            "pinned": self.is_pinned,
            "superseded_by": text("superseded_by"),
            "revision": self.number("revision") if self.is_managed else None,
            "etag": self.etag,
            "changed_at": changed_at,
            "properties": self.properties,
        }

    def to_note(self) -> Note:
        return Note(**self.info(), **self.seldom_set(), body=self.body)


def shorten(text: str, length: int) -> str:
    """Text on one line, cut at a word if it is longer than `length`."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length)
    return text[: space if space > 0 else length - 1] + "\u2026"
