"""Removes a secret from every file of a partition that loom may change, and reports the other files.

The secret is found in the note, so the note is changed last: an interrupted redaction can be run again.
A redacted revision or record gets a new file name, because a name must always mean the same content.
Other processes keep writing meanwhile. They wait only during a last pass over the files that have changed.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field
from functools import lru_cache, partial

from loom_cli import limits
from loom_cli.errors import InvalidInputError, LoomError, NotFoundError, StorageError
from loom_cli.hints import Command, Option, hint
from loom_cli.learning.record_files import pack_fault
from loom_cli.links.move import MOVING
from loom_cli.notes import feed
from loom_cli.notes.document import body_digest, content_hash, wording_digest
from loom_cli.notes.history import parse_revision
from loom_cli.notes.layout import slug_at, slug_of_history, title_words
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.notes.ownership import Actor
from loom_cli.notes.trash import MEMORY, NOTE, Trash
from loom_cli.partition import Partition
from loom_cli.removal.scrubbing import Scrubber, is_ordinary, secrets_in
from loom_cli.removal.trash_bin import TrashBin
from loom_cli.results import Result, Skipped
from loom_cli.secrets.rules import MASK, masked
from loom_cli.workspace import dot_loom, paths
from loom_cli.workspace.backend import UNSETTLED
from loom_cli.workspace.text import TextFile, clean_text, is_binary

SHORTEST_TEXT = 4

_AFTERWARDS = (
    "git's history, other clones and exports may still hold what was redacted. "
    "If it is a key or a password, revoke it and replace it."
)


class Redaction(Result):
    """`changed` are the files that were rewritten. `skipped` are those that may still hold the secret."""

    slug: str | None
    changed: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def redact(partition: Partition, actor: Actor, name: str | None, text: str | None) -> Redaction:
    if text is not None:
        text = clean_text(text, "text").strip()
        limits.check_length("The text", text, limits.QUERY_CHARS)
        if len(text) < SHORTEST_TEXT or text in MASK:
            raise InvalidInputError(
                hint("{} is too short, or is a part of the word that replaces it.", Option("text"))
                + f" Give all of the secret, {SHORTEST_TEXT} characters or more."
            )
    slug, deleted = _target(partition, name)
    if partition.backend.kind("") is None:
        return Redaction(None)
    with feed.batch(), partition.backend.lock(MOVING):
        with partition.others_locked_out():
            redactor = _Redactor(partition, actor, slug, deleted, text)
        result = redactor.run()
    # Wipe the caches even if no file changed: an earlier attempt may have been interrupted just here.
    partition.wipe_caches([slug] if slug else [])
    if result.changed:
        result.warnings.append(_AFTERWARDS)
    return result


def _target(partition: Partition, name: str | None) -> tuple[str | None, list[str]]:
    """The slug of the named note and no paths, or for a deleted note None and its files in the trash."""
    try:
        slug = None if name is None else partition.find(name)
        return slug, []
    except NotFoundError as error:
        with suppress(NotFoundError):
            items = [item for item, _ in TrashBin(partition).named(name or "")]
            return None, [place for one in items for place in (one.place, *one.revision_places().values())]
        raise error


class _Redactor:
    def __init__(
        self, partition: Partition, actor: Actor, slug: str | None, deleted: list[str], text: str | None
    ) -> None:
        self._partition, self._store, self._backend = partition, partition.store, partition.backend
        self._actor = actor
        # A detected secret is removed everywhere. Text that the user gave may be harmless in other notes.
        self._is_everywhere = text is None
        self._result = Redaction(slug)
        states: list[NoteFile] = []
        if slug:
            note = self._store.load(slug)
            actor.check(note)
            states = [note, *(self._store.history.load(slug, one) for one in self._store.history.files(slug))]
        texts = [state.file.text for state in states]
        texts += [TextFile(self._backend.read_optional(place) or b"").text for place in deleted]
        if slug:
            moves = Moves(self._backend)
            texts += [slug, *(move.old for move in moves.all if moves.destination(move.old) == slug)]
        secrets = {one for each in texts for one in secrets_in(each)} if text is None else {text}
        tiny = {one for one in secrets if len(one) < SHORTEST_TEXT}
        renamed = self._rename(states, secrets - tiny) if states and secrets else {}
        self._scrubber = Scrubber(secrets, renamed, tiny)
        self._scrubber_for_others = Scrubber(secrets, renamed, set(filter(is_ordinary, secrets)))
        bodies = [(state.stored_body, self._scrubber.text(state.stored_body)) for state in states]
        digests = {
            of(old): of(new) for of in (wording_digest, body_digest) for old, new in bodies if old != new
        }
        # Scrubbing a pack of records is slow, so the result from before the lock is reused under it.
        self._scrubbed_records = lru_cache(1)(partial(self._scrubber.records, digests=digests))
        self._stamps: dict[str, dict[str, int]] = {}

    def _rename(self, states: list[NoteFile], secrets: set[str]) -> dict[str, str]:
        """Rename the note if its slug holds a secret, as a slug made from the title may.

        Returns a map from each present or former slug that held one to the note's new slug.
        """
        note, scrub, moves = states[0], Scrubber(secrets, {}).text, Moves(self._backend)
        titles = [
            *(one.title for one in states),
            *(one.title or "" for one in moves.retitles if one.new == note.slug),
        ]
        swaps = {title_words(title): title_words(scrub(title)) for title in titles}
        swaps |= dict.fromkeys(secrets, MASK.lower())

        def cleaned(slug: str) -> str:
            for old, new in swaps.items():
                if old not in new:
                    slug = slug.replace(old, new)
            return slug

        former = [move.old for move in moves.all if moves.destination(move.old) == note.slug]
        slug = cleaned(note.slug)
        if slug != note.slug:
            self._store.check_free(slug)
            self._store.move(note, slug, self._actor.trace(note))
            self._result.slug = slug
            self._result.warnings.append(f"The note's slug held it too, and is now '{slug}'.")
        return {old: slug for old in [*former, note.slug] if cleaned(old) != old}

    def run(self) -> Redaction:
        # The second pass rechecks the files that the first changed, so that the locked pass can skip them.
        for _ in range(2):
            self._pass(with_own=False)
        with self._partition.others_locked_out():
            self._pass(with_own=True)
        result = self._result
        result.changed = list(dict.fromkeys(result.changed))
        result.skipped = list({(one.path, one.reason): one for one in result.skipped}.values())
        return result

    def _pass(self, *, with_own: bool) -> None:
        """Redact the files that are new or changed since the last pass.

        The note and its revisions are its own files. They are redacted only `with_own`, after all others.
        """
        slug, own = self._result.slug, []
        others = set(self._files_changed_since_last_pass())
        if slug:
            own = [*(one.path for one in self._store.history.files(slug)), self._store.file_of(slug)]
        # A file's path in the trash does not show whether it is a note or a memory. The trash's list does.
        sorts: dict[str, str] = {}
        if any(map(_is_trash, others)):
            for item in Trash(self._backend).items([]):
                sorts[item.place] = item.sort
                sorts |= dict.fromkeys(item.revision_places().values(), NOTE)
        files = sorted(others - set(own))
        if with_own:
            files += own
        for path in self._partition.reporter.track("Redacting", files):
            if not path.startswith(dot_loom.FOLDER + "/") and self._scrubber.is_loosely_in(path):
                self._skip(masked(path), "its name still holds that text. Rename it, if it is the secret.")
            data = self._content(path)
            if data and self._holds_secret(path, data, path in own):
                try:
                    with self._partition.others_locked_out():
                        # Read the file again, since it may have changed before the lock was taken.
                        if data := self._content(path):
                            self._redact(path, data, sorts.get(path), path in own)
                except StorageError:
                    raise
                except LoomError as error:
                    self._skip(path, "it could not be redacted. " + str(error))

    def _holds_secret(self, path: str, data: bytes, is_own: bool) -> bool:
        if _is_record(path):
            return self._scrubbed_records(data) != data
        is_in = self._scrubber.is_in(data)
        if not is_in:
            self._report_other_spelling(path, data, _is_trash(path) or is_own)
        return is_in

    def _content(self, path: str) -> bytes | None:
        try:
            return self._backend.read_optional(path)
        except LoomError as error:
            self._skip(path, "it could not be checked. " + str(error))
            return None

    def _files_changed_since_last_pass(self) -> Iterator[str]:
        def enter(folder: str) -> bool:
            return paths.split(folder)[1] not in (".git", "node_modules")

        for folder, entries in self._backend.walk("", enter, self._result.skipped):
            is_local = paths.split_partition(paths.join(folder, "any"))[1] == f"{dot_loom.LOCAL}/any"
            caches = (".db", ".db-journal", ".lock") if is_local else ()
            names = [name for name, kind in entries.items() if kind == "file" and not name.endswith(caches)]
            before = self._stamps.get(folder, {})
            self._stamps[folder] = dict(zip(names, self._backend.stamps(folder, names), strict=True))
            for name, stamp in self._stamps[folder].items():
                if stamp == UNSETTLED or stamp != before.get(name):
                    yield paths.join(folder, name)

    def _skip(self, path: str, reason: str) -> None:
        self._result.skipped.append(Skipped(path, reason))

    def _redact(self, path: str, data: bytes, sort_in_trash: str | None, is_own: bool) -> None:
        scrubber = self._scrubber
        is_trash = _is_trash(path)
        if not self._holds_secret(path, data, is_own):
            return
        if _is_record(path):
            new = self._scrubbed_records(data)
            self._replace(path, _record_path(path, data, new), new)
            return
        if not (is_trash or is_own):
            if reason := self._reason_to_leave(path, data):
                self._skip(path, "it still holds that text. " + reason)
                return
            scrubber = self._scrubber_for_others
        target = path
        if is_trash and path.endswith(".json"):
            # This is one of the trash's lists of deleted files.
            new = scrubber.file(data) if self._is_everywhere else data
        elif sort_in_trash == MEMORY or paths.is_memory_entry(path):
            new = scrubber.memory(data)
        elif self._store.layout.is_note(path):
            note = self._store.load(slug_at(self._backend, path))
            new = self._store.rewrite(note, scrubber.note(note.data), self._actor.trace(note))
            if new != data:
                self._result.changed.append(path)
            data = new
        elif sort_in_trash == NOTE or paths.in_history(path):
            new = scrubber.note(data)
            if revision := parse_revision(path):
                target = revision.renamed(slug_of_history(paths.split(path)[0]), new).path
        else:
            new = scrubber.file(data)
        if new != data:
            self._replace(path, target, new)
        if scrubber.is_in(new):
            self._skip(target, "it still holds that text, in a key or name that loom needs. Edit it by hand.")
        elif self._scrubber.is_in(new):
            self._skip(target, "it holds the password as an ordinary word. Change it, if it is the secret.")
        else:
            self._report_other_spelling(target, new, is_trash or is_own)

    def _report_other_spelling(self, path: str, data: bytes, is_own_or_trash: bool) -> None:
        if is_own_or_trash and self._scrubber.is_loosely_in(TextFile(data).text):
            way = (
                hint("Delete it with {}.", Command("trash empty"))
                if _is_trash(path)
                else hint("Give that with {} too.", Option("text"))
            )
            self._skip(path, "it still holds that text in another spelling. " + way)

    def _reason_to_leave(self, path: str, data: bytes) -> str | None:
        """Why a file that is not the note's own must stay as it is, or None if it may be redacted."""
        if user := paths.split_partition(path)[0]:
            as_user = Option("user", paths.decode_name(paths.split(user)[1]))
            return "It is another user's." + hint(" Run {} with {}.", Command("redact"), as_user)
        is_note = self._store.layout.is_note(path) or paths.in_history(path)
        if not self._is_everywhere:
            return (
                hint("Run {} on that note too.", Command("redact"))
                if is_note
                else "Change it, if it is the secret."
            )
        note = NoteFile(path, data) if is_note else None
        if note is not None and not self._actor.may_change(note):
            return f"It belongs to {note.owner}." + hint(
                " Run {} on that note with {}.", Command("redact"), Option("force")
            )
        if is_binary(data) or (not is_note and any(name.startswith(".") for name in path.split("/"))):
            return "It is no file of loom's: change it by hand."
        return None

    def _replace(self, path: str, target: str, data: bytes) -> None:
        self._backend.write({target: data}, mode_of=path)
        if target != path:
            self._backend.remove([path])
        self._result.changed.append(target)


def _is_trash(path: str) -> bool:
    return path.startswith(dot_loom.TRASH + "/")


def _is_record(path: str) -> bool:
    return path.startswith(dot_loom.FOLDER + "/") and not _is_trash(path) and not path.endswith(".toml")


def _record_path(path: str, old: bytes, new: bytes) -> str:
    """The path for a redacted record. It needs a new name, or other clones would not notice the change.

    A damaged pack keeps its name: a new hash in the name would hide the damage.
    """
    folder, name = paths.split(path)
    if (
        path.startswith(dot_loom.LOCAL + "/")
        or not name.endswith((".json", ".jsonl"))
        or pack_fault(path, old)
    ):
        return path
    if name.endswith(".jsonl"):
        return f"{folder}/pack-{content_hash(new)}.jsonl"
    return f"{folder}/{name.removesuffix('.json')[:60]}-{content_hash(new, 8)}.json"
