"""Timing callpact against its peers."""

import os
import resource
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

ROUND_SECONDS = 0.001
CASE_SECONDS = float(os.environ.get("CALLPACT_BENCH_SECONDS", "0.5"))
FEWEST_ROUNDS = 7


def plain(result: Any) -> object:
    """The value of a result of callpact's, or else `result` itself."""
    return result.unwrap() if hasattr(result, "unwrap") else result


@dataclass(frozen=True)
class Case:
    """One piece of work, as callpact and each peer do it."""

    group: str
    name: str
    entrants: dict[str, str]
    """An expression for each entrant. The first is callpact's, and the ratio is its time over that of the second."""
    names: dict[str, Any]
    """The variables of the expressions."""
    most: float | None = None
    """The highest ratio that is wanted."""
    result: Callable[[Any], object] = plain
    """Gives what must be equal for all entrants."""


def cpu_seconds() -> float:
    """The time that this process and its children have run, which other work on the machine does not add to."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def check(case: Case) -> None:
    """Raise unless all entrants give the same result."""
    results = {name: case.result(eval(code, dict(case.names))) for name, code in case.entrants.items()}
    first = next(iter(results.values()))
    if others := [name for name, result in results.items() if result != first]:
        raise AssertionError(f"{case.group}, {case.name}: another result from {', '.join(others)}")


def race(case: Case) -> dict[str, float]:
    """The least microseconds a call of each entrant, over interleaved rounds, with the collector on."""
    timers = {
        name: timeit.Timer(code, "import gc; gc.enable()", cpu_seconds, dict(case.names))
        for name, code in case.entrants.items()
    }
    once = {name: min(timer.repeat(4, 1)) for name, timer in timers.items()}
    # Reading the clock takes longer than a small call.
    once = {name: timers[name].timeit(50) / 50 if seconds < 2e-5 else seconds for name, seconds in once.items()}
    calls = {name: max(1, int(ROUND_SECONDS / seconds)) for name, seconds in once.items()}
    rounds = int(CASE_SECONDS / sum(max(seconds, ROUND_SECONDS) for seconds in once.values()))
    best = dict.fromkeys(timers, float("inf"))
    for _ in range(max(rounds, FEWEST_ROUNDS)):
        for name, timer in timers.items():
            best[name] = min(best[name], timer.timeit(calls[name]) / calls[name] * 1e6)
    return best
