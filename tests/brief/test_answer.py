"""Which part of a note is shown."""

import pytest
from support import slugs

STORY = "Lookups of service names fail when the resolver restarts. " * 15
CURE = "Run a local dnsmasq cache."
TASK = "lookups of service names fail when the resolver restarts"


def quoted(brief):
    return "\n".join(line[2:] for line in brief.text.splitlines() if line.startswith(">"))


@pytest.mark.parametrize(
    "body",
    [
        f"# 4. DNS\n\nDate: 2017-07-14\n\n## Status\n\nAccepted\n\n"
        f"## Context\n\n{STORY}\n\n## Decision\n\n{CURE}",
        f"## Context\n\n{STORY}\n\n## Decision Drivers\n\nCost.\n\n"
        f"## Decision Outcome\n\n{CURE}\n\n## Links\n\nx",
        f"## Problem\n\n{STORY}\n\n## What Didn't Work\n\nPrayer.\n\n"
        f"## Solution\n\n{CURE}\n\n## Prevention\n\nx",
        f"Problem\r\n=======\r\n\r\n{STORY}\r\n\r\nThe fix\r\n=======\r\n\r\n{CURE}\r\n",
        f"## 1. Problem\n\n{STORY}\n\n## 2. Solution: a cache\n\n### Steps\n\n{CURE}",
        f"**Problem:** {STORY}\n\n**Fix:** {CURE}",
        f"## Context\n\n{STORY}\n\n## Guidance\n\n{CURE}",
        f"## Problem\n\n{STORY}\n\n## Lösung\n\n{CURE}",
        f"## Problem\n\n{STORY}\n\n## What we did about it\n\n{CURE}",
        f"## Problem\n\n{STORY}\n\n```md\n## Solution\n\nAn example.\n```\n\n## Resolution\n\n{CURE}",
        f"## Disks\n\nFull.\n\n### Fix\n\nRotate logs.\n\n## DNS\n\n{STORY}\n\n### Fix\n\n{CURE}",
    ],
    ids=range(11),
)
@pytest.mark.parametrize("strict", [True, False])
def test_the_answer_is_shown_and_not_the_problem(nb, body, strict):
    nb.write("DNS", body, slug="dns")
    shown = quoted(nb.context(TASK, strict=strict))
    assert CURE in shown
    assert not any(word in shown for word in ("resolver", "2017", "Prayer", "Rotate", "example", "Cost"))


def test_in_a_guide_the_matching_section_is_shown(nb):
    nb.write("Handbook", f"## Rules\n\n{'Be kind. ' * 80}\n\n## DNS\n\n{TASK}. {CURE}")
    assert quoted(nb.context(TASK, strict=True)).startswith("## DNS")


def test_a_short_note_comes_whole_without_its_title_again(nb):
    nb.write("DNS", f"# DNS\n\n## Problem\n\n{TASK}\n\n## Solution\n\n{CURE}\n")
    brief = nb.context(TASK, strict=True)
    assert quoted(brief) == f"## Problem\n\n{TASK}\n\n## Solution\n\n{CURE}"
    assert "[...]" not in brief.text


def test_a_long_slug_is_said_once_and_a_weaker_match_gets_a_line(nb):
    names = [
        f"network/2026-03-0{day}-lookups-of-service-names-fail-when-the-resolver-restarts" for day in "123"
    ]
    for name in names:
        nb.write("DNS", f"## Problem\n\n{STORY}\n\n## Solution\n\n{(CURE + ' ') * 60}", slug=name)
    text = nb.context(TASK, strict=True).text
    assert [text.count(name) for name in names] == [1, 1, 1]
    assert [line[:3] for line in text.splitlines() if "[network" in line] == ["###", "- D", "- D"]
    assert f"{CURE} [...] (more: `loom read SLUG`)" in text
    assert len(text) < 1500


@pytest.mark.parametrize(
    ("start", "status"),
    [
        ("---\nstatus: superseded by ADR-0011\n---\n", "superseded by ADR-0011"),
        ("---\nStatus: [Deprecated]\n---\n", "Deprecated"),
        ("# DNS\n\n## Status\n\nSuperceded by [11. Mesh](0011-mesh.md)\n\n", "Superceded by 11. Mesh"),
        (
            "# DNS\r\n\r\n## Status\r\n\r\nAccepted\r\n\r\nSuperseded by ADR-0011.\r\n\r\n",
            "Superseded by ADR-0011",
        ),
        ("# DNS\r\r## Status\r\rDeprecated\r\r", "Deprecated"),
        ("# DNS\n\n* **Status:** rejected\n\n", "rejected"),
        ("# DNS\n\n## Status\n\nAccepted\n\nSupersedes [2. Hosts](0002.md)\n\n", None),
        ("---\nstatus: accepted\n---\nThe hosts file is deprecated.\n\n", None),
        ("# DNS\n\n## Status\n\nAccepted\n\n## Options\n\nRejected: a hosts file.\n\n", None),
    ],
)
def test_a_record_that_no_longer_holds_is_left_out_or_flagged(disk, root, loom, start, status):
    (root / "dns.md").write_bytes(f"{start}## Decision\n\n{TASK}. {CURE}\n".encode())
    assert (disk.read("dns").outdated, slugs(disk.search(TASK))) == (status, ["dns"])
    assert disk.context(TASK, strict=True).notes == ([] if status else ["dns"])
    flagged = [
        f"Status: {status}." in loom(*words).stdout.decode() for words in (["list"], ["context", TASK])
    ]
    flagged.append(f"Status: {status}." in loom("read", "dns").stderr.decode())
    flagged.append(f"Status: {status}." in loom.at_terminal("search", "resolver").finish().text)
    assert flagged == [bool(status)] * 4
