"""The one reader of Markdown bodies: CommonMark with tables, footnotes, maths, wikilinks and tags.

markdown-it defines the right result, but is slow to import and to run. So `outline` and `inline` scan
unambiguous text themselves, and tests check that they agree with it. Offsets refer to the text as given.
"""

from __future__ import annotations

from loom_cli.markdown.outline import blocks, first_heading, first_prose, headings, opening_title
from loom_cli.markdown.syntax import Block

__all__ = ["Block", "blocks", "code_ranges", "first_heading", "first_prose", "headings", "opening_title"]


def code_ranges(text: str) -> list[tuple[int, int]]:
    """The start and end of each code block and code span, in order, with their fences or backticks."""
    from loom_cli.markdown.inline import spans

    return [(start, end) for kind, start, end in spans(text, r"`|~~~|\t|    ") if kind == "code"]
