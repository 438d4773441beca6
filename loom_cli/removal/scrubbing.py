"""Replaces secrets in a text or a file, and keeps the file a valid note or memory."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from loom_cli.errors import InvalidInputError
from loom_cli.notes.document import Document, digest_fields
from loom_cli.notes.splice import render
from loom_cli.notes.store import BOOKKEEPING
from loom_cli.secrets.rules import MASK, find_secrets, masked
from loom_cli.text.analyser import STOP_WORDS, split_word
from loom_cli.workspace.jsonfile import dump_object, parse_object
from loom_cli.workspace.text import TextFile

SHORTEST_TEXT = 4

_AS_PASSWORD = r"(?<=:){0}(?=@)|(?<=[?&;][Pp]assword=){0}(?!\w)"


def is_ordinary(password: str) -> bool:
    """Whether a password could appear in other text by chance, like `docker` or `5432`."""
    return re.fullmatch(r"[A-Za-z_-]{1,19}|\d{1,12}|.{1,7}", password) is not None


def secrets_in(text: str) -> Iterator[str]:
    """Each secret, and each line of a private key: a copy may be indented or quoted in another way."""
    for start, end, _ in find_secrets(text):
        secret = text[start:end]
        yield secret
        if secret.startswith("-----"):
            yield from re.findall(r"[A-Za-z0-9+/=]{32,}", secret.replace("\\n", "\n"))


def _spellings(text: str) -> set[str]:
    """The ways that a text may appear in a file: with either line ending, or quoted for YAML or JSON."""
    plain = text.replace("\r\n", "\n")
    quoted = json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], render(f" {text}")[2:-1]
    return {text, plain, plain.replace("\n", "\r\n"), text.replace("'", "''"), *quoted}


def _wrapped_anyhow(text: str) -> str:
    """A pattern for a text, whichever of its spaces a formatter has turned into line ends."""
    return r"\s+".join(map(re.escape, re.split(r"(?<=\S)\s+(?=\S)", text)))


def _words(text: str) -> set[str]:
    """The words that a search would make of a text, and that a record may therefore keep of it."""
    return {word for chunk in text.split() for word in split_word(chunk)[1]} - STOP_WORDS


class Scrubber:
    """Replaces `secrets` by the mask. `renamed` maps each slug that was made from a secret to its new slug.

    The secrets that are also in `in_urls` are replaced only where they are the password of a URL.
    """

    def __init__(self, secrets: set[str], renamed: Mapping[str, str], in_urls: Collection[str] = ()) -> None:
        self.renamed = renamed
        self._words = [words for secret in secrets if (words := _words(secret))]
        spellings = {one for secret in secrets for one in _spellings(secret)}
        narrow = {one for secret in in_urls for one in _spellings(secret)}
        choices = (
            _AS_PASSWORD.format(re.escape(one)) if one in narrow else _wrapped_anyhow(one)
            for one in sorted(spellings.union(renamed), key=len, reverse=True)
        )
        self._pattern = "|".join(choices) or "(?!)"
        in_slugs = ("-".join(re.findall(r"[^\W_]+", secret)) for secret in secrets)
        self._loose_pattern = "|".join([self._pattern, *(re.escape(one) for one in in_slugs if len(one) > 3)])

    def is_loosely_in(self, text: str) -> bool:
        """Whether the text holds a secret in any letter case, or in the form that it would have in a slug."""
        return re.search(self._loose_pattern, text, re.IGNORECASE) is not None

    def text(self, text: str) -> str:
        return re.sub(self._pattern, lambda found: self.renamed.get(found[0], MASK), text)

    def first_spans(self, text: str) -> dict[str, tuple[int, int]]:
        """Where each spelling of a secret first stands in a text. The keys have single spaces."""
        found = reversed(list(re.finditer(self._pattern, text)))
        return {" ".join(one[0].split()): one.span() for one in found}

    def typed(self, text: str, *, is_about_it: bool = False) -> str:
        """Scrub a query or the like, which may hold a secret in any letter case, or split into its words.

        A text loses a secret's words if it has most of them, or if it `is_about_it`: about the secret's note.
        """
        text = masked(re.sub(self._pattern, MASK, text, flags=re.IGNORECASE))
        held = _words(text.replace(MASK, " "))
        unwanted = {
            word
            for words in self._words
            if is_about_it or len(words & held) > max(len(words) / 2, 1)
            for word in words & held
        }
        if not unwanted:
            return text
        text = re.sub(r"\S+", lambda chunk: MASK if _words(chunk[0]) & unwanted else chunk[0], text)
        # The number of masks would show how many words it had.
        return re.sub(rf"{MASK}(?: {MASK})+", MASK, text)

    def is_in(self, data: bytes) -> bool:
        is_plain = data.isascii() and b"\0" not in data
        return re.search(self._pattern, data.decode() if is_plain else TextFile(data).text) is not None

    def file(self, data: bytes) -> bytes:
        return self._replace_outside(data, TextFile(data), [])

    def note(self, data: bytes) -> bytes:
        """Scrub a note, except for its header's keys and loom's bookkeeping.

        The body's digest is updated, so that the change does not look like a hand edit.
        """
        old = Document("", data)
        kept = [(0, old.header_start), (old.header_end, old.body_start)]
        for field in old.header.fields:
            is_own = old.is_managed and field.key in (*BOOKKEEPING, "author")
            end = field.end if is_own else field.value_start
            kept.append((old.header_start + field.start, old.header_start + end))
        new = Document("", self._replace_outside(data, old.file, kept))
        is_changed = new.stored_body != old.stored_body
        if is_changed and old.is_managed and not old.is_hand_written and not new.has_broken_header:
            new = new.changed(digest_fields(new.stored_body))
        return new.data

    def _replace_outside(self, data: bytes, file: TextFile, kept: list[tuple[int, int]]) -> bytes:
        pieces, taken = [], 0
        for found in re.finditer(self._pattern, file.text):
            if not any(start < found.end() and found.start() < end for start, end in kept if start < end):
                pieces += [file.raw[taken : found.start()], self.renamed.get(found[0], MASK)]
                taken = found.end()
        return file.encode("".join(pieces) + file.raw[taken:]) if pieces else data

    def memory(self, data: bytes) -> bytes:
        with suppress(InvalidInputError):
            stored = parse_object(data)
            new = dict(stored)
            for key in ("title", "content"):
                if isinstance(stored.get(key), str):
                    new[key] = self.text(stored[key])
            return data if new == stored else dump_object(new, indent=2)
        return self.file(data)
