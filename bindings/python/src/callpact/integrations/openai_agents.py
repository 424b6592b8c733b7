"""The OpenAI Agents SDK: `agent = protect(Agent(...))`."""

import copy
import inspect
from dataclasses import replace
from typing import Any, Generic, TypeVar, Unpack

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

from .. import _native
from .._contract import Contract
from .._generated import rewritten
from .._guard import Entry, GuardOptions, Setup
from .._options import T
from .._results import Result
from .._schema import SchemaLike
from ._framework import FrameworkGuard, FrameworkOptions, FrameworkTool, as_text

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


def _described(tool: FunctionTool) -> FrameworkTool:
    schema, validator = tool.params_json_schema, _validator(tool)
    if tool.strict_json_schema and validator is None:
        schema = rewritten(schema, _with_optional_keys)
    # The SDK keeps the hints of a tool that it made from an MCP server's.
    annotations = getattr(tool, "_mcp_annotations", None)
    hints = annotations.model_dump(by_alias=True, exclude_none=True) if annotations else {}
    return FrameworkTool(tool.name, schema, validator, hints)


def _protected(tool: FunctionTool, guard: FrameworkGuard) -> FunctionTool:
    protected, described = copy.copy(tool), _described(tool)
    invoke, shown = protected.on_invoke_tool, guard.shown(described)
    if shown:
        if callable(tool.needs_approval) or tool.tool_input_guardrails:
            raise ValueError(
                f"{tool.name} has an approval function or a guardrail, which would judge other arguments than those "
                "that run; protect it without `target` and `contracts`"
            )
        protected.params_json_schema, protected.strict_json_schema = shown

    async def on_invoke_tool(ctx: ToolContext[Any], text: str) -> object:
        judged = await guard.judge_async(described, text, ctx.tool_call.status if ctx.tool_call else None)
        result = judged.result
        if not result.ok:
            return _NotRun(result.feedback)
        if judged.is_unchanged:
            return await invoke(ctx, text)
        # Approvals and guardrails have judged the text as it came, so that nothing else may run.
        if result.repairs and (protected.needs_approval or protected.tool_input_guardrails):
            repaired = judged.as_shown or as_text(result.value)
            return _NotRun(
                f"This call was not run. If these arguments are what you mean, send exactly them: {repaired}"
            )
        output = await invoke(ctx, as_text(result.value))
        return _with_notice(output, result.notice) if result.notice and not tool.output_json_schema else output

    protected.on_invoke_tool = on_invoke_tool
    return protected


def protect_tool(tool: FunctionTool, **options: Unpack[FrameworkOptions]) -> FunctionTool:
    """A copy of `tool` that runs on repaired arguments, and answers a refused call with feedback."""
    guard = FrameworkGuard(options)
    guard.check_options([_described(tool)])
    return _protected(tool, guard)


def protect(agent: AgentT, **options: Unpack[FrameworkOptions]) -> AgentT:
    """Protect the function tools that `agent` has now, and return it."""
    guard = FrameworkGuard(options)
    guard.check_options(_described(tool) for tool in agent.tools if isinstance(tool, FunctionTool))
    agent.tools = [_protected(tool, guard) if isinstance(tool, FunctionTool) else tool for tool in agent.tools]
    agent.tool_use_behavior = _stopping_on_output(agent.tool_use_behavior)
    return agent


class OutputSchema(AgentOutputSchemaBase, Generic[T]):
    """An `output_type` that is sent in OpenAI's strict form, and whose answers are repaired."""

    def __init__(self, schema: SchemaLike[T] | Contract[T, Any], **options: Unpack[GuardOptions]) -> None:
        self._name = schema.name if isinstance(schema, Contract) else getattr(schema, "__name__", "output")
        options["target"] = options.get("target") or "openai-strict"
        self._guard = _native.Toolset([Entry.of(self._name, schema, is_answer=True, marks={})], Setup.of(options))
        self._shown = self._guard.shown(None)

    def is_plain_text(self) -> bool:
        return False

    def name(self) -> str:
        return self._name

    def json_schema(self) -> dict[str, Any]:
        return copy.deepcopy(dict(self._shown["schema"]))

    def is_strict_json_schema(self) -> bool:
        return bool(self._shown["strict"])

    def validate_json(self, json_str: str) -> T:
        result: Result[T] = self._guard.judge(None, json_str, None, None)[0]
        if not result.ok:
            raise ModelBehaviorError(result.feedback)
        return result.value
