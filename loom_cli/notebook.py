"""The library's entry point. Each method matches a command, and hands its work to a lower layer.

Annotations such as `loom_cli.Brief` go through the package's lazy exports. They cost no import at start-up,
and `typing.get_type_hints` can still resolve them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Unpack, overload

import loom_cli
from loom_cli.errors import InvalidInputError
from loom_cli.hints import Option, hint
from loom_cli.notes.labels import clean_label, login_name
from loom_cli.notes.model import ListedNote, Note, NoteFile, ReadNote
from loom_cli.notes.ownership import Actor
from loom_cli.partition import Partition, Storage, user_folder
from loom_cli.results import Listing, Reporter, check_count
from loom_cli.runs import current
from loom_cli.times import Since
from loom_cli.workspace import config
from loom_cli.workspace.discovery import find_root, is_notebook
from loom_cli.workspace.disk import PathOrStream, open_folder
from loom_cli.workspace.user_folders import personal_root

if TYPE_CHECKING:
    from loom_cli.notes.changes import Author

OneOrMore = str | Iterable[str]
Lines = str | int | tuple[int, int]


class Notebook:
    """A notebook as one author sees it in one partition. Safe to share between threads.

    A `note` argument is tried as a slug or path, then as a whole title, a slug without its random
    ending, a file name, an alias or a slug's ending. It must fit one note. Failures are `LoomError`s.
    """

    def __init__(
        self, storage: Storage, author: str | None, user: str | None, agent: str | None = None
    ) -> None:
        self._storage = storage
        self._folder = user_folder(user)
        self.author = login_name() if author is None else clean_label(author, "author")
        self.user = user
        self.agent = None if agent is None else clean_label(agent, "agent")
        storage.embedder(self._partition.config)  # Bad settings are refused now, not at first use.

    @classmethod
    def open(
        cls,
        root: str | os.PathLike[str] | None = None,
        *,
        author: str | None = None,
        user: str | None = None,
        create: bool = False,
        embedder: str | loom_cli.Embedder | None = None,
        on_warning: Callable[[str], None] | None = None,
        on_progress: Callable[[str, int, int], None] | None = None,
        personal: bool = False,
        agent: str | None = None,
    ) -> Notebook:
        """Open any folder of Markdown, or the nearest notebook. `create` runs `init` on it first.

        Warnings go to `on_warning`, or else to the `loom` logger. `on_progress` is called with a
        label, the items done and their total. `personal` opens your own notebook, and makes it if need be.
        `agent` names the host, if an agent writes through this object. Its notes then want a review.
        """
        if personal:
            if root is not None:
                raise InvalidInputError(hint("Give {} or {}, not both.", Option("root"), Option("personal")))
            root = personal_root()
            create = create or not is_notebook(root)
        if root is None:
            root = config.default_root() if create else find_root(".")
        backend = open_folder(os.fspath(root), create=create)
        notebook = cls(Storage(backend, embedder, Reporter(on_warning, on_progress)), author, user, agent)
        if create:
            from loom_cli.notes.adoption import adopt

            adopt(backend, notebook._storage.reporter.warn)
        return notebook

    @classmethod
    def init(cls, root: str | os.PathLike[str] | None = None, *, author: str | None = None) -> Notebook:
        """Make or adopt a notebook. It changes no existing note, and is safe to repeat."""
        return cls.open(root, author=author, create=True)

    @classmethod
    def in_memory(
        cls,
        *,
        author: str | None = None,
        user: str | None = None,
        embedder: str | loom_cli.Embedder | None = None,
    ) -> Notebook:
        """An empty notebook with the same rules, and no disk."""
        from loom_cli.workspace.in_memory import MemoryBackend

        return cls(Storage(MemoryBackend(), embedder, Reporter()), author, user)

    def acting_as(
        self, *, author: str | None = None, user: str | None = None, agent: str | None = None
    ) -> Notebook:
        """The same storage as another author, in another user's partition, or as an agent in that host."""
        return Notebook(
            self._storage,
            self.author if author is None else author,
            self.user if user is None else user,
            self.agent if agent is None else agent,
        )

    @property
    def root(self) -> str | None:
        """The notebook's folder, or None in memory."""
        return self._storage.backend.root

    @property
    def _partition(self) -> Partition:
        return self._storage.partition(self._folder)

    def _partitions(self, all_users: bool) -> Sequence[Partition]:
        if all_users and self._folder:
            raise InvalidInputError(
                "A user cannot reach other users."
                + hint(" Give {} or {}, not both.", Option("user"), Option("all_users"))
            )
        return self._storage.all_partitions() if all_users else [self._partition]

    def _actor(self, force: bool = False) -> Actor:
        return Actor(self.author, force, self.agent)

    def _as_writer(self, holder: Partition | None = None) -> Author:
        from loom_cli.review.writing import new_notes_author

        return new_notes_author(holder or self._partition, self._actor())

    def _as_author(self, force: bool = False) -> Author:
        from loom_cli.notes.changes import Author

        return Author(self._partition.store, self._actor(force))

    def _find(self, note: str) -> str:
        return self._partition.find_own(note)

    def _load(self, note: str) -> NoteFile:
        return self._partition.store.load(self._find(note))

    def write(
        self,
        title: str,
        body: str = "",
        *,
        kind: str | None = None,
        tags: OneOrMore | None = None,
        namespace: str | None = None,
        slug: str | None = None,
        with_header: bool = False,
        about: OneOrMore | None = None,
        corrects: str | None = None,
    ) -> Note:
        """Write a new note, by default a finding. A chosen `slug` that is taken is a ConflictError.

        `with_header` takes the keys of the body's front matter, but not loom's own. Arguments win.
        `about` ties it to files of the work tree, each as `PATH` or `PATH:FIRST-LAST`.
        `corrects` names anyone's note, which is then disputed until this one is accepted or rejected.
        """
        from loom_cli.notes.given_header import write_given
        from loom_cli.review.writing import correcting

        partition, author = self._partition, self._as_writer()
        given = title, body, kind, tags, namespace, slug, with_header, about
        written = correcting(
            partition, corrects, lambda old: write_given(author, *given, old, partition.reporter.warn)
        )
        return self._log_written(written).to_note()

    def _log_written(self, note: NoteFile) -> NoteFile:
        return current.log_written(self._partition, note)

    def read(self, note: str, *, version: int | str | None = None, lines: Lines | None = None) -> ReadNote:
        """A note, or one of its revisions, with its counts. In a run this is logged.

        With `NOTE#Heading` the body is that section, and with `lines` such as "10-25" those of the file.
        """
        return self._partition.with_counts(*self._read(note, version, lines))

    def read_text(self, note: str, *, version: int | str | None = None, lines: Lines | None = None) -> Note:
        """Like `read`, but faster since it sums no counts. It warns if the note is disputed or stale."""
        present, shown = self._read(note, version, lines)
        self._partition.warn_of_doubts(present, shown)
        return shown

    def _read(self, name: str, version: int | str | None, lines: Lines | None) -> tuple[NoteFile, Note]:
        partition = self._partition
        note, shown = partition.read(name, version, lines)
        current.log_read(partition, note)
        return note, shown

    def read_for_update(self, note: str) -> Note:
        """Read a note that you are about to change. It must be yours, and no read is logged."""
        found = self._load(note)
        Actor(self.author).check(found)
        return found.to_note()

    def update(
        self,
        note: str,
        body: str | None = None,
        *,
        append: bool = False,
        title: str | None = None,
        kind: str | None = None,
        tags: OneOrMore | None = None,
        add_tags: OneOrMore | None = None,
        remove_tags: OneOrMore | None = None,
        namespace: str | None = None,
        if_match: str | None = None,
        mark_answered: str | None = None,
        set: Mapping[str, object] | OneOrMore | None = None,
        unset: OneOrMore | None = None,
        about: OneOrMore | None = None,
        force: bool = False,
    ) -> Note:
        """Change a note of your own. `tags` replaces them all; an empty `namespace` removes it.

        `if_match` is the etag last read. `mark_answered` is the one change anyone may make.
        `about` replaces its ties. `force` changes anyone's note, and records who did so in its header.
        `set` gives properties as a mapping or as KEY=VALUE, and `unset` names those to remove.
        """
        from loom_cli.notes.changes import Author, Update, warn_of_tags_that_stay

        change = Update(body, append, title, kind, tags, add_tags, remove_tags, namespace, set, unset, about)
        answer = None if mark_answered is None else self._partition.find(mark_answered)
        holder, slug = self._partition.holder_of(note)
        changed = Author(holder.store, self._actor(force)).update(
            holder.find_own(slug), change, if_match, answer
        )
        warn_of_tags_that_stay(changed, change, self._storage.reporter.warn)
        return self._partition.shown(self._log_written(changed))

    def versions(self, note: str) -> Listing[loom_cli.Version]:
        """A note's prior revisions, oldest first."""
        return self._partition.store.history.versions(self._load(note))

    def diff(
        self, note: str, a: int | str | None = None, b: int | str | None = None, *, code: bool = False
    ) -> loom_cli.Diff:
        """From version `a` (by default the last one) to `b` (by default the present).

        With `code` it is the change in the code that made the note stale.
        """
        from loom_cli.notes.diff import diff_note

        if code:
            from loom_cli.review.evidence import diff_of_code

            if a is not None or b is not None:
                raise InvalidInputError(hint("Give versions or {}, not both.", Option("code")))
            return diff_of_code(self._partition, note)
        return diff_note(self._partition.store, self._load(note), a, b)

    def restore(self, note: str, version: int | str) -> Note:
        """Bring back a revision. This is an update, so it loses nothing."""
        restored = self._as_author().restore(self._find(note), version, self._storage.reporter.warn)
        return self._partition.shown(restored)

    def archive(self, note: str, *, force: bool = False) -> Note:
        """Take a note out of listings and search. It can still be read."""
        return self._partition.shown(self._as_author(force).set_archived(self._find(note), True))

    def unarchive(self, note: str, *, force: bool = False) -> Note:
        """Undo `archive` or `supersede`."""
        return self._partition.shown(self._as_author(force).set_archived(self._find(note), False))

    def pin(self, note: str) -> Note:
        """Put a note in every brief, and keep it from `prune`."""
        return self._partition.shown(self._as_author().set_pinned(self._find(note), True))

    def unpin(self, note: str, *, force: bool = False) -> Note:
        """Undo `pin`."""
        return self._partition.shown(self._as_author(force).set_pinned(self._find(note), False))

    def supersede(self, old: str, new: str, *, force: bool = False) -> Note:
        """Archive `old`, and point its readers to `new`."""
        return self._partition.shown(
            self._as_author(force).supersede(self._find(old), self._partition.find(new))
        )

    def ask(
        self, title: str, body: str = "", *, tags: OneOrMore | None = None, namespace: str | None = None
    ) -> Note:
        """Write an open question."""
        return self._log_written(
            self._as_writer().write(title, body, "question", tags, namespace, None)
        ).to_note()

    def answer(
        self, question: str, body: str, *, title: str | None = None, tags: OneOrMore | None = None
    ) -> Note:
        """Answer anyone's question with a new finding, which is returned."""
        holder, slug = self._partition.holder_of(question)
        answer = self._as_writer(holder).answer(holder.find_own(slug), body, title, tags)
        return self._log_written(answer).to_note()

    def questions(self, *, all: bool = False, **filters: Unpack[loom_cli.Filters]) -> Listing[ListedNote]:
        """The open questions, or all of them."""
        filters["kind"] = "question"
        listing = self.list(**filters)
        return Listing([note for note in listing if all or not note.answered], listing.skipped)

    def tags(self, **filters: Unpack[loom_cli.Filters]) -> Listing[loom_cli.TagCount]:
        """Each tag of the notes that pass the filters, with how many have it. The most used come first."""
        from loom_cli.search.sorting import count_tags

        return count_tags(self.stream(with_counts=False, **filters))

    def list(
        self,
        *,
        limit: int | None = None,
        sort: str | None = None,
        reverse: bool = False,
        **filters: Unpack[loom_cli.Filters],
    ) -> Listing[ListedNote]:
        """The notes that pass the filters, the last changed first.

        `sort` orders them by a property or field, lowest first; `-KEY` is highest first.
        """
        return self.stream(limit=limit, sort=sort, reverse=reverse, **filters).whole()

    def stream(
        self,
        *,
        limit: int | None = None,
        sort: str | None = None,
        reverse: bool = False,
        with_counts: bool = True,
        **filters: Unpack[loom_cli.Filters],
    ) -> loom_cli.NoteStream:
        """As `list`, without holding all notes at once. Without counts, runs and marks are not read."""
        from loom_cli.index.filters import Condition
        from loom_cli.search.sorting import stream_in_order

        check_count("limit", limit)
        corpus, warn = self._partition.corpus(), self._storage.reporter.warn
        return stream_in_order(corpus, Condition(filters), limit, sort, reverse, with_counts, warn)

    def search(
        self,
        query: str,
        *,
        mode: str = "auto",
        limit: int = 10,
        boost_relevance: bool = False,
        explain: bool = False,
        **filters: Unpack[loom_cli.Filters],
    ) -> loom_cli.SearchResults:
        """The best notes for any query. `mode` is auto, bm25, semantic or hybrid. It cites nothing."""
        from loom_cli.index.filters import Condition
        from loom_cli.runs.searching import logged_search
        from loom_cli.search.query import parse_query
        from loom_cli.search.request import SearchRequest

        condition = Condition(filters, with_sources=True)
        request = SearchRequest(parse_query(query), condition, mode, limit, boost_relevance, explain)
        return logged_search(self._partition, request)

    def embed(self) -> loom_cli.EmbedResult:
        """Bring the vectors up to date. An interrupted call resumes where it stopped."""
        from loom_cli.search.meaning import embed_everything

        return embed_everything(self._partition.corpus())

    def run(
        self, run_id: str | None = None, *, home: str | None = None
    ) -> AbstractContextManager[current.Run]:
        """Log what this thread or task reads. A run with an id stays open until it is attributed.

        `home` is the folder of this notebook's copy in another work tree, if that keeps the run's record.
        """
        return current.open_run(self._partition, run_id, self.author, self._storage.copy_at(home))

    def attribute(
        self,
        success: bool | None = None,
        notes: OneOrMore = (),
        *,
        pending: bool = False,
        commit: OneOrMore | None = None,
    ) -> current.Attribution:
        """End the current run with a verdict, which is credited to the notes it read and to `notes`.

        `pending` ends the run without a verdict. With `commit`, the verdict goes instead to the pending
        runs that made those commits. Each is a git revision or range.
        """
        partition = self._partition
        if commit is None:
            return current.attribute(
                partition, current.current_run(partition), self.author, success, notes, pending
            )
        from loom_cli.runs.verdicts import judge_commits

        return judge_commits(partition, self.author, success, commit, has_more=bool(notes or pending))

    def mark(self, note: str, verdict: str, *, why: str | None = None, query: str | None = None) -> ReadNote:
        """Say that anyone's note is helpful, wrong or current. `query` is the search that this is about."""
        from loom_cli.runs.marks import mark_note

        marked = mark_note(self._partition, self._actor(), note, verdict, why, query)
        return self._partition.with_counts(marked, marked.to_note())

    @overload
    def runs(
        self,
        run_id: None = None,
        *,
        verdict: str | None = None,
        limit: int | None = None,
        since: Since | None = None,
    ) -> Listing[loom_cli.RunInfo]: ...

    @overload
    def runs(self, run_id: str, *, verdict: str | None = None) -> loom_cli.RunInfo: ...

    def runs(
        self,
        run_id: str | None = None,
        *,
        verdict: str | None = None,
        limit: int | None = None,
        since: Since | None = None,
    ) -> Listing[loom_cli.RunInfo] | loom_cli.RunInfo:
        """The runs that have ended, the latest first, or the run with `run_id`. `verdict` filters the list.

        Giving both `run_id` and `verdict` is the older way to call `set_verdict`.
        """
        from loom_cli.runs.verdicts import list_runs, one_run

        if run_id is None:
            return list_runs(self._partition, verdict, limit, since)
        if verdict is not None:
            return self.set_verdict(run_id, verdict)
        return one_run(self._partition, self.author, run_id, None)

    def set_verdict(self, run_id: str, verdict: str) -> loom_cli.RunInfo:
        """Give an ended run the verdict success, failure or none, in place of any that it had."""
        from loom_cli.runs.verdicts import one_run

        return one_run(self._partition, self.author, run_id, verdict)

    def prune(
        self,
        *,
        older_than: str | timedelta | None = None,
        min_cited_count: int = 1,
        keep_kinds: OneOrMore = (),
        keep_last_versions: int | None = None,
        dry_run: bool = False,
        all_users: bool = False,
        include_unmanaged: bool = False,
        confirm: Callable[[loom_cli.PruneResult], bool] | None = None,
        min_success_count: int = 0,
        archive: bool = False,
        **filters: Unpack[loom_cli.Filters],
    ) -> loom_cli.PruneResult:
        """Trash or `archive` old notes that never helped, whoever owns them.

        `confirm` is called with the result of a dry run, and nothing changes unless it returns true.
        """
        from loom_cli.prune.policy import Policy
        from loom_cli.prune.prune import prune

        policy = Policy(
            older_than,
            min_cited_count,
            keep_kinds,
            keep_last_versions,
            include_unmanaged,
            min_success_count,
            archive,
            filters,
        )
        return prune(self._partitions(all_users), policy, dry_run, confirm)

    @property
    def trash(self) -> loom_cli.TrashBin:
        """What was deleted in the last 30 days: list, restore, empty."""
        from loom_cli.removal.trash_bin import TrashBin

        return TrashBin(self._partition, self.agent)

    @property
    def sources(self) -> loom_cli.SourceList:
        """The folders and files that are searched beside the notebook: list, found, add, remove."""
        from loom_cli.sources.source_list import SourceList

        return SourceList(
            self._storage.backend, bool(self._folder), lambda: self._partition.reading().read(lambda _: None)
        )

    def redact(
        self, note: str | None = None, *, text: str | None = None, force: bool = False
    ) -> loom_cli.Redaction:
        """Remove secrets, or `text`, from a note and its revisions, and from records, caches and trash."""
        from loom_cli.git.redacting import redact_and_record

        return redact_and_record(self._partition, Actor(self.author, force), note, text)

    @overload
    def similar(
        self, *, limit: int | None = None, **filters: Unpack[loom_cli.Filters]
    ) -> Listing[loom_cli.CopyGroup]: ...

    @overload
    def similar(
        self,
        note: str,
        *,
        text: str | None = None,
        limit: int | None = None,
        **filters: Unpack[loom_cli.Filters],
    ) -> Listing[loom_cli.SimilarNote]: ...

    @overload
    def similar(
        self, *, text: str, limit: int | None = None, **filters: Unpack[loom_cli.Filters]
    ) -> Listing[loom_cli.SimilarNote]: ...

    def similar(
        self,
        note: str | None = None,
        *,
        text: str | None = None,
        limit: int | None = None,
        **filters: Unpack[loom_cli.Filters],
    ) -> Listing[loom_cli.SimilarNote] | Listing[loom_cli.CopyGroup]:
        """The notes nearest to a note or a text, 10 by default. With neither, the groups of near copies."""
        from loom_cli.doctor.duplicates import copy_groups, similar_notes
        from loom_cli.index.filters import Condition

        condition = Condition(filters, with_sources=True)
        if note is None and text is None:
            return copy_groups(self._partition, condition, limit)
        return similar_notes(self._partition, note, text, condition, limit)

    @property
    def files(self) -> loom_cli.NoteFiles:
        """Raw files under the path rules: read, read_bytes, write, edit, ls, exists, rm, glob, grep."""
        from loom_cli.notes.note_files import NoteFiles

        partition = self._partition
        return NoteFiles(partition.store, self._actor(), lambda note: current.log_read(partition, note))

    def grep(
        self,
        pattern: str,
        path: str = "",
        *,
        ignore_case: bool = False,
        fixed: bool = False,
        context: int = 0,
        glob: str | None = None,
    ) -> loom_cli.GrepResult:
        """The lines that match a regular expression, by file."""
        return self.files.grep(
            pattern, path, ignore_case=ignore_case, fixed=fixed, context=context, glob=glob
        )

    def edit(
        self, path: str, old: str, new: str, *, all: bool = False, first: bool = False
    ) -> loom_cli.EditResult:
        """Replace literal text in a file or a note. Several matches need `all` or `first`."""
        return self.files.edit_named(path, self._find, old, new, all=all, first=first)

    def memory(self, scope: str | None = None) -> loom_cli.Memory:
        """The entries of a scope such as `user:42`, by default `global`: save, get, search, list, delete."""
        from loom_cli.memory.store import DEFAULT_SCOPE, Memory

        partition = self._partition
        scope = DEFAULT_SCOPE if scope is None else scope
        return Memory(partition.backend, scope, partition.store.guard, partition.config.languages)

    def context(
        self,
        task: str | None = None,
        *,
        max_chars: int = 8000,
        scope: str | None = None,
        strict: bool = False,
        file: OneOrMore = (),
        limit: int | None = None,
        explain: bool = False,
        **filters: Unpack[loom_cli.Filters],
    ) -> loom_cli.Brief:
        """A brief for an agent. `strict` gives only notes that fit the task, and may give nothing.

        `file` brings up the notes that are about those files. `explain` says why each note was chosen or not.
        """
        from loom_cli.brief.builder import BriefRequest, make_brief

        files = [file] if isinstance(file, str) else [*(file or ())]
        request = BriefRequest(task, max_chars, filters, strict, limit, files=files, explain=explain)
        return make_brief(self._partition, request, self.memory(scope))

    def links(self, note: str) -> loom_cli.Links:
        """The links from a note, and those to it."""
        from loom_cli.links.graph import links_of

        return links_of(self._partition, self._find(note))

    def mv(self, note: str, slug: str, *, force: bool = False) -> loom_cli.MoveResult:
        """Move a note of your own with its history and counts. Its old slug still resolves.

        `me:SLUG`, as either argument, is in the personal notebook. `me:` alone, or `.`, keeps the slug.
        """
        from loom_cli.links.between_notebooks import move

        return move(self._partition, self._actor(force), note, slug)

    def status(self) -> loom_cli.Status:
        """What wants a person's attention, each with its next command. It asks no remote."""
        from loom_cli.review.status import gather_status

        return gather_status(self._partition)

    def review(
        self, note: str, *, accept: bool = False, reject: bool = False, if_match: str | None = None
    ) -> loom_cli.Review:
        """Accept anyone's note as it is, or reject it into the trash. An agent may do neither.

        Accepting shares a draft, lets a correction supersede its note, and ends staleness and disputes.
        `if_match` is the etag of what the reviewer saw.
        """
        from loom_cli.review.decisions import review_note

        return review_note(self._partition, self._actor(), note, accept, reject, if_match)

    def review_diffs(self, note: str) -> Listing[loom_cli.Diff]:
        """What a reviewer is shown: how a correction differs, what an agent changed, and how the code did."""
        from loom_cli.review.evidence import diffs_for_review

        return Listing(diffs_for_review(self._partition, note))

    def rm(self, note: str, *, force: bool = False) -> Note:
        """Move a note of your own to the trash, with its history. It is returned as it was."""
        holder, slug = self._partition.holder_of(note)
        store, slug = holder.store, holder.find_own(slug)
        with store.writing():
            found = store.load(slug)
            Actor(self.author, force).check(found)
            store.delete({found.slug: store.history.own_paths(found)})
        return found.to_note()

    def stats(self, *, limit: int = 10, since: Since | None = None) -> loom_cli.Stats:
        """Whether notes help, which do, which are never read, and which searches found nothing."""
        from loom_cli.runs.stats import gather_stats

        return gather_stats(self._partition, limit, since)

    def doctor(self, *, fix: bool = False, all_users: bool = False) -> loom_cli.Diagnosis:
        """The problems in the notebook's files. `fix` makes the repairs that lose nothing."""
        from loom_cli.conversations.health import add_health
        from loom_cli.doctor.diagnosis import diagnose

        diagnosis = diagnose(self._partitions(all_users), self.author, fix)
        if self.root:
            add_health(diagnosis, self.root)
        return diagnosis

    def connect(
        self,
        host: str | None = None,
        *,
        check: OneOrMore = (),
        mcp: bool = False,
        dry_run: bool = False,
        remove: bool = False,
        project: str | os.PathLike[str] | None = None,
        author: str | None = None,
        global_: bool = False,
        allow: bool = False,
    ) -> loom_cli.Connection:
        """Add loom's hooks to a host's settings in `project`, by default the notebook's own project.

        Without a `host`, those that are in use are connected. With `global_` the hooks go in the user's own
        settings instead, for every project. `allow` lets the agent search, read, write and mark unasked.
        """
        from loom_cli.hosts.connect import Request, connect
        from loom_cli.hosts.connect_globally import connect_globally

        checks = [check] if isinstance(check, str) else list(check)
        start = None if project is None else os.fspath(project)
        request = Request(host, checks, mcp, remove, start, self.user, author, allow)
        if global_:
            return connect_globally(request, dry_run, self._storage.reporter.warn)
        return connect(self._partition, request, dry_run)

    def hook(self, event: dict[str, Any], *, host: str | None = None) -> dict[str, Any] | None:
        """Take a host's event, and return its answer. Unlike the command, this may wait and raise."""
        from loom_cli.conversations.hook import take_event

        return take_event(self._storage, self.user, self.author, event, host)

    def git_setup(self) -> loom_cli.GitSetup:
        """Install the merge driver in this clone."""
        from loom_cli.git.driver import install
        from loom_cli.git.personal import give_own_repository

        give_own_repository(self.root, self._storage.reporter.warn)
        return install(self._storage.partition("").backend)

    def sync(
        self,
        *,
        message: str | None = None,
        push_all: bool = False,
        pull: bool = False,
        confirm: Callable[[Sequence[str]], bool] | None = None,
        dry_run: bool = False,
    ) -> loom_cli.SyncResult:
        """Commit, merge and push the whole notebook. With `pull`, nothing is pushed.

        Commits that are not the notebook's are pushed only with `push_all`, or if `confirm` agrees.
        `dry_run` changes nothing, and gives a `SyncPlan`.
        """
        from loom_cli.git.personal import give_own_repository
        from loom_cli.git.sync import Sync

        if not dry_run:
            give_own_repository(self.root, self._storage.reporter.warn)
        sync = Sync(self._storage.partition(""), self.author, message)
        return sync.plan(push_all, pull) if dry_run else sync.run(push_all, confirm, pull)

    def export(self, target: PathOrStream) -> loom_cli.ExportResult:
        """Write the notebook as JSON Lines to a path or a binary file.

        Unless the notebook was opened for one user, every user's partition is included.
        """
        from loom_cli.transfer.streams import export_to

        return export_to(self._partition, target)

    def import_(self, source: PathOrStream, *, dry_run: bool = False) -> loom_cli.ImportResult:
        """Take in an export, a loomflow workspace, or another tool's notes. Nothing is overwritten."""
        from loom_cli.transfer.streams import import_from

        return import_from(self._partition, source, dry_run)
