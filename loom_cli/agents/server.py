"""The tools and the brief, served over the Model Context Protocol on standard input and output."""

from __future__ import annotations

import asyncio
import json
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from loom_cli import __version__
from loom_cli.agents.arguments import Json
from loom_cli.agents.server_runs import ServerRuns
from loom_cli.agents.tool import Tool, offer
from loom_cli.agents.tools import chosen_tools
from loom_cli.agents.tools.brief import get_context
from loom_cli.errors import MissingExtraError, how_to_add
from loom_cli.notebook import Notebook
from loom_cli.workspace.pipes import is_closed_pipe
from loom_cli.workspace.user_folders import is_stand_in, personal_root

_SHARED = "A notebook shared with other agents and people."
_PERSONAL = "The user's personal notebook, for what is true of them or their machine in every project."
_INSTRUCTIONS = (
    "Call get_context before you start a task, read the notes that look useful, and write down what the "
    "next agent should not have to work out again."
)
_BRIEF = "loom://brief"
_MARKDOWN = "text/markdown"


def serve(
    notebook: Notebook,
    *,
    run_id: str | None,
    questions: bool,
    files: bool,
    scope: str | None,
    read_only: bool,
    host: str | None = None,
    personal: Notebook | None = None,
) -> None:
    """Serve until the client closes the connection.

    With a `run_id`, whoever made the run attributes it. Without one the server offers report_outcome.
    With `personal`, the tools can write to that notebook too.
    """
    notebook = notebook.acting_as(agent=host or notebook.agent or "mcp")
    # What was saved in the stand-in would show in every other project that has no notebook.
    is_real = not (notebook.root and is_stand_in(notebook.root))
    tools = [get_context, *chosen_tools(questions, files and is_real, scope is not None and is_real)]
    whose = _SHARED if is_real and notebook.root != personal_root() else _PERSONAL
    with notebook.run(run_id) as own:
        runs = ServerRuns(notebook, own, host, is_given=run_id is not None, keeps_reads=not read_only)
        tools += [runs.report_tool()] if run_id is None else []
        offered = offer([one for one in tools if one.read_only or not read_only], notebook, scope, personal)
        try:
            asyncio.run(_serve(offered, runs, f"{whose} {_INSTRUCTIONS}"))
        except* OSError as errors:
            # A closed pipe means that the client left in the middle of a call.
            _, others = errors.split(is_closed_pipe)
            if others:
                raise others from None
        finally:
            runs.close()


def _end_on_signals(close: Callable[[], None]) -> None:
    """Close and exit at once when a client sends a signal: the thread reading stdin cannot be cancelled."""

    def end(number: int) -> None:
        try:
            close()
        finally:
            os._exit(128 + number)

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        with suppress(AttributeError, NotImplementedError, RuntimeError):  # On Windows, or in a thread.
            number = getattr(signal, name)
            asyncio.get_running_loop().add_signal_handler(number, end, number)


async def _serve(tools: Sequence[Tool], runs: ServerRuns, instructions: str) -> None:
    try:
        from mcp import MCPError, types
        from mcp.server.lowlevel import Server
        from mcp.server.stdio import stdio_server
    except ImportError:
        raise MissingExtraError("The MCP server needs the `mcp` extra. " + how_to_add("mcp")) from None
    by_name = {one.name: one for one in tools}

    def described(one: Tool) -> types.Tool:
        hints = types.ToolAnnotations(
            read_only_hint=one.read_only, destructive_hint=one.destructive, open_world_hint=False
        )
        return types.Tool(
            name=one.name, description=one.description, input_schema=one.input_schema, annotations=hints
        )

    async def call(name: str, arguments: Json | None, params: Any) -> str:
        with runs.for_call(params.meta):
            result = await by_name[name].acall(arguments)
        # A file name may hold bytes that are not UTF-8, which the protocol cannot carry.
        return json.dumps(result, ensure_ascii=False).encode(errors="replace").decode()

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[described(one) for one in tools])

    async def call_tool(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in by_name:
            unknown = f"There is no tool `{params.name[:100]}`. Use one of {', '.join(by_name)}."
            raise MCPError(types.INVALID_PARAMS, unknown)
        text = await call(params.name, params.arguments, params)
        result = json.loads(text)
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], structured_content=result, is_error="error" in result)

    async def list_resources(_context: Any, _params: Any) -> types.ListResourcesResult:
        about = "Pinned notes, decisions, proven notes and open questions."
        brief = types.Resource(name="brief", uri=_BRIEF, description=about, mime_type=_MARKDOWN)
        return types.ListResourcesResult(resources=[brief])

    async def list_templates(_context: Any, _params: Any) -> types.ListResourceTemplatesResult:
        about = "What the notebook holds for a task."
        template = types.ResourceTemplate(
            name="brief-for-task", uri_template=_BRIEF + "/{task}", description=about, mime_type=_MARKDOWN
        )
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(
        _context: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if not f"{params.uri}/".startswith(_BRIEF + "/"):
            raise MCPError(types.INVALID_PARAMS, f"There is no such resource. Read {_BRIEF}.")
        task = unquote(str(params.uri)[len(_BRIEF) + 1 :])
        brief = json.loads(await call("get_context", {"task": task}, params))
        if "error" in brief:
            raise MCPError(types.INTERNAL_ERROR, brief["error"]["message"])
        text = types.TextResourceContents(uri=params.uri, text=brief["text"], mime_type=_MARKDOWN)
        return types.ReadResourceResult(contents=[text])

    server = Server(
        "loom",
        version=__version__,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    _end_on_signals(runs.close)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
