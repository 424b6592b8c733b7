"""What a type checker must infer. mypy checks this file, and nothing runs it."""

from dataclasses import dataclass
from typing import Any, assert_type

import callpact


@dataclass
class Forecast:
    city: str


result = callpact.parse(Forecast, "", destructive=True)
if result.ok:
    assert_type(result.value, Forecast)
else:
    assert_type(result.feedback, str)
result.value  # type: ignore[union-attr]  # noqa: B018

assert_type(callpact.Schema(Forecast).parse(b"").unwrap(), Forecast)
assert_type(callpact.parse(list[Forecast], "").unwrap(), list[Forecast])
assert_type(callpact.wire(Forecast, "gemini").stream().finish().unwrap(), Forecast)
assert_type(callpact.define({"city": "string"}).parse("").unwrap(), Any)
assert_type(callpact.parse({"type": "object"}, "").unwrap(), Any)
assert_type(callpact.Schema("string[]").parse("").unwrap(), Any)
assert_type(callpact.wire("string[]", "llm").parse("").unwrap(), Any)
callpact.parse(Forecast, "", unknown="discard")  # type: ignore[arg-type]
