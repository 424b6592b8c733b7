"""`protect` with the real FastMCP, and a client in the same process."""

import asyncio
from typing import Annotated, Any

from fastmcp import Client, Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.middleware import Middleware
from pydantic import BaseModel, BeforeValidator

import callpact
from callpact.integrations.mcp import protect


class Selection(BaseModel):
    paths: list[str]


def server_of(ran: list[object], **options: Any) -> FastMCP:
    server = protect(FastMCP("test"), **options)

    @server.tool
    def archive(selection: Selection, context: Context, dry_run: bool = False) -> int:
        ran.append(selection.paths)
        return len(selection.paths)

    @server.tool
    def pay(
        cents: Annotated[int, BeforeValidator(lambda it: round(float(it) * 100) if isinstance(it, str) else it)],
    ) -> None:
        ran.append(cents)

    return server


def call(server: FastMCP, name: str, arguments: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    async def session() -> tuple[Any, dict[str, Any]]:
        async with Client(server) as client:
            listed = {tool.name: tool.input_schema for tool in await client.list_tools()}
            return await client.call_tool(name, arguments, raise_on_error=False), listed

    return asyncio.run(session())


def test_a_call_is_repaired_and_a_dropped_key_reported() -> None:
    ran = []
    result, listed = call(server_of(ran), "archive", {"selection": {"paths": '["a", "b"]'}, "paths": ["a", "b"]})
    assert (ran, result.data, [*listed]) == ([["a", "b"]], 2, ["archive", "pay"])
    assert "paths" in result.content[-1].text


def test_a_misspelt_key_never_runs() -> None:
    ran = []
    result, _ = call(server_of(ran), "archive", {"selection": {"paths": ["a"], "pathz": ["b"]}, "dry_rnu": True})
    assert (ran, result.is_error) == ([], True)
    assert all(part in result.content[0].text for part in ("dry_run", "pathz"))


def test_a_tools_own_converter_gets_what_was_sent() -> None:
    ran = []
    call(server_of(ran), "pay", {"cents": "12"})
    assert ran == [1200]


def test_a_contract_changes_what_is_listed() -> None:
    move = {"move": {"from": "/amount", "to": "/cents"}}
    versions = {1: {"def": {"amount": "number.integer"}}, 2: {"def": {"cents": "number.integer"}, "migrate": [move]}}
    ran, contract = [], callpact.Contract({"contract": "payment", "write": 1, "versions": versions})
    _, listed = call(server_of(ran, contracts={"pay": contract}), "pay", {"amount": 5})
    assert (ran, [*listed["pay"]["properties"]]) == ([5], ["amount"])


def test_middleware_that_is_added_later_has_its_say_before_the_feedback() -> None:
    class Deny(Middleware):
        async def on_call_tool(self, context: Any, call_next: Any) -> Any:
            raise ToolError("denied")

    server = server_of([])
    server.add_middleware(Deny())
    assert call(server, "archive", {"dry_rnu": True})[0].content[0].text == "denied"
