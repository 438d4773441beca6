"""The MCP server, beyond its tools."""

import asyncio
import json
import subprocess

import pytest
from mcp import Client, MCPError, StdioServerParameters
from needs import needing


def with_client(loom, session, *arguments, **variables):
    async def main():
        server = StdioServerParameters(
            command="loom", args=["mcp", *arguments], env=loom.environment(**variables)
        )
        async with Client(server) as client:
            return await session(client)

    return asyncio.run(main())


def test_the_brief_is_a_tool_and_a_resource(loom, disk):
    disk.pin(disk.write("Rules", "Test first.").slug)
    disk.write("Connection pool", "It holds forty. " + "More. " * 500, slug="pool")

    async def session(client):
        (resource,) = (await client.list_resources()).resources
        assert "Test first." in (await client.read_resource(resource.uri)).contents[0].text
        assert "forty" in (await client.read_resource("loom://brief/connection%20pool")).contents[0].text
        narrowed = await client.call_tool(
            "get_context", {"task": "connection pool", "by": "nobody", "limit": 1}
        )
        assert narrowed.structured_content["notes"] == []
        brief = await client.call_tool("get_context", {"task": "connection pool", "strict": "true"})
        assert brief.structured_content["notes"] == ["pool"]
        assert "read_note pool" in brief.structured_content["text"]
        for request in (client.read_resource("loom://briefs"), client.call_tool("prune", {})):
            with pytest.raises(MCPError, match="There is no") as refusal:
                await request
            assert refusal.value.code == -32602

    with_client(loom, session)


@pytest.mark.parametrize(
    ("arguments", "note", "kept"), [([], "pool", 1), ([], "no", 0), (["--read-only"], "pool", 0)]
)
def test_reads_that_nobody_reported_stay_as_a_pending_run(loom, disk, arguments, note, kept):
    disk.write("Pool", slug="pool")
    with_client(loom, lambda client: client.call_tool("read_note", {"note": note}), *arguments)
    assert [(run.verdict, run.notes[0].slug) for run in disk.runs()] == [("none", "pool")] * kept


def test_calls_follow_the_conversation_past_a_clear(loom, disk):
    def send(name, chat):
        disk.hook({"hook_event_name": name, "session_id": chat})

    async def session(client):
        for chat in ("first", "second"):
            send("SessionStart", chat)
            await client.call_tool("read_note", {"note": disk.write("Note", slug=chat).slug})
            send("SessionEnd", chat)

    with_client(loom, session, "--host", "claude", CLAUDE_CODE_SESSION_ID="first")
    assert [(run.name, run.notes[0].slug) for run in disk.runs()] == [
        ("second", "second"),
        ("first", "first"),
    ]


@pytest.mark.parametrize("ending", [needing("POSIX signals", "signal"), "closed pipe"])
def test_a_client_may_leave_at_any_moment(loom, disk, ending):
    disk.write("Pool", slug="pool")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["loom", "mcp"], env=loom.environment(), text=True, **pipes) as server:

        def send(method, params=None, **number):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}, **number}),
                file=server.stdin,
                flush=True,
            )

        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        server.stdout.readline()
        send("notifications/initialized")
        send("tools/call", read := {"name": "read_note", "arguments": {"note": "pool"}}, id=2)
        assert "Pool" in server.stdout.readline()
        if ending == "signal":
            server.terminate()
        else:
            server.stdout.close()
            send("tools/list", id=3)
            send("tools/call", read, id=4)
            server.stdin.close()
        assert server.stderr.read() == ""
    assert [run.verdict for run in disk.runs()] == ["none"]
