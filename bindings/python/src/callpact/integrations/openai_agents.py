"""The OpenAI Agents SDK: `agent = protect(Agent(...))`."""

import copy
from collections.abc import Collection
from typing import Any, Generic, TypeVar

from agents import Agent, AgentOutputSchemaBase, FunctionTool, ModelBehaviorError, ToolOutputText
from agents.tool_context import ToolContext

from .._generated import rewritten
from .._options import T, Unknown
from .._schema import SchemaLike
from .._wire import wire
from . import _arguments

AgentT = TypeVar("AgentT", bound=Agent[Any])


def _with_optional_keys(part: dict[str, Any]) -> dict[str, Any]:
    """Strict mode lists every key as required, though the function has defaults for some."""

    def is_optional(key: str) -> bool:
        member = part.get("properties", {}).get(key)
        return isinstance(member, dict) and ("default" in member or {"type": "null"} in member.get("anyOf", ()))

    return (
        part | {"required": [key for key in part["required"] if not is_optional(key)]} if "required" in part else part
    )


def _with_notice(output: object, notice: str) -> object:
    if isinstance(output, str):
        return f"{output}\n\n{notice}"
    parts = output if isinstance(output, list) else [output]
    if parts and all(type(part).__name__.startswith("ToolOutput") for part in parts):
        return [*parts, ToolOutputText(text=notice)]
    return output


def protect_tool(tool: FunctionTool, *, unknown: Unknown = "strip", destructive: bool = False) -> FunctionTool:
    """A copy of `tool` that runs on repaired arguments, and answers a refused call with feedback."""
    protected = copy.copy(tool)
    invoke, schema = protected.on_invoke_tool, tool.params_json_schema
    if tool.strict_json_schema:
        schema = rewritten(schema, _with_optional_keys)

    async def on_invoke_tool(ctx: ToolContext[Any], text: str) -> object:
        stop = "incomplete" if ctx.tool_call and ctx.tool_call.status == "incomplete" else None
        result = _arguments.parse(schema, text, unknown=unknown, destructive=destructive, stop=stop, tool=tool.name)
        if not result.ok:
            return result.feedback
        if not result.repairs:
            return await invoke(ctx, text)
        repaired = _arguments.as_text(result.value)
        # Approvals and guardrails have judged the text as it came, so that nothing else may run.
        if protected.needs_approval or protected.tool_input_guardrails:
            return f"This call was not run. If these arguments are what you mean, send exactly them: {repaired}"
        output = await invoke(ctx, repaired)
        return _with_notice(output, result.notice) if result.notice and not tool.output_json_schema else output

    protected.on_invoke_tool = on_invoke_tool
    return protected


def protect(agent: AgentT, *, unknown: Unknown = "strip", destructive: Collection[str] = ()) -> AgentT:
    """Protect the function tools that `agent` has now, and return it.

    Less is repaired for the tools named in `destructive`.
    """
    agent.tools = [
        protect_tool(tool, unknown=unknown, destructive=tool.name in destructive)
        if isinstance(tool, FunctionTool)
        else tool
        for tool in agent.tools
    ]
    return agent


class OutputSchema(AgentOutputSchemaBase, Generic[T]):
    """An `output_type` that is sent in OpenAI's strict form, and whose answers are repaired."""

    def __init__(self, schema: SchemaLike[T]) -> None:
        self._name = getattr(schema, "__name__", "output")
        self._wire = wire(schema, "openai-strict")

    def is_plain_text(self) -> bool:
        return False

    def name(self) -> str:
        return self._name

    def json_schema(self) -> dict[str, Any]:
        return copy.deepcopy(dict(self._wire.schema))

    def is_strict_json_schema(self) -> bool:
        return self._wire.strict

    def validate_json(self, json_str: str) -> T:
        result = self._wire.parse(json_str)
        if not result.ok:
            raise ModelBehaviorError(result.feedback)
        return result.value
