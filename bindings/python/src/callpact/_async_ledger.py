"""The ledger for asyncio. Each method runs its blocking twin on the loop's executor."""

import asyncio
import contextvars
import functools
import itertools
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack

from ._contract import Contract
from ._ledger import Filter, Ledger, OpenOptions, Receipt, Recorder, RecorderOptions, RecordKeys, ToolRecorderOptions
from ._options import T
from ._schema import SchemaLike
from ._wire import Wire

P = ParamSpec("P")
R = TypeVar("R")

_RECORDS_AT_ONCE = 64


async def in_thread(work: Callable[P, R], /, *args: P.args, **keywords: P.kwargs) -> R:
    # Without the shield, a task that is cancelled while it waits for a thread would leave its call unrecorded.
    # `to_thread` will not do: shielding it makes a task, which the end of `asyncio.run` cancels.
    context = contextvars.copy_context()
    running = asyncio.get_running_loop().run_in_executor(None, lambda: context.run(work, *args, **keywords))
    return await asyncio.shield(running)


def _awaitable(
    method: Callable[Concatenate[Ledger, P], R],
) -> Callable[Concatenate["AsyncLedger", P], Coroutine[Any, Any, R]]:
    async def run(self: "AsyncLedger", /, *args: P.args, **keywords: P.kwargs) -> R:
        return await in_thread(method, self.blocking, *args, **keywords)

    functools.update_wrapper(run, method)
    return run


async def _each(start: Callable[[], Iterator[R]]) -> AsyncIterator[R]:
    items = await in_thread(start)
    while batch := await in_thread(lambda: list(itertools.islice(items, _RECORDS_AT_ONCE))):
        for item in batch:
            yield item


class AsyncRecorder(Generic[T]):
    """Records the calls of one contract or tool. Calls that are awaited together share a commit."""

    def __init__(self, blocking: Recorder[T]) -> None:
        self.blocking = blocking

    async def record(self, request_id: str, text: str, **keys: Unpack[RecordKeys]) -> Receipt[T]:
        """Parse, migrate, judge, mask and store one call. It is stored even if the task is cancelled."""
        return await in_thread(self.blocking.record, request_id, text, **keys)


class AsyncLedger:
    """A `Ledger` whose methods are awaited. `blocking` is the ledger itself.

    The constructor blocks while it connects, which suits a program's start. `open` does not.
    """

    def __init__(self, location: str | os.PathLike[str] | Ledger | None = None, **options: Unpack[OpenOptions]) -> None:
        if isinstance(location, Ledger) and options:
            raise TypeError("a ledger that is open already takes no options")
        self.blocking = location if isinstance(location, Ledger) else Ledger(location, **options)

    @classmethod
    async def open(cls, location: str | os.PathLike[str] | None = None, **options: Unpack[OpenOptions]) -> Self:
        """Open a ledger without blocking the loop."""
        return cls(await in_thread(Ledger, location, **options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def recorder(self, contract: Contract[T, Any], **options: Unpack[RecorderOptions]) -> AsyncRecorder[T]:
        """A recorder for the calls of a contract."""
        return AsyncRecorder(self.blocking.recorder(contract, **options))

    def tool_recorder(
        self, name: str, schema: SchemaLike[T] | Wire[T], **options: Unpack[ToolRecorderOptions]
    ) -> AsyncRecorder[T]:
        """A recorder for a tool with no contract."""
        return AsyncRecorder(self.blocking.tool_recorder(name, schema, **options))

    def records(self, **where: Unpack[Filter]) -> AsyncIterator[dict[str, Any]]:
        """The records, read a page at a time."""
        return _each(lambda: self.blocking.records(**where))

    def review(self, **where: Unpack[Filter]) -> AsyncIterator[dict[str, Any]]:
        """The records that wait for a person."""
        return _each(lambda: self.blocking.review(**where))

    @asynccontextmanager
    async def once(self, request_id: str, action: str, *, lease: timedelta | None = None) -> AsyncIterator[bool]:
        """Claim a side effect, and give true to the one caller who is to perform it.

        The end of the block finishes the claim. An exception or a cancellation sends the call to review.
        """
        if await self.claim(request_id, action, lease=lease) != "won":
            yield False
            return
        try:
            yield True
        except BaseException as error:
            # Its message may hold what the ledger masks.
            await self.abandon(request_id, action, f"raised {type(error).__name__}")
            raise
        await self.finish(request_id, action)

    close = _awaitable(Ledger.close)
    get = _awaitable(Ledger.get)
    count = _awaitable(Ledger.count)
    claim = _awaitable(Ledger.claim)
    finish = _awaitable(Ledger.finish)
    abandon = _awaitable(Ledger.abandon)
    actions = _awaitable(Ledger.actions)
    mark_processed = _awaitable(Ledger.mark_processed)
    fix = _awaitable(Ledger.fix)
    dismiss = _awaitable(Ledger.dismiss)
    settle = _awaitable(Ledger.settle)
    value_as = _awaitable(Ledger.value_as)
    replay = _awaitable(Ledger.replay)
    status = _awaitable(Ledger.status)
    drift = _awaitable(Ledger.drift)
    prune = _awaitable(Ledger.prune)
