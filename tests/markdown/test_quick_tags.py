"""The quick reading of tags is that of the parser."""

from hypothesis import given, settings
from hypothesis import strategies as st

from loom_cli.markdown.parser import parse_spans
from loom_cli.markdown.tags import tags

STARTS = ["", "", "- ", "  - ", "\t- ", "1. ", "> ", "    ", "  ", "## ", "```", "  ```", "<div>", "$$"]
PIECES = [" #a", " #b/c", "#d", " #12", " text", "`", " `#e`", "[", "](x)", " [[n #f]]", " <b c=' #g'>", "$"]
LINES = st.tuples(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=3).map("".join))


@settings(max_examples=1000)
@given(st.lists(LINES.map("".join), max_size=5).map("\n".join))
def test_tags_are_those_that_the_parser_finds(text):
    parsed = [text[start:end] for kind, start, end in parse_spans(text, [(0, len(text))]) if kind == "tag"]
    assert tags(text) == parsed
