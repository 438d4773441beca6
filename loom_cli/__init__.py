"""loom: a notebook that agents and people share. The names exported here are the public library.

Each name is imported on first use. It is listed twice: as an import for type checkers, and in `_EXPORTS`.
"""

from importlib import import_module

__version__ = "1.1.0"

# Importing `typing` would take a sixth of a hook's time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from loom_cli.agents.tools import Tool as Tool
    from loom_cli.agents.tools import make_tools as make_tools
    from loom_cli.brief.builder import Brief as Brief
    from loom_cli.brief.explanation import Weighing as Weighing
    from loom_cli.doctor.diagnosis import Diagnosis as Diagnosis
    from loom_cli.doctor.diagnosis import HostState as HostState
    from loom_cli.doctor.duplicates import CopyGroup as CopyGroup
    from loom_cli.embedding.embedders import Embedder as Embedder
    from loom_cli.embedding.semantic import EmbedResult as EmbedResult
    from loom_cli.errors import ConflictError as ConflictError
    from loom_cli.errors import EmbedderError as EmbedderError
    from loom_cli.errors import GitError as GitError
    from loom_cli.errors import InvalidInputError as InvalidInputError
    from loom_cli.errors import LimitError as LimitError
    from loom_cli.errors import LockTimeoutError as LockTimeoutError
    from loom_cli.errors import LoomError as LoomError
    from loom_cli.errors import MissingExtraError as MissingExtraError
    from loom_cli.errors import NewerFormatError as NewerFormatError
    from loom_cli.errors import NoMatchError as NoMatchError
    from loom_cli.errors import NotFoundError as NotFoundError
    from loom_cli.errors import OwnershipError as OwnershipError
    from loom_cli.errors import PathAccessError as PathAccessError
    from loom_cli.errors import SecretError as SecretError
    from loom_cli.errors import StorageError as StorageError
    from loom_cli.git.driver import GitSetup as GitSetup
    from loom_cli.git.sync import SyncPlan as SyncPlan
    from loom_cli.git.sync import SyncResult as SyncResult
    from loom_cli.hosts.connect import Connection as Connection
    from loom_cli.hosts.connect import FileChange as FileChange
    from loom_cli.index.filters import Filters as Filters
    from loom_cli.learning.commits import Commits as Commits
    from loom_cli.links.graph import LinkEnd as LinkEnd
    from loom_cli.links.graph import Links as Links
    from loom_cli.links.move import MoveResult as MoveResult
    from loom_cli.memory.contents import Contents as Contents
    from loom_cli.memory.entry import MemoryEntry as MemoryEntry
    from loom_cli.memory.entry import MemoryHit as MemoryHit
    from loom_cli.memory.store import Memory as Memory
    from loom_cli.notebook import Notebook as Notebook
    from loom_cli.notes.diff import Diff as Diff
    from loom_cli.notes.history import Version as Version
    from loom_cli.notes.model import CodeChange as CodeChange
    from loom_cli.notes.model import Dispute as Dispute
    from loom_cli.notes.model import ListedNote as ListedNote
    from loom_cli.notes.model import Note as Note
    from loom_cli.notes.model import ReadNote as ReadNote
    from loom_cli.notes.note_files import NoteFiles as NoteFiles
    from loom_cli.prune.prune import PruneResult as PruneResult
    from loom_cli.prune.prune import Reason as Reason
    from loom_cli.removal.redactor import Redaction as Redaction
    from loom_cli.removal.trash_bin import Emptied as Emptied
    from loom_cli.removal.trash_bin import TrashBin as TrashBin
    from loom_cli.removal.trash_bin import Trashed as Trashed
    from loom_cli.results import Listing as Listing
    from loom_cli.results import Problem as Problem
    from loom_cli.results import Skipped as Skipped
    from loom_cli.review.decisions import Review as Review
    from loom_cli.review.status import Concern as Concern
    from loom_cli.review.status import Status as Status
    from loom_cli.runs.current import Attribution as Attribution
    from loom_cli.runs.current import Deferred as Deferred
    from loom_cli.runs.current import Run as Run
    from loom_cli.runs.stats import Holdout as Holdout
    from loom_cli.runs.stats import HookCost as HookCost
    from loom_cli.runs.stats import Miss as Miss
    from loom_cli.runs.stats import NoteUse as NoteUse
    from loom_cli.runs.stats import Period as Period
    from loom_cli.runs.stats import Rate as Rate
    from loom_cli.runs.stats import Stats as Stats
    from loom_cli.runs.verdicts import Judgement as Judgement
    from loom_cli.runs.verdicts import RunInfo as RunInfo
    from loom_cli.runs.verdicts import UsedNote as UsedNote
    from loom_cli.search.hits import Hit as Hit
    from loom_cli.search.hits import SearchResults as SearchResults
    from loom_cli.search.listing import NoteStream as NoteStream
    from loom_cli.search.request import Explanation as Explanation
    from loom_cli.search.similar import SimilarNote as SimilarNote
    from loom_cli.search.sorting import TagCount as TagCount
    from loom_cli.sources.source_list import SourceInfo as SourceInfo
    from loom_cli.sources.source_list import SourceList as SourceList
    from loom_cli.sources.source_list import SourcesInUse as SourcesInUse
    from loom_cli.transfer.importer import ImportResult as ImportResult
    from loom_cli.transfer.jsonl import ExportResult as ExportResult
    from loom_cli.workspace.files import EditResult as EditResult
    from loom_cli.workspace.files import FileEntry as FileEntry
    from loom_cli.workspace.grep import GrepLine as GrepLine
    from loom_cli.workspace.grep import GrepResult as GrepResult

_EXPORTS = {
    "agents.tools": "Tool make_tools",
    "brief.builder": "Brief",
    "brief.explanation": "Weighing",
    "doctor.diagnosis": "Diagnosis HostState",
    "doctor.duplicates": "CopyGroup",
    "embedding.embedders": "Embedder",
    "embedding.semantic": "EmbedResult",
    "errors": (
        "ConflictError EmbedderError GitError InvalidInputError LimitError LockTimeoutError LoomError "
        "MissingExtraError NewerFormatError NoMatchError NotFoundError OwnershipError PathAccessError "
        "SecretError StorageError"
    ),
    "git.driver": "GitSetup",
    "git.sync": "SyncPlan SyncResult",
    "hosts.connect": "Connection FileChange",
    "index.filters": "Filters",
    "learning.commits": "Commits",
    "links.graph": "LinkEnd Links",
    "links.move": "MoveResult",
    "memory.contents": "Contents",
    "memory.entry": "MemoryEntry MemoryHit",
    "memory.store": "Memory",
    "notebook": "Notebook",
    "notes.diff": "Diff",
    "notes.history": "Version",
    "notes.model": "CodeChange Dispute ListedNote Note ReadNote",
    "notes.note_files": "NoteFiles",
    "prune.prune": "PruneResult Reason",
    "removal.redactor": "Redaction",
    "removal.trash_bin": "Emptied TrashBin Trashed",
    "sources.source_list": "SourceInfo SourceList SourcesInUse",
    "results": "Listing Problem Skipped",
    "review.decisions": "Review",
    "review.status": "Concern Status",
    "runs.current": "Attribution Deferred Run",
    "runs.stats": "Holdout HookCost Miss NoteUse Period Rate Stats",
    "runs.verdicts": "Judgement RunInfo UsedNote",
    "search.hits": "Hit SearchResults",
    "search.listing": "NoteStream",
    "search.request": "Explanation",
    "search.similar": "SimilarNote",
    "search.sorting": "TagCount",
    "transfer.importer": "ImportResult",
    "transfer.jsonl": "ExportResult",
    "workspace.files": "EditResult FileEntry",
    "workspace.grep": "GrepLine GrepResult",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}

# Hidden from type checkers, which would otherwise accept any misspelled name.
if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'loom_cli' has no attribute {name!r}")
        return getattr(import_module(f"loom_cli.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULE_OF, "__version__"]
