"""A formatter changes no meaning, and what loom writes gives it nothing to change."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from needs import need
from support import git, set_file_age, slugs

from loom_cli import Notebook
from loom_cli.notes.document import Document
from loom_cli.notes.wording import wording

BODY = """Retries
=======

The client *never* retries a __declined__ payment, and waits for `max_wait * 2` before it gives up after try
5. See [the plan](plan_(old).md 'Plan') for *.py and snake_case names.\x20

* one
    + nested

1) first
1) second

***

|Name|Limit|
|-|-:|
|tries|3|

> Quoted text that is long enough for a formatter to wrap it onto a second line of the quote.

~~~js
const wait = x => retry(x, {tries: 3, name: 'pay'})
~~~

```yaml
tries:
- after: '1s'
```

支付失败时不要重试，因为银行会锁定账户。支付失败时不要重试，因为银行会锁定账户。"""


def prettier(path):
    need("prettier")
    options = "--no-config", "--prose-wrap=always", "--print-width=40", "--write"
    subprocess.run(["prettier", *options, path], check=True, capture_output=True)


def rewrite(change):
    def run(path):
        document = Document("", path.read_bytes())
        head = document.file.text[: document.body_start]
        path.write_bytes((head + change(document.stored_body)).encode())

    return run


FORMATTERS = {
    "prettier": prettier,
    "ends": rewrite(lambda body: "\n" + body.replace(" \n", "\n").replace("\n", "\r\n") + "\r\n"),
    "markers": rewrite(lambda body: body.replace("* one", "- one").replace("*never*", "_never_")),
}
formatters = pytest.mark.parametrize("formatter", FORMATTERS.values(), ids=FORMATTERS)


@pytest.fixture
def doubted(disk, root, tmp_path, monkeypatch):
    """`own` and `plain`, which loom did not write, are both disputed and stale."""
    git(tmp_path, "init")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pay.py").write_text("TRIES = 3\n")
    disk.write("Plan", "A plan.", slug="plan")
    body = BODY + "\n\nSee [[plan]]."
    disk.write("Retries", body, slug="own", about="pay.py", tags=["payments", "retries", "declined-cards"])
    (root / "plain.md").write_text(body)
    disk.update("plain", about="pay.py")
    for slug in ("own", "plain"):
        disk.mark(slug, "wrong", why="It is 5.")
    (tmp_path / "pay.py").write_text("TRIES = 5\n")
    set_file_age(tmp_path / "pay.py", 1)
    return [root / "own.md", root / "plain.md"]


def doubts(nb):
    return [(note.stale, len(note.disputes)) for note in map(nb.read, ("own", "plain"))]


@formatters
def test_a_formatted_note_is_still_disputed_and_stale(disk, doubted, formatter):
    for path in doubted:
        before = path.read_bytes()
        formatter(path)
        assert path.read_bytes() != before
    assert doubts(disk) == [(True, 1)] * 2
    assert disk.read("own").changed_at == disk.read("own").updated_at
    disk.mv("plan", "new-plan")
    disk.update("own", add_tags=["more"])
    disk.update("plain", disk.read("plain").body + "\n\n")
    assert doubts(disk) == [(True, 1)] * 2
    for path in doubted:
        path.write_bytes(path.read_bytes().replace(b"declined_", b"lost_").replace(b"declined*", b"lost*"))
    assert doubts(disk) == [(False, 0)] * 2


@formatters
def test_so_is_one_with_the_digests_of_a_release(disk, root, doubted, formatter):
    own, plain = doubted
    own.write_text(re.sub(r"(wording_digest|body_end): .*\n", "", own.read_text()))
    exact = Document("", plain.read_bytes()).body_digest
    plain.write_text(re.sub(r'/[0-9a-f]{8}"', f'/{exact[:8]}"', plain.read_text()))
    for path in root.glob(".loom/marks/*/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"wording_digest": None}))
    git(root, "add", ".")
    git(root, "commit", "-m", "Notes")
    for path in doubted:
        formatter(path)
    assert doubts(disk) == [(True, 1)] * 2
    for slug in ("own", "plain"):
        disk.update(slug, "Five tries.")
    assert doubts(disk) == [(False, 0)] * 2


def test_formatting_does_not_date_an_earlier_edit_after_the_code(disk, root, doubted):
    for path in doubted:
        path.write_text(path.read_text() + "\nAn edit by hand.\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "Notes", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    for path in doubted:
        FORMATTERS["markers"](path)
    assert sorted(slugs(disk.list(stale=True))) == ["own", "plain"]


def test_what_was_learned_outlasts_other_emphasis(disk, root):
    disk.write("Cards", "*Never* **retry** *declined* cards.", slug="cards")
    for query in ("bank refusal", "refusal by the bank"):
        disk.mark("cards", "helpful", query=query)
    before = [(hit.slug, round(hit.score, 3)) for hit in disk.search("bank refusal", boost_relevance=True)]
    rewrite(lambda body: body.replace("*", "_"))(root / "cards.md")
    assert slugs(disk.search("bank refusal", boost_relevance=True)) == [before[0][0]] == ["cards"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Wait if x > 5.", "Wait if x < 5."),
        ("It is -1.", "It is 1."),
        ("It is a - b.", "It is a + b."),
        ("Use max_wait.", "Use maxwait."),
        ("Use Redis.", "Use redis."),
        ("It stops after try\n3. Then it fails.", "It stops after try\n5. Then it fails."),
        ("- [ ] Done", "- [x] Done"),
        ("It is ~~not~~ safe.", "It is not safe."),
        ("[a](one.md)", "[a](two.md)"),
        ("Match `a\\.b`.", "Match `a.b`."),
        ("Run `a | b`.", "Run `a b`."),
        ("# C#", "# C"),
        ("```sh\necho '$HOME'\n```", '```sh\necho "$HOME"\n```'),
        ("```py\nif a:\n    b\nc\n```", "```py\nif a:\n    b\n    c\n```"),
        ("```yaml\na:\nb: 1\n```", "```yaml\na:\n  b: 1\n```"),
        ("```js\na || b\n```", "```js\na && b\n```"),
    ],
)
def test_a_small_correction_changes_the_wording(old, new):
    assert wording(old) != wording(new)


@given(st.lists(st.text("a \t\n\r", max_size=4), min_size=1, max_size=4))
def test_a_file_ends_in_one_newline_and_reads_as_it_was_written(texts):
    nb = Notebook.in_memory(author="alice")
    nb.write("Note", "", slug="n")
    for body in texts:
        made = nb.write("Other", body).slug
        nb.update("n", body)
        nb.update("n", add_tags=[made])
        for slug in (made, "n"):
            assert nb.read(slug).body == body
            assert re.search(rb"\S(\n|\r|\r\n)\Z", nb.files.read_bytes(f"{slug}.md"))
