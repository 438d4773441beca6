import threading

import pytest
from support import slugs

from loom_cli import LockTimeoutError, StorageError
from loom_cli.workspace import deadline
from loom_cli.workspace.locks import file_lock


def test_an_index_is_built_a_part_at_a_time_and_never_searched_in_part(disk, root):
    for number in range(250):
        (root / f"n{number}.md").write_text(f"pool {number}")
    threading.Event().wait(0.1)  # A file that is this new would be read again.
    for left in (150, 50):
        with deadline.within(0), pytest.raises(StorageError, match=f"{left} files are left"):
            disk.search("pool")
    with deadline.within(0):
        assert len(slugs(disk.search("pool", limit=999))) == 250


def test_a_lock_is_not_waited_for(disk, root):
    failures = []

    def write():
        with deadline.within(0), pytest.raises(LockTimeoutError) as failure:
            disk.write("Title")
        failures.append(str(failure.value))

    with file_lock(str(root / ".loom/local/write.lock")):
        (thread := threading.Thread(target=write)).start()
        thread.join()
    assert "for too long" in failures[0]
