"""Which files are notes, and the slugs that name them."""

from __future__ import annotations

import os
import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from loom_cli.errors import InvalidInputError
from loom_cli.notes.drafts import is_draft
from loom_cli.notes.editors import BACKUPS
from loom_cli.text.normal_forms import normal_form
from loom_cli.workspace import globs, paths
from loom_cli.workspace.backend import Backend

if TYPE_CHECKING:
    from loom_cli.workspace.gitignore import GitIgnore

SUFFIX = ".md"
#: In order of priority: of files that differ only in suffix, the first gets the plain slug.
SUFFIXES = tuple(
    f".{spell(name)}"
    for name in ("md", "markdown", "mdx", "mdown", "mkd")
    for spell in (str.lower, str.upper, str.title)
)

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_ALPHABET = _LETTERS + "0123456789"
_WORDS_BYTES = 60


class Layout:
    """The rules for where notes can be, given the config's `ignore` globs and perhaps git's rules."""

    def __init__(self, ignore: Sequence[str], gitignore: GitIgnore | None = None) -> None:
        self.ignore = ignore
        self.gitignore = gitignore

    def state(self, folder: str) -> int:
        """A checksum of the rules for this folder. It changes when other files in it could become notes."""
        return zlib.crc32(ascii((self.ignore, self.gitignore and self.gitignore.state(folder))).encode())

    def _is_ignored(self, path: str, *, is_folder: bool = False) -> bool:
        if any(globs.covers(pattern, path) for pattern in self.ignore):
            return True
        if self.gitignore is None or is_draft(f"{path}/"):  # git ignores drafts, and they are notes.
            return False
        return self.gitignore.ignores(path, is_folder=is_folder)

    def holds_notes(self, folder: str) -> bool:
        for name in filter(None, folder.split("/")):
            if name.startswith(".") or name == "node_modules" or paths.is_private(name):
                return False
        if "logseq/" in folder and any(f"/{backups}/" in f"/{folder}/" for backups in BACKUPS):
            return False
        return not (folder and self._is_ignored(folder, is_folder=True))

    def note_names(self, folder: str, names: Sequence[str]) -> list[str]:
        """The names that are notes. `folder` must be one that holds notes."""
        # macOS and Emacs leave "._" and ".#" files beside real ones; "." and ".." are no slugs.
        found = [
            name
            for name in names
            if name.endswith(SUFFIXES) and (name[0] != "." or not re.match(r"\.[_#]|\.{1,3}[^.]+\Z", name))
        ]
        if self.ignore or self.gitignore:
            return [name for name in found if not self._is_ignored(paths.join(folder, name))]
        return found

    def is_note(self, path: str) -> bool:
        folder, name = paths.split(path)
        return self.holds_notes(folder) and bool(self.note_names(folder, [name]))

    def chosen_slug(self, slug: str) -> str:
        """A caller's slug, checked against the path rules."""
        slug = paths.check_path(slug).removesuffix(SUFFIX)
        paths.check_path(slug + SUFFIX)
        paths.check_path(slug)
        paths.check_reachable(slug + SUFFIX, to_change=True)
        if not self.is_note(slug + SUFFIX):
            raise InvalidInputError(
                f"The slug '{slug}' is empty, or is in a hidden or ignored place. Choose another."
            )
        return slug


def path_of(slug: str) -> str:
    """The path of a new note. For an existing note, use `file_of`."""
    return slug + SUFFIX


def suffix_of(path: str) -> str:
    """The suffix that makes a file a note, or an empty string."""
    return path[path.rindex(".") :] if path.endswith(SUFFIXES) else ""


def slug_of(path: str) -> str:
    """A file's slug, from its path alone. `slug_at` also handles files that differ only in suffix."""
    return path.removesuffix(suffix_of(path))


def file_of(backend: Backend, slug: str) -> str:
    """The file that has this slug, else the one that a new note would get."""
    for suffix in SUFFIXES:
        if backend.kind(slug + suffix) not in (None, "folder"):
            return slug + suffix
    is_outranked = suffix_of(slug) and backend.kind(slug) == "file" and slug_at(backend, slug) == slug
    return slug if is_outranked else path_of(slug)


def slug_at(backend: Backend, path: str) -> str:
    """A file's slug. If a suffix of higher priority has taken that slug, the file keeps its suffix."""
    if path.endswith(SUFFIX):
        return path.removesuffix(SUFFIX)
    slug, suffix = slug_of(path), suffix_of(path)
    for rival in (slug + other for other in SUFFIXES[: SUFFIXES.index(suffix or SUFFIX)]):
        # On a disk that ignores case, only the listing tells "a.md" from "a.MD".
        folder, name = paths.split(rival)
        if backend.kind(rival) not in (None, "folder") and name in backend.entries(folder):
            return path
    return slug


def title_words(title: str) -> str:
    """A title as lower-case words joined by hyphens, short enough for any file system."""
    text = re.sub("['\u2019]", "", title.casefold())
    if not text.isascii():
        unaccented = re.sub("[\u0300-\u036f]", "", normal_form("NFKD", text))
        text = normal_form("NFC", unaccented).lower()
    spaced = "".join(char if char.isalnum() or unicodedata.category(char) == "Mc" else " " for char in text)
    words = "-".join(spaced.split())
    if len(words.encode()) > _WORDS_BYTES:
        words = words.encode()[: _WORDS_BYTES + 1].decode(errors="ignore").rsplit("-", 1)[0]
    return words or "note"


def random_name(length: int) -> str:
    """Random letters and digits, with a letter first and some digit, so never a number or a word."""
    while True:
        name = "".join(_ALPHABET[byte % 36] for byte in os.urandom(length))
        if name[0] in _LETTERS and not name.isalpha():
            return name


def new_slug(title: str) -> str:
    return f"{title_words(title)}-{random_name(6)}"


def short_slug(slug: str, title: str) -> str | None:
    """A slug without its random ending, if it has one."""
    stem, _, ending = slug.rpartition("-")
    if not stem or len(ending) != 6 or ending.strip(_ALPHABET):
        return None
    # Do not shorten "deploy-checks": its last six letters are a word.
    is_mixed = not ending.isalpha() and not ending.isdigit()
    return stem if is_mixed or stem == title_words(title) else None


def history_folder(slug: str) -> str:
    folder, name = paths.split(slug)
    return paths.join(folder, f"{paths.HISTORY}/{name}")


def slug_of_history(folder: str) -> str:
    """The slug whose revisions a folder holds."""
    history, name = paths.split(folder)
    return paths.join(paths.split(history)[0], name)
