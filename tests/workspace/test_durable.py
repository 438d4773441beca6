import os
import subprocess
import sys

import pytest

from loom_cli.workspace import durable


@pytest.mark.parametrize("count", [3, 40])
def test_every_file_is_flushed_and_a_failure_is_heard(tmp_path, monkeypatch, count):
    files, flushed = [tmp_path / str(number) for number in range(count)], []
    for file in files:
        file.touch()
    monkeypatch.setattr(durable, "sync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))
    durable.sync_files(list(map(str, files)))
    assert sorted(flushed) == sorted(file.stat().st_ino for file in files)
    with pytest.raises(FileNotFoundError):
        durable.sync_files([*map(str, files), str(tmp_path / "absent")])


# Appends as on Windows, where finding the end and writing there are two steps.
APPENDER = """
import os, sys, threading, time
from loom_cli.workspace import durable

def seek_then_write(descriptor, data):
    os.lseek(descriptor, 0, os.SEEK_END)
    time.sleep(0)
    os.write(descriptor, data)

if sys.platform != "win32":
    os.O_APPEND, durable.write_all, durable._APPEND_IS_ATOMIC = 0, seek_then_write, False

def add(thread):
    for line in range(500):
        durable.append(sys.argv[1], f"{sys.argv[2]} {thread} {line}\\n".encode(), flush=False)

for thread in range(4):
    threading.Thread(target=add, args=[thread]).start()
"""


def test_threads_and_processes_keep_every_line_where_appending_is_not_atomic(tmp_path):
    log = tmp_path / "log"
    writers = [subprocess.Popen([sys.executable, "-c", APPENDER, str(log), name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    expected = [f"{name} {thread} {line}" for name in "ab" for thread in range(4) for line in range(500)]
    assert sorted(log.read_text().splitlines()) == sorted(expected)
