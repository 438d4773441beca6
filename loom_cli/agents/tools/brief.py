"""The brief as a tool."""

from typing import Annotated, Unpack

from loom_cli.agents.arguments import AtLeast, Json
from loom_cli.agents.paging import OUTPUT_CHARS
from loom_cli.agents.tool import Call, tool
from loom_cli.brief.builder import BriefRequest, make_brief
from loom_cli.hints import Command, Surface
from loom_cli.index.filters import Filters


class _WithTools(Surface):
    def command(self, command: Command) -> str | None:
        return "read_note" if command.words == "read" else None


@tool("context", read_only=True)
def get_context(
    call: Call,
    task: Annotated[str | None, "What you are about to do, in a sentence or two."] = None,
    strict: Annotated[bool, "Only notes that plainly fit the task, and perhaps none."] = False,
    max_chars: Annotated[int, "The longest that the brief may be.", AtLeast(1)] = 8000,
    file: Annotated[list[str] | None, "Files that you are working on, to get the notes about them."] = None,
    limit: Annotated[int | None, "At most this many notes for the task.", AtLeast(1)] = None,
    **filters: Unpack[Filters],
) -> Json:
    """Get what you should know before you start a task: pinned notes, the passages that fit it, and
    open questions. Open a note with read_note if you need all of it.
    """
    request = BriefRequest(
        task, min(max_chars, OUTPUT_CHARS), filters, strict, limit, surface=_WithTools(), files=file or ()
    )
    brief = make_brief(call.nb._partition, request, call.memory)
    return {"text": brief.text, "notes": brief.notes, "warnings": brief.warnings}
