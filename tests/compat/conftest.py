import io
import os
import shlex
import subprocess
import sys
import tarfile
from typing import NamedTuple

import pytest
from needs import need
from support import PROJECT

# Both releases call themselves 1.0.0, so the second goes by its commit. Each has a folder in tests/fixtures.
RELEASES = {
    "1.0.0": "a2152a815da86f4e33092cffcbc05eb1421ceb8d",
    "4a1393c": "4a1393c7e13841a6d7e7e360727bd79efa4b4ccd",
}


class Release(NamedTuple):
    name: str
    #: The environment variables under which `loom` and `import loom_cli` are this release.
    variables: dict[str, str]


@pytest.fixture(scope="session", params=RELEASES)
def release_name(request):
    return request.param


@pytest.fixture(scope="session")
def release_folder(release_name, tmp_path_factory):
    """A release's source, from the project's own history, with a `loom` that runs it."""
    need("git", "sh")
    git, commit = ["git", "-C", str(PROJECT)], RELEASES[release_name]
    if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True).returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"This clone lacks the released commit {commit}. Run `git fetch --unshallow`.")
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run([*git, "archive", commit, "loom_cli"], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    (folder / "loom").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m loom_cli "$@"\n')
    (folder / "loom").chmod(0o755)
    return folder


@pytest.fixture
def release(release_name, release_folder):
    variables = {
        "PYTHONPATH": str(release_folder),
        "PATH": f"{release_folder}{os.pathsep}{os.environ['PATH']}",
    }
    done = subprocess.run(["loom", "--version"], capture_output=True, env=os.environ | variables)
    assert done.stdout == b"loom 1.0.0\n", "today's code answered in place of the release"
    return Release(release_name, variables)
