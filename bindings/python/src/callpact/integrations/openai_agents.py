"""The OpenAI Agents SDK: `agent = protect(Agent(...))`."""

import copy
import inspect
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Generic, TypeVar

from agents import (
    Agent,
    AgentOutputSchemaBase,
    FunctionTool,
    FunctionToolResult,
    ModelBehaviorError,
    RunContextWrapper,
    ToolOutputText,
    ToolsToFinalOutputResult,
)
from agents.function_schema import function_schema
from agents.tool_context import ToolContext

from .._generated import rewritten
from .._options import T, Unknown
from .._schema import SchemaLike
from .._wire import wire
from . import _arguments

AgentT = TypeVar("AgentT", bound=Agent[Any])


class _NotRun(str):
    """What the model is told in place of a tool's output."""


class _NoticedText(str):
    output: object


class _NoticedParts(list[object]):
    output: object


def _validator(tool: FunctionTool) -> object:
    """The validator of the function's arguments, which the tool keeps to itself."""
    function = getattr(tool, "__wrapped__", None)
    try:
        schema = function and function_schema(function, use_docstring_info=False, strict_json_schema=False)
    except Exception:
        # The SDK also takes callables that it must adapt first.
        return None
    return schema and schema.params_pydantic_model.__pydantic_validator__


def _with_optional_keys(part: dict[str, Any]) -> dict[str, Any]:
    """Strict mode lists every key as required, though the function has defaults for some."""

    def is_optional(key: str) -> bool:
        member = part.get("properties", {}).get(key)
        return isinstance(member, dict) and ("default" in member or {"type": "null"} in member.get("anyOf", ()))

    return (
        part | {"required": [key for key in part["required"] if not is_optional(key)]}
        if isinstance(part.get("required"), list)
        else part
    )


def _with_notice(output: object, notice: str) -> object:
    parts = output if isinstance(output, list) else [output]
    noticed: _NoticedText | _NoticedParts
    if isinstance(output, str):
        noticed = _NoticedText(f"{output}\n\n{notice}")
    elif parts and all(type(part).__name__.startswith("ToolOutput") for part in parts):
        noticed = _NoticedParts([*parts, ToolOutputText(text=notice)])
    else:
        return output
    noticed.output = output
    return noticed


def _stopping_on_output(behavior: Any) -> Any:
    """A `tool_use_behavior` that never takes words for the model as the run's answer."""

    async def decide(ctx: RunContextWrapper[Any], results: list[FunctionToolResult]) -> ToolsToFinalOutputResult:
        if any(isinstance(it.output, _NotRun) for it in results):
            return ToolsToFinalOutputResult(is_final_output=False)
        results = [
            replace(it, output=it.output.output) if isinstance(it.output, _NoticedText | _NoticedParts) else it
            for it in results
        ]
        if callable(behavior):
            decided = behavior(ctx, results)
            return await decided if inspect.isawaitable(decided) else decided  # type: ignore[no-any-return]
        if isinstance(behavior, dict):
            names = behavior.get("stop_at_tool_names", ())
            results = [it for it in results if it.tool.name in names or it.tool.qualified_name in names]
        return ToolsToFinalOutputResult(bool(results), results[0].output if results else None)

    return behavior if behavior == "run_llm_again" else decide


def protect_tool(tool: FunctionTool, *, unknown: Unknown = "strip", destructive: bool = False) -> FunctionTool:
    """A copy of `tool` that runs on repaired arguments, and answers a refused call with feedback."""
    _arguments.check_unknown(unknown)
    protected, validator = copy.copy(tool), _validator(tool)
    invoke, schema = protected.on_invoke_tool, tool.params_json_schema
    if tool.strict_json_schema and validator is None:
        schema = rewritten(schema, _with_optional_keys)

    async def on_invoke_tool(ctx: ToolContext[Any], text: str) -> object:
        stop = "incomplete" if ctx.tool_call and ctx.tool_call.status == "incomplete" else None
        result = _arguments.parse(
            schema, validator, text, unknown=unknown, destructive=destructive, stop=stop, tool=tool.name
        )
        if not result.ok:
            return _NotRun(result.feedback)
        if not result.repairs:
            return await invoke(ctx, text)
        repaired = _arguments.as_text(result.value)
        # Approvals and guardrails have judged the text as it came, so that nothing else may run.
        if protected.needs_approval or protected.tool_input_guardrails:
            return _NotRun(
                f"This call was not run. If these arguments are what you mean, send exactly them: {repaired}"
            )
        output = await invoke(ctx, repaired)
        return _with_notice(output, result.notice) if result.notice and not tool.output_json_schema else output

    protected.on_invoke_tool = on_invoke_tool
    return protected


def protect(agent: AgentT, *, unknown: Unknown = "strip", destructive: Collection[str] | bool = ()) -> AgentT:
    """Protect the function tools that `agent` has now, and return it.

    Less is repaired for the tools named in `destructive`, or all if it is `True`.
    """
    agent.tools = [
        protect_tool(tool, unknown=unknown, destructive=_arguments.is_destructive(tool.name, destructive))
        if isinstance(tool, FunctionTool)
        else tool
        for tool in agent.tools
    ]
    agent.tool_use_behavior = _stopping_on_output(agent.tool_use_behavior)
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
