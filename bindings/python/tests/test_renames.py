"""Tools' old names, and accepted changes."""

import asyncio

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, Field

from callpact import Tool, Toolset, diff, diff_tools
from callpact.integrations.mcp import protect


class Rows(BaseModel):
    most: int = Field(le=9)


class FewerRows(BaseModel):
    most: int = Field(le=5)


def test_a_call_by_an_old_name_reaches_the_tool_at_the_stricter_level() -> None:
    for tools in (
        Toolset({"tidy": Tool(Rows, aliases=["delete"])}),
        Toolset({"tidy": Rows}, aliases={"delete": "tidy"}),
    ):
        result = tools.parse("delete", '{"most": 1}')
        assert result.ok
        assert (result.value, [it.code for it in result.repairs]) == (Rows(most=1), ["tool_alias"])
        assert [tools.parse(name, 'Here you go: {"most": 1}').ok for name in ("tidy", "delete")] == [True, False]
        assert (tools.names, tools.find("delete")) == (["tidy"], "tidy")
    with pytest.raises(ValueError, match="also the name of a tool"):
        Toolset({"tidy": Rows, "delete": Rows}, aliases={"delete": "tidy"})


def test_an_mcp_server_takes_an_old_name() -> None:
    server = protect(MCPServer("test"), aliases={"count": "total"})

    @server.tool()
    def total(most: int) -> int:
        return most

    async def session() -> object:
        async with Client(server) as client:
            return (await client.call_tool("count", {"most": "3"})).structured_content

    assert asyncio.run(session()) == {"result": 3}


def test_a_change_is_accepted_by_its_id() -> None:
    ids = [change.id for change in diff(Rows, FewerRows).changes if change.breaking]
    accepted = diff(Rows, FewerRows, accept=[*ids, "stale"])
    assert (accepted.breaking, accepted.backward.verdict, accepted.unmatched) == (False, "no", ("stale",))
    old, new = [{"name": "a"}, {"name": "b"}], [{"name": "a"}]
    assert not diff_tools(old, new, accept=diff_tools(old, new).changes[0].id).breaking
