"""Making, reading, listing and changing notes."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Unpack

from loom_cli.cli import params
from loom_cli.cli.body import given_text, keeping_refused, required_text
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session
from loom_cli.errors import LoomError

if TYPE_CHECKING:
    from loom_cli.index.filters import Filters


def init(
    session: Session, folder: Annotated[str | None, argument("DIR", "The folder. Default: notebook.")] = None
) -> None:
    """Make a notebook, or adopt a folder of Markdown.

    It changes no existing note, and is safe to repeat.

    Examples:
      loom init
      loom init ~/vault
    """
    notebook = session.open_notebook(folder, create=True)
    sentence = f'The notebook is at {notebook.root}. Next: loom connect HOST, or loom write "A title"'
    if session.is_personal:
        sentence = f"Your notebook is at {notebook.root}. Next: loom connect HOST --global"
    session.out.done({"root": notebook.root}, notebook.root, sentence)
    session.offer_sources(notebook)
    _mention_mulch(session, notebook.root)


def _mention_mulch(session: Session, root: str | None) -> None:
    import shlex

    from loom_cli.sources.kinds import MULCH_FOLDER
    from loom_cli.sources.mounted import Sources
    from loom_cli.workspace.discovery import path_from

    if root is None or session.is_personal:
        return
    folder = os.path.join(Sources(root, ()).project_here, MULCH_FOLDER)
    if os.path.isdir(folder):
        named = ["--root", session.given["root"]] if "root" in session.given else []
        command = shlex.join(["loom", *named, "import", path_from(".", folder)])
        session.out.tell(
            f"This project has mulch's records. To copy them into the notebook, run `{command}`."
        )


def write(
    session: Session,
    title: Annotated[str, argument("TITLE", "The note's title.")],
    body: params.Body = None,
    file: params.File = None,
    kind: Annotated[
        str | None,
        option(
            "--kind",
            "KIND",
            "finding (the default), question, decision, summary, artifact, plan, note, or another.",
        ),
    ] = None,
    tag: params.NewTags = None,
    namespace: params.NewNamespace = None,
    slug: Annotated[str | None, option("--slug", "SLUG", "Choose the slug, such as guides/setup.")] = None,
    with_header: Annotated[
        bool, flag("--with-header", "Take the keys of the text's front matter, but not loom's own.")
    ] = False,
    about: params.About = None,
    corrects: Annotated[
        str | None,
        option("--corrects", "NOTE", "Anyone's note that this is to replace. It is disputed until a review."),
    ] = None,
) -> None:
    """Write a new note, and print its slug.

    Without --body or --file it reads piped input, or opens $EDITOR at a terminal.

    Examples:
      loom write "Use Postgres" --kind decision --tag db --body "We need transactions."
      loom write "Retries" --about src/pay.py:40-62 --body "Three tries, then the queue."
      loom write "Retries" --corrects retries --body "Five tries, then the queue."
      make test 2>&1 | loom write "Test log" --kind artifact
    """
    with session.in_run() as notebook, required_text(session.out, body, file) as text:
        note = notebook.write(
            title,
            text,
            kind=kind,
            tags=tag,
            namespace=namespace,
            slug=slug,
            with_header=with_header,
            about=about,
            corrects=corrects,
        )
    copies = []
    # A script that writes many notes should not wait for the index each time.
    if session.out.at_terminal() or note.agent:
        with suppress(LoomError):  # The note is saved, so a failure here must not fail the command.
            similar = notebook.similar(note.slug, limit=3)
            copies = [other.slug for other in similar if other.near_copy and other.slug != note.corrects]
    session.out.emit(
        note.to_dict() | {"near_copies": copies} if copies else note, lambda: plain.line(note.slug)
    )
    if note.draft:
        session.out.tell("It is a draft: usable in this clone, and shared once a person has reviewed it.")
    for slug in () if session.out.as_json else copies:
        session.out.tell(
            f"This is a near copy of {slug}. Unless it adds something, run `loom rm {note.slug}`."
        )


def read(
    session: Session,
    note: params.Note,
    version: Annotated[str | None, option("--version", "N", "An earlier revision: N, or N-HASH.")] = None,
    lines: Annotated[
        str | None, option("--lines", "A-B", "Only these lines of the file, as search and grep number them.")
    ] = None,
) -> None:
    """Print a note's body.

    NOTE#Heading gives one section, with those under it. A pipe gets the text exactly.
    In a run, the note is logged as read.

    Examples:
      loom read api-rate-limits
      loom read "API rate limits" --version 1
      loom read "Kyoto#Food"
      loom read api-rate-limits --lines 12-30
    """
    with session.in_run(or_stand_in=True) as notebook:
        with_counts = not session.out.is_plain()
        read_note = notebook.read if with_counts else notebook.read_text
        found = read_note(note, version=version, lines=lines)
    if found.superseded_by and not with_counts:
        session.out.warn(f"This note is superseded by {found.superseded_by}.")
    if found.answered_by and not with_counts:
        session.out.tell(f"This question is answered by {found.answered_by}.")
    session.out.emit(found, lambda: plain.exact(found.body), lambda views: views.note(found))


def list_(
    session: Session,
    limit: Annotated[int | None, option("--limit", "N", "At most this many.")] = None,
    sort: Annotated[
        str | None,
        option("--sort", "PROPERTY", "In rising order of a property or of title; -PROPERTY for falling."),
    ] = None,
    reverse: Annotated[bool, flag("--reverse", "The other way round.")] = False,
    **filters: Unpack[Filters],
) -> None:
    """List notes, the last changed first.

    A pipe gets slug, kind and title, separated by tabs.

    Examples:
      loom list --kind decision --since 7d
      loom list --where status=draft | cut -f1
      loom list --where categories=Movies --sort -rating
    """
    session.out.progress.expect_wait("Listing")
    with_counts = not session.out.is_plain() or bool(filters.get("disputed"))
    notes = session.open_notebook(or_stand_in=bool(filters.get("source"))).stream(
        limit=limit, sort=sort, reverse=reverse, with_counts=with_counts, **filters
    )
    empty = (
        "No notes pass these filters."
        if any(filters.values())
        else "No notes yet. Add one with `loom write`."
    )
    session.out.emit(
        notes,
        lambda: plain.notes(notes),
        lambda views: views.notes(notes, empty, sort),
    )


def tags(session: Session, **filters: Unpack[Filters]) -> None:
    """List the tags, each with its count of notes.

    These are the tags in headers, and the #tags in text. A pipe gets tag and count, separated by a tab.

    Examples:
      loom tags
      loom tags --folder Projects --since 30d
    """
    session.out.progress.expect_wait("Listing")
    found = session.open_notebook().tags(**filters)
    rows = [(one.tag, one.count) for one in found]
    session.out.emit(found, lambda: plain.rows(rows), lambda views: views.tags(rows))


def update(
    session: Session,
    note: params.Note,
    body: params.Body = None,
    file: params.File = None,
    append: Annotated[bool, flag("--append", "Add the text to the end, on a new line.")] = False,
    title: Annotated[str | None, option("--title", "TEXT", "A new title. The slug stays.")] = None,
    kind: Annotated[str | None, option("--kind", "KIND", "A new kind.")] = None,
    tag: params.NewTags = None,
    untag: Annotated[list[str] | None, option("--untag", "TAG", "Remove a tag.")] = None,
    set_tags: Annotated[
        list[str] | None, option("--set-tags", "TAG", "Replace all tags; '' leaves none.")
    ] = None,
    namespace: Annotated[
        str | None, option("--namespace", "NAMESPACE", "A new namespace; '' for none.")
    ] = None,
    set_: Annotated[
        list[str] | None, option("--set", "KEY=VALUE", "Set a property. The same key again makes a list.")
    ] = None,
    unset: Annotated[list[str] | None, option("--unset", "PROPERTY", "Remove a property.")] = None,
    if_match: Annotated[
        str | None, option("--if-match", "ETAG", "Fail unless the note has this etag.")
    ] = None,
    mark_answered: Annotated[
        str | None, option("--mark-answered", "ANSWER", "Mark anyone's question as answered by this note.")
    ] = None,
    about: params.About = None,
    force: params.Force = False,
) -> None:
    """Change a note of your own.

    A change of body, title, tags or properties saves the old state as a revision. It reads stdin only
    with --file -, so it is safe in a loop. --about replaces its ties, and '' leaves none.

    Examples:
      loom update api-rate-limits --append --body "Bursts of 20 are allowed."
      loom update api-rate-limits --tag http --untag draft
      loom update "Out of Control" --set status=read --set rating=7
    """
    text = given_text(body, file)
    with keeping_refused(text, file), session.in_run() as notebook:
        changed = notebook.update(
            note,
            text,
            append=append,
            title=title,
            kind=kind,
            tags=set_tags,
            add_tags=tag,
            remove_tags=untag,
            namespace=namespace,
            set=set_,
            unset=unset,
            if_match=if_match,
            mark_answered=mark_answered,
            about=about,
            force=force,
        )
    session.out.done(changed, changed.slug, f"Updated {changed.slug}")
