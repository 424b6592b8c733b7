"""`ask` and its streams."""

import asyncio
import functools
import json
import pickle
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import httpx2
import openai
import pytest
from pydantic import AfterValidator, BaseModel, Field, SecretStr, ValidationInfo, field_validator, model_validator
from upstream import Upstream, events, says

import callpact


class Person(BaseModel):
    name: str
    age: int = Field(ge=0)


ADA, BOB = '{"name":"Ada","age":36}', '{"name":"Bob","age":7}'

RENAMED = {
    "contract": "greeting",
    "write": 1,
    "versions": {
        1: {"def": {"who": "string"}},
        2: {"def": {"name": "string"}, "migrate": [{"move": {"from": "/who", "to": "/name"}}]},
    },
}


def listed(*items: str) -> dict[str, Any]:
    return says(f'{{"value":[{",".join(items)}]}}')


def test_a_refused_answer_is_asked_for_again_with_the_feedback() -> None:
    upstream = Upstream(says('{"name":"Ada","age":-1}'), says(f"```json\n{ADA}\n```"))
    assert callpact.ask(upstream.client(), Person, "Who?", model="m", temperature=0) == Person(name="Ada", age=36)
    first = upstream.sent(0)
    assert (first["messages"], first["temperature"]) == ([{"role": "user", "content": "Who?"}], 0)
    assert first["response_format"]["json_schema"]["name"] == "Person"
    assert "age" in upstream.sent(1)["messages"][-1]["content"]


def test_any_schema_gives_its_own_kind_of_value() -> None:
    def asked(schema: Any, reply: dict[str, Any]) -> Any:
        return callpact.ask(Upstream(reply).client(), schema, "Which?", model="m")

    class Price(BaseModel):
        amount: Decimal

    assert asked(list[Person], listed(ADA)) == [Person(name="Ada", age=36)]
    assert asked(callpact.define({"name": "string", "age": "number"}), says(ADA)) == json.loads(ADA)
    assert asked(bool, says('{"value":false}')) is False
    assert asked(Price, says('{"amount":0.10000000000000000001}')).amount == Decimal("0.10000000000000000001")


def test_a_contract_asks_for_the_version_that_it_writes_and_gives_the_newest() -> None:
    upstream, ledger = Upstream(says('{"who":"Ada"}')), callpact.Ledger(":memory:")
    client = callpact.wrap(upstream.client(), ledger=ledger)
    assert callpact.ask(client, callpact.Contract(RENAMED), "Who?", model="m") == {"name": "Ada"}
    assert [*upstream.sent(0)["response_format"]["json_schema"]["schema"]["properties"]] == ["who"]
    assert [record["name"] for record in ledger.records()] == ["greeting"]


def test_spent_tries_raise_one_error_with_every_try_and_no_secret() -> None:
    class Login(BaseModel):
        password: SecretStr
        attempts: int

    upstream = Upstream(*[says('{"password":"hunter2","attempts":"many"}')] * 2)
    with pytest.raises(callpact.AskError, match="after 2 tries") as raised:
        callpact.ask(upstream.client(), Login, "Who?", model="m", retries=1)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, [(it.number, it.outcome) for it in error.tries]) == (
        "callpact_refused",
        [(1, "refused"), (2, "refused")],
    )
    first = error.tries[0].errors[0]
    assert isinstance(first, callpact.Error) and (first.path, str(first)) == (("attempts",), first.message)
    assert pickle.loads(pickle.dumps(error)).tries == error.tries and "hunter2" not in repr(error.tries)
    assert "hunter2" not in repr((error, [it.text for it in error.tries]))


def test_a_cut_off_answer_is_an_error_and_the_providers_error_stays_the_sdks() -> None:
    with pytest.raises(callpact.AskError) as raised:
        callpact.ask(Upstream(says('{"name":"Ada","age":3', stop="length")).client(), Person, "Who?", model="m")
    assert raised.value.code == "callpact_stopped"
    for ask in (callpact.ask, lambda *parts, **options: callpact.ask_stream(*parts, **options).value()):
        with pytest.raises(openai.AuthenticationError):
            ask(Upstream(httpx2.Response(401, json={})).client(), Person, "Who?", model="m")


class Quoted(BaseModel):
    quote: str

    @field_validator("quote")
    @classmethod
    async def is_in_source(cls, quote: str, info: ValidationInfo) -> str:
        await asyncio.sleep(0)
        info.context["loops"].append(asyncio.get_running_loop())
        if quote not in info.context["source"]:
            raise ValueError("it is not in the source")
        return quote.upper()


class Cited(BaseModel):
    first: Quoted

    @model_validator(mode="after")
    async def passes(self) -> "Cited":
        return self


@pytest.mark.parametrize("is_async", [False, True])
def test_async_validators_take_part_with_their_context(is_async: bool) -> None:
    upstream = Upstream(says('{"first":{"quote":"no"}}'), says('{"first":{"quote":"yes"}}'))
    context = {"source": "yes indeed", "loops": []}

    async def ask() -> Cited:
        value = await callpact.ask_async(upstream.async_client(), Cited, "Cite.", model="m", context=context)
        assert context["loops"] == [asyncio.get_running_loop()] * 2
        return value

    value = (
        asyncio.run(ask()) if is_async else callpact.ask(upstream.client(), Cited, "Cite.", model="m", context=context)
    )
    assert value.first.quote == "YES"
    assert "not in the source" in upstream.sent(1)["messages"][-1]["content"]


def test_cancelling_reaches_an_async_validator_and_accepts_nothing() -> None:
    async def main() -> None:
        started, ended = asyncio.Event(), []

        async def slow(name: str) -> str:
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.append(name)

        upstream, ledger = Upstream(says('{"value":"Ada"}')), callpact.Ledger(":memory:")
        schema = Annotated[str, AfterValidator(slow)]
        task = asyncio.create_task(
            callpact.ask_async(upstream.async_client(), schema, "Who?", model="m", ledger=ledger)
        )
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (ended, len(upstream.requests), ["value" in it for it in ledger.records()]) == (["Ada"], 1, [False])

    asyncio.run(main())


def test_a_validators_own_failure_is_raised_and_costs_no_further_try() -> None:
    schema = Annotated[str, AfterValidator(lambda name: {}[name])]
    for ask in (callpact.ask, lambda *parts, **options: callpact.ask_stream(*parts, **options).value()):
        upstream = Upstream(says('{"value":"Ada"}'))
        with pytest.raises(KeyError):
            ask(upstream.client(), schema, "Who?", model="m")
        assert len(upstream.requests) == 1


def test_a_client_of_the_wrong_kind_is_named() -> None:
    with pytest.raises(TypeError, match="is async"):
        callpact.ask(Upstream().async_client(), Person, "Who?", model="m")
    with pytest.raises(TypeError, match="is not async"):
        asyncio.run(callpact.ask_async(Upstream().client(), Person, "Who?", model="m"))


def test_partial_values_have_the_types_attributes_and_are_no_instances() -> None:
    @dataclass
    class Pet:
        kind: str

    class Team(BaseModel):
        title: str = Field(alias="teamTitle")
        members: list[Person]
        pet: Pet | None

    text = f'{{"teamTitle":"Analytical engines","members":[{ADA},{BOB}],"pet":{{"kind":"cat"}}}}'
    stream = callpact.ask_stream(Upstream(says(text)).client(), Team, "Who?", model="m")
    partials = list(stream)
    seen = [partial.unchecked for partial in partials]
    assert len({it.title for it in seen}) > 3
    assert all("Analytical engines".startswith(it.title or "") for it in seen)
    assert seen[0].members is None
    assert ([it.name for it in seen[-1].members], seen[-1].pet.kind) == (["Ada", "Bob"], "cat")
    assert not isinstance(seen[-1], Team)
    assert "Ada" not in repr((partials, seen))
    assert stream.value().members[1] == Person(name="Bob", age=7)


def test_partial_values_start_over_with_a_further_try() -> None:
    async def names() -> list[Any]:
        upstream = Upstream(says('{"name":"Eve","age":-1}'), says(ADA))
        async with callpact.ask_stream_async(upstream.async_client(), Person, "Who?", model="m") as stream:
            return [*[partial.unchecked.name async for partial in stream], await stream.value()]

    seen = asyncio.run(names())
    assert "Eve" in seen
    assert seen[-2:] == ["Ada", Person(name="Ada", age=36)]


def test_an_item_comes_as_soon_as_it_is_whole_and_once_only() -> None:
    upstream = Upstream(listed(ADA, '{"name":"Bob","age":-7}', ADA), listed(ADA, BOB, ADA))
    items = callpact.ask_stream(upstream.client(), list[Person], "Who?", model="m").items()
    assert next(items) == Person(name="Ada", age=36)
    assert upstream.bodies[0].given < len(upstream.bodies[0].parts) / 2
    assert [item.name for item in items] == ["Bob", "Ada"]


def test_an_item_that_a_validator_refuses_is_never_given() -> None:
    async def quotes() -> list[str]:
        upstream = Upstream(*(listed('{"quote":"a"}', f'{{"quote":"{it}"}}', '{"quote":"c"}') for it in "xb"))
        context = {"source": "abc", "loops": []}
        stream = callpact.ask_stream_async(upstream.async_client(), list[Quoted], "Cite.", model="m", context=context)
        return [item.quote async for item in stream.items()]

    assert asyncio.run(quotes()) == ["A", "B", "C"]


@pytest.mark.parametrize("accepted", [(BOB, BOB), ()])
def test_an_item_that_a_further_try_takes_back_is_an_error(accepted: tuple[str, ...]) -> None:
    upstream, given = Upstream(listed(ADA, '{"name":"Bob"}'), listed(*accepted)), []
    stream = callpact.ask_stream(upstream.client(), list[Person], "Who?", model="m")
    with pytest.raises(callpact.AskError) as raised:
        given.extend(item.name for item in stream.items())
    assert (given, raised.value.code, len(stream.value())) == (["Ada"], "callpact_item_changed", len(accepted))


def test_a_stream_that_ends_early_gives_no_value() -> None:
    with pytest.raises(callpact.AskError):
        list(callpact.ask_stream(Upstream(events(says(ADA))[:-3]).client(), Person, "Who?", model="m"))
    upstream = Upstream(says(ADA))
    with callpact.ask_stream(upstream.client(), Person, "Who?", model="m") as stream:
        next(iter(stream))
    assert upstream.bodies[0].is_closed
    with pytest.raises(ValueError, match="closed"):
        stream.value()


def test_a_requests_options_take_no_mask_away_from_its_client() -> None:
    class Login(BaseModel):
        password: str
        pin: str
        code: str

    upstream, ledger = Upstream(says('{"password":"hunter2","pin":"p-1","code":"c-1"}')), callpact.Ledger(":memory:")
    marked = {"Login": callpact.Tool(Login, sensitive=["/code"])}
    client = callpact.wrap(upstream.client(), ledger=ledger, sensitive=["/password"], tools=marked)
    client = callpact.wrap(client, sensitive=[], tools={"Login": Login})
    assert callpact.ask(client, Login, "Who?", model="m", sensitive={"/pin"}).password == "hunter2"
    (record,) = ledger.records()
    assert not any(secret in repr(record) for secret in ("hunter2", "p-1", "c-1"))


async def refuse(value: str) -> str:
    raise ValueError("never")


class Refuser:
    async def __call__(self, value: str) -> str:
        return await refuse(value)

    check = __call__


REFUSER = Refuser()


@functools.wraps(refuse)
def decorated(value: str) -> Any:
    return refuse(value)


@pytest.mark.parametrize(
    "validator",
    [REFUSER, decorated, functools.partial(decorated), lambda it: refuse(it), lambda it: REFUSER.check(it)],
)
def test_what_stands_for_an_async_validator_is_awaited(validator: Any) -> None:
    schema = Annotated[str, AfterValidator(validator)]
    with pytest.raises(callpact.AskError, match="never"):
        callpact.ask(Upstream(says('{"value":"a"}')).client(), schema, "Which?", model="m", retries=0)


def test_an_async_validator_that_could_not_be_awaited_is_an_error() -> None:
    class Own(BaseModel):
        name: Annotated[str, AfterValidator(refuse)]

        def __init__(self, **fields: Any) -> None:
            super().__init__(**fields)

    with pytest.raises(TypeError, match="__init__"):
        callpact.ask(Upstream().client(), Own, "Which?", model="m")


def test_a_second_loop_over_the_items_goes_on_where_the_first_was_left() -> None:
    body = b"".join(events(listed("1", "2", "3")))

    async def read() -> list[int]:
        stream = callpact.ask_stream_async(Upstream([body]).async_client(), list[int], "Which?", model="m")
        return [await anext(stream.items()), *[item async for item in stream.items()]]

    stream = callpact.ask_stream(Upstream([body]).client(), list[int], "Which?", model="m")
    assert [next(stream.items()), *stream.items()] == asyncio.run(read()) == [1, 2, 3]


def test_the_coroutine_of_a_plain_function_is_awaited_or_an_error() -> None:
    class Named(BaseModel):
        name: str

        @field_validator("name")
        @classmethod
        def is_known(cls, name: str, info: ValidationInfo) -> Any:
            return info.context["check"](name)

    upstream, options = Upstream(*[says('{"name":"a"}')] * 2), {"model": "m", "context": {"check": refuse}}
    with pytest.raises(callpact.AskError, match="never"):
        callpact.ask(upstream.client(), Named, "Which?", retries=0, **options)
    with pytest.raises(TypeError, match="async def"):
        asyncio.run(callpact.ask_async(upstream.async_client(), Named, "Which?", **options))
