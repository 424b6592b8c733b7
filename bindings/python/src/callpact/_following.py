"""One thread that looks at the files of the contracts which follow `write`."""

import logging
import os
import threading
import time
import weakref
from typing import Protocol

_logger = logging.getLogger("callpact")


class _Refreshable(Protocol):
    def refresh(self) -> object: ...


_followed: weakref.WeakSet[_Refreshable] = weakref.WeakSet()
_lock = threading.Lock()
_interval: float | None = None
"""The seconds between two looks, once the thread has been started."""


def _refresh_all() -> None:
    with _lock:
        contracts = list(_followed)
    for contract in contracts:
        try:
            contract.refresh()
        except Exception:
            _logger.exception("a contract's file could not be followed")


def _watch(interval: float) -> None:
    while True:
        time.sleep(interval)
        _refresh_all()


def _start() -> None:
    if _interval is not None:
        threading.Thread(target=_watch, args=(_interval,), name="callpact-follow", daemon=True).start()


def _start_in_child() -> None:
    """A forked worker has none of its parent's threads, and one of those may have held the lock."""
    global _lock
    _lock = threading.Lock()
    _start()


def follow(contract: _Refreshable, interval: float) -> None:
    """Refresh `contract` for as long as it lives."""
    global _interval
    with _lock:
        _followed.add(contract)
        if _interval is None:
            _interval = interval
            _start()
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=_start_in_child)
