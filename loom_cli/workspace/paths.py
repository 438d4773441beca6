"""The path rules. They are the same on every system and in both backends."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from loom_cli import limits
from loom_cli.errors import InvalidInputError, LimitError, PathAccessError
from loom_cli.hints import Command, hint
from loom_cli.text.normal_forms import normal_form
from loom_cli.workspace import dot_loom

USERS = "_users"
HISTORY = ".history"
MEMORIES = "memories"

# The last three are the short names that NTFS gives these folders.
_PRIVATE = frozenset({dot_loom.FOLDER, ".git", USERS, "git~1", "loom~1", "histor~1"})
_DEVICES = frozenset(
    {"con", "prn", "aux", "nul", "conin$", "conout$"}
    | {port + digit for port in ("com", "lpt") for digit in "0123456789"}
)
_FORBIDDEN = re.compile(r'[<>"|?*\x00-\x1f\x7f-\x9f]')
_UNRESERVED = frozenset(b"abcdefghijklmnopqrstuvwxyz0123456789_-")


def join(folder: str, name: str) -> str:
    """A path below `folder`, where the root is the empty string."""
    return f"{folder}/{name}" if folder else name


def split(path: str) -> tuple[str, str]:
    """The folder and the name of a path."""
    folder, _, name = path.rpartition("/")
    return folder, name


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold a path, from its own to the root."""
    while path:
        path = split(path)[0]
        yield path


def composed(text: str) -> str:
    """The text in Unicode form NFC, so that composed and decomposed accents compare equal."""
    return text if text.isascii() else normal_form("NFC", text)


def split_partition(path: str) -> tuple[str, str]:
    """The folder of the partition that a notebook's path is in, and the path within it."""
    parts = path.split("/", 2)
    return (f"{USERS}/{parts[1]}", parts[2]) if parts[0] == USERS and len(parts) == 3 else ("", path)


def fold(name: str) -> str:
    """One spelling for all the names that some file system treats as the same."""
    if name.isascii():
        return name.lower()
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return normal_form("NFKC", visible.casefold()).casefold()


def unportable_reason(segment: str) -> str | None:
    """Why some system could not hold a file of this name, or None if all can."""
    if found := _FORBIDDEN.search(segment):
        return f"the character {found.group()!r} is not allowed in a name"
    if ":" in segment:
        return "a colon names a drive or an NTFS stream on Windows"
    if "\\" in segment:
        return "a backslash separates folders on Windows"
    if segment.endswith((".", " ")):
        return "a name may not end in a dot or a space"
    if fold(segment).partition(".")[0].rstrip(" ") in _DEVICES:
        return f"'{segment}' is a device name on Windows"
    if not segment.isprintable() and any("\ud800" <= char <= "\udfff" for char in segment):
        return "the name is not valid Unicode"
    return None


def refuse(path: str, reason: str, advice: str = "Use a plain path inside the notebook.") -> PathAccessError:
    """The error for a path that breaks a rule."""
    return PathAccessError(f"The path '{path}' is refused: {reason}. " + advice)


def _segments(path: str) -> list[str]:
    if path.startswith(("/", "\\")) or re.match(r"[A-Za-z]:[/\\]", path):
        raise refuse(path, "it is absolute", "Give it relative to the notebook's root.")
    return [segment for segment in re.split(r"[/\\]", path) if segment not in ("", ".")]


def stay_inside(path: str) -> str:
    """`path` without `.` and `..`. Raises PathAccessError if it is absolute or climbs out."""
    kept: list[str] = []
    for segment in _segments(path):
        if segment != "..":
            kept.append(segment)
        elif kept:
            kept.pop()
        else:
            raise refuse(path, "it leaves the notebook")
    return "/".join(kept)


def check_path(path: str) -> str:
    """The canonical form of a caller's path. Raises PathAccessError with the rule it breaks."""
    inside = stay_inside(path)
    for segment in _segments(path):
        reason = None if segment == ".." else unportable_reason(segment)
        if reason:
            raise refuse(path, reason)
        if len(segment.encode()) > limits.NAME_BYTES:
            raise LimitError(f"A name in this path is over {limits.NAME_BYTES} bytes long. Shorten it.")
    if inside.count("/") >= limits.PATH_DEPTH:
        raise LimitError(f"The path is over {limits.PATH_DEPTH} folders deep. Use a shallower one.")
    return inside


def check_pattern(pattern: str) -> list[str]:
    """The segments of a glob pattern that cannot leave the root."""
    limits.check_length("The pattern", pattern, limits.LABEL_CHARS)
    segments = _segments(pattern)
    if not segments:
        raise InvalidInputError("The glob pattern is empty. Give one such as '**/*.md'.")
    for segment in segments:
        if segment == "..":
            raise refuse(pattern, "a pattern with '..' could leave the notebook")
        if reason := unportable_reason(re.sub(r"[*?]", "x", segment)):
            raise refuse(pattern, reason)
    return segments


def is_private(name: str) -> bool:
    """Whether a file or folder of this name is closed to file commands."""
    return fold(name) in _PRIVATE


def is_plain(path: str) -> bool:
    """Whether a stored path stays below its root, and out of git's and loom's own folders."""
    segments = re.split(r"[/\\]", path)
    if is_memory_entry(path):  # A scope may have any name.
        segments = [one for one in segments if one != USERS]
    return "\0" not in path and not any(one in ("", ".", "..") or is_private(one) for one in segments)


def is_memory_entry(path: str) -> bool:
    """Whether a path is where a memory entry would be."""
    folded = fold(path)
    return folded.startswith(MEMORIES + "/") and folded.endswith(".json")


def in_history(path: str) -> bool:
    """Whether a path is in, or is, a folder of revisions."""
    return HISTORY in fold(path).split("/")


def check_reachable(path: str, *, to_change: bool = False) -> None:
    """Refuse the parts of a notebook that file commands may not touch."""
    for segment in path.split("/"):
        if is_private(segment):
            raise refuse(path, f"'{segment}' is closed to file commands", "Use another path.")
    if is_memory_entry(path):
        raise refuse(path, "it is a memory entry", hint("Use {}.", Command("memory")))
    if to_change and in_history(path):
        raise refuse(
            path, "revisions never change", hint("Use {} or {}.", Command("restore"), Command("prune"))
        )


def encode_name(name: str, what: str) -> str:
    """Encode a user id, scope segment or memory key as a portable file name that is unique to it."""
    if not isinstance(name, str) or not name.strip():
        raise InvalidInputError(f"The {what} is empty or is not text. Give a name.")
    data = normal_form("NFC", name).encode(errors="surrogatepass")
    encoded = "".join(chr(byte) if byte in _UNRESERVED else f"%{byte:02X}" for byte in data)
    if encoded in _DEVICES:
        encoded = f"%{ord(encoded[0]):02X}{encoded[1:]}"
    if len(encoded + ".json") > limits.NAME_BYTES:
        raise LimitError(f"The {what} is too long to be a file name ({len(encoded)} bytes). Shorten it.")
    return encoded


def decode_name(encoded: str) -> str:
    """The name that `encode_name` turned into `encoded`."""
    from urllib.parse import unquote

    return unquote(encoded)
