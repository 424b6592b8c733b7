"""pydantic-ai: `Agent(model, capabilities=[Callpact()])`."""

import copy
import functools
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self, Unpack

from pydantic import PydanticUserError, TypeAdapter, create_model
from pydantic_ai import FunctionToolset, ModelRetry, RunContext, ToolDefinition, ToolReturn
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.output import OutputContext

from ._framework import FrameworkGuard, FrameworkOptions, FrameworkTool, Judged, as_text

_Arguments = str | dict[str, Any]


def _last_response(ctx: RunContext[Any]) -> ModelResponse | None:
    return next((it for it in reversed(ctx.messages) if isinstance(it, ModelResponse)), None)


def _stop_reason(response: ModelResponse, tool: FrameworkTool, arguments: object) -> str | None:
    """Why the model stopped. The framework has no name for some reasons, and makes one up for a dropped stream."""
    if response.state in ("incomplete", "interrupted"):
        return response.state
    given = (response.provider_details or {}).get("finish_reason")
    is_unconfirmed = not given and (response.provider_name is not None or response.finish_reason is None)
    never_came = arguments in (None, "") or (arguments == "{}" and response.provider_name is not None)
    if is_unconfirmed and never_came and tool.schema.get("properties"):
        return "incomplete"
    return response.finish_reason or (str(given) if given else None)


async def _judge(
    guard: FrameworkGuard, tool: FrameworkTool, arguments: object, response: ModelResponse | None
) -> Judged:
    if response is None:
        return await guard.judge_async(tool, arguments)
    return await guard.judge_async(tool, arguments, _stop_reason(response, tool, arguments), response.model_name)


def _usable(judged: Judged, sent: _Arguments) -> _Arguments:
    if not judged.result.ok:
        raise ModelRetry(judged.result.feedback)
    # Text, because Pydantic's strict mode takes a date as a string only from JSON.
    return as_text(judged.result.value) if isinstance(sent, str) else judged.result.value


def _described(ctx: RunContext[Any], tool: ToolDefinition, *, is_empty: bool = False) -> FrameworkTool:
    """Output is data. With no arguments at all it is judged as an answer, which empty text never is."""
    own = (ctx.tool_manager.tools or {}).get(tool.name) if ctx.tool_manager else None
    marks = tool.annotations
    hints = {"readOnlyHint": marks.read_only, "destructiveHint": marks.destructive} if marks else {}
    if tool.kind == "output":
        hints = {"readOnlyHint": True}
    return FrameworkTool(
        tool.name,
        tool.parameters_json_schema,
        own.args_validator if own else None,
        hints,
        is_empty and tool.kind == "output",
    )


def _every_tool(ctx: RunContext[Any], offered: list[ToolDefinition]) -> Iterator[FrameworkTool]:
    """The offered tools, and those of the agent that it holds back at this step."""
    for toolset in ctx.agent.toolsets if ctx.agent else ():
        for tool in toolset.tools.values() if isinstance(toolset, FunctionToolset) else ():
            yield _described(ctx, tool.tool_def)
    for definition in offered:
        yield _described(ctx, definition)


def _key(call: ToolCallPart, arguments: object) -> str:
    return repr((call.tool_call_id, call.tool_name, arguments or {}))


@functools.lru_cache(maxsize=256)
def _output_validator(output_type: Any, may_be_wrapped: bool) -> object:
    """The validator of an answer in text. The framework puts one that is no object under `response`."""
    if output_type is None:
        return None
    if may_be_wrapped and "response" not in getattr(output_type, "__annotations__", ()):
        return create_model("Output", response=(output_type, ...)).__pydantic_validator__
    return TypeAdapter(output_type).validator


class Callpact(AbstractCapability[Any]):
    """Repairs an agent's tool calls and structured output, and retries with feedback what it refuses."""

    def __init__(self, **options: Unpack[FrameworkOptions]) -> None:
        self._guard = FrameworkGuard(options)
        # An answer in text is asked for in the framework's own form.
        self._text_guard = (
            FrameworkGuard(options | {"target": None, "contracts": {}}) if self._guard.reshapes else self._guard
        )
        # The rest is for one run. Each call is judged once, so that the ledger and `on_event` see it once.
        self._judged: dict[str, Judged] = {}
        self._notices: dict[str, str] = {}

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        run = copy.copy(self)
        run._judged, run._notices = {}, {}
        return run

    async def _arguments(
        self, ctx: RunContext[Any], call: ToolCallPart | None, tool: ToolDefinition, sent: _Arguments
    ) -> _Arguments:
        judged = self._judged.get(_key(call, sent)) if call else None
        if judged is None:
            arguments = call.args if call and not sent else sent
            described = _described(ctx, tool, is_empty=arguments in (None, ""))
            judged = await _judge(self._guard, described, arguments, _last_response(ctx))
        return _usable(judged, sent)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Offer each tool in its wire form, or in the version that its contract writes."""
        offered = request_context.model_request_parameters
        self._guard.check_options(_every_tool(ctx, [*offered.function_tools, *offered.output_tools]))
        if not self._guard.reshapes:
            return request_context

        def shown(tool: ToolDefinition) -> ToolDefinition:
            form = self._guard.shown(_described(ctx, tool))
            return replace(tool, parameters_json_schema=form[0], strict=form[1]) if form else tool

        offered = replace(
            offered,
            function_tools=[shown(tool) for tool in offered.function_tools],
            output_tools=[shown(tool) for tool in offered.output_tools],
        )
        return replace(request_context, model_request_parameters=offered)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        """Put repaired arguments in the history, so that approvals and later turns see what runs."""
        offered = request_context.model_request_parameters
        tools = {tool.name: tool for tool in (*offered.function_tools, *offered.output_tools)}
        if self._guard.reshapes and ctx.tool_manager:
            tools |= {name: tool.tool_def for name, tool in (ctx.tool_manager.tools or {}).items() if name in tools}
        parts = list(response.parts)
        self._judged.clear()
        for at, part in enumerate(parts):
            if not isinstance(part, ToolCallPart) or part.tool_name not in tools:
                continue
            tool = _described(ctx, tools[part.tool_name], is_empty=part.args in (None, ""))
            judged = await _judge(self._guard, tool, part.args, response)
            arguments = part.args
            if judged.as_shown is not None:
                arguments = judged.as_shown if isinstance(part.args, str) else json.loads(judged.as_shown)
                parts[at] = replace(part, args=arguments)
            self._judged[_key(part, arguments)] = judged
            if judged.result.ok and judged.result.notice:
                self._notices[part.tool_call_id] = judged.result.notice
        return replace(response, parts=parts)

    async def before_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: _Arguments
    ) -> _Arguments:
        """Refuse one call, which leaves the others of its response to run."""
        return await self._arguments(ctx, call, tool_def, args)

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
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: _Arguments
    ) -> _Arguments:
        """Parse structured output once it is whole."""
        if ctx.partial_output:
            return output
        if output_context.tool_def is not None:
            return await self._arguments(ctx, output_context.tool_call, output_context.tool_def, output)
        if output_context.object_def is None:
            return output
        schema = output_context.object_def.json_schema
        output_type: Any = output_context.output_type
        try:
            validator = _output_validator(output_type, [*schema.get("properties", ())] == ["response"])
        except (PydanticUserError, TypeError):
            validator = None
        answer = FrameworkTool("output", schema, validator, is_answer=True)
        return _usable(await _judge(self._text_guard, answer, output, _last_response(ctx)), output)
