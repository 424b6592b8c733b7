"""`ask` and the tool loop, with each real SDK."""

import asyncio
import gc
import json
from typing import Any

import anthropic
import openai
import pytest
import typed
from google import genai
from opentelemetry.sdk.trace import TracerProvider
from programs import MESSAGES, RAN, client_of, look_up, pay
from provider import Provider, replies
from pydantic import BaseModel

import callpact

APIS = ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"]
WRONG_THEN_RIGHT = "a wrong answer is never shown, and is asked for again"
MISSPELT_THEN_RIGHT = "a misspelt key is corrected on the second try, and the call runs once"


class City(BaseModel):
    city: str
    people: int


OSLO = City(city="Oslo", people=717710)


def keywords(api: str) -> dict[str, Any]:
    return {"model": "m"} | ({"api": api} if api == "openai-responses" else {})


def history(api: str) -> list[Any]:
    return [{"role": "user", "parts": [{"text": "Pay Ada."}]}] if api == "gemini" else [*MESSAGES]


@pytest.mark.parametrize("api", APIS)
def test_ask(provider: Provider, api: str) -> None:
    client, async_client = client_of(api, provider.url), client_of(api, provider.url, True)
    provider.play(replies(api, False, WRONG_THEN_RIGHT, WRONG_THEN_RIGHT, WRONG_THEN_RIGHT))
    assert callpact.ask(client, City, "Which?", **keywords(api)) == OSLO
    assert '"people"' in json.dumps(provider.requests[0])
    assert asyncio.run(callpact.ask_async(async_client, City, "Which?", **keywords(api))) == OSLO
    with pytest.raises(callpact.AskError, match="after 1 try") as raised:
        callpact.ask(client, City, "Which?", retries=0, **keywords(api))
    assert "Bergen" in raised.value.tries[0].text


@pytest.mark.parametrize("api", APIS)
def test_ask_stream(provider: Provider, api: str) -> None:
    async def read() -> list[Any]:
        stream = callpact.ask_stream_async(client_of(api, provider.url, True), City, "Which?", **keywords(api))
        return [[partial.unchecked.city async for partial in stream][-1], await stream.value()]

    provider.play(replies(api, True, WRONG_THEN_RIGHT, WRONG_THEN_RIGHT))
    stream = callpact.ask_stream(client_of(api, provider.url), City, "Which?", **keywords(api))
    assert [[partial.unchecked.city for partial in stream][-1], stream.value()] == ["Oslo", OSLO]
    assert asyncio.run(read()) == ["Oslo", OSLO]


@pytest.mark.parametrize("api", APIS)
def test_run_tools(provider: Provider, api: str, caplog: pytest.LogCaptureFixture) -> None:
    RAN.clear()
    provider.play(replies(api, False, MISSPELT_THEN_RIGHT, "plain text passes"))
    text = callpact.run_tools(client_of(api, provider.url), [pay, look_up], history(api), **keywords(api))
    assert (text, RAN) == ("Hello, Ada.", [("pay", "Ada", 1500, True)])
    assert all(part in json.dumps(provider.requests[2]) for part in ("Pay someone.", "Paid.", "1500"))
    assert "history mended" not in caplog.text


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_the_typed_loops_send_a_history_that_needs_no_mending(
    provider: Provider, api: str, caplog: pytest.LogCaptureFixture
) -> None:
    provider.play(replies(api, False, MISSPELT_THEN_RIGHT, "plain text passes"))
    typed.PAID.clear()
    typed.LOOPS[api](client_of(api, provider.url))
    assert (typed.PAID, len(provider.requests)) == ([1500], 3)
    last = provider.requests[2]
    assert "null" not in json.dumps(last.get("messages") or last.get("input") or last["contents"]).replace(
        '"content": null', ""
    )
    # The exchange reports any call that lacks its result, and any arguments that a provider would refuse.
    provider.play(replies(api, False, "plain text passes"))
    path = {"openai-chat": "chat/completions", "openai-responses": "responses", "anthropic": "messages"}
    http = callpact.wrap(client_of("openai", provider.url)._client)
    assert http.post(f"{provider.url}/v1/{path.get(api, 'm:generateContent')}", json=last).is_success
    assert "history mended" not in caplog.text


def test_a_wrapped_google_client_outlives_its_original_and_never_closes_it(provider: Provider) -> None:
    provider.play(replies("gemini", False, "a fenced answer is repaired") * 2)
    own = genai.Client(api_key="key", vertexai=False, http_options={"base_url": provider.url})
    callpact.wrap(own).close()
    gc.collect()
    wrapped = callpact.wrap(own)
    config = {"response_mime_type": "application/json", "response_schema": City}
    assert own.models.generate_content(model="m", contents="Which?", config=config).parsed is None
    del own
    gc.collect()
    assert wrapped.models.generate_content(model="m", contents="Which?", config=config).parsed == OSLO


def test_the_sdks_own_parse_gets_a_repaired_answer(provider: Provider) -> None:
    provider.play(replies("openai-chat", False, WRONG_THEN_RIGHT))
    with callpact.wrap(openai.OpenAI()) as client:
        reply = client.with_options(timeout=9).chat.completions.parse(
            model="m", messages=MESSAGES, response_format=City
        )
    assert (reply.choices[0].message.parsed, client.is_closed()) == (OSLO, True)


def test_a_client_whose_requests_would_pass_unchecked_is_refused() -> None:
    with pytest.raises(TypeError, match="Bedrock"):
        callpact.wrap(anthropic.AnthropicBedrock(aws_region="eu-north-1", aws_access_key="a", aws_secret_key="b"))


def test_events_reach_a_real_span(provider: Provider) -> None:
    provider.play(replies("openai-chat", False, WRONG_THEN_RIGHT))
    with TracerProvider().get_tracer("test").start_as_current_span("extract") as span:
        callpact.ask(client_of("openai", provider.url), City, "Which?", model="m")
    assert [event.name for event in span.events] == ["callpact.refused", "callpact.try", "callpact.try"]
    assert span.events[2].attributes["callpact.outcome"] == "accepted"
    assert "Bergen" not in span.to_json()
