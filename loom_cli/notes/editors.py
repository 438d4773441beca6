"""What editors keep among the notes: backups, private state and templates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import LoomError
from loom_cli.results import Skipped
from loom_cli.workspace import globs, paths
from loom_cli.workspace.backend import Backend
from loom_cli.workspace.jsonfile import parse_object

#: Logseq's old copies of pages. The other editors hide theirs in dot-folders.
BACKUPS = ("logseq/bak", "logseq/version-files")

#: Editors' files that belong to one machine, as globs that match at any depth. Settings are shared.
PRIVATE_STATE = (
    ".obsidian*/workspace", ".obsidian*/workspace.json*", ".obsidian*/workspace-*.json",
    ".obsidian*/workspaces.json", ".obsidian*/cache", ".obsidian*/graph.json",
    ".obsidian*/plugins/recent-files-obsidian/data.json", ".trash/**", ".smart-env/**",
    *(f"{folder}/**" for folder in BACKUPS), "logseq/.recycle/**", "logseq/graphs-txid.edn",
    "logseq/pages-metadata.edn", "logseq/metadata.edn",
    ".dendron.*",
    ".DS_Store", "Thumbs.db", ".*.sw[op]", ".#*",
)  # fmt: skip
# These prefixes rule out nearly every path, fifty times faster than the globs.
_PRIVATE_STARTS = tuple({pattern.partition("/")[0].partition("*")[0] for pattern in PRIVATE_STATE})

# Obsidian's files of settings, each with the key that names a template or a folder of them.
_TEMPLATE_SETTINGS = {
    "templates.json": "folder",
    "daily-notes.json": "template",
    "zk-prefixer.json": "template",
    "plugins/templater-obsidian/data.json": "templates_folder",
}


def dendron_backups(path: str, is_file: Callable[[str], bool]) -> str | None:
    """The folder of Dendron's backups that holds `path`, if any. Other `.backup/` folders are the user's."""
    above, found, _ = f"/{path}".partition("/.backup/")
    is_dendrons = found and is_file(paths.join(above[1:], "dendron.yml"))
    return paths.join(above[1:], ".backup") if is_dendrons else None


def is_private_state(path: str, is_file: Callable[[str], bool] = lambda _: False) -> bool:
    if dendron_backups(path, is_file):
        return True
    if not any(name.startswith(_PRIVATE_STARTS) for name in path.split("/")):
        return False
    # As in git, a trailing `**` must match at least one name.
    patterns = (f"**/{pattern}".replace("/**", "/**/*").split("/") for pattern in PRIVATE_STATE)
    return any(globs.matches(pattern, path, hidden=True) for pattern in patterns)


class Templates:
    """The notes that an editor's settings name as templates. Their headers may hold placeholders."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._places: dict[str, tuple[str, ...]] = {}

    def _named_in(self, vault: str) -> Iterator[str]:
        for file, key in _TEMPLATE_SETTINGS.items():
            with suppress(LoomError):
                data = self._backend.read(paths.join(vault, f".obsidian/{file}"), limits.MIB)
                place = parse_object(data).get(key)
                if isinstance(place, str) and place.strip("/ "):
                    place = paths.fold(paths.join(vault, paths.stay_inside(place.strip("/ "))))
                    yield from (f"{place}/", f"{place}.md/")

    def excuses(self, path: str, message: str) -> bool:
        """Whether a problem can be ignored, because it comes from the placeholders of a template."""
        if not any(sign in message for sign in ("bad header", "not valid YAML", "is not a time")):
            return False
        for vault in paths.folders_above(path):
            if vault not in self._places:
                self._places[vault] = tuple(self._named_in(vault))
            if f"{paths.fold(path)}/".startswith(self._places[vault]):
                return True
        return False

    def without_excused(self, skipped: list[Skipped]) -> list[Skipped]:
        return [one for one in skipped if not self.excuses(one.path, one.reason)]
