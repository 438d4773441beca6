"""Twins are names that differ only by case or Unicode form. macOS and Windows treat them as one."""

from __future__ import annotations

from contextlib import suppress

from loom_cli.errors import ConflictError, LoomError
from loom_cli.workspace import paths
from loom_cli.workspace.backend import Backend


def as_stored(backend: Backend, path: str, *, any_case: bool = True) -> str:
    """`path` with each name spelled as it is stored.

    Composed and decomposed accents match on every disk. Another case matches only on a disk that ignores
    case, where a slug in the caller's spelling would miss the note's links and records. A path for
    something new takes `any_case=False`, so that it is refused as a twin on every disk alike.
    """
    found, rest = "", path
    with suppress(LoomError):
        # Nothing is stored below a name that is missing, and a link can name thousands of folders.
        while rest and (not found or backend.kind(found) is not None):
            name, _, below = rest.partition("/")
            stored = _stored_name(backend, found, name)
            is_wanted = any_case or paths.composed(stored) == paths.composed(name)
            found, rest = paths.join(found, stored if is_wanted else name), below
    return paths.join(found, rest) if rest else found


def _stored_name(backend: Backend, folder: str, name: str) -> str:
    exists = backend.kind(paths.join(folder, name)) is not None
    # Listing a large folder is slow, so first rule out that another spelling is stored.
    may_differ = _may_be_respelled(backend, folder, name) if exists else not name.isascii()
    if not may_differ:
        return name
    entries = backend.entries(folder)
    if name in entries:
        return name
    key = paths.fold if exists else paths.composed
    wanted = key(name)
    return min((entry for entry in entries if key(entry) == wanted), default=name)


def _may_be_respelled(backend: Backend, folder: str, name: str) -> bool:
    """Whether the disk may have found this name under another spelling."""
    other_case = "".join(char.swapcase() if char.isascii() else char for char in name)
    if other_case == name:
        return not name.isascii()
    return backend.kind(paths.join(folder, other_case)) is not None


class Twins:
    """Checks new paths against their siblings, listing each folder once."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._folders: dict[str, dict[str, str]] = {}

    def claim(self, path: str) -> None:
        """Raise ConflictError if a new path, or a new folder in it, would be another's twin."""
        folder = ""
        for name in path.split("/"):
            if folder not in self._folders:
                self._folders[folder] = {
                    paths.fold(sibling): sibling for sibling in self._backend.entries(folder)
                }
            sibling = self._folders[folder].setdefault(paths.fold(name), name)
            if sibling != name and name not in self._backend.entries(folder):
                raise ConflictError(
                    f"'{path}' differs from '{paths.join(folder, sibling)}' only by case or Unicode form, "
                    "which some systems cannot tell apart. Choose another name."
                )
            folder = paths.join(folder, name)
