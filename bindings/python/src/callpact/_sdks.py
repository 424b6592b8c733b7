"""What differs between the providers' SDKs: where each keeps its HTTP client, and how each asks for a reply."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar, Unpack, cast

from . import _http
from ._exchange import Exchange, ExchangeOptions

ClientT = TypeVar("ClientT")

Messages = str | Iterable[Any]
"""A history in the SDK's own form, or what the user says."""

_ANTHROPIC_MAX_TOKENS = 4096
"""Anthropic's API requires a limit, and every model of it allows this one."""


def _as_list(messages: Messages) -> list[Any]:
    if isinstance(messages, dict):
        raise TypeError("`messages` must be a list of messages or a string, not one message")
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else [*messages]


class Sdk(ABC):
    def http_client(self, client: Any) -> Any:
        return client._client

    def relayed(self, client: Any, exchange: Exchange) -> Any:
        """A copy of `client` that shares its connections, and whose requests go through `exchange`."""
        return client.copy(http_client=_http.viewed(client._client, exchange))

    def for_async(self, client: Any) -> Any:
        return client

    @abstractmethod
    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        """What the SDK's method gives: a reply or a stream, or something to await for one."""


class _OpenAi(Sdk):
    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        api = parameters.pop("api", "openai-chat")
        if api == "openai-responses":
            return client.responses.create(input=_as_list(messages), stream=is_streamed, **parameters)
        if api != "openai-chat":
            raise ValueError(f"`api` must be openai-chat or openai-responses for an OpenAI client (was {api})")
        return client.chat.completions.create(messages=_as_list(messages), stream=is_streamed, **parameters)


class _Anthropic(Sdk):
    def relayed(self, client: Any, exchange: Exchange) -> Any:
        if any(cls.__name__ == "BaseBedrockClient" for cls in type(client).__mro__):
            raise TypeError("callpact cannot check Bedrock's InvokeModel API; read its replies with a `Toolset`")
        return super().relayed(client, exchange)

    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        parameters.setdefault("max_tokens", _ANTHROPIC_MAX_TOKENS)
        return client.messages.create(messages=_as_list(messages), stream=is_streamed, **parameters)


class _Ollama(Sdk):
    def relayed(self, client: Any, exchange: Exchange) -> Any:
        twin = copy.copy(client)
        twin._client = _http.viewed(client._client, exchange)
        return twin

    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        return client.chat(messages=_as_list(messages), stream=is_streamed, **parameters)


class _Google(Sdk):
    """Its client has no `copy`. All its parts share one `_api_client`, so they are built on a copy of that."""

    def http_client(self, client: Any) -> Any:
        api = client._api_client
        return api._httpx_client if hasattr(client, "aio") else api._async_httpx_client

    def for_async(self, client: Any) -> Any:
        return getattr(client, "aio", client)

    def relayed(self, client: Any, exchange: Exchange) -> Any:
        own = client._api_client
        has_aiohttp_settings = own._http_options.aiohttp_client or own._http_options.async_client_args
        if own._async_httpx_client is None or (own._use_aiohttp() and has_aiohttp_settings):
            raise TypeError(
                "this client has settings for aiohttp, whose requests callpact cannot check; "
                "give it an `httpx_async_client` with those settings in its `http_options`"
            )
        views = {
            "httpx_client": _http.viewed(own._httpx_client, exchange),
            "httpx_async_client": _http.viewed(own._async_httpx_client, exchange),
        }
        # Named in the options, they are used in place of aiohttp and requests, and are not closed with the copy.
        options = own._http_options.model_copy(update=views)
        api = copy.copy(own)
        api._http_options, api._aiohttp_sessions, api._authorized_session = options, {}, None
        api._httpx_client, api._async_httpx_client = views.values()
        # The original closes the connections when it is collected.
        api._callpact_original = client
        classes = sys.modules["google.genai.client"]
        if isinstance(client, classes.AsyncClient):
            return classes.AsyncClient(api)
        twin = copy.copy(client)
        twin._get_api_client = lambda **_: api
        classes.Client.__init__(twin)
        return twin

    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        method = client.models.generate_content_stream if is_streamed else client.models.generate_content
        return method(contents=messages if isinstance(messages, str) else _as_list(messages), **parameters)


_SDKS: dict[tuple[str, str], Sdk] = {
    ("openai._base_client", "BaseClient"): _OpenAi(),
    ("anthropic._base_client", "BaseClient"): _Anthropic(),
    ("ollama._client", "BaseClient"): _Ollama(),
    ("google.genai.client", "Client"): _Google(),
    ("google.genai.client", "AsyncClient"): _Google(),
}

SDK_NAMES = "openai, anthropic, google-genai or ollama"


def sdk_of(client: object) -> Sdk | None:
    found = (_SDKS.get((cls.__module__, cls.__name__)) for cls in client.__class__.__mro__)
    return next(filter(None, found), None)


def wrap(client: ClientT, /, **options: Unpack[ExchangeOptions]) -> ClientT:
    """A copy of `client` whose calls and structured answers are checked, repaired, and asked for again if refused.

    `client` belongs to `openai`, `anthropic`, `google-genai` or `ollama`, or is a client or a transport of `httpx` or
    `httpx2`. It is not changed, and the copy shares its connections. Wrapping a copy again adds to its options.
    """
    sdk = sdk_of(client)
    if sdk is None and not _http.is_http(client):
        raise TypeError(
            f"expected a client of {SDK_NAMES}, or a client or a transport of httpx or httpx2, "
            f"not {type(client).__name__}; give a framework a wrapped client, or a wrapped HTTP client"
        )
    earlier = _http.options_of(sdk.http_client(client) if sdk else client)
    exchange = Exchange(cast(ExchangeOptions, earlier | dict(options)))
    return cast(ClientT, sdk.relayed(client, exchange) if sdk else _http.viewed(client, exchange))
