"""Which notes a prompt brings up. The hook and `context --strict` make one choice."""

import pytest
from conversations.chat import Chat, set_config

from loom_cli import Notebook

NOTES = {
    "commit": (
        "onCommit fires twice in strict mode",
        "Guard the onCommit listener with a ref, then continue.",
    ),
    "deploy": ("Staging deploys need the VPN", "Push the image first. Ask any questions in the ops channel."),
    "pool": ("Payments time out", "The connection pool runs dry at peak. Review POOL_SIZE and try again."),
    "de": ("Zahlungen laufen in ein Timeout", "Der Verbindungspool ist zu klein. Danach geht es weiter."),
    "zh": ("支付超时", "高峰期连接池耗尽。请调大连接池，然后继续。"),
    "ja": ("決済のタイムアウト", "ピーク時に接続プールが枯渇します。設定を変更してから続けてください。"),
    "ru": (
        "Платежи зависают",
        "В час пик заканчивается пул соединений. Увеличьте его и сделайте всё дальше.",
    ),
}
IDE = "<ide_opened_file>The user opened the file connection_pool.py in the IDE.</ide_opened_file>"


def fill(nb, slugs):
    for slug in slugs:
        nb.write(*NOTES[slug], slug=slug)
    return nb


def shown(nb, prompt):
    return nb.context(prompt, strict=True).notes


@pytest.mark.parametrize(
    "prompt",
    [
        "commit this",
        "push and raise a draft PR please",
        "any questions before you begin?",
        "review it again and then commit and push",
        "continue",
        "commit what we have",
        "继续",
        "好的，请继续吧",
        "请帮我看一下这个问题",
        "mach weiter",
        "ok, dann geht es jetzt bitte weiter mit dem Rest",
        "続けてください",
        "テストを実行してから教えてください",
        "давай дальше",
        "сделайте это ещё раз",
        f"{IDE}\ncontinue",
        f"{IDE} rename this variable",
        "<system-reminder>Payments time out.</system-reminder>",
    ],
)
@pytest.mark.parametrize("notes", [list(NOTES)[:3], NOTES], ids=len)
def test_everyday_talk_brings_up_nothing(disk, notes, prompt):
    assert (shown(fill(disk, notes), prompt), Chat(disk).prompt(prompt)) == ([], "")


@pytest.mark.parametrize(
    ("prompt", "slug"),
    [
        ("why does onCommit fire twice? fix it, then commit and push", "commit"),
        ("can you deploy this to staging", "deploy"),
        ("checkout payments keep timing out in the evening", "pool"),
        ("el connection pool se agota otra vez, ¿puedes mirarlo?", "pool"),
        ("warum laufen die Zahlungen immer in ein Timeout?", "de"),
        ("为什么支付总是超时", "zh"),
        ("決済がタイムアウトするのはなぜですか", "ja"),
        ("почему зависают платежи?", "ru"),
        (f"{IDE}\ncan you deploy this to staging", "deploy"),
        ("<user_query>can you deploy this to staging</user_query>", "deploy"),
    ],
)
def test_a_prompt_brings_up_its_note(disk, prompt, slug):
    assert shown(fill(disk, NOTES), prompt) == [slug]
    assert f"[{slug}]" in Chat(disk).prompt(prompt)


def test_what_a_mark_or_a_run_taught_counts(nb):
    fill(nb, NOTES)
    marked, opened = "customers see a spinner at checkout", "the sandbox tunnel is unreachable"
    assert shown(nb, marked) == shown(nb, opened) == []
    nb.mark("pool", "helpful", query=marked)
    with nb.run() as run:
        nb.search(f"{opened} staging")
        nb.read("deploy")
        run.attribute(True)
    assert (shown(nb, marked), shown(nb, opened)) == (["pool"], ["deploy"])


def test_a_note_that_keeps_failing_gives_way(nb):
    for slug in ("a", "b"):
        nb.write(*NOTES["pool"], slug=slug)
    for _ in range(5):
        nb.attribute(False, "b")
    assert shown(nb, "why do payments time out?")[0] == "a"


def test_a_note_that_was_shown_is_not_replaced_by_a_lesser_one(disk):
    fill(disk, NOTES).write("Refunds", "Payments can be refunded for a week.", slug="refunds")
    chat = Chat(disk)
    assert "[refunds]" not in chat.prompt("payments time out at peak")
    assert chat.prompt("so payments time out at peak?") == ""


def test_sensitivity_moves_the_bar(disk, root):
    fill(disk, NOTES)
    bars = []
    for level in ("low", "normal", "high"):
        (root / ".loom/config.toml").write_text(f'sensitivity = "{level}"\n')
        brief = disk.context("is the listener leaking memory?", strict=True, explain=True)
        bars.append((brief.explain[0].least_fit, brief.notes))
    assert bars[0][0] > bars[1][0] > bars[2][0]
    assert (bars[0][1], bars[2][1]) == ([], ["commit"])
    (root / ".loom/config.toml").write_text("")
    set_config(root, "sensitivity = 3")
    with pytest.raises(ValueError, match='"low", "normal" or "high"'):
        disk.context("pool", strict=True)


def test_explain_says_why_each_near_note_was_shown_or_not(disk, loom):
    fill(disk, NOTES).write(*NOTES["pool"], slug="wrong")
    disk.mark("wrong", "wrong")
    command = "context", "payments time out when I push", "--strict"
    reasons = {
        one["slug"]: (one["shown"], one["reason"]) for one in loom.json(*command, "--explain")["explain"]
    }
    assert reasons == {
        "pool": (True, "it fits"),
        "wrong": (False, "it is disputed"),
        "deploy": (False, "it does not fit well enough"),
    }
    assert "explain" not in loom.json(*command)
    assert b"why\tpool\tShown, since it fits. Fit " in loom(*command, "--explain").stdout
    assert "Not shown, since it is disputed" in loom.at_terminal(*command, "--explain").finish().text
    assert b"names no subject" in loom("context", "go on", "--strict", "--explain").stderr


def test_the_model_is_asked_only_where_it_could_change_the_answer():
    from loom_cli.embedding.local_model import DEFAULT_MODEL, LocalEmbedder

    asked = []

    class Counting(LocalEmbedder):
        def embed_query(self, text):
            asked.append(text)
            return super().embed_query(text)

    nb = fill(Notebook.in_memory(embedder=Counting(DEFAULT_MODEL)), list(NOTES)[:3])
    assert shown(nb, "run the tests and fix them") == []
    assert shown(nb, "payments time out because the connection pool runs dry") == ["pool"]
    assert asked == []
    assert shown(nb, "transactions are timing out under load") == ["pool"]
    assert len(asked) == 1
