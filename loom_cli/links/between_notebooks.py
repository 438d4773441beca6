"""Moves a note between a project's notebook and the personal one.

The copy is written first, and then the original goes to its own notebook's trash. After a crash between the
two, the same move finishes the job.
"""

from __future__ import annotations

import os
from contextlib import suppress

from loom_cli.errors import ConflictError, GitError, InvalidInputError, NotFoundError, OwnershipError
from loom_cli.hints import Option, hint
from loom_cli.links.graph import links_of
from loom_cli.links.move import MoveResult, move_note
from loom_cli.notes import unfinished
from loom_cli.notes.adoption import make_personal_notebook
from loom_cli.notes.fields import NewValue
from loom_cli.notes.layout import slug_at, suffix_of
from loom_cli.notes.links import HEADER_LINKS
from loom_cli.notes.model import NoteFile
from loom_cli.notes.ownership import Actor
from loom_cli.partition import Partition
from loom_cli.results import Reporter
from loom_cli.secrets.guard import listed
from loom_cli.workspace import paths
from loom_cli.workspace.discovery import find_root, is_notebook
from loom_cli.workspace.gitcmd import for_looking_back
from loom_cli.workspace.text import clean_text
from loom_cli.workspace.user_folders import OWN_SOURCE, PERSONAL, personal_root

_ME, _PROJECT = f"{PERSONAL}:", f"{OWN_SOURCE}:"


def move(here: Partition, actor: Actor, name: str, wanted: str) -> MoveResult:
    """`wanted` is in `here`, unless it starts with `me:` or `notebook:`. Slugs are as `here` names them."""
    wanted = clean_text(wanted, "slug")
    is_in_personal = here.backend.root == personal_root()
    prefix = next((one for one in (_ME, _PROJECT) if wanted.lower().startswith(one)), "")
    wanted = wanted[len(prefix) :]
    old = _find(here, name, prefix == _ME and is_in_personal)
    leaves_personal = is_in_personal or old.startswith(_ME)
    enters_personal = prefix == _ME if prefix else is_in_personal
    old = old if is_in_personal else old.removeprefix(_ME)
    if (prefix or leaves_personal != enters_personal) and wanted in ("", ".", "./"):
        wanted = old
    if leaves_personal == enters_personal == is_in_personal:
        return move_note(here, actor, old, wanted)
    if here.backend.root is None or here.folder:
        raise InvalidInputError(
            "A note cannot move between the personal notebook and a user's partition, or one in memory."
        )
    if not is_notebook(personal_root()):
        make_personal_notebook(here.reporter.warn)
    other = here.storage.copy_at(find_root(".") if is_in_personal else personal_root())
    if other is None:
        raise NotFoundError("There is no project's notebook here. Change to the project's folder.")
    personal, project = (here, other.partition("")) if is_in_personal else (other.partition(""), here)
    if leaves_personal == enters_personal:
        result = move_note(personal, actor, old, wanted)
    else:
        result = _Crossing(personal, project, enters_personal, actor).move(old, wanted)
    labels = {True: "", False: _PROJECT} if is_in_personal else {True: _ME, False: ""}
    result.slug = labels[enters_personal] + result.slug
    result.old_slug = labels[leaves_personal] + result.old_slug
    result.mended = [labels[leaves_personal] + slug for slug in result.mended]
    return result


def _find(here: Partition, name: str, may_mean_the_project: bool) -> str:
    try:
        slug = here.find(name)
    except NotFoundError as error:
        if not may_mean_the_project:
            raise
        advice = hint(" To move one of the project's notes, leave out {}.", Option("personal"))
        raise NotFoundError(str(error) + advice) from None
    return slug if slug.startswith(_ME) else here.find_own(slug)


class _Crossing:
    def __init__(self, personal: Partition, project: Partition, enters_personal: bool, actor: Actor) -> None:
        self._personal, self._project = personal, project
        self._source, self._target = (project, personal) if enters_personal else (personal, project)
        self._enters_personal = enters_personal
        self._actor = actor

    def move(self, old: str, wanted: str) -> MoveResult:
        source, target = self._source.store, self._target.store
        note = source.load(old)
        self._actor.check(note)
        if self._actor.agent and self._target.config.review == "required":
            raise OwnershipError("That notebook requires review, so only a person may move a note into it.")
        suffix = suffix_of(note.path)
        wanted += paths.split(old)[1] if wanted.endswith(("/", "\\")) else ""
        new = target.real_slug(wanted.removesuffix(suffix))
        self._check_id_is_free(note, new)
        warnings = [*self._broken_links(note), *self._what_stays(note)]
        # Always in this order, so that two moves in opposite directions cannot wait for each other.
        with self._personal.store.writing(), self._project.store.writing():
            note = source.load(old)
            self._actor.check(note)
            revisions = source.history.own_paths(note)
            self._write_copy(note, new, suffix, revisions if self._enters_personal else [])
            if not source.delete({old: revisions}, {old: note.etag}):
                raise ConflictError(
                    f"'{old}' was edited while it was moved, so both notebooks now have it. Delete one."
                )
        for warning in warnings:
            self._source.reporter.warn(warning)
        return MoveResult(slug_at(target.backend, new + suffix), old)

    def _check_id_is_free(self, note: NoteFile, new: str) -> None:
        for other in self._target.store.load_all([], Reporter(), "") if note.id else ():
            if other.id == note.id and other.slug != new:
                raise ConflictError(
                    f"The other notebook has this note already, as '{other.slug}'. Delete one of the two."
                )

    def _write_copy(self, note: NoteFile, slug: str, suffix: str, revisions: list[str]) -> None:
        target = self._target.store
        fields: dict[str, NewValue] = self._actor.trace(note)
        if not self._enters_personal:  # They would give away the slugs of other personal notes.
            fields |= {key: None for key in HEADER_LINKS if note.header.text(key)}
        copy = NoteFile(slug + suffix, note.changed(fields).data if fields else note.data)
        if target.exists(slug) and _without_time_of_force(target.load(slug)) == _without_time_of_force(copy):
            return
        target.check_free(slug)
        places = target.history.places_at(slug, revisions, as_private=False)
        target.history.make_room_for(places)
        with unfinished.clearing(target.backend, {slug: list(places)}):
            for place, path in places.items():
                target.add_file(place, self._source.backend.read(path))
            target.add_file(copy.path, copy.data)

    def _broken_links(self, note: NoteFile) -> list[str]:
        links = links_of(self._source, note.slug)
        outgoing = sorted({one.slug for one in links.links if one.slug and one.slug != note.slug})
        incoming = sorted({one.slug for one in links.backlinks if one.slug})
        warnings = []
        if incoming:
            warnings.append(f"Links to it no longer lead anywhere, in {listed(incoming)}.")
        if outgoing:
            privacy = (
                "" if self._enters_personal else " They are personal, so see that it does not name them."
            )
            warnings.append(f"It has lost its links to notes that stay behind: {listed(outgoing)}.{privacy}")
        return warnings

    def _what_stays(self, note: NoteFile) -> list[str]:
        if not self._enters_personal:
            disputes = self._source.with_counts(note, note.to_note()).disputes
            return [f"This stays in the personal notebook, unseen by the project: {one}" for one in disputes]
        with suppress(GitError):
            git = for_looking_back(self._source.backend.root or os.curdir)
            if git.optional("log", "-1", "--format=%h", "--all", "--", note.path):
                return ["The project's git history still holds the note, and teammates may have it."]
        return []


def _without_time_of_force(note: NoteFile) -> tuple[object, ...]:
    return note.stored_body, {key: value for key, value in note.header.values.items() if key != "forced_at"}
