"""A program written against a release gets the answers that the release gave it."""

import json
import os
import re
import subprocess
import sys

import pytest
from needs import needing
from support import PROJECT

# The differences that are more than an added key, and why no caller is hurt.
EXPLAINED = {
    "/Notebook/write/defaults/kind": "None still gives a finding, unless a given header has a kind",
    "/loom write/options/--kind": "the same",
    "/tool read_note/2/properties/version/anyOf": "some hosts refuse a choice of types; both are still taken",
    "/64 export all.jsonl/output/files": "a change of title now leaves a record, which is a file",
    "/65 import all.jsonl --dry-run/output/unchanged": "the same",
    "/loom attribute/options/--commit": "it may be repeated now, and one value means what it did",
}
# A place in a note's file is further down where its header has gained `body_end` or `wording_digest`.
LINE_NUMBER = r".*/line|/36 \| links pool/output/0/3"
pytestmark = pytest.mark.parametrize(
    "part", [*(needing("git", part) for part in ("commands", "library", "surface")), "tools"]
)


def kept_answers(release_name, part):
    return json.loads((PROJECT / f"tests/fixtures/release-{release_name}/{part}.json").read_text())


def answers(release_name, part, folder, variables):
    command = [sys.executable, PROJECT / f"tests/fixtures/release-{release_name}/program.py", part]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def breaks(old, new, place=""):
    """Where `new` differs from `old` by more than added keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from breaks(old[key], new.get(key, "<missing>"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from breaks(*pair, f"{place}/{index}")
    elif place.endswith("/needs") and isinstance(old, str):
        yield from (f"{place}: {name} is required now" for name in set(new.split()) - set(old.split()))
    elif place.endswith("/needs") and isinstance(new, int):
        if new > old:
            yield f"{place}: {new} arguments are required now, not {old}"
    elif re.fullmatch(LINE_NUMBER, place) and type(old) is type(new) and old:
        if int(new) - int(old) not in (0, 1, 2):
            yield f"{place}: {old!r} became {new!r}"
    elif (type(old), old) != (type(new), new) and place not in EXPLAINED:
        yield f"{place}: {old!r} became {new!r}"


def test_today_only_adds_to_the_answers(release_name, part, tmp_path):
    broken = list(breaks(kept_answers(release_name, part), answers(release_name, part, tmp_path, {})))
    assert not broken, "\n".join(broken)


def test_the_kept_answers_are_those_of_the_release(part, tmp_path, release):
    given = answers(release.name, part, tmp_path, release.variables)
    if part == "surface":
        given["MissingExtraError"].pop("name_from", None)  # ImportError has it from Python 3.12 on.
    assert given == kept_answers(release.name, part)
