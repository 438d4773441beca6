"""Searching, and keeping vectors up to date."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Unpack

from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session

if TYPE_CHECKING:
    from loom_cli.index.filters import Filters


def search(
    session: Session,
    query: Annotated[list[str], argument("QUERY", 'Words, an identifier, a "quoted phrase" or a question.')],
    mode: Annotated[
        str,
        option("--mode", "MODE", "auto, bm25, semantic or hybrid. auto is hybrid if there is an embedder."),
    ] = "auto",
    boost_relevance: Annotated[
        bool, flag("--boost-relevance", "Favour notes that helped earlier runs.")
    ] = False,
    limit: Annotated[int, option("--limit", "N", "At most this many.")] = 10,
    explain: Annotated[bool, flag("--explain", "Show the parts of each score.")] = False,
    **filters: Unpack[Filters],
) -> None:
    """Find notes by keyword and by meaning.

    A pipe gets slug, score, line, title and snippet, separated by tabs. Searching cites nothing.

    Examples:
      loom search "why do payments time out"
      loom search ADR-0217 --kind decision --boost-relevance --explain
      loom search -- --no-verify
    """
    session.out.progress.expect_wait("Searching")
    text = " ".join(query)
    with session.in_run(or_stand_in=True) as notebook:
        hits = notebook.search(
            text, mode=mode, limit=limit, boost_relevance=boost_relevance, explain=explain, **filters
        )
    for warning in hits.warnings:
        session.out.warn(warning)
    for word, instead in hits.searched_instead.items():
        session.out.tell(f"No note has '{word}'. Searched for '{instead}' instead.")
    marked = " ".join([text, *hits.searched_instead.values()])
    session.out.emit(hits, lambda: plain.hits(hits), lambda views: views.hits(hits, marked))


def embed(session: Session) -> None:
    """Bring the vectors for search by meaning up to date.

    LOOM_EMBEDDER names the embedder: local, local:MODEL_OR_FOLDER or openai:MODEL. Only changed
    passages are embedded, and an interrupted run resumes.

    Examples:
      LOOM_EMBEDDER=local loom embed
    """
    result = session.open_notebook(or_stand_in=True).embed()
    state = f"all {result.notes:,} are up to date"
    if result.skipped:
        state = f"see the warnings on {count(len({one.path for one in result.skipped}), 'file')}"
    summary = f"Embedded {count(result.embedded, 'note')}; {state}."
    session.out.emit(result, lambda: plain.line(summary))
