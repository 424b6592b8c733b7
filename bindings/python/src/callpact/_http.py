"""An HTTP client or a transport of `httpx` or `httpx2`, with an exchange before it.

Each is a view of the program's own, which sends every try. So its proxy, certificates, time-outs, hooks and
authentication hold, and a signature over a request's body is made after that body has been changed.
"""

import functools
import sys
from typing import Any, Self

from ._exchange import Exchange
from ._trip import relayed, relayed_async


class View:
    """All that it does not define is the inner object's."""

    _callpact_inner: Any
    _callpact_library: Any
    _callpact_exchange: Exchange

    def __init__(self, inner: object, library: object, exchange: Exchange) -> None:
        vars(self).update(_callpact_inner=inner, _callpact_library=library, _callpact_exchange=exchange)

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_callpact_", "__")):
            raise AttributeError(name)
        return getattr(self._callpact_inner, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._callpact_inner, name, value)

    def _route(self, request: Any) -> Any:
        return self._callpact_exchange.native.route(request.method, str(request.url))


class _SyncView(View):
    def close(self) -> None:
        self._callpact_inner.close()

    def __enter__(self) -> Self:
        self._callpact_inner.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._callpact_inner.__exit__(*exception)


class _AsyncView(View):
    async def aclose(self) -> None:
        await self._callpact_inner.aclose()

    async def __aenter__(self) -> Self:
        await self._callpact_inner.__aenter__()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._callpact_inner.__aexit__(*exception)


class _ClientView(View):
    def build_request(self, *arguments: object, **options: object) -> Any:
        return self._callpact_inner.build_request(*arguments, **options)

    def _transport_for_url(self, url: object) -> Any:
        # With an X.509 identity, OpenAI's SDK takes the client's transport from here and never calls `send`.
        return viewed(self._callpact_inner._transport_for_url(url), self._callpact_exchange)


class _Client(_ClientView, _SyncView):
    def send(self, request: Any, *, stream: bool = False, **options: object) -> Any:
        inner, route = self._callpact_inner, self._route(request)
        if route is None:
            return inner.send(request, stream=stream, **options)
        send = functools.partial(inner.send, stream=True, **options)
        response = relayed(self._callpact_exchange, self._callpact_library, route, request, send)
        response.request = request
        if not stream:
            try:
                response.read()
            finally:
                response.close()
        return response


class _AsyncClient(_ClientView, _AsyncView):
    async def send(self, request: Any, *, stream: bool = False, **options: object) -> Any:
        inner, route = self._callpact_inner, self._route(request)
        if route is None:
            return await inner.send(request, stream=stream, **options)
        send = functools.partial(inner.send, stream=True, **options)
        response = await relayed_async(self._callpact_exchange, self._callpact_library, route, request, send)
        response.request = request
        if not stream:
            try:
                await response.aread()
            finally:
                await response.aclose()
        return response


class _Transport(_SyncView):
    def handle_request(self, request: Any) -> Any:
        send, route = self._callpact_inner.handle_request, self._route(request)
        if route is None:
            return send(request)
        return relayed(self._callpact_exchange, self._callpact_library, route, request, send)


class _AsyncTransport(_AsyncView):
    async def handle_async_request(self, request: Any) -> Any:
        send, route = self._callpact_inner.handle_async_request, self._route(request)
        if route is None:
            return await send(request)
        return await relayed_async(self._callpact_exchange, self._callpact_library, route, request, send)


_VIEWS = {
    "Client": _Client,
    "AsyncClient": _AsyncClient,
    "BaseTransport": _Transport,
    "AsyncBaseTransport": _AsyncTransport,
}


@functools.lru_cache(maxsize=64)
def _view_class(inner: type) -> tuple[Any, Any] | None:
    """The class of a view, which SDKs take for their library's own, and that library."""
    for library in filter(None, map(sys.modules.get, ("httpx2", "httpx"))):
        # A transport may be both synchronous and asynchronous.
        if names := [name for name in _VIEWS if issubclass(inner, getattr(library, name))]:
            bases = (*(_VIEWS[name] for name in names), *(getattr(library, name) for name in names))
            return type(f"Wrapped{names[0]}", bases, {"__module__": __name__}), library
    return None


def is_http(candidate: Any) -> bool:
    return _view_class(candidate.__class__) is not None


def is_async(client: Any) -> bool:
    return hasattr(client, "aclose")


def options_of(client: object) -> dict[str, Any]:
    """The options that `client` was wrapped with, if it was."""
    return dict(client._callpact_exchange.options) if isinstance(client, View) else {}


def viewed(client: Any, exchange: Exchange) -> Any:
    """`client` with `exchange` before it, in place of any that it has."""
    inner = client._callpact_inner if isinstance(client, View) else client
    found = _view_class(inner.__class__)
    if found is None:
        raise TypeError(f"expected an HTTP client of httpx or httpx2, not {type(inner).__name__}")
    view, library = found
    return view(inner, library, exchange)
