"""Tells whether a note still says what it said when a run used it, without keeping its text.

A version is the start of the text's digest, followed by the lowest hashes of its pairs of words. Those
are a fair sample of the text, so the share of them that a later text still has shows how much was kept.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable

from loom_cli.notes.model import NoteFile
from loom_cli.notes.wording import wording

_DIGEST_DIGITS = 8
_SAMPLED_WORDS = 10
_SAMPLED_CHARS = 100_000


def _said(note: NoteFile) -> str:
    """The wording, without the underscores that would make an emphasised word another word."""
    return wording(note.body[:_SAMPLED_CHARS]).replace("_", " ")


def _word_hashes(text: str) -> set[str]:
    # Pairs of neighbours, since another text on the same subject has many of the same words.
    words = re.findall(r"[^\W\u2e80-\uffff]+|\w", text.casefold())
    pairs = {f"{first} {second}" for first, second in zip(["", *words], words, strict=False)}
    return {f"{zlib.crc32(pair.encode()) >> 8:06x}" for pair in pairs}


def version_of(note: NoteFile) -> str:
    return note.text_digest[:_DIGEST_DIGITS] + "".join(sorted(_word_hashes(_said(note)))[:_SAMPLED_WORDS])


def digest_part(version: str) -> str:
    return version[:_DIGEST_DIGITS]


def only_of(version: str, notes: Iterable[NoteFile]) -> str:
    """A version with zeros for its digest, and for each sample that none of these notes has."""
    held = set[str]().union(*map(_hashes_of_any_release, notes))
    samples = (one if one in held else "0" * 6 for one in re.findall(".{6}", version[_DIGEST_DIGITS:]))
    return "0" * _DIGEST_DIGITS + "".join(samples)


def _hashes_of_any_release(note: NoteFile) -> set[str]:
    # Earlier releases sampled the body as it stood.
    return _word_hashes(_said(note)) | _word_hashes(note.body[:_SAMPLED_CHARS])


def is_same(version: str, text_digest: str) -> bool:
    """Whether nothing has changed. A record that names no version is taken to be about this one."""
    return text_digest.startswith(version[:_DIGEST_DIGITS])


def still_said(note: NoteFile, versions: set[str]) -> set[str]:
    """The versions of which half the wording is still there, as after an append or a correction."""
    present = _hashes_of_any_release(note)
    samples = {version: re.findall(".{6}", version[_DIGEST_DIGITS:]) for version in versions}
    return {
        version for version, sample in samples.items() if 2 * len(present.intersection(sample)) >= len(sample)
    }
