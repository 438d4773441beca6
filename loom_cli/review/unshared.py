"""What git has not committed, or no remote is known to have. No remote is asked."""

from __future__ import annotations

from loom_cli.errors import GitError
from loom_cli.index.catalogue import titles_of
from loom_cli.notes.layout import slug_at
from loom_cli.partition import Partition
from loom_cli.workspace import paths
from loom_cli.workspace.gitcmd import for_looking_back
from loom_cli.workspace.snapshot import Reading
from loom_cli.workspace.work_tree import work_tree_of


def unshared_notes(partition: Partition, index: Reading) -> tuple[list[tuple[str, str, str]], int]:
    """The slug and title of each note with what it lacks, and the number of other files."""
    try:
        files = _unshared_files(partition.backend.root)
    except GitError as error:
        partition.reporter.warn("What is not yet shared is unknown. " + str(error))
        return [], 0
    is_note = partition.store.layout.is_note
    notes = {slug_at(partition.backend, path): why for path, why in sorted(files.items()) if is_note(path)}
    titles = titles_of(index, notes)
    listed = [
        (slug, titles.get(slug, ""), why if slug in titles else f"Deleted. {why}")
        for slug, why in notes.items()
    ]
    return listed, len(files) - len(notes)


def _unshared_files(root: str | None) -> dict[str, str]:
    if root is None or work_tree_of(root) is None:
        return {}
    git = for_looking_back(root)
    prefix = git.text("rev-parse", "--show-prefix")
    options = "-z", "--no-renames"
    changes = git.names("status", "--porcelain", "--untracked-files=all", *options, "--", ".")
    files = dict.fromkeys((change[3:] for change in changes), "Not committed.")
    if git.text("remote"):
        unpushed = "--ignore-missing", "HEAD", "--not", "--remotes"
        logged = git.names(
            "log", "--format=", "--no-show-signature", "--name-only", *options, *unpushed, "--", "."
        )
        files = dict.fromkeys(logged, "Not pushed.") | files
    inside = {path.removeprefix(prefix): why for path, why in files.items()}
    return {path: why for path, why in inside.items() if not path.startswith(f"{paths.USERS}/")}
