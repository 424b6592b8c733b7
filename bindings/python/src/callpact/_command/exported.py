"""Describing a program's schema, tools or contract for the command."""

import asyncio
import inspect
import sys
from collections.abc import Mapping
from typing import Any

from .._contract import Contract
from .._functions import function_of, is_function
from .._guard import Setup
from .._schema import resolve
from .._toolset import Tool, Toolset, entry_of

_Json = dict[str, Any]

_HINTS = {"destructive": "destructiveHint", "read_only": "readOnlyHint"}


class NotUsableError(Exception):
    """A reference leads to nothing that the command can use."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


def _is_data(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_data, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return value is None or isinstance(value, str | int | float)


def _is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of an optional package, which is not imported unless the program has done so."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _dumped(model: Any) -> _Json:
    json: _Json = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    return json


class Exported:
    """Gathers the native schemas and contracts that a description names, and the options of their guard."""

    def __init__(self) -> None:
        self.terms: list[object] = []
        self.policy: dict[str, object] = {}

    def describe(self, value: Any) -> _Json:
        if isinstance(value, Toolset):
            return self._toolset(value)
        if _is_instance(value, "mcp.server.mcpserver", "MCPServer") or _is_instance(value, "fastmcp", "FastMCP"):
            return {"tools": self._server_tools(value)}
        if isinstance(value, dict) and "contract" in value and "versions" in value:
            value = Contract(value)
        if isinstance(value, dict | list | tuple) and _is_data(value):
            return {"data": value}
        if isinstance(value, Mapping):
            return {"tools": [self._tool(tool, name) for name, tool in value.items()]}
        if isinstance(value, list | tuple):
            return {"tools": [self._tool(tool) for tool in value]}
        if described := self._framework_tool(value):
            return {"tools": [described]}
        if is_function(value) or isinstance(value, Tool):
            return {"tools": [self._tool(value)]}
        try:
            return self._added(value._native if isinstance(value, Contract) else resolve(value))
        except TypeError as error:
            hint = "name a model or another type, a Schema, a Contract, a Toolset, tools or an MCP server"
            raise NotUsableError(str(error).partition(";")[0], hint) from None

    def _added(self, terms: object) -> _Json:
        self.terms.append(terms)
        return {"terms": len(self.terms) - 1}

    def _toolset(self, toolset: Toolset) -> _Json:
        source = toolset._source
        self.policy = source.policy
        if source.tools is None:
            return {"data": source.listed}
        described: _Json = {"tools": [self._own_tool(name, tool) for name, tool in source.tools.items()]}
        if source.answer is not None:
            described["answer"] = self._own_tool("output", source.answer, is_answer=True)
        return described

    def _tool(self, tool: Any, name: str | None = None) -> _Json:
        """One entry of a list, or of a dict under `name`."""
        if described := self._framework_tool(tool):
            return described
        if isinstance(tool, dict) and name is None:
            if not _is_data(tool):
                raise NotUsableError("a tool that is a dict in a list must be JSON", "give tools in a dict by name")
            return {"listed": tool}
        inner: Any = tool.schema if isinstance(tool, Tool) else tool
        if name is None and is_function(inner):
            name = function_of(inner).name
        elif name is None and isinstance(inner, Contract):
            name = inner.name
        elif name is None and not inspect.isclass(inner):
            raise NotUsableError(f"a tool of the type {type(inner).__name__} has no name", "give tools in a dict")
        return self._own_tool(name or inner.__name__, tool)

    def _own_tool(self, name: str, tool: Any, *, is_answer: bool = False) -> _Json:
        entry = entry_of(name, tool, is_answer=is_answer)
        marks = dict(entry.marks)
        hints = {"destructiveHint": False} if marks.pop("not_destructive") else {}
        hints |= {hint: True for mark, hint in _HINTS.items() if marks.pop(mark)}
        sensitive = marks.pop("sensitive")
        settings = {key: it for key, it in (marks | {"annotations": hints}).items() if it or it is False}
        return {"listed": {"name": name} | settings, "sensitive": sensitive} | self._added(
            entry.contract or entry.schema
        )

    def _framework_tool(self, tool: Any) -> _Json | None:
        """The description of a tool of the MCP SDK, FastMCP, the OpenAI Agents SDK or Pydantic AI."""
        if _is_instance(tool, "mcp.types", "Tool"):
            return {"listed": _dumped(tool)}
        if _is_instance(tool, "mcp.server.mcpserver.tools", "Tool"):
            listed = {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
            listed |= {"annotations": _dumped(tool.annotations)} if tool.annotations else {}
            return {"listed": listed} | self._added(resolve(tool.fn_metadata.arg_model))
        if _is_instance(tool, "fastmcp.tools", "Tool"):
            listed = _dumped(tool.to_mcp_tool())
        elif _is_instance(tool, "agents", "FunctionTool"):
            listed = {"name": tool.name, "description": tool.description, "inputSchema": tool.params_json_schema}
        elif _is_instance(tool, "pydantic_ai", "Tool"):
            schema = tool.tool_def.parameters_json_schema
            listed = {"name": tool.name, "description": tool.description, "inputSchema": schema}
        else:
            return None
        # These keep their validators to themselves.
        return {"listed": listed, "has_hidden_checks": True}

    def _server_tools(self, server: Any) -> list[_Json]:
        integration = sys.modules.get("callpact.integrations.mcp")
        options: Any = dict(integration._protected_with.get(server, {})) if integration else {}
        contracts = options.pop("contracts", {})
        self.policy = Setup.of(options).policy
        described = []
        for tool in asyncio.run(server.list_tools()):
            entry = self._tool(tool)
            if "has_hidden_checks" not in entry:
                own = server._tool_manager.get_tool(tool.name)
                entry |= self._added(resolve(own.fn_metadata.arg_model)) if own else {}
            if tool.name in contracts:
                # The model is shown the contract, and the server's own validators run after that.
                listed = {key: it for key, it in entry["listed"].items() if key != "inputSchema"}
                entry = {"listed": listed, "has_hidden_checks": True} | self._added(contracts[tool.name]._native)
            described.append(entry)
        return described
