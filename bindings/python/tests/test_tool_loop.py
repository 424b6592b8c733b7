"""Plain functions as tools, and the messages of a loop."""

import asyncio
import functools
from datetime import date
from typing import Any, Literal

import pytest
from pydantic import SecretStr
from test_ask import RENAMED
from upstream import Upstream, says

import callpact

GOOGLE = """Pay someone.

Args:
    to (str): Who gets
        the money.
    amount: In cents.

Returns:
    receipt: Its number.
"""
NUMPY = """Pay someone.

Parameters
----------
to : str
    Who gets
    the money.
amount
    In cents.

Returns
-------
receipt
"""
SPHINX = """Pay someone.

:param str to: Who gets
    the money.
:param amount: In cents.
:type amount: int
:returns: receipt
"""


def declared(tool: Any) -> dict[str, Any]:
    return callpact.Toolset([tool], target="openai").request()[0]["function"]


@pytest.mark.parametrize("docstring", [GOOGLE, NUMPY, SPHINX])
@pytest.mark.parametrize("extra", [Literal["a"], date], ids=["plain", "with Pydantic"])
def test_a_signature_and_a_docstring_describe_a_tool(docstring: str, extra: Any) -> None:
    def pay(to: "str", amount: int, on: extra = None) -> "Unknown": ...  # noqa: F821

    pay.__doc__ = docstring
    tool = declared(pay)
    described = {key: it.get("description") for key, it in tool["parameters"]["properties"].items()}
    assert (described["to"], described["amount"]) == ("Who gets the money.", "In cents.")
    assert (tool["name"], tool["parameters"]["required"]) == ("pay", ["to", "amount"])
    assert tool["description"].startswith("Pay someone.")
    assert "receipt" in tool["description"]
    assert "cents" not in tool["description"]


def test_what_a_partial_has_bound_is_not_the_models_to_give() -> None:
    def close(ticket: int, /, user: str, tags: list[str] = []) -> object:  # noqa: B006
        return ticket, user, tags

    tools = callpact.Toolset([functools.partial(close, user="ada")])
    calls = ("close", '{"ticket":1}'), ("close", '{"ticket":1,"user":"root"}')
    results = tools.read({"choices": [says(None, *calls)]}).run()
    assert results[0]["content"] == '[1, "ada", []]'
    assert not tools.parse(*calls[1]).ok


def test_a_function_that_no_schema_can_describe_is_refused() -> None:
    def anything(**options: int) -> None: ...

    with pytest.raises(TypeError, match="options"):
        declared(anything)
    with pytest.raises(TypeError, match="names"):
        declared(lambda: None)


def test_a_toolsets_reply_runs_each_accepted_call_once() -> None:
    ran = []

    def search(query: str, on: date | None = None) -> dict[str, object]:
        ran.append(query)
        return {"on": on}

    tools = callpact.Toolset([callpact.Tool(search, read_only=True)])
    calls = ("search", '{"query":"a","on":"2024-01-15","mood":"glad"}'), ("search", '{"query":"b')
    reply = tools.read({"choices": [says(None, *calls)]})
    first, second = reply.run()
    assert (reply.run(), ran) == ([first, second], ["a"])
    assert first["content"].startswith('{"on": "2024-01-15"}')
    assert "mood" in first["content"]
    assert [call["id"] for call in reply.messages[0]["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    with pytest.raises(ValueError, match="refused"):
        reply.calls[1].success_result("done")
    with pytest.raises(ValueError, match="needs one result"):
        reply.result_messages([first])


@pytest.mark.parametrize("is_async", [False, True])
def test_the_loop_runs_until_the_model_answers(is_async: bool) -> None:
    def look_up(name: str) -> int:
        raise callpact.ToolError(f"{name} is unknown")

    async def look_up_async(name: str) -> int:
        return look_up(name)

    upstream = Upstream(says(None, ("look_up", "{name: 'Ada'}")), says("No luck."))
    messages = [{"role": "user", "content": "Find Ada."}]
    if is_async:
        text = asyncio.run(
            callpact.run_tools_async(upstream.async_client(), {"look_up": look_up_async}, messages, model="m")
        )
    else:
        text = callpact.run_tools(upstream.client(), [look_up], messages, model="m")
    assert (text, [it["role"] for it in messages]) == ("No luck.", ["user", "assistant", "tool", "assistant"])
    assert "Ada is unknown" in messages[2]["content"]
    assert upstream.sent(1)["messages"] == messages[:3]


def test_the_history_says_what_ran_when_a_function_raises() -> None:
    def divide(by: int) -> float:
        return 6 / by

    messages = []
    upstream = Upstream(says(None, *(("divide", f'{{"by":{by}}}') for by in (2, 0, 3))))
    with pytest.raises(ZeroDivisionError):
        callpact.run_tools(upstream.client(), [divide], messages, model="m")
    assert messages[1]["content"] == "3.0"
    assert "failed" in messages[2]["content"]
    assert "not run" in messages[3]["content"]


def test_nothing_runs_unless_every_call_can() -> None:
    def first() -> None:
        pytest.fail("it ran")

    async def second() -> None: ...

    upstream = Upstream(says(None, ("first", "{}"), ("second", "{}")))
    with pytest.raises(TypeError, match="`second` is async"):
        callpact.take_turn(upstream.client(), [first, second], "Go.", model="m").run()


def test_a_loop_that_never_ends_is_stopped() -> None:
    upstream = Upstream(*[says(None, ("ping", "{}"))] * 2)
    with pytest.raises(callpact.AskError, match="after 2 turns"):
        callpact.run_tools(upstream.client(), {"ping": lambda: "pong"}, [], model="m", max_turns=2)


def test_a_wrapped_clients_contract_holds_for_a_function() -> None:
    def greet(name: str) -> str:
        return f"Hello, {name}."

    upstream = Upstream(says(None, ("greet", '{"who":"Ada"}')))
    client = callpact.wrap(upstream.client(), contracts={"greet": callpact.Contract(RENAMED)})
    assert callpact.take_turn(client, [greet], "Go.", model="m").run()[0]["content"] == "Hello, Ada."
    assert [*upstream.sent(0)["tools"][0]["function"]["parameters"]["properties"]] == ["who"]


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ({date(2024, 1, 15): {"a": 1}.values()}, '{"2024-01-15": [1]}'),
        (map(str, [1, 2]), '["1", "2"]'),
        ("caf\udce9", "caf\\udce9"),
    ],
    ids=["keys", "iterator", "surrogate"],
)
def test_the_model_gets_the_content_of_any_output(output: object, text: str) -> None:
    reply = callpact.Toolset({"get": lambda: output}).read({"choices": [says(None, ("get", "{}"))]})
    assert reply.run()[0]["content"] == text


def test_tasks_that_run_one_reply_keep_each_result_with_its_call() -> None:
    async def wait(rounds: int) -> int:
        for _ in range(rounds):
            await asyncio.sleep(0)
        return rounds

    async def run() -> list[Any]:
        await asyncio.gather(reply.run_async(), reply.run_async())
        return await reply.run_async()

    calls = ("wait", '{"rounds":1}'), ("wait", '{"rounds":5}')
    reply = callpact.Toolset([wait]).read({"choices": [says(None, *calls)]})
    assert [result["content"] for result in asyncio.run(run())] == ["1", "5"]


@pytest.mark.parametrize("path", ["/name", "/who"])
@pytest.mark.parametrize("is_for_all", [False, True])
def test_a_sensitive_value_is_masked_under_its_name_in_either_version(
    path: str, is_for_all: bool, caplog: pytest.LogCaptureFixture
) -> None:
    def greet(name: str) -> str:
        return f"Hello, {name}."

    upstream, ledger = Upstream(says(None, ("greet", '{"who":"Lovelace"}'))), callpact.Ledger(":memory:")
    options = {"contracts": {"greet": callpact.Contract(RENAMED)}, "sensitive": [path] if is_for_all else []}
    tool = callpact.Tool(greet, sensitive=[] if is_for_all else [path])
    reply = callpact.take_turn(upstream.client(), [tool], "Go.", model="m", ledger=ledger, **options)
    assert reply.run()[0]["content"] == "Hello, Lovelace."
    (record,) = ledger.records()
    assert "Lovelace" not in repr(record)
    assert caplog.text == ""


def test_a_functions_own_types_and_secrets_hold_under_a_contract() -> None:
    def by_number(name: int) -> None: ...

    def in_secret(name: SecretStr) -> None: ...

    ledger = callpact.Ledger(":memory:")
    upstream = Upstream(*[says(None, ("greet", '{"who":"Lovelace"}'))] * 2)
    client = callpact.wrap(upstream.client(), contracts={"greet": callpact.Contract(RENAMED)}, retries=0)
    with pytest.raises(callpact.AskError, match="name must be an integer"):
        callpact.take_turn(client, {"greet": by_number}, "Go.", model="m")
    (call,) = callpact.take_turn(client, {"greet": in_secret}, "Go.", model="m", ledger=ledger).calls
    (record,) = ledger.records()
    assert (call.result.value.name.get_secret_value(), "Lovelace" in repr(record)) == ("Lovelace", False)


@pytest.mark.parametrize("has_contract", [False, True])
def test_a_misspelt_sensitive_path_is_an_error_before_any_request(has_contract: bool) -> None:
    def greet(name: str) -> None: ...

    tools = [callpact.Tool(greet, sensitive=["/nmae"])]
    contracts = {"greet": callpact.Contract(RENAMED)} if has_contract else {}
    with pytest.raises(ValueError, match="greet has no path /nmae"):
        callpact.take_turn(Upstream().client(), tools, "Go.", model="m", contracts=contracts)


def test_a_loop_gives_the_repaired_answer_of_the_requests_output_format() -> None:
    def greet(name: str) -> None: ...

    schema = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}
    options = {"model": "m", "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}}
    client, history = Upstream(*[says("{age: '36'}")] * 2).client(), [{"role": "user", "content": "Go."}]
    assert callpact.run_tools(client, [greet], history, **options) == history[-1]["content"] == '{"age":36}'
    assert callpact.take_turn(client, [greet], "Go.", **options).answer() == '{"age":36}'


@pytest.mark.parametrize(("earlier", "later"), [("greet", ["wave"]), (["greet"], "wave")])
def test_a_destructive_mark_that_is_one_name_is_kept_beside_others(earlier: Any, later: Any) -> None:
    def greet(name: str) -> None: ...

    client = callpact.wrap(Upstream(says(None, ("greet", '{"name":"Ada","x":1}'))).client(), destructive=earlier)
    with pytest.raises(callpact.AskError) as raised:
        callpact.take_turn(client, {"greet": greet, "wave": greet}, "Go.", model="m", destructive=later, retries=0)
    assert raised.value.code == "callpact_refused"
