"""git, export and import."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from loom_cli.cli import params
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError

GIT = """Prepare a clone for merging notebooks with plain git.

Examples:
  loom git setup
"""


def sync(
    session: Session,
    message: Annotated[str | None, option("--message", "TEXT", "The commit's message.", "-m")] = None,
    push_all: Annotated[bool, flag("--push-all", "Also push commits that are not the notebook's.")] = False,
    pull: Annotated[bool, flag("--pull", "Commit, and merge what others pushed, but push nothing.")] = False,
    dry_run: params.DryRun = False,
) -> None:
    """Commit the notebook, merge what others pushed, and push.

    Only the notebook's files are committed, and nothing is forced or discarded. A true conflict
    exits 5 and names the way out.

    Examples:
      loom sync
      loom sync --dry-run
      loom sync --pull
    """
    if session.out.at_terminal() and not dry_run:
        session.out.tell("Syncing...")  # A progress bar would draw over git's password prompt.
    confirm = partial(_confirm_push, session) if session.out.can_ask() else None
    result = session.open_notebook().sync(
        message=message, push_all=push_all, pull=pull, confirm=confirm, dry_run=dry_run
    )
    session.out.emit(result, lambda: plain.synced(result))


def _confirm_push(session: Session, commits: Sequence[str]) -> bool:
    for commit in commits[:20]:
        session.out.tell(f"  {commit}")
    return session.out.confirm(f"Also push {count(len(commits), 'commit')} from outside the notebook?")


def git_setup(session: Session) -> None:
    """Install the merge driver in this clone.

    A plain `git merge` then merges two changes to one note. `loom sync` does this by itself.

    Examples:
      loom git setup
    """
    result = session.open_notebook().git_setup()
    session.out.done(result, result.repository, f"The merge driver is set up in {result.repository}")


def git_merge_driver(
    session: Session,
    base: Annotated[str, argument("BASE", "The common ancestor's file.")],
    ours: Annotated[str, argument("OURS", "Our file, which gets the result.")],
    theirs: Annotated[str, argument("THEIRS", "Their file.")],
    path: Annotated[str, argument("PATH", "The file's path in the repository.")],
) -> int:
    """Merge one file. git calls this.

    Examples:
      loom git merge-driver -- %O %A %B %P
    """
    from loom_cli.git.driver import run_driver

    return int(not run_driver(base, ours, theirs, path))


def export(
    session: Session, file: Annotated[str, argument("FILE", "Where to write. Default: stdout.")] = "-"
) -> None:
    """Write the whole notebook as JSON Lines.

    That is every note, revision, outcome, memory and file, of every user unless --user names one.
    Earlier exports in the notebook's folder are left out.

    Examples:
      loom export backup.jsonl
      loom export | gzip > backup.jsonl.gz
    """
    notebook = session.open_notebook()
    if file != "-":
        result = notebook.export(file)
        session.out.done(result, file, f"Exported {count(result.files, 'file')} to {file}")
    elif sys.stdout.isatty():
        raise InvalidInputError("An export is not for a terminal. Name a file, or pipe it.")
    else:
        session.out.report_skipped(notebook.export(sys.stdout.buffer).skipped)


def import_(
    session: Session,
    source: Annotated[
        str, argument("FILE", "A folder or file of notes, an export, or - for an export on stdin.")
    ],
    dry_run: params.DryRun = False,
) -> None:
    """Take in an export, or copy another tool's notes.

    It reads all that can be a source, such as decision records and rules, and also mulch's records
    and a loomflow workspace. Nothing is overwritten, so it is safe to repeat. Each item that
    cannot be taken is reported.

    Examples:
      loom import backup.jsonl
      loom import docs/adr --dry-run
      loom import .mulch
    """
    result = session.open_notebook().import_(sys.stdin.buffer if source == "-" else source, dry_run=dry_run)
    session.out.emit(result, lambda: plain.imported(result, session.out.at_terminal()), whole=True)
