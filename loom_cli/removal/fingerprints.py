"""Replaces the hashes of a text that held a secret. With one, anybody could test guesses at the secret."""

from __future__ import annotations

from loom_cli.learning.versions import digest_part, only_of, version_of
from loom_cli.notes.fields import NewValue
from loom_cli.notes.model import NoteFile

# The shortest form in which a digest is stored.
_DIGITS = 8


class Fingerprints:
    """The digests and versions of some notes' states, each with what it becomes in a redaction.

    A state that loom never saved, such as one between two edits by hand, may have held the secret too. If
    `blanks_unknown`, a hash of the redacted note that fits no known state becomes zeros.
    """

    def __init__(self, *, blanks_unknown: bool) -> None:
        self._blanks_unknown = blanks_unknown
        self._digests: dict[str, str] = {}
        self._versions: dict[str, str] = {}
        self._clean: list[NoteFile] = []
        self._clean_starts: set[str] = set()

    def learn(self, old: NoteFile, new: NoteFile, *more_digests: str | None) -> bool:
        """Take in a state before and after it is redacted. Returns whether any hash changes that did not yet.

        `more_digests` are known to stand for the old body too.
        """
        known = len(self._digests) + len(self._versions)
        written = () if old.is_hand_written else old.written_digests
        self._clean.append(new)
        self._clean_starts |= {
            one[:_DIGITS] for one in (new.body_digest, new.wording_digest, new.text_digest)
        }
        if old.stored_body == new.stored_body:
            self._clean_starts |= {one[:_DIGITS] for one in (*written, *more_digests) if one}
        else:
            swaps = dict.fromkeys(filter(None, (*written, *more_digests)), new.wording_digest)
            swaps |= {old.body_digest: new.body_digest, old.wording_digest: new.wording_digest}
            self._digests |= {before[:_DIGITS]: after for before, after in swaps.items()}
        if old.text_digest != new.text_digest:
            self._versions[digest_part(old.text_digest)] = version_of(new)
        return len(self._digests) + len(self._versions) > known

    def _is_doubtful(self, value: str, is_own: bool) -> bool:
        return is_own and self._blanks_unknown and value[:_DIGITS] not in self._clean_starts

    def digest(self, digest: str, is_own: bool) -> str:
        """`is_own` says that it was taken from the note that is being redacted."""
        if digest[:_DIGITS] in self._digests:
            return self._digests[digest[:_DIGITS]][: len(digest)]
        return "0" * len(digest) if self._is_doubtful(digest, is_own) else digest

    def version(self, version: str, is_own: bool) -> str:
        if digest_part(version) in self._versions:
            return self._versions[digest_part(version)]
        return only_of(version, self._clean) if self._is_doubtful(version, is_own) else version

    def in_header(self, data: bytes) -> bytes:
        """Replace the digests of earlier bodies in a redacted note. Ties and edits by hand leave those."""
        note = NoteFile("", data)
        fields: dict[str, NewValue] = {}
        if note.is_managed and note.is_hand_written:
            stored = zip(("body_digest", "wording_digest"), note.written_digests, strict=True)
            # No digest may come to fit the body, or the edit by hand would no longer show.
            changed = ((key, old) for key, old in stored if old and self.digest(old, True) != old)
            fields = {key: "0" * len(old) for key, old in changed}
        ties = [tie._replace(body=tie.body and self.digest(tie.body, True)) for tie in note.ties]
        if ties != note.ties:
            about, swaps = (
                note.header.get("about"),
                {old.stored: new.stored for old, new in zip(note.ties, ties, strict=True)},
            )
            entries = about if isinstance(about, list) else [about]
            fields["about"] = [swaps.get(one, one) for one in entries if isinstance(one, str)]
        return note.changed(fields).data if fields and not note.has_broken_header else data
