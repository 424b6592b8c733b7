"""What holds in all three frameworks."""

import asyncio
import json
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from callpact.integrations import mcp, openai_agents
from callpact.integrations.pydantic_ai import Callpact

agents.set_tracing_disabled(True)

Json = dict[str, Any]
Run = Callable[..., None]


def in_pydantic_ai(tool: Any, arguments: Json, schema: Json | None = None, destructive: bool = False) -> None:
    rest = iter([ModelResponse([ToolCallPart("f", arguments)]), ModelResponse([TextPart("done")])])
    tool = pydantic_ai.Tool.from_schema(tool, "f", "", schema) if schema else pydantic_ai.Tool(tool, name="f")
    model = FunctionModel(lambda _messages, _info: next(rest))
    pydantic_ai.Agent(model, tools=[tool], capabilities=[Callpact(destructive=destructive)]).run_sync("go")


def in_agents(tool: Any, arguments: Json, schema: Json | None = None, destructive: bool = False) -> None:
    async def invoke(_context: object, text: str) -> object:
        return tool(**json.loads(text))

    if schema:
        own = agents.FunctionTool("f", "", schema, invoke, strict_json_schema=False)
    else:
        own = agents.function_tool(tool, name_override="f")
    model = ScriptedModel([[function_call("f", json.dumps(arguments), call_id="1")], [assistant_message("done")]])
    agent = openai_agents.protect(agents.Agent("test", model=model, tools=[own]), destructive=destructive)
    asyncio.run(agents.Runner.run(agent, "go"))


def in_mcp(tool: Any, arguments: Json, schema: Json | None = None, destructive: bool = False) -> None:
    server = mcp.protect(MCPServer("test"))
    server.add_tool(tool, name="f", annotations=ToolAnnotations(destructive_hint=destructive))
    if schema:
        server._tool_manager.get_tool("f").parameters = schema

    async def session() -> None:
        async with Client(server) as client:
            await client.call_tool("f", arguments)

    asyncio.run(session())


@pytest.fixture(params=[in_pydantic_ai, in_agents, in_mcp])
def run(request: pytest.FixtureRequest) -> Any:
    return request.param


def received(run: Run, kind: Any, value: object, **options: Any) -> list[Any]:
    """What a tool with one argument of that kind ran on."""
    ran: list[Any] = []

    def tool(it: kind, other: int = 0) -> str:
        ran.append(it)
        return "done"

    run(tool, {"it": value}, **options)
    return ran


class ByName(BaseModel, populate_by_name=True):
    path: str
    dry_run: bool = Field(False, alias="simulate")


class Choices(BaseModel):
    path: str
    dry_run: bool = Field(False, validation_alias=AliasChoices("simulate", "dry_run"))


class NameOnly(BaseModel, validate_by_name=True, validate_by_alias=False):
    path: str
    dry_run: bool = Field(False, alias="simulate")


class Deep(BaseModel):
    path: str
    dry_run: bool = Field(False, validation_alias=AliasPath("flags", 0))


@pytest.mark.parametrize(
    ("model", "flag"),
    [
        (ByName, {"dry_run": True}),
        (ByName, {"simulate": True}),
        (Choices, {"dry_run": True}),
        (NameOnly, {"dry_run": True}),
        (NameOnly, {"simulate": True}),
        (Deep, {"flags": [True]}),
    ],
)
def test_an_aliased_field_reaches_the_tool(run: Run, model: Any, flag: Json) -> None:
    assert [it.dry_run for it in received(run, model, {"path": "a"} | flag)] == [True]


def test_a_key_that_the_model_would_ignore_stops_the_call(run: Run) -> None:
    class Now(BaseModel):
        path: str

    class Later(Now):
        at: datetime

    assert received(run, Deep, {"path": "a", "dry_run": True}) == []
    assert received(run, Later | Now, {"path": "a", "at": "next friday"}) == []
    assert received(run, Later | Now, {"path": "a"}) == [Now(path="a")]


def test_a_destructive_tool_with_no_arguments_takes_none(run: Run) -> None:
    ran = []

    def wipe() -> str:
        ran.append(True)
        return "done"

    run(wipe, {"dryRun": True}, destructive=True)
    assert ran == []
    run(wipe, {}, destructive=True)
    assert ran == [True]


def test_a_number_is_no_date(run: Run) -> None:
    assert received(run, datetime, 20240115) == received(run, datetime, "20240115") == []


@pytest.mark.parametrize("run", [in_pydantic_ai, in_mcp])
def test_a_decoded_float_is_no_string(run: Run) -> None:
    assert (received(run, str, 3.10), received(run, str, 3)) == ([], ["3"])


def test_a_field_with_a_factory_may_be_left_out(run: Run) -> None:
    class Tagged(BaseModel):
        size: int
        tags: list[str] = Field(default_factory=list)

    assert received(run, Tagged, {"size": 1}) == [Tagged(size=1)]


def test_a_pattern_is_checked_where_no_model_checks_it(run: Run) -> None:
    schema = {"type": "object", "properties": {"it": {"type": "string", "pattern": r"^\w+$"}}}
    assert (received(run, str, "../ x", schema=schema), received(run, str, "x", schema=schema)) == ([], ["x"])


@pytest.mark.parametrize("member", [{"$ref": "#/components/X"}, {"type": "string", "minLength": "some"}])
def test_a_tool_whose_schema_cannot_be_read_runs_with_one_warning(
    run: Run, member: Json, caplog: pytest.LogCaptureFixture
) -> None:
    schema = {"type": "object", "title": run.__name__, "properties": {"it": member}}
    assert received(run, str, "a", schema=schema) == ["a"]
    assert [it.levelname for it in caplog.records if it.name == "callpact"] == ["WARNING"]


def test_a_wrong_option_raises_at_once() -> None:
    with pytest.raises(ValueError, match="unknown"):
        Callpact(unknown="discard")
    with pytest.raises(TypeError):
        Callpact(destructive=1)


class Order(BaseModel):
    cents: Annotated[int, BeforeValidator(lambda it: round(float(it) * 100) if isinstance(it, str) else it)]
    count: int = 1
    to: list[str] = []


def test_a_validator_speaks_only_for_its_own_field(run: Run) -> None:
    assert received(run, Order, {"cents": "12", "to": "a"}) == [Order(cents=1200, to=["a"])]
    assert received(run, list[Order], [{"cents": "12", "count": "2"}]) == [[Order(cents=1200, count=2)]]
    assert received(run, Order, {"cents": 5, "count": "25.000"}) == []


def test_pydantic_ai_holds_a_tools_only_model_to_the_same_rules() -> None:
    class Stock(BaseModel):
        count: int
        code: str = ""

    ran: list[Stock] = []

    def tool(stock: Stock) -> str:
        ran.append(stock)
        return "done"

    for arguments in ({"count": "25.000"}, {"count": "2", "code": 7}):
        in_pydantic_ai(tool, arguments)
    assert ran == [Stock(count=2, code="7")]
