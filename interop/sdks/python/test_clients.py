"""Clients that sign in or send in a way of their own, whose requests must be checked all the same."""

import asyncio
import types
from typing import Any

import anthropic
import httpx2
import openai
import pytest
from google import genai
from openai.auth import x509_workload_identity
from provider import Provider, replies
from pydantic import BaseModel

import callpact

FENCED = "a fenced answer is repaired"
CREDENTIALS = types.SimpleNamespace(expired=False, token="token", quota_project_id="billed")


class City(BaseModel):
    city: str
    people: int


OSLO = City(city="Oslo", people=717710)
CONFIG = {"response_mime_type": "application/json", "response_schema": City}


def answering(api: str, requests: list[httpx2.Request]) -> httpx2.MockTransport:
    """A transport with no network, which gives a token or an answer that needs repair."""

    def answer(request: httpx2.Request) -> httpx2.Response:
        requests.append(request)
        if request.url.path.endswith("/token"):
            return httpx2.Response(200, json={"access_token": "token", "token_type": "Bearer", "expires_in": 3600})
        (reply,) = replies(api, False, FENCED)
        return httpx2.Response(200, headers={"content-type": reply["content_type"]}, content=reply["body"])

    return httpx2.MockTransport(answer)


def test_an_x509_identity_is_checked_and_signs_in_once() -> None:
    requests: list[httpx2.Request] = []
    transport = answering("openai-chat", requests)
    identity = x509_workload_identity(identity_provider_id="provider", service_account_id="account")
    options = {"workload_identity": identity, "base_url": "https://model.test/v1"}
    client = openai.OpenAI(**options, http_client=httpx2.Client(transport=transport))
    reply = callpact.wrap(client).chat.completions.parse(model="m", messages=[], response_format=City)
    assert reply.choices[0].message.parsed == callpact.ask(client, City, "Which?", model="m") == OSLO

    async def ask_twice() -> list[City]:
        client = openai.AsyncOpenAI(**options, http_client=httpx2.AsyncClient(transport=transport))
        return [await callpact.ask_async(client, City, "Which?", model="m") for _ in range(2)]

    assert asyncio.run(ask_twice()) == [OSLO, OSLO]
    assert [it.url.path.endswith("/token") for it in requests] == [True, False, False] * 2


@pytest.fixture
def sign_ins(monkeypatch: pytest.MonkeyPatch) -> list[object]:
    """Takes the place of Google's default credentials, and grows each time that they are loaded."""
    loaded: list[object] = []

    def load_auth(**project: object) -> tuple[object, str]:
        loaded.append(project)
        return CREDENTIALS, "project"

    monkeypatch.setattr(genai._api_client, "load_auth", load_auth)
    monkeypatch.setattr(f"{anthropic.AnthropicVertex.__module__}.load_auth", load_auth)
    return loaded


def test_anthropic_on_vertex_signs_in_once(sign_ins: list[object]) -> None:
    http = httpx2.Client(transport=answering("anthropic", []))
    client = anthropic.AnthropicVertex(region="r", project_id="p", base_url="http://model.test", http_client=http)
    assert [callpact.ask(client, City, "Which?", model="m") for _ in range(2)] == [OSLO, OSLO]
    assert len(sign_ins) == 1


@pytest.mark.parametrize("is_async", [False, True])
def test_google_on_vertex_signs_in_once_and_names_the_billed_project(sign_ins: list[object], is_async: bool) -> None:
    requests: list[httpx2.Request] = []
    transport = answering("gemini", requests)
    options = {
        "base_url": "http://model.test",
        "httpx_client": httpx2.Client(transport=transport),
        "httpx_async_client": httpx2.AsyncClient(transport=transport),
    }
    client = genai.Client(vertexai=True, project="p", location="l", http_options=options)
    for _ in range(2):
        asked = (callpact.ask_async if is_async else callpact.ask)(client, City, "Which?", model="m")
        assert (asyncio.run(asked) if is_async else asked) == OSLO
    assert (len(sign_ins), [it.headers["x-goog-user-project"] for it in requests]) == (1, ["billed"] * 2)


def google_with_aiohttp(provider: Provider, monkeypatch: pytest.MonkeyPatch, **settings: Any) -> genai.Client:
    """A client that takes aiohttp for installed, so that a request which is left to aiohttp fails."""
    options = {"base_url": provider.url, "async_client_args": settings}
    client = genai.Client(api_key="key", vertexai=False, http_options=options)
    monkeypatch.setattr(genai._api_client, "has_aiohttp", True)
    assert client._api_client._use_aiohttp()
    return client


@pytest.mark.parametrize("settings", [{}, {"trust_env": False}])
def test_google_sends_with_httpx_where_aiohttp_is_installed(
    provider: Provider, monkeypatch: pytest.MonkeyPatch, settings: dict[str, Any]
) -> None:
    provider.play(replies("gemini", False, FENCED))
    client = callpact.wrap(google_with_aiohttp(provider, monkeypatch, **settings))
    assert asyncio.run(client.aio.models.generate_content(model="m", contents="Which?", config=CONFIG)).parsed == OSLO


def test_a_setting_for_aiohttp_stops_only_async_requests(provider: Provider, monkeypatch: pytest.MonkeyPatch) -> None:
    provider.play(replies("gemini", False, FENCED))
    own = google_with_aiohttp(provider, monkeypatch, ssl=True)
    client = callpact.wrap(own)
    assert callpact.ask(client, City, "Which?", model="m") == OSLO
    for asking in (
        client.aio.models.generate_content(model="m", contents="Which?", config=CONFIG),
        callpact.ask_async(client, City, "Which?", model="m"),
        callpact.ask_async(own, City, "Which?", model="m"),
    ):
        with pytest.raises(TypeError, match="aiohttp"):
            asyncio.run(asking)
    assert len(provider.requests) == 1


def test_a_google_client_that_would_pass_the_exchange_by_is_refused(
    provider: Provider, monkeypatch: pytest.MonkeyPatch
) -> None:
    client = genai.Client(api_key="key", vertexai=False, http_options={"base_url": provider.url})
    monkeypatch.setattr(genai.Client, "__init__", lambda self: None)
    with pytest.raises(TypeError, match="this version of Client"):
        callpact.wrap(client)
