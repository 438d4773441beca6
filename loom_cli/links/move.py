"""Moves a note with its history, and mends the links to it."""

from __future__ import annotations

from dataclasses import field

from loom_cli.errors import LoomError, OwnershipError, StorageError
from loom_cli.links import repair_journal
from loom_cli.links.repair_journal import Mending
from loom_cli.links.repairs import Known, mend, plan_mending
from loom_cli.notes import feed
from loom_cli.notes.counts import note_keys
from loom_cli.notes.drafts import check_may_move
from loom_cli.notes.layout import SUFFIX, suffix_of
from loom_cli.notes.links import find_links
from loom_cli.notes.ownership import Actor
from loom_cli.notes.privacy import private_slugs
from loom_cli.notes.store import now
from loom_cli.partition import Partition
from loom_cli.results import Result, Skipped
from loom_cli.runs.marks import carry_disputes
from loom_cli.workspace import paths
from loom_cli.workspace.locks import turns
from loom_cli.workspace.text import clean_text

#: The lock that allows one move at a time. Take it before the write lock.
MOVING = "move"


class MoveResult(Result):
    """`mended` notes now link to the new slug. `skipped` notes keep the old slug, which still resolves."""

    slug: str
    old_slug: str
    mended: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def move_note(partition: Partition, actor: Actor, old: str, wanted: str) -> MoveResult:
    store = partition.store
    wanted = clean_text(wanted, "slug")
    if wanted.endswith(("/", "\\")):
        wanted += paths.split(old)[1]
    # The file keeps its suffix, such as `.markdown`, so the new slug must not repeat it.
    suffix = suffix_of(store.file_of(old))
    if wanted != old and suffix != SUFFIX:
        wanted = wanted.removesuffix(suffix)
    new = store.real_slug(wanted)
    result = MoveResult(new, old)
    if new == old:
        finish_mending(partition, result)
        return result
    actor.check(store.load(old))
    check_may_move(actor.agent, old, new)
    exposed = store.guard.check({"the slug": new}, old)
    with feed.batch(), store.backend.lock(MOVING):
        finish_mending(partition)
        known: Known = {}
        # Do the slow planning before taking the write lock. The second call only adds newer links.
        plan_mending(partition, old, new, known)
        with store.writing():
            note = store.load(old)
            actor.check(note)
            store.check_free(new, leaving=old)
            mending = Mending(now(), old, new, actor.name, plan_mending(partition, old, new, known))
            repair_journal.save(store.backend, mending)
            store.move(note, new, actor.trace(note))
        _mend_all(partition, mending, result, is_resumed=False)
    store.warn_of(exposed, new)
    return result


def finish_mending(partition: Partition, result: MoveResult | None = None) -> None:
    """Finish the link repairs of an interrupted move.

    They are reported in `result` if that is for the same note.
    """
    store = partition.store
    if repair_journal.load(store.backend):
        with feed.batch(), store.backend.lock(MOVING):
            if mending := repair_journal.load(store.backend):
                if result is None or result.slug != mending.new:
                    result = MoveResult(mending.new, mending.old)
                _mend_all(partition, mending, result, is_resumed=True)


def _mend_all(partition: Partition, mending: Mending, result: MoveResult, *, is_resumed: bool) -> None:
    store, is_unfinished = partition.store, False
    has_marks = mending.plan and partition.has_marks()
    disputed = set(partition.tally.view().disputed_keys() if has_marks else ())
    private = private_slugs(store.backend, [mending.new, *mending.plan] if mending.plan else ())
    for turn in turns(mending.plan.items()):
        with store.writing():
            for slug, repairs in turn:
                if mending.new in private and slug not in private:
                    result.skipped.append(
                        Skipped(store.file_of(slug), "it is shared, and the new slug is private")
                    )
                    continue
                try:
                    linking = store.load(slug)
                    # The note may be mended already. A repaired link can look like another link did before
                    # the move, and must not be repaired twice.
                    if is_resumed and not repairs.keys() <= {link for link, _ in find_links(linking)}:
                        continue
                    mended = mend(linking, repairs)
                    if mended.data != linking.data:
                        # The moved note's owner was checked, or overridden, by the move itself.
                        if slug != mending.new:
                            Actor(mending.author).check(linking)
                        if disputed.intersection(note_keys(linking.id, slug)):
                            carry_disputes(partition, mending.author, linking, mended)
                        store.save(linking, mended, is_mending=True, is_private=slug in private)
                        result.mended.append(slug)
                except OwnershipError:
                    result.skipped.append(Skipped(store.file_of(slug), f"it belongs to {linking.owner}"))
                except LoomError as error:
                    is_unfinished |= isinstance(error, StorageError)
                    result.skipped.append(Skipped(store.file_of(slug), str(error)))
    if not is_unfinished:
        repair_journal.clear(store.backend)
