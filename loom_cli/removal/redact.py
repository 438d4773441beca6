"""Finds the secrets that a redaction is to remove, and moves a note whose slug holds one."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress

from loom_cli import limits
from loom_cli.errors import InvalidInputError, NotFoundError
from loom_cli.hints import Option, hint
from loom_cli.links.move import MOVING
from loom_cli.notes import feed
from loom_cli.notes.layout import slug_of, title_words
from loom_cli.notes.model import NoteFile
from loom_cli.notes.moves import Moves
from loom_cli.notes.ownership import Actor
from loom_cli.notes.trash import NOTE, TrashItem
from loom_cli.partition import Partition
from loom_cli.removal.redactor import Job, Redaction, Redactor
from loom_cli.removal.scrubbing import SHORTEST_TEXT, Scrubber, secrets_in
from loom_cli.removal.trash_bin import TrashBin
from loom_cli.secrets.rules import MASK
from loom_cli.workspace.text import clean_text

_AFTERWARDS = (
    "git's history, other clones and exports may still hold what was redacted. "
    "If it is a key or a password, revoke it and replace it."
)


def redact(
    partition: Partition,
    actor: Actor,
    name: str | None,
    text: str | None,
    before_changes: Callable[[Job], None],
) -> Redaction:
    """Remove `text`, or else the secrets that a note holds. Without a note, only records are changed."""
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
            job = _job(partition, actor, slug, deleted, text)
        before_changes(job)
        result = Redactor(partition, actor, job).run()
    # Wipe the caches even if no file changed: an earlier attempt may have been interrupted just here.
    partition.wipe_caches([slug] if slug else [])
    if result.changed:
        result.warnings.append(_AFTERWARDS)
    return result


def repeat(
    partition: Partition, actor: Actor, job: Job, files: Collection[str] | None
) -> tuple[Redaction, list[str]]:
    """Carry out a redaction that was made before, on these files or on all.

    Also returns the files that still hold the secret.
    """
    with feed.batch(), partition.backend.lock(MOVING):
        if job.slug:
            with partition.others_locked_out():
                job = _with_new_slugs(partition, job, _states(partition, job.slug))
        redactor = Redactor(partition, actor, job, files)
        result = redactor.run()
    if result.changed or files is None:
        partition.wipe_caches([job.slug] if job.slug else [])
    return result, redactor.still_holding


def _target(partition: Partition, name: str | None) -> tuple[str | None, list[TrashItem]]:
    """The slug of the named note, or for a deleted note None and its items in the trash."""
    try:
        slug = None if name is None else partition.find_own(name)
        return slug, []
    except NotFoundError as error:
        with suppress(NotFoundError):
            return None, [item for item, _ in TrashBin(partition).named(name or "")]
        raise error


def _states(partition: Partition, slug: str) -> list[NoteFile]:
    history = partition.store.history
    return [partition.store.load(slug), *(history.load(slug, one) for one in history.files(slug))]


def _job(
    partition: Partition, actor: Actor, slug: str | None, deleted: list[TrashItem], text: str | None
) -> Job:
    states = _states(partition, slug) if slug else []
    if states:
        actor.check(states[0])
    places = (
        (item.path, place) for item in deleted for place in (item.place, *item.revision_places().values())
    )
    states += [
        NoteFile(path, data) for path, place in places if (data := partition.backend.read_optional(place))
    ]
    last = slug or next((slug_of(item.path) for item in deleted if item.sort == NOTE), None)
    moves = Moves(partition.backend)
    slugs = [last, *(move.old for move in moves.all if moves.destination(move.old) == last)] if last else []
    texts = [*(state.file.text for state in states), *slugs]
    secrets = {one for each in texts for one in secrets_in(each)} if text is None else {text}
    job = Job(secrets, text is None, slug, states[0].id if slugs and states else None, slugs, {})
    if deleted:
        job = job._replace(earlier=states)
    return _with_new_slugs(partition, job._replace(blanks_unknown=bool(secrets)), states)


def _with_new_slugs(partition: Partition, job: Job, states: list[NoteFile]) -> Job:
    """Give the note a new slug for each that holds a secret, as one made from the title may."""
    secrets = {one for one in job.secrets if len(one) >= SHORTEST_TEXT}
    if not (secrets and job.slugs):
        return job
    scrub, retitles = Scrubber(secrets, {}).text, Moves(partition.backend).retitles
    titles = [*(one.title for one in states), *(one.title or "" for one in retitles if one.new in job.slugs)]
    swaps = {title_words(title): title_words(scrub(title)) for title in titles}
    in_slugs = (title_words(one) for one in secrets if any(map(str.isalnum, one)))
    swaps |= dict.fromkeys([*secrets, *(one for one in in_slugs if len(one) >= SHORTEST_TEXT)], MASK.lower())

    def cleaned(slug: str) -> str:
        for old, new in swaps.items():
            if old not in new:
                slug = slug.replace(old, new)
        return slug

    renamed = {old: cleaned(job.slugs[0]) for old in job.slugs if cleaned(old) != old}
    return job._replace(renamed={**job.renamed, **renamed})
