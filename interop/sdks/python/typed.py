"""Tool loops and `ask` with the official SDKs' own types and no cast. `mypy --strict` checks this, and tests run it."""

from collections.abc import Callable
from typing import Any, assert_type

import anthropic
import httpx2
import openai
from anthropic.types import MessageParam
from fastmcp import FastMCP
from google import genai
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputParam
from pydantic import BaseModel

import callpact
from callpact.integrations.mcp import protect

PAID: list[int] = []


def pay(to: str, amount: int, dry_run: bool = False) -> str:
    """Pay someone."""
    PAID.append(amount)
    return "Paid."


def with_chat(client: openai.OpenAI) -> None:
    tools = callpact.Toolset([pay], target="openai")
    messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": "Pay Ada."}]
    while (
        reply := tools.read(client.chat.completions.create(model="m", messages=messages, tools=tools.request()))
    ).calls:
        messages += reply.messages + reply.run()


def with_responses(client: openai.OpenAI) -> None:
    tools = callpact.Toolset([pay], target="openai")
    items: ResponseInputParam = [{"role": "user", "content": "Pay Ada."}]
    listed = tools.request("openai-responses")
    while (reply := tools.read(client.responses.create(model="m", input=items, tools=listed))).calls:
        items += reply.messages + reply.run()


def with_anthropic(client: anthropic.Anthropic) -> None:
    tools = callpact.Toolset([callpact.Tool(pay, destructive=True)], target="anthropic")
    messages: list[MessageParam] = [{"role": "user", "content": "Pay Ada."}]
    create = client.messages.create
    while (reply := tools.read(create(model="m", max_tokens=99, messages=messages, tools=tools.request()))).calls:
        results = [
            call.success_result(pay(**vars(call.result.value))) if call.result.ok else call.error_result()
            for call in reply.calls
        ]
        messages += reply.messages + reply.result_messages(results)


def with_google(client: genai.Client) -> None:
    tools = callpact.Toolset([pay], target="gemini")
    contents: list[genai.types.ContentUnionDict] = [{"role": "user", "parts": [{"text": "Pay Ada."}]}]
    generate = client.models.generate_content
    while (reply := tools.read(generate(model="m", contents=contents, config={"tools": tools.request()}))).calls:
        contents += reply.messages + reply.run()


LOOPS: dict[str, Callable[[Any], None]] = {
    "openai-chat": with_chat,
    "openai-responses": with_responses,
    "anthropic": with_anthropic,
    "gemini": with_google,
}


class City(BaseModel):
    name: str


async def inferred(client: openai.OpenAI, messages: list[ChatCompletionMessageParam]) -> None:
    """Nothing runs this."""
    assert_type(callpact.wrap(client, retries=1), openai.OpenAI)
    assert_type(protect(FastMCP[None]()), FastMCP[None])
    anthropic.Anthropic(http_client=httpx2.Client(transport=callpact.wrap(httpx2.HTTPTransport())))
    callpact.wrap(client, retries="1")  # type: ignore[arg-type]

    assert_type(callpact.ask(client, City, messages, model="m"), City)
    assert_type(await callpact.ask_async(openai.AsyncOpenAI(), list[City], "Which?", model="m"), list[City])
    assert_type(callpact.ask(client, callpact.Contract("contract.yaml"), messages, model="m"), Any)
    assert_type(callpact.run_tools(client, [pay], messages, model="m"), str)
    for partial in callpact.ask_stream(client, City, messages, model="m"):
        assert_type(partial, callpact.Partial[City])
        print(partial.unchecked.nmae)  # type: ignore[attr-defined]
        print(partial.name)  # type: ignore[attr-defined]
    async for city in callpact.ask_stream_async(openai.AsyncOpenAI(), list[City], messages, model="m").items():
        assert_type(city, City)
