"""The package's benchmark: `python bindings/python/benches/run.py [FILTER ...]`.

Each file in cases/ has a function `cases`. A filter keeps the cases in whose file, group or name it occurs. The real
tools and calls are timed too if `CALLPACT_DATA` is set. `CALLPACT_BENCH_SECONDS` is the time for each case.
"""

import importlib
import sys
from pathlib import Path

from race import Case, check, race


def shown(microseconds: float) -> str:
    return f"{microseconds:.3g}" if microseconds < 999 else f"{microseconds:,.0f}"


def row(case: Case) -> str:
    check(case)
    (_, own), *peers = race(case).items()
    ratio = own / peers[0][1]
    target = "" if case.most is None else f"{case.most} {'met' if ratio <= case.most else 'MISSED'}"
    times = ", ".join(f"{name} {shown(time)}" for name, time in peers)
    return f"| {case.group} | {case.name} | {shown(own)} | {ratio:.2f} | {target} | {times} |"


def main() -> None:
    filters = sys.argv[1:] or [""]
    print("| Group | Case | callpact, µs | Over the first peer | At most | Peers, µs |\n|---|---|--:|--:|---|---|")
    for file in sorted((Path(__file__).parent / "cases").glob("*.py")):
        for case in importlib.import_module(f"cases.{file.stem}").cases():
            if any(it in f"{file.stem} {case.group} {case.name}" for it in filters):
                print(row(case), flush=True)


if __name__ == "__main__":
    main()
