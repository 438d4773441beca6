"""A job that is shared among processes gives what it would in one."""

import os
import sys
from functools import partial

import pytest

from loom_cli.workspace import workers

ITEMS = list(map(str, range(200)))


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)


def with_process(item):
    return item, os.getpid()


def dying(parent, item):
    if item == "70" and os.getpid() != parent:
        os._exit(1)
    return item


def test_results_keep_their_order():
    items, processes = zip(*workers.mapped(with_process, ITEMS), strict=True)
    assert list(items) == ITEMS
    assert len(set(processes)) > 1
    assert os.getpid() not in processes


def test_the_share_of_a_worker_that_dies_is_done_all_the_same():
    assert list(workers.mapped(partial(dying, os.getpid()), ITEMS)) == ITEMS


@pytest.mark.parametrize("executable", ["/no/such/python", "/usr/bin/uwsgi", ""])
def test_without_an_interpreter_to_start(monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert list(workers.mapped(with_process, ITEMS)) == list(map(with_process, ITEMS))


def test_a_module_in_the_current_folder_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    assert list(workers.mapped(int, ITEMS)) == list(range(200))
    assert not (tmp_path / "ran").exists()


@pytest.mark.needs("POSIX signals")
def test_no_worker_outlives_a_job_that_is_given_up():
    results = workers.mapped(with_process, ITEMS * 1000)
    _, process = next(results)
    results.close()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
