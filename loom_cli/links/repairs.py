"""Keeps each link leading where it led, by comparing the notebook before a move and after it."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from typing import NamedTuple

from loom_cli.errors import ConflictError, LoomError
from loom_cli.index.links import LinkingNote, LinkTable
from loom_cli.links.targets import Target, Targets, Way, split_vault
from loom_cli.markdown import links as markdown
from loom_cli.notes.document import Document
from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import SUFFIX, suffix_of
from loom_cli.notes.links import Link, header_links, placed_links
from loom_cli.notes.logseq import spelled_names
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.partition import Partition
from loom_cli.workspace import paths
from loom_cli.workspace.twins import as_stored


class Repair(NamedTuple):
    """A link's new target."""

    text: str
    is_after_bar: bool = False
    #: The old target was a title. Keep it after a bar, as the text that readers see.
    keeps_title: bool = False


#: The links already planned, by (linking slug, link): the repair, or None if none is needed.
Known = dict[tuple[str, Link], Repair | None]


def plan_mending(partition: Partition, old: str, new: str, known: Known) -> dict[str, dict[Link, Repair]]:
    """The repairs that a move needs, by the slug that each linking note will have afterwards.

    Results are added to `known`, so that a second call looks only at new links.
    """
    moves, index = Moves(partition.backend), partition.index.links.reading()
    return index.read(lambda db: _Planner(partition, LinkTable(db), moves, old, new).plan(known))


class _Planner:
    def __init__(self, partition: Partition, table: LinkTable, moves: Moves, old: str, new: str) -> None:
        self._store, self._table = partition.store, table
        self._old, self._new = old, new
        self._before = Targets(table, self._store, moves)
        self._after = Targets(table, self._store, moves, (old, new))
        self._is_logseqs = self._store.backend.kind("logseq/config.edn") == "file"

    def plan(self, known: Known) -> dict[str, dict[Link, Repair]]:
        keys = self._before.keys_of(self._old) | self._after.keys_of(self._new)
        plan = {}
        for source in [self._table.source(self._old), *self._table.linking_to(keys)]:
            repairs = {}
            for link, _ in source.links:
                if (source.slug, link) not in known:
                    known[source.slug, link] = self._repair(source, link)
                if repair := known[source.slug, link]:
                    repairs[link] = repair
            if repairs:
                plan[self._renamed(source.slug)] = repairs
        return plan

    def _renamed(self, slug: str) -> str:
        return self._new if slug == self._old else slug

    def _repair(self, source: LinkingNote, link: Link) -> Repair | None:
        before = self._before.find(source, link)
        if before is None:
            return self._to_attachment(link) if source.slug == self._old else None
        source, slug = source._replace(slug=self._renamed(source.slug)), self._renamed(before.slug)
        after = self._after.find(source, link)
        # Repair a link that an editor could follow before, even if loom alone could still follow it.
        is_as_good = after and (after.way <= before.way or before.way > Way.LOOSE_FILE)
        if after and is_as_good and (after.slug, after.is_after_bar) == (slug, before.is_after_bar):
            return None
        if link.is_address:
            return Repair(_address(link, slug + self._suffix(link.path, slug), source.slug))
        return self._to_note(source, link, before, slug) if link.type == "wikilink" else Repair(slug)

    def _to_note(self, source: LinkingNote, link: Link, before: Target, slug: str) -> Repair:
        """A wikilink keeps its form where it can: a bare name, a path from the root, or a relative one."""
        vault, name = split_vault(link.after_bar if before.is_after_bar else link.target)
        was_title = before.way in (Way.TITLE, Way.FORMER_TITLE)
        # Logseq finds a page by name only, and does not support text after a bar.
        is_logseqs = self._is_logseqs or label_key(name) in map(label_key, spelled_names(before.slug))
        for spelled in spelled_names(slug) if is_logseqs else ():
            found = self._after.find(source, Link("wikilink", spelled))
            if found and found.slug == slug:
                return Repair(spelled)
        relative = _relative(slug, source.slug)
        forms = []
        if name.startswith("/"):
            forms.append(f"/{slug}")
        if name.startswith("../"):
            forms.append(relative if relative.startswith("../") else f"./{relative}")
        if was_title or "/" not in name:
            forms.append(paths.split(slug)[1])
        suffix = SUFFIX if slug.endswith(SUFFIX) else self._suffix(name, slug)
        fitting = (
            form
            for form in forms
            if self._after.find(source, Link("wikilink", form + suffix)) == Target(slug, Way.FILE)
        )
        keeps_title = was_title and not (link.after_bar or source.is_dendrons or is_logseqs)
        return Repair(vault + next(fitting, slug) + suffix, before.is_after_bar, keeps_title)

    def _suffix(self, name: str, slug: str) -> str:
        """The file suffix for the repaired link, if the old link `name` had one."""
        file = self._after.file_of(slug)
        return file[len(slug) :] if suffix_of(name).lower() in (SUFFIX, suffix_of(file).lower()) else ""

    def _to_attachment(self, link: Link) -> Repair | None:
        """Repair the moved note's link to a folder, an attachment, or a place outside the notebook."""
        if paths.split(self._old)[0] == paths.split(self._new)[0] or link.path.startswith("/"):
            return None
        if link.type == "wikilink":
            path = self._before.attachment(self._old, link.target)
            return Repair(path) if path and path != self._before.attachment(self._new, link.target) else None
        path = posixpath.normpath(posixpath.join(paths.split(self._old)[0], link.path))
        if link.is_address and path.partition("/")[0] == "..":
            # loom does not look outside the notebook, so it repairs the path without checking it.
            outward = "../" * self._new.count("/") + path + "/" * link.path.endswith("/")
            return Repair(markdown.path_to_address(outward))
        with suppress(LoomError):
            path = as_stored(self._store.backend, paths.stay_inside(path))
            if link.is_address and (self._store.backend.kind(path) or self._store.exists(path)):
                return Repair(_address(link, path, self._new) + "/" * link.path.endswith("/"))
        return None


def _relative(path: str, source: str) -> str:
    return posixpath.relpath("/" + path, "/" + paths.split(source)[0])


def _address(link: Link, path: str, source: str) -> str:
    return markdown.path_to_address(f"/{path}" if link.path.startswith("/") else _relative(path, source))


def mend(note: NoteFile, repairs: dict[Link, Repair]) -> Document:
    """The note with these links changed, and no other byte."""
    raw = note.file.raw
    pieces = []
    taken = count = 0
    for link, place, offset in placed_links(note):
        count += 1
        repair = repairs.get(link)
        if repair is None:
            continue
        if link.type == "wikilink" and re.search(r"[\[\]#|]", repair.text):
            raise ConflictError("a wikilink cannot hold the new slug")
        start = offset + (place.after_bar_start if repair.is_after_bar else place.start)
        pieces += [raw[taken:start], repair.text]
        taken = start + len(link.after_bar if repair.is_after_bar else link.target)
        if repair.keeps_title and "|" not in raw[start : offset + place.end] and not _is_embed(raw, start):
            pieces += [raw[taken : offset + place.end], _bar(raw, start), raw[start:taken]]
            taken = offset + place.end
    mended = NoteFile(note.path, note.file.encode("".join(pieces) + raw[taken:]))
    if len(mended.header.faults) > len(note.header.faults):
        raise ConflictError("the new slug would break its header")
    if sum(1 for _ in placed_links(mended)) != count:
        raise ConflictError("the new slug would break its Markdown")
    return mended.changed(
        {key: repairs[link].text for key, link in header_links(note).items() if link in repairs}
    )


def _is_embed(text: str, start: int) -> bool:
    return text.endswith("![[", 0, start)


def _bar(text: str, at: int) -> str:
    """The bar to write in a wikilink at this offset. In a table row it must be escaped."""
    line = text[max(at - 2000, 0) : at].splitlines()[-1]
    return "\\|" if line.lstrip(" \t>").startswith("|") else "|"
