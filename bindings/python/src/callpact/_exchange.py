"""The options of an exchange, and how it tells the program what happened."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._contract import Contract
from ._guard import Entry, GuardOptions, Setup
from ._options import Api
from ._toolset import Tool, ToolLike, entry_of

if TYPE_CHECKING:
    from ._trip import Trip

_logger = logging.getLogger("callpact")

_LEVELS = {"callpact.warning": logging.WARNING, "callpact.mended": logging.WARNING, "callpact.repaired": logging.DEBUG}


class ExchangeOptions(GuardOptions, total=False):
    """The keyword arguments of `wrap`."""

    tools: Mapping[str, ToolLike]
    """By the name of a tool or an output format: what takes the place of the schema that a request lists."""
    contracts: Mapping[str, Contract[Any, Any]]
    """By tool. The model is asked for the version that a contract writes, and the client gets the newest."""
    retries: int
    """How often the model is asked again after a refusal: 2 by default."""
    text_calls: bool
    """Whether calls that the model writes in its text are recovered, and handed on as real calls."""
    observe: bool
    """Whether to judge, record and report only. Requests and replies then pass as they are."""
    api: Api | None
    """The API of any `POST` whose URL does not show one."""
    formats: bool
    """Whether the formats of a listed schema are asserted, as they are by default."""
    max_bytes: int
    max_depth: int
    max_errors: int


def _with_marks_of(earlier: ToolLike | None, tool: ToolLike) -> ToolLike:
    if not isinstance(earlier, Tool):
        return tool
    whole = tool if isinstance(tool, Tool) else Tool(tool)
    sensitive = [*earlier.sensitive, *whole.sensitive]
    whole = replace(whole, aliases=[*earlier.aliases, *whole.aliases]) if earlier.aliases else whole
    return replace(whole, sensitive=sensitive, destructive=earlier.destructive or whole.destructive)


def added_options(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> ExchangeOptions:
    """A wrapped client's options with `later` ones, which can take away no mask, destructive mark, tool or contract."""
    options = {**earlier, **later}
    for key in earlier.keys() & later.keys():
        old, new = earlier[key], later[key]
        if key == "destructive":
            old, new = ([it] if isinstance(it, str) else it for it in (old, new))
        if key == "tools":
            options[key] = {**old, **{name: _with_marks_of(old.get(name), tool) for name, tool in new.items()}}
        elif key in ("contracts", "aliases"):
            options[key] = {**old, **new}
        elif key == "destructive" and old is True:
            options[key] = True
        # Any other value is left as it is, for the core to take or to refuse.
        elif key in ("sensitive", "destructive") and old and not isinstance(new, str) and new is not True:
            options[key] = [*dict.fromkeys([*old, *(new or ())])]
    return cast(ExchangeOptions, options)


@dataclass(slots=True)
class Inquiry:
    """One request that callpact makes through an SDK, and whose outcome it takes from the exchange."""

    context: object = None
    """What Pydantic's validators see as `info.context`."""
    is_streamed: bool = False
    """Whether callpact reads the stream itself. The SDK then gets an empty one."""
    trip: "Trip | None" = None
    """The SDK's latest attempt at it."""
    turned_away: dict[str, Any] | None = None
    """The failure, if the exchange would not send it."""


def _joined(own: Entry, other: Entry) -> Entry:
    """One tool that two options describe. Its contract and its marks hold, whichever has them."""
    for one, another in ((own.schema, other.schema), (own.contract, other.contract)):
        if one is not None and another is not None and one is not another:
            raise ValueError(f"the tool {own.name!r} is given two different schemas or contracts")
    marks = {key: it for key, it in other.marks.items() if it is not None} | {
        key: it for key, it in own.marks.items() if it or (key == "strict" and it is False)
    }
    sensitive = [path for entry in (own, other) for path in entry.marks.get("sensitive", ())]
    aliases = [name for entry in (own, other) for name in entry.marks.get("aliases", ())]
    return replace(
        own,
        schema=own.schema or other.schema,
        contract=own.contract or other.contract,
        marks=marks | {"sensitive": sensitive, "aliases": aliases},
        awaits=own.awaits or other.awaits,
    )


class Exchange:
    """The core's exchange, with what a transport must know of its options. `added` are put into each request."""

    def __init__(self, options: ExchangeOptions, added: Sequence[Entry] = (), inquiry: Inquiry | None = None) -> None:
        self.options, self.inquiry = options, inquiry
        shared = options.copy()
        listed = {name: entry_of(name, tool, is_answer=False) for name, tool in shared.pop("tools", {}).items()}
        for name, contract in shared.pop("contracts", {}).items():
            if not isinstance(contract, Contract):
                raise TypeError(f"`contracts` must hold contracts, but {name!r} is a {type(contract).__name__}")
            entry = entry_of(name, Tool(contract), is_answer=False)
            listed[name] = _joined(listed[name], entry) if name in listed else entry
        added = [_joined(it, listed.pop(it.name)) if it.name in listed else it for it in added]
        setup = Setup.of(shared)
        self.native = _native.Exchange([*listed.values()], added, setup)
        self.has_ledger = setup.ledger is not None
        self.awaits = any(entry.awaits for entry in (*listed.values(), *added))
        """Whether a model has an `async` validator."""


def reporter() -> Callable[[list[dict[str, Any]]], None]:
    """What logs a request's events, and adds them to the span that is current now, or later if that has ended."""
    # A program that has never imported OpenTelemetry has no span.
    trace = sys.modules.get("opentelemetry.trace")
    first_span = trace.get_current_span() if trace else None

    def report(events: list[dict[str, Any]]) -> None:
        for event in events:
            if event["line"]:
                _logger.log(_LEVELS.get(event["name"], logging.INFO), "%s", event["line"])
            if trace and first_span:
                span = first_span if first_span.is_recording() else trace.get_current_span()
                span.add_event(event["name"], event["attributes"])

    return report
