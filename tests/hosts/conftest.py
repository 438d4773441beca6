import os
import shlex
import shutil

import pytest
from drivers import Gemini
from model_server import ModelServer
from real_setup import as_user
from scene import make_project


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives a host on a connected project. A `loom` that comes first on the PATH copies each event."""
    (spy := tmp_path / "bin/loom").parent.mkdir()
    real, copy = shlex.quote(shutil.which("loom")), shlex.quote(str(tmp_path / "events"))
    spy.write_text(
        f'#!/bin/sh\n[ "$1" = hook ] || exec {real} "$@"\n(cat; echo) | tee -a {copy} | {real} "$@"\n'
    )
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    server = ModelServer()

    def start(driver, allow=True):
        make_project(tmp_path / "project", driver.name, allow)
        host = driver(tmp_path / "project", tmp_path / "home", server)
        if allow and driver is Gemini:
            as_user(host, "connect", "gemini", "--global", "--allow")
        return host

    yield start
    server.shutdown()
