"""One request that callpact makes through the program's SDK client, for `ask` and for a tool loop."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from . import _http
from ._errors import AskError
from ._exchange import Exchange, ExchangeOptions, Inquiry, added_options
from ._guard import Entry
from ._sdks import SDK_NAMES, Messages, sdk_of
from ._trip import Trip

# `tools` and `api` are the request's own here, and an observer would give no value.
_NOT_SHARED = ("tools", "api", "observe")
_OPTIONS = ExchangeOptions.__optional_keys__.difference(_NOT_SHARED)


class Request:
    """`keywords` holds options of the exchange, which add to those of a wrapped client, and the SDK's parameters."""

    def __init__(
        self,
        client: object,
        added: Sequence[Entry],
        messages: Messages,
        keywords: dict[str, Any],
        *,
        is_async: bool,
        is_streamed: bool = False,
    ) -> None:
        sdk = sdk_of(client)
        if sdk is None:
            raise TypeError(f"expected a client of {SDK_NAMES}, not {type(client).__name__}")
        client = sdk.for_async(client) if is_async else client
        http_client = sdk.http_client(client)
        if http_client is not None and _http.is_async(http_client) != is_async:
            advice = "is not async" if is_async else "is async, so use the function whose name ends in `_async`"
            raise TypeError(f"this {type(client).__name__} {advice}")
        if "stream" in keywords:
            raise TypeError("there is no option `stream`; `ask_stream` streams an answer")
        self._parameters = {key: it for key, it in keywords.items() if key not in _OPTIONS and key != "context"}
        self._inquiry = Inquiry(keywords.get("context"), is_streamed)
        own = {key: it for key, it in keywords.items() if key in _OPTIONS} | {"api": None, "observe": False}
        options = added_options(_http.options_of(http_client), own)
        self._client = sdk.relayed(client, Exchange(options, added, self._inquiry))
        self._sdk, self._messages = sdk, messages
        self._wants_answer = any(entry.is_answer for entry in added)

    @property
    def context(self) -> object:
        return self._inquiry.context

    def send(self) -> Trip:
        """Gives a trip that was accepted, or whose stream is open."""
        with self._explaining_errors():
            response = self._call_sdk()
            # Some SDKs send nothing until their stream is read.
            for _ in response if self._inquiry.is_streamed else ():
                pass
        return self._trip()

    async def send_async(self) -> Trip:
        with self._explaining_errors():
            response = self._call_sdk()
            response = await response if inspect.isawaitable(response) else response
            if self._inquiry.is_streamed:
                async for _ in response:
                    pass
        return self._trip()

    def _call_sdk(self) -> Any:
        return self._sdk.request(self._client, self._messages, self._inquiry.is_streamed, self._parameters.copy())

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """An error that the exchange gave the SDK becomes an `AskError`. The provider's own stay the SDK's."""
        try:
            yield
        except Exception:
            trip = self._inquiry.trip
            if self._inquiry.turned_away:
                raise AskError.of(self._inquiry.turned_away) from None
            if trip and (error := self._error_of(trip)):
                raise error from error.__cause__
            raise

    def _error_of(self, trip: Trip) -> BaseException | None:
        failure = trip.relay.failure(self._wants_answer) if trip.is_answered else None
        return trip.raised or (AskError.of(failure) if failure else None)

    def _trip(self) -> Trip:
        trip = self._inquiry.trip
        if trip is None or not (trip.is_answered or trip.is_streaming):
            raise AskError("callpact did not know the request as one that asks a model for a reply", "callpact_request")
        self.raise_failure(trip)
        return trip

    def raise_failure(self, trip: Trip) -> None:
        """Raise if `trip` has ended with nothing for the program to act on."""
        if error := self._error_of(trip):
            raise error
