"""Helpers that the tests share."""

import hashlib
import json
import os
import re
import select
import signal
import subprocess
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest import mock

from needs import need

from loom_cli import times

PROJECT = Path(__file__).parent.parent


class Loom:
    """The installed command, run as a process on one notebook."""

    def __init__(self, root):
        self.root = root

    def environment(self, **extra):
        return {**os.environ, "LOOM_ROOT": str(self.root), "LOOM_AUTHOR": "alice", **extra}

    def __call__(self, *arguments, stdin=b"", status=0, env=None, **options):
        command = ["loom", *map(str, arguments)]
        environment = self.environment(**(env or {}))
        done = subprocess.run(
            command, input=stdin, capture_output=True, env=environment, timeout=120, **options
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert done.returncode == status, done.stderr.decode()
        return done

    def at_terminal(self, *arguments, env=None, **options):
        return Terminal(["loom", *arguments], self.environment(**(env or {})), **options)

    def json(self, *arguments, **options):
        return json.loads(self("--json", *arguments, **options).stdout)


def git(folder, *arguments, check=True, env=None):
    need("git")
    command = ["git", "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **(env or {})})
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked_files(root):
    """Every file that git would track, with its bytes."""
    found = {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in found.items()
        if not re.search(r"\.loom/local/|^\.git/", name)
    }


def slugs(listing):
    return [note.slug for note in listing]


def bodies(nb, note):
    """The body of each revision, oldest first."""
    return [nb.read(note, version=version.name).body for version in nb.versions(note)]


@contextmanager
def days_ago(days):
    moment = times.now() - timedelta(days=days)
    with mock.patch.object(times, "now", return_value=moment):
        yield


def set_file_age(path, days):
    then = (times.now() - timedelta(days=days)).timestamp()
    os.utime(path, (then, then))


class WordEmbedder:
    """A stand-in that hashes words, for tests of what is embedded rather than of meaning."""

    def __init__(self, name="words", size=64):
        self.name, self.size = name, size
        self.seen = []
        self.calls_left = float("inf")

    def embed(self, texts):
        if self.calls_left <= 0:
            raise ConnectionError("the service is down")
        self.calls_left -= 1
        self.seen += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        vector = [0.0] * self.size
        for word in re.findall(r"\w+", text.lower()):
            vector[hashlib.sha256(word.encode()).digest()[0] % self.size] += 1
        return vector


class Terminal:
    """A program on a pseudo-terminal."""

    def __init__(self, command, environment, columns=100, lines=200, cwd=None):
        need("a pseudo-terminal")
        import fcntl
        import pty
        import termios

        def take_terminal():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        self._screen, own_end = pty.openpty()
        termios.tcsetwinsize(own_end, (lines, columns))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), own_end)
        settings = {**environment, "TERM": environment.get("TEST_TERM", "xterm"), "LANG": "C.UTF-8"}
        settings = {name: value for name, value in settings.items() if name not in ("COLUMNS", "LINES")}
        self._process = subprocess.Popen(
            command, env=settings, cwd=cwd, start_new_session=True, preexec_fn=take_terminal, **streams
        )
        os.close(own_end)
        self._data = b""

    @property
    def raw(self):
        return self._data.decode(errors="replace")

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", self.raw)

    def _read(self):
        assert select.select([self._screen], [], [], 60)[0], self.text
        try:
            self._data += (data := os.read(self._screen, 65536))
        except OSError:
            return False
        return bool(data)

    def wait_for(self, text):
        while text not in self.text:
            assert self._read(), self.text
        return self

    def type(self, keys):
        os.write(self._screen, keys.encode())
        return self

    def finish(self, status=0):
        while self._read():
            pass
        os.close(self._screen)
        assert (self._process.wait(), "Traceback" in self.text) == (status, False), self.text
        return self
