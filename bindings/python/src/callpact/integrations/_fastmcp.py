"""FastMCP, which has middleware of its own kind.

There are two layers, as for the MCP SDK's server. Other middleware sees the arguments that will run, and has its say
before feedback shows a schema.
"""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

from fastmcp import FastMCP
from fastmcp.server.dependencies import without_injected_parameters
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.server.middleware.authorization import _requested_version
from fastmcp.tools import FunctionTool, Tool, ToolResult
from mcp.types import TextContent
from pydantic import TypeAdapter

from .._functions import Function
from ._framework import FrameworkGuard, FrameworkOptions, FrameworkTool, Judged, as_text, plain_guard

_Context: TypeAlias = MiddlewareContext[Any]


@functools.lru_cache(maxsize=1024)
def _validator(function: Callable[..., Any]) -> object:
    """What reads a function's arguments as FastMCP does, if that can be built. Else its JSON Schema must do."""
    try:
        return TypeAdapter(Function(without_injected_parameters(function)).arguments).validator
    except (TypeError, NameError):
        return None


def _described(tool: Tool) -> FrameworkTool:
    hints = tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
    validator = _validator(tool.fn) if isinstance(tool, FunctionTool) else None
    return FrameworkTool(tool.name, tool.parameters, validator, hints)


def _call_in(context: _Context) -> str:
    """A call in a form that later changes to it do not reach."""
    return as_text([context.message.name, context.message.arguments, repr(_requested_version(context.message.meta))])


def _as_judged(context: _Context, guard: FrameworkGuard, judged: Judged | None) -> _Context:
    """The call with the tool's own name, and with the arguments that may run."""
    if judged is not None and (name := guard.newest_name(context.message.name)) != context.message.name:
        context = context.copy(message=context.message.model_copy(update={"name": name}))
    if judged is None or not judged.result.ok or judged.is_unchanged:
        return context
    return context.copy(message=context.message.model_copy(update={"arguments": judged.result.value}))


class _Outermost(Middleware):
    def __init__(self, server: FastMCP[Any], options: FrameworkOptions) -> None:
        self._server, self.guard = server, FrameworkGuard(options, sees_every_call=True)
        self.plain_guard = plain_guard(options)
        self.judged: ContextVar[tuple[str, Judged] | None] = ContextVar("judged", default=None)

    async def _check_options(self) -> None:
        if not self.guard.is_checked:
            self.guard.check_options(map(_described, await self._server.list_tools(run_middleware=False)))

    async def judge(self, guard: FrameworkGuard, context: _Context) -> Judged | None:
        await self._check_options()
        called = context.message.name
        tool = await self._server.get_tool(guard.newest_name(called), _requested_version(context.message.meta))
        return await guard.judge_async(_described(tool), context.message.arguments, called=called) if tool else None

    async def on_list_tools(self, context: _Context, call_next: CallNext[Any, Sequence[Tool]]) -> Sequence[Tool]:
        await self._check_options()
        shown = [
            (tool, self.guard.reshapes and self.guard.shown(_described(tool))) for tool in await call_next(context)
        ]
        return [tool.model_copy(update={"parameters": form[0]}) if form else tool for tool, form in shown]

    async def on_call_tool(self, context: _Context, call_next: CallNext[Any, ToolResult]) -> ToolResult:
        judged = await self.judge(self.guard, context)
        if judged is None:
            return await call_next(context)
        context = _as_judged(context, self.guard, judged)
        token = self.judged.set((_call_in(context), judged))
        try:
            result = await call_next(context)
        finally:
            self.judged.reset(token)
        if not (judged.result.ok and judged.result.notice and type(result) is ToolResult):
            return result
        return result.model_copy(
            update={"content": [*result.content, TextContent(type="text", text=judged.result.notice)]}
        )


class _Innermost(Middleware):
    def __init__(self, outer: _Outermost) -> None:
        self._outer = outer

    async def on_call_tool(self, context: _Context, call_next: CallNext[Any, ToolResult]) -> ToolResult:
        call, judged = self._outer.judged.get() or (None, None)
        if call != _call_in(context):
            guard = self._outer.plain_guard if judged and judged.result.ok else self._outer.guard
            judged = await self._outer.judge(guard, context)
            context = _as_judged(context, guard, judged)
        if judged is None or judged.result.ok:
            return await call_next(context)
        return ToolResult([TextContent(type="text", text=judged.result.feedback)], is_error=True)


class _Chain(list[Middleware]):
    """A server's middleware, whose last stays the last when more is added."""

    def append(self, middleware: Middleware) -> None:
        self.insert(-1, middleware)


def add_middleware(server: FastMCP[Any], options: FrameworkOptions) -> None:
    outer = _Outermost(server, options)
    server.middleware = _Chain([outer, *server.middleware, _Innermost(outer)])
