"""pydantic-ai: `Agent(model, capabilities=[Callpact()])`."""

import functools
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import PydanticUserError, TypeAdapter, create_model
from pydantic_ai import ModelRetry, RunContext, ToolDefinition, ToolReturn
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext

from .._options import Unknown
from .._results import Result
from . import _arguments


def _finish_reason(ctx: RunContext[Any]) -> str | None:
    return next((it.finish_reason for it in reversed(ctx.messages) if isinstance(it, ModelResponse)), None)


def _usable(result: Result[Any], sent: str | dict[str, Any]) -> str | dict[str, Any]:
    if not result.ok:
        raise ModelRetry(result.feedback)
    # Text, because Pydantic's strict mode takes a date as a string only from JSON.
    return _arguments.as_text(result.value) if isinstance(sent, str) else result.value


@functools.lru_cache(maxsize=256)
def _output_validator(output_type: Any, may_be_wrapped: bool) -> object:
    """The validator of an answer in text. The framework puts one that is no object under `response`."""
    if output_type is None:
        return None
    if may_be_wrapped and "response" not in getattr(output_type, "__annotations__", ()):
        return create_model("Output", response=(output_type, ...)).__pydantic_validator__
    return TypeAdapter(output_type).validator


@dataclass
class Callpact(AbstractCapability[Any]):
    """Repairs an agent's tool calls and structured output, and retries with feedback what it refuses.

    Less is repaired for the tools named in `destructive`, or all if it is `True`, and those with MCP's hint.
    """

    unknown: Unknown = "strip"
    destructive: Collection[str] | bool = ()
    _notices: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        _arguments.check_unknown(self.unknown)
        _arguments.is_destructive("", self.destructive)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return replace(self)

    def _parse(self, ctx: RunContext[Any], tool: ToolDefinition, arguments: object, stop: str | None) -> Result[Any]:
        hinted = bool(tool.annotations and tool.annotations.destructive)
        own = (ctx.tool_manager.tools or {}).get(tool.name) if ctx.tool_manager else None
        return _arguments.parse(
            tool.parameters_json_schema,
            own.args_validator if own else None,
            arguments,
            unknown=self.unknown,
            destructive=hinted or _arguments.is_destructive(tool.name, self.destructive),
            stop=stop,
            tool=tool.name,
        )

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """Put repaired arguments in the history, so that approvals and later turns see what runs."""
        offered = request_context.model_request_parameters
        tools = {tool.name: tool for tool in (*offered.function_tools, *offered.output_tools)}
        parts = list(response.parts)
        for at, part in enumerate(parts):
            if isinstance(part, ToolCallPart) and part.tool_name in tools:
                result = self._parse(ctx, tools[part.tool_name], part.args, response.finish_reason)
                if result.ok and result.repairs:
                    repaired: Any = _arguments.as_text(result.value) if isinstance(part.args, str) else result.value
                    parts[at] = replace(part, args=repaired)
                    if result.notice:
                        self._notices[part.tool_call_id] = result.notice
        return replace(response, parts=parts)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: str | dict[str, Any]
    ) -> str | dict[str, Any]:
        """Refuse one call, which leaves the others of its response to run."""
        return _usable(self._parse(ctx, tool_def, args, _finish_reason(ctx)), args)

    async def after_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any], result: Any
    ) -> Any:
        """Tell the model which keys were dropped."""
        notice = self._notices.pop(call.tool_call_id, None)
        if notice is None:
            return result
        whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
        content = [whole.content] if isinstance(whole.content, str) else list(whole.content or ())
        return replace(whole, content=[*content, notice])

    async def before_output_validate(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: str | dict[str, Any]
    ) -> str | dict[str, Any]:
        """Parse structured output once it is whole."""
        if ctx.partial_output:
            return output
        if output_context.tool_def is not None:
            return _usable(self._parse(ctx, output_context.tool_def, output, _finish_reason(ctx)), output)
        if output_context.object_def is None:
            return output
        schema = output_context.object_def.json_schema
        output_type: Any = output_context.output_type
        try:
            validator = _output_validator(output_type, [*schema.get("properties", ())] == ["response"])
        except (PydanticUserError, TypeError):
            validator = None
        result = _arguments.parse(schema, validator, output, unknown=self.unknown, stop=_finish_reason(ctx))
        return _usable(result, output)
