"""The reader of Markdown."""

import random
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from loom_cli import limits, markdown
from loom_cli.markdown import inline, parser
from loom_cli.markdown.links import address_to_path, links, path_to_address
from loom_cli.markdown.syntax import normalise
from loom_cli.markdown.tags import tags

PIECES = [
    *("word", "a b", " ", "  ", "   ", "    ", "\t", "\n", "\n\n", "\r\n", "\r", "\0", "\xa0"),
    *("# ", "## ", "#", " #", "```", "````", "~~~", "`", "---", "===", "***", "|", "a|b\n-|-\n"),
    *("- ", "-", "* ", "1. ", "2. ", "10) ", "> ", ">", "<div>", "<b>", "<!--", "-->", "<pre>", "</pre>"),
    *("$$", "$", "[", "]", "(", ")", "[[a]]", "[[a|b]]", "[x](y.md)", "![x](y)", "[r]: ", "[r]", "[^1]: "),
    *("\\", "<img src='p'>", "#tag", "!", '"'),
]


def jumbles(count):
    chance = random.Random(0)
    for _ in range(count):
        pieces = chance.sample(PIECES, chance.randint(4, 30)) + ["\n"] * 5
        yield "".join(chance.choices(pieces, k=chance.randint(1, 25)))


def test_the_quick_outline_is_the_parsers():
    def besides_text(blocks):
        return [block for block in blocks if block.kind != "text"]

    for text in jumbles(4000):
        blocks = list(markdown.blocks(text))
        assert besides_text(blocks) == besides_text(parser.parse_outline(normalise(text), 0)), repr(text)
        assert " ".join(text[block.start : block.end] for block in blocks).split() == text.split()


def test_the_quick_spans_are_the_parsers():
    for text in jumbles(3000):
        parsed = parser.parse_spans(normalise(text), [(0, len(text))])
        assert inline.spans(text, "(?s).") == sorted(parsed, key=lambda mark: mark[1]), repr(text)


def test_no_block_with_a_link_is_passed_over(monkeypatch):
    texts = list(jumbles(1500))
    found = [list(links(text)) for text in texts]
    monkeypatch.setattr("loom_cli.markdown.links._SIGN", "(?s).")
    assert found == [list(links(text)) for text in texts]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("[[a]] ![[b.png|200]] [[ c #Part|shown]] [[d#^block]] [[#here]]", ["a", "b.png", "c", "d"]),
        (
            '[a](a.md#top "t") ![b](<b c.png>) [c](c(1).md?raw=1) [w](https://x.org)',
            ["a.md", "b c.png", "c(1).md"],
        ),
        ("![x][p]\n\n[p]:\n  img/p.png\n  'title'", ["img/p.png"]),
        ("<img alt='src=no' src=\"a.png\"> <A HREF=b.md>b</A>", ["a.png", "b.md"]),
        ("<p>\n<img\n src='a.png'><!-- <img src=no> --> [[b]]\n</p>", ["a.png", "b"]),
        ("[![badge](a.svg)](b.md) [see [[c]]](d.md) [[1]](https://x.org)", ["a.svg", "b.md", "c", "d.md"]),
        ("\0\n>\t- a\n>\t  [b](\n>\t  b.md) [[c]]", ["b.md", "c"]),
        ("| a | b |\n|-|-|\n| ` [[a\\|x]] | [[b|y]] |\n| ` | [c](c.md) |", ["a", "b", "c.md"]),
        ("text\n\n    [[code]]\n\n- item\n\n    [[a]]\n\t- [[b]]", ["a", "b"]),
        ("- ```\n  [[code]]\n  ```\n- [[a]]\n\n> ```\n> [[code]]\n\n[[b]]", ["a", "b"]),
        ("````\n```\n[[code]]\n````\n``a ` [[code]]`` `a\n[[code]]` [[a]]", ["a"]),
        ("$[[1, 2]]$ costs $5, [[a]] $6\n\n$$\n[[1]]\n=\n[[2]]\n$$", ["a"]),
        ("\\[[gone]] \\\\[[a]] <!-- [[gone]] -->\n\n<!--\n\n[[gone]]\n-->\n<pre>\n[[code]]\n</pre>", ["a"]),
        ("[^1]: [[a]]\n\n    [[b]]\n\n[source]: [[c]]\n\n# [[d]] #", ["a", "b", "c", "d"]),
        ("".join(f"{'  ' * depth}- item\n" for depth in range(20)) + " " * 40 + "- [[deep]]", ["deep"]),
    ],
)
def test_links_and_where_they_stand(text, targets, newline):
    text = text.replace("\n", newline)
    found = list(links(text))
    assert [link.target for link in found] == targets
    assert all(text.startswith(link.target, link.start) for link in found)


@pytest.mark.parametrize("path", ["a b/(c).md", "50%20#1&amp;.md", 'it\'s "so" `$x$`', "a:b\\[c]", "Café"])
def test_any_path_can_be_an_address(path):
    for form in ("[x]({})", "[x](<{}>)", "[x]: {}", "<img src='{}'>", '<a href="{}">'):
        (link,) = links(form.format(path_to_address(path)))
        assert address_to_path(link.target, link.type) == path


def test_tags():
    text = (
        "#a Ferry #work/billing, #日本 #y1\n`#no` x.org/#no issue #12 \\#no [a #no](x)\n# Head #b\n\n    #no"
    )
    assert tags(text) == ["a", "work/billing", "日本", "y1", "b"]


def test_code_ranges():
    text = "a `b` \\`c\r\n\r\n~~~\r\n```\r\n~~~\r\n- x\r\n\r\n      d\r\n"
    assert [text[start:end].strip() for start, end in markdown.code_ranges(text)] == [
        "`b`",
        "~~~\r\n```\r\n~~~",
        "d",
    ]


def test_headings_are_those_of_commonmark():
    text = "# A #\n\n- item\n  # no\n\nB\nb\n---\n> # no\n\n<div>\n# no\n\n   ### C#\n#no\n\n    # no\n"
    tokens = MarkdownIt().parse(text)
    levels = [int(token.tag[1]) for token in tokens if token.type == "heading_open" and token.level == 0]
    assert [(one.level, one.title) for one in markdown.headings(text)] == list(
        zip(levels, ["A", "B b", "C#"], strict=True)
    )


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("\n# Kyoto\nText", "Kyoto"),
        ("<!-- draft -->\n[![ci](a.svg)](b)\n<img src=logo.png>\n\n#trip\n\nKyoto\n===", "Kyoto"),
        ("Went in May.\n\n# Food", None),
        ("## Food\nTofu.\n# Later", None),
        ("> # Quoted", None),
        ("~~~\n```\n# code\n~~~", None),
    ],
)
def test_only_a_heading_that_opens_the_text_is_its_title(text, title):
    assert markdown.opening_title(text) == title


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("Title\n=====\n<!-- hidden -->\n~~~\ncode\n~~~\nOne\ntwo.\n\nMore.", "One\ntwo."),
        ("# Title\n```sh\nmake\n```", "make"),
        ("# Title", "Title"),
    ],
)
def test_first_prose(text, prose):
    assert markdown.first_prose(text) == prose


@pytest.mark.parametrize("unit", ["[", "![a](", "> - ", "<a b='", "$$a\n***\n", "`a``"])
def test_links_are_still_found_beside_more_than_the_parser_may_read(unit):
    text = f"[[first]]\n\n{unit * (limits.MIB // 4 // len(unit))}\n\n<b>[[last]]</b> $[[1]]$"
    assert [link.target for link in links(text)] == ["first", "last"]


def test_ordinary_notes_do_not_load_the_parser():
    script = """
import sys, loom_cli
nb = loom_cli.Notebook.in_memory()
nb.files.write("a.md", "# A\\n\\n1. `Run` [[b]]\\n```\\nz\\n```\\n[b](b.md)")
nb.files.write("b.md", "B\\n=\\n- [ ] item\\n  ```\\n  code\\n  ```\\n\\n| a |\\n|---|\\n<br>")
print(len(nb.search("run item")), nb.mv("B", "c").mended, len(nb.doctor()), "markdown_it" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2 ['a'] 0 False\n"
