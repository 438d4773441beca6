import pytest
from support import slugs

import loom_cli as lc
from loom_cli.text.function_words import LANGUAGES
from loom_cli.text.languages import language_of

# A sentence, and a word of it in another form.
TEXTS = {
    "russian": ("Мы перезапускаем серверы каждую ночь.", "сервером"),
    "russian-short-i": ("Это новый датчик.", "новыми"),
    "german": ("Die Rechnungen liegen im Ordner.", "Rechnung"),
    "german-umlaut": ("Die Häuser sind nicht versichert.", "Hauses"),
    "french": ("Les fichiers sont supprimés après la nuit.", "supprimer"),
    "spanish": ("La configuración de los usuarios está aquí.", "configurar"),
    "italian": ("Le modifiche sono nella cartella.", "modifica"),
    "dutch": ("De sleutels staan in het bestand.", "sleutel"),
    "swedish": ("Det är inte fakturorna som saknas.", "faktura"),
    "finnish": ("Se on palvelimessa, mutta ei toimi.", "palvelimet"),
    "turkish": ("Bu dosyaları yedeklemek için bir betik var.", "dosyalar"),
    "greek": ("Οι υπολογιστές είναι κλειστοί.", "υπολογιστής"),
    "arabic": ("يتم حفظ الملفات في الخادم.", "بالملفات"),
    "hindi": ("ये किताबें मेज़ पर हैं।", "किताबों"),
    "english": ("The deployments were running slowly.", "deploy"),
}


def test_inflected_words_are_found_in_a_notebook_of_many_languages(disk):
    for name, (text, _) in TEXTS.items():
        disk.write("x", text, slug=name)
    for name, (text, word) in TEXTS.items():
        for query in (word, f'"{word}"'):  # In quotes nothing is guessed.
            assert [(hit.slug, hit.snippet) for hit in disk.search(query)] == [(name, text)], query


def test_memory_is_searched_in_each_language(nb):
    for name, (text, _) in TEXTS.items():
        nb.memory().save(name, text)
    for name, (_, word) in TEXTS.items():
        assert [hit.key for hit in nb.memory().search(word)] == [name]


def test_accents_may_be_left_out_on_either_side(nb):
    nb.write("x", "Les fichiers sont supprimés dans la nuit.", slug="with")
    nb.write("x", "Les fichiers sont supprimes dans la nuit.", slug="without")
    for query in ('"supprimés"', '"supprimes"'):
        assert sorted(slugs(nb.search(query))) == ["with", "without"]


def test_a_foreign_stem_does_not_match_an_english_note(nb):
    nb.write("x", "Der Server ist nicht erreichbar.", slug="german")
    nb.write("x", "They serve lunch in the hall.", slug="english")
    assert slugs(nb.search("server")) == ["german"]


def test_function_words_count_only_in_a_query_of_another_language(nb):
    nb.write("x", "The workers die after a minute.", slug="english")
    nb.write("x", "Die Rechnungen liegen im Ordner.", slug="german")
    assert slugs(nb.search("wo ist die Rechnung")) == ["german"]
    assert slugs(nb.search("workers die"))[0] == "english"
    assert nb.search("workers die", explain=True).results[0].explain.terms == ["worker", "die"]


def test_every_language_is_known_by_its_own_function_words():
    for name, facts in LANGUAGES.items():
        assert language_of(facts.words) == name


@pytest.mark.parametrize(
    "text", ["", "Deploy via CI", "Rotate the Rio de Janeiro keys", "workers die in an hour", "bat file"]
)
def test_terse_english_is_not_taken_for_another_language(text):
    assert language_of(text) in ("", "english")


def test_the_setting_decides_where_the_text_does_not(disk, root):
    disk.write("Hausnummern", "", slug="bare")
    assert not disk.search('"Hausnummer"')
    (root / ".loom/config.toml").write_text('languages = ["de-AT"]\n')
    assert slugs(lc.Notebook.open(root).search('"Hausnummer"')) == ["bare"]
    (root / ".loom/config.toml").write_text('languages = ["klingon"]\n')
    with pytest.raises(lc.InvalidInputError, match=r"languages.*german"):
        lc.Notebook.open(root)


@pytest.mark.parametrize("query", ['"数据库连接"', "“数据库连接”", "「数据库连接」"])
def test_a_quoted_phrase_in_chinese_is_lifted(nb, query):
    nb.write("连接 数据库 库连", "连接数据库，数据库连不上。" * 3, slug="scattered")
    nb.write("x", "我们的数据库连接池太小。" + "其他内容。" * 50, slug="phrase")
    assert slugs(nb.search("数据库连接"))[0] == "scattered"
    assert slugs(nb.search(query))[0] == "phrase"


def test_a_terse_note_is_found_in_a_language_that_others_have(nb):
    texts = {"whole": "Die Rechnungen liegen im Ordner.", "terse": "Offene Rechnungen prüfen"}
    for name, text in (texts | {"other": "Rechnungshof anrufen"}).items():
        nb.write("x", text, slug=name)
        nb.memory().save(name, text)
    for word in ("Rechnung", "Rechnungen"):
        assert sorted(slugs(nb.search(word))) == ["terse", "whole"]
        assert sorted(hit.key for hit in nb.memory().search(word)) == ["terse", "whole"]


@pytest.mark.parametrize("key", ["k", "en", "the-songs"])
def test_a_key_does_not_decide_an_entrys_language(nb, key):
    nb.memory().save(key, "Estamos configurando los servidores")
    assert [hit.key for hit in nb.memory().search("configurar")] == [key]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("\u05e9\u05b8\u05c1\u05dc\u05d5\u05b9\u05dd", "\u05e9\u05dc\u05d5\u05dd"),
        ("\u0627\u0644\u0631\u062d\u0645\u0670\u0646", "\u0627\u0644\u0631\u062d\u0645\u0646"),
        ("word\u2060joiner", "wordjoiner"),
        ("right\u200fwards", "rightwards"),
        ("葛\U000e0100飾区", "葛飾区"),
    ],
)
def test_vowel_points_and_unseen_characters_do_not_split_a_word(nb, written, typed):
    nb.write("x", written, slug="note")
    nb.write("x", typed, slug="twin")
    one, other = nb.search(f'"{typed}"')
    assert one.score == other.score


def test_a_slip_is_not_taken_for_a_function_word(nb):
    nb.write("x", "See on väga hea ja see ei ole kallis, aga kui vaja.")
    assert not nb.search("raamat")
