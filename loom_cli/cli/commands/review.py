"""What wants a person's attention, and going through it."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from loom_cli.cli.body import edited
from loom_cli.cli.params import argument, flag
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError, LoomError, NotFoundError

if TYPE_CHECKING:
    from loom_cli.notebook import Notebook
    from loom_cli.notes.model import ReadNote
    from loom_cli.review.decisions import Review

_KEYS = {"a": "accept", "e": "edit", "r": "reject", "s": "skip", "q": "quit"}


def status(session: Session) -> None:
    """Show what wants attention, with the next command for each.

    That is drafts, agents' notes that nobody has reviewed, corrections, stale and disputed notes, near
    copies, open questions, and what is not yet shared. It asks no remote. A pipe gets all of them:
    the list, slug, reason and command, separated by tabs.

    Examples:
      loom status
      loom status --json
    """
    session.out.progress.expect_wait("Looking")
    found = session.open_notebook().status()
    if session.out.at_terminal():  # The view counts the skipped files, whose warnings would bury it.
        from loom_cli.cli.render import review_views

        session.out.progress.stop()
        review_views.status(found)
    else:
        session.out.emit(found, lambda: plain.status(found))


def review(
    session: Session,
    note: Annotated[str | None, argument("NOTE", "Only this note.")] = None,
    accept: Annotated[bool, flag("--accept", "Accept NOTE as it is, without asking.")] = False,
    reject: Annotated[bool, flag("--reject", "Move NOTE to the trash, without asking.")] = False,
) -> None:
    """Accept, edit or reject the notes that want a person's look.

    At a terminal it shows them one at a time, and takes one key for each. Accepting shares a draft, lets a
    correction replace its note, and says that a stale or disputed note holds. Each decision is saved at
    once, and spares your team the question. An agent cannot review.

    Examples:
      loom review
      loom review api-rate-limits --accept
    """
    from loom_cli.review.decisions import check_is_person

    notebook, out = session.open_notebook(), session.out
    check_is_person(notebook.agent)
    if note is not None and (accept or reject):
        done = notebook.review(note, accept=accept, reject=reject)
        out.done(done, done.slug, _sentence(done))
        return
    if accept or reject:
        raise InvalidInputError("NOTE is missing. Name one that `loom status` lists.")
    if not (out.can_ask() and out.at_terminal()):
        raise InvalidInputError(
            "There is no terminal to ask at. See what waits with `loom status`, "
            "then run `loom review NOTE --accept` or `loom review NOTE --reject`."
        )
    reasons = notebook.status().to_review()
    if note is not None:
        slug = notebook.read(note).slug
        reasons = {slug: reasons.get(slug, [])}
    _go_through(session, notebook, reasons)


def _go_through(session: Session, notebook: Notebook, reasons: dict[str, list[str]]) -> None:
    from loom_cli.cli.render import review_views

    outcomes: Counter[str] = Counter()
    try:
        for place, (slug, why) in enumerate(reasons.items(), 1):
            outcome = _ask_about(session, notebook, slug, why, f"{place} of {len(reasons):,}")
            if outcome == "quit":
                break
            outcomes[outcome] += 1
    finally:
        session.out.progress.stop()
        review_views.summary(
            outcomes["accepted"], outcomes["rejected"], len(reasons) - outcomes.total() + outcomes["skip"]
        )


def _ask_about(session: Session, notebook: Notebook, slug: str, why: list[str], place: str) -> str:
    """Show a note until it is decided, skipped or gone, or the user quits. Returns which."""
    from loom_cli.cli.render import review_views, views

    while True:
        try:
            note = notebook.read(slug)
        except NotFoundError:
            return "gone"
        if note.archived_at and why:  # An earlier decision has settled it.
            return "gone"
        copies = [one.slug for one in notebook.similar(slug, limit=3) if one.near_copy]
        diffs = [part for one in notebook.review_diffs(slug) for part in views.diff_parts(one)]
        session.out.progress.stop()
        review_views.item(place, views.note_parts(note), diffs, note, why, copies)
        choice = _choice()
        session.out.progress.stop()  # The wait for the key is not work to show a bar for.
        if choice in ("skip", "quit"):
            return choice
        try:
            if choice == "edit":
                why = ["You have edited it."] if _edit(session, notebook, note) else why
                continue
            is_accepted = choice == "accept"
            done = notebook.review(slug, accept=is_accepted, reject=not is_accepted, if_match=note.etag)
        except LoomError as error:
            session.out.progress.stop()
            session.out.fail(error)
            continue
        session.out.done(done, done.slug, _sentence(done))
        return done.decision


def _choice() -> str:
    """Other keys do nothing. An arrow key arrives as several characters, of which one may be a letter."""
    choice = None
    try:
        while choice is None:
            choice = _KEYS.get(typer.getchar().lower() or "q")
    except EOFError:
        choice = "quit"
    finally:
        plain.line(choice or "")
    return choice


def _edit(session: Session, notebook: Notebook, note: ReadNote) -> bool:
    """Returns whether the note has changed."""
    with edited(session.out, note.body) as text:
        return notebook.update(note.slug, text, if_match=note.etag, force=True).etag != note.etag


def _sentence(done: Review) -> str:
    if done.decision == "rejected":
        return f"Moved {done.slug} to the trash. `loom trash restore` brings it back."
    return f"Accepted {done.slug}" + (f", in place of {done.superseded}." if done.superseded else ".")
