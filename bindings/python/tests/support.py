"""What several test modules share."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import callpact

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples"


def _number(text: str) -> int | float:
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral_value() else float(text)


def cases(name: str) -> list[dict[str, Any]]:
    lines = (ROOT / "cases" / name).read_bytes().splitlines()
    return [json.loads(line, parse_float=_number) for line in lines]


def same(left: object, right: object) -> bool:
    """Equality that tells `True` from `1`."""
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def faults(result: callpact.Result[Any]) -> list[tuple[object, ...]]:
    """The code and path of each error of a result that must be a refusal."""
    assert isinstance(result, callpact.Refused), result
    return [(error.code, *error.path) for error in result.errors]
