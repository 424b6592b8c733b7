"""What differs between the providers' SDKs: where each keeps its HTTP client, and how each asks for a reply."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar, Unpack, cast

from . import _http
from ._exchange import Exchange, ExchangeOptions, added_options

ClientT = TypeVar("ClientT")

Messages = str | Iterable[Any]
"""A history in the SDK's own form, or what the user says."""

_ANTHROPIC_MAX_TOKENS = 4096
"""Anthropic's API requires a limit, and every model of it allows this one."""


def _as_list(messages: Messages) -> list[Any]:
    if isinstance(messages, dict):
        raise TypeError("`messages` must be a list of messages or a string, not one message")
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else [*messages]


def _unknown_version(client: object) -> TypeError:
    return TypeError(
        f"this version of {type(client).__name__} would send requests that callpact cannot check; "
        "give it a wrapped HTTP client, or update callpact"
    )


def _share_sign_in(own: object, twin: object, *methods: str) -> None:
    """Let a copy get its tokens from the original, which keeps them. Or else each `ask` would sign in again."""
    for name in methods:
        if hasattr(own, name):
            setattr(twin, name, getattr(own, name))


class Sdk(ABC):
    def http_client(self, client: Any) -> Any:
        return client._client

    def relayed(self, client: Any, exchange: Exchange) -> Any:
        """A copy of `client` that shares its connections, and whose requests go through `exchange`."""
        view = _http.viewed(client._client, exchange)
        twin = client.copy(http_client=view)
        if twin._client is not view:
            raise _unknown_version(client)
        return twin

    def for_async(self, client: Any) -> Any:
        return client

    @abstractmethod
    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        """What the SDK's method gives: a reply or a stream, or something to await for one."""


class _OpenAi(Sdk):
    def relayed(self, client: Any, exchange: Exchange) -> Any:
        twin = super().relayed(client, exchange)
        if identity := getattr(client, "_workload_identity_auth", None):
            methods = ("get_token", "get_token_async", "get_token_for_request", "invalidate_token")
            _share_sign_in(identity, twin._workload_identity_auth, *methods)
        return twin

    def request(self, client: Any, messages: Messages, is_streamed: bool, parameters: dict[str, Any]) -> Any:
        api = parameters.pop("api", "openai-chat")
        if api == "openai-responses":
            return client.responses.create(input=_as_list(messages), stream=is_streamed, **parameters)
        if api != "openai-chat":
            raise ValueError(f"`api` must be openai-chat or openai-responses for an OpenAI client (was {api})")
        return client.chat.completions.create(messages=_as_list(messages), stream=is_streamed, **parameters)


class _Anthropic(Sdk):
    def relayed(self, client: Any, exchange: Exchange) -> Any:
        if any(cls.__name__ in ("AnthropicBedrock", "AsyncAnthropicBedrock") for cls in type(client).__mro__):
            raise TypeError("callpact cannot check Bedrock's InvokeModel API; read its replies with a `Toolset`")
        twin = super().relayed(client, exchange)
        # Only a client for Vertex AI has this.
        _share_sign_in(client, twin, "_ensure_access_token")
        return twin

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


_NEEDS_AIOHTTP = (
    "this client has settings for aiohttp, whose requests callpact cannot check; "
    "give it an `httpx_async_client` with those settings in its `http_options`"
)


class _NoAsyncClient:
    """Takes the place of aiohttp in a Google client, whose synchronous requests can be checked all the same."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("__") else TypeError(_NEEDS_AIOHTTP)


class _Google(Sdk):
    """Its client has no `copy`. All its parts share one `_api_client`, so they are built on a copy of that."""

    def http_client(self, client: Any) -> Any:
        api = client._api_client
        return api._httpx_client if hasattr(client, "aio") else api._async_httpx_client

    def for_async(self, client: Any) -> Any:
        return getattr(client, "aio", client)

    def relayed(self, client: Any, exchange: Exchange) -> Any:
        own, classes = client._api_client, sys.modules["google.genai.client"]
        is_async, needs_aiohttp = isinstance(client, classes.AsyncClient), self._needs_aiohttp(own)
        if is_async and needs_aiohttp:
            raise TypeError(_NEEDS_AIOHTTP)
        views = {
            "httpx_client": _http.viewed(own._httpx_client, exchange),
            "httpx_async_client": _NoAsyncClient()
            if needs_aiohttp
            else _http.viewed(own._async_httpx_client, exchange),
        }
        # Named in the options, they are used in place of aiohttp and requests, and are not closed with the copy.
        options = own._http_options.model_copy(update=views)
        api = copy.copy(own)
        api._http_options, api._aiohttp_sessions, api._authorized_session = options, {}, None
        api._httpx_client, api._async_httpx_client = views.values()
        # The original closes the connections when it is collected.
        api._callpact_original = client
        if own.vertexai and own._credentials is None:
            self._share_credentials(own, api)
        if is_async:
            twin = classes.AsyncClient(api)
        else:
            twin = copy.copy(client)
            twin._get_api_client = lambda **_: api
            classes.Client.__init__(twin)
        parts = [twin.models] if is_async else [twin.models, twin.aio.models]
        if any(part._api_client is not api for part in parts) or api._use_aiohttp() or api._use_google_auth_sync():
            raise _unknown_version(client)
        return twin

    @staticmethod
    def _needs_aiohttp(api: Any) -> bool:
        """Whether its async requests have settings, such as `ssl`, that its httpx client was not given."""
        if api._async_httpx_client is None or isinstance(api._async_httpx_client, _NoAsyncClient):
            return True
        if not api._use_aiohttp():
            return False
        settings = api._http_options.async_client_args or {}
        return bool(api._http_options.aiohttp_client or settings.keys() - api._async_httpx_client_args.keys())

    @staticmethod
    def _share_credentials(own: Any, api: Any) -> None:
        """Let the original load the default credentials and keep them, or else each copy would sign in again."""

        def access_token() -> Any:
            token, api._credentials = own._access_token(), own._credentials
            return token

        async def async_access_token() -> Any:
            token, api._credentials = await own._async_access_token(), own._credentials
            return token

        api._access_token, api._async_access_token = access_token, async_access_token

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
    exchange = Exchange(added_options(earlier, options))
    return cast(ClientT, sdk.relayed(client, exchange) if sdk else _http.viewed(client, exchange))
