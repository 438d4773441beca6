"""Tags and kinds as callers give them."""

import pytest


@pytest.mark.parametrize(
    ("given", "tags"),
    [
        ('["db", "cache"]', ["db", "cache"]),
        (" ['db','cache'] ", ["db", "cache"]),
        ("[db, cache]", ["db", "cache"]),
        (['["db"]', "['cache']", "x"], ["db", "cache", "x"]),
        ('["#db", "[[Link]]", "caf\\u00e9"]', ["db", "[[Link]]", "café"]),
        ("[]", []),
        ("[draft]", ["[draft]"]),
        ("[2026]", ["[2026]"]),
        ("[[Link]]", ["[[Link]]"]),
        ("[[A]], [[B]]", ["[[A]]", "[[B]]"]),
        ("[draft], [old]", ["[draft]", "[old]"]),
    ],
)
def test_a_list_written_as_text_is_its_items(nb, given, tags):
    assert nb.write("Pool", tags=given).tags == tags


def test_changes_and_filters_take_such_a_list_too(nb):
    nb.write("Pool", slug="pool", kind="plan", tags="old")
    nb.write("Other", tags="db")
    assert nb.update("pool", add_tags='["db", "cache"]', remove_tags='["old"]').tags == ["db", "cache"]
    for filters in {"tag": '["db", "cache"]'}, {"kind": '["plan", "decision"]'}:
        assert [note.slug for note in nb.list(**filters)] == ["pool"]
