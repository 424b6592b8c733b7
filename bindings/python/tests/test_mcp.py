"""The MCP Python SDK, with a client and a server in one process."""

import asyncio
from typing import Any

from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult
from pydantic import BaseModel

from callpact.integrations.mcp import protect


class Selection(BaseModel):
    paths: list[str]


def call(arguments: dict[str, Any], mode: str = "auto") -> tuple[list[list[str]], CallToolResult]:
    ran: list[list[str]] = []
    server = protect(MCPServer("test"))

    @server.tool()
    def delete(selection: Selection, dry_run: bool = False) -> int:
        ran.append(selection.paths)
        return len(selection.paths)

    async def session() -> CallToolResult:
        async with Client(server, mode=mode) as client:
            return await client.call_tool("delete", arguments)

    return ran, asyncio.run(session())


def test_a_stringified_array_is_repaired_and_a_dropped_key_reported() -> None:
    for mode in ("auto", "legacy"):
        ran, result = call({"selection": {"paths": '["a", "b"]'}, "paths": ["a", "b"]}, mode)
        assert (ran, result.structured_content) == ([["a", "b"]], {"result": 2})
        assert "paths" in result.content[-1].text


def test_a_cut_off_call_never_runs_and_the_model_hears_why() -> None:
    for mode in ("auto", "legacy"):
        ran, result = call({"selection": {"paths": '["a", "b'}}, mode)
        assert (ran, result.is_error) == ([], True)
        assert "selection.paths" in result.content[0].text


def test_a_misspelt_key_is_not_dropped() -> None:
    ran, result = call({"selection": {"paths": ["a"]}, "dry_rnu": True})
    assert ran == []
    assert "dry_run" in result.content[0].text
