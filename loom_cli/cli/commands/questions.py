"""Questions and their answers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Unpack

from loom_cli.cli import params
from loom_cli.cli.body import given_text, keeping_refused, required_text
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.session import Session

if TYPE_CHECKING:
    from loom_cli.index.filters import Filters


def ask(
    session: Session,
    title: Annotated[str, argument("TITLE", "The question.")],
    body: params.Body = None,
    file: params.File = None,
    tag: params.NewTags = None,
    namespace: params.NewNamespace = None,
) -> None:
    """Leave a question for others, and print its slug.

    Examples:
      loom ask "Why does the nightly build fail?" --tag ci
    """
    text = given_text(body, file)
    with keeping_refused(text, file), session.in_run() as notebook:
        question = notebook.ask(title, text or "", tags=tag, namespace=namespace)
    session.out.emit(question, lambda: plain.line(question.slug))


def answer(
    session: Session,
    question: Annotated[str, argument("QUESTION", "The question's slug or whole title.")],
    body: params.Body = None,
    file: params.File = None,
    title: Annotated[str | None, option("--title", "TEXT", "A title other than the question's.")] = None,
    tag: params.NewTags = None,
) -> None:
    """Answer anyone's question, and print the answer's slug.

    The answer is a finding of yours. A later answer is kept too, and the question goes on
    naming the first.

    Examples:
      loom answer why-does-the-nightly-build-fail --body "The cache key expired."
    """
    with session.in_run() as notebook, required_text(session.out, body, file) as text:
        note = notebook.answer(question, text, title=title, tags=tag)
    session.out.emit(note, lambda: plain.line(note.slug))


@params.without_filters("kind")
def questions(
    session: Session,
    all: Annotated[bool, flag("--all", "Answered questions too.")] = False,
    **filters: Unpack[Filters],
) -> None:
    """List the open questions.

    A pipe gets slug, "open" or "answered", and title, separated by tabs.

    Examples:
      loom questions
    """
    notes = session.open_notebook().questions(all=all, **filters)
    session.out.emit(
        notes,
        lambda: plain.questions(notes),
        lambda views: views.notes(notes, "No open questions. Leave one with `loom ask`."),
    )
