"""Decides which run each call of the MCP server belongs to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated

from loom_cli.agents.arguments import Json
from loom_cli.agents.tool import Call, Declared, tool
from loom_cli.conversations.joining import run_of_server
from loom_cli.notebook import Notebook
from loom_cli.runs.current import Run
from loom_cli.workspace.discovery import home_of

_joined: ContextVar[Run | None] = ContextVar("loom_joined", default=None)


class ServerRuns:
    """A call belongs to the run of the host's conversation, or else to `own`, the server's run.

    If `is_given`, the user named `own`: every call belongs to it, and the server does not end it.
    """

    def __init__(
        self, notebook: Notebook, own: Run, host: str | None, *, is_given: bool, keeps_reads: bool
    ) -> None:
        self._notebook = notebook
        self._own = own
        self._host = host
        self._is_given = is_given
        self._keeps_reads = keeps_reads

    @contextmanager
    def for_call(self, metadata: object) -> Iterator[None]:
        """`metadata` is the call's `_meta`, in which some hosts name the conversation."""
        joined = home = None
        if not self._is_given and self._notebook.root:
            fields = metadata if isinstance(metadata, Mapping) else {}
            home = home_of(self._notebook.root)
            joined = run_of_server(home, self._host, fields)
        if joined is None:
            yield
            return
        with self._notebook.run(joined.run, home=home) as run:
            token = _joined.set(run)
            try:
                yield
            finally:
                _joined.reset(token)

    def report_tool(self) -> Declared:
        @tool()
        def report_outcome(_call: Call, success: Annotated[bool, "Whether the task succeeded."]) -> Json:
            """Call this once when a task ends. The notes read since the last call are credited with its
            outcome, so that those which help rank higher.
            """
            return (_joined.get() or self._own).attribute(success).to_dict()

        return report_outcome

    def close(self) -> None:
        """Few agents report an outcome. Keep their reads as a pending run, which its commits can judge."""
        if self._is_given:
            return
        if self._keeps_reads and self._own.has_used_notes():
            self._own.attribute(pending=True)
        else:
            self._own.discard()
