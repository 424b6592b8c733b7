"""Moves the bytes of one request and its further tries. The core's relay makes every decision.

`library` is `httpx` or `httpx2`, whichever the client belongs to. Their classes are alike, but do not mix.
"""

import functools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from datetime import timedelta
from typing import Any, Self, TypeVar

from . import _native
from ._async_ledger import in_thread
from ._async_validators import with_async_validators
from ._exchange import Exchange, reporter
from ._validators import in_context

R = TypeVar("R")

Edits = tuple[list[str], list[tuple[str, str]]]
"""The names of the headers to remove, and the headers to set."""
Head = tuple[int, Edits]
Step = tuple[str, Head | None, bytes]

_GONE = "the client went away"


def _edited(headers: Any, edits: Edits) -> list[tuple[bytes, bytes]]:
    removed = {name.encode() for name in (*edits[0], *dict(edits[1]))}
    kept = [pair for pair in headers if pair[0].lower() not in removed]
    return kept + [(name.encode(), value.encode()) for name, value in edits[1]]


def _whole_response(library: Any, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> Any:
    headers = [*headers, (b"content-length", b"%d" % len(body))]
    response = library.Response(status, headers=headers, stream=library.ByteStream(body))
    response.elapsed = timedelta()
    return response


class Trip:
    """What the synchronous and the asynchronous loop share, which is all but the waiting."""

    def __init__(self, exchange: Exchange, library: Any, request: Any, relay: _native.Relay) -> None:
        self.exchange, self.relay = exchange, relay
        self._library, self._request = library, request
        self._started, self._report = time.perf_counter(), reporter()
        self._upstream: Any = None
        self._response: Any = None
        self._stream_head: Head | None = None
        self._is_done = self._is_closed = False
        self._is_examined = False
        self._is_observed = exchange.options.get("observe")
        self._is_unrecorded = False
        """Whether a try has been sent whose conclusion has not started."""
        self.is_answered = False
        """Whether the client got its response from the exchange, and not the upstream's own or an exception."""
        self.body = b""
        """The last bytes that the client got: all of them, unless it got a stream."""
        self.raised: BaseException | None = None
        """What a validator raised in an inquiry, other than a complaint about the value."""
        if exchange.inquiry:
            exchange.inquiry.trip = self
        self._report(relay.take_events())

    def _next_request(self) -> Any:
        self._upstream, self._is_examined, self._is_unrecorded = None, False, True
        own, (body, (remove, replace)) = self._request, self.relay.request()
        if body is None and not replace:
            return own
        # The body has been read, so it is sent with its length.
        headers = _edited(own.headers.raw, ([*remove, "transfer-encoding"], replace))
        content = own.content if body is None else body
        return self._library.Request(own.method, own.url, headers=headers, content=content, extensions=own.extensions)

    def _begin(self, upstream: Any) -> None:
        self._upstream = upstream
        passes, head = self.relay.begin(upstream.status_code, upstream.headers.get("content-type"))
        self._stream_head = self._stream_head or head
        if passes:
            self._response, self._upstream = upstream, None
            self._is_done, self._is_unrecorded = True, False

    def _examine(self, error: Exception | None) -> None:
        self._is_examined = True
        # The exception's own words may hold the URL, and with it a key.
        breakage = error and type(error).__name__
        self.relay.examine(breakage or None, isinstance(error, self._library.TimeoutException))

    def _judge(self, error: Exception | None) -> None:
        inquiry = self.exchange.inquiry
        with in_context(inquiry and inquiry.context):
            self._examine(error)
            raised = self.relay.check()
        self.raised = raised if inquiry else None

    def _abandon(self) -> None:
        """Prepare to record a try whose client has gone away. Only an observer has handed on its calls."""
        if not self._is_examined:
            self._is_examined = True
            self.relay.examine(_GONE, False)
        if self._is_observed:
            self.relay.check()
        else:
            self.relay.forget_checks()

    def _follow(self, step: Step, error: Exception | None) -> bytes:
        """Act on the relay's conclusion, and give what to write to an open stream."""
        self._report(self.relay.take_events())
        action, head, self.body = step
        self._is_done = action != "again" or self.raised is not None
        if self.raised is not None:
            # An SDK would take an exception for a failed connection, and would send the request again.
            self._response = _whole_response(self._library, 422, [(b"x-should-retry", b"false")], b"{}")
            return b""
        if error is not None and (action == "abort" or self.relay.has_failed()):
            # The SDK knows its library's exceptions, and makes its own time-outs and retries of them.
            raise error
        self.is_answered = self._is_done
        if head is None:
            return self.body
        self._response = self._like_upstream(_whole_response(self._library, head[0], self._headers(head), self.body))
        return b""

    def _headers(self, head: Head) -> list[tuple[bytes, bytes]]:
        remove, replace = head[1]
        if self._upstream is None:
            return _edited((), (remove, replace))
        if "content-encoding" in self._upstream.headers:
            # The library has decompressed what the relay was given.
            remove = [*remove, "content-encoding", "content-length"]
        return _edited(self._upstream.headers.raw, (remove, replace))

    def _like_upstream(self, response: Any) -> Any:
        response.elapsed = timedelta(seconds=time.perf_counter() - self._started)
        if self._upstream is not None:
            response.history, response.default_encoding = self._upstream.history, self._upstream.default_encoding
            response.extensions.update(it for it in self._upstream.extensions.items() if it[0] == "http_version")
        return response

    @property
    def is_streaming(self) -> bool:
        return self._stream_head is not None

    def _has_response(self) -> bool:
        return self._response is not None or self.is_streaming

    def _client_response(self, stream: Callable[[], object]) -> Any:
        inquiry = self.exchange.inquiry
        if inquiry and inquiry.is_streamed and (self._stream_head or self.is_answered):
            return _whole_response(self._library, 200, [(b"content-type", b"text/event-stream")], b"")
        if self._stream_head is None:
            return self._response
        status, headers = self._stream_head[0], self._headers(self._stream_head)
        return self._like_upstream(self._library.Response(status, headers=headers, stream=stream()))


class SyncTrip(Trip):
    parts: Generator[bytes, None, None]
    """The rest of the client's stream. It gives empty bytes wherever the relay has held something back."""

    def start(self, send: Callable[[Any], Any]) -> Any:
        """The client's response. `send` gives the upstream's response to a request, with its body unread."""
        self.parts = self._run(send)
        while not self._has_response():
            next(self.parts)
        if self._is_done:
            self.parts.close()
        return self._client_response(lambda: _stream_class(_SyncBody, self._library.SyncByteStream)(self))

    def _run(self, send: Callable[[Any], Any]) -> Generator[bytes, None, None]:
        try:
            while not (self._is_done or self._is_closed):
                error = None
                try:
                    self._begin(send(self._next_request()))
                    yield b""
                    for chunk in self._upstream.iter_bytes():
                        yield self.relay.push(chunk)
                        if not self.relay.wants_more():
                            break
                except Exception as caught:
                    error = caught
                finally:
                    if self._upstream is not None:
                        self._upstream.close()
                self._judge(error)
                self._is_unrecorded = False
                yield self._follow(self.relay.conclude(), error)
        finally:
            if self._is_unrecorded:
                self._abandon()
                self.relay.conclude()
                self._report(self.relay.take_events())

    def close(self) -> None:
        self._is_closed = True
        try:
            self.parts.close()
        except ValueError:
            # Another thread is reading. It stops when the upstream's response is closed under it.
            if self._upstream is not None:
                self._upstream.close()


class AsyncTrip(Trip):
    """Iterating over it gives what `SyncTrip.parts` does.

    It is no asynchronous generator, since a loop that shuts down would close one while its response is closing it too.
    """

    _send: Callable[[Any], Awaitable[Any]]
    _chunks: AsyncIterator[bytes] | None = None
    _is_reading = False

    async def start(self, send: Callable[[Any], Awaitable[Any]]) -> Any:
        self._send = send
        while not self._has_response():
            await anext(self)
        return self._client_response(lambda: _stream_class(_AsyncBody, self._library.AsyncByteStream)(self))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if self._is_done or self._is_closed:
            raise StopAsyncIteration
        self._is_reading = True
        try:
            return await self._next_part()
        except BaseException:
            self._is_closed = True
            raise
        finally:
            self._is_reading = False
            if self._is_closed:
                await self._end()

    async def _next_part(self) -> bytes:
        error = None
        try:
            if self._chunks is None:
                upstream = await self._send(self._next_request())
                self._chunks = upstream.aiter_bytes()
                self._begin(upstream)
                return b""
            if self.relay.wants_more() and (chunk := await anext(self._chunks, None)) is not None:
                return self.relay.push(chunk)
        except Exception as caught:
            error = caught
        self._chunks = None
        await self._close_upstream()
        await self.validating(functools.partial(self._judge, error))
        return self._follow(await self._conclude(), error)

    async def validating(self, work: Callable[[], R]) -> R:
        """Do `work`, which may run the models' validators."""
        return await with_async_validators(work) if self.exchange.awaits else work()

    async def _conclude(self) -> Step:
        self._is_unrecorded = False
        return await in_thread(self.relay.conclude) if self.exchange.has_ledger else self.relay.conclude()

    async def _close_upstream(self) -> None:
        if self._upstream is not None:
            await self._upstream.aclose()

    async def _end(self) -> None:
        try:
            await self._close_upstream()
        finally:
            if self._is_unrecorded:
                # Only an observer runs validators now, and a cancelled task may be unable to wait for anything.
                if self._is_observed:
                    await self.validating(self._abandon)
                else:
                    self._abandon()
                await self._conclude()
                self._report(self.relay.take_events())

    async def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            # A task that is reading stops when the upstream's response is closed under it, and ends the trip itself.
            await (self._close_upstream() if self._is_reading else self._end())


class _SyncBody:
    def __init__(self, trip: SyncTrip) -> None:
        self._trip = trip

    def __iter__(self) -> Iterator[bytes]:
        return filter(None, self._trip.parts)

    def close(self) -> None:
        self._trip.close()


class _AsyncBody:
    def __init__(self, trip: AsyncTrip) -> None:
        self._trip = trip

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for part in self._trip:
            if part:
                yield part

    async def aclose(self) -> None:
        await self._trip.close()


@functools.cache
def _stream_class(own: type, base: type) -> Any:
    return type(own.__name__, (own, base), {})


def _turned_away(exchange: Exchange, library: Any, head: Head, body: bytes, failure: dict[str, Any]) -> Any:
    if exchange.inquiry:
        exchange.inquiry.turned_away = failure
    return _whole_response(library, head[0], _edited((), head[1]), body)


def relayed(exchange: Exchange, library: Any, route: _native.Route, request: Any, send: Callable[[Any], Any]) -> Any:
    """The client's response to `request`, with its body unread."""
    opened = route.open(request.read())
    if isinstance(opened, tuple):
        return _turned_away(exchange, library, *opened)
    return SyncTrip(exchange, library, request, opened).start(send)


async def relayed_async(
    exchange: Exchange, library: Any, route: _native.Route, request: Any, send: Callable[[Any], Awaitable[Any]]
) -> Any:
    opened = route.open(await request.aread())
    if isinstance(opened, tuple):
        return _turned_away(exchange, library, *opened)
    return await AsyncTrip(exchange, library, request, opened).start(send)
