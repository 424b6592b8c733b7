"""The options that toolsets and framework integrations share, in the form that the native guard takes."""

import inspect
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeAlias, TypedDict

from . import _native
from ._async_ledger import AsyncLedger
from ._contract import Contract
from ._ledger import Ledger
from ._options import Target, Unknown
from ._results import Result
from ._schema import SchemaLike, resolve

_logger = logging.getLogger("callpact")

Terms: TypeAlias = SchemaLike[Any] | Contract[Any, Any]
"""What a model's output must meet."""


@dataclass(frozen=True, slots=True)
class CallEvent:
    """A call or an answer that was repaired or refused. `text` and `result` are not masked, and are not printed."""

    name: str
    request_id: str | None
    """What identifies it in the ledger, if there is one."""
    summary: str
    """One line that is safe to log: codes and declared paths, and nothing that the model wrote."""
    text: str = field(repr=False)
    result: Result[Any] = field(repr=False)


class GuardOptions(TypedDict, total=False):
    """The keyword arguments of a toolset and of every integration."""

    target: Target | None
    """The wire form in which tools are offered, and from which calls are decoded."""
    unknown: Unknown
    """What to do with undeclared keys."""
    destructive: Collection[str] | bool
    """The tools whose calls cannot be undone, or `True` for all. Each name must be a tool's."""
    read_only: Collection[str] | bool
    """The tools whose calls change nothing, or `True` for all. A stricter mark wins."""
    aliases: Mapping[str, str]
    """The new name of each tool that was renamed, by its old name."""
    defaults: bool
    """Whether an absent key gets its JSON Schema `default`."""
    normal_stops: Collection[str]
    """More stop reasons that mean a normal end."""
    ledger: Ledger | AsyncLedger | None
    """Records every call before it is handed on. A failure to record is logged, and changes nothing else."""
    sensitive: Collection[str]
    """JSON Pointers to the arguments that the ledger masks, in every tool."""
    on_event: Callable[[CallEvent], object] | None
    """Hears of each repaired or refused call. What it raises is logged, and changes nothing else."""


def _as_json(options: Mapping[str, object]) -> dict[str, object]:
    """The options, with a list in place of a set or another collection."""

    def plain(key: str, value: object) -> object:
        if key == "aliases" and isinstance(value, Mapping):
            return dict(value)
        return [*value] if isinstance(value, Collection) and not isinstance(value, str) else value

    return {key: plain(key, value) for key, value in options.items()}


def _tell(hook: Callable[[CallEvent], object], *parts: Any) -> None:
    try:
        hook(CallEvent(*parts))
    except Exception as error:
        _logger.warning("on_event raised %s", type(error).__name__)


@dataclass(frozen=True, slots=True)
class Entry:
    """One tool, or the structured answer. Under a `contract`, `schema` only makes the Python value."""

    name: str
    is_answer: bool
    schema: _native.Schema[Any] | None
    contract: _native.Contract | None
    listed: dict[str, Any] | None
    """The tool as a framework lists it."""
    marks: dict[str, Any]
    awaits: bool = False
    """Whether its model has an `async` validator."""

    @classmethod
    def of(cls, name: str, terms: Terms, *, is_answer: bool, marks: Mapping[str, object]) -> Self:
        if isinstance(terms, Contract):
            return cls(name, is_answer, None, terms._native, None, _as_json(marks), terms._awaits)
        schema = resolve(terms)
        return cls(name, is_answer, schema, None, None, _as_json(marks), bool(schema._model and schema._model.awaits))


@dataclass(frozen=True, slots=True)
class Setup:
    """What holds for all the tools of a guard."""

    policy: dict[str, object]
    ledger: _native.Ledger | None
    on_event: Callable[..., None] | None
    for_framework: bool = False
    is_partial: bool = False
    """Whether the guard has only some of the tools that the policy names."""

    @classmethod
    def of(cls, options: GuardOptions) -> Self:
        ledger, hook = options.get("ledger"), options.get("on_event")
        if isinstance(ledger, AsyncLedger):
            ledger = ledger.blocking
        if not isinstance(ledger, Ledger | None):
            raise TypeError("`ledger` must be a Ledger or an AsyncLedger")
        if hook is not None and (not callable(hook) or inspect.iscoroutinefunction(hook)):
            raise TypeError("`on_event` must be a plain function")
        policy = _as_json({key: value for key, value in options.items() if key not in ("ledger", "on_event")})
        return cls(policy, ledger._native if ledger else None, partial(_tell, hook) if hook else None)
