"""A note's links and backlinks, and a notebook's broken or ambiguous links."""

from __future__ import annotations

from collections.abc import Iterator

from loom_cli.index.links import LinkingNote, LinkTable
from loom_cli.links.targets import Target, Targets
from loom_cli.notes.links import Link
from loom_cli.notes.moves import Moves
from loom_cli.partition import Partition
from loom_cli.results import Problem, Result, Skipped
from loom_cli.workspace.cache import Database


class LinkEnd(Result):
    """The other end of a link. `slug` is None for a broken link. `line` is in the linking note."""

    slug: str | None
    title: str | None
    type: str
    target: str
    line: int


class Links(Result):
    slug: str
    links: list[LinkEnd]
    backlinks: list[LinkEnd]
    skipped: list[Skipped]


def links_of(partition: Partition, slug: str) -> Links:
    moves, index = Moves(partition.backend), partition.index.links.reading()

    def gather(db: Database) -> Links:
        table = LinkTable(db)
        targets = Targets(table, partition.store, moves)

        def end(
            other: str | None, source: LinkingNote, link: Link, line: int, target: Target | None
        ) -> LinkEnd:
            names = targets.names_of(other) if other else None
            return LinkEnd(
                other, names.title if names else None, link.type, _written_target(source, link, target), line
            )

        own = table.source(slug)
        links = [
            end(target.slug if target else None, own, link, line, target)
            for link, line, target in targets.outgoing(own)
        ]
        backlinks = [
            end(source.slug, source, link, line, target)
            for source in table.linking_to(targets.keys_of(slug))
            if source.slug != slug
            for link, line, target in targets.outgoing(source)
            if target and target.slug == slug
        ]
        return Links(slug, links, backlinks, index.skipped)

    return index.read(gather)


def _written_target(source: LinkingNote, link: Link, target: Target | None) -> str:
    """The link's target as written, from whichever side of the bar it was read."""
    is_after_bar = target.is_after_bar if target else source.is_dendrons
    return (is_after_bar and link.after_bar) or link.target


def link_problems(table: LinkTable, targets: Targets) -> Iterator[Problem]:
    """The links that are broken, and those that could mean either of two notes."""
    for source in table.sources():
        for link, line, target in targets.outgoing(source):
            if target is None:
                fault = "leads to no note. Correct or remove it."
            elif target.rival:
                fault = (
                    f"is ambiguous: it leads to '{target.slug}', in a tie with '{target.rival}'. Give a path."
                )
            else:
                continue
            message = f"the link to '{_written_target(source, link, target)}' {fault}"
            yield Problem(targets.file_of(source.slug), line, "warning", message)
