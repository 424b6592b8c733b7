"""An answer while it arrives: its partial values, or its list's items, and at the end its value."""

import typing
from collections import deque
from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any, Generic, Self, TypeVar, cast

from . import _native
from ._errors import AskError
from ._guard import Entry
from ._options import T_co
from ._partial import Shape
from ._request import Request
from ._schema import resolve
from ._trip import AsyncTrip, SyncTrip, Trip
from ._validators import in_context
from ._wire import Partial

ItemT = TypeVar("ItemT")


def _annotation(answer: Entry) -> Any:
    """The answer's type. A contract's answer arrives in another version than that of its type, so it has none."""
    model = answer.schema._model if answer.schema and not answer.contract else None
    return model.annotation if model else Any


def _item_schema(answer: Entry) -> _native.Schema[Any] | None:
    """What makes the value of one item, unless the list's own validators could still change that."""
    annotation = _annotation(answer)
    if typing.get_origin(annotation) is Annotated:
        annotation, *notes = typing.get_args(annotation)
        if any(hasattr(note, "__get_pydantic_core_schema__") for note in notes):
            return None
    if typing.get_origin(annotation) is list:
        (item,) = typing.get_args(annotation) or (True,)
        return resolve(item)
    return resolve(True) if annotation is Any and not answer.contract else None


class _Progress:
    """What the program has been shown of an answer."""

    def __init__(self, request: Request, answer: Entry) -> None:
        self._request = request
        self._shape = Shape([_annotation(answer)])
        self._partial: Any = None
        self._offered: list[str] = []
        """The JSON of the items that the relay has offered, and that still stand."""
        self._given: list[str] = []
        self._ready: deque[Any] = deque()
        """The values of the last of those, which wait here in case the program leaves its loop and starts another."""
        self._refused: tuple[int, str] | None = None
        """The item that the validators refused last, so that they are not asked about it again."""
        self._is_replaced = False

    def partial(self, trip: Trip) -> Partial[Any] | None:
        """The partial value, if it has changed."""
        before = self._partial
        copies: dict[int, Any] = {}
        for change in trip.relay.take_partial_changes():
            if "restart" in change:
                self._partial = None
            else:
                self._partial = self._shape.changed(self._partial, change["path"], change, copies)
        return None if self._partial is None or self._partial is before else Partial(self._partial)

    def _take_offered(self, trip: Trip) -> None:
        for index, text in trip.relay.take_items():
            self._offered[index:] = [text]
            self._is_replaced |= index < len(self._given)

    def ready_items(self) -> Iterator[Any]:
        while self._ready:
            yield self._ready.popleft()

    def add_early_items(self, trip: Trip, schema: _native.Schema[Any]) -> None:
        """Make ready the next items that are whole and valid, up to the first that the validators refuse."""
        with in_context(self._request.context):
            self._take_offered(trip)
            while not self._is_replaced and (index := len(self._given)) < len(self._offered):
                item = (index, self._offered[index])
                if item == self._refused or not (result := schema.validate_json(item[1])).ok:
                    self._refused = item
                    break
                self._given.append(item[1])
                self._ready.append(result.value)

    def add_last_items(self, trip: Trip) -> None:
        """Make ready the items of the accepted list that have not been given."""
        value, count = self.value(trip), len(self._given)
        if not isinstance(value, list):
            raise TypeError(f"only a list has items, and the answer is a {type(value).__name__}")
        self._take_offered(trip)
        if len(value) < count or self._offered[:count] != self._given:
            message = "the model's accepted list does not start with the items that were given; `value()` has it"
            raise AskError.of({"message": message, "code": "callpact_item_changed", "tries": trip.relay.tries()})
        self._given = self._offered[: len(value)]
        self._ready += value[count:]

    def value(self, trip: Trip) -> Any:
        self._request.raise_failure(trip)
        if not trip.is_answered:
            raise ValueError("the stream was closed or broke off before its answer had come")
        return trip.relay.answer()


class AnswerStream(Generic[T_co]):
    """Iterate over it for partial values, or over its `items()`. Either raises `AskError` if no answer is accepted."""

    def __init__(self, request: Request, answer: Entry) -> None:
        self._request, self._answer, self._progress = request, answer, _Progress(request, answer)
        self._trip: SyncTrip | None = None

    def _started(self) -> SyncTrip:
        self._trip = self._trip or cast(SyncTrip, self._request.send())
        return self._trip

    def __iter__(self) -> Iterator[Partial[T_co]]:
        """What has arrived, after each change. It is unchecked, and starts over if the model tries again."""
        trip = self._started()
        for _ in trip.parts:
            if partial := self._progress.partial(trip):
                yield partial
        self._progress.value(trip)

    def items(self: "AnswerStream[list[ItemT]]") -> Iterator[ItemT]:
        """Each item of a list once, as soon as it is whole and has passed its checks."""
        trip, schema = self._started(), _item_schema(self._answer)
        yield from self._progress.ready_items()
        for _ in trip.parts:
            if schema and not trip.is_answered:
                self._progress.add_early_items(trip, schema)
                yield from self._progress.ready_items()
        self._progress.add_last_items(trip)
        yield from self._progress.ready_items()

    def value(self) -> T_co:
        """Read to the end, and give the checked value."""
        trip = self._started()
        for _ in trip.parts:
            pass
        return cast(T_co, self._progress.value(trip))

    def close(self) -> None:
        """Stop reading, and free the connection."""
        if self._trip:
            self._trip.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncAnswerStream(Generic[T_co]):
    """An `AnswerStream` that is read with `async for`."""

    def __init__(self, request: Request, answer: Entry) -> None:
        self._request, self._answer, self._progress = request, answer, _Progress(request, answer)
        self._trip: AsyncTrip | None = None

    async def _started(self) -> AsyncTrip:
        self._trip = self._trip or cast(AsyncTrip, await self._request.send_async())
        return self._trip

    async def __aiter__(self) -> AsyncIterator[Partial[T_co]]:
        trip = await self._started()
        async for _ in trip:
            if partial := self._progress.partial(trip):
                yield partial
        self._progress.value(trip)

    async def items(self: "AsyncAnswerStream[list[ItemT]]") -> AsyncIterator[ItemT]:
        """Each item of a list once, as soon as it is whole and has passed its checks."""
        trip, schema = await self._started(), _item_schema(self._answer)
        for item in self._progress.ready_items():
            yield item
        async for _ in trip:
            if schema and not trip.is_answered:
                await trip.validating(lambda: self._progress.add_early_items(trip, schema))
                for item in self._progress.ready_items():
                    yield item
        self._progress.add_last_items(trip)
        for item in self._progress.ready_items():
            yield item

    async def value(self) -> T_co:
        """Read to the end, and give the checked value."""
        trip = await self._started()
        async for _ in trip:
            pass
        return cast(T_co, self._progress.value(trip))

    async def close(self) -> None:
        """Stop reading, and free the connection."""
        if self._trip:
            await self._trip.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
