import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loom_cli import InvalidInputError
from loom_cli.hosts.json_settings import JsonSettings

AS_PEOPLE_WRITE = [
    "{}",
    '{"a":1}',
    '{ "a": [1, 2], }\n',
    '{\n\t"a": "// no comment", // about a\n\t/* "b": 2, */\n}\n',
    '// head\n{\n    "a": 1 // about a, and more\n}\n// tail',
    "{\n  // nothing yet\n}\n",
    '{\r\n  "a": {\r\n    "b": 1.10\r\n  }\r\n}',
    '{"a": 1, "a": 2 /* last */ }',
    '{"a": "\\u00e9 \\" ,]", "b": 1 // flat\n}',
]


@pytest.mark.parametrize("text", AS_PEOPLE_WRITE)
def test_removing_undoes_adding(text):
    settings = JsonSettings(text, "\r\n" if "\r" in text else "\n")
    before = settings.value
    settings.add([], "hooks", {})
    settings.add(["hooks"], "Stop", [{"x": 1}])
    settings.add(["hooks", "Stop"], None, {"y": "é"})
    assert settings.value == before | {"hooks": {"Stop": [{"x": 1}, {"y": "é"}]}}
    assert "\r" not in text or "\n" not in settings.text.replace("\r\n", "")
    rest = iter(settings.text)
    assert all(character in rest for character in text)
    for keys in (["hooks", "Stop", 1], ["hooks", "Stop"], ["hooks"]):
        settings.remove(keys)
    assert settings.text == text


values = st.recursive(
    st.none() | st.integers() | st.text('/*",]\\ \n', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/,", max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.lists(values, max_size=4), st.sampled_from([None, 2, 4, "\t"]), values, st.integers(0, 4))
def test_a_file_looks_as_if_its_own_writer_had_changed_it(items, indent, new, place):
    settings = JsonSettings(json.dumps({"list": [0, *items], "z": 1}, indent=indent))
    settings.add(["list"], None, new)
    items = [0, *items, new]
    settings.remove(["list", place := place % len(items)])
    del items[place]
    assert settings.value == {"list": items, "z": 1}
    has_list_of_texts = '["' in json.dumps(new)  # That is put on one line, as prettier would.
    assert not place or has_list_of_texts or settings.text == json.dumps(settings.value, indent=indent)


@pytest.mark.parametrize(
    "text", ["[]", '{"a": }', "{} {}", '{"a": 1 /* open', "<<<<<<< ours\n{}", "{,}", "[" * 10**5]
)
def test_anything_else_is_refused(text):
    with pytest.raises(InvalidInputError):
        JsonSettings(text)
