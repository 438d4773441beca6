"""Raw files, under the path rules."""

from __future__ import annotations

from base64 import b64encode
from typing import TYPE_CHECKING, Annotated

from loom_cli import limits
from loom_cli.cli import params
from loom_cli.cli.body import edited, given_bytes
from loom_cli.cli.params import argument, flag, option
from loom_cli.cli.render import plain
from loom_cli.cli.render.text import count
from loom_cli.cli.session import Session
from loom_cli.errors import InvalidInputError
from loom_cli.workspace.text import TextFile, is_binary

if TYPE_CHECKING:
    from loom_cli.results import Listing
    from loom_cli.workspace.files import FileEntry

FILES = """Read and write raw files in the notebook's folder.

Paths are relative to the notebook's root and cannot leave it. On a note, these commands obey
its ownership and save a revision.

Examples:
  loom files write todo.txt --body "ship it"
  loom files glob '**/*.txt'
"""

Path = Annotated[str, argument("PATH", "A path relative to the notebook's root.")]
Folder = Annotated[str, argument("PATH", "The folder to look in. Default: the root.")]


def grep(
    session: Session,
    pattern: Annotated[str, argument("PATTERN", "A regular expression.")],
    path: Annotated[str, argument("PATH", "The file or folder to look in. Default: all but revisions.")] = "",
    ignore_case: Annotated[bool, flag("--ignore-case", "Match either case.", "-i")] = False,
    fixed: Annotated[bool, flag("--fixed-strings", "Take the pattern as plain text.", "-F")] = False,
    only_names: Annotated[bool, flag("--files-with-matches", "Print only the paths.", "-l")] = False,
    context: Annotated[int, option("--context", "N", "Also show N lines on each side.", "-C")] = 0,
    glob: Annotated[str | None, option("--glob", "GLOB", "Only files that fit, such as '*.md'.")] = None,
) -> int:
    """Find the lines that match a pattern.

    It prints path:line:text, and exits 1 if nothing matches.

    Examples:
      loom grep -i 'time.?out'
      loom grep -F -C 2 'retry(' guides --glob '*.md'
    """
    session.out.progress.expect_wait("Searching")
    notebook = session.open_notebook()
    result = notebook.grep(pattern, path, ignore_case=ignore_case, fixed=fixed, context=context, glob=glob)
    if only_names:
        session.out.emit(result, lambda: plain.rows(zip(result.matches)))
    else:
        session.out.emit(result, lambda: plain.grep(result), lambda views: views.grep(result))
    return int(not result.matches)


def edit(
    session: Session,
    path: Annotated[str, argument("PATH_OR_NOTE", "A file's path, or a note.")],
    old: Annotated[str | None, argument("OLD", "The exact text to replace.")] = None,
    new: Annotated[str | None, argument("NEW", "What to put in its place.")] = None,
    all: Annotated[bool, flag("--all", "Replace every match.")] = False,
    first: Annotated[bool, flag("--first", "Replace only the first match.")] = False,
) -> None:
    """Replace text in a file or note, or open a note in $EDITOR.

    It prints the number of replacements. In a note that loom wrote, the header is searched only
    if the body has no match.

    Examples:
      loom edit api-rate-limits "100 requests" "200 requests"
      loom edit api-rate-limits
    """
    notebook = session.open_notebook()
    if old is None:
        note = notebook.read_for_update(path)
        with edited(session.out, note.body) as text:
            saved = notebook.update(note.slug, text, if_match=note.etag)
        outcome = "No change to" if saved.etag == note.etag else "Updated"
        session.out.done(saved, saved.slug, f"{outcome} {saved.slug}")
    elif new is None:
        raise InvalidInputError("NEW is missing. Give the new text, or '' to delete the old.")
    else:
        result = notebook.edit(path, old, new, all=all, first=first)
        session.out.done(
            result,
            result.replacements,
            f"{count(result.replacements, 'replacement')} in {result.path}",
        )


def files_read(session: Session, path: Path) -> None:
    """Print a file. A pipe gets its exact bytes.

    Examples:
      loom files read todo.txt
    """
    with session.in_run() as notebook:
        data = notebook.files.read_bytes(path)
    result = {"path": path, "content": None if is_binary(data) else TextFile(data).text}
    if session.out.as_json and result["content"] is None:
        result["base64"] = b64encode(data).decode()
    session.out.emit(result, lambda: plain.exact(data), lambda views: views.text(result["content"]))


def files_write(session: Session, path: Path, body: params.Body = None, file: params.File = None) -> None:
    """Create or replace a file.

    Examples:
      loom files write todo.txt --body "ship it"
      loom files write images/plot.png --file plot.png
    """
    files = session.open_notebook().files
    data = given_bytes(body, file, limits.FILE_BYTES)
    content = body if data is None else data
    if content is None:
        raise InvalidInputError("There is no content. Give --body, or --file (with - for stdin).")
    entry = files.write(path, content)
    session.out.done(entry, entry.path, f"Wrote {entry.path}")


def files_ls(session: Session, path: Folder = "") -> None:
    """List a folder. The names of folders end in /.

    Examples:
      loom files ls guides
    """
    _print_entries(session, session.open_notebook().files.ls(path))


def files_glob(
    session: Session,
    pattern: Annotated[str, argument("GLOB", "* stays within a name, and ** spans folders.")],
    path: Folder = "",
) -> None:
    """List the paths that fit a pattern.

    Examples:
      loom files glob '**/*.csv'
    """
    _print_entries(session, session.open_notebook().files.glob(pattern, path))


def _print_entries(session: Session, entries: Listing[FileEntry]) -> None:
    rows = [(entry.path + ("/" if entry.type == "folder" else ""), entry.size) for entry in entries]
    session.out.emit(entries, lambda: plain.rows(row[:1] for row in rows), lambda views: views.files(rows))


def files_exists(session: Session, path: Path) -> int:
    """Exit 0 if a path exists, and 1 if not.

    Examples:
      loom files exists todo.txt && echo found
    """
    exists = session.open_notebook().files.exists(path)
    session.out.emit({"path": path, "exists": exists}, lambda: None)
    if session.out.at_terminal():
        plain.line(f"{path} {'exists' if exists else 'does not exist'}")
    return int(not exists)


def files_rm(session: Session, path: Path) -> None:
    """Move a file to the trash, or delete a link or an empty folder.

    A note's history goes with it. `loom trash restore` brings both back.

    Examples:
      loom files rm todo.txt
    """
    session.open_notebook().files.rm(path)
    session.out.done({"path": path, "deleted": True}, path, f"Deleted {path}")
