"""The guard for a framework, which describes its tools anew whenever it needs them."""

import asyncio
import functools
import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .. import _generated, _native
from .._contract import Contract
from .._core_schema import CoreSchema
from .._guard import Entry, GuardOptions, Setup
from .._results import Result
from . import _tool_schema

_logger = logging.getLogger("callpact")


class FrameworkOptions(GuardOptions, total=False):
    """The keyword arguments of an integration."""

    contracts: Mapping[str, Contract[Any, Any]]
    """By tool. The model is shown the version that a contract writes, and the tool gets the newest."""


@dataclass(frozen=True, slots=True)
class FrameworkTool:
    """What a framework knows of a tool or of structured output."""

    name: str
    schema: dict[str, Any]
    validator: object = None
    """Pydantic's validator, if one reads the arguments next."""
    hints: Mapping[str, object] = field(default_factory=dict)
    """MCP's annotations."""
    is_answer: bool = False


@dataclass(frozen=True, slots=True)
class Judged:
    """What the guard made of one call."""

    result: Result[Any]
    is_unchanged: bool
    """Whether the call may run with the very arguments that were sent."""
    as_shown: str | None
    """If it was repaired, its arguments as the model should have written them."""


def as_text(value: object) -> str:
    """Accepted arguments as JSON text."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class FrameworkGuard:
    """One policy, and a native guard for each tool that has been met."""

    def __init__(self, options: FrameworkOptions, *, sees_every_call: bool = False) -> None:
        if options.get("aliases") and not sees_every_call:
            raise TypeError(
                "this framework turns away a name that it does not know before callpact sees the call; "
                "give `aliases` to the wrapper of its model's client"
            )
        shared = options.copy()
        self._contracts = dict(shared.pop("contracts", {}))
        self._setup = replace(Setup.of(shared), for_framework=True, is_partial=True)
        self._guard = functools.lru_cache(maxsize=1024)(self._new_guard)
        self.is_checked = not self._contracts and not any(
            not isinstance(options.get(key, False), bool)
            for key in ("destructive", "read_only", "sensitive", "aliases")
        )
        self.reshapes = bool(self._contracts or options.get("target"))
        """Whether a model may be shown other schemas than the framework's own."""
        # A mistake in the options is raised now, and not at the first call.
        _native.Toolset([], self._setup)
        self._aliases = dict(options.get("aliases") or {})

    def newest_name(self, called: str) -> str:
        """The name under which to look for the tool that is called `called`."""
        for _ in self._aliases:
            called = self._aliases.get(called, called)
        return called

    def _entry(self, listed: dict[str, Any], model: CoreSchema | None, is_answer: bool) -> Entry:
        name, schema = listed["name"], listed["inputSchema"]
        contract = self._contracts[name]._native if name in self._contracts else None
        listed = listed | {"inputSchema": _generated.finite(schema)}
        return Entry(name, is_answer, _tool_schema.as_read(schema, model), contract, listed, {})

    def _new_guard(self, listed: str, model: CoreSchema | None, is_answer: bool) -> _native.Toolset:
        guard = _native.Toolset([self._entry(json.loads(listed), model, is_answer)], self._setup)
        for warning in guard.warnings():
            _logger.warning("%s", warning)
        return guard

    def _guard_of(self, tool: FrameworkTool) -> _native.Toolset:
        return self._guard(json.dumps(_listed(tool)), _tool_schema.model_of(tool.validator), tool.is_answer)

    def check_options(self, tools: Iterable[FrameworkTool]) -> None:
        """Raise if an option names a tool or a path that none of `tools` has, until that has passed once."""
        if self.is_checked:
            return
        by_name = {tool.name: tool for tool in tools}
        for name in self._contracts.keys() - by_name.keys():
            raise ValueError(f"`contracts` has {name!r}, but no tool has that name")
        entries = [self._entry(_listed(it), _tool_schema.model_of(it.validator), False) for it in by_name.values()]
        _native.Toolset(entries, replace(self._setup, is_partial=False, ledger=None))
        self.is_checked = True

    def shown(self, tool: FrameworkTool) -> tuple[dict[str, Any], bool] | None:
        """The schema to offer in place of the tool's own, and whether it is strict."""
        if not self.reshapes:
            return None
        shown = self._guard_of(tool).shown(None if tool.is_answer else tool.name)
        return None if shown["schema"] is None else (shown["schema"], shown["strict"])

    def judge(
        self,
        tool: FrameworkTool,
        arguments: object,
        stop: str | None = None,
        model: str | None = None,
        called: str | None = None,
    ) -> Judged:
        """Judge arguments that are text, decoded already, or absent. The tool may be `called` by an old name."""
        name = None if tool.is_answer else called or tool.name
        if arguments is None:
            arguments = "" if tool.is_answer else {}
        return Judged(*self._guard_of(tool).judge(name, arguments, stop, model))

    async def judge_async(
        self,
        tool: FrameworkTool,
        arguments: object,
        stop: str | None = None,
        model: str | None = None,
        called: str | None = None,
    ) -> Judged:
        """`judge`, which leaves the event loop free while the ledger writes."""
        if self._setup.ledger is None:
            return self.judge(tool, arguments, stop, model, called)
        return await asyncio.to_thread(self.judge, tool, arguments, stop, model, called)


def plain_guard(options: FrameworkOptions) -> FrameworkGuard:
    """The guard for what other middleware made of accepted arguments, which are in the tool's own form."""
    plain = options.copy()
    for key in ("target", "contracts", "ledger", "on_event"):
        plain.pop(key, None)  # type: ignore[misc]
    return FrameworkGuard(plain, sees_every_call=True)


def _listed(tool: FrameworkTool) -> dict[str, Any]:
    return {"name": tool.name, "inputSchema": tool.schema, "annotations": dict(tool.hints)}
