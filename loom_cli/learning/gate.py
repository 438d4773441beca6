"""The gate for all that loom shares: it holds nothing that only a private note or a prompt held.

A record that has to lose something is saved twice. git gets the rest of it, and the whole stays under
`.loom/local` as its private twin, which takes its place when this clone counts.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain, starmap
from operator import ne

from loom_cli.errors import GitError, LoomError, StorageError
from loom_cli.index.catalogue import slugs_by_key, slugs_of_sources
from loom_cli.index.holders import Holders
from loom_cli.learning.prompt_log import PromptLog
from loom_cli.learning.record_files import rewritten
from loom_cli.learning.records import (
    AT_START,
    NOTES,
    WORDS,
    AnyRecord,
    Mark,
    Record,
    as_file,
    folder_of,
    parse_records,
)
from loom_cli.notes import privacy
from loom_cli.notes.counts import note_key
from loom_cli.notes.document import content_hash
from loom_cli.notes.drafts import as_accepted
from loom_cli.notes.moves import Moves
from loom_cli.notes.store import NoteStore
from loom_cli.secrets.rules import masked
from loom_cli.text.analyser import STOP_WORDS, query_terms, query_words
from loom_cli.workspace import dot_loom
from loom_cli.workspace.generated import after_generating
from loom_cli.workspace.snapshot import Reading

_MOST_PROMPT_WORDS = 40
_GAP = "[...]"


class Gate:
    """Serves one operation in one partition.

    `is_everyday` says whether a term is so common in people's talk that it gives nothing away.
    """

    def __init__(
        self,
        store: NoteStore,
        index: Callable[[], Reading],
        is_everyday: Callable[[str], bool],
        prompts: PromptLog | None,
    ) -> None:
        self._store, self._backend = store, store.backend
        self._open_index = index
        self._is_everyday = is_everyday
        self._prompts = prompts
        self._is_private: dict[str, bool] = {}
        self._passes: dict[tuple[str, bool], bool] = {}

    @cached_property
    def _index(self) -> Reading:
        return self._open_index()

    @cached_property
    def _holders(self) -> Holders:
        return Holders(self._store, self._index)

    @cached_property
    def _private(self) -> set[str]:
        others = self._store.others.private_names() if self._store.others else []
        in_sources = slugs_of_sources(self._index, others) if others else set()
        return privacy.private_notes(self._backend, self._store.layout) | in_sources

    @cached_property
    def _terms_of_private_slugs(self) -> set[str]:
        return set(query_terms(" ".join(map(as_accepted, self._private))))

    @cached_property
    def _moves(self) -> Moves:
        return Moves(self._backend)

    def text(self, text: str, gap: str = _GAP, *, is_suspect: bool = False) -> str:
        """A text that someone typed, with `gap` for each word that only private notes or prompts hold.

        If it `is_suspect`, it keeps only the words that a shared note holds.
        """
        lines = []
        for line in text.split("\n"):
            kept = [chunk if self._chunk_passes(chunk, is_suspect) else gap for chunk in line.split()]
            lines.append(line if kept == line.split() else " ".join(filter(None, kept)))
        return "\n".join(lines).strip() if lines != text.split("\n") else text

    def _chunk_passes(self, chunk: str, is_suspect: bool) -> bool:
        if (chunk, is_suspect) not in self._passes:
            words = ((term, word) for term, written in query_words(chunk).items() for word in written)
            try:
                passes = all(self._word_passes(term, word, is_suspect) for term, word in words)
            except StorageError:  # The index is not ready, so nothing can vouch for the word.
                passes = False
            self._passes[chunk, is_suspect] = passes
        return self._passes[chunk, is_suspect]

    def _word_passes(self, term: str, word: str, is_suspect: bool) -> bool:
        if word in STOP_WORDS or (not is_suspect and self._is_everyday(term)):
            return True
        is_prompted = self._prompts is not None and self._prompts.has(term)
        if is_suspect or is_prompted or self._is_in_private_note(term, word):
            return self._holders.any_has_word(term, word, without=self._private)
        return True

    def _is_in_private_note(self, term: str, word: str) -> bool:
        if not self._private:
            return False
        return term in self._terms_of_private_slugs or self._holders.any_has_stem(term, word, self._private)

    def take_as_private(self, slugs: Iterable[str]) -> None:
        """For notes that were private in the work tree where they were used."""
        self._is_private |= dict.fromkeys(slugs, True)

    def _private_slugs(self, slugs: Collection[str]) -> set[str]:
        """Unlike `_private`, this also knows the slugs of notes that are gone, or in another work tree."""
        unknown = set(slugs).difference(self._is_private)
        private = privacy.private_slugs(self._backend, unknown)
        self._is_private |= {slug: slug in private for slug in unknown}
        return {slug for slug in slugs if self._is_private[slug]}

    def _private_in(self, records: Iterable[AnyRecord]) -> set[str]:
        """The slugs by which these records name private notes, which may have moved since."""
        notes = {
            (note_id, slug, self._moves.follow(slug, record.at))
            for record in records
            for note_id, slug in _notes_named(record)
        }
        private = self._private_slugs({slug for note in notes for slug in note[1:]})
        found = {slug for _, slug, now in notes if slug in private or now in private}
        # Only its id shows where a note went that was renamed by hand.
        gone = {
            note_key(note_id, slug): slug
            for note_id, slug, now in notes
            if note_id and self._private and not self._store.exists(now)
        }
        moved = slugs_by_key(self._index, gone) if gone else {}
        return found | {gone[key] for key, now in moved.items() if now in self._private}

    def shared_part(self, record: AnyRecord, found: Mapping[str, Collection[str]] = {}) -> AnyRecord | None:
        """What git may have of a record. `found` holds the slugs that each of its queries returned."""

        def query(text: str) -> str:
            # It may have reached a private note by a misspelling or by meaning, which no look-up shows.
            return self.text(text, "", is_suspect=bool(self._private_slugs(found.get(text, ()))))

        self._private_slugs({slug for slugs in found.values() for slug in slugs})  # Asks git only once.
        if isinstance(record, Record):
            return self._shared_run(record, query)
        if not isinstance(record, Mark):
            return record
        if self._private_in([record]):
            return None
        shared = record._replace(
            why=record.why and self.text(record.why),
            query=(record.query and query(record.query)) or None,
            run=self.run_name(record.run),
        )
        return record if shared == record else shared._replace(withheld=WORDS)

    def _shared_run(self, run: Record, query: Callable[[str], str]) -> Record:
        def queries(texts: Iterable[str]) -> list[str]:
            return list(dict.fromkeys(filter(None, map(query, texts))))

        private = self._private_in([run])
        shared = run._replace(
            run=self.run_name(run.run),
            notes=[
                one._replace(queries=queries(one.queries)) for one in run.notes if one.slug not in private
            ],
            missed=queries(run.missed),
            shown=[note for note in run.shown if note.slug not in private],
            written=[slug for slug in run.written if slug not in private],
        )
        if as_file(shared) == as_file(run):
            return run
        used = [note.slug for note in run.notes] + [note.slug for note in run.shown if note.on != AT_START]
        return shared._replace(withheld=NOTES if private.intersection(used) else run.withheld or WORDS)

    def run_name(self, name: str | None) -> str | None:
        return name if name and self.text(masked(name)) == name else None

    def publish(self, record: AnyRecord, found: Mapping[str, Collection[str]] = {}) -> AnyRecord | None:
        """Save a new record, and return the part that is shared. The caller holds the write lock."""
        with suppress(GitError):
            self._take_back_for_new_private_notes()
        shared = self.shared_part(record, found)
        # The twin comes first, so that a crash cannot leave only the lesser record.
        self._backend.write(
            (_as_twin(record) if shared != record else {}) | (as_file(shared) if shared else {})
        )
        if shared:
            after_generating(self._backend)
        return shared

    def _take_back_for_new_private_notes(self) -> None:
        checked = (self._backend.read_optional(dot_loom.PRIVATE_CHECKED) or b"").split()
        private = [
            content_hash(slug.encode(errors="surrogatepass")).encode() for slug in sorted(self._private)
        ]
        if set(private).difference(checked):
            self.take_back()
        if private != checked:
            self._backend.write({dot_loom.PRIVATE_CHECKED: b"\n".join(private)})

    def exposed_files(self) -> list[str]:
        """The files that `take_back` would change."""
        files = privacy.uncommitted_files(self._backend)
        return [*sorted(privacy.traces_of_private_notes(self._backend, files)), *self._exposed_records(files)]

    def take_back(self) -> bool:
        """Pass what is not yet committed through the gate again, since a note may have become private.

        Returns whether any file changed. The caller holds the write lock.
        """
        files = privacy.uncommitted_files(self._backend)
        exposed = self._exposed_records(files)
        traces = privacy.withhold_traces(self._backend, files)
        for path, records in exposed.items():
            changed = (_as_twin(whole).popitem() for whole, shared in records if shared != whole)
            twins = {twin: data for twin, data in changed if self._backend.kind(twin) is None}
            rest = rewritten(path, [shared for _, shared in records if shared])
            self._backend.write(twins | rest)
            self._backend.remove({path} - rest.keys())
        return bool(exposed or traces)

    def _exposed_records(self, files: list[str]) -> dict[str, list[tuple[AnyRecord, AnyRecord | None]]]:
        """By file, each record with its shared part, if any of them has to lose something."""
        records = {}
        for path in filter(folder_of, files):
            with suppress(LoomError):
                records[path] = parse_records(path, self._backend.read(path))
        if not records:
            return {}
        # Prompts that came after a record are not where its words are from.
        gate = Gate(self._store, self._open_index, self._is_everyday, None)
        if not gate._private_in(chain.from_iterable(records.values())) and not gate._private:
            return {}
        parts = {path: [(one, gate.shared_part(one)) for one in held] for path, held in records.items()}
        return {path: pairs for path, pairs in parts.items() if any(starmap(ne, pairs))}


def _notes_named(record: AnyRecord) -> list[tuple[str | None, str]]:
    """The id and slug of each note that a record names."""
    if isinstance(record, Record):
        return (
            [note[:2] for note in record.notes]
            + [note[:2] for note in record.shown]
            + [(None, slug) for slug in record.written]
        )
    if not isinstance(record, Mark):
        return []
    return [(record.note_id, record.slug), *([(None, record.correction)] if record.correction else [])]


def _as_twin(record: AnyRecord) -> dict[str, bytes]:
    return {dot_loom.private_twin(path): data for path, data in as_file(record).items()}


def words_held(prompt: str, holders: Holders) -> str:
    """What a run's log may keep of a prompt: each word that a note holds, once.

    Those that only private notes hold stay in this clone when the run's record passes the gate.
    """
    words = list(query_words(masked(prompt)).items())

    def first_held(candidates: Iterable[tuple[str, list[str]]]) -> list[str]:
        held: list[str] = []
        for term, written in candidates:
            spellings = (word for word in dict.fromkeys(written) if word not in STOP_WORDS)
            held += [word for word in spellings if holders.any_has_word(term, word)][:1]
            if len(held) == _MOST_PROMPT_WORDS // 2:
                break
        return held

    # Keep both ends: the request usually comes before or after a long pasted text.
    head = first_held(words)
    tail = first_held(reversed(words)) if len(head) == _MOST_PROMPT_WORDS // 2 else []
    return " ".join(dict.fromkeys(head + tail[::-1]))
