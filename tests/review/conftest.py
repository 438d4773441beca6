import pytest
from support import git

from loom_cli import Notebook


@pytest.fixture
def project(tmp_path):
    """A clone with some code and a notebook, all of it pushed."""
    folder = tmp_path / "project"
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(tmp_path, "clone", "-q", "remote.git", folder)
    (folder / "pay.py").write_text("def pay():\n    tries = 3\n    return tries\n")
    Notebook.init(folder / "notebook")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    git(folder, "push", "-qu", "origin", "main")
    return folder


@pytest.fixture
def alice(project):
    return Notebook.open(project / "notebook", author="alice")


@pytest.fixture
def agent(alice):
    return alice.acting_as(agent="claude")


@pytest.fixture
def teammate(project, tmp_path):
    """Gives the notebook in a new clone of what has been pushed."""

    def clone():
        git(tmp_path, "clone", "-q", "remote.git", "other")
        return Notebook.open(tmp_path / "other" / "notebook", author="carol")

    return clone
