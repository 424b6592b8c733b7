"""The ledger of recorded calls. Records and reports are dicts, in the form that `--json` prints."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Generic, Literal, Self, TypedDict, Unpack

from . import _native
from ._contract import Contract
from ._ledger_reports import Drift, LedgerReplay, Pruned, RolloutStatus
from ._options import Json, ParseOptions, T, Target
from ._results import Result
from ._schema import SchemaLike, resolve
from ._wire import Wire


class Filter(TypedDict, total=False):
    """Which calls to read. A time as text is a date, RFC 3339, or an age such as "7d"."""

    name: str
    since: str | datetime
    until: str | datetime
    model: str
    prompt_version: str
    schema_version: int
    state: str
    target: Target
    server: str
    labels: Mapping[str, str]
    """Calls that have all of these labels."""
    retry_of: str


class RecordKeys(TypedDict, total=False):
    """What is stored with a call's text. All but `request` is stored unmasked."""

    schema_version: int | None
    prompt_version: str | None
    model: str | None
    code_version: str | None
    stop: str | None
    """Why the model stopped, in its provider's word."""
    request: object
    """The request's body, for model replay."""
    time: str | datetime | None
    target: Target | None
    """The wire form that the model wrote in, if that is not the recorder's."""
    server: str | None
    """The server whose tool was called."""
    labels: Mapping[str, str] | None
    """Your own labels, such as a trace id, a tenant or a link."""
    retry_of: str | None
    """The request id of the refused call that this one tries again."""


class OpenOptions(TypedDict, total=False):
    """The keyword arguments of `Ledger`."""

    must_exist: bool
    public_key: str | None
    private_key: str | None


class RecorderOptions(ParseOptions, total=False):
    """The keyword arguments of `Ledger.recorder`."""

    target: Target | None
    keep_requests: bool


class ToolRecorderOptions(RecorderOptions, total=False):
    """The keyword arguments of `Ledger.tool_recorder`."""

    sensitive: Iterable[str]


def _time(time: str | datetime) -> str:
    return time.astimezone().isoformat() if isinstance(time, datetime) else time


def _plain(keywords: Mapping[str, object]) -> dict[str, object]:
    plain = {key: _time(it) if isinstance(it, datetime) else it for key, it in keywords.items() if it is not None}
    if isinstance(labels := plain.get("labels"), Mapping):
        plain["labels"] = dict(labels)
    return plain


@dataclass(frozen=True)
class Receipt(Generic[T]):
    """Says that a call is on disk. `is_new` is false if the ledger had it already."""

    request_id: str
    is_new: bool
    state: str
    result: Result[T]
    """The value, unmasked and in the newest version, or why the call waits for review. A correction replaces it."""
    decisions: dict[str, Json] = field(repr=False)


class Recorder(Generic[T]):
    """Records the calls of one contract or tool."""

    def __init__(self, native: _native.Recorder) -> None:
        self._native = native

    def record(self, request_id: str, text: str, **keys: Unpack[RecordKeys]) -> Receipt[T]:
        """Parse, migrate, judge, mask and store one call. A refused one is stored too, for review."""
        if unknown := keys.keys() - RecordKeys.__optional_keys__:
            raise TypeError(f"record() got an unexpected keyword argument {min(unknown)!r}")
        return Receipt(request_id, *self._native.record(_plain({"request_id": request_id, "text": text, **keys})))


class Ledger:
    """A SQLite file, a `postgres://` URL or ":memory:". The default is `$CALLPACT_LEDGER`, or `.callpact/ledger.db`.

    Threads may share it, and a forked child may go on using it. A `with` block closes it.
    With an age `public_key`, each masked call is also stored whole, encrypted. The `private_key` reads those.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        must_exist: bool = False,
        public_key: str | None = None,
        private_key: str | None = None,
    ) -> None:
        self._native = _native.Ledger(location, must_exist, public_key, private_key)
        self._tools: dict[str, _native.Schema[Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. What is then asked of the ledger or its recorders raises `LedgerError`."""
        self._native.close()

    def recorder(
        self,
        contract: Contract[T, Any],
        *,
        target: Target | None = None,
        keep_requests: bool = False,
        **options: Unpack[ParseOptions],
    ) -> Recorder[T]:
        """A recorder for the calls of a contract, which are in the wire form `target` if one is given."""
        return Recorder(self._native.recorder(contract._native, target, keep_requests, options))

    def tool_recorder(
        self,
        name: str,
        schema: SchemaLike[T] | Wire[T],
        *,
        target: Target | None = None,
        sensitive: Iterable[str] = (),
        keep_requests: bool = False,
        **options: Unpack[ParseOptions],
    ) -> Recorder[T]:
        """A recorder for a tool with no contract. What the pointers in `sensitive` name is masked.

        A `Wire` stands for its schema and its target.
        """
        pointers = [sensitive] if isinstance(sensitive, str) else list(sensitive)
        if isinstance(schema, Wire):
            original, target = schema._native.original(), target or schema.target
        else:
            original = resolve(schema)
        self._tools[name] = original
        return Recorder(self._native.tool_recorder(name, original, target, pointers, keep_requests, options))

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

    def actions(self, request_id: str) -> list[dict[str, Any]]:
        """The side effects that have been claimed for a call, and how far each has come."""
        return self._native.actions(request_id)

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
        contract: Contract[Any, Any] | None = None,
        *,
        schema: SchemaLike[Any] | None = None,
        version: int | None = None,
        reason: str | None = None,
        by: str | None = None,
    ) -> dict[str, Any]:
        """Store a correction beside a refused call. `by` says who made it.

        A tool's correction must pass the validators of `schema`, or of the one that `tool_recorder` was last given.
        """
        if contract is None:
            tool = self._tools.get(self.get(request_id)["name"]) if schema is None else resolve(schema)
            if tool is not None:
                return self._native.fix_tool(request_id, value, tool, reason, by)
        return self._native.fix(request_id, value, contract._native if contract else None, version, reason, by)

    def dismiss(self, request_id: str, reason: str) -> dict[str, Any]:
        """Take a call out of review, never to be acted on."""
        return self._native.dismiss(request_id, reason)

    def settle(self, request_id: str, action: str, *, ran: bool) -> dict[str, Any]:
        """Say what became of a side effect whose claim was not finished."""
        return self._native.settle(request_id, action, ran)

    def value_as(
        self, request_id: str, contract: Contract[Any, Any], version: int | None = None, *, masked: bool = False
    ) -> Any:
        """A call's value as JSON data, in `version` or the newest.

        One with a mask in it is refused, so that nothing runs on it. `masked=True` gives it, to look at.
        """
        read = self._native.masked_value_as if masked else self._native.value_as
        return read(request_id, contract._native, contract.newest if version is None else version)

    def replay(
        self,
        contract: Contract[Any, Any],
        business: Callable[[Any, int], object] | None = None,
        *,
        options: ParseOptions | None = None,
        accept: Sequence[str] = (),
        **where: Unpack[Filter],
    ) -> LedgerReplay:
        """Judge the stored calls with `contract`, and compare what `business(value, version)` makes of them."""
        return self._native.replay(contract._native, business, _plain(where), options or {}, list(accept))

    def status(
        self,
        contract: Contract[Any, Any],
        *,
        options: ParseOptions | None = None,
        accept: Sequence[str] = (),
        **where: Unpack[Filter],
    ) -> RolloutStatus:
        """The phase of a rollout, whether the next is safe, and the way back."""
        return self._native.status(contract._native, _plain(where), options or {}, list(accept))

    def drift(self, contract: Contract[Any, Any] | None = None, **where: Unpack[Filter]) -> Drift:
        """Repairs and refusals by tool, path, model and prompt."""
        return self._native.drift(contract._native if contract else None, _plain(where))

    def prune(self, before: str | datetime, *, in_review: bool = False, **where: Unpack[Filter]) -> Pruned:
        """Delete the calls from `before` a time. Those that wait for a person go only with `in_review`."""
        return self._native.prune(_time(before), in_review, _plain(where))
