"""One policy, one ledger and one event hook, through the toolset and every integration."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import BaseModel, field_validator
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from support import cases

import callpact
from callpact.integrations import mcp, openai_agents
from callpact.integrations.pydantic_ai import Callpact

agents.set_tracing_disabled(True)

Json = dict[str, Any]
# A front end takes tools in MCP's shape, a call and options. It gives the values that ran, and the schemas shown.
FrontEnd = Callable[[list[Json], Json, Json], tuple[list[Json], list[Json]]]


def hints(tool: Json) -> ToolAnnotations:
    return ToolAnnotations.model_validate(tool.get("annotations", {}))


def text_of(call: Json) -> str:
    return call["arguments"] if isinstance(call["arguments"], str) else json.dumps(call["arguments"])


def through_toolset(tools: list[Json], call: Json, options: Json) -> tuple[list[Json], list[Json]]:
    options = dict(options)
    contracts = options.pop("contracts", None)
    toolset = callpact.Toolset(contracts, **options) if contracts else callpact.Toolset.from_list(tools, **options)
    function = {"name": call["name"], "arguments": text_of(call)}
    message = {"tool_calls": [{"id": "1", "type": "function", "function": function}]}
    result = toolset.read({"choices": [{"finish_reason": "tool_calls", "message": message}]}).calls[0].result
    return [result.value] if result.ok else [], []


def through_pydantic_ai(tools: list[Json], call: Json, options: Json) -> tuple[list[Json], list[Json]]:
    ran, shown = [], []

    def model(messages: list[Any], info: Any) -> ModelResponse:
        shown[:] = [tool.parameters_json_schema for tool in info.function_tools]
        part = ToolCallPart(call["name"], text_of(call)) if len(messages) == 1 else TextPart("done")
        return ModelResponse([part], finish_reason="stop")

    def own(tool: Json) -> pydantic_ai.Tool:
        made = pydantic_ai.Tool.from_schema(lambda **it: ran.append(it), tool["name"], "", tool["inputSchema"])
        marks = hints(tool)
        made.annotations = pydantic_ai.tools.ToolAnnotations(
            read_only=marks.read_only_hint, destructive=marks.destructive_hint
        )
        return made

    pydantic_ai.Agent(FunctionModel(model), tools=[*map(own, tools)], capabilities=[Callpact(**options)]).run_sync("go")
    return ran, shown


def through_openai_agents(tools: list[Json], call: Json, options: Json) -> tuple[list[Json], list[Json]]:
    ran = []

    async def invoke(_context: object, text: str) -> str:
        ran.append(json.loads(text))
        return "done"

    own = [
        agents.FunctionTool(
            it["name"], "", it["inputSchema"], invoke, strict_json_schema=False, _mcp_annotations=hints(it)
        )
        for it in tools
    ]
    model = ScriptedModel([[function_call(call["name"], text_of(call), call_id="1")], [assistant_message("done")]])
    agent = openai_agents.protect(agents.Agent("test", model=model, tools=own), **options)
    asyncio.run(agents.Runner.run(agent, "go"))
    return ran, [tool.params_json_schema for tool in agent.tools]


def through_mcp(tools: list[Json], call: Json, options: Json) -> tuple[list[Json], list[Json]]:
    ran, mistakes = [], []

    class Server(MCPServer):
        async def list_tools(self) -> list[Tool]:
            return [Tool.model_validate(tool) for tool in tools]

        async def call_tool(self, name: str, arguments: Json, *_: object, **__: object) -> CallToolResult:
            ran.append(arguments)
            return CallToolResult(content=[])

    async def note_mistake(ctx: Any, call_next: Any) -> Any:
        try:
            return await call_next(ctx)
        except ValueError as error:
            mistakes.append(error)
            return {"tools": [], "cacheScope": "private", "resultType": "complete", "ttlMs": 0}

    async def session() -> list[Json]:
        server = mcp.protect(Server("test"), **options)
        server.middleware.insert(0, note_mistake)
        async with Client(server) as client:
            listed = await client.list_tools()
            if not mistakes:
                await client.call_tool(call["name"], call["arguments"])
            return [tool.input_schema for tool in listed.tools]

    shown = asyncio.run(session())
    if mistakes:
        raise mistakes[0]
    return ran, shown


FRAMEWORKS = [through_pydantic_ai, through_openai_agents, through_mcp]
FRONT_ENDS = [through_toolset, *FRAMEWORKS]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_the_cases_of_tool_policy_pass(front_end: FrontEnd) -> None:
    failures = []
    for case in cases("tool-policy.jsonl"):
        expect, call, events = case["expect"], case["call"], []
        if front_end is not through_toolset:
            # A framework finds the tool itself, by the tool's own name. MCP's arguments are never text.
            names = [it["name"] for it in case["tools"] if call["name"] in (it["name"], it["name"].replace(".", "_"))]
            if not names or (front_end is through_mcp and not isinstance(call["arguments"], dict)):
                continue
            call = call | {"name": names[0]}
        try:
            ran, _ = front_end(case["tools"], call, case.get("options", {}) | {"on_event": events.append})
        except ValueError as error:
            assert expect.get("setup_error", "no mistake") in str(error), case["id"]
            continue
        results = [event.result for event in events]
        if "refused" in expect:
            codes = {error.code for result in results if not result.ok for error in result.errors}
            passes = not ran and codes >= set(expect["refused"])
        else:
            repairs = [repair.code for result in results if result.ok for repair in result.repairs]
            passes = (ran, repairs) == ([expect.get("value")], expect.get("repairs"))
        if not passes:
            failures.append((case["id"], ran, results))
    assert failures == []


def pay(**properties: str) -> list[Json]:
    members = {key: {"type": kind} for key, kind in properties.items()}
    return [{"name": "pay", "inputSchema": {"type": "object", "properties": members}}]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_each_call_is_recorded_once_and_masked(front_end: FrontEnd) -> None:
    ledger, events = callpact.Ledger(":memory:"), []
    options = {"ledger": ledger, "sensitive": ["/card"], "on_event": events.append}
    call = {"name": "pay", "arguments": {"card": "4111-1111", "cents": "5"}}
    assert front_end(pay(card="string", cents="integer"), call, options)[0] == [{"card": "4111-1111", "cents": 5}]
    [record], [event] = ledger.records(), events
    assert (record["request_id"], record["value"]) == (event.request_id, {"card": "[masked]", "cents": 5})
    assert "4111" not in f"{record} {event} {event.result}"


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_misspelt_sensitive_path_is_an_error(front_end: FrontEnd) -> None:
    with pytest.raises(ValueError, match="/crad"):
        front_end(pay(card="string"), {"name": "pay", "arguments": {}}, {"sensitive": ["/crad"]})


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_under_a_contract_the_model_writes_one_version_and_the_tool_gets_the_newest(front_end: FrontEnd) -> None:
    rename = {"move": {"from": "/amount", "to": "/cents"}}
    versions = {1: {"def": {"amount": "number.integer"}}, 2: {"def": {"cents": "number.integer"}, "migrate": [rename]}}
    contract = callpact.Contract({"contract": "payment", "write": 1, "versions": versions})
    call = {"name": "pay", "arguments": {"amount": "5"}}
    ran, shown = front_end(pay(cents="integer"), call, {"contracts": {"pay": contract}})
    assert ran == [{"cents": 5}]
    assert [[*it["properties"]] for it in shown] == ([["amount"]] if front_end in FRAMEWORKS else [])


@pytest.mark.parametrize("front_end", FRAMEWORKS)
def test_a_framework_offers_the_wire_form_and_gets_the_decoded_value(front_end: FrontEnd) -> None:
    call = {"name": "pay", "arguments": {"card": None, "cents": 5}}
    ran, [shown] = front_end(pay(card="string", cents="integer"), call, {"target": "openai-strict"})
    assert (ran, shown["required"]) == ([{"cents": 5}], ["card", "cents"])


def test_a_validator_that_raises_refuses_its_own_call_alone() -> None:
    class Lookup(BaseModel):
        key: str

        @field_validator("key")
        @classmethod
        def known(cls, key: str) -> str:
            return {"a": "A"}[key]

    uses = [{"type": "tool_use", "id": key, "name": "lookup", "input": {"key": key}} for key in "ba"]
    reply = callpact.Toolset({"lookup": Lookup}).read({"type": "message", "content": uses, "stop_reason": "tool_use"})
    assert [call.result.ok for call in reply.calls] == [False, True]


class Findings(BaseModel):
    violations: list[str] = []


@pytest.mark.parametrize(
    ("message", "finish", "violations"),
    [
        ({"content": '{"violations": ["a"]}'}, "stop", ["a"]),
        ({"content": '{"violations": []}'}, "length", None),
        ({"content": None}, "stop", None),
        ({"content": None, "refusal": "I cannot"}, "stop", None),
    ],
)
def test_only_a_whole_answer_is_read(message: Json, finish: str, violations: list[str] | None) -> None:
    response = {"choices": [{"finish_reason": finish, "message": message}]}
    result = callpact.read_answer(Findings, response, target="openai-strict")
    assert (result.value.violations if result.ok else None) == violations


@pytest.mark.parametrize(
    "ending",
    [
        {"provider_name": "openai", "finish_reason": "tool_call"},
        {"provider_name": "openai", "provider_details": {"finish_reason": "guardrail_intervened"}},
        {"finish_reason": "stop", "state": "incomplete"},
    ],
)
def test_pydantic_ai_never_runs_a_call_whose_arguments_did_not_come(ending: Json) -> None:
    ran = []
    responses = iter([ModelResponse([ToolCallPart("export", "")], **ending), ModelResponse([TextPart("done")])])

    def export(days: int = 0) -> None:
        ran.append(days)

    model = FunctionModel(lambda _messages, _info: next(responses))
    assert pydantic_ai.Agent(model, tools=[export], capabilities=[Callpact()]).run_sync("go").output == "done"
    assert ran == []


def test_a_call_that_is_made_often_ends_as_its_first_did() -> None:
    events: list[callpact.CallEvent] = []
    login = callpact.Tool({"type": "object", "properties": {"pin": {"type": "string"}}}, sensitive=["/pin"])
    count = {"type": "object", "properties": {"n": {"type": "number"}}}
    tools = callpact.Toolset({"count": count, "login": login}, on_event=events.append)
    for done in range(1, 6):
        assert tools.parse("count", '{"n": 1}').unwrap() == {"n": 1}
        assert not tools.parse("count", '{"n": 1e999}')
        assert not tools.parse("count", '{"n": 1}', stop="length")
        assert "4711" not in repr(tools.parse("login", '{"pin": "4711"}'))
        assert len(events) == 2 * done
