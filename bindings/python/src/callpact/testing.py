"""Checks for a program's own tests. Each runs what the `callpact` command does, and needs no ledger."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from . import _native, _test_reports
from ._contract import Contract
from ._diff import _compared, _takes
from ._options import Json, ParseOptions, Target
from ._schema import SchemaLike, resolve
from ._test_reports import (
    CheckedContract,
    CheckReport,
    Finding,
    Migration,
    ReplayChange,
    ReplayReport,
    SchemaStats,
    Size,
    VerifiedSchema,
    WayBack,
    WayUp,
    WireFault,
    WireReport,
    WireStats,
)
from ._toolset import Toolset

__all__ = [
    "CheckReport",
    "CheckedContract",
    "Finding",
    "Migration",
    "ReplayChange",
    "ReplayReport",
    "SchemaStats",
    "Size",
    "VerifiedSchema",
    "WayBack",
    "WayUp",
    "WireFault",
    "WireReport",
    "WireStats",
    "check",
    "replay",
    "samples",
    "verify_wire",
    "wire_stats",
]


def _native_of(contract: Contract[Any, Any]) -> _native.Contract:
    if not isinstance(contract, Contract):
        raise TypeError(f"expected a `Contract`, not {type(contract).__name__}")
    return contract._native


def check(
    *contracts: Contract[Any, Any], lock: str | os.PathLike[str] | None = None, update: bool = False
) -> CheckReport:
    """Run the gate: released versions are unchanged, and every migration is total.

    The `lock` file is by default the nearest `callpact.lock` in or above the folder of a contract's file. With
    `update`, a check that passes releases the contracts there.
    """
    options = {"lock": None if lock is None else os.fspath(lock), "update": update}
    return _test_reports.check_report(_native.check([_native_of(it) for it in contracts], options))


def replay(
    contract: Contract[Any, Any],
    fixtures: str | os.PathLike[str],
    business: Callable[[Any, int], object] | None = None,
    *,
    accept: Sequence[str] = (),
    **options: Unpack[ParseOptions],
) -> ReplayReport:
    """Judge the calls in a file of `callpact fixtures` again. A refusal, or another value or decision, fails it.

    So does another result of `business(value, version)`, which gets each value as it was stored and as it is now.
    """
    every = {"accept": accept if isinstance(accept, str) else list(accept), **options}
    return _test_reports.replay_report(_native.replay(_native_of(contract), fixtures, business, every))


def samples(schema: SchemaLike[Any], *, limit: int | None = None) -> list[Json]:
    """Valid JSON values that between them reach every key, branch, enum value and bound. They are always the same.

    Those that a validator refuses are left out. If none is left this raises, since a test of none could not fail.
    """
    resolved = resolve(schema)
    valid = (value for value in _native.samples(_compared(resolved)) if _takes(resolved, value))
    if found := list(itertools.islice(valid, limit)):
        return found
    raise ValueError("no value was found that the schema takes")


def _check_wire(subject: object, target: Target | None, *, measures: bool) -> dict[str, Any]:
    if isinstance(subject, Toolset):
        return _native.check_wire(subject._native, None, target, measures)
    if isinstance(subject, list | tuple):
        return _native.check_wire(list(subject), None, target, measures)
    return _native.check_wire(resolve(subject), subject if isinstance(subject, dict) else None, target, measures)


def verify_wire(subject: SchemaLike[Any] | Toolset | Sequence[object], target: Target | None = None) -> WireReport:
    """Check on generated values that a wire form takes what its original does, and decodes to the same.

    `subject` is a schema or a list of tools with a `target`, or a toolset that has one.
    """
    return _test_reports.wire_report(_check_wire(subject, target, measures=False))


def wire_stats(subject: SchemaLike[Any] | Toolset | Sequence[object], target: Target | None = None) -> WireStats:
    """The bytes, tokens and `$ref`s of `subject`, which is as for `verify_wire`, before and after it is encoded."""
    return _test_reports.stats_report(_check_wire(subject, target, measures=True))
