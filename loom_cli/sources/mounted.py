"""The sources of one notebook: those in its settings, those in the user's, and the personal notebook."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from loom_cli.errors import LoomError
from loom_cli.notes.layout import slug_of
from loom_cli.notes.model import NoteFile
from loom_cli.results import Skipped
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.discovery import home_of, is_notebook, is_within, project_of
from loom_cli.workspace.user_folders import (
    DRAFTS,
    OWN_SOURCE,
    PERSONAL,
    is_stand_in,
    personal_root,
    settings_file,
)

if TYPE_CHECKING:
    from loom_cli.sources.source import Source

_MOST_RULE_FILES = 300


def is_usable_name(name: str) -> bool:
    """One letter is not enough, since `c:notes` is a path on Windows."""
    return bool(re.fullmatch(r"\w[\w-]{1,49}", name)) and name.lower() not in (PERSONAL, OWN_SOURCE, DRAFTS)


def _project_around(root: str) -> str:
    return root if os.path.exists(os.path.join(root, ".git")) else project_of(root, os.path.dirname(root))


class Sources:
    """Serves one operation. Nothing is read until a source is asked for.

    `root` is the notebook's folder, and `shared` the name and path of each source in its settings.
    """

    def __init__(self, root: str, shared: Iterable[tuple[str, str]]) -> None:
        self.root = root
        self._shared = list(shared)
        self._unusable: list[Skipped] = []

    @cached_property
    def top(self) -> str | None:
        """The work tree that the shared sources' paths start from."""
        from loom_cli.code.work_tree import code_tree

        tree = code_tree(self.root)
        return tree.top if tree else None

    @cached_property
    def home(self) -> str:
        """What stands for this notebook in the user's settings. It is the same for all work trees."""
        return home_of(self.root)

    @cached_property
    def project(self) -> str:
        """The project's folder in the main work tree."""
        if is_stand_in(self.root):
            return self.top or self.root
        return _project_around(self.home)

    @property
    def project_here(self) -> str:
        project = _project_around(self.root)
        # A notebook on a branch of its own lies apart from the code.
        return self.top if self.top and project == self.root else project

    @cached_property
    def by_name(self) -> dict[str, Source]:
        """By name in lower case. Of two with one name, the shared one has it."""
        found: dict[str, Source] = {}
        seen = set()
        for name, place, is_shared in self.named():
            problem = "its name is taken" if name.lower() in seen else self._problem(name, place, is_shared)
            seen.add(name.lower())
            if problem:
                advice = f"Correct {dot_loom.CONFIG if is_shared else settings_file()}."
                self._unusable.append(Skipped(place, f"The source '{name}' is not used: {problem}. {advice}"))
            else:
                found[name.lower()] = self.source_at(name, place, is_shared)
        if (personal := personal_root()) != self.root and is_notebook(personal):
            found[PERSONAL] = self._personal(personal)
        drafts = os.path.join(self.home, DRAFTS)
        if self.home != self.root and os.path.isdir(drafts) and not os.path.islink(drafts):
            found[DRAFTS] = self._drafts(drafts)
        return found

    def named(self) -> list[tuple[str, str, bool]]:
        """The name and path of each source in the settings, and whether those are the shared settings."""
        own: dict[str, str] = {}
        if os.path.exists(settings_file()):
            from loom_cli.workspace.user_settings import EVERYWHERE, load_user_settings

            try:
                listed = load_user_settings().sources
                own = {**listed.get(EVERYWHERE, {}), **listed.get(self.home, {})}
            except LoomError as error:
                self._unusable.append(Skipped(settings_file(), str(error)))
        private = [(name, os.path.expanduser(place), False) for name, place in own.items()]
        return [(name, place, True) for name, place in self._shared] + private

    def _problem(self, name: str, place: str, is_shared: bool) -> str | None:
        if not is_usable_name(name):
            return "a source cannot have that name"
        if not is_shared:
            return None if os.path.isabs(place) and "\0" not in place else "its path is not absolute"
        if not paths.is_plain(place) or ":" in place or self.top is None:
            return "a notebook's settings may name only what its git repository tracks"
        return None

    def source_at(self, name: str, place: str, is_shared: bool) -> Source:
        from loom_cli.sources.source import Source

        if is_shared:
            return Source(name, self.top, place, self.root, self.project)
        return Source(name, None, os.path.realpath(place), self.root, self.project)

    def _personal(self, root: str) -> Source:
        from loom_cli.sources.kinds import PERSONAL_NOTEBOOK
        from loom_cli.sources.source import Source
        from loom_cli.workspace.config import load_config

        source = Source(PERSONAL, None, root, self.root, self.project, PERSONAL_NOTEBOOK)
        with suppress(LoomError):
            source.layout.ignore = load_config(source.files).ignore
        return source

    def _drafts(self, folder: str) -> Source:
        from loom_cli.sources.kinds import MAIN_TREES_DRAFTS
        from loom_cli.sources.source import Source

        return Source(DRAFTS, None, folder, self.root, self.project, MAIN_TREES_DRAFTS)

    @property
    def unusable(self) -> list[Skipped]:
        """The sources that are missing, or that the settings name wrongly."""
        missing = [source.missing() for source in self.by_name.values()]
        return [*self._unusable, *filter(None, missing)]

    def names(self) -> list[str]:
        return list(self.by_name)

    def private_names(self) -> list[str]:
        return [name for name, source in self.by_name.items() if source.is_private]

    def holding(self, slug: str) -> Source | None:
        """The source that a name such as `adr:0004-dns` leads into."""
        name, has_colon, _ = slug.partition(":")
        return self.by_name.get(name.lower()) if has_colon else None

    def find(self, name: str) -> str | None:
        if name.startswith(f"{DRAFTS}/"):  # As `write` and the main work tree name a draft.
            name = name.replace("/", ":", 1)
        source = self.holding(name)
        return source.find(name.partition(":")[2]) if source else None

    def load(self, slug: str) -> NoteFile | None:
        """None if the slug names no source."""
        source = self.holding(slug)
        return source.load(slug.partition(":")[2]) if source else None

    def rule_files(self) -> list[str]:
        """The real paths of the files and folders of the sources that are made of rules for certain files."""
        sources = (one for one in self.by_name.values() if one.kind.note_kind == "rule" and not one.file_name)
        walked = ((source, *step) for source in sources for step in source.files.walk("", source.enters, []))
        places = (
            os.path.join(source.files.root, folder, name)
            for source, folder, entries in walked
            for name in entries
        )
        return list(islice(places, _MOST_RULE_FILES))

    def slugs_under(self, real_paths: Iterable[str]) -> list[str]:
        """How the slugs start of the notes in these files and folders, once a `#` is added to each slug."""
        starts = []
        for path in real_paths:
            for source in self.by_name.values():
                folder = os.path.join(source.real_path, "")
                if is_within(folder, path):
                    starts.append(f"{source.name}:")
                elif path.startswith(folder):
                    start = f"{source.name}:{path.removeprefix(folder).replace(os.sep, '/')}"
                    starts.append(f"{start}/" if os.path.isdir(path) else f"{slug_of(start)}#")
        return starts

    def slug_of_whole_file(self, real_path: str) -> str | None:
        """Reading a file that is cut into sections says nothing of any one of them."""
        slug = self.slug_of_file(real_path)
        source = self.holding(slug or "")
        inside = source and os.path.relpath(real_path, source.files.root).replace(os.sep, "/")
        return slug if source and inside and len(source.notes_in(inside)) == 1 else None

    def slug_of_file(self, real_path: str) -> str | None:
        for source in self.by_name.values():
            inside = os.path.join(source.files.root, "")
            name = real_path.removeprefix(inside).replace(os.sep, "/")
            if real_path.startswith(inside) and (slug := source.find(name)):
                return slug
        return None
