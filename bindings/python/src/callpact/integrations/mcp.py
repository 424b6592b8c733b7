"""The MCP Python SDK and FastMCP: `server = protect(MCPServer(...))`."""

import sys
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar, Unpack, cast
from weakref import WeakKeyDictionary

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolResult, TextContent, Tool
from pydantic import BaseModel

from .. import _native
from ._framework import FrameworkGuard, FrameworkOptions, FrameworkTool, Judged, as_text, plain_guard

ServerT = TypeVar("ServerT")
_Context = ServerRequestContext[Any, Any]

_protected_with: WeakKeyDictionary[Any, FrameworkOptions] = WeakKeyDictionary()
"""The options of each protected server, for the command."""


def _with_notice(result: HandlerResult, notice: str) -> HandlerResult:
    if isinstance(result, CallToolResult):
        return result.model_copy(update={"content": [*result.content, TextContent(type="text", text=notice)]})
    if isinstance(result, dict) and "content" in result:
        return result | {"content": [*result["content"], {"type": "text", "text": notice}]}
    return result


def _call_in(ctx: _Context) -> str:
    """The name and the arguments of a call, in a form that later changes to them do not reach."""
    return as_text([(ctx.params or {}).get(key) for key in ("name", "arguments")])


def _as_judged(ctx: _Context, guard: FrameworkGuard, judged: Judged) -> _Context:
    """The call with the tool's own name, and with the arguments that may run."""
    params = ctx.params or {}
    if (name := guard.newest_name(params["name"])) != params["name"]:
        ctx = replace(ctx, params={**params, "name": name})
    if not judged.result.ok or judged.is_unchanged:
        return ctx
    return replace(ctx, params={**(ctx.params or {}), "arguments": judged.result.value})


class _Middleware:
    """Two layers. Other middleware sees the arguments that will run, and has its say before feedback shows a schema."""

    def __init__(self, server: MCPServer[Any], options: FrameworkOptions) -> None:
        self._server, self._guard = server, FrameworkGuard(options, sees_every_call=True)
        self._plain_guard = plain_guard(options)
        self._judged: ContextVar[tuple[str, Judged] | None] = ContextVar("judged", default=None)

    def _described(self, tool: Tool) -> FrameworkTool:
        # The server has no public way to a tool's model.
        own = self._server._tool_manager.get_tool(tool.name)
        validator = own.fn_metadata.arg_model.__pydantic_validator__ if own else None
        hints = tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
        return FrameworkTool(tool.name, tool.input_schema, validator, hints)

    async def _tools(self) -> dict[str, Tool]:
        tools = await self._server.list_tools()
        self._guard.check_options(map(self._described, tools))
        return {tool.name: tool for tool in tools}

    async def _judge(self, guard: FrameworkGuard, ctx: _Context) -> Judged | None:
        params = ctx.params or {}
        name = params.get("name")
        tool = (await self._tools()).get(guard.newest_name(name)) if isinstance(name, str) else None
        return await guard.judge_async(self._described(tool), params.get("arguments"), called=name) if tool else None

    async def _reshaped(self, listing: HandlerResult) -> HandlerResult:
        tools = await self._tools()
        if not self._guard.reshapes or listing is None:
            return listing
        if isinstance(listing, BaseModel):
            listing = listing.model_dump(mode="json", by_alias=True, exclude_none=True)

        def reshaped(listed: dict[str, Any]) -> dict[str, Any]:
            shown = listed["name"] in tools and self._guard.shown(self._described(tools[listed["name"]]))
            return listed | {"inputSchema": shown[0]} if shown else listed

        return listing | {"tools": [reshaped(it) for it in listing["tools"]]}

    async def outermost(self, ctx: _Context, call_next: CallNext) -> HandlerResult:
        if ctx.method == "tools/list":
            return await self._reshaped(await call_next(ctx))
        judged = await self._judge(self._guard, ctx) if ctx.method == "tools/call" else None
        if judged is None:
            return await call_next(ctx)
        ctx = _as_judged(ctx, self._guard, judged)
        token = self._judged.set((_call_in(ctx), judged))
        try:
            answer = await call_next(ctx)
        finally:
            self._judged.reset(token)
        return _with_notice(answer, judged.result.notice) if judged.result.ok and judged.result.notice else answer

    async def innermost(self, ctx: _Context, call_next: CallNext) -> HandlerResult:
        if ctx.method != "tools/call":
            return await call_next(ctx)
        call, judged = self._judged.get() or (None, None)
        if call != _call_in(ctx):
            judged = await self._judge(self._plain_guard if judged and judged.result.ok else self._guard, ctx)
            ctx = _as_judged(ctx, self._guard, judged) if judged else ctx
        if judged is None or judged.result.ok:
            return await call_next(ctx)
        asked_for_task = (ctx.params or {}).get("task") is not None
        answer, is_error = _native.Toolset.mcp_refusal(judged.result.feedback, asked_for_task)
        if is_error:
            raise MCPError(answer["code"], answer["message"])
        return CallToolResult.model_validate(answer)


def protect(server: ServerT, **options: Unpack[FrameworkOptions]) -> ServerT:
    """Make `server` repair its tools' arguments and answer a refused call with feedback, and return it.

    This covers tools that are added later, so the names in the options are checked at the first request.
    """
    if (fastmcp := sys.modules.get("fastmcp")) and isinstance(server, fastmcp.FastMCP):
        from ._fastmcp import add_middleware

        add_middleware(cast(Any, server), options)
        _protected_with[server] = options
        return server
    if not isinstance(server, MCPServer):
        raise TypeError(f"expected the MCP SDK's MCPServer or a FastMCP, not {type(server).__name__}")
    middleware = _Middleware(server, options)
    server.middleware.insert(0, middleware.outermost)
    server.middleware.append(middleware.innermost)
    _protected_with[server] = options
    return server
