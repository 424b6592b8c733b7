"""The ledger of recorded calls. Records and reports are dicts, in the form that `--json` prints."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, Literal, TypedDict, Unpack

from . import _native
from ._contract import Contract
from ._options import ParseOptions, T
from ._results import Result
from ._schema import SchemaLike, resolve


class Filter(TypedDict, total=False):
    """Which calls to read. A time as text is a date, RFC 3339, or an age such as "7d"."""

    name: str
    since: str | datetime
    until: str | datetime
    model: str
    prompt_version: str
    schema_version: int
    state: str


def _time(time: str | datetime) -> str:
    return time.astimezone().isoformat() if isinstance(time, datetime) else time


def _plain(keywords: Mapping[str, object]) -> dict[str, object]:
    return {key: _time(it) if isinstance(it, datetime) else it for key, it in keywords.items() if it is not None}


@dataclass(frozen=True)
class Receipt(Generic[T]):
    """Says that a call is on disk. `is_new` is false if the ledger had it already."""

    request_id: str
    is_new: bool
    state: str
    result: Result[T]
    """The value, unmasked and in the newest version, or why the call waits for review."""
    decisions: dict[str, Any]


class Recorder(Generic[T]):
    """Records the calls of one contract or tool."""

    def __init__(self, native: _native.Recorder) -> None:
        self._native = native

    def record(
        self,
        request_id: str,
        text: str,
        *,
        schema_version: int | None = None,
        prompt_version: str | None = None,
        model: str | None = None,
        code_version: str | None = None,
        stop: str | None = None,
        request: object = None,
        time: str | datetime | None = None,
    ) -> Receipt[T]:
        """Parse, migrate, judge, mask and store one call. A refused one is stored too, for review."""
        call = {
            "request_id": request_id,
            "text": text,
            "schema_version": schema_version,
            "prompt_version": prompt_version,
            "model": model,
            "code_version": code_version,
            "stop": stop,
            "request": request,
            "time": time,
        }
        return Receipt(request_id, *self._native.record(_plain(call)))


class Ledger:
    """A SQLite file or a `postgres://` URL, by default `.callpact/ledger.db`. Threads may share it."""

    def __init__(self, location: str | os.PathLike[str] | None = None, *, must_exist: bool = False) -> None:
        self._native = _native.Ledger(location, must_exist)

    def recorder(
        self, contract: Contract, *, keep_requests: bool = False, **options: Unpack[ParseOptions]
    ) -> Recorder[Any]:
        """A recorder for the calls of a contract."""
        return Recorder(self._native.recorder(contract._native, keep_requests, options))

    def tool_recorder(
        self,
        name: str,
        schema: SchemaLike[T],
        *,
        sensitive: Iterable[str] = (),
        keep_requests: bool = False,
        **options: Unpack[ParseOptions],
    ) -> Recorder[T]:
        """A recorder for a tool with no contract. What the pointers in `sensitive` name is masked."""
        pointers = [sensitive] if isinstance(sensitive, str) else list(sensitive)
        return Recorder(self._native.tool_recorder(name, resolve(schema), pointers, keep_requests, options))

    def get(self, request_id: str) -> dict[str, Any]:
        """One record."""
        return self._native.get(request_id)

    def records(self, **where: Unpack[Filter]) -> Iterator[dict[str, Any]]:
        """The records, read a page at a time."""
        return self._native.records(False, _plain(where))

    def count(self, **where: Unpack[Filter]) -> int:
        """How many records there are."""
        return self._native.count(_plain(where))

    @contextmanager
    def once(self, request_id: str, action: str, *, lease: timedelta | None = None) -> Iterator[bool]:
        """Claim a side effect, and give true to the one caller who is to perform it.

        The end of the block finishes the claim. An exception sends the call to review.
        """
        if self.claim(request_id, action, lease=lease) != "won":
            yield False
            return
        try:
            yield True
        except BaseException as error:
            # Its message may hold what the ledger masks.
            self.abandon(request_id, action, f"raised {type(error).__name__}")
            raise
        self.finish(request_id, action)

    def claim(
        self, request_id: str, action: str, *, lease: timedelta | None = None
    ) -> Literal["won", "running", "done", "in_review", "dismissed"]:
        """Claim a side effect. Of all who ever ask, one gets "won", and must `finish` or `abandon` it."""
        return self._native.claim(request_id, action, lease)

    def finish(self, request_id: str, action: str) -> None:
        """Say that a claimed side effect has been performed."""
        self._native.finish(request_id, action)

    def abandon(self, request_id: str, action: str, reason: str) -> None:
        """Give up a claim, which sends the call to review."""
        self._native.abandon(request_id, action, reason)

    def mark_processed(self, request_id: str) -> None:
        """Mark a call as acted on, in a program that does not claim its side effects."""
        self._native.mark_processed(request_id)

    def review(self, **where: Unpack[Filter]) -> Iterator[dict[str, Any]]:
        """The records that wait for a person."""
        return self._native.records(True, _plain(where))

    def fix(
        self,
        request_id: str,
        value: object,
        contract: Contract | None = None,
        *,
        version: int | None = None,
        reason: str | None = None,
    ) -> dict[str, Any]:
        """Store a correction beside a refused call."""
        return self._native.fix(request_id, value, contract._native if contract else None, version, reason)

    def dismiss(self, request_id: str, reason: str) -> dict[str, Any]:
        """Take a call out of review, never to be acted on."""
        return self._native.dismiss(request_id, reason)

    def settle(self, request_id: str, action: str, *, ran: bool) -> dict[str, Any]:
        """Say what became of a side effect whose claim was not finished."""
        return self._native.settle(request_id, action, ran)

    def value_as(self, request_id: str, contract: Contract, version: int | None = None) -> Any:
        """A call's value as JSON data, masked, in `version` or the newest."""
        return self._native.value_as(request_id, contract._native, contract.newest if version is None else version)

    def replay(
        self,
        contract: Contract,
        business: Callable[[Any, int], object] | None = None,
        *,
        options: ParseOptions | None = None,
        **where: Unpack[Filter],
    ) -> dict[str, Any]:
        """Judge the stored calls with `contract`, and compare what `business(value, version)` makes of them."""
        return self._native.replay(contract._native, business, _plain(where), options or {})

    def status(
        self, contract: Contract, *, options: ParseOptions | None = None, **where: Unpack[Filter]
    ) -> dict[str, Any]:
        """The phase of a rollout, whether the next is safe, and the way back."""
        return self._native.status(contract._native, _plain(where), options or {})

    def drift(self, contract: Contract | None = None, **where: Unpack[Filter]) -> dict[str, Any]:
        """Repairs and refusals by tool, path, model and prompt."""
        return self._native.drift(contract._native if contract else None, _plain(where))

    def prune(self, before: str | datetime, *, in_review: bool = False, **where: Unpack[Filter]) -> dict[str, Any]:
        """Delete the calls from `before` a time. Those that wait for a person go only with `in_review`."""
        return self._native.prune(_time(before), in_review, _plain(where))
