"""Every file and folder under a partition's `.loom/`, and what deleting it would lose.

No other module spells these paths. docs/format.md has the same list, and a test compares the two.
"""

from __future__ import annotations

#: Reaches the team through git.
SHARED = "shared"
#: Is made again from the other files.
CACHE = "cache"
#: Stays in this clone, and cannot be made again.
STATE = "local state"
#: Matters only while a command runs.
TEMPORARY = "temporary"

#: By path, its sort and what it holds. A `*` stands for any name.
CONTENTS: dict[str, tuple[str, str]] = {}


def _entry(path: str, sort: str, holds: str) -> str:
    CONTENTS[path] = sort, holds
    return path


FOLDER = ".loom"
CONFIG = _entry(f"{FOLDER}/config.toml", SHARED, "The format number and the settings.")
PRETTIER = _entry(f"{FOLDER}/.prettierrc.yaml", SHARED, "Keeps prettier from changing the records.")
# Each sort of record has its own folder, since 1.0.0 takes every file in `outcomes` for a run.
OUTCOMES = _entry(f"{FOLDER}/outcomes", SHARED, "A record for each run that ended with a verdict.")
PENDING = _entry(f"{FOLDER}/pending", SHARED, "A record for each run that ended without one.")
VERDICTS = _entry(f"{FOLDER}/verdicts", SHARED, "The verdicts that were given later.")
MARKS = _entry(f"{FOLDER}/marks", SHARED, "The marks on notes.")
MOVES = _entry(f"{FOLDER}/moves", SHARED, "A record for each move, and each change of title.")
REDACTIONS = _entry(f"{FOLDER}/redactions", SHARED, "A record for each redaction of committed text.")

LOCAL = f"{FOLDER}/local"
TRASH = _entry(f"{LOCAL}/trash", STATE, "What was deleted in the last 30 days.")
RESTORED = _entry(
    f"{LOCAL}/restored.json", STATE, "When notes came back from the trash, so that `prune` spares them."
)
RUN_LOGS = _entry(f"{LOCAL}/runs", STATE, "What each open run has read, been shown and written.")
HOOKS = _entry(f"{LOCAL}/hooks", STATE, "Each conversation's journal, and the hooks' log.")
PROMPT_WORDS = _entry(f"{LOCAL}/prompts", STATE, "Checksums of the words of recent prompts.")
PRIVATE = _entry(f"{LOCAL}/private", STATE, "The records, in full, that git gets only in part or not at all.")
MISSES = _entry(f"{LOCAL}/missed.log", STATE, "The searches outside any run that found nothing.")
OLDER_MISSES = _entry(f"{LOCAL}/missed.old", STATE, "Older searches that found nothing.")
CONNECTION = _entry(f"{LOCAL}/connect-*.json", STATE, "What a host's files held before loom was connected.")
UNFINISHED = _entry(f"{LOCAL}/unfinished.json", STATE, "A change of several files, until it is complete.")
LEAVING = _entry(f"{LOCAL}/leaving", STATE, "The files that an unfinished change has moved aside.")
LINK_REPAIRS = _entry(
    f"{LOCAL}/mending.json", STATE, "The links that an interrupted `mv` has still to repair."
)
EDITOR_STATE = _entry(
    f"{LOCAL}/editor-state", STATE, "An editor's own files, while `sync` updates the work tree."
)

INDEX = _entry(f"{LOCAL}/index.db", CACHE, "The notes' words and headers.")
LINK_INDEX = _entry(f"{LOCAL}/links.db", CACHE, "The notes' links.")
TALLY = _entry(f"{LOCAL}/outcomes.db", CACHE, "What the records add up to.")
COMMIT_DATES = _entry(f"{LOCAL}/commits.db", CACHE, "When each note was last committed.")
MEMORY_INDEX = _entry(f"{LOCAL}/memory-*.db", CACHE, "The entries of one large scope of memory.")
VECTORS = _entry(
    f"{LOCAL}/vectors.db", CACHE, "The notes' vectors. Making them again takes the embedder's time."
)
QUERY_VECTORS = _entry(f"{LOCAL}/learned.db", CACHE, "The vectors of the learned queries.")
PRIVATE_CHECKED = _entry(
    f"{LOCAL}/private.txt", CACHE, "The private notes for which uncommitted files have been checked."
)
REDACTIONS_CHECKED = _entry(
    f"{LOCAL}/redacted.txt", CACHE, "The commit up to which redactions have been repeated."
)
GITIGNORE = _entry(f"{LOCAL}/.gitignore", CACHE, "Keeps all of `local/` out of git.")

LOCK = _entry(f"{LOCAL}/*.lock", TEMPORARY, "The locks.")
STAGED = _entry(f"{LOCAL}/tmp", TEMPORARY, "Files that are written and not yet in place.")
ARRIVING = _entry(f"{LOCAL}/arriving", TEMPORARY, "Pulled files that `sync` has not yet put in place.")


def private_twin(path: str) -> str:
    """The place in this clone alone for a record, or a folder of records, that would be shared at `path`."""
    return PRIVATE + path.removeprefix(FOLDER)


def named(pattern: str, name: str) -> str:
    """One of the files that a path with `*` stands for."""
    return pattern.replace("*", name)
