"""Anyone may correct anyone's note."""

import pytest
from support import git, slugs

from loom_cli import InvalidInputError, NotFoundError, OwnershipError, make_tools


@pytest.fixture
def bob(nb):
    nb.write("Retries", "Three tries.", slug="retries")
    return nb.acting_as(author="bob")


def corrections_of(nb, name):
    return [one.correction for one in nb.read(name).disputes]


def test_the_refusal_names_the_way_out(bob):
    with pytest.raises(OwnershipError, match="corrects=SLUG"):
        bob.update("retries", "Five tries.")
    by_name = {one.name: one for one in make_tools(bob)}
    assert (
        "write_note with `corrects`"
        in by_name["update_note"]({"note": "retries", "body": "x"})["error"]["message"]
    )
    new = by_name["write_note"]({"title": "Retries", "body": "Five.", "corrects": "retries"})
    assert corrections_of(bob, "retries") == [new["slug"]]


def test_accepting_supersedes_the_old_note(nb, bob):
    new = bob.write("Retries", "Five tries.", corrects="retries")
    status = nb.status()
    assert (slugs(status.corrections), slugs(status.disputed)) == ([new.slug], ["retries"])
    assert list(status.to_review()) == [new.slug]
    assert "-Three tries.\n+Five tries.\n" in nb.review_diffs(new.slug)[0].diff
    assert nb.review(new.slug, accept=True).superseded == "retries"
    old = nb.read("retries")
    assert (old.superseded_by, old.disputes, nb.status().to_review()) == (new.slug, [], {})


def test_rejecting_ends_the_dispute_and_restoring_renews_it(nb, bob):
    new = bob.write("Retries", "Five tries.", corrects="retries")
    nb.review(new.slug, reject=True)
    assert (corrections_of(nb, "retries"), nb.status().to_review()) == ([], {})
    nb.trash.restore(new.slug)
    assert [one.why for one in nb.read(new.slug).disputes] == ["rejected in review"]
    assert corrections_of(nb, "retries") == [new.slug]


def test_the_dispute_outlasts_marks_edits_and_moves(nb, bob):
    bob.write("Retries", "Five tries.", slug="five", corrects="retries")
    bob.write("Retries", "Six tries.", slug="six", corrects="retries")
    bob.mark("retries", "helpful")
    nb.update("retries", "Still three.")
    nb.mv("retries", "pay/retries")
    bob.mv("five", "pay/five")
    assert sorted(corrections_of(nb, "pay/retries")) == ["pay/five", "six"]
    assert nb.review("pay/five", accept=True).superseded == "pay/retries"


def test_its_author_settles_it_by_superseding(nb, bob):
    new = bob.write("Retries", "Five tries.", corrects="retries")
    nb.supersede("retries", new.slug)
    assert nb.status().to_review() == {}
    with pytest.raises(InvalidInputError, match=f"Correct '{new.slug}'"):
        bob.write("Retries", "Six tries.", corrects="retries")


def test_nothing_is_written_for_an_unknown_note(bob):
    with pytest.raises(NotFoundError):
        bob.write("Retries", "Five tries.", corrects="absent")
    assert slugs(bob.list()) == ["retries"]


def test_a_sources_note_is_only_pointed_onward(project, alice):
    (project / "adr").mkdir()
    (file := project / "adr" / "dns.md").write_text("# DNS\n\nWe run our own.\n")
    git(project, "add", "-A")
    alice.sources.add(project / "adr")
    new = alice.write("DNS", "It is hosted now.", corrects="adr:dns")
    assert alice.review(new.slug, accept=True).superseded is None
    assert (corrections_of(alice, "adr:dns"), alice.status().to_review()) == ([new.slug], {})
    assert file.read_text() == "# DNS\n\nWe run our own.\n"
    file.write_text("# DNS\n\nIt is hosted.\n")
    assert corrections_of(alice, "adr:dns") == []


def test_nothing_shared_names_a_private_note(project, alice):
    (project / "notebook" / ".gitignore").write_text("private/\n")
    alice.write("Retries", "Three tries.", slug="retries")
    alice.write("Retries", "Five tries.", slug="private/zebra", corrects="retries")
    assert corrections_of(alice, "retries") == ["private/zebra"]
    with pytest.raises(InvalidInputError, match="private"):
        alice.review("private/zebra", accept=True)
    with pytest.raises(InvalidInputError, match="private"):
        alice.write("Retries", "Six tries.", corrects="private/zebra")
    git(project, "add", "-A")
    assert "zebra" not in git(project, "diff", "--cached")


def correct_twice(bob):
    for slug in ("five", "six"):
        bob.write("Retries", f"{slug} tries.", slug=slug, corrects="retries")


def test_a_second_correction_corrects_the_accepted_one(nb, bob):
    correct_twice(bob)
    nb.review("five", accept=True)
    assert (nb.status().to_review(), corrections_of(nb, "five")) == ({"six": ["Corrects five."]}, ["six"])
    assert "-five tries.\n+six tries." in nb.review_diffs("six")[0].diff
    assert nb.review("six", accept=True).superseded == "five"
    nb.review("five", accept=True)
    assert (slugs(nb.list()), nb.status().to_review()) == (["six"], {})


@pytest.mark.parametrize(("first", "left"), [("five", "six"), ("six", "five")])
def test_rejecting_an_accepted_correction_brings_back_what_it_replaced(nb, bob, first, left):
    correct_twice(bob)
    nb.review("five", accept=True)
    nb.review("six", accept=True)
    nb.review(first, reject=True)
    assert (slugs(nb.list()), nb.read("retries").superseded_by) == ([left], left)
    nb.review(left, reject=True)
    assert (slugs(nb.list()), nb.status().to_review()) == (["retries"], {})


def test_a_successor_that_is_gone_is_not_advised(nb, bob):
    nb.review(bob.write("Retries", "Five.", slug="five", corrects="retries").slug, accept=True)
    bob.rm("five")
    with pytest.raises(InvalidInputError, match="a note of its own"):
        bob.write("Retries", "Six tries.", corrects="retries")
