"""Text files as people save them, decoded so that they can be written back byte for byte."""

from __future__ import annotations

import re
from contextlib import suppress

from loom_cli.errors import InvalidInputError

_NARROW = ("utf-8", "cp1252")
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_MARK = "\ufeff"


class CannotHoldError(InvalidInputError):
    """The text would not read back from the file's encoding."""


class TextFile:
    """The text of a file, with what is needed to change one part and keep all other bytes.

    Bytes that are invalid in the encoding are surrogates in `raw`, and are read as Windows-1252 in `text`.
    Both strings have the same length, so an offset in one is valid in the other.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.encoding = _encoding_of(data)
        self._errors = "surrogateescape" if self.encoding in _NARROW else "replace"
        whole = data.decode(self.encoding, self._errors)
        self.mark = _MARK.encode(self.encoding) if whole.startswith(_MARK) else b""
        self.raw = whole.removeprefix(_MARK)
        self.text = _readable(self.raw)
        first = self.text.find("\n")
        if first < 0:
            self.newline = "\r" if "\r" in self.text else "\n"
        else:
            self.newline = "\r\n" if first and self.text[first - 1] == "\r" else "\n"

    def with_own_newlines(self, text: str) -> str:
        """New text with this file's line ends. A file with plain line feeds takes it verbatim."""
        return text if self.newline == "\n" else text.replace("\r\n", "\n").replace("\n", self.newline)

    def line_at(self, offset: int) -> int:
        """The number of the line that holds `offset`, from 1."""
        return self.text.count(self.newline[-1], 0, offset) + 1

    def lines(self) -> list[str]:
        """The lines, without their ends."""
        lines = self.text.replace("\r\n", "\n").split(self.newline[-1])
        return lines if lines[-1] else lines[:-1]

    def encode(self, raw: str) -> bytes:
        """A changed `raw` in this file's encoding. Raises CannotHoldError."""
        try:
            data = self._encoded(raw)
        except UnicodeEncodeError as error:
            raise self._refusal(f"which cannot hold {raw[error.start]!r}") from None
        if self.encoding != "utf-8":
            if self._encoded(self.raw) != self._data:
                raise self._refusal("but is damaged")
            if TextFile(data).text != _readable(raw):
                raise self._refusal("in which this text would be taken for another")
        return data

    def replaced(self, text: str) -> bytes:
        """A whole new text with this file's line ends: in its encoding if that can hold it, else in UTF-8."""
        text = self.with_own_newlines(text)
        try:
            return self.encode(text)
        except CannotHoldError:
            return text.encode()

    def as_utf8(self) -> bytes:
        return self.raw.encode("utf-8", "surrogateescape")

    def _encoded(self, raw: str) -> bytes:
        return self.mark + raw.encode(self.encoding, self._errors)

    def _refusal(self, reason: str) -> CannotHoldError:
        return CannotHoldError(f"The file is saved as {self.encoding}, {reason}. Save it as UTF-8 first.")


def _encoding_of(data: bytes) -> str:
    may_be_wide = b"\0" in data[:2] or b"\xff" in data[:2]  # Only UTF-16 and UTF-32 start like this.
    # A file with any valid multi-byte character is UTF-8, even if a paste left an invalid byte in it.
    if not may_be_wide and (data.isascii() or not data.decode("utf-8", "ignore").isascii()):
        return "utf-8"
    import chardet

    among = _NARROW + _WIDE if may_be_wide else _NARROW
    found = chardet.detect(data, include_encodings=among, compat_names=False)["encoding"]
    if found in ("utf-16", "utf-32"):  # These would be written back in this machine's byte order.
        return found + ("-le" if data[0] == 0xFF else "-be")
    return found if found and found in among else "utf-8"


def _readable(raw: str) -> str:
    with suppress(UnicodeEncodeError):
        if raw.isascii() or raw.encode():  # Encoding fails on surrogates, and is faster than a search.
            return raw
    return re.sub(
        "[\udc80-\udcff]+",
        lambda stray: stray[0].encode(errors="surrogateescape").decode("cp1252", "replace"),
        raw,
    )


def is_binary(data: bytes) -> bool:
    """Whether the file holds something other than text, judged as git does."""
    return b"\0" in data[:8000] and _encoding_of(data) in _NARROW


def clean_text(value: object, what: str) -> str:
    """A caller's text, fit to store. Undecodable bytes of an argument read as Windows-1252."""
    if not isinstance(value, str):
        raise InvalidInputError(f"The {what} must be text, not {type(value).__name__}. Pass a string.")
    if value.isascii():
        return value
    value = _readable(value)
    if re.search("[\ud800-\udfff]", value):
        raise InvalidInputError(f"The {what} holds half of a surrogate pair. Pass valid Unicode.")
    return value
