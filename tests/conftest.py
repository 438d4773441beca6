import os
import sysconfig

import pytest
from hypothesis import HealthCheck, settings
from needs import need, skip_at_first_use
from support import Loom

from loom_cli import Notebook

settings.register_profile(
    "loom",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("loom")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        need(*marker.args)


@pytest.fixture(autouse=True)
def _skip_where_the_system_falls_short(monkeypatch):
    skip_at_first_use(monkeypatch)


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    """No setting of whoever runs the tests reaches loom or git."""
    prefixes = "LOOM_", "OPENAI_", "GIT_", "CLAUDE_", "CODEX_", "GEMINI_", "CURSOR_", "COPILOT_", "OPENCODE"
    for name in list(os.environ):
        if name.startswith(prefixes) or name in ("EDITOR", "VISUAL", "PAGER", "NO_COLOR"):
            monkeypatch.delenv(name)
    config = tmp_path_factory.mktemp("git") / "config"
    config.write_text(
        "[user]\nname = test\nemail = test@example.org\n[init]\ndefaultBranch = main\n"
        f"[core]\nexcludesFile = {config.with_name('ignore').as_posix()}\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(config.with_name(name.lower())))
    # The embedding model stays cached, while hosts' settings are looked for in an empty home.
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # platformdirs asks Windows itself for the user's folders, unless the last two are set.
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(config.parent))
    monkeypatch.setenv("LOOM_HOOK_SECONDS", "60")  # A busy machine must not fail a test.
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "notebook"


@pytest.fixture
def disk(root):
    return Notebook.open(root, author="alice", create=True)


@pytest.fixture(params=["disk", "memory"])
def nb(request):
    """Tests that take this are the contract: they run on both backends."""
    return request.getfixturevalue("disk") if request.param == "disk" else Notebook.in_memory(author="alice")


@pytest.fixture
def loom(disk, root):
    return Loom(root)
