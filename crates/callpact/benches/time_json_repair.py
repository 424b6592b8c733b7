"""Times json_repair on the `text` and `schema` of each line of a file.

Prints its version, then the best seconds for one pass without the schemas and with them.
"""

import contextlib
import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import json_repair
import jsonschema  # noqa: F401 - without it, json_repair would refuse every schema at once.

ROUNDS = 5

Job = tuple[str, dict[str, Any] | None]


def best_seconds(jobs: list[Job]) -> float:
    """The sum of each job's best time, which a busy machine disturbs least."""
    total = 0.0
    for text, schema in jobs:
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            with contextlib.suppress(ValueError):
                json_repair.repair_json(text, return_objects=True, schema=schema)
            times.append(time.perf_counter() - start)
        total += min(times)
    return total


def main() -> None:
    records = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    plain: list[Job] = [(record["text"], None) for record in records]
    guided: list[Job] = [(record["text"], record["schema"]) for record in records]
    print(version("json_repair"), best_seconds(plain), best_seconds(guided))


if __name__ == "__main__":
    main()
