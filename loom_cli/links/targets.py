"""Which note a link leads to."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from loom_cli.errors import LoomError
from loom_cli.index.links import LinkingNote, LinkTable, Names
from loom_cli.links.names import Attachments, Endings
from loom_cli.notes.labels import label_key
from loom_cli.notes.layout import SUFFIX, short_slug, slug_of, suffix_of, title_words
from loom_cli.notes.links import Link, name_key
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Move, Moves
from loom_cli.notes.store import NoteStore
from loom_cli.workspace import paths

_ATTACHMENT = (
    r"(?i)\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|base|canvas|csv|txt"
    r"|mp[34]|m4a|wav|og[gv]|flac|3gp|mov|mkv|webm)$"
)


class Way(IntEnum):
    """How a link was resolved, ordered from what every editor supports to what only loom does."""

    FILE = 0
    #: A guess: one of several equally near files, or an address that is not relative to its note.
    LOOSE_FILE = 1
    TITLE = 2
    SHORT_SLUG = 3
    FORMER_TITLE = 4
    FORMER_SLUG = 5


class Target(NamedTuple):
    slug: str
    way: Way
    #: Another note that matches equally well.
    rival: str | None = None
    is_after_bar: bool = False


class _Candidates(NamedTuple):
    """The notes that have a name with one `name_key`."""

    notes: dict[str, Names]
    files: Endings
    short_slugs: Endings
    titles: dict[str, list[str]]


class Targets:
    """Resolves links. With `moved`, an old and a new slug, it resolves them as if that move were done."""

    def __init__(
        self, table: LinkTable, store: NoteStore, moves: Moves, moved: tuple[str, str] = ("", "")
    ) -> None:
        self._table, self._store, self._moves = table, store, moves
        self._old, self._new = moved
        self._moved = self._moved_names()
        self._moved_keys = self._moved.keys if self._moved else set()
        self._titles: dict[str, dict[str, set[str]]] = {}
        self._candidates: dict[str, _Candidates] = {}
        self._is_obsidians = store.backend.kind(".obsidian") == "folder"
        self.attachments = Attachments(store)
        self._former_slugs = Endings(
            (name, move.old) for move in moves.all for name in {move.old, _short(move) or move.old}
        )
        self._retitled_at: dict[str, str] = {}
        self._former_titles: dict[str, list[tuple[str, str | None]]] = {}
        for move in moves.retitles:
            slug = moves.follow(move.new, move.at)
            slug = self._new if slug == self._old else slug
            self._retitled_at[slug] = move.at
            self._former_titles.setdefault(label_key(move.title or ""), []).append((slug, move.note_id))

    def _moved_names(self) -> Names | None:
        if self._table.names_of(self._old) is None:
            return None
        return Names.of(NoteFile(self._new + SUFFIX, self._store.load(self._old).data))

    def _candidates_for(self, name: str) -> _Candidates:
        key = name_key(name)
        if key not in self._candidates:
            notes = [note for note in self._table.called(key) if note.slug != self._old]
            notes += [self._moved] if self._moved and key in self._moved_keys else []
            titles: dict[str, list[str]] = {}
            for note in notes:
                if note.aliases and note.slug not in self._titles:
                    self._titles[note.slug] = note.titles
                for title in (self._titles.get(note.slug) or note.titles).get(key, ()):
                    titles.setdefault(title, []).append(note.slug)
            self._candidates[key] = _Candidates(
                {note.slug: note for note in notes},
                Endings((note.slug, note.slug) for note in notes),
                Endings((note.short, note.slug) for note in notes if note.short),
                titles,
            )
        return self._candidates[key]

    def names_of(self, slug: str) -> Names | None:
        return self._candidates_for(slug).notes.get(slug)

    def keys_of(self, slug: str) -> set[str]:
        """The keys of all links that could lead to a note."""
        names = self.names_of(slug)
        left = [move for move in self._moves.all if self._moves.destination(move.old) == slug]
        titles = [title for title, held in self._former_titles.items() if slug in dict(held)]
        former = [*titles, *(name for move in left for name in (move.old, _short(move)) if name)]
        return (names.keys if names else set()) | set(map(name_key, former))

    def file_of(self, slug: str) -> str:
        is_moved = slug == self._new
        return slug + suffix_of(self._store.file_of(self._old)) if is_moved else self._store.file_of(slug)

    def find(self, source: LinkingNote, link: Link) -> Target | None:
        """The note that a link in `source` leads to."""
        is_by_name = self._is_obsidians or bool(suffix_of(link.path))
        found = self._find(source, link, is_by_name)
        suffix = suffix_of(link.target)
        if found is None and suffix not in ("", SUFFIX):
            found = self._find(source, link._replace(target=slug_of(link.target)), is_by_name)
            return found if found and suffix_of(self.file_of(found.slug)).lower() == suffix.lower() else None
        return found

    def _find(self, source: LinkingNote, link: Link, is_by_name: bool) -> Target | None:
        if link.is_address:
            return self._by_address(source.slug, link.path, is_by_name)
        if link.type != "wikilink":
            return self._first_of([link.target], Way.FILE) or self._by_former_slug([link.target])
        # Obsidian puts the target before the bar, and Dendron after it.
        sides = [False] if self._is_obsidians or not link.after_bar else [False, True]
        for is_after_bar in (True, False) if source.is_dendrons and link.after_bar else sides:
            name = split_vault(link.after_bar if is_after_bar else link.target)[1]
            found = self._by_file(source.slug, name.removesuffix(SUFFIX))
            found = found or self._by_other_name(source.slug, name)
            if found:
                return found._replace(is_after_bar=is_after_bar)
        return None

    def outgoing(self, source: LinkingNote) -> Iterator[tuple[Link, int, Target | None]]:
        """A note's links to notes, with their lines. A broken one has no target."""
        found = {link: self.find(source, link) for link in dict(source.links)}
        wanted = {link for link, target in found.items() if target or self._means_note(source, link)}
        return ((link, line, found[link]) for link, line in source.links if link in wanted)

    def _means_note(self, source: LinkingNote, link: Link) -> bool:
        """Whether an unresolved link was meant for a note, and so counts as broken."""
        if link.type != "wikilink":
            return not link.is_address or bool(suffix_of(link.path))
        if self._store.others and self._store.others.find(link.target):
            return False
        # Dendron embeds all notes below one with `name.*`.
        if re.search(_ATTACHMENT, link.target) or link.target.endswith(".*"):
            return False
        return self.attachment(source.slug, link.target) is None

    def attachment(self, source: str, name: str) -> str | None:
        """The file other than a note that a wikilink names."""
        if "." not in paths.split(name)[1]:
            return None
        ending = _joined(source, name) if _is_path(name) else name
        return next(iter(self.attachments.endings.nearest(ending, source)), None)

    def _first_of(self, slugs: list[str], way: Way) -> Target | None:
        return next((Target(slug, way) for slug in map(self._as_stored, slugs) if self.names_of(slug)), None)

    def _as_stored(self, slug: str) -> str:
        """A link may have composed accents where the file has decomposed ones, or the reverse."""
        if slug.isascii() or self.names_of(slug):
            return slug
        alike = self._candidates_for(slug).files.nearest(slug, "-")
        return next((one for one in alike if paths.composed(one) == paths.composed(slug)), slug)

    def _by_former_slug(self, slugs: list[str]) -> Target | None:
        return self._first_of(list(filter(None, map(self._moves.destination, slugs))), Way.FORMER_SLUG)

    def _by_address(self, source: str, path: str, is_by_name: bool) -> Target | None:
        """Try the path from the linking note, then from the root, then as the end of any note's path.

        The last step is Obsidian's, and needs `is_by_name`. Outside a vault, an address without a note's
        suffix more likely means a folder or a page of a site.
        """
        name = path.removesuffix(SUFFIX)
        near, from_root = _joined(source, name), _joined("", name)
        found = self._first_of([near], Way.FILE) or self._by_former_slug([near])
        found = found or self._first_of([from_root], Way.LOOSE_FILE)
        if found is None and is_by_name:
            by_name = self._by_file(source, name)
            if by_name and not self._is_ignored_file(_joined(source, path)):
                return by_name._replace(way=Way.LOOSE_FILE)
        return found or self._by_former_slug([from_root])

    def _is_ignored_file(self, path: str) -> bool:
        """Whether a file is at `path` that does not count as a note. A link to it needs no guess."""
        with suppress(LoomError):
            return not self._store.layout.is_note(path) and self._store.backend.kind(path) == "file"
        return False

    def _by_file(self, source: str, name: str) -> Target | None:
        called, near = self._candidates_for(name), _joined(source, name)
        if _is_path(name):
            slugs = [near] if near in called.notes else called.files.nearest(near, "-")
            return Target(slugs[0], Way.FILE) if slugs and label_key(slugs[0]) == label_key(near) else None
        if exact := next((slug for slug in (name, near) if slug in called.notes), None):
            return Target(exact, Way.FILE)
        slugs = called.files.nearest(name, source)
        if len(slugs) > 1:
            return Target(slugs[0], Way.LOOSE_FILE, slugs[1])
        return Target(slugs[0], Way.FILE) if slugs else None

    def _by_other_name(self, source: str, written: str) -> Target | None:
        name, called = written.removesuffix(SUFFIX), self._candidates_for(written)
        if found := self._by_former_slug([_joined(source, name)] if _is_path(name) else [name]):
            return found
        if slug := self._first_with_title(called.titles.get(label_key(written), [])):
            return Target(slug, Way.TITLE)
        if slugs := called.short_slugs.nearest(name, source):
            return Target(slugs[0], Way.SHORT_SLUG, slugs[1] if len(slugs) > 1 else None)
        for slug, note_id in reversed(self._former_titles.get(label_key(written), [])):
            names = self.names_of(slug)
            if names and note_id in (None, names.id):
                return Target(slug, Way.FORMER_TITLE)
        return self._by_former_slug(self._former_slugs.nearest(name, source)) or self._by_first_title(name)

    def _first_with_title(self, slugs: list[str]) -> str | None:
        """Of several notes with one title, the one that had it first. None if that cannot be told."""
        slugs.sort(key=lambda slug: self._retitled_at.get(slug, ""))
        since = [self._retitled_at.get(slug, "") for slug in slugs[:2]]
        return slugs[0] if slugs and len(set(since)) == len(since) else None

    def _by_first_title(self, name: str) -> Target | None:
        """Find a note by the title that its slug was made from. A title edited by hand leaves no record."""
        words = title_words(name)
        if "/" in name or not any(map(str.isalnum, name)):
            return None
        slugs = self._candidates_for(words).short_slugs.nearest(words, "-")
        names = self.names_of(slugs[0]) if len(slugs) == 1 else None
        return Target(slugs[0], Way.FORMER_TITLE) if names and title_words(names.title) != words else None


def split_vault(name: str) -> tuple[str, str]:
    """Split a wikilink's target into Dendron's `dendron://vault/` prefix, if any, and the rest."""
    vault = re.match(r"dendron://[^/]*/", name) if "://" in name else None
    return (vault[0], name[vault.end() :]) if vault else ("", name)


def _short(move: Move) -> str | None:
    return short_slug(move.old, "") if move.note_id else None


def _is_path(name: str) -> bool:
    return name.startswith(("/", "./", "../"))


def _joined(source: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(paths.split(source)[0], path)).lstrip("/")
