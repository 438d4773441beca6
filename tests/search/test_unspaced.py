"""A long note in an unspaced script has no pairs in the index, and is found just as a short one is."""

import pytest
from support import slugs

from loom_cli.text.analyser import UNPAIRED, analyse, as_indexed

FILLER = "天地玄黄，宇宙洪荒。日月盈昃，辰宿列张。\n\n" * 7000
LINE = "数据库连接池已满，重启。服务器 running flush_queue サーバー 데이터베이스를"


@pytest.fixture
def notes(disk):
    disk.write("long", FILLER + LINE, slug="long")
    disk.write("short", LINE, slug="short")
    disk.write("apart", "据。数，库", slug="apart")
    return disk


def test_only_much_unspaced_text_goes_without_pairs():
    assert as_indexed("", FILLER) == UNPAIRED
    assert as_indexed("", FILLER[:50_000]) == ""
    assert as_indexed("french", "été 中文 " + "déjà vu " * 50_000) == "french"


def test_both_are_found_by_the_same_queries_and_show_the_same_line(notes):
    for query in ("数据库", "池", '"连接池已满"', '"已满，重启"', "runs", "flush_queue", "ｻｰﾊﾞｰ", "데이터"):
        hits = notes.search(query, explain=True).results
        assert sorted(hit.slug for hit in hits) == ["long", "short"], query
        assert hits[0].explain.terms == hits[1].explain.terms
        assert all(LINE in hit.passage for hit in hits)


def test_no_pair_reaches_across_punctuation_or_is_read_backwards(notes):
    for query in ("启服", "满重", "据数", "黄宇"):
        assert slugs(notes.search(query)) == []


def test_a_phrase_ranks_a_long_note_above_one_with_only_its_pairs(notes):
    notes.write("连接 接池 池已 已满", "连接 接池 池已 已满", slug="pairs")
    assert slugs(notes.search('"连接池已满"'))[-1] == "pairs"


def test_a_long_note_is_known_as_a_copy(notes):
    notes.write("copy", FILLER, slug="copy")
    assert [one.slug for one in notes.similar("long") if one.near_copy] == ["copy"]


@pytest.mark.parametrize("written", ["葛\ufe0f城がっ", "葛\u200b城か\u3099っ"])
def test_invisible_characters_and_marks_do_not_break_a_pair(written):
    assert analyse(written) == "葛 葛城 城 城が が がっ っ"
