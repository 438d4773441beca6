"""Skips a test that needs what this system lacks, and gives that as the reason."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import SkipTest

import pytest

IS_WINDOWS = sys.platform == "win32"


def _can_make_links():
    """Windows allows it only to some accounts. Wine reports success, and makes nothing."""
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        os.symlink("target", Path(folder, "link"))
        return Path(folder, "link").is_symlink()
    return False


def _heeds_case():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "name").touch()
        return not Path(folder, "NAME").exists()


def _takes_any_bytes():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        Path(folder, "\udce9").touch()
        return True
    return False


FEATURES = {
    "a disk that heeds case": _heeds_case(),
    "symbolic links": not IS_WINDOWS or _can_make_links(),
    "a pseudo-terminal": not IS_WINDOWS,
    "fork": not IS_WINDOWS,
    "POSIX signals": not IS_WINDOWS,
    "POSIX permissions": not IS_WINDOWS,
    "renaming of open files": not IS_WINDOWS,
    "POSIX resource limits": not IS_WINDOWS,
    "names that are not Unicode": not IS_WINDOWS and _takes_any_bytes(),
    "names that Windows forbids": not IS_WINDOWS,
}


def need(*things):
    """Skip where one of FEATURES is missing, or a program. CI installs all the programs."""
    for thing in things:
        if thing in FEATURES:
            if not FEATURES[thing]:
                pytest.skip(f"needs {thing}")
        elif not os.environ.get("CI") and shutil.which(thing) is None:
            pytest.skip(f"{thing} is not installed")


def needing(thing, *values):
    """A case for `parametrize` that alone needs something."""
    return pytest.param(*values, marks=pytest.mark.needs(thing))


def skip_at_first_use(monkeypatch):
    """On Windows, skip a test once it starts a shell or makes a link, so that it need not say so."""
    if not IS_WINDOWS:
        return
    start = subprocess.Popen.__init__

    def start_unless_shell(process, command, *arguments, **options):
        # With `shell`, Windows would give a line that was written for sh to cmd.exe.
        if options.get("shell") or command[0] == "/bin/sh" or str(command[0]).endswith(".sh"):
            pytest.skip("needs /bin/sh")
        if command[0] in ("sh", "bash"):
            need(command[0])
        start(process, command, *arguments, **options)

    def refuse_link(*_arguments, **_options):
        # pytest links to each temporary folder that it makes. It ignores this error, but not its own skip.
        raise SkipTest("needs symbolic links")

    monkeypatch.setattr(subprocess.Popen, "__init__", start_unless_shell)
    if not FEATURES["symbolic links"]:
        monkeypatch.setattr(Path, "symlink_to", refuse_link)
