"""What a type checker must infer. mypy checks this file, and nothing runs it."""

from dataclasses import dataclass
from typing import Any, TypedDict, assert_type

import callpact
from callpact import testing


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


class Routing(TypedDict):
    queue: str


contract: callpact.Contract[Forecast, Routing] = callpact.Contract("forecast.yaml")
assert_type(contract.parse("").unwrap(), Forecast)
assert_type(contract.migrate({}, version=1).unwrap(), Forecast)
assert_type(contract.decide({}).unwrap()["queue"], str)
assert_type(callpact.ask(object(), contract, "Oslo?"), Forecast)
assert_type(callpact.Ledger().recorder(contract).record("r1", "").result.unwrap(), Forecast)
assert_type(callpact.Contract("forecast.yaml").decide({}).unwrap(), dict[str, callpact.Json])
assert_type(callpact.Ledger().status(contract)["next_is_safe"], bool)
assert_type(callpact.Ledger().replay(contract)["changes"][0]["request_id"], str)
assert_type(testing.check(contract).assert_ok().contracts[0].migrations[0].up.unproved, tuple[str, ...])
assert_type(testing.replay(contract, "calls.jsonl").changes[0].decision, str | None)
assert_type(testing.wire_stats(Forecast, "gemini").after.tokens, int)
