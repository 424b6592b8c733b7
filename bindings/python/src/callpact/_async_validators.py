"""Running the `async` validators of a Pydantic model.

Pydantic cannot await. So each `async` validator is replaced by a plain function that waits for it. In an asynchronous
request the validation runs on a thread of its own, and that function hands the coroutine to the caller's loop.
"""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

R = TypeVar("R")


class _WaitingLoop:
    """An event loop that runs coroutines for the thread that it waits for."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._cancelled: concurrent.futures.Future[None] = concurrent.futures.Future()
        self.thread: int | None = None

    def run(self, coroutine: Coroutine[Any, Any, R]) -> R:
        if self._cancelled.done():
            coroutine.close()
            raise concurrent.futures.CancelledError
        running = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        self._cancelled.add_done_callback(lambda _: running.cancel())
        return running.result()

    def cancel(self) -> None:
        self._cancelled.set_result(None)


_waiting_loop: contextvars.ContextVar[_WaitingLoop | None] = contextvars.ContextVar("waiting_loop", default=None)


async def with_async_validators(work: Callable[[], R]) -> R:
    """Do `work`, whose `async` validators run on this loop. It has ended when this returns, even if cancelled."""
    waiting = _WaitingLoop()

    def on_thread() -> R:
        waiting.thread = threading.get_ident()
        _waiting_loop.set(waiting)
        return work()

    # A shared pool could fill up with threads whose validators wait for one more of its threads.
    pool = concurrent.futures.ThreadPoolExecutor(1, "callpact-validators")
    running = asyncio.get_running_loop().run_in_executor(pool, contextvars.copy_context().run, on_thread)
    pool.shutdown(wait=False)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        waiting.cancel()
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        raise


def wait_for(made: Coroutine[Any, Any, R]) -> R:
    """The result of the coroutine that a validator has made."""
    waiting = _waiting_loop.get()
    if waiting and waiting.thread == threading.get_ident():
        return waiting.run(made)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        made.close()
        raise TypeError(
            "in a running event loop, only `ask_async` or an async client can run an async validator, "
            "which must be declared with `async def`"
        )
    return asyncio.run(made)
