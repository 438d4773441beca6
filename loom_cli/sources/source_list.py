"""Lists, adds and removes a notebook's sources."""

from __future__ import annotations

import builtins
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import field
from typing import Any

from loom_cli.errors import ConflictError, InvalidInputError, LoomError, NotFoundError
from loom_cli.hints import Command, Option, hint
from loom_cli.results import Listing, Result, Skipped
from loom_cli.sources.found import usual_places
from loom_cli.sources.kinds import MARKDOWN, MULCH_FOLDER, kind_at
from loom_cli.sources.mounted import Sources, is_usable_name
from loom_cli.sources.source import SUFFIXES, Source
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.config import load_config
from loom_cli.workspace.discovery import is_within
from loom_cli.workspace.gitcmd import for_looking_back
from loom_cli.workspace.text import TextFile, clean_text
from loom_cli.workspace.toml_settings import edited_toml
from loom_cli.workspace.user_folders import PERSONAL, personal_root
from loom_cli.workspace.user_settings import EVERYWHERE, change_user_settings


class SourceInfo(Result):
    """A shared source's `path` starts at the top of the repository. A `private` one's is absolute."""

    name: str
    path: str
    kind: str
    notes: int
    private: bool


class SourcesInUse(Listing[SourceInfo]):
    """`found` are the usual places that hold notes, and are not in use."""

    found: list[SourceInfo] = field(default_factory=list)


class SourceList:
    """The sources of one notebook."""

    def __init__(self, backend: Backend, is_one_users: bool, update_index: Callable[[], None]) -> None:
        if backend.root is None or is_one_users:
            raise InvalidInputError("Only a notebook on disk has sources, and a user's partition has none.")
        self._backend = backend
        self._update_index = update_index
        self._root = backend.root

    def _sources(self) -> Sources:
        return Sources(self._root, load_config(self._backend).sources)

    def list(self) -> SourcesInUse:
        """The sources in use, each file that they leave out, and the sources that could be added."""
        sources = self._sources()
        skipped = sources.unusable
        used = [_described(source, skipped) for source in sources.by_name.values()]
        return SourcesInUse(used, skipped, self.found())

    def found(self) -> builtins.list[SourceInfo]:
        """The usual places that hold notes, and are not in use."""
        return [info for _, info in self._found(self._sources())]

    def _found(self, sources: Sources) -> builtins.list[tuple[Source, SourceInfo]]:
        if self._root == personal_root():
            return []
        places = usual_places(sources.project_here, sources.project)
        places = [path for path in places if not self._overlap(sources, path)]
        wanted = Counter(default_name(path).lower() for path in places)
        taken, found = set(sources.by_name), []
        for path in places:
            name = default_name(path)
            name = name if wanted[name.lower()] == 1 and name.lower() not in taken else kind_at(path).name
            name = next(one for one in _numbered(name) if one.lower() not in taken and is_usable_name(one))
            source = self._source_for(sources, name, path)
            if (info := _described(source, [])).notes:
                found.append((source, info))
                taken.add(name.lower())
        return found

    def add(
        self, path: str | os.PathLike[str] | None = None, *, name: str | None = None, found: bool = False
    ) -> Listing[SourceInfo]:
        """Add a folder or one file, or all that were `found`. Returns what was added.

        What the repository tracks goes into the notebook's settings, and all else into the user's own.
        """
        if found == (path is not None) or (found and name is not None):
            raise InvalidInputError(hint("Give a path, perhaps with a name, or only {}.", Option("found")))
        with self._backend.lock():
            sources, added = self._sources(), Listing[SourceInfo]()
            chosen = (
                [one for one, _ in self._found(sources)] if path is None else [self._new(sources, path, name)]
            )
            for source in chosen:
                added.results.append(_described(source, added.skipped))
                self._set(sources, source.name, source.place, source.is_private)
                # It may have been added before git tracked it.
                if (old := sources.by_name.get(source.name.lower())) and old.is_private != source.is_private:
                    self._set(sources, old.name, None, old.is_private)
        self._update_index()  # A hook would not have the time.
        return added

    def _new(self, sources: Sources, path: str | os.PathLike[str], name: str | None) -> Source:
        given = clean_text(os.fspath(path), "path")
        real = os.path.realpath(os.path.expanduser(given)) if given and "\0" not in given else ""
        if not os.path.exists(real):
            raise NotFoundError(f"There is no folder or file '{given}'. Check the path.")
        is_mulchs = MULCH_FOLDER in real.split(os.sep)[-2:] and not real.endswith(SUFFIXES)
        if is_mulchs or (os.path.isfile(real) and not real.endswith(SUFFIXES)):
            raise InvalidInputError(
                f"'{given}' is not Markdown."
                + hint(" For mulch's records or an export, use {}.", Command("import"))
            )
        same = next((one for one in sources.by_name.values() if one.real_path == real), None)
        name = (same.name if same else default_name(os.path.abspath(given))) if name is None else name
        rename = hint(" Choose one with {}.", Option("name"))
        if not is_usable_name(name):
            raise InvalidInputError(
                f"A source cannot be named '{name[:80]}'. A name has 2 to 50 letters, digits, - and _, "
                "and is not `me` or `notebook`." + rename
            )
        if not (same and same.name.lower() == name.lower()):
            if overlap := self._overlap(sources, real):
                raise ConflictError(
                    f"'{given}' overlaps {overlap}, so its notes would come twice. Choose another."
                )
            if other := sources.by_name.get(name.lower()):
                raise ConflictError(
                    f"The source '{other.place}' has the name '{other.name}' already." + rename
                )
        return self._source_for(sources, same.name if same else name, real)

    def _overlap(self, sources: Sources, path: str) -> str | None:
        """What already shows some of the notes at a real path. A source skips a notebook inside it."""
        if _shows(self._root, path):
            return "the notebook"
        others = sources.by_name.values()
        name = next(
            (one.name for one in others if _shows(one.real_path, path) or _shows(path, one.real_path)), None
        )
        return name and f"the source '{name}'"

    def _source_for(self, sources: Sources, name: str, path: str) -> Source:
        top = sources.top
        # A home folder that is kept in git is not a project, and the personal notebook shares nothing.
        is_in_project = (
            top and top != os.path.realpath(os.path.expanduser("~")) and self._root != personal_root()
        )
        if top and is_in_project and is_within(path, top):
            place = os.path.relpath(path, top).replace(os.sep, "/")
            if place == ".":
                raise InvalidInputError("That is the whole repository. Name a folder or a file in it.")
            tracked = for_looking_back(top).names("ls-files", "-z", "--", place)
            if paths.is_plain(place) and any(file.endswith(SUFFIXES) for file in tracked):
                return sources.source_at(name, place, is_shared=True)
        return sources.source_at(name, path, is_shared=False)

    def remove(self, name: str) -> SourceInfo:
        """Stop using a source. Its files stay, and so does what was learned about them."""
        if clean_text(name, "name").lower() == PERSONAL:
            raise InvalidInputError(
                f"The personal notebook is always a source. It lies in {personal_root()}."
            )
        with self._backend.lock():
            sources = self._sources()
            for known, place, is_shared in sources.named():
                if known.lower() == name.lower():
                    self._set(sources, known, None, not is_shared)
                    kind = kind_at(place).name if "\0" not in place else MARKDOWN.name
                    return SourceInfo(known, place, kind, 0, not is_shared)
        raise NotFoundError(f"There is no source '{name}'." + hint(" See {}.", Command("sources")))

    def _set(self, sources: Sources, name: str, place: str | None, is_private: bool) -> None:
        """Name a source in the settings, or with None take it out."""
        if is_private:
            own = EVERYWHERE if self._root == personal_root() else sources.home
            change_user_settings(_in_user_settings(name, place, own))
            return
        import tomlkit

        def change(settings: Any) -> None:
            _put(settings, "sources", tomlkit.inline_table, name, place)

        file = TextFile(self._backend.read_optional(dot_loom.CONFIG) or b"")
        line = tomlkit.inline_table()
        line[name] = place or dict(load_config(self._backend).sources)[name]
        self._backend.write({dot_loom.CONFIG: file.encode(edited_toml(file, change, {"sources": line}))})


def _in_user_settings(name: str, place: str | None, notebook: str) -> Callable[[Any], None]:
    def change(settings: Any) -> None:
        tables = settings.setdefault("sources", {})
        is_everywhere = place is None and name not in tables.get(notebook, {})
        _put(tables, EVERYWHERE if is_everywhere else notebook, dict, name, place)
        if not tables:
            del settings["sources"]

    return change


def _put(parent: Any, key: str, new_table: Callable[[], Any], name: str, place: str | None) -> None:
    """Set or remove a name in the table at `key`. An empty table goes."""
    if place is not None:
        parent.setdefault(key, new_table())
        parent[key][name] = place
    elif len(parent[key]) > 1:
        del parent[key][name]
    else:
        del parent[key]


def _shows(folder: str, path: str) -> bool:
    """Whether a notebook or source at `folder` would read `path`. It enters no hidden folder."""
    inside = os.path.join(folder, "")
    return path == folder or (path.startswith(inside) and f"{os.sep}." not in path[len(inside) - 1 :])


def default_name(path: str) -> str:
    name = os.path.basename(path)
    name = os.path.splitext(name)[0] if name.endswith(SUFFIXES) else name
    return re.sub(r"[^\w-]+", "-", name.replace(".", "")).strip("-")


def _numbered(name: str) -> list[str]:
    return [name, *(f"{name}-{number}" for number in range(2, 100))]


def _described(source: Source, skipped: list[Skipped]) -> SourceInfo:
    try:
        count = sum(1 for _ in source.all_notes(skipped))
    except LoomError as error:
        count = 0
        skipped.append(Skipped(source.place, str(error)))
    return SourceInfo(source.name, source.place, source.kind.name, count, source.is_private)
