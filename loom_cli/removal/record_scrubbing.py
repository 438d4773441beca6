"""Takes a secret out of records and logs: its text, its separate words, and the hashes of what held it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from loom_cli.errors import InvalidInputError
from loom_cli.learning.records import padded
from loom_cli.notes.document import content_hash
from loom_cli.removal.fingerprints import Fingerprints
from loom_cli.removal.scrubbing import Scrubber
from loom_cli.workspace.jsonfile import dump_object, parse_object

_DIGESTS = frozenset({"body_digest", "wording_digest", "mended_from"})
# Keys whose values are ids, slugs, times or other structure, and never free text.
_STRUCTURE = _DIGESTS | {
    "id", "note_id", "at", "created_at", "updated_at", "verdict", "use", "how", "on", "version", "versions",
    "commits", "patches", "closing", "about", "slug", "from", "to", "read", "found", "items", "written",
    "private", "withheld", "padding", "places",
}  # fmt: skip


def texts_in(value: Any, key: str = "", *, is_structure: bool = False) -> Iterator[str]:
    """The free texts in a record, or else its ids, slugs and the like."""
    if isinstance(value, dict):
        for name, one in value.items():
            yield from texts_in(one, name, is_structure=is_structure)
    elif isinstance(value, list):
        for one in value:
            yield from texts_in(one, key, is_structure=is_structure)
    elif isinstance(value, str) and (key in _STRUCTURE) == is_structure:
        yield value


class RecordScrubber:
    """`names` are the ids and slugs of the note that is being redacted, if there is one."""

    def __init__(self, scrubber: Scrubber, fingerprints: Fingerprints, names: Collection[str]) -> None:
        self._scrubber = scrubber
        self._fingerprints = fingerprints
        self._names = frozenset(names)
        # A run's log has the versions of the notes that were read on a line of their own, after the notes.
        self._last_read: list[Any] = []

    def file(self, data: bytes) -> bytes:
        """Scrub a record, or a file with one on each line. Any other secret found in it is masked too."""
        with suppress(InvalidInputError):
            stored = parse_object(data)
            names = texts_in(stored, is_structure=True)
            new = self._object(stored, is_about=not (self._names and self._names.isdisjoint(names)))
            if new == stored:
                return data
            # With its old padding, git would take it for a renamed file, which conflicts with packing.
            is_padded = new.pop("padding", None) is not None
            return padded(new, content_hash(dump_object(new), 20)) if is_padded else dump_object(new)
        lines = data.split(b"\n")
        if len(lines) > 1:
            return b"\n".join(line and self.file(line).removesuffix(b"\n") for line in lines)
        return self._scrubber.typed(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _is_own(self, note_id: Any, slug: Any) -> bool:
        name = note_id or slug
        return isinstance(name, str) and name in self._names

    def _object(self, stored: dict[str, Any], *, is_about: bool) -> dict[str, Any]:
        is_own = self._is_own(stored.get("note_id", stored.get("id")), stored.get("slug"))
        if isinstance(stored.get("read"), list):
            self._last_read = stored["read"]
        # A conversation's journal has titles as keys.
        return {
            key if key.isidentifier() else self._scrubber.typed(key): self._value(
                key, value, is_own, is_about
            )
            for key, value in stored.items()
        }

    def _value(self, key: str, value: Any, is_own: bool, is_about: bool) -> Any:
        if isinstance(value, dict):
            return self._object(value, is_about=is_about)
        if key == "versions" and isinstance(value, list) and len(value) == len(self._last_read):
            owns = (
                isinstance(note, list) and len(note) == 2 and self._is_own(*note) for note in self._last_read
            )
            return [self._value("version", *pair, is_about) for pair in zip(value, owns, strict=True)]
        if isinstance(value, list):
            return [self._value(key, one, is_own, is_about) for one in value]
        if not isinstance(value, str):
            return value
        if key in _DIGESTS:
            return self._fingerprints.digest(value, is_own)
        if key == "version":
            return self._fingerprints.version(value, is_own)
        if key in _STRUCTURE:
            return self._scrubber.renamed.get(value, value)
        return self._scrubber.typed(value, is_about_it=is_about and key != "by")
