"""Closes the conversations that have ended or fallen silent, and deletes old journals."""

from __future__ import annotations

import time
from contextlib import suppress

from loom_cli.conversations.journal import CLOSED, LOCK, OPEN, Journal
from loom_cli.conversations.lazy_notebook import LazyNotebook
from loom_cli.conversations.local import TIES, Local
from loom_cli.errors import GitError, LoomError

_KEPT_SECONDS = 30 * 86400


def close_finished(notebook: LazyNotebook) -> None:
    """A conversation that cannot be closed holds up no other. The first failure is raised at the end."""
    journals = [Journal(notebook.local, name) for name in notebook.local.names(OPEN)]
    journals.sort(key=lambda journal: journal.active_at or 0, reverse=True)
    failures = []
    for journal in journals:
        try:
            if journal.is_over:
                _close(notebook, journal)
        except LoomError as error:
            failures.append(error)
    _delete_old(notebook.local)
    if failures:
        raise failures[0]


def _close(notebook: LazyNotebook, journal: Journal) -> None:
    from loom_cli.conversations.conversation import locked

    with locked(journal):
        if journal.is_over:  # Another hook may have closed or resumed it meanwhile.
            if journal.is_open:
                journal.stop_clock()
                checks = notebook.checks(journal)
                # After hours of silence, a change to the code is no longer the conversation's.
                if journal.state.has_ended:
                    with suppress(GitError):  # The results then do not stand.
                        checks.compare_code()
                notebook.recorder(journal).end_run(checks.verdict())
            journal.close()
    notebook.local.remove(journal.name + LOCK)


def _delete_old(local: Local) -> None:
    oldest_kept = time.time() - _KEPT_SECONDS
    for ending in (CLOSED, OPEN, TIES):
        for name in local.names(ending):
            changed_at = local.changed_at(name + ending)
            if changed_at and changed_at < oldest_kept:
                local.remove(name + ending)
