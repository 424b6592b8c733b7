"""The MCP Python SDK: `server = protect(MCPServer(...))`."""

from dataclasses import replace
from typing import Any, TypeVar

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

from .._options import Unknown
from .._results import Result
from . import _arguments

ServerT = TypeVar("ServerT", bound=MCPServer[Any])


def _with_notice(result: HandlerResult, notice: str) -> HandlerResult:
    if isinstance(result, CallToolResult):
        return result.model_copy(update={"content": [*result.content, TextContent(type="text", text=notice)]})
    if isinstance(result, dict) and "content" in result:
        return result | {"content": [*result["content"], {"type": "text", "text": notice}]}
    return result


def protect(server: ServerT, *, unknown: Unknown = "strip") -> ServerT:
    """Make `server` repair its tools' arguments and answer a refused call with feedback, and return it.

    This covers tools that are added later. Less is repaired for one with the destructive hint.
    """
    _arguments.check_unknown(unknown)

    async def parse(ctx: ServerRequestContext[Any, Any]) -> Result[Any] | None:
        if ctx.method != "tools/call" or not ctx.params:
            return None
        tool = next((it for it in await server.list_tools() if it.name == ctx.params.get("name")), None)
        if tool is None:
            return None
        destructive = bool(tool.annotations and tool.annotations.destructive_hint)
        arguments = ctx.params.get("arguments")
        # The server has no public way to a tool's model.
        own = server._tool_manager.get_tool(tool.name)
        validator = own.fn_metadata.arg_model.__pydantic_validator__ if own else None
        return _arguments.parse(
            tool.input_schema, validator, arguments, unknown=unknown, destructive=destructive, tool=tool.name
        )

    async def repair(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await parse(ctx)
        if result is None or not result.ok or not result.repairs:
            return await call_next(ctx)
        answer = await call_next(replace(ctx, params={**(ctx.params or {}), "arguments": result.value}))
        return _with_notice(answer, result.notice) if result.notice else answer

    async def refuse(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await parse(ctx)
        if result is None or result.ok:
            return await call_next(ctx)
        return CallToolResult(content=[TextContent(type="text", text=result.feedback)], is_error=True)

    # Other middleware sees the arguments that will run, and has its say before feedback shows a schema.
    server.middleware.insert(0, repair)
    server.middleware.append(refuse)
    return server
